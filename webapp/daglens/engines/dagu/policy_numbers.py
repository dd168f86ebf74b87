"""Reads the counts, intervals and timeouts of effective settings, and adds up the waits that a policy causes."""

import math
from typing import NamedTuple

from daglens.resolver.values import ABSENT, Fields, Value

from .validators import coerce_digits_to_integer


def parse_integer(value: Value) -> int | None:
    """Return the integer in `value`, which may be a string of digits, or None."""
    data = coerce_digits_to_integer(value).data
    return data if type(data) is int else None


def is_set_at_run_time(number: Value) -> bool:
    """Return whether `number` is text that becomes a number only when a run starts."""
    return bool(number.text) and parse_integer(number) is None


def get_upper_bound(number: Value) -> float:
    """Return `number`, 0 if it is absent or negative, or infinity if it is set at run time."""
    return math.inf if is_set_at_run_time(number) else max(parse_integer(number) or 0, 0)


def get_timeout_seconds(fields: Fields) -> int:
    """Return `timeout_sec`, or 0 if it is not a positive integer."""
    data = fields.get("timeout_sec", ABSENT).data
    return data if type(data) is int and data > 0 else 0


class WaitSequence(NamedTuple):
    """The waits of a retry or repeat policy: `interval` times a power of `backoff`, at most `maximum`.

    The wait before retry k has the exponent k - 1, and the wait before repetition k has the exponent k.
    """

    interval: float
    backoff: float = 1
    maximum: float = math.inf

    @classmethod
    def from_policy(cls, policy: Value) -> "WaitSequence":
        """Return the longest waits that `policy` allows. `max_interval_sec` applies only with a backoff."""
        interval = get_upper_bound(policy.get("interval_sec"))
        backoff = policy.get("backoff").data
        if type(backoff) not in (int, float) or not backoff > 1:
            return cls(interval)
        return cls(interval, float(backoff), get_upper_bound(policy.get("max_interval_sec")) or math.inf)

    def get_wait(self, exponent: float) -> float:
        """Return the seconds of the wait with `exponent`."""
        return min(self.interval * _raise_to_power(self.backoff, exponent), self.maximum) if self.interval else 0

    def sum_waits(self, first_exponent: float, count: float) -> float:
        """Return the total seconds of `count` consecutive waits, in constant time. `count` may be infinite."""
        first_wait = self.get_wait(first_exponent)
        if not first_wait or not count:
            return 0
        if self.backoff == 1 or first_wait == self.maximum or math.inf in (count, self.backoff):
            return self.get_wait(first_exponent + count - 1) * count
        growing_count = count
        if self.maximum < math.inf:
            growing_count = min(count, math.ceil(math.log(self.maximum / first_wait, self.backoff)))
        growing_total = first_wait * (_raise_to_power(self.backoff, growing_count) - 1) / (self.backoff - 1)
        return growing_total + (self.maximum * (count - growing_count) if count > growing_count else 0)


def _raise_to_power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return math.inf
