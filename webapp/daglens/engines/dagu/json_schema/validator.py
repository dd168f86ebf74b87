"""Metered validation on jsonschema, with replacements for the keywords that are slow, unsafe or different from Go's.

A keyword function has jsonschema's signature: the validator, the keyword's value, the instance and the schema node.
jsonschema's own keyword functions get `_Validator`, which has only the methods that they use, so `pyproject.toml`
bounds its version. Importing jsonschema takes longer than resolving a small project, so that waits until a schema
needs one of those functions or an instance is invalid.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from daglens.resolver.limits import DEPTH
from daglens.resolver.values import Value

from .costs import CHARACTERS_PER_UNIT, consume_budget, matches_pattern
from .nodes import FALSE_SCHEMA_KEYWORD, ActiveKeyword, EnumValues, SchemaNode, build_equality_key, get_json_type
from .unevaluated import build_unevaluated_validator, find_first_violation, is_declared_property

if TYPE_CHECKING:
    from jsonschema import ValidationError

_Violations = Iterator["ValidationError"]

_MAX_VIOLATIONS = 20
_ENTRIES_PER_UNIT = 16
#: A synthetic keyword that runs first in every node and charges the budget for the others.
_COST_KEYWORD = "work"


class _InstanceMap(dict[str, Any]):
    """A map with a constant-time `repr`, because jsonschema formats the instance into every error message."""

    __repr__ = object.__repr__


class _InstanceList(list[Any]):
    """A list with a constant-time `repr`, like `_InstanceMap`."""

    __repr__ = object.__repr__


def to_instance(value: Value, depth: int = 0) -> Any:
    """Return a mutable copy of the data of `value`, without origins, for `find_violations`."""
    data = value.data
    if not isinstance(data, (list, dict)):
        return data
    DEPTH.check(depth)
    consume_budget(1 + len(data) // 8)
    if isinstance(data, list):
        return _InstanceList([to_instance(item, depth + 1) for item in data])
    return _InstanceMap({key: to_instance(item, depth + 1) for key, item in data.items()})


def find_violations(node: SchemaNode, instance: Any) -> list[ValidationError]:
    """Return up to `_MAX_VIOLATIONS` violations of `node` by `instance`. Call it inside `costs.bind_budget`."""
    return list(islice(_Validator(node).descend(instance, node), _MAX_VIOLATIONS))


def _create_violation(**details: Any) -> ValidationError:
    from jsonschema import ValidationError

    return ValidationError("", **details)


def _consume_node_cost(validator: Any, cost: int, instance: Any, node: SchemaNode) -> None:
    """Implement `_COST_KEYWORD`: charge the node's fixed `cost` plus an amount that grows with `instance`."""
    if isinstance(instance, str):
        cost += len(instance) * len(node.active_keywords) // CHARACTERS_PER_UNIT
    elif isinstance(instance, (list, dict)):
        cost += len(instance) // _ENTRIES_PER_UNIT
    consume_budget(cost)


def _build_metered_equality_key(instance: Any) -> Any:
    """Charge for traversing `instance`, then return its `build_equality_key`."""
    pending = [instance]
    while pending:
        data = pending.pop()
        if isinstance(data, (list, dict)):
            consume_budget(1 + len(data) // 2)
            pending += data.values() if isinstance(data, dict) else data
    return build_equality_key(instance)


def _build_assertion(predicate: Callable[[Any, Any], bool]) -> Callable[..., Iterable[ValidationError]]:
    """Return a keyword function that reports one violation unless `predicate(keyword_value, instance)` is true."""

    def validate_assertion(
        validator: Any, keyword_value: Any, instance: Any, node: SchemaNode
    ) -> Iterable[ValidationError]:
        return () if predicate(keyword_value, instance) else (_create_violation(),)

    return validate_assertion


def _matches_type(type_names: list[str], instance: Any) -> bool:
    json_type = get_json_type(instance)
    return json_type in type_names or (json_type == "integer" and "number" in type_names)


def _matches_enum(choices: EnumValues, instance: Any) -> bool:
    return _build_metered_equality_key(instance) in choices.equality_keys


def _matches_string_pattern(pattern: str, instance: Any) -> bool:
    return not isinstance(instance, str) or matches_pattern(pattern, instance)


def _matches_unique_items(is_enabled: bool, instance: Any) -> bool:
    """Return `False` only if `is_enabled` is true and `instance` is a list with duplicate items."""
    if not is_enabled or not isinstance(instance, list):
        return True
    item_keys = _build_metered_equality_key(instance)
    return len(set(item_keys)) == len(instance)


def _matches_multiple_of(factor: float, instance: Any) -> bool:
    """Return whether `instance` is a non-number or a multiple of `factor`. No number matches a `factor` of 0."""
    if type(instance) not in (int, float):
        return True
    if factor == 0:
        return False
    quotient = float(instance) / factor
    return math.isfinite(quotient) and quotient.is_integer()


def _matches_required(names: list[str], instance: Any) -> bool:
    return not isinstance(instance, dict) or all(name in instance for name in names)


def _validate_reference(validator: Any, target: SchemaNode, instance: Any, node: SchemaNode) -> _Violations:
    yield from validator.descend(instance, target)


def _build_alternatives_validator(*, max_match_count: int) -> Callable[..., _Violations]:
    """Return a keyword function that stops at `max_match_count` matching branches and requires exactly one.

    If no branch matches, the violation's `context` holds the first violation of each branch.
    """

    def validate_alternatives(
        validator: Any, branches: list[SchemaNode], instance: Any, node: SchemaNode
    ) -> _Violations:
        branch_violations = []
        match_count = 0
        for branch in branches:
            violation = find_first_violation(validator, instance, branch)
            if violation is None:
                match_count += 1
                if match_count == max_match_count:
                    break
                continue
            # Release the nested violations, which `args` also references. Messages do not use them.
            violation.context = []
            violation.args = ()
            branch_violations.append(violation)
            consume_budget(2)
        if match_count == 0:
            yield _create_violation(context=branch_violations[:_MAX_VIOLATIONS])
        elif match_count > 1:
            yield _create_violation()

    return validate_alternatives


def _validate_properties(
    validator: Any, subschemas: dict[str, SchemaNode], instance: Any, node: SchemaNode
) -> _Violations:
    if not isinstance(instance, dict):
        return
    for key, subschema in subschemas.items():
        if key in instance:
            yield from validator.descend(instance[key], subschema, path=key)


def _validate_pattern_properties(
    validator: Any, subschemas: dict[str, SchemaNode], instance: Any, node: SchemaNode
) -> _Violations:
    if not isinstance(instance, dict):
        return
    for key, item in instance.items():
        for pattern, subschema in subschemas.items():
            if matches_pattern(pattern, key):
                yield from validator.descend(item, subschema, path=key)


def _validate_additional_properties(
    validator: Any, subschema: SchemaNode, instance: Any, node: SchemaNode
) -> _Violations:
    """Validate each property of the map `instance` that `node` does not declare against `subschema`."""
    if not isinstance(instance, dict):
        return
    for key, item in instance.items():
        if not is_declared_property(node, key):
            yield from validator.descend(item, subschema, path=key)


def _validate_property_names(validator: Any, subschema: SchemaNode, instance: Any, node: SchemaNode) -> _Violations:
    """Yield one violation for each key of the map `instance` that does not match `subschema`."""
    if not isinstance(instance, dict):
        return
    for key in instance:
        if find_first_violation(validator, key, subschema):
            yield _create_violation(path=[key])


#: The keywords whose jsonschema implementation is used unchanged.
_STANDARD_KEYWORDS = """prefixItems items contains allOf not if dependentRequired dependentSchemas minimum maximum
exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems minProperties maxProperties""".split()

_KEYWORD_FUNCTIONS: dict[str, Any] = {
    FALSE_SCHEMA_KEYWORD: _build_assertion(lambda keyword_value, instance: False),
    "type": _build_assertion(_matches_type),
    "enum": _build_assertion(_matches_enum),
    "const": _build_assertion(_matches_enum),
    "pattern": _build_assertion(_matches_string_pattern),
    "multipleOf": _build_assertion(_matches_multiple_of),
    "uniqueItems": _build_assertion(_matches_unique_items),
    "required": _build_assertion(_matches_required),
    "$ref": _validate_reference,
    "$dynamicRef": _validate_reference,
    "anyOf": _build_alternatives_validator(max_match_count=1),
    "oneOf": _build_alternatives_validator(max_match_count=2),
    "properties": _validate_properties,
    "patternProperties": _validate_pattern_properties,
    "additionalProperties": _validate_additional_properties,
    "propertyNames": _validate_property_names,
    "unevaluatedProperties": build_unevaluated_validator("object", "unevaluatedProperties"),
    "unevaluatedItems": build_unevaluated_validator("array", "unevaluatedItems"),
}


def _find_keyword_function(keyword: str) -> Any:
    """Return the function that applies `keyword`, or None if it constrains nothing by itself."""
    if keyword not in _STANDARD_KEYWORDS:
        return _KEYWORD_FUNCTIONS.get(keyword)
    from jsonschema import Draft202012Validator

    return Draft202012Validator.VALIDATORS[keyword]


def _get_active_keywords(node: SchemaNode) -> list[ActiveKeyword]:
    """Return the keywords to apply: `_COST_KEYWORD`, then `type` so that it is reported first, then the others."""
    if not node.active_keywords:
        keywords = ["$ref"] if node.is_reference_only else sorted(node, key=lambda keyword: keyword != "type")
        entries = [
            ActiveKeyword(keyword, node[keyword], function)
            for keyword in keywords
            if (function := _find_keyword_function(keyword))
        ]
        # The exact type test excludes a `SchemaNode`, which is charged when it is applied.
        item_count = sum(len(entry.value) for entry in entries if type(entry.value) in (list, dict))
        item_count += sum(len(names) for names in node.get("dependentRequired", {}).values())
        cost = 2 + len(entries) + item_count // _ENTRIES_PER_UNIT
        node.active_keywords = [ActiveKeyword(_COST_KEYWORD, cost, _consume_node_cost), *entries]
    return node.active_keywords


class _Validator(NamedTuple):
    """The part of jsonschema's `Validator` protocol that keyword functions use. `is_valid` applies `schema`."""

    schema: SchemaNode

    def descend(self, instance: Any, schema: SchemaNode, path: Any = None, schema_path: object = None) -> _Violations:
        """Yield the violations of `schema` by `instance`, whose key or index in its parent is `path`."""
        for keyword, keyword_value, validate in _get_active_keywords(schema):
            for violation in validate(self, keyword_value, instance, schema) or ():
                # `_set` keeps the details that a nested keyword has set.
                violation._set(validator=keyword, validator_value=keyword_value, instance=instance, schema=schema)
                if path is not None:
                    violation.path.appendleft(path)
                yield violation

    def evolve(self, schema: SchemaNode) -> _Validator:
        """Return the validator of `schema`."""
        return _Validator(schema)

    def is_valid(self, instance: Any) -> bool:
        """Return whether `instance` satisfies this validator's schema."""
        return find_first_violation(self, instance, self.schema) is None

    def is_type(self, instance: Any, type_name: str) -> bool:
        """Return whether `instance` has the JSON Schema type `type_name`."""
        return _matches_type([type_name], instance)
