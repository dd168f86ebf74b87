"""Finds a value that has no effect, because a lower layer overrides it or the engine ignores its key."""

from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import NamedValue, Step
from daglens.resolver.problems import quote_code
from daglens.resolver.values import Layer, Value, get_value_at

from .context import LintContext, LintResults, ValueResults, is_set_on_step
from .finding import FindingLocation, build_info, build_warning


class IgnoredValueOptions(NamedTuple):
    """An engine's parameters for the rule."""

    #: The step keys in which a built-in value can override a written one.
    step_keys: tuple[str, ...] = ()
    #: Keys that are not reported where they are unused.
    harmless_keys: Collection[str] = ()
    #: The key that enables or disables a block. Where it is written, the block's unused keys are intentional.
    toggle_key: str | None = None


def build_rule(options: IgnoredValueOptions) -> LintRule[LintContext]:
    """Return the rule for an engine with `options`."""
    return LintRule("ignored-value", "A written value that has no effect", partial(_check_workflows, options))


def _check_workflows(options: IgnoredValueOptions, context: LintContext) -> LintResults:
    """Report ignored overridden values in root and step settings, then unused step settings."""
    inheriting_workflows = [workflow for workflow in context.workflows if workflow.bases]
    root_keys = dict.fromkeys(key for workflow in inheriting_workflows for key in workflow.values)
    yield from context.check_root_values(inheriting_workflows, root_keys, _check_overridden_value)
    yield from context.check_step_values(context.workflows, options.step_keys, _check_overridden_value)
    yield from _check_unused_settings(options, context)


def _check_overridden_value(path: str, value: Value) -> ValueResults:
    """Report what `value` and its fields overrode against the usual precedence. `path` is the dotted key."""
    if value.overrides:
        override = value.overrides[0]
        hint = _get_override_hint(override.value, value)
        if override.value.origin.span and hint and override.value.to_python() != value.to_python():
            yield build_warning(f"{quote_code(path)} has no effect. {override.rule}", hint), override.value
    for key, field in value.fields.items():
        yield from _check_overridden_value(f"{path}.{key}", field)


def _get_override_hint(overridden: Value, effective: Value) -> str:
    """Return the fix if `effective` is from a lower layer than `overridden`, and an empty string otherwise."""
    if effective.origin.layer is Layer.BUILT_IN:
        if overridden.origin.layer is Layer.BASE:
            return "Set it in the workflow."
        return "Remove it, or write another value."
    if effective.origin.layer is Layer.BASE and overridden.origin.layer is Layer.WORKFLOW:
        return "Remove it from the base file, and set it in the workflows that need it."
    return ""


def _check_unused_settings(options: IgnoredValueOptions, context: LintContext) -> LintResults:
    """Report each entry of `step.unused` that satisfies `_should_report_unused`."""
    for workflow in context.workflows:
        for step in workflow.walk():
            for setting in step.unused:
                if _should_report_unused(options, setting, step):
                    text = f"{quote_code(setting.key)} has no effect. {setting.note}"
                    location = FindingLocation(setting.value.error_span, workflow, step, setting.key.partition(".")[0])
                    yield build_info(text, "Correct it, or remove it."), location


def _should_report_unused(options: IgnoredValueOptions, setting: NamedValue, step: Step) -> bool:
    """Return whether `setting` is set on an enabled `step`, not harmless, and has no explicit sibling toggle."""
    if step.is_disabled or setting.key in options.harmless_keys or not is_set_on_step(setting.value):
        return False
    block_path = setting.key.split(".")[:-1]
    if not block_path or options.toggle_key is None:
        return True
    toggle = get_value_at(step.values, block_path[0], *block_path[1:], options.toggle_key)
    return toggle.origin.span is None
