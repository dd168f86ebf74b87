"""Finds the fixes of a batch that pass verification, with few resolves.

All fixes are tried at once. Those of the files that fail are bisected, with every such file in the same resolve.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from daglens.resolver.fixes import Fix, FixRule, TextEdit, apply_edits
from daglens.resolver.project import Project
from daglens.resolver.values import Span

from .context import FixContext
from .equivalence import EquivalenceCheck, Failure

#: Takes new texts by path, and workflow files. Resolves at least those files, with their base files.
FileResolver = Callable[[Mapping[str, str], Collection[str]], Project]

#: In a larger chunk, a step that differs is attributed to its own fix: bisection takes two resolves per failure.
_MAX_EXACT_CHUNK_SIZE = 8


class Proposal(NamedTuple):
    """A fix with the rule that proposed it."""

    rule: FixRule
    fix: Fix

    def reject(self, reason: str) -> "Proposal":
        """Return a copy that is skipped for `reason`."""
        return Proposal(self.rule, Fix(self.fix.span, skip_reason=reason))


class Trial(NamedTuple):
    """The edited `texts`, the `project` that they resolve to, and the reason why each failing file fails."""

    texts: dict[str, str]
    project: Project
    failures: dict[str, Failure]


class BatchResult(NamedTuple):
    """The `accepted` and `rejected` proposals, with the edited `texts` and the whole resulting project."""

    accepted: list[Proposal]
    rejected: list[Proposal]
    texts: dict[str, str]
    project: Project


class BatchVerifier:
    """Verifies proposals for the project of `context`. With `allows_changes`, they only must not add errors."""

    def __init__(self, context: FixContext, resolve_files: FileResolver, *, allows_changes: bool) -> None:
        self._context = context
        self._resolve_files = resolve_files
        self._allows_changes = allows_changes
        self._rejected: list[Proposal] = []
        #: For each file, the workflow files that an edit of it can change.
        self._dependents_by_file: defaultdict[str, set[str]] = defaultdict(set)
        for workflow in context.project.workflows:
            for file in workflow.files:
                self._dependents_by_file[file].add(workflow.file)

    def verify(self, proposals: list[Proposal]) -> BatchResult:
        """Return the verdict on `proposals`, whose edits must not overlap."""
        trial = self._run_trial(proposals, self._find_dependents(proposals))
        if not trial.failures:
            return BatchResult(proposals, [], trial.texts, _merge_projects(self._context.project, trial.project))
        failing_files = set(trial.failures)
        shared = [proposal for proposal in proposals if not self._is_local(proposal)]
        local_by_file = defaultdict(list)
        for proposal in filter(self._is_local, proposals):
            local_by_file[proposal.fix.span.file].append(proposal)
        if shared and self._run_trial(shared, failing_files).failures:
            shared = self._bisect_shared(shared)
            failing_files = self._find_dependents(proposals)
        accepted = shared + [
            proposal for file, group in local_by_file.items() if file not in failing_files for proposal in group
        ]
        accepted += self._bisect_local(shared, {file: local_by_file[file] for file in sorted(failing_files)})
        if not accepted:
            return BatchResult([], self._rejected, {}, self._context.project)
        passing_project = _merge_projects(self._context.project, trial.project)
        final_trial = self._run_trial(accepted, failing_files)
        project = _merge_projects(passing_project, final_trial.project)
        return BatchResult(accepted, self._rejected, final_trial.texts, project)

    def _is_local(self, proposal: Proposal) -> bool:
        """Return whether `proposal` can change only the workflows of the one file that it edits."""
        return self._find_dependents([proposal]) == {proposal.fix.span.file}

    def _find_dependents(self, proposals: Iterable[Proposal]) -> set[str]:
        edited_files = {file for proposal in proposals for file in proposal.fix.files}
        return {dependent for file in edited_files for dependent in self._dependents_by_file[file]}

    def _run_trial(self, proposals: Sequence[Proposal], files: Collection[str]) -> Trial:
        """Apply `proposals`, and check the workflow `files`."""
        edits_by_file: defaultdict[str, list[TextEdit]] = defaultdict(list)
        for proposal in proposals:
            for edit in proposal.fix.edits:
                edits_by_file[edit.file].append(edit)
        texts = {file: apply_edits(self._context.get_editor(file).text, edits) for file, edits in edits_by_file.items()}
        project = self._resolve_files(texts, files)
        check = EquivalenceCheck(self._context.project, project)
        return Trial(texts, project, check.find_failures(files, allows_changes=self._allows_changes))

    def _bisect_shared(self, proposals: list[Proposal]) -> list[Proposal]:
        """Return those of `proposals` that pass in every file that they reach."""
        bisection = _Bisection(proposals, self._rejected)
        while bisection.pending_chunks:
            failures = self._run_trial(bisection.candidates, self._find_dependents(bisection.candidates)).failures
            file = min(failures, default=None)
            bisection.record_result(Failure(f"{failures[file].reason.removesuffix('.')} ({file}).") if file else None)
        return bisection.accepted

    def _bisect_local(self, shared: list[Proposal], groups_by_file: Mapping[str, list[Proposal]]) -> list[Proposal]:
        """Return the proposals of `groups_by_file` that pass together with `shared`."""
        bisections = {file: _Bisection(group, self._rejected) for file, group in groups_by_file.items() if group}
        while active := {file: bisection for file, bisection in bisections.items() if bisection.pending_chunks}:
            candidates = [proposal for bisection in active.values() for proposal in bisection.candidates]
            failures = self._run_trial(shared + candidates, active).failures
            for file, bisection in active.items():
                bisection.record_result(failures.get(file))
        return [proposal for bisection in bisections.values() for proposal in bisection.accepted]


class _Bisection:
    """The search for the passing proposals of one group. It appends the failing ones to `rejected`."""

    def __init__(self, proposals: list[Proposal], rejected: list[Proposal]) -> None:
        self.accepted: list[Proposal] = []
        #: A stack: the last chunk is tried next.
        self.pending_chunks = [proposals]
        self._rejected = rejected

    @property
    def candidates(self) -> list[Proposal]:
        """The proposals of the next trial."""
        return self.accepted + self.pending_chunks[-1]

    def record_result(self, failure: Failure | None) -> None:
        """Accept, split or reject the chunk of the last trial. `failure` is None if it passed."""
        chunk = self.pending_chunks.pop()
        if failure is None:
            self.accepted += chunk
        elif len(chunk) == 1:
            self._rejected.append(chunk[0].reject(failure.reason))
        elif len(chunk) > _MAX_EXACT_CHUNK_SIZE and (reasons_by_index := _attribute_failure(chunk, failure)):
            self._rejected += [chunk[index].reject(reason) for index, reason in reasons_by_index.items()]
            if remainder := [proposal for index, proposal in enumerate(chunk) if index not in reasons_by_index]:
                self.pending_chunks.append(remainder)
        else:
            middle = len(chunk) // 2
            self.pending_chunks += [chunk[middle:], chunk[:middle]]


def _attribute_failure(chunk: list[Proposal], failure: Failure) -> dict[int, str]:
    """Return the reason of each differing step, by the index of the first proposal of `chunk` inside that step."""
    step_spans = sorted(failure.reasons_by_step)
    indexes_by_step: dict[Span, int] = {}
    for index, proposal in enumerate(chunk):
        span = proposal.fix.span
        step_index = bisect_right(step_spans, span[:3], key=lambda step_span: step_span[:3]) - 1
        if step_index >= 0 and step_spans[step_index].contains(span):
            indexes_by_step.setdefault(step_spans[step_index], index)
    return {index: failure.reasons_by_step[step_span] for step_span, index in indexes_by_step.items()}


def _merge_projects(project: Project, part: Project) -> Project:
    """Return `project` with the sources and workflows of the files in `part`. `secrets` and `problems` are outdated."""
    workflows = [workflow for workflow in project.workflows if workflow.file not in part.sources] + part.workflows
    workflows.sort(key=lambda workflow: workflow.file)
    return replace(project, sources=project.sources | part.sources, workflows=workflows)
