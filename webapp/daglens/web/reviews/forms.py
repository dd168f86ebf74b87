"""Reading and sanitizing the text that members submit."""

from flask import abort, request

from daglens.resolver.limits import Limit
from daglens.resolver.text_format import escape_controls
from daglens.store.reviews.records import ReviewMember

from ..app_services import get_services
from ..identity import get_current_user_name

COMMENT_LENGTH_LIMIT = Limit(20_000, "characters in a comment")
LINE_LENGTH_LIMIT = Limit(200, "characters in a title, a name or a revision's note")


def ensure_member_name(member: ReviewMember) -> None:
    """Update the display name of `member` from the signed-in user, or else from the form's `name` field.

    Abort with 400 if neither gives a name and none is stored.
    """
    name = get_current_user_name() or read_form_line("name", member.review.key) or member.name
    if not name:
        abort(400, "Enter your name first. It is shown to the other members of this review.")
    if name != member.name:
        get_services().store.reviews.presence.set_name(member, name)


def read_form_line(field: str, review_key: str | None = None) -> str:
    """Return the form field `field`, or "" if it is absent, after `sanitize_line`."""
    return sanitize_line(request.form.get(field, ""), review_key)


def sanitize_line(text: str, review_key: str | None = None) -> str:
    """Return `text` on one line, with control characters escaped and the link tokens of `review_key` masked.

    Raise `LimitError` if it exceeds `LINE_LENGTH_LIMIT`.
    """
    LINE_LENGTH_LIMIT.check(len(text))
    if review_key:
        text = get_services().reviews.mask_link_tokens(review_key, text)
    return " ".join(escape_controls(text).split())


def read_form_comment(review_key: str) -> str:
    """Return the form's `body` field with the link tokens of `review_key` masked. It may be empty.

    Raise `LimitError` if it exceeds `COMMENT_LENGTH_LIMIT`.
    """
    body = request.form.get("body", "").replace("\r\n", "\n")
    COMMENT_LENGTH_LIMIT.check(len(body))
    body = get_services().reviews.mask_link_tokens(review_key, body)
    return body.rstrip().lstrip("\n")  # Leading spaces are significant in Markdown.
