"""Reduce a panel to the settings of one field."""

from collections.abc import Callable
from functools import partial

from daglens.analysis.lookup import NameLookupError, build_name_hint
from daglens.resolver.explanation import SummaryItem
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import quote_code

from .panel import Panel, PanelFilter, PanelGroup, PanelSetting


def build_field_panel(
    field: str, workflow: Workflow, step: Step | None, build_filtered_panel: Callable[[PanelFilter], Panel]
) -> Panel:
    """Return a panel with only the settings for the dotted path `field`. Raise `NameLookupError` if it is unknown.

    A nested field such as `retry_policy.limit` selects its whole block, because a block is overridden as a unit.
    """
    full_panel = build_filtered_panel(PanelFilter(include_built_ins=True))
    groups = _select_field_groups(full_panel, field, workflow.engine.inputs_key)
    if not groups and any(group.is_truncated for group in full_panel.groups):
        _, _, leaf_key = field.rpartition(".")
        groups = _select_field_groups(
            build_filtered_panel(PanelFilter(text=leaf_key)), field, workflow.engine.inputs_key
        )
    if groups:
        return full_panel._replace(summary_items=[], problems=[], groups=groups)
    if step and field in workflow.engine.compared_keys and not step.get_effective_value(field):
        summary_item = SummaryItem(field, "Not set", "No layer sets this field for this step.")
        return full_panel._replace(summary_items=[summary_item], problems=[], groups=[])
    known_keys = [setting.key for group in full_panel.groups for setting in group.settings]
    owner_name = quote_code(step.title if step else workflow.name)
    hint = build_name_hint(field, known_keys, "fields")
    raise NameLookupError(f"{owner_name} has no field {quote_code(field)}. {hint}")


def _select_field_groups(panel: Panel, field: str, inputs_key: str) -> list[PanelGroup]:
    """Return the groups of `panel`, reduced to the settings at or below `field`, or else to those that contain it."""
    for predicate in (partial(_is_at_or_below_field, inputs_key), _contains_field):
        groups = []
        for group in panel.groups:
            settings = tuple(setting for setting in group.settings if predicate(setting, field))
            if settings:
                groups.append(group._replace(settings=settings))
        if groups:
            return groups
    return []


def _is_at_or_below_field(inputs_key: str, setting: PanelSetting, field: str) -> bool:
    # A panel names a custom type's input `input.NAME`, but the file has it under `inputs_key`.
    paths = (setting.key, setting.field, setting.field.replace("input.", f"{inputs_key}.", 1))
    return any(f"{path}.".startswith(f"{field}.") for path in paths)


def _contains_field(setting: PanelSetting, field: str) -> bool:
    """Return whether `setting` has a line for the last key of `field`, and its path is a prefix of a dotted `field`."""
    parent_path, _, leaf_key = field.rpartition(".")
    if parent_path and not field.startswith((f"{setting.key}.", f"{setting.field}.")):
        return False
    return any(line.label.removeprefix("- ") == f"{leaf_key}: " for line in setting.lines)
