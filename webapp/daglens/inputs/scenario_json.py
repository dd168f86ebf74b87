"""Reads a `Scenario` from JSON data."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

from daglens.resolver.problems import ProblemCollector, format_list, quote_code
from daglens.resolver.simulation import Scenario, StepScenario

from .errors import InputError

ItemT = TypeVar("ItemT")
#: Converts the data at a path, or raises `InputError`.
_Parser = Callable[[object, str], ItemT]

_MAX_EXIT_CODE = 2**32 - 1
_MAX_DURATION_SECONDS = 10**9


def parse_scenario_json(data: object) -> Scenario:
    """Return the scenario that `data` describes. Raise `InputError`, which names the path of the first mistake."""
    return Scenario(**_parse_fields(data, "scenario", _SCENARIO_PARSERS))


def _build_type_error(path: str, expected: str) -> InputError:
    return InputError(f"{quote_code(path.encode(errors='replace').decode())} must be {expected}.")


def _check_key(key: str, known_keys: Collection[str], path: str) -> None:
    if key not in known_keys:
        hint = ProblemCollector().suggest(key, known_keys, f"Its keys are {format_list(known_keys, 'and')}.")
        raise InputError(f"{quote_code(path)} has no key {quote_code(key)}. {hint}")


def _parse_fields(data: object, path: str, parsers: dict[str, _Parser[Any]]) -> dict[str, Any]:
    """Return the non-null fields of the object `data`, each converted by its parser."""
    fields = {}
    for key, item in _build_map_parser(lambda item, _: item)(data, path).items():
        _check_key(key, parsers, path)
        if item is not None:
            fields[key] = parsers[key](item, f"{path}.{key}")
    return fields


def _build_map_parser(parse_item: _Parser[ItemT]) -> _Parser[dict[str, ItemT]]:
    def parse_map(data: object, path: str) -> dict[str, ItemT]:
        if not isinstance(data, dict):
            raise _build_type_error(path, "an object")
        return {str(key): parse_item(item, f"{path}.{key}") for key, item in data.items()}

    return parse_map


def _build_list_parser(parse_item: _Parser[ItemT]) -> _Parser[tuple[ItemT, ...]]:
    """Return a parser of one entry for each attempt, which also takes a single entry."""

    def parse_list(data: object, path: str) -> tuple[ItemT, ...]:
        if not isinstance(data, list | tuple):
            return (parse_item(data, path),)
        return tuple(parse_item(item, f"{path}[{index}]") for index, item in enumerate(data))

    return parse_list


def _parse_boolean(data: object, path: str) -> bool:
    if not isinstance(data, bool):
        raise _build_type_error(path, "true or false")
    return data


def _parse_text(data: object, path: str) -> str:
    """Return a string as it is, and a number or a boolean as JSON writes it."""
    if not isinstance(data, str | int | float):
        raise _build_type_error(path, "a string")
    return data if isinstance(data, str) else str(data).lower()


def _parse_exit_code(data: object, path: str) -> int:
    if type(data) is not int or abs(data) > _MAX_EXIT_CODE:
        raise _build_type_error(path, "an exit code, such as 1")
    return data


def _parse_duration(data: object, path: str) -> float:
    if isinstance(data, bool) or not isinstance(data, int | float) or not 0 <= data <= _MAX_DURATION_SECONDS:
        raise _build_type_error(path, f"a number of seconds from 0 to {_MAX_DURATION_SECONDS:,}")
    return data


_STEP_PARSERS: dict[str, _Parser[Any]] = {
    "exit_codes": _build_list_parser(_parse_exit_code),
    "stdout": _build_list_parser(_parse_text),
    "stderr": _build_list_parser(_parse_text),
    "outputs": _build_map_parser(_parse_text),
    "timeout": _parse_boolean,
    "duration_sec": _parse_duration,
    "precondition": _parse_boolean,
    "skip": _parse_boolean,
    "repeat_condition": _build_list_parser(_parse_boolean),
    "value": _parse_text,
}
_SCENARIO_PARSERS: dict[str, _Parser[Any]] = {
    "params": _build_map_parser(_parse_text),
    "steps": _build_map_parser(lambda data, path: StepScenario(**_parse_fields(data, path, _STEP_PARSERS))),
    "precondition": _parse_boolean,
}
