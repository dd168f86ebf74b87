"""Follows references from the position of a secret to the variables that supply it, as in `PASSWORD: ${X}`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ..regex import compile_lazy_pattern
from ..values import Value
from .assignments import WORD_PATTERN
from .key_rules import KeyRoles, get_scalar_text
from .names import ContextScore
from .references import parse_variable_name
from .scoring import is_literal_secret

#: An assignment in a script or in a list of parameters.
_ASSIGNMENT = compile_lazy_pattern(rf"(?<![^\s;(])([A-Za-z_]\w{{0,100}}+)={WORD_PATTERN}")
#: A list item that is one assignment, whose value may contain spaces.
_SINGLE_ASSIGNMENT = compile_lazy_pattern(r"([A-Za-z_]\w{0,100}+)=((?>(?!\s\w{1,100}+=)[^\n])++)")
#: The name with which a definition is scored. Under it, the path of a key file is not a secret.
_PATH_ACCEPTING_NAME = "key"


class VariableUse(NamedTuple):
    """A reference to the variable `name` in `file`, at the position of a secret."""

    name: str
    file: str


class VariableDefinition(NamedTuple):
    """The range `start:end` of the scalar `value` in `file`, which is assigned to a variable."""

    value: Value
    start: int
    end: int
    file: str

    @property
    def text(self) -> str:
        """The assigned text."""
        return get_scalar_text(self.value)[self.start : self.end]


def trace_secret_variables(
    uses: set[VariableUse], nodes: Iterable[Value], roles: KeyRoles, base_files: frozenset[str]
) -> Iterator[VariableDefinition]:
    """Yield the literal secrets among `nodes` that reach one of `uses`, through any number of variables.

    A definition is in scope if it is in the file of a use, or if either is in one of `base_files`. Any other may be
    passed as a parameter or may be unrelated, so it must also look like a secret.
    """
    definitions_by_name = _index_definitions(nodes, roles)
    files_by_name: defaultdict[str, set[str]] = defaultdict(set)
    for use in uses:
        files_by_name[use.name].add(use.file)
    queue = sorted(files_by_name)
    for name in queue:
        files = files_by_name[name]
        is_used_in_base = not base_files.isdisjoint(files)
        for definition in definitions_by_name.get(name, ()):
            is_in_scope = is_used_in_base or definition.file in files or definition.file in base_files
            if next_name := parse_variable_name(definition.text):
                if next_name not in files_by_name:
                    queue.append(next_name)
                files_by_name[next_name].add(definition.file)
            context = ContextScore.CERTAIN if is_in_scope else ContextScore.AMBIGUOUS
            if is_literal_secret(definition.text, context, _PATH_ACCEPTING_NAME):
                yield definition


def _index_definitions(nodes: Iterable[Value], roles: KeyRoles) -> Mapping[str, list[VariableDefinition]]:
    """Return the definitions in the variable scopes and the scripts among `nodes`, by variable name."""
    definitions_by_name = defaultdict(list)
    for node in nodes:
        span = node.origin.span
        if span is None:
            continue
        if node.origin.key in roles.variable_scopes:
            for name, value, start in _iter_scope_entries(node, roles):
                definitions_by_name[name].append(
                    VariableDefinition(value, start, len(get_scalar_text(value)), span.file)
                )
        if isinstance(node.data, str) and "=" in node.data:
            for match in _ASSIGNMENT.finditer(node.data):
                definitions_by_name[match[1]].append(
                    VariableDefinition(node, *match.span(match.lastindex or 0), span.file)
                )
    return definitions_by_name


def _iter_scope_entries(scope: Value, roles: KeyRoles) -> Iterator[tuple[str, Value, int]]:
    """Yield the name, the scalar and the offset of the value for each variable that `scope` defines."""
    for node in scope.walk():
        for key, item in node.fields.items():
            if key in roles.declaration_values:
                declared_names = [node.get(name_key).text for name_key in roles.declaration_names]
                yield from ((name, item, 0) for name in (*declared_names, node.origin.key) if name)
            yield key, item, 0
        for item in node.items:
            if match := _SINGLE_ASSIGNMENT.fullmatch(item.text):
                yield match[1], item, match.start(2)
