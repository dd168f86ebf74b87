"""The day or the week that a timeline shows, and its time axis."""

from datetime import date, datetime, time, timedelta
from typing import NamedTuple, Self

from daglens.analysis.schedule.clock_changes import iter_clock_changes
from daglens.analysis.schedule.time_zones import get_time_zone, to_datetime
from daglens.resolver.explanation import format_duration

#: The years that a timeline can show. Before them, some UTC offsets were not whole minutes.
TIMELINE_YEARS = range(1980, 3000)

_DAYS_PER_WEEK = 7
_HOURS_PER_LABEL = 3
_HOURS_PER_WEEK_TICK = 6


class AxisTick(NamedTuple):
    """A grid line at `minute`. It is a major one if it has a `label`. In a week, `day` is the date that it starts."""

    minute: int
    label: str = ""
    day: date | None = None


class TimelinePeriod(NamedTuple):
    """`day_count` local days in `time_zone` from `first_day`: the Unix times from `start` to just before `end`."""

    first_day: date
    day_count: int
    time_zone: str
    start: int
    end: int

    @classmethod
    def from_day(cls, day: date, time_zone: str, *, is_week: bool) -> Self:
        """Return the period of `day`, or of its week from Monday if `is_week`."""
        first_day = day - timedelta(days=day.weekday()) if is_week else day
        day_count = _DAYS_PER_WEEK if is_week else 1
        start, end = (_get_day_start(first_day + timedelta(days=offset), time_zone) for offset in (0, day_count))
        # A zone that crosses the date line omits a whole date.
        return cls(first_day, day_count, time_zone, start, max(end, start + 60))

    @property
    def is_week(self) -> bool:
        """True for a week, and False for a day."""
        return self.day_count > 1

    @property
    def minute_count(self) -> int:
        """The length in real minutes."""
        return (self.end - self.start) // 60

    @property
    def title(self) -> str:
        """The date, or the range of dates, in words."""
        last_day = self.first_day + timedelta(days=self.day_count - 1)
        if self.is_week:
            return f"{self.first_day.day} {self.first_day:%b} – {last_day.day} {last_day:%b %Y}"
        return f"{last_day:%A} {last_day.day} {last_day:%B %Y}"

    def get_datetime(self, minute: int) -> datetime:
        """Return the local time `minute` minutes after the start."""
        return to_datetime(self.start + minute * 60, self.time_zone)

    def find_minute(self, unix_time: int) -> int | None:
        """Return the minutes from the start to `unix_time`, or None if it is outside the period."""
        return (unix_time - self.start) // 60 if self.start <= unix_time < self.end else None

    def list_minutes_at(self, time_of_day: time) -> list[int]:
        """Return the minutes of the first day with the local time `time_of_day`: none or two at a clock change."""
        moment = datetime.combine(self.first_day, time_of_day, get_time_zone(self.time_zone))
        minutes = {(int(moment.replace(fold=fold).timestamp()) - self.start) // 60 for fold in (0, 1)}
        minutes &= set(range(self.minute_count))
        return sorted(minute for minute in minutes if self.get_datetime(minute).time() == time_of_day)

    def format_minute(self, minute: int) -> str:
        """Return the local time at `minute`: with the weekday in a week, and with the zone if it occurs twice."""
        moment = self.get_datetime(minute)
        is_repeated = moment.utcoffset() != moment.replace(fold=1 - moment.fold).utcoffset()
        return moment.strftime(f"{'%a ' if self.is_week else ''}%H:%M{' %Z' if is_repeated else ''}")

    def list_ticks(self) -> list[AxisTick]:
        """Return the grid lines: each hour of a day, or each day of a week and its quarters."""
        ticks = []
        last_day = None
        for minute in range(0, self.minute_count, 30):
            moment = self.get_datetime(minute)
            if self.is_week and moment.date() != last_day:
                last_day = moment.date()
                ticks.append(AxisTick(minute, f"{moment:%a} {moment.day}", last_day))
            elif moment.minute == 0 and not self.is_week:
                is_labelled = moment.hour % _HOURS_PER_LABEL == 0 and not moment.fold
                ticks.append(AxisTick(minute, f"{moment:%H:%M}" if is_labelled else ""))
            elif moment.minute == 0 and moment.hour % _HOURS_PER_WEEK_TICK == 0:
                ticks.append(AxisTick(minute))
        return ticks

    def describe_clock_changes(self) -> list[str]:
        """Return a sentence for each clock change within the period."""
        sentences = []
        for change in iter_clock_changes(self.time_zone, range(self.first_day.year - 1, self.first_day.year + 2)):
            if self.start <= change.time < self.end:
                old_time, new_time = (to_datetime(change.time + offset) for offset in change[1:])
                direction, effect = ("forward", "does not exist") if change.is_forward else ("back", "occurs twice")
                amount = format_duration(abs(change.new_offset - change.old_offset))
                sentences.append(
                    f"On {new_time:%A} the clocks go {direction} from {old_time:%H:%M} to {new_time:%H:%M}, "
                    f"so that {amount} {effect}."
                )
        return sentences


def _get_day_start(day: date, time_zone: str) -> int:
    """Return the Unix time at which `day` starts, which is after a clock change that skips its midnight."""
    return int(datetime.combine(day, time(), get_time_zone(time_zone)).timestamp())
