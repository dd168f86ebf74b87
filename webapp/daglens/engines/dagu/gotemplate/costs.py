"""Limits and cost estimates for rendering. Work is charged in advance, in units of about one copied character."""

from collections.abc import Callable, Sequence
from typing import Any

from daglens.resolver.limits import DEPTH, Limit

WORK_LIMIT = Limit(30_000_000, "units of template work")
CALL_COST_LIMIT = Limit(10_000_000, "units of work in one template function")
OUTPUT_LIMIT = Limit(20_000_000, "characters of rendered templates")
STRING_OUTPUT_LIMIT = Limit(5_000_000, "characters in one rendered string")
SOURCE_LIMIT = Limit(5_000_000, "characters of templates")
STRING_SOURCE_LIMIT = Limit(1_000_000, "characters in one template string")
TOKEN_LIMIT = Limit(400_000, "tokens in templates")
STRING_TOKEN_LIMIT = Limit(50_000, "tokens in one template string")
DEFINITION_LIMIT = Limit(500, "definitions in one template string")
NESTING_LIMIT = Limit(100, "levels of nesting in a template")

#: The cost of one action, command, loop iteration or visited value.
OPERATION_COST = 100
#: The cost of one character that Python code processes individually.
SLOW_CHARACTER_COST = 25
#: The cost of shallow-copying one list or map entry.
ENTRY_COST = 8
#: The number of characters that a substring search scans per unit.
SCANNED_CHARACTERS_PER_UNIT = 20
#: The work refunded after each call of a custom type, so that any number of typical calls fit in `WORK_LIMIT`.
FREE_WORK_PER_CALL = 50 * OPERATION_COST

#: Estimates the work of one template function call from its arguments.
CostFunction = Callable[[Sequence[Any]], int]


def estimate_constant_cost(arguments: Sequence[Any]) -> int:
    """Return 0, for a function whose work does not depend on the size of `arguments`."""
    return 0


def estimate_string_cost(arguments: Sequence[Any]) -> int:
    """Return the cost of reading the strings among `arguments`, without descending into lists and maps."""
    return sum(len(argument) for argument in arguments if isinstance(argument, str))


def estimate_shallow_cost(arguments: Sequence[Any]) -> int:
    """Return the cost of shallow-copying the lists and maps among `arguments`."""
    return sum(len(argument) * ENTRY_COST for argument in arguments if isinstance(argument, (list, dict)))


def estimate_deep_cost(arguments: Sequence[Any], character_cost: int = 1) -> int:
    """Return the cost of reading `arguments` recursively, at `character_cost` per string character.

    Raise `LimitError` for a cyclic map, and for lists whose shared references expand beyond `CALL_COST_LIMIT`.
    """
    total_cost = 0
    depth = 0
    level = arguments
    while level:
        DEPTH.check(depth)
        next_level: list[Any] = []
        for data in level:
            if isinstance(data, str):
                total_cost += len(data) * character_cost
            elif isinstance(data, (list, dict)):
                children = [*data, *data.values()] if isinstance(data, dict) else data
                total_cost += len(children) * OPERATION_COST
                CALL_COST_LIMIT.check(total_cost)
                next_level += children
        level = next_level
        depth += 1
    return total_cost


def estimate_slow_cost(arguments: Sequence[Any]) -> int:
    """Return the cost of reading `arguments` recursively, one character at a time."""
    return estimate_deep_cost(arguments, SLOW_CHARACTER_COST)


def build_growth_cost_function(estimate_growth: Callable[..., int]) -> CostFunction:
    """Return a cost function that adds `estimate_growth(*arguments)`, for results much larger than the arguments."""
    return lambda arguments: estimate_deep_cost(arguments) + max(estimate_growth(*arguments), 0)


def scale_cost_function(cost_function: CostFunction, factor: int) -> CostFunction:
    """Return a cost function that multiplies the result of `cost_function` by `factor`."""
    return lambda arguments: factor * cost_function(arguments)
