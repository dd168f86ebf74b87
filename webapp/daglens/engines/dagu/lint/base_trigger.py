"""Finds `watch` or `disabled` in a base file, from where it applies to every workflow."""

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import Layer, Value

_TEXTS_BY_KEY = {
    "disabled": "`disabled` in a base file stops new runs of every workflow that does not override it.",
    "watch": "`watch` in a base file makes each arriving file start every workflow that has no `watch` of its own.",
}


def _check_workflows(context: LintContext) -> LintResults:
    return context.check_root_values(context.workflows, _TEXTS_BY_KEY, _check_trigger)


def _check_trigger(key: str, value: Value) -> ValueResults:
    if value.data and value.fields.get("path", value).origin.layer is Layer.BASE:
        yield build_warning(_TEXTS_BY_KEY[key], "Move it to the workflows that it is meant for."), value


RULE = LintRule("base-trigger", "`watch` or `disabled` in a base file", _check_workflows)
