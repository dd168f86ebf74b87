"""The view model of a simulated run. It holds only masked data, and does not refer to the project."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from daglens.resolver.explanation import format_count, format_duration
from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import HANDLER_KEY_PREFIX, Step, Workflow
from daglens.resolver.secrets import Secrets
from daglens.resolver.simulation import Reason, RunResult, Simulation, Status, StepResult, build_scenario_key
from daglens.resolver.text_format import LAYER_NAMES, format_inline
from daglens.resolver.values import ABSENT, Origin, Value

STATUS_WORDS = {status: status.replace("_", " ") for status in Status} | {Status.RUNNING: "never ends"}
STATUS_ICONS = {
    Status.NOT_STARTED: "○",
    Status.RUNNING: "∞",
    Status.SUCCEEDED: "✓",
    Status.PARTIALLY_SUCCEEDED: "◐",
    Status.FAILED: "✕",
    Status.ABORTED: "■",
    Status.SKIPPED: "»",
}
_MAX_VALUE_LENGTH = 60
_MAX_EXPLAINED_OUTCOMES = 20
_MAX_UNSTARTED_OUTCOMES = 8


class DecidingSetting(NamedTuple):
    """The setting at the dotted path `key`, with its value on one line."""

    key: str
    value_text: str
    origin: Origin

    @property
    def field(self) -> str:
        """The panel row that shows it."""
        return self.key.partition(".")[0]

    @property
    def origin_text(self) -> str:
        """Its layer and line, such as "defaults, base.yaml:12"."""
        return ", ".join(map(str, filter(None, (LAYER_NAMES[self.origin.layer], self.origin.span or self.origin.note))))


class ReasonView(NamedTuple):
    """A `Reason`. `step_key` is that of the step that it is about or that has `setting`, or "" for the workflow."""

    text: str
    step_key: str
    setting: DecidingSetting | None


class StepOutcome(NamedTuple):
    """A `StepResult`. `event` is empty unless the step is a handler, and `depth` counts the loops around it."""

    key: str
    scenario_key: str
    title: str
    event: str
    status: Status
    attempt_count: int | None
    exit_code: int | None
    reasons: list[ReasonView]
    child_runs: list[RunOutcome]
    depth: int

    @property
    def is_notable(self) -> bool:
        """False for a step that simply succeeds, and for a handler whose event does not occur."""
        if self.status is Status.SUCCEEDED:
            return len(self.reasons) > 1
        is_idle_handler = bool(self.event) and self.status is Status.NOT_STARTED
        return not is_idle_handler or any(reason.setting for reason in self.reasons)

    @property
    def attempts_text(self) -> str:
        """The number of attempts in words, or "" if there is at most one."""
        if self.attempt_count is None:
            return "unbounded attempts"
        return format_count(self.attempt_count, "attempt") if self.attempt_count > 1 else ""

    @property
    def label(self) -> str:
        """The text on the step's card: the status with its icon, and the number of attempts if there are several."""
        label = f"{STATUS_ICONS[self.status]} {STATUS_WORDS[self.status]}"
        if (self.attempt_count or 0) > 1 and self.status is not Status.PARTIALLY_SUCCEEDED:
            label += f" ×{self.attempt_count:,}"
        return label

    @property
    def representative_child_runs(self) -> dict[str, RunOutcome]:
        """One run of each called workflow, by its id: its first run that did not succeed, or else its first."""
        runs: dict[str, RunOutcome] = {}
        for run in sorted(self.child_runs, key=lambda run: run.status is Status.SUCCEEDED):
            runs.setdefault(run.workflow_id, run)
        return runs


class RunOutcome(NamedTuple):
    """A `RunResult`. `steps` includes the handlers, and is keyed by `Step.key`."""

    workflow_id: str
    name: str
    status: Status
    reasons: list[ReasonView]
    steps: dict[str, StepOutcome]
    elapsed_sec: float

    @property
    def elapsed_text(self) -> str:
        """The simulated wall time, or "" if it is zero or infinite."""
        return format_duration(self.elapsed_sec) if 0 < self.elapsed_sec < math.inf else ""

    def walk(self) -> Iterator[RunOutcome]:
        """Yield this run, then its child runs in pre-order."""
        yield self
        for step in self.steps.values():
            for child_run in step.child_runs:
                yield from child_run.walk()


class SimulationView(NamedTuple):
    """A `Simulation` on the engine with the id `engine`. `warnings` are about the scenario."""

    run: RunOutcome
    engine: str
    assumptions: list[str]
    warnings: list[str]


def build_simulation_view(simulation: Simulation, secrets: Secrets, warnings: list[str]) -> SimulationView:
    """Return the view of `simulation`, whose deciding values are masked with `secrets`."""
    run = _OutcomeBuilder(secrets).build_run(simulation.run, is_child=False)
    return SimulationView(run, simulation.run.workflow.engine.id, simulation.assumptions, warnings)


def select_explained_outcomes(outcomes: list[StepOutcome]) -> list[int]:
    """Return the ascending indexes of those `outcomes` that a list shows.

    Steps that never start mostly pass on the status of a dependency, so only the first few of them are shown.
    """
    unstarted_indexes, other_indexes = [], []
    for index, outcome in enumerate(outcomes):
        if outcome.attempt_count == 0 and not outcome.event:
            unstarted_indexes.append(index)
        else:
            other_indexes.append(index)
    return sorted([*other_indexes, *unstarted_indexes[:_MAX_UNSTARTED_OUTCOMES]][:_MAX_EXPLAINED_OUTCOMES])


class _OutcomeBuilder:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._settings: IdentityCache[DecidingSetting] = IdentityCache()

    def build_run(self, run: RunResult, *, is_child: bool) -> RunOutcome:
        workflow = run.workflow
        steps = {step.key: self._build_step(workflow, step, result, is_child) for step, result in run.steps.items()}
        reasons = list(map(self._build_reason, run.reasons))
        return RunOutcome(workflow.id, workflow.name, run.status, reasons, steps, run.elapsed_sec)

    def _build_step(self, workflow: Workflow, step: Step, result: StepResult, is_child: bool) -> StepOutcome:
        event = step.key.removeprefix(HANDLER_KEY_PREFIX)
        return StepOutcome(
            key=step.key,
            scenario_key=build_scenario_key(workflow, step, is_child=is_child),
            title=step.title,
            event=event if workflow.handlers.get(event) is step else "",
            status=result.status,
            attempt_count=result.attempt_count,
            exit_code=result.exit_code,
            reasons=list(map(self._build_reason, result.reasons)),
            child_runs=[self.build_run(child_run, is_child=True) for child_run in result.child_runs],
            depth=step.depth,
        )

    def _build_reason(self, reason: Reason) -> ReasonView:
        setting = None
        if reason.value is not ABSENT:
            setting = self._settings.get_or_compute(self._mask_setting, reason.key, reason.value)
        return ReasonView(reason.text, reason.step.key if reason.step else "", setting)

    def _mask_setting(self, key: str, value: Value) -> DecidingSetting:
        masked_value = self._secrets.mask(value)
        return DecidingSetting(key, format_inline(masked_value, _MAX_VALUE_LENGTH), masked_value.origin)
