"""`daglens export`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from daglens.resolver.explanation import format_count
from daglens.resolver.problems import quote_code

from ..options import EXISTING_PATH, with_base_option, with_engine_option, with_show_secrets_option
from ..output import CommandError, exit_on_oversized_files, print_status, translate_input_errors

#: The keys of `render.export.FORMATS`, which is too slow to import for `daglens --help`.
_FORMAT_NAMES = ("html", "svg", "png", "mermaid", "dot", "markdown", "yaml")
_MAX_LISTED_FILES = 10


@click.command(short_help="Write workflows as pages, images or diagrams.")
@click.argument("path", type=EXISTING_PATH)
@click.option(
    "--format", "format_name", type=click.Choice(_FORMAT_NAMES), help="By default that of OUT's extension, or html."
)
@click.option("-o", "--output", metavar="OUT", default="-", help="A file, a directory or a zip. By default stdout.")
@click.option("--workflow", metavar="NAME", help="Export only this workflow, given by its name or relative path.")
@click.option("--direction", type=click.Choice(["down", "across"]), default="down", help="The graph's direction.")
@click.option("--whatif", metavar="SCENARIO", help="Open on this scenario, such as load=fail. For HTML and Markdown.")
@with_base_option
@with_engine_option
@with_show_secrets_option
def export(
    path: Path,
    format_name: str | None,
    output: str,
    workflow: str | None,
    direction: str,
    whatif: str | None,
    base: Path | None,
    engine: str | None,
    show_secrets: bool,
) -> None:
    """Write workflows as a page, an image, a diagram or effective YAML.

    PATH is a workflow file or a directory. A directory gives one file per workflow, and in HTML and Markdown an index.
    The same input gives the same bytes. Errors in the files are shown in the export, and the exit code is still 0.
    """
    from daglens.inputs.relative_paths import RelativePathBundle
    from daglens.services.export import ExportRequest, export_bundle_locally
    from daglens.services.jobs import run_job

    from ..destination import ExportDestination

    destination = ExportDestination(output)
    format_name = format_name or destination.infer_format()
    if format_name == "png" and destination.is_stdout and sys.stdout.isatty():
        raise CommandError("A terminal cannot show a PNG. Pass a file name to -o.")
    request = ExportRequest(
        format_name,
        workflow=workflow,
        is_horizontal=direction == "across",
        show_secrets=show_secrets,
        whatif=whatif,
        as_directory=destination.is_directory(has_multiple_workflows=False if workflow else path.is_dir() or None),
        falls_back_to_first=not path.is_dir(),
    )
    with _translate_export_errors():
        source = destination.exclude_previous_exports(RelativePathBundle.read(path, base, engine, run_job), path)
        files, is_directory, messages, oversized_file_errors = export_bundle_locally(source.bundle, request)
    destination.write(files, source.disk_paths.values(), as_directory=is_directory)
    if is_directory and path.is_dir() and not workflow and (names := destination.list_outdated_files(files)):
        messages.append(_describe_outdated_files(names, output))
    for message in messages:
        print_status(message)
    if not destination.is_stdout:
        print_status(f"Wrote {format_count(len(files), 'file')} to {output}" if is_directory else f"Wrote {output}")
    exit_on_oversized_files(oversized_file_errors)


@contextmanager
def _translate_export_errors() -> Iterator[None]:
    """Convert input errors and export errors raised in the `with` block to `CommandError`."""
    from daglens.render.export import ExportError, MultipleWorkflowsError

    try:
        with translate_input_errors():
            yield
    except MultipleWorkflowsError as error:
        raise CommandError(f"{error} Pass a directory to -o, or select one with --workflow.") from None
    except ExportError as error:
        raise CommandError(str(error)) from None


def _describe_outdated_files(names: list[str], output: str) -> str:
    listing = ", ".join(map(quote_code, names[:_MAX_LISTED_FILES]))
    if len(names) > _MAX_LISTED_FILES:
        listing += f" and {len(names) - _MAX_LISTED_FILES:,} more"
    return f"{output} also has files from an earlier export: {listing}. Delete them if their workflows are gone."
