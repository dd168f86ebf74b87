"""Builds the `Schedule` of a loaded workflow from its effective settings."""

from collections.abc import Mapping
from datetime import datetime

from daglens.analysis.schedule.cron import parse_cron
from daglens.resolver.explanation import format_duration
from daglens.resolver.model import Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.schedules import (
    EVERY_DATE,
    BusinessCalendar,
    CronTrigger,
    IntervalTrigger,
    OneTimeTrigger,
    Schedule,
    ScheduleEntry,
    Trigger,
)
from daglens.resolver.sources import Source
from daglens.resolver.values import ABSENT, Fields, Value

from .calendars import find_calendar
from .discovery import find_reserved_directory, is_test_file
from .go_format import parse_go_duration
from .runtime_behavior import RuntimeBehavior
from .schedule import get_start_text, is_valid_timestamp
from .triggers import is_service

_NO_CALENDAR_NAMES = ("", "none")


def build_schedule(runtime: RuntimeBehavior, workflow: Workflow, sources: Mapping[str, Source]) -> Schedule:
    """Return what starts `workflow`. `stop` and `restart` entries start no run, so they are left out."""
    settings = workflow.values
    # The scheduler loads only the first document of a file.
    if workflow.id != workflow.file:
        return Schedule()
    # `flatten_schedules` puts the same object into `schedule` and into the entry of `schedule.options`.
    options_by_start = {id(get_start_text(entry)): entry for entry in settings.get("schedule.options", ABSENT).items}
    entries = [
        _build_entry(start, options_by_start.get(id(start), ABSENT), workflow, sources)
        for start in settings.get("schedule", ABSENT).items
    ]
    entries += _list_event_entries(settings)
    return Schedule(tuple(entries), _get_inactive_reason(runtime, workflow) if entries else "")


def _get_inactive_reason(runtime: RuntimeBehavior, workflow: Workflow) -> str:
    if is_test_file(workflow.file, runtime):
        return "a test file"
    if find_reserved_directory(workflow.file, runtime):
        return "in a reserved directory"
    return "disabled" if workflow.values.get("disabled", ABSENT).data is True else ""


def _build_entry(start: Value, options: Value, workflow: Workflow, sources: Mapping[str, Source]) -> ScheduleEntry:
    """Return the entry for the expression or timestamp `start`. `options` is its map form, or `ABSENT`."""
    trigger = _parse_trigger(start.text)
    if trigger is None:
        return ScheduleEntry(start, note="Not a valid schedule")
    conditions = []
    if profile_name := options.get("profile").text:
        conditions.append(f"if the active profile is {quote_code(profile_name)}")
    calendar_name = options.get("calendar").text or workflow.values.get("calendar", ABSENT).text
    if calendar_name not in _NO_CALENDAR_NAMES and not isinstance(trigger, OneTimeTrigger):
        if calendar := find_calendar(calendar_name, workflow, sources):
            numbers = tuple(item.data for item in options.get("business_days").items if type(item.data) is int)
            trigger = _apply_calendar(trigger, calendar, numbers)
        else:
            conditions.append(f"on the business days of the unknown calendar {quote_code(calendar_name)}")
    return ScheduleEntry(start, trigger, ", ".join(conditions))


def _apply_calendar(
    trigger: CronTrigger | IntervalTrigger, calendar: BusinessCalendar, business_day_numbers: tuple[int, ...]
) -> Trigger:
    """Return `trigger` restricted to the business days of `calendar`."""
    if isinstance(trigger, IntervalTrigger):
        return trigger._replace(date_rule=EVERY_DATE._replace(calendar=calendar))
    date_rule = trigger.date_rule._replace(calendar=calendar, business_day_numbers=business_day_numbers)
    return trigger._replace(date_rule=date_rule)


def _parse_trigger(text: str) -> Trigger | None:
    """Return the trigger of a start entry in normal form, or None if it is invalid."""
    if is_valid_timestamp(text):
        return OneTimeTrigger(datetime.fromisoformat(text))
    if text.startswith("@every "):
        seconds = int(parse_go_duration(text.removeprefix("@every ")) or 0)
        return IntervalTrigger(seconds) if seconds and seconds % 60 == 0 else None
    return parse_cron(text, allows_seconds=False)


def _list_event_entries(settings: Fields) -> list[ScheduleEntry]:
    """Return the entries for a service and for `watch`, whose runs start at no fixed times."""
    entries = []
    if is_service(settings):
        wait_seconds = settings.get("restart_wait_sec", ABSENT).data
        wait = f" {format_duration(wait_seconds)}" if type(wait_seconds) is int else ""
        entries.append(ScheduleEntry(settings["restart_policy"], note=f"A service: starts again{wait} after it ends"))
    if path := settings.get("watch", ABSENT).get("path").text:
        entries.append(ScheduleEntry(settings["watch"], note=f"When a file arrives in {quote_code(path)}"))
    return entries
