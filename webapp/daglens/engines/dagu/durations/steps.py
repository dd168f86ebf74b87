"""The longest that one step can take: its attempts, and the waits between them."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from daglens.analysis.makespan import StartLimits, compute_makespan
from daglens.resolver.durations import StepDuration, format_worst_case
from daglens.resolver.explanation import format_count
from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import Edge, Step, Workflow
from daglens.resolver.values import ABSENT, Fields, Value, get_value_at

from ..engine import get_profile
from ..go_format import parse_go_duration, to_go_json
from ..patterns import NUMERIC_PREFIX
from ..policy_numbers import WaitSequence, get_timeout_seconds, get_upper_bound

#: The executor types that run nothing, and that only add a run to a queue.
_INSTANT_TYPES = ("router", "noop", "log", "outputs")
_ENQUEUE_TYPE = "dag_enqueue"
#: The keys that make a step wait for a person, which no timeout is known to limit.
_PERSON_KEYS = frozenset({"human_task", "approval", "chat", "ask_user"})
_WAITS_FOR_PERSON = StepDuration(math.inf, "It waits for a person.")
_NO_TIMEOUT = StepDuration(math.inf, "It has no `timeout_sec`.")


def waits_for_person(step: Step) -> bool:
    """Return whether `step` can pause the run until a person answers."""
    if step.kind == "human.task":
        return True
    if _PERSON_KEYS.isdisjoint(step.values) and _PERSON_KEYS.isdisjoint(step.run_time):
        return False
    return any((step.get_effective_value(key) or ABSENT).data not in (None, False) for key in _PERSON_KEYS)


def get_retry_policy(values: Fields) -> Value:
    """Return the `retry_policy` of a step with `values`, or `ABSENT` if the step cannot fail."""
    if "type" in values and values["type"].text in _INSTANT_TYPES:
        patterns = values.get("routes", ABSENT).fields
        if "fail_on" not in values and not any(pattern.startswith(NUMERIC_PREFIX) for pattern in patterns):
            return ABSENT
    return values.get("retry_policy", ABSENT)


def count_executions(repeat_policy: Value) -> float:
    """Return the most executions that `repeat_policy` allows, not counting retries."""
    return (get_upper_bound(repeat_policy.get("limit")) or math.inf) if repeat_policy.fields else 1


def repeats_after_failure(repeat_policy: Value) -> bool:
    """Return whether `repeat_policy` can repeat an execution that did not succeed."""
    has_criterion = repeat_policy.get("condition").data or repeat_policy.get("exit_code").data
    return bool(has_criterion) or repeat_policy.get("repeat").text == "until"


class _PolicyCost(NamedTuple):
    """What a retry and a repeat policy allow at most. Each number may be infinite."""

    retry_count: float
    execution_count: float
    wait_seconds: float


class StepEstimator:
    """Estimates the steps of `workflow`. `child_seconds` has the worst case of each child run, by workflow id."""

    def __init__(self, workflow: Workflow, child_seconds: Mapping[str, float]) -> None:
        self._child_seconds = child_seconds
        self._repeats_after_timeout = get_profile(workflow).runtime.repeats_after_timeout
        self._edges_by_target: dict[Step, list[Edge]] = {}
        for edge in workflow.edges:
            self._edges_by_target.setdefault(edge.target, []).append(edge)
        self._policy_costs: IdentityCache[_PolicyCost] = IdentityCache()
        #: Each step that was estimated, including those in loop bodies.
        self.durations: dict[Step, StepDuration] = {}

    def list_edges(self, steps: list[Step]) -> list[Edge]:
        """Return the edges that lead to `steps`."""
        return [edge for step in steps for edge in self._edges_by_target.get(step, ())]

    def estimate_step(self, step: Step, values: Fields) -> float:
        """Record and return the worst case of `step`. `values` are those of its settings that take effect."""
        attempt = self._estimate_attempt(step, values)
        if attempt.seconds < math.inf and ("retry_policy" in values or "repeat_policy" in values):
            policies = get_retry_policy(values), values.get("repeat_policy", ABSENT)
            attempt = _multiply_attempt(attempt, self._policy_costs.get_or_compute(_measure_policies, *policies))
            can_be_aborted = step.child and not get_timeout_seconds(values)
            if self._repeats_after_timeout and can_be_aborted and repeats_after_failure(policies[1]):
                attempt = StepDuration(math.inf, "An execution whose child times out does not count towards `limit`.")
        self.durations[step] = attempt
        return attempt.seconds

    def _estimate_attempt(self, step: Step, values: Fields) -> StepDuration:
        """Return the longest that one attempt can take, with a reason that is a noun phrase if it is bounded."""
        work = self._estimate_work(step)
        if waits_for_person(step):
            return _WAITS_FOR_PERSON
        if (step.run_time.get("nodes") or ABSENT).data:
            return StepDuration(math.inf, "It runs once on each node, and only the server knows how many there are.")
        timeout_seconds = get_timeout_seconds(values)
        if timeout_seconds and timeout_seconds <= work.seconds:
            return StepDuration(timeout_seconds, "Its `timeout_sec`.")
        return work

    def _estimate_work(self, step: Step) -> StepDuration:
        """Return the longest that one attempt can take without the step's own timeout."""
        values = step.values
        type_name = values.get("type", ABSENT).text
        if type_name in _INSTANT_TYPES:
            return StepDuration(0, "It runs no command.")
        if type_name == _ENQUEUE_TYPE:
            return StepDuration(0, "It does not wait for the run that it enqueues.")
        if step.body:
            body_durations = {body_step: self.estimate_step(body_step, body_step.values) for body_step in step.body}
            seconds = compute_makespan(body_durations, self.list_edges(step.body), StartLimits()).seconds
            return _multiply_by_rounds(seconds, values["foreach"], "its body")
        if step.child:
            seconds = max(self._child_seconds.get(child.workflow or "", math.inf) for child in step.children)
            if any(child.workflow is None for child in step.children):
                return StepDuration(seconds, "It has no `timeout_sec`, and the workflow that it calls is not known.")
            return _multiply_by_rounds(seconds, values.get("parallel", ABSENT), "the workflow that it calls")
        wait_seconds = parse_go_duration(get_value_at(values, "with", "duration").text)
        if type_name == "wait" and wait_seconds is not None and "duration" in values["command"].to_python():
            return StepDuration(wait_seconds, "The time that it waits.")
        return _NO_TIMEOUT


def _multiply_by_rounds(item_seconds: float, fan_out: Value, subject: str) -> StepDuration:
    """Return the time of all items of a `parallel` or `foreach`, of which `max_concurrent` run at once."""
    if item_seconds == math.inf:
        return StepDuration(math.inf, f"It has no `timeout_sec`, and {subject} is unbounded.")
    items = fan_out.get("items")
    if items.text and item_seconds:
        return StepDuration(math.inf, "It has no `timeout_sec`, and its items are known only at run time.")
    item_count = len(items.items)
    if "as" not in fan_out.fields:  # Equal items of `parallel` share one child run.
        item_count = len({to_go_json(item.to_python()) for item in items.items})
    round_count = math.ceil(item_count / (get_upper_bound(fan_out.get("max_concurrent")) or 1))
    if round_count <= 1:
        return StepDuration(item_seconds, f"The worst case of {subject}.")
    reason = f"{item_count:,} items in {round_count:,} rounds of {format_worst_case(item_seconds)}."
    return StepDuration(item_seconds * round_count, reason)


def _measure_policies(retry_policy: Value, repeat_policy: Value) -> _PolicyCost:
    retry_count, execution_count = get_upper_bound(retry_policy.get("limit")), count_executions(repeat_policy)
    wait_seconds = WaitSequence.from_policy(retry_policy).sum_waits(0, retry_count)
    wait_seconds += WaitSequence.from_policy(repeat_policy).sum_waits(1, execution_count - 1)
    return _PolicyCost(retry_count, execution_count, wait_seconds)


@lru_cache(maxsize=256)
def _multiply_attempt(attempt: StepDuration, cost: _PolicyCost) -> StepDuration:
    """Return the time of all attempts and waits of a step, given that of one `attempt`."""
    retry_count, execution_count, wait_seconds = cost
    if retry_count == math.inf:
        return StepDuration(math.inf, "Its retry `limit` is set at run time.")
    if execution_count == math.inf:
        return StepDuration(math.inf, "It repeats without a fixed `limit`.")
    attempt_count = int(retry_count + execution_count)
    if attempt_count == 1:
        return attempt
    if wait_seconds == math.inf:
        return StepDuration(math.inf, "The waits between its attempts have no limit.")
    reason = f"{format_count(attempt_count, 'attempt')} of {format_worst_case(attempt.seconds)}"
    if wait_seconds:
        reason += f", and {format_worst_case(wait_seconds)} of waits"
    return StepDuration(attempt_count * attempt.seconds + wait_seconds, f"{reason}.")
