"""The page that shows a revision before it is stored, for a revision that is built from files already on the server."""

from collections.abc import Callable
from dataclasses import replace

from flask import Response, make_response, render_template, request

from daglens.analysis.diff import diff_projects
from daglens.inputs.bundle import Bundle
from daglens.render.diff import DiffView
from daglens.render.diff.text import format_plain_diff
from daglens.services.file_updates import FileUpdate
from daglens.services.previews import resolve_readable_files
from daglens.store.reviews.records import ReviewMember

from ..app_services import get_services
from ..file_update_form import REPLACE_PAGE_HEADERS
from ..page_context import PageContext


def respond_unless_confirmed(
    member: ReviewMember,
    build_bundle: Callable[[Bundle], Bundle],
    *,
    source_version: str = "",
    note: str = "",
    cancel_url: str | None = None,
) -> Response | None:
    """Return the preview of the revision `build_bundle(latest_bundle)`, or None if the request may store it.

    The page posts to the request's URL. A confirmation is void once the review has gained a revision, or the files
    that `build_bundle` reads no longer have `source_version`. A POST without the field `version` is not a page's.
    """
    services, review = get_services(), member.review
    version = f"{review.latest} {source_version}"
    if request.method == "POST" and request.form.get("version", version) == version:
        return None
    context = PageContext.load(services.get_revision_ref(review, review.latest, member), "overview", {})
    latest = context.project_view.bundle
    bundle = replace(build_bundle(latest), mask_policy=latest.mask_policy)
    new_view = resolve_readable_files(bundle, required_paths=frozenset(latest.files))
    update = FileUpdate(latest, new_view.bundle)
    html = render_template(
        "review/confirm_revision.html",
        view=context,
        update=update,
        effective_diff=format_plain_diff(DiffView(diff_projects(context.project, new_view.project))),
        version=version,
        note=request.form.get("note", note),
        cancel_url=cancel_url,
        is_outdated=request.method == "POST",
    )
    return make_response(html, REPLACE_PAGE_HEADERS)
