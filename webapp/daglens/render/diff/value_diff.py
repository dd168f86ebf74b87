"""Builds the masked text diff of one value: word by word if it is short, and line by line otherwise."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from daglens.analysis.diff import DiffSide
from daglens.analysis.diff.sequences import Gap, find_gaps
from daglens.resolver.secrets import MASK
from daglens.resolver.values import Value

from .masking import DiffMasker
from .value_format import SECRET_PLACEHOLDER, MaskedValueFormatter

_CONTEXT_LINE_COUNT = 2
_MAX_INLINE_LENGTH = 160
#: The characters kept at each end of an unchanged segment, and at the end of a changed one.
_CONTEXT_LENGTH = 100
#: The characters kept at the start of a changed segment or of a whole line.
_MAX_SEGMENT_LENGTH = 1_000
_MAX_SEGMENTS_PER_LINE = 60
_TOKEN = re.compile(SECRET_PLACEHOLDER.pattern + r"|\w+(?:\.\d+)*|\s+|.", re.DOTALL)


class DiffSegment(NamedTuple):
    """A run of text. `tag` is "removed", "added", or "" if it is unchanged."""

    text: str
    tag: str = ""


class DiffLine(NamedTuple):
    """A line of a diff. `tag` is "removed", "added", "" for context, or "gap" for omitted unchanged lines."""

    tag: str
    segments: Sequence[DiffSegment]

    @property
    def text(self) -> str:
        """The text of all segments."""
        return join_segments(self.segments)


class ValueDiff(NamedTuple):
    """The diff of one value. A short value has `segments`, which interleave both versions; a long one has `lines`."""

    has_old: bool
    has_new: bool
    segments: Sequence[DiffSegment] = ()
    lines: Sequence[DiffLine] = ()
    omitted_line_count: int = 0
    #: True if a masked part differs between the versions.
    has_secret_change: bool = False

    @property
    def old_segments(self) -> list[DiffSegment]:
        """The `segments` that make up the old value."""
        return [segment for segment in self.segments if segment.tag != "added"]

    @property
    def new_segments(self) -> list[DiffSegment]:
        """The `segments` that make up the new value."""
        return [segment for segment in self.segments if segment.tag != "removed"]


class _RawLine(NamedTuple):
    """A line before word diffing. `counterpart` is its other version, if it was edited in place."""

    tag: str
    text: str
    counterpart: str | None = None


def join_segments(segments: Iterable[DiffSegment]) -> str:
    """Return the concatenated text of `segments`."""
    return "".join(segment.text for segment in segments)


def count_listed_items(item_count: int, max_count: int) -> int:
    """Return how many of `item_count` items to list. One more than `max_count` is no longer than "and 1 more"."""
    return item_count if 0 < max_count == item_count - 1 else min(item_count, max_count)


def build_value_diff(old: Value | None, new: Value | None, masker: DiffMasker, max_lines: int) -> ValueDiff:
    """Return the masked diff from `old` to `new`, truncated at `max_lines`. None is an absent value."""
    secret_indexes: dict[str, int] = {}
    old_secrets, new_secrets = masker.collect_secrets(old, DiffSide.OLD), masker.collect_secrets(new, DiffSide.NEW)
    old_text = MaskedValueFormatter(masker, DiffSide.OLD, new_secrets, secret_indexes).format_value(old)
    new_text = MaskedValueFormatter(masker, DiffSide.NEW, old_secrets, secret_indexes).format_value(new)
    old_placeholders, new_placeholders = SECRET_PLACEHOLDER.findall(old_text), SECRET_PLACEHOLDER.findall(new_text)
    has_secret_change = bool(old_placeholders and new_placeholders and old_placeholders != new_placeholders)
    value_diff = ValueDiff(old is not None, new is not None, has_secret_change=has_secret_change)
    if "\n" not in old_text + new_text and max(len(old_text), len(new_text)) <= _MAX_INLINE_LENGTH:
        return value_diff._replace(segments=_diff_words(old_text, new_text))
    text_diff = build_text_diff(old_text, new_text, max_lines)
    return value_diff._replace(lines=text_diff.lines, omitted_line_count=text_diff.omitted_line_count)


def build_text_diff(old_text: str, new_text: str, max_lines: int) -> ValueDiff:
    """Return the line diff from `old_text` to `new_text`, truncated at `max_lines`. Detects no secrets."""
    if old_text.endswith("\n") != new_text.endswith("\n") and old_text.rstrip("\n") == new_text.rstrip("\n"):
        # Only the final newline differs: show it as an empty line.
        old_text, new_text = old_text + "\n", new_text + "\n"
    raw_lines = _iter_raw_lines(_split_lines(old_text), _split_lines(new_text))
    first_lines = list(islice(raw_lines, max_lines + 1))
    line_count = len(first_lines) + sum(1 for _ in raw_lines)
    lines = [_build_line(raw_line) for raw_line in first_lines[: count_listed_items(line_count, max_lines)]]
    return ValueDiff(has_old=True, has_new=True, lines=lines, omitted_line_count=line_count - len(lines))


def _split_lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _diff_words(old_text: str, new_text: str) -> list[DiffSegment]:
    """Return the interleaved, masked segments of both texts."""
    old_tokens, new_tokens = _TOKEN.findall(old_text), _TOKEN.findall(new_text)
    runs = []
    old_index = 0
    for old_range, new_range in _find_word_gaps(old_tokens, new_tokens):
        runs.append((old_tokens[old_index : old_range.start], ""))
        runs.append((old_tokens[old_range.start : old_range.stop], "removed"))
        runs.append((new_tokens[new_range.start : new_range.stop], "added"))
        old_index = old_range.stop
    runs.append((old_tokens[old_index:], ""))
    return [DiffSegment(SECRET_PLACEHOLDER.sub(MASK, "".join(tokens)), tag) for tokens, tag in runs if tokens]


def _find_word_gaps(old_tokens: list[str], new_tokens: list[str]) -> list[Gap]:
    """Return the gaps between the token lists, merging those that only whitespace separates."""
    gaps: list[Gap] = []
    for old_range, new_range in find_gaps(old_tokens, new_tokens):
        if gaps:
            previous_old, previous_new = gaps[-1]
            if not "".join(old_tokens[previous_old.stop : old_range.start]).strip():
                gaps[-1] = range(previous_old.start, old_range.stop), range(previous_new.start, new_range.stop)
                continue
        gaps.append((old_range, new_range))
    return gaps


def _iter_raw_lines(old_lines: list[str], new_lines: list[str]) -> Iterator[_RawLine]:
    """Yield the removed and added lines with their context."""
    old_index = leading_count = 0
    for old_range, new_range in find_gaps(old_lines, new_lines):
        yield from _iter_context_lines(old_lines[old_index : old_range.start], leading_count, _CONTEXT_LINE_COUNT)
        is_in_place = len(old_range) == len(new_range)
        for offset, index in enumerate(old_range):
            yield _RawLine("removed", old_lines[index], new_lines[new_range[offset]] if is_in_place else None)
        for offset, index in enumerate(new_range):
            yield _RawLine("added", new_lines[index], old_lines[old_range[offset]] if is_in_place else None)
        old_index, leading_count = old_range.stop, _CONTEXT_LINE_COUNT
    yield from _iter_context_lines(old_lines[old_index:], leading_count, 0)


def _iter_context_lines(lines: list[str], leading_count: int, trailing_count: int) -> Iterator[_RawLine]:
    """Yield the first `leading_count` and last `trailing_count` unchanged `lines`, and a gap line for the rest."""
    omitted_count = len(lines) - leading_count - trailing_count
    if omitted_count <= 1:
        yield from (_RawLine("", line) for line in lines)
        return
    yield from (_RawLine("", line) for line in lines[:leading_count])
    yield _RawLine("gap", f"{omitted_count:,} lines are the same")
    yield from (_RawLine("", line) for line in lines[leading_count + omitted_count :])


def _build_line(line: _RawLine) -> DiffLine:
    """Return `line` masked and truncated. If it has a counterpart, tag the words that differ."""
    if line.counterpart is None:
        text = _truncate_middle(SECRET_PLACEHOLDER.sub(MASK, line.text), _MAX_SEGMENT_LENGTH, 0)
        return DiffLine(line.tag, [DiffSegment(text)])
    if line.tag == "removed":
        interleaved_segments = _diff_words(line.text, line.counterpart)
    else:
        interleaved_segments = _diff_words(line.counterpart, line.text)
    own_segments = [segment for segment in interleaved_segments if segment.tag in ("", line.tag)]
    segments: list[DiffSegment] = []
    for tag, group in groupby(own_segments, key=lambda segment: segment.tag):
        if len(segments) == _MAX_SEGMENTS_PER_LINE:
            segments.append(DiffSegment("…"))
            break
        prefix_length = _MAX_SEGMENT_LENGTH if tag else _CONTEXT_LENGTH
        segments.append(DiffSegment(_truncate_middle(join_segments(group), prefix_length, _CONTEXT_LENGTH), tag))
    return DiffLine(line.tag, segments)


def _truncate_middle(text: str, prefix_length: int, suffix_length: int) -> str:
    """Replace the middle of `text` with an ellipsis, unless that would not shorten it."""
    if len(text) <= prefix_length + suffix_length + 1:
        return text
    return f"{text[:prefix_length]}…{text[len(text) - suffix_length :]}"
