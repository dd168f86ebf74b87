"""The account page, where a user creates and revokes personal API tokens."""

from flask import Blueprint, Response, abort, make_response, redirect, render_template, request, url_for

from daglens.resolver.limits import Limit
from daglens.resolver.text_format import escape_controls
from daglens.store import UserProfile

from ..app_services import get_services
from ..identity import get_bearer_token, get_current_user

blueprint = Blueprint("account", __name__, url_prefix="/account")

LABEL_LENGTH_LIMIT = Limit(100, "characters in a token's name")

#: The accepted values of the form field `days`.
_LIFETIME_DAYS = ("7", "30", "90", "365")
_SECONDS_PER_DAY = 86_400


@blueprint.get("", endpoint="page")
def show_account_page() -> str:
    """Render the list of the user's tokens."""
    return _render_account_page(_require_session_user())


@blueprint.post("", endpoint="add_token")
def add_token() -> str:
    """Create a token from the form's `label` and `days`, and render the only page that ever shows its secret."""
    user = _require_session_user()
    label = " ".join(request.form.get("label", "").split())
    days = request.form.get("days")
    LABEL_LENGTH_LIMIT.check(len(label))
    if not label or days not in _LIFETIME_DAYS:
        abort(400, "Enter a name for the token, and choose its lifetime.")
    token = get_services().store.credentials.add_token(user, int(days) * _SECONDS_PER_DAY, escape_controls(label))
    return _render_account_page(user, new_token=token)


@blueprint.post("/revoke", endpoint="revoke")
def revoke_token() -> Response:
    """Revoke the user's token whose fingerprint is in the form field `token`."""
    get_services().store.credentials.revoke_token(_require_session_user(), request.form.get("token", ""))
    return make_response(redirect(url_for("account.page"), 303))


def _require_session_user() -> UserProfile:
    """Return the user of the browser session. Abort with 403 for a token, which could otherwise renew itself."""
    user = get_current_user()
    if user is None or get_bearer_token():
        abort(403, "A token cannot manage tokens. Sign in with a browser.")
    return user


def _render_account_page(user: UserProfile, new_token: str = "") -> str:
    return render_template(
        "account.html",
        person=user,
        tokens=get_services().store.credentials.list_tokens(user),
        new_token=new_token,
        lifetimes=_LIFETIME_DAYS,
        longest_label=LABEL_LENGTH_LIMIT.maximum,
    )
