"""The parsed form of a schema: draft 2020-12 keywords, with each `$ref` replaced by its target node."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from daglens.resolver.values import Fields, Value

#: The `Origin.note` of a value that comes from a schema's `default`.
DEFAULT_NOTE = "schema default"
#: The synthetic keyword that represents the schema `false`. No value satisfies it.
FALSE_SCHEMA_KEYWORD = "never"
SCALAR_TYPES = ("string", "integer", "number", "boolean")

_JSON_SCALAR_TYPES: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
}


class ActiveKeyword(NamedTuple):
    """A keyword that validation applies, with its value in the schema and the function that applies it."""

    keyword: str
    value: Any
    validate: Callable[..., Any]


class SchemaNode(dict[str, Any]):
    """One schema or subschema, as a map from each keyword to plain data or nested nodes.

    `value` is the schema as written. `true` is an empty node, and `false` has only `FALSE_SCHEMA_KEYWORD`.
    """

    def __init__(self, value: Value, parent: SchemaNode | None) -> None:
        self.value = value
        self.parent = parent
        #: The keyword values as written, keyed by the canonical spelling of each keyword.
        self.raw_keywords: Fields = {}
        #: The keywords that validation applies. Cached at the first validation.
        self.active_keywords: list[ActiveKeyword] = []
        #: True for a draft-07 node with `$ref`, whose other keywords are ignored.
        self.is_reference_only = False

    def __repr__(self) -> str:
        # jsonschema formats schemas into messages that are never shown, and references can expand without bound.
        return "…"

    def exclude_keyword(self, keyword: str) -> SchemaNode:
        """Return a shallow copy without `keyword`, or this node if it does not have `keyword`."""
        if keyword not in self:
            return self
        copy = SchemaNode(self.value, self.parent)
        copy.update(self)
        del copy[keyword]
        copy.raw_keywords = self.raw_keywords
        copy.is_reference_only = self.is_reference_only
        return copy

    @property
    def scalar_type(self) -> str | None:
        """The single scalar type that `type` names or, without `type`, that all `enum` values have. Else None."""
        if "type" in self:
            types = set(self["type"])
        elif "enum" in self:
            types = self["enum"].types
        else:
            return None
        return next((name for name in SCALAR_TYPES if types == {name}), None)


class EnumValues:
    """The `values` of an `enum` or a `const`, with their JSON `types`. `number` subsumes `integer` in `types`."""

    def __init__(self, values: list[Any]) -> None:
        self.values = values
        self.equality_keys = frozenset(map(build_equality_key, values))
        self.types = set(map(get_json_type, values))
        if "number" in self.types:
            self.types.discard("integer")


def get_json_type(data: Any) -> str:
    """Return the JSON Schema type name of `data`. An integral float is an `integer`."""
    if isinstance(data, float) and data.is_integer():
        return "integer"
    if scalar_type := _JSON_SCALAR_TYPES.get(type(data)):
        return scalar_type
    return "array" if isinstance(data, list) else "object"


def build_equality_key(data: Any) -> Hashable:
    """Return a key that is equal for values that are equal in JSON, where 1 equals 1.0 but not `true`."""
    if isinstance(data, dict):
        return frozenset((key, build_equality_key(item)) for key, item in data.items())
    if isinstance(data, list):
        return tuple(map(build_equality_key, data))
    if isinstance(data, str):
        return data
    if get_json_type(data) == "integer":
        data = int(data)
    # Use bytes: the hashes of numbers are predictable, so a crafted list could force collisions.
    return repr(data).encode()
