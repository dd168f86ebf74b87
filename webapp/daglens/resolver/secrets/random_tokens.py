"""Finds the tokens in a word that are secrets by their shape alone: random strings, and typical human passwords."""

from collections.abc import Iterator
from itertools import pairwise

from ..regex import compile_lazy_pattern
from .names import ContextScore, score_name
from .randomness import iter_segments, measure_randomness
from .ranges import TextRange

MIN_TOKEN_LENGTH = 8
#: The `measure_randomness` from which a token is a secret without other evidence.
_MIN_RANDOMNESS = 6
#: Code, acronyms and words of other languages have one letter case, and resemble random strings more than names do.
_MIN_SINGLE_CASE_RANDOMNESS = 17
_MIN_SINGLE_CASE_ALPHANUMERIC_RANDOMNESS = 10
#: Only this prefix of a token is measured, which bounds the cost of a long one.
_MAX_MEASURED_LENGTH = 64

#: Fast tests that nearly every token passes, and few other words. With both letter cases: a digit before a letter,
#: irregular capitals, or a symbol of passwords. With one: a long run that mixes letters and digits and is no hash, many
#: consonants, or several such symbols.
_MIXED_CASE_HINT = compile_lazy_pattern(
    r"[0-9][A-Za-z]|[a-z][A-Z](?![a-z]{3})|[A-Z](?:[A-Z][a-z]|(?<![A-Z]{3})[a-z]{0,2}+[!#-&(-,/-@\[^{|~])|[a-z0-9][!#$*?@^~]"
    r"|[b-df-hj-np-tv-xz]{6}"
)
_SINGLE_CASE_HINT = compile_lazy_pattern(
    r"(?<![a-z0-9])(?=[a-z0-9]{8})(?![0-9a-f]++(?![g-z]))(?:[a-z]*+[0-9]++[a-z]|[a-z]{0,60}?[b-df-hj-np-tv-xz]{5})"
    r"|[!#%&*@^][a-z0-9]{1,12}+[!#$%&*+@^][a-z0-9]{1,12}+[!#$&*+@^]"
)
#: Quotes, escapes, references, placeholders, non-ASCII text, and the start of a host or a URL parameter. No token
#: spans one.
_CHUNK_SEPARATOR = compile_lazy_pattern(
    r"""["'`]|\\.?|\$\{[\w.#!]++[^{}]{0,100}+\}|\$[A-Z_]{3,}+(?![a-z])|<[a-z_|-]{3,40}+>|\(\?P<|[^!-~]++"""
    r"""|(?<=\S{6})@(?=[a-z]{2}[a-z0-9.-]{0,200}+(?:[:/"']|$))"""
    r"|[?&](?=[a-z_]{3,40}+=|[a-z]{1,2}=[\w%.+-]*+(?:[&#\"']|$))"
)
#: `name=`, `--name=`, the flag `-p` before an attached value, or a user name as in `bob,` and `bob%`.
_LEADING_NAME = compile_lazy_pattern(
    r"(?:-{1,2}[A-Za-z][\w.-]*+|[A-Z][A-Z0-9_]++|[a-z][a-z0-9_.]*+)=(?!=|$)|-[pP](?=\w)|[a-z]{3,20}+[,%](?=\w{8})"
)
#: A path, an address or an expression can be cut at these. `_` and `-` are absent, so a vendor's prefix is masked too.
_DELIMITERS = frozenset("/:=,.;@%?&#|()[]{}<>")
#: A part of a path or of code. A chunk without one is measured whole first, because a password has delimiters too.
_READABLE_WORD = compile_lazy_pattern(r"(?<![^\W_])[a-z]{3,}+(?![^\W_])")
_BASE64 = compile_lazy_pattern(r"[A-Za-z0-9+/]++=?=?")
_FLAG_GROUP = compile_lazy_pattern(r"-[A-Za-z]++")
_LONG_ALPHANUMERIC_RUN = compile_lazy_pattern(r"[A-Za-z0-9]{12,}+")
#: The cost of a random character, and the number of bits below that from which a prefix or suffix is not random.
_RANDOM_CHARACTER_COST = 6
_MIN_TRIMMED_EVIDENCE = 6

#: A capitalized word with digits and a symbol, as in `Summer2024!` or `P@ssw0rd#1`.
_HUMAN_PASSWORD = compile_lazy_pattern(
    r"(?=.*[a-z].*[a-z])(?=.*\d)[A-Z][A-Za-z0-9@$]{3,24}?(?:\d[!#$*?]{1,3}|[!#$@*&]\d{1,4}[!#$*?]?|[!])"
    r"|[A-Z][a-z]{0,4}[@$][a-z0-9@$]{3,12}\d"
)
_MAX_HUMAN_PASSWORD_LENGTH = 32
#: Identifiers that are random by design: a short upper-case id, a ULID, an object id with its type as a prefix, a
#: subresource hash, an SSH public key, and the suffix of a Kubernetes pod.
_PUBLIC_IDENTIFIER = compile_lazy_pattern(
    r"(?:[A-Z]{1,3}-)?[A-Z0-9]{8,15}|0[0-9A-HJKMNP-TV-Z]{25}"
    r"|(?:acct|asst|cus|evt|file|job|org|plan|price|prod|proj|req|run|sub|team|user|usr)[_-][A-Za-z0-9]{8,27}"
    r"|(?:sha(?:1|256|384|512)[-:]|SHA256:|h1:|AAAA[BCE][23])[\w+/=-]++|[a-z0-9-]{0,80}[0-9a-f]{8}-[a-z0-9]{5}"
)
_NAME_BEFORE_VALUE = compile_lazy_pattern(r"""(?<![\w-])([\w-]++)["']?(?:[ ]?[=:][ ]?|[ /])["']?\Z""")
_MAX_NAME_DISTANCE = 60
#: The path segment before the id of a shared document.
_DOCUMENT_PATH_SEGMENT = "/d/"


def find_random_tokens(word: str) -> list[TextRange]:
    """Return the sorted ranges of the tokens in `word`, which has no whitespace."""
    if not _may_contain_token(word):
        return []
    return [token_range for chunk_range in _iter_chunks(word) if (token_range := _find_token(word, *chunk_range))]


def is_named_public(text: str, token_start: int) -> bool:
    """Return whether the token at `token_start` follows the name of an identifier, as in `--sheet-id TOKEN`."""
    prefix = text[max(token_start - _MAX_NAME_DISTANCE, 0) : token_start]
    match = _NAME_BEFORE_VALUE.search(prefix)
    return prefix.endswith(_DOCUMENT_PATH_SEGMENT) or bool(match and score_name(match[1]) is ContextScore.PUBLIC)


def _may_contain_token(text: str) -> bool:
    if text.islower() or text.isupper():
        return _SINGLE_CASE_HINT.search(text.lower()) is not None
    return _MIXED_CASE_HINT.search(text) is not None


def _iter_chunks(word: str) -> Iterator[TextRange]:
    """Yield the ranges between separators in `word` that may contain a token, each without its `_LEADING_NAME`."""
    matches = () if _BASE64.fullmatch(word) else _CHUNK_SEPARATOR.finditer(word)  # Saves time on long encoded values.
    separators = [(0, 0), *(match.span() for match in matches), (len(word), len(word))]
    for (_, start), (end, _) in pairwise(separators):
        if end - start >= MIN_TOKEN_LENGTH and _may_contain_token(word[start:end]):
            name = _LEADING_NAME.match(word, start, end)
            yield (name.end() if name else start), end


def _find_token(word: str, start: int, end: int) -> TextRange | None:
    """Return the range of the token in `word[start:end]`, without the URL, path or code around it."""
    chunk = word[start:end]
    if len(chunk) <= _MAX_HUMAN_PASSWORD_LENGTH and _HUMAN_PASSWORD.fullmatch(chunk):
        return start, end
    if len(chunk) < MIN_TOKEN_LENGTH or _PUBLIC_IDENTIFIER.fullmatch(chunk):
        return None
    if not _DELIMITERS.isdisjoint(chunk) and not _READABLE_WORD.search(chunk) and _is_random(chunk):
        return start, end
    token_start, token_end = _trim_structured_text(chunk)
    token = chunk[token_start:token_end]
    if len(token) < MIN_TOKEN_LENGTH or _PUBLIC_IDENTIFIER.fullmatch(token):
        return None
    # A vendor's prefix or a file extension weakens the evidence of the entire token.
    longest_run = max(_LONG_ALPHANUMERIC_RUN.findall(token), key=len, default=token)
    if _is_random(token) or (longest_run != token and _is_random(longest_run)):
        return start + token_start, start + token_end
    return None


def _is_random(token: str) -> bool:
    """Return whether `token` reaches the threshold for its letter case."""
    if not (token.islower() or token.isupper() or _FLAG_GROUP.fullmatch(token)):
        threshold = _MIN_RANDOMNESS
    elif token.isalnum() and not token.isalpha():
        threshold = _MIN_SINGLE_CASE_ALPHANUMERIC_RANDOMNESS
    else:
        threshold = _MIN_SINGLE_CASE_RANDOMNESS
    return measure_randomness(token[:_MAX_MEASURED_LENGTH]) >= threshold


def _trim_structured_text(text: str) -> TextRange:
    """Return the range of `text` without the least random prefix and suffix that one of `_DELIMITERS` separates."""
    if _DELIMITERS.isdisjoint(text) or (len(text) > _MAX_MEASURED_LENGTH and _BASE64.fullmatch(text)):
        return 0, len(text)
    # The cumulative randomness before and after each delimiter.
    cuts = []
    total = 0.0
    for start, end, cost in iter_segments(text):
        previous_total = total
        total += cost - _RANDOM_CHARACTER_COST * (end - start)
        if text[start] in _DELIMITERS and end == start + 1:
            cuts.append((start, previous_total, total))
    best_range = (0, 0)
    best_score = float("-inf")
    prefix_end = 0
    prefix_total = 0.0
    for index, total_before, total_after in [*cuts, (len(text), total + _MIN_TRIMMED_EVIDENCE, 0.0)]:
        score = total_before - _MIN_TRIMMED_EVIDENCE - prefix_total
        if score > best_score:
            best_score, best_range = score, (prefix_end, index)
        if total_after + _MIN_TRIMMED_EVIDENCE < prefix_total:
            prefix_end, prefix_total = index + 1, total_after + _MIN_TRIMMED_EVIDENCE
    return best_range
