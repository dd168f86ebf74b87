"""Rewrites a step's `run` or `action` into the legacy keys that Dagu uses internally."""

from collections.abc import Collection
from itertools import chain

from daglens.resolver.problems import ProblemCollector, format_list, quote_code
from daglens.resolver.validators import report_bad_value, report_wrong_type, validate_non_blank
from daglens.resolver.values import Value

from .action_spec import ActionCall, ActionSpec
from .built_in_actions import find_built_in_action, list_built_in_actions
from .keys import has_case_sensitive_key, report_unknown_dagu_key
from .profiles import NEWER_RELEASE_HINT, Profile, describe_availability
from .remote_actions import is_remote_reference
from .step_builder import StepBuilder
from .validators import check_exclusive_keys, partition_supported_keys

#: The step keys that conflict with `run` and `action`, as an ordered set.
LEGACY_KEYS = dict.fromkeys(
    "call command config exec llm messages params routes script shell shell_args shell_packages type value".split()
)
SHELL_KEYS = ("shell", "shell_args", "shell_packages")
_RUN_SPEC = ActionSpec("", key_mapping={key: key for key in SHELL_KEYS}, allowed_keys=SHELL_KEYS)


def rewrite_action(
    builder: StepBuilder,
    custom_action_names: Collection[str],
    profile: Profile,
    collector: ProblemCollector,
    fallback_hint: str,
) -> None:
    """Replace `run` or `action` in `builder.fields` with legacy keys. Do nothing if the step has neither.

    A custom action becomes a `type` of the same name, which the caller expands. `fallback_hint` is the hint for
    an unknown action that resembles no known one.
    """
    if has_case_sensitive_key(builder.fields, "action"):
        _check_conflicting_keys(builder, "action", collector)
        _rewrite_named_action(builder, custom_action_names, profile, collector, fallback_hint)
    elif has_case_sensitive_key(builder.fields, "run"):
        _check_conflicting_keys(builder, "run", collector)
        _rewrite_run(builder, profile, collector)


def _check_conflicting_keys(builder: StepBuilder, key: str, collector: ProblemCollector) -> None:
    """Report the keys that conflict with `key`, which is `run` or `action`. If the step has both, keep `key`."""
    fields = builder.fields
    if "run" in fields and "action" in fields:
        check_exclusive_keys(fields, "run", ["action"], collector)
        other_key = "run" if key == "action" else "action"
        builder.unknown_fields[other_key] = fields.pop(other_key)
    for name in fields:
        if name in LEGACY_KEYS and has_case_sensitive_key(fields, name):
            check_exclusive_keys(fields, key, [name], collector, _get_legacy_key_hint(name, key))


def _get_legacy_key_hint(legacy_key: str, key: str) -> str:
    """Return the hint for a step that combines `legacy_key` with `key`, which is `action` or `run`."""
    if key == "action":
        return "Remove `type`: the action sets it." if legacy_key == "type" else "Pass it as an input under `with`."
    if legacy_key in SHELL_KEYS:
        return "Move it under `with`."
    return "Remove it, or write the step without `run`."


def _rewrite_run(builder: StepBuilder, profile: Profile, collector: ProblemCollector) -> None:
    """Rename `run` to `command`, and move the shell settings from `with` to the step."""
    command = builder.fields.pop("run")
    builder.fields["command"] = command
    builder.kind = builder.kind or "run"
    if "with" in builder.fields:
        _apply_action_spec(_RUN_SPEC, builder, command.derive_child("run"), profile, collector)


def _rewrite_named_action(
    builder: StepBuilder,
    custom_action_names: Collection[str],
    profile: Profile,
    collector: ProblemCollector,
    fallback_hint: str,
) -> None:
    """Rewrite `action` as a remote, custom or built-in action, or report it as unknown."""
    action = validate_non_blank(builder.fields.pop("action"), collector).strip_text()
    name = action.text
    builder.kind = builder.kind or name
    if "@" in name:
        _rewrite_remote_action(builder, action, collector)
    elif name in custom_action_names:
        builder.fields["type"] = action
    elif spec := find_built_in_action(name, profile):
        builder.action = action
        _apply_action_spec(spec, builder, action, profile, collector)
    else:
        builder.unknown_fields["action"] = action
        builder.is_unresolved = True
        if name:
            hint = _suggest_action(name, custom_action_names, profile, collector) or fallback_hint
            message = f"{quote_code(name)} is not an action in {profile.title}."
            collector.add_error("unknown-type", action, message, hint)


def _suggest_action(
    name: str, custom_action_names: Collection[str], profile: Profile, collector: ProblemCollector
) -> str:
    """Return a hint for the unknown action `name`: who has it, its correct spelling, or its siblings. May be empty."""
    built_in_names = list_built_in_actions(profile)
    prefix = name.partition(".")[0]
    siblings = [action for action in built_in_names if action.partition(".")[0] == prefix]
    sibling_hint = f"{NEWER_RELEASE_HINT} {profile.title} has {format_list(siblings, 'and')}." if siblings else ""
    availability = describe_availability(lambda other: name in list_built_in_actions(other))
    return availability or collector.suggest_name(name, chain(built_in_names, custom_action_names), sibling_hint)


def _pop_with_block(builder: StepBuilder, action: Value, collector: ProblemCollector) -> Value:
    """Remove and return the step's `with`, which must be a map. Default to an empty map located at `action`."""
    with_block = builder.fields.pop("with", Value({}, action.origin._replace(key="with")))
    if isinstance(with_block.data, dict):
        return with_block
    return report_wrong_type(with_block, collector, "a map")


def _apply_action_spec(
    spec: ActionSpec, builder: StepBuilder, action: Value, profile: Profile, collector: ProblemCollector
) -> None:
    """Check the step's `with` against `spec`, and set the step keys that `spec` derives from it."""
    with_block = _pop_with_block(builder, action, collector)
    call = ActionCall(builder, action, with_block, dict(with_block.fields), profile, collector)
    for key in spec.required_keys:
        call.require_setting(key)
    if spec.allowed_keys is not None:
        _reject_unknown_settings(call, spec.allowed_keys)
    if spec.transform:
        spec.transform(call)
    for with_key, step_key in spec.key_mapping.items():
        if with_key in call.settings:
            builder.fields[step_key] = call.settings.pop(with_key)
    if call.settings:
        builder.fields["with"] = with_block.with_data(call.settings)
    if spec.executor_type:
        builder.fields["type"] = action.derive_child(spec.executor_type)


def _reject_unknown_settings(call: ActionCall, allowed_keys: tuple[str, ...]) -> None:
    """Report each setting outside `allowed_keys`, and move it to the step's unknown fields."""
    known_keys, hints = partition_supported_keys(call.profile, call.action.text, allowed_keys)
    unknown_keys = [key for key in call.settings if key not in known_keys]
    for key in unknown_keys:
        value = call.settings.pop(key)
        call.builder.unknown_fields[f"with.{key}"] = value
        block_name = f"`with` for {quote_code(call.action.text)}"
        report_unknown_dagu_key(key, value, call.collector, block_name, known_keys, hints.get(key, ""))


def _rewrite_remote_action(builder: StepBuilder, action: Value, collector: ProblemCollector) -> None:
    """Set `type: action`, with the reference in `with.ref` and the original `with` in `with.input`."""
    if not is_remote_reference(action.text):
        hint = "Write `name@version`, `owner/repo@version` or `source:target@version`, with an exact version."
        report_bad_value(action, collector, "is not a valid reference to a remote action", hint)
    inputs = _pop_with_block(builder, action, collector)
    builder.fields["type"] = action.derive_child("action")
    builder.fields["with"] = inputs.derive_child({"ref": action.derive_child(action.data), "input": inputs})
