"""Builds the `Schedule` of a loaded pipeline from its input module."""

from daglens.analysis.schedule.cron import parse_cron
from daglens.resolver.model import Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.schedules import Schedule, ScheduleEntry
from daglens.resolver.values import ABSENT, Value

from .placeholders import VARIABLE_PATTERN


def build_schedule(pipeline: Workflow) -> Schedule:
    """Return what starts `pipeline`. Without a schedule or a webhook it runs once, when its process starts."""
    input_module = pipeline.steps_by_key.get("input")
    values = input_module.values if input_module else {}
    if values.get("schedule", ABSENT).text:
        entry = _build_entry(values["schedule"])
    elif input_module and input_module.kind == "webhook":
        entry = ScheduleEntry(ABSENT, note="On each webhook request")
    else:
        return Schedule()
    return Schedule((entry,), "disabled" if pipeline.values.get("enabled", ABSENT).data is False else "")


def _build_entry(schedule: Value) -> ScheduleEntry:
    if VARIABLE_PATTERN.search(schedule.text):
        return ScheduleEntry(schedule, note="Set by an environment variable")
    if schedule.text.startswith("@every "):
        period = quote_code(schedule.text.removeprefix("@every ").strip())
        return ScheduleEntry(schedule, note=f"Every {period}, counted from when the process starts")
    trigger = parse_cron(schedule.text, allows_seconds=True)
    return ScheduleEntry(schedule, trigger, "" if trigger else "Not a valid schedule")
