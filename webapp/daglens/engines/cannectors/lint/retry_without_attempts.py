"""Finds a `retry` block without `maxAttempts`, which disables retries."""

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import Value

_MESSAGE = build_warning(
    "This `retry` has no `maxAttempts`, which disables retries: a failed request is not retried.",
    "Add `maxAttempts: 3`, or `maxAttempts: 0` if that is intended.",
)


def _check_pipelines(context: LintContext) -> LintResults:
    return context.check_step_values(context.workflows, ["retry"], _check_retry)


def _check_retry(key: str, retry: Value) -> ValueResults:
    if retry.origin.span and not retry.get("maxAttempts").origin.span:
        yield _MESSAGE, retry


RULE = LintRule("retry-without-attempts", "A `retry` without `maxAttempts`", _check_pipelines)
