"""Sets of minutes as the bits of an integer, so that a dense schedule costs no more than a sparse one.

Bit 0 is the first minute of a period.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate, repeat

from daglens.resolver.schedules import CronTrigger, IntervalTrigger, OneTimeTrigger, Trigger

from .starts import iter_interval_ranges, iter_midnights, iter_trigger_starts
from .time_zones import iter_offset_spans


def build_start_minutes(triggers: Iterable[Trigger], server_time_zone: str, start: int, end: int) -> int:
    """Return the minutes from the Unix time `start` to just before `end` in which one of `triggers` fires."""
    minutes = 0
    for trigger in triggers:
        match trigger:
            case CronTrigger():
                minutes |= _build_cron_minutes(trigger, trigger.time_zone or server_time_zone, start, end)
            case IntervalTrigger():
                for times in filter(None, iter_interval_ranges(trigger, server_time_zone, start, end)):
                    gap = "0" * (min(times.step, end - start) // 60 - 1)
                    minutes |= int(gap.join("1" * len(times)), 2) << (times.start - start) // 60
            case OneTimeTrigger():
                minutes |= sum(1 << (time - start) // 60 for time in iter_trigger_starts(trigger, "", start, end))
    return minutes


def _build_cron_minutes(trigger: CronTrigger, time_zone: str, start: int, end: int) -> int:
    day_minutes = _build_day_minutes(trigger.hours, trigger.minutes) if trigger.seconds else 0
    minutes = 0
    for span in iter_offset_spans(time_zone, start, end):
        span_minutes = 0
        for midnight in iter_midnights(trigger.date_rule, span):
            shift = (midnight - span.start) // 60
            span_minutes |= day_minutes << shift if shift >= 0 else day_minutes >> -shift
        minutes |= clip_minutes(span_minutes, (span.end - span.start) // 60) << (span.start - start) // 60
    return minutes


@lru_cache(maxsize=1_024)
def _build_day_minutes(hours: tuple[int, ...], minutes: tuple[int, ...]) -> int:
    hour_minutes = sum(1 << minute for minute in minutes)
    return sum(hour_minutes << hour * 60 for hour in hours)


def clip_minutes(minutes: int, length: int) -> int:
    """Return those of `minutes` that are below `length`."""
    return minutes & ((1 << length) - 1)


def extend_minutes(minutes: int, length: int) -> int:
    """Return the minutes covered by a run of `length` minutes that starts in each of `minutes`."""
    covered_length = 1
    while covered_length < length:
        shift = min(covered_length, length - covered_length)
        minutes |= minutes << shift
        covered_length += shift
    return minutes


def close_gaps(minutes: int, max_gap_length: int) -> int:
    """Return `minutes` with each gap of at most `max_gap_length` between two of them filled."""
    extended = extend_minutes(minutes, max_gap_length + 1)
    all_minutes = (1 << extended.bit_length() + 1) - 1
    return all_minutes & ~(extend_minutes(all_minutes ^ extended, max_gap_length + 1) >> max_gap_length)


def list_minute_ranges(minutes: int) -> list[tuple[int, int]]:
    """Return the first minute, and the minute after the last, of each run of consecutive `minutes`."""
    # `str.find` skips long runs of zeros many times faster than a regular expression does.
    bits = f"0{minutes:b}"[::-1]
    ranges = []
    end = 0
    while (first := bits.find("1", end)) >= 0:
        end = bits.find("0", first)
        ranges.append((first, end))
    return ranges


def list_minutes(minutes: int) -> list[int]:
    """Return each of `minutes`, in ascending order."""
    gaps = f"{minutes:b}"[::-1].split("1")[:-1]
    return [index + zero_count for index, zero_count in enumerate(accumulate(map(len, gaps)))]


def count_by_minute(minute_sets: Iterable[int], length: int) -> list[int]:
    """Return how many of `minute_sets` contain each minute below `length`. They must contain no other."""
    # A binary counter for every minute at once: `digits[n]` has bit n of each count.
    digits = [0]
    for carry in minute_sets:
        for index, digit in enumerate(digits):
            digits[index], carry = digit ^ carry, digit & carry
        if carry:
            digits.append(carry)
    rows = [f"{digit:0{length}b}"[::-1] for digit in reversed(digits)]
    return list(map(int, map("".join, zip(*rows, strict=True)), repeat(2)))
