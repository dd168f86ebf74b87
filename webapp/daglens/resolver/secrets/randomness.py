"""Measures how random a token is, as a log-likelihood ratio of two models.

One model draws each character uniformly from an alphabet. The other writes identifiers, paths and code: a sequence of
words, numbers, hashes and punctuation. Every cost is a negative log probability in bits.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from string import ascii_lowercase, punctuation
from typing import NamedTuple

from ..regex import compile_lazy_pattern

#: By letter: the cost of each following letter from `a` to `z`, then of the end of the word, as hexadecimal digits. The
#: row of the space is for the first letter. Counted over the distinct words in Python 3.11's standard library.
_BIGRAM_ROWS = {
    "a": "9444975a5a6343b5a34366776a6",
    "b": "365638a936b26746b44649aa584",
    "c": "3a5738845b4478289463589b7b4",
    "d": "4775278a39a68758a55658997b1",
    "e": "584366697b955386733486758a3",
    "f": "4866438929a4883794554a896b4",
    "g": "5a7929654ba56568b457598b981",
    "h": "398728b83b86673ab5746bab7b3",
    "i": "5545555bab945246a544a5b7b57",
    "j": "385626885858883686582888683",
    "k": "4976276b3b85b5678737695b8b2",
    "l": "387527993a849737b85558ab4b3",
    "m": "359628993b765843b9575bbb9b4",
    "n": "48444638496686579843669b8b3",
    "o": "765486696b644254b34545579a5",
    "p": "397737964b83883493545a8b5b4",
    "q": "769679979996969996590979994",
    "r": "385527693b765647b545678b6b3",
    "s": "5a5837854a7678559843498a6b2",
    "t": "486727943ba67747b4455889593",
    "u": "5456466a5ba34364b3339ababb7",
    "v": "386917993bbb7858b68b8b899b4",
    "w": "277637943bb6b449b4479977bb3",
    "x": "564635873b855763b7638886683",
    "y": "776758895bb65464b844976b771",
    "z": "399716993997774797667999694",
    " ": "45344455487545548434565789b",
}
_BIGRAM_COSTS = {
    (letter, next_letter): int(digit, 16)
    for letter, row in _BIGRAM_ROWS.items()
    for next_letter, digit in zip(f"{ascii_lowercase} ", row, strict=True)
}
#: An abbreviation follows no bigram statistics, and is less likely with each letter.
_ABBREVIATION_COST = 1.5
_ABBREVIATION_LETTER_COST = 5.6
#: Frequent parts of identifiers that are unlike English words, and the cost of one.
_ACRONYMS = frozenset(
    """api aws cfg cmd cpu csv db dns end etl ftp gcp gcs gpu html http https id ip jdbc json jvm jwt pdf png sdk sftp
    sql sqs ssh ssl tcp tls tmp to tsv txt url utc utf uuid vpc xls xlsx xml yaml""".split()
)
_ACRONYM_COST = 9
_NUMBER_COST = 2.5
_DIGIT_COST = 3.8
_HASH_COST = 3
_HEX_DIGIT_COST = 4
_IDIOM_COST = 6
#: The cost of a word's letter case, after punctuation and after a letter or digit.
_CASE_COSTS = {"lower": (1, 4), "title": (2.5, 2.5), "upper": (2.5, 4.5)}
_SYMBOL_COSTS = {**dict.fromkeys("_-./", 2.5), **dict.fromkeys(":=,", 4), **dict.fromkeys("()[]{}", 5)}
_RARE_SYMBOL_COST = 8
#: Names and code repeat a few symbols. A closing bracket is not counted, because its opening bracket predicts it.
_INDEPENDENT_SYMBOLS = frozenset(punctuation) - frozenset(")]}")
_USUAL_SYMBOL_COUNT = 2
_EXTRA_SYMBOL_COST = 2.5

#: An idiom is a character range of a regular expression, a part of a date format, or a repeated character.
_SEGMENT = compile_lazy_pattern(
    r"(?P<hash>(?<![^\W_])(?=[a-fA-F]{0,8}+\d)(?:(?:0x)?[0-9a-f]{7,}+|[0-9A-F]{7,}+)(?![^\W_]))"
    r"|(?P<idiom>[aA]-[zZfF]|[01]-9|%[YymdHMSFT](?![a-z])|(?P<repeated>[A-Za-z!*#])(?P=repeated){3,20}|YYMMDD|(?<=yy|YY|HH)(?:MM|mm)(?:dd|DD|ss)?)"
    r"|(?P<lower>[a-z]++)|(?P<title>[A-Z][a-z]++)|(?P<upper>[A-Z]{2,}(?=v[0-9])|[A-Z]+(?![a-z]))|(?P<number>[0-9]++)|(?s:.)"
)
#: The alphabets of common generators with their sizes, smallest first. Base 64 has two variants.
_ALPHABETS = [
    (compile_lazy_pattern(r"[a-z]++|[A-Z]++"), 26),
    (compile_lazy_pattern(r"[a-z0-9]++|[A-Z0-9]++"), 36),
    (compile_lazy_pattern(r"[A-Za-z]++"), 52),
    (compile_lazy_pattern(r"[A-Za-z0-9]++"), 62),
    (compile_lazy_pattern(r"[\w-]++|[A-Za-z0-9+/]++=?=?"), 64),
    (compile_lazy_pattern(r"[\w!@#$%^&*+=?-]++"), 76),
]
_PRINTABLE_CHARACTER_COUNT = 94


class Segment(NamedTuple):
    """A word, number, hash, idiom or symbol at `start:end`, and its `cost` as part of an identifier."""

    start: int
    end: int
    cost: float


def measure_randomness(token: str) -> float:
    """Return log2 of how much likelier a random generator is to produce the ASCII `token` than a programmer."""
    alphabet_size = next((size for pattern, size in _ALPHABETS if pattern.fullmatch(token)), _PRINTABLE_CHARACTER_COUNT)
    extra_symbol_count = max(len(_INDEPENDENT_SYMBOLS.intersection(token)) - _USUAL_SYMBOL_COUNT, 0)
    cost = sum(segment.cost for segment in iter_segments(token)) + _EXTRA_SYMBOL_COST * extra_symbol_count
    return cost - len(token) * math.log2(alphabet_size)


def iter_segments(token: str) -> Iterator[Segment]:
    """Yield the segments that partition `token`."""
    for match in _SEGMENT.finditer(token):
        start, end = match.span()
        follows_alphanumeric = start > 0 and token[start - 1].isalnum()
        yield Segment(start, end, _compute_segment_cost(match.lastgroup, match[0], follows_alphanumeric))


def _compute_segment_cost(kind: str | None, text: str, follows_alphanumeric: bool) -> float:
    """Return the cost of `text`, which the group `kind` of `_SEGMENT` matched."""
    if kind is None:
        return _SYMBOL_COSTS.get(text, _RARE_SYMBOL_COST)
    if kind == "number":
        return _NUMBER_COST + _DIGIT_COST * len(text)
    if kind == "hash":
        return _HASH_COST + _HEX_DIGIT_COST * len(text)
    if kind == "idiom":
        return _IDIOM_COST
    if text.lower() in _ACRONYMS:
        return _CASE_COSTS[kind][follows_alphanumeric] + _ACRONYM_COST
    word_cost = sum(map(_BIGRAM_COSTS.__getitem__, pairwise(f" {text.lower()} ")))
    abbreviation_cost = _ABBREVIATION_COST + _ABBREVIATION_LETTER_COST * len(text)
    return _CASE_COSTS[kind][follows_alphanumeric] + min(word_cost, abbreviation_cost)
