"""Finds a negative `limit` in a retry or repeat policy, which Dagu holds as 0."""

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import build_info, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import Value

_MESSAGES_BY_KEY = {
    "retry_policy": build_warning("A negative retry `limit` means no retries.", "Write the number of retries."),
    "repeat_policy": build_info("A negative repeat `limit` means no limit.", "Write a positive one, or remove it."),
}


def _check_workflows(context: LintContext) -> LintResults:
    return context.check_step_values(context.workflows, _MESSAGES_BY_KEY, _check_policy)


def _check_policy(key: str, policy: Value) -> ValueResults:
    limit = policy.get("limit")
    if any(type(override.value.data) is int and override.value.data < 0 for override in limit.overrides):
        yield _MESSAGES_BY_KEY[key], limit


RULE = LintRule("negative-limit", "A negative retry or repeat `limit`", _check_workflows)
