"""A review's graph for embedding in other sites. An embed token exposes no thread, source, secret or share link."""

from urllib.parse import urlencode

from flask import Blueprint, Response, abort, render_template, request, url_for
from markupsafe import Markup

from daglens.render.widget import render_linked_assets
from daglens.resolver.model import Workflow
from daglens.services.embed import EmbedRequest
from daglens.services.projects import ProjectRef
from daglens.store.reviews.records import Review, ThreadAnchor

from ..app_services import get_services

blueprint = Blueprint("embed", __name__, url_prefix="/embed/<token>")


@blueprint.get("/", endpoint="frame")
def show_frame(token: str) -> str:
    """Render the interactive graph as a page for an iframe."""
    revision_ref, workflow = _require_embedded_workflow(token)
    step_key = request.args.get("step")
    if step_key and step_key not in workflow.steps_by_key:
        step_key = None
    # The widget appends a workflow id to this query, so `w` must be last.
    link_args = {
        "rev": revision_ref.version if request.args.get("rev") else "",
        "dir": "across" if _is_horizontal() else "",
        "w": "",
    }
    embed_request = EmbedRequest(workflow.id, _is_horizontal(), step_key, f"?{urlencode(link_args)}")
    return render_template(
        "review/embed.html",
        workflow=workflow,
        widget=Markup(get_services().reviews.render_embed(revision_ref, embed_request)),
        assets=render_linked_assets(lambda filename: url_for("static", filename=filename)),
    )


@blueprint.get("/graph.svg", endpoint="image")
def show_image(token: str) -> Response:
    """Return the graph as an SVG image."""
    revision_ref, workflow = _require_embedded_workflow(token)
    svg = get_services().reviews.render_embed(revision_ref, EmbedRequest(workflow.id, _is_horizontal()))
    return Response(svg, mimetype="image/svg+xml")


def _is_horizontal() -> bool:
    return request.args.get("dir") == "across"


def _require_embedded_workflow(token: str) -> tuple[ProjectRef, Workflow]:
    """Return the revision and workflow that `token` and the query select, or abort with 404."""
    services = get_services()
    review = services.store.reviews.access.find_by_embed_token(token)
    if review is None:
        abort(404, "This graph is no longer embedded.")
    revision_ref = services.get_revision_ref(review, request.args.get("rev"))
    workflow = _find_requested_workflow(review, revision_ref)
    if workflow is None:
        abort(404, "This revision has no such workflow.")
    return revision_ref, workflow


def _find_requested_workflow(review: Review, revision_ref: ProjectRef) -> Workflow | None:
    """Return the workflow with the id `w`, by default the first. Follow a rename after the revision `since`."""
    services = get_services()
    project = services.get_project_view(revision_ref, None).project
    workflow_id = request.args.get("w")
    if not workflow_id:
        return next(iter(project.workflows), None)
    if workflow_id not in project.workflows_by_id and request.args.get("since"):
        from_revision = services.get_revision_ref(review, request.args["since"]).revision
        mapping = services.reviews.map_anchor(review, ThreadAnchor(workflow_id), from_revision, revision_ref.revision)
        if mapping.anchor:
            workflow_id = mapping.anchor.workflow
    return project.workflows_by_id.get(workflow_id)
