"""Finds the placeholders that the engine substitutes, `${VAR}` references and Jinja tags, without evaluating them."""

from collections.abc import Iterator
from typing import NamedTuple

from daglens.resolver.explanation import RuntimeReference
from daglens.resolver.problems import quote_code
from daglens.resolver.regex import compile_lazy_pattern

VARIABLE_PATTERN = compile_lazy_pattern(r"\$\{[A-Z_][A-Z0-9_]*+\}")

_OPENING_DELIMITER_PATTERN = compile_lazy_pattern(r"\{[{%#]")
_CLOSING_DELIMITERS = {"{{": "}}", "{%": "%}", "{#": "#}"}
_STRING_LITERAL_PATTERN = compile_lazy_pattern(r"""'[^']*+'|"[^"]*+\"""")
_STATEMENT_KEYWORD_PATTERN = compile_lazy_pattern(r"[-+]?\s*+(\w*)")
_ENDRAW_PATTERN = compile_lazy_pattern(r"\{%[-+]?\s*+endraw")
_BLOCK_KEYWORDS = ("if", "for", "raw")
_BLOCK_KEYWORDS_BY_END_KEYWORD = {f"end{keyword}": keyword for keyword in _BLOCK_KEYWORDS}


class JinjaTag(NamedTuple):
    """A Jinja tag. `content` is the text between the delimiters with string literals emptied, or None if unclosed."""

    opening_delimiter: str
    content: str | None

    @property
    def statement_keyword(self) -> str:
        """The first word of a `{% %}` tag, such as `if`. Empty for other tags."""
        if self.opening_delimiter != "{%":
            return ""
        match = _STATEMENT_KEYWORD_PATTERN.match(self.content or "")
        return match[1] if match else ""


def find_variable_references(text: str) -> Iterator[RuntimeReference]:
    """Return an iterator over the `${VAR}` references in `text`."""
    return (RuntimeReference(match.start(), match.end()) for match in VARIABLE_PATTERN.finditer(text))


def iter_jinja_tags(text: str) -> Iterator[JinjaTag]:
    """Yield the `{{ }}` and `{% %}` tags in `text`, except inside comments and raw blocks. Stop at an unclosed tag."""
    offset = 0
    while match := _OPENING_DELIMITER_PATTERN.search(text, offset):
        opening_delimiter = match[0]
        closing_delimiter = _CLOSING_DELIMITERS[opening_delimiter]
        content_end = text.find(closing_delimiter, match.end())
        is_closed = content_end >= 0
        content = _STRING_LITERAL_PATTERN.sub("''", text[match.end() : content_end]) if is_closed else None
        tag = JinjaTag(opening_delimiter, content)
        if opening_delimiter != "{#":
            yield tag
        if not is_closed:
            return
        offset = content_end + len(closing_delimiter)
        if tag.statement_keyword == "raw":
            endraw_match = _ENDRAW_PATTERN.search(text, offset)
            offset = endraw_match.start() if endraw_match else len(text)


def find_template_error(text: str) -> str:
    """Return the first syntax error in the template `text` as a noun phrase ("an empty tag"), or "" if there is none.

    Only delimiters and block nesting are checked, not expressions.
    """
    open_blocks: list[str] = []
    for tag in iter_jinja_tags(text):
        if tag.content is None or "{{" in tag.content:
            return f"a {quote_code(tag.opening_delimiter)} that is never closed"
        if not tag.content.strip():
            return "an empty tag"
        keyword = tag.statement_keyword
        if keyword in _BLOCK_KEYWORDS:
            open_blocks.append(keyword)
        elif keyword in _BLOCK_KEYWORDS_BY_END_KEYWORD:
            innermost_block = open_blocks.pop() if open_blocks else None
            if innermost_block != _BLOCK_KEYWORDS_BY_END_KEYWORD[keyword]:
                return f"an unmatched {quote_code(keyword)}"
    if open_blocks:
        return f"no {quote_code('end' + open_blocks[-1])} for its {quote_code(open_blocks[-1])}"
    return ""
