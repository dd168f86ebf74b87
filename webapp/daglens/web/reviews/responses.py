"""Responses to a review's forms, for both htmx and plain HTML requests."""

from urllib.parse import urlsplit

from flask import Response, make_response, redirect, request, url_for

from daglens.store.reviews.records import Review, ReviewMember

from ..app_services import get_services


def build_success_response(member: ReviewMember) -> Response:
    """Return 204 for htmx, whose page updates itself. Redirect a plain form to its referrer.

    If the referrer is not a page of this review, redirect to the review's threads.
    """
    if request.headers.get("HX-Request"):
        return Response(status=204)
    referrer = urlsplit(request.referrer or "")._replace(scheme="", netloc="")
    if referrer.path.startswith(url_for("pages.overview", key=member.review.key)):
        return build_redirect_response(referrer.geturl())
    return build_redirect_response(url_for("review.threads", key=member.review.key))


def build_redirect_response(url: str) -> Response:
    """Return a response that makes the browser load `url`: `HX-Redirect` for htmx, otherwise a 303."""
    if request.headers.get("HX-Request"):
        return Response(status=204, headers={"HX-Redirect": url})
    return make_response(redirect(url, 303))


def build_landing_url(review: Review, revision: int) -> str:
    """Return the URL at which `revision` opens: its changes, or for revision 1 its Markdown preview or graph."""
    if revision > 1:
        return url_for("pages.changes", key=review.key, rev=revision)
    services = get_services()
    bundle = services.get_project_view(services.get_revision_ref(review, revision), None).bundle
    endpoint = "preview.page" if bundle.is_documentation else "pages.graph"
    return url_for(endpoint, key=review.key, rev=revision)
