"""The routes that keep an open page up to date. Pages poll, so no connection stays open and any replica can respond."""

from urllib.parse import parse_qsl, urlencode

from flask import Response, jsonify, request, url_for

from daglens.services.reviews import ReviewContext
from daglens.store.reviews.records import Review, ReviewMember, ReviewRole, ThreadAnchor

from ..app_services import get_services
from ..page_context import PageContext, get_page_endpoint
from ..regions import render_regions
from .permissions import register_member_route
from .responses import build_redirect_response, build_success_response

#: The pages that a presenter can show, and that stay open across a switch of revision.
_FOLLOWABLE_PAGES = (
    "overview",
    "map",
    "schedule",
    "graph",
    "changes",
    "table",
    "shared",
    "problems",
    "preview.page",
    "review.threads",
)
#: The query parameters that followers receive. It excludes `secrets` and the text of searches and filters.
_FOLLOWABLE_PARAMETERS = set(
    """rev against engine w step file line effective focus on fans expand dir show whatif whatif_for
    path range date at tz server_tz""".split()
)
_MAX_PRESENTED_QUERY_LENGTH = 2_000


@register_member_route("POST", "poll", ReviewRole.VIEWER, endpoint="poll")
def poll_review(member: ReviewMember) -> Response:
    """Record a heartbeat, and return the change cursor, the review bar's hash and the presenter's URL, if any."""
    services, review = get_services(), member.review
    services.store.reviews.presence.record_heartbeat(member)
    review_context = ReviewContext(services, member, review.latest)
    active_users = review_context.active_users
    if active_users.is_presenting:
        _record_presented_view(member)
    return jsonify(
        cursor=str(review.cursor),
        stamp=review_context.state_hash,
        presented=_build_presented_url(review) if active_users.presenter else None,
        has_presented_view=bool(review.presented),
    )


def _record_presented_view(presenter: ReviewMember) -> None:
    """Store the form's `page` and the followable part of its `query`, if they have changed."""
    page = request.form.get("page")
    if page not in _FOLLOWABLE_PAGES:
        return
    parameters = parse_qsl(request.form.get("query", "")[:_MAX_PRESENTED_QUERY_LENGTH], keep_blank_values=True)
    query = urlencode([(name, value) for name, value in parameters if name in _FOLLOWABLE_PARAMETERS])
    presented_view = f"{page}?{query}"
    if presented_view != presenter.review.presented:
        get_services().store.reviews.presence.set_presented_view(presenter, presented_view)


def _build_presented_url(review: Review) -> str | None:
    """Return the URL of the page being presented in `review`, or None if there is none."""
    if not review.presented:
        return None
    page, _, query = review.presented.partition("?")
    return f"{url_for(get_page_endpoint(page), key=review.key)}?{query}"


@register_member_route("POST", "presenting", ReviewRole.COMMENTER, endpoint="present")
def set_presenting(member: ReviewMember) -> Response:
    """Make `member` the presenter, or stop presenting if the form has `stop`."""
    presence = get_services().store.reviews.presence
    if "stop" in request.form:
        presence.stop_presenting(member)
    else:
        presence.start_presenting(member)
    return build_success_response(member)


@register_member_route("GET", "switch", ReviewRole.VIEWER, endpoint="switch")
def redirect_to_revision(member: ReviewMember) -> Response:
    """Redirect from the revision `rev` to the page `onto` of the revision `to`, keeping the selected step."""
    context = PageContext.from_member(member, "graph")
    to_revision = get_services().get_revision_ref(member.review, request.args.get("to")).revision
    page = request.args.get("onto")
    if page not in _FOLLOWABLE_PAGES:
        page = "review.threads"
    elif page == "changes" and to_revision == 1 and "against" not in context.args:
        page = "graph"  # Revision 1 has no default baseline.
    selection = _map_selection(context, member.review, to_revision)
    url = context.build_url(
        page, rev=to_revision, to=None, onto=None, **selection, file=context.file, path=context.args.get("path")
    )
    return build_redirect_response(url)


def _map_selection(context: PageContext, review: Review, to_revision: int) -> dict[str, str]:
    """Return the `w` and `step` parameters that select the same workflow and step in `to_revision`.

    One that has no counterpart gets a descriptive value that matches nothing, which the page then reports as missing.
    """
    workflow, step = context.workflow, context.step
    has_selection = "w" in context.args or "step" in context.args
    if workflow is None or not has_selection or context.missing_selection:
        return {}
    reviews, from_revision = get_services().reviews, context.project_ref.revision
    anchor = reviews.map_anchor(review, ThreadAnchor(workflow.id), from_revision, to_revision).anchor
    selection = {"w": anchor.workflow if anchor else f"{workflow.id} of revision {from_revision}"}
    if step and "step" in context.args:
        anchor = reviews.map_anchor(review, ThreadAnchor(workflow.id, step.key), from_revision, to_revision).anchor
        selection["step"] = anchor.step if anchor else f"{step.title} of revision {from_revision}"
    return selection


@register_member_route("GET", "regions/<page>", ReviewRole.VIEWER, endpoint="regions")
def show_regions(member: ReviewMember, page: str) -> str:
    """Render the regions of `page` that the `X-Regions` header names. An unknown `page` counts as the overview."""
    if page not in (*_FOLLOWABLE_PAGES, "review.share"):
        page = "overview"
    return render_regions(PageContext.from_member(member, page), ["review/activity"])
