"""Finds the steps that an edit reaches because they call the edited workflow."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from daglens.resolver.model import Step, Workflow
from daglens.resolver.project import Project

from ..call_graph import CallerIndex
from ..inherited_handlers import get_inherited_span
from .model import AffectedSteps, Cause, DiffEffect, DiffStatus, StepPair, WorkflowPair, collect_affected_steps


def attach_broken_callers(workflows: Sequence[WorkflowPair], causes: Mapping[WorkflowPair, Cause]) -> None:
    """Set `callers` on each of `causes`, a removal or a rename, to the steps that still call its workflow."""
    missing_by_id = {pair.old.id: pair for pair in causes if pair.old}
    if not missing_by_id:
        return
    missing_by_name = {pair.old.name: pair for pair in causes if pair.old}
    callers = defaultdict(list)
    for workflow in workflows:
        for pair in workflow.steps:
            if not (pair.new and pair.new.children):
                continue
            old_ids = {child.name: child.workflow or "" for child in pair.old.children} if pair.old else {}
            for name in (child.name for child in pair.new.children if not child.workflow):
                callee = missing_by_id.get(old_ids[name]) if name in old_ids else missing_by_name.get(name)
                if callee:
                    callers[callee].append(DiffEffect(workflow, [pair]))
    for callee, effects in callers.items():
        causes[callee].callers = effects


class CallingStepFinder:
    """Finds calling steps in the diff from `old` to `new`. The mappings have the pairs of both versions."""

    def __init__(
        self, old: Project, new: Project, workflows: Mapping[Workflow, WorkflowPair], steps: Mapping[Step, StepPair]
    ) -> None:
        self._old_index = CallerIndex(old)
        self._new_index = CallerIndex(new)
        self._workflow_pairs = workflows
        self._step_pairs = steps

    def find_calling_steps(self, cause: Cause) -> AffectedSteps:
        """Return the steps that call a workflow that `cause` affects, directly or through others, nearest first.

        It omits the workflows that `cause` affects itself, and those in `cause.callers`.
        """
        broken_callers = [effect.workflow for effect in cause.callers]
        pairs = [*_iter_changed_callees(cause), *broken_callers]
        calls = self._new_index.find_calls_leading_to(pair.new for pair in pairs if pair.new)
        # A file that no longer parses has no workflow that a call of the new version could resolve to.
        unreadable_pairs = [pair for pair in pairs if not pair.new and pair.status is DiffStatus.CHANGED]
        calls += self._old_index.find_calls_leading_to(pair.workflow for pair in unreadable_pairs)
        listed_pairs = set(pairs)
        effects = []
        for call in calls:
            workflow_pair, step_pair = self._workflow_pairs[call.source], self._step_pairs.get(call.step)
            if step_pair and step_pair.new and workflow_pair not in listed_pairs:
                effects.append(DiffEffect(workflow_pair, [step_pair]))
        return collect_affected_steps(effects)


def _iter_changed_callees(cause: Cause) -> Iterator[WorkflowPair]:
    """Yield the workflows that `cause` affects, except in inherited handlers, which a called workflow does not run."""
    for pair, step_pairs in cause.affected_steps.items():
        if not (step_pairs and all(get_inherited_span(step_pair.step, pair.workflow) for step_pair in step_pairs)):
            yield pair
