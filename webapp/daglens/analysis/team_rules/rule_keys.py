"""The keys of a rule, each with the function that validates its value and returns it in normal form."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from daglens.resolver.field_catalog import FieldPath
from daglens.resolver.problems import ProblemCollector, Severity, format_list
from daglens.resolver.regex import compile_re2_search

from .model import RuleTarget, Scalar

_ID_PATTERN = re.compile(r"\w[\w./-]{0,63}")
_DURATION_PART_PATTERN = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) *(d|h|min|m|s) *")
_SECONDS_BY_UNIT = {"d": 86_400, "h": 3_600, "min": 60, "m": 60, "s": 1}
_MAX_FIELD_DEPTH = 20
_MAX_BOUND = 2**63


class RuleValueError(Exception):
    """An invalid value. `requirement` completes a sentence whose subject is the key."""

    def __init__(self, requirement: str, hint: str = "") -> None:
        super().__init__(requirement)
        self.requirement = requirement
        self.hint = hint


class Seconds(float):
    """A bound that was written as a duration, such as "2h"."""


def parse_choice(value: object, choices: Sequence[str]) -> str:
    """Return `value`, or raise `RuleValueError` if it is not one of `choices`."""
    if isinstance(value, str) and value in choices:
        return value
    raise RuleValueError(f"must be {format_list(choices)}", ProblemCollector().suggest(str(value), choices))


def _parse_text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise RuleValueError("must be a non-empty string")
    return value


def _parse_id(value: object) -> str:
    if not isinstance(value, str) or not _ID_PATTERN.fullmatch(value):
        raise RuleValueError("must be a name of up to 64 letters, digits, `-`, `_`, `.` and `/`")
    return value


def _parse_field(value: object) -> FieldPath:
    keys = tuple(_parse_text(value).split("."))
    if not all(keys) or len(keys) > _MAX_FIELD_DEPTH:
        raise RuleValueError("must be a key, or keys joined by dots")
    return keys


def _parse_boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise RuleValueError("must be `true` or `false`, without quotes")
    return value


def _parse_bound(value: object) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < _MAX_BOUND:
        return value
    if isinstance(value, str) and value and not _DURATION_PART_PATTERN.sub("", value):
        parts = _DURATION_PART_PATTERN.findall(value)
        return Seconds(sum(float(number) * _SECONDS_BY_UNIT[unit] for number, unit in parts))
    raise RuleValueError("must be a number, without quotes", 'A worst-case duration can also be such as `"1h30m"`.')


def _parse_scalars(value: object) -> tuple[Scalar, ...]:
    items: list[Any] = value if isinstance(value, list) else [value]
    if not items or not all(isinstance(item, Scalar) for item in items):
        raise RuleValueError("must be a string, a number, a boolean or a non-empty list of them")
    return tuple(items)


def _parse_forbidden(value: object) -> bool | tuple[Scalar, ...]:
    return value if isinstance(value, bool) else _parse_scalars(value)


def _parse_strings(value: object) -> tuple[str, ...]:
    items: list[Any] = value if isinstance(value, list) else [value]
    if not items or not all(isinstance(item, str) and item for item in items):
        raise RuleValueError("must be a string or a non-empty list of strings")
    return tuple(items)


def _parse_labels(value: object) -> tuple[str, ...]:
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    return tuple(label.lower() for label in _parse_strings(value))


def _parse_paths(value: object) -> tuple[str, ...]:
    """Return the patterns in `value`. One with `**/` is also returned without it, to match no directory."""
    patterns = _parse_strings(value)
    return (*patterns, *(pattern.replace("**/", "") for pattern in patterns if "**/" in pattern))


def _parse_pattern(value: object) -> str:
    pattern = _parse_text(value)
    if compile_re2_search(pattern) is None:
        raise RuleValueError("is not a valid regular expression", "The syntax is RE2: no lookaround or backreference.")
    return pattern


def _parse_targets(value: object) -> tuple[RuleTarget, ...]:
    names = (f"{name}s" if f"{name}s" in list(RuleTarget) else name for name in _parse_strings(value))
    return tuple(dict.fromkeys(RuleTarget(parse_choice(name, list(RuleTarget))) for name in names))


KEY_PARSERS: dict[str, Callable[[object], Any]] = {
    "id": _parse_id,
    "field": _parse_field,
    "required": _parse_boolean,
    "forbidden": _parse_forbidden,
    "min": _parse_bound,
    "max": _parse_bound,
    "one_of": _parse_scalars,
    "pattern": _parse_pattern,
    "on": _parse_targets,
    "path": _parse_paths,
    "label": _parse_labels,
    "step_type": _parse_strings,
    "message": _parse_text,
    "severity": lambda value: Severity(parse_choice(value, list(Severity))),
}
KEYS_BY_ALIAS = {
    "scope": "on",
    "paths": "path",
    "labels": "label",
    **dict.fromkeys(("step_types", "type", "types"), "step_type"),
}
