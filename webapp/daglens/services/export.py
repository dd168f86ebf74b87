"""Exporting a bundle under the limits of an export job, for the web app, the command line and the Python API."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from daglens.inputs.bundle import Bundle
from daglens.render.archive import build_zip_archive
from daglens.render.export import FORMATS, ExportJob, create_export_job, export_workflows
from daglens.render.export.job import format_problem
from daglens.resolver.explanation import format_count
from daglens.resolver.problems import Problem, deduplicate_problems, filter_errors

from .jobs import EXPORT_TIME_LIMIT, run_export_job, run_job
from .oversized_files import run_on_readable_files
from .project_views import load_project_view

ResultT = TypeVar("ResultT")

_LOCAL_TIME_LIMIT = EXPORT_TIME_LIMIT._replace(maximum=600)
_MAX_LISTED_ERRORS = 10


class ExportRequest(NamedTuple):
    """`format` is a key of `FORMATS`. `workflow` is the id or name of the only workflow to export.

    `whatif` is a scenario in the syntax of `ScenarioQuery`. By default, `as_directory` is true for several workflows.
    With `falls_back_to_first`, a file that cannot hold several workflows gets the first.
    """

    format: str
    engine: str | None = None
    workflow: str | None = None
    is_horizontal: bool = False
    show_secrets: bool = False
    whatif: str | None = None
    as_directory: bool | None = None
    falls_back_to_first: bool = False


class ExportOutput(NamedTuple):
    """The exported files by name. `messages` are masked lines about what the files lack, and why."""

    files: dict[str, bytes]
    is_directory: bool
    messages: list[str]
    #: An error for each file that exceeds a limit, and was therefore not exported.
    oversized_file_errors: list[Problem]


class ExportDownload(NamedTuple):
    """An export as a single file."""

    file_name: str
    media_type: str
    content: bytes


def export_bundle(bundle: Bundle, request: ExportRequest) -> ExportOutput:
    """Return the export of `bundle`. Raise `ExportError` or `LimitError`."""
    return _run_job(_render_files, bundle, request)


def export_bundle_locally(bundle: Bundle, request: ExportRequest) -> ExportOutput:
    """Like `export_bundle`, for a command, which keeps no other request waiting."""
    bundle = bundle.exclude_pages()
    return run_job(bundle.files, _render_files, bundle, request, time_limit=_LOCAL_TIME_LIMIT)


def build_download(bundle: Bundle, request: ExportRequest) -> ExportDownload:
    """Return the export of `bundle` as one file, a zip if it has several workflows. Raise as `export_bundle` does."""
    return _run_job(_render_download, bundle, request)


def _run_job(job: Callable[[Bundle, ExportRequest], ResultT], bundle: Bundle, request: ExportRequest) -> ResultT:
    """Run `job` on `bundle` without its Markdown pages; a PNG export forces the use of a worker."""
    bundle = bundle.exclude_pages()
    # Rasterizing holds the GIL, which would block other requests.
    return run_export_job(bundle.files, job, bundle, request, force_worker=request.format == "png")


def _render_files(bundle: Bundle, request: ExportRequest) -> ExportOutput:
    """Export the workflows that `request` selects."""
    project_view, _ = run_on_readable_files(partial(load_project_view, engine=request.engine), bundle)
    export_format, workflow = FORMATS[request.format], request.workflow
    workflows = project_view.project.workflows
    has_several_workflows = not workflow and len(workflows) > 1
    is_directory = has_several_workflows if request.as_directory is None else request.as_directory
    can_hold_all = is_directory or export_format.supports_multiple_workflows
    messages = []
    if has_several_workflows and not can_hold_all and request.falls_back_to_first:
        messages.append(f"The file has {len(workflows)} workflows. This is the first; --workflow selects another.")
        workflow = workflows[0].id
    job = create_export_job(
        project_view,
        workflow,
        is_horizontal=request.is_horizontal,
        show_secrets=request.show_secrets,
        scenario=request.whatif,
    )
    if request.workflow and (omitted_documents := job.describe_omitted_documents()):
        messages.append(omitted_documents)
    files = export_workflows(job, export_format, as_directory=is_directory)
    messages += [*job.warnings, *_list_load_errors(job)]
    return ExportOutput(files, is_directory, messages, project_view.project.oversized_file_errors)


def _list_load_errors(job: ExportJob) -> list[str]:
    """Return a line for each of the first distinct errors of `job`, then one with their number, or `[]`."""
    workflow_errors = (error for workflow in job.workflows for error in filter_errors(workflow.problems))
    errors = deduplicate_problems([*job.unattributed_errors, *workflow_errors])
    if not errors:
        return []
    lines = [format_problem(job.project_view.project, error) for error in errors[:_MAX_LISTED_ERRORS]]
    return [
        *lines,
        f"The files have {format_count(len(errors), 'error')}, so the export shows only what could be read.",
    ]


def _render_download(bundle: Bundle, request: ExportRequest) -> ExportDownload:
    """Return the exported file, or a ZIP archive if `request` selects more than one workflow."""
    files, is_directory, *_ = _render_files(bundle, request)
    if is_directory:
        return ExportDownload(f"workflows-{request.format}.zip", "application/zip", build_zip_archive(files))
    [(file_name, content)] = files.items()
    return ExportDownload(file_name, FORMATS[request.format].media_type, content)
