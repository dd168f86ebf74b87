"""The owner-only route that switches a stored project to another release of the default engine."""

from dataclasses import replace

from flask import Blueprint, Response, abort, request

from daglens.engines.registry import DEFAULT_ENGINE, list_releases
from daglens.inputs.bundle import Bundle
from daglens.resolver.problems import format_list

from .app_services import get_services
from .identity import get_current_user_name
from .owned_projects import require_owned_project, update_upload
from .reviews.forms import read_form_line
from .reviews.responses import build_landing_url, build_redirect_response
from .reviews.revision_preview import respond_unless_confirmed
from .uploads import build_page_response

blueprint = Blueprint("releases", __name__, url_prefix="/p/<key>")


@blueprint.route("/engine", methods=["GET", "POST"], endpoint="switch_release")
def switch_release(key: str) -> Response:
    """Load the project with the release `engine` from now on. A review gets a new revision, which a GET previews."""
    member = require_owned_project(key).member
    releases = {release.id: release for release in list_releases(DEFAULT_ENGINE)}
    release = releases.get(request.form.get("engine") or request.args.get("engine", ""))
    if release is None:
        abort(400, f"The form field `engine` must be {format_list(releases)}.")

    def set_release(bundle: Bundle) -> Bundle:
        return replace(bundle, engine=None, default_engine=release.id)

    if member is None:
        if request.method != "POST":
            abort(405)
        return build_page_response(update_upload(key, set_release))
    note = f"Switch to {release.title}"
    if preview := respond_unless_confirmed(member, set_release, note=note):
        return preview
    result = get_services().reviews.add_revision(
        member.review,
        set_release,
        author=get_current_user_name() or member.name,
        note=read_form_line("note", member.review.key) or note,
        keeps_default_engine=False,
    )
    return build_redirect_response(build_landing_url(member.review, result.number))
