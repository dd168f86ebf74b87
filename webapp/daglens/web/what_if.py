"""The what-if mode of the graph page. The URL's `whatif` holds the scenario, and the mode is on while it is set."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from flask import request
from werkzeug.utils import cached_property

from daglens.graph.call_expansion import NestedWorkflow
from daglens.graph.cards import DETAIL_FONT_SIZE
from daglens.graph.text_metrics import estimate_text_width
from daglens.inputs import scenario_query
from daglens.inputs.scenario_query import ScenarioFact, ScenarioQuery
from daglens.render.simulation.view import (
    STATUS_ICONS,
    STATUS_WORDS,
    RunOutcome,
    SimulationView,
    StepOutcome,
    select_explained_outcomes,
)
from daglens.resolver.limits import LimitError
from daglens.resolver.model import Step
from daglens.resolver.simulation import Status, StepInputs, build_scenario_key
from daglens.resolver.text_format import format_inline
from daglens.services.simulation import simulate_query

from .expanded_calls import build_nested_step_url, parse_expanded_keys
from .page_context import PageContext

#: Starts the name of each field of the what-if forms. The rest is the name of an entry of the scenario.
FIELD_PREFIX = "if."

_MAX_FACTS = 50
_MAX_PARAMS = 100
_MAX_DEFAULT_LENGTH = 60


class NestedRun(NamedTuple):
    """The simulated `run` of `nested.workflow`."""

    nested: NestedWorkflow
    run: RunOutcome


class OutcomeRow(NamedTuple):
    """The `outcome` of one step of `nested.workflow`."""

    nested: NestedWorkflow
    outcome: StepOutcome


class WhatIfPage:
    """The view models of the what-if mode for the graph of `context`. Each is computed on first use."""

    status_words = STATUS_WORDS
    status_icons = STATUS_ICONS
    #: For the limits and the special values that the forms need.
    syntax = scenario_query

    def __init__(self, context: PageContext) -> None:
        self._context = context

    @cached_property
    def is_available(self) -> bool:
        """True if the runs of the selected workflow can be simulated."""
        workflow = self._context.workflow
        return workflow is not None and workflow.engine.can_simulate and bool(workflow.steps or workflow.handlers)

    @cached_property
    def is_active(self) -> bool:
        """True if the URL has a scenario for the selected workflow."""
        context = self._context
        return self.is_available and context.scenario_owner == (context.workflow and context.workflow.id)

    @cached_property
    def query(self) -> ScenarioQuery:
        """The URL's scenario, which is empty unless the mode is on."""
        return ScenarioQuery.parse(self._context.args["whatif"] if self.is_active else "")

    def build_url(self, scenario_text: str | None) -> str:
        """Return this page's URL with the scenario `scenario_text`, or with the mode off if it is None."""
        return self._context.build_url(whatif=scenario_text, whatif_for=None)

    def format_field_name(self, kind: str, target: str) -> str:
        """Return the name of the form field for one entry of the scenario."""
        return FIELD_PREFIX + scenario_query.format_entry_name(kind, target)

    def find_submitted_url(self) -> str | None:
        """Return the URL of the scenario that a form has submitted without JavaScript, or None if there is none."""
        fields = {name: value for name, value in request.args.items() if name.startswith(FIELD_PREFIX)}
        if not fields:
            return None
        query = self.query.update({name.removeprefix(FIELD_PREFIX): value for name, value in fields.items()})
        return self._context.build_url(whatif=query.format(), whatif_for=None, **dict.fromkeys(fields))

    @cached_property
    def _result(self) -> SimulationView | str:
        context = self._context
        assert context.workflow is not None
        try:
            return simulate_query(context.project_view, context.workflow, self.query, context.secrets)
        except LimitError as error:
            return str(error)

    @property
    def simulation(self) -> SimulationView | None:
        """The simulated run, or None if it exceeds a limit."""
        return None if isinstance(self._result, str) else self._result

    @property
    def limit_message(self) -> str:
        """Why there is no `simulation`, or ""."""
        return self._result if isinstance(self._result, str) else ""

    @cached_property
    def root(self) -> NestedRun | None:
        """The run of the selected workflow."""
        workflow = self._context.workflow
        return NestedRun(NestedWorkflow(workflow), self.simulation.run) if workflow and self.simulation else None

    @property
    def facts(self) -> list[ScenarioFact]:
        """What the scenario says about its first steps and parameters."""
        return list(islice(self.query.iter_facts(), _MAX_FACTS))

    @property
    def params(self) -> list[tuple[str, str]]:
        """The masked name and default of the first parameters of the workflow."""
        workflow, secrets = self._context.workflow, self._context.secrets
        params = workflow.engine.list_params(workflow) if workflow else {}
        return [
            (secrets.mask_text(name), format_inline(secrets.mask(default), _MAX_DEFAULT_LENGTH))
            for name, default in islice(params.items(), _MAX_PARAMS)
        ]

    def get_inputs(self, panel_context: PageContext, step: Step | None) -> StepInputs:
        """Return what a scenario can set for `step` of the workflow of `panel_context`, or for that workflow."""
        assert panel_context.workflow is not None
        return panel_context.workflow.engine.get_step_inputs(panel_context.workflow, step, self._context.secrets)

    def get_scenario_key(self, panel_context: PageContext) -> str:
        """Return the key in the scenario of the step that `panel_context` selects."""
        assert panel_context.workflow is not None
        assert panel_context.step is not None
        is_child = self._context.nested_selection is not None
        return build_scenario_key(panel_context.workflow, panel_context.step, is_child=is_child)

    def _iter_child_runs(self, parent: NestedRun, outcome: StepOutcome) -> Iterator[NestedRun]:
        """Yield one run of each workflow that `outcome` called: its first that did not succeed, or else its first."""
        step = parent.nested.workflow.steps_by_key[outcome.key]
        runs_by_id = outcome.representative_child_runs
        for reference in step.children:
            if run := runs_by_id.get(reference.workflow or ""):
                workflow = self._context.project.workflows_by_id[run.workflow_id]
                yield NestedRun(parent.nested.nest_child(step, reference, workflow), run)

    def _iter_rows(self, parent: NestedRun, expanded_keys: set[str] | None = None) -> Iterator[OutcomeRow]:
        """Yield the steps of `parent` in pre-order, with the child runs of all or only of the `expanded_keys`."""
        for outcome in parent.run.steps.values():
            yield OutcomeRow(parent.nested, outcome)
            if outcome.child_runs and (
                expanded_keys is None or parent.nested.key_prefix + outcome.key in expanded_keys
            ):
                for child in self._iter_child_runs(parent, outcome):
                    yield from self._iter_rows(child, expanded_keys)

    @cached_property
    def card_statuses(self) -> dict[str, tuple[str, str, int]]:
        """The status, the label and the label's width in pixels for each card, by its nested key."""
        statuses = {}
        widths: dict[str, int] = {}
        for nested, outcome in self._iter_rows(self.root, set(parse_expanded_keys(self._context))) if self.root else ():
            label = outcome.label
            if label not in widths:
                widths[label] = round(estimate_text_width(label, DETAIL_FONT_SIZE))
            statuses[nested.key_prefix + outcome.key] = outcome.status.value, label, widths[label]
        return statuses

    @cached_property
    def status_counts(self) -> list[tuple[Status, int]]:
        """How many of the workflow's own steps have each status that occurs."""
        statuses = [step.status for step in self.root.run.steps.values() if not step.event] if self.root else []
        return [(status, statuses.count(status)) for status in Status if status in statuses]

    @property
    def fired_events(self) -> list[str]:
        """The events of the workflow's own handlers that start."""
        steps = self.root.run.steps.values() if self.root else ()
        return [step.event for step in steps if step.event and step.status is not Status.NOT_STARTED]

    @cached_property
    def notable_rows(self) -> tuple[list[OutcomeRow], int]:
        """The first steps that need an explanation, and the number of the others."""
        rows = [row for row in self._iter_rows(self.root) if row.outcome.is_notable] if self.root else []
        shown_rows = [rows[index] for index in select_explained_outcomes([row.outcome for row in rows])]
        return shown_rows, len(rows) - len(shown_rows)

    @cached_property
    def selected_row(self) -> OutcomeRow | None:
        """The outcome of the selected step, or None if its workflow does not run."""
        run, step = self.root, self._context.step
        if selection := self._context.nested_selection:
            step = selection[1]
            for nested in selection[0].call_path[1:]:
                run = run and self._find_child_run(run, nested)
        outcome = run.run.steps.get(step.key) if run and step else None
        return OutcomeRow(run.nested, outcome) if run and outcome else None

    def _find_child_run(self, parent: NestedRun, nested: NestedWorkflow) -> NestedRun | None:
        outcome = parent.run.steps.get(nested.calling_step.key) if nested.calling_step else None
        if outcome is None:
            return None
        children = self._iter_child_runs(parent, outcome)
        return next((child for child in children if child.nested.key_prefix == nested.key_prefix), None)

    def build_step_url(self, nested: NestedWorkflow, step_key: str) -> str:
        """Return the URL that selects the step `step_key` of `nested`, or that workflow's settings if it is empty."""
        if not step_key:
            return self._context.build_step_url(nested.workflow, None)
        return build_nested_step_url(self._context, nested, step_key)
