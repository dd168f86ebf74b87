"""The declaration of a lint rule, as an engine supplies it."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, NamedTuple, TypeVar

ContextT = TypeVar("ContextT")


class LintRule(NamedTuple, Generic[ContextT]):
    """A lint rule. `id` is the code of its findings, and `description` says in one line what it finds.

    `check` takes an `analysis.lint.context.LintContext`, and yields a `LintMessage` and a `FindingLocation` for each
    occurrence.
    """

    id: str
    description: str
    check: Callable[[ContextT], Iterable[Any]]
