"""Escape user text so that it displays literally on GitHub, in Python-Markdown with extensions, VitePress and MDX.

The parsers treat backslashes differently, especially in table cells, so special characters become HTML entities.
"""

import re
from collections.abc import Iterable, Sequence

from daglens.resolver.text_format import escape_controls

#: ASCII punctuation, and whitespace other than a space.
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]|[^\S ]")
#: In order: characters that are special anywhere, next to certain other characters, and at the start of a line,
#: where MDX reads `import` and `export` as JavaScript.
_SPECIAL_ALTERNATIVES = (
    r"[\\`*\[\]<>&|~^${}#@=+]|(?<![^\W_])_|_(?![^\W_])|:(?! |$)|(?<=www)\.|^[-!?/:]|(?<=^\d)[.)]|(?<=\d\d)[.)](?= .)"
    r"|^(?:i(?=mport)|e(?=xport))"
)
#: Rejects most positions with one test instead of one for each alternative.
_CANDIDATE = r"(?:(?=[!-/:-@\[-`{-~])|^)"
_SPECIAL_CHARACTER = re.compile(f"{_CANDIDATE}(?:{_SPECIAL_ALTERNATIVES})", re.IGNORECASE)
_CODE_OR_SPECIAL_CHARACTER = re.compile(f"{_CANDIDATE}(?:`(?P<code>[^`]*)`?|{_SPECIAL_ALTERNATIVES})", re.IGNORECASE)
#: Extensions interpret these even inside code: snippet inclusion, CriticMarkup, and VitePress's includes and notations.
_EXTENSION_SYNTAX = re.compile(r"-8<-|\{(?:\+\+|--|~~|==|>>)|@include:|\[!!?code")
#: Text that a code span between backticks does not preserve. VitePress evaluates `{{` in one.
_UNSAFE_IN_CODE_SPAN = re.compile(rf"[`|]|[^\S ]|^ | $|^#!|^:::|\\$|\{{\{{|{_EXTENSION_SYNTAX.pattern}")
#: Most names and locations, which need no further check.
_PLAIN_CODE = re.compile(r"\w[\w.:/-]*")
_MIN_FENCE_LENGTH = 3
#: GitHub's parser miscounts a very long run of backticks.
_MAX_FENCE_LENGTH = 80


def escape_markdown(text: str) -> str:
    """Return `text` on one line, with every character that Markdown could interpret replaced by an entity."""
    line = re.sub(r"\s+", " ", escape_controls(text.strip()))
    return _SPECIAL_CHARACTER.sub(_format_entity, line)


def format_inline_code(text: str) -> str:
    """Return `text` as a code span, or as a `<code>` element if a span would change it. Return "" if it is empty."""
    if _PLAIN_CODE.fullmatch(text):
        return f"`{text}`"
    text = escape_controls(text)
    if _UNSAFE_IN_CODE_SPAN.search(text):
        return f"<code>{_PUNCTUATION.sub(_format_entity, text)}</code>"
    return f"`{text}`" if text else ""


def format_message(message: str) -> str:
    """Return a DAG Lens `message` on one line, with the text between backticks as code and the rest escaped."""
    line = escape_controls(" ".join(message.split()))
    return _CODE_OR_SPECIAL_CHARACTER.sub(_format_code_or_entity, line)


def format_code_block(text: str, language: str = "text") -> str:
    """Return `text` as a fenced code block, or as a `<pre>` element if a fenced block would change it."""
    text = escape_controls(text).removesuffix("\n")
    longest_backtick_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(longest_backtick_run + 1, _MIN_FENCE_LENGTH)
    if _EXTENSION_SYNTAX.search(text) or len(fence) > _MAX_FENCE_LENGTH:
        return f"<pre><code>{_PUNCTUATION.sub(_format_entity, text)}</code></pre>"
    return f"{fence}{language}\n{text}\n{fence}"


def format_link(text: str, url: str | None) -> str:
    """Return a link, or only the already escaped `text` if there is no `url`."""
    return f"[{text}]({url})" if url else text


def format_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table. The cells must already be escaped."""
    separator_row = ["---"] * len(headings)
    return "| " + " |\n| ".join(map(" | ".join, (headings, separator_row, *rows))) + " |"


def _format_entity(match: re.Match[str]) -> str:
    return f"&#{ord(match[0])};"


def _format_code_or_entity(match: re.Match[str]) -> str:
    return _format_entity(match) if match["code"] is None else format_inline_code(match["code"])
