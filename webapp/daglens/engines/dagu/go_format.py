"""Formats data and parses durations as Dagu, a Go program, does."""

import json
import math
from typing import Any

from daglens.resolver.regex import compile_lazy_pattern

#: The characters that Go's JSON encoder escapes and Python's does not.
_JSON_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}
_SECONDS_BY_UNIT = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_TERM = compile_lazy_pattern(
    rf"([0-9]{{1,20}}(?:\.[0-9]{{0,20}})?|\.[0-9]{{1,20}})({'|'.join(_SECONDS_BY_UNIT)})"
)


class JsonNumber(str):
    """A number in JSON text, as it was written."""


def parse_go_duration(text: str) -> float | None:
    """Return the seconds in an unsigned Go duration such as `1h30m`, or None if `text` is not one."""
    if not text or _DURATION_TERM.sub("", text):
        return None
    return sum(float(number) * _SECONDS_BY_UNIT[unit] for number, unit in _DURATION_TERM.findall(text))


def to_plain_text(data: float | None) -> str:
    """Return null as the empty string, and a float without an exponent."""
    return "" if data is None else _format_float(data, fixed_exponents=range(-400, 400), exponent_digits=2)


def to_go_text(data: Any) -> str:
    """Return `data` in Go's default format (`%v`), as it appears in `env` values, parameters and list items."""
    match data:
        case str():
            return data
        case None:
            return "<nil>"
        case bool():
            return "true" if data else "false"
        case float():
            return _format_float(data, fixed_exponents=range(-4, 6), exponent_digits=2)
        case list():
            return f"[{' '.join(map(to_go_text, data))}]"
        case dict():
            entries = " ".join(f"{key}:{to_go_text(data[key])}" for key in sorted(data))
            return f"map[{entries}]"
    return str(data)


def to_go_json(data: Any, escapes_html: bool = True) -> str:
    """Return `data` as Go encodes it: compact JSON with sorted keys."""
    match data:
        case JsonNumber():
            return str(data)
        case float():
            return _format_float(data, fixed_exponents=range(-6, 21), exponent_digits=1)
        case list():
            return f"[{','.join(to_go_json(item, escapes_html) for item in data)}]"
        case dict():
            entries = ",".join(
                f"{to_go_json(key, escapes_html)}:{to_go_json(data[key], escapes_html)}" for key in sorted(data)
            )
            return "{" + entries + "}"
    text = json.dumps(data, ensure_ascii=False)
    return text.translate(_JSON_ESCAPES) if escapes_html else text


def _format_float(number: float, fixed_exponents: range, exponent_digits: int) -> str:
    """Return the shortest digits that round-trip to `number`.

    The notation is fixed-point if the decimal exponent is in `fixed_exponents`, and otherwise scientific, with the
    exponent zero-padded to `exponent_digits`.
    """
    if math.isnan(number):
        return "NaN"
    if math.isinf(number):
        return "+Inf" if number > 0 else "-Inf"
    if number.is_integer() and 0 < abs(number) < 1e6:
        return str(int(number))
    from decimal import Decimal

    digits = Decimal(repr(number)).normalize()
    exponent = digits.adjusted()
    if exponent in fixed_exponents:
        return f"{digits:f}"
    return f"{digits.scaleb(-exponent):f}e{exponent:+0{exponent_digits + 1}}"
