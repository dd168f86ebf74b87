"""Reduces a JSON report to one workflow or one step, for `daglens resolve --workflow` and `--step`."""

from collections.abc import Iterator
from typing import NamedTuple

from daglens.analysis.lookup import NameLookupError, build_name_hint, find_step, find_workflow
from daglens.inputs.errors import InputError
from daglens.render.json_report import Json
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.project import Project


class ReportSelection(NamedTuple):
    """A workflow's id or name, and a step's selector as `find_step` takes it. None selects all."""

    workflow: str | None = None
    step: str | None = None


def narrow_report(report: Json, project: Project, selection: ReportSelection) -> Json:
    """Return `report` with only what `selection` names, and the problems of its files. Raise `InputError`."""
    workflows = list(project.workflows)
    if selection.workflow is not None:
        try:
            workflows = [find_workflow(workflows, selection.workflow)]
        except NameLookupError as error:
            raise InputError(project.secrets.mask_message(str(error))) from None
    json_by_id = {workflow_json["id"]: workflow_json for workflow_json in report["workflows"]}
    if selection.step is None:
        workflow_jsons = [json_by_id[workflow.id] for workflow in workflows]
    else:
        steps_by_workflow = _find_steps(workflows, selection.step, project)
        workflows = list(steps_by_workflow)
        workflow_jsons = [
            _narrow_workflow(json_by_id[workflow.id], steps_by_workflow[workflow]) for workflow in workflows
        ]
    files = {file for workflow in workflows for file in workflow.files}
    problems = [problem for problem in report["problems"] if _concerns_files(problem, files)]
    return {**report, "workflows": workflow_jsons, "problems": problems}


def _find_steps(workflows: list[Workflow], selector: str, project: Project) -> dict[Workflow, Step | None]:
    """Return the step that `selector` names in each of `workflows` that has one. Raise `InputError` if none has."""
    steps_by_workflow = {}
    for workflow in workflows:
        try:
            _, steps_by_workflow[workflow] = find_step([workflow], selector)
        except NameLookupError as error:
            if len(workflows) == 1 or any(step.title == selector for step in workflow.walk()):
                raise InputError(project.secrets.mask_message(str(error))) from None
    if not steps_by_workflow:
        hint = build_name_hint(selector, (step.key for workflow in workflows for step in workflow.walk()), "steps")
        raise InputError(f"The project has no step {quote_code(selector)}. {hint}")
    return steps_by_workflow


def _narrow_workflow(workflow_json: Json, step: Step | None) -> Json:
    """Return `workflow_json` with only `step` and its edges. A step of a loop's body moves to the top level."""
    key = step.key if step else None
    handlers = {event: handler for event, handler in workflow_json["handlers"].items() if handler["key"] == key}
    candidates = [] if handlers else _walk_steps([*workflow_json["steps"], *workflow_json["handlers"].values()])
    return {
        **workflow_json,
        "steps": [step_json for step_json in candidates if step_json["key"] == key],
        "handlers": handlers,
        "edges": [edge for edge in workflow_json["edges"] if key in (edge["from"], edge["to"])],
    }


def _walk_steps(step_jsons: list[Json]) -> Iterator[Json]:
    for step_json in step_jsons:
        yield step_json
        yield from _walk_steps(step_json.get("steps", []))


def _concerns_files(problem: Json, files: set[str]) -> bool:
    """Return True if `problem` has no location, or has one in `files`."""
    return "file" not in problem or any(
        location.get("file") in files for location in (problem, *problem.get("places", ()))
    )
