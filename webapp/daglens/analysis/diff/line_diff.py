"""Tracks which lines were edited, and which of those have an effect."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import compress, count
from typing import NamedTuple

from daglens.resolver.project import Project
from daglens.resolver.sources import Source
from daglens.resolver.values import Span

from ..line_impact import get_last_line
from .model import DiffSide, VersionedLine, WorkflowPair
from .sequences import Gap, find_gaps

_SET_FLAG = b"\1"
_BLOCK_SIZE = 4_096
_LONE_CARRIAGE_RETURN = re.compile("\r(?!\n)")
#: Matches a line up to the bracket that opens a flow collection.
_FLOW_COLLECTION_START = re.compile(r"[^#\[{]*[\[{]")


class _FileVersion:
    """One version of an edited file. It has no lines if `source` is None. Flags are indexed by 1-based line number.

    The first `prefix_length` and last `suffix_length` characters are equal in both versions. Their lines are stored
    as empty strings, which saves splitting and comparing them.
    """

    def __init__(self, source: Source | None, prefix_length: int, suffix_length: int) -> None:
        self.path = source.path if source else ""
        text = source.text if source else ""
        suffix_start = len(text) - suffix_length
        self.lines = [""] * text.count("\n", 0, prefix_length)
        self.lines += Source(self.path, text[prefix_length:suffix_start]).split_lines()
        self.lines += [""] * text.count("\n", suffix_start)
        self.edited_flags = bytearray(len(self.lines) + 1)
        self.effective_flags = bytearray(len(self.lines) + 1)
        if not self.lines[-1]:
            self.lines.pop()

    def is_effective(self, indexes: range) -> bool:
        """Return True if all the lines at the 0-based `indexes` are marked as effective."""
        return self.effective_flags.find(0, indexes.start + 1, indexes.stop + 1) < 0


class _FileDiff(NamedTuple):
    old: _FileVersion
    new: _FileVersion
    gaps: list[Gap]


class LineDiff:
    """The edited lines of all files. Callers mark the lines that have an effect; the others are idle."""

    def __init__(self, old: Project, new: Project, workflows: Iterable[WorkflowPair]) -> None:
        self._files = [
            _diff_file(old_source, new_source)
            for old_source, new_source in _match_sources(old, new, workflows)
            if not (old_source and new_source and old_source.text == new_source.text)
        ]
        self._file_by_old_path = {file.old.path: file for file in reversed(self._files)}
        # A file that was split is the old version of several files, which must share its flags.
        for file in self._files:
            file.old.effective_flags = self._file_by_old_path[file.old.path].old.effective_flags
        self._versions = {
            DiffSide.OLD: {path: file.old for path, file in self._file_by_old_path.items()},
            DiffSide.NEW: {file.new.path: file.new for file in self._files},
        }

    def list_edited_lines(self, side: DiffSide, file: str) -> list[int]:
        """Return the numbers of the lines of `file` that only the version `side` has."""
        version = self._versions[side].get(file)
        return list(compress(count(), version.edited_flags)) if version else []

    def count_edited_lines(self, side: DiffSide, file: str) -> int:
        """Return how many lines of `file` only the version `side` has."""
        version = self._versions[side].get(file)
        return version.edited_flags.count(1) if version else 0

    def find_first_edited_line(self, side: DiffSide, span: Span | None) -> int | None:
        """Return the number of the first line in `span` that only the version `side` has, if any."""
        version = self._versions[side].get(span.file) if span else None
        if span is None or version is None:
            return None
        number = version.edited_flags.find(1, span.line, get_last_line(span) + 1)
        return number if number > 0 else None

    def get_line_text(self, line: VersionedLine) -> str:
        """Return the unmasked text of the edited `line`."""
        return self._versions[line.side][line.file].lines[line.number - 1]

    def find_replacement_line(self, old_line: VersionedLine) -> VersionedLine | None:
        """Return the new line that replaced the edited `old_line`, or None if it was only deleted."""
        file = self._file_by_old_path[old_line.file]
        old_range, new_range = file.gaps[bisect_left(file.gaps, old_line.number, key=lambda gap: gap[0].stop)]
        offset = old_line.number - 1 - old_range.start
        return VersionedLine(DiffSide.NEW, file.new.path, new_range[offset] + 1) if offset < len(new_range) else None

    def mark_span_effective(self, side: DiffSide, span: Span | None) -> None:
        """Mark the lines of `span` as effective."""
        version = self._versions[side].get(span.file) if span else None
        if span and version:
            stop = get_last_line(span) + 1
            version.effective_flags[span.line : stop] = _SET_FLAG * (stop - span.line)

    def mark_file_effective(self, side: DiffSide, file: str) -> None:
        """Mark all the lines of `file` as effective."""
        version = self._versions[side].get(file)
        if version:
            version.effective_flags[:] = _SET_FLAG * len(version.effective_flags)

    def mark_key_effective(self, side: DiffSide, span: Span | None, key: str) -> None:
        """Mark the line of the root `key` in the document at `span` as effective."""
        version = self._versions[side].get(span.file) if span else None
        if span and version:
            for number, line in enumerate(version.lines[span.line - 1 : get_last_line(span)], span.line):
                if line.startswith(f"{key}:"):
                    version.effective_flags[number] = 1

    def find_idle_lines(self) -> list[VersionedLine]:
        """Return the edited lines that are not marked as effective. A replaced line is listed once, as the new one."""
        return [line for file in self._files for line in _iter_idle_lines(file)]


def _match_sources(
    old: Project, new: Project, workflows: Iterable[WorkflowPair]
) -> list[tuple[Source | None, Source | None]]:
    """Return the (old, new) versions of each file, following moved workflows and a renamed base file."""
    moved_paths = {pair.new.file: pair.old.file for pair in workflows if pair.old and pair.new}
    if old.base and new.base:
        moved_paths[new.base] = old.base
    pairs: list[tuple[Source | None, Source | None]] = []
    paired_old_paths = set()
    for path, source in new.sources.items():
        old_path = path if path in old.sources and path != new.base else moved_paths.get(path, path)
        paired_old_paths.add(old_path)
        pairs.append((old.sources.get(old_path), source))
    pairs += [(source, None) for path, source in old.sources.items() if path not in paired_old_paths]
    return pairs


def _diff_file(old_source: Source | None, new_source: Source | None) -> _FileDiff:
    """Diff the lines of `old_source` and `new_source`, and flag the edited lines of each version."""
    common_lengths = _measure_common_ends(old_source.text, new_source.text) if old_source and new_source else (0, 0)
    old, new = _FileVersion(old_source, *common_lengths), _FileVersion(new_source, *common_lengths)
    gaps = find_gaps(old.lines, new.lines)
    for old_range, new_range in gaps:
        old.edited_flags[old_range.start + 1 : old_range.stop + 1] = _SET_FLAG * len(old_range)
        new.edited_flags[new_range.start + 1 : new_range.stop + 1] = _SET_FLAG * len(new_range)
    return _FileDiff(old, new, gaps)


def _measure_common_ends(old: str, new: str) -> tuple[int, int]:
    """Return the lengths of a common prefix and suffix of two long texts, in whole lines and clear of any edit."""
    block_starts = range(0, min(len(old), len(new)) - _BLOCK_SIZE, _BLOCK_SIZE)
    if not block_starts or _LONE_CARRIAGE_RETURN.search(old):
        return 0, 0
    prefix_length = block_starts[-1]
    for start in block_starts:
        if old[start : start + _BLOCK_SIZE] != new[start : start + _BLOCK_SIZE]:
            prefix_length = start
            break
    suffix_length = 0
    while prefix_length + suffix_length + 2 * _BLOCK_SIZE < block_starts[-1]:
        if _get_block_before_suffix(old, suffix_length) != _get_block_before_suffix(new, suffix_length):
            break
        suffix_length += _BLOCK_SIZE
    suffix = old[len(old) - max(suffix_length - _BLOCK_SIZE, 0) :]
    return old.rfind("\n", 0, prefix_length) + 1, len(suffix.partition("\n")[2])


def _get_block_before_suffix(text: str, suffix_length: int) -> str:
    stop = len(text) - suffix_length
    return text[stop - _BLOCK_SIZE : stop]


def _iter_idle_lines(file: _FileDiff) -> Iterator[VersionedLine]:
    """Yield the edited lines of `file` with no effect: per gap, the new ones, then any surplus old ones."""
    old, new = file.old, file.new
    for old_range, new_range in file.gaps:
        if old.is_effective(old_range) and new.is_effective(new_range):
            continue
        _sync_flow_collection_flags(old, new, old_range, new_range)
        old_numbers, new_numbers = _list_idle_numbers(old, old_range), _list_idle_numbers(new, new_range)
        yield from (VersionedLine(DiffSide.NEW, new.path, number) for number in new_numbers)
        yield from (VersionedLine(DiffSide.OLD, old.path, number) for number in old_numbers[len(new_numbers) :])


def _sync_flow_collection_flags(old: _FileVersion, new: _FileVersion, old_range: range, new_range: range) -> None:
    """Mark a one-line list or map as effective in both versions if it is in one: its entries have no own line."""
    for old_index, new_index in zip(old_range, new_range, strict=False):
        line_start = _FLOW_COLLECTION_START.match(old.lines[old_index])
        if line_start and new.lines[new_index].startswith(line_start[0]):
            flag = old.effective_flags[old_index + 1] | new.effective_flags[new_index + 1]
            old.effective_flags[old_index + 1] = new.effective_flags[new_index + 1] = flag


def _list_idle_numbers(version: _FileVersion, indexes: range) -> list[int]:
    """Return the numbers of the idle lines at `indexes`. Parent keys of effective lines are not idle.

    Blank lines are idle only if no line at `indexes` is effective.
    """
    has_effective_line = any(version.effective_flags[index + 1] for index in indexes)
    numbers = []
    effective_indent = 0
    for index in reversed(indexes):
        content = version.lines[index].lstrip(" -")
        indent = len(version.lines[index]) - len(content)
        is_parent_key = bool(content) and not content.startswith("#") and indent < effective_indent
        if version.effective_flags[index + 1] or is_parent_key:
            effective_indent = indent
        elif content or not has_effective_line:
            numbers.append(index + 1)
    return numbers[::-1]
