"""Select which of a workflow's steps to draw."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from daglens.resolver.model import Edge, Step, Workflow
from daglens.resolver.topology import AdjacencyMap, build_child_map, build_parent_map, find_ancestors

from .layout import MAX_IN_PROCESS_EDGES

#: Above either limit, a drawing is unreadable and slow to lay out.
MAX_DRAWN_STEPS = 1_000
MAX_DRAWN_EDGES = 5_000

#: Not counting the step at the centre.
_MAX_NEIGHBOURHOOD_STEPS = 60
_MIN_PARALLEL_GROUP_SIZE = 8
#: How many steps of a collapsed group keep their own cards.
_VISIBLE_STEPS_PER_GROUP = 3


class Subgraph(NamedTuple):
    """The steps to draw. A step in `collapsed_counts` is drawn as one card that represents that many steps."""

    steps: set[Step]
    collapsed_counts: dict[Step, int]


def find_induced_edges(workflow: Workflow, steps: set[Step]) -> list[Edge]:
    """Return the edges of `workflow` that have both endpoints in `steps`."""
    return [edge for edge in workflow.edges if edge.source in steps and edge.target in steps]


def find_related_steps(workflow: Workflow, step: Step, *, upstream: bool, downstream: bool) -> set[Step]:
    """Return `step`, its ancestors if `upstream`, its descendants if `downstream`, and the bodies of all these.

    For a step inside a loop's body, start from the outermost loop step.
    """
    top_level_step = _find_top_level_step(workflow, step)
    related_steps = [top_level_step]
    if upstream:
        related_steps += find_ancestors(top_level_step, build_parent_map(workflow.edges))
    if downstream:
        related_steps += find_ancestors(top_level_step, build_child_map(workflow.edges))
    return _include_nested_steps(related_steps)


def _find_top_level_step(workflow: Workflow, step: Step) -> Step:
    """Return the top-level step or handler whose body contains `step` at any depth, or else `step` itself."""
    if step.depth:
        for candidate in (*workflow.steps, *workflow.handlers.values()):
            if candidate.body and step in _include_nested_steps([candidate]):
                return candidate
    return step


def _include_nested_steps(steps: Iterable[Step]) -> set[Step]:
    """Return `steps` and the steps in their bodies, at any depth."""
    all_steps = set(steps)
    body_steps = [body_step for step in all_steps for body_step in step.body]
    if body_steps:
        all_steps |= _include_nested_steps(body_steps)
    return all_steps


class GraphIndex:
    """Answers queries about the subgraph of `steps`. Caches its results, so that a click in a huge graph is cheap."""

    def __init__(self, workflow: Workflow, steps: set[Step]) -> None:
        self._workflow = workflow
        self.steps = steps

    @cached_property
    def _edges(self) -> list[Edge]:
        return find_induced_edges(self._workflow, self.steps)

    @cached_property
    def _parents(self) -> AdjacencyMap:
        return build_parent_map(self._edges)

    @cached_property
    def _children(self) -> AdjacencyMap:
        return build_child_map(self._edges)

    @cached_property
    def parallel_groups(self) -> list[list[Step]]:
        """The large groups of top-level steps that have the same parents and the same children, and no body."""
        steps_by_neighbours = defaultdict(list)
        for step in self._workflow.steps:
            if step in self.steps and not step.body:
                parents = frozenset(self._parents.get(step, ()))
                children = frozenset(self._children.get(step, ()))
                steps_by_neighbours[parents, children].append(step)
        return [group for group in steps_by_neighbours.values() if len(group) >= _MIN_PARALLEL_GROUP_SIZE]

    def collapse_parallel_groups(self, selected_step: Step | None) -> Subgraph:
        """Return a subgraph in which each parallel group is collapsed, except its first steps and `selected_step`."""
        visible_steps = set(self.steps)
        collapsed_counts = {}
        for group in self.parallel_groups:
            collapsed_steps = [step for step in group[_VISIBLE_STEPS_PER_GROUP:] if step is not selected_step]
            representative, *hidden_steps = collapsed_steps
            visible_steps.difference_update(hidden_steps)
            collapsed_counts[representative] = len(collapsed_steps)
        return Subgraph(visible_steps, collapsed_counts)

    def is_too_large(self, steps: set[Step]) -> bool:
        """Return whether `steps`, without the handlers, exceed `MAX_DRAWN_STEPS`, or their edges `MAX_DRAWN_EDGES`."""
        if len(steps) - len(self._workflow.handlers) > MAX_DRAWN_STEPS:
            return True
        edge_count = sum(parent in steps for step in steps for parent in self._parents.get(step, ()))
        return edge_count > MAX_DRAWN_EDGES

    def find_nearest_steps(self, center_step: Step, candidates: set[Step]) -> set[Step]:
        """Return `center_step`, the loop steps that enclose it, and the `candidates` nearest to it in any direction."""
        return {*self._search_breadth_first(center_step, candidates), *self._find_enclosing_loops(center_step)}

    def _search_breadth_first(self, center_step: Step, candidates: set[Step]) -> list[Step]:
        """Collect steps around `center_step` for as long as they are few enough to lay out in this process."""
        nearest_steps = [center_step]
        edge_count = 0
        for step in nearest_steps:  # The list grows during the loop.
            for neighbour in self._list_neighbours(step):
                if neighbour not in candidates or neighbour in nearest_steps:
                    continue
                edge_count += sum(
                    endpoint in nearest_steps or endpoint is neighbour for endpoint in self._list_neighbours(neighbour)
                )
                if edge_count >= MAX_IN_PROCESS_EDGES or len(nearest_steps) > _MAX_NEIGHBOURHOOD_STEPS:
                    return nearest_steps
                nearest_steps.append(neighbour)
        return nearest_steps

    def _find_enclosing_loops(self, step: Step) -> list[Step]:
        """Return the steps whose bodies contain `step`. Their keys are the prefixes of its key that end at a "/"."""
        if not step.depth:
            return []
        prefixes = [step.key[:index] for index, character in enumerate(step.key) if character == "/"]
        candidates = map(self._workflow.steps_by_key.get, prefixes)
        return [candidate for candidate in candidates if candidate and candidate.body]

    def _list_neighbours(self, step: Step) -> list[Step]:
        return [*self._parents.get(step, ()), *self._children.get(step, ())]
