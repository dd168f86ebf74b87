"""The variables that a step sees at run time, as panel rows, and the definitions that its references resolve to."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from daglens.resolver.explanation import ExplanationRow, ReferenceFinder, RuntimeReference, SettingState
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import Fields, Origin, Value

from .references import COMMAND_SUBSTITUTION, may_contain_references

_VARIABLE_REFERENCE = compile_lazy_pattern(r"\$\{([^{}\n]{1,300})\}|\$([A-Za-z_]\w{0,200}|[0-9])", re.ASCII)
_VARIABLE_OR_COMMAND = compile_lazy_pattern(f"{_VARIABLE_REFERENCE.pattern}|{COMMAND_SUBSTITUTION.pattern}", re.ASCII)
_VARIABLE_NAME = compile_lazy_pattern(r"[\w-]+")


class Variable(NamedTuple):
    """One definition of a variable. `name` is empty for a dotenv file. `row` has no reference finder yet."""

    name: str
    row: ExplanationRow
    is_param: bool
    has_references: bool

    @classmethod
    def create(cls, name: str, value: Value, summary: str = "", *, is_param: bool = False) -> "Variable":
        """Return the variable `name`. `summary` says in a few words where it comes from."""
        row = ExplanationRow(name or "dotenv", value, summary=summary, field=f"env.{name}" if name else "")
        return cls(name, row, is_param, may_contain_references(value))

    def mark_unused(self, reason: str) -> "Variable":
        """Return a copy that the step does not get, with `reason` as its summary."""
        return self._replace(row=self.row._replace(state=SettingState.UNUSED, summary=reason))


class _DefinitionIndex:
    """The definitions of `variables` by name, over those of `outer`. Their indexes continue those of `outer`."""

    def __init__(self, variables: Sequence[Variable], outer: "_DefinitionIndex | None") -> None:
        self._variables = variables
        self._outer = outer
        self.start_index: int = outer.start_index + len(outer._variables) if outer else 0
        self.indexes_by_name: dict[str, list[int]] = {}
        for index, variable in enumerate(variables, self.start_index):
            if variable.name and variable.row.state is not SettingState.UNUSED:
                self.indexes_by_name.setdefault(variable.name, []).append(index)

    def iter_definitions(self, name: str, end_index: int) -> Iterator[tuple[int, Variable]]:
        """Yield each definition of `name` before `end_index` with its index, last first."""
        indexes = self.indexes_by_name.get(name, [])
        for position in reversed(range(bisect_left(indexes, end_index))):
            yield indexes[position], self._variables[indexes[position] - self.start_index]
        if self._outer:
            yield from self._outer.iter_definitions(name, end_index)


class RuntimeScope:
    """An immutable list of variables, lowest precedence first. `rows` has one row for each.

    A scope shares the row objects of the scope that it extends, except those that it shadows. `constants` has the
    workflow's `consts` and `dates`. With `runs_env_commands`, a variable's value can run commands.
    """

    def __init__(
        self,
        constants: dict[str, Fields],
        runs_env_commands: bool,
        variables: Sequence[Variable] = (),
        outer: "RuntimeScope | None" = None,
    ) -> None:
        self._constants = constants
        self._runs_env_commands = runs_env_commands
        self._definitions: _DefinitionIndex = _DefinitionIndex(variables, outer._definitions if outer else None)
        self.rows: list[ExplanationRow] = list(outer.rows) if outer else []
        for variable in variables:
            self._append_row(variable)

    def _append_row(self, variable: Variable) -> None:
        """Append the row of `variable`, and mark the previous definition of its name as shadowed."""
        rows, row = self.rows, variable.row
        if row.state is SettingState.APPLIES:
            for index, _ in self._definitions.iter_definitions(variable.name, len(rows)):
                rows[index] = rows[index]._replace(state=SettingState.SHADOWED)
                break
        if variable.has_references:
            row = row._replace(find_references=self.build_reference_finder(runs_commands=self._runs_env_commands))
        rows.append(row)

    def extend(self, variables: Sequence[Variable]) -> "RuntimeScope":
        """Return a scope in which `variables` follow those of this one."""
        return RuntimeScope(self._constants, self._runs_env_commands, variables, self)

    def build_reference_finder(self, *, runs_commands: bool, compared_texts: Collection[str] = ()) -> ReferenceFinder:
        """Return a finder of variables and, if `runs_commands`, of command substitutions outside `compared_texts`."""
        # Not a bound method: `rows` holds finders, and a reference cycle would keep the project's values alive.
        find_definition = partial(_find_definition, self._constants, self._definitions, len(self.rows))
        return partial(_iter_references, find_definition, runs_commands, compared_texts)


def _iter_references(
    find_definition: partial[Origin | None], runs_commands: bool, compared_texts: Collection[str], text: str
) -> Iterator[RuntimeReference]:
    pattern = _VARIABLE_OR_COMMAND if runs_commands and text not in compared_texts else _VARIABLE_REFERENCE
    for match in pattern.finditer(text):
        yield RuntimeReference(match.start(), match.end(), find_definition(match[1] or match[2] or ""))


def _find_definition(
    constants: dict[str, Fields], definitions: _DefinitionIndex, end_index: int, expression: str
) -> Origin | None:
    """Return the origin of the constant, or of the variable before `end_index`, that `expression` names, if any."""
    namespace, _, remainder = expression.partition(".")
    if not (remainder and namespace in ("params", "env", *constants)):
        namespace, remainder = "env", namespace
    name_match = _VARIABLE_NAME.match(remainder)
    if not name_match:
        return None
    if namespace in constants:
        constant = constants[namespace].get(name_match[0])
        return constant.origin if constant else None
    for _, variable in definitions.iter_definitions(name_match[0], end_index):
        if variable.is_param or namespace != "params":
            return variable.row.value.origin
    return None
