"""Time zone names, and the instants at which a zone's UTC offset changes."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import date, datetime, tzinfo
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from daglens.resolver.problems import ProblemCollector, quote_code

#: Assumed for a server whose zone is not set.
DEFAULT_TIME_ZONE = "UTC"
SECONDS_PER_DAY = 86_400
MINUTES_PER_DAY = 1_440

_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
#: No zone changes its offset and changes it back within this time.
_PROBE_SECONDS = 5 * SECONDS_PER_DAY


class OffsetSpan(NamedTuple):
    """The Unix times from `start` to just before `end`, in which a zone is `offset` seconds ahead of UTC."""

    start: int
    end: int
    offset: int


@cache
def list_time_zone_names() -> dict[str, None]:
    """Return the IANA time zone names, as an ordered set. `zoneinfo.available_timezones` would open every zone file."""
    from pkgutil import get_data

    return dict.fromkeys(sorted((get_data("tzdata", "zones") or b"").decode().split()))


def is_time_zone(name: str) -> bool:
    """Return True if `name` is an IANA time zone name, in its exact case."""
    return name == DEFAULT_TIME_ZONE or name in list_time_zone_names()


def suggest_time_zone(name: str, collector: ProblemCollector) -> str:
    """Return a hint for the unknown time zone `name`."""
    return collector.suggest(name, list_time_zone_names(), "Use a name such as `Europe/Paris`.")


def describe_unknown_time_zone(name: str) -> str:
    """Return the error message, with a hint, for a `name` that is not a time zone."""
    return f"{quote_code(name)} is not a time zone. {suggest_time_zone(name, ProblemCollector())}"


@cache
def get_time_zone(name: str) -> tzinfo:
    """Return the zone `name`, for which `is_time_zone` must be true."""
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)


def to_datetime(unix_time: int, time_zone: str = "UTC") -> datetime:
    """Return `unix_time` as an aware datetime in `time_zone`."""
    return datetime.fromtimestamp(unix_time, get_time_zone(time_zone))


def to_utc_midnight(day: date) -> int:
    """Return the Unix time at which `day` starts in UTC."""
    return (day.toordinal() - _EPOCH_ORDINAL) * SECONDS_PER_DAY


def to_utc_date(unix_time: int) -> date:
    """Return the date of `unix_time` in UTC."""
    return date.fromordinal(_EPOCH_ORDINAL + unix_time // SECONDS_PER_DAY)


def get_utc_offset(time_zone: str, unix_time: int) -> int:
    """Return the seconds that `time_zone` is ahead of UTC at `unix_time`."""
    offset = to_datetime(unix_time, time_zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0


@lru_cache(maxsize=16_384)
def list_offset_changes(time_zone: str, year: int) -> tuple[int, ...]:
    """Return each Unix time in the UTC `year` at which `time_zone` has another offset than a second before."""
    first, last = (to_utc_midnight(date(number, 1, 1)) - 1 for number in (year, year + 1))
    probes = [(time, get_utc_offset(time_zone, time)) for time in (*range(first, last, _PROBE_SECONDS), last)]
    return tuple(
        _find_offset_change(time_zone, range(start, end + 1), start_offset)
        for (start, start_offset), (end, end_offset) in pairwise(probes)
        if start_offset != end_offset
    )


def _find_offset_change(time_zone: str, times: range, old_offset: int) -> int:
    return times[bisect_left(times, True, key=lambda time: get_utc_offset(time_zone, time) != old_offset)]


def iter_offset_spans(time_zone: str, start: int, end: int) -> Iterator[OffsetSpan]:
    """Split the Unix times from `start` to just before `end` at each offset change of `time_zone`, and at each year."""
    while start < end:
        year = to_utc_date(start).year
        next_change = next((time for time in list_offset_changes(time_zone, year) if time > start), end)
        span_end = min(next_change, to_utc_midnight(date(year + 1, 1, 1)), end)
        yield OffsetSpan(start, span_end, get_utc_offset(time_zone, start))
        start = span_end
