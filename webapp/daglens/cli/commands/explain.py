"""`daglens explain`."""

import json
import shutil
from pathlib import Path

import click

from ..options import EXISTING_FILE, with_base_option, with_engine_option, with_format_option, with_show_secrets_option
from ..output import get_json_indent, print_text, translate_input_errors

_MIN_WIDTH = 20
_MAX_WIDTH = 120


@click.command(short_help="Print a step's effective values and their origins.")
@click.argument("file", type=EXISTING_FILE)
@click.argument("step")
@click.argument("field", required=False)
@click.option("--line", type=click.IntRange(min=1), help="In a Markdown page, any line of the example to explain.")
@with_base_option
@with_engine_option
@with_format_option("text", "json", help="The output format.")
@click.option("--built-in", "built_ins", is_flag=True, help="Also print the built-in defaults.")
@with_show_secrets_option
def explain(
    file: Path,
    step: str,
    field: str | None,
    line: int | None,
    base: Path | None,
    engine: str | None,
    output_format: str,
    built_ins: bool,
    show_secrets: bool,
) -> None:
    """Print a step's effective values, what they overrode, and the line that each came from.

    \b
    STEP is a step's name or id, or one of:
      on:failure    a handler
      each/upload   a step in a loop
      child#build   a step in a later document of the file
      .             the workflow's own settings

    FIELD selects one setting, such as retry_policy, env, or a variable's name.

    FILE can be a Markdown page. If several of its examples have STEP, choose one with --line.
    """
    from daglens.inputs.file_filter import is_markdown_path
    from daglens.render.panel_text import render_panel_text
    from daglens.services.explain import explain_step, load_page_example, load_workflow_file

    is_page = is_markdown_path(file.name)
    if line and not is_page:
        raise click.UsageError("--line needs a Markdown page.")
    with translate_input_errors():
        if is_page:
            project_view = load_page_example(file, base, engine, step, line)
        else:
            project_view = load_workflow_file(file, base, engine)
        explained = explain_step(project_view, step, field, include_built_ins=built_ins, show_secrets=show_secrets)
    if output_format == "json":
        from daglens.render.explain_json import build_explain_json

        explain_json = build_explain_json(explained.panel, explained.workflow, explained.step, explained.secrets)
        click.echo(json.dumps(explain_json, indent=get_json_indent()))
        return
    terminal_width = shutil.get_terminal_size(fallback=(_MAX_WIDTH, 0)).columns
    width = min(max(terminal_width, _MIN_WIDTH), _MAX_WIDTH)
    print_text(render_panel_text(explained.panel, explained.workflow, explained.step, width))
