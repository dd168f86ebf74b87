"""Finds the files that fail to load in either version, and groups them by the edit that broke or fixed them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

from daglens.resolver.problems import Problem, filter_errors
from daglens.resolver.project import LIMIT_CODE, Project
from daglens.resolver.values import Layer, Span

from .line_diff import LineDiff
from .model import Cause, CauseKind, DiffEffect, DiffSide, LoadFailure, VersionedLine, WorkflowPair

_QUOTED_CODE = re.compile(r"`([^`]+)`")
_NAME = re.compile(r"[\w.-]+")

_VersionedFile = tuple[DiffSide, str]


class LoadErrorDiff:
    """Compares the load errors of two projects, and sets `errors` on each of `workflows`."""

    def __init__(self, old: Project, new: Project, workflows: Sequence[WorkflowPair], line_diff: LineDiff) -> None:
        #: The files that were not edited and fail with the same errors in both versions.
        self.unchanged_failures: list[LoadFailure] = []
        self.cause_by_workflow: dict[WorkflowPair, Cause] = {}
        self._line_diff = line_diff
        self._groups: dict[Hashable, tuple[Cause, list[LoadFailure]]] = {}
        self._deleted_names_by_file: dict[str, dict[str, VersionedLine]] = {}
        old_file_errors, new_file_errors = _group_file_errors(old), _group_file_errors(new)
        for pair in workflows:
            file = pair.workflow.file
            old_errors = filter_errors(pair.old.problems) if pair.old else old_file_errors.get(file, [])
            pair.errors = filter_errors(pair.new.problems) if pair.new else new_file_errors.get(file, [])
            if pair.errors or (old_errors and pair.new):
                self._add_failure(file, pair, old_errors, pair.errors)
        workflow_files = {pair.workflow.file for pair in workflows}
        for file in new_file_errors | old_file_errors:
            if file not in workflow_files:
                self._add_failure(file, None, old_file_errors.get(file, []), new_file_errors.get(file, []))

    @property
    def causes(self) -> list[Cause]:
        """The causes of the files that newly fail, now load, or were edited and still fail."""
        return [cause for cause, _ in self._groups.values()]

    def _add_failure(
        self, file: str, pair: WorkflowPair | None, old_errors: Sequence[Problem], new_errors: Sequence[Problem]
    ) -> None:
        """Group the load failure of `file` under a cause, or record it as unchanged if no edit or error differs."""
        edited_files = self._list_edited_files(file, pair)
        if new_errors and not edited_files and _summarize_errors(old_errors) == _summarize_errors(new_errors):
            self.unchanged_failures.append(LoadFailure(file, pair, new_errors))
            return
        errors = new_errors or old_errors
        error = errors[0]
        if not new_errors:
            kind, side, span = CauseKind.FIXES, DiffSide.OLD, error.span
        elif old_errors:
            kind, side, span = CauseKind.STILL_BROKEN, DiffSide.NEW, error.span
        else:
            kind = CauseKind.BREAKS
            side, span = self._locate_breaking_edit(error, edited_files)
        key = (kind, side, span) if edited_files and span else (kind, error.code, error.message)
        if key not in self._groups:
            failures: list[LoadFailure] = []
            layer = _classify_layer(file, pair, span, has_edits=bool(edited_files))
            self._groups[key] = Cause(kind, layer, side, span, failures=failures), failures
        cause, failures = self._groups[key]
        failures.append(LoadFailure(file, pair, errors))
        if pair:
            self.cause_by_workflow[pair] = cause
            cause.effects.append(DiffEffect(pair))
        # The effect of an edit to a file that fails to load is unknown, so none of its lines is idle.
        for edited_side, path in edited_files:
            self._line_diff.mark_file_effective(edited_side, path)

    def _list_edited_files(self, file: str, pair: WorkflowPair | None) -> list[_VersionedFile]:
        """Return the edited files among `file` and its base files, those of the new version first."""
        new_paths = pair.new.files if pair and pair.new else (file,)
        old_paths = pair.old.files if pair and pair.old else (file,)
        files = [(DiffSide.NEW, path) for path in new_paths] + [(DiffSide.OLD, path) for path in old_paths]
        return [(side, path) for side, path in files if self._line_diff.count_edited_lines(side, path)]

    def _locate_breaking_edit(self, error: Problem, edited_files: list[_VersionedFile]) -> tuple[DiffSide, Span | None]:
        """Return the line of `error` if edited, or else a deleted line with a name it quotes, or the only edit."""
        if self._line_diff.find_first_edited_line(DiffSide.NEW, error.span):
            return DiffSide.NEW, error.span
        line = self._find_deleted_name(error, edited_files) or self._find_only_edited_line(edited_files)
        if line is None:
            return DiffSide.NEW, error.span
        if line.side is DiffSide.OLD:
            line = self._line_diff.find_replacement_line(line) or line
        return line.side, Span.from_position(line.file, line.number)

    def _find_deleted_name(self, error: Problem, edited_files: list[_VersionedFile]) -> VersionedLine | None:
        """Return a deleted line that contains a name which `error` quotes, if any."""
        old_paths = [path for side, path in edited_files if side is DiffSide.OLD]
        for name in _QUOTED_CODE.findall(error.message):
            for path in old_paths:
                line = self._index_deleted_names(path).get(name)
                if line:
                    return line
        return None

    def _find_only_edited_line(self, edited_files: list[_VersionedFile]) -> VersionedLine | None:
        """Return the edited line if `edited_files` has one path with at most one per side, else None."""
        if len({path for _, path in edited_files}) != 1:
            return None
        if any(self._line_diff.count_edited_lines(side, path) > 1 for side, path in edited_files):
            return None
        side, path = edited_files[0]
        return VersionedLine(side, path, self._line_diff.list_edited_lines(side, path)[0])

    def _index_deleted_names(self, file: str) -> dict[str, VersionedLine]:
        """Return the first deleted line of `file` that contains each name."""
        if file not in self._deleted_names_by_file:
            line_by_name: dict[str, VersionedLine] = {}
            for number in self._line_diff.list_edited_lines(DiffSide.OLD, file):
                line = VersionedLine(DiffSide.OLD, file, number)
                for name in _NAME.findall(self._line_diff.get_line_text(line)):
                    line_by_name.setdefault(name, line)
            self._deleted_names_by_file[file] = line_by_name
        return self._deleted_names_by_file[file]


def _classify_layer(file: str, pair: WorkflowPair | None, span: Span | None, *, has_edits: bool) -> Layer:
    """Return the layer that is responsible for a change in whether `file` loads."""
    if pair and pair.old and pair.new and pair.old.engine is not pair.new.engine and not has_edits:
        return Layer.ENGINE
    return Layer.BASE if span and span.file != file else Layer.WORKFLOW


def _summarize_errors(errors: Sequence[Problem]) -> list[tuple[str, int]]:
    return [(error.code, error.span.line if error.span else 0) for error in errors]


def _group_file_errors(project: Project) -> dict[str, list[Problem]]:
    """Return the errors that belong to no workflow, by file. A missing or unread file causes none."""
    errors = filter_errors(project.problems)
    if not errors:
        return {}
    workflow_problems = {problem for workflow in project.workflows for problem in workflow.problems}
    errors_by_file = defaultdict(list)
    for error in errors:
        if error not in workflow_problems and (error.span or error.code not in ("no-workflow", LIMIT_CODE)):
            errors_by_file[error.span.file if error.span else ""].append(error)
    return errors_by_file
