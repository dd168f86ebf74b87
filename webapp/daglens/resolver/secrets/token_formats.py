"""Finds the API tokens of well-known vendors by their prefixes, however little they look random."""

import re

from ..regex import compile_lazy_pattern
from .ranges import TextRange

#: Space-separated prefixes of well-known API tokens, and the pattern of the rest of the token.
_TOKEN_PATTERNS_BY_PREFIXES = {
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ hf_ npm_ dop_v1_ shpat_ whsec_ sk_live_ sk_test_ rk_live_": r"\w{16,}+",
    "glpat- glrt- xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp- GOCSPX- AGE-SECRET-KEY- pypi-Ag": r"[\w-]{10,}+",
    "sk- gsk_ AIza ya29. hvs. SG. dckr_pat_ tskey-": r"(?=[a-z-]{0,200}+[A-Z\d_])[\w.-]{20,}+",
    "AKIA ASIA": r"[A-Z0-9]{16}\b",
    "eyJ": r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",
}
_TOKEN_PATTERNS = [
    f"(?:{'|'.join(map(re.escape, prefixes.split()))}){suffix_pattern}"
    for prefixes, suffix_pattern in _TOKEN_PATTERNS_BY_PREFIXES.items()
]
_TOKEN = compile_lazy_pattern(rf"(?<![\w-])(?:{'|'.join(_TOKEN_PATTERNS)})")
TOKEN_PREFIXES = tuple(" ".join(_TOKEN_PATTERNS_BY_PREFIXES).split())
_MIN_TOKEN_LENGTH = 15


def find_formatted_tokens(text: str) -> list[TextRange]:
    """Return the ranges of the tokens in `text`."""
    if len(text) < _MIN_TOKEN_LENGTH:
        return []
    long_words = " ".join([word for word in text.split() if len(word) >= _MIN_TOKEN_LENGTH])
    if not long_words or not any(map(long_words.__contains__, TOKEN_PREFIXES)):
        return []
    return [match.span() for match in _TOKEN.finditer(text)]
