"""What a file's content and path say about whether it is an engine's workflow. Scores are points, which add up."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

#: A file is read as a workflow if its content, path and neighbours together score at least this.
ACCEPTED_SCORE = 1
#: The score of a workflow whose keys are all valid, but could also be another tool's.
VALID_SCORE = 3
#: The score of a file with nothing of a workflow's structure. No path or neighbour makes up for it.
UNRELATED_SCORE = -100

#: A shorter key is too close to unrelated words for a misspelling to be recognized.
_MIN_MISSPELLED_LENGTH = 4
_MAX_KEY_LENGTH = 40


class ContentEvidence(NamedTuple):
    """One engine's assessment of a file's content."""

    score: int
    #: The keys that count against the file, the most telling first.
    foreign_keys: tuple[str, ...] = ()
    #: True if the file has something like a list of steps.
    has_steps: bool = False
    #: True if the file has no steps, and most of its root keys are settings that a base file can have.
    is_base_candidate: bool = False


class PathEvidence(NamedTuple):
    """One engine's assessment of a file's path. `reason` explains a negative `score`."""

    score: int = 0
    reason: str = ""


class KeyVocabulary:
    """A set of keys, matched regardless of case, `_` and `-`, and of one typing error."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._keys = {fold_key(key) for key in keys}

    @cached_property
    def _keys_by_variant(self) -> dict[str, str]:
        long_keys = sorted(key for key in self._keys if len(key) >= _MIN_MISSPELLED_LENGTH)
        return {variant: key for key in long_keys for variant in _list_variants(key)}

    def __contains__(self, key: str) -> bool:
        return fold_key(key) in self._keys

    def find_intended_key(self, key: str) -> str | None:
        """Return the folded key that `key` spells or misspells, or None."""
        key = fold_key(key)
        if key in self._keys:
            return key
        if not _MIN_MISSPELLED_LENGTH <= len(key) <= _MAX_KEY_LENGTH:
            return None
        return next(filter(None, map(self._keys_by_variant.get, _list_variants(key))), None)


@lru_cache(maxsize=1_024)
def fold_key(key: str) -> str:
    """Return `key` in lower case, without `_` and `-`."""
    return key.lower().replace("_", "").replace("-", "")


def _list_variants(key: str) -> list[str]:
    """Return `key` and its one-character deletions. Two keys that differ by one typing error share a variant."""
    return [key, *(key[:index] + key[index + 1 :] for index in range(len(key)))]
