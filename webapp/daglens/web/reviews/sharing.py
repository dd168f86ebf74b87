"""The routes that create, join, share, leave and delete a review."""

from flask import Response, abort, render_template, request, url_for

from daglens.engines.registry import ENGINES
from daglens.store.reviews.records import Review, ReviewMember, ReviewRole
from daglens.store.reviews.revisions import RevisionSubmission

from ..app_services import get_services
from ..identity import ensure_visitor_id, get_current_user_name
from ..owned_projects import require_owned_project
from ..page_context import PageContext
from .forms import read_form_line
from .permissions import blueprint, register_member_route
from .responses import build_landing_url, build_redirect_response, build_success_response

_INVALID_LINK_MESSAGE = (
    "This link does not work. The review's owner has replaced it or deleted the review, or the link is truncated."
)


def build_share_url(token: str) -> str:
    """Return the absolute URL of the share link with `token`."""
    return url_for("review.enter", token=token, _external=True)


def resolve_share_token(token: str) -> tuple[Review, ReviewRole]:
    """Return the review of the share link with `token` and the role that it grants, or abort with 404."""
    review_and_role = get_services().store.reviews.access.find_by_link_token(token)
    if review_and_role is None:
        abort(404, _INVALID_LINK_MESSAGE)
    return review_and_role


def _join_review(token: str, name: str | None = None) -> Review:
    """Make the visitor a member with the role of `token`, and return the review."""
    review, _ = resolve_share_token(token)
    get_services().store.reviews.access.join(review.key, token, ensure_visitor_id(), get_current_user_name() or name)
    return review


@blueprint.get("/r/<token>", endpoint="enter")
def open_share_link(token: str) -> Response:
    """Join the review of `token` and redirect to its latest revision."""
    review = _join_review(token)
    return build_redirect_response(build_landing_url(review, review.latest))


@blueprint.post("/p/<key>/review", endpoint="start")
def start_review(key: str) -> Response:
    """Create a review from the current files of the project `key`, and redirect to its Share page.

    The files as first uploaded may contain text that the owner has since removed, so they are included, as revision 1,
    only if the form has `original`. The review keeps the `engine` in the URL.
    """
    services = get_services()
    project_ref = require_owned_project(key)
    author = get_current_user_name() or read_form_line("name") or None
    revision_refs = [project_ref]
    if project_ref.upload and "original" in request.form:
        revision_refs.insert(0, services.get_original_upload_ref(project_ref))
    bundles = [revision_ref.read_bundle() for revision_ref in revision_refs]
    if request.args.get("engine") in ENGINES:
        bundles = [bundle.with_chosen_engine(request.args["engine"]) for bundle in bundles]
    submissions = [RevisionSubmission(bundle, author) for bundle in bundles]
    title = read_form_line("title") or project_ref.title
    upload_key = key if project_ref.upload else None
    tokens = services.store.reviews.access.create(title, submissions, upload_key, f"{ensure_visitor_id()} {key}")
    review = _join_review(tokens[ReviewRole.OWNER], author)
    services.masking.copy_choices(key, review.key)
    return build_redirect_response(url_for("review.share", key=review.key, w=request.args.get("w")))


@register_member_route("GET", "share", ReviewRole.VIEWER, endpoint="share")
def show_share_page(member: ReviewMember) -> str:
    """Render the Share page, with the links for the member's role and the roles below it."""
    services = get_services()
    tokens = services.store.reviews.access.get_link_tokens(member.review.key)
    context = PageContext.from_member(member, "review.share")
    oidc_settings = services.settings.oidc
    return render_template(
        "review/share.html",
        view=context,
        links={role: build_share_url(tokens[role]) for role in ReviewRole if member.role.includes_role(role)},
        opening=build_landing_url(member.review, context.project_ref.revision),
        embeds_need_sign_in=oidc_settings is not None and not oidc_settings.has_public_embeds,
    )


@register_member_route("POST", "links/<any(viewer, commenter, owner):role>", ReviewRole.OWNER, endpoint="replace_link")
def replace_link(member: ReviewMember, role: str) -> Response:
    """Replace the share link of `role`, which revokes the access of the other members who joined with it."""
    get_services().store.reviews.access.rotate_link_token(member, ReviewRole(role))
    return build_redirect_response(url_for("review.share", key=member.review.key, replaced=role))


@register_member_route("POST", "title", ReviewRole.OWNER, endpoint="rename")
def rename_review(member: ReviewMember) -> Response:
    """Set the review's title from the form. Abort with 400 if it is blank."""
    title = read_form_line("title", member.review.key)
    if not title:
        abort(400, "A review needs a title.")
    get_services().store.reviews.access.rename(member.review.key, title)
    return build_success_response(member)


@register_member_route("POST", "embedding", ReviewRole.OWNER, endpoint="set_embedding")
def set_embedding(member: ReviewMember) -> Response:
    """Enable embedding if the form's `embedding` is "on". Otherwise disable it, which invalidates the embed token."""
    is_enabled = request.form.get("embedding") == "on"
    get_services().store.reviews.access.set_embedding(member.review.key, is_enabled=is_enabled)
    return build_redirect_response(url_for("review.share", key=member.review.key, _anchor="embed"))


@register_member_route("POST", "leave", ReviewRole.VIEWER, endpoint="leave")
def remove_membership(member: ReviewMember) -> Response:
    """Remove `member` from the review and redirect to the home page."""
    get_services().store.reviews.access.remove_member(member)
    return build_redirect_response(url_for("front.home"))


@register_member_route("POST", "erase", ReviewRole.OWNER, endpoint="erase")
def delete_review(member: ReviewMember) -> Response:
    """Delete the review for all members and redirect to the home page."""
    services = get_services()
    services.store.reviews.access.delete(member.review.key)
    services.invalidate_cache(member.review.key)
    return build_redirect_response(url_for("front.home"))
