"""The entry point of the diff: compares two resolved projects."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from daglens.resolver.diff_rules import NAME_FIELD
from daglens.resolver.limits import LimitError
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import Problem
from daglens.resolver.project import Project
from daglens.resolver.values import EmbeddedPath

from .callers import CallingStepFinder, attach_broken_callers
from .causes import CauseCollector
from .consequences import WorkflowsByConsequence, find_consequences
from .line_diff import LineDiff
from .load_errors import LoadErrorDiff
from .model import (
    AffectedSteps,
    Cause,
    CauseKind,
    DiffEffect,
    DiffStatus,
    LoadFailure,
    StepPair,
    VersionedLine,
    WorkflowPair,
    collect_affected_steps,
)
from .overriding import find_overriding_effects
from .workflow_diff import WorkflowDiffer
from .workflow_matching import is_unreadable_in, match_workflows

_RANK_BY_KIND = {kind: rank for rank, kind in enumerate(CauseKind)}


@dataclass(eq=False)
class ProjectDiff:
    """The effective differences between the projects `old` and `new`."""

    old: Project
    new: Project
    #: Every workflow, changed or not.
    workflows: Sequence[WorkflowPair] = ()
    #: Sorted by severity, then by descending count of affected steps.
    causes: Sequence[Cause] = ()
    #: The files that fail to load with the same errors in both versions.
    unchanged_failures: Sequence[LoadFailure] = ()
    #: The edited lines that have no effect.
    idle_lines: Sequence[VersionedLine] = ()
    #: The pair of each step of either version.
    steps: dict[Step, StepPair] = field(default_factory=dict)

    @property
    def limit_error(self) -> LimitError | None:
        """The limit that either version exceeds. If there is one, nothing was compared."""
        return self.new.limit_error or self.old.limit_error

    @cached_property
    def oversized_file_errors(self) -> list[Problem]:
        """An error for each file that was not compared, because it exceeds a limit in either version."""
        return list(dict.fromkeys([*self.new.oversized_file_errors, *self.old.oversized_file_errors]))

    @property
    def uncompared_problems(self) -> list[Problem]:
        """The `oversized_file_errors`, and a warning for each example that needs a file which was not read."""
        return [*self.oversized_file_errors, *self.new.unread_example_warnings]

    @property
    def is_empty(self) -> bool:
        """True if the versions were compared and have no effective difference."""
        return not (self.causes or self.limit_error)

    def get_step_pair(self, step: Step) -> StepPair:
        """Return the pair of `step`, which may be from either version."""
        return self.steps[step]

    def get_workflow_pair(self, workflow: Workflow) -> WorkflowPair:
        """Return the pair of `workflow`, which may be from either version."""
        return self._pair_by_workflow[workflow]

    def find_overriding_steps(self, cause: Cause) -> AffectedSteps:
        """Return the unaffected steps that override the value `cause` edited. An empty list means a root setting."""
        if cause not in self._overriding_effects:
            return {}
        affected_steps = {pair: set(steps) for pair, steps in cause.affected_steps.items()}
        effects = [
            effect._replace(excluded_steps=affected_steps.get(effect.workflow, ()))
            for effect in self._overriding_effects[cause]
        ]
        overriding_steps = collect_affected_steps(effects)
        return {pair: steps for pair, steps in overriding_steps.items() if steps or pair not in affected_steps}

    def find_calling_steps(self, cause: Cause) -> AffectedSteps:
        """Return the steps of other workflows that `cause` reaches through one or more calls, nearest first."""
        return self._calling_step_finder.find_calling_steps(cause)

    @cached_property
    def _calling_step_finder(self) -> CallingStepFinder:
        return CallingStepFinder(self.old, self.new, self._pair_by_workflow, self.steps)

    @cached_property
    def _pair_by_workflow(self) -> dict[Workflow, WorkflowPair]:
        return {workflow: pair for pair in self.workflows for workflow in (pair.old, pair.new) if workflow}

    def get_consequences(self, cause: Cause) -> WorkflowsByConsequence:
        """Return the unmasked sentences on what `cause` does at run time, each with the workflows that it holds for."""
        return self._consequences.get(cause, {})

    @cached_property
    def _consequences(self) -> dict[Cause, WorkflowsByConsequence]:
        return find_consequences(self.old, self.new, self.causes, self.steps, self.find_calling_steps)

    @cached_property
    def _overriding_effects(self) -> dict[Cause, list[DiffEffect]]:
        return find_overriding_effects(self.causes, self.workflows)


def diff_projects(old: Project, new: Project, *, is_single_file: bool = False) -> ProjectDiff:
    """Return the diff from `old` to `new`, without modifying either.

    With `is_single_file`, each project is one version of the same workflow file, whatever the files are called.
    """
    diff = ProjectDiff(old, new)
    differ = WorkflowDiffer(old, new, diff.steps)
    if diff.limit_error:
        # One version is unknown, so no workflow of the other can be matched or reported as unchanged.
        diff.workflows = [WorkflowPair(workflow, None, DiffStatus.CHANGED) for workflow in old.workflows]
        diff.workflows += [WorkflowPair(None, workflow, DiffStatus.CHANGED) for workflow in new.workflows]
        for pair in diff.workflows:
            differ.diff_workflow(pair)
        return diff
    diff.workflows = match_workflows(old, new, is_single_file=is_single_file)
    line_diff = LineDiff(old, new, diff.workflows)
    load_errors = LoadErrorDiff(old, new, diff.workflows, line_diff)
    collector = CauseCollector(line_diff, diff.steps, load_errors.cause_by_workflow)
    for pair in diff.workflows:
        differ.diff_workflow(pair)
        has_load_cause = pair in load_errors.cause_by_workflow
        pair.is_renamed = _is_renamed(
            pair, is_single_file=is_single_file and not isinstance(pair.workflow.file, EmbeddedPath)
        )
        pair.status = _compute_status(pair, diff, has_load_cause=has_load_cause)
        if has_load_cause:
            _mark_missing_steps_unknown(pair)
        if pair.status is not DiffStatus.SAME:
            collector.add_workflow(pair)
    causes_by_key = collector.index.causes_by_key
    attach_broken_callers(
        diff.workflows, {pair: causes_by_key[pair] for pair in diff.workflows if pair in causes_by_key}
    )
    diff.causes = sorted([*load_errors.causes, *collector.index.causes_by_key.values()], key=_rank_cause)
    diff.unchanged_failures = load_errors.unchanged_failures
    diff.idle_lines = line_diff.find_idle_lines()
    return diff


def _mark_missing_steps_unknown(pair: WorkflowPair) -> None:
    """Set the status of the steps that are missing from a partly parsed version to `UNKNOWN`."""
    for workflow, missing_status in ((pair.old, DiffStatus.ADDED), (pair.new, DiffStatus.REMOVED)):
        if workflow:
            is_partly_parsed = any(problem.code == "syntax" for problem in workflow.problems)
        else:
            is_partly_parsed = pair.status is DiffStatus.CHANGED
        for step in pair.steps:
            if is_partly_parsed and step.status is missing_status:
                step.status = DiffStatus.UNKNOWN


def _is_renamed(pair: WorkflowPair, *, is_single_file: bool) -> bool:
    """Return True if the id changed, or the name changed and `pair.changes` does not already report that."""
    old, new = pair.old, pair.new
    if not (old and new):
        return False
    has_unreported_name = old.name != new.name and all(change.field != NAME_FIELD for change in pair.changes)
    if is_single_file:
        return has_unreported_name and not (_is_named_after_file(old) and _is_named_after_file(new))
    return old.id != new.id or has_unreported_name


def _is_named_after_file(workflow: Workflow) -> bool:
    file_name = workflow.file.rpartition("/")[2]
    return file_name.rsplit(".", 1)[0] == workflow.name


def _compute_status(pair: WorkflowPair, diff: ProjectDiff, *, has_load_cause: bool) -> DiffStatus:
    """Return the status of `pair`; with `has_load_cause`, a side that is unreadable counts as CHANGED."""
    if not (pair.old and pair.new):
        if has_load_cause and is_unreadable_in(pair.workflow, diff.old if pair.new else diff.new):
            return DiffStatus.CHANGED
        return DiffStatus.ADDED if pair.new else DiffStatus.REMOVED
    has_changed_step = any(step.status is not DiffStatus.SAME for step in pair.steps)
    is_changed = has_load_cause or pair.is_renamed or pair.changes or has_changed_step
    return DiffStatus.CHANGED if is_changed else DiffStatus.SAME


def _rank_cause(cause: Cause) -> tuple[int, int]:
    """Return the sort key of `cause`. A rename that breaks callers is as severe as a removal."""
    kind = CauseKind.WORKFLOW_REMOVED if cause.callers else cause.kind
    step_count = sum([len(effect.steps) - len(effect.excluded_steps) for effect in cause.effects])
    return _RANK_BY_KIND[kind], -step_count
