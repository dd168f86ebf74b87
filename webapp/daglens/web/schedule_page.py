"""The Schedule page: the timeline of the day or the week that the URL selects."""

from contextlib import suppress
from datetime import date, time, timedelta

from flask import render_template

from daglens.render.schedule_summary import build_schedule_summaries
from daglens.render.timeline import build_timeline
from daglens.render.timeline_period import TIMELINE_YEARS, TimelinePeriod
from daglens.resolver.problems import quote_code

from .page_context import PageContext
from .time_zones import build_page_clock


def render_schedule_page(context: PageContext) -> str:
    """Return the HTML of the timeline for the URL's `range` and `date`. In a day, `at` selects the rows of one time."""
    clock = build_page_clock(context)
    args, errors = context.args, list(clock.errors)
    day = _parse_date(args.get("date", ""))
    if day is None and "date" in args:
        errors.append(f"{quote_code(args['date'])} is not a date from {TIMELINE_YEARS[0]} to {TIMELINE_YEARS[-1]}.")
    day = day or clock.get_datetime(clock.now).date()
    period = TimelinePeriod.from_day(day, clock.display_zone, is_week=args.get("range") == "week")
    summaries = context.project_view.get_or_compute(build_schedule_summaries, context.secrets)
    timeline = build_timeline(summaries.values(), period, clock.server_zone)
    time_of_day = None if period.is_week else _parse_time_of_day(args.get("at", ""))
    if time_of_day is None and "at" in args and not period.is_week:
        errors.append(f"{quote_code(args['at'])} is not a time such as `08:00`.")
    selected_minutes = period.list_minutes_at(time_of_day) if time_of_day else []
    return render_template(
        "schedule.html",
        view=context,
        clock=clock,
        errors=errors,
        timeline=timeline,
        day=day,
        previous_day=day - timedelta(days=period.day_count),
        next_day=day + timedelta(days=period.day_count),
        time_of_day=time_of_day,
        selected_minutes=selected_minutes,
        rows=timeline.list_rows_at(selected_minutes) if time_of_day else timeline.rows,
    )


def _parse_date(text: str) -> date | None:
    with suppress(ValueError):
        day = date.fromisoformat(text)
        return day if day.year in TIMELINE_YEARS else None
    return None


def _parse_time_of_day(text: str) -> time | None:
    with suppress(ValueError):
        return time.fromisoformat(text).replace(second=0, microsecond=0, tzinfo=None)
    return None
