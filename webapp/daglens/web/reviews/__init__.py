"""The routes of reviews. Opening a share link makes the visitor a member, so no other URL contains a link token."""

from datetime import UTC, datetime

from flask import Flask, Response, g

from daglens.render.comments import render_comment_html
from daglens.services.reviews.bundle_merge import DraftConflictError
from daglens.store.reviews.records import (
    ABSENT_VERSION,
    EditConflictError,
    RecordNotFoundError,
    ReviewExistsError,
    ReviewMember,
)

from ..app_services import get_services
from ..errors import build_error_response
from ..identity import get_visitor_id
from . import api, comments, embed, polling, revisions, sharing
from .forms import LINE_LENGTH_LIMIT
from .permissions import blueprint

# Importing these modules registers their routes on `blueprint`.
__all__ = ["comments", "init_app", "polling", "revisions", "sharing"]

_DELETED_MESSAGE = "That item has been deleted. Your text is still on the page."
_EDIT_CONFLICT_MESSAGE = "Your text was not saved, because it would replace a change that you made in another tab."
_REVIEW_EXISTS_MESSAGE = (
    "This request has already created a review, which is in use. To create another one, give it a different title."
)


def init_app(app: Flask) -> None:
    """Register the review blueprints, error handlers, template filters and template globals on `app`."""
    app.register_blueprint(blueprint)
    app.register_blueprint(api.blueprint)
    app.register_blueprint(embed.blueprint)
    app.register_error_handler(RecordNotFoundError, lambda _: build_error_response(404, _DELETED_MESSAGE))
    app.register_error_handler(DraftConflictError, lambda error: build_error_response(409, str(error)))
    app.register_error_handler(EditConflictError, _handle_edit_conflict)
    app.register_error_handler(ReviewExistsError, lambda _: build_error_response(409, _REVIEW_EXISTS_MESSAGE))
    app.jinja_env.filters.update(render_comment_html=render_comment_html, to_iso_time=_format_iso_time)
    app.jinja_env.globals.update(
        ABSENT_VERSION=ABSENT_VERSION, LINE_LENGTH_LIMIT=LINE_LENGTH_LIMIT, list_memberships=_list_visitor_memberships
    )


def _handle_edit_conflict(error: EditConflictError) -> Response:
    """Return 409. Without JavaScript, the error page's form then replaces the version that is stored now."""
    g.resubmit_overrides = {"version": error.current_version}
    return build_error_response(409, _EDIT_CONFLICT_MESSAGE)


def _format_iso_time(unix_time: int) -> str:
    return datetime.fromtimestamp(unix_time, UTC).isoformat()


def _list_visitor_memberships() -> list[ReviewMember]:
    visitor_id = get_visitor_id()
    return get_services().store.reviews.access.list_memberships(visitor_id) if visitor_id else []
