"""The rewrite of `harness.run` and `agent.run`, which prompt a coding agent."""

import re

from daglens.resolver.validators import (
    compose_validators,
    report_bad_value,
    require_list_of,
    require_predicate,
    validate_boolean,
    validate_non_blank,
    validate_non_empty,
)
from daglens.resolver.values import Value

from .action_spec import ActionCall, ActionSpec, split_keys
from .outputs import validate_relative_path
from .validators import assign_validator, validate_string_list

#: The keys of `agent.run` that only a provider which takes a model has, and those that only a full provider has.
MODEL_KEYS = ("connection", "model", "effort")
FULL_PROVIDER_KEYS = split_keys("system dags tools mcp_servers max_tool_calls max_tool_iterations")

_AGENT_WITH_KEYS = ("provider", *MODEL_KEYS, "session", "session_config", "fallback")
_AGENT_RUN_KEYS = ("prompt", "stdin", "args", "skills", *FULL_PROVIDER_KEYS)
#: Beside `args`, any other key of `harness.run` would be a command-line flag.
NON_FLAG_KEYS = (*_AGENT_WITH_KEYS, "prompt", "stdin", "args", "skills", "managed", "acp_permission")

_validate_prompt_file = compose_validators(
    validate_non_blank,
    require_predicate(lambda path: not re.search(r"[$*?\[]", path.text), "must be a literal path, without wildcards"),
    validate_relative_path,
)
#: The keys that both actions move from `with` to the step.
_STEP_KEY_VALIDATORS = {
    "prompt_files": compose_validators(require_list_of(_validate_prompt_file), validate_non_empty),
    **assign_validator("chat ask_user", validate_boolean),
    "conversation": validate_non_blank,
}


def _move_step_settings(call: ActionCall) -> None:
    """Require one source of the prompt, and move the settings that Dagu itself acts on out of `with`."""
    call.require_one_setting("prompt", "prompt_files")
    if call.get_setting("prompt").data is not None:
        call.require_setting("prompt")
    if call.get_setting("args").data is not None:
        validate_string_list(call.settings["args"], call.collector)
    for key, validate in _STEP_KEY_VALIDATORS.items():
        if key in call.settings and (value := call.settings.pop(key)).data is not None:
            call.builder.derived_fields[key] = validate(value, call.collector)


def _transform_harness_run(call: ActionCall) -> None:
    if not call.profile.supports_key("harness.prompt_files"):
        call.require_setting("prompt")
        return
    _move_step_settings(call)
    if "mcp_servers" in call.settings:
        call.builder.derived_fields["mcp_servers"] = call.settings.pop("mcp_servers")
    if "args" in call.settings:
        for key, value in call.settings.items():
            if key not in NON_FLAG_KEYS:
                report_bad_value(value, call.collector, "cannot be a flag beside `args`", "Move it into `args`.")


def _transform_agent_run(call: ActionCall) -> None:
    """Leave only the choice of provider and model in `with`, and move the other settings to `agent_run`."""
    _move_step_settings(call)
    settings = {key: call.settings.pop(key) for key in list(call.settings) if key in _AGENT_RUN_KEYS}
    call.builder.derived_fields["agent_run"] = Value(settings, call.with_block.origin._replace(key=None))


HARNESS_ACTIONS = {
    "harness.run": ActionSpec(
        "harness", key_mapping={"prompt": "command", "stdin": "script"}, transform=_transform_harness_run
    ),
    "agent.run": ActionSpec(
        "harness",
        ("provider",),
        allowed_keys=(*_AGENT_WITH_KEYS, *_AGENT_RUN_KEYS, *_STEP_KEY_VALIDATORS),
        transform=_transform_agent_run,
    ),
}
