"""The rows of a list of workflows, for the overview page and for an export's index."""

from typing import NamedTuple

from daglens.analysis.inherited_handlers import count_own_steps, count_steps
from daglens.graph.cards import ProblemBadge
from daglens.resolver.explanation import format_count
from daglens.resolver.model import SubworkflowRef, Workflow
from daglens.resolver.secrets import Secrets

from .masked import MaskedProblem, mask_call, mask_problem, mask_schedule
from .project_view import ProjectView

_MAX_SHARED_WARNINGS = 10


class WorkflowIndexRow(NamedTuple):
    """One workflow of a list. `schedule` and `calls` are masked."""

    workflow: Workflow
    step_count: int
    schedule: list[str]
    badge: ProblemBadge | None
    calls: list[SubworkflowRef]
    callers: list[Workflow]


class WorkflowIndexSummary(NamedTuple):
    """What a list of workflows says once instead of in each row. Each shared warning comes with its reach."""

    totals: str
    shared_warnings: list[tuple[MaskedProblem, str]]


def build_index_summary(project_view: ProjectView, workflows: list[Workflow], secrets: Secrets) -> WorkflowIndexSummary:
    """Return the totals of `workflows`, and the warnings that they share."""
    counts = count_steps(workflows)
    totals = [format_count(len(workflows), "workflow"), format_count(counts.steps, "step")]
    if counts.inherited_handlers:
        totals.append(format_count(counts.inherited_handlers, "inherited handler"))
    groups = project_view.list_shared_warnings(workflows)[:_MAX_SHARED_WARNINGS]
    warnings = [(mask_problem(group.occurrences[0], secrets), group.reach) for group in groups]
    return WorkflowIndexSummary(" · ".join(totals), warnings)


def build_index_row(project_view: ProjectView, workflow: Workflow, secrets: Secrets) -> WorkflowIndexRow:
    """Return the row of `workflow`, with each distinct call listed once."""
    calls = dict.fromkeys(child for step in workflow.walk() for child in step.children)
    return WorkflowIndexRow(
        workflow,
        count_own_steps(workflow),
        mask_schedule(workflow, secrets),
        project_view.badges.get(workflow),
        [mask_call(call, secrets) for call in calls],
        list(project_view.callers.get(workflow.id, ())),
    )
