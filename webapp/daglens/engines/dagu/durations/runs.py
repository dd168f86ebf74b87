"""The longest that one run can take: its `init` handler, steps and closing handlers, under the workflow's timeout."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from daglens.analysis.makespan import StartLimits, compute_makespan
from daglens.resolver.durations import RunDuration, RunPhase, format_worst_case
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import filter_errors
from daglens.resolver.values import ABSENT, Fields, Layer

from ..engine import get_profile
from ..policy_numbers import WaitSequence, get_timeout_seconds, get_upper_bound
from .steps import StepEstimator, count_executions, get_retry_policy, repeats_after_failure, waits_for_person

_OUTCOME_EVENTS: tuple[str, ...] = ("success", "failure", "abort")


def estimate_durations(workflows: Sequence[Workflow]) -> dict[Workflow, RunDuration]:
    """Return the worst case of each of `workflows` that loads. A recursive call counts as unbounded."""
    problems_by_file = {workflow.file: workflow.problems for workflow in workflows}
    valid_files = {file for file, problems in problems_by_file.items() if not filter_errors(problems)}
    workflows_by_id = {workflow.id: workflow for workflow in workflows if workflow.file in valid_files}
    callee_ids = {
        workflow_id: [
            child.workflow for step in workflow.walk() for child in step.children if child.workflow in workflows_by_id
        ]
        for workflow_id, workflow in workflows_by_id.items()
    }
    called_ids = {child for children in callee_ids.values() for child in children}
    child_seconds: dict[str, float] = {}
    durations = {}
    for workflow_id in _sort_callees_first(callee_ids):
        workflow = workflows_by_id[workflow_id]
        durations[workflow] = _RunEstimator(workflow, child_seconds, is_child=False).estimate_run()
        if workflow_id in called_ids:
            seconds = _RunEstimator(workflow, child_seconds, is_child=True).estimate_run().seconds
            child_seconds[workflow_id] = math.inf if seconds is None else seconds
    return durations


def _sort_callees_first(callee_ids: Mapping[str, list[str]]) -> list[str]:
    """Return the keys of `callee_ids`, each after its callees. Those that lead to a cycle come last."""
    sorter = TopologicalSorter(callee_ids)
    with suppress(CycleError):
        sorter.prepare()
    ordered_ids: list[str] = []
    while ready_ids := sorter.get_ready():
        ordered_ids += ready_ids
        sorter.done(*ready_ids)
    return list(dict.fromkeys([*ordered_ids, *callee_ids]))


class _RunEstimator:
    """Estimates one run of `workflow`. A child run has none of the base file's handlers."""

    def __init__(self, workflow: Workflow, child_seconds: Mapping[str, float], *, is_child: bool) -> None:
        self._workflow = workflow
        self._runtime = get_profile(workflow).runtime
        self._estimator = StepEstimator(workflow, child_seconds)
        self._timeout = get_timeout_seconds(workflow.values)
        self._delay = get_upper_bound(workflow.values.get("delay_sec", ABSENT))
        self._handlers = {
            event: handler
            for event, handler in workflow.handlers.items()
            if not (is_child and handler.origin.layer is Layer.BASE)
        }
        self._is_child = is_child
        self._reasons: list[str] = []

    def estimate_run(self) -> RunDuration:
        """Return the worst case of the run."""
        for handler in self._handlers.values():
            self._estimator.estimate_step(handler, self._select_handler_values(handler))
        phases, critical_path, steps_end = self._schedule_steps()
        outcome_events = _OUTCOME_EVENTS
        seconds = steps_end + self._sum_closing_handlers(outcome_events)
        closing_events: tuple[str, ...] = (*outcome_events, "exit")
        blocking_steps = [*self._select_handlers("init"), *self._workflow.steps]
        if self._timeout and seconds > self._timeout:
            steps_end, outcome_events, seconds = self._apply_timeout(steps_end)
            closing_events = self._list_unlimited_events(steps_end, outcome_events)
            blocking_steps = [step for step in blocking_steps if self._measure_overrun([step]) == math.inf]
            phases = [_clip_phase(phase, steps_end) for phase in phases]
        closing_phases = list(self._iter_closing_phases(steps_end, outcome_events, seconds))
        unbounded_steps = []
        if seconds == math.inf:
            candidates = [*blocking_steps, *self._select_handlers(*closing_events)]
            unbounded_steps = [step for step in candidates if self._get_seconds(step) == math.inf] or blocking_steps
        critical_path += [phase.step for phase in closing_phases]
        return RunDuration(
            seconds=None if seconds == math.inf else seconds,
            reasons=self._reasons + self._list_assumptions(),
            steps=self._estimator.durations,
            phases=phases + closing_phases,
            critical_path=critical_path,
            unbounded_steps=unbounded_steps,
            timeout_seconds=self._timeout,
        )

    def _select_handlers(self, *events: str) -> list[Step]:
        return [self._handlers[event] for event in events if event in self._handlers]

    def _get_seconds(self, step: Step) -> float:
        return self._estimator.durations[step].seconds

    def _select_handler_values(self, handler: Step) -> Fields:
        """Return the values of `handler` that take effect. In a child run, none comes from a base file's handler."""
        ignored_keys = {"repeat_policy"} if self._runtime.retries_handlers else {"repeat_policy", "retry_policy"}
        timeout_origin = handler.values.get("timeout_sec", ABSENT).origin
        if self._is_child and timeout_origin.layer is Layer.BASE:
            default_spans = [default.value.origin.span for default in self._workflow.defaults]
            ignored_keys |= set() if timeout_origin.span in default_spans else {"timeout_sec"}
        return {key: value for key, value in handler.values.items() if key not in ignored_keys}

    def _schedule_steps(self) -> tuple[list[RunPhase], list[Step], float]:
        """Return the phases and the critical path of `init` and the steps, and the latest time at which they end."""
        steps = self._workflow.steps
        durations = {step: self._estimator.estimate_step(step, step.values) for step in steps}
        slot_count = get_upper_bound(self._workflow.values.get("max_active_steps", ABSENT)) or math.inf
        limits = StartLimits(slot_count, self._delay, self._runtime.delays_after_last_start)
        makespan = compute_makespan(durations, self._estimator.list_edges(steps), limits)
        if slot_count < len(steps) and makespan.seconds < math.inf:
            self._reasons.append(f"At most {slot_count:,} of its steps run at once (`max_active_steps`).")
        if self._delay and len(steps) > 1:
            self._reasons.append(f"Its steps start at least {format_worst_case(self._delay)} apart (`delay_sec`).")
        init_phases = [RunPhase(init, 0, self._get_seconds(init)) for init in self._select_handlers("init")]
        offset = sum(phase.end for phase in init_phases)
        phases = [RunPhase(step, start + offset, end + offset) for step, start, end in makespan.phases]
        return init_phases + phases, self._select_handlers("init") + makespan.critical_path, offset + makespan.seconds

    def _find_longest_handler(self, events: Sequence[str]) -> list[Step]:
        """Return the longest of the handlers of `events`, of which a run has one, in a list that may be empty."""
        return sorted(self._select_handlers(*events), key=self._get_seconds)[-1:]

    def _sum_closing_handlers(self, outcome_events: Sequence[str]) -> float:
        return sum(map(self._get_seconds, self._find_longest_handler(outcome_events) + self._select_handlers("exit")))

    def _apply_timeout(self, steps_end: float) -> tuple[float, tuple[str, ...], float]:
        """Return when the steps end, the outcome handlers that can follow, and when the run ends, under the timeout."""
        timeout = self._timeout
        self._reasons.append(f"The workflow's `timeout_sec` stops it after {format_worst_case(timeout)}.")
        if steps_end < timeout:
            # The timeout fails the handler that is running, and only `exit` can start after it.
            outcome_end = steps_end + sum(map(self._get_seconds, self._find_longest_handler(_OUTCOME_EVENTS)))
            starts_exit = outcome_end >= timeout and self._runtime.runs_exit_after_handler_timeout
            return steps_end, _OUTCOME_EVENTS, timeout + (self._sum_closing_handlers(()) if starts_exit else 0)
        steps = self._workflow.steps
        overrun = self._measure_overrun(steps) + self._delay * len(steps)
        if 0 < overrun < math.inf:
            self._reasons.append("A wait that has begun still runs to its end.")
        steps_end = math.inf if overrun == math.inf else min(steps_end, timeout + overrun)
        # A run that the timeout stops can be a partial success only if a step covers that failure.
        can_succeed = any(
            step.values.get("continue_on", ABSENT).data or "repeat_policy" in step.values for step in steps
        )
        outcome_events = _OUTCOME_EVENTS if can_succeed else _OUTCOME_EVENTS[1:]
        if not self._runtime.runs_handlers_after_timeout:
            return steps_end, outcome_events, steps_end
        closing_seconds = self._sum_closing_handlers(outcome_events)
        if closing_seconds:
            self._reasons.append("Handlers that start after that timeout are not limited by it.")
        return steps_end, outcome_events, steps_end + closing_seconds

    def _list_unlimited_events(self, steps_end: float, outcome_events: Sequence[str]) -> tuple[str, ...]:
        """Return the events whose handlers can start after the workflow's timeout."""
        if not self._runtime.runs_handlers_after_timeout:
            return ()
        return (*outcome_events, "exit") if steps_end >= self._timeout else ("exit",)

    def _measure_overrun(self, steps: Sequence[Step]) -> float:
        """Return how long `steps` can go on after the workflow's timeout has passed."""
        if any(map(waits_for_person, steps)):
            return math.inf
        if not self._runtime.repeats_after_timeout:
            return 0
        retry_waits = [
            WaitSequence.from_policy(policy).get_wait(get_upper_bound(policy.get("limit")) - 1)
            for policy in (get_retry_policy(step.values) for step in steps)
            if get_upper_bound(policy.get("limit"))
        ]
        return max(retry_waits, default=0) + sum(_measure_repeats_after_timeout(step.values) for step in steps)

    def _iter_closing_phases(self, start: float, outcome_events: Sequence[str], run_end: float) -> Iterator[RunPhase]:
        """Yield the phases of the longest outcome handler and of `exit`, from `start` until at most `run_end`."""
        for handler in self._find_longest_handler(outcome_events) + self._select_handlers("exit"):
            end = min(start + self._get_seconds(handler), self._timeout if start < self._timeout else run_end)
            yield RunPhase(handler, start, end)
            start = end

    def _list_assumptions(self) -> list[str]:
        """Return what the estimate leaves out of this workflow."""
        assumptions = []
        owners = (self._workflow.values, *(step.values for step in self._workflow.walk()))
        if any("preconditions" in values or "repeat_policy" in values for values in owners):
            assumptions.append("Conditions are assumed to take no time.")
        if get_upper_bound(self._workflow.values.get("retry_policy", ABSENT).get("limit")):
            assumptions.append("A retry of the whole run is a further run, and is not included.")
        return assumptions


def _measure_repeats_after_timeout(values: Fields) -> float:
    """Return the waits of a step's repetitions, in a release in which they go on after the workflow's timeout."""
    policy = values.get("repeat_policy", ABSENT)
    if not policy.fields:
        return 0
    waits = WaitSequence.from_policy(policy)
    execution_count = count_executions(policy)
    if not repeats_after_failure(policy):
        return waits.get_wait(execution_count - 1)  # It ends with the first execution that does not succeed.
    if not get_timeout_seconds(values) or execution_count == math.inf:
        return math.inf  # An aborted execution does not count towards the limit.
    return waits.sum_waits(1, execution_count - 1)


def _clip_phase(phase: RunPhase, end: float) -> RunPhase:
    return RunPhase(phase.step, min(phase.start, end), min(phase.end, end))
