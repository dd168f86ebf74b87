"""Finds an `@every` schedule whose times move from day to day, because it counts from the Unix epoch."""

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import build_info
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.problems import quote_code
from daglens.resolver.values import Value

from ..go_format import parse_go_duration

_SECONDS_PER_DAY = 86_400


def _check_workflows(context: LintContext) -> LintResults:
    return context.check_root_values(context.workflows, ["schedule"], _check_schedule)


def _check_schedule(key: str, schedule: Value) -> ValueResults:
    for entry in schedule.items:
        seconds = parse_go_duration(entry.text.removeprefix("@every ")) if entry.text.startswith("@every ") else None
        if seconds and _SECONDS_PER_DAY % seconds and seconds % _SECONDS_PER_DAY:
            text = (
                f"{quote_code(entry.text)} counts from 1970-01-01 00:00 UTC, not from midnight or the last run, "
                "so its times differ from day to day."
            )
            yield build_info(text, "For the same times each day, write a cron expression."), entry


RULE = LintRule("epoch-interval", "An `@every` interval that does not divide a day", _check_workflows)
