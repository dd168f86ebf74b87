"""The validator for a step's `nodes`, which runs the step once on each inventory node that a selector matches."""

from daglens.resolver.validators import (
    compose_validators,
    require_list_of,
    validate_boolean,
    validate_non_blank,
    validate_non_empty,
)

from .validators import build_block_validator, dispatch_by_type, fill_defaults, validate_concurrency

_validate_selector_list = compose_validators(validate_non_empty, require_list_of(validate_non_blank))
_validate_selector = dispatch_by_type("a selector or a list", str=validate_non_blank, list=_validate_selector_list)
_validate_options = build_block_validator(
    {"labels": _validate_selector, "max_concurrent": validate_concurrency, "keep_going": validate_boolean},
    required=["labels"],
    case_sensitive=True,
)
validate_nodes = dispatch_by_type(
    "a selector such as `role=web`, a list of selectors, or a map with `labels`",
    str=_validate_selector,
    list=_validate_selector,
    dict=compose_validators(_validate_options, fill_defaults(max_concurrent=1)),
)
