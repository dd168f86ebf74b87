"""Describes triggers in English.

cron-descriptor reads `*/45` as "every 45 minutes", and two day fields as if both had to match. So it gets one part at
a time, rewritten from the numbers that match.
"""

from collections.abc import Collection, Iterable
from datetime import date
from functools import lru_cache
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

from daglens.resolver.explanation import format_duration
from daglens.resolver.schedules import CronTrigger, DateRule, IntervalTrigger, OneTimeTrigger, ScheduleEntry, Trigger

from .cron import RANGES_BY_FIELD
from .starts import list_minutes_of_day

if TYPE_CHECKING:
    from cron_descriptor import ExpressionDescriptor

MONTH_NAMES = "January February March April May June July August September October November December".split()

_MAX_LISTED_TIMES = 6
_LEAP_YEAR = 2028
_ORDINAL_SUFFIXES = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd"}


def describe_entry(entry: ScheduleEntry) -> str:
    """Return a phrase such as "At 06:00, Monday through Friday". Text from the files is between backticks."""
    phrases = [describe_trigger(entry.trigger) if entry.trigger else "", entry.note]
    return ", ".join(filter(None, phrases))


def describe_trigger(trigger: Trigger) -> str:
    """Return a phrase for when `trigger` fires. It names the time zone, unless that is the server's."""
    match trigger:
        case OneTimeTrigger(moment):
            return f"Once, on {moment:%Y-%m-%d at %H:%M %Z}"
        case IntervalTrigger(period_seconds, date_rule):
            return f"Every {format_duration(period_seconds)}{_describe_business_days(date_rule)}"
        case CronTrigger():
            return _describe_cron(trigger)


def format_time_of_day(minute_of_day: int) -> str:
    """Return the minutes since midnight as `HH:MM`."""
    return f"{minute_of_day // 60:02}:{minute_of_day % 60:02}"


@lru_cache(maxsize=4_096)
def _describe_cron(trigger: CronTrigger) -> str:
    rule = trigger.date_rule
    cron_rule = rule._replace(calendar=None, business_day_numbers=())
    has_dates = any(cron_rule.list_dates(_LEAP_YEAR, month) for month in rule.months)
    if not (trigger.seconds and trigger.minutes and trigger.hours and has_dates):
        return "Never: no date and time matches"
    times = _describe_times(trigger)
    dates = _describe_dates(rule) or (" every day" if _has_few_times(trigger) else "")
    return times + dates + (f" ({trigger.time_zone})" if trigger.time_zone else "")


def _has_few_times(trigger: CronTrigger) -> bool:
    return trigger.seconds == (0,) and len(trigger.minutes) * len(trigger.hours) <= _MAX_LISTED_TIMES


def _describe_times(trigger: CronTrigger) -> str:
    """Return a capitalized phrase for the times of day."""
    seconds, minutes, hours = trigger.seconds, trigger.minutes, trigger.hours
    if _has_few_times(trigger):
        return f"At {_join_words(map(format_time_of_day, list_minutes_of_day(hours, minutes)))}"
    minute_field, hour_field = _format_field("minutes", minutes), _format_field("hours", hours)
    if seconds == (0,) and len(minutes) <= _MAX_LISTED_TIMES and not minute_field.startswith("*"):
        return _describe_hourly_times(minutes, hours)
    if hour_field.startswith("*/"):  # "Every 5 minutes, every 2 hours" does not say which hours.
        hour_field = ",".join(_list_ranges(hours))
    second_field = "" if seconds == (0,) else _format_field("seconds", seconds)
    return str(_create_descriptor(f"{second_field} {minute_field} {hour_field} * * *".strip()).get_description())


def _describe_hourly_times(minutes: tuple[int, ...], hours: tuple[int, ...]) -> str:
    """Return a phrase for a few `minutes` in each of many `hours`, which cron-descriptor words as "0 minutes past"."""
    at_minutes = f" at {_join_words(f':{minute:02}' for minute in minutes)}"
    steps = {later - earlier for earlier, later in pairwise(hours)}
    if len(steps) != 1:
        return f"In the hours {_join_words(_list_ranges(hours))},{at_minutes}".replace("-", "–")
    [step] = steps
    period = "Every hour" if step == 1 else f"Every {step} hours"
    if _format_field("hours", hours).startswith("*"):
        return period if minutes == (0,) else period + at_minutes
    first, last = (format_time_of_day(minute) for minute in (hours[0] * 60 + minutes[0], hours[-1] * 60 + minutes[-1]))
    return f"{period}{at_minutes if len(minutes) > 1 else ''} from {first} to {last}"


@lru_cache(maxsize=1_024)
def _describe_dates(rule: DateRule) -> str:
    """Return the restrictions of `rule`, each after a comma, or "" if it matches every date."""
    days, months, weekdays = (_format_field(name, getattr(rule, name)) for name in ("days", "months", "weekdays"))
    if rule.accepts_either_day_field and "*" in (days, weekdays):
        days = weekdays = "*"
    phrases = []
    if days != "*":
        phrases.append(_create_descriptor(f"* * {days} * *").get_day_of_month_description())
    if weekdays != "*":
        phrase = _create_descriptor(f"* * * * {weekdays}").get_day_of_week_description()
        weekday_names = phrase.removeprefix(", ").removeprefix("only ").removeprefix("on ")
        phrases.append(f", and also on {weekday_names}" if phrases else phrase.replace("only on", "on"))
    if months != "*":
        phrases.append(_create_descriptor(f"* * * {months} *").get_month_description())
    return "".join(phrases) + _describe_business_days(rule)


def _describe_business_days(rule: DateRule) -> str:
    if not rule.calendar:
        return ""
    calendar = f"calendar `{rule.calendar.name}`"
    if rule.calendar.last_date != date.max:
        calendar += f", known through {rule.calendar.last_date}"
    if rule.business_day_numbers:
        numbers = sorted(rule.business_day_numbers, key=lambda number: (number < 0, number))
        return f", on the {_join_words(map(_format_ordinal, numbers))} business day of the month ({calendar})"
    return f", on business days ({calendar})"


def _format_ordinal(number: int) -> str:
    """Return "3rd" for 3, "last" for -1 and "2nd last" for -2."""
    if number < 0:
        return "last" if number == -1 else f"{_format_ordinal(-number)} last"
    return f"{number}{_ORDINAL_SUFFIXES.get(number, 'th')}"


def _format_field(field_name: str, numbers: Collection[int]) -> str:
    """Return a cron field for `numbers`. It has a step only if that is also the interval at the wrap-around."""
    field_range = RANGES_BY_FIELD[field_name]
    if len(numbers) == len(field_range):
        return "*"
    step, remainder = divmod(len(field_range), len(numbers) or 1)
    is_time_field = field_name in ("seconds", "minutes", "hours")
    if is_time_field and len(numbers) > 1 and not remainder and sorted(numbers) == list(field_range[::step]):
        return f"*/{step}"
    return ",".join(_list_ranges(numbers))


def _list_ranges(numbers: Collection[int]) -> list[str]:
    """Return `numbers` in ascending order, with each run of three or more as `first-last`."""
    terms = []
    for _, pairs in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in pairs]
        terms += [f"{run[0]}-{run[-1]}"] if len(run) > 2 else run
    return terms


def _join_words(words: Iterable[str]) -> str:
    *leading_words, last_word = words
    return f"{', '.join(leading_words)} and {last_word}" if leading_words else last_word


@lru_cache(maxsize=1_024)
def _create_descriptor(expression: str) -> "ExpressionDescriptor":
    from cron_descriptor import ExpressionDescriptor, Options

    options = Options(use_24hour_time_format=True, locale_code="en_US", six_field_expression_has_seconds=True)
    return ExpressionDescriptor(expression, options)
