"""The rows of the overview's table of workflows, in the order that the URL selects."""

import math
import posixpath
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

from daglens.render.schedule_summary import ScheduleSummary, build_schedule_summaries
from daglens.render.workflow_index import WorkflowIndexRow, build_index_row
from daglens.resolver.text_format import build_natural_sort_key

from .page_context import PageContext
from .time_zones import PageClock


class OverviewRow(NamedTuple):
    """One workflow. `next_start` is a Unix time, or None if no start is known."""

    entry: WorkflowIndexRow
    schedule: ScheduleSummary
    next_start: int | None


#: By the URL's `sort`. A row whose key is None comes last in both directions.
_SORT_KEYS: dict[str, Callable[[OverviewRow], Any]] = {
    "name": lambda row: build_natural_sort_key(row.schedule.workflow.name),
    "schedule": lambda row: build_natural_sort_key(row.schedule.lines[0].description) if row.schedule.lines else None,
    "next": lambda row: row.next_start,
    "duration": lambda row: math.inf if row.schedule.is_unbounded else row.schedule.max_seconds,
    "steps": lambda row: row.entry.step_count,
}


def group_overview_rows(context: PageContext, clock: PageClock) -> list[tuple[str | None, list[OverviewRow]]]:
    """Return a (directory, rows) pair for each run of workflows in one directory.

    With the URL's `sort` and `descending`, return one pair for all rows, whose directory is None.
    """
    summaries = context.project_view.get_or_compute(build_schedule_summaries, context.secrets)
    summaries_by_triggers = {summary.triggers: summary for summary in summaries.values()}
    next_starts = {
        triggers: next(iter(summary.list_next_starts(clock.server_zone, clock.now, 1)), None)
        for triggers, summary in summaries_by_triggers.items()
    }
    rows = [
        OverviewRow(
            build_index_row(context.project_view, workflow, context.secrets), summary, next_starts[summary.triggers]
        )
        for workflow, summary in summaries.items()
    ]
    get_key = _SORT_KEYS.get(context.args.get("sort", ""))
    if get_key is None or not rows:
        groups = groupby(rows, lambda row: posixpath.dirname(row.entry.workflow.file))
        return [(directory, list(directory_rows)) for directory, directory_rows in groups]
    sortable_rows = [row for row in rows if get_key(row) is not None]
    sortable_rows.sort(key=get_key, reverse="descending" in context.args)
    return [(None, sortable_rows + [row for row in rows if get_key(row) is None])]
