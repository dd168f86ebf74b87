"""The host and cross-site checks on every request, and the security headers on every response."""

from flask import Flask, Response, abort, g, request

from daglens.env_parser import get_hostname, is_loopback

from .app_services import get_services
from .route_types import is_embed_route
from .server.proxy import is_allowed_host

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'"
)
#: A view function can override any of these by setting the header.
_DEFAULT_HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "Cache-Control": "no-store",
    # The URL of an upload contains its secret key, so it must not be sent to other sites.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Cross-Origin-Opener-Policy": "same-origin",
}
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


def init_app(app: Flask) -> None:
    """Register the request checks and the response headers on `app`."""
    app.before_request(_check_host_and_client)
    app.before_request(_reject_cross_site_writes)
    app.after_request(_add_security_headers)


def _check_host_and_client() -> None:
    """Reject an unknown `Host` (DNS rebinding), and remote clients that a proxy forwards to a local-only server."""
    if request.endpoint == "health.check":  # A load balancer sends an IP address as the host.
        return
    services = get_services()
    settings = services.settings
    if services.local_source and (_is_remote_client() or not is_loopback(get_hostname(f"//{request.host}"))):
        abort(400, "A local directory is served to this machine only.")
    if not is_allowed_host(request.host, settings):
        abort(400, "This host name is not allowed on this server. Add it to `DAGLENS_ALLOWED_HOSTS`.")
    if not (settings.oidc or settings.allow_anonymous) and _is_remote_client():
        abort(403, "A proxy exposes this server to other machines. Set up sign-in, or set `DAGLENS_ALLOW_ANONYMOUS`.")
    g.has_passed_host_checks = True


def _is_remote_client() -> bool:
    """Return whether a proxy header names a client IP address that is not loopback."""
    header_values = " ".join(request.headers.get(name, "") for name in ("X-Forwarded-For", "X-Real-IP"))
    client_ips = header_values.replace(",", " ").split()
    return not all(is_loopback(client_ip) for client_ip in client_ips)


def is_cross_site() -> bool:
    """Return whether a browser sent the request from another origin.

    A request with neither `Sec-Fetch-Site` nor `Origin` comes from a script, not a browser, and is not cross-site.
    """
    if fetch_site := request.headers.get("Sec-Fetch-Site"):
        return fetch_site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    if origin is None:
        return False
    _, _, origin_host = origin.partition("://")
    return origin_host != request.host


def _reject_cross_site_writes() -> None:
    if request.method not in _SAFE_METHODS and is_cross_site():
        abort(403, "This request was rejected because it came from another site.")


def _add_security_headers(response: Response) -> Response:
    """Add the caching and framing headers to `response`, and each default header that it lacks."""
    _limit_caching(response)
    for name, value in _DEFAULT_HEADERS.items():
        response.headers.setdefault(name, value)
    _limit_framing(response)
    return response


def _limit_caching(response: Response) -> None:
    """Tighten a `Cache-Control` header that is already set, except on static files."""
    if request.endpoint == "static" or "Cache-Control" not in response.headers:
        return
    if response.direct_passthrough and response.cache_control.no_cache:
        # `send_file` set the header, not the view function. Remove it so that the default applies.
        del response.headers["Cache-Control"]
    elif get_services().settings.oidc:
        # A shared cache would serve a public response to clients that have not signed in.
        response.cache_control.public = False
        response.cache_control.private = True


def _limit_framing(response: Response) -> None:
    """Allow other sites to load only an embed in a frame or as an image, whatever policy the view function set."""
    is_embed = is_embed_route()
    response.content_security_policy.frame_ancestors = None if is_embed else "'none'"
    response.headers["Cross-Origin-Resource-Policy"] = "cross-origin" if is_embed else "same-origin"
