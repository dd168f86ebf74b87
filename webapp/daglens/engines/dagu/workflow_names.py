"""Determines and validates the names of the workflows in a file."""

import posixpath

from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.sources import Source
from daglens.resolver.validators import validate_text
from daglens.resolver.values import ABSENT, Value

from .document import BuiltDocument

_VALID_NAME = compile_lazy_pattern(r"(?!\.\.?\Z)[a-zA-Z0-9_.-]{1,40}")
_NAME_REQUIREMENT = "Dagu accepts at most 40 letters, digits, `_`, `.` and `-`"


def validate_base_name(base: BuiltDocument, collector: ProblemCollector) -> None:
    """Report the `name` of the base file `base` if it is invalid."""
    name = _read_name(base, collector)
    if name.text:
        _validate_explicit_name(name, collector)


def resolve_main_name(
    source: Source, document: BuiltDocument, base: BuiltDocument | None, collector: ProblemCollector, *, has_base: bool
) -> str:
    """Return the name of the first `document` of `source`: its `name`, or else the file name without the extension.

    `has_base` is true if a base file applies, even an empty one, for which `base` is None.
    """
    name = _read_name(document, collector)
    file_name = posixpath.basename(source.path)
    file_stem = file_name.rpartition(".")[0] or file_name
    if name.text:
        _validate_explicit_name(name, collector)
    # Dagu names an unnamed base file after the workflow's file, and validates that name too.
    is_stem_used = not name.text or (has_base and not _read_base_name(base, collector))
    if is_stem_used and not _VALID_NAME.fullmatch(file_stem):
        message = f"The file's name gives the workflow name {quote_code(file_stem)}, but {_NAME_REQUIREMENT}."
        collector.add_error("bad-name", source.start_span, message, "Rename the file.")
    return name.text or file_stem


def resolve_subworkflow_name(
    document: BuiltDocument, base: BuiltDocument | None, used_names: set[str], collector: ProblemCollector
) -> str:
    """Return the name of a `document` after the first: its `name`, or else that of `base`.

    If that is missing or in `used_names`, report an error and return a numbered placeholder.
    """
    explicit_name = _read_name(document, collector)
    name = explicit_name.text or _read_base_name(base, collector)
    if not name:
        message = "A document after the first is a sub-workflow, and needs a `name`."
        collector.add_error("missing-key", document.root.document, message, "Add `name`.")
        return f"unnamed ({len(used_names) + 1})"
    if name in used_names:
        location = explicit_name if explicit_name.text else document.root.document
        message = f"Two workflows in this file are called {quote_code(name)}."
        collector.add_error("duplicate-name", location, message, "Rename one.")
        return f"{name} ({len(used_names) + 1})"
    if explicit_name.text:
        _validate_explicit_name(explicit_name, collector)
    return name


def _read_name(document: BuiltDocument, collector: ProblemCollector) -> Value:
    """Return the trimmed `name` of `document`, or a null value. Report a `name` that is not a string."""
    name = document.root.raw_fields.get("name", ABSENT)
    return name if name.data is None else validate_text(name, collector).strip_text()


def _read_base_name(base: BuiltDocument | None, collector: ProblemCollector) -> str:
    """Return the `name` of `base`, or an empty string. Report nothing: `validate_base_name` does that once."""
    return _read_name(base, collector.create_isolated()).text if base else ""


def _validate_explicit_name(name: Value, collector: ProblemCollector) -> None:
    if not _VALID_NAME.fullmatch(name.text):
        message = f"The workflow's name is {quote_code(name.text)}, but {_NAME_REQUIREMENT}."
        collector.add_error("bad-name", name, message, "Put free text in `description`.")
