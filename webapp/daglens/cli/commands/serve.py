"""`daglens serve`."""

import os
from pathlib import Path

import click

from ..options import EXISTING_PATH, with_base_option, with_engine_option
from ..output import CommandError, translate_input_errors


@click.command()
@click.argument("path", required=False, type=EXISTING_PATH)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The host name or IP address to listen on.")
@with_base_option
@with_engine_option
def serve(path: Path | None, port: int, host: str, base: Path | None, engine: str | None) -> None:
    """Start the web app.

    With PATH, a workflow file or a directory, it opens that project and reloads it when a file is saved.
    """
    from daglens.env_parser import SettingsError, is_loopback
    from daglens.inputs.filesystem import FileSystemSource
    from daglens.settings import Settings
    from daglens.web.server.startup import ServerStartupError, run_server

    if not path and (base or engine):
        raise click.UsageError("--base and --engine need a PATH.")
    if path and not is_loopback(host):
        raise CommandError("A local directory is served on loopback only. Remove --host.")
    local_source = FileSystemSource.from_path(path, base, engine) if path else None
    try:
        settings = Settings.from_environ(os.environ, host)
        if path and (settings.public_url or settings.proxy_count):
            raise CommandError(
                "A local directory is not served through a proxy. Unset DAGLENS_PUBLIC_URL and DAGLENS_PROXIES."
            )
        with translate_input_errors():
            run_server(settings, local_source, host, port, lambda url: click.echo(f"DAG Lens is at {url}"))
    except (SettingsError, ServerStartupError) as error:
        raise CommandError(str(error)) from None
