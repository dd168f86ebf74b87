"""Rewrite a comment as Markdown that mentions no user and loads no resource on the site where it is pasted."""

import re
from urllib.parse import quote

from markdown_it.tree import SyntaxTreeNode

from daglens.resolver.text_format import escape_controls

from .comments import parse_comment
from .markdown_text import escape_markdown, format_code_block, format_inline_code, format_table

#: Matches HTML, an image, a mention, a link definition, a link that is not HTTP(S), such as `javascript:`, or a tab,
#: whose width changes inside a block quote.
_NEEDS_REWRITE_PATTERN = re.compile(r"[<@\t]|!\[|\]:|\]\((?!https?://)")
_LANGUAGE_PATTERN = re.compile(r"[\w+#.-]*", re.ASCII)
_HTTP_URL_PATTERN = re.compile("https?://", re.IGNORECASE)
#: Not percent-encoded in a link's URL. It excludes the parentheses and `|`, which end a link or a table cell.
_URL_SAFE_CHARACTERS = "%/:?#&=+,;@!$'*"


def format_comment_blockquote(text: str) -> str:
    """Return the comment `text` as a block quote, or "" if it is empty. Its structure and its code are preserved."""
    text = escape_controls(text)
    if _NEEDS_REWRITE_PATTERN.search(text):
        text = _format_blocks(SyntaxTreeNode(parse_comment(text)))
    return _prefix_lines(text, "> ", "> ") if text else ""


def _prefix_lines(text: str, first_prefix: str, other_prefix: str) -> str:
    return first_prefix + text.replace("\n", f"\n{other_prefix}")


def _format_blocks(parent: SyntaxTreeNode) -> str:
    return "\n\n".join(map(_format_block, parent.children))


def _format_block(node: SyntaxTreeNode) -> str:
    """Return the Markdown of the block `node`."""
    match node.type:
        case "fence" | "code_block":
            language = _LANGUAGE_PATTERN.match(node.info.strip())
            return format_code_block(node.content, language[0] if language else "")
        case "blockquote":
            return _prefix_lines(_format_blocks(node), "> ", "> ")
        case "bullet_list" | "ordered_list":
            return "\n".join(map(_format_list_item, node.children))
        case "table":
            headings, *rows = [list(map(_format_children, row.children)) for row in node.walk() if row.type == "tr"]
            return format_table(headings, rows)
        case "heading":
            return "#### " + _format_children(node).replace("\n", " ")
        case "hr":
            return "___"
    return _format_children(node)


def _format_list_item(item: SyntaxTreeNode) -> str:
    marker = f"{item.info}{item.markup} "
    return _prefix_lines(_format_blocks(item), marker, " " * len(marker))


def _format_children(node: SyntaxTreeNode) -> str:
    return "".join(map(_format_inline, node.children))


def _format_inline(node: SyntaxTreeNode) -> str:
    """Return the Markdown of the inline `node`, with its text escaped."""
    match node.type:
        case "text":
            return _escape_text(node.content)
        case "code_inline":
            return format_inline_code(node.content)
        case "softbreak" | "hardbreak":
            return "\n"
        case "em" | "strong" | "s":
            return f"{node.markup}{_format_children(node)}{node.markup}"
        case "link":
            return _format_link(node)
    return _format_children(node)


def _escape_text(text: str) -> str:
    """Return `text` escaped, keeping a space at either end. A final `!` would make a following link an image."""
    escaped_text = re.sub("!$", "&#33;", escape_markdown(text))
    leading_space = " " if text[:1].isspace() else ""
    trailing_space = " " if escaped_text and text[-1].isspace() else ""
    return f"{leading_space}{escaped_text}{trailing_space}"


def _format_link(node: SyntaxTreeNode) -> str:
    """Return the link `node`. If its URL is not HTTP(S), return its label and then the URL as code."""
    label, url = _format_children(node), str(node.attrs["href"])
    if _HTTP_URL_PATTERN.match(url):
        return f"[{label}]({quote(url, _URL_SAFE_CHARACTERS)})"
    is_label_url = node.markup in ("autolink", "linkify")
    return label if is_label_url or not url else f"{label} ({format_inline_code(url)})"
