"""Configures the engine-neutral rules of `analysis.lint` for Dagu."""

from typing import Any

from daglens.analysis.lint import (
    ignored_value,
    one_step_default,
    redundant_override,
    repeated_value,
    unused_default,
    unused_type,
)
from daglens.analysis.lint.context import is_set_on_step
from daglens.analysis.lint.redundant_override import EqualOverride
from daglens.analysis.usage import DefinitionUsage, UsageSite, find_shadowed_entries
from daglens.resolver.model import Step, Workflow
from daglens.resolver.values import Layer, Value

from ..engine import get_profile
from .unchained_steps import is_map_entry

_REPLACED_KEYS = ("retry_policy", "repeat_policy", "continue_on", "timeout_sec", "mail_on_error", "signal_on_stop")
_APPENDED_KEYS = ("env", "preconditions")
#: The defaults that a human task inherits.
_HUMAN_TASK_KEYS = ("continue_on", *_APPENDED_KEYS)

#: Keys that can be removed without a side effect. Writing `shell` or `type`, for example, does more than set a value.
_REMOVABLE_STEP_KEYS = """timeout_sec retry_policy repeat_policy continue_on mail_on_error signal_on_stop working_dir
log_output llm env""".split()
REMOVABLE_ROOT_KEYS = """timeout_sec retry_policy mail_on working_dir log_output log_dir queue max_active_steps
hist_retention_days env""".split()


class _DaguHoistStrategy(repeated_value.HoistStrategy):
    defaults_key = "defaults"
    keys = (*_REPLACED_KEYS, *_APPENDED_KEYS)
    appended_keys = _APPENDED_KEYS

    def list_inheriting_steps(self, workflow: Workflow) -> list[Step]:
        if get_profile(workflow).applies_defaults_to_bodies:
            return list(workflow.walk())
        return super().list_inheriting_steps(workflow)

    def can_inherit_default(self, step: Step, key: str) -> bool:
        if step.origin.layer is not Layer.CALL_SITE:
            return False
        return "human_task" not in step.values or key in _HUMAN_TASK_KEYS

    def is_hoistable(self, value: Value) -> bool:
        """Return False for a `continue_on` in which Dagu forces a field."""
        return value.origin.key != "continue_on" or all(map(is_set_on_step, value.fields.values()))

    def to_source_data(self, value: Value) -> Any:
        data = super().to_source_data(value)
        # `repeat: true` is normalized to `while`, which cannot be written without a `condition` or an `exit_code`.
        if value.fields and "repeat" in data and not (data.get("condition") or data.get("exit_code")):
            return data | {"repeat": True}
        return data

    def to_source_entry(self, key: str, entry: Value) -> Any:
        if key != "env":
            return super().to_source_entry(key, entry)
        name, _, text = entry.text.partition("=")
        return {name: text}


def _find_equal_variables(key: str, env: Value) -> list[EqualOverride]:
    """Return the entries of `env` that repeat the entry that they shadow."""
    return [
        EqualOverride(shadowing.origin.key or key, shadowed, shadowing)
        for shadowed, shadowing in find_shadowed_entries(env)
        # A reference can expand to a different value at another position in the list.
        if shadowed.text == shadowing.text and "$" not in shadowed.text
    ]


def _can_move_default(site: UsageSite, key: str) -> bool:
    """Return False for a step in a map of steps, which cannot have keys such as `retry_policy`."""
    return not is_map_entry(site.step, site.workflow)


def _is_exempt_from_unused_default(usage: DefinitionUsage) -> bool:
    """Return whether `usage` is an overridden `env` or an ignored `repeat_policy`."""
    if usage.name == "env":
        # The entry that shadows a variable can still refer to it.
        return bool(usage.overridden_by)
    # A `repeat_policy` that Dagu drops is a mistake, which `dropped-repeat` reports.
    return usage.name == "repeat_policy" and bool(usage.ignored_by)


_REDUNDANT_OVERRIDE_OPTIONS = redundant_override.RedundantOverrideOptions(
    defaults_key="defaults",
    step_keys=tuple(_REMOVABLE_STEP_KEYS),
    root_keys=tuple(REMOVABLE_ROOT_KEYS),
    finders_by_key={"env": _find_equal_variables},
)
REDUNDANT_OVERRIDE_RULE = redundant_override.build_rule(_REDUNDANT_OVERRIDE_OPTIONS)
HOIST_STRATEGY = _DaguHoistStrategy()

RULES = (
    ignored_value.build_rule(ignored_value.IgnoredValueOptions()),
    one_step_default.build_rule(_can_move_default),
    REDUNDANT_OVERRIDE_RULE,
    repeated_value.build_rule(HOIST_STRATEGY),
    unused_default.build_rule(_is_exempt_from_unused_default),
    unused_type.build_rule(calling_keys=("type", "action")),
)
