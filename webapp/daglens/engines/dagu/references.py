"""Which parts of a step's text Dagu, or the shell that it starts, substitutes at run time."""

import re
from collections.abc import Iterator

from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import ABSENT, Fields, Value

from .executors import LOCAL_EXECUTOR_TYPES

COMMAND_SUBSTITUTION = compile_lazy_pattern(r"`[^`\n]{1,300}`|\$\([^()\n]{1,300}\)")
#: Keys whose text is never substituted.
LITERAL_KEYS = frozenset(
    {"id", "name", "depends", "inferred_depends", "description", "output_schema", "labels", "group"}
)

_WHOLE_SUBSTITUTION = compile_lazy_pattern(r"`[^`]+`\s*|\$\(.+\)\s*", re.DOTALL)
SHELL_EXECUTOR_TYPES = frozenset({*LOCAL_EXECUTOR_TYPES, "ssh", "container", "docker", "k8s", "kubernetes"})
_CODE_KEYS = ("command", "script")
_EVALUATED_KEYS = ("preconditions", "retry_policy", "repeat_policy", "params")


def can_run_commands(key: str, values: Fields) -> bool:
    """Return True if backticks and `$(...)` under `key` of the step or root `values` can be run."""
    if key in _CODE_KEYS:
        return values.get("type", ABSENT).text in SHELL_EXECUTOR_TYPES
    return key in _EVALUATED_KEYS


def may_contain_references(value: Value) -> bool:
    """Return False if nothing in `value`, or in a value that it overrode, can be substituted at run time."""
    data = value.data
    if isinstance(data, str):
        if "$" in data or "`" in data:
            return True
    elif any(map(may_contain_references, data.values() if isinstance(data, dict) else value.items)):
        return True
    return bool(value.overrides) and any(may_contain_references(override.value) for override in value.overrides)


def iter_compared_conditions(value: Value) -> Iterator[Value]:
    """Yield each `condition` that has an `expected`, in `value`: a list of preconditions or a repeat policy."""
    for block in value.items or [value]:
        if block.get("expected").text and block.get("condition").text:
            yield block.get("condition")


def iter_command_substitutions(key: str, value: Value) -> Iterator[Value]:
    """Yield the strings in the step or root `value` at `key` that are one command substitution, such as `` `date` ``.

    No release runs those in a compared `condition`, and only one with `runs_env_commands` runs those in `env`.
    """
    if key == "env":
        yield from (entry for entry in value.items if _WHOLE_SUBSTITUTION.fullmatch(entry.text.partition("=")[2]))
    elif key in ("preconditions", "repeat_policy"):
        yield from (entry for entry in iter_compared_conditions(value) if _WHOLE_SUBSTITUTION.fullmatch(entry.text))
