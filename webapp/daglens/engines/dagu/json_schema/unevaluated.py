"""`unevaluatedProperties` and `unevaluatedItems`. jsonschema's versions use Python regexes and resolve `$ref` again."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from .costs import consume_budget, matches_pattern
from .nodes import SchemaNode, get_json_type

if TYPE_CHECKING:
    from jsonschema import ValidationError


def find_first_violation(validator: Any, instance: Any, node: SchemaNode) -> ValidationError | None:
    """Return the first violation of `node` by `instance`, or None if `instance` is valid."""
    return next(validator.descend(instance, node), None)


def is_declared_property(node: SchemaNode, key: str) -> bool:
    """Return whether the `properties` or `patternProperties` of `node` cover `key`."""
    if key in node.get("properties", ()):
        return True
    return any(matches_pattern(pattern, key) for pattern in node.get("patternProperties", ()))


def build_unevaluated_validator(json_type: str, keyword: str) -> Callable[..., Iterator[ValidationError]]:
    """Return the jsonschema keyword function for `keyword`, which applies to instances of `json_type`."""

    def validate_unevaluated(
        validator: Any, subschema: SchemaNode, instance: Any, node: SchemaNode
    ) -> Iterator[ValidationError]:
        """Validate the entries of `instance` that no other keyword of `node` evaluates against `subschema`."""
        if get_json_type(instance) != json_type:
            return
        keys = list(instance) if isinstance(instance, dict) else list(range(len(instance)))
        for key in _filter_unevaluated_keys(validator, node.exclude_keyword(keyword), instance, keys):
            yield from validator.descend(instance[key], subschema, path=key)

    return validate_unevaluated


def _filter_unevaluated_keys(validator: Any, node: SchemaNode, instance: Any, keys: list[Any]) -> list[Any]:
    """Return the `keys` (map keys or list indexes) that neither `node` nor its in-place subschemas evaluate."""
    consume_budget(1 + len(keys) // 4)
    if isinstance(instance, dict):
        if "additionalProperties" in node or "unevaluatedProperties" in node:
            return []
        keys = [key for key in keys if not is_declared_property(node, key)]
    else:
        if "items" in node or "unevaluatedItems" in node:
            return []
        keys = [index for index in keys if index >= len(node.get("prefixItems", ()))]
        if "contains" in node:
            keys = [index for index in keys if find_first_violation(validator, instance[index], node["contains"])]
    for subschema in _collect_in_place_subschemas(validator, node, instance):
        keys = _filter_unevaluated_keys(validator, subschema, instance, keys)
    return keys


def _collect_in_place_subschemas(validator: Any, node: SchemaNode, instance: Any) -> list[SchemaNode]:
    """Return the subschemas that `node` applies to `instance` itself. Branches that do not match are left out."""
    keywords = ["$ref", "$dynamicRef"]
    if "if" in node:
        keywords += ["else"] if find_first_violation(validator, instance, node["if"]) else ["if", "then"]
    subschemas: list[SchemaNode] = [node[keyword] for keyword in keywords if keyword in node]
    subschemas += node.get("allOf", [])
    if isinstance(instance, dict):
        subschemas += [subschema for key, subschema in node.get("dependentSchemas", {}).items() if key in instance]
    for branch in node.get("anyOf", []) + node.get("oneOf", []):
        if find_first_violation(validator, instance, branch) is None:
            subschemas.append(branch)
    return subschemas
