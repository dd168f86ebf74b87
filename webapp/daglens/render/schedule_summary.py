"""The masked schedule and worst case of each workflow, for the overview, the timeline, the terminal and JSON."""

from itertools import islice
from typing import NamedTuple

from daglens.analysis.schedule.descriptions import describe_entry
from daglens.analysis.schedule.starts import iter_next_starts
from daglens.resolver.durations import format_worst_case
from daglens.resolver.model import Workflow
from daglens.resolver.project import Project
from daglens.resolver.schedules import ScheduleEntry, Trigger
from daglens.resolver.secrets import Secrets

#: Further entries of one workflow are counted, not described.
_MAX_DESCRIBED_ENTRIES = 20


class ScheduleLine(NamedTuple):
    """One entry. `description` has code between backticks. `expression` is empty unless the entry is a string."""

    description: str
    expression: str


class ScheduleSummary(NamedTuple):
    """When `workflow` starts, and how long a run can take.

    `lines` describe the first of its `entry_count` entries. `inactive_reason` and `has_unknown_times` are those of its
    `Schedule`. `max_seconds` is None if the run `is_unbounded`, and if the worst case is not known.
    """

    workflow: Workflow
    lines: list[ScheduleLine]
    entry_count: int
    triggers: tuple[Trigger, ...]
    inactive_reason: str
    has_unknown_times: bool
    max_seconds: float | None
    is_unbounded: bool

    @property
    def worst_case(self) -> str:
        """The worst case for display, or "" if it is not known."""
        return format_worst_case(self.max_seconds) if self.is_unbounded or self.max_seconds is not None else ""

    @property
    def no_start_reason(self) -> str:
        """A word or two to show in place of the next start if there is none. Empty if there are no entries."""
        if self.has_unknown_times:
            return "unknown"
        return self.inactive_reason or ("never" if self.entry_count else "")

    def list_next_starts(self, server_time_zone: str, after: int, count: int) -> list[int]:
        """Return the first `count` known start times later than the Unix time `after`."""
        if not self.triggers:
            return []
        return list(islice(iter_next_starts(self.triggers, server_time_zone, after), count))


def build_schedule_summaries(project: Project, secrets: Secrets) -> dict[Workflow, ScheduleSummary]:
    """Return the summary of each workflow of `project`, in its order."""
    return {workflow: _build_summary(project, workflow, secrets) for workflow in project.workflows}


def _build_summary(project: Project, workflow: Workflow, secrets: Secrets) -> ScheduleSummary:
    schedule = project.get_schedule(workflow)
    duration = project.get_duration(workflow)
    return ScheduleSummary(
        workflow,
        [_build_line(entry, secrets) for entry in schedule.entries[:_MAX_DESCRIBED_ENTRIES]],
        len(schedule.entries),
        schedule.triggers,
        schedule.inactive_reason,
        schedule.has_unknown_times,
        max_seconds=duration.seconds if duration else None,
        is_unbounded=duration is not None and duration.seconds is None,
    )


def _build_line(entry: ScheduleEntry, secrets: Secrets) -> ScheduleLine:
    description = secrets.mask_message(describe_entry(entry), entry.value.error_span)
    return ScheduleLine(description, secrets.mask(entry.value).text)
