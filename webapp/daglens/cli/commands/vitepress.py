"""`daglens vitepress`."""

import sys
from pathlib import Path

import click

from ..output import print_status, translate_input_errors


@click.command(short_help="Write the plugin for a VitePress site.")
@click.argument("directory", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--stdio", is_flag=True, help="Answer the plugin's requests on standard input. The plugin runs this.")
def vitepress(directory: Path, stdio: bool) -> None:
    """Write the markdown-it plugin that draws `daglens` code blocks in VitePress.

    DIRECTORY is the site's, which contains .vitepress/. The plugin is written to .vitepress/daglens.mjs.
    """
    from daglens.services.vitepress import answer_request, install_plugin

    if stdio:
        for request_line in sys.stdin.buffer:
            click.echo(answer_request(request_line))
        return
    with translate_input_errors():
        path = install_plugin(directory)
    print_status(f"Wrote {path}. Add it to the site's configuration:")
    click.echo(
        'import daglens from "./daglens.mjs";\nexport default { markdown: { config: (md) => md.use(daglens) } };'
    )
