"""The view models of a run's worst case: its line in a panel's summary, and its Gantt chart."""

import math
from typing import NamedTuple

from daglens.resolver.durations import RunDuration, RunPhase, format_worst_case
from daglens.resolver.explanation import SummaryItem
from daglens.resolver.model import Step
from daglens.resolver.problems import format_list

from .panel import Panel

_LABEL = "Worst case"

_MAX_CHART_ROWS = 200
_MAX_NAMED_STEPS = 3
_MAX_TICK_COUNT = 5
#: The share of the chart that finite times take if a bar is unbounded, in percent.
_BOUNDED_WIDTH = 85
_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1_800, 3_600, 7_200, 10_800, 21_600, 43_200)
_SECONDS_PER_DAY = 86_400


class GanttRow(NamedTuple):
    """The bar of `step`. `left` and `width` are in percent, and `start_text` is empty if the step may never start."""

    step: Step
    left: float
    width: float
    start_text: str
    duration_text: str
    reason: str
    is_critical: bool
    is_unbounded: bool


class GanttChart(NamedTuple):
    """A run in which every step takes its longest. `ticks` and `timeout_left` are positions in percent."""

    summary: SummaryItem
    rows: list[GanttRow]
    omitted_row_count: int
    ticks: list[tuple[float, str]]
    timeout_left: float | None


def add_worst_case(panel: Panel, duration: RunDuration | None, step: Step | None) -> Panel:
    """Return `panel` with the worst case of `step`, or of the run if `step` is None, at the end of its summary."""
    if duration is None:
        return panel
    item = _summarize_step(duration, step) if step else _summarize_run(duration)
    return panel._replace(summary_items=[*panel.summary_items, item]) if item else panel


def _summarize_run(duration: RunDuration) -> SummaryItem:
    return SummaryItem(_LABEL, format_worst_case(duration.seconds).capitalize(), _explain_run(duration))


def _summarize_step(duration: RunDuration, step: Step) -> SummaryItem | None:
    """Return the summary of `step`, or None if it never runs by itself."""
    if step not in duration.steps:
        return None
    seconds, reason = duration.steps[step]
    if duration.seconds is not None and seconds > duration.seconds:
        text = f"{format_worst_case(duration.seconds)}, the limit of the whole run"
        return SummaryItem(_LABEL, text, reason)
    return SummaryItem(_LABEL, format_worst_case(seconds).capitalize(), reason)


def _explain_run(duration: RunDuration) -> str:
    """Return the reasons of a bounded run, or a sentence that names the steps that make it unbounded."""
    steps = duration.unbounded_steps
    if not steps:
        return " ".join(duration.reasons)
    titles = [step.title for step in steps[:_MAX_NAMED_STEPS]]
    if len(steps) == 1 and duration.steps[steps[0]].seconds == math.inf:
        return f"Nothing limits {format_list(titles)}. {duration.steps[steps[0]].reason}"
    if len(steps) > len(titles):
        return f"Nothing limits {format_list(titles)}, and {len(steps) - len(titles):,} more."
    return f"Nothing limits {format_list(titles)}."


def build_gantt_chart(duration: RunDuration) -> GanttChart:
    """Return the chart of `duration`. A long one keeps the critical path and then the earliest steps."""
    times = [time for phase in duration.phases for time in (phase.start, phase.end)]
    finite_end = max((time for time in (*times, duration.seconds or 0) if time < math.inf), default=0)
    scale = (100 if duration.seconds is not None else _BOUNDED_WIDTH) / (finite_end or 1)
    critical_steps = set(duration.critical_path)
    by_priority = sorted(duration.phases, key=lambda phase: phase.step not in critical_steps)
    shown_steps = {phase.step for phase in by_priority[:_MAX_CHART_ROWS]}

    def build_row(phase: RunPhase) -> GanttRow:
        seconds, reason = duration.steps[phase.step]
        left = min(phase.start * scale, _BOUNDED_WIDTH if phase.start == math.inf else 100)
        return GanttRow(
            step=phase.step,
            left=left,
            width=min(phase.end * scale, 100) - left,
            start_text=format_worst_case(phase.start) if phase.start < math.inf else "",
            duration_text=format_worst_case(seconds),
            reason=reason,
            is_critical=phase.step in critical_steps,
            is_unbounded=seconds == math.inf,
        )

    timeout = duration.timeout_seconds
    return GanttChart(
        summary=_summarize_run(duration),
        rows=[build_row(phase) for phase in duration.phases if phase.step in shown_steps],
        omitted_row_count=len(duration.phases) - len(shown_steps),
        ticks=[(time * scale, _format_tick(time)) for time in _choose_ticks(finite_end)],
        timeout_left=timeout * scale if 0 < timeout <= finite_end else None,
    )


def _choose_ticks(end: float) -> list[float]:
    """Return round times from 0 to below `end`, leaving space for the last label."""
    least_interval = end / _MAX_TICK_COUNT
    whole_days = math.ceil(least_interval / _SECONDS_PER_DAY) * _SECONDS_PER_DAY
    interval = next((seconds for seconds in _TICK_SECONDS if seconds >= least_interval), whole_days)
    return [index * interval for index in range(_MAX_TICK_COUNT + 1) if index * interval <= end * 0.9]


def _format_tick(seconds: float) -> str:
    return format_worst_case(seconds) if seconds else "0"
