"""Enumerates the times at which triggers fire."""

import heapq
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import lru_cache
from itertools import chain, groupby

from daglens.resolver.schedules import EVERY_DATE, CronTrigger, DateRule, IntervalTrigger, OneTimeTrigger, Trigger

from .time_zones import SECONDS_PER_DAY, OffsetSpan, iter_offset_spans, to_utc_date, to_utc_midnight

#: Times are computed for these years only, which keeps every date within the range of `datetime`.
SUPPORTED_YEARS = range(1970, 9000)

#: Dagu gives up on a cron expression that does not fire by the end of this many further calendar years.
_SEARCH_YEARS = 5
_END_OF_TIME = to_utc_midnight(date(SUPPORTED_YEARS.stop, 1, 1))


def iter_next_starts(triggers: Sequence[Trigger], server_time_zone: str, after: int) -> Iterator[int]:
    """Yield the distinct times later than `after` at which one of `triggers` fires, in ascending order."""
    while True:
        end = min(to_utc_midnight(date(to_utc_date(after).year + _SEARCH_YEARS + 1, 1, 1)), _END_OF_TIME)
        search_start = after
        for after in iter_starts(triggers, server_time_zone, search_start + 1, end):
            yield after
        if after == search_start:
            # The search limit applies only to triggers whose next time takes a search over dates.
            exact_triggers = [trigger for trigger in triggers if not _needs_date_search(trigger)]
            after = next(iter_starts(exact_triggers, server_time_zone, end, _END_OF_TIME), search_start)
            if after == search_start:
                return
            yield after


def _needs_date_search(trigger: Trigger) -> bool:
    if isinstance(trigger, IntervalTrigger):
        return trigger.date_rule != EVERY_DATE
    return isinstance(trigger, CronTrigger)


def iter_starts(triggers: Iterable[Trigger], server_time_zone: str, start: int, end: int) -> Iterator[int]:
    """Yield the distinct times from `start` to just before `end` at which one of `triggers` fires, ascending."""
    streams = [iter_trigger_starts(trigger, server_time_zone, start, end) for trigger in triggers]
    return (time for time, _ in groupby(heapq.merge(*streams)))


def iter_trigger_starts(trigger: Trigger, server_time_zone: str, start: int, end: int) -> Iterable[int]:
    """Return the times from `start` to just before `end` at which `trigger` fires, in ascending order."""
    match trigger:
        case OneTimeTrigger(moment):
            return [int(moment.timestamp())] if start <= moment.timestamp() < end else []
        case IntervalTrigger():
            return chain.from_iterable(iter_interval_ranges(trigger, server_time_zone, start, end))
        case CronTrigger():
            return iter_cron_starts(trigger, iter_offset_spans(trigger.time_zone or server_time_zone, start, end))


def iter_interval_ranges(trigger: IntervalTrigger, server_time_zone: str, start: int, end: int) -> Iterator[range]:
    """Yield the times from `start` to just before `end` at which `trigger` fires, as ascending ranges."""
    bounds: Iterable[tuple[int, int]] = [(start, end)]
    if trigger.date_rule != EVERY_DATE:
        bounds = (
            (max(midnight, span.start), min(midnight + SECONDS_PER_DAY, span.end))
            for span in iter_offset_spans(server_time_zone, start, end)
            for midnight in iter_midnights(trigger.date_rule, span)
        )
    for first, last in bounds:
        yield range(first + -first % trigger.period_seconds, last, trigger.period_seconds)


def iter_cron_starts(trigger: CronTrigger, spans: Iterable[OffsetSpan]) -> Iterator[int]:
    """Yield the times within `spans` whose local time matches `trigger`."""
    minutes_of_day = list_minutes_of_day(trigger.hours, trigger.minutes)
    if not minutes_of_day or not trigger.seconds:
        return
    for span in spans:
        for midnight in iter_midnights(trigger.date_rule, span):
            for minute in minutes_of_day[bisect_left(minutes_of_day, (span.start - midnight) // 60) :]:
                for second in trigger.seconds:
                    if span.start <= (time := midnight + minute * 60 + second) < span.end:
                        yield time


@lru_cache(maxsize=1_024)
def list_minutes_of_day(hours: tuple[int, ...], minutes: tuple[int, ...]) -> tuple[int, ...]:
    """Return each combination of `hours` and `minutes` as the minutes since midnight, in ascending order."""
    return tuple(hour * 60 + minute for hour in hours for minute in minutes)


def iter_midnights(rule: DateRule, span: OffsetSpan) -> Iterator[int]:
    """Yield the time of 00:00, at the offset of `span`, of each local date that overlaps it and matches `rule`."""
    first_date, last_date = to_utc_date(span.start + span.offset), to_utc_date(span.end - 1 + span.offset)
    for month_index in range(first_date.year * 12 + first_date.month - 1, last_date.year * 12 + last_date.month):
        for day in rule.list_dates(month_index // 12, month_index % 12 + 1):
            if first_date <= day <= last_date:
                yield to_utc_midnight(day) - span.offset
