"""Simulates one run of a resolved workflow, and returns its view model."""

from daglens.analysis.scenario_binding import bind_scenario, complete_outputs
from daglens.inputs.errors import InputError
from daglens.inputs.scenario_query import ScenarioQuery
from daglens.resolver.model import Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.project import Project
from daglens.resolver.secrets import Secrets
from daglens.resolver.simulation import Scenario

from .view import SimulationView, build_simulation_view

_MAX_MESSAGES = 5


def simulate_workflow(project: Project, workflow: Workflow, scenario: Scenario, secrets: Secrets) -> SimulationView:
    """Simulate one run of `workflow`. Raise `InputError` if its engine has no simulator, or `LimitError`."""
    if not workflow.engine.can_simulate:
        raise InputError(f"{quote_code(workflow.id)} is for {workflow.engine.title}, whose runs cannot be simulated.")
    bound = bind_scenario(project, workflow, scenario)
    simulation = workflow.engine.simulate(project, workflow, bound.scenario, secrets)
    return build_simulation_view(simulation, secrets, bound.warnings)


def simulate_scenario_query(
    project: Project, workflow: Workflow, query: ScenarioQuery, secrets: Secrets
) -> SimulationView:
    """Simulate `query`, whose mistakes become warnings of the result. Raise as `simulate_workflow` does."""
    scenario, messages = query.build_scenario()
    view = simulate_workflow(project, workflow, complete_outputs(project, workflow, scenario, secrets), secrets)
    return view._replace(warnings=[*messages[:_MAX_MESSAGES], *view.warnings])
