"""The worst-case duration of a run and of its steps, as an engine estimates it. Infinity means unbounded."""

import math
from typing import NamedTuple

from .explanation import format_duration
from .model import Step

#: Above this, a duration is shown in years.
_MAX_EXACT_SECONDS = 3 * 365 * 86_400
_SECONDS_PER_YEAR = 365 * 86_400


class StepDuration(NamedTuple):
    """The longest that a step can take, apart from the workflow's timeout. `reason` is a sentence that explains it."""

    seconds: float
    reason: str


class RunPhase(NamedTuple):
    """When `step` starts and ends, in seconds from the start of a run in which every step takes its longest."""

    step: Step
    start: float
    end: float


class RunDuration(NamedTuple):
    """The worst case of one run of a workflow.

    `seconds` is None if it is unbounded, and `unbounded_steps` are then the steps that make it so. `reasons` are
    sentences that explain it. `phases` are in order of their start, and `critical_path` has the consecutive steps
    that take longest. `timeout_seconds` is the workflow's own timeout, or 0.
    """

    seconds: float | None
    reasons: list[str]
    steps: dict[Step, StepDuration]
    phases: list[RunPhase]
    critical_path: list[Step]
    unbounded_steps: list[Step]
    timeout_seconds: int = 0


def format_worst_case(seconds: float | None) -> str:
    """Return `seconds`, rounded up to a whole second, for display. None and infinity are "unbounded"."""
    if seconds is None or seconds == math.inf:
        return "unbounded"
    if seconds > _MAX_EXACT_SECONDS:
        return f"{seconds / _SECONDS_PER_YEAR:,.3g} years"
    return format_duration(math.ceil(seconds))
