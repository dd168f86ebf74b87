"""The Map page: one graph of a project's workflows and their calls."""

from typing import NamedTuple

from markupsafe import Markup

from daglens.graph.cards import StepCard
from daglens.graph.deferred_svg import MAX_EAGER_CARDS, to_page_svg
from daglens.graph.map_drawing import draw_map
from daglens.render.project_map import build_map_view

from .page_context import PageContext
from .regions import render_page


class MapGraphView(NamedTuple):
    """A drawn map. `workflow_count` of its `card_count` cards are workflows."""

    svg: Markup
    card_count: int
    workflow_count: int
    call_count: int
    note: str

    @property
    def is_large(self) -> bool:
        """True if the SVG defers its shapes to a script."""
        return self.card_count > MAX_EAGER_CARDS


def render_map_page(context: PageContext) -> str:
    """Return the HTML of the Map page, or of the regions that the `X-Regions` header names."""
    return render_page("map.html", context, ["map/graph"], graph=_build_graph_view(context))


def _build_graph_view(context: PageContext) -> MapGraphView:
    """Draw the workflows that match the URL's `find`, by default all of them."""
    map_view = build_map_view(context.project_view, context.secrets)
    project_map = map_view.filter_cards(context.args.get("find", ""))
    root_box, note = draw_map(project_map)

    def build_card_url(card: StepCard) -> str:
        workflow, step = map_view.targets[card.key]
        return context.build_step_url(workflow, step) if step else context.build_url("graph", w=workflow.id)

    cards = project_map.cards.values()
    return MapGraphView(
        svg=Markup(to_page_svg(root_box, "Workflows and calls", build_card_url, len(cards))),
        card_count=len(cards),
        workflow_count=sum(not card.variant for card in cards),
        call_count=len(project_map.arrows),
        note=note,
    )
