"""Parses the inline content of a page. Of raw HTML, only images, line breaks and anchors are more than text."""

import re
from html import unescape
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote.index import footnote_ref, footnote_tail

from daglens.inputs.markdown_pages import MARKDOWN_TOKEN_LIMIT, MarkdownPage, parse_attributes
from daglens.inputs.page_images import find_image_type
from daglens.resolver.limits import Budget
from daglens.resolver.text_format import escape_controls

#: Each of these characters can start an inline token, so their count estimates the tokens before parsing.
_INLINE_SYNTAX_CHARACTERS = "[]*_~`<&"
#: `{#id}` at the end of a heading.
_EXPLICIT_HEADING_ID = re.compile(r"\{:? ?#([\w.-]++) ?\}$")
_MAX_EXPLICIT_ID_LENGTH = 200

_HTML_TAG = re.compile(
    r"<(?:(?P<name>br|img)\b(?P<attributes>[^<>]{0,1000})>|a (?:id|name)=\"(?P<id>[\w.-]{1,200})\"></a>)"
)
#: The attribute list that MkDocs allows after an image.
_ATTRIBUTE_LIST = re.compile(r"\{:?(?P<attributes>[^{}\n]{1,200})\}")


def _parse_html_tag(state: StateInline, silent: bool) -> bool:
    """Return whether a supported HTML tag starts at the current position, and push its token unless `silent`."""
    match = _HTML_TAG.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    attributes = parse_attributes(match["attributes"] or "")
    source = unescape(attributes.get("src", ""))
    if match["name"] == "img" and not find_image_type(source.partition("?")[0].partition("#")[0]):
        return False
    if not silent and match["name"] == "img":
        token = state.push("image", "img", 0)
        token.attrs = {"src": source, "width": attributes.get("width", "")}
        token.content = unescape(attributes.get("alt", ""))
    elif not silent:
        state.push("anchor" if match["id"] else "hardbreak", "", 0).meta = {"id": match["id"]}
    state.pos = match.end()
    return True


def _parse_image_attributes(state: StateInline, silent: bool) -> bool:
    """Return whether an attribute list follows an image at the current position. Only its `width` is kept."""
    if silent or state.pending or not (state.tokens and state.tokens[-1].type == "image"):
        return False
    match = _ATTRIBUTE_LIST.match(state.src, state.pos, state.posMax)
    if match:
        state.tokens[-1].attrs["width"] = parse_attributes(match["attributes"]).get("width", "")
        state.pos = match.end()
    return match is not None


INLINE_PARSER = MarkdownIt("js-default", {"maxNesting": 20})
INLINE_PARSER.inline.ruler.after("image", "footnote_ref", footnote_ref)
INLINE_PARSER.inline.ruler.push("html_tag", _parse_html_tag)
INLINE_PARSER.inline.ruler.push("image_attributes", _parse_image_attributes)


def parse_inline_content(page: MarkdownPage) -> list[Token]:
    """Return the tokens of `page` with their children parsed, and with footnotes last. Raise `LimitError`."""
    budget = Budget()
    for opening_token, token in pairwise(page.tokens):
        if token.type == "inline":
            budget.consume(MARKDOWN_TOKEN_LIMIT, sum(map(token.content.count, _INLINE_SYNTAX_CHARACTERS)))
            _parse_children(token, page, is_heading=opening_token.type == "heading_open")
    state = StateCore("", INLINE_PARSER, page.references, list(page.tokens))
    footnote_tail(state)
    return state.tokens


def _parse_children(token: Token, page: MarkdownPage, *, is_heading: bool) -> None:
    """Parse the content of `token` into its children. Move a heading's explicit id to `token.meta`."""
    text = escape_controls(token.content)
    if is_heading and (id_match := _EXPLICIT_HEADING_ID.search(text[-_MAX_EXPLICIT_ID_LENGTH:])):
        text = text.removesuffix(id_match[0])
        token.meta["id"] = id_match[1]
    [inline_token] = INLINE_PARSER.parseInline(text, page.references)
    token.children = inline_token.children or []
