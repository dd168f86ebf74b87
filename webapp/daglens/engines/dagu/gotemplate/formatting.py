"""Go's print functions, JSON encoding, and HTML, JavaScript and URL escaping."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote_plus

from ..go_format import to_go_json, to_go_text
from . import costs
from .go_types import NIL_LIST, NIL_STRINGS, GoTemplateError, get_builtin_type, get_go_type
from .gotpl_adapter import FormatDirective, format_go_string

_NO_VALUE = "<no value>"
_HTML_ESCAPES = str.maketrans({"\0": "\ufffd", '"': "&#34;", "'": "&#39;", "&": "&amp;", "<": "&lt;", ">": "&gt;"})
_VALID_VERBS: dict[type, str] = {bool: "t", int: "bcdoOqxXU", float: "beEfFgGxX", complex: "beEfFgGxX", str: "sqxX"}
#: The verb that `%v` stands for.
_DEFAULT_VERBS: dict[type, str] = {bool: "t", int: "d", float: "g", complex: "g", str: "s"}
#: A directive up to its verb: flags, width, precision and argument index.
_DIRECTIVE_OPTIONS_PATTERN = re.compile(r"%[-+# 0-9.*\[\]]*")
_MAX_CODE_POINT = 0x10FFFF
_REPLACEMENT_CODE_POINT = 0xFFFD


def format_action_output(data: Any) -> str:
    """Return the text that `{{ data }}` prints."""
    return _NO_VALUE if data is None else to_text(data)


def to_text(data: Any) -> str:
    """Return `data` as `%v` formats it."""
    return format_go_string("%v", data) if isinstance(data, complex) else to_go_text(data)


def format_print(*values: Any) -> str:
    """Implement `print`: concatenate `values`, with a space between two of them only if neither is a string."""
    parts = []
    previous_is_string = True
    for value in values:
        is_string = isinstance(value, str)
        if not is_string and not previous_is_string:
            parts.append(" ")
        parts.append(to_text(value))
        previous_is_string = is_string
    return "".join(parts)


def format_println(*values: Any) -> str:
    """Implement `println`: join `values` with spaces and append a newline."""
    return " ".join(map(to_text, values)) + "\n"


def format_printf(format_string: str, *values: Any) -> str:
    """Implement `printf`."""
    operands = [_IntegerOperand(value) if get_builtin_type(value) is int else _Operand(value) for value in values]
    return format_go_string(format_string, *operands)


def estimate_printf_cost(arguments: Sequence[Any]) -> int:
    """Return the cost of `printf`. A width pads every item of a list, and `%[1]s` can repeat an argument."""
    format_string: str = arguments[0]
    values = arguments[1:]
    values_cost = costs.estimate_slow_cost(values)
    base_cost = len(format_string) + format_string.count("%") * 4 * costs.OPERATION_COST + values_cost
    costs.CALL_COST_LIMIT.check(base_cost)
    options = " ".join(_DIRECTIVE_OPTIONS_PATTERN.findall(format_string))
    total_width = _estimate_total_width(options, values)
    entry_count = costs.estimate_deep_cost(values, character_cost=0) // costs.OPERATION_COST
    padding_cost = total_width + (total_width + costs.OPERATION_COST) * entry_count
    repetition_cost = options.count("[") * values_cost
    return base_cost + padding_cost + repetition_cost + len(options) * costs.SLOW_CHARACTER_COST


def _estimate_total_width(options: str, values: Sequence[Any]) -> int:
    """Return the sum of the widths and precisions in `options`. A `*` counts as the largest integer in `values`."""
    # Ten digits already exceed every limit.
    literal_width = sum(int(digits.lstrip("0")[:10] or 0) for digits in re.findall("[0-9]+", options))
    largest_integer = max((abs(int(value)) for value in values if get_builtin_type(value) is int), default=0)
    return literal_width + options.count("*") * largest_integer


class _Operand:
    """A `printf` operand that formats itself, since gotpl differs from Go for null, lists, maps and invalid verbs."""

    def __init__(self, data: Any) -> None:
        self.data = data

    def __go_format__(self, directive: FormatDirective) -> str:
        if self.data is None:
            if directive.verb in "vT":
                return _format_scalar("<nil>", replace(directive, precision=None), "s")
            return f"%!{directive.verb}(<nil>)"
        if directive.verb == "T":
            return _format_scalar(get_go_type(self.data), directive, "s")
        return _format_operand(self.data, directive)

    def __go_format_value__(self, kind: str, mode: str, *, nested: bool) -> str:
        return get_go_type(self.data) if kind == "type" else to_text(self.data)


class _IntegerOperand(_Operand, int):
    """An operand that is also an `int`, so that it can supply the width of `%*d`."""


def _format_operand(data: Any, directive: FormatDirective) -> str:
    """Apply `directive` to `data`, or to each scalar in it. An invalid verb yields `%!verb(type=value)`."""
    if directive.verb == "v" and "#" in directive.flags:
        return _format_go_literal(data)
    if isinstance(data, list):
        return "[" + " ".join(_format_operand(item, directive) for item in data) + "]"
    if isinstance(data, dict):
        entries = (f"{_format_operand(key, directive)}:{_format_operand(data[key], directive)}" for key in sorted(data))
        return "map[" + " ".join(entries) + "]"
    if data is None:
        return "<nil>"
    data_type = get_builtin_type(data)
    if directive.verb in _VALID_VERBS[data_type]:
        return _format_scalar(data, directive, directive.verb)
    default_text = _format_scalar(data, directive, _DEFAULT_VERBS[data_type])
    return default_text if directive.verb == "v" else f"%!{directive.verb}({get_go_type(data)}={default_text})"


def _format_go_literal(data: Any) -> str:
    """Return `data` as `%#v` formats it."""
    go_type = get_go_type(data)
    if isinstance(data, list):
        return go_type + "{" + ", ".join(_format_go_literal(item) for item in data) + "}"
    if isinstance(data, dict):
        entries = (f"{_format_go_literal(key)}:{_format_go_literal(data[key])}" for key in sorted(data))
        return go_type + "{" + ", ".join(entries) + "}"
    if go_type.startswith("uint"):
        return hex(data)
    if data is None:
        return "interface {}(nil)"
    return format_go_string("%q" if isinstance(data, str) else "%v", data)


def _format_scalar(data: Any, directive: FormatDirective, verb: str) -> str:
    """Format `data` with `verb` and the flags, width and precision of `directive`."""
    flags = directive.flags.replace("+", "") if directive.verb == "v" else directive.flags
    precision = "" if directive.precision is None else f".{directive.precision}"
    if verb in "cq" and get_builtin_type(data) is int and not 0 <= data <= _MAX_CODE_POINT:
        data = _REPLACEMENT_CODE_POINT
    return format_go_string(f"%{flags}{directive.width or ''}{precision}{verb}", data)


def to_json(data: Any) -> str:
    """Return `data` as Go's `json.Marshal` encodes it."""
    return to_go_json(to_json_data(data))


def to_json_data(data: Any) -> Any:
    """Return a copy of `data` with None for nil slices. Raise `GoTemplateError` for a complex or non-finite number."""
    if data is NIL_LIST or data is NIL_STRINGS:
        return None
    if isinstance(data, list):
        return [to_json_data(item) for item in data]
    if isinstance(data, dict):
        return {key: to_json_data(item) for key, item in data.items()}
    if isinstance(data, complex) or (isinstance(data, float) and not math.isfinite(data)):
        raise GoTemplateError(
            "JSON cannot encode an infinite, NaN or complex number", "Remove `.inf` and `.nan`, or put them in quotes."
        )
    return data


def escape_html(*values: Any) -> str:
    """Implement `html`: print `values` and escape the result for HTML."""
    return _join_escape_arguments(values).translate(_HTML_ESCAPES)


def escape_js(*values: Any) -> str:
    """Implement `js`: print `values` and escape the result for a JavaScript string."""
    return "".join(map(_escape_js_character, _join_escape_arguments(values)))


def escape_url_query(*values: Any) -> str:
    """Implement `urlquery`: print `values` and escape the result for a URL query."""
    return quote_plus(_join_escape_arguments(values))


def _join_escape_arguments(values: Sequence[Any]) -> str:
    return format_print(*(_NO_VALUE if value is None else value for value in values))


def _escape_js_character(character: str) -> str:
    """Return `character` escaped for a JavaScript string, or unchanged if it needs no escaping."""
    if character in "\\'\"":
        return f"\\{character}"
    is_safe = character not in "<>&=" and (character.isprintable() or character == "\x7f")
    return character if is_safe else f"\\u{ord(character):04X}"
