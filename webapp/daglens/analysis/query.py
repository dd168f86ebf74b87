"""The query syntax that the search, the table's filter and the panel's filter share."""

import re
from typing import NamedTuple

_MAX_QUERY_WORDS = 12
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_KEY_AND_NUMBER = re.compile(rf"(?<!\S)([a-z_][\w.-]*:)({_NUMBER.pattern})(?!\S)")
_NEXT_KEY = re.compile(r"(?<![^\s{])[\w.-]+: ")


class QueryTerm(NamedTuple):
    """A lowercase `word` of a query. If `key` is not empty, `word` must be in the value of that key.

    `number_pattern` is set if `word` is a number that must not match a part of a longer number.
    """

    key: str
    word: str
    number_pattern: re.Pattern[str] | None

    def matches_name(self, lowercase_name: str) -> bool:
        """Return whether `lowercase_name` contains the key and the word. Part of a number matches too."""
        return self.word in lowercase_name and self.key in lowercase_name

    def find_index(self, lowercase_text: str) -> int:
        """Return the index of the first match in a setting's `lowercase_text`, written as `key: value`, or -1."""
        if not self.key:
            return self._find_word(lowercase_text, 0, len(lowercase_text))
        value_end = 0
        while (key_index := lowercase_text.find(self.key, value_end)) >= 0:
            value_start = key_index + len(self.key)
            value_end = _find_value_end(lowercase_text, key_index, value_start)
            if (index := self._find_word(lowercase_text, value_start, value_end)) >= 0:
                return index
        return -1

    def _find_word(self, text: str, start: int, end: int) -> int:
        index = text.find(self.word, start, end)
        if index < 0 or self.number_pattern is None:
            return index
        match = self.number_pattern.search(text, index, end)
        return match.start() if match else -1


def _find_value_end(text: str, key_index: int, value_start: int) -> int:
    """Return the index of the key that follows the value at `value_start`, or else the length of `text`.

    The setting's own key, and a key whose value is a map, extend to the end of `text`.
    """
    next_key = _NEXT_KEY.search(text, value_start)
    is_own_key = text.rfind(" ", 0, key_index) < 0
    if next_key is None or is_own_key or not text[value_start : next_key.start()].strip(" {["):
        return len(text)
    return next_key.start()


def parse_query(query: str) -> list[QueryTerm]:
    """Return the terms of `query`, all of which must match. `key: word` is one term.

    A number after another word matches only that whole number, so `timeout 30` does not match 300.
    """
    words = _KEY_AND_NUMBER.sub(r"\1 \2", query.lower()).split()[:_MAX_QUERY_WORDS]
    terms = []
    key = ""
    for index, word in enumerate(words):
        if key and word.endswith(":"):
            terms.append(QueryTerm("", key, None))
            key = ""
        if word.endswith(":") and index < len(words) - 1:
            key = word
            continue
        is_whole_number = index > 0 and _NUMBER.fullmatch(word)
        number_pattern = re.compile(rf"(?<!\d)(?<!\d\.){re.escape(word)}(?!\.?\d)") if is_whole_number else None
        terms.append(QueryTerm(key, word, number_pattern))
        key = ""
    return terms


def matches_all_terms(terms: list[QueryTerm], name: str, setting_texts: list[str]) -> bool:
    """Return whether each of `terms` matches `name` or one of the `setting_texts`, ignoring case."""
    all_text = "\n".join([name, *setting_texts]).lower()
    for term in terms:
        if term.word not in all_text:
            return False
        is_plain_word = not term.key and term.number_pattern is None
        if is_plain_word or term.matches_name(name.lower()):
            continue
        if not any(term.find_index(text.lower()) >= 0 for text in setting_texts):
            return False
    return True
