"""Executor types: how a step's type is inferred, and the keys that each type accepts and requires."""

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.validators import format_subject, report_missing_key
from daglens.resolver.values import ABSENT, Fields, Value

from .automation_actions import find_model_operation
from .harness_rules import check_harness_step
from .llm import check_step_llm
from .profiles import describe_availability, to_word_set
from .scope import DocumentScope
from .step_context import StepCheckContext

#: Starts the origin note of an inferred executor type.
_INFERRED_NOTE_PREFIX = "implied by"
_REDIS_COMMAND_KEYS = to_word_set("command script script_file script_sha pipeline")


RequirementCheck = Callable[[StepCheckContext], None]


class ExecutorSpec(NamedTuple):
    """The step keys that an executor type accepts and requires."""

    #: The restricted keys that it accepts. The pseudo-key `commands` allows more than one command.
    accepted_keys: frozenset[str] = frozenset()
    #: Reports the required keys that a step lacks.
    requirement_check: RequirementCheck | None = None


def _require_command_script_or_exec(context: StepCheckContext) -> None:
    """Report a missing `run` or `command` unless the step has `exec` or a non-empty `command` or `script`."""
    if context.get("command").data or context.get("script").data or "exec" in context.values:
        return
    preferred_key = "run" if "run" in context.scope.profile.step_keys else "command"
    context.report_missing_key(preferred_key, "Add a command to run.")


def _require_command(context: StepCheckContext) -> None:
    if not context.get("command").data:
        context.report_missing_key("command")


def _require_messages(context: StepCheckContext) -> None:
    if not context.get("messages").data:
        context.report_missing_key("messages")


def _build_setting_check(*keys: str, allow_empty_with: bool = False) -> RequirementCheck:
    """Return a check that `with` sets one of `keys`. `allow_empty_with` exempts an absent or empty `with`."""

    def check_setting(context: StepCheckContext) -> None:
        """Report `keys[0]` as missing if all `keys` are empty in `with`, unless an empty `with` is allowed."""
        if allow_empty_with and not context.get("with").data:
            return
        if not any(context.get("with", key).data for key in keys):
            block = context.values.get("with", context.raw_step)
            report_missing_key(keys[0], block, context.collector, quote_code(context.get("type").text))

    return check_setting


def _require_template_source(context: StepCheckContext) -> None:
    """Require `script`, or `with.template_ref` if the profile supports it."""
    supports_reference = context.scope.profile.supports_key("template.template_ref")
    if supports_reference and context.get("with", "template_ref").data:
        return
    if not context.get("script").data:
        context.report_missing_key("script")


def _require_model_for_operation(context: StepCheckContext) -> None:
    """Report an operation that needs a language model, in a step that has no `llm`."""
    operation = find_model_operation(context.values)
    if operation is not None and context.get("llm").data is None:
        hint = "Set `llm` at the workflow's root, or under this step's `with`."
        context.collector.add_error("missing-key", operation, "This operation needs a language model.", hint)


#: The types that run a command on the local host. The empty string is a step without `type`.
LOCAL_EXECUTOR_TYPES = ("", "command", "shell")
#: The types whose steps take `llm`.
LLM_EXECUTOR_TYPES = ("chat", "browser", "computer", "xlsx")
_COMMAND_AND_SCRIPT = to_word_set("command script")

EXECUTORS: dict[str, ExecutorSpec] = {
    **dict.fromkeys(
        LOCAL_EXECUTOR_TYPES,
        ExecutorSpec(to_word_set("command commands script shell exec stdin"), _require_command_script_or_exec),
    ),
    "ssh": ExecutorSpec(to_word_set("command commands script shell")),
    **dict.fromkeys(
        ("docker", "container"),
        ExecutorSpec(
            to_word_set("command commands container"),
            _build_setting_check("image", "container_name", allow_empty_with=True),
        ),
    ),
    **dict.fromkeys(("k8s", "kubernetes"), ExecutorSpec(to_word_set("command"), _build_setting_check("image"))),
    **dict.fromkeys(("http", "jq", "redis", "clickhouse"), ExecutorSpec(_COMMAND_AND_SCRIPT)),
    **dict.fromkeys(
        ("postgres", "sqlite"), ExecutorSpec(_COMMAND_AND_SCRIPT, _build_setting_check("dsn", allow_empty_with=True))
    ),
    "harness": ExecutorSpec(_COMMAND_AND_SCRIPT | {"container"}, check_harness_step),
    "template": ExecutorSpec(to_word_set("script"), _require_template_source),
    **dict.fromkeys(
        "a2a s3 archive artifact data file git outputs state wait".split(),
        ExecutorSpec(to_word_set("command"), _require_command),
    ),
    **dict.fromkeys(
        ("dag", "subworkflow", "parallel", "dag_enqueue", "nodes"), ExecutorSpec(to_word_set("call worker_selector"))
    ),
    "action": ExecutorSpec(to_word_set("call"), _build_setting_check("ref")),
    "chat": ExecutorSpec(to_word_set("messages")),
    "agent": ExecutorSpec(to_word_set("agent messages"), _require_messages),
    "log": ExecutorSpec(requirement_check=_build_setting_check("message")),
    **dict.fromkeys(("browser", "computer"), ExecutorSpec(requirement_check=_require_model_for_operation)),
    "xlsx": ExecutorSpec(to_word_set("command"), _require_model_for_operation),
    "js": ExecutorSpec(to_word_set("script")),
    "mail": ExecutorSpec(to_word_set("command")),
    **dict.fromkeys("decision mcp sftp router noop foreach gha github-action github_action".split(), ExecutorSpec()),
}

#: The accepted keys that only some profiles have.
_OPTIONAL_KEY_BY_TYPE = {"harness": "container", "mail": "command"}
#: Maps each restricted step key to the entry of `ExecutorSpec.accepted_keys` that allows it.
_RESTRICTED_KEYS = {
    **{key: key for key in "command script exec container call worker_selector messages agent stdin".split()},
    **dict.fromkeys(("shell", "shell_args", "shell_packages"), "shell"),
}
#: The type that each step key implies, in order of precedence. `output` implies one only if `_is_output_only`.
_TYPE_BY_IMPLYING_KEY = {"call": "dag", "foreach": "foreach", "container": "docker", "output": "noop"}


def infer_executor_type(values: Fields, scope: DocumentScope) -> Value | None:
    """Return the executor type of a step without `type`, or None for a local command. The first match wins."""
    has_root_block = not scope.settings.keys().isdisjoint(scope.profile.type_inference_blocks)
    if not has_root_block and values.keys().isdisjoint(_TYPE_BY_IMPLYING_KEY):
        return None
    non_empty_values = {key: value for key, value in values.items() if value.data}
    if "call" in non_empty_values and "parallel" in non_empty_values:
        return _build_inferred_type("parallel", values["parallel"])
    for key, type_name in _TYPE_BY_IMPLYING_KEY.items():
        if key in non_empty_values and (key != "output" or _is_output_only(non_empty_values)):
            return _build_inferred_type(type_name, values[key])
    for key in scope.profile.type_inference_blocks:
        if key in scope.settings and _does_root_block_apply(key, non_empty_values, scope):
            return _build_inferred_type(key, scope.settings[key])
    return None


def _does_root_block_apply(key: str, non_empty_values: Fields, scope: DocumentScope) -> bool:
    """Return whether the root block `key` gives its type to an untyped step with `non_empty_values`."""
    if key == "harness":
        return bool(scope.settings[key].data)
    if key == "redis":
        with_keys = non_empty_values.get("with", ABSENT).fields
        return not scope.profile.infers_redis_from_settings or not _REDIS_COMMAND_KEYS.isdisjoint(with_keys)
    return "nodes" not in non_empty_values


def _is_output_only(non_empty_values: Fields) -> bool:
    """Return whether the step runs nothing and has an `output` map that reads neither stdout nor stderr."""
    outputs = non_empty_values.get("output", ABSENT).fields
    if not outputs or any(key in non_empty_values for key in ("command", "script", "exec")):
        return False
    return not any(output.get("from").data in ("stdout", "stderr") for output in outputs.values())


def _build_inferred_type(type_name: str, cause: Value) -> Value:
    """Return `type_name` as a value located at `cause`, the setting that implies it."""
    return Value(type_name, cause.origin._replace(key=None, note=f"{_INFERRED_NOTE_PREFIX} {format_subject(cause)}"))


def check_executor_type(executor_type: Value, scope: DocumentScope, collector: ProblemCollector) -> bool:
    """Return whether `executor_type` is empty or exists in the profile. Report an error if not."""
    profile = scope.profile
    type_name = executor_type.text
    if not type_name:
        return True
    if type_name == "agent" and "agent" not in profile.step_keys:
        hint = "Read the file as Dagu 2.5, or make the whole workflow `type: agent`."
        collector.add_error("unknown-type", executor_type, f"{profile.title} has no steps of type `agent`.", hint)
        return False
    if type_name not in profile.executors:
        known_names = chain(sorted(profile.executors), scope.definitions)
        hint = describe_availability(lambda other: type_name in other.executors)
        hint = hint or collector.suggest_name(type_name, known_names, scope.unknown_type_hint)
        message = f"{quote_code(type_name)} is not a step type in {profile.title}."
        collector.add_error("unknown-type", executor_type, message, hint)
        return False
    return True


def check_executor_fields(context: StepCheckContext) -> None:
    """Report each key that the step's executor type does not accept, and check its `llm`."""
    type_name = context.get("type").text
    accepted_keys = EXECUTORS[type_name].accepted_keys
    optional_key = _OPTIONAL_KEY_BY_TYPE.get(type_name)
    if optional_key and not context.scope.profile.supports_key(f"{type_name}.{optional_key}"):
        accepted_keys -= {optional_key}
    for key, value in context.values.items():
        if key in _RESTRICTED_KEYS and _RESTRICTED_KEYS[key] not in accepted_keys:
            _reject_restricted_key(context, key, value)
    command = context.get("command")
    if len(command.items) > 1 and "command" in accepted_keys and "commands" not in accepted_keys:
        _report_unsupported_feature(context, command, "more than one command")
    if "llm" in context.values and context.get("llm").data is not None:
        check_step_llm(context.get("llm"), context.scope.profile, context.collector, is_chat=type_name == "chat")
        if type_name == "chat":
            _require_messages(context)


def _reject_restricted_key(context: StepCheckContext, key: str, value: Value) -> None:
    """Report `key` as unsupported unless `value` is empty. Dagu counts `agent: {}` as set."""
    is_empty_agent_block = key == "agent" and value.data == {}
    if not value.data and not is_empty_agent_block:
        return
    if key != "script":
        _report_unsupported_feature(context, value, quote_code(value.origin.key or key))
    elif value.origin.key == "script":
        _report_unsupported_feature(context, value, "a script")
    else:
        hint = "A command that contains a newline is a script. Write it on one line, or use `>-`."
        _report_unsupported_feature(context, value, "a script", hint)


def _report_unsupported_feature(
    context: StepCheckContext, value: Value, feature: str, hint: str = "Remove it, or change the step's type."
) -> None:
    """Report at `value` that the executor type cannot have `feature`. Name the cause of an inferred type."""
    executor_type = context.get("type")
    subject = f"A step of type {quote_code(executor_type.text)}" if executor_type.text else "A local command"
    if executor_type.origin.note.startswith(_INFERRED_NOTE_PREFIX):
        hint = f"The type is {executor_type.origin.note} at {executor_type.origin.span}. {hint}"
    context.collector.add_error("unsupported-key", value, f"{subject} cannot have {feature}.", hint)
