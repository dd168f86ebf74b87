"""Finds the literals that a new version of a file replaces with a reference to a secret.

`./login hunter2` has no evidence of its own, but has once it becomes `./login ${DB_PASSWORD}`.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping

from ..regex import compile_lazy_pattern
from ..sources import Source
from .known_secrets import iter_repeatable_secrets
from .names import ContextScore, is_secret_name
from .scoring import is_literal_secret

#: A variable with optional quotes. The group that matched is its name.
_REFERENCE = compile_lazy_pattern(r"""["']?\$(?:\{(?:\w{1,40}+\.)?(\w{1,100}+)\}|(\w{1,100}+))["']?""")
#: These bound the work for a line, and for a prefix that many lines share.
_MAX_LINE_LENGTH = 1_000
_MAX_COMPARED_LINES = 20


def find_replaced_secrets(old_sources: Mapping[str, Source], new_sources: Mapping[str, Source]) -> set[str]:
    """Return the text in `old_sources` at whose position the same file in `new_sources` refers to a secret."""
    secrets: set[str] = set()
    for path, new_source in new_sources.items():
        old_source = old_sources.get(path)
        if old_source is None or "$" not in new_source.text or old_source.text == new_source.text:
            continue
        old_lines, new_lines = _collect_lines(old_source), _collect_lines(new_source)
        removed_lines = sorted(old_lines - new_lines)
        for line in new_lines - old_lines:
            for literal in _iter_replaced_literals(line, removed_lines):
                secrets.update(iter_repeatable_secrets(literal))
    return secrets


def _collect_lines(source: Source) -> set[str]:
    return {line.strip() for line in source.split_lines() if len(line) <= _MAX_LINE_LENGTH}


def _iter_replaced_literals(added_line: str, removed_lines: list[str]) -> Iterator[str]:
    """Yield each word by which one of the sorted `removed_lines` differs from a secret reference in `added_line`."""
    for reference in _REFERENCE.finditer(added_line):
        prefix, suffix = added_line[: reference.start()], added_line[reference.end() :]
        if not is_secret_name(reference[1] or reference[2]) or not (prefix.strip("- ") or suffix):
            continue
        first_index = bisect_left(removed_lines, prefix)
        for line in removed_lines[first_index : first_index + _MAX_COMPARED_LINES]:
            if line.startswith(prefix) and line.endswith(suffix):
                literal = line[len(prefix) : len(line) - len(suffix)].strip("\"'")
                if is_literal_secret(literal, ContextScore.PROBABLE):
                    yield literal
