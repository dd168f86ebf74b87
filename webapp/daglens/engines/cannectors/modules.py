"""Converts the modules of a pipeline (input, filters and output) to steps with effective values."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from daglens.resolver import limits
from daglens.resolver.merge import override_value
from daglens.resolver.model import Step
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.values import Fields, Layer, Value, get_value_at

from . import warning_rules
from .blocks import partition_settings
from .build_rules import check_build_rules
from .catalog import NESTING_KEYS, ModuleRole, ModuleType, get_module_role, resolve_module_type
from .inheritance import PipelineDefaults
from .labels import build_module_label
from .scalars import convert_timestamps_to_text
from .schema import COMMON_SCHEMA
from .unused_settings import partition_unused_settings
from .validators import validate_map

_DISABLED_PARENT_RULE = "Everything inside a disabled filter is bypassed with it."


class PipelineModule(NamedTuple):
    """A step, its `raw` value before validation, and its nested filters by key (`then`, `else` or `filters`)."""

    step: Step
    raw: Value
    nested_filters: dict[str, list[PipelineModule]]

    def walk(self) -> Iterator[PipelineModule]:
        """Yield this module and its descendants in pre-order."""
        yield self
        for filters in self.nested_filters.values():
            for module in filters:
                yield from module.walk()


class _NestingContext(NamedTuple):
    """What a module needs to know about its enclosing filters.

    `disabled_by` is the `enabled: false` of the outermost disabled one. `item_names` are their `itemName` settings.
    """

    is_nested: bool = False
    disabled_by: Value | None = None
    item_names: tuple[str, ...] = ()


class ModuleReader:
    """Reads the modules of one pipeline. Each module's problems are stored on its step."""

    def __init__(self, defaults: Value, budget: limits.Budget) -> None:
        self._defaults = PipelineDefaults(defaults, budget)
        self._budget = budget

    def read_top_level_modules(self, root: Value) -> list[PipelineModule]:
        """Return the input, top-level filters and output of `root` in execution order, skipping any that is missing."""
        filters = {f"filters.{index}": raw for index, raw in enumerate(root.get("filters").items)}
        raw_modules = {"input": root.fields.get("input"), **filters, "output": root.fields.get("output")}
        context = _NestingContext()
        return [self._read_module(name, raw, context) for name, raw in raw_modules.items() if raw is not None]

    def _read_module(self, name: str, raw: Value, context: _NestingContext) -> PipelineModule:
        """Read one module and its nested filters. `name` is its path, such as `filters.0.then.1`."""
        self._budget.consume(limits.STEPS)
        collector = ProblemCollector(self._budget)
        role = get_module_role(name)
        module_type = resolve_module_type(raw, role, collector) if isinstance(raw.data, dict) else None
        nesting_keys = _get_nesting_keys(raw, role, module_type)
        settings, unknown = _validate_settings(raw, role, module_type, nesting_keys, collector)
        step = Step(
            name=name,
            origin=raw.origin,
            kind=get_value_at(settings, "type").text,
            values=settings,
            label=build_module_label(raw, role),
            unknown=unknown,
            problems=collector.problems,
        )
        if role is ModuleRole.FILTER:
            # Each nesting level adds a key and an index to the name.
            step.depth = name.count(".") // 2
            _resolve_disabled_state(step, context.disabled_by)
        if module_type is not None:
            _check_module(step, module_type, raw.with_data(step.values), context, collector)
            effective, unused_inheritable = self._defaults.apply(module_type, step.values, is_nested=context.is_nested)
            step.values, unused_settings = partition_unused_settings(module_type, raw.with_data(effective))
            step.unused = unused_inheritable + unused_settings
        nested_filters = {key: self._read_nested_filters(step, raw, key, context) for key in nesting_keys}
        return PipelineModule(step, raw, nested_filters)

    def _read_nested_filters(
        self, parent: Step, raw_parent: Value, key: str, parent_context: _NestingContext
    ) -> list[PipelineModule]:
        """Read the list of filters under `key` of `raw_parent`."""
        disabled_by = parent_context.disabled_by
        if disabled_by is None and parent.is_disabled:
            disabled_by = raw_parent.get("enabled")
        item_names = (*parent_context.item_names, raw_parent.get("itemName").text)
        context = _NestingContext(is_nested=True, disabled_by=disabled_by, item_names=item_names)
        return [
            self._read_module(f"{parent.name}.{key}.{index}", raw, context)
            for index, raw in enumerate(raw_parent.get(key).items)
        ]


def _get_nesting_keys(raw: Value, role: ModuleRole, module_type: ModuleType | None) -> tuple[str, ...]:
    """Return the keys of `raw` to read nested filters from."""
    if module_type is not None:
        return module_type.nesting_keys
    if role is not ModuleRole.FILTER:
        return ()
    # A `condition` or `loop` with a misspelled type still shows its nested filters.
    return tuple(key for key in NESTING_KEYS if key in raw.fields)


def _validate_settings(
    raw: Value,
    role: ModuleRole,
    module_type: ModuleType | None,
    nesting_keys: tuple[str, ...],
    collector: ProblemCollector,
) -> tuple[Fields, Fields]:
    """Return the validated settings of the module `raw`, and its unknown keys.

    If `module_type` is None, only the keys common to all types are validated. The others are unknown but not reported.
    """
    if not isinstance(raw.data, dict):
        return {}, {role.value: convert_timestamps_to_text(validate_map(raw, collector))}
    if module_type is not None:
        validated = module_type.schema(raw, collector)
    else:
        common_fields = {key: value for key, value in raw.data.items() if key in COMMON_SCHEMA.keys}
        validated = COMMON_SCHEMA(raw.with_data(common_fields), collector)
    settings, unknown = partition_settings(raw, validated, nesting_keys)
    return settings, unknown | find_non_list_values(raw, nesting_keys)


def find_non_list_values(block: Value, keys: tuple[str, ...]) -> Fields:
    """Return the entries of `block` under `keys` that are not lists, and therefore produce no filter steps."""
    non_lists: Fields = {}
    for key in keys:
        value = block.fields.get(key)
        if value is not None and not isinstance(value.data, list):
            non_lists[key] = convert_timestamps_to_text(value)
    return non_lists


def _resolve_disabled_state(step: Step, disabled_by: Value | None) -> None:
    """Set `step.is_disabled`. `disabled_by`, an enclosing filter's `enabled: false`, overrides the step's `enabled`."""
    enabled = get_value_at(step.values, "enabled")
    if disabled_by is not None and enabled.data is not False:
        inherited = disabled_by.with_note(_DISABLED_PARENT_RULE)
        is_explicit = enabled.origin.layer is not Layer.BUILT_IN
        enabled = override_value(enabled, inherited, _DISABLED_PARENT_RULE) if is_explicit else inherited
        step.values["enabled"] = enabled
    step.is_disabled = enabled.data is False


def _check_module(
    step: Step, module_type: ModuleType, module: Value, context: _NestingContext, collector: ProblemCollector
) -> None:
    """Run the checks that follow schema validation. A disabled filter gets only the placeholder warnings."""
    if not step.is_disabled:
        check_build_rules(module_type, module, collector)
        warning_rules.check_schedule(module.get("schedule"), collector)
        warning_rules.check_item_name(module.get("itemName"), context.item_names, collector)
    warning_rules.check_placeholders(module.fields, collector)
