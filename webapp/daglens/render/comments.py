"""Render a comment's Markdown as HTML that runs no script and loads no resource."""

from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup

from daglens.resolver.text_format import escape_controls


def _replace_images_with_links(tokens: list[Token]) -> list[Token]:
    """Return the inline `tokens` with each image replaced by a link to its URL."""
    replaced_tokens = []
    for token in tokens:
        if token.type == "image":
            replaced_tokens += [
                Token("link_open", "a", 1, {"href": token.attrs["src"]}),
                Token("text", "", 0, content=token.content or "image"),
                Token("link_close", "a", -1),
            ]
        else:
            replaced_tokens.append(token)
    return replaced_tokens


def _sanitize_tokens(state: StateCore) -> None:
    """Remove styles and images, make every heading an `<h4>`, and make links open in a new tab without a referrer."""
    for block_token in state.tokens:
        block_token.attrs.pop("style", None)  # A table cell's alignment, which the content security policy blocks.
        if block_token.type in ("heading_open", "heading_close"):
            block_token.tag = "h4"
        if not block_token.children:
            continue
        block_token.children = _replace_images_with_links(block_token.children)
        for token in block_token.children:
            if token.type == "link_open":
                token.attrs |= {"rel": "nofollow noreferrer", "target": "_blank"}


def _create_parser() -> MarkdownIt:
    """Create a Markdown parser that sanitizes its tokens and has fuzzy link detection disabled."""
    parser = MarkdownIt("js-default", {"breaks": True, "linkify": True, "maxNesting": 20})
    parser.core.ruler.push("sanitize", _sanitize_tokens)
    assert parser.linkify
    parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # `load.sh` is a file name, not a host name.
    return parser


_PARSER = _create_parser()


def parse_comment(text: str) -> list[Token]:
    """Return the sanitized tokens of the Markdown `text`. They contain no raw HTML and no image."""
    return _PARSER.parse(text)


@lru_cache(maxsize=2_000)
def render_comment_html(text: str) -> Markup:
    """Return the Markdown `text` as sanitized HTML. Raw HTML in `text` is escaped."""
    return Markup(_PARSER.render(escape_controls(text)))
