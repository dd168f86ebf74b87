"""Expands the includes of a Markdown page as `pymdownx.snippets` and VitePress do, recording each line's origin."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from daglens.resolver import limits
from daglens.resolver.sources import Source

from .file_filter import decode_source
from .site_config import SiteConfig
from .vitepress_includes import VitePressInclude

#: Part of every include line and section marker.
INCLUDE_MARKER = "-8<-"
INCLUDED_LINE_LIMIT = limits.Limit(200_000, "lines included in Markdown pages")
INCLUDED_TEXT_LIMIT = limits.Limit(10_000_000, "characters included in Markdown pages")

#: Returns the content of the file at a path, or None if there is none that may be read.
FileReader = Callable[[str], bytes | None]

_INCLUDE_LINE = re.compile(r"""([ \t]*+)(;*+)-++8<-++(?:[ \t]++(?:"([^\n]+)"|'([^\n]+)'))?""")
_SECTION_MARKER = re.compile(
    r"(?<![;-])(;*+)-++8<-++[ \t]++\[[ \t]*+(start|end)[ \t]*+:[ \t]*+([a-z][\w-]*+)[ \t]*+\]", re.IGNORECASE
)
_TARGET = re.compile(r"(?P<path>[^:]*+)(?::(?:(?P<section>[a-zA-Z][\w-]*)|(?P<ranges>[\d:,-]*)))?")
_LINE_RANGE = re.compile(r"(-?\d{1,9})?(?::(-?\d{1,9})?)?")
_TAB_WIDTH = 4
_MAX_DEPTH = 40


class SourceLine(NamedTuple):
    """A line of an expanded page. It is the 1-based `line` of `file`, with its indentation increased by `indent`."""

    text: str
    file: str
    line: int
    indent: int = 0
    #: If the line includes a file or a section that does not exist, its name.
    missing_target: str = ""


def number_lines(source: Source) -> list[SourceLine]:
    """Return the lines of `source`, which are none if it is empty."""
    lines = source.split_lines() if source.text else []
    return [SourceLine(text, source.path, number) for number, text in enumerate(lines, 1)]


class IncludeExpander:
    """Expands the includes of one page of the site `config`, reading only through `read_file`."""

    def __init__(self, config: SiteConfig, read_file: FileReader, budget: limits.Budget) -> None:
        self._config = config
        self._read_file = read_file
        self._budget = budget

    def expand_source(self, source: Source) -> Iterator[SourceLine]:
        """Yield the lines of `source` with each include replaced, unless its target is missing. Raise `LimitError`."""
        return self._expand(number_lines(source), ())

    def _expand(self, lines: Sequence[SourceLine], parent_paths: tuple[str, ...]) -> Iterator[SourceLine]:
        is_in_block = False
        for line in lines:
            match = _INCLUDE_LINE.fullmatch(line.text) if INCLUDE_MARKER in line.text else None
            if match and match[2]:
                yield line._replace(text=line.text.replace(";", "", 1))
            elif match and not (match[3] or match[4]):
                is_in_block = not is_in_block
            elif match:
                if not is_in_block:
                    yield from self._include(line, match[3] or match[4], parent_paths)
            elif is_in_block and line.text.strip():
                yield from self._include(line, line.text, parent_paths)
            elif include := VitePressInclude.parse(line.text, line.file):
                yield from self._include_for_vitepress(line, include, parent_paths)
            elif not (marker := _find_section_marker(line)):
                yield line
            elif marker[1]:
                yield line._replace(text=line.text[: marker.start()] + line.text[marker.start() + 1 :])

    def _include_for_vitepress(
        self, line: SourceLine, include: VitePressInclude, parent_paths: tuple[str, ...]
    ) -> Iterator[SourceLine]:
        """Yield the expanded lines that `include`, which is on `line`, selects. A file cannot include itself."""
        lines = self._read_lines(include.paths)
        if lines is None:
            yield line._replace(missing_target=include.paths[0])
        elif lines and lines[0].file not in parent_paths and len(parent_paths) < _MAX_DEPTH:
            indexes = include.select_indexes([included.text for included in lines])
            yield from self._expand([lines[index] for index in indexes], (*parent_paths, lines[0].file))

    def _include(self, line: SourceLine, target: str, parent_paths: tuple[str, ...]) -> Iterator[SourceLine]:
        """Yield the expanded lines of `target`, indented like `line`. A file cannot include itself."""
        target = target.strip()
        if target.startswith(";"):
            return
        included_lines = self._read_target(target)
        if included_lines is None:
            yield line._replace(missing_target=target)
        elif included_lines and included_lines[0].file not in parent_paths and len(parent_paths) < _MAX_DEPTH:
            indent = line.text[: len(line.text) - len(line.text.lstrip(" \t"))].expandtabs(_TAB_WIDTH)
            for included in self._expand(included_lines, (*parent_paths, included_lines[0].file)):
                self._budget.consume(INCLUDED_TEXT_LIMIT, len(indent))
                yield included._replace(text=indent + included.text, indent=included.indent + len(indent))

    def _read_target(self, target: str) -> list[SourceLine] | None:
        """Return the lines that `target` selects: a path, then optionally a section name or line ranges."""
        match = _TARGET.fullmatch(target)
        lines = self._read_lines(self._config.list_include_paths(match["path"].strip())) if match else None
        if match is None or lines is None:
            return None
        if match["section"]:
            lines = _select_section(lines, match["section"])
        elif match["ranges"] is not None:
            self._budget.consume(INCLUDED_LINE_LIMIT, len(lines) * match["ranges"].count(","))
            lines = _select_ranges(lines, match["ranges"])
        else:
            return lines
        return _dedent_lines(lines) if lines and self._config.dedents_includes else lines

    def _read_lines(self, paths: Iterable[str]) -> list[SourceLine] | None:
        """Return the lines of the first of `paths` that exists."""
        for path in map(posixpath.normpath, paths):
            if (data := self._read_file(path)) is not None:
                self._budget.consume(INCLUDED_TEXT_LIMIT, len(data))
                lines = number_lines(decode_source(path, data))
                self._budget.consume(INCLUDED_LINE_LIMIT, len(lines))
                return lines
        return None


def _find_section_marker(line: SourceLine) -> re.Match[str] | None:
    return _SECTION_MARKER.search(line.text) if INCLUDE_MARKER in line.text else None


def _select_section(lines: list[SourceLine], name: str) -> list[SourceLine] | None:
    """Return the lines between the markers of the section `name`, or None if it does not start."""
    start_index = None
    for index, line in enumerate(lines):
        marker = _find_section_marker(line)
        if not marker or marker[1] or marker[3] != name:
            continue
        if marker[2] != "start":
            return None if start_index is None else lines[start_index:index]
        if start_index is None:
            start_index = index + 1
    return None if start_index is None else lines[start_index:]


def _select_ranges(lines: list[SourceLine], ranges: str) -> list[SourceLine] | None:
    """Return the lines of comma-separated `START:END` ranges, which are inclusive. -1 is the last line."""
    selected_lines = []
    for line_range in ranges.split(","):
        match = _LINE_RANGE.fullmatch(line_range)
        if match is None:
            return None
        start = int(match[1] or 0)
        selected_lines += lines[start - 1 if start > 0 else start : int(match[2]) if match[2] else None]
    return selected_lines


def _dedent_lines(lines: list[SourceLine]) -> list[SourceLine]:
    width = min((len(line.text) - len(content) for line in lines if (content := line.text.lstrip())), default=0)
    return [line._replace(text=line.text[width:], indent=-width) for line in lines]
