"""Expands calls of custom types: validates the input, renders the template and layers the call site over it."""

from daglens.resolver import limits
from daglens.resolver.model import Expansion
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.validators import report_bad_value, report_wrong_type
from daglens.resolver.values import Value

from .actions import rewrite_action
from .built_in_actions import HUMAN_TASK_ACTION
from .custom_types import CustomTypeDefinition
from .executors import LOCAL_EXECUTOR_TYPES
from .keys import has_case_sensitive_key
from .scope import DocumentScope
from .step_builder import StepBuilder, create_step_builder
from .step_fields import ADDITIVE_KEYS

EXPANSION_LIMIT = limits.Limit(40_000, "calls of custom types")

#: Keys that a template may set, but a step that calls a custom type may not.
_TEMPLATE_ONLY_KEYS = """agent call command container exec llm messages parallel params routes script shell shell_args
shell_packages value working_dir""".split()
#: How many of the innermost callers a recursion error lists.
_MAX_REPORTED_CALLERS = 8


def expand_step(builder: StepBuilder, scope: DocumentScope, collector: ProblemCollector) -> None:
    """Alternately rewrite `run` or `action` and expand a custom type, until `builder` holds a built-in step."""
    call_stack: dict[str, CustomTypeDefinition] = {}
    while True:
        rewrite_action(builder, scope.custom_action_names, scope.profile, collector, scope.unknown_type_hint)
        definition = scope.definitions.get(builder.get("type").text.strip()) if "type" in builder.fields else None
        if definition is None:
            break
        builder.kind = builder.kind or definition.name
        if definition.name in call_stack:
            _reject_recursive_call(definition.name, list(call_stack), builder, collector)
            break
        collector.budget.consume(EXPANSION_LIMIT)
        limits.DEPTH.check(len(call_stack))
        call_stack[definition.name] = definition
        _expand_call(definition, builder, scope, collector)
    if not call_stack:
        return
    if builder.action.text == HUMAN_TASK_ACTION:
        rule = "cannot be `human.task` in a custom type"
        report_bad_value(builder.action, collector, rule, "Write the task as a step.")
    for definition in reversed(call_stack.values()):
        _inherit_definition_fields(builder, definition)


def _reject_recursive_call(name: str, callers: list[str], builder: StepBuilder, collector: ProblemCollector) -> None:
    """Report that the custom type `name` calls itself, remove the step's `type` and mark it as unresolved."""
    call_path = " → ".join([*callers[-_MAX_REPORTED_CALLERS:], name])
    message = f"{quote_code(name)} calls itself: {call_path}."
    collector.add_error("recursive-type", builder.fields.pop("type"), message, "Remove the recursive call.")
    builder.is_unresolved = True


def _expand_call(
    definition: CustomTypeDefinition, builder: StepBuilder, scope: DocumentScope, collector: ProblemCollector
) -> None:
    """Replace the step's `type` and `with` by the rendered template of `definition`."""
    type_reference = builder.fields.pop("type")
    builder.action = builder.action.with_data(None)
    _reject_template_only_keys(definition, builder, collector)

    initial_problem_count = len(collector.problems)
    inputs = _resolve_inputs(definition, builder, type_reference, scope, collector)
    builder.expansions.append(Expansion(definition.name, definition.value.origin, inputs))
    has_valid_inputs = definition.schema is not None and len(collector.problems) == initial_problem_count
    if has_valid_inputs:
        rendered_step = _render_template(definition, inputs, type_reference, collector)
    else:
        # Render anyway, to show as much as possible, but discard the problems: they follow from the invalid input.
        rendered_step = definition.template.render(inputs, collector.create_isolated())

    template = create_step_builder(rendered_step, scope.profile, collector)
    template.fields.pop("type", None)
    has_new_problems = len(collector.problems) > initial_problem_count
    if template.is_unresolved or not template.fields or not has_valid_inputs or has_new_problems:
        builder.is_unresolved = True
    builder.unknown_fields |= template.unknown_fields
    _check_null_preconditions(builder, template, scope, collector)
    _add_template_layer(builder, template)
    if not definition.is_action:
        _set_executor_type(builder, definition.executor_type, scope)


def _reject_template_only_keys(
    definition: CustomTypeDefinition, builder: StepBuilder, collector: ProblemCollector
) -> None:
    """Report each template-only key at the call site, and move it to the step's unknown fields."""
    for key in _TEMPLATE_ONLY_KEYS:
        if key in builder.fields:
            rule = "cannot be set where a custom type is called"
            hint = f"Put it in the template of {quote_code(definition.name)}."
            builder.unknown_fields[key] = report_bad_value(builder.fields.pop(key), collector, rule, hint)


def _resolve_inputs(
    definition: CustomTypeDefinition,
    builder: StepBuilder,
    type_reference: Value,
    scope: DocumentScope,
    collector: ProblemCollector,
) -> Value:
    """Remove the step's `with` or `config`, and return it validated and completed with the schema defaults."""
    input_blocks = [builder.fields.pop(key) for key in ("with", "config") if key in builder.fields]
    inputs = input_blocks[0] if input_blocks else type_reference.derive_child(None)
    if not isinstance(inputs.data, dict):
        if inputs.data is not None:
            report_wrong_type(inputs, collector, "a map of inputs")
        inputs = inputs.with_data({})
    if definition.schema is None:
        return inputs
    inputs = definition.schema.apply_defaults(inputs)
    allows_expressions = scope.profile.allows_input_expressions
    definition.schema.validate(
        inputs, collector, name=quote_code(definition.name), allows_expressions=allows_expressions
    )
    return inputs


def _render_template(
    definition: CustomTypeDefinition, inputs: Value, type_reference: Value, collector: ProblemCollector
) -> Value:
    """Return the template rendered with `inputs`. On failure, also report an error at `type_reference`."""
    first_problem_index = len(collector.problems)
    rendered_step = definition.template.render(inputs, collector)
    if len(collector.problems) > first_problem_index:
        failure_span = collector.problems[first_problem_index].span
        message = f"The template of {quote_code(definition.name)} fails on this input, at {failure_span}."
        collector.add_error("template", type_reference, message, "Change the input here, or the template.")
    return rendered_step


def _check_null_preconditions(
    builder: StepBuilder, template: StepBuilder, scope: DocumentScope, collector: ProblemCollector
) -> None:
    """Report null `preconditions` at the call site if the template has some, unless the profile allows it."""
    preconditions = builder.fields.get("preconditions")
    if preconditions is None or preconditions.data is not None:
        return
    if template.get("preconditions").data and not scope.profile.has_lenient_preconditions:
        report_bad_value(preconditions, collector, "cannot be null if the template sets it", "Remove the key.")


def _add_template_layer(builder: StepBuilder, template: StepBuilder) -> None:
    """Add the fields of `template` to `builder` as the layer below the call site."""
    for key, template_value in template.fields.items():
        if key not in builder.fields:
            builder.fields[key] = template_value
        elif key in ADDITIVE_KEYS or has_case_sensitive_key(builder.fields, key):
            builder.lower_layers[key] = [template_value, *builder.lower_layers.get(key, ())]
        else:
            # Dagu treats a call-site key in a different case as unset, so the template overrides it.
            builder.lower_layers[key] = [builder.fields[key]]
            builder.fields[key] = template_value


def _set_executor_type(builder: StepBuilder, executor_type: Value, scope: DocumentScope) -> None:
    """Set the step's `type` to `executor_type`. A local type is left unset unless the step has `exec`."""
    if executor_type.text not in scope.profile.executors:
        builder.is_unresolved = True
    elif executor_type.text not in LOCAL_EXECUTOR_TYPES or "exec" in builder.fields:
        builder.fields["type"] = executor_type


def _inherit_definition_fields(builder: StepBuilder, definition: CustomTypeDefinition) -> None:
    """Copy `description` and `output_schema` from `definition` if the step's are empty."""
    for key in ("description", "output_schema"):
        if definition.value.get(key).data and not builder.get(key).strip_text().data:
            builder.fields[key] = definition.value.get(key)
