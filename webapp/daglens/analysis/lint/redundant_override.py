"""Finds an override that equals the value that it overrides."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from daglens.resolver.lint_rules import LintRule
from daglens.resolver.problems import quote_code
from daglens.resolver.values import Layer, Value

from .context import LintContext, LintResults, ValueResults, is_set_on_step
from .finding import FindingLocation, build_info

_LAYER_NAMES = {
    Layer.BASE: "the base file",
    Layer.TEMPLATE: "the template",
    Layer.WORKFLOW: "the workflow",
}
#: Excludes `Layer.TEMPLATE`: other workflows may call the template and inherit different values.
_REMOVABLE_LAYERS = (Layer.CALL_SITE, Layer.DEFAULTS, Layer.WORKFLOW)


class EqualOverride(NamedTuple):
    """An `override` that equals the `inherited` value. `name` is its key or dotted path, for the message."""

    name: str
    inherited: Value
    override: Value


class RedundantOverrideOptions(NamedTuple):
    """An engine's parameters for the rule. List only keys that can be removed without a side effect."""

    #: The root key under which defaults are written.
    defaults_key: str
    step_keys: tuple[str, ...]
    root_keys: tuple[str, ...]
    #: For each key that is merged instead of replaced: the function that finds the equal overrides in its value.
    finders_by_key: Mapping[str, Callable[[str, Value], list[EqualOverride]]]


def build_rule(options: RedundantOverrideOptions) -> LintRule[LintContext]:
    """Return the rule for an engine with `options`."""
    return LintRule("redundant-override", "An override equal to what it overrides", partial(_check_workflows, options))


def find_equal_fields(key: str, block: Value) -> list[EqualOverride]:
    """Return the equal overrides in a `block` that is merged by field.

    If all the fields that the step sets are equal overrides, return the whole block instead.
    """
    step_fields = {name: field for name, field in block.fields.items() if _is_written_on_step(field)}
    equal_fields = [
        EqualOverride(f"{key}.{name}", field.overrides[0].value, field)
        for name, field in step_fields.items()
        if _is_equal_to_overridden(field)
    ]
    if equal_fields and len(equal_fields) == len(step_fields):
        return [EqualOverride(key, equal_fields[0].inherited, block)]
    return equal_fields


def _find_equal_replacement(key: str, value: Value) -> list[EqualOverride]:
    """Return one `EqualOverride` if `value` equals the value that it overrides, else an empty list."""
    if _is_equal_to_overridden(value):
        return [EqualOverride(key, value.overrides[0].value, value)]
    return []


def _is_written_on_step(field: Value) -> bool:
    """Return True if the step sets `field`, even to a value such as 0 that a built-in value overrides."""
    return is_set_on_step(field) or any(is_set_on_step(override.value) for override in field.overrides)


def _is_equal_to_overridden(value: Value) -> bool:
    """Return whether `value` equals its first overridden value; False for `[]` or a map with base fields."""
    if not value.overrides or value.data == []:
        return False
    is_merged_with_base = any(field.origin.layer is Layer.BASE for field in value.fields.values())
    return not is_merged_with_base and value.to_python() == value.overrides[0].value.to_python()


def _check_workflows(options: RedundantOverrideOptions, context: LintContext) -> LintResults:
    """Report redundant overrides in step and root values, except those that a handler inherits."""
    check = partial(_find_redundant_overrides, options, context)
    for message, location in context.check_step_values(context.workflows, options.step_keys, check):
        # A default may equal the value of a base file's handler, and still be needed by the other steps.
        if not _is_inherited_by_handler(location):
            yield message, location
    yield from context.check_root_values(context.workflows, options.root_keys, check)


def _is_inherited_by_handler(location: FindingLocation) -> bool:
    """Return True if the step of `location` is a handler, and the value is written outside that handler."""
    step = location.step
    if step is None or step not in location.workflow.handlers.values():
        return False
    return not (step.origin.span and location.span and step.origin.span.contains(location.span))


def _find_redundant_overrides(
    options: RedundantOverrideOptions, context: LintContext, key: str, value: Value
) -> ValueResults:
    """Report the removable, unanchored overrides in `value` that equal the value of a named layer."""
    find_equal_overrides = options.finders_by_key.get(key, _find_equal_replacement)
    for match in find_equal_overrides(key, value):
        layer_name = _get_layer_name(options, match.inherited.origin.layer)
        if layer_name and _is_removable(match) and not context.is_anchored(match.override):
            text = (
                f"{quote_code(match.name)} is the same as in {layer_name}, so a later change there will not apply here."
            )
            yield build_info(text, "Remove it, unless the value is pinned on purpose."), match.override


def _get_layer_name(options: RedundantOverrideOptions, layer: Layer) -> str | None:
    """Return how a message refers to `layer`, or None if its values are not written in a file."""
    return quote_code(options.defaults_key) if layer is Layer.DEFAULTS else _LAYER_NAMES.get(layer)


def _is_removable(match: EqualOverride) -> bool:
    origin = match.override.origin
    return origin.layer in _REMOVABLE_LAYERS and origin.layer is not match.inherited.origin.layer and not origin.note
