"""The next runs of a bundle's workflows, for `daglens schedule`, the HTTP API and the Python API."""

import time
from datetime import datetime
from typing import Any, NamedTuple

from daglens.analysis.schedule.starts import SUPPORTED_YEARS
from daglens.analysis.schedule.time_zones import DEFAULT_TIME_ZONE, describe_unknown_time_zone, is_time_zone
from daglens.inputs.bundle import Bundle
from daglens.inputs.errors import InputError
from daglens.render.schedule_report import ScheduleReport, build_schedule_json, iter_schedule_text_lines
from daglens.render.schedule_summary import build_schedule_summaries
from daglens.resolver.limits import Budget, Limit
from daglens.resolver.problems import quote_code

from .jobs import run_job
from .resolution import resolve_or_raise

DEFAULT_RUN_COUNT = 5
MAX_RUN_COUNT = 1_000
NEXT_RUN_LIMIT = Limit(200_000, "next runs, counted as `count` for each schedule entry")


class ScheduleRequest(NamedTuple):
    """Asks for `run_count` starts after the Unix time `after`. `time_zone` overrides the one in `daglens.toml`."""

    after: int
    run_count: int
    time_zone: str | None
    engine: str | None


def parse_schedule_request(
    after: datetime | str | None, count: int | None, time_zone: str | None, engine: str | None = None
) -> ScheduleRequest:
    """Return the request, by default for the next few runs from now. Raise `InputError` for an invalid argument."""
    if count is not None and not 0 <= count <= MAX_RUN_COUNT:
        raise InputError(f"`count` must be from 0 to {MAX_RUN_COUNT:,}.")
    if time_zone is not None and not is_time_zone(time_zone):
        raise InputError(f"`timezone`: {describe_unknown_time_zone(time_zone)}")
    after_time = int(time.time()) if after is None else _parse_time(after)
    return ScheduleRequest(after_time, DEFAULT_RUN_COUNT if count is None else count, time_zone, engine)


def _parse_time(after: datetime | str) -> int:
    """Return `after` as a Unix time, rounded down. Raise `InputError` unless it has an offset and a supported year."""
    try:
        moment = datetime.fromisoformat(after) if isinstance(after, str) else after
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise InputError(
            f"`after` must be a time with a UTC offset, such as `2030-01-31T06:00:00Z`, not {quote_code(after)}."
        )
    if moment.year not in SUPPORTED_YEARS:
        raise InputError(f"`after` must be in the years {SUPPORTED_YEARS[0]} to {SUPPORTED_YEARS[-1]}.")
    return int(moment.timestamp() // 1)


def get_schedule_json(bundle: Bundle, request: ScheduleRequest) -> dict[str, Any]:
    """Resolve `bundle` and return its masked report as JSON data. Raise `LimitError` if it exceeds a limit."""
    return run_job(bundle.files, _build_json, bundle, request)


def render_schedule_text(bundle: Bundle, request: ScheduleRequest) -> str:
    """Resolve `bundle` and return its masked report as text. Raise `LimitError` if it exceeds a limit."""
    return run_job(bundle.files, _build_text, bundle, request)


def _build_json(bundle: Bundle, request: ScheduleRequest) -> dict[str, Any]:
    data = build_schedule_json(_build_report(bundle, request))
    return {**data, "skipped": bundle.oversized_files} if bundle.oversized_files else data


def _build_text(bundle: Bundle, request: ScheduleRequest) -> str:
    return "\n".join(iter_schedule_text_lines(_build_report(bundle, request)))


def _build_report(bundle: Bundle, request: ScheduleRequest) -> ScheduleReport:
    project = resolve_or_raise(bundle, request.engine)
    time_zone = request.time_zone or project.time_zone or DEFAULT_TIME_ZONE
    summaries = build_schedule_summaries(project, project.secrets).values()
    Budget().consume(NEXT_RUN_LIMIT, request.run_count * sum(len(summary.triggers) for summary in summaries))
    rows = [(summary, summary.list_next_starts(time_zone, request.after, request.run_count)) for summary in summaries]
    return ScheduleReport(time_zone, request.after, rows)
