"""What `continue_on` does to a failure."""

from daglens.resolver.model import Step
from daglens.resolver.simulation import Reason, Status
from daglens.resolver.values import Value, get_value_at

from .policies import read_exit_codes
from .state import Run, StepState


def find_coverage(
    run: Run, step: Step, continue_on: Value, exit_code: int | None, *, is_output_matched: bool = False
) -> Reason | None:
    """Return the setting of `continue_on` that covers a failure of `step` with `exit_code`, if any."""
    if continue_on.get("failure").data is True:
        return run.cite_setting("The run continues after any failure of this step.", step, "continue_on.failure")
    if exit_code in read_exit_codes(continue_on):
        return run.cite_setting(f"The run continues after code {exit_code}.", step, "continue_on.exit_code")
    if is_output_matched:
        return run.cite_setting("The run continues, because the step's output matches.", step, "continue_on.output")
    return None


def has_mark_success(step: Step) -> bool:
    """Return whether a covered failure of `step` counts as a success."""
    return get_value_at(step.values, "continue_on", "mark_success").data is True


def apply_mark_success(run: Run, step: Step, state: StepState) -> None:
    """Turn the failure in `state` into a success, if it is covered and `step` has `mark_success`."""
    if state.coverage and has_mark_success(step):
        state.result.status = Status.SUCCEEDED
        reason = run.cite_setting("The failure counts as a success.", step, "continue_on.mark_success")
        state.result.reasons.append(reason)
