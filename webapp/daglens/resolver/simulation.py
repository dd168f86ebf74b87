"""The engine-neutral model of a simulated run: the scenario that is assumed, and the result that follows from it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from .limits import Limit
from .model import Step, Workflow
from .values import ABSENT, Value

#: Separates the name of a child workflow from the key of its step, in a key of `Scenario.steps`.
CHILD_SEPARATOR = "#"

#: Identical consecutive attempts are computed together and count once.
SIMULATED_STEPS = Limit(100_000, "steps and distinct attempts in a simulated run, with its child runs")
SIMULATED_CALL_DEPTH = Limit(40, "levels of child runs in a simulated run")
SIMULATED_TEXT = Limit(50_000_000, "characters expanded or compared in a simulated run")


@dataclass(frozen=True, kw_only=True)
class StepScenario:
    """What the command of one step does. By default it succeeds at once and writes nothing.

    A sequence has one entry for each attempt, and its last entry repeats.
    """

    exit_codes: Sequence[int] = ()
    stdout: Sequence[str] = ()
    stderr: Sequence[str] = ()
    #: The declared outputs that a successful attempt publishes. If None, all of them, with unknown values.
    outputs: Mapping[str, str] | None = None
    #: The command never exits, so the first timeout that applies ends it.
    timeout: bool = False
    duration_sec: float = 0
    #: Whether the preconditions that cannot be evaluated, such as commands, are met.
    precondition: bool = True
    #: A precondition is not met, whatever its kind, even if the step has none.
    skip: bool = False
    #: Whether a repeat condition that cannot be evaluated is met. By default it is.
    repeat_condition: Sequence[bool] = ()
    #: Replaces the value of a router.
    value: str | None = None


DEFAULT_STEP_SCENARIO = StepScenario()


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """The inputs of a simulated run.

    `steps` is keyed by `Step.key`, which for a child workflow follows its name and `CHILD_SEPARATOR`. `precondition`
    is as in `StepScenario`, for the workflow's own preconditions.
    """

    params: Mapping[str, str] = field(default_factory=dict)
    steps: Mapping[str, StepScenario] = field(default_factory=dict)
    precondition: bool = True

    def merge(self, other: Scenario) -> Scenario:
        """Return this scenario with the params and the steps of `other` added. Those replace its own."""
        return Scenario(
            params={**self.params, **other.params},
            steps={**self.steps, **other.steps},
            precondition=self.precondition and other.precondition,
        )


def build_scenario_key(workflow: Workflow, step: Step, *, is_child: bool) -> str:
    """Return the key in `Scenario.steps` of `step`, which belongs to `workflow`."""
    return f"{workflow.name}{CHILD_SEPARATOR}{step.key}" if is_child else step.key


class Status(StrEnum):
    """How a step or a run ends. `RUNNING` means that it never does."""

    NOT_STARTED = "not_started"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    PARTIALLY_SUCCEEDED = "partially_succeeded"
    FAILED = "failed"
    ABORTED = "aborted"
    SKIPPED = "skipped"

    @property
    def is_success(self) -> bool:
        """True for a full or a partial success."""
        return self in (Status.SUCCEEDED, Status.PARTIALLY_SUCCEEDED)


class Reason(NamedTuple):
    """One sentence on why a status results, and the setting that decides it, if there is one.

    `value` is the unmasked setting at the dotted path `key`. It belongs to `step`, or to the workflow if that is None.
    Without a `key`, `step` is the step that the sentence is about. `text` is masked, and may quote the scenario: do
    not mask it again, which would tell whether a guess equals a secret.
    """

    text: str
    step: Step | None = None
    key: str = ""
    value: Value = ABSENT


@dataclass(eq=False, slots=True)
class StepResult:
    """How one step or handler ends.

    `attempt_count` is None if it is unbounded. `child_runs` are those of the last attempt.
    """

    status: Status
    reasons: list[Reason]
    attempt_count: int | None = 0
    exit_code: int | None = None
    child_runs: Sequence[RunResult] = ()


@dataclass(eq=False, slots=True)
class RunResult:
    """How one run of `workflow` ends.

    `steps` has its steps in file order, each loop followed by its body, then its handlers. `elapsed_sec` is the
    simulated wall time, which is infinite if the run never ends.
    """

    workflow: Workflow
    status: Status
    reasons: list[Reason]
    steps: Mapping[Step, StepResult]
    elapsed_sec: float

    def walk(self) -> Iterator[RunResult]:
        """Yield this run, then its child runs in pre-order."""
        yield self
        for result in self.steps.values():
            for child_run in result.child_runs:
                yield from child_run.walk()


class Simulation(NamedTuple):
    """A simulated `run`, and a masked sentence for each thing that had to be assumed."""

    run: RunResult
    assumptions: list[str]


class StepInputs(NamedTuple):
    """Which parts of a scenario can change the result of one step, or of a whole run. All text is masked.

    `route_values` is None unless the step is a router, and then has its literal patterns.
    """

    route_values: Sequence[str] | None = None
    has_command_precondition: bool = False
    reads_stdout: bool = False
    has_repeat_condition: bool = False
    output_names: Sequence[str] = ()
