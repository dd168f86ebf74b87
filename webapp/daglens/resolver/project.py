"""The result of resolving a set of files."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from .durations import RunDuration
from .limits import LimitError
from .model import Workflow, group_by_family
from .problems import Problem, Severity, filter_errors
from .schedules import Schedule
from .secrets import Secrets
from .sources import Source

#: The code of the problem that says that a file, or the whole project, exceeds a limit and was not read.
LIMIT_CODE = "limit"


@dataclass(eq=False)
class Project:
    """The workflows and problems of a set of files.

    Values are unmasked: pass them through `secrets` before showing them. `base` and `workspace_bases` are keys of
    `sources`. If `limit_error` is set, the files exceed a limit and nothing was resolved.
    """

    sources: dict[str, Source] = field(default_factory=dict)
    workflows: list[Workflow] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    base: str | None = None
    workspace_bases: tuple[str, ...] = ()
    limit_error: LimitError | None = None
    secrets: Secrets = field(default_factory=lambda: Secrets((), ()))
    #: The IANA time zone of the server that runs the workflows, or None if the project does not set it.
    time_zone: str | None = None
    #: True if the files are all that the engine would see, except for the unread `skipped_paths`.
    is_whole: bool = False
    skipped_paths: tuple[str, ...] = ()
    #: In a version to compare, a warning for each Markdown example that needs a file which was not read.
    unread_example_warnings: tuple[Problem, ...] = ()

    @classmethod
    def from_limit_error(cls, error: LimitError) -> Self:
        """Return an empty project that records `error`."""
        # A new instance has no traceback, which would keep the partial result alive.
        problem = Problem(LIMIT_CODE, Severity.WARNING, None, str(error))
        return cls(problems=[problem], limit_error=LimitError(error.limit, error.path))

    @property
    def oversized_file_errors(self) -> list[Problem]:
        """An error for each file that was left out because it exceeds a limit by itself."""
        return [error for error in filter_errors(self.problems) if error.code == LIMIT_CODE]

    def raise_for_limit(self) -> None:
        """Raise `LimitError` if the files exceed a limit."""
        if self.limit_error:
            raise LimitError(self.limit_error.limit, self.limit_error.path)

    def get_duration(self, workflow: Workflow) -> RunDuration | None:
        """Return the worst case of a run of `workflow`, or None if it does not load or its engine estimates none."""
        return self._durations.get(workflow)

    @cached_property
    def _durations(self) -> dict[Workflow, RunDuration]:
        durations: dict[Workflow, RunDuration] = {}
        for workflows in group_by_family(self.workflows):
            durations.update(workflows[0].engine.estimate_durations(workflows))
        return durations

    @cached_property
    def workflows_by_id(self) -> dict[str, Workflow]:
        """The workflows, keyed by `Workflow.id`."""
        return {workflow.id: workflow for workflow in self.workflows}

    def get_schedule(self, workflow: Workflow) -> Schedule:
        """Return what starts `workflow`. It is inactive if the workflow has a load error."""
        schedule = workflow.engine.get_schedule(workflow, self.sources)
        if schedule.entries and not schedule.inactive_reason and filter_errors(workflow.problems):
            return schedule._replace(inactive_reason="does not load")
        return schedule
