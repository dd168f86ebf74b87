"""Finds a calendar file that a schedule uses and that is not understood, so that its runs are unknown."""

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_info
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import ABSENT

from ..calendars import list_calendar_errors

_MESSAGE = "DAG Lens cannot read this calendar, so the runs that depend on it are unknown."


def _check_workflows(context: LintContext) -> LintResults:
    for workflow in context.workflows:
        names = [entry.get("calendar").text for entry in workflow.values.get("schedule.options", ABSENT).items]
        for name in filter(None, dict.fromkeys([workflow.values.get("calendar", ABSENT).text, *names])):
            for error in list_calendar_errors(name, workflow, context.project.sources):
                yield build_info(_MESSAGE, error.reason), FindingLocation(error.span, workflow, None, "calendar")


RULE = LintRule("unreadable-calendar", "A calendar file with a value that is not understood", _check_workflows)
