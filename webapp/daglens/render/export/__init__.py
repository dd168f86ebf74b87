"""Export workflows as files. The same input produces the same bytes, so nothing depends on the time or the machine."""

from collections.abc import Iterator

from daglens.resolver import limits

from .formats import FORMATS, ExportFormat
from .job import ExportError, ExportJob, create_export_job, is_export

__all__ = [
    "FORMATS",
    "ExportError",
    "ExportFormat",
    "ExportJob",
    "MultipleWorkflowsError",
    "create_export_job",
    "export_workflows",
    "is_export",
]

EXPORT_BYTES = limits.Limit(250_000_000, "bytes in an export")


class MultipleWorkflowsError(ExportError):
    """Several workflows were requested in a single file of a format that supports only one."""


def export_workflows(job: ExportJob, export_format: ExportFormat, *, as_directory: bool) -> dict[str, bytes]:
    """Return the exported files by name: one in total, or with `as_directory` one per workflow and any index.

    Raise `MultipleWorkflowsError` if one file cannot contain the workflows, `ExportError` if the format cannot show
    them, and `LimitError` above `EXPORT_BYTES`.
    """
    workflow_count = len(job.workflows)
    if not as_directory and workflow_count > 1 and not export_format.supports_multiple_workflows:
        raise MultipleWorkflowsError(
            f"One {export_format.title} file can contain only one workflow, but there are {workflow_count:,}."
        )
    if job.scenario and not export_format.supports_scenario:
        raise ExportError(f"{export_format.title} cannot show a scenario. Export HTML or Markdown.")
    files = {}
    budget = limits.Budget()
    for name, content in _render_files(job, export_format, as_directory):
        files[name] = content if isinstance(content, bytes) else content.encode(errors="replace")
        budget.consume(EXPORT_BYTES, len(files[name]))
    return files


def _render_files(job: ExportJob, export_format: ExportFormat, as_directory: bool) -> Iterator[tuple[str, str | bytes]]:
    """Yield the name and content of each file. Lazy, so that rendering stops when the size limit is exceeded."""
    if not as_directory:
        stem = job.file_stems[job.workflows[0].id] if len(job.workflows) == 1 else "workflows"
        yield stem + export_format.suffix, export_format.write(job, job.workflows)
    elif export_format.write_site:
        yield from export_format.write_site(job)
    else:
        for workflow in job.workflows:
            yield job.file_stems[workflow.id] + export_format.suffix, export_format.write(job, [workflow])
