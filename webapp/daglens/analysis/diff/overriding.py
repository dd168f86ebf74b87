"""Finds the steps that an edit does not affect, because they or their workflow override the edited value."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from daglens.resolver.model import Step, Workflow
from daglens.resolver.values import Fields, Layer, Span, Value

from .model import Cause, CauseKind, DiffEffect, DiffSide, StepPair, WorkflowPair


def find_overriding_effects(
    causes: Iterable[Cause], workflows: Sequence[WorkflowPair]
) -> dict[Cause, list[DiffEffect]]:
    """Return the steps that override each edit to an inherited value. The edit may still affect some of them."""
    effects_by_cause: defaultdict[Cause, list[DiffEffect]] = defaultdict(list)
    inherited_causes = [
        cause for cause in causes if cause.kind is CauseKind.VALUE and cause.layer is not Layer.CALL_SITE and cause.span
    ]
    for side in DiffSide:
        finder = _OverrideFinder(side, [cause for cause in inherited_causes if cause.side is side])
        for pair in workflows:
            if not (pair.old and pair.new):
                continue
            workflow = pair.new if side is DiffSide.NEW else pair.old
            for cause, steps in finder.find_overriding_steps(workflow, pair.steps).items():
                effects_by_cause[cause].append(DiffEffect(pair, steps))
    return effects_by_cause


class _OverrideFinder:
    """Searches the overridden values of the version `side` for the values that `causes` edited."""

    def __init__(self, side: DiffSide, causes: list[Cause]) -> None:
        self._side = side
        self._cause_by_end = {_get_end_position(cause.span): cause for cause in causes}
        self._files = {cause.span.file for cause in causes if cause.span}
        self._keys = {cause.key.partition(".")[0] for cause in causes}
        self._has_input_edit = any(cause.custom_type_name for cause in causes)
        self._causes_by_overridden_span: dict[Span | None, list[Cause]] = {}

    def find_overriding_steps(self, workflow: Workflow, pairs: Sequence[StepPair]) -> dict[Cause, list[StepPair]]:
        """Return the `pairs` that override each cause. The list is empty if only a root setting overrides it."""
        if self._files.isdisjoint(workflow.files):
            return {}
        strategy = workflow.engine.get_diff_strategy()
        variables = {} if self._keys.isdisjoint(strategy.variable_keys) else strategy.resolve_variables(workflow)
        steps_by_cause: dict[Cause, list[StepPair]] = {cause: [] for cause in self._search_fields(workflow.values)}
        matched_pairs = [pair for pair in pairs if pair.old and pair.new]
        for pair in matched_pairs:
            step = pair.new if self._side is DiffSide.NEW else pair.old
            assert step
            causes = self._search_step(step)
            if step in variables:
                causes += self._search_overrides(variables[step].values())
            for cause in causes:
                steps_by_cause.setdefault(cause, []).append(pair)
        for cause in self._search_overrides(variables.get(None, {}).values()):
            steps_by_cause[cause] = matched_pairs
        return steps_by_cause

    def _search_step(self, step: Step) -> list[Cause]:
        """Return the causes found in the values of `step` and, if an input was edited, in its expansion inputs."""
        causes = self._search_fields(step.values)
        if self._has_input_edit:
            for expansion in step.expansions:
                causes += self._search_fields(expansion.inputs.fields)
        return causes

    def _search_fields(self, fields: Fields) -> list[Cause]:
        """Return the causes found in the entries of `fields` whose key is in `self._keys`."""
        causes = []
        for key in self._keys.intersection(fields):
            causes += self._search_overrides(fields[key].walk())
        return causes

    def _search_overrides(self, values: Iterable[Value]) -> list[Cause]:
        """Return the causes whose edit is inside a value that one of `values` overrides."""
        causes = []
        for value in values:
            for override in value.overrides:
                span = override.value.origin.span
                if span not in self._causes_by_overridden_span:
                    positions = {_get_end_position(node.origin.span) for node in override.value.walk()}
                    edited_positions = positions & self._cause_by_end.keys()
                    self._causes_by_overridden_span[span] = [self._cause_by_end[end] for end in edited_positions]
                causes += self._causes_by_overridden_span[span]
        return causes


def _get_end_position(span: Span | None) -> tuple[str, int, int] | None:
    """Return the end of `span`. It identifies a value, whereas the span of a cause may start at a later line."""
    return (span.file, span.end_line, span.end_column) if span else None
