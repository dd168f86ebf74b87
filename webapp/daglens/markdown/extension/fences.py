"""Finds `daglens` code blocks by Python-Markdown's rules: at any indent, and closed by an identical delimiter."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_OPENING_LINE = re.compile(
    r"(?P<prefix>[ \t>]*+(?:(?:[-*+:]|\d+[.)]) ++)?)(?P<delimiter>`{3,}+(?!.*`)|~{3,}+)[ \t]*+(?P<info>.*)"
)
_DAGLENS_INFO = re.compile(r"(?:\{ *)?\.?daglens(?![^\s{}])(?P<options>.*)", re.IGNORECASE)


class SiteFence(NamedTuple):
    """A `daglens` code block. `line` is the 1-based line of its opening delimiter."""

    line: int
    #: The indentation, block quote markers and list marker before the opening delimiter.
    prefix: str
    #: The info string after the language.
    raw_options: str
    #: The lines without their prefix, including the delimiter lines. An unclosed block has only its opening line.
    raw_lines: list[str]
    is_closed: bool

    @property
    def text(self) -> str:
        """The content between the delimiter lines."""
        return "".join(f"{line}\n" for line in self.raw_lines[1:-1])


def find_fences(lines: list[str]) -> Iterator[SiteFence]:
    """Yield the `daglens` code blocks in `lines`, except those inside another code block."""
    next_index = 0
    while next_index < len(lines):
        opening_index = next_index
        next_index += 1
        opening = _OPENING_LINE.fullmatch(lines[opening_index])
        if not opening:
            continue
        prefix = opening["prefix"]
        continuation_prefix = re.sub(r"[^\s>]", " ", prefix)  # A list marker becomes indentation.
        closing_index = _find_closing_line(lines, next_index, continuation_prefix, opening["delimiter"])
        if closing_index is not None:
            next_index = closing_index + 1
        if info := _DAGLENS_INFO.fullmatch(opening["info"]):
            raw_lines = [line[len(prefix) :] for line in lines[opening_index:next_index]]
            yield SiteFence(opening_index + 1, prefix, info["options"], raw_lines, is_closed=closing_index is not None)


def _find_closing_line(lines: list[str], start_index: int, prefix: str, delimiter: str) -> int | None:
    """Return the index of the closing line, or None if a non-blank line without `prefix` comes first."""
    for index in range(start_index, len(lines)):
        line = lines[index]
        if line.rstrip() == prefix + delimiter:
            return index
        is_blank = line.strip() in ("", prefix.strip())
        if not line.startswith(prefix) and not is_blank:
            break
    return None
