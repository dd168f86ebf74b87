"""Finds a root `sandbox` beside a root `ssh`, which turns plain steps into `ssh` steps."""

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import Step
from daglens.resolver.values import ABSENT, Layer

_MESSAGE = build_warning(
    "The root `ssh` makes plain steps `ssh` steps, so they run on that host, outside this `sandbox`.",
    "Move the connection to the steps that need it, with `action: ssh.run`.",
)


def _check_workflows(context: LintContext) -> LintResults:
    for workflow in context.workflows:
        sandbox = workflow.values.get("sandbox", ABSENT)
        if sandbox.data and "ssh" in workflow.values and any(map(_is_retyped, workflow.walk())):
            yield _MESSAGE, FindingLocation(sandbox.error_span, workflow, None, "sandbox")


def _is_retyped(step: Step) -> bool:
    step_type = step.values.get("type", ABSENT)
    return step_type.text == "ssh" and step_type.origin.layer not in (Layer.CALL_SITE, Layer.TEMPLATE)


RULE = LintRule("bypassed-sandbox", "A root `sandbox` that has no effect because of a root `ssh`", _check_workflows)
