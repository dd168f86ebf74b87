"""Normalizes a workflow's `params` (values, typed declarations or a JSON Schema) to a list of `NAME=value`."""

import math
import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern, compile_re2_search
from daglens.resolver.validators import (
    Validator,
    accept_any,
    report_bad_value,
    report_wrong_type,
    require_list_of,
    require_one_of,
    validate_boolean,
    validate_non_blank,
    validate_text,
)
from daglens.resolver.values import ABSENT, Fields, Value

from . import validators
from .env import build_assignment, get_assignment_name
from .go_format import to_go_json, to_go_text
from .params import Param, ParamIterator, is_schema_with_values, read_map_params, read_params
from .profiles import Profile
from .validators import as_text, as_value_text, assign_validator, build_versioned_block_validator

_INTEGER_PATTERN = compile_lazy_pattern(r"[-+]?[0-9]{1,20}")
_NUMBER_PATTERN = compile_lazy_pattern(
    r"[-+]?(?:[0-9]{1,300}(?:\.[0-9]{0,300})?|\.[0-9]{1,300})(?:[eE][-+]?[0-9]{1,2})?"
)

_DECLARATION_VALIDATORS = {
    "name": validate_non_blank,
    "type": require_one_of(["string", "integer", "number", "boolean"]),
    "default": accept_any,
    **assign_validator("title description pattern", validate_text),
    "required": validate_boolean,
    "enum": require_list_of(accept_any),
    **assign_validator("minimum maximum", validators.validate_number),
    **assign_validator("min_length max_length", validators.validate_integer),
    "eval": validate_non_blank,
}


@cache
def _get_declaration_validator(profile: Profile) -> Validator:
    return build_versioned_block_validator(profile, "params", _DECLARATION_VALIDATORS, case_sensitive=True)


class _ConstraintRule(NamedTuple):
    """The parameter types that a constraint key applies to, and its test `is_satisfied(data, constraint_data)`."""

    type_names: tuple[str, ...]
    is_satisfied: Callable[[Any, Any], bool]


def _matches_pattern(text: str, pattern: str) -> bool:
    search = compile_re2_search(pattern)
    return search is not None and bool(search(text))


_CONSTRAINT_RULES = {
    "minimum": _ConstraintRule(("integer", "number"), lambda number, minimum: number >= minimum),
    "maximum": _ConstraintRule(("integer", "number"), lambda number, maximum: number <= maximum),
    "min_length": _ConstraintRule(("string",), lambda text, min_length: len(text) >= min_length),
    "max_length": _ConstraintRule(("string",), lambda text, max_length: len(text) <= max_length),
    "pattern": _ConstraintRule(("string",), _matches_pattern),
}


def build_root_params_validator(profile: Profile) -> Validator:
    """Return the validator for a workflow's `params`. A positional parameter is named by its 1-based position."""

    def validate_params(params: Value, collector: ProblemCollector) -> Value:
        """Check the names in `params` and return it as assignments, naming positional parameters from 1."""
        assignments = []
        names = []
        for position, param in enumerate(_read_root_params(params, profile, collector), 1):
            if param.value is ABSENT:
                continue
            name = param.name or str(position)
            assignments.append(build_assignment(name, param.value))
            names.append(param.value.with_data(name))
            if profile.checks_names and not name.isdecimal():
                _check_param_name(name, param.value, collector)
        # A declaration without a default yields no assignment, but its name must still be unique.
        names += [item.get("name").strip_text() for item in params.items if "default" not in item.fields]
        names.sort(key=lambda name: name.error_span or ())
        validators.check_unique_names("parameters", names, collector)
        return params.with_data(assignments)

    return validate_params


def find_params_without_default(raw_params: Value, assignments: Value) -> Fields:
    """Return, by name, the declarations and schema properties in `raw_params` that have no entry in `assignments`."""
    declarations = {item.get("name").text: item for item in raw_params.items if item.get("name").text}
    schema = raw_params if raw_params.get("type").data == "object" else raw_params.get("schema")
    declarations |= schema.get("properties").fields
    assigned_names = {get_assignment_name(assignment) for assignment in assignments.items}
    return {name: declaration for name, declaration in declarations.items() if name not in assigned_names}


def _check_param_name(name: str, location: Value, collector: ProblemCollector) -> None:
    """Report an error at `location` if `name` is not an identifier."""
    if not re.fullmatch(validators.IDENTIFIER_PATTERN, name):
        message = f"The parameter name {quote_code(name)} {validators.IDENTIFIER_REQUIREMENT}."
        collector.add_error("bad-value", location, message, "Rename it.")


def _read_root_params(params: Value, profile: Profile, collector: ProblemCollector) -> ParamIterator:
    """Detect the syntax of `params`, and yield the parameters that have a position. The value may be `ABSENT`."""
    properties, schema, values = params.get("properties"), params.get("schema"), params.get("values")
    has_object_type = params.get("type").data == "object"
    if has_object_type and isinstance(properties.data, dict):
        yield from _read_inline_schema(params, profile, collector)
    elif has_object_type and "properties" in params.fields and profile.checks_names:
        report_wrong_type(properties, collector, "a map")
    elif is_schema_with_values(params) and isinstance(schema.data, dict):
        yield from _read_schema_with_values(schema, values, profile, collector)
    elif _has_external_schema(params):
        message = "This schema is in another file, which DAG Lens does not read, so its defaults are not shown."
        collector.add_warning("not-read", schema, message, "Write the schema inline to see them.")
        if values.data:
            yield from read_params(values, profile, collector)
    else:
        yield from read_params(params, profile, collector, _read_map_item)


def _has_external_schema(params: Value) -> bool:
    """Return whether `params.schema` is the path of a schema file, as opposed to a parameter named `schema`."""
    path = params.get("schema").text
    if not path or not is_schema_with_values(params):
        return False
    return "values" in params.fields or bool(re.search(r"[./\\]", path))


def _read_map_item(item: Value, profile: Profile, collector: ProblemCollector) -> ParamIterator:
    """Read a list item that is a map: a declaration if it has `name`, and otherwise `NAME: value` pairs."""
    if "name" in item.fields:
        yield from _read_declaration(item, profile, collector)
        return
    for value in item.fields.values():
        if isinstance(value.data, dict):
            hint = "To declare a parameter, write `- name: …` with its `type`."
            report_wrong_type(value, collector, "a plain value", hint)
    yield from read_map_params(item, profile, collector)


def _read_declaration(raw_declaration: Value, profile: Profile, collector: ProblemCollector) -> ParamIterator:
    """Validate a typed declaration, and yield its parameter if its structure is valid and it has a `default`."""
    initial_problem_count = len(collector.problems)
    declaration = _get_declaration_validator(profile)(raw_declaration, collector)
    if len(raw_declaration.fields) == 1:
        hint = "Add a `default`, `type` or `description`."
        report_bad_value(raw_declaration, collector, "declares a name and nothing else", hint)
    validate_text(raw_declaration.get("name"), collector)
    if len(collector.problems) > initial_problem_count:
        return
    name = declaration.get("name").text.strip()
    default = convert_declared_value(raw_declaration.get("default"), declaration, profile, collector)
    if default is not ABSENT:
        yield Param(name, _serialize_value(default))
        return
    if profile.checks_names:
        _check_param_name(name, declaration.get("name"), collector)
    if profile.counts_evaluated_params and "eval" in declaration.fields:
        yield Param(name, ABSENT)


def convert_declared_value(value: Value, declaration: Value, profile: Profile, collector: ProblemCollector) -> Value:
    """Return `value` in the type of the valid `declaration`, and report the constraints that it violates.

    If `value` is `ABSENT`, check only the constraints themselves.
    """
    initial_problem_count = len(collector.problems)
    type_name = declaration.get("type").text or "string"
    constraints = _read_constraints(declaration, type_name, collector)
    choices = [convert_to_type(choice, type_name, collector).data for choice in declaration.get("enum").items]
    if value is ABSENT:
        return value
    value = as_value_text(value, profile) if type_name == "string" else convert_to_type(value, type_name, collector)
    if len(collector.problems) == initial_problem_count:
        _check_default(value, constraints, choices, collector)
    return value


def _read_constraints(declaration: Value, type_name: str, collector: ProblemCollector) -> Fields:
    """Return the valid constraints of `declaration`. Report one that does not fit `type_name` or does not compile."""
    constraints = {}
    for key, constraint in declaration.fields.items():
        if key not in _CONSTRAINT_RULES:
            continue
        applies_to_type = type_name in _CONSTRAINT_RULES[key].type_names
        if applies_to_type and (key != "pattern" or compile_re2_search(constraint.text)):
            constraints[key] = constraint
        else:
            report_bad_value(constraint, collector, f"is not valid for this parameter of type {quote_code(type_name)}")
    return constraints


def _check_default(default: Value, constraints: Fields, choices: list[Any], collector: ProblemCollector) -> None:
    """Report each of `constraints` that `default` violates, and a `default` that is not among non-empty `choices`."""
    violated_keys = [
        key
        for key, constraint in constraints.items()
        if not _CONSTRAINT_RULES[key].is_satisfied(default.data, constraint.data)
    ]
    if choices and default.data not in choices:
        violated_keys.append("enum")
    for key in violated_keys:
        report_bad_value(default, collector, f"does not meet this parameter's {quote_code(key)}")


def convert_to_type(value: Value, type_name: str | None, collector: ProblemCollector) -> Value:
    """Convert `value` to the JSON Schema scalar type `type_name`, or report an error. None leaves it unchanged."""
    text = to_go_text(value.to_python()).strip()
    match type_name:
        case None:
            return value
        case "string":
            return as_text(value)
        case "boolean" if text.lower() in ("true", "false"):
            return value.with_data(text.lower() == "true")
        case "integer" if type(value.data) is float and value.data.is_integer():
            return value.with_data(int(value.data))
        case "integer" if _INTEGER_PATTERN.fullmatch(text):
            return value.with_data(int(text))
        case "number" if _NUMBER_PATTERN.fullmatch(text) and math.isfinite(float(text)):
            return value.with_data(float(text))
    return report_bad_value(value, collector, f"is not of type {quote_code(type_name)}")


def _serialize_value(value: Value) -> Value:
    """Return a string unchanged, and any other value encoded as JSON."""
    return value if isinstance(value.data, str) else value.with_data(to_go_json(value.to_python()))


def _read_inline_schema(raw_schema: Value, profile: Profile, collector: ProblemCollector) -> ParamIterator:
    """Yield the defaults of a `params` that is itself a JSON Schema, sorted by name."""
    from .json_schema import JsonSchema

    schema = JsonSchema.compile(raw_schema, collector, allows_composed_root=profile.has_composed_schemas)
    if not schema:
        return
    defaults = schema.apply_defaults(raw_schema.derive_child({}), keep_required_scalars=True)
    for name, value in validators.sort_fields(defaults):
        yield Param(name, _serialize_value(value))


def _read_schema_with_values(
    raw_schema: Value, values: Value, profile: Profile, collector: ProblemCollector
) -> ParamIterator:
    """Yield the named `values` and the schema's defaults, validated and sorted by name, declared properties first."""
    from .json_schema import JsonSchema

    schema = JsonSchema.compile(raw_schema, collector, allows_composed_root=True, allows_untyped_root=True)
    if not schema:
        return
    named_values = {}
    if values.data:
        named_values = {param.name: param.value for param in read_params(values, profile, collector) if param.name}
    typed_values = {
        name: convert_to_type(value, schema.get_scalar_type(name), collector) for name, value in named_values.items()
    }
    parent = values if values.data else raw_schema
    instance = schema.apply_defaults(parent.derive_child(typed_values))
    schema.validate(instance, collector, name="`params`", allows_expressions=False, checks_root_required=False)
    for name in sorted(instance.fields, key=lambda name: (name not in schema.properties, name)):
        yield Param(name, _serialize_value(instance.fields[name]))
