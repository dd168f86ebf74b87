"""The template functions of every Dagu version: Go's built-in functions, and `json`."""

from collections.abc import Sequence
from typing import Any

from . import formatting
from .costs import (
    estimate_constant_cost,
    estimate_deep_cost,
    estimate_shallow_cost,
    estimate_slow_cost,
    estimate_string_cost,
    scale_cost_function,
)
from .functions import (
    ArgumentSyntax,
    ArgumentTypeError,
    TemplateFunction,
    accept_any_argument,
    validate_string_argument,
)
from .go_types import GoTemplateError, StringMap, Uint8, decode_utf8, describe_type, get_builtin_type

FLOAT_DEFAULT_NOTE = "A number from a schema `default` is a `float64`"
_INDEX_HINT = "Indexes start at 0."


def _is_equal_to_any(left: Any, *candidates: Any) -> bool:
    return any(_is_equal(left, candidate) for candidate in candidates)


def _is_equal(left: Any, right: Any) -> bool:
    """Return `left == right`. Raise if they are not comparable; `None` is comparable to any value."""
    if left is None or right is None:
        return left is right
    _check_comparable(left, right)
    return bool(left == right)


def _is_less(left: Any, right: Any) -> bool:
    """Return `left < right`. Raise `GoTemplateError` unless they are comparable numbers or strings."""
    _check_comparable(left, right)
    if get_builtin_type(left) not in (int, float, str):
        raise GoTemplateError(f"a value that is {describe_type(left)} cannot be ordered", "Use `eq` or `ne`.")
    return bool(left < right)


def _is_less_or_equal(left: Any, right: Any) -> bool:
    return _is_less(left, right) or bool(left == right)


def _check_comparable(left: Any, right: Any) -> None:
    """Raise `GoTemplateError` unless `left` and `right` are scalars of the same built-in type."""
    types = {get_builtin_type(left), get_builtin_type(right)}
    if len(types) == 1 and types.isdisjoint((list, dict)):
        return
    hint = "Compare values of the same type: strings are quoted, and numbers, `true` and `false` are not."
    if types == {int, float}:
        hint = f"{FLOAT_DEFAULT_NOTE}, and an integer from a step is not. Convert it with `int`."
    raise GoTemplateError(f"it compares {describe_type(left)} with {describe_type(right)}", hint)


def get_length(data: Any) -> int:
    """Return the byte length of a string or the entry count of a list or map. Raise `GoTemplateError` otherwise."""
    if isinstance(data, str):
        return len(data.encode())
    if isinstance(data, list | dict):
        return len(data)
    raise GoTemplateError(
        f"a value that is {describe_type(data)} has no length", "Only strings, lists and maps have a length."
    )


def _index_value(data: Any, *keys: Any) -> Any:
    """Implement `index`: follow `keys` into `data`. A missing key yields the zero value, and a string yields a byte."""
    if data is None and not keys:
        raise GoTemplateError("`index` cannot index null")
    for key in keys:
        if isinstance(data, dict) and isinstance(key, str):
            data = data.get(key, "" if isinstance(data, StringMap) else None)
        elif isinstance(data, list | str) and get_builtin_type(key) is int:
            if not 0 <= key < get_length(data):
                raise GoTemplateError("`index` receives an index that is out of range", _INDEX_HINT)
            data = Uint8(data.encode()[key]) if isinstance(data, str) else data[key]
        else:
            reason = f"`index` cannot index {describe_type(data)} with a key that is {describe_type(key)}"
            raise GoTemplateError(reason, "A map takes a string key, and a list takes an integer index.")
    return data


def _validate_slice_bound(data: Any, syntax: ArgumentSyntax) -> int:
    """Accept an integer of any Go type, unless it is read directly from a field."""
    if get_builtin_type(data) is int and syntax is not ArgumentSyntax.FIELD:
        return int(data)
    raise ArgumentTypeError("an integer constant or variable", "Assign the input to a variable first.")


def _slice_value(data: Any, *bounds: int) -> Any:
    """Implement `slice`: return Go's `data[start:end:capacity]`. String bounds are byte offsets."""
    if not isinstance(data, list | str):
        raise GoTemplateError(f"`slice` cannot slice {describe_type(data)}", "It takes a string or a list.")
    max_bound_count = 2 if isinstance(data, str) else 3
    if len(bounds) > max_bound_count:
        raise GoTemplateError("`slice` receives too many indexes", "Pass a start index and an end index.")
    length = get_length(data)
    start = bounds[0] if bounds else 0
    end = bounds[1] if len(bounds) > 1 else length
    capacity = bounds[2] if len(bounds) > 2 else length
    if not 0 <= start <= end <= capacity <= length:
        raise GoTemplateError("`slice` receives an index that is out of range", _INDEX_HINT)
    if isinstance(data, str):
        return decode_utf8(data.encode()[start:end])
    return type(data)(data[start:end])


def _estimate_slice_cost(arguments: Sequence[Any]) -> int:
    return estimate_shallow_cost(arguments) + estimate_string_cost(arguments)


def _reject_call(data: Any, *arguments: Any) -> Any:
    """Implement `call`, which always fails because no template value is a function."""
    raise GoTemplateError(f"`call` needs a function, but receives {describe_type(data)}", "No input is callable.")


_UNARY = (accept_any_argument,)
_BINARY = (accept_any_argument, accept_any_argument)

#: `and` and `or` short-circuit, so `PipelineEvaluator` implements them.
FUNCTIONS = {
    "not": TemplateFunction(lambda data: not data, _UNARY, cost=estimate_constant_cost),
    "eq": TemplateFunction(_is_equal_to_any, _BINARY, accept_any_argument, estimate_string_cost),
    "ne": TemplateFunction(lambda left, right: not _is_equal(left, right), _BINARY, cost=estimate_string_cost),
    "lt": TemplateFunction(_is_less, _BINARY, cost=estimate_string_cost),
    "le": TemplateFunction(_is_less_or_equal, _BINARY, cost=estimate_string_cost),
    "gt": TemplateFunction(lambda left, right: not _is_less_or_equal(left, right), _BINARY, cost=estimate_string_cost),
    "ge": TemplateFunction(lambda left, right: not _is_less(left, right), _BINARY, cost=estimate_string_cost),
    "len": TemplateFunction(get_length, _UNARY, cost=estimate_string_cost),
    "index": TemplateFunction(_index_value, _UNARY, accept_any_argument, estimate_string_cost),
    "slice": TemplateFunction(_slice_value, _UNARY, _validate_slice_bound, _estimate_slice_cost),
    "call": TemplateFunction(_reject_call, _UNARY, accept_any_argument, estimate_constant_cost),
    "print": TemplateFunction(formatting.format_print, variadic=accept_any_argument),
    "println": TemplateFunction(formatting.format_println, variadic=accept_any_argument),
    "printf": TemplateFunction(
        formatting.format_printf, (validate_string_argument,), accept_any_argument, formatting.estimate_printf_cost
    ),
    "html": TemplateFunction(formatting.escape_html, variadic=accept_any_argument, cost=estimate_slow_cost),
    "js": TemplateFunction(formatting.escape_js, variadic=accept_any_argument, cost=estimate_slow_cost),
    "urlquery": TemplateFunction(formatting.escape_url_query, variadic=accept_any_argument, cost=estimate_slow_cost),
    "json": TemplateFunction(formatting.to_json, _UNARY, cost=scale_cost_function(estimate_deep_cost, 2)),
}
