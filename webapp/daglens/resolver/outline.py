"""The keys in the two levels below a key of a YAML or JSON file, found without loading it.

File detection runs on other tools' files and on files with syntax errors, so it reads only this outline. The work is
bounded by `_MAX_LINES` and `_MAX_EVENTS`, whatever the size of the file.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, islice, takewhile
from typing import NamedTuple

import yaml

from .regex import compile_lazy_pattern
from .root_keys import iter_key_paths

_MAX_LINES = 200
_MAX_LISTS = 20
_MAX_EVENTS = 2_000
_MAX_ROOT_EVENTS = 50_000
#: libyaml gets this much of a flow collection that is embedded in block style.
_MAX_FLOW_CHARACTERS = 4_000
_LINE_PATTERN = compile_lazy_pattern(
    r"""^(?P<indent>[ \t]*+)(?=[^#\s])(?P<dash>-(?:[ \t]++|$))?(?:[&!]\S*+[ \t]*+)?"""
    r"""(?:["']?(?P<key>[\w$./-]++)["']?[ \t]*+:(?=\s|$))?(?P<value>.*)""",
    re.MULTILINE,
)
_FLOW_DOCUMENT_PATTERN = compile_lazy_pattern(r"(?>\s|#.*+|---)*+[{\[]")

#: The keys and list indexes that lead to a node.
_KeyPath = tuple[str | int, ...]


class BlockOutline(NamedTuple):
    """The outline of one value. `entries` has the keys of each child, by the child's key or list index."""

    entries: dict[str | int, set[str]]
    is_scalar: bool = False

    @property
    def is_list(self) -> bool:
        """True if the value is a non-empty list."""
        return 0 in self.entries


def find_block_outline(text: str, key: str) -> BlockOutline | None:
    """Return the outline of the least indented `key` in `text`, whose colon may be missing, or None if there is none.

    In JSON and in a document in flow style, only a root key is found.
    """
    if key not in text:
        return None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if _FLOW_DOCUMENT_PATTERN.match(text) and (outline := _find_flow_outline(text, key)):
        return outline
    header_pattern = rf"""^([ \t]*+)["']?{re.escape(key)}["']?[ \t]*+(?:[:;=]|$)[ \t]*+(?:[&!]\S*+[ \t]*+)?(.?)"""
    headers = islice(re.finditer(header_pattern, text, re.MULTILINE), _MAX_LINES)
    header = min(headers, key=lambda match: len(match[1]), default=None)
    if header is None:
        return None
    if header[2] in ("[", "{"):
        return _build_outline(_iter_flow_paths(text, header.start(2)))
    if header[2] not in ("", "#", "-"):
        return BlockOutline({}, is_scalar=True)
    return _build_outline(_iter_block_paths(text, header.end(), len(header[1].expandtabs())))


def iter_list_outlines(text: str, item_pattern: re.Pattern[str]) -> Iterator[BlockOutline]:
    """Yield the outline of the rest of a block list, from each of the first few lines that `item_pattern` matches.

    The first group of `item_pattern` must be the indentation of the item's dash.
    """
    text = text.replace("\r", "\n")
    for item in islice(item_pattern.finditer(text), _MAX_LISTS):
        yield _build_outline(_iter_block_paths(text, item.start(), len(item[1].expandtabs())))


def _find_flow_outline(text: str, key: str) -> BlockOutline | None:
    """Return the outline of the root key `key` of a flow document, or None if it is not found before an error."""
    paths: list[_KeyPath] = []
    with suppress(yaml.YAMLError):
        all_paths = iter_key_paths(text, _MAX_ROOT_EVENTS, max_depth=3)
        block_paths = takewhile(lambda path: path[0] == key, dropwhile(lambda path: path[0] != key, all_paths))
        paths.extend(path[1:] for path in islice(block_paths, _MAX_LINES))
    if not paths:
        return None
    is_collection = re.search(rf"""{re.escape(key)}["']?\s*+:\s*+[{{\[]""", text)
    return _build_outline(iter(paths[1:])) if is_collection else BlockOutline({}, is_scalar=True)


def _build_outline(paths: Iterator[_KeyPath]) -> BlockOutline:
    entries: dict[str | int, set[str]] = {}
    for path in paths:
        keys = entries.setdefault(path[0], set())
        if len(path) > 1 and isinstance(path[1], str):
            keys.add(path[1])
    return BlockOutline(entries)


def _iter_flow_paths(text: str, start: int, max_depth: int = 2) -> Iterator[_KeyPath]:
    """Yield the paths in the flow collection at offset `start`, up to its end or its first syntax error."""
    with suppress(yaml.YAMLError):
        yield from iter_key_paths(text[start : start + _MAX_FLOW_CHARACTERS], _MAX_EVENTS, max_depth)


def _iter_block_paths(text: str, start: int, parent_indent: int) -> Iterator[_KeyPath]:
    """Yield the paths of the children and grandchildren in the lines from offset `start`, by their indentation."""
    child_indent = key_indent = None
    child: str | int = -1
    is_list = False
    for line in islice(_LINE_PATTERN.finditer(text, start), _MAX_LINES):
        indent_text, dash, key, value = line.groups()
        indent = len(indent_text.expandtabs())
        if value.startswith("---") and not (indent or key or dash):
            if child_indent is None:
                continue
            return
        if indent < parent_indent or (indent == parent_indent and not dash):
            return
        if child_indent is None:
            child_indent, is_list = indent, bool(dash)
        if indent <= child_indent and (dash if is_list else key):
            child = child + 1 if is_list and isinstance(child, int) else key
            key_indent = indent + len(dash) if is_list and key else None
            yield (child, key) if is_list and key else (child,)
            if value.lstrip().startswith("{") and not (is_list and key):
                yield from ((child, *path) for path in _iter_flow_paths(text, line.start("value"), max_depth=1))
        elif key and not dash and indent <= (key_indent := key_indent or indent):
            yield child, key
