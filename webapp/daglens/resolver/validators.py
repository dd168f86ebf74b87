"""Composable validators for the type and content of a value, from which engines build their key tables.

A validator takes a value as parsed and returns it in the engine's normal form. It reports an invalid value and returns
it unchanged, so that the value can still be shown.
"""

from collections.abc import Callable, Collection, Iterable

from .problems import ProblemCollector, format_list, quote_code
from .regex import compile_lazy_pattern
from .values import Value

Validator = Callable[[Value, ProblemCollector], Value]

_TYPE_NAMES: dict[type, str] = {
    type(None): "null",
    bool: "a boolean",
    int: "an integer",
    float: "a decimal number",
    str: "a string",
    list: "a list",
    dict: "a map",
}
_KEY_WITH_NON_ASCII_SPACE = compile_lazy_pattern(r"[\w.$-]+:[\xa0\u3000]")


def format_subject(value: Value) -> str:
    """Return the subject of a message about `value`: its quoted key, or "This entry" if it has none."""
    if value.origin.key is None:
        return "This entry"
    return quote_code(value.origin.key)


def format_data_type(value: Value) -> str:
    """Return the type of `value` for a message, such as "a string". The only type outside the table is a date."""
    return _TYPE_NAMES.get(type(value.data), "a date")


def report_wrong_type(value: Value, collector: ProblemCollector, expected_type: str, hint: str = "") -> Value:
    """Report that `value` is not `expected_type`, a phrase such as "a list". Return `value`."""
    message = f"{format_subject(value)} must be {expected_type}, but it is {format_data_type(value)}."
    collector.add_error("wrong-type", value, message, _choose_hint(value, hint))
    return value


def report_bad_value(value: Value, collector: ProblemCollector, rule: str, hint: str = "") -> Value:
    """Report that `value` has the right type but violates `rule`, such as "must not be blank". Return `value`."""
    collector.add_error("bad-value", value, f"{format_subject(value)} {rule}.", _choose_hint(value, hint))
    return value


def report_unknown_key(
    key: str, value: Value, collector: ProblemCollector, container_name: str, known_keys: Iterable[str], hint: str = ""
) -> None:
    """Report that `key` is not allowed in `container_name`, a phrase such as "a step".

    A suggestion from `known_keys` takes precedence over `hint`.
    """
    hint = collector.suggest_name(key, known_keys, hint or "Remove it.")
    collector.add_error("unknown-key", value, f"{quote_code(key)} is not a key of {container_name}.", hint)


def report_missing_key(
    key: str, container: Value, collector: ProblemCollector, container_name: str = "", hint: str = ""
) -> None:
    """Report that the map `container` lacks the required `key`. `container_name` defaults to the map's own key."""
    message = f"{container_name or format_subject(container)} needs {quote_code(key)}."
    collector.add_error("missing-key", container, message, hint or f"Add {quote_code(key)}.")


def report_non_number(value: Value, collector: ProblemCollector, expected_type: str = "an integer") -> Value:
    """Report that `value` is not a number, with a hint if it is a variable or quoted digits. Return `value`."""
    if "$" in value.text or value.fragments:
        hint = "This field cannot take a variable or a rendered template: the number must be known at load."
    elif value.text.isdigit():
        hint = "Remove the quotes."
    else:
        hint = ""
    return report_wrong_type(value, collector, expected_type, hint)


def _choose_hint(value: Value, default_hint: str) -> str:
    """Return `default_hint`, unless `value` is a `key: value` pair that a non-ASCII space turned into one string."""
    if _KEY_WITH_NON_ASCII_SPACE.match(value.text):
        return "Replace the no-break space after the `:` with an ASCII space."
    return default_hint


def accept_any(value: Value, collector: ProblemCollector) -> Value:
    """Return `value` without validating it."""
    return value


def validate_text(value: Value, collector: ProblemCollector) -> Value:
    """Report `value` unless it is a string."""
    if isinstance(value.data, str):
        return value
    is_quotable = value.data is not None and not isinstance(value.data, (list, dict))
    return report_wrong_type(value, collector, "a string", "Put it in quotes." if is_quotable else "")


def validate_non_blank(value: Value, collector: ProblemCollector) -> Value:
    """Report `value` unless it is a string with at least one character that is not whitespace."""
    if not isinstance(value.data, str):
        return validate_text(value, collector)
    return value if value.data.strip() else report_bad_value(value, collector, "must not be blank")


def validate_boolean(value: Value, collector: ProblemCollector) -> Value:
    """Report `value` unless it is a boolean."""
    if isinstance(value.data, bool):
        return value
    return report_wrong_type(value, collector, "a boolean", "Write `true` or `false`, without quotes.")


def compose_validators(*validators: Validator) -> Validator:
    """Return a validator that pipes a value through `validators`, stopping at the first that reports a problem."""

    def validate_in_sequence(value: Value, collector: ProblemCollector) -> Value:
        initial_problem_count = len(collector.problems)
        for validator in validators:
            value = validator(value, collector)
            if len(collector.problems) > initial_problem_count:
                break
        return value

    return validate_in_sequence


def require_predicate(predicate: Callable[[Value], object], rule: str, hint: str = "") -> Validator:
    """Return a validator that calls `report_bad_value` with `rule` and `hint` if `predicate(value)` is falsy."""

    def validate_predicate(value: Value, collector: ProblemCollector) -> Value:
        if predicate(value):
            return value
        return report_bad_value(value, collector, rule, hint)

    return validate_predicate


def require_pattern(pattern: str, rule: str, hint: str = "") -> Validator:
    """Return a validator for a string that the regular expression `pattern` matches in full."""
    compiled_pattern = compile_lazy_pattern(pattern)
    validate_match = require_predicate(lambda value: compiled_pattern.fullmatch(value.data), rule, hint)
    return compose_validators(validate_text, validate_match)


def require_range(minimum: float, maximum: float | None = None) -> Validator:
    """Return a validator for inclusive bounds. Apply it only to a value already validated as a number."""
    if maximum is None:
        return require_predicate(lambda value: value.data >= minimum, f"must be at least {minimum:,}")
    return require_predicate(lambda value: minimum <= value.data <= maximum, f"must be from {minimum:,} to {maximum:,}")


def require_one_of(choices: Collection[str]) -> Validator:
    """Return a validator for a string that is one of `choices`."""

    def validate_choice(value: Value, collector: ProblemCollector) -> Value:
        if value.data in choices:
            return value
        hint = collector.suggest(value.data, choices, f"Use {format_list(choices)}.")
        return report_bad_value(value, collector, f"cannot be {quote_code(value.data)}", hint)

    return compose_validators(validate_text, validate_choice)


def require_list_of(validate_item: Validator) -> Validator:
    """Return a validator for a list, which applies `validate_item` to each item."""

    def validate_list(value: Value, collector: ProblemCollector) -> Value:
        if not isinstance(value.data, list):
            return report_wrong_type(value, collector, "a list", "Put square brackets around it.")
        return value.with_data([validate_item(item, collector) for item in value.data])

    return validate_list


def require_map_of(validate_item: Validator) -> Validator:
    """Return a validator for a map with any keys, which applies `validate_item` to each value."""

    def validate_map(value: Value, collector: ProblemCollector) -> Value:
        if not isinstance(value.data, dict):
            return report_wrong_type(value, collector, "a map")
        return value.with_data({key: validate_item(item, collector) for key, item in value.data.items()})

    return validate_map


#: Accepts any value whose data is truthy. It does not check the type.
validate_non_empty = require_predicate(lambda value: value.data, "must not be empty")
