"""Compares two versions of one workflow: its root settings, steps and edges."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from daglens.resolver.diff_rules import (
    NAME_FIELD,
    STRICT_RULES,
    DiffStrategy,
    ValueChange,
    WorkflowComparison,
    WorkflowVersion,
)
from daglens.resolver.model import Step, Workflow
from daglens.resolver.project import Project
from daglens.resolver.values import Value

from .edge_diff import diff_edges
from .model import INPUT_PREFIX, DiffStatus, StepPair, WorkflowPair
from .step_matching import match_steps
from .value_diff import FieldDiffer, diff_values, has_written_value


class WorkflowDiffer:
    """Compares the workflows of the projects `old` and `new`, and records the pair of each step in `step_pairs`."""

    def __init__(self, old: Project, new: Project, step_pairs: dict[Step, StepPair]) -> None:
        self._old_sources, self._new_sources = old.sources, new.sources
        self._step_pairs = step_pairs
        self._field_differ = FieldDiffer()

    def diff_workflow(self, pair: WorkflowPair) -> None:
        """Set `pair.steps` and `pair.changes`."""
        old, new = pair.old, pair.new
        old_step_by_new = match_steps(old, new) if old and new else {}
        pair.steps = self._build_step_pairs(old, new, old_step_by_new)
        if not (old and new):
            self._assign_all_edges(pair)
            return
        setting_changes = self._diff_root_settings(old, new)
        comparison = pair.strategy.create_comparison(
            WorkflowVersion(old, self._old_sources),
            WorkflowVersion(new, self._new_sources),
            old_step_by_new,
            setting_changes,
        )
        pair.changes = [*setting_changes, *comparison.root_changes]
        step_differ = _StepDiffer(pair.strategy, comparison, self._field_differ)
        for step_pair in pair.steps:
            if step_pair.old and step_pair.new:
                step_differ.diff_step(step_pair, step_pair.old, step_pair.new)
        for step_pair, change in diff_edges(old, new, self._step_pairs, pair.strategy.order_field):
            step_pair.own_changes = [*step_pair.own_changes, change]
            step_pair.status = DiffStatus.CHANGED

    def _build_step_pairs(
        self, old: Workflow | None, new: Workflow | None, old_step_by_new: Mapping[Step, Step]
    ) -> list[StepPair]:
        """Return the pairs in the order of `new`, with each removed step after its predecessor in `old`."""
        pairs = []
        if new:
            for step in new.walk():
                old_step = old_step_by_new.get(step)
                pair = StepPair(old_step, step, DiffStatus.SAME if old_step else DiffStatus.ADDED)
                self._step_pairs[old_step or step] = self._step_pairs[step] = pair
                pairs.append(pair)
        if old is None or len(old_step_by_new) == len(old.steps_by_key):
            return pairs
        removed_by_predecessor = self._build_removed_pairs(old, set(old_step_by_new.values()))
        ordered_pairs = list(removed_by_predecessor.get(None, ()))
        for pair in pairs:
            ordered_pairs += (pair, *removed_by_predecessor.get(pair, ()))
        return ordered_pairs

    def _build_removed_pairs(self, old: Workflow, matched_steps: set[Step]) -> dict[StepPair | None, list[StepPair]]:
        """Return the pairs of the removed steps, grouped by the last matched step before them."""
        removed_by_predecessor: dict[StepPair | None, list[StepPair]] = defaultdict(list)
        predecessor = None
        for step in old.walk():
            if step in matched_steps:
                predecessor = self._step_pairs[step]
            else:
                self._step_pairs[step] = StepPair(step, None, DiffStatus.REMOVED)
                removed_by_predecessor[predecessor].append(self._step_pairs[step])
        return removed_by_predecessor

    def _assign_all_edges(self, pair: WorkflowPair) -> None:
        """Record every edge of a workflow that only one version has as added or removed."""
        edges_by_target = defaultdict(list)
        for edge in pair.workflow.edges:
            edges_by_target[self._step_pairs[edge.target]].append(edge)
        for target, edges in edges_by_target.items():
            if pair.new:
                target.edges_added = edges
            else:
                target.edges_removed = edges

    def _diff_root_settings(self, old: Workflow, new: Workflow) -> list[ValueChange]:
        """Diff the root values and unknown keys of `old` and `new`, omitting derived keys with no written value."""
        strategy = new.engine.get_diff_strategy()
        changes = self._field_differ.diff_fields(old.values, new.values, strategy.root_rules)
        changes += self._field_differ.diff_fields(old.unknown, new.unknown, STRICT_RULES)
        derived_keys = strategy.derived_root_keys | old.engine.get_diff_strategy().derived_root_keys
        return [change for change in changes if change.field not in derived_keys or has_written_value(change)]


class _StepDiffer:
    """Compares the matched steps of one workflow."""

    def __init__(self, strategy: DiffStrategy, comparison: WorkflowComparison, field_differ: FieldDiffer) -> None:
        self._strategy, self._comparison, self._field_differ = strategy, comparison, field_differ
        self._shared_field_count = len({change.field for change in comparison.shared_changes})
        self._name_fields = frozenset({NAME_FIELD, strategy.id_key})

    def diff_step(self, pair: StepPair, old: Step, new: Step) -> None:
        """Set the changes and the status of `pair`, whose versions are `old` and `new`."""
        strategy, comparison = self._strategy, self._comparison
        old_settings, new_settings = strategy.get_step_settings(old), strategy.get_step_settings(new)
        changes = self._field_differ.diff_fields(old_settings, new_settings, strategy.step_rules)
        if changes:
            changes = comparison.normalize_changes(old, new, changes)
        if old.unknown or new.unknown:
            changes += self._field_differ.diff_fields(old.unknown, new.unknown, STRICT_RULES)
        variables = comparison.diff_variables(old, new)
        changes += variables.own_changes
        # Inputs matter only through what they render, so they are reported only for a step that changed.
        if changes and old.expansions and new.expansions:
            changes += self._iter_input_changes(old, new)
        changes += variables.referenced_changes
        changes += comparison.get_behavior_changes(new)
        if self._is_renamed(old, new):
            pair.rename_fields = self._name_fields
            changes += self._diff_names(old, new, changes)
        pair.shared_changes, pair.shadowed_fields = comparison.shared_changes, variables.shadowed_fields
        if changes or len(variables.shadowed_fields) < self._shared_field_count:
            pair.own_changes, pair.status = changes, DiffStatus.CHANGED

    def _iter_input_changes(self, old: Step, new: Step) -> Iterator[ValueChange]:
        """Yield the input changes of the expansions that have the same index and name in `old` and `new`."""
        for old_call, new_call in zip(old.expansions, new.expansions, strict=False):
            if old_call.name == new_call.name:
                old_inputs, new_inputs = old_call.inputs.fields, new_call.inputs.fields
                yield from self._field_differ.diff_fields(old_inputs, new_inputs, STRICT_RULES, INPUT_PREFIX)

    def _is_renamed(self, old: Step, new: Step) -> bool:
        """Return True if the explicit name changed, other than to or from an equal generated name."""
        if old.name_origin and old.name == new.name:
            return False
        old_name, new_name = self._strategy.get_explicit_name(old), self._strategy.get_explicit_name(new)
        return old_name != new_name and (old_name or old.name) != (new_name or new.name)

    def _diff_names(self, old: Step, new: Step, changes: list[ValueChange]) -> list[ValueChange]:
        """Return the change of `Step.name`, unless the name comes from a value that is compared as a setting."""
        if old.name_origin and new.name_origin:
            is_reported = old.name_origin.key == new.name_origin.key == self._strategy.id_key
        else:
            is_reported = any(change.field in self._name_fields for change in changes)
        if is_reported:
            return []
        return diff_values(NAME_FIELD, _build_name_value(old), _build_name_value(new), STRICT_RULES)


def _build_name_value(step: Step) -> Value:
    return Value(step.name, step.name_origin or step.origin, (), step.name_fragments)
