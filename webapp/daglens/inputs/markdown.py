"""A block-level Markdown parser: GitHub's Markdown with front matter, comments, admonitions and tabs.

Each `_parse_*` function is a markdown-it block rule. It returns whether the block starts at `start_line`, and unless
`silent` it also pushes tokens and advances `state.line`. `end_line` is exclusive, and lines are 0-based.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n(?=#.*\n|[\w\"'-]+ *[:=]|\1)(?P<content>(?:(?!```|~~~).*\n)*?)\1[ \t]*(?:\n|\Z)"
)
#: The opening and closing delimiters of HTML and MDX comments.
_COMMENT_DELIMITERS = {"<!--": "-->", "{/*": "*/}"}
#: The first line of a MkDocs admonition or tab, whose content is indented.
_INDENTED_CONTAINER = re.compile(
    r'(?:(?:!!!|\?\?\?\+?) *(?P<kind>[\w-]+)[\w -]*?|===[+!]{0,2}(?= +"))(?: +"(?P<title>.*)")?'
)
#: A `:::` or `///` line of VitePress, Docusaurus or PyMdown Blocks. Without a kind, it closes the last container.
_CONTAINER_DELIMITER = re.compile(r"(?::{3,}|/{3,}) *\{?\.?(?P<kind>[\w-]*)\}?[ |\[]*(?P<title>.*?)\]?")
_BLOCK_START_CHARACTERS = tuple("<{!?=:/")
_CONTAINER_INDENT = 4
_MAX_CONTAINER_LINE_LENGTH = 300
_MAX_NESTING_DEPTH = 40


def parse_blocks(text: str, count_tokens: Callable[[int], None], *, is_mdx: bool) -> tuple[list[Token], dict[str, Any]]:
    """Return the block tokens of `text`, and the markdown-it environment that has its link definitions.

    `count_tokens` is called before each block with the number of new tokens, and may raise to abort parsing. The
    content of `inline` tokens is not parsed, and raw HTML is treated as text.
    """
    environment: dict[str, Any] = {"count_tokens": count_tokens, "counted_tokens": 0}
    return _build_parser(is_mdx).parse(text, environment), environment


@cache
def _build_parser(is_mdx: bool) -> MarkdownIt:
    """Build a block-only parser with front matter, comments and containers; `is_mdx` disables indented code."""
    options = {"maxNesting": _MAX_NESTING_DEPTH, "tasklists": True, "alerts": True}
    parser = MarkdownIt("js-default", options).disable(["inline", "text_join"])
    parser.block.ruler.before("reference", "footnote", _parse_footnote, {"alt": ["paragraph", "reference"]})
    parser.block.ruler.before("table", "count_tokens", _count_new_tokens)
    parser.block.ruler.before("table", "front_matter", _parse_front_matter)
    interruptible_blocks = ["paragraph", "reference", "blockquote", "list"]
    for rule in (_parse_comment, _parse_indented_container, _parse_container_delimiter):
        parser.block.ruler.before("fence", rule.__name__, rule, {"alt": interruptible_blocks})
    parser.core.ruler.after("block", "match_container_delimiters", _match_container_delimiters)
    if is_mdx:
        # MDX has no indented code blocks, so a fenced one may be indented inside a component.
        parser.disable("code")
    return parser


def _count_new_tokens(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Pass the number of tokens since the last call to `count_tokens`. As a block rule, it never matches."""
    state.env["count_tokens"](len(state.tokens) - state.env["counted_tokens"])
    state.env["counted_tokens"] = len(state.tokens)
    return False


def _parse_footnote(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Return whether a footnote's definition starts at `start_line`. Few pages need the plugin to be imported."""
    if not state.src.startswith("[^", state.bMarks[start_line] + state.tShift[start_line]):
        return False
    from mdit_py_plugins.footnote.index import footnote_def

    return footnote_def(state, start_line, end_line, silent)


def _parse_front_matter(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Push a `front_matter` token if the document starts with one at `start_line`; return whether it does."""
    if start_line > 0 or state.level > 0:
        return False
    match = _FRONT_MATTER.match(state.src)
    if not match:
        return False
    line_count = match["content"].count("\n") + 2  # Includes both delimiter lines.
    _push_leaf_token(state, "front_matter", 0, line_count, match["content"])
    return True


def _parse_comment(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """As in HTML, an unclosed comment extends to `end_line`. One that is followed by text is part of a paragraph."""
    line = _get_block_line(state, start_line)
    opener = next((opener for opener in _COMMENT_DELIMITERS if line.startswith(opener)), None)
    if opener is None:
        return False
    closer = _COMMENT_DELIMITERS[opener]
    _, _, trailing_text = line.partition(closer)
    if trailing_text:
        return False
    if not silent:
        closing_lines = (index for index in range(start_line, end_line) if closer in _get_line_text(state, index))
        next_line = next(closing_lines, end_line - 1) + 1
        text = state.getLines(start_line, next_line, state.blkIndent, False).strip().removeprefix(opener)
        _push_leaf_token(state, "comment", start_line, next_line, text.partition(closer)[0].strip())
    return True


def _parse_indented_container(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Return whether an indented container starts at `start_line`, and tokenize it unless `silent`."""
    attributes = _match_container_line(_INDENTED_CONTAINER, state, start_line)
    if attributes is None:
        return False
    if silent:
        return True
    content_indent = state.sCount[start_line] + _CONTAINER_INDENT
    next_line = start_line + 1
    while next_line < end_line and (state.isEmpty(next_line) or state.sCount[next_line] >= content_indent):
        next_line += 1

    state.push("container_open", "div", 1).meta = {**attributes, "kind": attributes["kind"] or "tab"}
    outer_indent, outer_line_max = state.blkIndent, state.lineMax
    state.blkIndent, state.lineMax = content_indent, next_line
    state.line = start_line + 1
    state.md.block.tokenize(state, start_line + 1, next_line)
    state.blkIndent, state.lineMax = outer_indent, outer_line_max
    state.line = next_line
    state.push("container_close", "div", -1)
    return True


def _parse_container_delimiter(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Return whether `start_line` is a container delimiter, and push its token unless `silent`."""
    attributes = _match_container_line(_CONTAINER_DELIMITER, state, start_line)
    if attributes is None or (attributes["title"] and not attributes["kind"]):
        return False
    if not silent:
        _push_leaf_token(state, "container_delimiter", start_line, start_line + 1, "").meta = attributes
    return True


def _match_container_delimiters(state: StateCore) -> None:
    """Replace the `container_delimiter` tokens with balanced `container_open` and `container_close` tokens.

    An unclosed container ends with the list item or block quote that contains it.
    """
    tokens: list[Token] = []
    open_levels: list[int] = []

    def close_container() -> None:
        tokens.append(Token("container_close", "div", -1, level=open_levels.pop(), block=True))

    for token in state.tokens:
        while open_levels and open_levels[-1] > token.level:
            close_container()
        if token.type != "container_delimiter":
            tokens.append(token)
        elif token.meta["kind"] and len(open_levels) < _MAX_NESTING_DEPTH:
            open_levels.append(token.level)
            tokens.append(token.copy(type="container_open", tag="div", nesting=1))
        elif open_levels and open_levels[-1] == token.level:
            close_container()
    while open_levels:
        close_container()
    state.tokens = tokens


def _match_container_line(pattern: re.Pattern[str], state: StateBlock, line_index: int) -> dict[str, str] | None:
    """Return the `kind` and `title` that `pattern` captures in the line, or None if it does not match."""
    line = _get_block_line(state, line_index)
    if len(line) > _MAX_CONTAINER_LINE_LENGTH:
        return None
    match = pattern.fullmatch(line)
    return match.groupdict("") if match else None


def _get_block_line(state: StateBlock, line_index: int) -> str:
    """Return the stripped line, or an empty string if it cannot start a comment or a container."""
    start = state.bMarks[line_index] + state.tShift[line_index]
    if not state.src.startswith(_BLOCK_START_CHARACTERS, start):  # Most lines, which three rules would each copy.
        return ""
    return "" if state.is_code_block(line_index) else _get_line_text(state, line_index).rstrip()


def _get_line_text(state: StateBlock, line_index: int) -> str:
    """Return the line without its indentation."""
    return state.src[state.bMarks[line_index] + state.tShift[line_index] : state.eMarks[line_index]]


def _push_leaf_token(state: StateBlock, token_type: str, start_line: int, next_line: int, content: str) -> Token:
    """Push a token without children, and continue parsing at `next_line`."""
    token = state.push(token_type, "", 0)
    token.map = [start_line, next_line]
    token.content = content
    state.line = next_line
    return token
