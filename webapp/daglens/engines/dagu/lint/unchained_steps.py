"""Finds a `chain` whose steps are written as a map, which Dagu does not chain."""

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import Step, Workflow

_MESSAGE = build_warning(
    "The workflow is a `chain`, but steps written as a map are never chained: they run in parallel.",
    "Write `steps` as a list, in the order in which they should run.",
)


def is_map_entry(step: Step, workflow: Workflow) -> bool:
    """Return True if `step` is written under its name in a map of steps. A handler is not."""
    return step.origin.key is not None and step not in workflow.handlers.values()


def _check_workflows(context: LintContext) -> LintResults:
    """Yield a finding for each `chain` workflow that has two or more steps written as a map."""
    for workflow in context.workflows:
        steps = workflow.steps
        if workflow.values["type"].text == "chain" and len(steps) > 1 and is_map_entry(steps[0], workflow):
            first_span = min((step.origin.span for step in steps if step.origin.span), default=None)
            yield _MESSAGE, FindingLocation(first_span, workflow, None, "type")


RULE = LintRule("unchained-steps", "A chain whose steps are a map", _check_workflows)
