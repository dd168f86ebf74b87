"""The local times that a change of UTC offset skips or repeats."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from daglens.resolver.schedules import CronTrigger

from .starts import iter_cron_starts
from .time_zones import SECONDS_PER_DAY, OffsetSpan, get_utc_offset, list_offset_changes, to_utc_date

#: Fixed, so that no result depends on today's date. They follow each zone's current rule, and in them every date
#: falls on every weekday.
_REFERENCE_YEARS = range(2030, 2042)


class ClockChange(NamedTuple):
    """A change from `old_offset` to `new_offset`, in seconds ahead of UTC, at the Unix time `time`."""

    time: int
    old_offset: int
    new_offset: int

    @property
    def is_forward(self) -> bool:
        """True if local times are skipped, and False if they are repeated."""
        return self.new_offset > self.old_offset

    @property
    def affected_span(self) -> OffsetSpan:
        """A span whose local times are exactly those that are skipped or repeated."""
        length = abs(self.new_offset - self.old_offset)
        return OffsetSpan(self.time, self.time + length, min(self.old_offset, self.new_offset))


class AffectedStart(NamedTuple):
    """The first start of a trigger that a clock change skips, or else repeats: its local time of day and month."""

    is_skipped: bool
    minute_of_day: int
    month: int


def iter_clock_changes(time_zone: str, years: range) -> Iterator[ClockChange]:
    """Yield the changes of `time_zone` in the UTC `years`, in ascending order."""
    for year in years:
        for time in list_offset_changes(time_zone, year):
            yield ClockChange(time, get_utc_offset(time_zone, time - 1), get_utc_offset(time_zone, time))


@lru_cache(maxsize=1_024)
def _list_reference_changes(time_zone: str) -> tuple[ClockChange, ...]:
    return tuple(iter_clock_changes(time_zone, _REFERENCE_YEARS))


@lru_cache(maxsize=4_096)
def find_affected_starts(trigger: CronTrigger, time_zone: str) -> tuple[AffectedStart, ...]:
    """Return a start of `trigger` that `time_zone` skips in some year, and one that it repeats, if there are any."""
    starts_by_direction: dict[bool, AffectedStart] = {}
    for change in _list_reference_changes(time_zone):
        span = change.affected_span
        if change.is_forward not in starts_by_direction and (time := next(iter_cron_starts(trigger, [span]), None)):
            local_time = time + span.offset
            start = AffectedStart(change.is_forward, local_time % SECONDS_PER_DAY // 60, to_utc_date(local_time).month)
            starts_by_direction[change.is_forward] = start
    return tuple(sorted(starts_by_direction.values(), reverse=True))
