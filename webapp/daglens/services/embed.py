"""Rendering a workflow for another site. Anyone with the URL can request it, so it runs as an export job."""

from typing import NamedTuple
from urllib.parse import quote

from daglens.inputs.bundle import Bundle
from daglens.render.images import render_workflow_svg
from daglens.render.widget import WidgetLinks, render_widget

from .jobs import run_export_job
from .project_views import load_project_view


class EmbedRequest(NamedTuple):
    """An SVG file, or a widget if `workflow_url_prefix` is set. A workflow's URL is that prefix and its id."""

    workflow_id: str
    is_horizontal: bool
    step: str | None = None
    workflow_url_prefix: str | None = None


def render_embed(bundle: Bundle, request: EmbedRequest) -> str:
    """Return the masked SVG or HTML of the requested workflow. Raise `LimitError` at a limit."""
    bundle = bundle.exclude_pages()
    return run_export_job(bundle.files, _render_workflow, bundle, request)


def _render_workflow(bundle: Bundle, request: EmbedRequest) -> str:
    """Render the requested workflow as a widget, or as SVG if `request.workflow_url_prefix` is None."""
    project_view = load_project_view(bundle)
    workflow = project_view.project.workflows_by_id[request.workflow_id]
    secrets = project_view.project.secrets
    if request.workflow_url_prefix is None:
        return render_workflow_svg(project_view, workflow, secrets, is_horizontal=request.is_horizontal)
    links = WidgetLinks(workflow_url=lambda workflow_id: f"{request.workflow_url_prefix}{quote(workflow_id)}")
    widget = render_widget(
        project_view,
        workflow,
        secrets,
        step=request.step,
        is_horizontal=request.is_horizontal,
        links=links,
        size="fill",
    )
    return str(widget)
