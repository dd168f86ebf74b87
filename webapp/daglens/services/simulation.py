"""Simulating a run, for the graph page, the command line and both APIs."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from daglens.analysis.lookup import NameLookupError, find_workflow
from daglens.inputs.bundle import Bundle
from daglens.inputs.errors import InputError
from daglens.inputs.filesystem import FileSystemSource
from daglens.inputs.scenario_query import ScenarioQuery
from daglens.render.export.job import describe_empty_project
from daglens.render.project_view import ProjectView
from daglens.render.simulation.run import simulate_scenario_query, simulate_workflow
from daglens.render.simulation.view import SimulationView
from daglens.resolver.model import Workflow
from daglens.resolver.problems import format_list
from daglens.resolver.project import Project
from daglens.resolver.secrets import NO_MASKING, Secrets
from daglens.resolver.simulation import Scenario

from .jobs import run_job
from .oversized_files import run_on_readable_files
from .resolution import resolve_or_raise

_MAX_LISTED_FILES = 5


class SimulationRequest(NamedTuple):
    """`workflow` is the id or the name of the workflow to run. It may be omitted if only one file has any."""

    scenario: Scenario
    workflow: str | None = None
    engine: str | None = None
    show_secrets: bool = False


def simulate_bundle(bundle: Bundle, request: SimulationRequest) -> SimulationView:
    """Resolve `bundle` and simulate one run. Raise `InputError` if `request` selects no workflow, or `LimitError`."""
    return run_job(bundle.files, _resolve_and_simulate, bundle, request)


def simulate_path(path: Path, base: Path | None, request: SimulationRequest) -> SimulationView:
    """Simulate a workflow of the file or directory `path`, and raise as `simulate_bundle` does.

    If a file calls workflows that it does not have, they are looked for in its directory.
    """
    bundle = FileSystemSource([path], Path(), base, request.engine).read(run_job)
    if path.is_file():
        project = resolve_or_raise(bundle)
        request = request._replace(workflow=_select_workflow(project, request.workflow).id)
        steps = (step for workflow in project.workflows for step in workflow.walk())
        if any(child.workflow is None for step in steps for child in step.children):
            bundle = FileSystemSource([path, path.parent], Path(), base, request.engine).read(run_job)
    return simulate_bundle(bundle, request._replace(engine=None))


def _resolve_and_simulate(bundle: Bundle, request: SimulationRequest) -> SimulationView:
    project, _ = run_on_readable_files(partial(resolve_or_raise, engine=request.engine), bundle)
    secrets = NO_MASKING if request.show_secrets else project.secrets
    return simulate_workflow(project, _select_workflow(project, request.workflow), request.scenario, secrets)


def simulate_query(
    project_view: ProjectView, workflow: Workflow, query: ScenarioQuery, secrets: Secrets
) -> SimulationView:
    """Simulate the scenario of a URL, whose mistakes become warnings. Raise `LimitError`.

    The latest result is cached, because each selected step needs it again.
    """
    cache = project_view.get_or_compute(_create_result_cache, secrets)
    cache_key = workflow.id, query.format()
    view = cache.get(cache_key)
    if view is None:
        view = simulate_scenario_query(project_view.project, workflow, query, secrets)
        cache.clear()
        cache[cache_key] = view
    return view


def _create_result_cache(project: Project, secrets: Secrets) -> dict[tuple[str, str], SimulationView]:
    return {}


def _select_workflow(project: Project, id_or_name: str | None) -> Workflow:
    if not project.workflows:
        raise InputError(describe_empty_project(project, "simulate"))
    if id_or_name:
        try:
            return find_workflow(project.workflows, id_or_name)
        except NameLookupError as error:
            raise InputError(str(error)) from None
    files = list(dict.fromkeys(workflow.file for workflow in project.workflows))
    if len(files) > 1:
        raise InputError(f"Set the `workflow` option, for example to {format_list(files[:_MAX_LISTED_FILES])}.")
    return project.workflows[0]
