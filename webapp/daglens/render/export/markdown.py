"""Export Markdown: one file, or a site with an index, a page for each workflow and a page of inherited settings."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote

from daglens.analysis.call_graph import iter_calls
from daglens.analysis.schedule.time_zones import DEFAULT_TIME_ZONE
from daglens.resolver.explanation import format_count
from daglens.resolver.model import Workflow

from ..markdown_text import escape_markdown, format_inline_code, format_link, format_message, format_table
from ..schedule_summary import ScheduleSummary, build_schedule_summaries
from ..workflow_index import WorkflowIndexSummary, build_index_row, build_index_summary
from . import image_files
from .job import EXPORT_MARKER, ExportJob
from .markdown_context import MarkdownContext
from .markdown_panel import format_problem_list
from .markdown_workflow import WorkflowSection

_SHARED_TITLE = "Inherited from base files"


def render_file(job: ExportJob, workflows: list[Workflow]) -> str:
    """Return a page with a section for each of `workflows`, then one on the base files that they share."""
    context = MarkdownContext(job, in_directory=False)
    sections = [WorkflowSection(context, workflow) for workflow in workflows]
    blocks = [block for section in sections for block in section.iter_blocks()]
    blocks.append(format_problem_list(job.masked_unattributed_errors))
    if context.has_shared_bases:
        blocks += [f"# {_SHARED_TITLE}", *context.iter_shared_blocks()]
    return _assemble_document(blocks)


def render_site(job: ExportJob) -> Iterator[tuple[str, str]]:
    """Yield the name and content of each page and image of a directory export."""
    project = job.project_view.project
    summary = build_index_summary(job.project_view, job.workflows, job.secrets)
    base_files = {path for workflow in job.workflows for path in workflow.bases}
    inherited_warnings = [
        problem for problem, _ in summary.shared_warnings if problem.span and problem.span.file in base_files
    ]
    context = MarkdownContext(job, in_directory=True, omitted_problems=inherited_warnings)
    sections = {workflow: WorkflowSection(context, workflow) for workflow in job.workflows}

    index_blocks = list(_iter_index_blocks(context, summary))
    if len(job.workflows) > 1 and any(iter_calls(project, job.workflows)):
        map_name = f"{job.get_project_file_stem('map')}.svg"
        index_blocks += ["## Map", f"![The workflows that call one another]({quote(map_name)})"]
        yield map_name, image_files.render_map(job)
    if len(job.workflows) > 1 and job.project_view.has_schedules:
        index_blocks += _iter_schedule_blocks(context)
    yield "index.md", _assemble_document(index_blocks)
    for workflow, section in sections.items():
        yield f"{job.file_stems[workflow.id]}.md", _assemble_document(section.iter_blocks())
        yield f"{job.file_stems[workflow.id]}.svg", image_files.render_svg(job, [workflow])
    if context.has_shared_bases:
        blocks = [f"# {_SHARED_TITLE}", "[All workflows](index.md)", *context.iter_shared_blocks()]
        yield context.shared_file_name, _assemble_document(blocks)


def _iter_index_blocks(context: MarkdownContext, summary: WorkflowIndexSummary) -> Iterator[str]:
    """Yield the title, the totals, the table of workflows and the warnings that they share."""
    job = context.job
    yield "# Workflows"
    shared_link = format_link(_SHARED_TITLE, quote(context.shared_file_name))
    yield f"{summary.totals} · {shared_link}" if context.has_shared_bases else summary.totals
    yield format_problem_list(job.masked_unattributed_errors)
    rows = [_format_index_cells(context, workflow) for workflow in job.workflows]
    yield format_table(("Workflow", "File", "Schedule", "Steps", "Calls", "Problems"), rows)
    for problem, reach in summary.shared_warnings:
        yield f"{reach}:"
        yield format_problem_list([problem])


def _format_index_cells(context: MarkdownContext, workflow: Workflow) -> list[str]:
    """Return the name, file, schedule, step count, called workflows and problem count cells."""
    job = context.job
    row = build_index_row(job.project_view, workflow, job.secrets)
    return [
        context.format_workflow_links([workflow]),
        format_inline_code(workflow.file),
        ", ".join(map(format_inline_code, row.schedule)),
        f"{row.step_count:,}",
        context.format_workflow_links(job.get_called_workflows(workflow)),
        format_count(row.badge.problem_count, row.badge.severity) if row.badge else "",
    ]


def _iter_schedule_blocks(context: MarkdownContext) -> Iterator[str]:
    """Yield a table of when each scheduled workflow starts, and how long it can take."""
    project_view = context.job.project_view
    summaries = project_view.get_or_compute(build_schedule_summaries, context.job.secrets).values()
    time_zone = escape_markdown(project_view.project.time_zone or DEFAULT_TIME_ZONE)
    yield "## Schedule"
    yield f"Times are in {time_zone}, the zone of the server that runs the workflows, unless they name another."
    rows = [
        (context.format_workflow_links([summary.workflow]), _format_starts(summary), summary.worst_case)
        for summary in summaries
        if summary.entry_count
    ]
    yield format_table(("Workflow", "Starts", "Worst case"), rows)


def _format_starts(summary: ScheduleSummary) -> str:
    phrases = [line.description for line in summary.lines]
    if summary.entry_count > len(phrases):
        phrases.append(f"and {summary.entry_count - len(phrases):,} more")
    if summary.inactive_reason:
        phrases.append(f"never starts: {summary.inactive_reason}")
    return format_message("; ".join(phrases))


def _assemble_document(blocks: Iterable[str]) -> str:
    """Join the non-empty `blocks`. The export marker is second, because a docs site takes the title from the first."""
    title, *body_blocks = [block for block in blocks if block]
    # An unused link definition is the only comment that both Markdown and MDX accept.
    return "\n\n".join([title, f"[//]: # ({EXPORT_MARKER}.)", *body_blocks]) + "\n"
