"""Render a project's map as a widget: a card and a panel for each workflow. It needs the assets of `widget.py`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup

from daglens.graph.boxes import EdgeArrow
from daglens.graph.map_drawing import ProjectMap, draw_map
from daglens.graph.svg import to_svg
from daglens.resolver.model import Workflow
from daglens.resolver.secrets import Secrets

from .project_map import MapView, build_map_view
from .project_view import ProjectView
from .schedule_summary import ScheduleSummary, build_schedule_summaries
from .templating import render_standalone_template
from .widget import NO_LINKS, WidgetLinks, WidgetView
from .widget_element import WidgetSize, build_graph_attributes, render_element


class _MapPanel(NamedTuple):
    """The panel of the card `key`. `summary` is None unless the card is a workflow's."""

    key: str
    detail: str
    summary: ScheduleSummary | None
    outgoing_arrows: list[EdgeArrow]
    incoming_arrows: list[EdgeArrow]


def render_map_widget(
    project_view: ProjectView,
    secrets: Secrets,
    *,
    selected_workflow: Workflow | None = None,
    links: WidgetLinks = NO_LINKS,
    size: WidgetSize = "block",
    is_packed: bool = False,
) -> Markup:
    """Return the `<daglens-graph>` element for the map of all workflows, masked with `secrets`.

    A panel links to its workflow if `links` has a URL for it. The other arguments are those of `render_widget`.
    """
    map_view = build_map_view(project_view, secrets)
    project_map = map_view.project_map
    drawing = draw_map(project_map)
    summaries = project_view.get_or_compute(build_schedule_summaries, secrets)
    content = render_standalone_template(
        "widget/map.html",
        view=WidgetView(project_view, None, links),
        drawing=drawing,
        svg=Markup(to_svg(drawing.root_box, "Workflows and calls", lambda card: "#")),
        titles=map_view.titles,
        panels=_iter_panels(map_view, summaries),
        call_count=len(project_map.arrows),
    )
    selected_key = selected_workflow.id if selected_workflow else _find_initial_key(project_map)
    attributes = build_graph_attributes(drawing.root_box, selected_key, size, kind="map")
    return render_element("daglens-graph", attributes, [content], is_packed=is_packed)


def _find_initial_key(project_map: ProjectMap) -> str:
    """Return the key of the first caller, or else of the first card, or "" if there is no card."""
    return project_map.arrows[0].source_key if project_map.arrows else next(iter(project_map.cards), "")


def _iter_panels(map_view: MapView, summaries: dict[Workflow, ScheduleSummary]) -> Iterator[_MapPanel]:
    outgoing_arrows, incoming_arrows = defaultdict(list), defaultdict(list)
    for arrow in map_view.project_map.arrows:
        outgoing_arrows[arrow.source_key].append(arrow)
        incoming_arrows[arrow.target_key].append(arrow)
    for key, card in map_view.project_map.cards.items():
        workflow, step = map_view.targets[key]
        summary = None if step else summaries[workflow]
        yield _MapPanel(key, card.detail, summary, outgoing_arrows[key], incoming_arrows[key])
