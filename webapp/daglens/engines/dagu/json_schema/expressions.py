"""Replaces run-time expressions with placeholder values, so that `${N}` can validate as an integer at load time."""

import math
from typing import Any

from daglens.resolver.regex import compile_re2_search

from .costs import CHARACTERS_PER_UNIT, consume_budget
from .nodes import SCALAR_TYPES, SchemaNode, get_json_type

#: `${...}`, `$NAME`, or a command in backticks.
_EXPRESSION_PATTERN = r"\$\{[^}]+\}|\$[A-Za-z_][A-Za-z0-9_]*|`[^`]+`"


def contains_expression(text: str, *, full_match: bool = False) -> bool:
    """Return whether `text` contains a run-time expression or, with `full_match`, is exactly one after trimming."""
    if "$" not in text and "`" not in text:
        return False
    search = compile_re2_search(f"^(?:{_EXPRESSION_PATTERN})$" if full_match else _EXPRESSION_PATTERN)
    return search is not None and search(text.strip()) is not None


def substitute_placeholders(node: SchemaNode, instance: Any) -> bool:
    """Replace the run-time expressions in the list or map `instance`, in place. Return whether any was replaced.

    Only one `$ref` is followed at each level.
    """
    node = node.get("$ref", node)
    has_changed = False
    entries = instance.items() if isinstance(instance, dict) else enumerate(instance)
    for key, item in entries:
        scan_cost = len(item) // CHARACTERS_PER_UNIT if isinstance(item, str) else 0
        consume_budget(1 + scan_cost)
        subschema = _get_entry_schema(node, key)
        if subschema is None:
            continue
        if isinstance(item, (list, dict)):
            has_changed |= substitute_placeholders(subschema, item)
        elif isinstance(item, str):
            placeholder = _build_placeholder(subschema.get("$ref", subschema), item)
            if placeholder is not None:
                instance[key] = placeholder
                has_changed = True
    return has_changed


def _get_entry_schema(node: SchemaNode, key: str | int) -> SchemaNode | None:
    """Return the subschema of `node` for a map key or a list index."""
    subschema: SchemaNode | None
    if isinstance(key, str):
        subschema = node.get("properties", {}).get(key, node.get("additionalProperties"))
    elif key < len(node.get("prefixItems", ())):
        subschema = node["prefixItems"][key]
    else:
        subschema = node.get("items")
    return subschema


def _build_placeholder(node: SchemaNode, text: str) -> Any:
    """Return the value that Dagu validates in place of `text`, or None if it validates `text` itself.

    An expression may be part of a longer string only where the schema expects a string without `enum` or `const`.
    """
    choices = node.get("const") or node.get("enum")
    json_type = node.scalar_type
    if "const" in node and "type" not in node:
        json_type = get_json_type(node["const"].values[0])
    if json_type not in SCALAR_TYPES:
        return None
    if not contains_expression(text, full_match=json_type != "string" or choices is not None):
        return None
    if choices is not None and choices.values:
        return choices.values[0]
    if json_type == "string":
        length = min(max(node.get("minLength", 1), 1), node.get("maxLength", math.inf))
        consume_budget(max(length, 0) // 50)
        return "x" * length
    if json_type == "boolean":
        return False
    return _find_number_nearest_zero(node, is_integer=json_type == "integer")


def _find_number_nearest_zero(node: SchemaNode, *, is_integer: bool) -> float:
    """Return the number nearest to 0 within the bounds of `node`. `multipleOf` is ignored."""
    number: float = 0
    minimum = node.get("minimum", -math.inf)
    if minimum > number:
        number = math.ceil(minimum) if is_integer else minimum
    exclusive_minimum = node.get("exclusiveMinimum", -math.inf)
    if exclusive_minimum >= number:
        number = math.floor(exclusive_minimum) + 1 if is_integer else math.nextafter(exclusive_minimum, math.inf)
    maximum = node.get("maximum", math.inf)
    if maximum < number:
        number = math.floor(maximum) if is_integer else maximum
    exclusive_maximum = node.get("exclusiveMaximum", math.inf)
    if exclusive_maximum <= number:
        number = math.ceil(exclusive_maximum) - 1 if is_integer else math.nextafter(exclusive_maximum, -math.inf)
    return number
