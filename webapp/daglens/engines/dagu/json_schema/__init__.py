"""JSON Schema as Dagu uses it: check a schema's definition, apply its defaults, and validate inputs against it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.validators import format_subject
from daglens.resolver.values import Fields, Value

from . import costs, messages, validator
from .defaults import SchemaDefaults
from .expressions import substitute_placeholders
from .nodes import SchemaNode
from .parser import parse_schema

if TYPE_CHECKING:
    from jsonschema import ValidationError

_COMBINATORS = ("oneOf", "anyOf", "allOf")


class JsonSchema:
    """A schema that Dagu accepts. Create it with `compile`. `properties` holds the root's properties as written."""

    def __init__(self, root: SchemaNode) -> None:
        self._root = root
        self._defaults = SchemaDefaults(root, keep_required_scalars=False)
        self._defaults_with_required_scalars = SchemaDefaults(root, keep_required_scalars=True)
        self.properties: Fields = root.raw_keywords["properties"].fields if "properties" in root.raw_keywords else {}

    @staticmethod
    def compile(
        raw_schema: Value, collector: ProblemCollector, *, allows_composed_root: bool, allows_untyped_root: bool = False
    ) -> JsonSchema | None:
        """Return the compiled `raw_schema`, or report its errors to `collector` and return None.

        The root must have `type: object`. `allows_composed_root` also allows a `$ref` or a combinator of such schemas,
        and `allows_untyped_root` also allows a root without `type`.
        """
        problem_count = len(collector.problems)
        with costs.bind_budget(collector.budget):
            nodes = parse_schema(raw_schema, collector)
        if len(collector.problems) > problem_count:
            return None
        root = nodes[0]
        _check_root_type(root, collector, allows_composed=allows_composed_root, allows_untyped=allows_untyped_root)
        for node in nodes:
            _check_default(node, collector)
        return JsonSchema(root) if len(collector.problems) == problem_count else None

    def apply_defaults(self, inputs: Value, *, keep_required_scalars: bool = False) -> Value:
        """Return the map `inputs` with the defaults of its absent properties added.

        The default of a required property is ignored, unless it is a scalar and `keep_required_scalars` is set.
        """
        defaults = self._defaults_with_required_scalars if keep_required_scalars else self._defaults
        return defaults.apply(inputs)

    def validate(
        self,
        inputs: Value,
        collector: ProblemCollector,
        *,
        name: str,
        allows_expressions: bool,
        checks_root_required: bool = True,
    ) -> bool:
        """Report each violation in `inputs`, the result of `apply_defaults`, and return whether there were none.

        Messages call the owner of the inputs `name`. If `allows_expressions` is set, a run-time expression such as
        `${N}` is accepted in place of a scalar. If `checks_root_required` is false, the root's `required` is ignored.
        """
        root = self._root if checks_root_required else self._root.exclude_keyword("required")
        violations = _find_violations(root, inputs, collector, allows_expressions=allows_expressions)
        for span, message, hint in messages.describe_input_violations(violations, inputs, collector, name):
            collector.add_error("bad-input", span, message, hint)
        return not violations

    def get_scalar_type(self, property_name: str) -> str | None:
        """Return the single scalar type of a root property, from its `type` or its `enum`, or None."""
        node: SchemaNode | None = self._root.get("properties", {}).get(property_name)
        return None if node is None else node.scalar_type


def _find_violations(
    node: SchemaNode, value: Value, collector: ProblemCollector, *, allows_expressions: bool
) -> list[ValidationError]:
    """Validate `value`. If it fails and `allows_expressions`, retry with placeholders for its run-time expressions."""
    with costs.bind_budget(collector.budget):
        instance = validator.to_instance(value)
        violations = validator.find_violations(node, instance)
        if violations and allows_expressions and substitute_placeholders(node, instance):
            return validator.find_violations(node, instance)
        return violations


def _check_default(node: SchemaNode, collector: ProblemCollector) -> None:
    """Report the first violation of `node` by its own `default`."""
    default = node.raw_keywords.get("default")
    if default is None:
        return
    violations = _find_violations(node, default, collector, allows_expressions=False)
    if not violations:
        return
    key = node.value.origin.key
    subject = "The default" if key is None else f"The default of {quote_code(key)}"
    message, hint = messages.describe_default_violation(violations[0], default, collector, subject)
    collector.add_error("bad-schema", default, message, hint)


def _check_root_type(
    root: SchemaNode, collector: ProblemCollector, *, allows_composed: bool, allows_untyped: bool
) -> None:
    """Report an error unless `root` describes an object."""
    if root.get("type") == ["object"] or (allows_untyped and "type" not in root):
        return
    if allows_composed and _is_composed_of_objects(root):
        return
    hint = "Write `type: object`." if "type" in root else "Add `type: object`."
    if "type" not in root and any(keyword in root for keyword in ("$ref", *_COMBINATORS)):
        hint = f"{hint} Omitting it requires Dagu 2.15, and `type: object` in every subschema of the root."
    message = f"{format_subject(root.value)} must describe an object."
    collector.add_error("bad-schema", root.raw_keywords.get("type", root.value), message, hint)


def _is_composed_of_objects(root: SchemaNode) -> bool:
    """Return whether every path through `$ref` and combinators ends in `type: object`. A cycle alone does not count."""
    pending = [root]
    visited_ids = {id(root)}
    has_object_leaf = False
    while pending:
        node = pending.pop()
        if node.get("type") == ["object"]:
            has_object_leaf = True
            continue
        subschemas = _get_composed_subschemas(node)
        if "type" in node or not subschemas:
            return False
        pending += [subschema for subschema in subschemas if id(subschema) not in visited_ids]
        visited_ids.update(map(id, subschemas))
    return has_object_leaf


def _get_composed_subschemas(node: SchemaNode) -> list[SchemaNode]:
    """Return the target of `$ref`, or else the branches of the first non-empty combinator."""
    if "$ref" in node:
        return [node["$ref"]]
    for keyword in _COMBINATORS:
        branches: list[SchemaNode] = node.get(keyword, [])
        if branches:
            return branches
    return []
