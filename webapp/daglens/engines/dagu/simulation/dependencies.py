"""Decides from a step's dependencies and routes whether it starts."""

from contextlib import suppress

from daglens.resolver.model import Step
from daglens.resolver.problems import format_list
from daglens.resolver.simulation import SIMULATED_TEXT, Reason, Status
from daglens.resolver.values import get_value_at

from .conditions import NotANumberError, evaluate_router_value, iter_matching_patterns, quote_text
from .state import Run, StepState, quote_title
from .variables import VariableScope

#: What one test of ancestry costs of `SIMULATED_TEXT`.
_ANCESTRY_COST = 20


def continues_on_skip(step: Step) -> bool:
    """Return whether the dependants of `step` start after it is skipped."""
    return get_value_at(step.values, "continue_on", "skipped").data is True


def is_passing(dependency: Step, state: StepState) -> bool:
    """Return whether `dependency`, which ended in `state`, lets its dependants start."""
    status = state.result.status
    if status is Status.SKIPPED:
        return continues_on_skip(dependency)
    return status.is_success or (status is Status.FAILED and state.coverage is not None)


def is_blocking(dependency: Step, state: StepState) -> bool:
    """Return whether `dependency` decides the status of a dependant. One that a router excluded never does alone."""
    return not is_passing(dependency, state) and not state.excluding_routers


def build_blocked_state(run: Run, step: Step, dependency: Step, time: float) -> StepState:
    """Return the state of `step`, whose first blocking dependency is `dependency`."""
    status = run.steps[dependency].result.status
    outcome = "failed" if status is Status.FAILED else f"was {status}"
    text = f"It depends on {quote_title(dependency)}, which {outcome}."
    state = StepState.without_attempt(
        Status.SKIPPED if status is Status.SKIPPED else Status.ABORTED, time, _cite_edge(run, dependency, step, text)
    )
    state.is_aborted_by_dependency = status is not Status.SKIPPED
    return state


def _cite_edge(run: Run, dependency: Step, step: Step, text: str) -> Reason:
    """Return a reason that is decided by the setting that makes `step` depend on `dependency`."""
    for key in ("depends", "inferred_depends"):
        for entry in get_value_at(step.values, key).items:
            if entry.text == dependency.name and entry.origin.span:
                return Reason(text, step, key, entry)
    if routes := run.plan.routes_by_target.get(step, {}).get(dependency):
        return Reason(text, dependency, "routes", routes[0][1])
    return run.cite_setting(text, None, "type")


def find_exclusion(run: Run, step: Step, time: float) -> StepState | None:
    """Return the skipped state of `step` if routers keep it from starting. None of its dependencies is blocking."""
    dependencies = run.plan.dependencies.get(step, ())
    excluded = [dependency for dependency in dependencies if not is_passing(dependency, run.steps[dependency])]
    if excluded:
        passed = [dependency for dependency in dependencies if is_passing(dependency, run.steps[dependency])]
        harmful = [dependency for dependency in excluded if not _is_harmless(run, step, dependency, passed)]
        if harmful:
            text = f"It depends on {quote_title(harmful[0])}, which is on a route that is not taken."
            state = StepState.without_attempt(Status.SKIPPED, time, _cite_edge(run, harmful[0], step, text))
            state.excluding_routers = frozenset().union(*(run.steps[other].excluding_routers for other in harmful))
            run.simulation.budget.consume(SIMULATED_TEXT, len(harmful) * len(state.excluding_routers))
            return state
    return _find_unchosen_route(run, step, time)


def _is_harmless(run: Run, step: Step, excluded: Step, passed: list[Step]) -> bool:
    """Return whether `step` joins the branch of `excluded` with one that the same router took."""
    if excluded in run.plan.routes_by_target.get(step, ()):
        return False
    for router in run.steps[excluded].excluding_routers:
        for dependency in passed:
            run.simulation.budget.consume(SIMULATED_TEXT, _ANCESTRY_COST)
            if dependency is router or run.plan.ancestors.is_ancestor(router, dependency):
                return True
    return False


def _find_unchosen_route(run: Run, step: Step, time: float) -> StepState | None:
    """Return the skipped state of `step` if a router that lists it does not choose it.

    A route is tested even if its router was skipped.
    """
    reasons = {}
    for router, routes in run.plan.routes_by_target.get(step, {}).items():
        patterns = [pattern for pattern, _ in routes]
        # Where a route is a precondition of its target, the value is expanded with the target's variables.
        scope = VariableScope(run, router if run.behavior.skips_route_dependants else step)
        value = evaluate_router_value(scope, router)
        with suppress(NotANumberError):
            if list(iter_matching_patterns(scope, router, value, patterns)):
                continue
        expected = format_list([run.simulation.secrets.mask_text(pattern) for pattern in patterns])
        actual = quote_text(value.text) if value.is_known else "an unknown value"
        text = f"The router {quote_title(router)} has {actual}, and this route needs {expected}."
        reasons[router] = Reason(text, router, "routes", routes[0][1])
    if not reasons:
        return None
    state = StepState.without_attempt(Status.SKIPPED, time, *reasons.values())
    if run.behavior.skips_route_dependants:
        state.excluding_routers = frozenset(reasons)
    return state


def explain_start(run: Run, step: Step) -> list[Reason]:
    """Return why `step` starts although a dependency failed or was skipped: one reason for each of the two."""
    reasons: dict[Status, Reason] = {}
    for dependency in run.plan.dependencies.get(step, ()):
        state = run.steps[dependency]
        status = state.result.status
        if status in reasons:
            continue
        if status is Status.FAILED and state.coverage:
            reasons[status] = state.coverage._replace(text=f"Runs anyway, although {quote_title(dependency)} failed.")
        elif status is Status.SKIPPED and continues_on_skip(dependency):
            text = f"Runs anyway, although {quote_title(dependency)} was skipped."
            reasons[status] = run.cite_setting(text, dependency, "continue_on.skipped")
        elif status is Status.SKIPPED:
            text = f"Runs without {quote_title(dependency)}, because it also follows a route that is taken."
            reasons[status] = Reason(text, dependency)
    return list(reasons.values())
