"""The scenario that a widget opens on. The run is simulated when the widget is rendered, so a page needs no server."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from daglens.graph.cards import CardStatus
from daglens.inputs.scenario_query import ScenarioQuery
from daglens.resolver.model import Workflow
from daglens.resolver.project import Project
from daglens.resolver.secrets import Secrets
from daglens.resolver.simulation import Status

from .simulation.run import simulate_scenario_query
from .simulation.view import RunOutcome, SimulationView, StepOutcome, select_explained_outcomes

_MAX_FACTS = 10


class ScenarioRow(NamedTuple):
    """The `outcome` of a step. `child_name` is the name of its workflow if that is a called one, and otherwise ""."""

    child_name: str
    outcome: StepOutcome


class WidgetScenario(NamedTuple):
    """A masked `simulation`, and the `facts` of its scenario as phrases with code between backticks."""

    facts: list[str]
    simulation: SimulationView

    @property
    def card_statuses(self) -> dict[str, CardStatus]:
        """The status of each of the workflow's steps and handlers, by `Step.key`."""
        return {key: CardStatus(step.status, step.label) for key, step in self.simulation.run.steps.items()}

    @property
    def first_failed_key(self) -> str | None:
        """The key of the workflow's first failed step, or None."""
        return next((key for key, step in self.simulation.run.steps.items() if step.status is Status.FAILED), None)

    def list_notable_rows(self) -> tuple[list[ScenarioRow], int]:
        """Return the first steps that need an explanation, including those of called workflows, and how many remain."""
        rows = [row for row in _iter_rows(self.simulation.run, "") if row.outcome.is_notable]
        indexes = select_explained_outcomes([row.outcome for row in rows])
        return [rows[index] for index in indexes], len(rows) - len(indexes)


def build_widget_scenario(project: Project, workflow: Workflow, text: str, secrets: Secrets) -> WidgetScenario:
    """Simulate the scenario `text`, which has the syntax of `ScenarioQuery`, such as `load=fail,code:load=3`.

    Mistakes in `text` are in the result's `simulation.warnings`. Raise `InputError` if the workflow's engine has no
    simulator, or `LimitError`.
    """
    query = ScenarioQuery.parse(text)
    facts = [secrets.mask_message(fact.description) for fact in islice(query.iter_facts(), _MAX_FACTS)]
    return WidgetScenario(facts, simulate_scenario_query(project, workflow, query, secrets))


def _iter_rows(run: RunOutcome, child_name: str) -> Iterator[ScenarioRow]:
    """Yield the steps of `run` in pre-order."""
    for outcome in run.steps.values():
        yield ScenarioRow(child_name, outcome)
        for child_run in outcome.representative_child_runs.values():
            yield from _iter_rows(child_run, child_run.name)
