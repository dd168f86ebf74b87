"""Builds the settings, steps and handlers of one YAML document: a workflow or a base file."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from daglens.resolver import limits
from daglens.resolver.merge import override_value
from daglens.resolver.model import Edge, Step
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.sources import Source
from daglens.resolver.topology import AncestorIndex
from daglens.resolver.validators import report_wrong_type
from daglens.resolver.values import ABSENT, Layer, Origin, Value, make_built_in_value

from . import agent, edges, inheritance, root_rules
from .base_merge import merge_handlers, merge_settings
from .build_edges import infer_build_edges
from .built_ins import ROOT_BUILT_INS
from .commands import convert_direct_shell_to_exec
from .conversations import check_conversation_order
from .custom_types import read_custom_types
from .defaults import ignores_empty_values, read_defaults
from .detached_settings import detach_settings
from .inferred_edges import infer_output_edges
from .keys import KeyMatcher, has_case_sensitive_key
from .placement import check_placement
from .profiles import Profile
from .root import DocumentRoot, read_root
from .routers import apply_routes
from .sandbox import check_sandbox_names
from .schedule import flatten_schedules
from .scope import DocumentScope
from .step_fields import FieldMerger
from .step_lists import build_foreach_bodies, build_steps, check_step_names
from .step_secrets import check_step_secrets
from .steps import StepRole, build_step
from .validators import remove_fields, validate_any_map
from .workflow_outputs import check_result_sources

HANDLER_EVENTS = ("init", "success", "failure", "abort", "exit", "wait")
_EVENT_KEY_MATCHER = KeyMatcher(HANDLER_EVENTS)
_EVENT_INDEXES = {event: index for index, event in enumerate(HANDLER_EVENTS)}


class StepGraph(NamedTuple):
    """Top-level steps and their edges. `edges` includes those inside `foreach` bodies."""

    steps: list[Step]
    edges: list[Edge]


class BuiltDocument(NamedTuple):
    """A document with its base file merged in. `handlers` maps each event to a graph of one step."""

    root: DocumentRoot
    scope: DocumentScope
    graph: StepGraph
    handlers: dict[str, StepGraph]
    #: For a base file, the value count and character count that it adds to each workflow.
    size: tuple[int, int] = (0, 0)


def build_base(
    document: Value, sources: Sequence[Source], profile: Profile, collector: ProblemCollector
) -> BuiltDocument:
    """Build the base file `document`, and measure the `size` that each inheriting workflow is charged for."""
    base = _build_document(document, sources, None, profile, collector, has_base=True)
    root_rules.check_base_settings(base.root.settings, collector)
    value_count, character_count = document.derive_child(base.root.settings).measure_size()
    return base._replace(size=(value_count + len(base.scope.definitions), character_count))


def build_workflow(
    document: Value,
    sources: Sequence[Source],
    base: BuiltDocument | None,
    profile: Profile,
    collector: ProblemCollector,
) -> BuiltDocument:
    """Build the workflow `document`, inheriting from `base`, and resolve each step's run-time settings.

    `sources` are its file, then its base files. An empty base file is among them, although `base` is then None.
    """
    workflow = _build_document(document, sources, base, profile, collector, has_base=len(sources) > 1)
    settings = workflow.scope.settings
    root_rules.check_workflow_settings(
        settings, [workflow.root, base.root] if base else [workflow.root], profile, collector
    )
    flatten_schedules(settings)
    top_level_steps = [step for graph in (workflow.graph, *workflow.handlers.values()) for step in graph.steps]
    body_steps = [body_step for step in top_level_steps if step.body for body_step in _walk_steps(step.body)]
    if "secrets" in profile.step_keys:
        check_step_secrets([*top_level_steps, *body_steps], body_steps, settings, collector)
    # A run applies the workflow's settings to all of its steps, including those inherited from the base file.
    _apply_root_settings(top_level_steps, workflow.scope, collector, is_in_body=False)
    _apply_root_settings(body_steps, workflow.scope, collector, is_in_body=True)
    return workflow


def _apply_root_settings(
    steps: list[Step], scope: DocumentScope, collector: ProblemCollector, *, is_in_body: bool
) -> None:
    """Check each of `steps` against the root settings, and set its `run_time`."""
    run_time_settings = inheritance.RunTimeSettings(scope, collector)
    for step in steps:
        step.run_time = {}
        if step.origin.span:
            check_placement(step, scope.settings, collector, is_in_body=is_in_body)
            step.run_time = run_time_settings.apply(step.values, is_in_body=is_in_body)
        detach_settings(step.values, step.run_time)


def _walk_steps(steps: list[Step]) -> Iterator[Step]:
    """Yield each step, followed by the steps of its `foreach` body."""
    for step in steps:
        yield step
        if step.body:
            yield from _walk_steps(step.body)


def _build_document(
    document: Value,
    sources: Sequence[Source],
    base: BuiltDocument | None,
    profile: Profile,
    collector: ProblemCollector,
    *,
    has_base: bool,
) -> BuiltDocument:
    """Build the root, scope, step graph and handlers of `document`, inheriting handlers from any `base`."""
    root = read_root(document, profile, collector)
    scope = _build_scope(root, base, profile, collector, has_base=has_base)
    agent.check_agent_keys(scope, collector)
    graph = _build_step_graph(root.raw_fields.get("steps", ABSENT), sources, base, scope, collector)
    handlers = _build_handlers(root.raw_fields.get("handler_on", ABSENT), scope, collector)
    if "sandbox" in profile.step_keys:
        steps = _walk_steps([step for steps in (graph, *handlers.values()) for step in steps.steps])
        check_sandbox_names(root.settings, steps, collector)
    if "outputs" in root.settings:
        check_result_sources(root.settings["outputs"], graph.steps, collector)
    if base:
        _inherit_handlers(handlers, base, collector)
    return BuiltDocument(root, scope, graph, _sort_handlers(handlers))


def _build_scope(
    root: DocumentRoot, base: BuiltDocument | None, profile: Profile, collector: ProblemCollector, *, has_base: bool
) -> DocumentScope:
    """Merge the document's settings, `defaults` and custom types with those of `base`."""
    settings = dict(root.settings)
    if base:
        limits.consume_value_size(collector.budget, base.size)
        settings = merge_settings(base.root.settings, settings, profile)
    settings["type"] = _resolve_workflow_type(root, base, profile)
    settings.setdefault("log_output", ROOT_BUILT_INS["log_output"])
    base_defaults = base.scope.defaults if base else {}
    base_definitions = base.scope.definitions if base else {}
    return DocumentScope(
        profile=profile,
        settings=settings,
        defaults=read_defaults(root.raw_fields.get("defaults", ABSENT), base_defaults, profile, collector),
        definitions=read_custom_types(root.raw_fields, base_definitions, profile, collector),
        field_merger=base.scope.field_merger if base else FieldMerger(profile),
        has_base=has_base,
    )


def _resolve_workflow_type(root: DocumentRoot, base: BuiltDocument | None, profile: Profile) -> Value:
    """Return the effective `type`. The base file's applies only if the document has no `type` key in lowercase."""
    base_type = base.root.settings.get("type", ABSENT) if base else ABSENT
    if base_type.data and not has_case_sensitive_key(root.raw_fields, "type"):
        return base_type
    workflow_type = root.settings.get("type", ABSENT)
    if not workflow_type.data:
        workflow_type = make_built_in_value(profile.default_type)
    if not base_type.data:
        return workflow_type
    rule = "A `type` key in the workflow, even a blank one, replaces the base file's."
    return override_value(base_type, workflow_type, rule)


def _build_step_graph(
    raw_steps: Value,
    sources: Sequence[Source],
    base: BuiltDocument | None,
    scope: DocumentScope,
    collector: ProblemCollector,
) -> StepGraph:
    """Build the steps and their edges. A document without steps inherits those of `base`."""
    steps, positions = build_steps(raw_steps, scope, collector)
    if not steps and base and base.graph.steps:
        return _copy_graph(base.graph, collector)
    check_step_names(steps, scope, collector)
    if scope.workflow_type in ("chain", "agent"):
        edges.reject_explicit_ordering(steps, scope.get_setting("type"), collector)
    if scope.workflow_type == "chain":
        edges.add_chain_dependencies(positions)
    route_patterns = apply_routes(steps, scope.profile, collector)
    step_edges = edges.resolve_dependencies(steps, collector, route_patterns=route_patterns)
    body_edges = build_foreach_bodies(steps, scope, collector)
    step_edges += _infer_edges(steps, step_edges, sources, scope, collector)
    edges.check_graph(steps, step_edges, scope.profile, collector)
    if scope.workflow_type == "agent":
        steps = agent.add_agent_steps(steps, scope, collector)
    return StepGraph(steps, step_edges + body_edges)


def _infer_edges(
    steps: list[Step],
    known_edges: list[Edge],
    sources: Sequence[Source],
    scope: DocumentScope,
    collector: ProblemCollector,
) -> list[Edge]:
    """Return the edges that output references and build paths add to `known_edges`."""
    inferred_edges = []
    if scope.profile.infers_output_edges and scope.workflow_type != "agent":
        ancestors = AncestorIndex(known_edges, collector.budget)
        inferred_edges = infer_output_edges(steps, ancestors, sources, collector)
        check_conversation_order(steps, ancestors, collector)
    if scope.workflow_type == "build":
        endpoints = {(edge.source, edge.target) for edge in (*known_edges, *inferred_edges)}
        build_edges = infer_build_edges(steps, scope.get_setting("working_dir").text, collector)
        inferred_edges += [edge for edge in build_edges if (edge.source, edge.target) not in endpoints]
    return inferred_edges


def _copy_graph(graph: StepGraph, collector: ProblemCollector) -> StepGraph:
    """Return a copy of the base file's `graph` that one workflow may mutate, and charge it to the budget."""
    collector.budget.consume(limits.EDGES, len(graph.edges))
    copies = {}
    for step in _walk_steps(graph.steps):
        collector.budget.consume(limits.STEPS)
        limits.consume_value_size(collector.budget, Value(step.values, step.origin).measure_size())
        copies[step] = dataclasses.replace(step, values=dict(step.values), problems=list(step.problems))
    for step in copies.values():
        step.body = [copies[body_step] for body_step in step.body]
    copied_edges = [edge._replace(source=copies[edge.source], target=copies[edge.target]) for edge in graph.edges]
    return StepGraph([copies[step] for step in graph.steps], copied_edges)


def _build_handlers(handler_on: Value, scope: DocumentScope, collector: ProblemCollector) -> dict[str, StepGraph]:
    """Build the handler of each event. The handler of an unknown event is reported and still built."""
    if handler_on.data is None:
        return {}
    block = validate_any_map(handler_on, collector)
    known_fields, unknown_fields = _EVENT_KEY_MATCHER.partition_fields(block, collector, "`handler_on`")
    handlers = {}
    for event, raw_step in (known_fields | unknown_fields).items():
        if isinstance(raw_step.data, dict):
            if ignores_empty_values(handler_on, scope.profile):
                empty_keys = [key for key in scope.defaults if not raw_step.get(key).data]
                raw_step = remove_fields(raw_step, *empty_keys)
            handlers[event] = _build_handler(event, raw_step, scope, collector)
        elif raw_step.data is not None:
            hint = "Put `command:` or `run:` on a line below it."
            report_wrong_type(raw_step, collector, "one step, written as a map", hint)
    return handlers


def _build_handler(event: str, raw_step: Value, scope: DocumentScope, collector: ProblemCollector) -> StepGraph:
    """Return a graph with `raw_step` as its only step, named after `event`, such as `onFailure`."""
    step = build_step(raw_step, StepRole.HANDLER, scope, collector)
    step.name = f"on{event.capitalize()}"
    step.label = f"on {event}"
    step.name_origin = Origin(Layer.ENGINE, note="a handler is named after its event")
    return StepGraph([step], build_foreach_bodies([step], scope, collector))


def _inherit_handlers(handlers: dict[str, StepGraph], base: BuiltDocument, collector: ProblemCollector) -> None:
    """Add copies of the handlers of `base` to `handlers`, merging two handlers for the same event."""
    for event, base_handler in base.handlers.items():
        handler = _copy_graph(base_handler, collector)
        if event in handlers:
            handler = _merge_handler_graphs(handler, handlers[event], collector)
        handlers[event] = handler


def _merge_handler_graphs(base: StepGraph, workflow: StepGraph, collector: ProblemCollector) -> StepGraph:
    """Merge the base file's and the workflow's handler for one event into a single step."""
    base_step, workflow_step = base.steps[0], workflow.steps[0]
    values = merge_handlers(base_step.values, workflow_step.values)
    convert_direct_shell_to_exec(values, collector)
    inherits_type = "type" in base_step.values and "type" not in workflow_step.values
    step = dataclasses.replace(
        workflow_step,
        values=values,
        kind=base_step.kind if inherits_type else workflow_step.kind,
        expansions=workflow_step.expansions or base_step.expansions,
        unused=workflow_step.unused + base_step.unused,
        body=workflow_step.body or base_step.body,
        problems=workflow_step.problems + base_step.problems,
    )
    return StepGraph([step], workflow.edges if workflow_step.body else base.edges)


def _sort_handlers(handlers: dict[str, StepGraph]) -> dict[str, StepGraph]:
    """Return `handlers` in the order of `HANDLER_EVENTS`, with unknown events last."""
    events = sorted(handlers, key=lambda event: _EVENT_INDEXES.get(event, len(_EVENT_INDEXES)))
    return {event: handlers[event] for event in events}
