"""Render the graph page, in full or only the requested regions."""

from collections import defaultdict
from typing import Any, NamedTuple

from werkzeug.utils import cached_property

from daglens.analysis.line_impact import LineImpact, find_source_ranges
from daglens.analysis.search import SearchHit, SearchIndex
from daglens.render.duration_chart import GanttChart, add_worst_case, build_gantt_chart
from daglens.render.masked import MaskedProblem, mask_problem, mask_problems
from daglens.render.panel import Panel, PanelFilter, build_panel
from daglens.resolver.model import Step
from daglens.resolver.problems import Problem, Severity

from . import source_pane
from .expanded_calls import build_call_links, create_panel_context
from .graph_view import FOCUS_LABELS, GraphView, build_graph_view
from .page_context import PageContext
from .regions import render_page
from .what_if import WhatIfPage

_PANEL_REGIONS = ("partials/panel", "partials/rows", "partials/threads")
_REGIONS = (
    "partials/sidebar",
    "partials/sidebar_content",
    "partials/graph",
    "partials/source",
    "partials/line_impact",
    "partials/editor_status",
    *_PANEL_REGIONS,
)
_WHAT_IF_REGIONS = ("partials/what_if", "partials/what_if_outcome", "partials/what_if_steps", "partials/what_if_status")
_MAX_SIDEBAR_STEPS = 120
_MAX_PROJECT_PROBLEMS = 20


def render_graph_page(context: PageContext) -> str:
    """Return the HTML of the graph page, or of the regions that the `X-Regions` header names."""
    page = GraphPage(context)
    overrides = dict.fromkeys((*_PANEL_REGIONS, "partials/what_if_status"), page.panel_variables)
    what_if = WhatIfPage(context)
    regions = (*_REGIONS, *_WHAT_IF_REGIONS) if what_if.is_active else _REGIONS
    return render_page("graph.html", context, regions, overrides, page=page, what_if=what_if, FOCUS_LABELS=FOCUS_LABELS)


class StepWindow(NamedTuple):
    """The consecutive `steps` that the sidebar lists, and the unlisted step on each side of them, if any."""

    previous_step: Step | None
    steps: list[Step]
    next_step: Step | None


class GraphPage:
    """The view models of the graph page. Each is computed only when a rendered region uses it."""

    def __init__(self, context: PageContext) -> None:
        self._context = context

    @cached_property
    def panel_variables(self) -> dict[str, Any]:
        """The `view` and the `page` of the panel's regions, which belong to a called workflow if the step is in one."""
        context = create_panel_context(self._context)
        return {"view": context, "page": GraphPage(context), "call_links": build_call_links(context)}

    @cached_property
    def graph_view(self) -> GraphView | None:
        """The drawn graph, or None if the project has no workflow."""
        workflow = self._context.workflow
        return build_graph_view(self._context, workflow) if workflow else None

    @cached_property
    def _errors(self) -> list[Problem]:
        """The errors that have no span or are in the workflow's files. Without a workflow, all errors."""
        context = self._context
        paths = context.workflow.files if context.workflow else context.project.sources
        return [
            problem
            for problem in context.project.problems
            if problem.severity is Severity.ERROR and (problem.span is None or problem.span.file in paths)
        ]

    @property
    def error_count(self) -> int:
        """The number of errors that prevent the selected workflow from loading."""
        return len(self._errors)

    @cached_property
    def first_error(self) -> MaskedProblem | None:
        """The first error that prevents the selected workflow from loading."""
        return mask_problem(self._errors[0], self._context.secrets) if self._errors else None

    @cached_property
    def project_problems(self) -> list[MaskedProblem]:
        """The problems to show instead of a panel when the project has no workflow."""
        context = self._context
        return mask_problems(context.project.problems, context.secrets, max_count=_MAX_PROJECT_PROBLEMS)

    @cached_property
    def panel_filter(self) -> PanelFilter:
        """The panel's row filter, from the URL."""
        args = self._context.args
        return PanelFilter(
            text=args.get("filter", ""), only_overridden="overridden" in args, include_built_ins="builtins" in args
        )

    @cached_property
    def panel(self) -> Panel | None:
        """The panel of the selected step, or of the workflow if no step is selected."""
        context = self._context
        if context.workflow is None:
            return None
        problems = context.project_view.get_problems(context.workflow, context.step)
        panel = build_panel(context.workflow, context.step, context.secrets, problems, self.panel_filter)
        return add_worst_case(panel, context.project.get_duration(context.workflow), context.step)

    @cached_property
    def gantt_chart(self) -> GanttChart | None:
        """The chart of the workflow's worst case, if the URL asks for it."""
        duration = self._context.shown_duration
        return build_gantt_chart(duration) if duration else None

    @cached_property
    def adjacent_steps(self) -> dict[str, list[Step]]:
        """The direct predecessors ("After") and successors ("Before") of the selected step."""
        workflow, step = self._context.workflow, self._context.step
        edges = workflow.edges if workflow else []
        return {
            "After": list(dict.fromkeys(edge.source for edge in edges if edge.target is step)),
            "Before": list(dict.fromkeys(edge.target for edge in edges if edge.source is step)),
        }

    @cached_property
    def highlighted_ranges(self) -> dict[str, list[tuple[int, int, str]]]:
        """The source lines that define the selected step, as (first line, last line, layer) tuples by file."""
        workflow = self._context.workflow
        if workflow is None:
            return {}
        ranges_by_file = defaultdict(list)
        for line_range in find_source_ranges(workflow, self._context.step):
            entry = (line_range.first_line, line_range.last_line, line_range.layer.value)
            ranges_by_file[line_range.file].append(entry)
        return ranges_by_file

    @cached_property
    def step_window(self) -> StepWindow:
        """At most `_MAX_SIDEBAR_STEPS` steps, centered on the selected step."""
        context = self._context
        steps = list(context.workflow.walk()) if context.workflow else []
        selected_index = steps.index(context.step) if context.step else 0
        start = max(0, min(selected_index - _MAX_SIDEBAR_STEPS // 2, len(steps) - _MAX_SIDEBAR_STEPS))
        end = start + _MAX_SIDEBAR_STEPS
        return StepWindow(
            previous_step=steps[start - 1] if start > 0 else None,
            steps=steps[start:end],
            next_step=steps[end] if end < len(steps) else None,
        )

    @cached_property
    def search_hits(self) -> list[SearchHit]:
        """The results for the URL's search query `q`."""
        context = self._context
        if "q" not in context.args:
            return []
        search_index = context.project_view.get_or_compute(SearchIndex, context.secrets)
        return search_index.find(context.args["q"], context.workflow)

    @cached_property
    def source_listing(self) -> source_pane.SourcePaneListing:
        """The lines to show in the source pane."""
        return source_pane.build_source_listing(self._context)

    @cached_property
    def line_impacts(self) -> list[LineImpact]:
        """The steps and workflows that the selected source line affects."""
        return source_pane.find_selected_line_impacts(self._context)

    @cached_property
    def editor_metadata(self) -> dict[str, Any]:
        """The editor's diagnostics and completion data."""
        return source_pane.build_editor_metadata(self._context)

    @cached_property
    def editor_file(self) -> source_pane.EditorFile:
        """The editor's text, or the reason why the open file cannot be edited."""
        return source_pane.load_editor_file(self._context)

    @property
    def content_hash(self) -> str:
        """The hash of the open file, which the editor sends back to detect a conflicting edit."""
        context = self._context
        return source_pane.compute_content_hash(context.project_view.bundle.files[context.file or ""])
