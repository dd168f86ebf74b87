"""Starts one step or handler: tests its preconditions, then evaluates its routes or executes it."""

from daglens.resolver.model import Step
from daglens.resolver.problems import format_list
from daglens.resolver.simulation import Reason, Status, StepResult
from daglens.resolver.values import ABSENT, Fields

from ..edges import is_router
from .conditions import (
    NotANumberError,
    evaluate_router_value,
    find_unmet_precondition,
    iter_matching_patterns,
    list_written_preconditions,
    quote_text,
)
from .coverage import apply_mark_success, find_coverage
from .execution import StepExecutor
from .state import Run, StepError, StepState, quote_title
from .variables import VariableScope


def start_step(run: Run, step: Step, values: Fields, time: float, deadline: float) -> StepState:
    """Return the state in which `step` ends if it starts at `time`. `values` are the settings that apply to it."""
    if state := _check_preconditions(run, step, values, time, is_late=time >= deadline):
        return state
    if is_router(step) and time < deadline:
        return _evaluate_router(run, step, time)
    return StepExecutor(run, step, values, time, deadline).execute()


def _check_preconditions(run: Run, step: Step, values: Fields, time: float, *, is_late: bool) -> StepState | None:
    """Return the state of `step` if its preconditions keep it from starting. If `is_late`, the run has timed out."""
    _, scenario = run.get_step_scenario(step)
    preconditions = list_written_preconditions(values)
    if not preconditions and not scenario.skip:
        return None
    if is_late and run.behavior.aborts_waiting_steps:
        state = StepState.without_attempt(Status.ABORTED, time, run.cite_deadline("{} has passed before it starts."))
        state.error = StepError(step, None, is_timeout=True)
        return state
    if scenario.skip:
        reason = Reason("A precondition is not met in this scenario.")
        if preconditions:
            reason = Reason(reason.text, step, "preconditions", preconditions[0])
        else:
            run.simulation.add_assumption(f"{quote_title(step)} has no precondition; it is skipped as if it had one.")
        return StepState.without_attempt(Status.SKIPPED, time, reason)
    scope = VariableScope(run, step)
    unmet = find_unmet_precondition(scope, values, is_command_met=scenario.precondition, is_late=is_late)
    if unmet is None:
        return None
    state = StepState.without_attempt(Status.FAILED if unmet.is_error else Status.SKIPPED, time, unmet.reason)
    if unmet.is_error:
        state.error = StepError(step, 1)
        state.cancels_run = True
    return state


def _evaluate_router(run: Run, router: Step, time: float) -> StepState:
    scope = VariableScope(run, router)
    value = evaluate_router_value(scope, router)
    state = StepState(StepResult(Status.SUCCEEDED, [], attempt_count=1, exit_code=0), time)
    try:
        patterns = list(iter_matching_patterns(scope, router, value, router.values.get("routes", ABSENT).fields))
    except NotANumberError as error:
        state.result = StepResult(Status.FAILED, [run.cite_setting(str(error), router, "routes")], 1, 1)
        state.error = StepError(router, 1)
        state.coverage = find_coverage(run, router, router.values.get("continue_on", ABSENT), 1)
        apply_mark_success(run, router, state)
        if state.result.status is Status.SUCCEEDED:
            state.error = None
        return state
    matches = format_list(list(map(run.simulation.secrets.mask_text, patterns)), "and") if patterns else "no route"
    text = f"Its value is {quote_text(value.text) if value.is_known else 'unknown'}, which matches {matches}."
    state.result.reasons.append(run.cite_setting(text, router, "value"))
    return state
