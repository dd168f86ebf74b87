"""Diagnoses common YAML syntax errors from the surrounding text, since libyaml reports only what it expected."""

import re
from collections.abc import Callable
from typing import NamedTuple

from .problems import quote_code
from .regex import compile_lazy_pattern
from .yaml_error_context import (
    MISSING_COLON_ERROR,
    UNEXPECTED_COLON_ERROR,
    UNTERMINATED_FLOW_ERROR,
    UNTERMINATED_SCALAR_ERROR,
    YamlErrorContext,
    is_variable_brace,
    measure_indent,
)

#: Private-use characters that replace the braces of an unquoted `${…}` in a repaired line.
OPEN_BRACE_PLACEHOLDER = "\U0010effe"
CLOSE_BRACE_PLACEHOLDER = "\U0010efff"

#: A no-break or full-width space where YAML requires an ASCII space: in the indentation, or after a `-` or a key.
_NON_ASCII_SPACE = compile_lazy_pattern(r"^ *+(?>- ?)*+(?:[\w.$-]++:)?[\xa0\u3000]")
_INDENT_AND_DASHES = compile_lazy_pattern(r" *+(?>- ++)*+")
#: The start of a list item or a map entry.
_ENTRY_START = compile_lazy_pattern(r" *+(?:- |-$|[\w.$-]++:(?: |$))")
#: A list item or a map entry whose value starts on the same line.
_INLINE_ENTRY = compile_lazy_pattern(
    r"(?P<prefix> *+(?>- ++)*+(?:[\w.$-]++: ++|(?<=- )))(?![|>&!#] *+$)(?P<value>\S.*)"
)

#: For each syntax that is mistaken for YAML: the start of its lines, the message and the hint.
_NON_YAML_LINES = (
    (
        compile_lazy_pattern(r" *+\{[%#]"),
        "This line is template syntax, not YAML.",
        "Render the template, and open the result.",
    ),
    (compile_lazy_pattern(r"<{7}|={7}|>{7}"), "This is a merge conflict marker.", "Finish the merge."),
    (
        compile_lazy_pattern(r"```"),
        "This is a Markdown code block delimiter, not YAML.",
        "Remove the lines of backticks.",
    ),
    (
        compile_lazy_pattern(r" *+(?://|/\*)"),
        "YAML and JSON do not support C-style comments.",
        "Remove it, or in YAML use `#`.",
    ),
)
#: For each separator that a line can lack: the text before it, the replacement, the message and the hint.
_MISSING_SEPARATORS = (
    (
        compile_lazy_pattern(r"( *+-)(?=[\w.$]++:)"),
        r"\1 ",
        "A list entry needs a space after its `-`.",
        "Add the space.",
    ),
    (
        compile_lazy_pattern(r"( *+(?:- )?[\w-]++:)(?=[^\s/])"),
        r"\1 ",
        "A key needs a space after its `:`.",
        "Add the space.",
    ),
    (
        compile_lazy_pattern(r"((?: *+- )?[a-z_]++)(?= |$)(?!.*:)"),
        r"\1:",
        "This key has no `:` after it.",
        "Add the colon.",
    ),
)


class YamlDiagnosis(NamedTuple):
    """The cause of a syntax error, at the 0-based `line_index`, and a repair.

    `repaired_lines` maps line indexes to replacement text. `is_certain` is true if the repair is unambiguous.
    `is_local` is true if the cause is in the line itself, and not in its relation to the lines above.
    """

    line_index: int
    message: str
    hint: str
    repaired_lines: dict[int, str]
    is_certain: bool = False
    is_local: bool = False


def classify_error(context: YamlErrorContext, line_offset: int) -> YamlDiagnosis:
    """Return the first diagnosis that applies to `context`, or a generic one that blanks the line.

    `line_offset` is added to a line number in the hint: see `Source.line_offset`.
    """
    for detect in _DETECTORS:
        if diagnosis := detect(context):
            return diagnosis._replace(is_local=True)
    return _detect_wrong_indentation(context, line_offset) or _build_generic_diagnosis(context)


def _find_key_column(line: str) -> int:
    """Return the 0-based column after the indentation and list dashes of `line`."""
    match = _INDENT_AND_DASHES.match(line)
    return match.end() if match else 0


def _is_list_item(line: str) -> bool:
    return line.lstrip().startswith("-")


def _detect_tab_indentation(context: YamlErrorContext) -> YamlDiagnosis | None:
    """Detect a tab in the indentation. The repair covers every line of the file."""
    if not context.line.lstrip(" ").startswith("\t"):
        return None
    repaired_lines = {}
    for index, line in enumerate(context.lines):
        leading_tab_count = line.count("\t") - line.lstrip().count("\t")
        if leading_tab_count:
            repaired_lines[index] = line.replace("\t", "  ", leading_tab_count)
    if len(repaired_lines) == 1 and _ENTRY_START.match(repaired_lines[context.line_index]):
        # A single tab in a file indented with spaces has no known width, so align the line with the previous entry.
        _, previous_line = next(context.iter_preceding_lines(), (0, ""))
        if not previous_line.endswith(":"):
            repaired_lines[context.line_index] = " " * _find_key_column(previous_line) + context.line.lstrip()
    return YamlDiagnosis(context.line_index, "A tab cannot indent YAML.", "Indent with spaces.", repaired_lines)


def _detect_non_ascii_space(context: YamlErrorContext) -> YamlDiagnosis | None:
    """Detect a no-break or full-width space used as a separator. The repair covers every line of the file."""
    for line_index in context.candidate_line_indexes:
        if _NON_ASCII_SPACE.search(context.lines[line_index]):
            repaired_lines = {
                index: _replace_non_ascii_spaces(line)
                for index, line in enumerate(context.lines)
                if _NON_ASCII_SPACE.search(line)
            }
            message = (
                "This line has a no-break or full-width space, as copied from a web page, "
                "which YAML does not treat as whitespace."
            )
            return YamlDiagnosis(line_index, message, "Replace it with an ASCII space.", repaired_lines)
    return None


def _replace_non_ascii_spaces(line: str) -> str:
    """Return `line` with ASCII spaces for the first `_NON_ASCII_SPACE` and for all of its indentation."""
    line = _NON_ASCII_SPACE.sub(lambda match: match[0][:-1] + " ", line)
    return line.lstrip().rjust(len(line))


def _detect_non_yaml_line(context: YamlErrorContext) -> YamlDiagnosis | None:
    """Detect a line in `_NON_YAML_LINES`. The repair blanks every line of the same kind."""
    for pattern, message, hint in _NON_YAML_LINES:
        for line_index in context.candidate_line_indexes:
            if pattern.match(context.lines[line_index]):
                repaired_lines = {index: "" for index, line in enumerate(context.lines) if pattern.match(line)}
                return YamlDiagnosis(line_index, message, hint, repaired_lines)
    return None


def _detect_unclosed_quote(context: YamlErrorContext) -> YamlDiagnosis | None:
    """Detect a quoted scalar that runs to the end of the file, or to the opening quote of a later scalar."""
    line_index: int | None
    if context.parser_message.startswith(UNTERMINATED_SCALAR_ERROR):
        quote = context.character
        line_index = context.line_index
    else:
        text_before_error = context.line[: context.column]
        quote = text_before_error[-1:]
        if quote not in ("'", '"') or text_before_error.count(quote) != 1:
            return None
        line_index = _find_opening_quote_line(context, quote)
    if line_index is None:
        return None
    repaired_lines = {line_index: context.lines[line_index] + quote}
    return YamlDiagnosis(line_index, "This quote is never closed.", "Add the closing quote.", repaired_lines)


def _find_opening_quote_line(context: YamlErrorContext, quote: str) -> int | None:
    """Return the index of the nearest preceding line with `quote`, if its only `quote` starts its value."""
    for index, line in context.iter_preceding_lines():
        if quote in line:
            entry = _INLINE_ENTRY.fullmatch(line)
            if entry and entry["value"].startswith(quote) and line.count(quote) == 1:
                return index
            return None
    return None


def _detect_invalid_escape(context: YamlErrorContext) -> YamlDiagnosis | None:
    """Detect an invalid escape in double quotes. The repair doubles each backslash that escapes no `\\` or `"`."""
    # "hexdecimal" is libyaml's spelling.
    if "escape" not in context.parser_message and "hexdecimal" not in context.parser_message:
        return None
    message = "This backslash escape is not allowed in double quotes."
    hint = "Use single quotes, or double the backslash."
    repaired_line = re.sub(r'\\[\\"]?', lambda match: match[0].ljust(2, "\\"), context.line)
    return YamlDiagnosis(context.line_index, message, hint, {context.line_index: repaired_line}, is_certain=True)


def _detect_unquoted_variable(context: YamlErrorContext) -> YamlDiagnosis | None:
    """Detect an unquoted `${…}` in a flow collection. The repair replaces its braces with placeholders."""
    if not context.parser_message.startswith(UNTERMINATED_FLOW_ERROR):
        return None
    if not is_variable_brace(context.line, context.column):
        return None
    message = "Inside `[ ]` or `{ }`, a value with `${…}` in it needs quotes."
    hint = "Put that value in quotes."
    replacement = rf"${OPEN_BRACE_PLACEHOLDER}\1{CLOSE_BRACE_PLACEHOLDER}"
    repaired_line = re.sub(r"\$\{([^{}]*+)\}", replacement, context.line)
    return YamlDiagnosis(context.line_index, message, hint, {context.line_index: repaired_line}, is_certain=True)


def _detect_unclosed_bracket(context: YamlErrorContext) -> YamlDiagnosis | None:
    """Detect an unclosed flow collection. The repair closes it at the end of its first line."""
    opening_bracket = context.character
    if not context.parser_message.startswith(UNTERMINATED_FLOW_ERROR) or opening_bracket not in ("[", "{"):
        return None
    closing_bracket = "]" if opening_bracket == "[" else "}"
    message = f"This {quote_code(opening_bracket)} is not closed."
    hint = (
        f"Add {quote_code(closing_bracket)} or a missing comma, and quote any entry that contains brackets or braces."
    )
    return YamlDiagnosis(context.line_index, message, hint, {context.line_index: context.line + closing_bracket})


def _detect_unquoted_value(context: YamlErrorContext) -> YamlDiagnosis | None:
    """Detect a value that is valid only in quotes. The repair puts it in single quotes."""
    entry = _INLINE_ENTRY.fullmatch(context.line)
    if not entry or context.column < entry.start("value") or re.fullmatch(r" *- +[\w-]+:", context.line):
        return None
    if _continues_line_without_separator(context):
        return None
    value = entry["value"]
    description = _describe_unquoted_value(value, context.parser_message)
    if description is None:
        return None
    message, hint = description
    is_certain = not context.find_nested_lines(_find_key_column(context.line)) and value[0] not in "[{"
    repaired_line = entry["prefix"] + "'" + value.replace("'", "''") + "'"
    return YamlDiagnosis(context.line_index, message, hint, {context.line_index: repaired_line}, is_certain)


def _continues_line_without_separator(context: YamlErrorContext) -> bool:
    """Return whether the error's line is nested under one that lacks a separator, and so parses as part of a scalar."""
    diagnosis = _detect_missing_separator(context)
    if diagnosis is None:
        return False
    return measure_indent(context.lines[diagnosis.line_index]) < measure_indent(context.line)


def _describe_unquoted_value(value: str, parser_message: str) -> tuple[str, str] | None:
    """Return the message and the hint that say why `value` needs quotes, or None if no known reason applies."""
    first_character = value[0]
    quote_hint = "Put the whole value in quotes."
    if first_character in "'\"":
        return "Text follows the closing quote.", "Put the whole value in the other kind of quotes, or in a `|` block."
    if first_character in "|>":
        message = f"After {quote_code(first_character)}, the text must start on the next line."
        return message, "Move it down and indent it, or put the whole value in quotes."
    if first_character == "`":
        return "A value cannot start with a backtick unless it is quoted.", quote_hint
    if first_character in "[]{}*&@%!," or value.startswith(("- ", "? ")):
        indicator = "{{" if value.startswith("{{") else first_character
        return f"A value cannot start with {quote_code(indicator)} unless it is quoted.", quote_hint
    if parser_message.startswith(UNEXPECTED_COLON_ERROR):
        return "A value cannot contain `: `, or end in `:`, unless it is quoted.", quote_hint
    return None


def _detect_missing_separator(context: YamlErrorContext) -> YamlDiagnosis | None:
    """Detect a missing space or colon. Such a line parses as a scalar, so libyaml often reports the next line."""
    if context.parser_message.startswith(UNEXPECTED_COLON_ERROR):
        line_index, line = next(context.iter_preceding_lines(), (0, ""))
    else:
        line_index, line = context.line_index, context.line
        # A single unindented word counts as a key only if the very next line is indented.
        if line.isalpha() and line_index + 1 not in context.find_nested_lines(0):
            return None
    for pattern, replacement, message, hint in _MISSING_SEPARATORS:
        if pattern.match(line):
            return YamlDiagnosis(line_index, message, hint, {line_index: pattern.sub(replacement, line, count=1)})
    return None


def _detect_wrong_indentation(context: YamlErrorContext, line_offset: int) -> YamlDiagnosis | None:
    """Detect a misaligned entry. The repair aligns it, and the lines nested in it, with a preceding sibling."""
    key_end_column = len(context.line.partition(":")[0])
    if not _ENTRY_START.match(context.line) or context.column > key_end_column:
        return None
    sibling = _find_closest_sibling(context)
    if sibling is None:
        return None
    sibling_index, expected_indent = sibling
    indent = measure_indent(context.line)
    is_list_item = _is_list_item(context.line)

    nested_indexes = context.find_nested_lines(max(indent, expected_indent))
    if is_list_item and nested_indexes:
        is_aligned_with_key = measure_indent(context.lines[nested_indexes[0]]) == _find_key_column(context.line)
        if not is_aligned_with_key:
            nested_indexes = []  # Only the dash line is misaligned.
    repaired_lines = {
        index: " " * expected_indent + context.lines[index][indent:] for index in (context.line_index, *nested_indexes)
    }

    is_over_indented = indent > expected_indent
    message = f"This line is indented too {'far' if is_over_indented else 'little'} to fit the lines above it."
    hint = f"Align it with its sibling entries, such as line {line_offset + sibling_index + 1}."
    if is_over_indented and not is_list_item:
        hint += " If it continues a value, write that as a `|` block."
    return YamlDiagnosis(context.line_index, message, hint, repaired_lines)


def _find_closest_sibling(context: YamlErrorContext) -> tuple[int, int] | None:
    """Return the line index and column of the preceding entry whose column is closest, but not equal, to the indent.

    A list item is compared with the dashes of list items, and a map entry with keys.
    """
    indent = measure_indent(context.line)
    is_list_item = _is_list_item(context.line)
    columns_by_line_index = {}
    for index, line in context.iter_preceding_lines():
        if not _ENTRY_START.match(line) or (is_list_item and not _is_list_item(line)):
            continue
        column = measure_indent(line) if is_list_item else _find_key_column(line)
        if column != indent:
            columns_by_line_index[index] = column
    if not columns_by_line_index:
        return None
    closest_index = min(columns_by_line_index, key=lambda index: abs(columns_by_line_index[index] - indent))
    return closest_index, columns_by_line_index[closest_index]


def _build_generic_diagnosis(context: YamlErrorContext) -> YamlDiagnosis:
    """Return a diagnosis based on libyaml's message alone. The repair blanks the line."""
    if context.parser_message.startswith(MISSING_COLON_ERROR):
        message = "This line is neither `key: value` nor a list entry."
        hint = "If it is part of the text above, indent it as far as that text."
    elif context.parser_message.startswith(UNEXPECTED_COLON_ERROR):
        message = "This line continues the value above it, which cannot contain `: ` unless it is quoted."
        hint = "Write that value as a `|` block."
    else:
        message = f"This is not valid YAML: {context.parser_message}."
        hint = "Check the indentation, quotes and brackets here."
    return YamlDiagnosis(context.line_index, message, hint, {context.line_index: ""})


#: In order of precedence. `_detect_wrong_indentation` runs after these.
_DETECTORS: tuple[Callable[[YamlErrorContext], YamlDiagnosis | None], ...] = (
    _detect_tab_indentation,
    _detect_non_ascii_space,
    _detect_non_yaml_line,
    _detect_unclosed_quote,
    _detect_invalid_escape,
    _detect_unquoted_variable,
    _detect_unclosed_bracket,
    _detect_unquoted_value,
    _detect_missing_separator,
)
