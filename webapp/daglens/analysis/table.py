"""The settings table: one row per step of a project, and one column per compared setting."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import Step, Workflow
from daglens.resolver.project import Project
from daglens.resolver.secrets import Secrets
from daglens.resolver.text_format import format_inline
from daglens.resolver.values import Layer, Origin, Value

from .inherited_handlers import get_inherited_span
from .query import QueryTerm, matches_all_terms, parse_query

#: A cell is an outlier if at least this share of its peer group has one other value.
_MIN_MAJORITY_SHARE = 0.75
_MIN_PEER_COUNT = 4
_MAX_ENTRY_LENGTH = 2_000


class TableCellEntry(NamedTuple):
    """A scalar, a list item or a map field, as masked text with its origin."""

    text: str
    origin: Origin


class TableCell(NamedTuple):
    """An effective value. `text` joins its `entries`, and `sort_number` is the first number in it."""

    entries: tuple[TableCellEntry, ...] = ()
    text: str = ""
    sort_number: float | None = None


class TableRow(NamedTuple):
    """One step. `kind` is masked, and `outlier_keys` are the columns in which it differs from most of its peers.

    `heirs` are the workflows that inherit `step`, if it is a handler that several inherit. `workflow` is the first.
    """

    workflow: Workflow
    step: Step
    kind: str
    cells: dict[str, TableCell]
    outlier_keys: set[str]
    heirs: tuple[Workflow, ...] = ()

    @property
    def file_label(self) -> str:
        """The id of the workflow, or the base file that `heirs` inherit the step from."""
        span = self.step.origin.span
        return span.file if self.heirs and span else self.workflow.id


_VARYING_TEXT = "varies by workflow"
_VARYING_CELL = TableCell((TableCellEntry(_VARYING_TEXT, Origin(Layer.WORKFLOW)),), _VARYING_TEXT)
_NAME_SORT_KEYS: dict[str, Callable[[TableRow], str]] = {
    "workflow": lambda row: row.file_label.lower(),
    "step": lambda row: row.step.title.lower(),
}


class SettingsTable(NamedTuple):
    """The steps of a project. `columns` are the timeout, the retry, and the other compared keys in use."""

    columns: list[str]
    rows: list[TableRow]

    def filter_rows(self, query: str, *, only_outliers: bool = False) -> "SettingsTable":
        """Return a table of the rows that match `query` and, if `only_outliers`, have an outlier."""
        terms = parse_query(query)
        rows = [row for row in self.rows if row.outlier_keys or not only_outliers]
        if terms:
            rows = [row for row in rows if _matches_row(row, terms)]
        return SettingsTable(self.columns, rows)

    def sort_rows(self, key: str, *, descending: bool = False) -> "SettingsTable":
        """Return a table sorted by `key`: a column, "workflow" or "step". Rows without that cell are always last."""
        if key in _NAME_SORT_KEYS:
            return SettingsTable(self.columns, sorted(self.rows, key=_NAME_SORT_KEYS[key], reverse=descending))
        filled_rows = [row for row in self.rows if key in row.cells]
        empty_rows = [row for row in self.rows if key not in row.cells]
        filled_rows.sort(key=lambda row: (row.cells[key].sort_number or 0, row.cells[key].text), reverse=descending)
        return SettingsTable(self.columns, filled_rows + empty_rows)


def build_settings_table(project: Project, secrets: Secrets) -> SettingsTable:
    """Return the table of all steps of `project`, masked by `secrets` and with its outliers marked."""
    builder = _RowBuilder(secrets)
    rows = [builder.build_row(workflow, step) for workflow in project.workflows for step in workflow.walk()]
    used_keys = {key for row in rows for key in row.cells}
    for engine in {workflow.engine for workflow in project.workflows}:
        catalog = engine.get_field_catalog()
        used_keys.update((catalog.timeout_key, *catalog.retry_count_path[:1]))
    compared_keys = dict.fromkeys(key for workflow in project.workflows for key in workflow.engine.compared_keys)
    columns = [key for key in compared_keys if key in used_keys]
    rows = _merge_inherited_rows(rows)
    _mark_all_outliers([row for row in rows if not row.heirs], columns)
    return SettingsTable(columns, rows)


def _merge_inherited_rows(rows: list[TableRow]) -> list[TableRow]:
    """Return `rows` with one row, at the end, for each handler that several workflows inherit."""
    groups: defaultdict[object, list[TableRow]] = defaultdict(list)
    for row in rows:
        groups[get_inherited_span(row.step, row.workflow) or row.step].append(row)
    merged_rows = [group[0] for group in groups.values() if len(group) == 1]
    for group in groups.values():
        if len(group) > 1:
            cells = {key: cell for row in group for key, cell in row.cells.items()}
            for key, cell in cells.items():
                if any(_get_cell_text(row, key) != cell.text for row in group):
                    cells[key] = _VARYING_CELL
            merged_rows.append(group[0]._replace(cells=cells, heirs=tuple(row.workflow for row in group)))
    return merged_rows


def _matches_row(row: TableRow, terms: list[QueryTerm]) -> bool:
    """Return whether all `terms` match the workflow ID, step title, kind or cells of `row`."""
    cell_texts = [f"{key}: {cell.text}" for key, cell in row.cells.items()]
    names = [row.file_label, *(heir.id for heir in row.heirs), row.step.title, row.kind]
    return matches_all_terms(terms, " ".join(names), cell_texts)


class _FormattedEntry(NamedTuple):
    entry: TableCellEntry
    first_number: float | None


class _RowBuilder:
    """Builds rows. A value or list item that many steps inherit is masked and formatted once."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._cells: IdentityCache[TableCell] = IdentityCache()
        self._items: IdentityCache[_FormattedEntry] = IdentityCache()

    def build_row(self, workflow: Workflow, step: Step) -> TableRow:
        """Return the row of `step`, with a cell for each compared key that has a non-empty value in effect."""
        cells = {}
        ignored_keys = workflow.engine.list_ignored_keys(workflow, step)
        for key in workflow.engine.compared_keys:
            value = step.get_effective_value(key)
            if value and value.data not in (None, [], {}) and key not in ignored_keys:
                cells[key] = self._cells.get_or_compute(self._build_cell, value)
        return TableRow(workflow, step, self._secrets.mask_message(step.kind), cells, set())

    def _build_cell(self, value: Value) -> TableCell:
        """Build a masked cell with one entry per field or item of `value`, or a single entry if it has none."""
        if value.fields:
            masked_fields = self._secrets.mask(value).fields
            results = [_format_entry(f"{key}: ", field) for key, field in masked_fields.items()]
            # Sorted, so that maps that differ only in key order have equal text.
            texts = sorted(result.entry.text for result in results)
        else:
            results = [self._items.get_or_compute(self._format_item, item) for item in value.items or [value]]
            texts = [result.entry.text for result in results]
        numbers = (result.first_number for result in results if result.first_number is not None)
        return TableCell(tuple(result.entry for result in results), ", ".join(texts), next(numbers, None))

    def _format_item(self, value: Value) -> _FormattedEntry:
        return _format_entry("", self._secrets.mask(value))


def _format_entry(label: str, masked_value: Value) -> _FormattedEntry:
    """Return the cell entry for `masked_value`, prefixed with `label`, and its first number or None."""
    entry = TableCellEntry(label + format_inline(masked_value, _MAX_ENTRY_LENGTH), masked_value.origin)
    numbers = (node.data for node in masked_value.walk() if type(node.data) in (int, float))
    return _FormattedEntry(entry, next(numbers, None))


def _mark_all_outliers(rows: list[TableRow], columns: list[str]) -> None:
    """Compare each row with its workflow or, if that has too few steps, with all rows that have the same keys."""
    rows_by_workflow = defaultdict(list)
    rows_by_compared_keys = defaultdict(list)
    for row in rows:
        rows_by_workflow[row.workflow].append(row)
        rows_by_compared_keys[row.workflow.engine.compared_keys].append(row)
    for peers in rows_by_workflow.values():
        _mark_outliers(peers, peers, columns)
    for peers in rows_by_compared_keys.values():
        small_workflow_rows = [row for row in peers if len(rows_by_workflow[row.workflow]) < _MIN_PEER_COUNT]
        _mark_outliers(small_workflow_rows, peers, columns)


def _mark_outliers(rows: list[TableRow], peers: list[TableRow], columns: list[str]) -> None:
    """Add to the `outlier_keys` of `rows` each column in which they differ from the majority of `peers`."""
    if not rows or len(peers) < _MIN_PEER_COUNT:
        return
    for key in columns:
        [(majority_text, count)] = Counter(_get_cell_text(row, key) for row in peers).most_common(1)
        if count < _MIN_MAJORITY_SHARE * len(peers):
            continue
        for row in rows:
            if _get_cell_text(row, key) != majority_text:
                row.outlier_keys.add(key)


def _get_cell_text(row: TableRow, key: str) -> str:
    return row.cells[key].text if key in row.cells else ""
