"""Limits and metering for schema validation. One unit of work is about one keyword applied to one value."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from daglens.resolver.limits import Budget, Limit, LimitError
from daglens.resolver.regex import compile_re2_search

WORK_LIMIT = Limit(300_000, "schema checks")
NESTING_LIMIT = Limit(100, "levels of schemas that refer to each other")

CHARACTERS_PER_UNIT = 500
#: The work refunded after each validation, so that any number of typical calls fit in `WORK_LIMIT`.
_FREE_WORK_PER_CALL = 120
_FAILED_COMPILATION_COST = 2_000

_current_budget: ContextVar[Budget] = ContextVar("budget")


@contextmanager
def bind_budget(budget: Budget) -> Iterator[None]:
    """Make `consume_budget` charge `budget` for one parse or validation, and convert `RecursionError` to `LimitError`.

    A context variable is needed because jsonschema cannot pass extra arguments to its keyword functions.
    """
    token = _current_budget.set(budget)
    remaining_before = budget.get_remaining(WORK_LIMIT)
    try:
        yield
    except RecursionError:
        raise LimitError(NESTING_LIMIT) from None
    finally:
        _current_budget.reset(token)
    consumed = remaining_before - budget.get_remaining(WORK_LIMIT)
    budget.consume(WORK_LIMIT, -min(consumed, _FREE_WORK_PER_CALL))


def consume_budget(amount: int) -> None:
    """Charge `amount` units to the budget that `bind_budget` set."""
    _current_budget.get().consume(WORK_LIMIT, amount)


def is_valid_pattern(pattern: str) -> bool:
    """Return whether RE2 can compile `pattern`, and charge for the compilation."""
    search: Any = compile_re2_search(pattern)
    compilation_cost = _FAILED_COMPILATION_COST if search is None else search.__self__.programsize // 12
    consume_budget(len(pattern) // 50 + compilation_cost)
    return search is not None


def matches_pattern(pattern: str, text: str) -> bool:
    """Return whether the valid `pattern` occurs in `text`. Charge for RE2's worst case and part of a recompilation."""
    search: Any = compile_re2_search(pattern)
    consume_budget(1 + len(pattern) // 50 + (len(text) + 40) * search.__self__.programsize // 2_000)
    return search(text) is not None
