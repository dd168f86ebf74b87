"""Finds a call that omits a parameter which the called workflow requires."""

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.problems import format_list, quote_code

from .child_params import CallParams, iter_call_params


def _check_workflows(context: LintContext) -> LintResults:
    for params in filter(_has_only_known_names, iter_call_params(context)):
        if names := [name for name in params.declared_params.required_names if name not in params.passed_names]:
            text = (
                f"{quote_code(params.child.name)} requires {format_list(names, 'and')}, which this call does not pass."
            )
            hint = "Add each name to the `params` of the call, or give it a `default` in that workflow."
            yield build_warning(text, hint), params.location


def _has_only_known_names(params: CallParams) -> bool:
    """Return False if a positional value, a reference or a `parallel` item may supply any parameter."""
    if not params.passed_names:
        return "parallel" not in params.call.step.values
    return all(name and "$" not in name for name in params.passed_names)


RULE = LintRule("missing-param", "A call that omits a required parameter", _check_workflows)
