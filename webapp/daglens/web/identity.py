"""Identify the visitor: a signed-in user or, on a server without sign-in, a browser."""

import re
import secrets

from flask import Flask, Response, g, request

from daglens.store import UserProfile

from .app_services import get_services
from .auth.allowlist import is_user_allowed
from .route_types import is_api_route, is_public_route

SESSION_COOKIE = "daglens_session"

_BROWSER_COOKIE = "daglens_browser"
_BROWSER_COOKIE_MAX_AGE_SECONDS = 400 * 86_400
#: Excludes the colon in a signed-in user's visitor id, so a browser cookie cannot impersonate a user.
_BROWSER_ID_PATTERN = re.compile(r"[\w-]{43}", re.ASCII)


def init_app(app: Flask) -> None:
    """Register the hooks that authenticate each request to `app` and set the browser cookie."""
    app.before_request(_authenticate_user)
    app.after_request(_set_browser_cookie)
    app.jinja_env.globals.update(get_current_user_name=get_current_user_name)


def get_visitor_id() -> str | None:
    """Return the secret id under which the visitor owns uploads and joins reviews, or None if there is none.

    The browser cookie is ignored by the API and on a server with sign-in.
    """
    if user := get_current_user():
        return f"person:{user.id}"
    issued_id: str | None = g.get("issued_browser_id")
    if issued_id:
        return issued_id
    if is_api_route() or get_services().settings.oidc:
        return None
    cookie_id = request.cookies.get(_BROWSER_COOKIE, "")
    return cookie_id if _BROWSER_ID_PATTERN.fullmatch(cookie_id) else None


def ensure_visitor_id() -> str:
    """Return the visitor id, generating one if there is none. Unless a user is signed in, renew the browser cookie."""
    visitor_id = get_visitor_id() or secrets.token_urlsafe(32)
    if not get_current_user():
        g.issued_browser_id = visitor_id
    return visitor_id


def get_current_user() -> UserProfile | None:
    """Return the signed-in user, or None."""
    user: UserProfile | None = g.get("user")
    return user


def get_current_user_name() -> str | None:
    """Return the signed-in user's name according to the identity provider, or None."""
    user = get_current_user()
    return user.name if user else None


def get_bearer_token() -> str | None:
    """Return the token in the request's `Authorization: Bearer` header, or None."""
    authorization = request.authorization
    return authorization.token if authorization and authorization.type == "bearer" else None


def set_cookie(response: Response, name: str, value: str, seconds: int, path: str | None = None) -> None:
    """Set an HttpOnly cookie that expires after `seconds`. Zero deletes it.

    `path` defaults to the app's URL prefix, so other apps on the same host do not receive the cookie.
    """
    path = path or request.script_root or "/"
    response.set_cookie(name, value, seconds, path=path, secure=request.is_secure, httponly=True, samesite="Lax")


def _authenticate_user() -> None:
    """Set `g.user` from the bearer token or, outside the API, the session cookie.

    The allowlists are checked on every request, so that a change to them takes effect immediately.
    """
    oidc_settings = get_services().settings.oidc
    if not oidc_settings or is_public_route():
        return
    token = get_bearer_token()
    session_secret = None if is_api_route() else request.cookies.get(SESSION_COOKIE)
    secret = token or session_secret
    if not secret:
        return
    user = get_services().store.credentials.find_user(secret, is_token=bool(token))
    if user and is_user_allowed(user, oidc_settings):
        g.user = user


def _set_browser_cookie(response: Response) -> Response:
    """Set the browser ID cookie on `response` if this request issued an ID, except on API routes."""
    if "issued_browser_id" in g and not is_api_route():
        set_cookie(response, _BROWSER_COOKIE, g.issued_browser_id, _BROWSER_COOKIE_MAX_AGE_SECONDS)
    return response
