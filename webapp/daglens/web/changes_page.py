"""Render the Changes page: the merged graph of two versions, beside the edits between them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from flask import abort
from werkzeug.utils import cached_property

from daglens.analysis.diff import Cause, DiffSide, DiffStatus, MergedGraph, ProjectDiff, StepPair, WorkflowPair
from daglens.analysis.diff.grouping import EditGroup
from daglens.graph.cards import ProblemBadge, StepCardFactory
from daglens.graph.subgraph import GraphIndex
from daglens.inputs.file_filter import is_markdown_path
from daglens.markdown.preview.links import build_line_anchor
from daglens.render.diff import DiffCard, DiffView
from daglens.render.panel import Panel, PanelFilter, build_panel
from daglens.render.widget import WidgetLinks, WidgetView
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import Severity
from daglens.resolver.secrets import NO_MASKING, Secrets
from daglens.resolver.values import EmbeddedPath, Span, get_host_location
from daglens.services.comparison import CARDS_PER_PAGE, VersionComparison
from daglens.services.file_roles import list_files_read_by
from daglens.services.reviews import CommentTarget, LocatedThread, ReviewContext, count_open_threads
from daglens.store.reviews.records import ThreadAnchor

from .app_services import get_services
from .graph_page import GraphPage
from .graph_view import FOCUS_LABELS
from .page_context import PageContext
from .regions import render_page
from .viewed_edits import ViewedEdits

_REGIONS = ("changes/sidebar", "changes/sidebar_content", "partials/graph", "changes/panel", "partials/threads")

#: The stored anchor field that distinguishes "viewed" on the removal of a step from "viewed" on the step itself.
_REMOVAL_FIELD = "(removal)"

#: Returns (workflow id, step key) pairs of one revision. An empty step key stands for the workflow's settings.
_StepKeyLister = Callable[[ReviewContext], Iterable[tuple[str, str]]]


class _PairTarget(NamedTuple):
    """A comment target with its workflow and step in the diff. `step_pair` is None for a workflow's settings."""

    comment_target: CommentTarget
    workflow_pair: WorkflowPair
    step_pair: StepPair | None


def render_changes_page(context: "ChangesPageContext") -> str:
    """Return the HTML of the Changes page, or of the regions that the `X-Regions` header names."""
    return render_page(
        "changes.html",
        context,
        _REGIONS,
        page=GraphPage(context),
        FOCUS_LABELS=FOCUS_LABELS,
        CARDS_PER_PAGE=CARDS_PER_PAGE,
    )


class ChangesPageContext(PageContext):
    """The context of the Changes page. Its `workflow` is merged from both versions."""

    @cached_property
    def _required_comparison(self) -> VersionComparison:
        """`comparison`. Aborts with 404 if there is no baseline."""
        if self.comparison is None:
            abort(404, "There is no earlier version to compare these files with.")
        return self.comparison

    @property
    def diff(self) -> ProjectDiff:
        """The diff from the baseline to this version. Its values are not masked."""
        return self._required_comparison.diff

    @property
    def diff_view(self) -> DiffView:
        """The view model of `diff`, masked unless `show_secrets` is true."""
        return self._required_comparison.get_diff_view(show_secrets=self.show_secrets)

    @property
    def secrets(self) -> Secrets:
        """The masker of the new version, which also knows the examples of Markdown pages in `diff`."""
        return NO_MASKING if self.show_secrets else self.diff.new.secrets

    @property
    def diff_cards(self) -> list[DiffCard]:
        """One page of edit cards, starting at the index in the URL's `from`."""
        start = self.get_int_arg("from") or 0
        return self._required_comparison.get_diff_cards(start, show_secrets=self.show_secrets)

    @property
    def new_version_title(self) -> str:
        """The name of the new version, for the subtitle "From ... to ..."."""
        if self.is_engine_comparison:
            return " and ".join(dict.fromkeys(workflow.engine.title for workflow in self.project.workflows))
        return f"revision {self.project_ref.version}" if self.review_context else "your edits"

    @cached_property
    def workflow_pair(self) -> WorkflowPair | None:
        """The pair that the URL's `w` names, or else the most affected one."""
        for pair in self.diff.workflows:
            if pair.workflow.id == self.args.get("w"):
                return pair
        return max(self.diff.workflows, key=_rank_by_impact, default=None)

    @cached_property
    def merged_graph(self) -> MergedGraph | None:
        """The union of the steps and edges of both versions of the selected workflow."""
        if self.workflow_pair is None:
            return None
        merged_graph, _ = self._required_comparison.get_merged_graph(self.workflow_pair)
        return merged_graph

    @cached_property
    def workflow(self) -> Workflow | None:
        """The workflow of `merged_graph`."""
        return self.merged_graph.workflow if self.merged_graph else None

    @cached_property
    def step(self) -> Step | None:
        """The selected step of the merged workflow. If None, the panel lists all edits."""
        return self.workflow.steps_by_key.get(self.args.get("step", "")) if self.workflow else None

    @property
    def step_pair(self) -> StepPair | None:
        """The old and new versions of the selected step."""
        return self.merged_graph.pairs[self.step] if self.merged_graph and self.step else None

    @cached_property
    def next_changed_step(self) -> tuple[WorkflowPair, StepPair] | None:
        """The first changed step after the selected one, in this workflow or a later one."""
        for workflow_pair, step_pair in self._iter_later_steps():
            if step_pair.status is not DiffStatus.SAME:
                return workflow_pair, step_pair
        return None

    def _iter_later_steps(self) -> Iterator[tuple[WorkflowPair, StepPair]]:
        """Yield the steps after the selected one in its workflow, then the changed steps of later workflows."""
        assert self.workflow_pair and self.step_pair
        step_index = self.workflow_pair.steps.index(self.step_pair)
        for step_pair in self.workflow_pair.steps[step_index + 1 :]:
            yield self.workflow_pair, step_pair
        workflow_index = self.diff.workflows.index(self.workflow_pair)
        for workflow_pair in self.diff.workflows[workflow_index + 1 :]:
            for step_pair in workflow_pair.changed_steps:
                yield workflow_pair, step_pair

    @cached_property
    def single_version_view(self) -> WidgetView:
        """For an added or removed step, the view of the only version that contains it."""
        assert self.workflow_pair and self.step_pair and self.baseline
        side = DiffSide.NEW if self.step_pair.new else DiffSide.OLD
        links = WidgetLinks(lambda span: self.build_line_url(side, span.file, span.line))
        if side is DiffSide.NEW:
            return WidgetView(self.project_view, self.workflow_pair.new, links)
        return WidgetView(self._required_comparison.old_project_view, self.workflow_pair.old, links)

    @cached_property
    def single_version_panel(self) -> Panel:
        """The panel of the selected step in `single_version_view`."""
        view = self.single_version_view
        assert view.workflow and self.step_pair
        project = self.diff.new if self.step_pair.new else self.diff.old
        secrets = NO_MASKING if self.show_secrets else project.secrets
        return build_panel(view.workflow, self.step_pair.step, secrets, {}, PanelFilter())

    def get_graph_index(self, workflow: Workflow) -> GraphIndex:
        """Return the cached index of the merged graph."""
        assert self.workflow_pair
        _, graph_index = self._required_comparison.get_merged_graph(self.workflow_pair)
        return graph_index

    def create_card_factory(self, workflow: Workflow) -> StepCardFactory:
        """Return a factory for cards with diff tags. A step with a load error gets an error badge instead."""
        assert self.merged_graph and self.workflow_pair
        error_badges: dict[Step | Workflow, ProblemBadge] = {}
        if self.workflow_pair.errors:
            for merged_step, step_pair in self.merged_graph.pairs.items():
                badge = self.project_view.badges.get(step_pair.new) if step_pair.new else None
                if badge and badge.severity == Severity.ERROR:
                    error_badges[merged_step] = badge
        return StepCardFactory(self.secrets, error_badges, tags=self.merged_graph.tags)

    @cached_property
    def _baseline_review_context(self) -> ReviewContext | None:
        """Return the review context of the baseline revision, or None without a member or a baseline."""
        member = self.project_ref.member
        if member is None or self.baseline is None:
            return None
        return ReviewContext(get_services(), member, self.baseline.project_ref.revision)

    def get_comment_target(self, step: Step | None) -> CommentTarget | None:
        """Return the target for comments on `step` of the merged workflow. None without a step or a review."""
        if not (self.workflow_pair and self.merged_graph and step):
            return None
        return self._get_pair_comment_target(self.workflow_pair, self.merged_graph.pairs[step])

    def _get_pair_comment_target(self, workflow_pair: WorkflowPair, step_pair: StepPair | None) -> CommentTarget | None:
        """Return the target for comments on a step or workflow. For a removed one, it is in the baseline revision."""
        is_removed = (step_pair or workflow_pair).new is None
        review_context = self._baseline_review_context if is_removed else self.review_context
        workflow = workflow_pair.old if is_removed else workflow_pair.new
        if review_context is None or workflow is None or self.is_engine_comparison:
            return None
        if isinstance(workflow.file, EmbeddedPath):  # An example has no id that lasts from one revision to the next.
            return None
        anchor = ThreadAnchor(workflow.id, step_pair.step.key if step_pair else "")
        viewed_anchor = anchor._replace(field=_REMOVAL_FIELD) if is_removed else anchor
        return CommentTarget(review_context, anchor, viewed_anchor)

    def _iter_pair_targets(self, list_step_keys: _StepKeyLister) -> Iterator[_PairTarget]:
        """Yield a target for each step or workflow that `list_step_keys` returns for either revision.

        The baseline revision contributes only what the new revision has removed, so nothing is yielded twice.
        """
        versions = ((self.review_context, self.diff.new), (self._baseline_review_context, self.diff.old))
        for review_context, project in versions:
            if review_context is None:
                continue
            for workflow_id, step_key in dict.fromkeys(list_step_keys(review_context)):
                workflow = project.workflows_by_id.get(workflow_id)
                if workflow is None or (step_key and step_key not in workflow.steps_by_key):
                    continue
                workflow_pair = self.diff.get_workflow_pair(workflow)
                step_pair = self.diff.get_step_pair(workflow.steps_by_key[step_key]) if step_key else None
                comment_target = self._get_pair_comment_target(workflow_pair, step_pair)
                if comment_target and comment_target.review_context is review_context:
                    yield _PairTarget(comment_target, workflow_pair, step_pair)

    @property
    def open_thread_counts(self) -> dict[str, int]:
        """The number of open threads on the steps of the selected workflow, by key in the merged graph."""
        counts = {}
        for target in self._iter_pair_targets(_list_commented_step_keys):
            if target.step_pair and target.workflow_pair is self.workflow_pair:
                step_key = self.get_merged_step_key(target.workflow_pair, target.step_pair)
                counts[step_key] = count_open_threads(target.comment_target.threads)
        return counts

    @cached_property
    def viewed_edits(self) -> ViewedEdits | None:
        """The member's "viewed" marks on the cards, or None if nothing can be marked on this page."""
        review_context = self.review_context
        if not (review_context and review_context.can_comment) or self.is_engine_comparison:
            return None
        marks_by_step = {
            step_pair: target.review_context.viewed_anchors[target.viewed_anchor]
            for target, _, step_pair in self._iter_pair_targets(_list_viewed_step_keys)
            if step_pair and target.is_viewed
        }
        return ViewedEdits(review_context, self._required_comparison, marks_by_step)

    def list_group_threads(self, group: EditGroup) -> list[tuple[ReviewContext, LocatedThread]]:
        """Return the threads on what `group` changed, each with its revision's context."""
        return [thread for cause in group.causes for thread in self._threads_by_cause.get(cause, ())]

    @cached_property
    def _threads_by_cause(self) -> dict[Cause, list[tuple[ReviewContext, LocatedThread]]]:
        """The threads on changed steps and fields, each with its revision's context, by the edit that changed them."""
        threads_by_cause = defaultdict(list)
        for target in self._iter_pair_targets(_list_commented_step_keys):
            for located_thread in target.comment_target.threads:
                anchor = located_thread.thread.anchor
                if anchor is None:
                    continue
                cause = self._required_comparison.find_cause(target.workflow_pair, target.step_pair, anchor.field)
                if cause:
                    threads_by_cause[cause].append((target.comment_target.review_context, located_thread))
        return dict(threads_by_cause)

    def get_merged_step_key(self, workflow_pair: WorkflowPair, step_pair: StepPair) -> str:
        """Return the key of `step_pair` in the merged graph of `workflow_pair`."""
        return self._required_comparison.get_merged_step_key(workflow_pair, step_pair)

    def build_pair_url(self, workflow_pair: WorkflowPair, step_pair: StepPair | None = None) -> str:
        """Return the URL of this page with `workflow_pair` and `step_pair` selected."""
        step_key = self.get_merged_step_key(workflow_pair, step_pair) if step_pair else None
        return self.build_url(w=workflow_pair.workflow.id, step=step_key, field=None)

    @cached_property
    def _restored_paths(self) -> set[str]:
        """The files that only the compared release reads. They have no graph page."""
        stored_view = get_services().get_project_view(self.project_ref._replace(compared_engine=None), None)
        return self.project_view.bundle.files.keys() - stored_view.bundle.files.keys()

    @property
    def uncompared_paths(self) -> list[str]:
        """The files that only the compared release reads, and whose content was not stored."""
        bundle, engine_id = self.project_view.bundle, self.project_ref.compared_engine
        paths = list_files_read_by(bundle, engine_id) if engine_id else []
        return [path for path in paths if path not in bundle.skipped_contents]

    def build_step_values_url(self, side: DiffSide, workflow: Workflow, step: Step) -> str | None:
        """Return the URL of the page that has all values of `step` in the version `side`, if there is one."""
        if isinstance(workflow.file, EmbeddedPath):
            return self.build_line_url(DiffSide(side), workflow.file, 0)
        return self.build_side_url(side, w=workflow.id, step=step.key)

    def build_side_url(self, side: DiffSide, page: str = "graph", **overrides: object) -> str | None:
        """Return the URL of `page` of the version `side`. None for an upload's original, which has no pages."""
        baseline = self.baseline
        if baseline and self.is_engine_comparison:
            if str(overrides.get("w")).partition("#")[0] in self._restored_paths:
                return None
            engine = self.engine if side == DiffSide.NEW else baseline.engine
            return self.build_url(page, **overrides, engine=engine)
        if side == DiffSide.NEW or baseline is None:
            return self.build_url(page, **overrides)
        if self.review_context:
            return self.build_url(page, **overrides, rev=baseline.project_ref.version, against=None)
        return None

    def build_source_url(self, span: Span, workflow: Workflow | None = None, step: Step | None = None) -> str:
        """Return the URL of the new version's source pane at `span`. Ignore `workflow` and `step`."""
        return self.build_line_url(DiffSide.NEW, span.file, span.line) or ""

    def build_line_url(self, side: DiffSide, file: str, line: int) -> str | None:
        """Return the URL of the source pane at `line` of `file` in the version `side`, if that version has a page."""
        file, line = get_host_location(file, line)
        view = self.project_view if side is DiffSide.NEW else self._required_comparison.old_project_view
        if is_markdown_path(file) and file in view.bundle.files:
            url = self.build_side_url(side, "preview.page", path=file, w=None, step=None)
            return url and f"{url}#{build_line_anchor(file, file, line)}"
        project = view.project
        if file not in project.sources:
            return None
        selection = {}
        if self.workflow and file in self.workflow.files and not isinstance(self.workflow.file, EmbeddedPath):
            selection["w"] = self.workflow.id
        elif file in project.workflows_by_id:
            selection["w"] = file
        return self.build_side_url(side, **selection, file=file, line=line)


def _rank_by_impact(pair: WorkflowPair) -> tuple[bool, bool, int]:
    """Return a sort key that is highest for a changed workflow with errors, then for the most changed steps."""
    return pair.status is not DiffStatus.SAME, bool(pair.errors), len(pair.changed_steps)


def _list_commented_step_keys(review_context: ReviewContext) -> list[tuple[str, str]]:
    return list(review_context.threads_by_step)


def _list_viewed_step_keys(review_context: ReviewContext) -> list[tuple[str, str]]:
    return [(anchor.workflow, anchor.step) for anchor in review_context.viewed_anchors]
