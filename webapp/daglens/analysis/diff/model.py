"""The records of a diff. They hold unmasked values, so frontends show them through `render.diff`."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from daglens.resolver.diff_rules import DiffStrategy, ValueChange
from daglens.resolver.model import Edge, Step, Workflow
from daglens.resolver.problems import Problem
from daglens.resolver.values import EmbeddedPath, Layer, Span, Value

#: The prefix of `field` and `path` in a change to an input of a custom type.
INPUT_PREFIX = "input."


class DiffStatus(StrEnum):
    """How a step or workflow differs. A step is `UNKNOWN` if it is missing from a file that was not fully parsed."""

    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    SAME = "same"
    UNKNOWN = "unknown"


class DiffSide(StrEnum):
    """One of the two compared versions."""

    OLD = "old"
    NEW = "new"


@dataclass(eq=False, slots=True)
class StepPair:
    """The two versions of a step. `old` is None for an added step, and `new` for a removed one."""

    old: Step | None
    new: Step | None
    status: DiffStatus
    #: If the step was renamed, the fields that can hold its name. Otherwise empty.
    rename_fields: frozenset[str] = frozenset()
    own_changes: Sequence[ValueChange] = ()
    #: The changes to the workflow's variables. All steps of a workflow share this list.
    shared_changes: Sequence[ValueChange] = ()
    #: The fields of `shared_changes` that do not affect this step.
    shadowed_fields: Collection[str] = ()
    #: The incoming edges that only one version has.
    edges_added: Sequence[Edge] = ()
    edges_removed: Sequence[Edge] = ()

    @property
    def step(self) -> Step:
        """The new version, or the old one if the step was removed."""
        step = self.new or self.old
        assert step
        return step

    @property
    def is_renamed(self) -> bool:
        """True if the explicit name of the step changed."""
        return bool(self.rename_fields)

    @property
    def changes(self) -> list[ValueChange]:
        """The step's own changes, then the shared changes that affect it."""
        inherited_changes = [change for change in self.shared_changes if change.field not in self.shadowed_fields]
        return [*self.own_changes, *inherited_changes]

    @property
    def changed_fields(self) -> set[str]:
        """The names of the changed panel rows, in either version."""
        return {name for change in self.changes for name in (change.field, change.old_field) if name}

    @property
    def tag(self) -> str:
        """The badge of the step's card: "renamed" if only its name changed, "" if nothing did, or else its status."""
        if self.is_renamed and self.changed_fields <= self.rename_fields:
            return "renamed"
        return "" if self.status is DiffStatus.SAME else self.status.value


@dataclass(eq=False, slots=True)
class WorkflowPair:
    """The two versions of a workflow. A side is None if it lacks the workflow, or cannot parse its file.

    In the second case `status` is `CHANGED`.
    """

    old: Workflow | None
    new: Workflow | None
    status: DiffStatus = DiffStatus.SAME
    is_renamed: bool = False
    #: The changes to the root settings.
    changes: Sequence[ValueChange] = ()
    #: All steps in the new order, with each removed step after its old predecessor.
    steps: Sequence[StepPair] = ()
    #: The errors for which the engine rejects the new version.
    errors: Sequence[Problem] = ()

    @property
    def workflow(self) -> Workflow:
        """The new version, or the old one if there is no new one."""
        workflow = self.new or self.old
        assert workflow
        return workflow

    @property
    def strategy(self) -> DiffStrategy:
        """The diff strategy of the engine of `workflow`."""
        return self.workflow.engine.get_diff_strategy()

    @property
    def changed_steps(self) -> list[StepPair]:
        """The steps whose status is not `SAME`."""
        if self.status is DiffStatus.SAME:
            return []
        return [pair for pair in self.steps if pair.status is not DiffStatus.SAME]


class CauseKind(StrEnum):
    """The kind of a `Cause`, most severe first."""

    BREAKS = "breaks"
    STILL_BROKEN = "still-broken"
    WORKFLOW_REMOVED = "workflow-removed"
    VALUE = "value"
    ENGINE = "engine"
    ORDER = "order"
    STEP_REMOVED = "step-removed"
    STEP_ADDED = "step-added"
    STEP_RENAMED = "step-renamed"
    WORKFLOW_ADDED = "workflow-added"
    WORKFLOW_RENAMED = "workflow-renamed"
    FIXES = "fixes"


class DiffEffect(NamedTuple):
    """The effect of a cause on `steps` except `excluded_steps`, or on `workflow` itself if `steps` is empty."""

    workflow: WorkflowPair
    steps: Sequence[StepPair] = ()
    change: ValueChange | None = None
    excluded_steps: Collection[StepPair] = ()


class LoadFailure(NamedTuple):
    """The errors of a file that fails to load. `workflow` is None if neither version of the file has one."""

    file: str
    workflow: WorkflowPair | None
    errors: Sequence[Problem]

    @property
    def is_example(self) -> bool:
        """True if `file` is a code block of a Markdown page."""
        return isinstance(self.file, EmbeddedPath)

    @property
    def has_old_version(self) -> bool:
        """True if the old version has the workflow."""
        return bool(self.workflow and self.workflow.old)


AffectedSteps = dict[WorkflowPair, list[StepPair]]


@dataclass(eq=False)
class Cause:
    """One edit, or one difference between two engines, with all of its effects."""

    kind: CauseKind
    layer: Layer
    #: The version that `span` is in: the old one for a deletion.
    side: DiffSide
    span: Span | None
    #: The path of the value that changed from `old` to `new`.
    key: str = ""
    old: Value | None = None
    new: Value | None = None
    #: The custom type of which `key` is an input, if any.
    custom_type_name: str = ""
    #: For a difference between two engines, what each of them does, if that is known.
    description: str = ""
    effects: list[DiffEffect] = field(default_factory=list)
    failures: Sequence[LoadFailure] = ()
    #: The steps that still call the removed or renamed workflow.
    callers: Sequence[DiffEffect] = ()

    @cached_property
    def affected_steps(self) -> AffectedSteps:
        """The steps of `effects`, by workflow."""
        return collect_affected_steps(self.effects)


def collect_affected_steps(effects: Sequence[DiffEffect]) -> AffectedSteps:
    """Return the distinct steps of `effects` by workflow. The list is empty if only root settings are affected."""
    step_sets: dict[WorkflowPair, dict[StepPair, None]] = {}
    for effect in effects:
        steps = effect.steps
        if effect.excluded_steps:
            steps = [step for step in steps if step not in effect.excluded_steps]
        step_sets.setdefault(effect.workflow, {}).update(dict.fromkeys(steps))
    return {workflow: list(step_set) for workflow, step_set in step_sets.items()}


class VersionedLine(NamedTuple):
    """A 1-based line of `file` in the version `side`."""

    side: DiffSide
    file: str
    number: int
