"""Resource limits, and the budget that rejects oversized input before it becomes expensive."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Limit(NamedTuple):
    """An inclusive upper bound. `unit` names what is counted, in messages and as the key of a `Budget` counter."""

    maximum: int
    unit: str

    def check(self, amount: int) -> None:
        """Raise `LimitError` if `amount` exceeds `maximum`."""
        if amount > self.maximum:
            raise LimitError(self)

    def __str__(self) -> str:
        return f"{self.maximum:,} {self.unit}"


class LimitError(Exception):
    """The input exceeds `limit`. `resolve_project` catches it and returns a project with `limit_error` set.

    `path` is the file whose workflows were being built, if any. Other files may have consumed most of the limit.
    """

    def __init__(self, limit: Limit, path: str | None = None) -> None:
        super().__init__(limit)
        self.limit = limit
        self.path = path

    def __str__(self) -> str:
        return f"This exceeds DAG Lens's limit of {self.limit}."


class SoftLimitExceeded(Exception):
    """The work exceeds the fraction set by `apply_soft_limit`.

    The input may still be valid, so `resolve_project` propagates this exception to its caller.
    """


BYTES = Limit(10_000_000, "bytes in all files")
FILES = Limit(2_000, "files")
LINES = Limit(500_000, "lines")
WORKFLOWS = Limit(5_000, "workflows")
#: Bounded separately, because the output repeats a key or a name at every use.
NAME_LENGTH = Limit(1_024, "characters in a key or a step's name")
PAGE_LENGTH = Limit(2_000_000, "characters in a Markdown page")
DEPTH = Limit(100, "levels of nesting")
VALUES = Limit(200_000, "written values")
ALIASED_VALUES = Limit(200_000, "values copied by aliases")
WORDS = Limit(100_000, "words split from text")
OVERRIDES = Limit(1_000, "overrides of one value")
SCHEDULE_ENTRIES = Limit(10_000, "written schedule entries")
STEPS = Limit(20_000, "steps")
EDGES = Limit(200_000, "edges")
EFFECTIVE_VALUES = Limit(1_000_000, "effective values")
EFFECTIVE_TEXT = Limit(50_000_000, "characters of effective values")
PROBLEMS = Limit(50_000, "problems")

_soft_limit_fraction: ContextVar[float] = ContextVar("soft_limit_fraction")


@contextmanager
def apply_soft_limit(fraction: float) -> Iterator[None]:
    """Make each `Budget` created in this context raise `SoftLimitExceeded` above `fraction` of any limit."""
    token = _soft_limit_fraction.set(fraction)
    try:
        yield
    finally:
        _soft_limit_fraction.reset(token)


def is_soft_limit_set() -> bool:
    """Return whether the caller runs inside `apply_soft_limit`."""
    return _soft_limit_fraction.get(None) is not None


class Budget:
    """Counts how much of each limit one call of `resolve_project` has consumed."""

    def __init__(self) -> None:
        self._consumed_by_unit: defaultdict[str, int] = defaultdict(int)
        self._soft_limit_fraction = _soft_limit_fraction.get(1)

    def consume(self, limit: Limit, amount: int = 1) -> None:
        """Add `amount` to the total for `limit`.

        Raise `LimitError` if the total exceeds `limit`, or `SoftLimitExceeded` if it exceeds only the soft limit.
        """
        total = self._consumed_by_unit[limit.unit] + amount
        self._consumed_by_unit[limit.unit] = total
        if total > limit.maximum * self._soft_limit_fraction:
            limit.check(total)
            raise SoftLimitExceeded

    def check_capacity(self, limit: Limit, amount: int) -> None:
        """Raise as `consume` would if `amount` exceeds the capacity for `limit`. Otherwise consume nothing."""
        self.consume(limit, amount)
        self.consume(limit, -amount)

    def get_remaining(self, limit: Limit) -> int:
        """Return the unconsumed amount of `limit`, ignoring the soft limit."""
        return limit.maximum - self._consumed_by_unit[limit.unit]

    def get_capacity(self, limit: Limit) -> int:
        """Return the largest amount that `consume` accepts for `limit` without raising either exception."""
        return int(limit.maximum * self._soft_limit_fraction) - self._consumed_by_unit[limit.unit]


def consume_value_size(budget: Budget, size: tuple[int, int]) -> None:
    """Charge `budget` for one more use of a shared value, whose `Value.measure_size` is `size`.

    Sharing a value costs no memory, but the output renders it at every use.
    """
    value_count, character_count = size
    budget.consume(EFFECTIVE_VALUES, value_count)
    budget.consume(EFFECTIVE_TEXT, character_count)
