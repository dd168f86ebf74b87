"""Parses a schema into nodes. Like Dagu, it checks the type of each keyword's value and applies no metaschema."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from daglens.resolver import validators
from daglens.resolver.problems import ProblemCollector, format_list, quote_code
from daglens.resolver.validators import Validator, report_bad_value, report_wrong_type
from daglens.resolver.values import Value

from .costs import is_valid_pattern
from .nodes import FALSE_SCHEMA_KEYWORD, EnumValues, SchemaNode
from .references import resolve_references

_HandlerT = TypeVar("_HandlerT")

_DRAFT_2020_URI = "https://json-schema.org/draft/2020-12/schema"
_DRAFT_07_URIS = ("http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft-07/schema#")

_validate_list = validators.require_list_of(validators.accept_any)
_validate_map = validators.require_map_of(validators.accept_any)


def _validate_number(value: Value, collector: ProblemCollector) -> Value:
    """Return `value` if it is an integer or a float. Report any other type, including a boolean."""
    if type(value.data) in (int, float):
        return value
    return validators.report_non_number(value, collector, "a number")


def _validate_int32(value: Value, collector: ProblemCollector) -> Value:
    """Accept an integer or an integral float in the 32-bit range, and return it as an integer."""
    if type(value.data) not in (int, float) or value.data % 1 != 0:
        return validators.report_non_number(value, collector)
    return validators.require_range(-(2**31), 2**31 - 1)(value.with_data(int(value.data)), collector)


def _validate_name(value: Value, collector: ProblemCollector) -> Value:
    """Accept a property or type name. Dagu reads an unquoted `null` as an empty name."""
    return value.with_data("") if value.data is None else validators.validate_text(value, collector)


def _validate_names(value: Value, collector: ProblemCollector) -> Value:
    """Accept a list of names, or null as an empty list. A boolean gets a hint for the mistake `required: true`."""
    if isinstance(value.data, bool):
        return report_wrong_type(value, collector, "a list", "List the names in a `required` key next to `properties`.")
    if value.data is None:
        return value.with_data([])
    return validators.require_list_of(_validate_name)(value, collector)


def _validate_type_names(value: Value, collector: ProblemCollector) -> Value:
    """Accept one type name or a list of them, and return a list."""
    if isinstance(value.data, list):
        return _validate_names(value, collector)
    return value.with_data([_validate_name(value, collector)])


def _validate_pattern(value: Value, collector: ProblemCollector) -> Value:
    """Validate `value` as a string, and report it if it is not a valid RE2 pattern."""
    if isinstance(value.data, str):
        _check_pattern_syntax(value.data, value, collector)
    return validators.validate_text(value, collector)


def _check_pattern_syntax(pattern: str, location: Value, collector: ProblemCollector) -> None:
    """Report an error at `location` if `pattern` is not a valid RE2 pattern."""
    if not is_valid_pattern(pattern):
        message = f"{quote_code(pattern)} is not a regular expression that Dagu accepts."
        hint = "Dagu uses RE2, which has no look-around and no back-references."
        collector.add_error("bad-schema", location, message, hint)


def _map_keywords(keywords: str, handler: _HandlerT) -> dict[str, _HandlerT]:
    """Map each of the space-separated `keywords` to `handler`."""
    return dict.fromkeys(keywords.split(), handler)


#: The keywords whose values contain no subschema.
_DATA_VALIDATORS: dict[str, Validator] = {
    **_map_keywords("$id $schema $ref $comment $anchor $dynamicAnchor $dynamicRef", validators.validate_text),
    **_map_keywords("title description format contentEncoding contentMediaType", validators.validate_text),
    **_map_keywords("deprecated readOnly writeOnly uniqueItems", validators.validate_boolean),
    **_map_keywords("multipleOf minimum maximum exclusiveMinimum exclusiveMaximum", _validate_number),
    **_map_keywords("minLength maxLength minItems maxItems", _validate_int32),
    **_map_keywords("minContains maxContains minProperties maxProperties", _validate_int32),
    **_map_keywords("enum examples", _validate_list),
    **_map_keywords("const default", validators.accept_any),
    "$vocabulary": validators.require_map_of(validators.validate_boolean),
    "type": _validate_type_names,
    "pattern": _validate_pattern,
    "required": _validate_names,
    "dependentRequired": validators.require_map_of(_validate_names),
}

#: Any other keyword with a null value is treated as absent.
_NULLABLE_KEYWORDS = ("const", "default", "type")


class _SchemaParser:
    """Builds the nodes of one schema. `nodes` lists all of them, with each parent before its children."""

    def __init__(self, collector: ProblemCollector) -> None:
        self._collector = collector
        self.nodes: list[SchemaNode] = []

    def parse_node(self, value: Value, parent: SchemaNode | None) -> SchemaNode:
        """Parse one schema, which is a map or a boolean. Unknown keywords are ignored."""
        node = SchemaNode(value, parent)
        self.nodes.append(node)
        if value.data is False:
            node[FALSE_SCHEMA_KEYWORD] = True
        elif value.data is not True and not isinstance(value.data, dict):
            self._report_non_schema(value)
        node.raw_keywords = _collect_keywords(value)
        for keyword, entry in node.raw_keywords.items():
            if validator := _DATA_VALIDATORS.get(keyword):
                node[keyword] = validator(entry, self._collector).to_python()
            else:
                node[keyword] = _SUBSCHEMA_PARSERS[keyword](self, entry, node)
        if "$defs" in node and "definitions" in node:
            message = "A schema cannot have both `$defs` and `definitions`."
            self._collector.add_error(
                "bad-schema", node.raw_keywords["definitions"], message, "Move these into `$defs`."
            )
        return node

    def parse_node_list(self, value: Value, parent: SchemaNode) -> list[SchemaNode]:
        """Parse a list of schemas."""
        return [self.parse_node(item, parent) for item in _validate_list(value, self._collector).items]

    def parse_node_map(self, value: Value, parent: SchemaNode) -> dict[str, SchemaNode]:
        """Parse a map of names to schemas."""
        nodes = {}
        for name, entry in _validate_map(value, self._collector).fields.items():
            if _is_converted_env_map(name, entry):
                message = "A property cannot be named `env`: Dagu 2.15 converts every map under that key to a list."
                self._collector.add_error("bad-schema", entry, message, "Rename it, for example to `environment`.")
            else:
                nodes[name] = self.parse_node(entry, parent)
        return nodes

    def parse_pattern_properties(self, value: Value, parent: SchemaNode) -> dict[str, SchemaNode]:
        """Parse a map of regular expressions to schemas."""
        for pattern, entry in value.fields.items():
            _check_pattern_syntax(pattern, entry, self._collector)
        return self.parse_node_map(value, parent)

    def parse_items(self, value: Value, parent: SchemaNode) -> SchemaNode | list[SchemaNode]:
        """Parse `items`: one schema or, in draft-07, a list of them."""
        if isinstance(value.data, list):
            return self.parse_node_list(value, parent)
        return self.parse_node(value, parent)

    def parse_dependencies(self, value: Value, parent: SchemaNode) -> dict[str, Any]:
        """Parse draft-07's `dependencies`, which maps each property to a list of names or to a schema."""
        dependencies = {}
        for name, entry in _validate_map(value, self._collector).fields.items():
            if isinstance(entry.data, list):
                dependencies[name] = _validate_names(entry, self._collector).to_python()
            else:
                dependencies[name] = self.parse_node(entry, parent)
        return dependencies

    def _report_non_schema(self, value: Value) -> None:
        hint = "`{}` allows any value."
        if value.text.isalpha():
            hint = f"Write {quote_code('{type: ' + value.text + '}')}."
        report_wrong_type(value, self._collector, "a schema", hint)


#: The keywords whose values contain subschemas.
_SUBSCHEMA_PARSERS: dict[str, Callable[[_SchemaParser, Value, SchemaNode], Any]] = {
    **_map_keywords("additionalItems contains unevaluatedItems contentSchema", _SchemaParser.parse_node),
    **_map_keywords("not if then else", _SchemaParser.parse_node),
    **_map_keywords("additionalProperties propertyNames unevaluatedProperties", _SchemaParser.parse_node),
    **_map_keywords("prefixItems allOf anyOf oneOf", _SchemaParser.parse_node_list),
    **_map_keywords("$defs definitions properties dependentSchemas", _SchemaParser.parse_node_map),
    "patternProperties": _SchemaParser.parse_pattern_properties,
    "items": _SchemaParser.parse_items,
    "dependencies": _SchemaParser.parse_dependencies,
}

#: Lowercase keyword -> its canonical spelling. Dagu matches keywords case-insensitively.
KEYWORDS_BY_LOWERCASE = {keyword.lower(): keyword for keyword in (*_DATA_VALIDATORS, *_SUBSCHEMA_PARSERS)}


def parse_schema(raw_schema: Value, collector: ProblemCollector) -> list[SchemaNode]:
    """Return all nodes of `raw_schema`, the root first. They are usable only if no problem was added to `collector`."""
    if not isinstance(raw_schema.data, dict):
        report_wrong_type(raw_schema, collector, "a map", "Write the schema inline, starting with `type: object`.")
        return []
    problem_count = len(collector.problems)
    _check_finite_numbers(raw_schema, collector)
    parser = _SchemaParser(collector)
    root = parser.parse_node(raw_schema, None)
    if len(collector.problems) == problem_count:
        _check_dialect(root, collector)
        is_draft_07 = root.get("$schema") in _DRAFT_07_URIS
        resolve_references(parser.nodes, collector)
        for node in parser.nodes:
            _normalize_node(node, is_draft_07=is_draft_07)
    return parser.nodes


def _collect_keywords(schema: Value) -> dict[str, Value]:
    """Return the known keywords of `schema` by canonical spelling. Of two spellings, the one that sorts last wins."""
    keywords = {}
    for key in sorted(schema.fields):
        keyword = KEYWORDS_BY_LOWERCASE.get(key.lower())
        entry = schema.fields[key]
        if keyword and (entry.data is not None or keyword in _NULLABLE_KEYWORDS):
            keywords[keyword] = entry
    return keywords


def _is_converted_env_map(name: str, entry: Value) -> bool:
    """Return whether `entry` is what Dagu 2.15 makes of a map under the key `env`: a list of single-entry maps."""
    return name == "env" and isinstance(entry.data, list) and all(len(item.fields) == 1 for item in entry.data)


def _check_finite_numbers(raw_schema: Value, collector: ProblemCollector) -> None:
    for value in raw_schema.walk():
        if isinstance(value.data, float) and not math.isfinite(value.data):
            hint = "A schema is JSON, which has no `.inf` or `.nan`."
            report_bad_value(value, collector, "must be a finite number", hint)


def _check_dialect(root: SchemaNode, collector: ProblemCollector) -> None:
    """Report a non-empty `$schema` of `root` that is neither draft 2020-12 nor draft-07."""
    dialect = root.get("$schema") or _DRAFT_2020_URI
    if dialect not in (_DRAFT_2020_URI, *_DRAFT_07_URIS):
        message = "`$schema` names a dialect that Dagu does not support."
        hint = f"Remove it, or write exactly {format_list((_DRAFT_2020_URI, _DRAFT_07_URIS[0]))}."
        collector.add_error("bad-schema", root.raw_keywords["$schema"], message, hint)


def _normalize_node(node: SchemaNode, *, is_draft_07: bool) -> None:
    """Convert `node` in place to the 2020-12 form that validation uses: no `$schema`, and no list-valued `items`."""
    # With `$schema`, jsonschema would switch to its own validator, which uses Python regexes and remote references.
    node.pop("$schema", None)
    if "enum" in node:
        node["enum"] = EnumValues(node["enum"])
    if "const" in node:
        node["const"] = EnumValues([node["const"]])
    if is_draft_07:
        _convert_draft_07_keywords(node)
    elif isinstance(node.get("items"), list):
        del node["items"]


def _convert_draft_07_keywords(node: SchemaNode) -> None:
    """Derive the 2020-12 keywords from `items`, `additionalItems` and `dependencies`. A `$ref` hides its siblings."""
    node.is_reference_only = "$ref" in node
    for keyword in ("prefixItems", "dependentRequired", "dependentSchemas"):
        node.pop(keyword, None)
    if isinstance(node.get("items"), list):
        node["prefixItems"] = node.pop("items")
        if "additionalItems" in node:
            node["items"] = node["additionalItems"]
    for name, dependency in node.get("dependencies", {}).items():
        keyword = "dependentRequired" if isinstance(dependency, list) else "dependentSchemas"
        node.setdefault(keyword, {})[name] = dependency
