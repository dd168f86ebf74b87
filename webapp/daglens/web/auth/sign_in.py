"""Signing in and out. The state of a sign-in is kept in a cookie, so any replica can handle the callback."""

import logging
from typing import cast
from urllib.parse import quote

from flask import (
    Blueprint,
    Flask,
    Response,
    abort,
    current_app,
    make_response,
    redirect,
    render_template,
    request,
    url_for,
)

from daglens.env_parser import SettingsError
from daglens.resolver.problems import quote_code
from daglens.settings import OidcSettings

from ..app_services import get_services
from ..errors import build_error_response
from ..identity import SESSION_COOKIE, get_bearer_token, get_current_user, set_cookie
from ..route_types import is_api_route, is_embed_route, is_public_route
from .allowlist import format_denial_message, is_user_allowed, list_denial_hints
from .oidc import OidcClient, OidcError, OidcUnreachableError, SignInAttempt

blueprint = Blueprint("sign_in", __name__)

_logger = logging.getLogger(__name__)

_EXTENSION_NAME = "daglens_oidc"
#: Followed by the attempt's `state`, so that each browser tab has its own cookie.
_ATTEMPT_COOKIE_PREFIX = "daglens_attempt_"
_ATTEMPT_LIFETIME_SECONDS = 1_800
#: Keeps the attempt cookie within the size that browsers accept.
_MAX_RETURN_PATH_LENGTH = 3_000
#: Not percent-encoded in a return path. It excludes `|`, which separates the fields of the attempt cookie.
_URL_SAFE_CHARACTERS = "/?&=%+:@!$'()*"
_INVALID_ATTEMPT_MESSAGE = "This sign-in has expired, was already used, or was started in another browser."


def init_app(app: Flask, settings: OidcSettings) -> None:
    """Require sign-in on `app` and register its routes. Raise `SettingsError` if the provider is misconfigured."""
    app.extensions[_EXTENSION_NAME] = _create_oidc_client(settings)
    app.before_request(_require_sign_in)
    app.register_error_handler(OidcError, _handle_oidc_error)
    app.register_blueprint(blueprint)


def _create_oidc_client(settings: OidcSettings) -> OidcClient:
    """Create the client and run discovery. An unreachable provider is only logged: existing sessions still work."""
    client = OidcClient(settings)
    try:
        client.load_metadata()
    except OidcUnreachableError as error:
        _logger.warning("Sign-in is unavailable until the provider at DAGLENS_OIDC_ISSUER is reachable: %s.", error)
    except OidcError as error:
        raise SettingsError(f"The provider at DAGLENS_OIDC_ISSUER cannot be used: {error}.") from None
    return client


def _get_oidc_client() -> OidcClient:
    return cast(OidcClient, current_app.extensions[_EXTENSION_NAME])


def _handle_oidc_error(error: OidcError) -> Response:
    _logger.error("The sign-in provider failed: %s", error)
    return build_error_response(502, f"The sign-in provider could not be used: {error}. Try again in a moment.")


def _require_sign_in() -> Response | None:
    """Pass authenticated and public requests. Redirect a page navigation to the provider; abort others with 401."""
    if get_current_user() or is_public_route():
        return None
    if is_embed_route() and _get_oidc_client().settings.has_public_embeds:
        return None
    if get_bearer_token():
        abort(401, "This token is invalid, expired or revoked. Create a new one on your account page.")
    if is_api_route():
        url = url_for("account.page", _external=True)
        abort(401, f"This server needs a token. Create one at {url}, and send it as `Authorization: Bearer TOKEN`.")
    if not _is_page_navigation():
        abort(401, "You are not signed in. Sign in from another tab, then try again here.")
    return _redirect_to_provider(_build_return_path())


def _is_page_navigation() -> bool:
    """Return whether this is a top-level GET of a page.

    Any other request either cannot follow a redirect to the provider, or would lose its form data by doing so.
    """
    headers = request.headers
    is_document = headers.get("Sec-Fetch-Dest", "document") == "document" and "text/html" in headers.get("Accept", "")
    return request.method == "GET" and is_document and not headers.get("HX-Request")


def _build_return_path() -> str:
    """Return the request's path and query relative to the app's root. If too long, drop the query, then the path."""
    path = quote(request.path.lstrip("/"))
    path_with_query = f"{path}?{quote(request.query_string, _URL_SAFE_CHARACTERS)}".removesuffix("?")
    for candidate in (path_with_query, path):
        if len(candidate) < _MAX_RETURN_PATH_LENGTH:
            return candidate
    return ""


def _redirect_to_provider(return_path: str, **parameters: str) -> Response:
    """Start a sign-in that ends at `return_path`. `parameters` are added to the authorization URL.

    `return_path` may be a review's share link, so it is stored in a cookie and never sent to the provider.
    """
    callback_url = url_for("sign_in.callback", _external=True)
    authorization_url, attempt = _get_oidc_client().start_sign_in(callback_url, **parameters)
    response = make_response(redirect(authorization_url, 303), {"Referrer-Policy": "no-referrer"})
    cookie_value = f"{attempt.nonce}|{attempt.code_verifier}|{return_path}"
    _set_attempt_cookie(response, attempt.state, cookie_value, _ATTEMPT_LIFETIME_SECONDS)
    return response


def _set_attempt_cookie(response: Response, state: str, value: str, lifetime_seconds: int) -> None:
    """Set a cookie that is sent only to the callback. A `lifetime_seconds` of 0 deletes it."""
    set_cookie(response, _ATTEMPT_COOKIE_PREFIX + state, value, lifetime_seconds, url_for("sign_in.callback"))


def _read_attempt_cookie(state: str) -> tuple[SignInAttempt, str]:
    """Return the attempt and the return path stored for `state`. Abort with 400 if they are missing or malformed."""
    fields = request.cookies.get(_ATTEMPT_COOKIE_PREFIX + state, "").split("|")
    if len(fields) != 3 or not (state.isascii() and state.isalnum()):
        abort(400, _INVALID_ATTEMPT_MESSAGE)
    nonce, code_verifier, return_path = fields
    if not nonce or not code_verifier:
        abort(400, _INVALID_ATTEMPT_MESSAGE)
    return SignInAttempt(state, nonce, code_verifier), return_path


@blueprint.get("/sign-in", endpoint="again")
def start_sign_in() -> Response:
    """Redirect to the provider and make it prompt for credentials, even if it has a session for this browser."""
    return _redirect_to_provider("", prompt="login")


@blueprint.get("/sign-in/callback", endpoint="callback")
def handle_callback() -> Response:
    """Complete the sign-in that `state` identifies, and delete its cookie."""
    attempt, return_path = _read_attempt_cookie(request.args.get("state", ""))
    response = _complete_sign_in(attempt, request.url_root + quote(return_path, _URL_SAFE_CHARACTERS))
    _set_attempt_cookie(response, attempt.state, "", 0)
    return response


def _complete_sign_in(attempt: SignInAttempt, return_url: str) -> Response:
    """Create a session and redirect to `return_url`. Return a 403 if the provider or the allow list denies access."""
    if "code" not in request.args:
        error_code = quote_code(request.args.get("error", "no code"))
        return build_error_response(403, f"The sign-in provider did not sign you in: {error_code}.")
    client, credentials = _get_oidc_client(), get_services().store.credentials
    user = client.complete_sign_in(url_for("sign_in.callback", _external=True), request.args["code"], attempt)
    credentials.update_profile(user)  # Before the check, so that a user who has lost access loses their tokens too.
    if not is_user_allowed(user, client.settings):
        for hint in list_denial_hints(user, client.settings):
            _logger.warning("A sign-in was denied. %s", hint)
        return build_error_response(403, format_denial_message(user, client.settings))
    lifetime_seconds = client.settings.session_hours * 3_600
    response = make_response(redirect(return_url, 303))
    set_cookie(response, SESSION_COOKIE, credentials.add_session(user, lifetime_seconds), lifetime_seconds)
    return response


@blueprint.post("/sign-out", endpoint="sign_out")
def sign_out() -> Response:
    """Delete the session and its cookie."""
    if session_secret := request.cookies.get(SESSION_COOKIE):
        get_services().store.credentials.delete_session(session_secret)
    response = make_response(redirect(url_for("sign_in.signed_out"), 303))
    set_cookie(response, SESSION_COOKIE, "", 0)
    return response


@blueprint.get("/signed-out", endpoint="signed_out")
def show_signed_out_page() -> str:
    """Render the page shown after signing out. It is public, so it does not start another sign-in."""
    return render_template("signed_out.html")
