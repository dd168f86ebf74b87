"""States what a simulation cannot know: results that depend on timing, and features that it does not model."""

import math
from itertools import pairwise

from daglens.resolver.model import Step
from daglens.resolver.problems import filter_errors, quote_code
from daglens.resolver.simulation import RunResult, Status
from daglens.resolver.values import ABSENT, get_value_at

from ..policy_numbers import parse_integer
from .calls import waits_for_child
from .state import Run, SimulationState, quote_title

_AGENT_ASSUMPTION = "A model chooses the steps of {}; here each runs once, in dependency order."
_ASSUMPTIONS_BY_WORKFLOW_TYPE = {
    "agent": _AGENT_ASSUMPTION,
    "controller": _AGENT_ASSUMPTION,
    "build": "No step of the build {} is up to date, so each runs.",
}
_ASSUMPTIONS_BY_STEP_KEY = {
    "approval": "{} is approved at once.",
    "human_task": "The task {} is completed at once.",
}


def add_timing_assumptions(run: Run, end_time: float) -> None:
    """State each way in which the result of the finished `run` can vary with the time that commands take."""
    assume = run.simulation.add_assumption
    states = {step: run.steps[step] for step in run.workflow.steps}
    failed_steps = [step for step, state in states.items() if state.error]
    if run.timeout and run.deadline <= end_time < math.inf and len(states) > 1:
        assume("The result can vary: which steps are reached before the workflow's timeout depends on their durations.")
    if run.behavior.keeps_only_latest_error and failed_steps:
        repeated_steps = [step for step, state in states.items() if state.error_withdrawal_time is not None]
        if repeated_steps and not _are_sequential(run, list(dict.fromkeys(failed_steps + repeated_steps))):
            assume("The result can vary: a repetition erases the error of another branch only if that fails first.")
    if any(state.cancels_run for state in states.values()) and not _are_sequential(run, list(states)):
        assume("The result can vary: how far other branches get before the run is cancelled depends on timing.")
    exit_codes = {states[step].result.exit_code for step in failed_steps}
    if run.request.parent and len(exit_codes) > 1 and not _are_sequential(run, failed_steps):
        assume(f"The result can vary: {quote_code(run.workflow.name)} has the exit code of the step that fails last.")


def _are_sequential(run: Run, steps: list[Step]) -> bool:
    """Return whether no two of `steps` can run at the same time."""
    ancestors = run.plan.ancestors
    return all(ancestors.is_ancestor(*pair) for pair in pairwise(sorted(steps, key=ancestors.count_ancestors)))


def add_workflow_assumptions(simulation: SimulationState, root_run: RunResult) -> None:
    """State the features of `root_run` and of its child runs that are not simulated."""
    root = root_run.workflow
    if filter_errors(root.problems):
        simulation.add_assumption("Dagu rejects this file. It is simulated as far as it can be read.")
    if root_run.status is Status.FAILED and parse_integer(get_value_at(root.values, "retry_policy", "limit")):
        simulation.add_assumption("This is the first run. The scheduler's retries of the whole run are not simulated.")
    for run in root_run.walk():
        if template := _ASSUMPTIONS_BY_WORKFLOW_TYPE.get(run.workflow.values.get("type", ABSENT).text):
            simulation.add_assumption(template.format(quote_code(run.workflow.name)))
        for step, result in run.steps.items():
            if result.attempt_count == 0:
                continue
            for key in _ASSUMPTIONS_BY_STEP_KEY.keys() & step.values.keys():
                simulation.add_assumption(_ASSUMPTIONS_BY_STEP_KEY[key].format(quote_title(step)))
            if step.child and not waits_for_child(step):
                simulation.add_assumption(f"{quote_title(step)} only queues its child run, which is not simulated.")
