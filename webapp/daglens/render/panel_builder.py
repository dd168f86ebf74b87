"""Build all panels of a project, for output that cannot request one from a server."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from daglens.resolver.engine import Engine
from daglens.resolver.explanation import (
    Explanation,
    ExplanationRow,
    ExplanationSection,
    ReferenceFinder,
    RuntimeReference,
)
from daglens.resolver.identity_cache import ValueCache
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import Problem
from daglens.resolver.secrets import Secrets
from daglens.resolver.values import Layer

from .panel import MAX_SETTINGS_PER_GROUP, Panel, PanelAssembler, PanelGroup, PanelSetting, build_setting
from .panel_lines import collect_references


class PanelBuilder:
    """Builds the panels of any number of workflows. A setting that they inherit is built once, and is one object.

    The panels are those of `build_panel`, except that inherited settings do not count toward the limit of a group.
    """

    def __init__(self, secrets: Secrets, *, include_built_ins: bool) -> None:
        self._assembler = PanelAssembler(secrets, _GroupCache(secrets, include_built_ins).get_group)
        self._get_explainer = cache(_create_explainer)

    def build(self, workflow: Workflow, step: Step | None, problems: Mapping[Problem, str]) -> Panel:
        """Return the panel of `step`, or of the workflow's own settings if `step` is None."""
        explanation = self._get_explainer(workflow.engine)(workflow, step)
        return self._assembler.assemble(workflow, step, explanation, problems)


def _create_explainer(engine: Engine) -> Callable[[Workflow, Step | None], Explanation]:
    return engine.create_explainer()


class _CachedSetting(NamedTuple):
    """A setting, and the run-time references that were found in each of its strings."""

    setting: PanelSetting
    references_by_text: dict[str, list[RuntimeReference]]

    def is_valid_for(self, find_references: ReferenceFinder) -> bool:
        """Return whether the references have the same targets. `$NAME` can have another definition in each step."""
        return all(
            collect_references(find_references, text) == references
            for text, references in self.references_by_text.items()
        )


class _GroupCache:
    """Builds groups. It finds a setting by the identity of its row, or else by the row's content."""

    def __init__(self, secrets: Secrets, include_built_ins: bool) -> None:
        self._secrets = secrets
        self._include_built_ins = include_built_ins
        #: By title, note and the `id()` of each row. The entry keeps the rows alive.
        self._groups: dict[tuple[object, ...], tuple[PanelGroup, list[ExplanationRow]]] = {}
        self._settings_by_row_id: dict[int, PanelSetting] = {}
        #: Each entry has the first and the latest setting of its row, which differ in the targets of their references.
        self._settings_by_content: ValueCache[list[_CachedSetting]] = ValueCache()

    def get_group(
        self, section: ExplanationSection, problems_by_row_id: Mapping[int | None, list[Problem]]
    ) -> PanelGroup:
        """Return the group of `section`, in which each row has the problems that are listed under its `id()`."""
        title, rows, note = section
        key = title, note, *map(id, rows)
        entry = self._groups.get(key)
        if entry is None:
            settings = []
            for row in rows:
                setting = self._settings_by_row_id.get(id(row))
                if setting is None:
                    setting = self._settings_by_row_id[id(row)] = self._get_setting(row, ())
                settings.append(setting)
            entry = self._groups[key] = self._build_group(title, note, settings), rows
        if not problems_by_row_id or problems_by_row_id.keys().isdisjoint(map(id, rows)):
            return entry[0]
        settings = [
            self._get_setting(row, tuple(problems_by_row_id[id(row)]))
            if id(row) in problems_by_row_id
            else self._settings_by_row_id[id(row)]
            for row in rows
        ]
        return self._build_group(title, note, settings)

    def _build_group(self, title: str, note: str, settings: list[PanelSetting]) -> PanelGroup:
        """Return the group of `settings`, with at most `MAX_SETTINGS_PER_GROUP` that are not inherited."""
        if not self._include_built_ins:
            settings = [setting for setting in settings if not setting.is_built_in]
        if len(settings) > MAX_SETTINGS_PER_GROUP:
            own_indexes = [index for index, setting in enumerate(settings) if not setting.is_inherited]
            if len(own_indexes) > MAX_SETTINGS_PER_GROUP:
                return PanelGroup(title, note, tuple(settings[: own_indexes[MAX_SETTINGS_PER_GROUP]]), True)
        return PanelGroup(title, note, tuple(settings), False)

    def _get_setting(self, row: ExplanationRow, problems: tuple[Problem, ...]) -> PanelSetting:
        """Return the setting of an earlier row that has the content of `row`, or else a new one."""
        if row.value.origin.layer is Layer.CALL_SITE:  # No other step has it.
            return build_setting(row, problems, self._secrets)
        variant = row.key, row.state, row.summary, row.note, row.is_code, row.field, problems
        candidates = self._settings_by_content.get_for_value(list, row.value, variant)
        for candidate in candidates:
            if candidate.is_valid_for(row.find_references):
                return candidate.setting
        candidates[1:] = [self._build_cached_setting(row, problems)]
        return candidates[-1].setting

    def _build_cached_setting(self, row: ExplanationRow, problems: tuple[Problem, ...]) -> _CachedSetting:
        """Build the setting for `row` and record the runtime references found in each text it looks up."""
        references_by_text: dict[str, list[RuntimeReference]] = {}

        def record_references(text: str) -> list[RuntimeReference]:
            return references_by_text.setdefault(text, collect_references(row.find_references, text))

        setting = build_setting(row._replace(find_references=record_references), problems, self._secrets)
        return _CachedSetting(setting, references_by_text)
