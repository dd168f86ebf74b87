"""Rewrites the legacy keys of one step to `run`, or to `action` and `with`: the inverse of `actions.py`."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from daglens.analysis.fix.source_text import list_children
from daglens.analysis.fix.yaml_editor import YamlEditor
from daglens.resolver.fixes import TextEdit
from daglens.resolver.problems import format_list
from daglens.resolver.values import Value

from ..action_spec import ActionCall, ActionSpec, transform_fixed_operation
from ..actions import LEGACY_KEYS, SHELL_KEYS
from ..built_in_actions import BARE_TYPE_ACTIONS, BUILT_IN_ACTIONS, find_built_in_action
from ..executors import LOCAL_EXECUTOR_TYPES
from ..http_diff import parse_request_command
from ..profiles import Profile

_OPERATION_TRANSFORMS = (ActionCall.set_operation_as_command, transform_fixed_operation)
#: For each type whose action is named after one of its settings, the key of that setting.
_OPERATION_KEY_BY_TYPE = {"redis": "command", "sftp": "direction"}
_SUBWORKFLOW_TYPES = ("", "dag", "subworkflow", "parallel")


class NoEquivalentError(Exception):
    """The current syntax cannot express the step. The message is the reason, for the user."""


class _Rewrite(NamedTuple):
    """The new form of a step. It has `action` if that is not empty, and otherwise `run`."""

    action: str = ""
    #: The step key that becomes `run`.
    run_key: str = ""
    #: The step key whose map becomes `with`.
    settings_key: str = "config"
    #: For each step key that moves under `with`, its key there.
    moved_keys: dict[str, str] = {}  # noqa: RUF012
    #: The step key whose value is part of the action's name.
    operation_key: str = ""
    #: The entries of `with` that replace `command`.
    command_settings: dict[str, str] = {}  # noqa: RUF012


class StepMigrator:
    """Builds the edits for steps in the file of `editor`, where the custom types `custom_names` are defined."""

    def __init__(self, editor: YamlEditor, profile: Profile, custom_names: Collection[str]) -> None:
        self._editor = editor
        self._profile = profile
        self._custom_names = custom_names

    def migrate_step(self, step: Value, type_name: str) -> list[TextEdit]:
        """Return the edits for the map `step` of the type `type_name`. Raise `NoEquivalentError`.

        A key that a merge key supplies is left to the migration of its anchor.
        """
        rewrite = self._plan_rewrite(step, type_name)
        written_ids = set(map(id, list_children(step)))
        written = {key: node for key, node in step.fields.items() if id(node) in written_ids}
        edits = list(self._iter_renames(step, written, rewrite))
        removed_keys = (rewrite.operation_key, "" if rewrite.action else "type")
        edits += self._editor.remove_nodes(step, [written[key] for key in removed_keys if key in written])

        moved = {rewrite.moved_keys[key]: node for key, node in written.items() if key in rewrite.moved_keys}
        new_entries = {"action": rewrite.action} if rewrite.action and "type" not in step.fields else {}
        settings = written.get("with") or written.get(rewrite.settings_key)
        if rewrite.command_settings and "command" in written:
            return edits + self._replace_command(step, written["command"], settings, rewrite.command_settings)
        if moved and settings is None:
            return edits + self._editor.nest_entries(step, moved, "with", new_entries)
        if moved and settings is not None:
            edits += self._editor.move_into(step, moved, settings)
        if new_entries and settings is not None:
            edits.append(self._editor.insert_before(step, settings, new_entries))
        elif new_entries and rewrite.operation_key not in step.fields and written:
            edits += self._editor.append_entries(step, new_entries)
        return edits

    def _replace_command(
        self, step: Value, command: Value, settings: Value | None, entries: dict[str, str]
    ) -> list[TextEdit]:
        """Return the edits that replace `command` with `entries` in the map `settings`, or else in a new `with`."""
        editor = self._editor
        if settings is None:
            start, _, end = editor.get_range(command)
            text = editor.format_entries({"with": entries}, command, is_flow=editor.is_flow(step))
            return [editor.replace_range(start, end, text)]
        if settings.origin.alias or not list_children(settings):
            return [*editor.remove_nodes(step, [command]), *editor.append_entries(settings, entries)]
        return [
            *editor.remove_nodes(step, [command]),
            editor.insert_before(settings, list_children(settings)[0], entries),
        ]

    def _iter_renames(self, step: Value, written: dict[str, Value], rewrite: _Rewrite) -> Iterator[TextEdit]:
        """Yield the edits of the entries of `step` that keep their position."""
        if rewrite.action and "type" in written:
            yield self._editor.rename_key(written["type"], "action")
            yield self._editor.replace_name(written["type"], rewrite.action)
        if rewrite.settings_key in written:
            yield self._editor.rename_key(written[rewrite.settings_key], "with")
        if code := written.get(rewrite.run_key):
            yield self._editor.rename_key(code, "run")
            if rewrite.run_key == "script" and "\n" not in code.text:  # Only a line break makes `run` a script.
                yield from self._editor.append_newline(step, code)

    def _plan_rewrite(self, step: Value, type_name: str) -> _Rewrite:
        keys = step.fields.keys() & LEGACY_KEYS.keys() - {"type", "config"}
        if type_name in self._custom_names:
            return _Rewrite(type_name)
        if "call" in keys and type_name in _SUBWORKFLOW_TYPES:
            return _Rewrite("dag.run", moved_keys={"call": "dag", "params": "params"})
        if not type_name or type_name in LOCAL_EXECUTOR_TYPES:
            return _plan_local_rewrite(keys)
        if type_name == "chat":
            return _Rewrite("chat.completion", settings_key="llm", moved_keys={"messages": "messages"})
        if type_name == "http" and keys == {"command"} and (request := parse_request_command(step.get("command").text)):
            return _Rewrite("http.request", command_settings=dict(zip(("method", "url"), request, strict=True)))
        if rewrite := self._plan_executor_rewrite(step, type_name, keys):
            return rewrite
        raise NoEquivalentError(f"No action of {self._profile.title} takes the keys of this step as they are.")

    def _plan_executor_rewrite(self, step: Value, type_name: str, keys: set[str]) -> _Rewrite | None:
        """Return the rewrite to the built-in action of `type_name` that takes the legacy `keys`, if there is one."""
        settings = step.get("with").fields or step.get("config").fields
        setting_key = _OPERATION_KEY_BY_TYPE.get(type_name)
        operation = settings.get(setting_key) if setting_key else step.fields.get("command")
        action = f"{type_name}.{operation.text.strip().lower()}" if operation else ""
        spec = find_built_in_action(action, self._profile)
        if spec and not spec.key_mapping:
            return _Rewrite(action, operation_key="" if setting_key else "command")
        for action, spec in BUILT_IN_ACTIONS.items():
            if spec.executor_type == type_name and not setting_key and self._is_general_action(action, spec):
                moved_keys = {step_key: key for key, step_key in spec.key_mapping.items() if step_key in keys}
                if keys <= moved_keys.keys() and {*settings, *moved_keys.values()}.issuperset(spec.required_keys):
                    return _Rewrite(action, moved_keys=moved_keys)
        return None

    def _is_general_action(self, action: str, spec: ActionSpec) -> bool:
        """Return whether the profile has `action`, and it implies no `command`."""
        is_available = action not in BARE_TYPE_ACTIONS and find_built_in_action(action, self._profile) is not None
        return is_available and spec.transform not in _OPERATION_TRANSFORMS


def _plan_local_rewrite(keys: set[str]) -> _Rewrite:
    """Return the rewrite of a step without an executor type that has the legacy `keys`."""
    code_keys = sorted(keys - set(SHELL_KEYS))
    if keys == {"exec"}:
        return _Rewrite("exec", settings_key="exec")
    if code_keys in (["command"], ["script"]):
        return _Rewrite(run_key=code_keys[0], moved_keys={key: key for key in SHELL_KEYS})
    if len(code_keys) < 2:
        raise NoEquivalentError("The step has no `command` or `script` to become `run`.")
    raise NoEquivalentError(f"Neither `run` nor an action takes {format_list(code_keys, 'and')} together.")
