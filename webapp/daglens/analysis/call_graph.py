"""The calls between the workflows of a project."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from daglens.resolver.model import HANDLER_KEY_PREFIX, Step, SubworkflowRef, Workflow
from daglens.resolver.project import Project
from daglens.resolver.values import Span

from .inherited_handlers import get_inherited_span


class Call(NamedTuple):
    """The call `ref` by `step` of the workflow `source`. `target` is None if the name is unresolved.

    `inherited_span` locates the step in a base file if it belongs to an inherited handler. A workflow does not run
    such a handler when it is itself called.
    """

    source: Workflow
    step: Step
    ref: SubworkflowRef
    target: Workflow | None
    inherited_span: Span | None

    @property
    def event(self) -> str:
        """The event of the handler that makes the call, or "" if a regular step makes it."""
        key, _, _ = self.step.key.partition("/")
        event = key.removeprefix(HANDLER_KEY_PREFIX)
        return event if event != key and event in self.source.handlers else ""


def iter_calls(project: Project, workflows: Iterable[Workflow]) -> Iterator[Call]:
    """Yield one call for each child of each step of `workflows`, which belong to `project`."""
    for workflow in workflows:
        for step in workflow.walk():
            for ref in step.children:
                target = project.workflows_by_id.get(ref.workflow or "")
                yield Call(workflow, step, ref, target, get_inherited_span(step, workflow))


class CallerIndex:
    """Finds the callers of the workflows of `project`."""

    def __init__(self, project: Project) -> None:
        self._calls_by_target: defaultdict[Workflow, list[Call]] = defaultdict(list)
        for call in iter_calls(project, project.workflows):
            if call.target:
                self._calls_by_target[call.target].append(call)

    def find_calls_leading_to(self, workflows: Iterable[Workflow]) -> list[Call]:
        """Return the calls through which a run can reach one of `workflows`, nearest first."""
        pending_workflows = list(dict.fromkeys(workflows))
        visited_workflows = set(pending_workflows)
        calls = []
        for workflow in pending_workflows:  # The list grows during the loop.
            for call in self._calls_by_target.get(workflow, ()):
                calls.append(call)
                if not call.inherited_span and call.source not in visited_workflows:
                    visited_workflows.add(call.source)
                    pending_workflows.append(call.source)
        return calls
