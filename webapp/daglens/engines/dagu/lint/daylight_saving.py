"""Finds a start time that daylight saving skips or repeats."""

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, LintMessage, build_warning
from daglens.analysis.schedule.clock_changes import AffectedStart, find_affected_starts
from daglens.analysis.schedule.descriptions import MONTH_NAMES, format_time_of_day
from daglens.analysis.schedule.time_zones import DEFAULT_TIME_ZONE
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.schedules import CronTrigger

#: A schedule that fires in this many hours of the day is periodic: one start more or fewer does not matter.
_MIN_PERIODIC_HOUR_COUNT = 12


def _check_workflows(context: LintContext) -> LintResults:
    server_time_zone = context.project.time_zone or DEFAULT_TIME_ZONE
    for workflow in context.workflows:
        if not workflow.schedule:
            continue
        for value, trigger, _ in context.project.get_schedule(workflow).active_entries:
            if not isinstance(trigger, CronTrigger) or len(trigger.hours) >= _MIN_PERIODIC_HOUR_COUNT:
                continue
            time_zone = trigger.time_zone or server_time_zone
            if time_zone != DEFAULT_TIME_ZONE and (starts := find_affected_starts(trigger, time_zone)):
                yield _build_message(starts, time_zone), FindingLocation(value.error_span, workflow, None, "schedule")


def _build_message(starts: tuple[AffectedStart, ...], time_zone: str) -> LintMessage:
    effects = [
        f"{'skips' if start.is_skipped else 'repeats'} {format_time_of_day(start.minute_of_day)} on a day in "
        f"{MONTH_NAMES[start.month - 1]}, so the schedule {'does not fire' if start.is_skipped else 'fires twice'}"
        for start in starts
    ]
    return build_warning(
        f"Daylight saving in `{time_zone}` {'. It also '.join(effects)}.",
        "Choose a time outside that hour, or start the expression with `CRON_TZ=UTC`.",
    )


RULE = LintRule("daylight-saving", "A start time that daylight saving skips or repeats", _check_workflows)
