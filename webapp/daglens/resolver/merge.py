"""The merge operations that build effective values and record what was overridden, and by which rule."""

from collections.abc import Callable

from . import limits
from .values import Fields, Override, Value

#: Combines the values of a lower and an upper layer, passed in that order.
MergeFunction = Callable[[Value, Value], Value]
#: Like `MergeFunction`, with the key of the two values as its first argument.
_FieldMergeFunction = Callable[[str, Value, Value], Value]


def override_value(lower: Value, upper: Value, rule: str) -> Value:
    """Return `upper`, with `lower` and then `lower.overrides` appended to its `overrides`.

    `rule` tells the user why `upper` takes precedence. Raise `LimitError` if the list exceeds `limits.OVERRIDES`.
    """
    limits.OVERRIDES.check(len(upper.overrides) + 1 + len(lower.overrides))
    overridden = Override(Value(lower.data, lower.origin, (), lower.fragments), rule)
    return Value(upper.data, upper.origin, (*upper.overrides, overridden, *lower.overrides), upper.fragments)


def append_items(lower: Value, upper: Value) -> Value:
    """Return a list of the items of `lower`, then those of `upper`.

    The origin is that of `upper`, unless `upper` has no items and `lower` has items or overrides.
    """
    if not lower.items and not lower.overrides:
        return upper
    origin = upper.origin if upper.items else lower.origin
    return Value(lower.items + upper.items, origin, upper.overrides + lower.overrides)


def merge_by_field(lower: Value, upper: Value, merge_field: _FieldMergeFunction) -> Value:
    """Return a map with the fields of both values, combined by `overlay_fields`, and the origin of `upper`."""
    fields = overlay_fields(lower.fields, upper.fields, merge_field)
    return Value(fields, upper.origin, upper.overrides + lower.overrides)


def overlay_fields(lower: Fields, upper: Fields, merge_field: _FieldMergeFunction) -> Fields:
    """Return the union of `lower` and `upper`. A key in both gets `merge_field(key, lower[key], upper[key])`."""
    fields = dict(lower)
    for key, value in upper.items():
        fields[key] = merge_field(key, lower[key], value) if key in lower else value
    return fields
