"""Finds an empty `retryableStatusCodes`, which widens the set of retried statuses instead of emptying it."""

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import Value

_MESSAGE = build_warning(
    "An empty `retryableStatusCodes` does not stop retries: the module retries 429 and every status from 500 up.",
    "List the statuses to retry, or write `maxAttempts: 0` for no retries.",
)


def _check_pipelines(context: LintContext) -> LintResults:
    return context.check_step_values(context.workflows, ["retry"], _check_retry)


def _check_retry(key: str, retry: Value) -> ValueResults:
    """Report an empty `retryableStatusCodes` list if `retry` has a non-zero `maxAttempts`."""
    status_codes = retry.get("retryableStatusCodes")
    if status_codes.data == [] and retry.get("maxAttempts").data:
        yield _MESSAGE, status_codes


RULE = LintRule("empty-status-list", "An empty `retryableStatusCodes`", _check_pipelines)
