"""Position a workflow's cards, groups and arrows. Each group is laid out alone, then treated as one box."""

import math
from collections import defaultdict
from collections.abc import Callable

from daglens.resolver.model import Edge, EdgeReason, Step, Workflow

from .boxes import (
    EMPTY_BOX,
    FRAME_PADDING,
    SECTION_GAP,
    DrawingBox,
    DrawingItem,
    EdgeArrow,
    add_frame,
    align_beside_frame,
    build_column,
    build_grid,
    connect_items,
)
from .cards import StepCard, StepCardFactory
from .layered_layout import NodePair
from .subgraph import Subgraph, find_induced_edges

#: Edges with any other reason are implied, and are drawn dashed.
EXPLICIT_EDGE_REASONS = (EdgeReason.DEPENDS, EdgeReason.PIPELINE)
_LOOP_EDGE_REASONS = (EdgeReason.LOOP, EdgeReason.LOOP_BACK)

_MAX_HORIZONTAL_GRID_ROWS = 8

#: Returns what to draw in place of the card of a step that calls other workflows.
CallDrawer = Callable[[Step, StepCard], DrawingItem]


def draw_workflow(
    workflow: Workflow,
    subgraph: Subgraph,
    card_factory: StepCardFactory,
    *,
    is_horizontal: bool = False,
    draw_call: CallDrawer | None = None,
) -> DrawingBox:
    """Return the root box for the steps and handlers of `workflow` that are in `subgraph`.

    Raise `LayoutTimeoutError` if the graph is too complex to lay out.
    """
    outgoing_edges: defaultdict[Step, list[Edge]] = defaultdict(list)
    for edge in find_induced_edges(workflow, subgraph.steps):
        outgoing_edges[edge.source].append(edge)
    builder = _DrawingBuilder(subgraph, outgoing_edges, card_factory, is_horizontal, draw_call)
    steps_box = builder.draw_steps(workflow.steps)
    handlers = [builder.draw_step(step) for step in workflow.handlers.values() if step in subgraph.steps]
    if not handlers:
        return build_column([steps_box], SECTION_GAP)
    if len(workflow.steps) == 1:
        return align_beside_frame(steps_box, add_frame(build_grid(handlers, len(handlers)), "Handlers"))
    column_count = 2 if len(handlers) == 4 else 3
    return build_column([steps_box, add_frame(build_grid(handlers, column_count), "Handlers")], SECTION_GAP)


class _DrawingBuilder:
    """Draws the steps of `subgraph`. `outgoing_edges` has the edges within it, by source step."""

    def __init__(
        self,
        subgraph: Subgraph,
        outgoing_edges: dict[Step, list[Edge]],
        card_factory: StepCardFactory,
        is_horizontal: bool,
        draw_call: CallDrawer | None,
    ) -> None:
        self._subgraph = subgraph
        self._outgoing_edges = outgoing_edges
        self._card_factory = card_factory
        self._is_horizontal = is_horizontal
        self._draw_call = draw_call

    def draw_step(self, step: Step) -> DrawingItem:
        """Return the card of `step`, or a frame around the card and its body if any step of the body is drawn."""
        if step in self._subgraph.collapsed_counts:
            return self._card_factory.build_collapsed_card(step, self._subgraph.collapsed_counts[step])
        card = self._card_factory.build_card(step)
        if step.children and self._draw_call:
            return self._draw_call(step, card)
        if not step.body:
            return card
        body_box = self.draw_steps(step.body)
        if not body_box.children:
            return card
        return add_frame(build_column([card, add_frame(body_box, "For each item")], FRAME_PADDING), "")

    def draw_steps(self, steps: list[Step]) -> DrawingBox:
        """Return a box with the graph of the connected `steps` above a grid of the isolated ones."""
        visible_steps = [step for step in steps if step in self._subgraph.steps]
        edges = [edge for step in visible_steps for edge in self._outgoing_edges.get(step, ())]
        endpoints = {step for edge in edges for step in (edge.source, edge.target)}
        grid_box = self._draw_isolated_steps([step for step in visible_steps if step not in endpoints])
        graph_box = self._draw_connected_steps([step for step in visible_steps if step in endpoints], edges)
        return build_column([graph_box, grid_box], SECTION_GAP)

    def _draw_isolated_steps(self, steps: list[Step]) -> DrawingBox:
        """Return a grid of `steps`, which have no edges. Graphviz would put them in one long row."""
        if not steps:
            return EMPTY_BOX
        if self._is_horizontal:
            column_count = math.ceil(len(steps) / _MAX_HORIZONTAL_GRID_ROWS)
        elif len(steps) <= 3:
            column_count = len(steps)
        else:
            column_count = math.ceil(math.sqrt(len(steps) * 0.6))  # Fewer columns than rows, because cards are wide.
        grid_box = build_grid([self.draw_step(step) for step in steps], column_count)
        if all(step.is_disabled for step in steps):
            return add_frame(grid_box, "Disabled, so bypassed")
        return grid_box

    def _draw_connected_steps(self, steps: list[Step], edges: list[Edge]) -> DrawingBox:
        """Return `steps` laid out in ranks, with one arrow for each pair that `edges` connect."""
        if not edges:
            return EMPTY_BOX
        items = [self.draw_step(step) for step in steps]
        step_indexes = {step: index for index, step in enumerate(steps)}
        edges_by_pair: defaultdict[NodePair, list[Edge]] = defaultdict(list)
        for edge in edges:
            edges_by_pair[step_indexes[edge.source], step_indexes[edge.target]].append(edge)
        arrows = {pair: self._build_arrow(pair_edges) for pair, pair_edges in edges_by_pair.items()}
        loop_exits = [(step_indexes[source], step_indexes[target]) for source, target in self._find_loop_exits(edges)]
        return connect_items(items, arrows, loop_exits, is_horizontal=self._is_horizontal)

    def _build_arrow(self, edges: list[Edge]) -> EdgeArrow:
        """Return one arrow for all `edges` from one step to another. The first one decides its style."""
        edge = edges[0]
        return EdgeArrow(
            edge.source.key,
            edge.target.key,
            self._card_factory.build_edge_label(edges),
            self._card_factory.build_edge_description(edges),
            is_implied=edge.reason not in EXPLICIT_EDGE_REASONS,
            is_back_edge=edge.reason is EdgeReason.LOOP_BACK,
            css_class=self._card_factory.get_edge_class(edge),
        )

    def _find_loop_exits(self, edges: list[Edge]) -> list[tuple[Step, Step]]:
        """Return pairs of the last step of a loop's body and a step that follows the loop.

        They are laid out as invisible edges, so that the body and the following steps do not look parallel.
        """
        last_steps_by_loop = {edge.target: edge.source for edge in edges if edge.reason is EdgeReason.LOOP_BACK}
        exits = []
        for loop_step, last_body_step in last_steps_by_loop.items():
            for edge in self._outgoing_edges.get(loop_step, ()):
                if edge.reason not in _LOOP_EDGE_REASONS:
                    exits.append((last_body_step, edge.target))
        return exits
