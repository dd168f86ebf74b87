"""Mapping a thread anchor from one revision to another by diffing their files."""

from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from daglens.analysis.diff import DiffStatus, ProjectDiff
from daglens.analysis.diff.step_matching import MatchEvidence, classify_match
from daglens.render.diff import ValueDiff
from daglens.render.diff.value_diff import build_value_diff
from daglens.resolver.explanation import SettingState
from daglens.resolver.model import Step, Workflow
from daglens.resolver.project import Project
from daglens.resolver.text_format import format_inline
from daglens.resolver.values import Value
from daglens.store.reviews.records import Review, ThreadAnchor

from ..comparison import VersionComparison

if TYPE_CHECKING:
    from ..projects import ProjectService

_MAX_VALUE_LENGTH = 120
_MAX_DIFF_LINES = 8


class AnchorMapping(NamedTuple):
    """The counterpart of an anchor in a target revision.

    `anchor` is None if the step or workflow was removed, or if its file fails to load, which sets `is_unreadable`.
    `original_value` is the field's value in the source revision, and `value_diff` its change since. Both are masked.
    """

    anchor: ThreadAnchor | None
    workflow_name: str
    step_title: str
    original_value: str = ""
    has_changed: bool = False
    value_diff: ValueDiff | None = None
    is_unreadable: bool = False


class _ResolvedAnchor(NamedTuple):
    """The objects that an anchor refers to in one project. `step` is None for the workflow's settings."""

    workflow: Workflow
    step: Step | None

    @property
    def step_title(self) -> str:
        return self.step.title if self.step else "Workflow settings"

    def to_anchor(self, field: str = "") -> ThreadAnchor:
        return ThreadAnchor(self.workflow.id, self.step.key if self.step else "", field)

    def find_value(self, field: str) -> Value | None:
        """Return the effective value in the panel row `field`, or None if there is no such row."""
        if not field:
            return None
        for section in self.workflow.explain(self.step).sections:
            for row in section.rows:
                if (row.field or row.key) == field and row.state is not SettingState.SHADOWED:
                    return row.value
        return None


def compute_anchor_mapping(
    projects: "ProjectService", review: Review, anchor: ThreadAnchor, from_revision: int, to_revision: int
) -> AnchorMapping:
    """Return what `anchor`, which refers to `from_revision`, corresponds to in `to_revision`, earlier or later.

    Revisions are immutable, so the result can be cached; `ReviewService.map_anchor` does that.
    """
    if from_revision == to_revision:
        comparison = None
        source_project = projects.get_project_view(projects.get_revision_ref(review, from_revision), None).project
    else:
        comparison = _compare_revisions(projects, review, from_revision, to_revision)
        source_project = comparison.diff.old
    source = _resolve_anchor(source_project, anchor)
    if source is None:
        return AnchorMapping(None, anchor.workflow, source_project.secrets.mask_message(anchor.step), has_changed=True)
    old_value = source.find_value(anchor.field)
    value_text = _format_value(source_project.secrets.mask(old_value)) if old_value else "not set"
    # A field that no row has is a commenter's own text. Masking it would confirm a guess of a secret.
    masked_field = source_project.secrets.mask_message(anchor.field) if old_value else anchor.field
    if comparison is None:
        return AnchorMapping(source.to_anchor(masked_field), source.workflow.name, source.step_title, value_text)

    masker = comparison.get_diff_view(show_secrets=False).masker
    value_text = masker.mask_message(value_text)  # The value may be a secret in the target revision only.
    direct_match = _find_counterpart(comparison.diff, source)
    target = _choose_counterpart(projects, review, source, direct_match, from_revision, to_revision)
    if target is None:
        is_unreadable = direct_match is None and not _is_removed(comparison.diff, source)
        return AnchorMapping(
            None, source.workflow.name, source.step_title, value_text, has_changed=True, is_unreadable=is_unreadable
        )
    new_value = target.find_value(anchor.field)
    if direct_match and direct_match.to_anchor() == target.to_anchor():
        has_changed = _has_changed(comparison.diff, source, anchor.field)
    else:  # The direct diff has no pair for a traced step.
        has_changed = not _is_same_value(old_value, new_value)
    value_diff = None
    if has_changed and (old_value or new_value):
        value_diff = build_value_diff(old_value, new_value, masker, _MAX_DIFF_LINES)
    target_anchor = target.to_anchor(masked_field)
    return AnchorMapping(target_anchor, target.workflow.name, target.step_title, value_text, has_changed, value_diff)


def _format_value(value: Value) -> str:
    """Return `value` on one truncated line. A list of one string is shown as that string."""
    is_single_string = len(value.items) == 1 and value.items[0].text
    return format_inline(value.items[0] if is_single_string else value, _MAX_VALUE_LENGTH)


def _is_same_value(old_value: Value | None, new_value: Value | None) -> bool:
    """Return whether both values exist and have equal data."""
    if old_value is None or new_value is None:
        return False
    return bool(old_value.to_python() == new_value.to_python())


def _compare_revisions(
    projects: "ProjectService", review: Review, old_revision: int, new_revision: int
) -> VersionComparison:
    old_ref = projects.get_revision_ref(review, old_revision)
    new_ref = projects.get_revision_ref(review, new_revision)
    return projects.get_comparison(old_ref, None, new_ref, None)


def _resolve_anchor(project: Project, anchor: ThreadAnchor) -> _ResolvedAnchor | None:
    """Return the workflow and step that `anchor` names, or None if `project` lacks either."""
    workflow = project.workflows_by_id.get(anchor.workflow)
    if workflow is None:
        return None
    step = project.secrets.find_stored_step(workflow, anchor.step) if anchor.step else None
    if anchor.step and step is None:
        return None
    return _ResolvedAnchor(workflow, step)


def _find_counterpart(diff: ProjectDiff, source: _ResolvedAnchor) -> _ResolvedAnchor | None:
    """Return what `diff` pairs `source` with in the new project, or None."""
    workflow = diff.get_workflow_pair(source.workflow).new
    if workflow is None:
        return None
    if source.step is None:
        return _ResolvedAnchor(workflow, None)
    step = diff.get_step_pair(source.step).new
    return _ResolvedAnchor(workflow, step) if step else None


def _is_removed(diff: ProjectDiff, source: _ResolvedAnchor) -> bool:
    """Return whether `source` is known to be removed, as opposed to hidden by a load error."""
    if source.step:
        return diff.get_step_pair(source.step).status is DiffStatus.REMOVED
    return diff.get_workflow_pair(source.workflow).status is DiffStatus.REMOVED


def _has_changed(diff: ProjectDiff, source: _ResolvedAnchor, field: str) -> bool:
    """Return whether `diff` changes `field` of `source`, or anything in `source` if `field` is empty."""
    if source.step:
        step_pair = diff.get_step_pair(source.step)
        if not field:
            return step_pair.status is not DiffStatus.SAME
        return any(_is_overlapping(field, changed_field) for changed_field in step_pair.changed_fields)
    changes = diff.get_workflow_pair(source.workflow).changes
    if not field:
        return bool(changes)
    return any(_is_overlapping(field, change.field) or _is_overlapping(field, change.old_field) for change in changes)


def _is_overlapping(field: str, other_field: str) -> bool:
    """Return whether the dotted paths are equal, or one is nested in the other."""
    return field == other_field or field.startswith(f"{other_field}.") or other_field.startswith(f"{field}.")


def _classify_pair(source: _ResolvedAnchor, target: _ResolvedAnchor) -> MatchEvidence:
    """Return the evidence that `target`, which a diff pairs with `source`, is the same step or settings."""
    if source.step is None or target.step is None:
        return MatchEvidence.IDENTITY
    return classify_match(source.workflow, source.step, target.workflow, target.step)


def _choose_counterpart(
    projects: "ProjectService",
    review: Review,
    source: _ResolvedAnchor,
    direct_match: _ResolvedAnchor | None,
    from_revision: int,
    to_revision: int,
) -> _ResolvedAnchor | None:
    """Return the counterpart of `source` in `to_revision`, or None. `direct_match` is its pair in the direct diff.

    Unless that pair is certain, follow `source` through each pair of consecutive revisions. A direct diff cannot match
    a step that was renamed in one revision and rewritten in another, nor tell an edited step from one that was deleted
    in one revision and whose position a new step took in another.
    """
    direct_evidence = _classify_pair(source, direct_match) if direct_match else None
    if direct_evidence is MatchEvidence.IDENTITY:
        return direct_match
    direction = 1 if from_revision < to_revision else -1
    current = source
    for old_revision, new_revision in pairwise(range(from_revision, to_revision + direction, direction)):
        diff = _compare_revisions(projects, review, old_revision, new_revision).diff
        # After a cache eviction, `diff.old` is another instance of the project, with other step objects.
        resolved = _resolve_anchor(diff.old, current.to_anchor())
        if resolved is None:
            return None
        counterpart = _find_counterpart(diff, resolved)
        if counterpart is None:
            is_unreadable = not _is_removed(diff, resolved)
            return direct_match if is_unreadable and direct_evidence is MatchEvidence.RESEMBLANCE else None
        if _classify_pair(resolved, counterpart) is MatchEvidence.POSITION:
            return None
        current = counterpart
    return current
