"""The routes that add a revision, from uploaded files or from a draft made in the editor."""

from collections.abc import Callable
from functools import partial

from flask import Response, abort, request, url_for

from daglens.inputs.bundle import Bundle
from daglens.services.reviews.bundle_merge import merge_draft
from daglens.store.reviews.records import ReviewMember, ReviewRole

from ..app_services import get_services
from ..file_update_form import read_update_request, render_confirmation
from ..identity import get_current_user_name
from ..owned_projects import require_owned_upload
from ..page_context import PageContext
from ..uploads import require_upload
from .forms import read_form_line
from .permissions import blueprint, register_member_route, require_member
from .responses import build_landing_url, build_redirect_response
from .revision_preview import respond_unless_confirmed


@register_member_route("POST", "revisions", ReviewRole.OWNER, endpoint="add_revision")
def upload_revision(member: ReviewMember) -> Response:
    """Add the uploaded files as a revision. Files in the field `changed` update the latest; others replace it.

    Ask for confirmation first if the form has the field `preview`, if a path is ambiguous, or if the review has gained
    a revision since the user confirmed.
    """
    review = member.review
    context = PageContext.load(get_services().get_revision_ref(review, review.latest, member), "overview", {})
    latest = context.project_view.bundle
    # The browser names the chosen field in `field`, because it may have withheld every file in it.
    is_partial = request.form.get("field") == "changed" or any(request.files.getlist("changed"))
    update_request = read_update_request(latest, is_complete=not is_partial)
    is_interactive = "preview" in request.form
    if not (is_interactive or update_request.removed_paths):
        require_upload(update_request.upload)
    project_view = update_request.resolve(latest)
    is_outdated = update_request.confirmed_version not in (None, str(review.latest))
    if is_outdated and not update_request.summarize(latest, project_view.bundle).has_changes:
        return build_redirect_response(build_landing_url(review, review.latest))  # The form was submitted twice.
    if update_request.candidates or (is_interactive and update_request.confirmed_version != str(review.latest)):
        action_url = url_for("review.add_revision", key=review.key)
        note = request.form.get("note", "")
        return render_confirmation(context, update_request, project_view, action_url=action_url, note=note)

    def apply_request(bundle: Bundle) -> Bundle:
        return project_view.bundle if bundle == latest else update_request.resolve(bundle).bundle

    return _add_revision_and_redirect(member, apply_request)


@blueprint.route("/p/<key>/submit", methods=["GET", "POST"], endpoint="submit_draft")
def submit_draft(key: str) -> Response:
    """Preview, or on a POST add, the revision that applies the edits in the draft upload `key` to the latest one."""
    upload = require_owned_upload(key)
    store = get_services().store
    draft = store.reviews.revisions.find_draft(key)
    if draft is None:
        abort(404)
    member = require_member(draft.review, ReviewRole.OWNER)
    build_bundle = partial(
        merge_draft,
        original=store.reviews.revisions.load_bundle(draft.review, draft.revision),
        edited=store.uploads.load_bundle(key),
    )
    draft_url = url_for("pages.graph", key=key)
    if preview := respond_unless_confirmed(member, build_bundle, source_version=upload.version, cancel_url=draft_url):
        return preview
    get_services().masking.merge_draft_choices(key, draft.review)
    if draft.revision == member.review.latest:
        return _add_revision_and_redirect(member, build_bundle, draft_key=key)
    response = _add_revision_and_redirect(member, build_bundle)
    store.uploads.delete(key)  # The draft's edits are now in the review, and it lacks those of later revisions.
    return response


def _add_revision_and_redirect(
    member: ReviewMember, build_bundle: Callable[[Bundle], Bundle], draft_key: str | None = None
) -> Response:
    """Call `ReviewService.add_revision` and redirect to the new revision. Abort with 400 if no file changed."""
    review = member.review
    result = get_services().reviews.add_revision(
        review,
        build_bundle,
        author=get_current_user_name() or member.name,
        note=read_form_line("note", review.key),
        draft_key=draft_key,
        keeps_default_engine=False,
    )
    if not result.is_new:
        abort(400, f"These files are the same as those of revision {result.number}, so no revision was added.")
    return build_redirect_response(build_landing_url(review, result.number))
