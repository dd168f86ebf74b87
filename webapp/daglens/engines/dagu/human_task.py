"""Rules for `action: human.task`, a step that waits for a user's input."""

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.validators import (
    accept_any,
    compose_validators,
    report_bad_value,
    report_missing_key,
    report_wrong_type,
    require_list_of,
    validate_non_blank,
)
from daglens.resolver.values import Fields, Value

from .outputs import validate_relative_path
from .step_builder import StepBuilder
from .validators import build_block_validator, check_unique_names, sort_fields, validate_trimmed_text

#: The only keys of `defaults` that a human task inherits.
INHERITED_DEFAULT_KEYS = ("continue_on", "env", "preconditions")

FORBIDDEN_KEYS = """approval container fail_on foreach identity log_output mail_on_error output output_schema
outputs parallel repeat_policy retry_policy signal_on_stop stderr stdout timeout_sec worker_selector""".split()
_SCALAR_TYPES = ("string", "integer", "number", "boolean")


def _check_unique_paths(paths: Value, collector: ProblemCollector) -> Value:
    check_unique_names("artifacts", paths.items, collector)
    return paths


_OPTION_VALIDATORS = {
    "artifacts": compose_validators(
        require_list_of(compose_validators(validate_non_blank, validate_relative_path)), _check_unique_paths
    ),
    "push_back": build_block_validator(
        {"rewind_to": compose_validators(validate_non_blank, validate_trimmed_text), "form": accept_any},
        required=["rewind_to"],
    ),
}


def build_human_task_fields(builder: StepBuilder, collector: ProblemCollector, *, is_top_level: bool) -> Fields:
    """Validate the task, remove its `with`, and return the values derived from it.

    `is_top_level` is false in a handler or a `foreach` body, where a human task is an error.
    """
    _check_task_step(builder, collector, is_top_level=is_top_level)
    settings = builder.fields.pop("with", builder.action.derive_child({}))
    values = {"human_task": Value({"prompt": settings.get("prompt")}, builder.action.origin._replace(key=None))}
    for key, validate in _OPTION_VALIDATORS.items():
        if settings.get(key).data is not None:
            values[f"human_task.{key}"] = validate(settings.get(key), collector)
    form_schema = settings.get("form")
    if "form" in settings.fields and form_schema.get("type").data != "object":
        report_bad_value(form_schema, collector, "must be a schema with `type: object`")
    properties = sort_fields(form_schema.get("properties"))
    outputs = [_build_property_output(name, schema, collector) for name, schema in properties]
    if outputs:
        values["outputs"] = form_schema.derive_child(outputs)
    return values


def _check_task_step(builder: StepBuilder, collector: ProblemCollector, *, is_top_level: bool) -> None:
    """Report a task that is not at the top level, has no `id`, or has a forbidden key."""
    if not is_top_level:
        rule = "cannot be `human.task` in a handler or a `foreach`"
        report_bad_value(builder.action, collector, rule, "Make it a top-level step.")
    if not builder.get("id").strip_text().data:
        report_missing_key("id", builder.raw_step, collector, "A `human.task` step")
    for key in FORBIDDEN_KEYS:
        if key in builder.fields:
            report_bad_value(builder.fields[key], collector, "cannot be set on a `human.task` step", "Remove it.")


def _build_property_output(name: str, schema: Value, collector: ProblemCollector) -> Value:
    """Validate the `schema` of the form property `name`, and return the `outputs` entry that it declares."""
    schema_type = schema.get("type").data
    choices = schema.get("enum").items + [option.get("const") for option in schema.get("oneOf").items]
    is_untyped_enum = schema_type is None and bool(choices)
    if not isinstance(schema.data, dict):
        report_wrong_type(schema, collector, "a schema")
    elif schema_type not in _SCALAR_TYPES and not is_untyped_enum:
        report_bad_value(schema, collector, "must be of type `string`, `integer`, `number` or `boolean`")
    if schema_type is None:
        is_string = all(isinstance(choice.data, str) for choice in choices)
    else:
        is_string = schema_type == "string"
    output_type = "string" if is_string else "json"
    return schema.derive_child({"name": schema.derive_child(name), "type": schema.derive_child(output_type)})
