"""Recognizes text that refers to a value instead of containing it: variables, template actions and substitutions."""

import re

from ..regex import compile_lazy_pattern

_TEMPLATE_ACTION_PATTERN = r"\{\{(?>[^{}\n]|\{[^{}\n]{0,80}+\}){0,400}+\}\}"
#: Text that is substituted later: a template action, a variable in braces or a command substitution.
REFERENCE_PATTERN = (
    rf"\$\{{{_TEMPLATE_ACTION_PATTERN}\}}|\$?{_TEMPLATE_ACTION_PATTERN}"
    r"|\$\{[^{}\n]{0,200}+\}"
    r"|`[^`\n]{1,400}+`|\$\((?>[^()\n]|\([^()\n]{0,200}+\)){0,400}+\)"
)
#: `REFERENCE_PATTERN`, `$NAME`, `$1`, `%s` or `%v`.
_ANY_REFERENCE = compile_lazy_pattern(REFERENCE_PATTERN + r"|\$(?:[A-Z_][A-Z0-9_]*+|[0-9])\b|%[sv]\b")
#: A reference that contains a literal, as in `${TOKEN:-abc}` or `{{ .input.token | default "abc" }}`.
_REFERENCE_WITH_LITERAL = compile_lazy_pattern(
    r"""\$\{\w++:?[-=]["']?[^\s$}"']|\{\{-?\s*+"[^"]|.{0,400}?\b(?:default|b64enc) "[^"]"""
)
_AUTH_SCHEME = compile_lazy_pattern(r"\s*+(?:(?:bearer|basic|token|bot|apikey)(?!\S))?", re.IGNORECASE)
#: `$NAME`, `${NAME}`, `${scope.NAME}` or `{{ .scope.NAME }}`, with optional quotes.
_VARIABLE = compile_lazy_pattern(
    r"""[\s"'\\]*+(?:\$([A-Za-z_]\w*+)|\$\{(?:\w++\.)?([A-Za-z_]\w*+)(?::?[-?][^{}]*+)?\}"""
    r"""|\{\{ ?(?!\.input\.)(?:\.?\w++)?\.([A-Za-z_]\w*+) ?\}\}|\{\{ ?\.([A-Za-z_]\w*+) ?\}\})[\s"'\\]*+"""
)


def extract_literal(text: str) -> str:
    """Return `text` without a leading authentication scheme, and without the references that contain no literal."""
    literal = _ANY_REFERENCE.sub(lambda match: match[0] if _REFERENCE_WITH_LITERAL.match(match[0]) else "", text)
    return strip_auth_scheme(literal)


def strip_auth_scheme(text: str) -> str:
    """Return `text` without surrounding whitespace and a leading scheme such as `Bearer`."""
    return _AUTH_SCHEME.sub("", text, count=1).strip()


def parse_variable_name(text: str) -> str:
    """Return the name of the variable that all of `text` refers to, as in `Bearer ${NAME}`, or an empty string."""
    match = _VARIABLE.fullmatch(strip_auth_scheme(text))
    return match[match.lastindex or 0] if match else ""
