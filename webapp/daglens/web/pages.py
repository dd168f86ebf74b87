"""The read-only pages of a project. Anyone with access to the project may view them."""

from collections.abc import Iterator
from functools import partial

from flask import Blueprint, Response, make_response, redirect, render_template

from daglens.analysis.lint import LintFinding
from daglens.analysis.table import SettingsTable, build_settings_table
from daglens.engines.detection import BASE_FILE_LAYOUT
from daglens.render.csv_table import to_csv
from daglens.render.masked import MaskedProblem, mask_problem, mask_problems, mask_usage
from daglens.render.workflow_index import build_index_summary
from daglens.resolver.model import Workflow
from daglens.resolver.problems import Problem, Severity

from .app_services import get_services
from .changes_page import ChangesPageContext, render_changes_page
from .graph_page import GraphPage, render_graph_page
from .identity import get_visitor_id
from .map_page import render_map_page
from .overview_rows import group_overview_rows
from .page_context import PageContext
from .schedule_page import render_schedule_page
from .source_pane import highlight_excerpt
from .time_zones import build_page_clock
from .what_if import WhatIfPage

blueprint = Blueprint("pages", __name__, url_prefix="/p/<key>")

_TABLE_ROWS_PER_PAGE = 300
_MAX_OVERVIEW_PROBLEMS = 10


@blueprint.get("/", endpoint="overview")
def show_overview(key: str) -> str:
    """Return the overview page."""
    return render_overview(PageContext.from_request(key, "overview"))


def render_overview(context: PageContext) -> str:
    """Return the HTML of the overview: the project's workflows, Markdown pages, base files and skipped files."""
    workspace_names = {path: BASE_FILE_LAYOUT.parse_workspace_name(path) for path in context.project.workspace_bases}
    clock = build_page_clock(context)
    return render_template(
        "overview.html",
        view=context,
        index_summary=build_index_summary(context.project_view, context.project.workflows, context.secrets),
        clock=clock,
        directories=group_overview_rows(context, clock),
        problems=mask_problems(_iter_unattributed_problems(context), context.secrets, max_count=_MAX_OVERVIEW_PROBLEMS),
        workspace_names_by_path=workspace_names,
    )


def _iter_unattributed_problems(context: PageContext) -> Iterator[Problem]:
    """Yield the problems that no workflow's row counts. A project of only Markdown pages needs no workflow."""
    project, bundle = context.project, context.project_view.bundle
    has_only_pages = bundle.page_paths and not bundle.workflow_files
    for problem in project.problems:
        if problem.span is None:
            if not has_only_pages:
                yield problem
        elif problem.severity is Severity.ERROR and problem.span.file not in project.workflows_by_id:
            yield problem


@blueprint.get("/schedule", endpoint="schedule")
def show_schedule(key: str) -> str:
    """Return the timeline of a day or a week."""
    return render_schedule_page(PageContext.from_request(key, "schedule"))


@blueprint.get("/graph", endpoint="graph")
def show_graph(key: str) -> Response | str:
    """Return the graph page, or its requested regions. Redirect a what-if form to the URL of its scenario."""
    context = PageContext.from_request(key, "graph")
    if scenario_url := WhatIfPage(context).find_submitted_url():
        return make_response(redirect(scenario_url, 303))
    return render_graph_page(context)


@blueprint.get("/map", endpoint="map")
def show_map(key: str) -> str:
    """Return the Map page, or its requested regions."""
    return render_map_page(PageContext.from_request(key, "map"))


@blueprint.get("/search", endpoint="search")
def open_best_match(key: str) -> Response:
    """Redirect to the graph page with the best match for the URL's `q` selected, if there is one."""
    context = PageContext.from_request(key, "graph")
    hits = GraphPage(context).search_hits
    url = context.build_step_url(hits[0].workflow, hits[0].step) if hits else context.build_url()
    return make_response(redirect(url, 303))


@blueprint.get("/changes", endpoint="changes")
def show_changes(key: str) -> str:
    """Return the Changes page, or its requested regions."""
    return render_changes_page(ChangesPageContext.from_request(key, "changes"))


@blueprint.get("/table", endpoint="table")
def show_table(key: str) -> str:
    """Return one page of the settings table, starting at the row index in the URL's `from`."""
    context = PageContext.from_request(key, "table")
    return render_template(
        "table.html",
        view=context,
        table=_build_filtered_table(context),
        start=context.get_int_arg("from") or 0,
        page_size=_TABLE_ROWS_PER_PAGE,
    )


@blueprint.get("/table.csv", endpoint="table_csv")
def download_table_csv(key: str) -> Response:
    """Return the filtered settings table as a CSV attachment."""
    table = _build_filtered_table(PageContext.from_request(key, "table_csv"))
    headers = {"Content-Disposition": "attachment; filename=steps.csv"}
    return Response(to_csv(table), mimetype="text/csv", headers=headers)


def _build_filtered_table(context: PageContext) -> SettingsTable:
    """Return the settings table, filtered by the URL's `rows` and `odd` and sorted by its `sort` and `descending`."""
    args = context.args
    table = context.project_view.get_or_compute(build_settings_table, context.secrets)
    filtered_table = table.filter_rows(args.get("rows", ""), only_outliers="odd" in args)
    return filtered_table.sort_rows(args.get("sort", ""), descending="descending" in args)


@blueprint.get("/shared", endpoint="shared")
def show_shared_settings(key: str) -> str:
    """Return the page that lists the steps that use each default and custom type."""
    context = PageContext.from_request(key, "shared")
    usages = [mask_usage(usage, context.secrets) for usage in context.project_view.usage]
    return render_template("shared.html", view=context, usages=usages)


@blueprint.get("/problems", endpoint="problems")
def show_problems(key: str) -> str:
    """Return the page of errors, warnings and lint findings. The URL's `only` restricts it to one workflow."""
    context = PageContext.from_request(key, "problems")
    workflow = context.project.workflows_by_id.get(context.args.get("only", ""))
    return render_template(
        "problems.html",
        view=context,
        workflow_filter=workflow,
        groups_by_severity=_group_problems(context, workflow),
        findings=_list_findings(context, workflow),
        reach_by_location={
            (problem.code, problem.span): group.reach for problem, group in context.project_view.shared_problems.items()
        },
        highlight_excerpt=partial(highlight_excerpt, context),
    )


def _group_problems(context: PageContext, workflow: Workflow | None) -> dict[str, list[list[MaskedProblem]]]:
    """Return the problems in the files of `workflow`, or all problems, by severity and grouped by message and hint."""
    groups_by_severity: dict[str, dict[tuple[str, str], list[Problem]]] = {severity: {} for severity in Severity}
    for problem in context.project.problems:
        if workflow is None or (problem.span and problem.span.file in workflow.files):
            # The section says what the engine does, whatever severity the project sets.
            for adjusted in context.project_view.adjust_problems([problem]):
                groups_by_severity[problem.severity].setdefault((problem.message, problem.hint), []).append(adjusted)
    return {
        severity: [mask_problems(group, context.secrets) for group in groups.values()]
        for severity, groups in groups_by_severity.items()
    }


def _list_findings(context: PageContext, workflow: Workflow | None) -> list[tuple[MaskedProblem, LintFinding]]:
    """Return the lint findings in `workflow`, or all findings, each paired with its masked problem."""
    return [
        (mask_problem(finding.problem, context.secrets), finding)
        for finding in context.project_view.findings
        if workflow is None or any(location.workflow is workflow for location in finding.locations)
    ]


@blueprint.get("/version", endpoint="version")
def get_project_version(key: str) -> Response:
    """Return the project's version as plain text. The pages of a local directory poll it to reload on a change."""
    return Response(get_services().get_project_ref(key, get_visitor_id()).version, mimetype="text/plain")
