"""Estimate the rendered width of text, and truncate or wrap text to a width. Widths and font sizes are in pixels."""

import re
import unicodedata
from functools import lru_cache

_NARROW_CHARACTERS = set(" .,:;'|!()[]/\\-`ijlftrI")
_WIDE_CHARACTERS = set("mwMW@%…→")
#: A word with the separator that follows it. A line may break at the end of a match.
_WORD_WITH_SEPARATOR = re.compile(r"[^\s_./-]*[\s_./-]?")


@lru_cache(maxsize=4096)
def _estimate_em_width(character: str) -> float:
    """Return the width of `character` in a bold sans-serif font, in em. Errs high: the browser picks the font."""
    if character in _NARROW_CHARACTERS:
        return 0.37
    if character in _WIDE_CHARACTERS:
        return 0.96
    if character.isascii():
        return 0.74 if character.isupper() else 0.6
    if unicodedata.combining(character):
        return 0
    if ord(character) > 0xFFFF:  # Mostly emoji.
        return 1.25
    return 1.02 if unicodedata.east_asian_width(character) in "WF" else 0.8


#: A table for `bytes.translate` that maps each ASCII byte to its width in hundredths of an em.
_ASCII_WIDTH_TABLE = bytes(round(100 * _estimate_em_width(chr(byte % 128))) for byte in range(256))


def estimate_text_width(text: str, font_size: float) -> float:
    """Return a slight overestimate of the width of `text` at `font_size`."""
    if text.isascii():
        return sum(text.encode().translate(_ASCII_WIDTH_TABLE)) / 100 * font_size
    return sum(map(_estimate_em_width, text)) * font_size


def truncate_to_width(text: str, font_size: float, max_width: float) -> str:
    """Return `text`, truncated with "…" if it is wider than `max_width`."""
    if estimate_text_width(text, font_size) <= max_width:
        return text
    length = _count_fitting_characters(text, font_size, max_width - font_size)  # The ellipsis takes about 1 em.
    return text[:length].rstrip() + "…"


def wrap_to_two_lines(text: str, font_size: float, first_line_width: float, second_line_width: float) -> list[str]:
    """Return `text` as one line if it fits, otherwise as two lines of which the second may be truncated.

    Breaks after a separator, unless that would leave the first line at most half full.
    """
    if estimate_text_width(text, font_size) <= first_line_width:
        return [text]
    fitting_length = _count_fitting_characters(text, font_size, first_line_width)
    if fitting_length == len(text):
        return [text]
    word_ends = [match.end() for match in _WORD_WITH_SEPARATOR.finditer(text, 0, fitting_length + 1)]
    break_index = max((end for end in word_ends if end <= fitting_length), default=0)
    if break_index <= fitting_length // 2:
        break_index = fitting_length
    second_line = truncate_to_width(text[break_index:].lstrip(), font_size, second_line_width)
    return [text[:break_index].rstrip(), second_line]


def _count_fitting_characters(text: str, font_size: float, max_width: float) -> int:
    """Return the length of the longest prefix of `text` that fits in `max_width`."""
    remaining_width = max_width
    for index, character in enumerate(text):
        remaining_width -= _estimate_em_width(character) * font_size
        if remaining_width < 0:
            return index
    return len(text)
