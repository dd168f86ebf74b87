"""Finds a run whose worst case is longer than the interval of its schedule.

Dagu drops a cron start while the workflow is running. An unbounded run is too common to report.
"""

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_warning
from daglens.analysis.schedule.intervals import find_exceeded_interval
from daglens.resolver.durations import format_worst_case
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import ABSENT

_HINT = (
    "Lower the timeouts or retries, set the workflow's `timeout_sec`, or start it less often. "
    "`overlap_policy` and `max_active_runs` do not queue these starts."
)


def _check_workflows(context: LintContext) -> LintResults:
    project = context.project
    for workflow in context.workflows:
        # A `stop` entry ends a run before its worst case.
        if not workflow.schedule or workflow.values.get("schedule.stop", ABSENT).items:
            continue
        interval = find_exceeded_interval(project, workflow)
        if interval and (duration := project.get_duration(workflow)):
            message = (
                f"A run can take {format_worst_case(duration.seconds)}, longer than its {interval.name}. "
                "Dagu drops each start that falls during a run."
            )
            location = FindingLocation(workflow.values["schedule"].error_span, workflow, None, "schedule")
            yield build_warning(message, _HINT), location


RULE = LintRule("dropped-start", "A run that can outlast the interval of its schedule", _check_workflows)
