"""`daglens schedule`."""

import json
from functools import partial
from pathlib import Path

import click

from ..options import with_base_option, with_engine_option, with_format_option, with_paths_argument
from ..output import exit_on_oversized_files, get_json_indent, print_text, translate_input_errors


@click.command(short_help="Print schedules, next runs and worst-case durations.")
@with_paths_argument
@with_base_option
@with_engine_option
@click.option("--timezone", metavar="ZONE", help="The server's time zone. By default the one in daglens.toml, or UTC.")
@click.option(
    "--after", metavar="TIME", help="List the runs after this time, such as 2030-01-31T06:00:00Z. By default now."
)
@click.option("--count", type=int, help="The number of runs of each workflow. By default 5.")
@with_format_option("text", "json", help="The output format.")
def schedule(
    paths: tuple[Path, ...],
    base: Path | None,
    engine: str | None,
    timezone: str | None,
    after: str | None,
    count: int | None,
    output_format: str,
) -> None:
    """Print each workflow's schedule in words, its next runs and its worst-case duration.

    PATH is a workflow file or a directory. A workflow that does not load has no runs, and the exit code is still 0.
    """
    from daglens.inputs.filesystem import FileSystemSource
    from daglens.services.jobs import run_job
    from daglens.services.oversized_files import run_on_readable_files
    from daglens.services.resolution import list_oversized_file_errors
    from daglens.services.schedule import get_schedule_json, parse_schedule_request, render_schedule_text

    with translate_input_errors():
        request = parse_schedule_request(after, count, timezone)
        bundle = FileSystemSource(paths, Path(), base, engine).read(run_job)
        if output_format == "json":
            data, bundle = run_on_readable_files(partial(get_schedule_json, request=request), bundle)
            click.echo(json.dumps(data, indent=get_json_indent()))
        else:
            text, bundle = run_on_readable_files(partial(render_schedule_text, request=request), bundle)
            print_text(text)
    exit_on_oversized_files(list_oversized_file_errors(bundle))
