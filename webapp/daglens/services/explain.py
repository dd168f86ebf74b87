"""Building the panel of one step of a workflow file or of a Markdown example, for `daglens explain`."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from daglens.analysis.lint import WHOLE_PROJECT_RULE_IDS
from daglens.analysis.lookup import NameLookupError, find_step
from daglens.inputs.errors import InputError
from daglens.inputs.file_filter import BASE_FILE_PATTERN
from daglens.inputs.filesystem import FileSystemSource
from daglens.render.duration_chart import add_worst_case
from daglens.render.masked import MaskedProblem, mask_problem, mask_problems
from daglens.render.panel import Panel, PanelFilter, build_panel
from daglens.render.panel_field import build_field_panel
from daglens.render.project_view import ProjectView
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import filter_errors, quote_code
from daglens.resolver.project import Project
from daglens.resolver.secrets import NO_MASKING, Secrets

from .jobs import run_job
from .project_views import load_project_view

_MAX_FILE_ERRORS = 5


class ExplainedStep(NamedTuple):
    """A panel and its subject. `step` is None for the workflow's own settings."""

    workflow: Workflow
    step: Step | None
    panel: Panel
    #: The secrets that `panel` is masked with.
    secrets: Secrets


def load_workflow_file(path: Path, base: Path | None, engine: str | None) -> ProjectView:
    """Resolve the file at `path`. Raise `InputError` if it has no workflow, and `LimitError` at a limit."""
    bundle = FileSystemSource([path], Path(), base, engine).read(run_job)
    project_view = load_project_view(bundle.with_suppressed_ids(WHOLE_PROJECT_RULE_IDS))
    if project_view.project.workflows:
        return project_view
    if bundle.skipped:
        reason = "".join(f" {skip_reason}." for skip_reason in bundle.skipped.values())
    elif BASE_FILE_PATTERN.match(path.name):
        reason = " It is a base file: pass a workflow that inherits from it."
    else:
        reason = _format_first_error(project_view.project)
    raise InputError(f"{quote_code(path)} is not a workflow file.{reason}")


def load_page_example(
    path: Path, base: Path | None, engine: str | None, selector: str, line: int | None
) -> ProjectView:
    """Resolve one example of the Markdown page `path`: that at `line`, or else the one with the step `selector`.

    Raise `InputError` unless there is exactly one, and `LimitError` at a limit.
    """
    from daglens.markdown.example_lookup import find_example_view

    bundle = FileSystemSource([path], Path(), base, engine).read(run_job)
    if not bundle.page_paths:
        raise InputError(
            f"{quote_code(path)} is not read.{''.join(f' {reason}.' for reason in bundle.skipped.values())}"
        )
    return run_job(bundle.files, find_example_view, bundle, selector, line)


def explain_step(
    project_view: ProjectView, selector: str, field: str | None, *, include_built_ins: bool, show_secrets: bool
) -> ExplainedStep:
    """Return the panel of the step that `selector` names, reduced to `field` if given.

    Raise `InputError` if there is no such step or field.
    """
    project = project_view.project
    secrets = NO_MASKING if show_secrets else project.secrets
    try:
        workflow, step = find_step(project.workflows, selector)
        problems = project_view.get_problems(workflow, step)
        build_filtered_panel = partial(build_panel, workflow, step, secrets, problems)
        if field:
            panel = build_field_panel(field, workflow, step, build_filtered_panel)
        else:
            panel = build_filtered_panel(PanelFilter(include_built_ins=include_built_ins))
            panel = add_worst_case(panel, project.get_duration(workflow), step)
    except NameLookupError as error:
        raise InputError(f"{error}{_format_first_error(project)}") from None
    return ExplainedStep(
        workflow, step, _add_file_errors(panel, mask_problems(filter_errors(workflow.problems), secrets)), secrets
    )


def _add_file_errors(panel: Panel, errors: list[MaskedProblem]) -> Panel:
    """Add the `errors` that `panel` lacks. An engine rejects the whole file, so each one affects every step."""
    shown_problems = set(panel.problems)
    for group in panel.groups:
        for setting in group.settings:
            shown_problems.update(setting.problems)
    other_errors = [error for error in errors if error not in shown_problems]
    return panel._replace(problems=[*panel.problems, *other_errors[:_MAX_FILE_ERRORS]])


def _format_first_error(project: Project) -> str:
    """Return a line break and the first error that has a location, masked, or "" if there is none."""
    for error in filter_errors(project.problems):
        if error.span:
            return f"\n{error.span}: {mask_problem(error, project.secrets).masked_message}"
    return ""
