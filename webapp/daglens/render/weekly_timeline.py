"""Timelines without dates, for static pages. They draw what repeats every week, so they never go out of date."""

import calendar
from collections import defaultdict
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

from daglens.analysis.schedule.minute_sets import build_start_minutes
from daglens.analysis.schedule.time_zones import SECONDS_PER_DAY
from daglens.resolver.schedules import EVERY_DATE, IntervalTrigger, OneTimeTrigger, Trigger

from .schedule_summary import ScheduleSummary
from .timeline import Timeline, build_timeline
from .timeline_period import AxisTick, TimelinePeriod

#: Mondays of two weeks without a clock change, of which one has daylight saving time in each zone that uses it.
_JANUARY_MONDAY, _JULY_MONDAY = date(2030, 1, 14), date(2030, 7, 15)
_DAYS_PER_WEEK = 7


class _UndatedPeriod(TimelinePeriod):
    """A period whose axis has weekdays instead of dates."""

    def list_ticks(self) -> list[AxisTick]:
        return [AxisTick(tick.minute, f"{tick.day:%a}") if tick.day else tick for tick in super().list_ticks()]


def build_weekly_timelines(summaries: list[ScheduleSummary], time_zone: str) -> dict[str, Timeline]:
    """Return the timelines of the weekly triggers of `summaries` by label, on a server in `time_zone`.

    Equal days share one timeline, such as one for Monday to Friday. The whole week follows, unless all days are
    equal. A timeline without rows is omitted.
    """
    summaries = [
        summary._replace(triggers=tuple(filter(is_weekly_trigger, summary.triggers)))
        for summary in summaries
        if summary.triggers
    ]
    timelines: dict[object, Timeline] = {}
    weekdays: defaultdict[object, list[int]] = defaultdict(list)
    for weekday in range(_DAYS_PER_WEEK):
        period = _UndatedPeriod.from_day(_JANUARY_MONDAY + timedelta(days=weekday), time_zone, is_week=False)
        timeline = build_timeline(summaries, period, time_zone)
        key = tuple((row.summary.workflow, row.track.starts, row.track.running) for row in timeline.rows)
        timelines.setdefault(key, timeline)
        weekdays[key].append(weekday)
    timelines_by_label = {_format_weekdays(weekdays[key]): timeline for key, timeline in timelines.items() if key}
    if len(timelines) > 1:
        week = _UndatedPeriod.from_day(_JANUARY_MONDAY, time_zone, is_week=True)
        timelines_by_label["Week"] = build_timeline(summaries, week, time_zone)
    return timelines_by_label


def is_weekly_trigger(trigger: Trigger) -> bool:
    """Return True if `trigger` fires at the same times in every week, apart from clock changes."""
    if isinstance(trigger, OneTimeTrigger):
        return False
    if isinstance(trigger, IntervalTrigger) and _DAYS_PER_WEEK * SECONDS_PER_DAY % trigger.period_seconds:
        return False
    rule = trigger.date_rule
    ignores_days = rule.accepts_either_day_field and rule.weekdays == EVERY_DATE.weekdays
    return rule.calendar is None and rule.months == EVERY_DATE.months and (ignores_days or rule.days == EVERY_DATE.days)


class TimelineNotes(NamedTuple):
    """How the weekly timelines fall short of a schedule."""

    has_undrawn_starts: bool
    #: True if the drawn local times are those of January, and differ in July.
    has_seasonal_times: bool


def build_timeline_notes(summary: ScheduleSummary, time_zone: str) -> TimelineNotes:
    """Return what the timelines for a server in `time_zone` do not show of `summary`."""
    triggers = list(filter(is_weekly_trigger, summary.triggers))
    weeks = (TimelinePeriod.from_day(day, time_zone, is_week=True) for day in (_JANUARY_MONDAY, _JULY_MONDAY))
    start_minutes = {build_start_minutes(triggers, time_zone, week.start, week.end) for week in weeks}
    return TimelineNotes(len(triggers) < len(summary.triggers), len(start_minutes) > 1)


def _format_weekdays(weekdays: list[int]) -> str:
    """Return the ascending `weekdays`, which count from 0 for Monday, as a list of names and ranges."""
    if len(weekdays) == _DAYS_PER_WEEK:
        return "Every day"
    ranges = []
    for _, pairs in groupby(enumerate(weekdays), key=lambda pair: pair[1] - pair[0]):
        names = [calendar.day_abbr[weekday] for _, weekday in pairs]
        ranges.append(f"{names[0]}–{names[-1]}" if len(names) > 1 else names[0])
    return ", ".join(ranges)
