"""Compares Dagu variables by name. The order of entries counts only where one entry can read another."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from daglens.analysis.diff.value_diff import diff_values, is_equal_value, to_comparison_key, to_optional_value
from daglens.resolver.diff_rules import NO_VARIABLE_CHANGES, STRICT_RULES, ValueChange, VariableChanges
from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import Step, Workflow
from daglens.resolver.values import ABSENT, Value

from .engine import BASE_FILE_LAYOUT
from .env_model import SOURCES_BY_ROOT_KEY, EnvScope, build_step_scope, build_workflow_scope, iter_workflow_entries

#: A workspace's base file overrides the global one, although both are in `Layer.BASE`.
WORKSPACE_PATH = f"{BASE_FILE_LAYOUT.workspace_directory}/"
_VARIABLE_RULES = replace(STRICT_RULES, sublayer_path=WORKSPACE_PATH)
_QUALIFIED_PREFIXES = ("params.", "consts.")
_QUALIFIED_REFERENCE = re.compile(r"\$\{((?:params|consts)\.[\w-]+)")


class EnvDiff:
    """The differences between the variables of two versions of a workflow.

    `setting_changes` are the changes to the other root keys. Those under `consts` affect the steps that refer to them.
    """

    def __init__(self, old: Workflow, new: Workflow, setting_changes: Sequence[ValueChange]) -> None:
        self._old, self._new = old, new
        self._step_env_cache: IdentityCache[VariableChanges] = IdentityCache()
        #: The changes under each root key that defines variables.
        self.root_changes: list[ValueChange] = []
        #: The changes that affect every step that does not set the same name.
        self.shared_changes: list[ValueChange] = []
        if not _has_equal_root_variables(old, new):
            self.root_changes = self._diff_root_keys()
            self.shared_changes = self._diff_workflow_scopes()
        self._shared_fields = {change.field for change in self.shared_changes}
        self._shared_ids = {id(change) for change in self.shared_changes}
        self._qualified_changes = {
            change.path: change
            for change in (*setting_changes, *self.root_changes)
            if change.path.startswith(_QUALIFIED_PREFIXES)
        }
        self._has_unshared_change = not self._shared_ids.issuperset(map(id, self._qualified_changes.values()))

    def diff_step_variables(self, old: Step, new: Step) -> VariableChanges:
        """Return how the variables of the matched steps `old` and `new` differ."""
        old_env, new_env = old.values.get("env", ABSENT), new.values.get("env", ABSENT)
        changes = self._step_env_cache.get_or_compute(self._diff_step_env, old_env, new_env)
        if not (self._qualified_changes and (changes.shadowed_fields or self._has_unshared_change)):
            return changes
        referenced_changes = []
        for path in sorted(_find_qualified_references(new) & self._qualified_changes.keys()):
            change = self._qualified_changes[path]
            if change.field in changes.shadowed_fields or id(change) not in self._shared_ids:
                referenced_changes.append(change)
        return changes._replace(referenced_changes=referenced_changes)

    @cached_property
    def _old_scope(self) -> EnvScope:
        return build_workflow_scope(self._old)

    @cached_property
    def _new_scope(self) -> EnvScope:
        return build_workflow_scope(self._new)

    def _diff_root_keys(self) -> list[ValueChange]:
        """Return the variable changes under each root key, including any reordering of `params`."""
        changes = []
        for key, sources in SOURCES_BY_ROOT_KEY.items():
            old_scope = EnvScope(iter_workflow_entries(self._old, sources))
            new_scope = EnvScope(iter_workflow_entries(self._new, sources))
            changes += _diff_scopes(old_scope, new_scope, key)
            # Parameters can be passed by position, so their order always counts.
            if key == "params" and _list_common_names(old_scope, new_scope) != _list_common_names(new_scope, old_scope):
                changes.append(_build_order_change(old_scope, new_scope, key))
        return changes

    def _diff_workflow_scopes(self) -> list[ValueChange]:
        """Return the changes to the effective variables. Reuse the root change of the same edit, to keep its path."""
        root_change_by_key = {_build_change_key(change): change for change in self.root_changes}
        changes = _diff_scopes(self._old_scope, self._new_scope, "env")
        return [root_change_by_key.get(_build_change_key(change), change) for change in changes]

    def _diff_step_env(self, old_env: Value, new_env: Value) -> VariableChanges:
        """Return the changes from `old_env` to `new_env`, and the changed workflow variables they shadow."""
        if is_equal_value(old_env, new_env) and not (self.shared_changes and new_env.items):
            return NO_VARIABLE_CHANGES
        old_scope, new_scope = build_step_scope(old_env, self._old_scope), build_step_scope(new_env, self._new_scope)
        # A variable that another workflow variable refers to still affects the step through that variable.
        own_fields = {
            f"env.{name}"
            for name in old_scope.effective_values | new_scope.effective_values
            if name not in self._new_scope.references
        }
        return VariableChanges(_diff_scopes(old_scope, new_scope, "env"), own_fields & self._shared_fields)


def _has_equal_root_variables(old: Workflow, new: Workflow) -> bool:
    return all(
        is_equal_value(old.values.get(source, ABSENT), new.values.get(source, ABSENT))
        for sources in SOURCES_BY_ROOT_KEY.values()
        for source in sources
    )


def _diff_scopes(old: EnvScope, new: EnvScope, key: str) -> list[ValueChange]:
    """Return the changed variables, with paths under `key`. If there are none, return any change of order."""
    changes: list[ValueChange] = []
    for name in new.effective_values | old.effective_values:
        old_value, new_value = old.get(name), new.get(name)
        if not is_equal_value(old_value, new_value) or (old_value is ABSENT) != (new_value is ABSENT):
            for change in diff_values(f"{key}.{name}", old_value, new_value, _VARIABLE_RULES):
                changes.append(change._replace(field=f"env.{name}"))
    if old.references and new.references:
        changes += _iter_reference_changes(old, new, {change.field for change in changes})
    if changes:
        return changes
    common_names = old.effective_values.keys() & new.effective_values.keys()
    if old.group_names_by_command(common_names) == new.group_names_by_command(common_names):
        return []
    return [_build_order_change(old, new, key)]


def _iter_reference_changes(old: EnvScope, new: EnvScope, reported_fields: set[str]) -> Iterator[ValueChange]:
    """Yield a change for each entry that reads a different value, where the final values do not show that."""
    for referenced_name, value_by_reader in new.references.items():
        old_final, new_final = old.get(referenced_name), new.get(referenced_name)
        for name, new_value in value_by_reader.items():
            old_value = old.references.get(referenced_name, {}).get(name, new_value)
            reads_final_value = is_equal_value(old_value, old_final) and is_equal_value(new_value, new_final)
            if reads_final_value or is_equal_value(old_value, new_value) or f"env.{name}" in reported_fields:
                continue
            path = f"env.{referenced_name}"
            yield ValueChange(f"env.{name}", path, to_optional_value(old_value), to_optional_value(new_value))


def _list_common_names(scope: EnvScope, other: EnvScope) -> list[str]:
    """Return the names that both scopes set, in the order of `scope`."""
    return [name for name in scope.effective_values if name in other.effective_values]


def _build_order_change(old: EnvScope, new: EnvScope, key: str) -> ValueChange:
    return ValueChange(key, key, _build_entry_list(old), _build_entry_list(new))


def _build_entry_list(scope: EnvScope) -> Value:
    """Return the entries of the non-empty `scope` as a list of one-key maps."""
    items = [value.derive_child({name: value}) for name, value in scope.entries]
    return items[0].derive_child(items)


def _build_change_key(change: ValueChange) -> Hashable:
    """Return a key that is equal for changes of the same variable that differ only in `path`."""
    sides = [(value.origin, to_comparison_key(value)) if value else None for value in (change.old, change.new)]
    return change.field, *sides


def _find_qualified_references(step: Step) -> set[str]:
    """Return the references such as `params.DATE` and `consts.X` in `step`. Its `env` cannot shadow them."""
    references: set[str] = set()
    for value in step.values.values():
        for node in value.walk():
            if "${" in node.text:
                references.update(_QUALIFIED_REFERENCE.findall(node.text))
    return references
