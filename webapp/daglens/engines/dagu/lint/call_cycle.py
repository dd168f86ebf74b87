"""Finds workflows that call one another in a cycle."""

from functools import cache

from daglens.analysis.call_graph import Call, iter_calls
from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, LintMessage, build_info, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.topology import build_child_map, find_cycles
from daglens.resolver.values import get_value_at

from ..parallel import FAN_OUT_KEYS

_MAX_LISTED_WORKFLOWS = 8
#: The events whose handlers run even if nothing fails.
_UNCONDITIONAL_EVENTS = ("", "init", "success", "exit")
_ENDLESS_HINT = "Remove one of the calls, or give it `preconditions` that end the recursion."
_CONDITIONAL_HINT = "Check that a condition on the way stops holding, because nothing else ends the recursion."


def _check_workflows(context: LintContext) -> LintResults:
    get_conditional_steps = cache(_find_conditional_steps)
    calls = list(filter(_is_child_run, iter_calls(context.project, context.workflows)))
    unconditional_calls = [call for call in calls if call.step not in get_conditional_steps(call.source)]
    reported_workflows: set[Workflow] = set()
    for cycle in find_cycles(unconditional_calls):
        reported_workflows.update(call.source for call in cycle)
        text = f"{_describe_cycle(cycle)} with no condition, so only a failure ends the recursion."
        yield from _report_cycle(cycle, build_warning(text, _ENDLESS_HINT))
    # A workflow that calls itself under a condition is a deliberate loop.
    for cycle in find_cycles([call for call in calls if call.target is not call.source]):
        if reported_workflows.isdisjoint(call.source for call in cycle):
            yield from _report_cycle(cycle, build_info(f"{_describe_cycle(cycle)}.", _CONDITIONAL_HINT))


def _report_cycle(cycle: list[Call], message: LintMessage) -> LintResults:
    for call in cycle:
        yield message, FindingLocation(call.step.values["call"].error_span, call.source, call.step, "call")


def _is_child_run(call: Call) -> bool:
    """Return whether a successful run of the caller, when it is itself a child, can make `call` without a model."""
    return bool(call.target and call.step.child) and not call.inherited_span and call.event in _UNCONDITIONAL_EVENTS


def _find_conditional_steps(workflow: Workflow) -> set[Step]:
    """Return the steps that a precondition, an empty list of items or a person can keep from running."""
    if get_value_at(workflow.values, "preconditions").data:
        return set(workflow.walk())
    successors = build_child_map(workflow.edges)
    pending_steps = [step for step in workflow.walk() if _has_own_condition(step)]
    steps = set(pending_steps)
    for step in pending_steps:  # The list grows during the loop.
        new_steps = {*successors.get(step, ()), *step.body} - steps
        steps |= new_steps
        pending_steps += new_steps
    return steps


def _has_own_condition(step: Step) -> bool:
    has_computed_items = any(get_value_at(step.values, key, "items").text for key in FAN_OUT_KEYS)
    return has_computed_items or "approval" in step.values or bool(get_value_at(step.values, "preconditions").data)


def _describe_cycle(cycle: list[Call]) -> str:
    names = [quote_code(call.source.name) for call in cycle]
    if len(names) == 1:
        return f"{names[0]} calls itself"
    omitted_names = ["…"] if len(names) > _MAX_LISTED_WORKFLOWS else []
    path = " → ".join([*names[:_MAX_LISTED_WORKFLOWS], *omitted_names, names[0]])
    return f"The calls {path} form a cycle"


RULE = LintRule("call-cycle", "Workflows that call one another in a cycle", _check_workflows)
