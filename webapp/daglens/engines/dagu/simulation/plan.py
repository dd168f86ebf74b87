"""The structure of a workflow that every simulated run of it shares."""

from collections import defaultdict
from functools import cached_property

from daglens.resolver.limits import Budget
from daglens.resolver.model import Edge, Step, Workflow
from daglens.resolver.simulation import SIMULATED_TEXT
from daglens.resolver.topology import AdjacencyMap, AncestorIndex, build_child_map, build_parent_map
from daglens.resolver.values import ABSENT, Fields, Layer, Value

from ..edges import is_router
from ..engine import DaguEngine
from ..runtime_behavior import RuntimeBehavior

#: The patterns of the routes to one step, each with its list of targets, by router in file order.
IncomingRoutes = dict[Step, list[tuple[str, Value]]]


def get_runtime_behavior(workflow: Workflow) -> RuntimeBehavior:
    """Return the behaviour of the release that loaded `workflow`."""
    assert isinstance(workflow.engine, DaguEngine)
    return workflow.engine.profile.runtime


class WorkflowPlan:
    """Indexes of the top-level `steps` of `workflow`, or of the body of its `loop`. Each is built on first use."""

    def __init__(self, workflow: Workflow, loop: Step | None, budget: Budget) -> None:
        self.workflow = workflow
        self.steps = loop.body if loop else workflow.steps
        self._budget = budget

    @cached_property
    def edges(self) -> list[Edge]:
        """The edges between `steps`, in the order in which Dagu reads each step's dependencies."""
        self._budget.consume(SIMULATED_TEXT, len(self.workflow.edges))
        steps = set(self.steps)
        return [edge for edge in self.workflow.edges if edge.target in steps]

    @cached_property
    def dependencies(self) -> AdjacencyMap:
        """The direct dependencies of each step, in Dagu's order."""
        return build_parent_map(self.edges)

    @cached_property
    def dependants(self) -> AdjacencyMap:
        """The direct dependants of each step."""
        return build_child_map(self.edges)

    @cached_property
    def ancestors(self) -> AncestorIndex:
        """Tells whether one step is upstream of another."""
        return AncestorIndex(self.edges, self._budget)

    @cached_property
    def steps_by_id(self) -> dict[str, Step]:
        """The steps that have an `id`."""
        return {step.values["id"].text: step for step in self.steps if "id" in step.values}

    @cached_property
    def producers_by_variable(self) -> dict[str, list[Step]]:
        """The steps that set each `output` variable."""
        producers = defaultdict(list)
        for step in self.steps:
            if name := get_output_variable(step):
                producers[name].append(step)
        return dict(producers)

    @cached_property
    def routes_by_target(self) -> dict[Step, IncomingRoutes]:
        """The routes to each step that a router lists."""
        steps_by_name = {step.name: step for step in reversed(self.steps)}
        routes: dict[Step, IncomingRoutes] = {}
        for router in filter(is_router, self.steps):
            for pattern, targets in router.values.get("routes", ABSENT).fields.items():
                for reference in targets.items:
                    if target := steps_by_name.get(reference.text):
                        routes.setdefault(target, {}).setdefault(router, []).append((pattern, targets))
        return routes

    @cached_property
    def has_cycle(self) -> bool:
        """True if the dependencies form a cycle."""
        return any(problem.code == "cycle" for step in self.steps for problem in step.problems)

    def is_inherited(self, handler: Step) -> bool:
        """Return whether `handler` is written only in a base file."""
        span = handler.origin.span
        return span is not None and span.file in self.workflow.bases

    def get_own_values(self, handler: Step) -> Fields:
        """Return the values of `handler` without those that were merged in from a base file's handler."""
        default_spans = [span for default in self.workflow.defaults if (span := default.value.origin.span)]

        def is_own(value: Value) -> bool:
            span = value.origin.span
            if span is None or value.origin.layer is not Layer.BASE:
                return True
            return any(default_span.contains(span) for default_span in default_spans)

        return {key: value for key, value in handler.values.items() if is_own(value)}


def get_output_variable(step: Step) -> str:
    """Return the name of the variable that holds the stdout of `step`, or "" if it has none."""
    output = step.values.get("output", ABSENT)
    return (output.text or output.get("name").text).removeprefix("$")


def list_declared_outputs(step: Step) -> list[str]:
    """Return the names of the outputs that the command of `step` must publish itself."""
    outputs = step.values.get("outputs", ABSENT).items
    return [output.get("name").text for output in outputs if not {"source", "path"} & output.fields.keys()]
