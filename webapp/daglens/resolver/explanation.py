"""The markup-free data of the panel in which an engine explains a step or a workflow."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import NamedTuple

from .values import Origin, Value

_DURATION_UNITS = ((86_400, "d"), (3_600, "h"), (60, "min"))


class RuntimeReference(NamedTuple):
    """The range `start:end` of a string that the engine substitutes at run time.

    `target` is the origin of the definition that it refers to, or None if the project's files contain none.
    """

    start: int
    end: int
    target: Origin | None = None


ReferenceFinder = Callable[[str], Iterable[RuntimeReference]]


def find_no_references(text: str) -> Iterable[RuntimeReference]:
    """Return no references. This is the `ReferenceFinder` of settings without run-time substitution."""
    return ()


class SettingState(StrEnum):
    """Whether a setting takes effect."""

    APPLIES = "applies"
    SHADOWED = "shadowed"
    UNUSED = "unused"
    UNKNOWN = "unknown"


class ExplanationRow(NamedTuple):
    """One setting in a panel.

    `key` is the spelling in the file. `field` is the canonical name, set where the key has several spellings.
    `summary` restates `value` briefly ("30 min"), and `note` is a sentence about it.
    """

    key: str
    value: Value
    state: SettingState = SettingState.APPLIES
    summary: str = ""
    note: str = ""
    find_references: ReferenceFinder = find_no_references
    is_code: bool = False
    field: str = ""


class ExplanationSection(NamedTuple):
    """A titled group of rows. `note` applies to the whole group."""

    title: str
    rows: list[ExplanationRow]
    note: str = ""


class SummaryItem(NamedTuple):
    """One labelled entry of a panel's summary, such as a step's number of attempts."""

    label: str
    text: str
    detail: str = ""


class Explanation(NamedTuple):
    """The content of one panel: a summary, then the settings by section."""

    summary_items: list[SummaryItem]
    sections: list[ExplanationSection]


def format_duration(seconds: float) -> str:
    """Return `seconds` in mixed units, such as "1 h 30 min" or "250 ms"."""
    if seconds <= 0:
        return f"{seconds:g} s"
    if seconds < 1:
        return f"{seconds * 1000:g} ms"
    parts = []
    for unit_seconds, unit in _DURATION_UNITS:
        unit_count, seconds = divmod(seconds, unit_seconds)
        if unit_count:
            parts.append(f"{unit_count:,.0f} {unit}")
    if seconds:
        parts.append(f"{seconds:g} s")
    return " ".join(parts)


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Return `count` with its noun, such as "1,200 steps". `plural` defaults to `noun` plus "s"."""
    if count != 1:
        noun = plural or f"{noun}s"
    return f"{count:,} {noun}"
