"""Rates how strongly the name of a key, variable or flag indicates that its value is a secret."""

from enum import IntEnum
from functools import lru_cache

from ..regex import compile_lazy_pattern


class ContextScore(IntEnum):
    """The evidence for a secret that a value's name or position gives. `scoring` adds it to the `ShapeScore`."""

    #: The name denotes an identifier or a hash, which may look random: `commit`, `SHEET_ID`.
    PUBLIC = 0
    NEUTRAL = 1
    #: Metadata about a secret, or a position that sometimes has one: `TOKEN_ISSUER`, `-p`.
    WEAK = 2
    #: A word with several meanings: `S3_KEY`, `FIRST_PASS`, `?code=`.
    AMBIGUOUS = 3
    #: A word for a secret, followed by an unknown word: `DB_PASSWORD_REPLICA`.
    PROBABLE = 4
    #: A word for a secret, followed by qualifiers at most: `password`, `API_KEY_PROD`.
    CERTAIN = 5


def _split_words(words: str) -> frozenset[str]:
    return frozenset(words.split())


#: Only this many characters at the end of a name are examined.
_MAX_NAME_LENGTH = 100
_NAME_WORD = compile_lazy_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
#: These denote a secret as a word, and as the suffix of a word, as in `PGPASSWORD`.
_SECRET_SUFFIXES = tuple(
    """password passwd passwort passphrase passcode secret token apikey accesskey secretkey privatekey authkey sshpass
    dbpass storepass keypass""".split()
)
#: These denote a secret as the last word of a name. Elsewhere they are ambiguous.
_SECRET_LAST_WORDS = _split_words(
    """pass pwd pw pat psk pin auth authentication authorization cookie credential credentials cred creds salt pepper
    passwords secrets tokens apikeys cookies"""
)
_AMBIGUOUS_WORDS = _SECRET_LAST_WORDS | _split_words("key keys appid hmac bearer signature")
#: Before `key`, these denote a credential.
_CREDENTIAL_QUALIFIERS = _split_words(
    """api access secret private encryption signing master license licence account shared auth client app ssh
    subscription admin deploy"""
)
#: Before `key`, these denote a lookup key.
_LOOKUP_QUALIFIERS = _split_words(
    """sort partition foreign unique cache result object host group join lookup row hash range dedup dedupe idempotency
    project issue state lock order index shard item record merge file queue concurrency map metric label tag date"""
)
#: Before `token`, these denote a cursor.
_CURSOR_QUALIFIERS = _split_words("page next continuation pagination")
#: Before `pass`, these denote an iteration or a verdict.
_ITERATION_QUALIFIERS = _split_words("first second third last final single multi two one next by all must should")
#: These select one of several secrets, or its encoding, and leave the meaning of the name unchanged.
_VARIANT_WORDS = _split_words(
    "prod production live dev test stage staging qa old new current previous v b base hex pem json value raw plain"
)
#: After a word for a secret, these denote metadata about it, as in `token_url`.
_METADATA_WORDS = _split_words(
    """file files path dir directory name names id ids url uri endpoint ref type mode method length len ttl expiry
    expires expiration header field fields column columns param env var count limit budget size enabled required policy
    provider prompt arn user username stdin at in seconds sec ms minutes hours days timeout usage used cost format scope
    scopes region host port version status manager store backend source command cmd prefix suffix location interval
    issuer audience template subject reset rotation schedule algorithm alg rate threshold min max lifetime age pattern
    regex table label message engine profile domain vault mount separator"""
)
#: As the first word of a name, these denote a count or a switch, as in `max_tokens`.
_METADATA_FIRST_WORDS = _split_words("max min num no use require enable disable skip is has allow")
#: As the last word of a name, these denote an identifier that may look random.
_PUBLIC_LAST_WORDS = _split_words(
    """id ids uuid guid sha hash digest checksum md commit revision rev etag integrity fingerprint thumbprint version
    tag bucket channel folder folders sheet spreadsheet boundary model image arn"""
)
_PUBLIC_WORDS = _split_words("public pub pubkey publishable")

#: A name that scores above `NEUTRAL` contains one of these in lower case.
SECRET_NAME_SUBSTRINGS = _split_words(
    "pass pw pat psk pin secret token key auth cookie cred salt pepper appid hmac bearer signature"
)


def is_secret_name(name: str) -> bool:
    """Return whether a key, variable or flag called `name` is expected to have a secret as its value."""
    return score_name(name) >= ContextScore.PROBABLE


def score_name(name: str) -> ContextScore:
    """Return the evidence that the value of a key, variable or flag called `name` is a secret."""
    return _score_short_name(name[-_MAX_NAME_LENGTH:])


def get_head_word(name: str) -> str:
    """Return the last word of `name` in lower case, ignoring variants such as `prod`. Empty if there is none."""
    words = _split_name(name[-_MAX_NAME_LENGTH:])
    return words[-1] if words else ""


def _split_name(name: str) -> list[str]:
    """Return the lower-case words of `name`, without trailing variant words."""
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    while len(words) > 1 and words[-1] in _VARIANT_WORDS:
        words.pop()
    return words


@lru_cache(maxsize=4096)
def _score_short_name(name: str) -> ContextScore:
    """Return the highest score of a word in `name`. Cached because it runs once per map key."""
    words = _split_name(name)
    if not words or name in ("PWD", "OLDPWD"):
        return ContextScore.NEUTRAL
    if words[-2:] == ["secret", "id"]:  # A credential in Vault, and the name of one in AWS.
        return ContextScore.AMBIGUOUS
    score = max(_score_word(words, index) for index in range(len(words)))
    if score < ContextScore.PROBABLE and (words[-1] in _PUBLIC_LAST_WORDS or not _PUBLIC_WORDS.isdisjoint(words)):
        return ContextScore.PUBLIC
    return min(score, ContextScore.WEAK) if words[0] in _METADATA_FIRST_WORDS else score


def _score_word(words: list[str], index: int) -> ContextScore:
    """Return the evidence that `words[index]` gives, modified by the words around it."""
    word = words[index]
    previous_word = words[index - 1] if index else ""
    later_words = words[index + 1 :]
    if (word == "key" and previous_word in _LOOKUP_QUALIFIERS) or (
        word == "token" and previous_word in _CURSOR_QUALIFIERS
    ):
        return ContextScore.NEUTRAL
    is_unambiguous = (
        word.endswith(_SECRET_SUFFIXES)
        or (word in ("key", "keys") and previous_word in _CREDENTIAL_QUALIFIERS)
        or (word in _SECRET_LAST_WORDS and not later_words and previous_word not in _ITERATION_QUALIFIERS)
    )
    is_metadata = not _METADATA_WORDS.isdisjoint(later_words)
    if not is_unambiguous:
        return ContextScore.AMBIGUOUS if word in _AMBIGUOUS_WORDS and not is_metadata else ContextScore.NEUTRAL
    if is_metadata:
        return ContextScore.WEAK
    if not later_words:
        return ContextScore.CERTAIN
    is_topic = index == 0 and word in ("token", "secret")  # As in `TOKEN_EXCHANGE` and `SECRET_SANTA`.
    return ContextScore.AMBIGUOUS if is_topic else ContextScore.PROBABLE
