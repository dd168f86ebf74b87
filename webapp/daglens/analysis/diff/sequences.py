"""Aligns two sequences of lines, words or steps with the patience diff algorithm.

`difflib` takes quadratic time, so it is used only for the small gaps that have no unique item.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import compress, count
from operator import ne

#: An index into the old sequence and one into the new.
IndexPair = tuple[int, int]
#: A range of the old sequence and the range of the new one that replaces it.
Gap = tuple[range, range]
_Items = Sequence[Hashable]

#: The largest product of the two lengths that is passed to `difflib`.
_MAX_DIFFLIB_SIZE = 400
_MAX_RECURSION_DEPTH = 6
#: The number of consecutive equal items at which the greedy matcher resynchronizes.
_NGRAM_LENGTH = 8
_FLAG_RUN = re.compile(b"\1+")
_NOT_UNIQUE = -1


def find_gaps(old: _Items, new: _Items) -> list[Gap]:
    """Return the ranges that differ, in order. Between them, `old` and `new` are equal item by item."""
    return list(_iter_gaps(old, new, range(len(old)), range(len(new)), _MAX_RECURSION_DEPTH))


def iter_matches(old: _Items, new: _Items) -> Iterator[IndexPair]:
    """Yield the indexes of the items outside all gaps, in order."""
    old_start = new_start = 0
    for old_range, new_range in find_gaps(old, new):
        yield from zip(range(old_start, old_range.start), range(new_start, new_range.start), strict=True)
        old_start, new_start = old_range.stop, new_range.stop
    yield from zip(range(old_start, len(old)), range(new_start, len(new)), strict=True)


def iter_gaps_between(matches: Iterable[IndexPair], old_range: range, new_range: range) -> Iterator[Gap]:
    """Yield the parts of the two ranges that the ordered `matches` do not cover."""
    old_start, new_start = old_range.start, new_range.start
    for old_index, new_index in (*matches, (old_range.stop, new_range.stop)):
        if old_index > old_start or new_index > new_start:
            yield range(old_start, old_index), range(new_start, new_index)
        old_start, new_start = old_index + 1, new_index + 1


def find_longest_increasing_subsequence(matches: Sequence[IndexPair]) -> list[IndexPair]:
    """Return the most `matches` whose new indexes increase. `matches` must be sorted by old index."""
    pile_tops: list[int] = []
    pile_indexes = []
    for _, new_index in matches:
        pile_index = bisect_left(pile_tops, new_index)
        pile_indexes.append(pile_index)
        pile_tops[pile_index : pile_index + 1] = (new_index,)
    subsequence = []
    expected_pile = len(pile_tops) - 1
    for match, pile_index in zip(reversed(matches), reversed(pile_indexes), strict=True):
        if pile_index == expected_pile:
            subsequence.append(match)
            expected_pile -= 1
    return subsequence[::-1]


def _iter_gaps(old: _Items, new: _Items, old_range: range, new_range: range, remaining_depth: int) -> Iterator[Gap]:
    """Yield the unmatched range pairs of `old` and `new`, recursing at most `remaining_depth` levels."""
    old_range, new_range = _trim_common_ends(old, new, old_range, new_range)
    if not (old_range and new_range and remaining_depth) or len(old_range) == len(new_range) == 1:
        if old_range or new_range:
            yield old_range, new_range
        return
    replacements = _find_replacements(old, new, old_range, new_range)
    if replacements is not None:
        yield from replacements
        return
    anchors = find_longest_increasing_subsequence(_match_unique_items(old, new, old_range, new_range))
    if not anchors:
        yield from iter_gaps_between(_match_repeated_items(old, new, old_range, new_range), old_range, new_range)
        return
    for old_gap, new_gap in iter_gaps_between(anchors, old_range, new_range):
        yield from _iter_gaps(old, new, old_gap, new_gap, remaining_depth - 1)


def _trim_common_ends(old: _Items, new: _Items, old_range: range, new_range: range) -> Gap:
    """Return `old_range` and `new_range` without the common prefix and suffix of their items."""
    old_items, new_items = old[old_range.start : old_range.stop], new[new_range.start : new_range.stop]
    prefix = _count_common_prefix(old_items, new_items)
    suffix = _count_common_prefix(old_items[prefix:][::-1], new_items[prefix:][::-1])
    return old_range[prefix : len(old_range) - suffix], new_range[prefix : len(new_range) - suffix]


def _count_common_prefix(old: _Items, new: _Items) -> int:
    differing_indexes = compress(count(), map(ne, old, new))
    return next(differing_indexes, min(len(old), len(new)))


def _find_replacements(old: _Items, new: _Items, old_range: range, new_range: range) -> list[Gap] | None:
    """Return the gaps if items were only replaced one for one by entirely new items, which is optimal, or else None."""
    if len(old_range) != len(new_range):
        return None
    old_items, new_items = old[old_range.start : old_range.stop], new[new_range.start : new_range.stop]
    difference_flags = bytes(map(ne, old_items, new_items))
    if not set(compress(old_items, difference_flags)).isdisjoint(new_items):
        return None
    if not set(compress(new_items, difference_flags)).isdisjoint(old_items):
        return None
    runs = _FLAG_RUN.finditer(difference_flags)
    return [(old_range[run.start() : run.end()], new_range[run.start() : run.end()]) for run in runs]


def _match_unique_items(old: _Items, new: _Items, old_range: range, new_range: range) -> list[IndexPair]:
    """Return the indexes of the items that occur exactly once in each range."""
    old_indexes, new_indexes = _index_unique_items(old, old_range), _index_unique_items(new, new_range)
    return [
        (old_index, new_indexes[item])
        for item, old_index in old_indexes.items()
        if old_index != _NOT_UNIQUE and new_indexes.get(item, _NOT_UNIQUE) != _NOT_UNIQUE
    ]


def _index_unique_items(items: _Items, index_range: range) -> dict[Hashable, int]:
    """Return the index of each item in `index_range`, or `_NOT_UNIQUE` for an item that repeats."""
    indexes: dict[Hashable, int] = {}
    for index, item in enumerate(items[index_range.start : index_range.stop], index_range.start):
        indexes[item] = _NOT_UNIQUE if item in indexes else index
    return indexes


def _match_repeated_items(old: _Items, new: _Items, old_range: range, new_range: range) -> Iterator[IndexPair]:
    """Yield matches for ranges that share no unique item."""
    old_items, new_items = old[old_range.start : old_range.stop], new[new_range.start : new_range.stop]
    if set(old_items).isdisjoint(new_items):
        return
    if len(old_items) * len(new_items) > _MAX_DIFFLIB_SIZE:
        for old_index, new_index in _match_greedily(old_items, new_items):
            yield old_range[old_index], new_range[new_index]
        return
    for old_start, new_start, size in SequenceMatcher(None, old_items, new_items, autojunk=False).get_matching_blocks():
        yield from zip(old_range[old_start : old_start + size], new_range[new_start : new_start + size], strict=True)


def _match_greedily(old: _Items, new: _Items) -> Iterator[IndexPair]:
    """Scan both sequences. At a mismatch, skip the fewest items after which `_NGRAM_LENGTH` items are equal."""
    old_ngrams, new_ngrams = _NgramIndex(old), _NgramIndex(new)
    old_index = new_index = 0
    while old_index < len(old) and new_index < len(new):
        if old[old_index] == new[new_index]:
            yield old_index, new_index
            old_index, new_index = old_index + 1, new_index + 1
            continue
        old_ngram, new_ngram = old[old_index : old_index + _NGRAM_LENGTH], new[new_index : new_index + _NGRAM_LENGTH]
        added_count = removed_count = 0
        if old_ngram[1:] != new_ngram[1:]:
            added_count = new_ngrams.measure_distance(old_ngram, new_index)
            removed_count = old_ngrams.measure_distance(new_ngram, old_index)
        if not (added_count or removed_count):
            old_index, new_index = old_index + 1, new_index + 1
        elif added_count and not 0 < removed_count < added_count:
            new_index += added_count
        else:
            old_index += removed_count


class _NgramIndex:
    """The start indexes of every run of `_NGRAM_LENGTH` items, computed on first use."""

    def __init__(self, items: _Items) -> None:
        self._items = items

    @cached_property
    def _starts_by_ngram(self) -> dict[tuple[Hashable, ...], list[int]]:
        starts_by_ngram = defaultdict(list)
        shifted_items = [self._items[shift:] for shift in range(_NGRAM_LENGTH)]
        for start, ngram in enumerate(zip(*shifted_items, strict=False)):
            starts_by_ngram[ngram].append(start)
        return starts_by_ngram

    def measure_distance(self, ngram: _Items, start: int) -> int:
        """Return the distance from `start` to the next occurrence of `ngram`, or 0 if there is none."""
        starts = self._starts_by_ngram.get(tuple(ngram), [])
        index = bisect_left(starts, start)
        return starts[index] - start if index < len(starts) else 0
