"""The next runs of a project's workflows, as JSON data and as text."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from daglens.analysis.schedule.time_zones import to_datetime
from daglens.resolver.explanation import format_count
from daglens.resolver.text_format import truncate_line

from .schedule_summary import ScheduleSummary

_MAX_TEXT_LENGTH = 300


class ScheduleReport(NamedTuple):
    """Each workflow's summary with its next starts after `after`, as Unix times, on a server in `time_zone`."""

    time_zone: str
    after: int
    rows: list[tuple[ScheduleSummary, list[int]]]


def build_schedule_json(report: ScheduleReport) -> dict[str, Any]:
    """Return the data that `POST /api/v1/schedule` answers with."""
    return {
        "timezone": report.time_zone,
        "after": _format_utc_time(report.after),
        "workflows": [_build_workflow_json(summary, starts) for summary, starts in report.rows],
    }


def _build_workflow_json(summary: ScheduleSummary, starts: list[int]) -> dict[str, Any]:
    workflow, seconds = summary.workflow, summary.max_seconds
    return {
        "id": workflow.id,
        "file": workflow.file,
        "name": workflow.name,
        "schedule": [
            {"expression": line.expression or None, "description": line.description} for line in summary.lines
        ],
        "inactive_reason": summary.inactive_reason or None,
        "has_unknown_runs": summary.has_unknown_times,
        "next_runs": [_format_utc_time(start) for start in starts],
        "max_duration_sec": int(seconds) if seconds is not None and seconds % 1 == 0 else seconds,
    }


def _format_utc_time(unix_time: int) -> str:
    return to_datetime(unix_time).isoformat().replace("+00:00", "Z")


def iter_schedule_text_lines(report: ScheduleReport) -> Iterator[str]:
    """Yield the lines that `daglens schedule` prints: the scheduled workflows by their next start, then a count."""
    rows = sorted((row for row in report.rows if row[0].entry_count), key=lambda row: (not row[1], row[1][:1]))
    for summary, starts in rows:
        yield truncate_line(f"{summary.workflow.name} ({summary.workflow.id})", _MAX_TEXT_LENGTH)
        times = [
            f"{to_datetime(start, report.time_zone):%a %Y-%m-%d %H:%M:%S %Z}".replace(":00 ", " ") for start in starts
        ]
        texts_by_label = {
            "Schedule": [truncate_line(line.description, _MAX_TEXT_LENGTH) for line in summary.lines],
            "Next": times or [summary.no_start_reason],
            "Worst case": [summary.worst_case] if summary.worst_case else [],
        }
        for label, texts in texts_by_label.items():
            yield from (f"  {'' if index else label:<12}{text}" for index, text in enumerate(texts))
        yield ""
    total = format_count(len(report.rows), "workflow")
    yield f"{len(rows):,} of {total} scheduled, for a server in {report.time_zone}."
