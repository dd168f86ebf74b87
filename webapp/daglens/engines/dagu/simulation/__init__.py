"""Simulates a Dagu run from effective values. Nothing is run: a `Scenario` says what each command does."""

from daglens.resolver.model import Workflow
from daglens.resolver.project import Project
from daglens.resolver.secrets import Secrets
from daglens.resolver.simulation import Scenario, Simulation

from .assumptions import add_workflow_assumptions
from .loop_body import attempt_body
from .run import run_workflow
from .state import RunRequest, SimulationState, Text


def simulate_run(project: Project, workflow: Workflow, scenario: Scenario, secrets: Secrets) -> Simulation:
    """Return the result of one run of `workflow`. Raise `LimitError` at a limit."""
    simulation = SimulationState(project, scenario, secrets, run_workflow, attempt_body)
    run = run_workflow(simulation, RunRequest(workflow, {name: Text(text) for name, text in scenario.params.items()}))
    add_workflow_assumptions(simulation, run.result)
    return Simulation(run.result, list(simulation.assumptions))
