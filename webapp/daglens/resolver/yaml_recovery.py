"""Rewrites YAML text for libyaml: repairs syntax errors, and escapes what only libyaml rejects."""

import re
from collections.abc import Callable

import yaml

from . import limits
from .problems import ProblemCollector
from .regex import compile_lazy_pattern
from .sources import Source
from .values import Span
from .yaml_error_context import YamlErrorContext, build_error_context, measure_indent
from .yaml_errors import CLOSE_BRACE_PLACEHOLDER, OPEN_BRACE_PLACEHOLDER, YamlDiagnosis, classify_error

#: The one syntax error that the reader raises itself, worded like libyaml's messages.
COLLECTION_AS_KEY_MESSAGE = "found a map or a list as a key"

#: libyaml rejects these characters or treats them as line breaks. The engines read them as content.
_UNSUPPORTED_CHARACTER = compile_lazy_pattern("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
#: The first of the private-use code points that replace unsupported characters.
_FIRST_PLACEHOLDER_CODE_POINT = 0x10F000
_ANCHOR_OR_ALIAS = compile_lazy_pattern(r"(?P<indicator>[&*])(?P<name>[^\s,\[\]{}]+)")
_ENTRY_START = compile_lazy_pattern(r" *(?:- +)?[\w-]+:(?:\s|$)")

_MAX_REPAIRS = 8
# The file is parsed again after each repair, so these totals reduce the number of repairs for a large file.
_MAX_REPARSED_CHARACTERS = 2_000_000
_MAX_REPARSED_VALUES = 100_000
#: With no repairs left, the text is truncated at the error this many times, and then discarded.
_MAX_TRUNCATIONS = 2


class YamlRecoveryBuffer:
    """A copy of a file's text, edited only as far as libyaml requires. Edits never change a line's number."""

    def __init__(self, source: Source) -> None:
        self.path = source.path
        self.text = source.text
        self._line_offset = source.line_offset
        #: False once a repair was a guess or the text was truncated.
        self.is_complete = True
        #: True once a line was replaced. Spans then need `to_source_span`.
        self.is_repaired = False
        #: Becomes negative when the repairs are exhausted, and then counts truncations.
        self._remaining_repairs = min(_MAX_REPAIRS, _MAX_REPARSED_CHARACTERS // (len(source.text) + 1))
        #: The 0-based index and the indentation of the line of the latest repair that was a guess.
        self._guessed_line = (0, 0)
        # The next two are keyed by the 0-based index of a repaired line.
        self._original_lines: dict[int, str] = {}
        self._column_mappers: dict[int, Callable[[int], int]] = {}
        # The next two map a placeholder to what it replaced.
        self._original_anchor_names: dict[str, str] = {}
        self._original_characters: dict[int, str] = {}
        self._replace_unsupported_characters()

    @property
    def has_placeholders(self) -> bool:
        """Whether `restore_scalar` can change a scalar of the current text."""
        return self.is_repaired or bool(self._original_anchor_names or self._original_characters)

    def _replace_unsupported_characters(self) -> None:
        """Replace each unsupported character in `self.text` with a placeholder, and record the original."""
        characters = dict.fromkeys(_UNSUPPORTED_CHARACTER.findall(self.text))
        for code_point, character in enumerate(characters, _FIRST_PLACEHOLDER_CODE_POINT):
            self._original_characters[code_point] = character
            self.text = self.text.replace(character, chr(code_point))

    def restore_scalar(self, text: str) -> str:
        """Return the parsed scalar `text` with all placeholders replaced by the original text."""
        if self._original_anchor_names:
            text = _replace_anchor_names(text, self._original_anchor_names)
        if self.is_repaired:
            text = text.replace(OPEN_BRACE_PLACEHOLDER, "{").replace(CLOSE_BRACE_PLACEHOLDER, "}")
        if self._original_characters:
            text = text.translate(self._original_characters)
        return text

    def restore_anchor_name(self, parsed_name: str) -> str:
        """Return the name in the source file of the anchor that libyaml parsed as `parsed_name`."""
        return self._original_anchor_names.get(parsed_name, parsed_name)

    def to_source_span(self, span: Span) -> Span:
        """Convert the columns of `span` from the repaired text to the source file."""
        return span._replace(
            column=self._to_source_column(span.line, span.column),
            value_column=self._to_source_column(span.value_line, span.value_column),
            end_column=self._to_source_column(span.end_line, span.end_column),
        )

    def _to_source_column(self, line_number: int, column: int) -> int:
        """Convert a `column` of the repaired text. Both arguments and the result are 1-based."""
        map_column = self._column_mappers.get(line_number - 1)
        return map_column(column - 1) + 1 if map_column else column

    def repair(self, error: yaml.MarkedYAMLError, collector: ProblemCollector, parsed_value_count: int) -> None:
        """Edit `text` so that the next parse gets beyond `error`. Report it unless a guessed repair may have caused it.

        `parsed_value_count` is the cost of the failed parse. Raise `LimitError` if the text is nested too deeply.
        """
        if "nesting depth" in (error.problem or ""):
            # libyaml scans ahead, so it can reach its own depth limit before the reader has counted the levels.
            raise limits.LimitError(limits.DEPTH)
        lines = Source(self.path, self.text).split_lines()
        if self._rename_unsupported_anchors(error, lines):
            return
        context = build_error_context(error, lines)
        if context.line_index in self._original_lines:
            # The previous repair of this line failed, so blank it.
            diagnosis = YamlDiagnosis(context.line_index, "", "", {context.line_index: ""})
        else:
            diagnosis = classify_error(context, self._line_offset)
            if self.is_complete or self._is_independent(diagnosis, lines):
                self._report_diagnosis(diagnosis, context, collector)

        affordable_repairs = _MAX_REPARSED_VALUES // (parsed_value_count + 1)
        self._remaining_repairs = min(self._remaining_repairs, affordable_repairs) - 1
        can_repair = self._remaining_repairs >= 0
        if not (can_repair and diagnosis.is_certain):
            self.is_complete = False
            guessed_line = lines[diagnosis.line_index] if diagnosis.line_index < len(lines) else ""
            self._guessed_line = (diagnosis.line_index, measure_indent(guessed_line.expandtabs(4)))
        if can_repair:
            self._replace_lines(lines, diagnosis.repaired_lines)
        elif self._remaining_repairs >= -_MAX_TRUNCATIONS:
            del lines[diagnosis.line_index :]
        else:
            lines.clear()
        self.text = "\n".join(lines)

    def _is_independent(self, diagnosis: YamlDiagnosis, lines: list[str]) -> bool:
        """Return True if `diagnosis` is local, and below the block in which the latest repair was a guess."""
        guessed_index, guessed_indent = self._guessed_line
        if not diagnosis.is_local or self._remaining_repairs < 0:
            return False
        following_lines = lines[guessed_index + 1 : diagnosis.line_index + 1]
        return any(_ENTRY_START.match(line) and measure_indent(line) <= guessed_indent for line in following_lines)

    def _report_diagnosis(
        self, diagnosis: YamlDiagnosis, context: YamlErrorContext, collector: ProblemCollector
    ) -> None:
        """Add `diagnosis` as a syntax error, at the column of `context` if on its line, else at the indent."""
        if diagnosis.line_index == context.line_index:
            column = context.column
        else:
            column = measure_indent(context.lines[diagnosis.line_index])
        span = Span.from_position(self.path, diagnosis.line_index + 1, column + 1)
        collector.add_error("syntax", span, diagnosis.message, diagnosis.hint)

    def _replace_lines(self, lines: list[str], repaired_lines: dict[int, str]) -> None:
        """Apply `repaired_lines` to `lines` in place, and record how to map their columns back."""
        self.is_repaired = True
        for index, repaired_line in repaired_lines.items():
            original_line = self._original_lines.setdefault(index, lines[index])
            self._column_mappers[index] = _build_column_mapper(original_line, repaired_line)
            lines[index] = repaired_line

    def _rename_unsupported_anchors(self, error: yaml.MarkedYAMLError, lines: list[str]) -> bool:
        """If an anchor name caused `error`, replace all unsupported names. Return whether `text` changed.

        libyaml accepts only ASCII letters, digits, `_` and `-` in a name, but YAML and the engines accept more.
        """
        mark = error.context_mark
        if self._original_anchor_names or not mark or error.context != "while scanning an anchor":
            return False
        if not _ANCHOR_OR_ALIAS.match(lines[mark.line], mark.column):
            return False
        defined_names = re.findall(r"(?m)(?:^|[-:,\[{]) *&([^\s,\[\]{}&]+)", self.text)
        unsupported_names = {name for name in defined_names if not re.fullmatch(r"[\w-]+", name, re.ASCII)}
        # A placeholder is padded to the length of its name, which preserves the columns.
        placeholders = {
            name: f"{index:x}".rjust(len(name), "-") for index, name in enumerate(sorted(unsupported_names))
        }
        self._original_anchor_names = {placeholder: name for name, placeholder in placeholders.items()}
        self.text = _replace_anchor_names(self.text, placeholders)
        return bool(unsupported_names)


def _replace_anchor_names(text: str, replacements: dict[str, str]) -> str:
    """Return `text` with each `&name` and `*name` renamed according to `replacements`."""
    return _ANCHOR_OR_ALIAS.sub(lambda match: match["indicator"] + replacements.get(match["name"], match["name"]), text)


def _build_column_mapper(original_line: str, repaired_line: str) -> Callable[[int], int]:
    """Return a function that maps a 0-based column of `repaired_line` to one of `original_line`.

    It is exact in their common prefix and suffix. A column in between maps to the end of the prefix.
    """
    prefix_length = _measure_common_prefix(original_line, repaired_line)
    suffix_start = len(repaired_line) - _measure_common_prefix(original_line[::-1], repaired_line[::-1])
    added_length = len(repaired_line) - len(original_line)

    def map_column(column: int) -> int:
        if column >= suffix_start:
            return column - added_length
        return min(column, prefix_length)

    return map_column


def _measure_common_prefix(first: str, second: str) -> int:
    for index, (first_character, second_character) in enumerate(zip(first, second, strict=False)):
        if first_character != second_character:
            return index
    return min(len(first), len(second))
