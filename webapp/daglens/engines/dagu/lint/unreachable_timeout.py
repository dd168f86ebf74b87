"""Finds a step's `timeout_sec` that is longer than the workflow's, which therefore always passes first."""

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_warning
from daglens.resolver.explanation import format_duration
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import Layer

from ..policy_numbers import get_timeout_seconds


def _check_workflows(context: LintContext) -> LintResults:
    for workflow in context.workflows:
        run_seconds = get_timeout_seconds(workflow.values)
        if not run_seconds:
            continue
        for step in workflow.steps:
            step_seconds = get_timeout_seconds(step.values)
            # A generous default in the base file is not a mistake in a workflow that sets a tighter limit.
            if step_seconds > run_seconds and step.values["timeout_sec"].origin.layer is not Layer.BASE:
                message = build_warning(
                    f"A step may take {format_duration(step_seconds)}, but the workflow's `timeout_sec` stops the "
                    f"whole run after {format_duration(run_seconds)}.",
                    "Raise the workflow's `timeout_sec`, or lower the step's.",
                )
                yield message, FindingLocation(step.values["timeout_sec"].error_span, workflow, step, "timeout_sec")


RULE = LintRule("unreachable-timeout", "A step's timeout that is longer than its workflow's", _check_workflows)
