"""Derives the edges between steps from `depends` and chain order, and checks them."""

from itertools import pairwise

from daglens.resolver import limits
from daglens.resolver.merge import override_value
from daglens.resolver.model import Edge, EdgeReason, Step
from daglens.resolver.problems import ProblemCollector, Severity, format_list, quote_code
from daglens.resolver.topology import build_parent_map, find_ancestors, find_cycles
from daglens.resolver.values import ABSENT, Layer, Origin, Value, make_engine_value

from .profiles import Profile
from .validators import with_fields

#: The patterns of the routes, by router and target step.
RoutePatterns = dict[tuple[Step, Step], list[str]]

_CHAIN_ORIGIN = Origin(Layer.ENGINE, note="chain order")
_CHAIN_EXPLANATION = "No `depends` is written. In a workflow of type `chain`, each step waits for the one before it."
_REWIND_KEYS = ("approval", "human_task.push_back")
#: The message about a longer cycle omits steps from the middle.
_MAX_CYCLE_LABELS = 12


class StepProblemScope:
    """A context manager that adds the problems reported in its block to `step.problems`."""

    def __init__(self, step: Step, collector: ProblemCollector) -> None:
        self._step = step
        self._collector = collector

    def __enter__(self) -> None:
        self._first_problem_index = len(self._collector.problems)

    def __exit__(self, *exception_info: object) -> None:
        self._step.problems += self._collector.problems[self._first_problem_index :]


def is_router(step: Step) -> bool:
    """Return whether `step` has the executor type `router`."""
    return "type" in step.values and step.values["type"].data == "router"


def reject_explicit_ordering(steps: list[Step], workflow_type: Value, collector: ProblemCollector) -> None:
    """Report each step that has `depends` or is a router. Chain and agent workflows allow neither."""
    type_span = workflow_type.origin.span
    type_source = f"is set at {type_span}" if type_span else "is the default"
    hint = f"`type: {workflow_type.text}` {type_source}. Write `type: graph` at the root to order steps yourself."
    for step in steps:
        if step.values.get("depends", ABSENT).data is not None:
            key, feature = "depends", "`depends`"
        elif is_router(step):
            key, feature = "type", "a router"
        else:
            continue
        message = f"A workflow of type {quote_code(workflow_type.text)} cannot have {feature}."
        with StepProblemScope(step, collector):
            collector.add_error("conflict", step.values[key], message, hint)


def add_chain_dependencies(groups: list[list[Step]]) -> None:
    """Make each step without `depends` depend on all steps of the preceding group."""
    limits.EDGES.check(sum(len(previous_group) * len(group) for previous_group, group in pairwise(groups)))
    for previous_group, group in pairwise(groups):
        if not previous_group:
            continue
        for step in group:
            if not step.values.get("depends", ABSENT).data:
                entries = [Value(dependency.name, _CHAIN_ORIGIN) for dependency in previous_group]
                step.values["depends"] = Value(entries, _CHAIN_ORIGIN)


def override_continue_on(step: Step, reason: str, **flags: bool) -> None:
    """Force `flags` in the step's `continue_on`, with `reason` as their origin note. An unset flag is false."""
    continue_on = step.values.get("continue_on", make_engine_value({}))
    forced_fields = {}
    for key, flag in flags.items():
        current_value = continue_on.fields.get(key)
        if current_value is None:
            if flag:
                forced_fields[key] = make_engine_value(flag, reason)
        elif current_value.data != flag:
            rule = f"Dagu overrides this: {reason}."
            forced_fields[key] = override_value(current_value, make_engine_value(flag, reason), rule)
    step.values["continue_on"] = with_fields(continue_on, forced_fields)


def resolve_dependencies(
    steps: list[Step],
    collector: ProblemCollector,
    *,
    route_patterns: RoutePatterns | None = None,
    parent_step: Step | None = None,
) -> list[Edge]:
    """Return the edges among `steps` from their `depends`. Replace ids there with names, and report unknown steps.

    `parent_step` is the `foreach` step if `steps` is its body.
    """
    steps_by_reference = index_steps_by_reference(steps)
    route_patterns = route_patterns or {}
    edges = []
    for step in steps:
        if step.values.get("depends", ABSENT).items:
            for source, entry in _resolve_depends(step, steps_by_reference, parent_step, collector).items():
                edges.append(_build_edge(source, step, entry, route_patterns.get((source, step))))
    return edges


def check_graph(steps: list[Step], edges: list[Edge], profile: Profile, collector: ProblemCollector) -> None:
    """Report the cycles in `edges`, and resolve the `rewind_to` of each of `steps` to the name of an ancestor."""
    indexes = {step: index for index, step in enumerate(steps)}
    # A cycle needs an edge against the order of the list, which few workflows have.
    if any(indexes[edge.source] >= indexes[edge.target] for edge in edges):
        _report_cycles(edges, profile, collector)
    _resolve_rewind_targets(steps, edges, collector)


def index_steps_by_reference(steps: list[Step]) -> dict[str, Step]:
    """Return `steps` by name and by id. An id takes precedence over a name, and the first duplicate wins."""
    steps_by_reference = {step.name: step for step in reversed(steps)}
    for step in reversed(steps):
        if step_id := step.values.get("id", ABSENT).text:
            steps_by_reference[step_id] = step
    return steps_by_reference


def _resolve_depends(
    step: Step, steps_by_reference: dict[str, Step], parent_step: Step | None, collector: ProblemCollector
) -> dict[Step, Value]:
    """Replace ids with names in the step's `depends`. Return each dependency with the first entry that names it."""
    depends = step.values["depends"]
    collector.budget.consume(limits.EDGES, len(depends.items))
    entries_by_source: dict[Step, Value] = {}
    resolved_entries = []
    character_count = 0
    for entry in depends.items:
        reference = entry.text
        source = steps_by_reference.get(reference)
        if source is None:
            _report_unknown_dependency(entry, step, steps_by_reference, parent_step, collector)
            name = reference
        else:
            entries_by_source.setdefault(source, entry)
            name = source.name
        resolved_entries.append(entry if name == reference else entry.with_data(name))
        character_count += len(name)
    collector.budget.consume(limits.EFFECTIVE_TEXT, character_count)
    step.values["depends"] = depends.with_data(resolved_entries)
    return entries_by_source


def _build_edge(source: Step, target: Step, entry: Value, route_patterns: list[str] | None) -> Edge:
    """Return the edge for the `depends` item `entry`. `route_patterns` are set if `source` routes to `target`."""
    if route_patterns:
        explanation = (
            f"The router {quote_code(source.name)} runs {quote_code(target.name)} "
            f"when its value matches {format_list(route_patterns)}."
        )
        route_span = source.values["routes"].get(route_patterns[0]).error_span
        return Edge(source, target, EdgeReason.ROUTER, explanation, route_span, " / ".join(route_patterns))
    if entry.origin is _CHAIN_ORIGIN:
        return Edge(source, target, EdgeReason.CHAIN, _CHAIN_EXPLANATION)
    span = entry.error_span
    return Edge(source, target, EdgeReason.DEPENDS, f"Written in `depends` at {span}.", span)


def _report_unknown_dependency(
    entry: Value, step: Step, steps_by_reference: dict[str, Step], parent_step: Step | None, collector: ProblemCollector
) -> None:
    """Report that the dependency `entry` of `step` is not in the body of `parent_step`, or in the workflow."""
    container = f"the body of {quote_code(parent_step.name)}" if parent_step else "this workflow"
    message = f"{quote_code(step.name)} depends on {quote_code(entry.text)}, which is not a step in {container}."
    fallback_hint = "Add that step, or remove this."
    if "," in entry.text:
        fallback_hint = "Write several steps as a list: `[a, b]`."
    candidates = (reference for reference, other_step in steps_by_reference.items() if other_step is not step)
    with StepProblemScope(step, collector):
        collector.add_error("unknown-step", entry, message, collector.suggest(entry.text, candidates, fallback_hint))


def _report_cycles(edges: list[Edge], profile: Profile, collector: ProblemCollector) -> None:
    """Add one problem per dependency cycle, and attach it to each step in the cycle."""
    for cycle in find_cycles(edges):
        span = next((edge.span for edge in reversed(cycle) if edge.span), cycle[0].target.origin.span)
        message = f"These steps form a dependency cycle: {_format_cycle(cycle)}."
        # The edges between the paths of a build exist only once a run starts.
        is_rejected = profile.rejects_cycles and all(edge.reason is not EdgeReason.BUILD for edge in cycle)
        if not is_rejected:
            message += " Dagu loads the file, but every run fails at its start."
        severity = Severity.ERROR if is_rejected else Severity.WARNING
        collector.add("cycle", severity, span, message, "Remove one of these dependencies.")
        for edge in cycle:
            edge.target.problems.append(collector.problems[-1])


def _format_cycle(cycle: list[Edge]) -> str:
    """Return the step names of `cycle` as `a → b → a`, abbreviated if it is long."""
    labels = [quote_code(edge.source.name) for edge in cycle]
    if len(labels) > _MAX_CYCLE_LABELS:
        labels = [*labels[: _MAX_CYCLE_LABELS - 2], "…", labels[-1]]
    return " → ".join([*labels, labels[0]])


def _resolve_rewind_targets(steps: list[Step], edges: list[Edge], collector: ProblemCollector) -> None:
    """Replace each `rewind_to` with a step name. Report one that is not an ancestor; an approval may name its step."""
    rewinds = [
        (step, key)
        for step in steps
        for key in _REWIND_KEYS
        if key in step.values and step.values[key].get("rewind_to").text
    ]
    if not rewinds:
        return
    steps_by_reference = index_steps_by_reference(steps)
    parents = build_parent_map(edge for edge in edges if edge.reason is not EdgeReason.BUILD)
    for step, key in rewinds:
        reference = step.values[key].get("rewind_to")
        target = steps_by_reference.get(reference.text)
        ancestors = find_ancestors(step, parents)
        collector.budget.consume(limits.EFFECTIVE_VALUES, len(ancestors))
        allows_self = key == "approval"
        if target is not None and (target in ancestors or (allows_self and target is step)):
            step.values[key] = with_fields(step.values[key], {"rewind_to": reference.with_data(target.name)})
            continue
        ancestor_names = [ancestor.name for ancestor in ancestors]
        hint = collector.suggest(reference.text, ancestor_names, "Make this step depend on it.")
        allowed_steps = (
            "this step or a direct or indirect dependency of it"
            if allows_self
            else "a direct or indirect dependency of this step"
        )
        with StepProblemScope(step, collector):
            collector.add_error("unknown-step", reference, f"`rewind_to` must be {allowed_steps}.", hint)
