"""Convert exceptions to error responses: JSON for the API, an alert for htmx, and otherwise a full page."""

from contextlib import suppress
from typing import Any

from flask import Flask, Response, g, jsonify, make_response, render_template, request, url_for
from werkzeug.exceptions import HTTPException

from daglens.inputs.errors import InputError
from daglens.resolver import limits
from daglens.services.projects import LOCAL_PROJECT_KEY, ProjectNotFoundError, RevisionNotFoundError
from daglens.settings import STORED_BYTES_LIMIT
from daglens.store import DatabaseUnavailableError, DiskFullError, UnstorableValueError
from daglens.workers import WorkerBusyError

from .app_services import get_services
from .home import render_home_page
from .identity import get_current_user, get_visitor_id
from .route_types import is_api_route
from .security import is_cross_site

_DEFAULT_MESSAGES = {
    404: (
        "There is nothing at this URL. If it was an upload, its owner has deleted it or it has expired. "
        "If it belongs to a review, first open a link from that review's Share page."
    ),
    413: f"This exceeds DAG Lens's limit of {limits.BYTES}, or of {limits.FILES}.",
    500: "DAG Lens failed on this request. This is a bug in DAG Lens, not an error in your files.",
    503: "DAG Lens cannot reach its database just now. Try again in a moment.",
    507: "The server's disk is full, so nothing was stored. Delete uploads or reviews, or contact its administrator.",
}
_UNSTORABLE_VALUE_MESSAGE = "A number or a name in this request is too long."
_HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}
#: The form fields with user-written text, which the error page shows again so that it is not lost.
_TEXT_FIELD_LABELS = {"body": "Your comment", "text": "Your text", "base_text": "Your base file"}


def init_app(app: Flask) -> None:
    """Register the error handlers on `app`, and mark its responses."""
    app.after_request(_add_app_header)
    register = app.register_error_handler
    register(HTTPException, _handle_http_error)
    register(limits.LimitError, _handle_limit_error)
    register(InputError, lambda error: build_error_response(400, str(error)))
    register(UnstorableValueError, lambda _: build_error_response(400, _UNSTORABLE_VALUE_MESSAGE))
    register(ProjectNotFoundError, lambda _: build_error_response(404, _DEFAULT_MESSAGES[404]))
    register(RevisionNotFoundError, lambda error: build_error_response(404, str(error)))
    register(WorkerBusyError, lambda error: build_error_response(503, str(error)))
    register(DatabaseUnavailableError, lambda _: build_error_response(503, _DEFAULT_MESSAGES[503]))
    register(DiskFullError, lambda _: build_error_response(507, _DEFAULT_MESSAGES[507]))


def _add_app_header(response: Response) -> Response:
    """Add the header by which the page's script tells this app's responses from a proxy's error or sign-in page."""
    response.headers["X-DAG-Lens"] = "1"
    return response


def _handle_http_error(error: HTTPException) -> Response:
    """Respond with the error's description, replacing Werkzeug's default where `_DEFAULT_MESSAGES` has one."""
    status = error.code or 500
    has_default_description = error.description == type(error).description
    if has_default_description and status in _DEFAULT_MESSAGES:
        return build_error_response(status, _DEFAULT_MESSAGES[status])
    return build_error_response(status, error.description or error.name)


def _handle_limit_error(error: limits.LimitError) -> Response:
    """Return a 413 response for `error`, with a hint to free storage if it is a storage limit."""
    if error.limit.unit == STORED_BYTES_LIMIT.unit:
        return build_error_response(413, f"{error} Delete uploads or reviews to free storage.")
    return build_error_response(413, str(error))


def build_error_response(status: int, message: str) -> Response:
    """Return a response with `status` and `message`, in the format that the current request expects."""
    headers = _HEADERS_BY_STATUS.get(status, {})
    if is_api_route():
        return make_response(jsonify(error=message), status, headers)
    if request.headers.get("HX-Request") and not request.headers.get("HX-History-Restore-Request"):
        headers = {**headers, "HX-Reswap": "none", "HX-Push-Url": "false"}
        return make_response(render_template("partials/alert.html", alert=message, is_swap=True), status, headers)
    return make_response(_render_error_page(status, message), status, headers)


def _render_error_page(status: int, message: str) -> str:
    """Return the error page or, after a failed upload, the home page with the pasted text restored."""
    if "pasted_texts" in g and status != 503:
        with suppress(DatabaseUnavailableError):
            return render_home_page(alert=message, pasted_texts=g.pasted_texts)
    return render_template(
        "error.html",
        status=status,
        message=message,
        review_url=_find_review_url() if status not in (429, 503) else None,
        local_version=_find_local_version(),
        **_get_resubmit_fields(),
    )


def _get_project_key() -> str | None:
    return (request.view_args or {}).get("key")


def _find_review_url() -> str | None:
    """Return the URL of the review that the failed request was for, if the visitor is a member of it."""
    key = _get_project_key()
    if not g.get("has_passed_host_checks") or is_cross_site():  # A rejected request must not cost a query.
        return None
    with suppress(DatabaseUnavailableError):
        if key and get_services().find_member(key, get_visitor_id()):
            return url_for("review.threads", key=key)
    return None


def _find_local_version() -> str | None:
    """Return the version of the local directory, if the failed request was for it and passed the access checks.

    The error page polls the version and reloads when a file is saved.
    """
    if _get_project_key() != LOCAL_PROJECT_KEY or not g.get("has_passed_host_checks"):
        return None
    services = get_services()
    needs_sign_in = services.settings.oidc and not get_current_user()
    if needs_sign_in or not services.local_source:
        return None
    return str(services.local_source.compute_fingerprint())


def _get_resubmit_fields() -> dict[str, Any]:
    """Return the template variables `text_fields` and `hidden_fields`, with which the user can resubmit the form.

    Both are empty for a cross-site form, which must never be presented as the user's own input.
    `g.resubmit_overrides` replaces the values of hidden fields.
    """
    with suppress(HTTPException):  # Reading the form fails again if its size caused the error.
        text_fields = [
            (name, label, request.form[name]) for name, label in _TEXT_FIELD_LABELS.items() if request.form.get(name)
        ]
        if text_fields and not is_cross_site():
            overrides = g.get("resubmit_overrides", {})
            hidden_fields = [
                (name, overrides.get(name, value))
                for name, value in request.form.items(multi=True)
                if name not in _TEXT_FIELD_LABELS
            ]
            return {"text_fields": text_fields, "hidden_fields": hidden_fields}
    return {"text_fields": [], "hidden_fields": []}
