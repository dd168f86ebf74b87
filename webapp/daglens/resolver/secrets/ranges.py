"""Operations on character ranges of a string, including masking them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

MASK = "••••••••"

#: The offsets `(start, end)` of a substring. The end is exclusive.
TextRange = tuple[int, int]


def merge_ranges(ranges: Iterable[TextRange]) -> list[TextRange]:
    """Return `ranges` sorted and disjoint: overlapping and adjacent ones are combined, and empty ones dropped."""
    merged_ranges: list[TextRange] = []
    for start, end in sorted(ranges):
        if merged_ranges and start <= merged_ranges[-1][1]:
            previous_start, previous_end = merged_ranges[-1]
            merged_ranges[-1] = (previous_start, max(end, previous_end))
        elif start < end:
            merged_ranges.append((start, end))
    return merged_ranges


def shift_ranges(ranges: Iterable[TextRange], offset: int) -> list[TextRange]:
    """Return `ranges` with `offset` added to each start and end."""
    return [(start + offset, end + offset) for start, end in ranges]


def iter_overlapping_ranges(ranges: list[TextRange], start: int, end: int) -> Iterator[TextRange]:
    """Yield, unclipped, the `ranges` that overlap `start:end`. `ranges` must be sorted and disjoint."""
    first_index = max(bisect_left(ranges, (start, 0)) - 1, 0)
    for index in range(first_index, len(ranges)):
        range_start, range_end = ranges[index]
        if range_start >= end:
            return
        if range_end > start:
            yield range_start, range_end


def mask_ranges(text: str, secret_ranges: list[TextRange], window: TextRange | None = None) -> str:
    """Return `text` with each of `secret_ranges`, which must be sorted and disjoint, replaced by `MASK`.

    With `window`, return only that part. A range gets its mask in the window where it starts, so the results for
    consecutive windows concatenate to the result for all of `text`.
    """
    window_start, window_end = window or (0, len(text))
    parts = []
    position = window_start
    for start, end in iter_overlapping_ranges(secret_ranges, window_start, window_end):
        if start >= window_start:
            parts += [text[position:start], MASK]
        position = end
    parts.append(text[position:window_end])
    return "".join(parts)
