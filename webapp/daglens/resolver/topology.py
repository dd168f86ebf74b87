"""Graph traversal over the edges of a workflow: adjacency, ancestors and cycles."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Protocol, TypeVar

from . import limits
from .model import Edge, Step

_MAX_REPORTED_CYCLES = 20

AdjacencyMap = Mapping[Step, list[Step]]


class DirectedEdge(Protocol):
    """An edge between nodes of any type."""

    @property
    def source(self) -> Hashable:
        """The node at which the edge starts."""

    @property
    def target(self) -> Hashable:
        """The node at which the edge ends."""


EdgeT = TypeVar("EdgeT", bound=DirectedEdge)


def build_parent_map(edges: Iterable[Edge]) -> AdjacencyMap:
    """Map each step to the sources of its incoming edges. Indexing with any other step gives an empty list."""
    parents = defaultdict(list)
    for edge in edges:
        parents[edge.target].append(edge.source)
    return parents


def build_child_map(edges: Iterable[Edge]) -> AdjacencyMap:
    """Map each step to the targets of its outgoing edges. Indexing with any other step gives an empty list."""
    children = defaultdict(list)
    for edge in edges:
        children[edge.source].append(edge.target)
    return children


def find_ancestors(step: Step, parents: AdjacencyMap) -> dict[Step, None]:
    """Return the transitive `parents` of `step` as an ordered set, nearest first. It never includes `step`."""
    ancestors: dict[Step, None] = {}
    queue = deque([step])
    while queue:
        for parent in parents.get(queue.popleft(), ()):
            if parent not in ancestors and parent is not step:
                ancestors[parent] = None
                queue.append(parent)
    return ancestors


class AncestorIndex:
    """Tells whether one step runs before another, in a graph to which edges can be added.

    The ancestors of a step are computed on first use, as a bit mask. Each computation is charged to `budget`.
    """

    def __init__(self, edges: Iterable[Edge], budget: limits.Budget) -> None:
        self._edges = list(edges)
        self._budget = budget
        self._bit_indexes: dict[Step, int] = {}
        self._masks: dict[Step, int] = {}

    @cached_property
    def _parents(self) -> AdjacencyMap:
        return build_parent_map(self._edges)

    @cached_property
    def _children(self) -> AdjacencyMap:
        return build_child_map(self._edges)

    def is_ancestor(self, ancestor: Step, step: Step) -> bool:
        """Return whether a path leads from `ancestor` to `step`. On a cycle the result is unspecified."""
        mask = self._get_mask(step)
        return ancestor in self._bit_indexes and bool(mask >> self._bit_indexes[ancestor] & 1)

    def count_ancestors(self, step: Step) -> int:
        """Return the number of steps from which a path leads to `step`."""
        return self._get_mask(step).bit_count()

    def add_edge(self, source: Step, target: Step) -> None:
        """Make `source` a parent of `target`."""
        self._parents[target].append(source)
        self._children[source].append(target)
        if target in self._masks:
            self._masks[target] |= self._get_mask(source) | self._get_bit(source)
        stale_steps = list(self._children[target])
        for step in stale_steps:
            if self._masks.pop(step, None) is not None:
                stale_steps += self._children[step]

    def _get_bit(self, step: Step) -> int:
        return 1 << self._bit_indexes.setdefault(step, len(self._bit_indexes))

    def _get_mask(self, step: Step) -> int:
        """Return the mask of the ancestors of `step`, after computing the missing masks of those in post-order."""
        stack = [(step, False)]
        while stack:
            current, has_parent_masks = stack.pop()
            parents = self._parents[current]
            if has_parent_masks:
                for parent in parents:
                    self._masks[current] |= self._masks[parent] | self._get_bit(parent)
            elif current not in self._masks:
                self._budget.consume(limits.EFFECTIVE_VALUES, len(parents))
                self._masks[current] = 0
                stack += [(current, True), *((parent, False) for parent in parents)]
        return self._masks[step]


def find_cycles(edges: list[EdgeT]) -> list[list[EdgeT]]:
    """Return up to `_MAX_REPORTED_CYCLES` cycles, each as its edges in order.

    The result is not exhaustive: a cycle is omitted if both ends of its last edge are in earlier cycles.
    """
    cycles: list[list[EdgeT]] = []
    reported_nodes: set[Hashable] = set()
    for back_edge, path, start_index in _iter_back_edges(edges):
        if back_edge.source in reported_nodes and back_edge.target in reported_nodes:
            continue
        cycle = [*path[start_index:], back_edge]
        cycles.append(cycle)
        reported_nodes.update(edge.source for edge in cycle)
        if len(cycles) == _MAX_REPORTED_CYCLES:
            break
    return cycles


def find_back_edges(edges: list[EdgeT]) -> list[EdgeT]:
    """Return the edges that close a cycle. Reversing them leaves no cycle, apart from self-loops."""
    return [back_edge for back_edge, _, _ in _iter_back_edges(edges)]


def _iter_back_edges(edges: list[EdgeT]) -> Iterator[tuple[EdgeT, list[EdgeT], int]]:
    """Run an iterative depth-first search, and yield each edge that closes a cycle.

    With it come the current path, which the search goes on to mutate, and the index at which the cycle starts in it.
    """
    outgoing_edges = defaultdict(list)
    for edge in edges:
        outgoing_edges[edge.source].append(edge)
    finished_nodes: set[Hashable] = set()
    for root in list(outgoing_edges):
        if root in finished_nodes:
            continue
        path: list[EdgeT] = []
        depths = {root: 0}
        stack = [iter(outgoing_edges[root])]
        while stack:
            next_edge = next(stack[-1], None)
            if next_edge is None:
                stack.pop()
                finished_nodes.add(path.pop().target if path else root)
            elif next_edge.target in finished_nodes:
                continue
            elif next_edge.target in depths:
                yield next_edge, path, depths[next_edge.target]
            else:
                path.append(next_edge)
                depths[next_edge.target] = len(path)
                stack.append(iter(outgoing_edges[next_edge.target]))
