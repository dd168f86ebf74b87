"""Finds secrets inside a string: by their position, by the name that they are assigned to, or by their shape."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from ..regex import compile_lazy_pattern
from .assignments import SecretCandidate, find_secret_assignments
from .names import SECRET_NAME_SUBSTRINGS
from .positions import RULES_BY_TRIGGER, PositionRule
from .random_tokens import MIN_TOKEN_LENGTH, find_random_tokens, is_named_public
from .ranges import TextRange, mask_ranges, merge_ranges, shift_ranges
from .token_formats import TOKEN_PREFIXES, find_formatted_tokens

#: A string without a match has no assignment and no position of a secret.
_PREFILTER = compile_lazy_pattern(r"""[:=<'"@]|machine|ENV |\s-|^-|-----|[Bb]earer| set |sqlplus|login |/[\w/-]{8}""")
#: Short lower-case words, numbers and hashes, joined by `_`, `-` or `.`.
_PLAIN_NAME = compile_lazy_pattern(r"(?>[a-z]{1,13}+\d{0,4}+(?:[_.-]|\Z)|[0-9a-f]{1,15}+(?:[_.-]|\Z)){1,6}+")
_TRIGGERS = (*dict.fromkeys((*RULES_BY_TRIGGER, *SECRET_NAME_SUBSTRINGS)),)
_WORD = compile_lazy_pattern(r"\S++")


class SecretDetector:
    """Searches the strings of one project, and caches the results. Thread-safe."""

    def __init__(self) -> None:
        self._candidates_by_text: dict[str, list[SecretCandidate]] = {}
        self._tokens_by_word: dict[str, list[TextRange]] = {}

    def find_secrets(self, text: str, *, is_prose: bool = False) -> list[TextRange]:
        """Return the sorted, disjoint ranges of the literal secrets in `text`. `is_prose` if it is not code or data."""
        if _PLAIN_NAME.fullmatch(text) and not text.startswith(TOKEN_PREFIXES):  # Hot path: most keys and step names.
            return []
        # Most of a source file's text is NUL, in place of the scalars that are searched separately.
        spaced_text = text.replace("\0", " ")
        ranges = self._find_random_tokens(spaced_text)
        candidates = _search_text(text, is_prose=True) if is_prose else self.find_candidates(text)
        for candidate in candidates:
            if candidate.is_secret_in(text):
                ranges.append((candidate.start, candidate.end))
        ranges += find_formatted_tokens(spaced_text)
        return merge_ranges(ranges) if ranges else ranges

    def find_candidates(self, text: str) -> list[SecretCandidate]:
        """Return the ranges of `text` whose context suggests a secret or a reference to one. They may overlap."""
        if not _PREFILTER.search(text):
            return []
        if text not in self._candidates_by_text:
            self._candidates_by_text[text] = _search_text(text)
        return self._candidates_by_text[text]

    def find_all_candidates(self, texts: Iterable[str]) -> dict[str, list[SecretCandidate]]:
        """Return the non-empty results of `find_candidates` for `texts`, with one search per trigger for them all."""
        filtered_texts = list(filter(_PREFILTER.search, texts))
        results = {}
        for text, triggers in zip(filtered_texts, _find_triggers(filtered_texts), strict=True):
            candidates = self._candidates_by_text[text] = _apply_rules(text, triggers)
            if candidates:
                results[text] = candidates
        return results

    def _find_random_tokens(self, text: str) -> list[TextRange]:
        """Return the ranges of the random tokens in `text` that no name declares to be identifiers."""
        tokens_by_word = self._tokens_by_word
        has_tokens = False
        for word in text.split():
            if len(word) >= MIN_TOKEN_LENGTH:
                if word not in tokens_by_word:
                    tokens_by_word[word] = find_random_tokens(word)
                has_tokens = has_tokens or bool(tokens_by_word[word])
        if not has_tokens:
            return []
        ranges = []
        for match in _WORD.finditer(text):
            if tokens := tokens_by_word.get(match[0]):
                ranges += shift_ranges(tokens, match.start())
        return [(start, end) for start, end in ranges if not is_named_public(text, start)]


def find_secrets(text: str) -> list[TextRange]:
    """Return the sorted, disjoint ranges of the literal secrets in `text`, without evidence from other strings."""
    return SecretDetector().find_secrets(text)


def mask_user_text(text: str) -> str:
    """Mask `text`, which comes from a request. A project's masker would confirm a guess of one of its secrets."""
    return mask_ranges(text, find_secrets(text))


def _search_text(text: str, *, is_prose: bool = False) -> list[SecretCandidate]:
    if is_prose and not _PREFILTER.search(text):
        return []
    lowercase_text = text.replace("\0", "").lower()
    return _apply_rules(text, list(filter(lowercase_text.__contains__, _TRIGGERS)), is_prose=is_prose)


def _find_triggers(texts: list[str]) -> list[list[str]]:
    """Return, for each of `texts`, the triggers that it contains in any letter case."""
    lowercase_texts = [text.lower() for text in texts]
    joined_text = "\n".join(lowercase_texts)
    end_offsets = list(accumulate(len(text) + 1 for text in lowercase_texts))
    triggers_by_index: list[list[str]] = [[] for _ in texts]
    for trigger in _TRIGGERS:
        offset = joined_text.find(trigger)
        while offset >= 0:
            index = bisect_right(end_offsets, offset)
            triggers_by_index[index].append(trigger)
            offset = joined_text.find(trigger, end_offsets[index])
    return triggers_by_index


def _apply_rules(text: str, triggers: list[str], *, is_prose: bool = False) -> list[SecretCandidate]:
    """Return the candidates that the rules of `triggers` find in `text`."""
    if not triggers:
        return []
    # `İ` is the only letter whose lower case is longer, which would shift the offsets.
    lowercase_text = text.replace("İ", "I").lower()
    name_substrings = [trigger for trigger in triggers if trigger in SECRET_NAME_SUBSTRINGS]
    candidates: list[SecretCandidate] = []
    if name_substrings:
        offsets = sorted(offset for name in name_substrings for offset in _iter_offsets(lowercase_text, name))
        candidates += find_secret_assignments(text, offsets, is_prose=is_prose)
    searches: set[tuple[PositionRule, TextRange]] = set()
    for trigger in triggers:
        for rule in RULES_BY_TRIGGER.get(trigger, ()):
            windows = [(0, len(text))] if rule.is_multiline else _iter_logical_lines(lowercase_text, trigger)
            searches.update((rule, window) for window in windows)
    for rule, window in searches:
        for match in rule.pattern.finditer(text, *window):
            if match.lastindex:
                candidates.append(SecretCandidate(*match.span(match.lastindex), rule.context))
    return candidates


def _iter_offsets(text: str, substring: str) -> Iterator[int]:
    offset = -1
    while (offset := text.find(substring, offset + 1)) >= 0:
        yield offset


def _iter_logical_lines(text: str, trigger: str) -> Iterator[TextRange]:
    """Yield the range of each line of `text` that contains `trigger`. A backslash at its end continues a line."""
    end = 0
    while (offset := text.find(trigger, end)) >= 0:
        start = text.rfind("\n", 0, offset)
        while start > 0 and text[start - 1] == "\\":
            start = text.rfind("\n", 0, start)
        end = text.find("\n", offset)
        while end > 0 and text[end - 1] == "\\":
            end = text.find("\n", end + 1)
        if end < 0:
            end = len(text)
        yield start + 1, end
