"""Validators for `parallel` and `foreach`, which run a step once per item."""

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.validators import (
    Validator,
    accept_any,
    compose_validators,
    report_bad_value,
    require_list_of,
    require_map_of,
    require_one_of,
    require_predicate,
    require_range,
    validate_non_blank,
    validate_non_empty,
    validate_text,
)
from daglens.resolver.values import Value

from . import validators
from .profiles import Profile
from .validators import as_text, build_block_validator, dispatch_by_type, fill_defaults

FAN_OUT_KEYS = ("parallel", "foreach")

_PARALLEL_KEYS = ("items", "max_concurrent")
_SEPARATORS = ("newline", "comma", "semicolon", "pipe", "tab", "space")
_DEFAULT_MAX_CONCURRENT = 10


_validate_parallel_item = dispatch_by_type(
    "a string, a number or a flat map",
    str=accept_any,
    int=as_text,
    float=as_text,
    dict=require_map_of(validators.coerce_scalar_to_text),
)
_validate_parallel_items = compose_validators(
    dispatch_by_type("an expression or a list", str=accept_any, list=require_list_of(_validate_parallel_item)),
    validate_non_empty,
)


def _check_separator(parallel: Value, collector: ProblemCollector) -> Value:
    if "separator" in parallel.fields and parallel.get("items").items:
        report_bad_value(parallel.get("separator"), collector, "only splits a string, but `items` is a list")
    return parallel


def build_parallel_validator(profile: Profile) -> Validator:
    """Return the validator for `parallel`, which normalizes it to `{items, max_concurrent}`.

    With `profile.has_lenient_parallel`, unknown keys are dropped and `max_concurrent` has no upper bound.
    """
    validate_concurrency = validators.validate_concurrency
    if profile.has_lenient_parallel:
        validate_concurrency = compose_validators(validators.validate_integer, require_range(1))
    validate_fields = validators.build_versioned_block_validator(
        profile,
        "parallel",
        {
            "items": _validate_parallel_items,
            "max_concurrent": validate_concurrency,
            "separator": require_one_of(_SEPARATORS),
        },
        required=["items"],
        case_sensitive=True,
    )

    def normalize_to_map(value: Value, collector: ProblemCollector) -> Value:
        """Wrap a non-map `value` as `items`. Remove the unknown keys of a map if `profile` is lenient."""
        if not isinstance(value.data, dict):
            return value.with_data({"items": value.derive_child(value.data)})
        ignored_keys = []
        if profile.has_lenient_parallel:
            ignored_keys = [key for key in value.fields if key not in _PARALLEL_KEYS]
        return validators.remove_fields(value, *ignored_keys)

    return compose_validators(
        normalize_to_map, validate_fields, _check_separator, fill_defaults(max_concurrent=_DEFAULT_MAX_CONCURRENT)
    )


_reject_reserved_variable = require_predicate(
    lambda name: name.text not in ("index", "key"), "cannot be `index` or `key`"
)
_validate_foreach_body = compose_validators(
    require_list_of(dispatch_by_type("a step written as a map", dict=accept_any)), validate_non_empty
)
validate_foreach = compose_validators(
    build_block_validator(
        {
            "items": dispatch_by_type("an expression or a list", str=validate_non_blank, list=accept_any),
            "steps": _validate_foreach_body,
            "as": compose_validators(validators.validate_identifier, _reject_reserved_variable),
            "key": validate_text,
            "max_concurrent": validators.validate_concurrency,
            "collect": compose_validators(require_map_of(validate_text), validators.check_identifier_keys),
        },
        required=["items", "steps"],
        case_sensitive=True,
    ),
    fill_defaults(**{"as": "item", "max_concurrent": _DEFAULT_MAX_CONCURRENT}),
)
