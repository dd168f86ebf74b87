"""The engine-neutral model of what starts a workflow. `analysis/schedule/` computes times from it."""

from calendar import monthrange
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

from .values import Value


class BusinessCalendar(NamedTuple):
    """A set of business days. `weekdays` counts from 0 for Sunday. Dates after `last_date` are unknown."""

    name: str
    weekdays: frozenset[int] = frozenset(range(1, 6))
    holidays: frozenset[date] = frozenset()
    extra_days: frozenset[date] = frozenset()
    last_date: date = date.max

    def is_business_day(self, day: date) -> bool:
        """Return True if `day` is known to be a business day."""
        is_regular = day.isoweekday() % 7 in self.weekdays and day not in self.holidays
        return day <= self.last_date and (is_regular or day in self.extra_days)

    def list_business_days(self, year: int, month: int, numbers: tuple[int, ...]) -> set[int]:
        """Return the business days of one month: all, or those at the 1-based or negative positions `numbers`."""
        days = [day for day in range(1, monthrange(year, month)[1] + 1) if self.is_business_day(date(year, month, day))]
        if not numbers:
            return set(days)
        if date(year, month, monthrange(year, month)[1]) > self.last_date:  # The month's last business day is unknown.
            numbers = tuple(number for number in numbers if number > 0)
        return {day for index, day in enumerate(days) if index + 1 in numbers or index - len(days) in numbers}


class DateRule(NamedTuple):
    """The local dates on which a cron expression fires. `weekdays` counts from 0 for Sunday.

    A date must be in `days` and in `weekdays`, or in only one of them if `accepts_either_day_field`. With a `calendar`
    it must also be a business day, at one of the 1-based `business_day_numbers` of its month if there are any. A
    negative number counts from the end.
    """

    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]
    accepts_either_day_field: bool = False
    calendar: BusinessCalendar | None = None
    business_day_numbers: tuple[int, ...] = ()

    def list_dates(self, year: int, month: int) -> tuple[date, ...]:
        """Return the matching dates of one month, in ascending order."""
        return _list_dates(self, year, month) if month in self.months else ()


EVERY_DATE = DateRule(frozenset(range(1, 32)), frozenset(range(1, 13)), frozenset(range(7)))


@lru_cache(maxsize=4_096)
def _list_dates(rule: DateRule, year: int, month: int) -> tuple[date, ...]:
    first_weekday, day_count = monthrange(year, month)  # It counts from 0 for Monday.
    weekday_days = {
        day for weekday in rule.weekdays for day in range((weekday - first_weekday - 1) % 7 + 1, day_count + 1, 7)
    }
    days = rule.days | weekday_days if rule.accepts_either_day_field else rule.days & weekday_days
    if rule.calendar:
        days &= rule.calendar.list_business_days(year, month, rule.business_day_numbers)
    return tuple(date(year, month, day) for day in sorted(days) if day <= day_count)


class CronTrigger(NamedTuple):
    """Fires at each instant whose local time matches, in `time_zone` or else in the server's zone.

    So a time that a clock change skips does not fire, and one that it repeats fires twice. The tuples are ascending.
    """

    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    date_rule: DateRule
    time_zone: str | None = None


class IntervalTrigger(NamedTuple):
    """Fires at each Unix time that is a multiple of `period_seconds`, which is a whole number of minutes.

    `date_rule` restricts it to some dates in the server's zone.
    """

    period_seconds: int
    date_rule: DateRule = EVERY_DATE


class OneTimeTrigger(NamedTuple):
    """Fires once, at the aware datetime `moment`."""

    moment: datetime


Trigger = CronTrigger | IntervalTrigger | OneTimeTrigger


class ScheduleEntry(NamedTuple):
    """One way in which runs start. `value` is its setting, and `trigger` is None if it has no computable times.

    `note` is a phrase for the user. It replaces the description of an entry without a `trigger`. With one, it names a
    condition that the files do not decide, so the times are unknown too.
    """

    value: Value
    trigger: Trigger | None = None
    note: str = ""


class Schedule(NamedTuple):
    """Everything that starts a workflow, except a person or a call.

    `inactive_reason` is a phrase that says why no entry starts a run, or is empty.
    """

    entries: tuple[ScheduleEntry, ...] = ()
    inactive_reason: str = ""

    @property
    def active_entries(self) -> list[ScheduleEntry]:
        """The entries that start runs at known times."""
        return [entry for entry in self.entries if entry.trigger and not entry.note and not self.inactive_reason]

    @property
    def triggers(self) -> tuple[Trigger, ...]:
        """The distinct triggers of `active_entries`."""
        return tuple(dict.fromkeys(entry.trigger for entry in self.active_entries if entry.trigger))

    @property
    def has_unknown_times(self) -> bool:
        """True if runs can start at times that the files do not determine."""
        return not self.inactive_reason and any(entry.note for entry in self.entries)
