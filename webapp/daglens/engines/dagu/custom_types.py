"""Reads and validates the custom type definitions in `step_types` and `actions`."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from daglens.resolver.limits import Limit
from daglens.resolver.model import CustomType
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import (
    Validator,
    accept_any,
    compose_validators,
    report_bad_value,
    report_missing_key,
    validate_non_empty,
)
from daglens.resolver.values import Fields, Value

from .actions import LEGACY_KEYS
from .built_in_actions import find_built_in_action
from .profiles import Profile
from .step_fields import get_step_field_validators
from .validators import (
    build_versioned_block_validator,
    check_exclusive_keys,
    validate_any_map,
    validate_trimmed_text,
)

if TYPE_CHECKING:
    from .gotemplate import Template
    from .json_schema import JsonSchema

CUSTOM_TYPE_LIMIT = Limit(5_000, "custom types")

_NAME_COMPONENT = r"[A-Za-z][A-Za-z0-9_-]*"
_NAME_PATTERN_BY_SECTION = {
    "step_types": compile_lazy_pattern(_NAME_COMPONENT),
    "actions": compile_lazy_pattern(rf"{_NAME_COMPONENT}(?:\.{_NAME_COMPONENT})*"),
}


class CustomTypeDefinition(NamedTuple):
    """A compiled entry of `step_types` or `actions`."""

    name: str
    #: The validated definition block.
    value: Value
    is_action: bool
    #: The built-in type that a step type expands to. An action has none.
    executor_type: Value
    #: The compiled `input_schema`, or None if it is missing or invalid.
    schema: JsonSchema | None
    template: Template
    #: The engine-neutral model. Built once, because all workflows that inherit from a base file share it.
    custom_type: CustomType


CustomTypeDefinitions = dict[str, CustomTypeDefinition]


def read_custom_types(
    root_fields: Fields, base_definitions: CustomTypeDefinitions, profile: Profile, collector: ProblemCollector
) -> CustomTypeDefinitions:
    """Return `base_definitions` plus the definitions in `root_fields`, by name. All share one namespace."""
    definitions = dict(base_definitions)
    for section in _NAME_PATTERN_BY_SECTION:
        section_block = root_fields.get(section)
        if section_block is None or section_block.data is None:
            continue
        collector.budget.consume(CUSTOM_TYPE_LIMIT, len(section_block.fields))
        for raw_name, raw_definition in validate_any_map(section_block, collector).fields.items():
            name = raw_name.strip()
            if name in definitions:
                _report_duplicate_definition(raw_definition, definitions[name], collector)
            definition = _compile_definition(name, raw_definition, section, profile, collector)
            if _check_definition_name(name, raw_definition, section, profile, collector):
                definitions[name] = definition
    return definitions


def _report_duplicate_definition(
    raw_definition: Value, existing: CustomTypeDefinition, collector: ProblemCollector
) -> None:
    message = f"{quote_code(existing.name)} is already defined at {existing.value.error_span}."
    collector.add_error("duplicate-name", raw_definition, message, "A definition cannot be overridden: rename one.")


def _check_definition_name(
    name: str, raw_definition: Value, section: str, profile: Profile, collector: ProblemCollector
) -> bool:
    """Report a malformed or built-in `name`. Return False only for a built-in one, which must not be shadowed."""
    if not _NAME_PATTERN_BY_SECTION[section].fullmatch(name):
        rule = "must start with a letter and contain only letters, digits, `_` and `-`"
        report_bad_value(raw_definition, collector, rule, "Rename it.")
    is_built_in = find_built_in_action(name, profile) is not None if section == "actions" else name in profile.executors
    if is_built_in:
        rule = f"is built into {profile.title}, so it cannot be defined"
        report_bad_value(raw_definition, collector, rule, "Rename it.")
    return not is_built_in


@cache
def _get_definition_validator(section: str, profile: Profile) -> Validator:
    """Return the validator for a definition in `section`. `type` is required except in `actions`."""
    field_validators = {
        "description": validate_trimmed_text,
        "input_schema": accept_any,
        "output_schema": get_step_field_validators(profile)["output_schema"],
        "template": compose_validators(validate_any_map, validate_non_empty),
        "type": validate_trimmed_text,
    }
    required_keys = ["input_schema", "template"] if section == "actions" else ["type", "input_schema", "template"]
    return build_versioned_block_validator(profile, "definition", field_validators, required=required_keys)


def _compile_definition(
    name: str, raw_definition: Value, section: str, profile: Profile, collector: ProblemCollector
) -> CustomTypeDefinition:
    """Validate `raw_definition`, and compile its input schema and template."""
    # Imported lazily: these are slow to load, and most workflows define no custom type.
    from .gotemplate import Template
    from .json_schema import JsonSchema

    is_action = section == "actions"
    block = _get_definition_validator(section, profile)(raw_definition, collector)
    if is_action:
        _check_action_definition(block, collector)
    else:
        _check_step_type_definition(block, profile, collector)
    schema = None
    if "input_schema" in block.fields:
        schema = JsonSchema.compile(
            block.get("input_schema"), collector, allows_composed_root=profile.has_composed_schemas
        )
    return CustomTypeDefinition(
        name=name,
        value=block,
        is_action=is_action,
        executor_type=block.get("type"),
        schema=schema,
        template=Template(block.get("template"), has_sprig=profile.has_sprig),
        custom_type=CustomType(name, block, schema.properties if schema else {}),
    )


def _check_step_type_definition(block: Value, profile: Profile, collector: ProblemCollector) -> None:
    """Check that `type` names a built-in executor and is not set inside `template`."""
    executor_type = block.get("type")
    if isinstance(executor_type.data, str) and executor_type.text not in profile.executors:
        hint = collector.suggest(executor_type.text, sorted(profile.executors), "It cannot be another custom type.")
        message = f"{quote_code(executor_type.text)} is not a built-in type in {profile.title}."
        collector.add_error("unknown-type", executor_type, message, hint)
    template_type = block.get("template").fields.get("type")
    if template_type is not None:
        hint = "Move it to the same level as `template`."
        report_bad_value(template_type, collector, "is not allowed in a template", hint)


def _check_action_definition(block: Value, collector: ProblemCollector) -> None:
    """Check that `type` is unset, and that `template` has either `run` or `action` and no legacy key."""
    if block.get("type").data:
        hint = "Put `run` or `action` in its template."
        report_bad_value(block.get("type"), collector, "cannot be set on an action", hint)
    template = block.get("template")
    check_exclusive_keys(template.fields, "run", ["action"], collector)
    if template.fields and template.fields.keys().isdisjoint(("run", "action")):
        report_missing_key("run", template, collector, "An action's template", "Add `run` or `action`.")
    for key in LEGACY_KEYS:
        if key in template.fields:
            rule = "is not allowed in an action's template"
            report_bad_value(template.fields[key], collector, rule, "Move it under `with`.")
