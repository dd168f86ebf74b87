"""Starting the server and its background threads."""

import logging
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from threading import Event, Thread

from flask import Flask

from daglens.graph.layout import warm_up
from daglens.inputs.filesystem import FileSystemSource
from daglens.services.examples import EXAMPLES
from daglens.services.jobs import run_job, start_workers
from daglens.services.projects import EXAMPLE_KEY_PREFIX, LOCAL_PROJECT_KEY
from daglens.settings import Settings
from daglens.store import DatabaseUnavailableError, Store, StoreError

from ..app import create_app
from ..app_services import EXTENSION_NAME
from .garbage_collection import disable_automatic_full_collections, run_collection_loop
from .logs import configure_logging
from .waitress_server import WaitressServer

_logger = logging.getLogger(__name__)

_CLEANUP_INTERVAL_SECONDS = 600
_COLLECTION_INTERVAL_SECONDS = 2


class ServerStartupError(Exception):
    """The server cannot start. The message gives the reason, for the user."""


def run_server(
    settings: Settings, local_source: FileSystemSource | None, host: str, port: int, on_ready: Callable[[str], None]
) -> None:
    """Serve the app until SIGINT or SIGTERM. Raise `ServerStartupError` if the store or the port cannot be opened.

    `local_source` is a directory to serve as the local project. `on_ready` is called with the server's URL, formatted
    for display, just before the first request is handled.
    """
    landing_path = ""
    if local_source:
        # Fail now if the directory cannot be read.
        is_documentation = replace(local_source, keeps_all_pages=True).read(run_job).is_documentation
        landing_path = f"p/{LOCAL_PROJECT_KEY}/{'preview' if is_documentation else ''}"
    configure_logging()
    for warning in settings.warnings:
        _logger.warning(warning)
    app = _create_server_app(settings, local_source)
    with closing(app.extensions[EXTENSION_NAME].store) as store:
        server = _bind_server(app, host, port)
        _warm_up_app(app)
        _configure_interpreter()
        stop_event = Event()
        Thread(target=run_cleanup_loop, args=[store, stop_event, _CLEANUP_INTERVAL_SECONDS], daemon=True).start()
        Thread(target=run_collection_loop, args=[stop_event, _COLLECTION_INTERVAL_SECONDS], daemon=True).start()
        on_ready(_format_server_url(settings, host, server.port, landing_path))
        server.serve()
        stop_event.set()


def _create_server_app(settings: Settings, local_source: FileSystemSource | None) -> Flask:
    """Create the application, converting `StoreError` and `OSError` to `ServerStartupError`."""
    try:
        return create_app(settings, local_source)
    except StoreError as error:
        raise ServerStartupError(str(error)) from None
    except OSError as error:
        message = f"{settings.data_dir} cannot be used: {error.strerror}. Set DAGLENS_DATA_DIR."
        raise ServerStartupError(message) from None


def _bind_server(app: Flask, host: str, port: int) -> WaitressServer:
    """Bind a server for `app` to `host` and `port`; raise `ServerStartupError` on failure."""
    try:
        return WaitressServer(app, host, port)
    except (OSError, ValueError) as error:
        raise ServerStartupError(f"Cannot listen on {host}:{port}: {error}. Try another --port.") from None


def _format_server_url(settings: Settings, host: str, port: int, landing_path: str) -> str:
    """Return the URL that the server listens on, preceded by the public URL if one is set."""
    url_host = f"[{host}]" if ":" in host else host
    url = f"http://{url_host}:{port}/{landing_path}"
    if settings.public_url:
        return f"{settings.public_url}/, through a proxy to {url}"
    return url


def _warm_up_app(app: Flask) -> None:
    """Start the workers, compile the templates and render one example, so that the first request is not slower."""
    start_workers()
    warm_up()
    for template_name in app.jinja_env.list_templates():
        app.jinja_env.get_template(template_name)
    example_name = next(iter(EXAMPLES))
    with app.test_request_context(f"/p/{EXAMPLE_KEY_PREFIX}{example_name}/graph"):
        app.dispatch_request()


def _configure_interpreter() -> None:
    """Tune thread switching and garbage collection for latency under concurrent requests. Call after the warm-up."""
    # A request releases the GIL at each query and socket write, then waits this long to regain it from a busy thread.
    sys.setswitchinterval(0.000_5)
    disable_automatic_full_collections()


def run_cleanup_loop(store: Store, stop_event: Event, interval_seconds: float) -> None:
    """Delete expired records now and every `interval_seconds`, until `stop_event` is set. Errors do not end it."""
    while not stop_event.is_set():
        try:
            store.delete_expired()
        except DatabaseUnavailableError:
            pass  # The store has logged the outage.
        except Exception:
            _logger.exception("Failed to delete expired records")
        stop_event.wait(interval_seconds)
