"""Masks the secrets in a file's source text, preserving its line numbers."""

from collections.abc import Iterator
from itertools import accumulate

from ..regex import compile_lazy_pattern
from ..sources import Source
from ..values import Span, Value
from .key_rules import get_scalar_text
from .names import ContextScore
from .ranges import TextRange, mask_ranges, merge_ranges, shift_ranges
from .scoring import is_literal_secret
from .span_index import SecretSpanIndex

#: The source text before a scalar's content: an anchor, a tag, and a block scalar's header with its comment.
_SCALAR_PREAMBLE = compile_lazy_pattern(r"(?:[&!]\S*+\s++){0,2}(?:[|>][-+\d]{0,2}[ \t]*+(?P<comment>#[^\n]*+)?\n\s*+)?")
_ANCHOR = compile_lazy_pattern(r"&(\S++)")
_ALIAS = compile_lazy_pattern(r"\*([^\s,\]}*]++)")
#: A comment after one space. People put two before a real comment, or at least one after its `#`.
_ADJACENT_COMMENT = compile_lazy_pattern(r" #(?P<space> )?(?P<word>\S++)[^\n]*+")
_WORD = compile_lazy_pattern(r"\S++")
#: In a scalar with escape sequences, a shorter word could match inside one of them.
_MIN_WORD_LENGTH_WITH_ESCAPES = 4


def mask_source(source: Source, index: SecretSpanIndex) -> list[str]:
    """Return the lines of `source` with secrets masked."""
    text = "\n".join(source.split_lines())
    line_ranges: list[TextRange] = []
    for start, end in find_source_secrets(source, index):
        line_ranges += _split_range_by_line(text, start, end)
    return mask_ranges(text, merge_ranges(line_ranges)).split("\n")


def find_source_secrets(source: Source, index: SecretSpanIndex) -> list[TextRange]:
    """Return the sorted, disjoint secret ranges in the lines of `source`, joined by line feeds.

    Scalars are masked according to `index`. Comments, keys and unparsed text are searched with the detectors.
    """
    lines = source.split_lines()
    text = "\n".join(lines)
    line_offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    secret_ranges: list[TextRange] = []
    parsed_ranges: list[TextRange] = []
    aliased_names = set(_ALIAS.findall(text))
    for span, value in _iter_scalar_and_alias_spans(source):
        start = _to_offset(span.value_line, span.value_column, line_offsets)
        end = _to_offset(span.end_line, span.end_column, line_offsets)
        source_text = text[start:end].rstrip()
        parsed_ranges.append((start, start + len(source_text)))
        if span == value.origin.span:
            scalar_ranges = shift_ranges(_find_scalar_secrets(source_text, value, index), start)
            secret_ranges += scalar_ranges
            if scalar_ranges:
                secret_ranges += _find_misparsed_parts(text, start, scalar_ranges[-1], aliased_names)
    secret_ranges += index.find_secrets(_replace_with_nul(text, merge_ranges(parsed_ranges)))
    return merge_ranges(secret_ranges)


def _find_misparsed_parts(text: str, start: int, last_range: TextRange, aliased_names: set[str]) -> Iterator[TextRange]:
    """Yield the parts of an unquoted secret that YAML read as an anchor or as a comment.

    The scalar starts at the offset `start` of the file's `text`, and `last_range` is its last secret range.
    """
    anchor = _ANCHOR.match(text, start)
    if anchor and anchor[1] not in aliased_names:
        yield start, anchor.end(1)
    comment = _ADJACENT_COMMENT.match(text, last_range[1])
    if comment and (not comment["space"] or is_literal_secret(comment["word"], ContextScore.AMBIGUOUS)):
        yield comment.span()


def _iter_scalar_and_alias_spans(source: Source) -> Iterator[tuple[Span, Value]]:
    """Yield the span of each non-empty string, each number and each alias once, with its value."""
    visited_spans = set()
    for document in source.documents:
        for value in document.walk():
            scalar_span = value.origin.span if get_scalar_text(value) else None
            alias_span = value.origin.alias.span if value.origin.alias else None
            for span in (scalar_span, alias_span):
                if span and span not in visited_spans:
                    visited_spans.add(span)
                    yield span, value


def _to_offset(line: int, column: int, line_offsets: list[int]) -> int:
    """Convert a 1-based `line` and `column` to an offset in the file's text."""
    return line_offsets[min(line, len(line_offsets)) - 1] + column - 1


def _replace_with_nul(text: str, ranges: list[TextRange]) -> str:
    """Return `text` with every character in the sorted, disjoint `ranges` replaced by NUL."""
    parts = []
    position = 0
    for start, end in ranges:
        parts += [text[position:start], "\0" * (end - start)]
        position = end
    parts.append(text[position:])
    return "".join(parts)


def _find_scalar_secrets(source_text: str, value: Value, index: SecretSpanIndex) -> list[TextRange]:
    """Return the secret ranges in `source_text`, the source of the scalar `value`.

    If a secret cannot be located, for example because it contains an escape sequence, all of the content is secret.
    """
    preamble = _SCALAR_PREAMBLE.match(source_text)
    assert preamble  # The pattern matches the empty string.
    comment_ranges = shift_ranges(index.find_secrets(preamble["comment"] or ""), preamble.start("comment"))
    secret_ranges = index.find_secret_ranges(value)
    if not secret_ranges:
        return comment_ranges
    parsed_text = get_scalar_text(value)
    start = preamble.end()
    end = len(source_text)
    if _has_yaml_quotes(source_text[start:], parsed_text):
        start += 1
        end -= 1
    if secret_ranges != [(0, len(parsed_text))]:
        source_ranges = _map_ranges_to_source(parsed_text, secret_ranges, source_text, start)
        if source_ranges:
            return comment_ranges + source_ranges
    return [*comment_ranges, (start, end)]


def _has_yaml_quotes(content: str, parsed_text: str) -> bool:
    """Return whether `content` is enclosed in quotes that are YAML syntax, and not part of `parsed_text`."""
    return len(content) > 1 and content[0] in "\"'" and content[0] == content[-1] and content != parsed_text.strip()


def _map_ranges_to_source(
    parsed_text: str, secret_ranges: list[TextRange], source_text: str, content_start: int
) -> list[TextRange] | None:
    """Map `secret_ranges` from `parsed_text` to `source_text`. Return None if a word cannot be located reliably.

    The nth occurrence of a secret's word in `parsed_text` is taken to be its nth occurrence in `source_text`.
    """
    has_escapes = source_text[content_start - 1 : content_start] == '"' and "\\" in source_text
    min_word_length = _MIN_WORD_LENGTH_WITH_ESCAPES if has_escapes else 1
    source_ranges = []
    parsed_position = 0
    source_position = content_start
    for start, end in secret_ranges:
        word_boundaries = []
        for match in _WORD.finditer(parsed_text, start, end):
            word = match[0]
            while parsed_position < match.end():
                parsed_index = parsed_text.find(word, parsed_position)
                source_index = source_text.find(word, source_position)
                if not 0 <= parsed_index <= match.start() or source_index < 0 or len(word) < min_word_length:
                    return None
                parsed_position = parsed_index + len(word)
                source_position = source_index + len(word)
            word_boundaries += [source_position - len(word), source_position]
        if word_boundaries:
            source_ranges.append((word_boundaries[0], word_boundaries[-1]))
    return source_ranges


def _split_range_by_line(text: str, start: int, end: int) -> Iterator[TextRange]:
    """Yield the part of `start:end` on each line of `text`, without its leading whitespace."""
    for line in text[start:end].split("\n"):
        indent = len(line) - len(line.lstrip())
        yield start + indent, start + len(line)
        start += len(line) + 1
