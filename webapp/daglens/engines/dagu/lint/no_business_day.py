"""Finds a weekend schedule under the built-in `weekdays` calendar, which therefore never fires."""

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import ABSENT

_WEEKEND_DAYS = frozenset({"0", "6", "sat", "sun"})
_MESSAGE = build_warning(
    "This schedule matches only weekends, so with the `weekdays` calendar it never starts a run.",
    "Write this entry as a map with `calendar: none`, or change its days.",
)


def _check_workflows(context: LintContext) -> LintResults:
    for workflow in context.workflows:
        root_calendar = workflow.values.get("calendar", ABSENT).text
        calendars_by_origin = {
            entry.get("expression").origin: entry.get("calendar").text
            for entry in workflow.values.get("schedule.options", ABSENT).items
        }
        for start in workflow.values.get("schedule", ABSENT).items:
            if (calendars_by_origin.get(start.origin) or root_calendar) == "weekdays" and _is_weekend_only(start.text):
                yield _MESSAGE, FindingLocation(start.error_span, workflow, None, "schedule")


def _is_weekend_only(expression: str) -> bool:
    """Return True if the cron `expression` leaves the day of the month open and lists only weekend days."""
    day_fields = expression.lower().split()[-3::2]
    return len(day_fields) == 2 and day_fields[0] in ("*", "?") and _WEEKEND_DAYS.issuperset(day_fields[1].split(","))


RULE = LintRule("no-business-day", "A schedule that never fires on a business day", _check_workflows)
