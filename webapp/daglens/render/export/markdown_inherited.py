"""Move the settings that steps inherit into shared sections, and say in each step which of them it has."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from daglens.resolver.explanation import SettingState, SummaryItem, format_count
from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.values import Span

from ..markdown_text import format_inline_code
from ..masked import MaskedProblem
from ..panel import Panel, PanelGroup, PanelSetting

_MAX_LISTED_KEYS = 6
#: Starts the title of a shared group of a workflow's own settings, whose keys mean something else in a step.
_WHOLE_WORKFLOW_PREFIX = "Whole workflow: "

#: The settings of one group that have one key: any shadowed ones, then the one that applies.
_Entry = tuple[PanelSetting, ...]
_Entries = dict[str, _Entry]


class SharedSection:
    """The settings that several panels have in common. It holds at most one entry for each group title and key.

    `link` is the Markdown link by which a panel refers to it. `summary_items` are those of a shared handler.
    """

    def __init__(self, link: str, summary_items: list[SummaryItem] | None = None) -> None:
        self.link = link
        self.summary_items = summary_items or []
        self.problems: dict[MaskedProblem, None] = {}
        self._notes: dict[str, str] = {}
        self._entries_by_title: dict[str, _Entries] = {}
        #: An ordered set for each title. It includes keys that the first panel overrides, which keeps their position.
        self._key_orders: dict[str, dict[str, None]] = {}
        self._phrases: IdentityCache[str] = IdentityCache()

    def take_entries(
        self, title: str, note: str, entries: _Entries, accepts: Callable[[_Entry], bool]
    ) -> tuple[list[str], _Entries]:
        """Store each of `entries` that `accepts` and whose key is free. Return the keys held here, and the rest."""
        if title not in self._notes:
            self._notes[title], self._entries_by_title[title], self._key_orders[title] = note, {}, {}
        stored_entries, key_order = self._entries_by_title[title], self._key_orders[title]
        keys, remaining_entries = [], {}
        for key, entry in entries.items():
            key_order[key] = None
            stored_entry = stored_entries.get(key)
            if stored_entry is None and accepts(entry):
                stored_entry = stored_entries[key] = entry
            if stored_entry is not None and (stored_entry == entry or _has_same_text(stored_entry, entry)):
                keys.append(key)
            else:
                remaining_entries[key] = entry
        return keys, remaining_entries

    def describe_keys(self, title: str, keys: list[str]) -> str:
        """Return a phrase that names exactly the entries `keys` of the group `title`. Call it once all are stored."""
        return self._phrases.get_or_compute(self._build_phrase, title, keys)

    def _build_phrase(self, title: str, keys: list[str]) -> str:
        stored_entries = self._entries_by_title[title]
        missing_count = len(stored_entries) - len(keys)
        if len(keys) <= _MAX_LISTED_KEYS or missing_count >= len(keys):
            return ", ".join(map(format_inline_code, keys))
        phrase = f"all {format_count(len(stored_entries), 'entry', 'entries')} under *{title}*"
        if not missing_count:
            return phrase
        missing_keys = sorted(stored_entries.keys() - keys)
        return f"{phrase} (except {', '.join(map(format_inline_code, missing_keys))})"

    def build_panel(self) -> Panel:
        """Return the content of the section."""
        groups = []
        for title, entries in self._entries_by_title.items():
            if entries:
                settings = [setting for key in self._key_orders[title] for setting in entries.get(key, ())]
                groups.append(PanelGroup(title, self._notes[title], tuple(settings), False))
        return Panel(self.summary_items, list(self.problems), groups)


def _has_same_text(entry: _Entry, other_entry: _Entry) -> bool:
    """Return whether two entries differ at most in the targets of their references, which Markdown does not show."""
    if entry[-1].lines[0].origin != other_entry[-1].lines[0].origin:
        return False
    return list(_iter_shown_parts(entry)) == list(_iter_shown_parts(other_entry))


def _iter_shown_parts(entry: _Entry) -> Iterator[object]:
    for setting in entry:
        yield setting._replace(lines=())
        yield from ((line._replace(segments=()), line.value_text) for line in setting.lines)


class SharedReference(NamedTuple):
    """A panel has the entries `keys` of the group `title` in `section`."""

    section: SharedSection
    title: str
    keys: list[str]


class SplitPanel(NamedTuple):
    """A panel without its shared settings, and the `references` to those."""

    panel: Panel
    references: list[SharedReference]

    def describe_references(self) -> str:
        """Return a sentence on what the panel inherits, or "". Call it once all panels are split."""
        phrases_by_section: dict[SharedSection, list[str]] = {}
        for section, title, keys in self.references:
            phrases_by_section.setdefault(section, []).append(section.describe_keys(title, keys))
        return "; ".join(f"{', '.join(phrases)} from {section.link}" for section, phrases in phrases_by_section.items())


class _Target(NamedTuple):
    """A `section` that stores the entries that it `accepts`, under their group's title with `title_prefix`."""

    section: SharedSection
    accepts: Callable[[_Entry], bool]
    title_prefix: str = ""


class PanelSplitter:
    """Splits the panels of one workflow. A setting that overrides or shadows another stays together with it.

    What comes from `base_files` goes to `base_section`, which is None unless other exported workflows share it. The
    other inherited settings go to `workflow_section`.
    """

    def __init__(
        self, base_files: tuple[str, ...], base_section: SharedSection | None, workflow_section: SharedSection
    ) -> None:
        self._base_files = base_files
        self._base_section = base_section
        self._step_targets = [_Target(base_section, self._is_from_base)] if base_section else []
        self._step_targets.append(_Target(workflow_section, _is_inherited))
        self._split_groups: IdentityCache[tuple[PanelGroup, list[SharedReference]]] = IdentityCache()

    def split_step(self, panel: Panel) -> SplitPanel:
        """Split the panel of a step."""
        return self._split(panel, self._step_targets)

    def split_handler(self, panel: Panel, span: Span, section: SharedSection | None) -> SplitPanel:
        """Split the panel of the inherited handler at `span`. Its own settings go to `section`, unless that is None."""
        is_own = partial(self._is_part_of_handler, span)
        targets = [target._replace(accepts=_exclude(target.accepts, is_own)) for target in self._step_targets]
        if section:
            targets.append(_Target(section, is_own))
            summary_items = [item for item in panel.summary_items if item not in section.summary_items]
            panel = panel._replace(summary_items=summary_items)
        return self._split(panel, targets)

    def split_workflow(self, panel: Panel) -> SplitPanel:
        """Split the panel of the workflow's own settings. Call it last: it refers to what the steps have stored."""
        targets = [target._replace(accepts=lambda entry: False) for target in self._step_targets]
        if self._base_section:
            targets.append(_Target(self._base_section, self._is_written_in_base, _WHOLE_WORKFLOW_PREFIX))
        return self._split(panel, targets)

    def _split(self, panel: Panel, targets: list[_Target]) -> SplitPanel:
        """Offer the settings of `panel` to `targets` in order."""
        groups, references = [], []
        for group in panel.groups:
            own_group, group_references = self._split_groups.get_or_compute(_split_group, group, targets)
            references += group_references
            if own_group.settings:
                groups.append(own_group)
        return SplitPanel(Panel(panel.summary_items, panel.problems, groups, panel.step_header), references)

    def _is_from_base(self, entry: _Entry) -> bool:
        return _is_inherited(entry) and self._is_written_in_base(entry)

    def _is_written_in_base(self, entry: _Entry) -> bool:
        return all(setting.is_written_in(self._base_files) for setting in entry)

    def _is_part_of_handler(self, handler_span: Span, entry: _Entry) -> bool:
        """Return whether `entry` is written in the handler at `handler_span`, or follows from what is."""
        spans = [line.origin.span for setting in entry for line in setting.lines if line.origin and line.origin.span]
        if not all(span.file in self._base_files for span in spans):
            return False
        return not entry[-1].is_inherited or any(map(handler_span.contains, spans))


def _split_group(group: PanelGroup, targets: list[_Target]) -> tuple[PanelGroup, list[SharedReference]]:
    """Return `group` without the settings that `targets` hold, and the references to those."""
    entries: _Entries = {}
    for setting in group.settings:
        entries[setting.key] = (*entries[setting.key], setting) if setting.key in entries else (setting,)
    references = []
    for section, accepts, title_prefix in targets:
        keys, entries = section.take_entries(title_prefix + group.title, group.note, entries, accepts)
        if keys:
            references.append(SharedReference(section, title_prefix + group.title, keys))
    if references:
        group = group._replace(settings=tuple([setting for setting in group.settings if setting.key in entries]))
    return group, references


def _is_inherited(entry: _Entry) -> bool:
    return all(map(attrgetter("is_inherited"), entry)) and entry[-1].state is SettingState.APPLIES


def _exclude(accepts: Callable[[_Entry], bool], is_excluded: Callable[[_Entry], bool]) -> Callable[[_Entry], bool]:
    return lambda entry: accepts(entry) and not is_excluded(entry)
