"""Replaces the references in a string with the values that they have in a simulated run."""

import json
import re
from collections.abc import Callable, Mapping
from functools import cached_property

from daglens.resolver.model import HANDLER_KEY_PREFIX, Step
from daglens.resolver.problems import quote_code
from daglens.resolver.simulation import SIMULATED_TEXT
from daglens.resolver.topology import find_ancestors
from daglens.resolver.values import ABSENT, Value, get_value_at

from ..env_model import VariableSource, iter_env_entries, iter_workflow_entries
from .plan import get_output_variable
from .state import Run, StepState, Text

_REFERENCE = re.compile(r"\$\{([^{}\n]{1,300})\}|\$([A-Za-z_]\w{0,200}|[0-9])", re.ASCII)
_COMMAND_SUBSTITUTION = re.compile(r"`[^`]++`|\$\(")
_STEP_REFERENCE = re.compile(r"(?:steps\.)?(?P<id>[\w-]+)\.(?:outputs?\.(?P<output>\w+)|(?P<field>exit_code|output))")
#: What one lookup costs of `SIMULATED_TEXT`, besides the length of its result.
_LOOKUP_COST = 100

Lookup = Callable[[str], Text | None]


def has_command_substitution(text: str) -> bool:
    """Return whether `text` has backticks or `$(`."""
    return bool(_COMMAND_SUBSTITUTION.search(text))


def _expand_text(run: Run, template: Text, look_up: Lookup) -> Text:
    """Return `template` with each reference replaced through `look_up`. One without a value stays as text."""
    budget = run.simulation.budget
    budget.consume(SIMULATED_TEXT, _LOOKUP_COST + len(template.text))
    parts = [template]

    def replace_reference(match: re.Match[str]) -> str:
        assumption = f"{quote_code(match[0])} has no value in this run, so it stays as text."
        value = look_up((match[1] or match[2]).strip()) or Text(match[0], assumption=assumption)
        budget.consume(SIMULATED_TEXT, _LOOKUP_COST + len(value.text))
        parts.append(value)
        return value.text

    text = _REFERENCE.sub(replace_reference, template.text)
    first_assumption = next((part.assumption for part in parts if part.assumption), "")
    return Text(text, all(part.is_known for part in parts), first_assumption)


def _evaluate_entry(run: Run, name: str, value: Value, look_up: Lookup) -> Text:
    """Return the value of the variable `name`, which is defined as `value`."""
    template = run.simulation.read_text(value)
    if run.behavior.runs_env_commands and has_command_substitution(template.text):
        return _build_unknown_variable(name)
    return _expand_text(run, template, look_up)


def _build_unknown_variable(name: str) -> Text:
    return Text(f"${{{name}}}", False, f"The value of {quote_code(name)} is known only at run time.")


class VariableScope:
    """The variables that `step` sees in `run`, or the workflow's own if `step` is None.

    `own_state` supplies the step's own output, and `extra_variables` override all others.
    """

    def __init__(
        self,
        run: Run,
        step: Step | None,
        own_state: StepState | None = None,
        extra_variables: Mapping[str, Text] | None = None,
    ) -> None:
        self.run = run
        self.step = step
        self._own_state = own_state
        self._extra_variables = extra_variables or {}
        self._is_handler = step is not None and step.key.startswith(HANDLER_KEY_PREFIX)

    def expand(self, value: Value) -> Text:
        """Return the scalar `value` with its references replaced."""
        return self.expand_text(self.run.simulation.read_text(value))

    def expand_text(self, template: Text) -> Text:
        """Return `template`, which is masked, with its references replaced."""
        if "$" not in template.text:
            return template
        return _expand_text(self.run, template, lambda expression: self._resolve(expression, self._step_variables))

    @cached_property
    def _step_variables(self) -> dict[str, Text]:
        variables: dict[str, Text] = {}
        if self.step is None or (self._is_handler and not self.run.behavior.applies_handler_env):
            return variables
        for name, value in iter_env_entries(self.step.values.get("env", ABSENT)):
            variables[name] = _evaluate_entry(self.run, name, value, lambda text: self._resolve(text, variables))
        return variables

    def _resolve(self, expression: str, step_variables: Mapping[str, Text]) -> Text | None:
        """Return the value of the reference `${expression}`, or None if it has none."""
        namespace, _, name = expression.partition(".")
        if not name or namespace == "env":
            return self._look_up_variable(name or namespace, step_variables)
        if namespace == "params":
            return _get_workflow_variables(self.run)[0].get(name)
        if namespace == "consts":
            constant = get_value_at(self.run.workflow.values, "consts", name)
            return None if constant is ABSENT else self.run.simulation.read_text(constant)
        if namespace in ("context", "dates") or (namespace == "foreach" and self.run.enclosing_loop):
            return Text(self.run.workflow.name) if name == "dag.name" else _build_unknown_variable(expression)
        if variable := self._look_up_variable(namespace, step_variables):
            return _select_json_field(variable, name)
        return self._look_up_step_field(expression)

    def _look_up_variable(self, name: str, step_variables: Mapping[str, Text]) -> Text | None:
        if name in self._extra_variables:
            return self._extra_variables[name]
        if self._is_handler and name == "DAG_RUN_STATUS":
            return Text(self.run.status or "running")
        if self._own_state and self.step and name == get_output_variable(self.step):
            return self._own_state.stdout
        if self._is_handler:  # An output overrides a handler's `env`, but not a step's.
            value = self._look_up_output(name) or step_variables.get(name)
        else:
            value = step_variables.get(name) or self._look_up_output(name)
        if not value and (loop_scope := self._loop_scope):
            return loop_scope._look_up_variable(name, loop_scope._step_variables)
        return value or _look_up_workflow_variable(self.run, name)

    @cached_property
    def _loop_scope(self) -> "VariableScope | None":
        """The scope of the loop that has the step in its body, if the body sees its variables."""
        if self.step and self.run.enclosing_loop and self.run.behavior.passes_variables_to_bodies:
            return VariableScope(*self.run.enclosing_loop)
        return None

    def _get_visible_state(self, producer: Step) -> StepState | None:
        """Return the state of `producer` if it has ended and this step can read its outputs."""
        if producer is self.step:
            return self._own_state
        if self.step and (self._is_handler or self.run.plan.ancestors.is_ancestor(producer, self.step)):
            return self.run.steps.get(producer)
        return None

    def _look_up_output(self, name: str) -> Text | None:
        """Return the `output` variable `name`. Of several upstream steps that set it, the most distant wins."""
        plan = self.run.plan
        producers = plan.producers_by_variable.get(name, ())
        self.run.simulation.budget.consume(SIMULATED_TEXT, _LOOKUP_COST * len(producers))
        values = {}
        for producer in producers:
            if (state := self._get_visible_state(producer)) and state.stdout:
                values[producer] = state.stdout
        if len(values) > 1 and self.step and not self._is_handler:
            ancestors = find_ancestors(self.step, plan.dependencies)
            self.run.simulation.budget.consume(SIMULATED_TEXT, _LOOKUP_COST * len(ancestors))
            return next(values[ancestor] for ancestor in reversed(ancestors) if ancestor in values)
        return next(reversed(values.values()), None)

    def _look_up_step_field(self, expression: str) -> Text | None:
        """Return the output or the exit code of the step that `expression` names by its id."""
        match = _STEP_REFERENCE.fullmatch(expression)
        producer = self.run.plan.steps_by_id.get(match["id"]) if match else None
        state = self._get_visible_state(producer) if producer else None
        if match is None or state is None:
            return self._loop_scope._look_up_step_field(expression) if self._loop_scope else None
        if match["output"]:
            return state.outputs.get(match["output"])
        if match["field"] == "exit_code":
            return Text(str(state.result.exit_code or 0))
        return state.stdout


def _look_up_workflow_variable(run: Run | None, name: str) -> Text | None:
    """Return a workflow-level variable of `run`, or else of the runs that called it."""
    while run:
        if name == "DAG_NAME":
            return Text(run.workflow.name)
        if value := _get_workflow_variables(run)[1].get(name):
            return value
        run = run.request.parent
    return None


def _get_workflow_variables(run: Run) -> tuple[dict[str, Text], dict[str, Text]]:
    """Return the parameters of `run`, and all its workflow-level variables. Both are evaluated once."""
    if run.variables:
        return run.variables
    params: dict[str, Text] = {}
    variables: dict[str, Text] = {}
    # Set first: an entry is expanded against those before it.
    run.variables = params, variables
    scope = VariableScope(run, None)

    def evaluate(name: str, value: Value) -> Text:
        return _evaluate_entry(run, name, value, lambda expression: scope._resolve(expression, {}))

    for name, value in iter_workflow_entries(run.workflow, [VariableSource.PARAMS]):
        params[name] = variables[name] = run.request.params.get(name) or evaluate(name, value)
    for name, _ in iter_workflow_entries(run.workflow, [VariableSource.DECLARED_PARAMS]):
        params.setdefault(name, _build_unknown_variable(name))
    params.update(run.request.params)
    variables.update(params)
    for name, value in iter_workflow_entries(run.workflow, [VariableSource.WORKFLOW_ENV]):
        variables[name] = evaluate(name, value)
    for name, _ in iter_workflow_entries(run.workflow, [VariableSource.SECRETS]):
        variables[name] = _build_unknown_variable(name)
    return run.variables


def _select_json_field(variable: Text, path: str) -> Text | None:
    """Return the field at the dotted `path` of the JSON in `variable`, or None if there is none."""
    if not variable.is_known:
        return variable
    try:
        data = json.loads(variable.text)
        for key in path.split("."):
            data = data[key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return variable._replace(text=data if isinstance(data, str) else json.dumps(data))
