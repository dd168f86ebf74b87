"""The findings that concern many workflows, which lists and counts show once."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from daglens.resolver.explanation import format_count
from daglens.resolver.model import Workflow
from daglens.resolver.problems import Problem
from daglens.resolver.project import Project

if TYPE_CHECKING:
    from .lint import LintFinding


class SharedProblem(NamedTuple):
    """The `occurrences` of one finding, in file order. `reach` counts what they concern, as in "In 12 files"."""

    occurrences: list[Problem]
    reach: str


def find_shared_problems(
    project: Project, findings: Iterable["LintFinding"], only: Container[Problem] | None = None
) -> dict[Problem, SharedProblem]:
    """Return the group of each problem of `project` and each location of the lint `findings` that is shared.

    It is shared if several workflows inherit it from a base file, or if several files have it and its code is in
    `Engine.project_wide_codes`. With `only`, other problems are ignored.
    """
    heirs_by_problem: defaultdict[Problem, set[Workflow]] = defaultdict(set)
    # The key is the problem without its span, and the inner dict is an ordered set.
    occurrences_by_message: defaultdict[Problem, dict[Problem, None]] = defaultdict(dict)
    for workflow, problem in _iter_occurrences(project, findings):
        if only is not None and problem not in only:
            continue
        if problem.code in workflow.engine.project_wide_codes:
            occurrences_by_message[problem._replace(span=None)][problem] = None
        elif problem.span and problem.span.file in workflow.bases:
            heirs_by_problem[problem].add(workflow)
    shared_problems = {
        problem: SharedProblem([problem], f"Inherited by {format_count(len(heirs), 'workflow')}")
        for problem, heirs in heirs_by_problem.items()
        if len(heirs) > 1
    }
    for occurrences in occurrences_by_message.values():
        file_count = len({problem.span.file for problem in occurrences if problem.span})
        if file_count > 1:
            group = SharedProblem(list(occurrences), f"In {format_count(file_count, 'file')}")
            shared_problems |= dict.fromkeys(occurrences, group)
    return shared_problems


def _iter_occurrences(project: Project, findings: Iterable["LintFinding"]) -> Iterator[tuple[Workflow, Problem]]:
    """Yield each problem with a workflow that it concerns. A file's own problems come with its first workflow only."""
    for workflow in project.workflows:
        if workflow.id == workflow.file:
            yield from ((workflow, problem) for problem in workflow.problems)
    for finding in findings:
        for location in finding.locations:
            yield location.workflow, finding.problem._replace(span=location.span)


def is_repeated(problem: Problem, shared_problems: dict[Problem, SharedProblem]) -> bool:
    """Return True if `problem` is an occurrence of a shared problem, but not its first."""
    return problem in shared_problems and shared_problems[problem].occurrences[0] != problem
