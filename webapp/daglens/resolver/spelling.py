"""Finds the known key or action that an unknown one is a misspelling of."""

from collections.abc import Iterable
from difflib import SequenceMatcher

from .regex import compile_lazy_pattern

_WORD_SEPARATOR = compile_lazy_pattern(r"[._-]")
_MIN_SIMILARITY = 0.8
_MAX_COMPARED_LENGTH = 60


def find_intended_name(name: str, known_names: Iterable[str]) -> str | None:
    """Return the one of `known_names` that `name` most probably misspells or abbreviates, or None.

    Words that both names share are not compared, so `gcs.upload` does not match `s3.upload`.
    """
    words = _WORD_SEPARATOR.split(name[:_MAX_COMPARED_LENGTH].lower())
    scores = {known: _score_similarity(words, _WORD_SEPARATOR.split(known.lower())) for known in known_names}
    best_name = max(scores, key=scores.__getitem__, default=None)
    return best_name if best_name is not None and scores[best_name] >= _MIN_SIMILARITY else None


def _score_similarity(words: list[str], known_words: list[str]) -> float:
    """Return how closely `words` resemble `known_words`, from 0 to 1. A score below `_MIN_SIMILARITY` may be 0."""
    if "".join(words) == "".join(known_words):
        return 1
    if words == known_words[:-1]:  # `timeout` for `timeout_sec`.
        return _MIN_SIMILARITY
    text = "".join(word for word in words if word not in known_words)
    known_text = "".join(word for word in known_words if word not in words)
    if sorted(text) == sorted(known_text):  # Transposed letters, which the ratio rates too low in a short word.
        return 0.9
    matcher = SequenceMatcher(None, text, known_text)
    return matcher.ratio() if matcher.quick_ratio() >= _MIN_SIMILARITY else 0
