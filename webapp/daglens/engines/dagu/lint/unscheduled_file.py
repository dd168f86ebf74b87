"""Finds a scheduled workflow in a file that the server does not list."""

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.problems import quote_code

from ..discovery import find_reserved_directory, is_test_file
from ..engine import get_profile


def _check_workflows(context: LintContext) -> LintResults:
    for workflow in context.workflows:
        runtime = get_profile(workflow).runtime
        if not workflow.schedule or workflow.id != workflow.file:
            continue
        location = FindingLocation(workflow.values["schedule"].error_span, workflow, None, "schedule")
        if is_test_file(workflow.file, runtime):
            yield (
                build_warning("Dagu takes this file for a test, and never schedules it.", "Rename the file."),
                location,
            )
        elif directory := find_reserved_directory(workflow.file, runtime):
            text = f"Dagu reserves the directory {quote_code(directory)}, and schedules no workflow in it."
            yield build_warning(text, "Move the file, or rename the directory."), location


RULE = LintRule("unscheduled-file", "A schedule in a test file or in a reserved directory", _check_workflows)
