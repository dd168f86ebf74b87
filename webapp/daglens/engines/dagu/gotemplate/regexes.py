"""Sprig's regular expression functions, on RE2. gotpl's engine is pure Python, and its work cannot be metered."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from daglens.resolver.limits import Budget
from daglens.resolver.regex import compile_re2_search

from . import costs
from .go_types import NIL_STRINGS, GoTemplateError, StringSlice, decode_utf8

#: `$$`, `$name` or `${name}` in a replacement string.
_GROUP_REFERENCE_PATTERN = re.compile(r"\$(?:(?P<dollar>\$)|(?P<bare>\w+)|\{(?P<braced>\w+)\})")
_GROUP_NUMBER_PATTERN = re.compile(r"0|[1-9][0-9]{0,7}")
_FAILED_COMPILATION_COST = 2_000 * costs.OPERATION_COST


def has_match_strict(budget: Budget, pattern: str, text: str) -> bool:
    """Implement `mustRegexMatch`: return whether `pattern` occurs in `text`. An invalid `pattern` is an error."""
    return next(_iter_matches(budget, pattern, text.encode()), None) is not None


def has_match(budget: Budget, pattern: str, text: str) -> bool:
    """Implement `regexMatch`: like `has_match_strict`, but return False for an invalid `pattern`."""
    try:
        return has_match_strict(budget, pattern, text)
    except GoTemplateError:
        return False


def find_first_match(budget: Budget, pattern: str, text: str) -> str:
    """Implement `regexFind`: return the first match of `pattern` in `text`, or an empty string."""
    match = next(_iter_matches(budget, pattern, text.encode()), None)
    return "" if match is None else decode_utf8(match[0])


def find_all_matches(budget: Budget, pattern: str, text: str, max_count: int) -> StringSlice:
    """Implement `regexFindAll`: return up to `max_count` matches (all if it is negative), or nil if there are none."""
    matches = _iter_matches(budget, pattern, text.encode())
    if max_count == 0:
        next(matches, None)  # An invalid pattern is still an error.
        return NIL_STRINGS
    if max_count > 0:
        matches = islice(matches, max_count)
    return StringSlice([decode_utf8(match[0]) for match in matches]) or NIL_STRINGS


def split_by_pattern(budget: Budget, pattern: str, text: str, max_count: int) -> StringSlice:
    """Implement `regexSplit`: return up to `max_count` parts of `text` (all if it is negative), or nil if it is 0."""
    encoded = text.encode()
    parts = StringSlice()
    part_start = 0
    part_end = 0
    for match in _iter_matches(budget, pattern, encoded):
        if max_count >= 0 and len(parts) >= max_count - 1:
            break
        part_end = match.start()
        if match.end() > 0:
            parts.append(decode_utf8(encoded[part_start:part_end]))
        part_start = match.end()
    if part_end != len(encoded) or (pattern and not text):
        parts.append(decode_utf8(encoded[part_start:]))
    return NIL_STRINGS if max_count == 0 else parts


def replace_all_literal(budget: Budget, pattern: str, text: str, replacement: str) -> str:
    """Implement `regexReplaceAllLiteral`: replace each match in `text` with `replacement`, verbatim."""

    def get_replacement(match: Any) -> str:
        budget.consume(costs.WORK_LIMIT, len(replacement))
        return replacement

    return _replace_matches(budget, pattern, text, get_replacement)


def replace_all(budget: Budget, pattern: str, text: str, replacement: str) -> str:
    """Implement `regexReplaceAll`: replace each match in `text` with `replacement`, expanding `$1` and `${name}`."""

    def expand_reference(match: Any, reference: re.Match[str]) -> str:
        """Return `$` for an escaped dollar sign, or the text of the group of `match` that `reference` names."""
        if reference["dollar"]:
            return "$"
        group_text = _get_group_text(match, reference["bare"] or reference["braced"])
        budget.consume(costs.WORK_LIMIT, len(group_text))
        return group_text

    def expand_replacement(match: Any) -> str:
        budget.consume(costs.WORK_LIMIT, len(replacement) + replacement.count("$") * costs.OPERATION_COST)
        return _GROUP_REFERENCE_PATTERN.sub(lambda reference: expand_reference(match, reference), replacement)

    return _replace_matches(budget, pattern, text, expand_replacement)


def _replace_matches(budget: Budget, pattern: str, text: str, get_replacement: Callable[[Any], str]) -> str:
    """Return `text` with each match of `pattern` replaced by `get_replacement(match)`."""
    encoded = text.encode()
    parts = []
    offset = 0
    for match in _iter_matches(budget, pattern, encoded):
        parts.append(decode_utf8(encoded[offset : match.start()]))
        parts.append(get_replacement(match))
        offset = match.end()
    parts.append(decode_utf8(encoded[offset:]))
    return "".join(parts)


def _get_group_text(match: Any, name: str) -> str:
    """Return the text of the group with the name or number `name`, or an empty string if it is unmatched or absent."""
    group = int(name) if _GROUP_NUMBER_PATTERN.fullmatch(name) else name
    try:
        return decode_utf8(match[group] or b"")
    except IndexError:
        return ""


def _iter_matches(budget: Budget, pattern: str, text: bytes) -> Iterator[Any]:
    """Yield the RE2 matches of `pattern` in `text`. Like Go, skip an empty match that directly follows another match.

    Raise `GoTemplateError` if `pattern` is invalid.
    """
    search: Any = compile_re2_search(pattern)
    if search is None:
        budget.consume(costs.WORK_LIMIT, _FAILED_COMPILATION_COST)
        raise GoTemplateError(
            "a pattern is not a valid regular expression", "Go has no look-around and no back-references."
        )
    program_size = search.__self__.programsize
    budget.consume(costs.WORK_LIMIT, program_size * (costs.SLOW_CHARACTER_COST + len(text) // 8))
    offset = 0
    previous_end = -1
    while offset <= len(text):
        match = search(text, offset)
        if match is None:
            return
        # Each search may scan to the end of the text.
        budget.consume(costs.WORK_LIMIT, 4 * costs.OPERATION_COST + program_size * (1 + (len(text) - offset) // 200))
        start, end = match.span()
        is_empty = start == end
        if not is_empty or end > previous_end:
            yield match
        offset = end + _get_character_size(text, end) if is_empty else end
        previous_end = end


def _get_character_size(text: bytes, offset: int) -> int:
    """Return the byte length of the UTF-8 character at `offset`, or 1 at the end of `text`."""
    character = text[offset : offset + 4].decode(errors="ignore")[:1]
    return len(character.encode()) or 1
