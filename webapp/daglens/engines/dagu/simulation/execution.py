"""The attempts, retries and repetitions of one step or handler that has started.

Once the scenario's lists are at their last entries, further attempts are identical. They are then counted and timed
in closed form, so the work does not grow with a limit.
"""

import math

from daglens.resolver.explanation import format_count, format_duration
from daglens.resolver.model import Step
from daglens.resolver.simulation import Reason, Status, StepResult
from daglens.resolver.values import ABSENT, Fields

from ..policy_numbers import get_timeout_seconds
from .attempts import Attempt, attempt_command, get_entry
from .calls import ChildCaller, waits_for_child
from .conditions import NotANumberError, evaluate_condition, match_log
from .coverage import apply_mark_success, find_coverage
from .policies import LoopPolicy, read_repeat_policy, read_retry_policy
from .state import Run, StepError, StepState, Text, quote_title
from .variables import VariableScope

TIMEOUT_EXIT_CODE = 124


class StepExecutor:
    """Runs `step` from `start_time`. `values` are the settings that apply, and `deadline` is when the run times out."""

    def __init__(self, run: Run, step: Step, values: Fields, start_time: float, deadline: float) -> None:
        self._run = run
        self._step = step
        self._deadline = deadline
        self._timeout = get_timeout_seconds(values)
        self._continue_on = values.get("continue_on", ABSENT)
        self._scenario_key, self._scenario = run.get_step_scenario(step)
        scope = VariableScope(run, step)
        self._retry = read_retry_policy(scope, values.get("retry_policy", ABSENT))
        self._repeat = read_repeat_policy(scope, values.get("repeat_policy", ABSENT))
        self._caller = None
        if waits_for_child(step):
            self._caller = ChildCaller(run, step, assumes_missing_child=bool(self._scenario.exit_codes))
        self._state = StepState(StepResult(Status.RUNNING, []), start_time)
        self._attempt_count: float = 0
        self._attempt_index = 0
        self._retry_count: float = 0
        self._is_output_covered = False
        #: Whether the last attempt succeeded, before `mark_success`, and whether a timeout ended it.
        self._has_succeeded = False
        self._has_timed_out = False

    def execute(self) -> StepState:
        """Return the state in which the step ends."""
        state = self._state
        self._execute_once()
        if self._repeat:
            self._repeat_executions(self._repeat)
        result = state.result
        result.attempt_count = None if self._attempt_count == math.inf else int(self._attempt_count)
        if self._retry_count:
            used = "once" if self._retry_count == 1 else f"{int(self._retry_count):,} times"
            limit = (
                "which is its limit" if self._retry_count == self._retry.limit else f"of {self._retry.limit:,} allowed"
            )
            text = f"It is retried {used}, {limit}."
            result.reasons.insert(1, self._cite_policy(text, "retry_policy.limit"))
        if result.status is Status.RUNNING:
            state.end_time = math.inf
        elif result.status in (Status.FAILED, Status.ABORTED):
            state.error = StepError(self._step, result.exit_code, self._has_timed_out)
            if state.coverage:
                result.reasons.append(state.coverage)
        return state

    def _cite_policy(self, text: str, key: str) -> Reason:
        return self._run.cite_setting(text, self._step, key)

    def _set_status(self, status: Status, exit_code: int | None, reason: Reason) -> None:
        result = self._state.result
        result.status, result.exit_code, result.reasons = status, exit_code, [reason]
        self._state.coverage = None
        if status is Status.FAILED:
            self._state.coverage = find_coverage(
                self._run, self._step, self._continue_on, exit_code, is_output_matched=self._is_output_covered
            )

    # One execution: an attempt and its retries.

    def _execute_once(self) -> None:
        state, retry, simulation = self._state, self._retry, self._run.simulation
        steady_attempt_count = 0
        is_retry = False
        while True:
            start_time, transient_count = state.end_time, simulation.transient_attempt_count
            self._make_attempt(is_retry=is_retry)
            if self._has_timed_out or state.result.status is not Status.FAILED:
                return
            if self._retry_count >= retry.limit:
                apply_mark_success(self._run, self._step, self._state)
                return
            if retry.exit_codes and state.result.exit_code not in retry.exit_codes:
                state.result.reasons.append(self._cite_policy("This code is not retried.", "retry_policy.exit_code"))
                if self._run.behavior.marks_success_with_retries_left:
                    apply_mark_success(self._run, self._step, self._state)
                return
            is_steady = transient_count == simulation.transient_attempt_count
            steady_attempt_count = steady_attempt_count + 1 if is_steady else 0
            # A resumed child run can differ from a new one, so only the second steady attempt is typical.
            if steady_attempt_count > 1:
                max_count = retry.limit - self._retry_count - 1
                self._retry_count += self._skip_iterations(retry, self._retry_count, max_count, start_time, 1)
            if not self._wait(retry, self._retry_count):
                return
            self._retry_count += 1
            is_retry = True

    def _skip_iterations(
        self, policy: LoopPolicy, exponent: float, max_count: float, start_time: float, attempts_per_iteration: float
    ) -> float:
        """Account for up to `max_count` copies of the iteration since `start_time`, and return their number."""
        state = self._state
        duration = state.end_time - start_time
        time_left = self._deadline - state.end_time if state.end_time < self._deadline else math.inf
        count = policy.count_iterations(exponent, max_count, duration, time_left)
        if attempts_per_iteration:
            self._attempt_count += count * attempts_per_iteration
        if count == math.inf:
            state.end_time = max(state.end_time, self._deadline)
        elif state.end_time < self._deadline:
            state.end_time += policy.sum_waits(exponent, count) + duration * count
        return count

    def _wait(self, policy: LoopPolicy, exponent: float) -> bool:
        """Wait for one interval of `policy`. Return False if the timeout aborts the step meanwhile."""
        state = self._state
        if state.end_time < self._deadline:
            state.end_time += policy.sum_waits(exponent, 1)
        if state.end_time < self._deadline or not self._run.behavior.aborts_waiting_steps:
            return True
        state.end_time = self._deadline
        self._has_timed_out = True
        self._set_status(Status.ABORTED, None, self._run.cite_deadline("{} passes while it waits to run again."))
        return False

    def _make_attempt(self, *, is_retry: bool) -> None:
        state = self._state
        start_time = state.end_time
        self._has_succeeded = self._has_timed_out = False
        state.outputs = {}
        if start_time >= self._deadline:
            self._time_out(self._run.cite_deadline("{} has passed, so no command starts."))
            return
        self._attempt_count += 1
        self._attempt_index = self._run.simulation.count_attempt(self._scenario_key, self._scenario)
        stop_time = min(start_time + (self._timeout or math.inf), self._deadline)
        attempt = self._attempt_action(start_time, stop_time, is_retry=is_retry)
        self._record_output()
        state.result.child_runs, state.body_results = attempt.child_runs, attempt.body_results
        state.end_time = min(attempt.end_time, stop_time)
        if stop_time < math.inf and attempt.end_time >= stop_time:
            if stop_time == self._deadline:
                self._time_out(self._run.cite_deadline("{} ends it."))
            else:
                text = f"Times out after {format_duration(self._timeout)}. A timeout is not retried."
                self._time_out(self._cite_policy(text, "timeout_sec"))
        elif attempt.is_timeout:
            self._time_out(attempt.reason._replace(text=f"{attempt.reason.text} A timeout is not retried."))
        else:
            self._set_status(attempt.status, attempt.exit_code, attempt.reason)
            self._has_succeeded = attempt.status.is_success
            if self._has_succeeded:
                state.outputs = self._build_outputs()

    def _attempt_action(self, start_time: float, stop_time: float, *, is_retry: bool) -> Attempt:
        """Return the attempt of the command. Unless the scenario fails the step, a call or a loop runs its steps."""
        attempt = attempt_command(self._run, self._step, self._scenario, self._attempt_index, start_time)
        if attempt.status is not Status.SUCCEEDED or attempt.end_time >= stop_time:
            return attempt
        if self._caller:
            return self._caller.attempt(attempt.end_time, stop_time, is_retry=is_retry)
        if self._step.body:
            return self._run.simulation.attempt_body(self._run, self._step, attempt.end_time, stop_time)
        return attempt

    def _time_out(self, reason: Reason) -> None:
        self._has_timed_out = True
        if self._timeout:
            self._set_status(Status.FAILED, TIMEOUT_EXIT_CODE, reason)
        else:
            self._set_status(Status.ABORTED, None, reason)

    def _record_output(self) -> None:
        """Set the `output` variable from the current attempt, and match its logs with `continue_on.output`."""
        stdout = get_entry(self._scenario.stdout, self._attempt_index, "")
        assumption = "" if self._scenario.stdout else f"{quote_title(self._step)} writes nothing to stdout."
        self._state.stdout = Text(stdout.strip(), assumption=assumption)
        if self._continue_on.get("output").items and not self._is_output_covered:
            logs = [stdout]
            if (self._step.get_effective_value("log_output") or ABSENT).text == "merged":
                logs.append(get_entry(self._scenario.stderr, self._attempt_index, ""))
            self._is_output_covered = match_log(self._run, self._continue_on.get("output"), logs)

    def _build_outputs(self) -> dict[str, Text]:
        """Return the outputs of a successful attempt. One that the scenario does not give is unknown."""
        outputs = {}
        for output in self._step.values.get("outputs", ABSENT).items:
            name = output.get("name").text
            assumption = f"The outputs of {quote_title(self._step)} are known only at run time."
            outputs[name] = Text("an output", False, assumption)
        return outputs | {name: Text(text) for name, text in (self._scenario.outputs or {}).items()}

    # Repetitions.

    def _repeat_executions(self, policy: LoopPolicy) -> None:
        """Repeat the execution that has just ended for as long as `policy` says."""
        state = self._state
        execution_count: float = 0
        #: The time and the counts before the latest execution, if that can be typical of the next ones.
        previous: tuple[float, float, tuple[int, float, bool]] | None = None
        while state.result.status not in (Status.RUNNING, Status.SKIPPED):
            if self._has_timed_out and not self._run.behavior.repeats_after_timeout:
                return
            is_counted = state.result.status is not Status.ABORTED
            execution_count += is_counted
            if execution_count >= policy.limit:
                self._end_at_limit(policy)
                return
            if not self._should_repeat(policy):
                if execution_count > 1:
                    text = f"Its loop ends after {format_count(int(execution_count), 'execution')}."
                    state.result.reasons.append(self._cite_policy(text, "repeat_policy"))
                return
            if previous and previous[2] == self._get_progress():
                max_count = policy.limit - execution_count - 1 if is_counted else math.inf
                attempt_count = self._attempt_count - previous[1]
                is_late = state.end_time >= self._deadline
                skipped_count = self._skip_iterations(policy, execution_count, max_count, previous[0], attempt_count)
                if skipped_count == math.inf and (is_late or self._deadline == math.inf):
                    self._set_status(Status.RUNNING, None, self._cite_policy("Its loop never ends.", "repeat_policy"))
                    return
                if is_counted and skipped_count < math.inf:
                    execution_count += skipped_count
            if state.result.status is Status.FAILED:
                state.error_withdrawal_time = state.end_time
            progress = self._get_progress()
            if not self._wait(policy, execution_count):
                return
            previous = state.end_time, self._attempt_count, progress
            self._execute_once()

    def _get_progress(self) -> tuple[int, float, bool]:
        """Return what makes one execution differ from the next. An execution that leaves it unchanged is typical."""
        is_late = self._state.end_time >= self._deadline and self._has_timed_out
        return self._run.simulation.transient_attempt_count, self._retry_count, is_late

    def _end_at_limit(self, policy: LoopPolicy) -> None:
        result = self._state.result
        if policy.value.get("on_limit").text == "fail" and self._should_repeat(policy):
            text = f"Its condition is still not met after {format_count(int(policy.limit), 'execution')}."
            self._set_status(Status.FAILED, result.exit_code, self._cite_policy(text, "repeat_policy.on_limit"))
            apply_mark_success(self._run, self._step, self._state)
        else:
            text = f"Its loop reaches the limit of {format_count(int(policy.limit), 'execution')}."
            result.reasons.append(self._cite_policy(text, "repeat_policy.limit"))

    def _should_repeat(self, policy: LoopPolicy) -> bool:
        """Return whether the condition of `policy` asks for another execution."""
        is_met: bool | None = self._has_succeeded
        if policy.value.get("condition").text:
            try:
                is_met = evaluate_condition(VariableScope(self._run, self._step, self._state), policy.value).is_met
            except NotANumberError as error:
                self._run.simulation.add_assumption(
                    f"{error} The repeat condition of {quote_title(self._step)} is not met."
                )
                is_met = False
        elif policy.exit_codes:
            is_met = self._state.result.exit_code in policy.exit_codes
        if is_met is None:
            if not self._scenario.repeat_condition:
                self._run.simulation.add_assumption(
                    f"The repeat condition of {quote_title(self._step)} is met every time."
                )
            is_late = self._state.end_time >= self._deadline
            is_met = not is_late and get_entry(self._scenario.repeat_condition, self._attempt_index, True)
        return is_met == (policy.value.get("repeat").text == "while")
