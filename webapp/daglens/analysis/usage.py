"""Finds the steps that use each default and custom type, from the origins and overrides that the merge recorded."""

from collections.abc import Iterator
from typing import NamedTuple

from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import Step, Workflow
from daglens.resolver.project import Project
from daglens.resolver.values import ABSENT, Fields, Layer, Origin, Span, Value

USAGE_KIND_DEFAULT = "default"
USAGE_KIND_TYPE = "type"


class UsageSite(NamedTuple):
    """A step, with the workflow that contains it."""

    workflow: Workflow
    step: Step


class DefinitionUsage(NamedTuple):
    """One default or custom type as it is written, with the steps that it applies to.

    `kind` is `USAGE_KIND_DEFAULT` or `USAGE_KIND_TYPE`, and `inputs` has the schema of each input of a custom type.
    A step that inherits one field and overrides another is in both `inherited_by` and `overridden_by`. `ignored_by`
    lists the steps on which the definition has no effect, although they do not override it. `workflow` is the first
    workflow that can use the definition.
    """

    kind: str
    name: str
    value: Value
    inputs: Fields
    inherited_by: list[UsageSite]
    overridden_by: list[UsageSite]
    ignored_by: list[UsageSite]
    workflow: Workflow


#: Bit flags for the effect of a default on one step. With `enum.Flag`, the bit operations would dominate the run time.
_NO_EFFECT, _INHERITED, _OVERRIDDEN, _IGNORED = 0, 1, 2, 4

#: Identifies a definition across workflows by its name and span.
_DefinitionKey = tuple[str, Span | None]


def collect_usages(project: Project) -> list[DefinitionUsage]:
    """Return one usage for each default and custom type, however many workflows share it, sorted by span."""
    usages = [*_collect_default_usages(project), *_collect_type_usages(project)]
    return sorted(usages, key=lambda usage: usage.value.error_span or ())


def find_shadowed_entries(variables: Value) -> list[tuple[Value, Value]]:
    """Return each entry of the list `variables` that is shadowed, paired with the next entry of the same name."""
    pairs = []
    latest_by_name: dict[str | None, Value] = {}
    for entry in variables.items:
        name = entry.origin.key
        if name in latest_by_name:
            pairs.append((latest_by_name[name], entry))
        latest_by_name[name] = entry
    return pairs


def _create_usage(kind: str, name: str, value: Value, inputs: Fields, workflow: Workflow) -> DefinitionUsage:
    return DefinitionUsage(
        kind, name, value, inputs, inherited_by=[], overridden_by=[], ignored_by=[], workflow=workflow
    )


def _collect_default_usages(project: Project) -> list[DefinitionUsage]:
    """Return one usage per default key and span in `project`, traced through each workflow that declares it."""
    tracers: dict[_DefinitionKey, _DefaultTracer] = {}
    for workflow in project.workflows:
        for default in workflow.engine.list_declared_defaults(workflow, project.sources):
            key = (default.key, default.value.error_span)
            if key not in tracers:
                usage = _create_usage(USAGE_KIND_DEFAULT, default.key, default.value, {}, workflow)
                tracers[key] = _DefaultTracer(usage)
            tracers[key].trace(workflow)
    return [tracer.usage for tracer in tracers.values()]


def _get_origin_identity(origin: Origin) -> tuple[Layer, Span | None, Span | None]:
    """Return a key that distinguishes a written node from all others, including the aliases of that node."""
    alias_span = origin.alias.span if origin.alias else None
    return origin.layer, origin.span, alias_span


class _DefaultTracer:
    """Finds the nodes of one default in the values of steps, and records those steps in `usage`."""

    def __init__(self, usage: DefinitionUsage) -> None:
        self.usage = usage
        self._node_identities = {_get_origin_identity(node.origin) for node in usage.value.walk()}
        self._step_keys = usage.workflow.engine.step_keys_by_default.get(usage.name, (usage.name,))
        self._layer = usage.value.origin.layer
        self._is_variable_list = usage.name == usage.workflow.engine.variables_key
        self._effects: IdentityCache[int] = IdentityCache()

    def trace(self, workflow: Workflow) -> None:
        """Add the steps of `workflow` to the lists of `usage`."""
        usage = self.usage
        for step in workflow.walk():
            effect = self._get_step_effect(step)
            if effect == _IGNORED:
                usage.ignored_by.append(UsageSite(workflow, step))
            if effect & _INHERITED:
                usage.inherited_by.append(UsageSite(workflow, step))
            if effect & _OVERRIDDEN:
                usage.overridden_by.append(UsageSite(workflow, step))

    def _get_step_effect(self, step: Step) -> int:
        """Return the default's effect flags for `step`; `_IGNORED` if the step is disabled or does not use it."""
        name = self.usage.name
        for key in self._step_keys:
            if key in step.values and (effect := self._effects.get_or_compute(self._compute_effect, step.values[key])):
                return _IGNORED if step.is_disabled else effect
        for setting in step.unused:
            if setting.key == name and self._compute_effect(setting.value):
                return _IGNORED
        return _NO_EFFECT

    def _is_from_default(self, value: Value) -> bool:
        return value.origin.layer is self._layer and _get_origin_identity(value.origin) in self._node_identities

    def _contains_default_node(self, value: Value) -> bool:
        return value.origin.layer is self._layer and any(map(self._is_from_default, value.walk()))

    def _compute_effect(self, value: Value) -> int:
        """Return the flags for the effect of the default on the effective `value`."""
        effect = _NO_EFFECT
        for override in value.overrides:
            if self._contains_default_node(override.value):
                # Unless another written value overrides the default, the engine dropped it.
                effect = _OVERRIDDEN if value.origin.span and not self._is_from_default(value) else _IGNORED
        if value.items:
            return effect | self._compute_list_effect(value)
        for field in value.fields.values():
            if field.overrides or field.origin.layer is self._layer:
                effect |= self._compute_effect(field)
        return _INHERITED if not effect and self._is_from_default(value) else effect

    def _compute_list_effect(self, value: Value) -> int:
        """Flag `_INHERITED` if a default's item applies in `value`, `_OVERRIDDEN` if another source shadows one."""
        effect = _NO_EFFECT
        shadowed_ids = set()
        if self._is_variable_list:
            for shadowed, shadowing in find_shadowed_entries(value):
                shadowed_ids.add(id(shadowed))
                if self._is_from_default(shadowed) and not self._is_from_default(shadowing):
                    effect = _OVERRIDDEN
        for item in value.items:
            if id(item) not in shadowed_ids and self._is_from_default(item):
                return effect | _INHERITED
        return effect


def _collect_type_usages(project: Project) -> list[DefinitionUsage]:
    """Return one usage per custom type name and span in `project`, with its calls recorded."""
    usages: dict[_DefinitionKey, DefinitionUsage] = {}
    for workflow in project.workflows:
        usages_by_name = {}
        for custom_type in workflow.custom_types:
            name = custom_type.name
            key = (name, custom_type.raw.error_span)
            if key not in usages:
                usages[key] = _create_usage(USAGE_KIND_TYPE, name, custom_type.raw, custom_type.inputs, workflow)
            usages_by_name[name] = usages[key]
        if usages_by_name:
            for step in workflow.walk():
                _record_type_calls(UsageSite(workflow, step), usages_by_name)
    return list(usages.values())


def _record_type_calls(site: UsageSite, usages_by_name: dict[str, DefinitionUsage]) -> None:
    """Add `site` to the usage of each custom type that its step calls, directly or through another type."""
    outermost_name = site.workflow.engine.get_custom_type_name(site.step)
    names = {outermost_name, *(expansion.name for expansion in site.step.expansions)}
    called_types = [usages_by_name[name] for name in names if name in usages_by_name]
    if not called_types:
        return
    override_pairs = list(_iter_override_pairs(site))
    for usage in called_types:
        usage.inherited_by.append(site)
        for overridden, effective in override_pairs:
            was_from_template = _is_from_template(overridden, usage, outermost_name)
            if was_from_template and not _is_from_template(effective, usage, outermost_name):
                usage.overridden_by.append(site)
                break


def _iter_override_pairs(site: UsageSite) -> Iterator[tuple[Value, Value]]:
    """Yield each overridden value and shadowed variable of the step, paired with the value that replaces it."""
    for value in site.step.values.values():
        for override in value.overrides:
            yield override.value, value
    variables_key = site.workflow.engine.variables_key
    if variables_key:
        yield from find_shadowed_entries(site.step.values.get(variables_key, ABSENT))


def _is_from_template(value: Value, usage: DefinitionUsage, outermost_name: str) -> bool:
    """Return True if `value` comes from the template of `usage`, in a step that calls the type `outermost_name`."""
    origin = value.origin
    if origin.layer is Layer.CALL_SITE:
        # An input that a template passes through keeps the caller's span, and has a note.
        return bool(origin.note) and usage.name == outermost_name
    definition_span = usage.value.origin.span
    if definition_span is None:
        return False
    if origin.span and definition_span.contains(origin.span):
        return True
    return origin.alias is not None and definition_span.contains(origin.alias.span)
