"""The Flask app factory."""

from collections.abc import MutableMapping
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any

from flask import Flask, Response, request, send_file
from flask.templating import Environment

from daglens.assets import get_asset_directory
from daglens.inputs.filesystem import FileSystemSource
from daglens.resolver import limits
from daglens.services.projects import ProjectService
from daglens.settings import Settings
from daglens.store import connect_store

from . import (
    api,
    cycles,
    edits,
    errors,
    exports,
    filters,
    fixes,
    home,
    identity,
    masking,
    pages,
    preview,
    project_files,
    releases,
    reviews,
    security,
    team_rules,
)
from .app_services import EXTENSION_NAME
from .auth import tokens
from .server import health, logs
from .server.proxy import apply_proxy_middleware

#: The file size limit plus the encoding overhead of JSON escapes or percent-encoding.
MAX_REQUEST_BYTES = 3 * limits.BYTES.maximum + 1_000_000

_STATIC_MAX_AGE_SECONDS = 365 * 86_400
#: The stylesheets of the app's pages, in cascade order. They are served as one file, `css/app.css`.
_STYLESHEET_NAMES = """base home layout graph duration what_if panel source content_pages files fixes schedule review
changes preview masking""".split()


class _FlatGlobalsEnvironment(Environment):
    def make_globals(self, template_globals: MutableMapping[str, Any] | None) -> dict[str, Any]:
        """Return a dict instead of Jinja's `ChainMap`, which is slow to iterate over at every import and include.

        A template therefore has only the globals that were defined when it was loaded.
        """
        return {**self.globals, **(template_globals or {})}


class _DagLensApp(Flask):
    jinja_environment = _FlatGlobalsEnvironment

    def log_exception(self, exc_info: Any) -> None:
        """Log the endpoint instead of Flask's default, the path, which contains the secret key of an upload."""
        self.logger.error("Exception in %s", request.endpoint, exc_info=exc_info)

    def send_static_file(self, filename: str) -> Response:
        """Return a static file, or the concatenated stylesheets: each request costs a browser time, even if cached."""
        if filename != "css/app.css":
            return super().send_static_file(filename)
        directory = get_asset_directory("static") / "css"
        content = b"".join((directory / f"{name}.css").read_bytes() for name in _STYLESHEET_NAMES)
        return send_file(BytesIO(content), "text/css", max_age=_STATIC_MAX_AGE_SECONDS)

    def get_send_file_max_age(self, filename: str | None) -> int | None:
        """Return the cache lifetime in seconds: one year for static files, None for downloads."""
        return _STATIC_MAX_AGE_SECONDS if request.endpoint == "static" else None


def create_app(settings: Settings, local_source: FileSystemSource | None = None) -> Flask:
    """Return an app configured by `settings`, with an open database.

    `local_source` is a local directory to serve and watch for changes. It is served only to loopback clients.
    """
    static_directory = get_asset_directory("static")
    app = _DagLensApp(
        "daglens",
        template_folder=get_asset_directory("templates"),
        static_folder=static_directory,
        static_url_path=f"/static/{_hash_directory(static_directory)}",
    )
    app.config.update(
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        MAX_FORM_MEMORY_SIZE=MAX_REQUEST_BYTES,
        MAX_FORM_PARTS=limits.FILES.maximum + 100,
    )
    _install_request_hooks(app, settings)
    app.extensions[EXTENSION_NAME] = ProjectService(settings, connect_store(settings), local_source)
    for module in (cycles, errors, filters, reviews, team_rules):
        module.init_app(app)
    for module in (health, home, pages, preview, exports, masking, edits, fixes, project_files, releases, api):
        app.register_blueprint(module.blueprint)
    return app


def _install_request_hooks(app: Flask, settings: Settings) -> None:
    """Install the middleware and hooks that run before a view function, in execution order."""
    app.wsgi_app = apply_proxy_middleware(app.wsgi_app, settings)  # type: ignore[assignment]
    for module in (logs, security, identity):
        module.init_app(app)
    # `rate_limit` and `sign_in` are slow to import, and a server on loopback needs neither.
    if settings.rate_limit:
        from .server import rate_limit

        rate_limit.init_app(app, settings.rate_limit)
    if settings.oidc:
        from .auth import sign_in

        sign_in.init_app(app, settings.oidc)
        app.register_blueprint(tokens.blueprint)


def _hash_directory(directory: Path) -> str:
    """Return a hash of the files under `directory`. Static URLs contain it, so a cached file is never stale."""
    contents = b"".join(path.read_bytes() for path in sorted(directory.rglob("*")) if path.is_file())
    return sha256(contents).hexdigest()[:10]
