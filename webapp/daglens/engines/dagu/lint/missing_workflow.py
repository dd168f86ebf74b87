"""Finds a call to a workflow that a whole project does not have."""

import posixpath

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import SubworkflowRef
from daglens.resolver.problems import quote_code
from daglens.resolver.project import Project
from daglens.resolver.spelling import find_intended_name

from ..subworkflows import NOT_FOUND_NOTE, iter_called_names, strip_yaml_extension

#: Each suggestion compares a name with that of every workflow.
_MAX_SUGGESTIONS = 10


def _check_workflows(context: LintContext) -> LintResults:
    project = context.project
    if not project.is_whole:
        return
    unread_names = _list_unread_names(project)
    hints: dict[SubworkflowRef, str] = {}
    for workflow in context.workflows:
        for step in workflow.walk():
            refs = {ref.name: ref for ref in step.children if not (ref.workflow or ref.is_dynamic)}
            if not refs:
                continue
            for name, value in iter_called_names(step):
                if name in refs and _get_file_stem(name) not in unread_names:
                    if refs[name] not in hints:
                        hints[refs[name]] = _build_hint(refs[name], project, can_suggest=len(hints) < _MAX_SUGGESTIONS)
                    message = f"This project has no workflow {quote_code(name)}, so the call fails."
                    location = FindingLocation(value.error_span, workflow, step, "call" if step.child else "llm")
                    yield build_warning(message, hints[refs[name]]), location


def _build_hint(ref: SubworkflowRef, project: Project, *, can_suggest: bool) -> str:
    """Return why the lookup of `ref` fails, or else the file name that it probably misspells."""
    if ref.note != NOT_FOUND_NOTE:
        return ref.note
    known_names = (_get_file_stem(workflow.file) for workflow in project.workflows)
    intended_name = find_intended_name(ref.name, known_names) if can_suggest else None
    return f"Did you mean {quote_code(intended_name)}?" if intended_name else "Add its file, or correct the name."


def _get_file_stem(path: str) -> str:
    return strip_yaml_extension(posixpath.basename(path))


def _list_unread_names(project: Project) -> set[str]:
    """Return the stems of the files that were skipped or could not be parsed. Dagu may still find those."""
    paths = {*project.sources, *project.skipped_paths} - project.workflows_by_id.keys()
    return set(map(_get_file_stem, paths))


RULE = LintRule("missing-workflow", "A call to a workflow that is not in the project", _check_workflows)
