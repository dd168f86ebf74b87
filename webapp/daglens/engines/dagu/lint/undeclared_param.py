"""Finds a call that passes a parameter which the called workflow does not declare."""

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.problems import format_list, quote_code

from .child_params import iter_call_params


def _check_workflows(context: LintContext) -> LintResults:
    for params in iter_call_params(context):
        literal_names = [name for name in params.passed_names if name and "$" not in name]
        if names := [name for name in literal_names if not params.declared_params.admits_name(name)]:
            text = (
                f"{quote_code(params.child.name)} does not declare {format_list(names)}, so Dagu refuses to start it."
            )
            yield build_warning(text, "Add each name to the `params` of that workflow."), params.location


RULE = LintRule("undeclared-param", "A parameter that the called workflow does not declare", _check_workflows)
