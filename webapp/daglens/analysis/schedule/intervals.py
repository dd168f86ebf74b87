"""The shortest time between two starts of a schedule. It ignores clock changes, and does not depend on today's date."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from daglens.resolver.explanation import format_duration
from daglens.resolver.model import Workflow
from daglens.resolver.project import Project
from daglens.resolver.schedules import EVERY_DATE, CronTrigger, DateRule, IntervalTrigger, OneTimeTrigger, Trigger

from .starts import iter_cron_starts, iter_midnights, iter_trigger_starts, list_minutes_of_day
from .time_zones import DEFAULT_TIME_ZONE, SECONDS_PER_DAY, OffsetSpan, get_utc_offset, to_utc_midnight

#: These years have every date on several weekdays, and two leap days.
_REFERENCE_SPAN = OffsetSpan(to_utc_midnight(date(2028, 1, 1)), to_utc_midnight(date(2033, 1, 1)), 0)
#: Several triggers are merged for at most this many starts. A closer pair after those is missed.
_MAX_MERGED_STARTS = 200
_ADJECTIVES_BY_SECONDS = {3_600: "hourly", SECONDS_PER_DAY: "daily", 7 * SECONDS_PER_DAY: "weekly"}


class StartInterval(NamedTuple):
    """The shortest time between two starts. `name` completes "longer than its …", as "hourly schedule" does."""

    seconds: int
    name: str


def find_exceeded_interval(project: Project, workflow: Workflow) -> StartInterval | None:
    """Return the shortest interval between two starts of `workflow`, if it has a bounded worst case that is longer."""
    duration = project.get_duration(workflow) if workflow.schedule else None
    if duration is None or duration.seconds is None:
        return None
    interval = find_shortest_interval(project, workflow)
    return interval if interval and duration.seconds > interval.seconds else None


def find_shortest_interval(project: Project, workflow: Workflow) -> StartInterval | None:
    """Return the shortest interval between two recurring starts of `workflow`, or None if it has no two."""
    triggers = tuple(
        trigger for trigger in project.get_schedule(workflow).triggers if not isinstance(trigger, OneTimeTrigger)
    )
    return _find_shortest_interval(triggers, project.time_zone or DEFAULT_TIME_ZONE)


@lru_cache(maxsize=4_096)
def _find_shortest_interval(triggers: tuple[Trigger, ...], server_time_zone: str) -> StartInterval | None:
    gaps = [gap for trigger in triggers for gap in _iter_own_gaps(trigger)]
    if len(triggers) > 1:
        gaps += _list_gaps(islice(_merge_starts(triggers, server_time_zone), _MAX_MERGED_STARTS))
    if not gaps:
        return None
    seconds = min(gaps)
    if len(triggers) == 1 and _has_period(triggers[0], seconds) and (adjective := _name_period(seconds)):
        return StartInterval(seconds, f"{adjective} schedule")
    return StartInterval(seconds, f"schedule's shortest interval of {format_duration(seconds)}")


def _list_gaps(times: Iterable[int]) -> list[int]:
    """Return the non-zero differences between consecutive `times`."""
    return [later - earlier for earlier, later in pairwise(times) if later != earlier]


def _iter_own_gaps(trigger: Trigger) -> Iterator[int]:
    """Yield intervals between consecutive starts of `trigger`, among them the shortest."""
    if isinstance(trigger, IntervalTrigger):
        yield trigger.period_seconds
    if not isinstance(trigger, CronTrigger):
        return
    minutes_of_day = list_minutes_of_day(trigger.hours, trigger.minutes)
    date_gap = _find_shortest_date_gap(trigger.date_rule)
    if not (minutes_of_day and trigger.seconds and date_gap):
        return
    seconds_range = trigger.seconds[-1] - trigger.seconds[0]
    yield from _list_gaps(trigger.seconds)
    yield from {gap * 60 - seconds_range for gap in _list_gaps(minutes_of_day)}
    yield date_gap - (minutes_of_day[-1] - minutes_of_day[0]) * 60 - seconds_range


@lru_cache(maxsize=4_096)
def _find_shortest_date_gap(rule: DateRule) -> int | None:
    """Return the least seconds between two dates of `rule`, or None if it has no two."""
    span = _REFERENCE_SPAN
    if rule.calendar and rule.calendar.last_date != date.max:  # Use the last year that the calendar covers.
        end = max(to_utc_midnight(rule.calendar.last_date), 0)
        span = OffsetSpan(end - 366 * SECONDS_PER_DAY, end, 0)
    gaps = set()
    for earlier, later in pairwise(iter_midnights(rule, span)):
        gaps.add(later - earlier)
        if later - earlier == SECONDS_PER_DAY:
            break
    return min(gaps, default=None)


def _merge_starts(triggers: Sequence[Trigger], server_time_zone: str) -> Iterator[int]:
    """Return the starts of `triggers` in the reference years, with each zone held at its offset in January."""
    start, end, _ = _REFERENCE_SPAN
    streams: list[Iterable[int]] = []
    for trigger in triggers:
        if isinstance(trigger, CronTrigger):
            offset = get_utc_offset(trigger.time_zone or server_time_zone, start)
            streams.append(iter_cron_starts(trigger, [OffsetSpan(start, end, offset)]))
        else:
            streams.append(iter_trigger_starts(trigger, server_time_zone, start, end))
    return iter(heapq.merge(*streams))


def _has_period(trigger: Trigger, seconds: int) -> bool:
    """Return True if `trigger` fires every `seconds` all day, on every date or on some weekdays."""
    if not isinstance(trigger, CronTrigger):
        return True
    starts_per_day = len(trigger.seconds) * len(trigger.minutes) * len(trigger.hours)
    rule = trigger.date_rule
    if rule.days != EVERY_DATE.days or rule.business_day_numbers:
        return False
    return starts_per_day * seconds == SECONDS_PER_DAY or seconds == 7 * SECONDS_PER_DAY


def _name_period(seconds: int) -> str | None:
    """Return an adjective such as "hourly" or "15-minute", or None if `seconds` is no whole number of minutes."""
    if seconds in _ADJECTIVES_BY_SECONDS:
        return _ADJECTIVES_BY_SECONDS[seconds]
    if seconds % 3_600 == 0:
        return f"{seconds // 3_600}-hour"
    return f"{seconds // 60}-minute" if seconds % 60 == 0 else None
