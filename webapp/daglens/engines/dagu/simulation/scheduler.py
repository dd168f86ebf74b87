"""Runs the steps of one workflow in simulated time, in the order and with the concurrency that Dagu uses."""

import heapq
import math
from collections import defaultdict, deque

from daglens.resolver.model import Step
from daglens.resolver.simulation import Reason, Status
from daglens.resolver.values import ABSENT

from ..policy_numbers import parse_integer
from .dependencies import build_blocked_state, explain_start, find_exclusion, is_blocking
from .state import Run, StepError, StepState, quote_title
from .steps import start_step


class StepScheduler:
    """Fills in the states of those steps of `run` that have none. A step's whole execution is computed as it starts."""

    def __init__(self, run: Run, start_time: float) -> None:
        self._run = run
        self._time = start_time
        self._slot_count = self._read_root_number("max_active_steps") or math.inf
        self._delay = self._read_root_number("delay_sec")
        self._next_start_time = start_time
        self._start_count = 0
        self._ready_steps: deque[Step] = deque()
        #: A heap of the started steps, by end time and then by order of starting.
        self._running_steps: list[tuple[float, int, Step, StepState]] = []
        #: The steps whose next dependency to read has not ended, with its index, by that dependency.
        self._waiting_steps: defaultdict[Step, list[tuple[Step, int]]] = defaultdict(list)
        #: Each error, and None for each withdrawal of one, with its time and order.
        self._error_events: list[tuple[float, int, StepError | None]] = []

    def _read_root_number(self, key: str) -> int:
        if self._run.enclosing_loop:
            return 0
        return max(parse_integer(self._run.workflow.values.get(key, ABSENT)) or 0, 0)

    def run_steps(self) -> float:
        """Run the steps, and return the time at which they have all ended, which may be infinite."""
        run = self._run
        self._read_dependencies([(step, 0) for step in run.plan.steps if step not in run.steps])
        while (self._ready_steps or self._running_steps) and not run.cancellation:
            start_time = max(self._time, self._next_start_time)
            can_start = self._ready_steps and len(self._running_steps) < self._slot_count
            if can_start and (not self._running_steps or start_time <= self._running_steps[0][0]):
                self._time = start_time
                self._start_step(self._ready_steps.popleft())
            elif self._running_steps[0][0] == math.inf:
                self._time = math.inf
                break
            else:
                self._time, order, step, state = heapq.heappop(self._running_steps)
                self._end_step(step, state, order)
        self._stop_running_steps()
        self._collect_errors()
        return max(self._time, self._next_start_time) if run.behavior.delays_after_last_start else self._time

    def _read_dependencies(self, cursors: list[tuple[Step, int]]) -> None:
        """Read the dependencies of each step from its index on, until one has not ended or decides its status."""
        run = self._run
        queue = deque(cursors)
        while queue:
            step, first_index = queue.popleft()
            dependencies = run.plan.dependencies.get(step, ())
            for index in range(first_index, len(dependencies)):
                dependency = dependencies[index]
                if dependency not in run.steps:
                    self._waiting_steps[dependency].append((step, index))
                    break
                if is_blocking(dependency, run.steps[dependency]):
                    run.steps[step] = build_blocked_state(run, step, dependency, self._time)
                    break
            else:
                if state := find_exclusion(run, step, self._time):
                    run.steps[step] = state
                else:
                    self._ready_steps.append(step)
            if step in run.steps:
                queue += self._waiting_steps.pop(step, ())

    def _start_step(self, step: Step) -> None:
        run = self._run
        state = start_step(run, step, step.values, self._time, run.deadline)
        if state.result.attempt_count != 0:
            state.result.reasons[:0] = explain_start(run, step)
        self._start_count += 1
        self._next_start_time = min(self._time + self._delay, run.deadline)
        heapq.heappush(self._running_steps, (state.end_time, self._start_count, step, state))

    def _end_step(self, step: Step, state: StepState, order: int) -> None:
        run = self._run
        run.steps[step] = state
        if state.error_withdrawal_time is not None and run.behavior.keeps_only_latest_error:
            self._error_events.append((state.error_withdrawal_time, order, None))
        if state.error:
            self._error_events.append((state.end_time, order, state.error))
        if state.cancels_run:
            text = f"A precondition of {quote_title(step)} cannot be evaluated, which cancels the run."
            run.cancellation = state.result.reasons[0]._replace(text=text)
        else:
            self._read_dependencies(self._waiting_steps.pop(step, []))

    def _stop_running_steps(self) -> None:
        """Record the steps that never end, or that were running when the run was cancelled."""
        run = self._run
        for _, _, step, state in self._running_steps:
            if run.cancellation and state.end_time > self._time:
                state.result.status = Status.ABORTED
                state.result.reasons = [Reason("The run is cancelled while it runs.")]
            run.steps[step] = state

    def _collect_errors(self) -> None:
        """Add the errors of the steps to the run's, in order of time. A withdrawal erases all before it."""
        for _, _, error in sorted(self._error_events, key=lambda event: event[:2]):
            if error:
                self._run.errors.append(error)
            else:
                self._run.errors.clear()
