"""`daglens diff`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from daglens.engines.registry import DEFAULT_ENGINE, list_releases
from daglens.resolver.problems import quote_code

from ..options import ENGINE_CHOICE, with_base_option, with_engine_option, with_format_option, with_show_secrets_option
from ..output import CommandError, exit_on_oversized_files, get_json_indent, print_text, translate_input_errors

if TYPE_CHECKING:
    from daglens.render.diff import DiffView

_EXAMPLES = f"""\b
Examples:
  daglens diff old/ new/
  daglens diff --git origin/main dags/
  daglens diff --git main...HEAD dags/
  daglens diff --old-engine {list_releases(DEFAULT_ENGINE)[1].id} dags/
"""


@click.command(short_help="Show the effective changes between two versions.", epilog=_EXAMPLES)
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="[OLD] NEW")
@click.option(
    "--git",
    "revision",
    metavar="REV",
    help="Compare one path at REV with the working tree. As in git diff, A..B and A...B compare two commits.",
)
@click.option(
    "--old-engine",
    type=ENGINE_CHOICE,
    help="Load the old version with this engine. With one path, this shows what an upgrade would change.",
)
@with_engine_option
@with_base_option
@with_format_option("text", "json", "markdown", help="The output format. markdown is for a pull request comment.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if anything differs, and with 0 if nothing does.")
@with_show_secrets_option
def diff(
    paths: tuple[Path, ...],
    revision: str | None,
    old_engine: str | None,
    engine: str | None,
    base: Path | None,
    output_format: str,
    exit_code: bool,
    show_secrets: bool,
) -> None:
    """Show the effective changes between two versions, grouped by the edit that caused them.

    OLD and NEW are two workflow files or two directories. With --git or --old-engine, one path is enough.
    """
    from daglens.services.diff import diff_bundles, read_for_engines, read_git_versions, read_versions

    compares_engines = len(paths) == 1 and revision is None
    max_path_count = 2 if revision is None else 1
    if len(paths) > max_path_count or (compares_engines and not old_engine):
        raise click.UsageError("Give OLD and NEW, or one path with --git REV or --old-engine ENGINE.")
    with translate_input_errors():
        if compares_engines and old_engine:
            versions = read_for_engines(paths[0], base, old_engine, engine)
        elif revision is None:
            versions = read_versions(paths[0], paths[-1], base, engine)
        else:
            versions = read_git_versions(revision, paths[0], base, engine)
        if compares_engines and not engine and versions.new.effective_engine == old_engine:
            source = "`daglens.toml` names" if versions.new.engine else "The default engine is"
            raise CommandError(f"{source} {quote_code(old_engine)} too. Pass the engine to compare with as `--engine`.")
        view = diff_bundles(versions, old_engine, show_secrets=show_secrets)
    if view.diff.limit_error:
        raise CommandError(view.headline)
    _print_diff(view, output_format)
    exit_on_oversized_files(view.diff.oversized_file_errors)
    raise SystemExit(1 if exit_code and not view.diff.is_empty else 0)


def _print_diff(view: "DiffView", output_format: str) -> None:
    if output_format == "json":
        from daglens.render.diff.json_diff import build_diff_json

        click.echo(json.dumps(build_diff_json(view), indent=get_json_indent()))
    elif output_format == "markdown":
        from daglens.render.diff.markdown import format_diff_markdown

        click.echo(format_diff_markdown(view).encode(errors="replace"), nl=False)
    else:
        from daglens.render.diff.text import iter_diff_text_lines

        print_text("\n".join(iter_diff_text_lines(view)))
