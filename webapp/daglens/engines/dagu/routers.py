"""Validates routers, and applies their routes to the target steps."""

from collections import defaultdict
from collections.abc import Iterator

from daglens.resolver import limits
from daglens.resolver.model import Step
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.validators import report_bad_value, report_missing_key
from daglens.resolver.values import ABSENT, Fields, Layer, Origin, Value

from .edges import RoutePatterns, StepProblemScope, index_steps_by_reference, is_router, override_continue_on
from .patterns import REGEX_PREFIX, validate_value_pattern
from .profiles import Profile
from .step_context import StepCheckContext

_EMPTY_ENGINE_LIST = Value([], Origin(Layer.ENGINE))


def validate_router(context: StepCheckContext) -> None:
    """Check `value` and `routes`, trim patterns and targets, and merge patterns that are equal once trimmed."""
    for key in ("value", "routes"):
        if not context.get(key).data:
            report_missing_key(key, context.raw_step, context.collector, "A router")
    routes: Fields = {}
    for raw_pattern, targets in context.get("routes").fields.items():
        pattern = raw_pattern.strip()
        trimmed_targets = [target.strip_text() for target in targets.items]
        if not pattern or targets.data == [] or not all(target.text for target in trimmed_targets):
            report_bad_value(targets, context.collector, "needs a pattern and at least one target, none of them blank")
        if context.scope.profile.checks_patterns:
            validate_value_pattern(targets.with_data(pattern), context.collector)
        merged_targets = routes.get(pattern, ABSENT).items + trimmed_targets
        routes[pattern] = targets.with_data(merged_targets or targets.data)
    if routes:
        context.values["routes"] = context.get("routes").with_data(routes)


def apply_routes(steps: list[Step], profile: Profile, collector: ProblemCollector) -> RoutePatterns:
    """Make the targets of each router depend on it, and return the patterns of the routes."""
    routers = list(filter(is_router, steps))
    if not routers:
        return {}
    uses_preconditions = profile.routes_through_preconditions
    steps_by_reference = {step.name: step for step in steps} if uses_preconditions else index_steps_by_reference(steps)
    route_patterns: RoutePatterns = {}
    for router in routers:
        if uses_preconditions:
            override_continue_on(router, "the run continues if a router is skipped", skipped=True)
        with StepProblemScope(router, collector):
            for pattern, reference in _iter_routes(router):
                target = steps_by_reference.get(reference.text)
                if target is None:
                    _report_unknown_target(reference, router, steps_by_reference, profile, collector)
                elif uses_preconditions and (router, target) in route_patterns:
                    message = f"{quote_code(target.name)} is the target of two routes of {quote_code(router.name)}."
                    hint = "Join the patterns into one, such as `re:^(a|b)$`."
                    collector.add_error("duplicate-name", reference, message, hint)
                else:
                    route_patterns.setdefault((router, target), []).append(pattern)
        _replace_ids_with_names(router, steps_by_reference)
    routers_by_target: defaultdict[Step, list[Step]] = defaultdict(list)
    for router, target in route_patterns:
        routers_by_target[target].append(router)
    for target, target_routers in routers_by_target.items():
        _add_router_dependencies(target, target_routers)
        if uses_preconditions:
            _add_route_conditions(target, target_routers, route_patterns, collector)
    return route_patterns


def _iter_routes(router: Step) -> Iterator[tuple[str, Value]]:
    """Yield each pattern and target in Dagu's order: literals, regular expressions, then `re:.*`."""
    routes = router.values.get("routes", ABSENT).fields
    for pattern in sorted(routes, key=lambda pattern: (pattern == "re:.*", pattern.startswith(REGEX_PREFIX), pattern)):
        for reference in routes[pattern].items:
            yield pattern, reference


def _report_unknown_target(
    reference: Value, router: Step, steps_by_reference: dict[str, Step], profile: Profile, collector: ProblemCollector
) -> None:
    hint = "Add that step, or correct the route."
    if profile.routes_through_preconditions:
        hint = "A router refers to its targets by name, not by id."
    message = f"{quote_code(router.name)} routes to {quote_code(reference.text)}, which is not a step."
    collector.add_error("unknown-step", reference, message, collector.suggest(reference.text, steps_by_reference, hint))


def _replace_ids_with_names(router: Step, steps_by_reference: dict[str, Step]) -> None:
    """Replace each target in the `routes` of `router` with the name of the step that it refers to."""

    def resolve_name(reference: Value) -> Value:
        target = steps_by_reference.get(reference.text)
        return reference.with_data(target.name) if target and target.name != reference.text else reference

    routes = router.values.get("routes", ABSENT)
    if routes.fields:
        router.values["routes"] = routes.with_data(
            {
                pattern: targets.with_data([*map(resolve_name, targets.items)] or targets.data)
                for pattern, targets in routes.fields.items()
            }
        )


def _build_router_origin(router: Step) -> Origin:
    return Origin(Layer.ENGINE, note=f"added by the router {quote_code(router.name)}")


def _add_router_dependencies(target: Step, routers: list[Step]) -> None:
    """Append to the `depends` of `target` each of `routers` that it does not have by name."""
    names = {entry.text for entry in target.values.get("depends", ABSENT).items}
    entries = [Value(router.name, _build_router_origin(router)) for router in routers if router.name not in names]
    _append_entries(target, "depends", entries)


def _add_route_conditions(
    target: Step, routers: list[Step], route_patterns: RoutePatterns, collector: ProblemCollector
) -> None:
    """Add to `target` a precondition for the route of each of `routers`, and let the run continue if it is skipped."""
    preconditions = []
    for router in routers:
        origin = _build_router_origin(router)
        router_value = router.values.get("value", ABSENT)
        limits.consume_value_size(collector.budget, router_value.measure_size())
        condition = Value(router_value.data, origin, fragments=router_value.fragments)
        [pattern] = route_patterns[router, target]
        preconditions.append(Value({"condition": condition, "expected": Value(pattern, origin)}, origin))
    _append_entries(target, "preconditions", preconditions)
    override_continue_on(target, preconditions[0].origin.note, skipped=True)


def _append_entries(step: Step, key: str, entries: list[Value]) -> None:
    """Append `entries` to the step's list at `key`, creating the list if it is absent."""
    current_list = step.values.get(key, _EMPTY_ENGINE_LIST)
    step.values[key] = current_list.with_data([*current_list.items, *entries])
