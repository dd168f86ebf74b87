"""`daglens fix`."""

import sys
from pathlib import Path

import click

from daglens.inputs.filesystem import FileSystemSource
from daglens.render.fix_report import iter_report_lines
from daglens.resolver.secrets import MASK
from daglens.resolver.text_format import escape_controls
from daglens.services.fix import FixRequest
from daglens.services.fix_paths import compute_disk_fixes

from ..options import with_base_option, with_engine_option, with_paths_argument, with_show_secrets_option
from ..output import exit_on_oversized_files, print_status, print_text, translate_input_errors
from ..progress import ProgressIndicator


@click.command()
@with_paths_argument
@with_base_option
@with_engine_option
@click.option("--diff", "prints_patch", is_flag=True, help="Print a patch, and change no file.")
@click.option(
    "--only", multiple=True, metavar="ID", help="Apply only this fix. Repeat it, or separate ids with commas."
)
@click.option("--also", multiple=True, metavar="ID", help="Apply this fix too, such as old-key or repeated-value.")
@with_show_secrets_option
def fix(
    paths: tuple[Path, ...],
    base: Path | None,
    engine: str | None,
    prints_patch: bool,
    only: tuple[str, ...],
    also: tuple[str, ...],
    show_secrets: bool,
) -> None:
    """Migrate legacy syntax and remove redundant overrides, in place.

    PATH is a file or a directory. Each fix is verified by resolving the result, and is skipped if it would change an
    effective value. The exit code is 0, or 2 if the files could not be read or written.
    """
    request = FixRequest(_split_ids(only), _split_ids(also), has_preview=prints_patch and not show_secrets)
    with translate_input_errors(), ProgressIndicator("Verifying the fixes"):
        fixes = compute_disk_fixes(FileSystemSource(paths, Path(), base, engine), request)
        if not prints_patch:
            fixes.write()
    summary = "\n".join(iter_report_lines(fixes.report, is_written=not prints_patch))
    if prints_patch:
        patch = fixes.format_patch(show_secrets=show_secrets)
        _print_patch(patch)
        click.echo(summary, err=True)
        if not show_secrets and MASK in patch:
            print_status("The patch has masked secrets. Pass --show-secrets for one that applies.")
    else:
        print_text(summary)
    exit_on_oversized_files(fixes.report.oversized_file_errors)


def _split_ids(arguments: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(" ".join(arguments).replace(",", " ").split())


def _print_patch(patch: str) -> None:
    """Print `patch`: byte for byte to a pipe, and in colour with control characters escaped to a terminal."""
    if not sys.stdout.isatty():
        click.echo(patch.encode(errors="replace"), nl=False)
        return
    for line in patch.replace("\r\n", "\n").split("\n")[:-1]:
        print_text(click.style(escape_controls(line), fg={"+": "green", "-": "red", "@": "cyan"}.get(line[:1])))
