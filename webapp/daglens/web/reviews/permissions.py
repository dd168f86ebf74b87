"""The review blueprint, and the role check of its routes."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from flask import Blueprint, abort
from flask.typing import ResponseReturnValue

from daglens.store.reviews.records import ReviewMember, ReviewRole

from ..app_services import get_services
from ..identity import get_visitor_id

ViewT = TypeVar("ViewT", bound=Callable[..., ResponseReturnValue])

blueprint = Blueprint("review", __name__)

_FORBIDDEN_MESSAGES = {
    ReviewRole.COMMENTER: "You opened this review with its viewer link. Ask its owner for the commenter link.",
    ReviewRole.OWNER: "Only the review's owner can do this.",
}


def register_member_route(method: str, path: str, role: ReviewRole, *, endpoint: str) -> Callable[[ViewT], ViewT]:
    """Return a decorator that registers a view at `/p/<key>/{path}` for members who have at least `role`.

    The view receives the `ReviewMember` instead of `key`, followed by the URL variables of `path`.
    """

    def register_view(view: ViewT) -> ViewT:
        """Route `path` to a wrapper that requires `role` and passes the member to `view`; return `view`."""

        @wraps(view)
        def call_view_as_member(key: str, **url_variables: Any) -> ResponseReturnValue:
            return view(require_member(key, role), **url_variables)

        blueprint.add_url_rule(f"/p/<key>/{path}", endpoint, call_view_as_member, methods=[method])
        return view

    return register_view


def require_member(key: str, role: ReviewRole) -> ReviewMember:
    """Return the visitor's membership in the review `key`. Abort with 404 without one, and with 403 below `role`."""
    member = get_services().find_member(key, get_visitor_id())
    if member is None:
        abort(404)
    if not member.role.includes_role(role):
        abort(403, _FORBIDDEN_MESSAGES[role])
    return member
