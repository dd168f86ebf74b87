"""The attempt of a `foreach` step. A scenario does not tell items apart, so the body runs for one item."""

import math

from daglens.resolver.model import Step
from daglens.resolver.simulation import SIMULATED_STEPS, Reason, Status
from daglens.resolver.values import get_value_at

from .attempts import Attempt
from .scheduler import StepScheduler
from .state import Run, quote_title
from .status import compute_status


def attempt_body(run: Run, loop: Step, start_time: float, stop_time: float) -> Attempt:
    """Return the attempt of `loop` that starts at `start_time`. A timeout at `stop_time` stops its body."""
    if get_value_at(loop.values, "foreach", "items").data == []:
        return Attempt(Status.SUCCEEDED, start_time, run.cite_setting("It has no items.", loop, "foreach.items"))
    body_run = run.create_body_run(loop, stop_time)
    run.simulation.budget.consume(SIMULATED_STEPS, len(loop.body))
    if body_run.plan.has_cycle:
        return Attempt(Status.FAILED, start_time, Reason("The dependencies in its body form a cycle."), 1)
    run.simulation.add_assumption(
        f"The body of {quote_title(loop)} is simulated for one item. If that item fails, the loop fails."
    )
    end_time = StepScheduler(body_run, start_time).run_steps()
    body_run.fill_unstarted_steps(end_time)
    results = body_run.collect_results(loop.body)
    if end_time == math.inf:
        return Attempt(Status.RUNNING, end_time, Reason("Its body never ends."), None, body_results=results)
    status, reason = compute_status(body_run, end_time)
    if status.is_success:
        return Attempt(Status.SUCCEEDED, end_time, Reason("Its body succeeds."), body_results=results)
    return Attempt(
        Status.FAILED, end_time, reason._replace(text=f"Its body fails. {reason.text}"), 1, body_results=results
    )
