"""Memoization by object identity, for values that many steps inherit."""

from collections.abc import Callable, Hashable
from typing import Generic, Self, TypeVar, TypeVarTuple

from .values import Value

ResultT = TypeVar("ResultT")
ArgumentTs = TypeVarTuple("ArgumentTs")


class IdentityCache(Generic[ResultT]):
    """Caches the results of one function, keyed by the `id()` of its arguments.

    An inherited `Value` is one object shared by all steps, and is unhashable. Keying by identity makes the work grow
    with the number of distinct values instead of the number of steps. The `caches` benchmark measures the gain.
    """

    def __init__(self) -> None:
        # Each entry keeps a reference to its arguments: Python reuses an `id()` after the object is freed.
        self._entries: dict[Hashable, tuple[ResultT, object]] = {}

    def get_or_compute(self, compute: Callable[[*ArgumentTs], ResultT], *arguments: *ArgumentTs) -> ResultT:
        """Return `compute(*arguments)`, computed once per distinct `arguments`. Strings are compared by value."""
        key: tuple[object, ...] = ()
        for argument in arguments:  # Hot path: a comprehension would cost a function call.
            key += (argument if type(argument) is str else id(argument),)
        entry = self._entries.get(key)
        if entry is None:
            entry = self._entries[key] = compute(*arguments), arguments
        return entry[0]

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        """Pickle as an empty cache, because an `id()` is valid in one process only."""
        return type(self), ()


class ValueCache(IdentityCache[ResultT]):
    """Also caches by the parts of a `Value`, which matches the shallow copies that an explanation makes of it."""

    def get_for_value(self, compute: Callable[[], ResultT], value: Value, variant: Hashable) -> ResultT:
        """Return `compute()`, computed once per `variant` for values that render identically."""
        data_key = id(value.data) if isinstance(value.data, (list, dict)) else repr(value.data)
        key = variant, data_key, value.origin, id(value.overrides), id(value.fragments)
        entry = self._entries.get(key)
        if entry is None:
            entry = self._entries[key] = compute(), value
        return entry[0]
