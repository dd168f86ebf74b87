"""Finds a secret that no step gets, because another step has a `secrets` list."""

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.problems import quote_code
from daglens.resolver.values import ABSENT, Layer

from ..environment import has_step_secrets


def _check_workflows(context: LintContext) -> LintResults:
    for workflow in context.workflows:
        if "secrets" not in workflow.values or not has_step_secrets(workflow):
            continue
        listed_names = {name.text for step in workflow.walk() for name in step.values.get("secrets", ABSENT).items}
        for secret in workflow.values["secrets"].items:
            name = secret.get("name")
            if name.text not in listed_names and name.origin.layer is not Layer.BASE:
                text = f"No step gets {quote_code(name.text)}: once one has `secrets`, each gets only what it lists."
                location = FindingLocation(name.error_span, workflow, None, "secrets")
                yield build_warning(text, "Add it to the `secrets` of the steps that read it."), location


RULE = LintRule("withheld-secret", "A secret that no step lists, while some step has `secrets`", _check_workflows)
