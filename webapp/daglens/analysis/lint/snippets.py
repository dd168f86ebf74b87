"""Formats data as YAML that all engines parse alike, although they type plain scalars differently."""

import json
import re
from collections.abc import Iterator
from typing import Any

from daglens.resolver.regex import compile_lazy_pattern

#: A string that no engine parses as a boolean, a number or null, and that therefore needs no quotes.
_PLAIN_STRING = compile_lazy_pattern(r"(?!(?i:true|false|null|yes|no|on|off|y|n)\Z)[A-Za-z_/][\w./-]*", re.ASCII)


def format_flow_yaml(data: Any) -> str:
    """Return `data` as one line of flow-style YAML."""
    if isinstance(data, dict):
        entries = [f"{format_flow_yaml(key)}: {format_flow_yaml(item)}" for key, item in data.items()]
        return "{" + ", ".join(entries) + "}"
    if isinstance(data, list):
        return "[" + ", ".join(map(format_flow_yaml, data)) + "]"
    if not isinstance(data, str):
        return json.dumps(data)
    if _PLAIN_STRING.fullmatch(data):
        return data
    return '"' + "".join(map(_escape_character, data)) + '"'


def format_block_snippet(data: dict[str, Any], *, as_json: bool = False) -> str:
    """Return the entries of `data` as block-style YAML or, if `as_json`, as JSON without the outer braces."""
    if as_json:
        inner_lines = json.dumps(data, indent=2).split("\n")[1:-1]
        return "\n".join(line.removeprefix("  ") for line in inner_lines)
    return "\n".join(_iter_block_lines(data))


def _escape_character(character: str) -> str:
    """Escape `character` for a double-quoted YAML string if it is a quote, a backslash or not printable."""
    if character in '"\\':
        return "\\" + character
    return character if character.isprintable() else character.encode("unicode_escape").decode()


def _iter_block_lines(data: dict[str, Any]) -> Iterator[str]:
    """Yield `data` as YAML lines: block style for non-empty maps and lists of them, else flow style."""
    for key, value in data.items():
        label = f"{format_flow_yaml(key)}:"
        if _is_non_empty_map(value):
            yield label
            for line in _iter_block_lines(value):
                yield f"  {line}"
        elif isinstance(value, list) and value and all(map(_is_non_empty_map, value)):
            yield label
            for item in value:
                first_line, *other_lines = _iter_block_lines(item)
                yield f"  - {first_line}"
                for line in other_lines:
                    yield f"    {line}"
        else:
            yield f"{label} {format_flow_yaml(value)}"


def _is_non_empty_map(data: Any) -> bool:
    return isinstance(data, dict) and bool(data)
