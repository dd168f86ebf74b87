"""Which variables a workflow and each of its steps get at run time, and in which order."""

from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from typing import NamedTuple
from weakref import WeakKeyDictionary

from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import Step, Workflow
from daglens.resolver.topology import AdjacencyMap, build_parent_map, find_ancestors
from daglens.resolver.values import ABSENT, Layer, Value

from .built_ins import ROOT_BUILT_INS
from .env import get_assignment_name, get_assignment_value
from .env_model import HANDLER_PRECEDENCE, STEP_PRECEDENCE, WORKFLOW_PRECEDENCE, VariableSource, iter_env_entries
from .ignored_settings import find_ignored_step_keys, is_handler
from .profiles import Profile
from .runtime_scope import RuntimeScope, Variable

_PARAM_SUMMARY = "param"


class _WorkflowIndex(NamedTuple):
    """What the variables of a step depend on in the rest of its workflow."""

    output_parents: AdjacencyMap
    loops_by_body_step: dict[Step, Step]
    has_step_secrets: bool


class _RootScopes(NamedTuple):
    """The scope of a workflow's variables, and the same without `secrets`, which have the highest precedence."""

    complete: RuntimeScope
    without_secrets: RuntimeScope
    secrets: list[Variable]


# Cached for the lifetime of each workflow, so that the cost of explaining a step does not grow with the step count.
_WORKFLOW_INDEXES: WeakKeyDictionary[Workflow, _WorkflowIndex] = WeakKeyDictionary()
_ROOT_SCOPES: WeakKeyDictionary[Workflow, _RootScopes] = WeakKeyDictionary()


class ScopeBuilder:
    """Builds the variable scopes of steps and workflows. Those with the same definitions get the same objects."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._empty_scopes: IdentityCache[RuntimeScope] = IdentityCache()
        self._root_scopes: IdentityCache[RuntimeScope] = IdentityCache()
        #: By the `id()` of a scope and of each variable that extends it. The extended scope keeps them alive.
        self._extended_scopes: dict[tuple[int, ...], tuple[RuntimeScope, RuntimeScope]] = {}
        self._assignment_lists: IdentityCache[list[Variable]] = IdentityCache()
        self._assignments: IdentityCache[Variable] = IdentityCache()
        self._outputs: IdentityCache[Variable] = IdentityCache()
        self._root_variables: IdentityCache[list[Variable]] = IdentityCache()

    def build(self, workflow: Workflow, step: Step | None) -> RuntimeScope:
        """Return the variables that `step` sees, or if it is None those that all steps of `workflow` inherit."""
        root_scopes = _ROOT_SCOPES.get(workflow)
        if root_scopes is None:
            root_scopes = _ROOT_SCOPES[workflow] = self._build_root_scopes(workflow)
        if step is None:
            return root_scopes.complete
        index = _get_workflow_index(workflow)
        scope = root_scopes.complete
        if index.has_step_secrets:
            scope = self._extend(root_scopes.without_secrets, _withhold_unlisted_secrets(root_scopes.secrets, step))
        return self._extend(scope, self._list_step_variables(workflow, index, step))

    def _extend(self, scope: RuntimeScope, variables: list[Variable]) -> RuntimeScope:
        if not variables:
            return scope
        key = id(scope), *map(id, variables)
        if key not in self._extended_scopes:
            self._extended_scopes[key] = scope.extend(variables), scope
        return self._extended_scopes[key][0]

    def _build_root_scopes(self, workflow: Workflow) -> _RootScopes:
        consts, dates = workflow.values.get("consts", ABSENT), workflow.values.get("dates", ABSENT)
        empty_scope = self._empty_scopes.get_or_compute(self._create_empty_scope, consts, dates)
        variables_by_source = {source: self._get_root_variables(workflow, source) for source in WORKFLOW_PRECEDENCE}
        secrets = variables_by_source.pop(VariableSource.SECRETS)
        scope = self._root_scopes.get_or_compute(self._add_root_variables, empty_scope, *variables_by_source.values())
        return _RootScopes(self._extend(scope, secrets), scope, secrets)

    def _add_root_variables(self, scope: RuntimeScope, *variable_lists: list[Variable]) -> RuntimeScope:
        variables = list(chain.from_iterable(variable_lists))
        # Workflows that add variables to those of a base file still share the scope of the inherited ones.
        inherited_variables = list(takewhile(_is_inherited, variables))
        return self._extend(self._extend(scope, inherited_variables), variables[len(inherited_variables) :])

    def _create_empty_scope(self, consts: Value, dates: Value) -> RuntimeScope:
        constants = {"consts": consts.fields, "dates": dates.fields}
        return RuntimeScope(constants, self._profile.runtime.runs_env_commands)

    def _get_root_variables(self, workflow: Workflow, source: VariableSource) -> list[Variable]:
        value = workflow.values.get(source, ROOT_BUILT_INS.get(source, ABSENT))
        return self._root_variables.get_or_compute(self._list_root_variables, source, value)

    def _list_root_variables(self, source: VariableSource, value: Value) -> list[Variable]:
        """Return the variables of the root setting `value` of `source`. A dotenv file gives one with an empty name."""
        match source:
            case VariableSource.PARAMS:
                return self._get_assignments(value, _PARAM_SUMMARY)
            case VariableSource.DECLARED_PARAMS:
                return [
                    Variable.create(name, _build_unknown_value(declaration), _PARAM_SUMMARY, is_param=True)
                    for name, declaration in value.fields.items()
                ]
            case VariableSource.DOTENV:
                return [Variable.create("", file, "dotenv file, read at run time") for file in value.items]
            case VariableSource.SECRETS:
                return [_create_secret_variable(secret) for secret in value.items]
        return self._get_assignments(value)

    def _list_step_variables(self, workflow: Workflow, index: _WorkflowIndex, step: Step) -> list[Variable]:
        """Return the variables that `step` receives besides the workflow's, lowest precedence first."""
        variables: list[Variable] = []
        for source in HANDLER_PRECEDENCE if is_handler(step, workflow) else STEP_PRECEDENCE:
            if source is VariableSource.STEP_OUTPUT:
                variables += self.iter_upstream_variables(workflow, index, step)
            elif source is VariableSource.STEP_ENV and "env" in step.values:
                assignments = self._get_assignments(step.values["env"])
                if "env" in find_ignored_step_keys(self._profile, workflow, step):
                    assignments = [variable.mark_unused("ignored in a handler") for variable in assignments]
                variables += assignments
            elif source is VariableSource.CONTAINER_ENV and (container := step.get_effective_value("container")):
                variables += self._get_assignments(container.get("env"), "container")
        return variables

    def iter_upstream_variables(self, workflow: Workflow, index: _WorkflowIndex, step: Step) -> Iterator[Variable]:
        """Yield what `step` receives from its loop, then the outputs before it. The more distant wins, so is later."""
        loop = index.loops_by_body_step.get(step)
        if loop and self._profile.runtime.passes_variables_to_bodies:
            yield from self.iter_upstream_variables(workflow, index, loop)
            # The body step has its own copy of a default entry.
            own_spans = {entry.origin.span for entry in step.values.get("env", ABSENT).items}
            for variable in self._get_assignments(loop.values.get("env", ABSENT), "from the loop"):
                if variable.row.value.origin.span not in own_spans:
                    yield variable
        producers: Iterable[Step] = ()
        if is_handler(step, workflow):
            producers = () if step is workflow.handlers.get("init") else workflow.steps
        elif index.output_parents:
            producers = find_ancestors(step, index.output_parents)
        for producer in producers:
            if producer.values.get("output", ABSENT).text:
                yield self._outputs.get_or_compute(_create_output_variable, producer)

    def _get_assignments(self, assignments: Value, summary: str = "") -> list[Variable]:
        """Return the variables of the `NAME=value` list `assignments`. The caller must not mutate the result."""
        return self._assignment_lists.get_or_compute(self._list_assignments, assignments, summary)

    def _list_assignments(self, assignments: Value, summary: str) -> list[Variable]:
        return [
            self._assignments.get_or_compute(_create_assigned_variable, item, summary) for item in assignments.items
        ]


def _is_inherited(variable: Variable) -> bool:
    return variable.row.value.origin.layer is Layer.BASE


def _create_assigned_variable(assignment: Value, summary: str) -> Variable:
    name = get_assignment_name(assignment) or "?"
    return Variable.create(name, get_assignment_value(assignment), summary, is_param=summary == _PARAM_SUMMARY)


def _create_secret_variable(secret: Value) -> Variable:
    provider = secret.get("ref").text or secret.get("provider").text
    return Variable.create(secret.get("name").text, _build_unknown_value(secret), f"secret from {provider}")


def _create_output_variable(producer: Step) -> Variable:
    output = producer.values["output"]
    return Variable.create(output.text, _build_unknown_value(output), f"output of {producer.title}")


def _build_unknown_value(definition: Value) -> Value:
    """Return the value of a variable that `definition` declares, and that is known only in a run."""
    return definition.derive_child("").with_note("set at run time")


def iter_outer_variable_names(profile: Profile, workflow: Workflow, body_step: Step) -> Iterator[str]:
    """Yield the names of the variables that the loop of `body_step` sets or gets from earlier steps."""
    index = _get_workflow_index(workflow)
    loop = index.loops_by_body_step[body_step]
    yield from (variable.name for variable in ScopeBuilder(profile).iter_upstream_variables(workflow, index, loop))
    for name, value in iter_env_entries(loop.values.get("env", ABSENT)):
        if value.origin.layer in (Layer.CALL_SITE, Layer.TEMPLATE):
            yield name


def _withhold_unlisted_secrets(variables: list[Variable], step: Step) -> list[Variable]:
    """Return the secret `variables`, with those that `step` does not list marked as unused."""
    listed_names = {name.text for name in step.values.get("secrets", ABSENT).items}
    return [
        variable if variable.name in listed_names else variable.mark_unused("not listed by this step")
        for variable in variables
    ]


def has_step_secrets(workflow: Workflow) -> bool:
    """Return True if a step of `workflow` has a `secrets` list, so that every step gets only those that it lists."""
    return any(isinstance(step.values.get("secrets", ABSENT).data, list) for step in workflow.walk())


def _get_workflow_index(workflow: Workflow) -> _WorkflowIndex:
    index = _WORKFLOW_INDEXES.get(workflow)
    if index is None:
        has_outputs = any("output" in step.values for step in workflow.walk())
        index = _WORKFLOW_INDEXES[workflow] = _WorkflowIndex(
            output_parents=build_parent_map(workflow.edges) if has_outputs else {},
            loops_by_body_step={body_step: loop for loop in workflow.walk() for body_step in loop.body},
            has_step_secrets=has_step_secrets(workflow),
        )
    return index
