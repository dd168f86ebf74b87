"""The description of a built-in action, and the state of one call of it while it is rewritten."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from daglens.resolver.problems import ProblemCollector, format_list, quote_code
from daglens.resolver.validators import report_bad_value, report_missing_key, validate_non_blank
from daglens.resolver.values import ABSENT, Fields, Value

from .profiles import Profile
from .step_builder import StepBuilder
from .validators import check_exclusive_keys

#: Required `with` keys whose value may be of a type other than string.
_NON_STRING_KEYS = frozenset(
    "cells command do emails import key messages questions routes rows schema state where".split()
)


class ActionCall(NamedTuple):
    """One step's call of a built-in action.

    `settings` starts as a copy of the fields of `with_block`. Those left after the rewrite configure the executor.
    """

    builder: StepBuilder
    action: Value
    with_block: Value
    settings: Fields
    profile: Profile
    collector: ProblemCollector

    @property
    def operation(self) -> str:
        """The action name after its first dot: `copy` for `file.copy`."""
        return self.action.text.partition(".")[2]

    def set_implied_setting(self, key: str, implied_text: str) -> None:
        """Set `key` to the value that the action name implies. Report an explicit value that differs."""
        explicit_value = self.settings.get(key)
        if explicit_value is not None and explicit_value.text.strip().lower() != implied_text.lower():
            rule = f"contradicts {quote_code(self.action.text)}"
            report_bad_value(explicit_value, self.collector, rule, "Remove it.")
        self.settings[key] = self.action.derive_child(implied_text)

    def require_setting(self, key: str) -> None:
        """Report `key` if it is missing, null or blank. A missing or null key marks the step as unresolved."""
        value = self.settings.get(key)
        if value is None or value.data is None:
            hint = f"Add {quote_code(key)} under `with`."
            report_missing_key(key, self.with_block, self.collector, quote_code(self.action.text), hint)
            self.builder.is_unresolved = True
        elif key not in _NON_STRING_KEYS or isinstance(value.data, str):
            validate_non_blank(value, self.collector)

    def require_any_setting(self, *keys: str) -> None:
        """Report a call that has none of `keys`."""
        if all(self.get_setting(key).data in (None, "") for key in keys):
            hint = f"Add {format_list(keys)} under `with`."
            report_missing_key(keys[0], self.with_block, self.collector, quote_code(self.action.text), hint)
            self.builder.is_unresolved = True

    def require_one_setting(self, key: str, other_key: str) -> None:
        """Report a call that has both `key` and `other_key`, or neither."""
        check_exclusive_keys(self.settings, key, [other_key], self.collector)
        self.require_any_setting(key, other_key)

    def get_setting(self, key: str) -> Value:
        """Return the setting `key`, or `ABSENT`."""
        return self.settings.get(key, ABSENT)

    def set_operation_as_command(self) -> None:
        """Make the action's `operation` the step's command."""
        self.builder.fields["command"] = self.action.derive_child(self.operation)

    def reject_own_outputs(self) -> None:
        """Report user-defined outputs, for an action whose outputs are fixed."""
        builder = self.builder
        for output in (builder.get("output"), builder.get("outputs"), builder.get("stdout", "outputs")):
            if output.data is not None:
                rule = f"cannot be set: {quote_code(self.action.text)} has fixed outputs"
                report_bad_value(output, self.collector, rule, "Remove it.")

    def move_settings_to(self, step_key: str) -> None:
        """Move all remaining `settings` into one map at `step_key` of the step."""
        self.builder.fields[step_key] = Value(dict(self.settings), self.with_block.origin._replace(key=None))
        self.settings.clear()


class ActionSpec(NamedTuple):
    """How a built-in action is rewritten into legacy step keys."""

    #: The step's `type`, or empty if the action sets none.
    executor_type: str
    required_keys: tuple[str, ...] = ()
    #: Maps a `with` key to the step key that it becomes.
    key_mapping: Mapping[str, str] = {}
    #: The valid `with` keys, or None if any key is accepted.
    allowed_keys: tuple[str, ...] | None = None
    #: Runs after the keys are checked and before `key_mapping` is applied.
    transform: Callable[[ActionCall], None] | None = None


def split_keys(text: str) -> tuple[str, ...]:
    """Return the whitespace-separated keys of `text`, in order."""
    return tuple(text.split())


def transform_fixed_operation(call: ActionCall) -> None:
    """Set the operation as the command of an action whose outputs are fixed."""
    call.set_operation_as_command()
    call.reject_own_outputs()
