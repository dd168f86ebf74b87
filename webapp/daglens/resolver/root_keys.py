"""The root keys of a YAML or JSON file, found without loading it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import yaml

from . import limits
from .regex import compile_lazy_pattern
from .sources import Source

#: File detection has no budget, so it stops after this many parser events.
_MAX_EVENTS = 50_000
_ROOT_KEY_PATTERN = compile_lazy_pattern(r"""\n["']?([\w$-]++)["']?[ \t]*+:""")
_INDENTED_KEY_PATTERN = compile_lazy_pattern(r"""\n([ \t]++)["']?([\w$-]++)["']?[ \t]*+:""")
_INDENT_PATTERN = compile_lazy_pattern(r"\n([ \t]*+)[^\s#{}]")
_JSON_KEY_PATTERN = compile_lazy_pattern(r""""([\w$-]+)"\s*:""")


def get_root_keys(source: Source) -> set[str]:
    """Return the root keys of `source`, even if it has syntax errors. The result is cached on `source`."""
    if source.root_keys is None:
        source.root_keys = _find_root_keys(source.text)
    return source.root_keys


def _find_root_keys(text: str) -> set[str]:
    """Return the unindented keys of `text`, else its parsed root keys, or its least indented keys on a YAML error."""
    lines = "\n" + text.replace("\r", "\n")
    unindented_keys = _ROOT_KEY_PATTERN.findall(lines)
    if unindented_keys:
        return set(unindented_keys)
    with suppress(ValueError, RecursionError):  # Many times faster than reading YAML events.
        document = json.loads(text)
        return set(document) if isinstance(document, dict) else set()
    try:
        return {path[0] for path in iter_key_paths(text, _MAX_EVENTS, max_depth=1) if isinstance(path[0], str)}
    except yaml.YAMLError:
        indented_keys = _INDENTED_KEY_PATTERN.findall(lines)
        root_indent = min(map(len, _INDENT_PATTERN.findall(lines)), default=0)
        root_keys = {key for indent, key in indented_keys if len(indent) == root_indent}
        return root_keys or set(_JSON_KEY_PATTERN.findall(text))


def iter_key_paths(text: str, max_events: int, max_depth: int) -> Iterator[tuple[str | int, ...]]:
    """Yield the keys and list indexes that lead to each node of the first document, down to `max_depth`.

    Stop after `max_events` parser events, or at `limits.DEPTH`. Raise `yaml.YAMLError` at a syntax error.
    """
    path: list[str | int] = []
    # For each open collection, whether it is a map, and the number of nodes read in it.
    is_map_by_depth: list[bool] = []
    node_counts: list[int] = []
    for event in islice(yaml.parse(text, Loader=yaml.CBaseLoader), max_events):
        if isinstance(event, yaml.NodeEvent) and 0 < len(node_counts) <= max_depth:
            is_map, node_count = is_map_by_depth[-1], node_counts[-1]
            node_counts[-1] += 1
            if not is_map or node_count % 2 == 0:
                path[len(node_counts) - 1 :] = [getattr(event, "value", "") if is_map else node_count]
                yield tuple(path)
        if isinstance(event, yaml.CollectionStartEvent):
            is_map_by_depth.append(isinstance(event, yaml.MappingStartEvent))
            node_counts.append(0)
            if len(node_counts) > limits.DEPTH.maximum:
                return
        elif isinstance(event, yaml.CollectionEndEvent):
            del is_map_by_depth[-1], node_counts[-1]
            if not node_counts:
                return
