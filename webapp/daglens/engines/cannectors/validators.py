"""Validators for single values in the engine's schema. They do not coerce types, and every problem has a hint."""

import math
from collections.abc import Collection

from daglens.resolver import validators
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.validators import (
    Validator,
    compose_validators,
    report_bad_value,
    report_wrong_type,
    require_predicate,
    require_range,
)
from daglens.resolver.values import Value

from .scalars import Timestamp

#: The syntax of an HTTP method or header name.
HTTP_TOKEN_PATTERN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"


def with_default_hint(validator: Validator, hint: str) -> Validator:
    """Return a validator that runs `validator` and adds `hint` to each problem that it reports without one."""

    def validate(value: Value, collector: ProblemCollector) -> Value:
        first_new_index = len(collector.problems)
        value = validator(value, collector)
        for index in range(first_new_index, len(collector.problems)):
            problem = collector.problems[index]
            if not problem.hint:
                collector.problems[index] = problem._replace(hint=hint)
        return value

    return validate


def is_number(value: Value) -> bool:
    """Return whether `value` is an integer or a finite float. A boolean is not a number."""
    return type(value.data) is int or (type(value.data) is float and math.isfinite(value.data))


def _validate_number(value: Value, collector: ProblemCollector, expected_type: str = "a number") -> Value:
    """Return `value`, reporting an error unless it is a finite number; type errors name `expected_type`."""
    if is_number(value):
        return value
    if isinstance(value.data, float):
        return report_bad_value(value, collector, "must be a finite number", "Write a number such as `1`.")
    return validators.report_non_number(value, collector, expected_type)


def _validate_integer(value: Value, collector: ProblemCollector) -> Value:
    """Accept an integer, or a float with no fractional part, and return it as an integer."""
    if not is_number(value):
        return _validate_number(value, collector, "an integer")
    if value.data % 1 != 0:
        return report_wrong_type(value, collector, "an integer", "Round it.")
    return value.with_data(int(value.data))


def _require_type_in_range(validate_type: Validator, type_name: str, minimum: int, maximum: int | None) -> Validator:
    """Return a validator that runs `validate_type` and then checks the range. The hint names `type_name`."""
    bounds = f"of {minimum} or more" if maximum is None else f"from {minimum} to {maximum}"
    validator = compose_validators(validate_type, require_range(minimum, maximum))
    return with_default_hint(validator, f"Write {type_name} {bounds}.")


def require_integer_in_range(minimum: int, maximum: int | None = None) -> Validator:
    """Return a validator for an integer from `minimum` to `maximum`, inclusive. None means no upper bound."""
    return _require_type_in_range(_validate_integer, "an integer", minimum, maximum)


def require_number_in_range(minimum: int, maximum: int) -> Validator:
    """Return a validator for a number from `minimum` to `maximum`, inclusive."""
    return _require_type_in_range(_validate_number, "a number", minimum, maximum)


def require_max_length(max_length: int) -> Validator:
    """Return a validator for a string of at most `max_length` characters."""
    reason = f"must be at most {max_length:,} characters long"
    validate_length = require_predicate(lambda value: len(value.data) <= max_length, reason, "Shorten it.")
    return compose_validators(validate_string, validate_length)


def require_pattern(pattern: str, reason: str, hint: str) -> Validator:
    """Return a validator for a string that fully matches `pattern`. `reason` follows the key in the message."""
    return compose_validators(validate_string, validators.require_pattern(pattern, reason, hint))


def require_one_of(choices: Collection[str]) -> Validator:
    """Return a validator for a string that is one of `choices`."""
    return compose_validators(validate_string, validators.require_one_of(choices))


def require_list_of(item_validator: Validator) -> Validator:
    """Return a validator for a list whose entries pass `item_validator`, with specific hints for null and a map."""
    validate_list = validators.require_list_of(item_validator)

    def validate(value: Value, collector: ProblemCollector) -> Value:
        if value.data is None:
            return report_wrong_type(value, collector, "a list", "Add entries, or write `[]`.")
        if isinstance(value.data, dict):
            return report_wrong_type(value, collector, "a list", "Start each entry with a dash.")
        return validate_list(value, collector)

    return validate


def validate_map(value: Value, collector: ProblemCollector) -> Value:
    """Report `value` unless it is a map, and return it."""
    if isinstance(value.data, dict):
        return value
    hint = "Add its keys, or remove it." if value.data is None else "Write `key: value` pairs under it, without dashes."
    return report_wrong_type(value, collector, "a map", hint)


def validate_unique_items(value: Value, collector: ProblemCollector) -> Value:
    """Report each duplicate entry of the list `value`, and return `value`. The entries must be scalars."""
    seen = set()
    for item in value.items:
        if item.data in seen:
            message = f"This entry is already in {validators.format_subject(value)}."
            collector.add_error("bad-value", item, message, "Remove it.")
        seen.add(item.data)
    return value


def normalize_free_form(value: Value, collector: ProblemCollector) -> Value:
    """Return the schemaless `value` with each timestamp as an RFC 3339 string. Report infinite and NaN floats."""
    data = value.data
    if isinstance(data, dict):
        return value.with_data({key: normalize_free_form(child, collector) for key, child in data.items()})
    if isinstance(data, list):
        return value.with_data([normalize_free_form(item, collector) for item in data])
    if isinstance(data, Timestamp):
        note = "An unquoted date is converted to a full timestamp. Quote it to keep it unchanged."
        return value.with_data(data.normalized).with_note(note)
    return _validate_number(value, collector) if isinstance(data, float) else value


validate_string = with_default_hint(
    validators.validate_text, "Write a string here, in quotes if it contains brackets or braces."
)
validate_non_empty = with_default_hint(validators.validate_non_empty, "Add a value.")
validate_non_empty_string = compose_validators(validate_string, validate_non_empty)
validate_positive_integer = require_integer_in_range(1)
validate_status_code = require_integer_in_range(100, 599)
validate_string_map = compose_validators(validate_map, validators.require_map_of(validate_string))
