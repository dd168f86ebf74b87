"""The evidence about secrets that comes from outside a project's files: its other versions, and its owner."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

_SALT_BYTES = 16
_DIGEST_BYTES = 16
#: A longer value is found only as an entire string or word.
_MAX_EMBEDDED_LENGTH = 200
#: A value inside a word starts and ends at punctuation, or starts after a flag such as `-p`.
_VALUE_START = r"(?:(?<![^\W_])|(?<=-\w)|(?=\W))"
_VALUE_END = r"(?:(?![^\W_])|(?<=\W))"


class MaskChoice(NamedTuple):
    """The owner's decision to mask or to show one value. It has the value's salted `digest`, and never the value."""

    digest: str
    salt: str
    length: int
    is_masked: bool

    @classmethod
    def from_value(cls, value: str, *, is_masked: bool) -> Self:
        """Return a choice for `value`, with a new random salt."""
        from secrets import token_hex  # Loads OpenSSL, which a project without choices does not need.

        salt = token_hex(_SALT_BYTES)
        return cls(_compute_digest(value, salt), salt, len(value), is_masked)

    def matches(self, value: str) -> bool:
        """Return whether this choice is about `value`."""
        return len(value) == self.length and _compute_digest(value, self.salt) == self.digest


@dataclass(frozen=True)
class MaskPolicy:
    """The owner's `choices`, and the `known_secrets` that were detected in related files, such as other revisions."""

    choices: frozenset[MaskChoice] = frozenset()
    known_secrets: frozenset[str] = field(default=frozenset(), repr=False)

    def with_known_secrets(self, values: Iterable[str]) -> "MaskPolicy":
        """Return a copy with `values` added to `known_secrets`."""
        return replace(self, known_secrets=self.known_secrets.union(values))

    def find_masked_values(self, texts: Iterable[str]) -> set[str]:
        """Return the values in `texts` that the owner has chosen to mask."""
        choices = [choice for choice in self.choices if choice.is_masked]
        if not choices:
            return set()
        distinct_texts = set(texts)
        vocabulary = " ".join({word for text in distinct_texts for word in text.split()})
        phrases = {*vocabulary.split(), *(phrase for text in distinct_texts for phrase in _iter_phrases(text))}
        values: set[str] = set()
        for length in {choice.length for choice in choices}:
            candidates = {phrase for phrase in phrases if len(phrase) == length}
            if length <= _MAX_EMBEDDED_LENGTH:
                candidates.update(re.findall(rf"{_VALUE_START}(?=(\S{{{length}}}){_VALUE_END})", vocabulary))
            for choice in choices:
                if choice.length == length:
                    values.update(filter(choice.matches, candidates))
        return values

    def is_shown(self, value: str) -> bool:
        """Return whether the owner has chosen to show `value`. Of two opposite choices, that to mask it wins."""
        return {choice.is_masked for choice in self.choices if choice.matches(value)} == {False}


#: The policy of files that have no owner and no other version.
DEFAULT_MASK_POLICY = MaskPolicy()


def normalize_secret(text: str) -> str:
    """Return the value that a choice about the masked or visible `text` is stored for."""
    return text.strip().strip("\"'")


def _compute_digest(value: str, salt: str) -> str:
    from hashlib import blake2b

    data = value.encode("utf-8", "surrogatepass")
    return blake2b(data, key=bytes.fromhex(salt), digest_size=_DIGEST_BYTES).hexdigest()


def _iter_phrases(text: str) -> Iterator[str]:
    """Yield the parts of `text` that can be a value with spaces: all of it, what it assigns, and what it quotes."""
    yield normalize_secret(text)
    yield normalize_secret(text.partition("=")[2])
    for quote in "\"'`":
        if quote in text:
            yield from text.split(quote)
