"""A cached property without a lock.

On Python 3.11, `functools.cached_property` holds one lock for all instances, so a large project would block requests
for others. Werkzeug's has no lock, but importing Werkzeug takes a fifth of a small export's time.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

ResultT = TypeVar("ResultT")


class cached_property(Generic[ResultT]):
    """Computes an attribute on first access and stores it in the instance. Two threads may both compute it."""

    def __init__(self, compute: Callable[[Any], ResultT]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> ResultT:
        result = vars(instance)[self._compute.__name__] = self._compute(instance)
        return result
