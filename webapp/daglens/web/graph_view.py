"""Draw a workflow's graph with the focus, direction and collapsing that the URL selects."""

from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from markupsafe import Markup

from daglens.graph.boxes import DrawingBox
from daglens.graph.call_expansion import NestedWorkflow
from daglens.graph.cards import StepCard
from daglens.graph.deferred_svg import MAX_EAGER_CARDS, to_page_svg
from daglens.graph.legend import GraphLegend, build_legend
from daglens.graph.size_fallback import draw_with_size_fallback
from daglens.graph.subgraph import MAX_DRAWN_STEPS, GraphIndex, Subgraph, find_related_steps
from daglens.resolver.model import Step, Workflow

from .expanded_calls import create_call_expander
from .page_context import PageContext

#: The menu label for each value of the URL parameter `focus`.
FOCUS_LABELS = {"upstream": "Upstream steps", "downstream": "Downstream steps", "both": "Both"}


class GraphView(NamedTuple):
    """A drawn graph and the state of its toolbar.

    `focused_step` is the step whose upstream or downstream steps are shown. `is_collapsed` is true if fan-outs are
    collapsed. `is_neighborhood_only` is true if the graph is too large, so only the steps nearest the selection are
    drawn.
    """

    svg: Markup
    card_count: int
    nested_card_count: int
    has_expanded_step: bool
    focused_step: Step | None
    has_fan_outs: bool
    is_collapsed: bool
    is_neighborhood_only: bool
    legend: GraphLegend

    @property
    def is_large(self) -> bool:
        """True if the SVG defers its shapes to a script."""
        return self.card_count + self.nested_card_count > MAX_EAGER_CARDS


def build_graph_view(context: PageContext, workflow: Workflow) -> GraphView:
    """Draw `workflow` according to the URL parameters `focus`, `on`, `fans`, `dir`, `show` and `expand`."""
    focused_step = _find_focused_step(context, workflow)
    graph_index = _build_focused_index(context, workflow, focused_step)
    is_collapsed = _should_collapse_fan_outs(context, graph_index)
    subgraph = graph_index.collapse_parallel_groups(context.step) if is_collapsed else Subgraph(graph_index.steps, {})
    center_step = context.step if context.step in subgraph.steps else focused_step
    card_factory = context.create_card_factory(workflow)
    expander = create_call_expander(context)
    draw_call = partial(expander.draw_call, NestedWorkflow(workflow)) if context.page == "graph" else None
    root_box, neighborhood = draw_with_size_fallback(
        workflow,
        graph_index,
        subgraph,
        card_factory,
        center_step,
        is_horizontal=context.is_horizontal,
        draw_call=draw_call,
    )
    card_count = len(neighborhood or subgraph.steps)
    return GraphView(
        svg=_render_svg(context, workflow, root_box, card_count + expander.card_count),
        card_count=card_count,
        nested_card_count=expander.card_count,
        has_expanded_step=expander.has_expanded_step,
        focused_step=focused_step,
        has_fan_outs=bool(graph_index.parallel_groups),
        is_collapsed=is_collapsed,
        is_neighborhood_only=neighborhood is not None,
        legend=build_legend(root_box),
    )


def _find_focused_step(context: PageContext, workflow: Workflow) -> Step | None:
    """Return the step that the URL's `on` names, or else the selected step. Return None without a valid `focus`."""
    if context.args.get("focus") not in FOCUS_LABELS:
        return None
    return workflow.steps_by_key.get(context.args.get("on", "")) or context.step


def _build_focused_index(context: PageContext, workflow: Workflow, focused_step: Step | None) -> GraphIndex:
    """Return the index of the steps upstream or downstream of `focused_step`, or of all steps if it is None."""
    if focused_step is None:
        return context.get_graph_index(workflow)
    focus = context.args["focus"]
    steps = find_related_steps(workflow, focused_step, upstream=focus != "downstream", downstream=focus != "upstream")
    return GraphIndex(workflow, steps)


def _should_collapse_fan_outs(context: PageContext, graph_index: GraphIndex) -> bool:
    """Return whether to collapse fan-outs: as the URL's `fans` says, or by default if there are too many steps."""
    default_mode = "folded" if len(graph_index.steps) > MAX_DRAWN_STEPS else "open"
    return context.args.get("fans", default_mode) == "folded" and bool(graph_index.parallel_groups)


def _render_svg(context: PageContext, workflow: Workflow, root_box: DrawingBox, card_count: int) -> Markup:
    """Render `root_box` with linked cards; defer its shapes if `card_count` exceeds `MAX_EAGER_CARDS`."""
    workflow_url = context.build_url(w=workflow.id, step=None)

    def build_card_url(card: StepCard) -> str:
        """Return the URL that selects the step of `card`, with `fans=open` if the card is collapsed."""
        if card.variant == "collapsed":
            return context.build_url(fans="open", step=card.key)
        return f"{workflow_url}&step={quote(card.key)}"

    return Markup(to_page_svg(root_box, f"Steps of {workflow.name}", build_card_url, card_count))
