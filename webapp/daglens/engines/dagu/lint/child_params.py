"""Pairs each call with the parameters that it passes and those that the called workflow declares."""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from daglens.analysis.call_graph import Call, iter_calls
from daglens.analysis.lint.context import LintContext
from daglens.analysis.lint.finding import FindingLocation
from daglens.resolver.model import Workflow
from daglens.resolver.problems import filter_errors
from daglens.resolver.values import get_value_at

from ..declared_params import DeclaredParams
from ..params import list_passed_param_names


class CallParams(NamedTuple):
    """A call of `child`. `passed_names` has None for each positional value."""

    call: Call
    child: Workflow
    passed_names: list[str | None]
    declared_params: DeclaredParams

    @property
    def location(self) -> FindingLocation:
        """The location of the step's `params`, or of the called name if it has none."""
        step = self.call.step
        key = "params" if self.passed_names else "call"
        return FindingLocation(step.values[key].error_span, self.call.source, step, key)


def iter_call_params(context: LintContext) -> Iterator[CallParams]:
    """Yield the calls of workflows that load. A model supplies the parameters of a tool, so those are omitted."""
    get_declared_params = cache(partial(DeclaredParams.from_workflow, sources=context.project.sources))
    get_passed_names = cache(lambda step: list_passed_param_names(get_value_at(step.values, "params")))
    for call in iter_calls(context.project, context.workflows):
        if call.step.child and call.target and not filter_errors(call.target.problems):
            yield CallParams(call, call.target, get_passed_names(call.step), get_declared_params(call.target))
