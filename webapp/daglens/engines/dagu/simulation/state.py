"""The mutable state of a simulation and of each run in it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.limits import Budget
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.project import Project
from daglens.resolver.secrets import MASK, Secrets
from daglens.resolver.simulation import (
    DEFAULT_STEP_SCENARIO,
    SIMULATED_STEPS,
    Reason,
    RunResult,
    Scenario,
    Status,
    StepResult,
    StepScenario,
    build_scenario_key,
)
from daglens.resolver.text_format import format_scalar
from daglens.resolver.values import Value, get_value_at

from ..policy_numbers import get_timeout_seconds
from .plan import WorkflowPlan, get_runtime_behavior

if TYPE_CHECKING:
    from .attempts import Attempt
    from .policies import LoopPolicy


class Text(NamedTuple):
    """A string at run time. `assumption` is the sentence to state if a result depends on it."""

    text: str
    is_known: bool = True
    assumption: str = ""


class StepError(NamedTuple):
    """The error with which `step` ended. A timeout has no `exit_code` unless the step has a `timeout_sec`."""

    step: Step
    exit_code: int | None
    is_timeout: bool = False


@dataclass(eq=False, slots=True)
class StepState:
    """The `result` of a step, with what later steps and the run's status depend on. Times are in seconds."""

    result: StepResult
    end_time: float
    error: StepError | None = None
    #: When a repetition last withdrew the error of an execution.
    error_withdrawal_time: float | None = None
    #: The `continue_on` setting that lets dependants start after a failure.
    coverage: Reason | None = None
    #: The trimmed stdout of the last attempt, or None if there was none.
    stdout: Text | None = None
    outputs: Mapping[str, Text] = field(default_factory=dict)
    #: The routers because of which the step was skipped.
    excluding_routers: frozenset[Step] = frozenset()
    is_aborted_by_dependency: bool = False
    cancels_run: bool = False
    #: For a loop, the results of the steps of its body in its last attempt, if that ran them.
    body_results: Mapping[Step, StepResult] | None = None

    @classmethod
    def without_attempt(cls, status: Status, time: float, *reasons: Reason) -> StepState:
        """Return the state of a step that ends at `time` without an attempt."""
        return cls(StepResult(status, list(reasons)), time)


class RunRequest(NamedTuple):
    """The inputs of one run. A child run has a `parent`, which stops it at `stop_time`.

    `resumed_steps` are the states of the run that it resumes.
    """

    workflow: Workflow
    params: Mapping[str, Text]
    start_time: float = 0
    stop_time: float = math.inf
    parent: Run | None = None
    resumed_steps: Mapping[Step, StepState] | None = None


class FinishedRun(NamedTuple):
    """The `result` of a run, with what its caller depends on. `error` is its latest error."""

    result: RunResult
    end_time: float
    steps: Mapping[Step, StepState]
    error: StepError | None
    is_precondition_met: bool


class SimulationState:
    """What all runs of one simulation share.

    Every string of a file is read through `read_text`, so no result can depend on a value that `secrets` masks.
    """

    def __init__(
        self,
        project: Project,
        scenario: Scenario,
        secrets: Secrets,
        run_workflow: Callable[[SimulationState, RunRequest], FinishedRun],
        attempt_body: Callable[[Run, Step, float, float], Attempt],
    ) -> None:
        self.project = project
        self.scenario = scenario
        self.secrets = secrets
        self.run_workflow = run_workflow
        self.attempt_body = attempt_body
        self.budget = Budget()
        #: An ordered set.
        self.assumptions: dict[str, None] = {}
        #: Grows when an attempt reads an entry of a scenario's list other than the last. Attempts during which it
        #: does not grow are identical, so they can be computed together.
        self.transient_attempt_count = 0
        self.loop_policies: IdentityCache[LoopPolicy] = IdentityCache()
        self._attempt_counts: Counter[str] = Counter()
        self._plans: dict[Workflow | Step, WorkflowPlan] = {}
        self._texts: IdentityCache[Text] = IdentityCache()

    def add_assumption(self, sentence: str) -> None:
        """Record `sentence` as an assumption, unless it is empty."""
        if sentence:
            self.assumptions[sentence] = None

    def get_plan(self, workflow: Workflow, loop: Step | None = None) -> WorkflowPlan:
        """Return the plan of `workflow`, or of the body of its `loop`, built once."""
        owner = loop or workflow
        if owner not in self._plans:
            self._plans[owner] = WorkflowPlan(workflow, loop, self.budget)
        return self._plans[owner]

    def read_text(self, value: Value) -> Text:
        """Return the scalar `value` as masked text, which is unknown if it has a secret."""
        return self._texts.get_or_compute(self._mask_scalar, value)

    def _mask_scalar(self, value: Value) -> Text:
        return self.convert_masked_text("" if value.data is None else format_scalar(self.secrets.mask(value)))

    def convert_masked_text(self, text: str) -> Text:
        """Return `text`, which is already masked, as unknown text if a part of it was a secret."""
        if MASK in text:
            return Text(text, False, "A masked value is treated as unknown.")
        return Text(text)

    def count_attempt(self, key: str, scenario: StepScenario) -> int:
        """Count an attempt of the step with the scenario key `key`, and return its index over all runs."""
        self.budget.consume(SIMULATED_STEPS)
        index = self._attempt_counts[key]
        self._attempt_counts[key] += 1
        lists = (scenario.exit_codes, scenario.stdout, scenario.stderr, scenario.repeat_condition)
        if index + 1 < max(map(len, lists)):
            self.transient_attempt_count += 1
        return index


class Run:
    """One run in progress. `steps` has the state of each step and handler that has ended."""

    def __init__(self, simulation: SimulationState, request: RunRequest) -> None:
        self.simulation = simulation
        self.request = request
        self.workflow = request.workflow
        self.plan = simulation.get_plan(request.workflow)
        self.behavior = get_runtime_behavior(request.workflow)
        self.steps: dict[Step, StepState] = {}
        self.timeout = get_timeout_seconds(request.workflow.values)
        self.deadline = min(request.start_time + (self.timeout or math.inf), request.stop_time)
        self.depth: int = request.parent.depth + 1 if request.parent else 0
        self.transient_count_at_start = simulation.transient_attempt_count
        #: Why the run was cancelled, if it was.
        self.cancellation: Reason | None = None
        #: The errors that count, oldest first.
        self.errors: list[StepError] = []
        #: The status that handlers see.
        self.status: Status | None = None
        #: The parameters and the other workflow-level variables, once `variables.py` has evaluated them.
        self.variables: tuple[dict[str, Text], dict[str, Text]] | None = None
        #: If this is the run of a loop's body: the run that has the loop, and the loop.
        self.enclosing_loop: tuple[Run, Step] | None = None

    def create_body_run(self, loop: Step, stop_time: float) -> Run:
        """Return a run of the body of `loop` for one item, which a timeout ends at `stop_time`."""
        body_run = copy(self)
        body_run.plan = self.simulation.get_plan(self.workflow, loop)
        body_run.steps, body_run.errors, body_run.cancellation = {}, [], None
        body_run.deadline, body_run.enclosing_loop = stop_time, (self, loop)
        return body_run

    def fill_unstarted_steps(self, time: float) -> None:
        """Record each step that has no state when the run ends at `time` as not started."""
        text = "It waits for a step that never ends." if time == math.inf else "The run ends before it starts."
        reason = self.cancellation or Reason(text)
        for step in self.plan.steps:
            if step not in self.steps:
                self.steps[step] = StepState.without_attempt(Status.NOT_STARTED, time, reason)

    def collect_results(self, steps: Iterable[Step]) -> dict[Step, StepResult]:
        """Return the results of `steps`, which have ended. Each loop is followed by the steps of its body."""
        results = {}
        for step in steps:
            state = self.steps[step]
            results[step] = state.result
            if step.body:
                results.update(state.body_results or self._build_idle_body_results(step))
        return results

    def _build_idle_body_results(self, loop: Step) -> dict[Step, StepResult]:
        """Return the results of the body of `loop`, at any depth, if the loop has not run it."""
        reason = Reason(f"The loop {quote_title(loop)} does not run its body.", loop)
        self.simulation.budget.consume(SIMULATED_STEPS, len(loop.body))
        results = {}
        for step in loop.body:
            results[step] = StepResult(Status.NOT_STARTED, [reason])
            results.update(self._build_idle_body_results(step))
        return results

    def get_step_scenario(self, step: Step) -> tuple[str, StepScenario]:
        """Return the key of `step` in the scenario, and its entry."""
        key = build_scenario_key(self.workflow, step, is_child=self.request.parent is not None)
        return key, self.simulation.scenario.steps.get(key, DEFAULT_STEP_SCENARIO)

    def cite_setting(self, text: str, step: Step | None, key: str) -> Reason:
        """Return a reason that is decided by the setting of `step`, or of the workflow, at the dotted path `key`."""
        values = step.values if step else self.workflow.values
        return Reason(text, step, key, get_value_at(values, *key.split(".")))

    def cite_deadline(self, text: str) -> Reason:
        """Return a reason for `deadline`, in which `{}` stands for the timeout that sets it."""
        if self.enclosing_loop:
            outer_run, loop = self.enclosing_loop
            if self.deadline == outer_run.deadline:
                return outer_run.cite_deadline(text)
            return self.cite_setting(_capitalize_sentence(text.format("the loop's timeout")), loop, "timeout_sec")
        if self.deadline == self.request.stop_time:
            return Reason(_capitalize_sentence(text.format("the calling step's timeout")))
        return self.cite_setting(_capitalize_sentence(text.format("the workflow's timeout")), None, "timeout_sec")


def quote_title(step: Step) -> str:
    """Return the masked title of `step` between backticks."""
    return quote_code(step.title)


def _capitalize_sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
