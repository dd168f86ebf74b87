"""The validator for `preconditions`, of a step or of a workflow."""

from collections.abc import Iterator

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.validators import (
    Validator,
    compose_validators,
    report_missing_key,
    report_wrong_type,
    validate_boolean,
    validate_non_blank,
    validate_text,
)
from daglens.resolver.values import Value

from .patterns import validate_regex_pattern, validate_value_pattern
from .profiles import Profile
from .validators import assign_validator, build_block_validator, check_exclusive_keys, dispatch_by_type, rename_field


def _validate_condition_or_eval(precondition: Value, collector: ProblemCollector) -> Value:
    """Require exactly one of `condition` and `eval`, and `expected` with `eval`."""
    fields = precondition.fields
    check_exclusive_keys(fields, "condition", ["eval"], collector)
    if "eval" in fields and "expected" not in fields:
        report_missing_key("expected", precondition, collector, "A precondition with `eval`")
    if "condition" not in fields and "eval" not in fields:
        report_missing_key("condition", precondition, collector, "A precondition")
    return precondition


def _reject_null_fields(precondition: Value, collector: ProblemCollector) -> Value:
    """Report each null field as a type error. Other blocks treat a null field as absent."""
    for key, field in precondition.fields.items():
        if field.data is None:
            validator = validate_boolean if key.lower() == "negate" else validate_text
            validator(field, collector)
    return precondition


def _rename_command_to_condition(precondition: Value, collector: ProblemCollector) -> Value:
    return rename_field(precondition, "command", "condition")


def _expand_condition_shorthand(value: Value, collector: ProblemCollector) -> Value:
    """Expand a string to `{condition: STRING}`."""
    return value.with_data({"condition": value.derive_child(value.data)})


_STRICT_PRECONDITION_VALIDATORS = {
    **assign_validator("condition eval", validate_non_blank),
    "negate": validate_boolean,
}
_LENIENT_PRECONDITION_VALIDATORS = {
    **assign_validator("condition command", validate_non_blank),
    "expected": validate_text,
    "negate": validate_boolean,
}


def build_preconditions_validator(profile: Profile) -> Validator:
    """Return a validator that normalizes `preconditions` to a list of maps.

    With `profile.has_lenient_preconditions`, it also accepts a single map, nested lists and null items.
    """
    is_lenient = profile.has_lenient_preconditions
    validate_pattern = validate_value_pattern if profile.checks_patterns else validate_regex_pattern
    strict_validators = _STRICT_PRECONDITION_VALIDATORS | {
        "expected": compose_validators(validate_non_blank, validate_pattern)
    }
    validate_precondition = dispatch_by_type(
        "a string or a map with `condition`",
        str=compose_validators(validate_non_blank, _expand_condition_shorthand),
        dict=compose_validators(
            _reject_null_fields,
            build_block_validator(_LENIENT_PRECONDITION_VALIDATORS if is_lenient else strict_validators),
            _rename_command_to_condition,
            _validate_condition_or_eval,
        ),
    )

    def validate_preconditions(value: Value, collector: ProblemCollector) -> Value:
        """Validate `value` as a list of preconditions. If `is_lenient`, accept a map and flatten nested lists."""
        if isinstance(value.data, dict) and not is_lenient:
            hint = "Put `- ` before the first key to make it a list."
            return report_wrong_type(value, collector, "a string or a list", hint)
        items = value.items if isinstance(value.data, list) else [value.derive_child(value.data)]
        if is_lenient:
            items = list(_flatten_items(items))
        return value.with_data([validate_precondition(item, collector) for item in items])

    return validate_preconditions


def _flatten_items(items: list[Value]) -> Iterator[Value]:
    """Yield the non-null items of `items` and of its nested lists, in order."""
    for item in items:
        if isinstance(item.data, list):
            yield from _flatten_items(item.items)
        elif item.data is not None:
            yield item
