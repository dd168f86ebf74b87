"""Groups the causes of a diff: identical edits into one entry, and entries with the same reach into one group."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from daglens.resolver.values import Value

from .model import AffectedSteps, Cause, CauseKind, DiffSide
from .project_diff import ProjectDiff
from .value_diff import to_comparison_key

ItemT = TypeVar("ItemT")

#: A longer group is split, so that a format can omit or paginate whole groups.
_MAX_ENTRIES_PER_GROUP = 50
#: From this count, the deletions of one key are one entry even if the deleted values differ.
_MIN_DELETION_COUNT = 4
#: From this count, the added workflows are one entry, and so are the removed ones that no step still calls.
_MIN_WORKFLOW_COUNT = 4
_WHOLE_WORKFLOW_KINDS = (CauseKind.WORKFLOW_ADDED, CauseKind.WORKFLOW_REMOVED)


@dataclass(eq=False)
class EditEntry:
    """One edit, made at the location of each of `causes`."""

    causes: Sequence[Cause]

    @cached_property
    def merged_cause(self) -> Cause:
        """The first of `causes`, with the effects of all."""
        if len(self.causes) == 1:
            return self.causes[0]
        return replace(self.causes[0], effects=[effect for cause in self.causes for effect in cause.effects])

    def list_other_old_values(self) -> list[Value]:
        """Return the distinct old values that differ from that of `merged_cause`. Only a deletion has any."""
        if len(self.causes) < _MIN_DELETION_COUNT:
            return []
        old_values = [cause.old for cause in self.causes if cause.old]
        return [values[0] for values in _group_items(old_values, to_comparison_key)[1:]]


@dataclass(eq=False)
class EditGroup:
    """The `entries` that affect the same steps, and that the same steps override."""

    entries: Sequence[EditEntry]

    @property
    def causes(self) -> list[Cause]:
        """The causes of all entries."""
        return [cause for entry in self.entries for cause in entry.causes]

    @property
    def affected_steps(self) -> AffectedSteps:
        """The steps that each entry affects, by workflow."""
        return self.entries[0].merged_cause.affected_steps


def group_entries(diff: ProjectDiff, entries: Sequence[EditEntry]) -> list[EditGroup]:
    """Return the groups of the `entries` of `diff`, in the order of their first entries."""
    groups = []
    for same_reach in _group_items(entries, lambda entry: _build_reach_key(diff, entry)):
        same_reach.sort(key=_get_position)
        for start in range(0, len(same_reach), _MAX_ENTRIES_PER_GROUP):
            groups.append(EditGroup(same_reach[start : start + _MAX_ENTRIES_PER_GROUP]))
    return groups


def find_entry_overriding_steps(diff: ProjectDiff, entry: EditEntry) -> AffectedSteps:
    """Return the steps that override the value which any cause of `entry` edited."""
    steps_by_workflow: AffectedSteps = {}
    for cause in entry.causes:
        for pair, steps in diff.find_overriding_steps(cause).items():
            steps_by_workflow[pair] = list(dict.fromkeys([*steps_by_workflow.get(pair, ()), *steps]))
    return steps_by_workflow


def _group_items(items: Iterable[ItemT], get_key: Callable[[ItemT], Hashable]) -> list[list[ItemT]]:
    """Return the lists of `items` that have equal keys, in the order of their first items."""
    items_by_key = defaultdict(list)
    for item in items:
        items_by_key[get_key(item)].append(item)
    return list(items_by_key.values())


def merge_identical_causes(causes: Sequence[Cause]) -> list[EditEntry]:
    """Return one entry for each distinct edit among `causes`, in the order of their first causes."""
    entries: list[EditEntry] = []
    for similar_causes in _group_items(causes, _build_edit_key):
        first = similar_causes[0]
        is_deletion = first.kind is CauseKind.VALUE and first.side is DiffSide.OLD
        if first.kind in _WHOLE_WORKFLOW_KINDS and len(similar_causes) < _MIN_WORKFLOW_COUNT:
            entries += (EditEntry([cause]) for cause in similar_causes)
        elif len(similar_causes) == 1 or (is_deletion and len(similar_causes) >= _MIN_DELETION_COUNT):
            entries.append(EditEntry(similar_causes))
        else:
            entries += map(EditEntry, _group_items(similar_causes, lambda cause: _build_value_key(cause.old)))
    index_by_cause = {cause: index for index, cause in enumerate(causes)}
    return sorted(entries, key=lambda entry: index_by_cause[entry.causes[0]])


def _build_edit_key(cause: Cause) -> Hashable:
    """Return a key that is equal for edits that differ only in their locations and old values."""
    if cause.kind is CauseKind.VALUE:
        return cause.layer, cause.side, cause.key, cause.custom_type_name, _build_value_key(cause.new)
    if cause.kind in _WHOLE_WORKFLOW_KINDS and not cause.callers:
        return cause.kind
    if cause.kind not in (CauseKind.STEP_ADDED, CauseKind.STEP_REMOVED, CauseKind.STEP_RENAMED):
        return cause
    effect = cause.effects[0]
    pair, ignored_keys = effect.steps[0], effect.workflow.strategy.non_content_keys
    if pair.step.body or sum(not other.change for other in cause.effects) > 1:
        return cause
    content = None
    if cause.kind is CauseKind.STEP_ADDED:
        content = frozenset(
            (key, to_comparison_key(value)) for key, value in pair.step.values.items() if key not in ignored_keys
        )
    return cause.kind, cause.layer, pair.old and pair.old.key, pair.step.key, pair.step.title, content


def _build_value_key(value: Value | None) -> Hashable:
    return (value.origin.layer, to_comparison_key(value)) if value else None


def _build_reach_key(diff: ProjectDiff, entry: EditEntry) -> Hashable:
    """Return a key that is equal for value edits with the same affected steps and the same overriding steps."""
    cause = entry.merged_cause
    if cause.kind is not CauseKind.VALUE:
        return entry
    return _freeze_steps(cause.affected_steps), _freeze_steps(find_entry_overriding_steps(diff, entry))


def _freeze_steps(steps_by_workflow: AffectedSteps) -> Hashable:
    return frozenset((pair, frozenset(steps)) for pair, steps in steps_by_workflow.items())


def _get_position(entry: EditEntry) -> tuple[str, int]:
    span = entry.causes[0].span
    return (span.file, span.line) if span else ("", 0)
