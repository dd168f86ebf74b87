"""Locates the nodes of a parsed YAML or JSON file in its text."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from daglens.resolver.sources import Source
from daglens.resolver.values import Span, Value

_FLOW_START = re.compile(r"(?:[&!]\S*\s+)*[{\[]")
_COMMENT = re.compile(r"(?<!\S)#.*")
_DEFAULT_INDENT_WIDTH = 2


class NodeRange(NamedTuple):
    """The offsets of a node's key, of its value, and of the end of its last non-blank character."""

    start: int
    value_start: int
    end: int


def list_children(node: Value) -> list[Value]:
    """Return the entries or items that are written in `node`: not those that an alias or a merge key supplies."""
    if node.origin.alias:
        return []
    children = node.items or node.fields.values()
    return [child for child in children if child.origin.alias is None or child.origin.alias.is_direct]


def get_span(node: Value) -> Span:
    """Return the span at which `node`, a node of a parsed document, is written."""
    span = node.error_span
    assert span
    return span


class SourceText:
    """The text of `source` with LF line endings. All offsets refer to `text`."""

    def __init__(self, source: Source) -> None:
        lines = source.split_lines()
        self.source = source
        #: The root of each document. `source.documents` repeats them if the file fell back to an older release.
        self.roots = list({root.origin.span: root for root in source.documents}.values())
        self.text = "\n".join(lines)
        self._line_offsets = [0, *accumulate(len(line) + 1 for line in lines)]

    def get_range(self, node: Value) -> NodeRange:
        """Return the range of `node`. For an alias, that is the range of `*name`."""
        span = get_span(node)
        start = self._get_offset(span.line, span.column)
        end = self._get_offset(span.end_line, span.end_column)
        while end > start and self.text[end - 1] in " \t\n":
            end -= 1
        return NodeRange(start, min(self._get_offset(span.value_line, span.value_column), end), end)

    def _get_offset(self, line: int, column: int) -> int:
        return min(self._line_offsets[min(line, len(self._line_offsets)) - 1] + column - 1, len(self.text))

    def get_value_text(self, node: Value) -> str:
        """Return the source text of `node` without its key."""
        _, value_start, end = self.get_range(node)
        return self.text[value_start:end]

    def get_line_number(self, offset: int) -> int:
        """Return the 1-based number of the line that contains `offset`."""
        return bisect_right(self._line_offsets, offset)

    def find_line_start(self, offset: int) -> int:
        """Return the offset of the first character of the line that contains `offset`."""
        return self.text.rfind("\n", 0, offset) + 1

    def find_line_end(self, offset: int) -> int:
        """Return the offset of the first line break at or after `offset`, or the length of the text."""
        index = self.text.find("\n", offset)
        return len(self.text) if index < 0 else index

    def get_line_prefix(self, offset: int) -> str:
        """Return the text before `offset` on its line."""
        return self.text[self.find_line_start(offset) : offset]

    def get_indent(self, node: Value) -> int:
        """Return the 0-based column of the key of `node`."""
        return get_span(node).column - 1

    def is_flow(self, node: Value) -> bool:
        """Return whether the collection `node` is written in braces or brackets."""
        return bool(_FLOW_START.match(self.text, self.get_range(node).value_start))

    @cached_property
    def is_json(self) -> bool:
        """True if the document is a flow map, in which new keys and strings are double-quoted."""
        return bool(self.roots) and self.is_flow(self.roots[0])

    @cached_property
    def indent_width(self) -> int:
        """The number of columns by which the file's first nested block map is indented."""
        for node, _ in self._iter_nodes():
            if node.origin.key and node.fields and (children := list_children(node)) and not self.is_flow(node):
                return max(self.get_indent(children[0]) - self.get_indent(node), 1)
        return _DEFAULT_INDENT_WIDTH

    def list_comments(self, node: Value) -> list[str]:
        """Return the comments from the start of `node` to the end of its last line, if no other node is on it."""
        start, _, end = self.get_range(node)
        line_end = self.find_line_end(end)
        if self.text[end:line_end].lstrip(", \t").startswith("#"):
            end = line_end
        if "#" not in self.text[start:end]:
            return []
        gaps = []
        for leaf in self._iter_leaves(node):
            _, value_start, value_end = self.get_range(leaf)
            gaps.append(self.text[start:value_start])
            if self.text.startswith(("|", ">"), value_start):  # The header of a block scalar can have a comment.
                gaps.append(self.text[value_start : self.find_line_end(value_start)])
            start = max(start, value_end)
        return _COMMENT.findall("\n".join([*gaps, self.text[start:end]]))

    def _iter_leaves(self, node: Value) -> Iterator[Value]:
        children = list_children(node)
        if not children:
            yield node
        for child in children:
            yield from self._iter_leaves(child)

    def find_node(self, span: Span | None) -> Value | None:
        """Return the outermost node that is written at `span`, if any."""
        return self._nodes_by_span.get(span)

    def get_parent(self, node: Value) -> Value | None:
        """Return the collection in which `node` is written, or None for the root of a document."""
        return self._parents_by_id[id(node)]

    @cached_property
    def _nodes_by_span(self) -> dict[Span | None, Value]:
        return {node.error_span: node for node, _ in reversed(list(self._iter_nodes()))}

    @cached_property
    def _parents_by_id(self) -> dict[int, Value | None]:
        return {id(node): parent for node, parent in self._iter_nodes()}

    def _iter_nodes(self) -> Iterator[tuple[Value, Value | None]]:
        """Yield each written node with its parent, in pre-order."""
        stack: list[tuple[Value, Value | None]] = [(root, None) for root in reversed(self.roots)]
        while stack:
            node, parent = stack.pop()
            yield node, parent
            if isinstance(node.data, (dict, list)):
                stack += [(child, node) for child in reversed(list_children(node))]
