"""The state of one request for a project page. All selection state is in the URL, so every URL can be shared."""

from collections.abc import Mapping
from typing import Self
from urllib.parse import quote, urlencode

from flask import request, url_for
from werkzeug.utils import cached_property

from daglens.engines.registry import DEFAULT_ENGINE, ENGINES, list_upgrades
from daglens.graph.call_expansion import NESTED_KEY_SEPARATOR, NestedWorkflow, find_nested_step
from daglens.graph.cards import StepCardFactory
from daglens.graph.duration_cards import DurationCardFactory
from daglens.graph.subgraph import GraphIndex
from daglens.render.project_view import ProjectView
from daglens.resolver.durations import RunDuration
from daglens.resolver.engine import Engine
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.project import Project
from daglens.resolver.secrets import NO_MASKING, Secrets
from daglens.resolver.values import Span
from daglens.services.baseline import Baseline, find_baseline
from daglens.services.comparison import VersionComparison
from daglens.services.projects import ProjectRef
from daglens.services.reviews import CommentTarget, ReviewContext, count_open_threads
from daglens.store.reviews.records import ReviewDraft, ReviewMember, ReviewRole, ThreadAnchor

from .app_services import get_services
from .identity import get_visitor_id

#: The query parameters that a link to another page keeps.
_CROSS_PAGE_PARAMS = frozenset(
    """rev against w step focus on fans expand whatif whatif_for
    engine secrets dir show q filter overridden builtins tz server_tz""".split()
)
#: The query parameters that a link to another workflow drops.
_PER_WORKFLOW_PARAMS = frozenset("step focus on fans expand line effective file edit field".split())
_MAX_INT_ARG_DIGITS = 9


def get_page_endpoint(page: str) -> str:
    """Return the Flask endpoint of `page`. A page name without a blueprint belongs to the `pages` blueprint."""
    return page if "." in page else f"pages.{page}"


class PageContext:
    """A project, the `page` being shown and the query parameters `args`. Templates receive it as `view`.

    The constructor does not resolve the project. Create instances with `load`, `from_request` or `from_member`.
    """

    #: What precedes the key of a step of `workflow` in the URL's `step`.
    step_key_prefix = ""

    def __init__(self, project_ref: ProjectRef, page: str, args: Mapping[str, str]) -> None:
        self.project_ref = project_ref
        self.page = page
        #: The non-empty query parameters. An empty `step` is kept, because it selects the workflow's settings.
        self.args = {name: value for name, value in args.items() if value or name == "step"}
        self.review_context: ReviewContext | None = None
        if project_ref.member:
            self.review_context = ReviewContext(get_services(), project_ref.member, project_ref.revision)
            self.args["rev"] = project_ref.version  # Pin links to this revision, even after a newer one is added.
        self.is_engine_comparison = page == "changes" and self.args.get("against") in ENGINES
        if self.is_engine_comparison:
            self.project_ref = project_ref._replace(compared_engine=self.args["against"])
        self._paths_by_endpoint: dict[str, str] = {}

    @classmethod
    def load(cls, project_ref: ProjectRef, page: str, args: Mapping[str, str]) -> Self:
        """Return a context with its project resolved. Raise `LimitError` (HTTP 413) if the project exceeds a limit."""
        context = cls(project_ref, page, args)
        context.project.raise_for_limit()
        return context

    @classmethod
    def from_request(cls, key: str, page: str) -> Self:
        """Load the project `key` for the current request. Raise `ProjectNotFoundError` if the visitor has no access."""
        project_ref = get_services().get_project_ref(key, get_visitor_id(), request.args.get("rev"))
        return cls.load(project_ref, page, request.args)

    @classmethod
    def from_member(cls, member: ReviewMember, page: str) -> Self:
        """Load the review of `member` at the revision in the URL, by default the latest."""
        project_ref = get_services().get_revision_ref(member.review, request.args.get("rev"), member)
        return cls.load(project_ref, page, request.args)

    @cached_property
    def engine(self) -> str | None:
        """The id of the engine that the URL selects, or None to detect each file's engine."""
        if self.args.get("engine") in ENGINES:
            return self.args["engine"]
        return next(iter(ENGINES)) if self.is_engine_comparison else None

    @cached_property
    def project_view(self) -> ProjectView:
        """The resolved project with its derived data. On a cache miss this resolves it, possibly in a worker."""
        return get_services().get_project_view(self.project_ref, self.engine)

    @cached_property
    def project(self) -> Project:
        """The resolved project. Its values are not masked."""
        return self.project_view.project

    @property
    def selected_release(self) -> Engine | None:
        """The release of the default engine's family that this page uses, or None if no workflow is of that family."""
        release = ENGINES[self.engine or self.project_view.bundle.effective_engine]
        families = {workflow.engine.family for workflow in self.project.workflows}
        return release if release.family == DEFAULT_ENGINE.family and release.family in families else None

    @property
    def upgrades(self) -> list[tuple[Engine, Engine]]:
        """The old and the new release of each upgrade that starts or ends at `selected_release`."""
        return list_upgrades(self.selected_release) if self.selected_release else []

    @property
    def can_switch_release(self) -> bool:
        """True if the visitor owns this stored project, and the URL selects another engine than the stored one."""
        project_ref = self.project_ref
        is_stored = bool(project_ref.upload or project_ref.member)
        is_other_engine = self.engine not in (None, self.project_view.bundle.effective_engine)
        return is_stored and project_ref.is_owner and is_other_engine

    @cached_property
    def baseline(self) -> Baseline | None:
        """The version that the Changes page compares this one with, if there is one."""
        return find_baseline(get_services(), self.project_ref, self.engine, self.args.get("against"))

    @cached_property
    def comparison(self) -> VersionComparison | None:
        """The diff from `baseline` to this version, or None without a baseline."""
        baseline = self.baseline
        if baseline is None:
            return None
        return get_services().get_comparison(baseline.project_ref, baseline.engine, self.project_ref, self.engine)

    @cached_property
    def draft(self) -> ReviewDraft | None:
        """The review and revision that this upload was copied from, if it is the visitor's draft."""
        if not self.project_ref.can_edit:
            return None
        return get_services().store.reviews.revisions.find_draft(self.project_ref.key)

    @cached_property
    def draft_review_owner(self) -> ReviewMember | None:
        """The visitor's membership of the review of `draft`, if it has the owner role needed to submit the draft."""
        if self.draft is None:
            return None
        member = get_services().find_member(self.draft.review, get_visitor_id())
        return member if member and member.role is ReviewRole.OWNER else None

    @cached_property
    def edited_paths(self) -> set[str]:
        """The paths of the files edited since the upload. Empty unless the visitor can edit them."""
        if not self.project_ref.can_edit:
            return set()
        return get_services().store.uploads.get_edited_paths(self.project_ref.key)

    def get_int_arg(self, name: str) -> int | None:
        """Return the query parameter `name` as a non-negative integer, or None if it is missing or invalid."""
        text = self.args.get(name, "")
        is_valid = text.isascii() and text.isdigit() and len(text) <= _MAX_INT_ARG_DIGITS
        return int(text) if is_valid else None

    @property
    def is_horizontal(self) -> bool:
        """True if the graph runs left to right."""
        return self.args.get("dir") == "across"

    @property
    def is_editing(self) -> bool:
        """True if the source pane shows the editor."""
        return self.project_ref.can_edit and self.page == "graph" and "edit" in self.args and self.file is not None

    @property
    def show_secrets(self) -> bool:
        """True if masking is off: the owner has turned it off or has opened the editor."""
        return self.is_editing or (self.project_ref.is_owner and self.args.get("secrets") == "shown")

    @property
    def secrets(self) -> Secrets:
        """The masker with which to build this page's view models. Templates must not use it."""
        return NO_MASKING if self.show_secrets else self.project.secrets

    @property
    def file(self) -> str | None:
        """The path of the file open in the source pane, or None if the URL's `file` is not in the project."""
        path = self.args.get("file")
        return path if path in self.project.sources else None

    @cached_property
    def workflow(self) -> Workflow | None:
        """The workflow that the URL's `w` names, or else the first one of that file, or else of the project."""
        workflow_id = self.args.get("w", "")
        path, _, _ = workflow_id.partition("#")
        workflows_by_id = self.project.workflows_by_id
        return workflows_by_id.get(workflow_id) or workflows_by_id.get(path) or next(iter(self.project.workflows), None)

    @cached_property
    def step(self) -> Step | None:
        """The selected step, or None if an empty `step` parameter selects the workflow's settings.

        The default is the first step with an error, or else the first step. If the URL selects a step of a called
        workflow, this is the step that leads to it.
        """
        if self.workflow is None or self.args.get("step") == "":
            return None
        if self.nested_selection:
            return self.nested_selection[0].call_path[1].calling_step
        step = self.workflow.steps_by_key.get(self.args.get("step", ""))
        if step is None and self.is_editing:
            # The URL's key is stale while the user renames the selected step, so use the cursor position.
            step = self._find_step_at_line(self.workflow, self.get_int_arg("line") or 0)
        return step or self.project_view.get_initial_step(self.workflow)

    @cached_property
    def nested_selection(self) -> tuple[NestedWorkflow, Step] | None:
        """The called workflow and its step, if the URL's `step` is the key of a step inside an expanded call."""
        if self.workflow is None or NESTED_KEY_SEPARATOR not in self.args.get("step", ""):
            return None
        selection = find_nested_step(self.project, NestedWorkflow(self.workflow), self.args["step"])
        return selection if selection and selection[0].caller else None

    def _find_step_at_line(self, workflow: Workflow, line: int) -> Step | None:
        """Return the innermost step of `workflow` whose definition contains `line` of the open file."""
        for step in reversed(workflow.steps_by_key.values()):
            span = step.origin.span
            if span and span.file == self.file and span.line <= line <= span.end_line:
                return step
        return None

    @property
    def missing_selection(self) -> str | None:
        """A description of the workflow or step that the URL names but the project lacks, or None."""
        if self.workflow is None or self.is_editing:
            return None
        if self.args.get("w", self.workflow.id) != self.workflow.id:
            return f"workflow {quote_code(self.args['w'])}"
        step_key = self.args.get("step")
        if step_key and step_key not in self.workflow.steps_by_key and not self.nested_selection:
            return f"step {quote_code(step_key)}"
        return None

    @property
    def scenario_owner(self) -> str | None:
        """The id of the workflow that the URL's scenario `whatif` is for, or None if there is no scenario."""
        if "whatif" not in self.args or self.workflow is None:
            return None
        return self.args.get("whatif_for", self.workflow.id)

    def get_graph_index(self, workflow: Workflow) -> GraphIndex:
        """Return the cached index of all steps of `workflow`."""
        return self.project_view.get_graph_index(workflow)

    @property
    def shown_duration(self) -> RunDuration | None:
        """The worst case of the selected workflow, if the graph page's `show` asks for it."""
        is_shown = self.page == "graph" and self.args.get("show") == "duration"
        return self.project.get_duration(self.workflow) if is_shown and self.workflow else None

    def create_card_factory(self, workflow: Workflow) -> StepCardFactory:
        """Return a factory for the cards of `workflow`, which show the setting that the URL's `show` names."""
        if duration := self.shown_duration:
            return DurationCardFactory(self.secrets, self.project_view.badges, duration)
        setting_key = self.args.get("show")
        if setting_key not in workflow.engine.compared_keys:
            setting_key = None
        return StepCardFactory(self.secrets, self.project_view.badges, setting_key)

    def get_comment_target(self, step: Step | None) -> CommentTarget | None:
        """Return the target for comments on `step`, or on the workflow if `step` is None. None outside a review."""
        if self.review_context is None or self.workflow is None:
            return None
        anchor = ThreadAnchor(self.workflow.id, step.key if step else "")
        return CommentTarget(self.review_context, anchor, viewed_anchor=anchor)

    @property
    def open_thread_counts(self) -> dict[str, int]:
        """The number of open threads on the steps of the selected workflow, by step key."""
        if self.review_context is None or self.workflow is None:
            return {}
        return {
            step_key: count_open_threads(threads)
            for (workflow_id, step_key), threads in self.review_context.threads_by_step.items()
            if workflow_id == self.workflow.id
        }

    def build_url(self, page: str | None = None, **overrides: object) -> str:
        """Return the URL of `page`, by default this one, with the current query parameters and `overrides`.

        An override of None removes the parameter. Parameters that do not apply to the target page or workflow are
        dropped.
        """
        page = page or self.page
        args = self.args
        if page != self.page:
            args = {name: value for name, value in args.items() if name in _CROSS_PAGE_PARAMS}
            if self.is_engine_comparison:
                del args["against"]
        if "w" in overrides and (self.workflow is None or overrides["w"] != self.workflow.id):
            args = {name: value for name, value in args.items() if name not in _PER_WORKFLOW_PARAMS}
            if "whatif" in args:  # The scenario is kept while other workflows are shown.
                overrides = {
                    "whatif_for": None if self.scenario_owner == overrides["w"] else self.scenario_owner
                } | overrides
        return self._build_endpoint_url(get_page_endpoint(page), {**args, **overrides})

    def build_action_url(self, endpoint: str, **overrides: object) -> str:
        """Return the URL of the form target `endpoint`. It returns to the graph page, or else to the overview."""
        return_args = {} if self.page == "graph" else {"page": "overview"}
        return self._build_endpoint_url(endpoint, {**self.args, **return_args, **overrides})

    def build_download_url(self, file: str | None = None, *, original: bool = False) -> str:
        """Return the download URL of `file`, or of all files. `original` selects their content as uploaded."""
        args = {"rev": self.args.get("rev"), "file": file, "original": 1 if original else None}
        return self._build_endpoint_url("edits.download", args)

    def build_step_url(self, workflow: Workflow, step: Step | None) -> str:
        """Return the URL of the graph page with `step` selected, or the settings of `workflow` if `step` is None."""
        return self.build_url("graph", w=workflow.id, step=step.key if step else "")

    def build_source_url(self, span: Span, workflow: Workflow | None = None, step: Step | None = None) -> str:
        """Return the URL of the source pane at `span`. Select `workflow` and `step` if the workflow uses that file."""
        target_workflow = self._choose_workflow_for_file(span.file, workflow)
        selection = {"w": target_workflow.id} if target_workflow else {}
        if step and target_workflow is workflow:
            selection["step"] = step.key
        return self.build_url("graph", **selection, file=span.file, line=span.line, effective=None)

    def _choose_workflow_for_file(self, path: str, preferred_workflow: Workflow | None) -> Workflow | None:
        """Return the workflow to show beside the file `path`: one that uses it if possible, else the selected one."""
        for workflow in (preferred_workflow, self.workflow):
            if workflow and path in workflow.files:
                return workflow
        return self.project.workflows_by_id.get(path) or self.workflow

    def _build_endpoint_url(self, endpoint: str, args: Mapping[str, object]) -> str:
        """Return the project's URL for `endpoint`, with those `args` that are not None as its query string."""
        # A page can have thousands of links, so call `url_for` only once per endpoint.
        if endpoint not in self._paths_by_endpoint:
            self._paths_by_endpoint[endpoint] = url_for(endpoint, key=self.project_ref.key)
        path = self._paths_by_endpoint[endpoint]
        params = {name: value for name, value in args.items() if value is not None}
        query = urlencode(params, quote_via=quote, safe="/:,=")
        return f"{path}?{query}" if query else path
