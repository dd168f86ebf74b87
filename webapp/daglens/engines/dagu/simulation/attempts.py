"""One attempt of a step's command, as the scenario describes it."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from daglens.resolver.model import Step
from daglens.resolver.problems import quote_code
from daglens.resolver.simulation import Reason, RunResult, Status, StepResult, StepScenario

from .conditions import match_log
from .plan import list_declared_outputs
from .policies import read_exit_codes
from .state import Run

EntryT = TypeVar("EntryT")


class Attempt(NamedTuple):
    """How an attempt ends by itself, at `end_time`. `is_timeout` is true if a timeout in a child run ends it."""

    status: Status
    end_time: float
    reason: Reason
    exit_code: int | None = 0
    is_timeout: bool = False
    child_runs: Sequence[RunResult] = ()
    #: For a loop, the results of the steps of its body, at any depth.
    body_results: Mapping[Step, StepResult] | None = None


def get_entry(entries: Sequence[EntryT], attempt_index: int, default: EntryT) -> EntryT:
    """Return the entry of a scenario's list for `attempt_index`. The last entry repeats."""
    return entries[min(attempt_index, len(entries) - 1)] if entries else default


def attempt_command(run: Run, step: Step, scenario: StepScenario, attempt_index: int, start_time: float) -> Attempt:
    """Return the attempt of `step` that starts at `start_time`, without regard to timeouts."""
    if scenario.timeout:
        return Attempt(Status.RUNNING, math.inf, Reason("Its command never exits, and no timeout applies."), None)
    end_time = start_time + scenario.duration_sec
    if exit_code := get_entry(scenario.exit_codes, attempt_index, 0):
        return Attempt(Status.FAILED, end_time, Reason(f"Exits with code {exit_code}."), exit_code)
    if fail_on := step.values.get("fail_on"):
        logs = [get_entry(entries, attempt_index, "") for entries in (scenario.stdout, scenario.stderr)]
        if 0 in read_exit_codes(fail_on):
            reason = run.cite_setting("Exits with code 0, which counts as a failure.", step, "fail_on.exit_code")
            return Attempt(Status.FAILED, end_time, reason)
        if match_log(run, fail_on.get("output"), logs):
            reason = run.cite_setting("Exits with code 0, but its output counts as a failure.", step, "fail_on.output")
            return Attempt(Status.FAILED, end_time, reason)
    if scenario.outputs is not None:
        for name in list_declared_outputs(step):
            if name not in scenario.outputs:
                text = f"Does not publish its output {quote_code(run.simulation.secrets.mask_text(name))}."
                return Attempt(Status.FAILED, end_time, run.cite_setting(text, step, "outputs"))
    return Attempt(Status.SUCCEEDED, end_time, Reason("Exits with code 0."))
