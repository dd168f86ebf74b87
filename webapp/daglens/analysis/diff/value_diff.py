"""Compares values under `DiffRules` and finds the paths at which they differ."""

from collections import Counter
from collections.abc import Hashable, Iterator
from types import NoneType
from typing import NamedTuple

from daglens.resolver.diff_rules import DiffRules, ValueChange
from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.values import ABSENT, Fields, Layer, Value, make_named_tuple

_CALL_SITE = Layer.CALL_SITE  # Enum member lookup is slow in a hot loop.
_SCALAR_TYPES = {str, int, bool}
#: The types that are compared as a whole, not field by field.
_ATOMIC_TYPES = {*_SCALAR_TYPES, list}


def is_equal_value(old: Value, new: Value) -> bool:
    """Return True if `old` and `new` have equal comparison keys, without building the keys."""
    old_data, new_data = old.data, new.data
    data_type = type(old_data)
    if data_type is not type(new_data) or data_type is float:
        return float in (data_type, type(new_data)) and to_comparison_key(old) == to_comparison_key(new)
    if data_type is list:
        return len(old_data) == len(new_data) and all(map(is_equal_value, old_data, new_data))
    if data_type is dict:
        if old_data.keys() != new_data.keys():
            return False
        return all(map(is_equal_value, old_data.values(), map(new_data.get, old_data)))
    return bool(old_data == new_data)


def to_comparison_key(value: Value) -> Hashable:
    """Return the data of `value` in hashable form. 1.0 equals 1, but `true` and "1" do not, and NaN equals NaN."""
    data = value.data
    data_type = type(data)
    if data_type is str or data_type is int:
        return data  # type: ignore[no-any-return]
    if data_type is list:
        return tuple(map(to_comparison_key, data))
    if data_type is dict:
        return frozenset(zip(data, map(to_comparison_key, data.values()), strict=True))
    return data if data_type is float and data == data else (data_type.__name__, str(data))


def is_override_of(winner: Value | None, loser: Value | None, rules: DiffRules) -> bool:
    """Return True if `winner` is from another layer than `loser` and overrides a value of that layer."""
    if not (winner and loser and winner.overrides):
        return False
    loser_layer = rules.get_layer_key(loser)
    if loser_layer == rules.get_layer_key(winner):
        return False
    return any(rules.get_layer_key(override.value) == loser_layer for override in winner.overrides)


def is_override_pair(old: Value | None, new: Value | None, rules: DiffRules) -> bool:
    """Return True if either value overrides the layer of the other."""
    if not (old and new and (old.overrides or new.overrides)):
        return False
    return is_override_of(old, new, rules) or is_override_of(new, old, rules)


def has_written_value(change: ValueChange) -> bool:
    """Return True if the old or the new value of `change` is written in a file."""
    return any(value and value.origin.span for value in (change.old, change.new))


def to_optional_value(value: Value) -> Value | None:
    """Return `value`, or None if it is `ABSENT`."""
    return None if value is ABSENT else value


class FieldDiffer:
    """Compares settings. A value that many steps inherit is compared once, and they share its `ValueChange` objects."""

    def __init__(self) -> None:
        self._cache: IdentityCache[list[ValueChange]] = IdentityCache()

    def diff_fields(self, old: Fields, new: Fields, rules: DiffRules, prefix: str = "") -> list[ValueChange]:
        """Return the changes from `old` to `new`, with `prefix` before each field and path."""
        changes: list[ValueChange] = []
        excluded_keys = rules.excluded_keys
        if not old.keys() <= new.keys():
            new = new | {key: ABSENT for key in old if key not in new}
        for key, new_value in new.items():
            if key in excluded_keys:
                continue
            old_value = old.get(key, ABSENT)
            data_type = type(new_value.data)
            if data_type in _SCALAR_TYPES and type(old_value.data) is data_type and old_value.data == new_value.data:
                continue
            if new_value.origin.layer is _CALL_SITE or new_value.fragments:
                # Fast path for the most common case: an unchanged list that is written on the step.
                if data_type is list and is_equal_value(old_value, new_value):
                    continue
                changes += diff_values(prefix + key, old_value, new_value, rules)
            else:
                changes += self._cache.get_or_compute(diff_values, prefix + key, old_value, new_value, rules)
        return changes


def diff_values(key: str, old: Value, new: Value, rules: DiffRules) -> list[ValueChange]:
    """Return the changes under `key`, each at the deepest path that both `old` and `new` have."""
    data_type = type(old.data)
    if is_equal_value(old, new) and not (data_type is NoneType and rules.is_null_significant):
        return []
    if data_type is type(new.data) and data_type in _ATOMIC_TYPES and key not in rules.normalized_keys:
        return [make_named_tuple(ValueChange, (key, key, old, new, None, ""))]
    differ = _TreeDiffer(key, rules, key in rules.empty_as_absent_keys)
    return list(differ.iter_changes(key, key, old, new, None))


class _TreeDiffer(NamedTuple):
    """Recursively compares the values under the top-level `key`."""

    key: str
    rules: DiffRules
    is_empty_absent: bool

    def iter_changes(
        self, field: str, path: str, old: Value, new: Value, parent_change: ValueChange | None
    ) -> Iterator[ValueChange]:
        """Yield the changes from `old` to `new` at `path`, recursing into maps and comparing normalized values."""
        is_flattened = path == self.key and path in self.rules.flattened_paths
        old_fields, new_fields = old.fields, new.fields
        if (old_fields and new_fields) or (is_flattened and {type(old.data), type(new.data)} <= {dict, NoneType}):
            if not parent_change and is_override_pair(old, new, self.rules):
                parent_change = ValueChange(field, path, old, new)
            for key in new_fields | old_fields:
                old_child, new_child = old_fields.get(key, ABSENT), new_fields.get(key, ABSENT)
                if old_child.data is None or not is_equal_value(old_child, new_child):
                    child_path = f"{path}.{key}"
                    child_field = child_path if is_flattened else field
                    yield from self.iter_changes(child_field, child_path, old_child, new_child, parent_change)
        elif self._normalize(old, path) != self._normalize(new, path):
            yield ValueChange(field, path, to_optional_value(old), to_optional_value(new), parent_change)

    def _normalize(self, value: Value, path: str) -> Hashable:
        """Return the comparison key of `value` under the rules, or None if it is equivalent to an absent value."""
        data, rules = value.data, self.rules
        if value is ABSENT or (self.is_empty_absent and not data):
            return None
        if data is None and path == self.key and not rules.is_null_significant:
            return None
        if path in rules.built_in_defaults and value.to_python() in rules.built_in_defaults[path]:
            return None
        if isinstance(data, dict):
            entries = [(key, self._normalize(child, f"{path}.{key}")) for key, child in data.items()]
            present_entries = frozenset(entry for entry in entries if entry[1] is not None)
            return present_entries if present_entries or not self.is_empty_absent else None
        if isinstance(data, list):
            items = [self._normalize(item, f"{path}.") if item.fields else to_comparison_key(item) for item in data]
            return frozenset(Counter(items).items()) if path in rules.unordered_paths else tuple(items)
        if path in rules.script_paths and value.text:
            return value.text.rstrip("\n")
        return to_comparison_key(value)
