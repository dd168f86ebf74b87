"""States how a change alters the worst case of a run, and whether the run still fits its schedule."""

from daglens.resolver.durations import format_worst_case
from daglens.resolver.project import Project

from ..schedule.intervals import find_exceeded_interval
from .model import WorkflowPair


def describe_duration_change(old: Project, new: Project, pair: WorkflowPair) -> str:
    """Return a sentence on the worst case of `pair`, or "" if neither it nor its fit in the schedule changes."""
    if not (pair.old and pair.new):
        return ""
    old_duration, new_duration = old.get_duration(pair.old), new.get_duration(pair.new)
    if old_duration is None or new_duration is None:
        return ""
    old_text, new_text = format_worst_case(old_duration.seconds), format_worst_case(new_duration.seconds)
    old_interval = find_exceeded_interval(old, pair.old)
    new_interval = find_exceeded_interval(new, pair.new)
    if old_text == new_text and bool(old_interval) == bool(new_interval):
        return ""
    sentence = f"Worst case {old_text}" if old_text == new_text else f"Worst case {old_text} → {new_text}"
    if new_interval:
        return f"{sentence}, {'now ' if old_text == new_text else ''}longer than its {new_interval.name}."
    if old_interval and new_duration.seconds is not None:
        return f"{sentence}, which no longer overlaps its next start."
    return f"{sentence}."
