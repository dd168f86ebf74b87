"""Compute node positions and edge curves from indexes and sizes only, so that user text never reaches Graphviz."""

from collections.abc import Callable, Sequence
from threading import Condition, Lock
from typing import NamedTuple

from cachetools import LRUCache, cached

from daglens import workers
from daglens.resolver.limits import LimitError

from .layered_layout import LayeredLayout, Point, assign_ranks, compute_layered_layout

#: The CPU time that Graphviz may use in a worker.
DEADLINE_SECONDS = 2
#: With more edges Graphviz can be slow, and it cannot be interrupted, so it runs in a worker process.
MAX_IN_PROCESS_EDGES = 80

#: With more edges Graphviz is too slow at full quality. The layered layout is used, unless the graph has a cycle.
MAX_FULL_QUALITY_EDGES = 150
_LOW_QUALITY_ATTRIBUTES = "nslimit=0.05; nslimit1=0.5; mclimit=0.1; remincross=false; searchsize=5;"
#: The number of ranks that all edges together may skip. It bounds the number of dummy nodes in the layered layout.
_MAX_SKIPPED_RANKS = 30_000
#: In the units of `_estimate_cache_cost`.
_CACHE_CAPACITY = 30_000
_POINTS_PER_INCH = 72
_GRAPHVIZ_LOCK = Lock()  # Graphviz is not thread-safe.

#: The source index, the target index, and whether this is a back edge, which does not constrain the ranks.
LayoutEdge = tuple[int, int, bool]


class LayoutTimeoutError(Exception):
    """The layout timed out, was predicted to time out, or found no free worker."""


class GraphLayout(NamedTuple):
    """The width and height of a graph, and the top left corner of each node.

    `get_edge_curve(source, target)` returns a start point followed by three points for each cubic Bézier segment, or
    an empty list for an edge that Graphviz did not route.
    """

    size: Point
    node_positions: list[Point]
    get_edge_curve: Callable[[int, int], list[Point]]


def compute_layout(
    node_sizes: Sequence[Point], edges: Sequence[LayoutEdge], *, is_horizontal: bool, rank_gap: float
) -> GraphLayout:
    """Return a layout with `rank_gap` between ranks. Raise `LayoutTimeoutError` if it would take too long."""
    try:
        layout = _compute_cached_layout(tuple(node_sizes), tuple(edges), is_horizontal, rank_gap)
    except workers.WorkerBusyError:
        layout = None
    if layout is None:
        raise LayoutTimeoutError
    return layout


def warm_up() -> None:
    """Load Graphviz, so that the first layout does not wait for it."""
    _run_graphviz_with_timeout('digraph { 0 [label=""] }', edge_count=0)


def _estimate_cache_cost(layout: GraphLayout | None) -> int:
    return 1_000 if layout is None else 100 + len(layout.node_positions)


@cached(LRUCache(_CACHE_CAPACITY, getsizeof=_estimate_cache_cost), condition=Condition())
def _compute_cached_layout(
    node_sizes: tuple[Point, ...], edges: tuple[LayoutEdge, ...], is_horizontal: bool, rank_gap: float
) -> GraphLayout | None:
    """Return the layout, or None on a timeout. An edit that changes no size and no edge is a cache hit."""
    node_gap = _POINTS_PER_INCH * (0.3 if is_horizontal else 0.4)
    pairs = [(source, target) for source, target, _ in edges]
    ranks = assign_ranks(len(node_sizes), pairs) if len(edges) > MAX_FULL_QUALITY_EDGES else None
    if ranks:
        if sum(ranks[target] - ranks[source] - 1 for source, target in pairs) > _MAX_SKIPPED_RANKS:
            return None
        top_down_sizes = _swap_axes_if(is_horizontal, node_sizes)
        layered_layout = compute_layered_layout(top_down_sizes, pairs, ranks, node_gap, rank_gap)
        return _convert_layered_layout(layered_layout, is_horizontal)
    dot_source = _build_dot_source(node_sizes, edges, is_horizontal, node_gap, rank_gap)
    plain_output = _run_graphviz_with_timeout(dot_source, len(edges))
    return _parse_plain_output(plain_output, node_sizes) if plain_output else None


def _swap_axes_if(is_horizontal: bool, points: Sequence[Point]) -> list[Point]:
    """Convert `points` between the layered layout's top-down coordinates and those of the requested direction."""
    return [(y, x) for x, y in points] if is_horizontal else list(points)


def _convert_layered_layout(layout: LayeredLayout, is_horizontal: bool) -> GraphLayout:
    """Return the top-down `layout` in the requested direction. Edge curves are built on demand."""

    def get_edge_curve(source: int, target: int) -> list[Point]:
        return _swap_axes_if(is_horizontal, layout.build_edge_curve(source, target))

    [size] = _swap_axes_if(is_horizontal, [layout.size])
    positions = [layout.get_node_position(node) for node in range(len(layout.node_sizes))]
    return GraphLayout(size, _swap_axes_if(is_horizontal, positions), get_edge_curve)


def _build_dot_source(
    node_sizes: Sequence[Point], edges: Sequence[LayoutEdge], is_horizontal: bool, node_gap: float, rank_gap: float
) -> str:
    """Return a DOT graph of unlabelled fixed-size boxes that are named by index."""
    direction = "LR" if is_horizontal else "TB"
    lines = [f"digraph {{ rankdir={direction}; nodesep={_format_inches(node_gap)}; ranksep={_format_inches(rank_gap)};"]
    if len(edges) > MAX_FULL_QUALITY_EDGES:
        lines.append(_LOW_QUALITY_ATTRIBUTES)
    lines.append('node [shape=box, fixedsize=true, label=""]; edge [arrowhead=none];')
    for node, (width, height) in enumerate(node_sizes):
        lines.append(f"{node} [width={_format_inches(width)}, height={_format_inches(height)}];")
    for source, target, is_back_edge in edges:
        attributes = " [constraint=false]" if is_back_edge else ""
        lines.append(f"{source} -> {target}{attributes};")
    lines.append("}")
    return "\n".join(lines)


def _format_inches(points: float) -> str:
    return f"{points / _POINTS_PER_INCH:.3f}"


def _run_graphviz_with_timeout(dot_source: str, edge_count: int) -> str | None:
    """Return Graphviz's `plain` output, or None if it exceeds a worker's limits. Small graphs run in this process."""
    if edge_count <= MAX_IN_PROCESS_EDGES:
        with _GRAPHVIZ_LOCK:
            return _run_graphviz(dot_source)
    time_limit = workers.CPU_TIME_LIMIT._replace(maximum=DEADLINE_SECONDS)
    try:
        return workers.GRAPHVIZ_WORKER.run(time_limit, _run_graphviz, dot_source)
    except workers.WorkerBusyError:
        raise  # Unlike a timeout, this is transient, so it must not be cached as None.
    except LimitError:
        return None


def _run_graphviz(dot_source: str) -> str:
    """Lay out `dot_source` with `dot`, and return the result in Graphviz's `plain` format."""
    import pygraphviz

    graph = pygraphviz.AGraph(string=dot_source)
    try:
        return str(graph.draw(format="plain", prog="dot").decode())
    finally:
        graph.close()


def _parse_plain_output(plain_output: str, node_sizes: Sequence[Point]) -> GraphLayout:
    """Parse Graphviz's `plain` format, which is in inches and has its origin at the bottom left.

    The statements are `graph scale width height`, `node name x y ...` and `edge tail head n x1 y1 ... xn yn ...`.
    """
    graph_statement, *statements = (line.split() for line in plain_output.replace("\\\n", "").splitlines())
    width, height = (float(inches) * _POINTS_PER_INCH for inches in graph_statement[2:4])

    def parse_point(x: str, y: str) -> Point:
        return float(x) * _POINTS_PER_INCH, height - float(y) * _POINTS_PER_INCH

    positions = [(0.0, 0.0)] * len(node_sizes)
    curves = {}
    for keyword, *fields in statements:
        if keyword == "node":
            node = int(fields[0])
            center_x, center_y = parse_point(fields[1], fields[2])
            node_width, node_height = node_sizes[node]
            positions[node] = (center_x - node_width / 2, center_y - node_height / 2)
        elif keyword == "edge":
            source, target, point_count = map(int, fields[:3])
            coordinates = fields[3 : 3 + 2 * point_count]
            curves[source, target] = list(map(parse_point, coordinates[::2], coordinates[1::2]))
    return GraphLayout((width, height), positions, lambda source, target: curves.get((source, target), []))
