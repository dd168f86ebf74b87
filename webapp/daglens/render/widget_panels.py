"""Render the panels of a widget as inert templates, in which each distinct row is written once.

A panel lists its rows as `<div data-row-indexes="3 7:11 -1:-500">`, which the widget's script replaces with copies of
them. A range includes both ends. An index from 0 up is in the widget's own `<template data-rows>`. An index from -1
down is in the page's `<template id="daglens-rows">`, which has the rows that several widgets inherit.
"""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

from daglens.resolver.model import Step, Workflow
from daglens.resolver.secrets import Secrets
from daglens.resolver.text_format import truncate_line
from daglens.resolver.topology import build_child_map, build_parent_map

from .panel import PanelGroup, PanelSetting
from .panel_builder import PanelBuilder
from .panel_html import PanelHtmlRenderer, PanelView, render_group
from .templating import escape_html_controls, get_macros

_MAX_TITLE_LENGTH = 80


class _RowList:
    """Numbered rows, and the HTML of the groups that refer to them. The indexes count up or down from `first_index`."""

    def __init__(self, first_index: int, increment: int) -> None:
        self._first_index = first_index
        self._increment = increment
        self.rows: list[str] = []
        #: By the `id()` of a setting.
        self.indexes_by_id: dict[int, int] = {}
        #: By the `id()` of a group, and whether its inherited rows are collapsed.
        self.group_html: dict[tuple[int, bool], str] = {}

    def add(self, setting: PanelSetting, row_html: str) -> int:
        """Store the row of `setting`, and return its index."""
        index = self.indexes_by_id[id(setting)] = self._first_index + self._increment * len(self.rows)
        self.rows.append(row_html)
        return index


class SharedRows:
    """What the widgets of several workflows share: the work on all rows, and with `base_files` also rows.

    Those are the rows from `base_files`, and the built-in defaults. The widgets must have the same project and links.
    """

    def __init__(self, secrets: Secrets, base_files: Iterable[str] = ()) -> None:
        self.panel_builder = PanelBuilder(secrets, include_built_ins=True)
        self.base_files = frozenset(base_files)
        self.row_list = _RowList(first_index=-1, increment=-1)
        #: By the `id()` of a setting. It includes the rows that each widget must repeat.
        self.row_html: dict[int, str] = {}
        #: Keeps alive the groups, and thereby the settings, whose `id()` is a key.
        self.groups: list[PanelGroup] = []

    def accepts(self, setting: PanelSetting) -> bool:
        """Return whether the row of `setting` is stored here, instead of in each widget."""
        return bool(self.base_files) and (setting.is_built_in or setting.is_written_in(self.base_files))

    def render(self) -> str:
        """Return the template that the page must include once, after all of its widgets are rendered."""
        return escape_html_controls(f'<template id="daglens-rows">{"".join(self.row_list.rows)}</template>')


class _GroupRenderer:
    """Renders the groups of one widget, and collects in `row_list` the rows that it does not share."""

    def __init__(self, renderer: PanelHtmlRenderer, shared_rows: SharedRows) -> None:
        self._renderer = renderer
        self._shared_rows = shared_rows
        self._has_own_rows = False
        self.row_list = _RowList(first_index=0, increment=1)

    def render(self, group: PanelGroup, collapse_inherited: bool) -> str:
        """Return the HTML of `group`. If all of its rows are shared, it is rendered once for all widgets."""
        key = id(group), collapse_inherited
        own_list, shared_list = self.row_list, self._shared_rows.row_list
        html = own_list.group_html.get(key) or shared_list.group_html.get(key)
        if html is None:
            self._shared_rows.groups.append(group)
            self._has_own_rows = False
            html = render_group(group, collapse_inherited, self._render_placeholder)
            (own_list if self._has_own_rows else shared_list).group_html[key] = html
        return html

    def _render_placeholder(self, settings: Sequence[PanelSetting]) -> str:
        """Return the element that the widget's script replaces with the rows of `settings`."""
        get_shared_index = self._shared_rows.row_list.indexes_by_id.get
        indexes = [get_shared_index(id(setting)) or self._get_index(setting) for setting in settings]
        return f'<div data-row-indexes="{_format_ranges(indexes)}"></div>'

    def _get_index(self, setting: PanelSetting) -> int:
        """Return the index of `setting`, which is not yet a shared row. Add its row to a list if none has it."""
        shared_rows, setting_id = self._shared_rows, id(setting)
        index = self.row_list.indexes_by_id.get(setting_id)
        if index is None:
            row_html = shared_rows.row_html.get(setting_id)
            if row_html is None:
                row_html = shared_rows.row_html[setting_id] = self._renderer.render_row(setting)
                if shared_rows.accepts(setting):
                    return shared_rows.row_list.add(setting, row_html)
            index = self.row_list.add(setting, row_html)
        self._has_own_rows = True
        return index


def _format_ranges(indexes: list[int]) -> str:
    """Return the non-empty `indexes` separated by spaces, with each ascending or descending run as `first:last`."""
    parts = []
    first = last = indexes[0]
    for index in indexes[1:]:
        is_adjacent = index - last in (1, -1)
        if not (is_adjacent and (first == last or (index > last) == (last > first))):
            parts.append(f"{first}" if first == last else f"{first}:{last}")
            first = index
        last = index
    parts.append(f"{first}" if first == last else f"{first}:{last}")
    return " ".join(parts)


def render_panel_templates(view: PanelView, workflow: Workflow, shared_rows: SharedRows) -> str:
    """Return a template for the workflow's own settings and for each step, then the template with their rows."""
    renderer = PanelHtmlRenderer(view, get_macros("macros/common.html").render_problem)
    group_renderer = _GroupRenderer(renderer, shared_rows)
    templates = []
    for step, neighbours in _iter_steps_with_neighbours(workflow):
        panel = shared_rows.panel_builder.build(workflow, step, view.project_view.get_problems(workflow, step))
        summary = renderer.render_summary(workflow, step, panel, neighbours)
        groups = [group_renderer.render(group, step is not None) for group in panel.groups]
        key, title = (step.key, truncate_line(step.title, _MAX_TITLE_LENGTH)) if step else ("", "Workflow settings")
        attributes = f'data-panel="{escape(key)}" data-title="{escape(title)}"'
        templates.append(f"<template {attributes}><div>{summary}</div><div>{''.join(groups)}</div></template>\n")
    return escape_html_controls(
        "".join([*templates, "<template data-rows>", *group_renderer.row_list.rows, "</template>"])
    )


def _iter_steps_with_neighbours(workflow: Workflow) -> Iterator[tuple[Step | None, dict[str, list[Step]]]]:
    """Yield None for the workflow's own settings, then each step with the steps directly before and after it."""
    parents = build_parent_map(workflow.edges)
    children = build_child_map(workflow.edges)
    yield None, {}
    for step in workflow.walk():
        yield (
            step,
            {
                "After": list(dict.fromkeys(parents.get(step, ()))),
                "Before": list(dict.fromkeys(children.get(step, ()))),
            },
        )
