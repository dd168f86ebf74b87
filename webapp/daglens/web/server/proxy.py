"""Serving behind a reverse proxy. Links are built from the configured public URL, never from a forwarded header."""

from collections.abc import Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.middleware.proxy_fix import ProxyFix

from daglens.env_parser import get_hostname, is_loopback
from daglens.settings import Settings


def apply_proxy_middleware(app: WSGIApplication, settings: Settings) -> WSGIApplication:
    """Return `app` wrapped to apply `settings.public_url`, and to trust `X-Forwarded-For` from `proxy_count` hops."""
    if settings.public_url:
        app = _apply_public_url(app, settings)
    if settings.proxy_count:
        app = ProxyFix(app, x_for=settings.proxy_count, x_proto=0)
    return app


def is_allowed_host(host: str, settings: Settings) -> bool:
    """Return whether the `Host` header value `host` names loopback, an allowed host or the public URL's host."""
    hostname = get_hostname(f"//{host}")
    if is_loopback(hostname):
        return True
    return hostname != "" and hostname in (*settings.allowed_hosts, get_hostname(settings.public_url))


def _apply_public_url(app: WSGIApplication, settings: Settings) -> WSGIApplication:
    """Return `app` wrapped so that each request has the scheme, host and path prefix of `settings.public_url`.

    The proxy may keep or strip the path prefix. A host that is not allowed is left unchanged, for the app to reject.
    """
    public_url = urlsplit(settings.public_url)

    def serve_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        """Rewrite the scheme, path prefix and, if allowed, host in `environ` to `public_url`; call `app`."""
        if is_allowed_host(environ.get("HTTP_HOST", ""), settings):
            environ["HTTP_HOST"] = public_url.netloc
        if f"{environ['PATH_INFO']}/".startswith(f"{public_url.path}/"):
            environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(public_url.path)
        environ["SCRIPT_NAME"] = public_url.path
        environ["wsgi.url_scheme"] = public_url.scheme
        return app(environ, start_response)

    return serve_request
