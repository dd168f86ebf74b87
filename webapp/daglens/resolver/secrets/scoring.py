"""Decides whether a value is a secret, by adding the evidence of its context to that of its own shape."""

from enum import IntEnum

from ..regex import compile_lazy_pattern
from .names import ContextScore, get_head_word
from .random_tokens import MIN_TOKEN_LENGTH, find_random_tokens
from .randomness import measure_randomness
from .references import extract_literal


class ShapeScore(IntEnum):
    """The evidence for a secret that a value's own text gives."""

    #: A number, path, URL, address or sentence.
    STRUCTURED = 0
    #: A word or an identifier: `sunshine`, `customer_id`.
    WORD = 1
    #: A hexadecimal string, a UUID, or letters with digits: `dragon77`.
    OPAQUE = 2
    #: Like a password that a person chose, or somewhat random: `Summer2024`.
    PASSWORD = 3
    #: A result of `find_random_tokens`.
    RANDOM = 4


#: The sum of a `ContextScore` and a `ShapeScore` from which a value is a secret.
_SECRET_THRESHOLD = 5
_MIN_PASSWORD_RANDOMNESS = 5
#: Only this prefix of a value is examined for its shape.
_MAX_SHAPE_LENGTH = 200

#: Punctuation or a mask, one letter between punctuation, a boolean or null, a lower-case variable, a format field, or a
#: placeholder.
_NON_SECRET_LITERAL = compile_lazy_pattern(
    r"\W{0,5}+|[\s:\"'\\•\0*.…]*+|\W++\w\W++|(?i:true|false|null|none|<[a-z][a-z_ -]*+>)"
    r"|\$[a-z_][A-Za-z_]*+\d?|\{[a-z_.]*+\}"
)
_FILE_PATH = compile_lazy_pattern(
    r"(?:~|\.\.?|\$\{?\w++\}?)/[\w./${}-]++|/[a-z0-9_./-]++|[\w./:\\${}-]{1,300}\.[a-z][a-z0-9]{1,6}"
)
#: The values that are not secrets under a name with the given head word.
_NON_SECRET_VALUES_BY_HEAD_WORD = {
    **dict.fromkeys(("key", "keys", "credentials", "creds"), _FILE_PATH),
    **dict.fromkeys(("pass", "pat", "salt"), compile_lazy_pattern(r"\d{1,3}|yes|no|ok")),
    **dict.fromkeys(
        ("auth", "authentication", "authorization"),
        compile_lazy_pattern(r"(?i)[01]|yes|no|on|off|oauth2?|oidc|saml|ldap|jwt|iam|api-?key|password"),
    ),
    "pin": compile_lazy_pattern(r"\d{1,3}|[a-z_-]++|.{0,40}\..*+|[0-9a-f]{40}"),
    "tokens": compile_lazy_pattern(r"[\d_.,]++[kKM]?"),
    "secrets": compile_lazy_pattern(rf"[A-Z_]++|{_FILE_PATH.pattern}"),
}

#: A number with an optional unit, a date or a version; a URL; an email address; a path or a qualified name.
_STRUCTURED_VALUE = compile_lazy_pattern(
    rf"[-+v]?\d[\d.,:_/TZ-]*+[a-zA-Z%]{{0,3}}|\w++://.*+|[\w.+-]++@[\w-]++\.[a-z.]++|{_FILE_PATH.pattern}"
    r"|[a-z0-9_.*=-]*+(?>[/:][\w.*=-]*+)++"
)
_HEX_OR_UUID = compile_lazy_pattern(r"(?i)(?:[a-z]{1,8}[_-])?[0-9a-f]{16,}+(?:-\w{1,6})?|[0-9a-f]{8}-[0-9a-f-]{27}")
_LETTERS_WITH_DIGITS = compile_lazy_pattern(r"(?=.{4})[A-Za-z]++\d{2}[A-Za-z\d]*+|(?=.{7})(?=.*\d)[A-Za-z\d]++")
#: Capitalized words that end in digits, or letters and digits with a symbol that identifiers lack.
_PASSWORD = compile_lazy_pattern(
    r"(?=.{7})(?:(?:[A-Z][a-z]{2,}+){1,3}[_.-]?\d{1,6}|(?=.*[A-Za-z]{2})(?=.*[\dA-Z])\w++(?>[!#$%&*+?@^~]++\w*+)++)"
)


def is_literal_secret(text: str, context: ContextScore = ContextScore.CERTAIN, name: str = "") -> bool:
    """Return whether `text`, a value with the evidence `context` and the name `name`, reveals a secret.

    It does not if it only refers to one, as do `Bearer ${TOKEN}` and a file path under the name `ssh_key`.
    """
    non_secret_pattern = _NON_SECRET_VALUES_BY_HEAD_WORD.get(get_head_word(name)) if name else None
    if non_secret_pattern and non_secret_pattern.fullmatch(text):
        return False
    literal = extract_literal(text)
    if _NON_SECRET_LITERAL.fullmatch(literal):
        return False
    return context >= _SECRET_THRESHOLD or context + score_shape(literal) >= _SECRET_THRESHOLD


def score_shape(literal: str) -> ShapeScore:
    """Return the evidence that `literal` is a secret as a whole."""
    word = literal[:_MAX_SHAPE_LENGTH].strip("\"'")
    if len(word.split()) != 1:
        return ShapeScore.STRUCTURED
    if _HEX_OR_UUID.fullmatch(word):
        return ShapeScore.OPAQUE
    if find_random_tokens(word) == [(0, len(word))]:
        return ShapeScore.RANDOM
    if _STRUCTURED_VALUE.fullmatch(word):
        return ShapeScore.STRUCTURED
    is_measurable = len(word) >= MIN_TOKEN_LENGTH and word.isascii()
    if _PASSWORD.fullmatch(word) or (is_measurable and measure_randomness(word) >= _MIN_PASSWORD_RANDOMNESS):
        return ShapeScore.PASSWORD
    return ShapeScore.OPAQUE if _LETTERS_WITH_DIGITS.fullmatch(word) else ShapeScore.WORD
