"""Finds the repetitions of values that are known to be secrets."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote

from ..regex import compile_lazy_pattern
from .ranges import TextRange
from .references import extract_literal, strip_auth_scheme

#: A shorter secret equals too many harmless values.
_MIN_REPEATED_LENGTH = 6
#: Many secrets are indexed by this many characters. Only a value that the owner has masked can be shorter.
_PREFIX_LENGTH = 4
#: A secret of this length that is not a word also matches next to a letter or digit.
_MIN_EMBEDDED_LENGTH = 10
#: Up to this many secrets are searched for one by one, which is faster than a lookup at every offset.
_MAX_SEPARATE_SEARCHES = 60
#: A longer line of a secret is searched for in parts of this length, which bounds the work per offset.
_MAX_SEARCHED_LENGTH = 128
#: Default passwords that are also the names of accounts, databases and programs. Masking them everywhere would hide
#: harmless text, and reveal the password by its positions.
_DEFAULT_PASSWORDS = frozenset(
    """postgres password secret example default mariadb oracle elastic grafana airflow rabbitmq minioadmin clickhouse
    cassandra docker ubuntu vagrant testing string required disabled enabled""".split()
)
_SHORT_FLAG = compile_lazy_pattern(r"(?<!\S)-[A-Za-z]\Z")


def iter_repeatable_secrets(secret: str) -> Iterator[str]:
    """Yield the lines of `secret` that are distinctive enough to be masked wherever they occur."""
    for line in secret.split("\n"):
        text = strip_auth_scheme(line).strip("\"'")
        is_distinctive = len(text) >= _MIN_REPEATED_LENGTH and text.lower() not in _DEFAULT_PASSWORDS
        if is_distinctive and not text.startswith("-----") and len(extract_literal(text)) >= _MIN_REPEATED_LENGTH:
            yield text


class KnownSecrets:
    """A set of secret `values`, indexed for a search in linear time. Their URL encodings match too."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self.values = frozenset(values)
        self._short_values = [value for value in self.values if 0 < len(value) < _PREFIX_LENGTH]
        self._searched_values: set[str] = set()
        for value in self.values:
            if len(value) >= _PREFIX_LENGTH:
                self._searched_values.update(_split_long_value(value))
                self._searched_values.update(_split_long_value(quote(value, safe="", errors="replace")))
        self._lengths_by_prefix: dict[str, set[int]] = {}
        for value in self._searched_values:
            self._lengths_by_prefix.setdefault(value[:_PREFIX_LENGTH], set()).add(len(value))

    def find_ranges(self, text: str) -> list[TextRange]:
        """Return the unsorted ranges of `text` that equal a secret and are not part of a longer word."""
        if not self.values:
            return []
        if text in self.values:
            return [(0, len(text))]
        occurrences = list(self._search_separately(text, self._short_values)) if self._short_values else []
        if len(self._searched_values) > _MAX_SEPARATE_SEARCHES:
            occurrences += self._search_by_prefix(text)
        elif values := list(filter(text.__contains__, self._searched_values)):
            occurrences += self._search_separately(text, values)
        return [(start, end) for start, end in occurrences if _is_delimited(text, start, end)]

    def has_prefix(self, text: str) -> bool:
        """Return whether a secret starts with the first characters of `text`."""
        return text[:_PREFIX_LENGTH] in self._lengths_by_prefix

    def _search_separately(self, text: str, values: list[str]) -> Iterator[TextRange]:
        for value in values:
            end = 0
            while (start := text.find(value, end)) >= 0:
                end = start + len(value)
                yield start, end

    def _search_by_prefix(self, text: str) -> Iterator[TextRange]:
        lengths_by_prefix = self._lengths_by_prefix
        offsets = range(len(text) - _PREFIX_LENGTH + 1)
        for start in [offset for offset in offsets if text[offset : offset + _PREFIX_LENGTH] in lengths_by_prefix]:
            for length in lengths_by_prefix[text[start : start + _PREFIX_LENGTH]]:
                if text[start : start + length] in self._searched_values:
                    yield start, min(start + length, len(text))


def _split_long_value(value: str) -> list[str]:
    """Return parts of at most `_MAX_SEARCHED_LENGTH` characters that cover `value`. The last two may overlap."""
    starts = range(0, len(value) - _MAX_SEARCHED_LENGTH, _MAX_SEARCHED_LENGTH)
    return [*(value[start : start + _MAX_SEARCHED_LENGTH] for start in starts), value[-_MAX_SEARCHED_LENGTH:]]


def _is_delimited(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` is a value of its own, as opposed to a part of a longer word."""
    value = text[start:end]
    if len(value) >= _MIN_EMBEDDED_LENGTH and not value.isalpha():
        return True
    prefix = text[max(start - 3, 0) : start]
    starts_word = not (value[0].isalnum() and prefix[-1:].isalnum()) or _SHORT_FLAG.search(prefix) is not None
    return starts_word and not (value[-1].isalnum() and text[end : end + 1].isalnum())
