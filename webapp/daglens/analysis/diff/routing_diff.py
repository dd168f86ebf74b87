"""Finds the changes to routers and sinks, the steps that decide whether other steps are reached."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from functools import cached_property

from daglens.resolver.model import EdgeReason, Step, Workflow

from .edge_diff import StepExit, build_edge_key, group_edges_by_target, is_enabled_in_both
from .edit_tracing import EditTracer, ValueEdit
from .model import StepPair, WorkflowPair

#: A router or sink that only one version has, or an edit to one that both have.
RoutingChange = StepPair | ValueEdit


class RoutingDiff:
    """The routing changes of one `workflow` that both versions have."""

    def __init__(self, workflow: WorkflowPair, tracer: EditTracer, step_pairs: Mapping[Step, StepPair]) -> None:
        assert workflow.old and workflow.new
        self._old, self._new, self._steps = workflow.old, workflow.new, workflow.steps
        self._strategy = workflow.strategy
        self._tracer, self._step_pairs = tracer, step_pairs
        self._edits_by_router: dict[StepPair, dict[str | None, list[ValueEdit]]] = {}

    def iter_router_changes(self, target: StepPair) -> Iterator[RoutingChange]:
        """Yield the changes to the routers that lead to `target`."""
        target_names = dict.fromkeys(step.name for step in (target.old, target.new) if step)
        for router in self._routers_by_target.get(target, ()):
            if router not in self._edits_by_router:
                self._edits_by_router[router] = self._group_router_edits(router)
            if not (router.old and router.new):
                yield router
            for name in (None, *target_names):
                yield from self._edits_by_router[router].get(name, ())

    def iter_sink_changes(self, target: StepPair) -> Iterator[RoutingChange]:
        """Yield the changes that made a sink start or stop ending a path to `target`."""
        for sink in self._sinks_by_target.get(target, ()):
            if sink.old and sink.new:
                yield from self._tracer.find_type_or_enabled_edits(sink)
            else:
                yield sink

    @cached_property
    def _routers_by_target(self) -> dict[StepPair, list[StepPair]]:
        """The routers that lead to each step, in either version."""
        edges = [edge for edge in (*self._old.edges, *self._new.edges) if edge.reason is EdgeReason.ROUTER]
        routers_by_target = defaultdict(list)
        for router, target, _ in dict.fromkeys(build_edge_key(edge, self._step_pairs) for edge in edges):
            routers_by_target[target].append(router)
        return routers_by_target

    def _group_router_edits(self, router: StepPair) -> dict[str | None, list[ValueEdit]]:
        """Return the edits to `router` by target name, and under None those that affect all targets."""
        edits_by_name: dict[str | None, list[ValueEdit]] = defaultdict(list)
        for change in router.own_changes:
            if change.field == self._strategy.router_input_key:
                edits_by_name[None] += self._tracer.find_edits(change, router)
            elif change.field == self._strategy.router_targets_key:
                for name in {node.text for value in (change.old, change.new) if value for node in value.walk()}:
                    edits_by_name[name] += self._tracer.find_edits(change, router)
        return edits_by_name

    @cached_property
    def _sinks_by_target(self) -> dict[StepPair, list[StepPair]]:
        """For each step, the sinks of one version that end a path which leads to the step in the other."""
        if not self._strategy.sink_kinds:
            return {}
        old_sinks, new_sinks = self._find_sinks_by_exit(self._old), self._find_sinks_by_exit(self._new)
        sinks_by_target = defaultdict(list)
        for pair in self._steps:
            for edges, sink_by_exit in ((pair.edges_added, old_sinks), (pair.edges_removed, new_sinks)):
                for edge in edges:
                    source, _, label = build_edge_key(edge, self._step_pairs)
                    if (source, label) in sink_by_exit:
                        sinks_by_target[pair].append(sink_by_exit[source, label])
        return sinks_by_target

    def _find_sinks_by_exit(self, workflow: Workflow) -> dict[StepExit, StepPair]:
        """Return the sink that each exit leads to, through steps that do not run in both versions."""
        step_pairs = self._step_pairs
        incoming_edges = group_edges_by_target({build_edge_key(edge, step_pairs): edge for edge in workflow.edges})
        sink_by_exit = {
            (step_pairs[step], ""): step_pairs[step]
            for step in workflow.walk()
            if step.kind in self._strategy.sink_kinds and not step.is_disabled
        }
        pending = deque((sink, sink) for sink in sink_by_exit.values())
        while pending:
            pair, sink = pending.popleft()
            if is_enabled_in_both(pair):
                continue
            for edge in incoming_edges.pop(pair, ()):
                source, _, label = build_edge_key(edge, step_pairs)
                pending.append((source, sink_by_exit.setdefault((source, label), sink)))
        return sink_by_exit
