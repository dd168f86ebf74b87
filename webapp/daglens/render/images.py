"""Render a workflow's graph, or a project's map, as an SVG or PNG file."""

from daglens.graph.cards import StepCardFactory
from daglens.graph.size_fallback import GraphDrawing, draw_full_graph, draw_size_limited_graph
from daglens.graph.svg_file import SvgImage, build_svg_image
from daglens.resolver.explanation import format_count
from daglens.resolver.model import Workflow
from daglens.resolver.problems import filter_errors
from daglens.resolver.secrets import Secrets

from .project_view import ProjectView


def render_workflow_svg(
    project_view: ProjectView, workflow: Workflow, secrets: Secrets, *, is_horizontal: bool = False
) -> str:
    """Return the whole graph of `workflow` as an SVG file with no script, link or stylesheet."""
    card_factory = StepCardFactory(secrets, project_view.badges)
    drawing = draw_full_graph(workflow, card_factory, is_horizontal=is_horizontal)
    return _build_image(drawing, workflow).svg


def render_workflow_png(
    project_view: ProjectView, workflow: Workflow, secrets: Secrets, *, is_horizontal: bool = False
) -> bytes:
    """Return the graph of `workflow` as a PNG file. A bitmap cannot be zoomed, so it has a page's size limits."""
    from daglens.graph.png import to_png

    card_factory = StepCardFactory(secrets, project_view.badges)
    drawing = draw_size_limited_graph(workflow, card_factory, None, is_horizontal=is_horizontal)
    return to_png(_build_image(drawing, workflow))


def render_map_svg(project_view: ProjectView, secrets: Secrets) -> str:
    """Return the map of the workflows that call or are called, as an SVG file."""
    from daglens.graph.map_drawing import draw_map

    from .project_map import build_map_view

    project_map = build_map_view(project_view, secrets).project_map
    drawing = draw_map(project_map.select_related(arrow.source_key for arrow in project_map.arrows))
    return build_svg_image(drawing, "Workflows and calls", "").svg


def describe_load_failure(workflow: Workflow) -> str:
    """Return a sentence with the error count if the engine rejects `workflow`, otherwise ""."""
    error_count = len(filter_errors(workflow.problems))
    if not error_count:
        return ""
    return f"{workflow.engine.title} rejects this file: {format_count(error_count, 'error')}."


def _build_image(drawing: GraphDrawing, workflow: Workflow) -> SvgImage:
    return build_svg_image(drawing, f"Steps of {workflow.name}", describe_load_failure(workflow))
