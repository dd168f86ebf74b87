"""The position of a libyaml syntax error, and access to the source lines around it."""

from collections.abc import Iterator
from typing import NamedTuple

import yaml

# Prefixes of libyaml's error messages.
UNTERMINATED_SCALAR_ERROR = "found unexpected"
UNTERMINATED_FLOW_ERROR = "did not find expected ',' or"
MISSING_COLON_ERROR = "could not find expected ':'"
UNEXPECTED_COLON_ERROR = "mapping values"

#: libyaml detects these errors long after their cause, which is at the start of the enclosing construct.
_LATE_DETECTED_ERRORS = (UNTERMINATED_SCALAR_ERROR, UNTERMINATED_FLOW_ERROR, MISSING_COLON_ERROR)
_MAX_LOOKBACK_LINES = 50


class YamlErrorContext(NamedTuple):
    """A syntax error in the file's `lines`. `line_index` and `column` are 0-based; `parser_message` is libyaml's."""

    lines: list[str]
    line_index: int
    column: int
    parser_message: str

    @property
    def line(self) -> str:
        """The line of the error."""
        return self.lines[self.line_index]

    @property
    def character(self) -> str:
        """The character at the error's position, or an empty string at the end of the line."""
        return self.line[self.column : self.column + 1]

    @property
    def candidate_line_indexes(self) -> list[int]:
        """The indexes of the previous content line, if any, and of the error's line.

        A line that is not an entry parses as a scalar, so libyaml detects it only on the next content line.
        """
        for previous_index, _ in self.iter_preceding_lines():
            return [previous_index, self.line_index]
        return [self.line_index]

    def iter_preceding_lines(self) -> Iterator[tuple[int, str]]:
        """Yield the index and text of the content lines within `_MAX_LOOKBACK_LINES` of the error, nearest first."""
        stop_index = max(self.line_index - _MAX_LOOKBACK_LINES, -1)
        for index in range(self.line_index - 1, stop_index, -1):
            if _has_content(self.lines[index]):
                yield index, self.lines[index]

    def find_nested_lines(self, indent: int) -> list[int]:
        """Return the indexes of the consecutive content lines after the error that are indented more than `indent`."""
        nested_indexes = []
        for index in range(self.line_index + 1, len(self.lines)):
            if not _has_content(self.lines[index]):
                continue
            if measure_indent(self.lines[index]) <= indent:
                break
            nested_indexes.append(index)
        return nested_indexes


def build_error_context(error: yaml.MarkedYAMLError, lines: list[str]) -> YamlErrorContext:
    """Locate the likely cause of `error` in `lines`. A position on a blank line moves to the end of an earlier line."""
    parser_message = error.problem or ""
    mark = error.problem_mark
    if parser_message.startswith(_LATE_DETECTED_ERRORS):
        is_at_variable = mark and mark.line < len(lines) and is_variable_brace(lines[mark.line], mark.column)
        if not is_at_variable:
            mark = error.context_mark
    line_index = min(mark.line, len(lines) - 1) if mark else 0
    column = mark.column if mark else 0
    while line_index > 0 and not lines[line_index].strip(" "):
        line_index -= 1
        column = len(lines[line_index])
    return YamlErrorContext(lines, line_index, column, parser_message)


def is_variable_brace(line: str, column: int) -> bool:
    """Return whether `line[column]` is the brace of a `${`."""
    return line[column - 1 : column + 1] == "${"


def measure_indent(line: str) -> int:
    """Return the number of leading ASCII spaces in `line`."""
    return len(line) - len(line.lstrip(" "))


def _has_content(line: str) -> bool:
    """Return whether `line` is neither blank nor a comment."""
    stripped_line = line.lstrip()
    return bool(stripped_line) and not stripped_line.startswith("#")
