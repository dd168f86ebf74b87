"""Decides whether the edited version of a file is equivalent to the original."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from daglens.resolver.model import Workflow
from daglens.resolver.problems import Problem, Severity, quote_code
from daglens.resolver.project import Project
from daglens.resolver.values import Span

from ..diff.model import DiffStatus, WorkflowPair
from ..diff.workflow_diff import WorkflowDiffer

#: The span of a step, or None for the whole workflow, and a sentence on how it differs.
_Difference = tuple[Span | None, str]


def _group_by_file(workflows: Sequence[Workflow]) -> dict[str, list[Workflow]]:
    """Return `workflows` by their own file. A missing key gives an empty list."""
    workflows_by_file = defaultdict(list)
    for workflow in workflows:
        workflows_by_file[workflow.file].append(workflow)
    return workflows_by_file


class Failure(NamedTuple):
    """Why a file is not equivalent. `reasons_by_step` is keyed by the original span of each step that differs."""

    reason: str
    reasons_by_step: Mapping[Span, str] = MappingProxyType({})


class EquivalenceCheck:
    """Compares files of the project `old` with their versions in `new`. Every reason is masked."""

    def __init__(self, old: Project, new: Project) -> None:
        self._old, self._new = old, new
        self._differ = WorkflowDiffer(old, new, {})

    def find_failures(self, files: Collection[str], *, allows_changes: bool) -> dict[str, Failure]:
        """Return the failure of each of the workflow `files` that is not equivalent.

        With `allows_changes`, a file only must not gain errors.
        """
        if self._new.limit_error:
            return dict.fromkeys(files, Failure(f"The result would exceed a limit. {self._new.limit_error}"))
        old_by_file, new_by_file = _group_by_file(self._old.workflows), _group_by_file(self._new.workflows)
        failures = {file: self._compare_file(old_by_file[file], new_by_file[file], allows_changes) for file in files}
        return {file: failure for file, failure in failures.items() if failure}

    def _compare_file(self, old: list[Workflow], new: list[Workflow], allows_changes: bool) -> Failure | None:
        if len(old) != len(new):
            return Failure("The file would no longer have the same workflows.")
        if problem := _find_new_problem(old[0].problems, new[0].problems, allows_changes):
            differences = [(None, self._describe_problem(problem)), *self._iter_step_problems(old, new)]
        elif allows_changes:
            return None
        else:
            differences = [entry for pair in zip(old, new, strict=True) for entry in self._iter_changes(*pair)]
        reasons = {
            span: self._old.secrets.mask_message(self._new.secrets.mask_message(reason))
            for span, reason in reversed(differences)
        }
        if not reasons:
            return None
        return Failure(reasons[differences[0][0]], {span: reason for span, reason in reasons.items() if span})

    def _describe_problem(self, problem: Problem) -> str:
        consequence = "The file would not load" if problem.severity is Severity.ERROR else "It would add a warning"
        return f"{consequence}: {self._new.secrets.mask_message(problem.message, problem.span)}"

    def _iter_step_problems(self, old: list[Workflow], new: list[Workflow]) -> Iterator[_Difference]:
        for old_workflow, new_workflow in zip(old, new, strict=True):
            for old_step, new_step in zip(old_workflow.walk(), new_workflow.walk(), strict=False):
                if problem := _find_new_problem(old_step.problems, new_step.problems, allows_changes=False):
                    yield old_step.origin.span, self._describe_problem(problem)

    def _iter_changes(self, old: Workflow, new: Workflow) -> Iterator[_Difference]:
        if (old.engine, old.name) != (new.engine, new.name):
            yield None, "It would change the workflow's name or engine."
        # The diff accepts a change of a generated name, but run history and `depends` refer to that name.
        step_pairs = zip(old.walk(), new.walk(), strict=False)
        renamed_steps = [old_step for old_step, new_step in step_pairs if old_step.name != new_step.name]
        for step in renamed_steps:
            yield step.origin.span, f"It would rename the step {quote_code(step.title)}. Give the step a name first."
        if renamed_steps:
            return
        pair = WorkflowPair(old, new)
        self._differ.diff_workflow(pair)
        if pair.changes:
            yield None, f"It would change {quote_code(pair.changes[0].path)} of the workflow {quote_code(old.name)}."
        for step_pair in pair.steps:
            if step_pair.status is not DiffStatus.SAME or step_pair.edges_added or step_pair.edges_removed:
                setting = f"{quote_code(step_pair.changes[0].path)} of " if step_pair.changes else ""
                span = step_pair.old.origin.span if step_pair.old else None
                yield span, f"It would change {setting}the step {quote_code(step_pair.step.title)}."


def _find_new_problem(old: list[Problem], new: list[Problem], allows_changes: bool) -> Problem | None:
    """Return an error or a warning of `new` whose code is more frequent than in `old`, errors first.

    With `allows_changes`, warnings do not count, and a repaired error may uncover another.
    """
    severities = (Severity.ERROR,) if allows_changes else (Severity.ERROR, Severity.WARNING)
    for severity in severities:
        old_codes = Counter(problem.code for problem in old if problem.severity is severity)
        new_problems = [problem for problem in new if problem.severity is severity]
        added_codes = Counter(problem.code for problem in new_problems) - old_codes
        if allows_changes and len(new_problems) <= old_codes.total() and "syntax" not in added_codes:
            continue
        for problem in new_problems:
            if problem.code in added_codes:
                return problem
    return None
