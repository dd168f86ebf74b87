"""The retry and repeat policies of a step, with the numbers that they have in a simulated run."""

import math
from typing import NamedTuple

from daglens.resolver.problems import quote_code
from daglens.resolver.values import ABSENT, Value

from ..policy_numbers import WaitSequence, is_set_at_run_time, parse_integer
from .variables import VariableScope

#: Caps a total of waits, so that only a run that never ends takes infinite time.
_MAX_WAIT_SECONDS = 1e18
_MAX_COUNT = 2**63
_NUMBER_KEYS = ("limit", "interval_sec", "max_interval_sec")


class LoopPolicy(NamedTuple):
    """A retry or repeat policy. `limit` counts retries or executions, and may be infinite."""

    value: Value
    limit: float
    waits: WaitSequence
    exit_codes: frozenset[object]

    def sum_waits(self, first_exponent: float, count: float) -> float:
        """Return the total seconds of `count` consecutive waits."""
        return min(self.waits.sum_waits(first_exponent, count), _MAX_WAIT_SECONDS)

    def count_iterations(self, first_exponent: float, max_count: float, duration: float, time_left: float) -> float:
        """Return how many of `max_count` iterations, each a wait and then `duration`, take less than `time_left`."""
        if time_left == math.inf or not (duration or self.waits.interval):
            return max_count
        low, high = 0, int(min(max_count, _MAX_COUNT))
        while low < high:
            middle = (low + high + 1) // 2
            if self.sum_waits(first_exponent, middle) + duration * middle < time_left:
                low = middle
            else:
                high = middle - 1
        return low


NO_RETRIES = LoopPolicy(ABSENT, 0, WaitSequence(0), frozenset())


def read_exit_codes(policy: Value) -> frozenset[object]:
    """Return the codes that the `exit_code` of `policy` lists."""
    return frozenset(item.data for item in policy.get("exit_code").items if type(item.data) is int)


def read_retry_policy(scope: VariableScope, policy: Value) -> LoopPolicy:
    """Return the `retry_policy` `policy`, which may be absent."""
    return _read_policy(scope, policy, "retry_policy", unknown_limit=0) if policy.fields else NO_RETRIES


def read_repeat_policy(scope: VariableScope, policy: Value) -> LoopPolicy | None:
    """Return the `repeat_policy` `policy`, or None if it is absent or dropped."""
    if policy.get("repeat").data not in ("while", "until"):
        return None
    loop_policy = _read_policy(scope, policy, "repeat_policy", unknown_limit=1)
    return loop_policy._replace(limit=loop_policy.limit or math.inf)


def _read_policy(scope: VariableScope, policy: Value, key: str, unknown_limit: int) -> LoopPolicy:
    """Return `policy`, which is at `key`. One without references is read once for all the steps that inherit it."""
    if not any(is_set_at_run_time(policy.get(name)) for name in _NUMBER_KEYS):
        return scope.run.simulation.loop_policies.get_or_compute(_convert_policy, policy)
    fields = dict(policy.fields)
    for name in _NUMBER_KEYS:
        number = policy.get(name)
        fallback = unknown_limit if name == "limit" else 0
        if is_set_at_run_time(number):
            number = number.with_data(scope.expand(number).text.strip())
            if parse_integer(number) is None:
                scope.run.simulation.add_assumption(
                    f"`{key}.{name}` is {quote_code(number.text)}, which counts as {fallback}."
                )
                number = number.with_data(fallback)
            fields[name] = number
    return _convert_policy(policy.with_data(fields))


def _convert_policy(policy: Value) -> LoopPolicy:
    numbers = {name: min(max(parse_integer(policy.get(name)) or 0, 0), _MAX_COUNT) for name in _NUMBER_KEYS}
    fields = policy.fields | {name: policy.derive_child(number) for name, number in numbers.items()}
    waits = WaitSequence.from_policy(policy.with_data(fields))
    return LoopPolicy(policy, numbers["limit"], waits, read_exit_codes(policy))
