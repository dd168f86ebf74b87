"""`daglens resolve`."""

from functools import partial
from pathlib import Path

import click

from ..options import (
    with_base_option,
    with_engine_option,
    with_format_option,
    with_paths_argument,
    with_show_secrets_option,
)
from ..output import exit_on_oversized_files, get_json_indent, translate_input_errors


@click.command()
@with_paths_argument
@click.option("--workflow", metavar="NAME", help="Print only the workflow with this name or path.")
@click.option("--step", metavar="STEP", help="Print only this step, in each workflow that has it.")
@with_base_option
@with_engine_option
@with_format_option("json", expose_value=False, help="The output format.")
@with_show_secrets_option
def resolve(
    paths: tuple[Path, ...],
    workflow: str | None,
    step: str | None,
    base: Path | None,
    engine: str | None,
    show_secrets: bool,
) -> None:
    """Print every step's effective values and their origins.

    PATH is a workflow file or a directory. Errors in the files are part of the output, and the exit code is still 0.
    """
    from daglens.inputs.filesystem import FileSystemSource
    from daglens.services.jobs import run_job
    from daglens.services.json_report import render_json_report
    from daglens.services.oversized_files import run_on_readable_files
    from daglens.services.report_selection import ReportSelection
    from daglens.services.resolution import list_oversized_file_errors

    selection = None if workflow is None and step is None else ReportSelection(workflow, step)
    with translate_input_errors():
        bundle = FileSystemSource(paths, Path(), base, engine).read(run_job)
        render = partial(render_json_report, show_secrets=show_secrets, indent=get_json_indent(), selection=selection)
        report, bundle = run_on_readable_files(render, bundle)
    click.echo(report)
    exit_on_oversized_files(list_oversized_file_errors(bundle))
