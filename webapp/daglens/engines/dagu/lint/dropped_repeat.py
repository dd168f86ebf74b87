"""Finds a `repeat_policy` that does not repeat, or that repeats despite `repeat: false`."""

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import ABSENT, Value

_DROPPED_MESSAGE = build_warning(
    "With no `repeat`, `condition` or `exit_code`, Dagu drops this `repeat_policy`, so the step runs once.",
    "Add `repeat: true` to repeat while the step succeeds, or a `condition`.",
)
_STILL_REPEATS_MESSAGE = build_warning(
    "`repeat: false` counts as not set, so the `condition` or `exit_code` beside it still makes the step repeat.",
    "To run the step once, write `repeat_policy: {}`.",
)


def _check_workflows(context: LintContext) -> LintResults:
    return context.check_step_values(context.workflows, ["repeat_policy"], _check_policy)


def _check_policy(key: str, policy: Value) -> ValueResults:
    """Yield findings for a `policy` dropped for lack of `repeat`, and for an ineffective `repeat: false`."""
    dropped_policy = _find_dropped_policy(policy)
    if dropped_policy.fields and "repeat" not in dropped_policy.fields:
        yield _DROPPED_MESSAGE, dropped_policy
    repeat_mode = policy.get("repeat")
    if not repeat_mode.origin.span:
        for override in repeat_mode.overrides:
            if override.value.data is False:
                yield _STILL_REPEATS_MESSAGE, override.value


def _find_dropped_policy(policy: Value) -> Value:
    """Return the written block that Dagu replaced with the null `policy`, or `ABSENT` if there is none."""
    if policy.data is None:
        for override in policy.overrides:
            if override.value.origin == policy.origin:
                return override.value
    return ABSENT


RULE = LintRule("dropped-repeat", "A `repeat_policy` that has no effect", _check_workflows)
