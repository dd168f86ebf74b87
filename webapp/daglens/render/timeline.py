"""The view model of a day's or a week's timeline. It needs no request, so an export can render it too.

Positions are real minutes since the start of the period, so a day with a clock change is shorter or longer.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache, partial, reduce
from itertools import islice
from operator import or_
from typing import NamedTuple

from daglens.analysis.schedule.minute_sets import (
    build_start_minutes,
    clip_minutes,
    close_gaps,
    count_by_minute,
    extend_minutes,
    list_minute_ranges,
    list_minutes,
)
from daglens.analysis.schedule.time_zones import MINUTES_PER_DAY
from daglens.resolver.schedules import Trigger

from .schedule_summary import ScheduleSummary
from .timeline_period import TimelinePeriod

#: Starts that are at most this fraction of the period apart are drawn as one band.
_BAND_GAP_FRACTION = 1 / 240
_MIN_BAND_START_COUNT = 4
#: The length of the mark that follows the start of an unbounded run, as a fraction of the period.
_OPEN_END_FRACTION = 1 / 48
#: A run that started longer before the period than this is not drawn.
_MAX_LOOKBACK_MINUTES = 62 * MINUTES_PER_DAY
_STRIP_COLUMN_COUNT = 336
_MAX_PILE_UPS = 3
_MAX_PILE_UP_CANDIDATES = 200
_MIN_PILE_UP_START_COUNT = 3
_MAX_LISTED_STARTS = 4


class TimelineTrack(NamedTuple):
    """The minutes in which one schedule starts and can be running, as sets of minutes and as SVG path data.

    `bands` are the stretches of frequent starts, which `start_path` and `run_path` leave out. In each path x is in
    minutes and y is from 0 to 2. `description` lists the starts in words.
    """

    starts: int
    running: int
    bands: int
    start_path: str
    run_path: str
    band_path: str
    description: str


class TimelineRow(NamedTuple):
    """One workflow that starts or can be running in the period."""

    summary: ScheduleSummary
    track: TimelineTrack


class PileUp(NamedTuple):
    """A `minute` in which the workflows of `rows` all start."""

    minute: int
    rows: list[TimelineRow]


class ConcurrencyStrip(NamedTuple):
    """How many workflows start and can be running over the period, as SVG path data with y from 0 to -`peak`."""

    peak: int
    peak_minute: int
    start_path: str
    running_path: str


class Timeline(NamedTuple):
    """The `rows` of `period`, by their first start, and the scheduled workflows that have nothing to draw in it.

    `longest_gap` has the bounds of the longest time in which no run can be active, apart from bands and from
    workflows that never pause.
    """

    period: TimelinePeriod
    rows: list[TimelineRow]
    omitted: list[ScheduleSummary]
    strip: ConcurrencyStrip
    pile_ups: list[PileUp]
    longest_gap: tuple[int, int] | None

    @property
    def has_background_rows(self) -> bool:
        """True if `longest_gap` disregards a part of some row."""
        return any(_get_background_minutes(row.track, self.period) for row in self.rows)

    def list_rows_at(self, minutes: Iterable[int]) -> list[TimelineRow]:
        """Return the rows that start or can be running in one of `minutes`."""
        minute_set = sum(1 << minute for minute in set(minutes))
        return [row for row in self.rows if row.track.running & minute_set]


def build_timeline(summaries: Iterable[ScheduleSummary], period: TimelinePeriod, server_time_zone: str) -> Timeline:
    """Return the timeline of `summaries` on a server in `server_time_zone`.

    An unbounded run, or one without a known worst case, counts as running only in the minute of its start.
    """
    build_track = cache(partial(_build_track, period, server_time_zone))
    rows, omitted = [], []
    for summary in summaries:
        if summary.entry_count:
            run_length = max(math.ceil(min((summary.max_seconds or 0) / 60, _MAX_LOOKBACK_MINUTES)), 1)
            track = build_track(summary.triggers, run_length, summary.is_unbounded)
            if track.running:
                rows.append(TimelineRow(summary, track))
            else:
                omitted.append(summary)
    rows.sort(key=lambda row: (not row.track.bands, (row.track.starts & -row.track.starts).bit_length()))
    start_counts = count_by_minute((row.track.starts for row in rows), period.minute_count)
    running_counts = count_by_minute((row.track.running for row in rows), period.minute_count)
    return Timeline(
        period,
        rows,
        omitted,
        _build_strip(start_counts, running_counts),
        list(islice(_iter_pile_ups(rows, period), _MAX_PILE_UPS)),
        _find_longest_gap(rows, period),
    )


def _build_track(
    period: TimelinePeriod, server_time_zone: str, triggers: tuple[Trigger, ...], run_length: int, is_unbounded: bool
) -> TimelineTrack:
    """Return the track of `triggers` with runs of `run_length` minutes, including those that started earlier."""
    length, lookback = period.minute_count, run_length - 1
    all_starts = build_start_minutes(triggers, server_time_zone, period.start - lookback * 60, period.end)
    starts = all_starts >> lookback
    running = clip_minutes(extend_minutes(all_starts, run_length) >> lookback, length)
    bands = _find_bands(starts, length)
    drawn_runs = running
    if is_unbounded:
        drawn_runs = clip_minutes(extend_minutes(starts & ~bands, round(length * _OPEN_END_FRACTION)), length)
    paths = _draw_starts(starts & ~bands), _draw_ranges(drawn_runs & ~bands), _draw_ranges(bands)
    return TimelineTrack(starts, running, bands, *paths, _describe_starts(starts, period))


def _find_bands(starts: int, length: int) -> int:
    """Return the minutes of each stretch of `starts` that are too close to draw one by one, with its last interval."""
    bands = 0
    closed = close_gaps(starts, round(length * _BAND_GAP_FRACTION))
    if closed == starts and not starts & starts >> 1:
        return 0
    for first, end in list_minute_ranges(closed):
        start_count = clip_minutes(starts >> first, end - first).bit_count()
        if start_count >= _MIN_BAND_START_COUNT:
            interval = (end - 1 - first) // (start_count - 1)
            bands |= ((1 << end - 1 - first + interval) - 1) << first
    return clip_minutes(bands, length)


def _draw_starts(minutes: int) -> str:
    return "".join([f"M{minute} 0v2" for minute in list_minutes(minutes)])


def _draw_ranges(minutes: int) -> str:
    return "".join([f"M{first} 1H{end}" for first, end in list_minute_ranges(minutes)])


def _describe_starts(starts: int, period: TimelinePeriod) -> str:
    if not starts:
        return "No start, but an earlier run can still be active"
    if starts.bit_count() <= _MAX_LISTED_STARTS:
        return f"Starts at {', '.join(map(period.format_minute, list_minutes(starts)))}"
    first, last = (period.format_minute(minutes.bit_length() - 1) for minutes in (starts & -starts, starts))
    return f"Starts at {starts.bit_count():,} times, from {first} to {last}"


def _build_strip(start_counts: list[int], running_counts: list[int]) -> ConcurrencyStrip:
    peak = max(running_counts)
    return ConcurrencyStrip(peak, running_counts.index(peak), _draw_counts(start_counts), _draw_counts(running_counts))


def _draw_counts(counts: list[int]) -> str:
    """Return the outline of columns that are each as high as the greatest of their `counts`."""
    width = math.ceil(len(counts) / _STRIP_COLUMN_COUNT)
    columns = (
        f"V{-max(counts[first : first + width])}H{min(first + width, len(counts))}"
        for first in range(0, len(counts), width)
    )
    return f"M0 0{''.join(columns)}V0Z"


def _iter_pile_ups(rows: list[TimelineRow], period: TimelinePeriod) -> Iterator[PileUp]:
    """Yield the minutes with the most starts, each at another time of day and with another set of workflows.

    A band starts with everything else, so it is listed in a pile-up but does not make one.
    """
    sparse_starts = [row.track.starts & ~row.track.bands for row in rows]
    counts = count_by_minute(sparse_starts, period.minute_count)
    minutes = [minute for minute, count in enumerate(counts) if count >= _MIN_PILE_UP_START_COUNT]
    seen_keys: set[object] = set()
    for minute in sorted(minutes, key=counts.__getitem__, reverse=True)[:_MAX_PILE_UP_CANDIDATES]:
        time_of_day = period.get_datetime(minute).time()
        if time_of_day in seen_keys:
            continue
        row_indexes = tuple(index for index, starts in enumerate(sparse_starts) if starts >> minute & 1)
        if row_indexes not in seen_keys:
            starting_rows = [row for row in rows if row.track.starts >> minute & 1]
            yield PileUp(minute, sorted(starting_rows, key=lambda row: bool(row.track.bands)))
        seen_keys |= {time_of_day, row_indexes}


def _get_background_minutes(track: TimelineTrack, period: TimelinePeriod) -> int:
    """Return the minutes of `track` that would hide every gap: its bands, or all of them if it never pauses."""
    return track.running if track.running.bit_count() == period.minute_count else track.bands


def _find_longest_gap(rows: list[TimelineRow], period: TimelinePeriod) -> tuple[int, int] | None:
    running = reduce(or_, (track.running & ~_get_background_minutes(track, period) for _, track in rows), 0)
    gaps = list_minute_ranges(clip_minutes(~running, period.minute_count)) if running else []
    return max(gaps, key=lambda gap: gap[1] - gap[0], default=None)
