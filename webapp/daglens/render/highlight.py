"""Tokenize YAML and JSON for syntax highlighting. Works line by line, so that invalid files are highlighted too."""

import re
from collections.abc import Iterable, Iterator

from daglens.resolver.text_format import escape_controls

#: A kind and a text. The kind is a CSS class: "key", "comment", "string", "anchor", "literal", or "" for plain text.
HighlightToken = tuple[str, str]

_QUOTED_STRING = r""""(?>[^"\\]|\\.)*+"|'[^']*+'"""
_MAP_KEY = re.compile(
    rf"(?P<indent>[ \t]*+(?>- ++)*+)(?P<key>{_QUOTED_STRING}|[^\s#'\"\[{{](?>[^:#]|:(?=\S)|(?<=\S)#)*+):(?=\s|$)"
)
#: The name of the group that matches is the token's kind.
_VALUE_TOKEN = re.compile(
    rf"(?P<comment>(?<!\S)#.*)|(?P<string>(?<![^\s\[{{,:])(?:{_QUOTED_STRING}))|(?P<anchor>(?<![^\s\[,])[&*][\w.-]++)"
    r"|(?P<literal>(?:^ *+|(?<=[\[,] )|(?<=\[)|(?<=[:-] ))(?:-?[\d.]++|true|false|null|~)(?= *+(?:$|[,\]}#])))"
)
_BLOCK_SCALAR_HEADER = re.compile(r"(?:^|\s)[|>][-+\d]{0,2}\s*+(?:#.*)?$")
_MAX_HIGHLIGHTED_LINE_LENGTH = 2_000


def highlight_lines(lines: Iterable[str], first_line: int, last_line: int) -> Iterator[list[HighlightToken]]:
    """Yield the tokens of each line from `first_line` to `last_line` (1-based, inclusive), with controls escaped.

    Earlier lines are scanned too, to find block scalars, whose content is plain text.
    """
    block_parent_indent = None  # Set while inside a block scalar.
    for line_number, line in enumerate(lines, 1):
        if line_number > last_line:
            return
        indent = len(line) - len(line.lstrip(" "))
        is_block_content = block_parent_indent is not None and (indent > block_parent_indent or not line.strip())
        tokens: Iterable[HighlightToken]
        if is_block_content or len(line) > _MAX_HIGHLIGHTED_LINE_LENGTH:
            tokens = [("", line)]
        else:
            key_match = _MAP_KEY.match(line)
            value_text = line
            if key_match:
                indent = key_match.end("indent")
                value_text = line[key_match.end() :]
            block_parent_indent = indent if _BLOCK_SCALAR_HEADER.search(value_text) else None
            tokens = _tokenize_line(key_match, value_text)  # Lazy, so lines before `first_line` are not tokenized.
        if line_number >= first_line:
            yield [(kind, escape_controls(text)) for kind, text in tokens if text]


def _tokenize_line(key_match: re.Match[str] | None, value_text: str) -> Iterator[HighlightToken]:
    """Yield the tokens of a line's key, if it has one, and of the text after it. Tokens may be empty."""
    if key_match:
        yield "", key_match["indent"]
        yield "key", key_match["key"]
        yield "", ":"
    offset = 0
    for match in _VALUE_TOKEN.finditer(value_text):
        yield "", value_text[offset : match.start()]
        yield match.lastgroup or "", match[0]
        offset = match.end()
    yield "", value_text[offset:]
