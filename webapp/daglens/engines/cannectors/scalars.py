"""Parses plain (unquoted) YAML scalars to the types that the engine gives them."""

import math
import re
from calendar import monthrange
from dataclasses import dataclass
from typing import Any

from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import Value

_LITERALS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **dict.fromkeys((".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF"), math.inf),
    **dict.fromkeys(("-.inf", "-.Inf", "-.INF"), -math.inf),
}
_INTEGER_PATTERN = compile_lazy_pattern(
    r"[-+]?(?:0[xX](?P<hex>[\da-fA-F]+)|0[bB](?P<binary>[01]+)|0[oO]?(?P<octal>[0-7]+)|(?P<decimal>0|[1-9]\d{0,19}))",
    re.ASCII,
)
_RADIX_BY_GROUP = {"hex": 16, "binary": 2, "octal": 8, "decimal": 10}
_MIN_INT64 = -(2**63)
_MAX_UINT64 = 2**64 - 1
_FLOAT_PATTERN = compile_lazy_pattern(r"[-+]?(?:\.\d++|\d++(?:\.\d*+)?)(?:[eE][-+]?\d++)?", re.ASCII)
#: A time after `T` must have a zone, and a time after a space must not.
_TIMESTAMP_PATTERN = compile_lazy_pattern(
    r"""(?P<year>\d{4})-(?P<month>\d\d?)-(?P<day>\d\d?)
    (?:(?:(?P<zoned>[Tt])|\ +)(?P<hour>\d\d?):(?P<minute>\d\d?):(?P<second>\d\d?)(?:[.,](?P<fraction>\d+))?
    (?(zoned)(?P<zone>Z|[-+](?:[01]\d|2[0-3]):[0-5]\d)))?""",
    re.ASCII | re.VERBOSE,
)


@dataclass(frozen=True)
class Timestamp:
    """An unquoted date, which the schema distinguishes from a string. It is converted before it leaves this package.

    `raw` is the source text, and `normalized` its RFC 3339 form.
    """

    raw: str
    normalized: str

    def __str__(self) -> str:
        return self.raw


def parse_plain_scalar(text: str) -> Any:
    """Return `text` as None, a boolean, a number or a `Timestamp`, or unchanged if it is none of these."""
    if text in _LITERALS:
        return _LITERALS[text]
    if text[0] not in "+-.0123456789":
        return text
    number = _parse_number(text.replace("_", ""))
    if number is not None:
        return number
    return _parse_timestamp(text) or text


def _parse_number(text: str) -> float | None:
    """Return `text` as a 64-bit integer, or else as a finite float, or else None."""
    match = _INTEGER_PATTERN.fullmatch(text)
    if match and match.lastgroup:
        magnitude = int(match[match.lastgroup], _RADIX_BY_GROUP[match.lastgroup])
        integer = -magnitude if text.startswith("-") else magnitude
        if _MIN_INT64 <= integer <= _MAX_UINT64:
            return integer
    if not _FLOAT_PATTERN.fullmatch(text):
        return None
    number = float(text)
    return number if math.isfinite(number) else None


def _parse_timestamp(text: str) -> Timestamp | None:
    """Return `text` as a `Timestamp`, or None if it is not a valid date with an optional time."""
    match = _TIMESTAMP_PATTERN.fullmatch(text)
    if match is None:
        return None
    year, month, day = (int(digits) for digits in match.group("year", "month", "day"))
    hour, minute, second = (int(digits or 0) for digits in match.group("hour", "minute", "second"))
    is_valid_date = 1 <= month <= 12 and 1 <= day <= monthrange(year, month)[1]
    is_valid_time = hour < 24 and minute < 60 and second < 60
    if not is_valid_date or not is_valid_time:
        return None
    # The precision is nanoseconds, without trailing zeros.
    fraction_digits = (match["fraction"] or "")[:9].rstrip("0")
    fraction = f".{fraction_digits}" if fraction_digits else ""
    zone = "Z" if match["zone"] in (None, "+00:00", "-00:00") else match["zone"]
    return Timestamp(text, f"{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{fraction}{zone}")


def convert_timestamps_to_text(value: Value) -> Value:
    """Return a copy of the tree `value` with each `Timestamp` replaced by its source text."""
    data = value.data
    if isinstance(data, dict):
        return value.with_data({key: convert_timestamps_to_text(child) for key, child in data.items()})
    if isinstance(data, list):
        return value.with_data([convert_timestamps_to_text(item) for item in data])
    return value.with_data(data.raw) if isinstance(data, Timestamp) else value
