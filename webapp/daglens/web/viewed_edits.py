"""Which cards of the Changes page a member of a review has viewed."""

from collections.abc import Mapping

from daglens.analysis.diff import StepPair
from daglens.analysis.diff.grouping import EditGroup
from daglens.services.comparison import VersionComparison
from daglens.services.reviews import ReviewContext
from daglens.services.reviews.service import ViewedMark
from daglens.store.reviews.records import ThreadAnchor


class ViewedEdits:
    """A group of edits is viewed if it has a mark of its own, or if each step that it affects is in `marks_by_step`."""

    def __init__(
        self,
        review_context: ReviewContext,
        comparison: VersionComparison,
        marks_by_step: Mapping[StepPair, list[ViewedMark]],
    ) -> None:
        self._review_context = review_context
        self._comparison = comparison
        self._marks_by_step = marks_by_step

    def create_mark(self, group: EditGroup) -> ViewedMark:
        """Return the mark for `group`. Its anchor has no workflow, and the group's fingerprint as its field."""
        return self._review_context.revision, ThreadAnchor("", "", self._comparison.get_group_fingerprint(group))

    def list_marks(self, group: EditGroup) -> list[ViewedMark]:
        """Return the marks because of which `group` is viewed. The list is empty if it is not."""
        edit_marks = self._review_context.edit_marks
        own_marks = edit_marks.get(self._comparison.get_group_fingerprint(group), []) if edit_marks else []
        return own_marks + self._list_step_marks(group)

    def count_viewed(self, groups: list[EditGroup]) -> int:
        """Return how many of `groups` are viewed."""
        return sum(bool(self.list_marks(group)) for group in groups)

    def _list_step_marks(self, group: EditGroup) -> list[ViewedMark]:
        step_lists = group.affected_steps.values()
        if not all(steps and all(step in self._marks_by_step for step in steps) for steps in step_lists):
            return []
        return [mark for steps in step_lists for step in steps for mark in self._marks_by_step[step]]
