"""The table of Dagu's built-in actions, with the rewrite rules that are specific to each."""

import re

from daglens.resolver.validators import report_bad_value, require_one_of
from daglens.resolver.values import make_engine_value

from .action_spec import ActionCall, ActionSpec, split_keys, transform_fixed_operation
from .automation_actions import AUTOMATION_ACTIONS
from .go_format import to_go_json
from .harness_actions import HARNESS_ACTIONS
from .profiles import Profile
from .validators import SCOPED_REFERENCE_PATTERN, check_exclusive_keys

HUMAN_TASK_ACTION = "human.task"
#: Executor types that also load as an `action`.
BARE_TYPE_ACTIONS = ("decision", "nodes")
MAIL_SEARCH_KEYS = split_keys("mailbox folder unread from subject within has_attachments save_attachments limit")
MAIL_ORGANIZE_KEYS = split_keys("mailbox emails mark move folder dry_run")

_MAX_MAIL_SEARCH_LIMIT = 50
_MAIL_CHANGES = {"mark": ("read", "unread", "flagged", "unflagged"), "move": ("folder", "archive", "trash")}
_DECISION_OUTPUT_SCHEMA = {
    "type": "object",
    "required": ["answers", "model", "usage"],
    "properties": {"answers": {"type": "object"}, "model": {"type": "string"}, "usage": {"type": "object"}},
}


def _transform_jq(call: ActionCall) -> None:
    """Report `input` together with `data`, and serialize non-string `data` as JSON."""
    check_exclusive_keys(call.settings, "input", ["data"], call.collector)
    data = call.settings.get("data")
    if data is not None and not isinstance(data.data, str):
        call.settings["data"] = data.with_derived_text(to_go_json(data.to_python()))


def _check_template_source(call: ActionCall) -> None:
    """Require exactly one of `template` and `template_ref`, and check the syntax of the reference."""
    check_exclusive_keys(call.settings, "template", ["template_ref"], call.collector)
    reference = call.settings.get("template_ref")
    if reference is None:
        call.require_setting("template")
    elif not SCOPED_REFERENCE_PATTERN.fullmatch(reference.text.strip()):
        rule = "must be exactly one scoped reference"
        report_bad_value(reference, call.collector, rule, "Write it as `${env.NAME}`.")


def _transform_chat(call: ActionCall) -> None:
    """Set the step's `messages` from `prompt`, else from `messages`, and move the other settings to `llm`."""
    has_only_messages = "messages" in call.settings and "prompt" not in call.settings
    call.require_setting("messages" if has_only_messages else "prompt")
    messages = call.settings.pop("messages", None)
    prompt = call.settings.pop("prompt", None)
    if prompt is not None:
        if messages is not None:
            call.builder.add_unused_setting("messages", messages, "`prompt` is used instead.")
        user_message = {"role": prompt.derive_child("user"), "content": prompt.derive_child(prompt.data)}
        messages = prompt.with_data([prompt.derive_child(user_message)])
    if messages is not None:
        call.builder.fields["messages"] = messages
    if call.settings:
        call.move_settings_to("llm")


def _drop_unused_router_settings(call: ActionCall) -> None:
    """Remove all settings of `call` except `value` and `routes`, and record them as unused, unless they are errors."""
    if call.profile.checks_with_keys:
        return
    unused_keys = [key for key in call.settings if key not in ("value", "routes")]
    for key in unused_keys:
        call.builder.add_unused_setting(key, call.settings.pop(key), "A router uses only `value` and `routes`.")


def _move_settings_to_exec(call: ActionCall) -> None:
    call.move_settings_to("exec")


def _set_redis_command(call: ActionCall) -> None:
    call.set_implied_setting("command", call.operation.strip().upper())


def _set_sftp_direction(call: ActionCall) -> None:
    call.set_implied_setting("direction", call.operation)


def _transform_a2a_send(call: ActionCall) -> None:
    call.set_operation_as_command()
    call.require_any_setting("message")


def _check_query_source(call: ActionCall) -> None:
    call.require_one_setting("query", "file")


def _transform_data_filter(call: ActionCall) -> None:
    call.set_operation_as_command()
    call.require_any_setting("data", "input")


def _check_js_input(call: ActionCall) -> None:
    check_exclusive_keys(call.settings, "input", ["input_file"], call.collector)


def _require_mcp_server(call: ActionCall) -> None:
    call.require_any_setting("url", "connection")


def _check_literal_choice(call: ActionCall, key: str, choices: tuple[str, ...]) -> None:
    """Report the setting `key` unless it is absent, has a variable, or is one of `choices`."""
    value = call.get_setting(key)
    if value.data and "$" not in value.text:
        require_one_of(choices)(value, call.collector)


def _transform_decision(call: ActionCall) -> None:
    """Check the provider, and give the step the schema of the answers unless it captures its own output."""
    _check_literal_choice(call, "provider", ("openrouter", "typesafe"))
    builder = call.builder
    captures = (builder.get("output"), builder.get("output_schema"), builder.get("stdout", "outputs"))
    if all(capture.data is None for capture in captures):
        builder.derived_fields["output_schema"] = make_engine_value(_DECISION_OUTPUT_SCHEMA, "added by the action")


def _transform_mail_search(call: ActionCall) -> None:
    transform_fixed_operation(call)
    limit = call.get_setting("limit")
    if type(limit.data) in (int, float) and not 1 <= limit.data <= _MAX_MAIL_SEARCH_LIMIT:
        report_bad_value(limit, call.collector, f"must be from 1 to {_MAX_MAIL_SEARCH_LIMIT}")


def _transform_mail_organize(call: ActionCall) -> None:
    transform_fixed_operation(call)
    call.require_any_setting(*_MAIL_CHANGES)
    for key, choices in _MAIL_CHANGES.items():
        _check_literal_choice(call, key, choices)


def _build_operation_specs(executor_type: str, operations: str) -> dict[str, ActionSpec]:
    """Return a spec named `executor_type.operation` for each of the space-separated `operations`."""
    spec = ActionSpec(executor_type, transform=ActionCall.set_operation_as_command)
    return {f"{executor_type}.{operation}": spec for operation in operations.split()}


_COMMAND_KEY_MAPPING = {"command": "command"}
_SUBWORKFLOW_KEY_MAPPING = {"dag": "call", "params": "params"}
_REDIS_SPEC = ActionSpec("redis", transform=_set_redis_command)
_SFTP_SPEC = ActionSpec("sftp", transform=_set_sftp_direction)

BUILT_IN_ACTIONS: dict[str, ActionSpec] = {
    **_build_operation_specs("archive", "create extract list"),
    **_build_operation_specs("artifact", "list read write"),
    **_build_operation_specs("data", "convert pick"),
    **_build_operation_specs("file", "copy delete list mkdir move read stat write"),
    **_build_operation_specs("git", "checkout"),
    **_build_operation_specs("outputs", "write"),
    **_build_operation_specs("s3", "delete download list upload"),
    **_build_operation_specs("state", "delete diff get list set"),
    **_build_operation_specs("wait", "duration file http until"),
    "git.worktree.add": ActionSpec(
        "git", allowed_keys=("branch", "path", "create_branch", "base"), transform=transform_fixed_operation
    ),
    "git.worktree.remove": ActionSpec(
        "git",
        allowed_keys=("branch", "path", "force", "delete_branch", "force_delete_branch"),
        transform=transform_fixed_operation,
    ),
    **{
        f"{name}.run": ActionSpec(name, key_mapping=_COMMAND_KEY_MAPPING)
        for name in ("docker", "container", "k8s", "kubernetes")
    },
    "ssh.run": ActionSpec("ssh", ("command",), _COMMAND_KEY_MAPPING),
    **{f"{name}.query": ActionSpec(name, ("query",), {"query": "command"}) for name in ("postgres", "sqlite")},
    **{f"{name}.import": ActionSpec(name, ("import",)) for name in ("postgres", "sqlite")},
    "sftp.upload": _SFTP_SPEC,
    "sftp.download": _SFTP_SPEC,
    "http.request": ActionSpec("http", ("method", "url")),
    "mail.send": ActionSpec("mail"),
    "log.write": ActionSpec("log", ("message",)),
    "noop": ActionSpec("noop", allowed_keys=()),
    "jq.filter": ActionSpec("jq", ("filter",), {"filter": "command", "data": "script"}, transform=_transform_jq),
    "template.render": ActionSpec("template", key_mapping={"template": "script"}, transform=_check_template_source),
    "chat.completion": ActionSpec("chat", transform=_transform_chat),
    "router.route": ActionSpec(
        "router", ("value", "routes"), {"value": "value", "routes": "routes"}, transform=_drop_unused_router_settings
    ),
    "exec": ActionSpec("", ("command",), allowed_keys=("command", "args"), transform=_move_settings_to_exec),
    "dag.run": ActionSpec("", ("dag",), _SUBWORKFLOW_KEY_MAPPING, allowed_keys=("dag", "params")),
    "dag.enqueue": ActionSpec(
        "dag_enqueue", ("dag",), _SUBWORKFLOW_KEY_MAPPING, allowed_keys=("dag", "params", "queue")
    ),
    HUMAN_TASK_ACTION: ActionSpec("", ("prompt",), allowed_keys=("prompt", "form", "artifacts", "push_back")),
    "a2a.send": ActionSpec(
        "a2a",
        ("agent_url",),
        allowed_keys=split_keys("agent_url message headers tenant context_id message_id return_immediately"),
        transform=_transform_a2a_send,
    ),
    "a2a.get_task": ActionSpec(
        "a2a",
        ("agent_url", "task_id"),
        allowed_keys=split_keys("agent_url task_id headers tenant history_length"),
        transform=ActionCall.set_operation_as_command,
    ),
    "clickhouse.query": ActionSpec("clickhouse", ("url",), {"query": "command"}, transform=_check_query_source),
    "data.filter": ActionSpec(
        "data",
        ("from", "where"),
        allowed_keys=split_keys("from where data input to select sort limit has_header headers delimiter columns raw"),
        transform=_transform_data_filter,
    ),
    "decision.evaluate": ActionSpec(
        "decision", ("provider", "model", "state", "questions"), transform=_transform_decision
    ),
    "js.run": ActionSpec("js", ("script",), {"script": "script"}, transform=_check_js_input),
    "mail.search": ActionSpec("mail", ("mailbox",), allowed_keys=MAIL_SEARCH_KEYS, transform=_transform_mail_search),
    "mail.organize": ActionSpec(
        "mail", ("mailbox", "emails"), allowed_keys=MAIL_ORGANIZE_KEYS, transform=_transform_mail_organize
    ),
    "mcp.call": ActionSpec("mcp", ("tool",), transform=_require_mcp_server),
    **{name: ActionSpec(name) for name in BARE_TYPE_ACTIONS},
    **AUTOMATION_ACTIONS,
    **HARNESS_ACTIONS,
}


def find_built_in_action(name: str, profile: Profile) -> ActionSpec | None:
    """Return the spec of the action `name` if `profile` has it built in. Every `redis.<command>` is built in."""
    if not profile.supports_key(f"action.{name}"):
        return None
    return _REDIS_SPEC if re.fullmatch(r"redis\..+", name) else BUILT_IN_ACTIONS.get(name)


def list_built_in_actions(profile: Profile) -> list[str]:
    """Return the sorted names of the actions of `profile` that are meant to be written."""
    names = BUILT_IN_ACTIONS.keys() - BARE_TYPE_ACTIONS
    return sorted(name for name in names if "action" in profile.step_keys and find_built_in_action(name, profile))
