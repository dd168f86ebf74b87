"""Position the cards and arrows of a project map: each connected component as a graph, the other cards in a grid."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple, TypeVar

from daglens.resolver.explanation import format_count
from daglens.resolver.topology import find_back_edges

from .boxes import (
    ITEM_GAP,
    SECTION_GAP,
    DrawingBox,
    DrawingItem,
    EdgeArrow,
    PositionedItem,
    add_frame,
    build_grid,
    connect_items,
)
from .cards import StepCard
from .layered_layout import NodePair
from .layout import MAX_FULL_QUALITY_EDGES, MAX_IN_PROCESS_EDGES, LayoutTimeoutError
from .size_fallback import GraphDrawing
from .subgraph import MAX_DRAWN_EDGES

NodeT = TypeVar("NodeT", str, int)

#: At least this many cards with the same arrows share a frame and one set of arrows.
_MIN_GROUP_SIZE = 7
#: The width of the drawing relative to its height that the packing aims at.
_ASPECT_RATIO = 1.5
#: In pixels. Many arrows between two ranks need space to be told apart.
_RANK_GAP_PER_TEN_ARROWS = 30
_MAX_EXTRA_RANK_GAP = 300


class _IndexPair(NamedTuple):
    source: int
    target: int


class ProjectMap(NamedTuple):
    """Masked `cards` by key, and at most one of `arrows` from one card to another."""

    cards: dict[str, StepCard]
    arrows: list[EdgeArrow]

    def select_related(self, keys: Iterable[str]) -> "ProjectMap":
        """Return the map of the cards `keys`, and of the cards that arrows lead to them from, or from them to."""
        forward_pairs = [(arrow.source_key, arrow.target_key) for arrow in self.arrows]
        start_keys = list(keys)
        selected_keys = {
            *_find_reachable(start_keys, _build_adjacency(forward_pairs)),
            *_find_reachable(start_keys, _build_adjacency((target, source) for source, target in forward_pairs)),
        }
        return ProjectMap(
            {key: card for key, card in self.cards.items() if key in selected_keys},
            [arrow for arrow in self.arrows if {arrow.source_key, arrow.target_key} <= selected_keys],
        )


def draw_map(project_map: ProjectMap) -> GraphDrawing:
    """Return the drawing of `project_map`. A component whose layout would take too long is drawn without arrows."""
    component_boxes = []
    note = ""
    for component in _split_components(project_map):
        try:
            # After one timeout the remaining large components are not tried, which bounds the total time.
            if len(component.arrows) > (MAX_IN_PROCESS_EDGES if note else MAX_DRAWN_EDGES):
                raise LayoutTimeoutError
            component_boxes.append(_draw_component(component))
        except LayoutTimeoutError:
            note = "Some workflows have too many calls to draw."
            component_boxes.append(add_frame(_build_compact_grid(list(component.cards.values())), "Too many calls"))
    connected_keys = {key for arrow in project_map.arrows for key in (arrow.source_key, arrow.target_key)}
    isolated_cards = [card for key, card in project_map.cards.items() if key not in connected_keys]
    area = sum(map(_measure_area, component_boxes)) + sum(map(_measure_area, isolated_cards))
    max_height = max([math.sqrt(area / _ASPECT_RATIO), *(box.height for box in component_boxes)])
    component_boxes.sort(key=lambda box: -box.height)
    graph_box = _pack_columns(component_boxes, max_height)
    if not isolated_cards:
        return GraphDrawing(graph_box, note)
    grid_box = _build_grid_of_height(isolated_cards, max_height)
    if not component_boxes:
        return GraphDrawing(grid_box, note)
    return GraphDrawing(_pack_columns([graph_box, add_frame(grid_box, "No calls")], 0), note)


def _build_adjacency(pairs: Iterable[tuple[NodeT, NodeT]]) -> dict[NodeT, list[NodeT]]:
    neighbours = defaultdict(list)
    for source, target in pairs:
        neighbours[source].append(target)
    return neighbours


def _find_reachable(start_keys: list[NodeT], neighbours: dict[NodeT, list[NodeT]]) -> list[NodeT]:
    """Return `start_keys` and the keys that paths in `neighbours` lead to, in breadth-first order."""
    keys = list(start_keys)
    visited_keys = set(keys)
    for key in keys:  # The list grows during the loop.
        new_keys = [neighbour for neighbour in dict.fromkeys(neighbours.get(key, ())) if neighbour not in visited_keys]
        visited_keys.update(new_keys)
        keys += new_keys
    return keys


def _split_components(project_map: ProjectMap) -> Iterator[ProjectMap]:
    """Yield the weakly connected components that have arrows."""
    pairs = [(arrow.source_key, arrow.target_key) for arrow in project_map.arrows]
    neighbours = _build_adjacency([*pairs, *((target, source) for source, target in pairs)])
    components_by_key: dict[str, ProjectMap] = {}
    components = []
    for key, card in project_map.cards.items():
        if key in neighbours:
            if key not in components_by_key:
                components.append(ProjectMap({}, []))
                components_by_key |= dict.fromkeys(_find_reachable([key], neighbours), components[-1])
            components_by_key[key].cards[key] = card
    for arrow in project_map.arrows:
        components_by_key[arrow.source_key].arrows.append(arrow)
    yield from components


def _draw_component(component: ProjectMap) -> DrawingBox:
    """Return `component` laid out from left to right. Raise `LayoutTimeoutError`."""
    items: list[DrawingItem] = []
    indexes: dict[str, int] = {}
    group_indexes = set()
    for keys in _group_equivalent_cards(component):
        if len(keys) >= _MIN_GROUP_SIZE:
            indexes |= dict.fromkeys(keys, len(items))
            group_indexes.add(len(items))
            grid_box = _build_compact_grid([component.cards[key] for key in keys])
            items.append(add_frame(grid_box, f"Each of {format_count(len(keys), 'workflow')}"))
        else:
            for key in keys:
                indexes[key] = len(items)
                items.append(component.cards[key])
    arrows: dict[NodePair, EdgeArrow] = {}
    for arrow in component.arrows:
        pair = indexes[arrow.source_key], indexes[arrow.target_key]
        if group_indexes.isdisjoint(pair):
            arrows[pair] = arrow
        elif pair not in arrows:
            arrows[pair] = arrow._replace(description="This arrow applies to each workflow in the frame.")
    extra_rank_gap = min(len(arrows) // 10 * _RANK_GAP_PER_TEN_ARROWS, _MAX_EXTRA_RANK_GAP)
    connect = partial(connect_items, items, is_horizontal=True, extra_rank_gap=extra_rank_gap)
    if len(arrows) <= MAX_FULL_QUALITY_EDGES:
        return connect(arrows)
    # The fast layout needs an acyclic graph, so some arrows are reversed and self-loops are omitted.
    pairs = [_IndexPair(source, target) for source, target in arrows if source != target]
    try:
        return _connect_reversed(arrows, _reverse_back_edges(pairs), connect)
    except LayoutTimeoutError:
        return _connect_reversed(arrows, _orient_by_distance(pairs), connect)


def _reverse_back_edges(pairs: list[_IndexPair]) -> dict[NodePair, NodePair]:
    """Map each of `pairs` to itself, or to its reverse if it closes a cycle."""
    back_pairs = set(find_back_edges(pairs))
    return {pair: (pair.target, pair.source) if pair in back_pairs else pair for pair in pairs}


def _orient_by_distance(pairs: list[_IndexPair]) -> dict[NodePair, NodePair]:
    """Map each of the connected `pairs` to itself or to its reverse, whichever leads away from the first node.

    The result is acyclic and has few ranks, however tangled the graph is. Adjacent nodes at the same distance are
    ordered by a greedy colouring.
    """
    neighbours = _build_adjacency([*pairs, *((target, source) for source, target in pairs)])
    sort_keys: dict[int, tuple[int, int]] = {}
    for node in _find_reachable([pairs[0].source], neighbours):
        taken_keys = {sort_keys[neighbour] for neighbour in neighbours[node] if neighbour in sort_keys}
        distance = min(taken_keys)[0] + 1 if taken_keys else 0
        sort_keys[node] = next((distance, colour) for colour in count() if (distance, colour) not in taken_keys)
    return {
        pair: pair if sort_keys[pair.source] < sort_keys[pair.target] else (pair.target, pair.source) for pair in pairs
    }


def _connect_reversed(
    arrows: dict[NodePair, EdgeArrow],
    layout_pairs: dict[NodePair, NodePair],
    connect: Callable[[dict[NodePair, EdgeArrow]], DrawingBox],
) -> DrawingBox:
    """Call `connect` with `arrows` directed as in `layout_pairs`, then restore their directions.

    Two opposite arrows share a curve.
    """
    layout_arrows = {layout_pair: arrows[pair] for pair, layout_pair in layout_pairs.items()}
    box = connect(layout_arrows)
    curves = {pair: arrow.curve for pair, arrow in zip(layout_arrows, box.arrows, strict=True)}
    routed_arrows = [
        arrows[pair]._replace(curve=curves[pair] if pair == layout_pair else curves[layout_pair][::-1])
        for pair, layout_pair in layout_pairs.items()
    ]
    return box._replace(arrows=routed_arrows)


def _group_equivalent_cards(component: ProjectMap) -> Iterable[list[str]]:
    """Partition the keys of the cards into lists whose cards have the same incoming and outgoing arrows."""
    signatures: dict[str, set[tuple[bool, str, str]]] = {key: set() for key in component.cards}
    for arrow in component.arrows:
        signatures[arrow.source_key].add((True, arrow.target_key, arrow.label))
        signatures[arrow.target_key].add((False, arrow.source_key, arrow.label))
    keys_by_signature = defaultdict(list)
    for key, signature in signatures.items():
        keys_by_signature[frozenset(signature)].append(key)
    return keys_by_signature.values()


def _measure_area(item: DrawingItem) -> float:
    return (item.width + ITEM_GAP) * (item.height + ITEM_GAP)


def _build_compact_grid(cards: Sequence[StepCard]) -> DrawingBox:
    """Return the non-empty `cards` in a grid that is about square."""
    return _build_grid_of_height(cards, math.sqrt(sum(map(_measure_area, cards))))


def _build_grid_of_height(cards: Sequence[StepCard], height: float) -> DrawingBox:
    """Return the non-empty `cards` in as many columns as make the grid about `height` high."""
    total_height = sum(card.height + ITEM_GAP for card in cards)
    return build_grid(list(cards), max(1, round(total_height / height)))


def _pack_columns(boxes: list[DrawingBox], max_height: float) -> DrawingBox:
    """Return `boxes` in columns. A column has one box, or as many as have their centre within `max_height`."""
    children: list[PositionedItem] = []
    x = y = width = height = 0.0
    for box in boxes:
        if y and y + box.height / 2 > max_height:
            x, y = width + SECTION_GAP, 0
        children.append(((x, y), box))
        width, height = max(width, x + box.width), max(height, y + box.height)
        y += box.height + SECTION_GAP
    return DrawingBox(width, height, children)
