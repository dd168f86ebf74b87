"""Build the masked view model of the panel that explains a step or a workflow's own settings."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cache, partial
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from daglens.analysis.query import matches_all_terms, parse_query
from daglens.resolver.explanation import (
    Explanation,
    ExplanationRow,
    ExplanationSection,
    SettingState,
    SummaryItem,
)
from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import Step, SubworkflowRef, Workflow
from daglens.resolver.problems import Problem
from daglens.resolver.secrets import Secrets
from daglens.resolver.text_format import escape_controls
from daglens.resolver.values import Layer, Override, Span, Value

from .masked import MaskedProblem, mask_call, mask_problems
from .panel_lines import PanelLine, build_panel_lines, join_notes

_BUILT_IN_LAYERS = {Layer.BUILT_IN}
_INHERITED_LAYERS = {Layer.BASE, Layer.WORKFLOW, Layer.DEFAULTS}
_INEFFECTIVE_STATES = {SettingState.SHADOWED, SettingState.UNUSED}
_MAX_SHORT_KEY_LENGTH = 15
MAX_SETTINGS_PER_GROUP = 500
_MAX_LINES_PER_SETTING = 400
#: Bounds the work on a huge value. It is far more than `_MAX_LINES_PER_SETTING` lines can show.
_MAX_NODES_PER_SETTING = 10_000

_get_key = attrgetter("key")
_is_overridden = attrgetter("is_overridden")


class PanelSetting(NamedTuple):
    """One masked row of a panel.

    `key` is the spelling in the file, and `field` the canonical name. `problems` are those about this row.
    `is_built_in` marks a built-in default that overrides nothing and has no problems. `is_inherited` marks a value
    that comes entirely from a base file, `defaults` or the workflow. `is_overriding` marks a setting that is shadowed,
    or that shows a value which it overrides. `omitted_line_count` lines follow `lines`.
    """

    key: str
    field: str
    lines: tuple[PanelLine, ...]
    state: SettingState
    note: str
    problems: tuple[MaskedProblem, ...]
    is_built_in: bool
    is_inherited: bool
    is_overriding: bool
    omitted_line_count: int

    def is_written_in(self, files: Collection[str]) -> bool:
        """Return whether all values of the setting, and all inputs that they contain, are written in `files`."""
        has_span = False
        for line in self.lines:
            for origin in (line.origin, *[segment.input_origin for segment in line.segments]):
                if origin and origin.span:
                    if origin.span.file not in files:
                        return False
                    has_span = True
        return has_span

    def is_line_ineffective(self, line: PanelLine) -> bool:
        """Return whether `line`, one of `lines`, has no effect and is therefore struck through."""
        return line.is_overridden or self.state in _INEFFECTIVE_STATES


class PanelGroup(NamedTuple):
    """A titled group of settings. `is_truncated` is true if more settings match than `settings` contains."""

    title: str
    note: str
    settings: tuple[PanelSetting, ...]
    is_truncated: bool

    @property
    def leading_inherited_count(self) -> int:
        """The number of consecutive settings at the start that are inherited and have no problems."""
        for index, setting in enumerate(self.settings):
            if setting.problems or not setting.is_inherited:
                return index
        return len(self.settings)

    @property
    def has_long_keys(self) -> bool:
        """True if a key needs a wider key column."""
        return max(map(len, map(_get_key, self.settings)), default=0) > _MAX_SHORT_KEY_LENGTH


class PanelFilter(NamedTuple):
    """Selects settings. `text` is a query that must match the key or the value; a search includes built-in ones."""

    text: str = ""
    only_overridden: bool = False
    include_built_ins: bool = False

    def matches(self, setting: PanelSetting, shadowed_keys: set[str]) -> bool:
        """Return whether `setting` is selected. `shadowed_keys` are the keys of the shadowed rows in its group."""
        if self.only_overridden and not (setting.is_overriding or setting.key in shadowed_keys):
            return False
        if not self.text.strip():
            return self.include_built_ins or not setting.is_built_in
        setting_text = " ".join([f"{setting.key}:", *(line.text for line in setting.lines)])
        return matches_all_terms(parse_query(self.text), "", [setting_text])


class PanelHeader(NamedTuple):
    """The masked heading of a step's panel. `name` is empty unless it differs from the step's title."""

    executor_name: str
    name: str
    calls: list[SubworkflowRef]


class Panel(NamedTuple):
    """A panel. `summary_items` is its summary, and `problems` are those that belong to no setting."""

    summary_items: list[SummaryItem]
    problems: list[MaskedProblem]
    groups: list[PanelGroup]
    step_header: PanelHeader | None = None


#: Builds the group of a section from the problems of each row, by its `id()`.
GroupBuilder = Callable[[ExplanationSection, Mapping[int | None, list[Problem]]], PanelGroup]


def build_panel(
    workflow: Workflow, step: Step | None, secrets: Secrets, problems: Mapping[Problem, str], panel_filter: PanelFilter
) -> Panel:
    """Return the panel of `step`, or of the workflow's own settings if `step` is None.

    `problems` maps each problem to the key that it is about, or to "" if only its span identifies the setting.
    """

    def build_group(section: ExplanationSection, problems_by_row_id: Mapping[int | None, list[Problem]]) -> PanelGroup:
        """Return the first settings of `section` that match `panel_filter`."""
        shadowed_keys = {row.key for row in section.rows if row.state is SettingState.SHADOWED}
        # Lazy, so that the settings beyond the limit are never built.
        settings = (build_setting(row, tuple(problems_by_row_id.get(id(row), ())), secrets) for row in section.rows)
        matching_settings = (setting for setting in settings if panel_filter.matches(setting, shadowed_keys))
        first_settings = tuple(islice(matching_settings, MAX_SETTINGS_PER_GROUP + 1))
        is_truncated = len(first_settings) > MAX_SETTINGS_PER_GROUP
        return PanelGroup(section.title, section.note, first_settings[:MAX_SETTINGS_PER_GROUP], is_truncated)

    assembler = PanelAssembler(secrets, build_group)
    return assembler.assemble(workflow, step, workflow.explain(step), problems)


class PanelAssembler:
    """Masks the explanations of steps into panels, whose groups come from `build_group`."""

    def __init__(self, secrets: Secrets, build_group: GroupBuilder) -> None:
        self._secrets = secrets
        self._build_group = build_group
        self._mask_summary_item = cache(partial(_mask_summary_item, secrets))
        self._spans_by_value: IdentityCache[set[Span]] = IdentityCache()

    def assemble(
        self, workflow: Workflow, step: Step | None, explanation: Explanation, problems: Mapping[Problem, str]
    ) -> Panel:
        """Return the panel for the `explanation` of `step`, or of `workflow` if `step` is None."""
        problems_by_row_id = self._group_problems_by_row(explanation.sections, problems) if problems else {}
        groups = [self._build_group(section, problems_by_row_id) for section in explanation.sections]
        return Panel(
            list(map(self._mask_summary_item, explanation.summary_items)),
            mask_problems(problems_by_row_id.get(None, ()), self._secrets),
            [group for group in groups if group.settings],
            _build_header(workflow, step, self._secrets) if step else None,
        )

    def _group_problems_by_row(
        self, sections: list[ExplanationSection], problems: Mapping[Problem, str]
    ) -> dict[int | None, list[Problem]]:
        """Return `problems` by the `id()` of their row, or under None if they have no row.

        A problem belongs to the first row with a node at the problem's span, or else to the first row with its key.
        """
        problem_spans = {problem.span for problem in problems}
        row_ids_by_span: dict[Span | None, int] = {}
        row_ids_by_key: dict[str, int] = {}
        for section in sections:
            for row in section.rows:
                if row.key:
                    row_ids_by_key.setdefault(row.key, id(row))
                for span in self._spans_by_value.get_or_compute(_collect_spans, row.value) & problem_spans:
                    row_ids_by_span.setdefault(span, id(row))
        problems_by_row_id = defaultdict(list)
        for problem, key in problems.items():
            row_id = row_ids_by_span.get(problem.span, row_ids_by_key.get(key))
            problems_by_row_id[row_id].append(problem)
        return problems_by_row_id


def _collect_spans(value: Value) -> set[Span]:
    """Return the spans at which a problem about a node of `value` can be reported."""
    return {span for node in value.walk() for span in (node.error_span, node.origin.span) if span}


def _mask_summary_item(secrets: Secrets, item: SummaryItem) -> SummaryItem:
    return SummaryItem(item.label, secrets.mask_message(item.text), secrets.mask_message(item.detail))


def _build_header(workflow: Workflow, step: Step, secrets: Secrets) -> PanelHeader:
    """Build the masked header of `step`; its `name` is empty unless the step has a different label."""
    name = secrets.mask_message(step.name)
    return PanelHeader(
        executor_name=secrets.mask_message(workflow.engine.get_executor_name(step)),
        name=name if step.label and step.label != name else "",
        calls=[mask_call(child, secrets) for child in step.children],
    )


def build_setting(row: ExplanationRow, problems: tuple[Problem, ...], secrets: Secrets) -> PanelSetting:
    """Return `row` truncated, masked and split into lines. `problems` are those about it."""
    key, value, state, summary, note, find_references, is_code, field = row
    value, omitted_count = _truncate(value)
    value = secrets.mask(value)
    lines = build_panel_lines(value, find_references, is_code=is_code)
    if len(lines) > _MAX_LINES_PER_SETTING:
        omitted_count += len(lines) - _MAX_LINES_PER_SETTING
        del lines[_MAX_LINES_PER_SETTING:]
    if summary:
        lines[0] = lines[0]._replace(annotation=join_notes(summary, lines[0].annotation))
    leaf_layers = _collect_leaf_layers(value)
    has_overridden_lines = len(lines) > 1 and any(map(_is_overridden, lines))
    masked_key = escape_controls(secrets.mask_message(key))
    masked_field = masked_key if not field or field == key else escape_controls(secrets.mask_message(field))
    is_built_in = leaf_layers == _BUILT_IN_LAYERS and not (problems or has_overridden_lines)
    is_inherited = leaf_layers <= _INHERITED_LAYERS
    is_overriding = has_overridden_lines or state is SettingState.SHADOWED
    return PanelSetting(
        masked_key,
        masked_field,
        tuple(lines),
        state,
        note and secrets.mask_message(note),
        tuple(mask_problems(problems, secrets)) if problems else (),
        is_built_in,
        is_inherited,
        is_overriding,
        omitted_count,
    )


def _collect_leaf_layers(value: Value) -> set[Layer]:
    """Return the layers of the scalars and empty collections in `value`, without those that it overrode."""
    layers = set()
    nodes = [value]
    for data, origin, _, _ in nodes:  # The loop appends to the list that it iterates over.
        if data and isinstance(data, (list, dict)):
            nodes += data.values() if isinstance(data, dict) else data
        else:
            layers.add(origin.layer)
    return layers


def _truncate(value: Value) -> tuple[Value, int]:
    """Return `value` with about `_MAX_NODES_PER_SETTING` nodes at most, and the number of omitted entries."""
    if (value.is_leaf and not value.overrides) or value.measure_size()[0] <= _MAX_NODES_PER_SETTING:
        return value, 0
    truncator = _ValueTruncator()
    return truncator.truncate(value), truncator.omitted_entry_count


class _ValueTruncator:
    """Truncates one value to about `_MAX_NODES_PER_SETTING` nodes, and counts the entries that it omits."""

    def __init__(self) -> None:
        self._remaining_node_count = _MAX_NODES_PER_SETTING
        self.omitted_entry_count = 0

    def truncate(self, value: Value) -> Value:
        """Return `value` and its overridden values without the list and map entries beyond the limit."""
        self._remaining_node_count -= 1
        data = value.data
        if isinstance(data, dict):
            data = dict(zip(data, self._truncate_entries(list(data.values())), strict=False))
        elif isinstance(data, list):
            data = self._truncate_entries(data)
        elif not value.overrides:
            return value
        overrides = tuple(Override(self.truncate(override.value), override.rule) for override in value.overrides)
        return Value(data, value.origin, overrides, value.fragments)

    def _truncate_entries(self, entries: list[Value]) -> list[Value]:
        """Truncate `entries` until the node budget is exhausted; add the rest to `omitted_entry_count`."""
        kept_entries = []
        for entry in entries:
            if self._remaining_node_count <= 0:
                break
            kept_entries.append(self.truncate(entry))
        self.omitted_entry_count += len(entries) - len(kept_entries)
        return kept_entries
