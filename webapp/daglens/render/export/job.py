"""Select the workflows and options of an export."""

from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote

from daglens.analysis.lookup import NameLookupError, find_workflow, format_choices, format_names
from daglens.inputs.errors import InputError
from daglens.resolver.model import Workflow
from daglens.resolver.problems import Problem, filter_errors, quote_code
from daglens.resolver.project import Project
from daglens.resolver.secrets import NO_MASKING, Secrets

from ..masked import MaskedProblem, mask_problem, mask_problems
from ..project_view import ProjectView
from ..widget_scenario import WidgetScenario, build_widget_scenario
from .file_names import build_file_stems, generate_unique_slugs

#: Every exported file contains this near its start, so that a later export knows which files it may overwrite.
EXPORT_MARKER = "Exported by DAG Lens"

_MARKER_SEARCH_BYTES = 2_000


class ExportError(Exception):
    """The requested export is not possible. The message is meant for the user."""


def is_export(content: bytes) -> bool:
    """Return whether `content` is a file that DAG Lens exported."""
    return EXPORT_MARKER.encode() in content[:_MARKER_SEARCH_BYTES]


@dataclass(frozen=True)
class ExportJob:
    """The workflows to export, and the options. Create it with `create_export_job`.

    `file_stems` maps the id of each of `workflows` to its file name without extension. `is_whole_project` is false if
    one workflow was requested. `scenario` is that of the only workflow. The formats append to `warnings` what the user
    should know about their output.
    """

    project_view: ProjectView
    workflows: list[Workflow]
    file_stems: dict[str, str]
    secrets: Secrets
    is_horizontal: bool
    is_whole_project: bool
    scenario: WidgetScenario | None = None
    warnings: list[str] = field(default_factory=list)

    def get_project_file_stem(self, name: str) -> str:
        """Return `name` as the stem of a file about the whole project, with a suffix if a workflow has that stem."""
        *_, stem = generate_unique_slugs([*self.file_stems.values(), name])
        return stem

    def describe_omitted_documents(self) -> str:
        """Return a sentence that names the workflows in the requested workflow's file that are not exported, or ""."""
        file = self.workflows[0].file
        workflows = [] if self.is_whole_project else self.project_view.project.workflows
        names = [
            workflow.name for workflow in workflows if workflow.file == file and workflow.id not in self.file_stems
        ]
        if not names:
            return ""
        return f"{quote_code(file)} also defines {format_names(names)}, which this export does not include."

    @property
    def unattributed_errors(self) -> list[Problem]:
        """The unmasked errors outside the files of all workflows. They explain why a file is not exported."""
        if not self.is_whole_project:
            return []
        project = self.project_view.project
        workflow_files = {file for workflow in project.workflows for file in workflow.files}
        errors = filter_errors(project.problems)
        return [error for error in errors if not error.span or error.span.file not in workflow_files]

    @property
    def masked_unattributed_errors(self) -> list[MaskedProblem]:
        """`unattributed_errors`, masked for display."""
        return mask_problems(self.unattributed_errors, self.secrets)

    def build_url_resolver(self, suffix: str, in_directory: bool) -> Callable[[str], str | None]:
        """Return a function that maps a workflow id to a relative URL, or to None if the workflow is not exported.

        The URL is a file name that ends in `suffix` if `in_directory`, otherwise an anchor in the same file.
        """

        def resolve_url(workflow_id: str) -> str | None:
            """Return the relative URL or fragment of `workflow_id`, or None if it is not exported."""
            if workflow_id not in self.file_stems:
                return None
            quoted_stem = quote(self.file_stems[workflow_id])
            return quoted_stem + suffix if in_directory else f"#{quoted_stem}"

        return resolve_url

    def get_called_workflows(self, workflow: Workflow) -> list[Workflow]:
        """Return the distinct workflows of the project that the steps of `workflow` call."""
        called_ids = dict.fromkeys(child.workflow for step in workflow.walk() for child in step.children)
        return [self.project_view.project.workflows_by_id[called_id] for called_id in called_ids if called_id]


def create_export_job(
    project_view: ProjectView,
    workflow_id_or_name: str | None = None,
    *,
    is_horizontal: bool = False,
    show_secrets: bool = False,
    scenario: str | None = None,
) -> ExportJob:
    """Return a job for the workflow `workflow_id_or_name`, or by default for all workflows.

    Raise `LimitError` if resolving the project exceeded a limit, and `ExportError` if the project has no workflows or
    `workflow_id_or_name` does not identify exactly one. `scenario` has the syntax of `ScenarioQuery`, and needs a
    single workflow.
    """
    project = project_view.project
    project.raise_for_limit()
    if not project.workflows:
        raise ExportError(describe_empty_project(project, "export"))
    try:
        workflows = (
            [find_workflow(project.workflows, workflow_id_or_name)] if workflow_id_or_name else project.workflows
        )
    except NameLookupError as error:
        raise ExportError(str(error)) from None
    secrets = NO_MASKING if show_secrets else project.secrets
    return ExportJob(
        project_view=project_view,
        workflows=workflows,
        file_stems=build_file_stems(workflows),
        secrets=secrets,
        is_horizontal=is_horizontal,
        is_whole_project=not workflow_id_or_name,
        scenario=None if scenario is None else _simulate(project, workflows, scenario, secrets),
    )


def _simulate(project: Project, workflows: list[Workflow], text: str, secrets: Secrets) -> WidgetScenario:
    """Return the scenario `text` of the only one of `workflows`. Raise `ExportError` if it has a mistake."""
    if len(workflows) > 1:
        raise ExportError(f"A scenario needs one workflow. {format_choices([workflow.name for workflow in workflows])}")
    try:
        scenario = build_widget_scenario(project, workflows[0], text, secrets)
    except InputError as error:
        raise ExportError(str(error)) from None
    if scenario.simulation.warnings:
        raise ExportError(f"The scenario has a mistake. {scenario.simulation.warnings[0]}")
    return scenario


def describe_empty_project(project: Project, verb: str) -> str:
    """Return the message that `project` has no workflow to `verb`, with the cause. It is masked."""
    message = f"There is no workflow to {verb}."
    error = next(iter(filter_errors(project.problems)), None)
    if error is None:
        return message
    is_repetition = error.code == "no-workflow" and error.span is None
    return f"{message} {error.hint if is_repetition else format_problem(project, error)}"


def format_problem(project: Project, problem: Problem) -> str:
    """Return `problem` on one line as `file:line:column: message hint`, always masked."""
    masked_problem = mask_problem(problem, project.secrets)
    text = " ".join(part for part in (masked_problem.masked_message, masked_problem.masked_hint) if part)
    return f"{problem.span}:{problem.span.column}: {text}" if problem.span else text
