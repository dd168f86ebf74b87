"""Finds `params` in a base file, which Dagu still merges but declares unsupported."""

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import FindingLocation, build_info, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import Layer, Value

from ..env import get_assignment_name

_UNSUPPORTED_MESSAGE = build_info(
    "Dagu still merges `params` from a base file, but `dagu validate` warns that they are not supported there.",
    "Move them to the workflows, or into `env` if no run sets them.",
)
_REPLACED_MESSAGE = build_warning(
    "This positional parameter replaces the one at the same position in the base file.", "Give both a name."
)


def _check_workflows(context: LintContext) -> LintResults:
    yield from context.check_root_values(context.workflows, ["params"], _check_positions)
    for workflow in context.workflows:
        for path in workflow.bases:
            for root in context.project.sources[path].documents[:1]:
                if root.get("params").data:
                    yield _UNSUPPORTED_MESSAGE, FindingLocation(root.get("params").error_span, workflow, None, "params")


def _check_positions(key: str, params: Value) -> ValueResults:
    for param in params.items:
        replaces_base_param = any(override.value.origin.layer is Layer.BASE for override in param.overrides)
        if replaces_base_param and get_assignment_name(param).isdecimal():
            yield _REPLACED_MESSAGE, param


RULE = LintRule("base-params", "`params` in a base file", _check_workflows)
