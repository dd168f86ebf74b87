"""Write the settings table as CSV for spreadsheets."""

import csv
import re
from io import StringIO

from daglens.analysis.table import SettingsTable, TableCell
from daglens.resolver.text_format import LAYER_NAMES, escape_controls

_FORMULA_PREFIX = re.compile(r"\s*[=+@-]|[\t\r\n]")
_NUMBER = re.compile(r"-?[0-9.]+")


def to_csv(table: SettingsTable) -> bytes:
    """Return `table` with a value column and an origin column for each setting.

    The result starts with a byte order mark, which Excel needs to detect UTF-8.
    """
    buffer = StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)
    header = ["workflow", "step", "kind"]
    for key in table.columns:
        header += [key, f"{key} from"]
    writer.writerow(header)
    for row in table.rows:
        fields = [row.file_label, row.step.title, row.kind]
        for key in table.columns:
            cell = row.cells.get(key, TableCell())
            fields += [cell.text, _format_origins(cell)]
        writer.writerow(map(_escape_field, fields))
    return buffer.getvalue().encode("utf-8-sig")


def _format_origins(cell: TableCell) -> str:
    """Return the distinct origins of the entries of `cell`, separated by semicolons."""
    origins = (f"{LAYER_NAMES[entry.origin.layer]} {entry.origin.span or ''}".strip() for entry in cell.entries)
    return "; ".join(dict.fromkeys(origins))


def _escape_field(text: str) -> str:
    """Escape control characters, and prepend an apostrophe if a spreadsheet would evaluate `text` as a formula."""
    text = escape_controls(text)
    if _FORMULA_PREFIX.match(text) and not _NUMBER.fullmatch(text):
        return f"'{text}"
    return text
