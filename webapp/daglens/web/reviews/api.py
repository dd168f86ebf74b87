"""The JSON API for reviews. The owner link is sent in the request body, so that it appears in no access log."""

from typing import Any
from urllib.parse import urljoin

from flask import Blueprint, Response, abort, jsonify, make_response, request

from daglens.inputs.bundle import Bundle
from daglens.services.file_updates import apply_update
from daglens.services.previews import resolve_readable_files
from daglens.store.reviews.records import Review, ReviewRole
from daglens.store.reviews.revisions import RevisionSubmission

from ..api_input import parse_bundle_request, parse_upload_request
from ..app_services import get_services
from ..identity import get_current_user_name, get_visitor_id
from ..uploads import derive_title, require_files
from .forms import sanitize_line
from .responses import build_landing_url
from .sharing import build_share_url, resolve_share_token

blueprint = Blueprint("review_api", __name__, url_prefix="/api/v1/reviews")

#: A repeated request receives the review's links, so its key must not be guessable.
_MIN_IDEMPOTENCY_KEY_LENGTH = 16


@blueprint.post("", endpoint="create")
def create_review() -> Response:
    """Create a review from the submitted files, and return its share links with status 201."""
    services = get_services()
    bundle, options = parse_bundle_request(title=str, note=str, author=str, partial=bool)
    bundle = require_files(bundle).with_chosen_engine(options.get("engine"))
    title = sanitize_line(options.get("title", "")) or derive_title(bundle)
    project_view = resolve_readable_files(bundle)
    submission = RevisionSubmission(project_view.bundle, _get_author(options), sanitize_line(options.get("note", "")))
    tokens = services.store.reviews.access.create(title, [submission], request_id=_read_request_id())
    review, _ = resolve_share_token(tokens[ReviewRole.OWNER])
    services.cache_project_view(review.key, "1", project_view)
    links = {role: build_share_url(token) for role, token in tokens.items()}
    return make_response(jsonify(**_serialize_revision(review, 1), links=links), 201)


@blueprint.post("/revisions", endpoint="push")
def push_revision() -> Response:
    """Add the submitted files as a revision (201). If they equal the latest revision, add nothing (200)."""
    upload, options = parse_upload_request(link=str, note=str, author=str, partial=bool)
    if "link" not in options:
        abort(400, "Missing field `link`: pass the review's owner link.")
    token = options["link"].strip().rstrip("/").rpartition("/")[2]
    review, role = resolve_share_token(token)
    if role is not ReviewRole.OWNER:
        abort(403, "Only the review's owner link can add a revision.")

    def build_bundle(latest: Bundle) -> Bundle:
        return require_files(apply_update(latest, upload, is_complete=True)).with_chosen_engine(options.get("engine"))

    result = get_services().reviews.add_revision(
        review,
        build_bundle,
        author=_get_author(options, review.key),
        note=sanitize_line(options.get("note", ""), review.key),
        keeps_default_engine="engine" not in options,
    )
    body = jsonify(**_serialize_revision(review, result.number), added=result.is_new)
    return make_response(body, 201 if result.is_new else 200)


def _read_request_id() -> str | None:
    """Return the `Idempotency-Key` header, scoped to the signed-in user, or None. Abort with 400 if it is too short."""
    idempotency_key = request.headers.get("Idempotency-Key")
    if idempotency_key is None:
        return None
    if len(idempotency_key) < _MIN_IDEMPOTENCY_KEY_LENGTH:
        abort(400, f"`Idempotency-Key` must have at least {_MIN_IDEMPOTENCY_KEY_LENGTH} random characters.")
    return f"api {get_visitor_id()} {idempotency_key}"


def _get_author(options: dict[str, Any], review_key: str | None = None) -> str | None:
    """Return the signed-in user's name, or else the `author` field, or None."""
    return get_current_user_name() or sanitize_line(options.get("author", ""), review_key) or None


def _serialize_revision(review: Review, revision: int) -> dict[str, Any]:
    page_url = urljoin(request.url_root, build_landing_url(review, revision))
    return {"title": review.title, "revision": revision, "page": page_url}
