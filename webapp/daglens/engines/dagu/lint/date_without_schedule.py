"""Finds a date that needs the previous or the next scheduled start, in a workflow without a recurring one."""

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import Value

_INTERVAL_POINTS = ("interval_start", "next_scheduled_at")
_MESSAGE = build_warning(
    "This date needs the previous or the next scheduled start, but the workflow has no cron schedule.",
    "Add a `schedule`, or count from `scheduled_at`.",
)


def _check_workflows(context: LintContext) -> LintResults:
    # A cron expression has spaces, and the timestamp of a one-time start has none.
    workflows = [workflow for workflow in context.workflows if not any(" " in start for start in workflow.schedule)]
    return context.check_root_values(workflows, ["dates"], _check_dates)


def _check_dates(key: str, dates: Value) -> ValueResults:
    for date in dates.fields.values():
        if "each" in date.fields or date.get("from").text in _INTERVAL_POINTS:
            yield _MESSAGE, date


RULE = LintRule("date-without-schedule", "A date that needs a cron schedule, without one", _check_workflows)
