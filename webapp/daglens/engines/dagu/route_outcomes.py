"""What a router's choice depends on, and which steps it skips, in a release that adds no preconditions for it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from daglens.resolver.model import EdgeReason, Step, Workflow
from daglens.resolver.topology import AdjacencyMap, build_child_map, build_parent_map, find_ancestors
from daglens.resolver.values import ABSENT, Layer, Origin, Value, get_value_at

_CATCH_ALL_PATTERN = "re:.*"
#: In a mask of a router's outcomes, the bit of a value that matches no route. Each route has a higher bit.
_NO_MATCH_BIT = 1
#: The exact analysis visits each edge once for each router. Past this product, it is too slow.
_MAX_ROUTER_EDGE_VISITS = 100_000


class RouteDependants(NamedTuple):
    """The steps downstream of route targets, as ordered sets."""

    #: Skipped when the router chooses some other route.
    branch_steps: dict[Step, None]
    #: Skipped only when no route matches.
    join_steps: dict[Step, None]


def list_route_conditions(workflow: Workflow) -> dict[str, Value]:
    """Return, by the name of each route target, a list of the router values and patterns that choose it."""
    origin = Origin(Layer.ENGINE)
    conditions_by_target: dict[str, Value] = {}
    for router in workflow.steps:
        for pattern, targets in sorted(get_value_at(router.values, "routes").fields.items()):
            value = router.values.get("value", ABSENT)._replace(origin=origin, overrides=())
            condition = Value({"value": value, "matches": Value(pattern, origin)}, origin)
            for target in targets.items:
                conditions_by_target.setdefault(target.text, Value([], origin)).items.append(condition)
    return conditions_by_target


def find_route_dependants(workflow: Workflow) -> RouteDependants:
    """Return the steps of `workflow` that can be skipped because a target upstream of them is not chosen.

    With very many routers, return every step downstream of a target, as a branch step.
    """
    dependants = RouteDependants({}, {})
    routers = [step for step in workflow.steps if get_value_at(step.values, "routes").fields]
    if not routers:
        return dependants
    parents, children = build_parent_map(workflow.edges), build_child_map(workflow.edges)
    if len(routers) * len(workflow.edges) > _MAX_ROUTER_EDGE_VISITS:
        targets = [edge.target for edge in workflow.edges if edge.reason is EdgeReason.ROUTER]
        pending_steps = [child for target in targets for child in children[target]]
        for step in pending_steps:  # The list is also the queue.
            if step not in dependants.branch_steps:
                dependants.branch_steps[step] = None
                pending_steps += children[step]
        return dependants
    for router in routers:
        for step, skipping_outcomes in _iter_skipping_outcomes(router, parents, children):
            (dependants.join_steps if skipping_outcomes == _NO_MATCH_BIT else dependants.branch_steps)[step] = None
    for step in dependants.branch_steps:
        dependants.join_steps.pop(step, None)
    return dependants


def _iter_skipping_outcomes(router: Step, parents: AdjacencyMap, children: AdjacencyMap) -> Iterator[tuple[Step, int]]:
    """Yield each step that `router` can skip without listing it, with the mask of the outcomes that do."""
    routes = router.values["routes"].fields
    all_outcomes = (1 << len(routes) + 1) - 1
    outcomes_by_target: defaultdict[str, int] = defaultdict(int)
    for index, (pattern, targets) in enumerate(routes.items(), 1):
        for target in targets.items:
            outcomes_by_target[target.text] |= all_outcomes if pattern == _CATCH_ALL_PATTERN else 1 << index
    descendants = find_ancestors(router, children)
    pending_counts = {step: sum(parent in descendants for parent in parents[step]) for step in descendants}
    passing_outcomes = {router: all_outcomes}
    ready_steps = [step for step, count in pending_counts.items() if not count]
    for step in ready_steps:  # The list is also the queue.
        outcomes = outcomes_by_target.get(step.name, 0)
        if not outcomes:
            for parent in parents[step]:
                outcomes |= passing_outcomes.get(parent, 0)
            if outcomes != all_outcomes:
                yield step, all_outcomes & ~outcomes
        passing_outcomes[step] = all_outcomes if get_value_at(step.values, "continue_on", "skipped").data else outcomes
        for child in children[step]:
            if child in pending_counts:
                pending_counts[child] -= 1
                if not pending_counts[child]:
                    ready_steps.append(child)
