"""Finds added and removed edges, and the steps whose predecessors changed as a result."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence

from daglens.resolver.diff_rules import ValueChange
from daglens.resolver.model import Edge, EdgeReason, Step, Workflow
from daglens.resolver.values import Layer, Origin, Value

from .model import StepPair

#: The source, target and label of an edge.
EdgeKey = tuple[StepPair, StepPair, str]
#: A step and the label of one of its outgoing edges.
StepExit = tuple[StepPair, str]

#: Edges that decide which data passes, not only the order. Their label is part of their identity.
_LABELLED_REASONS = {EdgeReason.BRANCH, EdgeReason.LOOP, EdgeReason.LOOP_BACK}
_INFERRED_REASONS = {EdgeReason.BUILD, EdgeReason.OUTPUT}
_EXPLICIT_REASONS = {EdgeReason.DEPENDS, EdgeReason.ROUTER}


def build_edge_key(edge: Edge, step_pairs: Mapping[Step, StepPair]) -> EdgeKey:
    """Return a key that is equal for both versions of `edge`, whether it is implicit or written."""
    label = (edge.label or edge.reason) if edge.reason in _LABELLED_REASONS else ""
    return step_pairs[edge.source], step_pairs[edge.target], label


def diff_edges(
    old: Workflow, new: Workflow, step_pairs: Mapping[Step, StepPair], order_field: str
) -> Iterator[tuple[StepPair, ValueChange]]:
    """Set the added and removed edges of each pair. Yield a change of `order_field` for each reordered step."""
    old_edges = {build_edge_key(edge, step_pairs): edge for edge in old.edges}
    new_edges = {build_edge_key(edge, step_pairs): edge for edge in new.edges}
    if old_edges.keys() == new_edges.keys():
        return
    added, removed = group_edges_by_target(new_edges, old_edges), group_edges_by_target(old_edges, new_edges)
    old_graph, new_graph = _VersionGraph(old_edges, step_pairs), _VersionGraph(new_edges, step_pairs)
    for pair in added | removed:
        pair.edges_added, pair.edges_removed = added.get(pair, ()), removed.get(pair, ())
        if not (pair.old and pair.new and is_enabled_in_both(pair)):
            continue
        if old_graph.is_missing_order(pair, pair.edges_added) or new_graph.is_missing_order(pair, pair.edges_removed):
            old_value = old_graph.build_order_value(pair, pair.old.values.get(order_field))
            new_value = new_graph.build_order_value(pair, pair.new.values.get(order_field))
            yield pair, ValueChange(order_field, order_field, old_value, new_value)


def group_edges_by_target(
    edges: dict[EdgeKey, Edge], excluded_keys: Container[EdgeKey] = ()
) -> dict[StepPair, list[Edge]]:
    """Return the `edges` whose key is not in `excluded_keys`, by target."""
    edges_by_target = defaultdict(list)
    for key, edge in edges.items():
        if key not in excluded_keys:
            edges_by_target[key[1]].append(edge)
    return edges_by_target


def is_enabled_in_both(pair: StepPair) -> bool:
    """Return True if both versions have the step and neither disables it."""
    return bool(pair.old and pair.new and not (pair.old.is_disabled or pair.new.is_disabled))


class _VersionGraph:
    """The forward edges of one version."""

    def __init__(self, edges: dict[EdgeKey, Edge], step_pairs: Mapping[Step, StepPair]) -> None:
        self._step_pairs = step_pairs
        forward_edges = {key: edge for key, edge in edges.items() if edge.reason is not EdgeReason.LOOP_BACK}
        self._incoming_edges = group_edges_by_target(forward_edges)
        self._exits_by_parents: dict[frozenset[StepPair], set[StepExit]] = {}

    def is_missing_order(self, target: StepPair, other_edges: Sequence[Edge]) -> bool:
        """Return True if this version lacks an order that `other_edges`, the other version's edges to `target`, impose.

        An implicit edge that only appeared because a step before `target` was added or removed does not count.
        """
        if any(edge.reason in _EXPLICIT_REASONS for edge in other_edges):
            return True
        required_exits = set()
        for edge in other_edges:
            source, _, label = build_edge_key(edge, self._step_pairs)
            if edge.reason is not EdgeReason.LOOP_BACK and is_enabled_in_both(source):
                required_exits.add((source, label))
        return bool(required_exits) and not required_exits <= self._find_indirect_exits(target)

    def _find_indirect_exits(self, target: StepPair) -> set[StepExit]:
        """Return the exits that lead to `target` through steps that do not run in both versions."""
        parents = [self._step_pairs[edge.source] for edge in self._incoming_edges.get(target, ())]
        one_sided_parents = frozenset(parent for parent in parents if not is_enabled_in_both(parent))
        if one_sided_parents not in self._exits_by_parents:
            self._exits_by_parents[one_sided_parents] = self._search_exits(one_sided_parents)
        return self._exits_by_parents[one_sided_parents]

    def _search_exits(self, start_steps: frozenset[StepPair]) -> set[StepExit]:
        """Walk backward from `start_steps` to the nearest steps that run in both versions."""
        exits = set()
        visited, pending = set(start_steps), list(start_steps)
        while pending:
            for edge in self._incoming_edges.get(pending.pop(), ()):
                source, _, label = build_edge_key(edge, self._step_pairs)
                if is_enabled_in_both(source):
                    exits.add((source, label))
                elif source not in visited:
                    visited.add(source)
                    pending.append(source)
        return exits

    def build_order_value(self, target: StepPair, written_value: Value | None) -> Value | None:
        """Return `written_value` if it explains the edges to `target`, or else a list of the predecessors' titles."""
        edges = self._incoming_edges.get(target, ())
        if not edges or (written_value and all(edge.reason not in _INFERRED_REASONS for edge in edges)):
            return written_value
        origin = Origin(Layer.ENGINE)
        titles = []
        for edge in edges:
            suffix = f" ({edge.label})" if edge.reason in _LABELLED_REASONS else ""
            titles.append(Value(edge.source.title + suffix, origin))
        return Value(titles, origin)
