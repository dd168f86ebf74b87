"""Applies schema defaults to inputs. Like Dagu, it follows only `properties`, not `$ref`, combinators or `items`."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from daglens.resolver import merge
from daglens.resolver.values import Value

from .nodes import DEFAULT_NOTE, SchemaNode

_OVERRIDE_RULE = "An input overrides the schema default."


class _PropertyDefault(NamedTuple):
    """The defaults of one property. `fallback` is its value when absent, and `nested` applies to a passed value."""

    fallback: Value
    nested: SchemaDefaults
    #: False if `fallback` is only a map built from the defaults of nested properties.
    is_explicit: bool


class SchemaDefaults:
    """The defaults of one schema node. See `JsonSchema.apply_defaults` for `keep_required_scalars`."""

    def __init__(self, node: SchemaNode, *, keep_required_scalars: bool) -> None:
        self._node = node
        self._keep_required_scalars = keep_required_scalars

    def apply(self, value: Value) -> Value:
        """Return the map `value` with defaults added recursively. A passed entry records the default it overrides."""
        if not isinstance(value.data, dict) or not self._property_defaults:
            return value
        fields = dict(value.data)
        for name, default in self._property_defaults.items():
            if name not in fields:
                fields[name] = default.fallback
                continue
            fields[name] = default.nested.apply(fields[name])
            if default.is_explicit:
                fields[name] = merge.override_value(default.fallback, fields[name], _OVERRIDE_RULE)
        return value.with_data(fields)

    @cached_property
    def _property_defaults(self) -> dict[str, _PropertyDefault]:
        """The properties that `apply` changes, by name."""
        required_names = set(self._node.get("required", ()))
        defaults = {}
        for name, node in self._node.get("properties", {}).items():
            is_kept_scalar = self._keep_required_scalars and "default" in node and node.scalar_type is not None
            if (name not in required_names or is_kept_scalar) and _has_default(node):
                defaults[name] = self._build_property_default(name, node)
        return defaults

    def _build_property_default(self, name: str, node: SchemaNode) -> _PropertyDefault:
        """Build the default of the property `name`: the `default` of `node`, or `{}`, plus nested defaults."""
        nested = SchemaDefaults(node, keep_required_scalars=self._keep_required_scalars)
        default = _convert_default(node.raw_keywords.get("default") or node.value.with_data({}))
        fallback = nested.apply(default._replace(origin=default.origin._replace(key=name)))
        return _PropertyDefault(fallback, nested, is_explicit="default" in node)


def _has_default(node: SchemaNode) -> bool:
    """Return whether `node` or any nested property has a `default`, even a required property that will ignore it."""
    return "default" in node or any(map(_has_default, node.get("properties", {}).values()))


def _convert_default(value: Value) -> Value:
    """Return `value` as Dagu decodes it from JSON, where every number is a float, with `DEFAULT_NOTE` on each node."""
    data = value.data
    if isinstance(data, dict):
        data = {key: _convert_default(item) for key, item in data.items()}
    elif isinstance(data, list):
        data = [_convert_default(item) for item in data]
    elif type(data) is int:
        data = float(data)
    return value.with_data(data).with_note(DEFAULT_NOTE)
