"""The phases of one run: the workflow's preconditions, the `init` handler, the steps and the final handlers."""

import math

from daglens.resolver.model import Step
from daglens.resolver.simulation import SIMULATED_STEPS, SIMULATED_TEXT, Reason, RunResult, Status
from daglens.resolver.values import get_value_at

from ..policy_numbers import parse_integer
from .assumptions import add_timing_assumptions
from .conditions import find_unmet_precondition
from .scheduler import StepScheduler
from .state import FinishedRun, Run, RunRequest, SimulationState, StepState, quote_title
from .status import compute_status
from .steps import start_step
from .variables import VariableScope

EVENTS_BY_STATUS = {
    Status.SUCCEEDED: "success",
    Status.PARTIALLY_SUCCEEDED: "success",
    Status.FAILED: "failure",
    Status.ABORTED: "abort",
}
_RESUMED_STATUSES = (Status.FAILED, Status.ABORTED, Status.PARTIALLY_SUCCEEDED, Status.NOT_STARTED)
#: What one run costs of `SIMULATED_STEPS`, besides its steps.
_RUN_COST = 10
#: What reading one edge costs of `SIMULATED_TEXT`.
_EDGE_COST = 20


def run_workflow(simulation: SimulationState, request: RunRequest) -> FinishedRun:
    """Simulate the run that `request` describes."""
    run = Run(simulation, request)
    simulation.budget.consume(SIMULATED_STEPS, _RUN_COST + len(run.workflow.steps))
    simulation.budget.consume(SIMULATED_TEXT, _EDGE_COST * len(run.plan.edges))
    if run.plan.has_cycle:
        reason = Reason("The dependencies form a cycle, so the run fails at its start.")
        return _finish_run(run, Status.FAILED, reason, request.start_time, is_precondition_met=True)
    is_command_met = request.parent is not None or simulation.scenario.precondition
    unmet = find_unmet_precondition(VariableScope(run, None), run.workflow.values, is_command_met=is_command_met)
    time = request.start_time
    if unmet:
        run.cancellation = unmet.reason._replace(text=f"{unmet.reason.text} That cancels the run.")
    else:
        time = _run_handler(run, "init", time, run.deadline)
        if run.errors:
            run.cancellation = Reason("The `init` handler fails, which cancels the run.", run.errors[0].step)
    if not run.cancellation and time < math.inf:
        _keep_resumed_steps(run)
        time = StepScheduler(run, time).run_steps()
    if time < math.inf:
        time = _run_final_handlers(run, time)
    status, reason = compute_status(run, time) if time < math.inf else _explain_endless_run(run)
    return _finish_run(run, status, reason, time, is_precondition_met=unmet is None or unmet.is_error)


def _keep_resumed_steps(run: Run) -> None:
    """Copy the states of the resumed run, except those of its unsuccessful steps and of all steps downstream."""
    previous_states = run.request.resumed_steps
    if previous_states is None:
        return
    kept_states = {step: previous_states[step] for step in run.workflow.steps}
    stale_steps = [step for step, state in kept_states.items() if state.result.status in _RESUMED_STATUSES]
    for step in stale_steps:
        if kept_states.pop(step, None):
            stale_steps += run.plan.dependants.get(step, ())
    run.steps.update(kept_states)


def _run_final_handlers(run: Run, time: float) -> float:
    """Run the handler for the status of the steps, and then `exit`. Return the time at which they end."""
    run.fill_unstarted_steps(time)
    run.status, _ = compute_status(run, time)
    is_exempt = run.behavior.runs_exit_after_handler_timeout
    if time >= run.deadline:
        is_exempt = run.behavior.runs_handlers_after_timeout
    for event in (EVENTS_BY_STATUS[run.status], "exit"):
        if time >= run.request.stop_time:
            break
        deadline = run.request.stop_time if is_exempt and time >= run.deadline else run.deadline
        time = _run_handler(run, event, time, deadline)
    return time


def _run_handler(run: Run, event: str, time: float, deadline: float) -> float:
    """Run the handler of `event`, if it applies to this run, and return the time at which it ends."""
    handler = run.workflow.handlers.get(event)
    if handler is None or _explain_suppression(run, event, handler):
        return time
    ignored_keys = {"continue_on", "repeat_policy"} | (set() if run.behavior.retries_handlers else {"retry_policy"})
    values = run.plan.get_own_values(handler) if run.request.parent else handler.values
    state = start_step(run, handler, {key: values[key] for key in values.keys() - ignored_keys}, time, deadline)
    if state.error:
        state.result.status = Status.FAILED
        run.errors.append(state.error)
    if run.status and event != "exit":
        state.result.reasons.insert(0, Reason(f"Fires because the steps end as {run.status.replace('_', ' ')}."))
    run.steps[handler] = state
    return state.end_time


def _explain_suppression(run: Run, event: str, handler: Step) -> Reason | None:
    """Return why `handler` does not run even when its `event` occurs, or None if it does run."""
    if run.request.parent:
        return Reason("A child run does not take the base file's handlers.") if run.plan.is_inherited(handler) else None
    retry_limit = parse_integer(get_value_at(run.workflow.values, "retry_policy", "limit")) or 0
    if event == "failure" and run.behavior.defers_failure_handler and retry_limit > 0:
        return run.cite_setting("It fires only after the last retry of the whole run.", None, "retry_policy.limit")
    return None


def _explain_endless_run(run: Run) -> tuple[Status, Reason]:
    step = next(step for step, state in run.steps.items() if state.end_time == math.inf)
    return Status.RUNNING, Reason(f"{quote_title(step)} never ends.", step)


def _explain_idle_handler(run: Run, event: str, handler: Step) -> Reason:
    """Return why `handler` did not start."""
    if event == "init" and run.cancellation:
        return run.cancellation
    if event == "wait":
        return Reason("It fires only while a step waits for a person.")
    if run.status and event not in ("init", "exit", EVENTS_BY_STATUS[run.status]):
        return Reason(f"The steps end as {run.status.replace('_', ' ')}.")
    return _explain_suppression(run, event, handler) or Reason("The run does not reach it.")


def _finish_run(run: Run, status: Status, reason: Reason, time: float, *, is_precondition_met: bool) -> FinishedRun:
    run.fill_unstarted_steps(time)
    for event, handler in run.workflow.handlers.items():
        if handler not in run.steps:
            idle_reason = _explain_idle_handler(run, event, handler)
            run.steps[handler] = StepState.without_attempt(Status.NOT_STARTED, time, idle_reason)
    add_timing_assumptions(run, time)
    results = run.collect_results([*run.workflow.steps, *run.workflow.handlers.values()])
    result = RunResult(run.workflow, status, [reason], results, time - run.request.start_time)
    return FinishedRun(result, time, run.steps, run.errors[-1] if run.errors else None, is_precondition_met)
