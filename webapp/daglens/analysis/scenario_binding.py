"""Matches the names in a scenario with the steps and the parameters of a workflow and of those that it calls."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.project import Project
from daglens.resolver.secrets import Secrets
from daglens.resolver.simulation import CHILD_SEPARATOR, Scenario, build_scenario_key
from daglens.resolver.values import ABSENT

from .lookup import build_name_hint

#: A hint compares a name with every step, so only this many unknown names get a warning each.
_MAX_WARNINGS = 5


class BoundScenario(NamedTuple):
    """A `scenario` whose step keys are canonical, and a warning for each of its names that matches nothing."""

    scenario: Scenario
    warnings: list[str]


class ScenarioTargets:
    """The steps that a scenario for `workflow` can name."""

    def __init__(self, project: Project, workflow: Workflow) -> None:
        self._project = project
        self._workflow = workflow

    @cached_property
    def children(self) -> dict[Workflow, set[str]]:
        """The workflows that a run can call, directly or not, each with the names by which it is called."""
        children: dict[Workflow, set[str]] = {}
        callers = [self._workflow]
        has_dynamic_call = False
        for caller in callers:
            for reference in (reference for step in caller.walk() for reference in step.children):
                has_dynamic_call |= reference.is_dynamic
                if child := self._project.workflows_by_id.get(reference.workflow or ""):
                    if child not in children:
                        callers.append(child)
                    children.setdefault(child, {child.name}).add(reference.name)
        if has_dynamic_call:
            return {
                workflow: {workflow.name} for workflow in self._project.workflows if workflow.engine.can_simulate
            } | children
        return children

    @cached_property
    def steps_by_key(self) -> dict[str, tuple[Workflow, Step]]:
        """The workflow and the step of each canonical key. The workflow's own steps come first."""
        steps = {step.key: (self._workflow, step) for step in self._workflow.walk()}
        for child in self.children:
            for step in child.walk():
                steps.setdefault(build_scenario_key(child, step, is_child=True), (child, step))
        return steps

    def find_key(self, selector: str) -> str | None:
        """Return the canonical key of the step that `selector` names by key or by id, or None."""
        if selector in self._workflow.steps_by_key or selector in self.steps_by_key:
            return selector
        prefix, separator, name = selector.rpartition(CHILD_SEPARATOR)
        workflow = self._children_by_name.get(prefix) if separator else self._workflow
        step = workflow and (workflow.steps_by_key.get(name) or self._steps_by_id.get((workflow, name)))
        return build_scenario_key(workflow, step, is_child=bool(separator)) if workflow and step else None

    @cached_property
    def _children_by_name(self) -> dict[str, Workflow]:
        return {name: child for child, names in self.children.items() for name in names}

    @cached_property
    def _steps_by_id(self) -> dict[tuple[Workflow, str], Step]:
        return {
            (workflow, step.values.get(workflow.engine.step_id_key, ABSENT).text or step.key): step
            # A top-level step comes last, so it keeps an id that a step in a loop's body also has.
            for workflow, step in sorted(self.steps_by_key.values(), key=lambda entry: -entry[1].depth)
        }


def complete_outputs(project: Project, workflow: Workflow, scenario: Scenario, secrets: Secrets) -> Scenario:
    """Return `scenario` with an empty value for each declared output that a step omits while it gives another."""
    targets = ScenarioTargets(project, workflow)
    steps = dict(scenario.steps)
    for selector, entry in scenario.steps.items():
        if entry.outputs and (key := targets.find_key(selector)):
            owner, step = targets.steps_by_key[key]
            names = owner.engine.get_step_inputs(owner, step, secrets).output_names
            steps[selector] = replace(entry, outputs={**dict.fromkeys(names, ""), **entry.outputs})
    return replace(scenario, steps=steps)


def bind_scenario(project: Project, workflow: Workflow, scenario: Scenario) -> BoundScenario:
    """Return `scenario` without the steps that a run of `workflow` does not have. An unknown parameter is kept."""
    targets = ScenarioTargets(project, workflow)
    steps = {}
    warnings: list[str] = []
    for selector, entry in scenario.steps.items():
        key = targets.find_key(selector)
        if key is not None:
            steps[key] = entry
        elif len(warnings) < _MAX_WARNINGS:
            hint = build_name_hint(selector, targets.steps_by_key, "steps")
            warnings.append(f"{quote_code(workflow.name)} has no step {quote_code(selector)}. {hint}")
    declared_names = workflow.engine.list_params(workflow) if scenario.params else {}
    for name in [name for name in scenario.params if name not in declared_names][:_MAX_WARNINGS]:
        hint = build_name_hint(name, map(project.secrets.mask_text, declared_names), "parameters")
        warnings.append(f"{quote_code(workflow.name)} has no parameter {quote_code(name)}. {hint}")
    return BoundScenario(replace(scenario, steps=steps), warnings)
