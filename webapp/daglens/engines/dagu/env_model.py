"""Dagu's variable precedence, the variables that a workflow or step sets, and the references between them."""

from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum

from daglens.resolver.model import Step, Workflow
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import ABSENT, Fields, Override, Value

from .env import get_assignment_name, get_assignment_value

_VARIABLE_REFERENCE = compile_lazy_pattern(r"\$\{?(?:env\.)?(\w+)")
_COMMAND_SUBSTITUTION = compile_lazy_pattern(r"`|\$\(")
_OVERRIDE_RULE = "The last entry of a name wins."
_MAX_EARLIER_OVERRIDES = 8

EnvEntry = tuple[str, Value]


class VariableSource(StrEnum):
    """Where a variable is defined. The value of a workflow-level source is its key in `Workflow.values`."""

    PARAMS = "params"
    DECLARED_PARAMS = "params.declared"
    WORKFLOW_ENV = "env"
    DOTENV = "dotenv"
    SECRETS = "secrets"
    STEP_OUTPUT = "step.output"
    STEP_ENV = "step.env"
    CONTAINER_ENV = "step.container.env"


#: The precedence of variables, lowest first. Every step-level source overrides every workflow-level source.
WORKFLOW_PRECEDENCE = (
    VariableSource.PARAMS,
    VariableSource.DECLARED_PARAMS,
    VariableSource.WORKFLOW_ENV,
    VariableSource.DOTENV,
    VariableSource.SECRETS,
)
STEP_PRECEDENCE = (VariableSource.STEP_OUTPUT, VariableSource.STEP_ENV, VariableSource.CONTAINER_ENV)
HANDLER_PRECEDENCE = (VariableSource.STEP_ENV, VariableSource.STEP_OUTPUT, VariableSource.CONTAINER_ENV)


def _group_sources_by_root_key() -> dict[str, list[VariableSource]]:
    """Group the sources in `WORKFLOW_PRECEDENCE`, except `DOTENV`, by their root key."""
    groups: dict[str, list[VariableSource]] = {}
    for source in WORKFLOW_PRECEDENCE:
        if source is not VariableSource.DOTENV:
            groups.setdefault(source.partition(".")[0], []).append(source)
    return groups


#: The workflow-level sources whose variable names are known before a run, by the root key that the user writes.
SOURCES_BY_ROOT_KEY = _group_sources_by_root_key()


class EnvScope:
    """The result of applying `entries` in order, over the variables of the `outer` scope."""

    def __init__(self, entries: Iterable[EnvEntry], outer: "EnvScope | None" = None) -> None:
        self.entries = list(entries)
        #: The last value of each name in `entries`.
        self.effective_values: Fields = {}
        #: `references[referenced_name][name]` is the value of `referenced_name` when the entry `name` is evaluated.
        self.references: dict[str, Fields] = {}
        self._outer_values = outer.effective_values if outer else {}
        for name, value in self.entries:
            self._apply_entry(name, value)

    def _apply_entry(self, name: str, value: Value) -> None:
        """Set `name` to `value`, recording the variables that `value` references and the value it overrides."""
        if "$" in value.text:
            for referenced_name in _VARIABLE_REFERENCE.findall(value.text):
                self.references.setdefault(referenced_name, {}).setdefault(name, self.get(referenced_name))
        overridden = self.get(name)
        if overridden is not ABSENT:
            earlier_overrides = overridden.overrides[:_MAX_EARLIER_OVERRIDES]
            value = value._replace(overrides=(Override(overridden, _OVERRIDE_RULE), *earlier_overrides))
        self.effective_values[name] = value

    def get(self, name: str) -> Value:
        """Return the value of `name` in this scope or the outer one, or `ABSENT`."""
        return self.effective_values.get(name) or self._outer_values.get(name, ABSENT)

    def group_names_by_command(self, names: Collection[str]) -> list[tuple[str, frozenset[str]]]:
        """Return the text of each entry that runs a command, with the names set since the previous such entry.

        Only entries in `names` count. A command can read any earlier variable, so the order around it matters.
        """
        groups = []
        preceding_names: list[str] = []
        for name, value in self.entries:
            if name not in names:
                continue
            if _COMMAND_SUBSTITUTION.search(value.text):
                groups.append((value.text, frozenset(preceding_names)))
                preceding_names = []
            else:
                preceding_names.append(name)
        return groups


def iter_env_entries(env: Value) -> Iterator[EnvEntry]:
    """Yield the name and value of each `NAME=value` item of the list `env`."""
    for assignment in env.items:
        yield get_assignment_name(assignment), get_assignment_value(assignment)


def iter_workflow_entries(workflow: Workflow, sources: Iterable[VariableSource]) -> Iterator[EnvEntry]:
    """Yield the variables that the workflow-level `sources` define. Dotenv files are not read and define none."""
    for source in sources:
        value = workflow.values.get(source, ABSENT)
        match source:
            case VariableSource.PARAMS:
                yield from _iter_param_entries(value)
            case VariableSource.DECLARED_PARAMS:
                yield from value.fields.items()
            case VariableSource.WORKFLOW_ENV:
                yield from iter_env_entries(value)
            case VariableSource.SECRETS:
                yield from ((secret.get("name").text, secret) for secret in value.items)


def _iter_param_entries(params: Value) -> Iterator[EnvEntry]:
    """Yield each parameter. A positional parameter is named by its 1-based position."""
    for position, param in enumerate(params.items, 1):
        if "=" in param.text:
            yield get_assignment_name(param), get_assignment_value(param)
        else:
            yield str(position), param


def build_workflow_scope(workflow: Workflow) -> EnvScope:
    """Return the variables that all steps of `workflow` inherit."""
    return EnvScope(iter_workflow_entries(workflow, WORKFLOW_PRECEDENCE))


def build_step_scope(env: Value, workflow_scope: EnvScope) -> EnvScope:
    """Return the variables of a step's `env`, which override those of `workflow_scope`."""
    return EnvScope(iter_env_entries(env), workflow_scope)


def resolve_variables(workflow: Workflow) -> dict[Step | None, Fields]:
    """Return the effective `env` variables of each step that has any, and under None those of `workflow`."""
    workflow_scope = build_workflow_scope(workflow)
    variables: dict[Step | None, Fields] = {None: workflow_scope.effective_values}
    for step in workflow.walk():
        env = step.values.get("env", ABSENT)
        if env.items:
            variables[step] = build_step_scope(env, workflow_scope).effective_values
    return variables
