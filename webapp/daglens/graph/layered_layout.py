"""Lay out a large acyclic graph in ranks. Unlike with Graphviz, the cost is known before the layout starts.

Nodes are assigned to ranks from the top down. An edge that skips ranks gets a dummy node in each, so that it passes
between the real nodes. A few sweeps down and up then order and position each rank by the mean x of its neighbours.
Nodes are identified by index, and dummy nodes are numbered after the real ones.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

Point = tuple[float, float]
#: The source and the target of an edge.
NodePair = tuple[int, int]
#: The neighbours of each node on one side: its parents, or its children.
_Adjacency = list[list[int]]
#: The nodes of one rank, from left to right.
_Row = list[int]

ARROWHEAD_LENGTH = 8

_SORT_ROUNDS = 3
_SWAP_ROUNDS = 2
#: The most positions by which swaps move a node to the left in one round.
_MAX_SWAP_DISTANCE = 20
#: The weight of a dummy node's target position, relative to a real node's. A high weight keeps long edges straight.
_DUMMY_WEIGHT = 30


class LayeredLayout(NamedTuple):
    """A top-down layout. `size` is its width and height, and `edge_paths` lists the nodes along each edge."""

    size: Point
    node_sizes: Sequence[Point]
    node_ranks: list[int]
    center_xs: list[float]
    rank_tops: list[float]
    rank_heights: list[float]
    edge_paths: dict[NodePair, list[int]]

    def get_node_position(self, node: int) -> Point:
        """Return the top left corner of `node`, which is centred vertically in its rank."""
        width, height = self.node_sizes[node]
        rank = self.node_ranks[node]
        return self.center_xs[node] - width / 2, self.rank_tops[rank] + (self.rank_heights[rank] - height) / 2

    def build_edge_curve(self, source: int, target: int) -> list[Point]:
        """Return the Bézier points of an edge. It is vertical within each rank, and bends only between ranks."""
        _, source_top = self.get_node_position(source)
        _, source_height = self.node_sizes[source]
        _, target_top = self.get_node_position(target)
        curve = [(self.center_xs[source], source_top + source_height)]
        for (start_x, start_y), (end_x, end_y) in self._iter_bends(self.edge_paths[source, target]):
            middle_y = (start_y + end_y) / 2
            curve += [curve[-1], (start_x, start_y), (start_x, start_y)]  # A straight segment down to the bend.
            curve += [(start_x, middle_y), (end_x, middle_y), (end_x, end_y)]
        end = (self.center_xs[target], target_top)
        return [*curve, curve[-1], end, end]

    def _iter_bends(self, path: list[int]) -> Iterator[tuple[Point, Point]]:
        """Yield the start and end point of each part of `path` that moves sideways between two ranks."""
        center_xs = self.center_xs
        for upper_node, lower_node in pairwise(path):
            if abs(center_xs[upper_node] - center_xs[lower_node]) > 0.1:
                rank = self.node_ranks[upper_node]
                start_y = self.rank_tops[rank] + self.rank_heights[rank]
                end_y = self.rank_tops[rank + 1]
                if lower_node == path[-1]:
                    end_y -= ARROWHEAD_LENGTH
                yield (center_xs[upper_node], start_y), (center_xs[lower_node], end_y)


def assign_ranks(node_count: int, edges: Sequence[NodePair]) -> list[int] | None:
    """Return the rank of each node, such that every edge points to a higher rank, or None if there is a cycle."""
    parents, children = _build_adjacency(node_count, edges)
    unvisited_parent_counts = [len(node_parents) for node_parents in parents]
    ranks = [0] * node_count
    topological_order = [node for node in range(node_count) if not parents[node]]
    for node in topological_order:  # The list grows during the loop.
        for child in children[node]:
            ranks[child] = max(ranks[child], ranks[node] + 1)
            unvisited_parent_counts[child] -= 1
            if not unvisited_parent_counts[child]:
                topological_order.append(child)
    if len(topological_order) < node_count:
        return None
    for node in reversed(topological_order):
        if len(children[node]) > len(parents[node]):  # Moving the node down shortens more edges than it lengthens.
            ranks[node] = min(ranks[child] for child in children[node]) - 1
    return ranks


def compute_layered_layout(
    node_sizes: Sequence[Point], edges: Sequence[NodePair], real_node_ranks: list[int], node_gap: float, rank_gap: float
) -> LayeredLayout:
    """Return the layout for the ranks from `assign_ranks`. `node_gap` is the space between the nodes of one rank."""
    real_count = len(node_sizes)
    edge_paths, node_ranks = _insert_dummy_nodes(edges, real_node_ranks)
    dummy_count = len(node_ranks) - real_count
    rows: list[_Row] = [[] for _ in range(max(node_ranks) + 1)]
    for node, rank in enumerate(node_ranks):
        rows[rank].append(node)
    parents, children = _build_path_adjacency(edge_paths, real_count, dummy_count)
    slot_widths = [width + node_gap for width, _ in node_sizes] + [node_gap / 2] * dummy_count
    center_xs = _RowArranger(rows, parents, children, slot_widths, real_count).compute_center_xs()

    half_widths = [width / 2 for width, _ in node_sizes] + [1.0] * dummy_count
    min_x = min(x - half_width for x, half_width in zip(center_xs, half_widths, strict=True))
    center_xs = [x - min_x for x in center_xs]
    total_width = max(x + half_width for x, half_width in zip(center_xs, half_widths, strict=True))
    node_heights = [height for _, height in node_sizes] + [0] * dummy_count
    rank_heights = [max((node_heights[node] for node in row), default=0) for row in rows]
    rank_tops = list(accumulate((height + rank_gap for height in rank_heights), initial=0.0))
    size = (total_width, rank_tops[-1] - rank_gap)
    return LayeredLayout(size, node_sizes, node_ranks, center_xs, rank_tops, rank_heights, edge_paths)


def _build_adjacency(node_count: int, edges: Sequence[NodePair]) -> tuple[_Adjacency, _Adjacency]:
    """Return the parents and the children of each node."""
    parents: _Adjacency = [[] for _ in range(node_count)]
    children: _Adjacency = [[] for _ in range(node_count)]
    for source, target in edges:
        parents[target].append(source)
        children[source].append(target)
    return parents, children


def _insert_dummy_nodes(
    edges: Sequence[NodePair], real_node_ranks: list[int]
) -> tuple[dict[NodePair, list[int]], list[int]]:
    """Return the path of each edge through dummy nodes, and the ranks of all real and dummy nodes.

    A long edge shares its dummy nodes with the other long edges of its source, or of its target if those are more.
    """
    ranks = list(real_node_ranks)
    long_edges = [(source, target) for source, target in edges if ranks[target] - ranks[source] > 1]
    outgoing_counts = Counter(source for source, _ in long_edges)
    incoming_counts = Counter(target for _, target in long_edges)
    paths = {edge: list(edge) for edge in edges}
    dummy_nodes: dict[tuple[int, int], int] = {}
    for source, target in long_edges:
        shared_endpoint = source if outgoing_counts[source] >= incoming_counts[target] else target
        for rank in range(ranks[source] + 1, ranks[target]):
            if (shared_endpoint, rank) not in dummy_nodes:
                dummy_nodes[shared_endpoint, rank] = len(ranks)
                ranks.append(rank)
            paths[source, target].insert(-1, dummy_nodes[shared_endpoint, rank])
    return paths, ranks


def _build_path_adjacency(
    edge_paths: dict[NodePair, list[int]], real_count: int, dummy_count: int
) -> tuple[_Adjacency, _Adjacency]:
    """Return, for each real and dummy node, the parents and the children that determine its position."""
    segments = dict.fromkeys(segment for path in edge_paths.values() for segment in pairwise(path))
    parents, children = _build_adjacency(real_count + dummy_count, list(segments))
    # Position a dummy node by its dummy neighbours only, if it has any, so that shared long edges stay straight.
    for adjacency in (parents, children):
        for dummy_node in range(real_count, real_count + dummy_count):
            dummy_neighbours = [node for node in adjacency[dummy_node] if node >= real_count]
            if dummy_neighbours:
                adjacency[dummy_node] = dummy_neighbours
    return parents, children


class _RowArranger:
    """Orders and positions the nodes within each of `rows`, which it reorders in place.

    `slot_widths` is the width of each node including its gap. Nodes from index `real_count` on are dummy nodes.
    """

    def __init__(
        self, rows: list[_Row], parents: _Adjacency, children: _Adjacency, slot_widths: list[float], real_count: int
    ) -> None:
        self._rows = rows
        self._parents = parents
        self._children = children
        self._slot_widths = slot_widths
        self._real_count = real_count
        self._weights = [1] * real_count + [_DUMMY_WEIGHT] * (len(slot_widths) - real_count)
        self._center_xs = [0.0] * len(slot_widths)

    def compute_center_xs(self) -> list[float]:
        """Return the x of each node's centre, relative to an arbitrary origin."""
        self._sort_rows()
        has_swapped = self._reduce_crossings()
        self._position_rows(self._rows[::-1], self._children, should_sort=False)  # Centres parents over their children.
        if has_swapped:
            neighbours = [parents + children for parents, children in zip(self._parents, self._children, strict=True)]
            self._position_rows(self._rows, neighbours, should_sort=False)
        if len(self._center_xs) > self._real_count:
            for row in self._rows:
                self._align_dummy_nodes(row)
        return self._center_xs

    def _sort_rows(self) -> None:
        """Sort by alternating sweeps. The last sweep goes down, which leaves a tree without crossings."""
        for _ in range(_SORT_ROUNDS):
            previous_xs = self._center_xs.copy()
            self._position_rows(self._rows, self._parents, should_sort=True)
            self._position_rows(self._rows[::-1], self._children, should_sort=True)
            if self._center_xs == previous_xs:
                break
        self._position_rows(self._rows, self._parents, should_sort=True)

    def _reduce_crossings(self) -> bool:
        """Swap adjacent nodes in all rows, alternately bottom-up and top-down. Return whether any were swapped."""
        swap_count = 0
        for round_index in range(_SWAP_ROUNDS):
            rows = self._rows if round_index % 2 else self._rows[::-1]
            swap_count += sum(self._swap_adjacent_nodes(row) for row in rows)
            if not swap_count:
                break
        return swap_count > 0

    def _swap_adjacent_nodes(self, row: _Row) -> int:
        """Swap adjacent nodes of `row` wherever that reduces crossings. Return the number of swaps."""
        if len(row) < 2:
            return 0
        center_xs = self._center_xs
        get_x = center_xs.__getitem__
        neighbour_xs = {
            node: (sorted(map(get_x, self._parents[node])), sorted(map(get_x, self._children[node]))) for node in row
        }
        swap_count = 0
        for start_index in range(1, len(row)):
            for index in range(start_index, max(start_index - _MAX_SWAP_DISTANCE, 0), -1):
                left_node, right_node = row[index - 1], row[index]
                if _count_crossings_saved(neighbour_xs[left_node], neighbour_xs[right_node]) <= 0:
                    break
                row[index - 1], row[index] = right_node, left_node
                center_xs[left_node], center_xs[right_node] = center_xs[right_node], center_xs[left_node]
                swap_count += 1
        return swap_count

    def _position_rows(self, rows: list[_Row], adjacency: _Adjacency, *, should_sort: bool) -> None:
        """Move the nodes of each row in turn towards the mean x of their neighbours in `adjacency`."""
        center_xs = self._center_xs
        for row in rows:
            target_xs = {}
            for node in row:
                neighbours = adjacency[node]
                if not neighbours:
                    target_xs[node] = center_xs[node]
                elif len(neighbours) == 1:
                    target_xs[node] = center_xs[neighbours[0]]
                else:
                    total_x = 0.0  # A loop is faster than `sum` and `map` for two or three neighbours.
                    for neighbour in neighbours:
                        total_x += center_xs[neighbour]
                    target_xs[node] = total_x / len(neighbours)
            if should_sort:
                row.sort(key=target_xs.__getitem__)
            self._place_row(row, target_xs)

    def _place_row(self, row: _Row, target_xs: dict[int, float]) -> None:
        """Move the nodes of `row` as close to `target_xs` as is possible without reordering or overlapping them.

        Packs the nodes from x = 0, then shifts each to its target. Nodes that would overlap are merged into a block,
        which moves by the weighted mean of their shifts (the pool-adjacent-violators algorithm).
        """
        center_xs, slot_widths, weights = self._center_xs, self._slot_widths, self._weights
        if len(row) == 1:
            center_xs[row[0]] = target_xs[row[0]]
            return
        blocks: list[tuple[float, int, int]] = []  # The shift, the weight and the node count of each.
        packed_width = 0.0
        for node in row:
            center_xs[node] = packed_width + slot_widths[node] / 2
            packed_width += slot_widths[node]
            shift, weight, node_count = target_xs[node] - center_xs[node], weights[node], 1
            while blocks and blocks[-1][0] > shift:
                left_shift, left_weight, left_node_count = blocks.pop()
                shift = (shift * weight + left_shift * left_weight) / (weight + left_weight)
                weight += left_weight
                node_count += left_node_count
            blocks.append((shift, weight, node_count))
        shifts = [shift for shift, _, node_count in blocks for _ in range(node_count)]
        for node, shift in zip(row, shifts, strict=True):
            center_xs[node] += shift

    def _align_dummy_nodes(self, row: _Row) -> None:
        """Move each dummy node directly below its dummy parent, where there is space, to remove a bend."""
        indexes = range(len(row))
        for index in (*indexes, *reversed(indexes)):
            node = row[index]
            if node < self._real_count:
                continue
            parent = self._parents[node][0]
            if parent >= self._real_count and self._can_move_node(row, index, self._center_xs[parent]):
                self._center_xs[node] = self._center_xs[parent]

    def _can_move_node(self, row: _Row, index: int, x: float) -> bool:
        """Return whether `row[index]`, centred at `x`, would stay clear of the nodes on both sides of it."""
        for direction in (-1, 1):
            if 0 <= index + direction < len(row):
                adjacent_node = row[index + direction]
                min_distance = (self._slot_widths[adjacent_node] + self._slot_widths[row[index]]) / 2
                if (self._center_xs[adjacent_node] - x) * direction < min_distance:
                    return False
        return True


def _count_crossings_saved(left_node_xs: Sequence[list[float]], right_node_xs: Sequence[list[float]]) -> int:
    """Return the net number of crossings that swapping two adjacent nodes removes.

    Each argument has two sorted lists: the x of the node's parents, and the x of its children.
    """
    saved_count = 0
    for side in (0, 1):
        right_xs = right_node_xs[side]
        for x in left_node_xs[side]:
            # The right node's neighbours to the left of `x`, minus those to the right of it.
            saved_count += bisect_left(right_xs, x) + bisect_right(right_xs, x) - len(right_xs)
    return saved_count
