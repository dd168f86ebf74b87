"""The status of a run, from those of its steps and handlers."""

from daglens.resolver.model import HANDLER_KEY_PREFIX, Step
from daglens.resolver.simulation import Reason, Status

from .coverage import has_mark_success
from .state import Run, StepState, quote_title


def compute_status(run: Run, time: float) -> tuple[Status, Reason]:
    """Return the status of `run` at `time`, and its reason."""
    states = {step: run.steps[step] for step in run.plan.steps}
    statuses = {state.result.status for state in states.values()}
    if run.cancellation and not statuses <= {Status.SUCCEEDED, Status.SKIPPED}:
        return Status.ABORTED, run.cancellation
    partial_reason = _explain_partial_success(run, states)
    if run.errors and not partial_reason:
        return Status.FAILED, _explain_failure(run, states)
    if Status.ABORTED in statuses and run.behavior.counts_aborted_steps:
        step = next(step for step, state in states.items() if state.result.status is Status.ABORTED)
        if time >= run.deadline:
            return Status.FAILED, run.cite_deadline("{} passes before the steps end.")
        return Status.ABORTED, Reason(f"{quote_title(step)} is aborted by a timeout in its child run.", step)
    if partial_reason:
        return Status.PARTIALLY_SUCCEEDED, partial_reason
    for step, state in states.items():
        if state.error:
            text = f"{quote_title(step)} fails, but the repetition of a later step erases the run's error."
            return Status.SUCCEEDED, Reason(text, step)
    return Status.SUCCEEDED, Reason("Every step is skipped." if statuses == {Status.SKIPPED} else "No step fails.")


def _explain_partial_success(run: Run, states: dict[Step, StepState]) -> Reason | None:
    """Return why the run is partial, or None if it is not."""
    reason = None
    for step, state in states.items():
        status = state.result.status
        if state.is_aborted_by_dependency and run.behavior.counts_aborted_steps:
            return None
        if status is Status.FAILED:
            if state.coverage is None:
                return None
            if reason is None and not has_mark_success(step):
                reason = state.coverage._replace(text=f"{quote_title(step)} fails, but the run continues.")
        elif status is Status.PARTIALLY_SUCCEEDED and reason is None:
            reason = Reason(f"{quote_title(step)} partially succeeds.", step)
    return reason if any(state.result.status.is_success for state in states.values()) else None


def _explain_failure(run: Run, states: dict[Step, StepState]) -> Reason:
    """Return why a run that has an error and is not partial fails. An uncovered error explains it best."""
    uncovered_errors = (error for error in run.errors if not run.steps[error.step].coverage)
    error = next(uncovered_errors, run.errors[0])
    step, state = error.step, run.steps[error.step]
    title = quote_title(step)
    if step.key.startswith(HANDLER_KEY_PREFIX):
        return Reason(f"The `{step.key.removeprefix(HANDLER_KEY_PREFIX)}` handler fails.", step)
    if state.coverage and not any(other.result.status.is_success for other in states.values()):
        return state.coverage._replace(text=f"{title} fails and no step succeeds, so `continue_on` does not help.")
    if error.is_timeout:
        cause = next((reason for reason in state.result.reasons if reason.key == "timeout_sec"), Reason("", step))
        suffix = ", and `mark_success` does not apply to a timeout" if state.coverage and has_mark_success(step) else ""
        return cause._replace(text=f"{title} times out{suffix}.")
    if state.coverage:
        return Reason(f"{title} fails, and the run is not a partial success.", step)
    if "continue_on" in step.values and step.values["continue_on"].origin.span:
        return run.cite_setting(f"{title} fails, and its `continue_on` does not cover that.", step, "continue_on")
    return Reason(f"{title} fails, and has no `continue_on`.", step)
