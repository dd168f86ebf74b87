"""The routes for threads, comments, verdicts and "viewed" marks."""

from contextlib import suppress

from flask import Response, abort, render_template, request

from daglens.resolver.secrets import mask_user_text
from daglens.services.reviews.summary import render_review_summary
from daglens.store.reviews.records import RecordNotFoundError, ReviewDecision, ReviewMember, ReviewRole, ThreadAnchor
from daglens.store.tokens import generate_token

from ..app_services import get_services
from ..changes_page import ChangesPageContext
from ..page_context import PageContext
from .forms import ensure_member_name, read_form_comment, read_form_line
from .permissions import register_member_route
from .responses import build_success_response

#: The values of the form field `opinion`. "none" withdraws the member's verdict.
_DECISIONS_BY_FORM_VALUE = {"none": None} | {decision.value: decision for decision in ReviewDecision}


@register_member_route("GET", "threads", ReviewRole.VIEWER, endpoint="threads")
def show_threads(member: ReviewMember) -> str:
    """Render the page that lists all threads and verdicts."""
    return render_template("review/threads.html", view=PageContext.from_member(member, "review.threads"))


@register_member_route("GET", "summary.md", ReviewRole.VIEWER, endpoint="summary")
def show_summary(member: ReviewMember) -> Response:
    """Return the review as Markdown source."""
    context = PageContext.from_member(member, "review.summary")
    assert context.review_context
    summary = render_review_summary(context.review_context, context.baseline, context.comparison)
    return Response(summary, mimetype="text/plain")


@register_member_route("POST", "threads", ReviewRole.COMMENTER, endpoint="start_thread")
def start_thread(member: ReviewMember) -> Response:
    """Create a thread in the revision `rev`: on the form's anchor, or on the whole review if it has no `workflow`."""
    context = PageContext.from_member(member, "review.threads")
    anchor = _read_anchor(context) if "workflow" in request.form else None
    body = _read_comment_body(member)
    discussions = get_services().store.reviews.discussions
    discussions.create_thread(member, context.project_ref.revision, anchor, body, _read_nonce())
    return build_success_response(member)


@register_member_route("POST", "threads/<thread_id>", ReviewRole.COMMENTER, endpoint="reply")
def add_reply(member: ReviewMember, thread_id: str) -> Response:
    """Add the form's `body` to the thread `thread_id`."""
    get_services().store.reviews.discussions.add_reply(member, thread_id, _read_comment_body(member), _read_nonce())
    return build_success_response(member)


@register_member_route("POST", "threads/<thread_id>/resolution", ReviewRole.COMMENTER, endpoint="resolve")
def set_thread_resolution(member: ReviewMember, thread_id: str) -> Response:
    """Resolve the thread, or reopen it if the form has `reopen`. A non-blank `body` is first added as a reply."""
    discussions = get_services().store.reviews.discussions
    body = read_form_comment(member.review.key)
    ensure_member_name(member)
    if body:
        discussions.add_reply(member, thread_id, body, _read_nonce())
    discussions.set_thread_resolved(member, thread_id, is_resolved="reopen" not in request.form)
    return build_success_response(member)


@register_member_route("POST", "comments/<comment_id>", ReviewRole.COMMENTER, endpoint="edit_comment")
def edit_comment(member: ReviewMember, comment_id: str) -> Response:
    """Replace the body of a comment, edited from the form's `version`. Abort with 403 unless `member` wrote it."""
    discussions = get_services().store.reviews.discussions
    if discussions.get_comment_author(member, comment_id) != member.person:
        abort(403, "Only its author can edit a comment.")
    discussions.edit_comment(member, comment_id, _read_comment_body(member), request.form.get("version"))
    return build_success_response(member)


@register_member_route("POST", "comments/<comment_id>/delete", ReviewRole.COMMENTER, endpoint="delete_comment")
def delete_comment(member: ReviewMember, comment_id: str) -> Response:
    """Delete a comment, unless it is deleted already. Abort with 403 unless `member` is its author or an owner."""
    discussions = get_services().store.reviews.discussions
    with suppress(RecordNotFoundError):
        if discussions.get_comment_author(member, comment_id) != member.person and member.role is not ReviewRole.OWNER:
            abort(403, "Only its author or the review's owner can delete a comment.")
        discussions.delete_comment(member, comment_id)
    return build_success_response(member)


@register_member_route("POST", "verdict", ReviewRole.COMMENTER, endpoint="give_verdict")
def set_verdict(member: ReviewMember) -> Response:
    """Set or withdraw the member's verdict on the revision `rev`, with the form's optional `body`."""
    form_value = request.form.get("opinion", "")
    if form_value not in _DECISIONS_BY_FORM_VALUE:
        abort(400, "Choose to approve, or to request changes.")
    services = get_services()
    revision = services.get_revision_ref(member.review, request.args.get("rev")).revision
    body = read_form_comment(member.review.key)
    ensure_member_name(member)
    decision = _DECISIONS_BY_FORM_VALUE[form_value]
    services.store.reviews.discussions.set_verdict(member, revision, decision, body, request.form.get("version"))
    return build_success_response(member)


@register_member_route("POST", "viewed", ReviewRole.COMMENTER, endpoint="mark_viewed")
def mark_viewed(member: ReviewMember) -> Response:
    """Mark the form's anchor as viewed if `viewed` is "yes". Otherwise clear its marks, from any revision."""
    context = PageContext.from_member(member, "review.threads")
    assert context.review_context
    anchor = _read_anchor(context)
    discussions = get_services().store.reviews.discussions
    if request.form.get("viewed") == "yes":
        discussions.set_viewed(member, [(context.project_ref.revision, anchor)], is_viewed=True)
    else:
        discussions.set_viewed(member, context.review_context.viewed_anchors.get(anchor, []), is_viewed=False)
    return build_success_response(member)


@register_member_route("POST", "viewed-edits", ReviewRole.COMMENTER, endpoint="mark_edit_viewed")
def mark_edit_viewed(member: ReviewMember) -> Response:
    """Mark the card at the form's index `card` as viewed if `viewed` is "yes". Otherwise clear its marks.

    The URL's `rev` and `against` select the diff, as on the Changes page.
    """
    context = ChangesPageContext.from_member(member, "pages.changes")
    viewed_edits = context.viewed_edits if context.comparison else None
    index = request.form.get("card", -1, type=int)
    if viewed_edits is None or not 0 <= index < len(context.diff_view.edit_groups):
        abort(400, f"Revision {context.project_ref.version} has no such edit.")
    group = context.diff_view.edit_groups[index]
    is_viewed = request.form.get("viewed") == "yes"
    marks = [viewed_edits.create_mark(group)] if is_viewed else viewed_edits.list_marks(group)
    get_services().store.reviews.discussions.set_viewed(member, marks, is_viewed=is_viewed)
    return build_success_response(member)


@register_member_route("POST", "name", ReviewRole.VIEWER, endpoint="set_name")
def set_display_name(member: ReviewMember) -> Response:
    """Set the member's display name from the form."""
    ensure_member_name(member)
    return build_success_response(member)


def _read_comment_body(member: ReviewMember) -> str:
    """Return the form's comment and store its author's name. Abort with 400 if either is missing."""
    body = read_form_comment(member.review.key)
    if not body:
        abort(400, "The comment is empty.")
    ensure_member_name(member)
    return body


def _read_nonce() -> str:
    """Return the form's `nonce`, which makes a repeated submission idempotent, or a random one."""
    return request.form.get("nonce") or generate_token()


def _read_anchor(context: PageContext) -> ThreadAnchor:
    """Return the anchor in the form's `workflow`, `step` and `field`. Abort with 400 if the revision lacks the step."""
    workflow = context.project.workflows_by_id.get(request.form["workflow"])
    step_key = request.form.get("step", "")
    if workflow is None or (step_key and step_key not in workflow.steps_by_key):
        abort(400, f"Revision {context.project_ref.version} has no such step.")
    field = mask_user_text(read_form_line("field", context.project_ref.key))
    return ThreadAnchor(workflow.id, step_key, field)
