"""The handlers that workflows inherit unchanged from a base file, which lists and counts show once."""

from collections.abc import Iterable
from typing import NamedTuple

from daglens.resolver.model import HANDLER_KEY_PREFIX, Step, Workflow
from daglens.resolver.values import Span


class StepCounts(NamedTuple):
    """The number of steps of some workflows, and of the distinct handlers that they inherit."""

    steps: int
    inherited_handlers: int


def get_inherited_span(step: Step, workflow: Workflow) -> Span | None:
    """Return the span of `step` in a base file if it is, or is inside, a handler that `workflow` inherits."""
    span = step.origin.span
    is_inherited = span is not None and span.file in workflow.bases and step.key.startswith(HANDLER_KEY_PREFIX)
    return span if is_inherited else None


def count_own_steps(workflow: Workflow) -> int:
    """Return the number of steps of `workflow`, with body steps and its own handlers."""
    if not (workflow.bases and workflow.handlers):
        return len(workflow.steps_by_key)
    return sum(not get_inherited_span(step, workflow) for step in workflow.walk())


def count_steps(workflows: Iterable[Workflow]) -> StepCounts:
    """Count the own steps of `workflows`, and the handlers that they inherit."""
    step_count = 0
    handler_spans: set[Span | None] = set()
    for workflow in workflows:
        step_count += count_own_steps(workflow)
        handler_spans.update(get_inherited_span(handler, workflow) for handler in workflow.handlers.values())
    return StepCounts(step_count, len(handler_spans - {None}))
