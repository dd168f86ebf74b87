"""The declaration of a fix rule, as an engine supplies it, and the text edits that it proposes."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .values import Span


class TextEdit(NamedTuple):
    """Replaces the characters `start:end` of `file` with `text`. Offsets refer to its text with LF line endings."""

    file: str
    start: int
    end: int
    text: str = ""


class Fix(NamedTuple):
    """The `edits` that are applied together or not at all, for the finding at `span`.

    If `skip_reason` is set, the fix is only reported. It is a sentence that quotes no value of the file.
    """

    span: Span
    edits: tuple[TextEdit, ...] = ()
    skip_reason: str = ""

    @property
    def files(self) -> set[str]:
        """The file of `span` and every edited file."""
        return {self.span.file, *(edit.file for edit in self.edits)}


class FixRule(NamedTuple):
    """A kind of fix. `id` is that of the finding that it resolves, if any, and `title` is an imperative phrase.

    `propose` takes an `analysis.fix.context.FixContext`. Unless `changes_behavior`, a fix is applied only if its
    effective diff is empty. A rule that is not `is_default` runs only on request.
    """

    id: str
    title: str
    propose: Callable[[Any], Iterable[Fix]]
    is_default: bool = False
    changes_behavior: bool = False


def apply_edits(text: str, edits: Iterable[TextEdit], offset: int = 0) -> str:
    """Return `text` with `edits`, which must not overlap. `text` starts at `offset` in its file."""
    parts = []
    position = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        parts += [text[position : edit.start - offset], edit.text]
        position = edit.end - offset
    return "".join(parts) + text[position:]
