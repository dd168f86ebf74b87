"""Attributes each consequence of a workflow's change, as its engine states it, to one cause of the diff."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from daglens.resolver.diff_rules import Consequence, WorkflowChange
from daglens.resolver.model import Step
from daglens.resolver.project import Project

from .duration_diff import describe_duration_change
from .model import AffectedSteps, Cause, DiffEffect, StepPair, WorkflowPair

#: For one workflow. Each is compared with all of its edits.
_MAX_CONSEQUENCES = 20
#: The workflows that have each consequence, by its text.
WorkflowsByConsequence = dict[str, list[WorkflowPair]]


def find_consequences(
    old: Project,
    new: Project,
    causes: Sequence[Cause],
    step_pairs: Mapping[Step, StepPair],
    find_calling_steps: Callable[[Cause], AffectedSteps],
) -> dict[Cause, WorkflowsByConsequence]:
    """Return the consequences of those `causes` that have any. A workflow that fails to load has none."""
    effects_by_workflow: defaultdict[WorkflowPair, list[tuple[Cause, DiffEffect]]] = defaultdict(list)
    for cause in causes:
        for effect in cause.effects:
            if not cause.failures:
                effects_by_workflow[effect.workflow].append((cause, effect))
    consequences: dict[Cause, WorkflowsByConsequence] = {}
    duration_causes: dict[Cause, None] = {}
    for pair, effects in effects_by_workflow.items():
        if not (pair.old and pair.new) or pair.errors or pair.old.engine.family != pair.new.engine.family:
            continue
        old_step_by_new = {step.new: step.old for step in pair.steps if step.old and step.new}
        change = WorkflowChange(old, pair.old, new, pair.new, old_step_by_new)
        own_consequences = pair.strategy.list_consequences(change)[:_MAX_CONSEQUENCES]
        duration_text = describe_duration_change(old, new, pair)
        if duration_text:
            own_consequences.append(Consequence(duration_text, pair.strategy.duration_fields))
        for consequence in own_consequences:
            steps = {step_pairs[step] for step in consequence.steps}
            scores = [_score_effect(effect, consequence, steps) for _, effect in effects]
            cause, _ = effects[scores.index(max(scores))]
            consequences.setdefault(cause, {}).setdefault(consequence.text, []).append(pair)
            if consequence.text is duration_text:
                duration_causes[cause] = None
    # The worst case of an unedited caller follows that of the workflow that it calls.
    visited_pairs = set(effects_by_workflow)
    for cause in duration_causes:
        for caller in find_calling_steps(cause):
            if caller not in visited_pairs and (text := describe_duration_change(old, new, caller)):
                consequences[cause].setdefault(text, []).append(caller)
            visited_pairs.add(caller)
    return consequences


def _score_effect(effect: DiffEffect, consequence: Consequence, steps: set[StepPair]) -> int:
    """Return how well `effect` explains `consequence`, which is about `steps`."""
    if effect.change and effect.change.field not in consequence.fields:
        return 0
    return 2 * bool(effect.change) + (not steps.isdisjoint(effect.steps))
