"""Builds the text edits that rename, remove, add and move the nodes of a YAML or JSON file.

An edit keeps the style of the text around it. It is not guaranteed to be correct for every YAML construct, because
every fix is verified afterwards.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from daglens.resolver.fixes import TextEdit, apply_edits
from daglens.resolver.values import Value

from ..lint.snippets import format_block_snippet, format_flow_yaml
from .source_text import SourceText, list_children

_KEY_OR_WORD = re.compile(r"""["']?([\w.-]*)""")
_FLOW_SEPARATOR = re.compile(r"\s*,\s*")
_WHITESPACE = re.compile(r"\s*")
_STRIPPING_HEADER = re.compile(r"[|>]\d?(-)")


def shift_lines(text: str, column_count: int) -> str:
    """Return `text` with each non-empty line but the first indented by `column_count`, which may be negative."""
    if column_count < 0:
        return re.sub(rf"\n {{1,{-column_count}}}", "\n", text)
    return re.sub(r"\n(?=[^\n])", "\n" + " " * column_count, text)


class YamlEditor(SourceText):
    """Returns edits of one file. It does not modify `text`."""

    def replace_range(self, start: int, end: int, text: str = "") -> TextEdit:
        """Return the edit that replaces `start:end` with `text`."""
        return TextEdit(self.source.path, start, end, text)

    def rename_key(self, node: Value, key: str) -> TextEdit:
        """Return the edit that changes the key of `node` to `key`, inside its quotes if it has any."""
        return self._replace_word(self.get_range(node).start, key)

    def replace_name(self, node: Value, name: str) -> TextEdit:
        """Return the edit that changes the one-word value of `node` to `name`, inside its quotes if it has any."""
        _, value_start, end = self.get_range(node)
        if node.origin.alias or self.text[value_start:end].strip("\"'") != node.text:
            return self.replace_range(value_start, end, self.format_flow(name))
        return self._replace_word(value_start, name)

    def _replace_word(self, offset: int, word: str) -> TextEdit:
        match = _KEY_OR_WORD.match(self.text, offset)
        assert match
        return self.replace_range(*match.span(1), word)

    def format_flow(self, data: Any) -> str:
        """Return `data` on one line, as JSON in a JSON file."""
        return json.dumps(data, ensure_ascii=False) if self.is_json else format_flow_yaml(data)

    def format_entries(self, data: Mapping[str, Any], sibling: Value, *, is_flow: bool) -> str:
        """Return `data` as map entries at the indentation of `sibling`, starting at the first key."""
        if is_flow:
            return self.format_flow(dict(data))[1:-1]
        return shift_lines(format_block_snippet(dict(data)), self.get_indent(sibling))

    def get_separator(self, sibling: Value, *, is_flow: bool) -> str:
        """Return the text between two entries of the collection that contains `sibling`."""
        if not is_flow:
            return "\n" + " " * self.get_indent(sibling)
        prefix = self.get_line_prefix(self.get_range(sibling).start)
        return ", " if prefix.strip() else f",\n{prefix}"

    def insert_before(self, parent: Value, sibling: Value, data: Mapping[str, Any]) -> TextEdit:
        """Return the edit that adds `data` to the map `parent`, above `sibling` and the comments that precede it."""
        is_flow = self.is_flow(parent)
        start = self.get_range(sibling).start
        if not is_flow and sibling is not list_children(parent)[0]:
            start = self._find_comment_start(sibling)
        entries = self.format_entries(data, sibling, is_flow=is_flow)
        return self.replace_range(start, start, entries + self.get_separator(sibling, is_flow=is_flow))

    def append_entries(self, parent: Value, data: Mapping[str, Any]) -> list[TextEdit]:
        """Return the edits that add `data` to the end of `parent`: a map, an alias of one, or null."""
        if self._is_block_collection(parent):
            last_child = list_children(parent)[-1]
            return [self.append_lines(parent, self.format_entries(data, last_child, is_flow=False))]
        return [self._append_flow_text(parent, self.format_flow(dict(data))[1:-1])]

    def append_items(self, parent: Value, items: Sequence[Any]) -> list[TextEdit]:
        """Return the edits that add `items` to the non-empty list `parent`. A reader may have made it from a map."""
        last_item = parent.items[-1]
        start, _, end = self.get_range(last_item)
        prefix = self.get_line_prefix(start)
        if self.get_value_text(parent).startswith("["):
            return [self.replace_range(end, end, f", {self.format_flow(list(items))[1:-1]}")]
        if not prefix.rstrip().endswith("-"):
            maps = [item for item in items if isinstance(item, dict)]
            return self.append_entries(parent, {key: data for item in maps for key, data in item.items()})
        texts = [
            self.format_entries(item, last_item, is_flow=False) if isinstance(item, dict) else self.format_flow(item)
            for item in items
        ]
        offset = self.find_line_end(end)
        return [self.replace_range(offset, offset, "".join(f"\n{prefix}{text}" for text in texts))]

    def append_lines(self, parent: Value, text: str) -> TextEdit:
        """Return the edit that adds `text`, which starts at a key, below the last entry of the block map `parent`."""
        offset = self.find_line_end(self.get_range(parent).end)
        return self.replace_range(offset, offset, self.get_separator(list_children(parent)[-1], is_flow=False) + text)

    def _is_block_collection(self, node: Value) -> bool:
        return bool(list_children(node)) and not self.is_flow(node)

    def _append_flow_text(self, parent: Value, text: str) -> TextEdit:
        """Return the edit that adds the flow entries `text` to `parent`: a flow map, an alias of a map, or null."""
        _, value_start, end = self.get_range(parent)
        if children := list_children(parent):
            offset = self.get_range(children[-1]).end
            return self.replace_range(offset, offset, self.get_separator(children[-1], is_flow=True) + text)
        if parent.origin.alias:
            text = f"<<: {self.text[value_start:end]}, {text}"
        padding = " " if value_start == end else ""
        return self.replace_range(value_start, end, f"{padding}{{{text}}}")

    def remove_nodes(self, parent: Value, nodes: Sequence[Value]) -> list[TextEdit]:
        """Return the edits that remove `nodes` from the collection `parent`. Their comments stay."""
        if self.is_flow(parent):
            return self._remove_flow_nodes(nodes)
        edits = []
        for node in nodes:
            start, _, end = self.get_range(node)
            prefix = self.get_line_prefix(start)
            if isinstance(parent.data, list) and prefix.rstrip().endswith("-"):
                start -= len(prefix) - prefix.rindex("-")
            separator = "\n" + " " * len(self.get_line_prefix(start))
            edits.append(self.replace_range(start, self.find_line_end(end), separator.join(self.list_comments(node))))
        return self._remove_emptied_lines(edits)

    def _remove_emptied_lines(self, edits: list[TextEdit]) -> list[TextEdit]:
        """Extend each of `edits` that deletes the rest of a line, so that it leaves no blank line or lone dash."""
        extended_edits: list[TextEdit] = []
        for edit in sorted(edits):
            prefix = self.get_line_prefix(edit.start)
            follows_dash = bool(prefix.strip()) or (bool(extended_edits) and extended_edits[-1].end == edit.start)
            if edit.text:
                extended_edits.append(edit)
            elif follows_dash:  # The next entry moves up to the dash.
                extended_edits.append(edit._replace(end=self._skip(_WHITESPACE, edit.end)))
            elif edit.start == len(prefix) or edit.end == len(self.text):  # The first or the last line.
                end = min(edit.end + 1, len(self.text))
                extended_edits.append(edit._replace(start=edit.start - len(prefix), end=end))
            else:
                extended_edits.append(edit._replace(start=edit.start - len(prefix) - 1))
        return extended_edits

    def _remove_flow_nodes(self, nodes: Sequence[Value]) -> list[TextEdit]:
        """Remove each of `nodes` with the comma after it, or the last entry with the comma before it."""
        edits: list[TextEdit] = []
        for node in sorted(nodes, key=self.get_range):
            start, _, end = self.get_range(node)
            separator_end = self._skip(_FLOW_SEPARATOR, end)
            if edits and edits[-1].end == start:
                start = edits.pop().start
            if separator_end == end:
                comma_index = self.text.rfind(",", 0, start)
                if self._skip(_FLOW_SEPARATOR, max(comma_index, 0)) == start:
                    start = comma_index
            inner_comments = [comment for comment in self.list_comments(node) if comment in self.text[start:end]]
            indent = " " * self.get_indent(node)
            comments = "".join(f" {comment}\n{indent}" for comment in inner_comments)
            edits.append(self.replace_range(start, separator_end, comments))
        return edits

    def _skip(self, pattern: re.Pattern[str], offset: int) -> int:
        """Return the end of the match of `pattern` at `offset`, or `offset` if there is none."""
        match = pattern.match(self.text, offset)
        return match.end() if match else offset

    def _find_comment_start(self, node: Value) -> int:
        """Return the offset of the first comment line directly above `node` at its indentation, or that of `node`."""
        start = self.get_range(node).start
        prefix = self.get_line_prefix(start)
        while not prefix.strip() and start > len(prefix):
            previous_start = self.find_line_start(start - len(prefix) - 1)
            if not self.text.startswith(f"{prefix}#", previous_start):
                break
            start = previous_start + len(prefix)
        return start

    def move_into(self, parent: Value, nodes_by_key: Mapping[str, Value], target: Value) -> list[TextEdit]:
        """Return the edits that move entries of the map `parent` to the end of its entry `target`, under new keys."""
        if not self._is_block_collection(target):
            entries = [self._format_flow_entry(key, node, parent) for key, node in nodes_by_key.items()]
            removals = self.remove_nodes(parent, list(nodes_by_key.values()))
            return [self._append_flow_text(target, ", ".join(entries)), *removals]
        indent = self.get_indent(list_children(target)[-1])
        cuts = [self._cut_entry(node, self._find_comment_start(node)) for node in nodes_by_key.values()]
        text = self._join_cut_entries(nodes_by_key, cuts, indent)
        return [self.append_lines(target, text), *self._remove_emptied_lines(cuts)]

    def nest_entries(
        self, parent: Value, nodes_by_key: Mapping[str, Value], key: str, preceding_data: Mapping[str, Any]
    ) -> list[TextEdit]:
        """Return the edits that move entries of `parent`, under new keys, into a new map at `key`.

        That map takes the position of the first of them, after the new entries `preceding_data`.
        """
        first_node, *other_nodes = nodes_by_key.values()
        is_flow = self.is_flow(parent)
        start, _, end = self.get_range(first_node)
        header = f"{self.format_flow(key)}:"
        if preceding_data:
            preceding_text = self.format_entries(preceding_data, first_node, is_flow=is_flow)
            header = preceding_text + self.get_separator(first_node, is_flow=is_flow) + header
        if is_flow:
            entries = ", ".join(self._format_flow_entry(name, node, parent) for name, node in nodes_by_key.items())
            return [self.replace_range(start, end, f"{header} {{{entries}}}"), *self._remove_flow_nodes(other_nodes)]
        indent = self.get_indent(first_node) + self.indent_width
        cuts = [self._cut_entry(first_node, start)]
        cuts += [self._cut_entry(node, self._find_comment_start(node)) for node in other_nodes]
        text = f"{header}\n{' ' * indent}{self._join_cut_entries(nodes_by_key, cuts, indent)}"
        return [cuts[0]._replace(text=text), *self._remove_emptied_lines(cuts[1:])]

    def _cut_entry(self, node: Value, start: int) -> TextEdit:
        return self.replace_range(start, self.find_line_end(self.get_range(node).end))

    def _join_cut_entries(self, nodes_by_key: Mapping[str, Value], cuts: Sequence[TextEdit], indent: int) -> str:
        """Return the text that `cuts` delete, with the keys of `nodes_by_key`, at the column `indent`."""
        entries = []
        for (key, node), cut in zip(nodes_by_key.items(), cuts, strict=True):
            text = apply_edits(self.text[cut.start : cut.end], [self.rename_key(node, key)], cut.start)
            entries.append(shift_lines(text, indent - self.get_indent(node)))
        return f"\n{' ' * indent}".join(entries)

    def _format_flow_entry(self, key: str, node: Value, parent: Value) -> str:
        """Return the entry `node` of `parent` for a flow map, as it is written if that is valid there."""
        text = self.get_value_text(node)
        if not (self.is_flow(parent) or (text.startswith(tuple("\"'*[{")) and "\n" not in text)):
            text = self.format_flow(node.to_python())
        return f"{self.format_flow(key)}: {text}"

    def unwrap_entry(self, parent: Value, node: Value) -> list[TextEdit]:
        """Return the edits that replace the map `node` in `parent` with its own entries."""
        children = list_children(node)
        start, _, end = self.get_range(node)
        if not children:
            return [self.replace_range(start, end, self.format_entries(node.to_python(), node, is_flow=False))]
        first_start, last_end = self.get_range(children[0]).start, self.get_range(children[-1]).end
        if self.is_flow(node):
            separator = self.get_separator(node, is_flow=self.is_flow(parent))
            entries = [self.text[self.get_range(child).start : self.get_range(child).end] for child in children]
            return [self.replace_range(start, end, separator.join(entries))]
        header_end = self.text.index(":", start) + 1
        body_start = min(self._skip(_WHITESPACE, header_end), first_start)
        body = shift_lines(self.text[body_start:last_end], self.get_indent(node) - self.get_indent(children[0]))
        return [self.replace_range(start, end, body)]

    def wrap_item(self, parent: Value, node: Value, key: str) -> list[TextEdit]:
        """Return the edits that turn the scalar item `node` of the list `parent` into a map with the one `key`."""
        start, _, end = self.get_range(node)
        entry = f"{self.format_flow(key)}: {self.text[start:end]}"
        return [self.replace_range(start, end, f"{{{entry}}}" if self.is_flow(parent) else shift_lines(entry, 2))]

    def append_newline(self, parent: Value, node: Value) -> list[TextEdit]:
        """Return the edits that add a line break to the one-line string `node`, an entry of the map `parent`."""
        _, value_start, end = self.get_range(node)
        text = self.text[value_start:end]
        if header := _STRIPPING_HEADER.match(self.text, value_start):
            return [self.replace_range(*header.span(1))]
        if text.startswith('"'):
            return [self.replace_range(end - 1, end - 1, r"\n")]
        if self.is_flow(parent):
            return [self.replace_range(value_start, end, self.format_flow(f"{node.text}\n"))]
        line_end = self.find_line_end(end)
        indent = " " * (self.get_indent(node) + self.indent_width)
        final_newline = "\n" if line_end == len(self.text) else ""
        block = f"|{self.text[end:line_end]}\n{indent}{node.text.strip()}{final_newline}"
        return [self.replace_range(value_start, line_end, block)]
