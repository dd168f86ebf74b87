"""Draw a workflow, falling back to a part of it if the whole graph is too large or its layout times out."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from daglens.resolver.explanation import format_count
from daglens.resolver.model import Step, Workflow
from daglens.resolver.text_format import truncate_line

from .boxes import DrawingBox
from .cards import StepCardFactory
from .drawing import CallDrawer, draw_workflow
from .layout import LayoutTimeoutError
from .subgraph import MAX_DRAWN_STEPS, GraphIndex, Subgraph


class GraphDrawing(NamedTuple):
    """A drawing, with a `note` for the user if any steps are omitted or collapsed."""

    root_box: DrawingBox
    note: str = ""


def draw_with_size_fallback(
    workflow: Workflow,
    graph_index: GraphIndex,
    subgraph: Subgraph,
    card_factory: StepCardFactory,
    center_step: Step | None,
    *,
    is_horizontal: bool,
    draw_call: CallDrawer | None = None,
) -> tuple[DrawingBox, set[Step] | None]:
    """Return the drawing of `subgraph` and None.

    If it is too large or its layout times out, return the drawing of the steps nearest to `center_step` (by default
    the first step) and the set of those steps.
    """
    draw = partial(draw_workflow, workflow, card_factory=card_factory, is_horizontal=is_horizontal, draw_call=draw_call)
    if not graph_index.is_too_large(subgraph.steps):
        with suppress(LayoutTimeoutError):
            return draw(subgraph), None
    nearest_steps = graph_index.find_nearest_steps(center_step or workflow.steps[0], subgraph.steps)
    neighbourhood = subgraph._replace(steps=nearest_steps)
    return draw(neighbourhood), nearest_steps


def draw_size_limited_graph(
    workflow: Workflow, card_factory: StepCardFactory, selected_step: Step | None, *, is_horizontal: bool
) -> GraphDrawing:
    """Return a drawing of readable size, for static output that cannot request another view from a server.

    Tries the whole graph, then the graph with parallel groups collapsed, then the steps nearest to `selected_step`.
    """
    graph_index = GraphIndex(workflow, set(workflow.walk()))
    if len(graph_index.steps) > MAX_DRAWN_STEPS:
        subgraph = graph_index.collapse_parallel_groups(selected_step)
    else:
        subgraph = Subgraph(graph_index.steps, {})
    root_box, nearest_steps = draw_with_size_fallback(
        workflow, graph_index, subgraph, card_factory, selected_step, is_horizontal=is_horizontal
    )
    if nearest_steps is not None:
        center_title = truncate_line((selected_step or workflow.steps[0]).title, 60)
        note = (
            f"The whole graph is too large to read, so these are the {len(nearest_steps)} steps nearest "
            f"{center_title}, of {format_count(len(graph_index.steps), 'step')}."
        )
        return GraphDrawing(root_box, note)
    if subgraph.collapsed_counts:
        return GraphDrawing(root_box, "Large groups of parallel steps are collapsed.")
    return GraphDrawing(root_box)


def draw_full_graph(workflow: Workflow, card_factory: StepCardFactory, *, is_horizontal: bool) -> GraphDrawing:
    """Return a drawing of every step, however many. If the layout times out, return `draw_size_limited_graph`."""
    subgraph = Subgraph(set(workflow.walk()), {})
    try:
        return GraphDrawing(draw_workflow(workflow, subgraph, card_factory, is_horizontal=is_horizontal))
    except LayoutTimeoutError:
        return draw_size_limited_graph(workflow, card_factory, None, is_horizontal=is_horizontal)
