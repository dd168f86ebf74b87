"""The diff of two versions of a project, with the data that pages derive from it."""

from collections import defaultdict
from typing import NamedTuple

from werkzeug.utils import cached_property  # Unlike that of functools in Python 3.11, it takes no class-wide lock.

from daglens.analysis.diff import (
    Cause,
    CauseKind,
    DiffEffect,
    MergedGraph,
    ProjectDiff,
    StepPair,
    WorkflowPair,
    build_merged_graph,
)
from daglens.analysis.diff.fingerprint import compute_group_fingerprint
from daglens.analysis.diff.grouping import EditGroup
from daglens.graph.subgraph import GraphIndex
from daglens.render.diff import DiffCard, DiffView, DisplayLimits
from daglens.render.project_view import ProjectView
from daglens.resolver.explanation import format_count
from daglens.resolver.limits import LimitError
from daglens.resolver.values import get_host_path

CARDS_PER_PAGE = 40
_DISPLAY_LIMITS = DisplayLimits(max_workflows=8, max_steps=12, max_lines=200)


class _CardPage(NamedTuple):
    start: int
    cards: list[DiffCard]


class VersionComparison:
    """The `diff` of two project views. Derived data is computed on first use and shared between requests."""

    def __init__(
        self,
        old_view: ProjectView,
        new_view: ProjectView,
        diff: ProjectDiff,
        page_limit_error: LimitError | None = None,
    ) -> None:
        self.old_project_view = old_view
        self.diff = diff
        #: The limit because of which `diff` has no examples of Markdown pages.
        self.page_limit_error = page_limit_error
        #: The size for the cache. A comparison references both projects, but they usually have entries of their own.
        self.estimated_bytes = max(old_view.estimated_bytes, new_view.estimated_bytes)
        self._new_bundle = new_view.bundle
        self._merged_graphs: dict[WorkflowPair, tuple[MergedGraph, GraphIndex]] = {}
        self._removed_step_keys: dict[StepPair, str] = {}
        self._group_fingerprints: dict[EditGroup, str] = {}
        # These two are keyed by `show_secrets`.
        self._diff_views: dict[bool, DiffView] = {}
        self._last_card_pages: dict[bool, _CardPage] = {}

    @cached_property
    def changed_page_paths(self) -> list[str]:
        """The sorted paths of the Markdown pages that differ. `diff` covers their examples, but not their prose."""
        old_bundle, new_bundle = self.old_project_view.bundle, self._new_bundle
        page_paths = sorted({*old_bundle.page_paths, *new_bundle.page_paths})
        return [path for path in page_paths if old_bundle.files.get(path) != new_bundle.files.get(path)]

    @property
    def changed_pages_summary(self) -> str:
        """A phrase such as "2 Markdown pages differ"."""
        return format_count(len(self.changed_page_paths), "Markdown page differs", "Markdown pages differ")

    @property
    def change_count(self) -> int:
        """The number of distinct edits in `diff`, plus the number of changed Markdown pages that have none of them."""
        entries = self.get_diff_view(show_secrets=False).edit_entries
        edited_paths = {get_host_path(cause.span.file) for cause in self.diff.causes if cause.span}
        return len(entries) + sum(path not in edited_paths for path in self.changed_page_paths)

    def get_diff_view(self, *, show_secrets: bool) -> DiffView:
        """Return the view model of `diff`, masked unless `show_secrets`."""
        if show_secrets not in self._diff_views:
            self._diff_views[show_secrets] = DiffView(self.diff, show_secrets=show_secrets, limits=_DISPLAY_LIMITS)
        return self._diff_views[show_secrets]

    def get_diff_cards(self, start: int, *, show_secrets: bool) -> list[DiffCard]:
        """Return up to `CARDS_PER_PAGE` cards from the index `start`.

        The last result is cached, because each new comment in a review makes every open page request it again.
        """
        page = self._last_card_pages.get(show_secrets)
        if page is None or page.start != start:
            diff_view = self.get_diff_view(show_secrets=show_secrets)
            page = _CardPage(start, list(diff_view.iter_cards(start, start + CARDS_PER_PAGE)))
            self._last_card_pages[show_secrets] = page
        return page.cards

    def get_group_fingerprint(self, group: EditGroup) -> str:
        """Return the cached `compute_group_fingerprint(group)`."""
        if group not in self._group_fingerprints:
            self._group_fingerprints[group] = compute_group_fingerprint(group)
        return self._group_fingerprints[group]

    def find_cause(self, workflow: WorkflowPair, step: StepPair | None, field: str) -> Cause | None:
        """Return the cause that changed `field` of `step`, or of `workflow` if `step` is None.

        For an empty `field`, return a cause that concerns only that step. Causes with load failures are skipped.
        """
        candidates = self._effect_index.get(step or workflow, []) + self._effect_index.get(workflow, [])
        for cause, effect in candidates:
            if not cause.failures and _is_affected(workflow, step, effect) and _matches_field(cause, effect, field):
                return cause
        return None

    @cached_property
    def _effect_index(self) -> dict[WorkflowPair | StepPair, list[tuple[Cause, DiffEffect]]]:
        """Each effect with its cause, keyed by the step if it affects a single step, otherwise by the workflow."""
        index = defaultdict(list)
        for cause in self.diff.causes:
            for effect in cause.effects:
                is_single_step = len(effect.steps) == 1 and effect.change not in effect.workflow.changes
                index[effect.steps[0] if is_single_step else effect.workflow].append((cause, effect))
        return dict(index)

    def get_merged_graph(self, pair: WorkflowPair) -> tuple[MergedGraph, GraphIndex]:
        """Return the graph that contains the steps of both versions of `pair`, and its index."""
        if pair not in self._merged_graphs:
            graph = build_merged_graph(pair)
            graph_index = GraphIndex(graph.workflow, set(graph.workflow.walk()))
            self._merged_graphs.setdefault(pair, (graph, graph_index))  # Another thread may have stored one meanwhile.
        return self._merged_graphs[pair]

    def get_merged_step_key(self, workflow: WorkflowPair, step: StepPair) -> str:
        """Return the key of `step` in the merged graph of `workflow`."""
        if step.new:
            return step.new.key
        if step not in self._removed_step_keys:
            graph, _ = self.get_merged_graph(workflow)
            removed_keys = {pair: merged_step.key for merged_step, pair in graph.pairs.items() if not pair.new}
            self._removed_step_keys.update(removed_keys)
        return self._removed_step_keys[step]


def _is_affected(workflow: WorkflowPair, step: StepPair | None, effect: DiffEffect) -> bool:
    """Return whether `effect` applies to `step`, or to the settings of `workflow` if `step` is None."""
    if step:
        return step in effect.steps and step not in effect.excluded_steps
    return effect.change in workflow.changes


def _matches_field(cause: Cause, effect: DiffEffect, field: str) -> bool:
    """Return whether `effect` changes `field`. Without a field or a value change, use `_is_single_step_edit`."""
    if field and effect.change:
        return field in (effect.change.field, effect.change.old_field)
    return _is_single_step_edit(cause, effect)


def _is_single_step_edit(cause: Cause, effect: DiffEffect) -> bool:
    """Return whether `cause` adds or removes the step of `effect`, or changes that step and no other."""
    if cause.kind in (CauseKind.STEP_ADDED, CauseKind.STEP_REMOVED):
        return effect.change is None
    return len(effect.steps) == 1 and all(other_effect.steps == effect.steps for other_effect in cause.effects)
