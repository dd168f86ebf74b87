"""Rewrites the YAML that Dagu's parser accepts and libyaml does not. No line or column moves."""

import json
import re

from daglens.resolver.regex import compile_lazy_pattern

#: Private-use characters that stand for a backslash and a tab.
_BACKSLASH_PLACEHOLDER = "\U0010e000"
_TAB_PLACEHOLDER = "\U0010e001"

_SURROGATE_PAIR = r"(u[dD][89abAB][0-9a-fA-F]{{2}}){0}(u[dD][c-fC-F][0-9a-fA-F]{{2}})"
#: An escaped backslash matches first, so that it cannot start a pair.
_ESCAPED_SURROGATE_PAIR = compile_lazy_pattern(r"\\\\|\\" + _SURROGATE_PAIR.format(r"\\"))
_REPLACED_SURROGATE_PAIR = compile_lazy_pattern(_BACKSLASH_PLACEHOLDER + _SURROGATE_PAIR.format(_BACKSLASH_PLACEHOLDER))
#: The header of a block scalar, and its first line up to a tab that follows the indentation.
_TAB_AT_BLOCK_START = compile_lazy_pattern(
    r"^(?P<head>(?P<parent_indent>[ -]*+)(?:[^\n:]*+: ++)?[|>][-+]?+ *+(?:#.*+)?\r?\n(?> *+\r?\n)*+(?P<indent> ++))\t",
    re.MULTILINE,
)
#: A `...` line after which a document starts without `---`.
_END_MARKER_BEFORE_DOCUMENT = compile_lazy_pattern(
    r"^\.\.\.(?=(?>[ \t]*+(?:#.*+)?\r?\n)++(?!---|\.\.\.|%) *+[^\s#])", re.MULTILINE
)


def rewrite_for_libyaml(text: str) -> str:
    """Return `text` with surrogate pairs, tabs that start a block scalar, and bare documents made readable."""
    if "\\u" in text:
        text = _ESCAPED_SURROGATE_PAIR.sub(_replace_pair_backslashes, text)
    if " \t" in text:
        text = _TAB_AT_BLOCK_START.sub(_replace_content_tab, text)
    if "\n..." in text:
        text = _END_MARKER_BEFORE_DOCUMENT.sub("---", text)
    return text


def _replace_pair_backslashes(match: re.Match[str]) -> str:
    return match[0].replace("\\", _BACKSLASH_PLACEHOLDER) if match[1] else match[0]


def _replace_content_tab(match: re.Match[str]) -> str:
    is_content = len(match["indent"]) > len(match["parent_indent"])
    return match["head"] + _TAB_PLACEHOLDER if is_content else match[0]


def restore_scalar(text: str, style: str) -> str:
    """Return a scalar of rewritten text as Dagu reads it. Only the double-quoted `style` has escapes."""
    if style == '"':
        text = _REPLACED_SURROGATE_PAIR.sub(lambda match: json.loads(f'"\\{match[1]}\\{match[2]}"'), text)
    return text.replace(_BACKSLASH_PLACEHOLDER, "\\").replace(_TAB_PLACEHOLDER, "\t")
