"""Converts between a file's bytes and the editor's text, and merges concurrent edits of that text.

The editor's text has no byte order mark and only LF line endings. Saving it restores the file's own.
"""

import codecs
import json
import re
from typing import NamedTuple

from daglens.analysis.diff.sequences import find_gaps
from daglens.inputs.errors import InputError

_LINE_ENDING = re.compile(r"\r\n|\r|\n")


class EditableFile(NamedTuple):
    """A decoded file. `encoding` has an explicit byte order, and `content` has the file's own line endings."""

    encoding: str
    has_bom: bool
    content: str

    @property
    def text(self) -> str:
        """The text that the editor shows."""
        return normalize_line_endings(self.content)

    def encode_text(self, text: str) -> bytes:
        """Return the bytes of this file after the editor changed its text to `text`."""
        bom = "\ufeff" if self.has_bom else ""
        return (bom + _restore_line_endings(text, self.content)).encode(self.encoding)


def normalize_line_endings(text: str) -> str:
    """Return `text` with each CRLF and CR replaced by LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode_editable_file(data: bytes) -> EditableFile:
    """Decode `data`. Raise `InputError` if a browser could not send its text back without changing a byte."""
    encoding = json.detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
    try:
        content = data.decode(encoding)
    except UnicodeDecodeError as error:
        line_number = _count_lines(data[: error.start].decode(encoding))
        raise InputError(
            f"This file cannot be edited here: line {line_number} is not valid {encoding.upper()}, so saving would "
            "damage it. It may be in Latin-1 or a Windows code page. Convert it to UTF-8, and upload it again."
        ) from None
    if "\0" in content:  # An HTML parser replaces NUL with U+FFFD.
        line_number = _count_lines(content.partition("\0")[0])
        raise InputError(f"This file cannot be edited here: line {line_number} has a NUL character.")
    return EditableFile(encoding, content.startswith("\ufeff"), content.removeprefix("\ufeff"))


def _count_lines(content: str) -> int:
    return normalize_line_endings(content).count("\n") + 1


def _restore_line_endings(text: str, old_content: str) -> str:
    """Return `text` with the line endings of `old_content`. A new line gets that of the old line at its position."""
    old_endings = _LINE_ENDING.findall(old_content) or ["\n"]
    if len(set(old_endings)) == 1:
        return text.replace("\n", old_endings[0])
    lines = text.split("\n")
    old_endings.append(old_endings[-1])  # The last line has no ending, but needs one if a line is added after it.
    endings: list[str] = []
    old_index = 0
    for old_range, new_range in find_gaps(_LINE_ENDING.split(old_content), lines):
        endings += old_endings[old_index : old_range.start]
        last_old_index = max(old_range.stop - 1, 0)
        endings += [old_endings[min(old_range.start + offset, last_old_index)] for offset in range(len(new_range))]
        old_index = old_range.stop
    endings += old_endings[old_index:]
    endings[-1] = ""
    for index in range(1, len(lines)):
        if (endings[index - 1], lines[index], endings[index]) == ("\r", "", "\n"):
            endings[index] = "\r"  # CR, an empty line and LF would be read as one CRLF.
    return "".join(line + ending for line, ending in zip(lines, endings, strict=True))


def merge_texts(ancestor: str, first: str, second: str) -> str | None:
    """Return `ancestor` with the edits of both `first` and `second`, or None if two edits overlap or are adjacent."""
    ancestor_lines = ancestor.split("\n")
    replacements = {
        (old_range.start, old_range.stop, tuple(lines[new_range.start : new_range.stop]))
        for lines in (first.split("\n"), second.split("\n"))
        for old_range, new_range in find_gaps(ancestor_lines, lines)
    }
    merged_lines: list[str] = []
    previous_stop = -1
    for start, stop, new_lines in sorted(replacements):
        if start <= previous_stop:
            return None
        merged_lines += (*ancestor_lines[max(previous_stop, 0) : start], *new_lines)
        previous_stop = stop
    return "\n".join(merged_lines + ancestor_lines[max(previous_stop, 0) :])
