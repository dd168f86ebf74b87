"""`daglens check`."""

import json
import os
import sys
from pathlib import Path

import click

from daglens.inputs.filesystem import FileSystemSource
from daglens.render.check.result import CheckResult
from daglens.resolver import limits
from daglens.resolver.explanation import format_count
from daglens.services.check import check_paths

from ..options import with_base_option, with_engine_option, with_format_option
from ..output import print_status, print_text, translate_input_errors
from ..progress import ProgressIndicator

_STDIN_ARGUMENT = "-"
_DEFAULT_STDIN_PATH = Path("stdin.yaml")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True), metavar="PATH...")
@with_base_option
@with_engine_option
@with_format_option(
    "text", "json", "github", "sarif", help="The output format. github prints annotations for GitHub Actions."
)
@click.option("--strict", is_flag=True, help="Fail on warnings and advice too.")
@click.option(
    "--silence",
    multiple=True,
    metavar="ID",
    help="Suppress a kind of finding, such as unknown-key. Repeat the option, or separate ids with commas.",
)
@click.option("--since", metavar="REV", help="Report only the findings that this git revision does not have.")
@click.option(
    "--stdin-filename",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The path of the text that - reads. It selects the base file and daglens.toml, and need not exist.",
)
def check(
    paths: tuple[str, ...],
    base: Path | None,
    engine: str | None,
    output_format: str,
    strict: bool,
    silence: tuple[str, ...],
    since: str | None,
    stdin_filename: Path | None,
) -> None:
    """Check workflows, and the examples in Markdown pages.

    PATH is a file, a directory, or - for standard input. The exit code is 0 if the check passes, 1 for an error, a
    cycle or no workflow at all, and 2 if the files could not be checked.
    """
    suppressed_ids = " ".join(silence).replace(",", " ").split()
    source = _create_source(paths, stdin_filename, base, engine)
    with translate_input_errors(), ProgressIndicator("Reading the files") as indicator:

        def show_progress(project_name: str, checked_count: int, total_count: int) -> None:
            total = format_count(total_count, "file")
            progress = f"{checked_count:,} of {total}" if checked_count else total
            indicator.status_text = f"Checking {project_name} · {progress}"

        result = check_paths(source, suppressed_ids, show_progress, since)
    print_text(_format_result(result, output_format, strict))
    for failure in result.limit_failures:
        print_status(f"Error: {failure}")
    if result.limit_failures:
        raise SystemExit(2)
    raise SystemExit(1 if result.has_failures(strict=strict) else 0)


def _create_source(
    arguments: tuple[str, ...], stdin_filename: Path | None, base: Path | None, engine: str | None
) -> FileSystemSource:
    """Return the source of the path `arguments`, in which `-` is standard input under the name `stdin_filename`."""
    paths = [Path(argument) for argument in arguments if argument != _STDIN_ARGUMENT]
    if _STDIN_ARGUMENT not in arguments:
        if stdin_filename:
            raise click.UsageError("`--stdin-filename` needs `-` as a PATH.")
        return FileSystemSource(paths, Path(), base, engine)
    stdin_path = stdin_filename or _DEFAULT_STDIN_PATH
    content = sys.stdin.buffer.read(limits.BYTES.maximum + 1)
    return FileSystemSource(
        [*paths, stdin_path], Path(), base, engine, content_overrides={stdin_path.resolve(): content}
    )


def _format_result(result: CheckResult, output_format: str, strict: bool) -> str:
    if output_format == "json":
        return json.dumps(result.to_json(strict=strict), indent=2)
    if output_format == "text":
        from daglens.render.check.text import format_check_text

        return format_check_text(result, strict=strict)
    from daglens.render.check.formats import format_github_annotations, format_sarif

    if output_format == "github":
        return format_github_annotations(result, _to_repository_path, strict=strict)
    return format_sarif(result, _to_repository_path)


def _to_repository_path(name: str) -> str:
    """Return the path of the file `name` relative to its repository. GitHub Actions may check out without `.git`."""
    path = Path(name).parent.resolve() / Path(name).name
    git_roots = (directory for directory in path.parents if (directory / ".git").exists())
    root = next(git_roots, None) or Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else name
