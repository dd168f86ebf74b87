"""Builds one step: expands it, applies `defaults`, merges its layers and validates the result."""

from enum import Enum, auto

from daglens.resolver import limits
from daglens.resolver.model import Step
from daglens.resolver.problems import ProblemCollector, format_list
from daglens.resolver.validators import report_bad_value
from daglens.resolver.values import ABSENT, Fields, Origin, Value, make_built_in_value

from . import commands, human_task, inheritance, validators
from .built_in_actions import HUMAN_TASK_ACTION
from .conversations import check_conversation_step
from .defaults import CONCURRENCY_KEY, apply_default_concurrency
from .derived_outputs import OUTPUT_SOURCE_KEYS, append_derived_outputs
from .executors import EXECUTORS, LLM_EXECUTOR_TYPES, check_executor_fields, check_executor_type, infer_executor_type
from .expansion import expand_step
from .harness_rules import is_full_provider, resolve_agent_run
from .keys import is_key_set, normalize_key
from .llm import reject_chat_only_keys
from .routers import validate_router
from .scope import DocumentScope
from .step_builder import StepBuilder, create_step_builder
from .step_context import StepCheckContext
from .step_fields import ADDITIVE_KEYS, check_default_structure
from .step_rules import check_answer_schema, check_key_constraints
from .with_keys import check_with_keys


class StepRole(Enum):
    """Where a step is declared: in the workflow's `steps`, in `handler_on`, or in a `foreach` body."""

    STEP = auto()
    HANDLER = auto()
    BODY = auto()


_AGENT_BUILT_IN_DEFAULTS = {"max_iterations": make_built_in_value(50), "safe_mode": make_built_in_value(True)}
#: Keys that only some executor types use, with those types. Dagu silently drops them from other steps.
_EXECUTOR_TYPES_BY_EXCLUSIVE_KEY = {"llm": LLM_EXECUTOR_TYPES, "value": ("router",), "routes": ("router",)}
#: Blocks from which Dagu silently drops some subkeys, with the reason shown to the user.
_DROPPED_SUBKEY_REASONS = {
    "repeat_policy": "Dagu ignores `expected` if `condition` is not set.",
    "parallel": "Dagu ignores this key of `parallel`.",
}


def build_step(raw_step: Value, role: StepRole, scope: DocumentScope, collector: ProblemCollector) -> Step:
    """Return the step with its effective values.

    The name is empty if the step has neither `name` nor `id`. A `foreach` body stays unbuilt in `foreach.steps`.
    """
    collector.budget.consume(limits.STEPS)
    first_problem_index = len(collector.problems)
    builder = create_step_builder(raw_step, scope.profile, collector)
    if "harness" in scope.settings:
        _check_command_under_root_harness(builder, scope, collector)
    expand_step(builder, scope, collector)

    is_human_task = builder.action.data == HUMAN_TASK_ACTION
    if is_human_task:
        builder.derived_fields |= human_task.build_human_task_fields(
            builder, collector, is_top_level=role is StepRole.STEP
        )
    _apply_defaults(builder, scope, collector, is_human_task=is_human_task, is_in_body=role is StepRole.BODY)
    _remove_ignored_fields(builder)
    values = _merge_fields(builder, scope, collector)
    values |= builder.derived_fields
    if CONCURRENCY_KEY in scope.defaults:
        apply_default_concurrency(values, scope.defaults[CONCURRENCY_KEY])
    _finalize_values(StepCheckContext(values, builder.raw_step, scope, collector), builder, role)

    name = values.pop("name", ABSENT)
    if not (name.data and name.text):
        name = values.get("id", ABSENT)
    name_text = name.text
    return Step(
        name=name_text,
        name_origin=name.origin if name_text else None,
        name_fragments=name.fragments,
        origin=_get_step_origin(raw_step),
        kind=_format_step_kind(builder, values),
        values=values,
        unknown=builder.unknown_fields,
        unused=builder.unused_settings,
        expansions=tuple(builder.expansions),
        problems=collector.problems[first_problem_index:],
    )


def _get_step_origin(raw_step: Value) -> Origin:
    """Return the origin of `raw_step`, with the span of the YAML alias if the step is one."""
    if raw_step.origin.alias:
        return raw_step.origin._replace(span=raw_step.error_span)
    return raw_step.origin


def _check_command_under_root_harness(builder: StepBuilder, scope: DocumentScope, collector: ProblemCollector) -> None:
    """Report an untyped `command` under a root `harness`: it could be a prompt or a local command."""
    if not scope.settings["harness"].data:
        return
    if any(key in scope.settings for key in scope.profile.type_inference_blocks):
        return
    if "command" in builder.fields and builder.fields.keys().isdisjoint(("type", "action", "exec", "container")):
        message = "A plain command is ambiguous under a root `harness`."
        hint = "Write `action: harness.run` to prompt the agent, or `run` for a local command."
        collector.add_error("bad-value", builder.get("command"), message, hint)


def _apply_defaults(
    builder: StepBuilder, scope: DocumentScope, collector: ProblemCollector, *, is_human_task: bool, is_in_body: bool
) -> None:
    """Add the layers of `scope.defaults` to `builder`, and record the defaults that the step does not inherit."""
    for key, layers in scope.defaults.items():
        if key == CONCURRENCY_KEY:
            continue
        if is_in_body and not scope.profile.applies_defaults_to_bodies:
            _record_skipped_default(builder, key, layers[-1], "A step in a `foreach` body", collector)
        elif is_human_task and key not in human_task.INHERITED_DEFAULT_KEYS:
            _record_skipped_default(builder, key, layers[-1], "A `human.task` step", collector)
        elif key in builder.fields and _is_default_lower_layer(builder, key, layers[-1], scope):
            builder.lower_layers[key] = [*layers, *builder.lower_layers.get(key, ())]
        else:
            if key in builder.fields:
                reason = f"Spelled like this, the key does not count as set, so the default for `{key}` overwrites it."
                builder.add_unused_setting(key, builder.fields[key], reason)
                check_default_structure(key, builder.fields[key], scope.profile, collector)
            builder.fields[key] = layers[-1]
            builder.lower_layers[key] = layers[:-1]


def _is_default_lower_layer(builder: StepBuilder, key: str, default: Value, scope: DocumentScope) -> bool:
    """Return whether `default` ranks below the step's value for `key`.

    Where Dagu's test for "already set" is case-sensitive, a default overwrites a key spelled like `Timeout_Sec`.
    """
    return (
        key in ADDITIVE_KEYS or key == "agent" or default.data is None or is_key_set(builder.fields, key, scope.profile)
    )


def _record_skipped_default(
    builder: StepBuilder, key: str, default: Value, subject: str, collector: ProblemCollector
) -> None:
    """Record `default` as unused, unless it is null or the step would have overridden it."""
    if default.data is not None and (key in ADDITIVE_KEYS or key not in builder.fields):
        limits.consume_value_size(collector.budget, default.measure_size())
        builder.add_unused_setting(key, default, f"{subject} does not inherit this default.")


def _remove_ignored_fields(builder: StepBuilder) -> None:
    """Rename `config` to `with`, and move the keys that Dagu ignores to the unused settings."""
    fields = builder.fields
    if "config" in fields:
        fields.setdefault("with", fields.pop("config"))
    # `expand_step` has consumed the lowercase spellings of these keys.
    for key in ("run", "action"):
        if key in fields:
            builder.add_unused_setting(key, fields.pop(key), f"Dagu ignores `{key}` unless the key is lowercase.")
    if "params" in fields and not builder.get("call").data:
        builder.add_unused_setting("params", fields.pop("params"), "Only a step that calls a workflow has `params`.")


def _merge_fields(builder: StepBuilder, scope: DocumentScope, collector: ProblemCollector) -> Fields:
    """Return the effective value of each key. Omit a null value unless it overrides another."""
    values = scope.field_merger.merge_fields(builder.fields, builder.lower_layers, collector)
    for key, value in list(values.items()):
        if value.data is None and not value.overrides:
            del values[key]
        elif key in _DROPPED_SUBKEY_REASONS and isinstance(value.data, dict):
            for subkey, dropped_value in _find_dropped_fields(builder.fields[key], value, collector).items():
                builder.add_unused_setting(subkey, dropped_value, _DROPPED_SUBKEY_REASONS[key])
    return values


def _find_dropped_fields(raw_block: Value, effective_block: Value, collector: ProblemCollector) -> Fields:
    """Return the non-empty fields of `raw_block` that `effective_block` lacks."""
    collector.budget.consume(limits.EFFECTIVE_VALUES, len(raw_block.fields))
    effective_keys = {normalize_key(key) for key in effective_block.fields}
    return {
        key: value for key, value in raw_block.fields.items() if value.data and normalize_key(key) not in effective_keys
    }


def _finalize_values(context: StepCheckContext, builder: StepBuilder, role: StepRole) -> None:
    """Apply the checks and normalizations that involve several keys. Modifies `context.values`."""
    values = context.values
    check_key_constraints(context, builder, is_top_level=role is StepRole.STEP)
    executor_type = values.get("type", ABSENT)
    if not executor_type.data and "human_task" not in values:
        inferred_type = infer_executor_type(values, context.scope)
        if inferred_type is not None:
            executor_type = values["type"] = inferred_type
    validators.split_shell_args(values)
    commands.normalize_command(values, context.scope.profile)
    if builder.expansions:
        outermost_expansion = builder.expansions[0]
        values["custom_type"] = Value(outermost_expansion.name, outermost_expansion.definition._replace(key=None))
    if check_executor_type(executor_type, context.scope, context.collector):
        _apply_executor_rules(context, executor_type.text, builder, role)
    commands.convert_direct_shell_to_exec(values, context.collector)
    if context.scope.profile.derives_outputs and not OUTPUT_SOURCE_KEYS.isdisjoint(values):
        has_tool_calls = "agent_run" in values and is_full_provider(context.get("with", "provider").text, context.scope)
        append_derived_outputs(values, has_tool_calls=has_tool_calls)


def _apply_executor_rules(context: StepCheckContext, type_name: str, builder: StepBuilder, role: StepRole) -> None:
    """Add the inherited settings of the valid executor type `type_name`, and run its checks."""
    values = context.values
    profile = context.scope.profile
    if "llm" in values and type_name != "chat":
        reject_chat_only_keys(values["llm"], context.collector)
    for key, required_types in _EXECUTOR_TYPES_BY_EXCLUSIVE_KEY.items():
        if key in values and type_name not in required_types:
            type_names = format_list([name for name in required_types if name in profile.executors])
            builder.add_unused_setting(key, values.pop(key), f"Only a step of type {type_names} uses this.")
    if type_name:
        inheritance.inherit_root_blocks(values, context.scope, context.collector)
    if type_name == "agent":
        agent = values.get("agent", make_built_in_value(None))
        values["agent"] = agent.with_data(_AGENT_BUILT_IN_DEFAULTS | agent.fields)
    check_executor_fields(context)
    if type_name == "router":
        validate_router(context)
    elif type_name in ("chat", "harness"):
        _apply_language_model_rules(context, role)
    if profile.checks_with_keys and "with" in values:
        check_with_keys(context)
    check_requirements = EXECUTORS[type_name].requirement_check
    if check_requirements and not (role is StepRole.HANDLER or builder.is_unresolved or "human_task" in values):
        check_requirements(context)


def _apply_language_model_rules(context: StepCheckContext, role: StepRole) -> None:
    """Run the checks of a chat or harness step, and resolve the model of `agent.run`."""
    is_agent_run = "agent_run" in context.values
    if is_agent_run:
        resolve_agent_run(context)
        if role is StepRole.BODY or context.scope.workflow_type == "agent":
            rule = "cannot be `agent.run` in a `foreach` or in a workflow of type `agent`"
            report_bad_value(context.get("type"), context.collector, rule, "Use `harness.run` instead.")
    if context.scope.profile.checks_llm_tool_settings and (is_agent_run or context.get("type").text == "chat"):
        check_answer_schema(context)
    check_conversation_step(context, is_top_level=role is StepRole.STEP)


def _format_step_kind(builder: StepBuilder, values: Fields) -> str:
    """Return the label on the step's card: its custom type or action, else its executor type or command key."""
    if builder.kind:
        return f"{builder.kind} in parallel" if "parallel" in values else builder.kind
    if type_name := values.get("type", ABSENT).text:
        return type_name
    for key in ("exec", "script", "command"):
        if key in values:
            return key
    return "no command"
