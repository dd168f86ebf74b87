"""Short plain-text formatting of values, shared by all frontends."""

import re
from collections.abc import Iterable

from .regex import compile_lazy_pattern
from .values import Layer, Value

LAYER_NAMES = {layer: layer.value for layer in Layer} | {Layer.CALL_SITE: "call site"}
SEVERITY_ICONS = {"error": "✕", "warning": "⚠", "info": "ⓘ"}

#: Control characters other than tab and newline, bidirectional formatting characters, and two noncharacters.
_CONTROL_CHARACTER = compile_lazy_pattern("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
#: The Unicode block "Control Pictures" has a symbol for each code point below U+0020, in the same order.
_CONTROL_PICTURES_START = 0x2400


def escape_controls(text: str) -> str:
    """Return `text` with each control or bidirectional formatting character, except tab and newline, as a symbol."""
    if text.isprintable():
        return text
    return _CONTROL_CHARACTER.sub(_format_control_character, text)


def _format_control_character(match: re.Match[str]) -> str:
    """Return the Unicode control picture for `match`, or `<U+XXXX>` if its code point is 0x20 or above."""
    code_point = ord(match[0])
    if code_point < 0x20:
        return chr(_CONTROL_PICTURES_START + code_point)
    return f"<U+{code_point:04X}>"


def format_scalar(value: Value) -> str:
    """Return a scalar for display: null as "none", booleans in lower case, integral floats without ".0"."""
    data = value.data
    match data:
        case None:
            return "none"
        case bool():
            return str(data).lower()
        case float() if data.is_integer() and abs(data) < 1e15:
            return str(int(data))
    return str(data)


def format_inline(value: Value, max_length: int = 200) -> str:
    """Return `value` on one line of at most `max_length` characters. A non-empty map loses its outer braces."""
    text = _format_flow_style(value, max_length * 2)
    if value.fields:
        text = text[1:-1]
    return truncate_line(text, max_length)


def truncate_line(text: str, max_length: int) -> str:
    """Return `text` with whitespace collapsed and controls escaped, truncated with "…" to `max_length`."""
    scan_length = max_length * 2  # Bounds the work on a long string, with a margin for collapsed whitespace.
    line = escape_controls(" ".join(text[:scan_length].split()))
    if len(line) <= max_length and len(text) <= scan_length:
        return line
    return line[: max_length - 1] + "…"


def _format_flow_style(value: Value, scan_length: int) -> str:
    """Return `value` in YAML flow style. Each string and collection is cut once it exceeds `scan_length`."""
    data = value.data
    if isinstance(data, dict):
        entries = (f"{key}: {_format_flow_style(item, scan_length)}" for key, item in data.items())
        return "{" + _join_entries(entries, scan_length) + "}"
    if isinstance(data, list):
        entries = (_format_flow_style(item, scan_length) for item in data)
        return "[" + _join_entries(entries, scan_length) + "]"
    return format_scalar(value)[: scan_length + 1] or '""'


def _join_entries(entries: Iterable[str], scan_length: int) -> str:
    """Join `entries` with commas, stopping after the one that takes the total length above `scan_length`."""
    included_entries = []
    total_length = 0
    for entry in entries:
        included_entries.append(entry)
        total_length += len(entry) + len(", ")
        if total_length > scan_length:
            break
    return ", ".join(included_entries)


def build_natural_sort_key(text: str) -> str:
    """Return a key that ignores case and orders numbers by value, so that `job2` comes before `job10`."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), text.lower())
