"""Builds value trees with source spans from libyaml's event stream.

Engines differ in how they type scalars and apply the merge key `<<`, so each one subclasses `BaseYamlReader`.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from . import limits
from .problems import ProblemCollector, quote_code
from .regex import compile_lazy_pattern
from .sources import Source
from .values import Alias, Fields, Layer, Origin, Span, Value, make_named_tuple
from .yaml_recovery import COLLECTION_AS_KEY_MESSAGE, YamlRecoveryBuffer

_QUOTED_STYLES = {"'", '"'}
#: A key that is a string in every engine. Nearly all keys match, and skip `parse_scalar` and `format_key`.
_SIMPLE_KEY = compile_lazy_pattern(r"(?!(?:true|false|null)$)[a-z][\w-]{0,98}", re.IGNORECASE | re.ASCII)


class YamlDocument(NamedTuple):
    """One document. `root` is None if it is empty. `line` is that of its `---`, or else of its first key."""

    root: Value | None
    line: int


class YamlNodeContext(NamedTuple):
    """The position of a node in its document.

    `depth` is the number of enclosing collections. `is_anchored` and `is_in_flow_map` are true if any of them has an
    anchor or is a flow map, respectively. `is_list_item` refers to the direct parent only.
    """

    layer: Layer
    depth: int = 0
    is_anchored: bool = False
    is_in_flow_map: bool = False
    is_list_item: bool = False


class BaseYamlReader(ABC):
    """Reads one file. It reports syntax errors, and returns what can be recovered around them.

    In the `read_*` methods, `event` is a node's first libyaml event. `key_event` is the event of its map key, at which
    its span starts, or `event` itself for a node without a key.
    """

    #: The map keys whose values are read by `read_special_entry`.
    special_keys: frozenset[str] = frozenset()

    def __init__(self, source: Source, collector: ProblemCollector) -> None:
        self.source = source
        self.collector = collector
        self.anchors: dict[str, Value] = {}
        self.alias_count = 0
        #: The number of nodes that aliases have copied.
        self.aliased_value_count = 0
        #: The 0-based index of the document being read.
        self.document_index = 0
        #: False once text was dropped or repaired by a guess. Further problems in the file may then be spurious.
        self.is_complete = True

    @abstractmethod
    def get_layer(self, root_key: str | None) -> Layer:
        """Return the layer of all values under `root_key`, or of the root node if `root_key` is None."""

    @abstractmethod
    def parse_scalar(self, text: str, style: str, tag: str | None, origin: Origin, context: YamlNodeContext) -> Any:
        """Return the typed data of a scalar. `style` is its quote or block indicator, and empty if it is plain."""

    @abstractmethod
    def format_key(self, key_text: str, key: Value) -> str:
        """Return the map key for a scalar whose source text is `key_text` and whose typed value is `key`."""

    @abstractmethod
    def apply_merge_key(self, fields: Fields, merged_maps: list[Value]) -> None:
        """Merge `merged_maps` into `fields`, the entries before the `<<`. Later entries overwrite the result."""

    def rewrite_text(self, text: str) -> str:
        """Return the text that libyaml parses in place of `text`, with every line and column where it was."""
        return text

    def is_last_document(self, document: YamlDocument) -> bool:
        """Return whether the engine stops reading after `document`."""
        return False

    def start_document(self) -> None:
        """Reset the per-document state. Called before each document is read."""
        self.anchors = {}

    def find_anchor(self, name: str, key: str | None) -> Value | None:
        """Return the value of the anchor `name` for an alias under the map key `key`, or None if it is undefined."""
        return self.anchors.get(name)

    def read_special_entry(self, key: str, event: Any, key_event: Any, context: YamlNodeContext) -> Value:
        """Read the value of the map entry `key`, which is one of `special_keys`."""
        return self.read_node(event, key_event, key, context)

    def read(self) -> list[YamlDocument]:
        """Return the file's documents, and append their roots to `source.documents`.

        After each syntax error, the text is repaired and parsed again. Other problems are reported from the last
        attempt only, and only if no repair was a guess.
        """
        file_collector = self.collector
        self._buffer = YamlRecoveryBuffer(self.source)
        self._buffer.text = self.rewrite_text(self._buffer.text)
        while True:
            self.collector = file_collector.create_isolated()
            self.is_complete = True
            try:
                documents = list(self._iter_documents())
                break
            except yaml.MarkedYAMLError as error:
                self._buffer.repair(error, file_collector, self._node_count)
        if self._buffer.is_complete:
            file_collector.problems += self.collector.problems
        else:
            self.is_complete = False
        self.collector = file_collector
        self.source.documents += [document.root for document in documents if document.root]
        return documents

    def _iter_documents(self) -> Iterator[YamlDocument]:
        """Parse the buffer from its start. Raise `yaml.MarkedYAMLError` at the first syntax error."""
        # Nodes are counted here and charged to the budget at the end, so a failed attempt consumes none.
        self._node_count = 0
        self._node_capacity = self.collector.budget.get_capacity(limits.VALUES)
        self._read_event = yaml.CBaseLoader(self._buffer.text).get_event
        self._has_placeholders = self._buffer.has_placeholders
        self.anchors = {}
        self.document_index = 0
        self._read_event()  # StreamStartEvent
        start_event = self._read_event()
        while isinstance(start_event, yaml.DocumentStartEvent):
            self.start_document()
            document = YamlDocument(self._read_document_root(), _get_line_number(start_event))
            self._read_event()  # DocumentEndEvent
            yield document
            limits.WORKFLOWS.check(self.document_index + 1)
            if self.is_last_document(document):
                break
            self.document_index += 1
            start_event = self._read_event()
        self.collector.budget.consume(limits.VALUES, self._node_count)

    def _read_document_root(self) -> Value | None:
        """Read the root node of the current document, or return None if the document is empty."""
        event = self._read_event()
        if isinstance(event, yaml.ScalarEvent) and not event.value and not event.style:
            return None
        return self.read_node(event, event, None, YamlNodeContext(self.get_layer(None)))

    def read_node(self, event: Any, key_event: Any, key: str | None, context: YamlNodeContext) -> Value:
        """Read the scalar, alias or collection that starts with `event`, and register its anchor."""
        self._node_count += 1
        if self._node_count > self._node_capacity:
            self.collector.budget.consume(limits.VALUES, self._node_count)  # Raises the appropriate exception.
        event_type = type(event)
        if event_type is yaml.ScalarEvent:
            # Hot path: runs once per scalar, hence `make_named_tuple`.
            span = self._build_span(key_event, event, event)
            origin = make_named_tuple(Origin, (context.layer, span, key, None, ""))
            text = self._buffer.restore_scalar(event.value) if self._has_placeholders else event.value
            data = self.parse_scalar(text, event.style, event.tag, origin, context)
            value = make_named_tuple(Value, (data, origin, (), ()))
        elif event_type is yaml.AliasEvent:
            return self._resolve_alias(event, self._build_span(key_event, event, event), key, context)
        else:
            value = self._read_collection(event, key_event, key, context)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def _build_span(self, key_event: Any, start_event: Any, end_event: Any) -> Span:
        """Convert libyaml's 0-based marks to a 1-based span in the source file."""
        key = key_event.start_mark
        start = start_event.start_mark
        end = end_event.end_mark
        path = self.source.path
        # Hot path: runs once per node, hence `make_named_tuple`.
        span = make_named_tuple(
            Span, (path, key.line + 1, key.column + 1, start.line + 1, start.column + 1, end.line + 1, end.column + 1)
        )
        return self._buffer.to_source_span(span) if self._buffer.is_repaired else span

    def _read_collection(self, event: Any, key_event: Any, key: str | None, context: YamlNodeContext) -> Value:
        """Read the list or map that `event` starts, enforcing the nesting depth limit."""
        # Hot path: runs once per list or map, hence `make_named_tuple`.
        layer, depth, is_anchored, is_in_flow_map, _ = context
        limits.DEPTH.check(depth + 1)
        is_map = type(event) is yaml.MappingStartEvent
        is_flow_style = event.flow_style is True
        is_anchored = is_anchored or event.anchor is not None
        is_in_flow_map = is_in_flow_map or (is_map and is_flow_style)
        child_context = make_named_tuple(YamlNodeContext, (layer, depth + 1, is_anchored, is_in_flow_map, not is_map))
        data, last_child, end_event = self._read_map(child_context) if is_map else self._read_list(child_context)
        span = self._build_span(key_event, event, end_event)
        if last_child and not is_flow_style and (last_child_span := last_child.error_span):
            # The end event of a block collection is at the next key, so replace `end_line` and `end_column`.
            span = make_named_tuple(Span, span[:-2] + last_child_span[-2:])
        origin = make_named_tuple(Origin, (layer, span, key, None, ""))
        return make_named_tuple(Value, (data, origin, (), ()))

    def _read_list(self, context: YamlNodeContext) -> tuple[Any, Value | None, Any]:
        """Read to the end of a list. Return its items, the last item and the end event."""
        items = []
        event = self._read_event()
        while type(event) is not yaml.SequenceEndEvent:
            items.append(self.read_node(event, event, None, context))
            event = self._read_event()
        last_item = items[-1] if items else None
        return items, last_item, event

    def _read_map(self, context: YamlNodeContext) -> tuple[Any, Value | None, Any]:
        """Read to the end of a map. Return its fields, the value of its last entry and the end event."""
        fields: Fields = {}
        key_events: dict[str, Any] = {}
        value = None
        is_root = context.depth == 1
        event = self._read_event()
        while type(event) is not yaml.MappingEndEvent:
            key = _match_simple_key(event.value) if type(event) is yaml.ScalarEvent and not event.anchor else ""
            key, is_merge_key = (key, False) if key else self._read_key(event, context)
            entry_context = context._replace(layer=self.get_layer(key)) if is_root else context
            if key in self.special_keys:
                value = self.read_special_entry(key, self._read_event(), event, entry_context)
            else:
                value = self.read_node(self._read_event(), event, key, entry_context)
            if key in key_events:
                previous_line = _get_line_number(key_events[key]) + self.source.line_offset
                message = f"{quote_code(key)} is written twice in this map, here and on line {previous_line}."
                self.collector.add_error("duplicate-key", value, message, "Remove one of them.")
            key_events[key] = event
            if is_merge_key:
                self.apply_merge_key(fields, self._collect_merged_maps(value, context))
            else:
                fields[key] = value
            event = self._read_event()
        return fields, value, event

    def _read_key(self, event: Any, context: YamlNodeContext) -> tuple[str, bool]:
        """Return a map key, and whether it is the merge key. Raise `yaml.MarkedYAMLError` if it is a collection."""
        is_scalar = type(event) is yaml.ScalarEvent
        key = self.read_node(event, event, None, context._replace(is_list_item=False))
        if isinstance(key.data, (list, dict)):
            raise yaml.MarkedYAMLError(problem=COLLECTION_AS_KEY_MESSAGE, problem_mark=event.start_mark)
        key_text = self._buffer.restore_scalar(event.value) if is_scalar else str(key.data)
        limits.NAME_LENGTH.check(len(key_text))
        is_merge_key = is_scalar and key_text == "<<" and event.style not in _QUOTED_STYLES
        return self.format_key(key_text, key), is_merge_key

    def _collect_merged_maps(self, value: Value, context: YamlNodeContext) -> list[Value]:
        """Return the maps in `value`, the value of a `<<`. At the root, each field gets the layer of its key."""
        merged_maps = value.items if isinstance(value.data, list) else [value]
        if self.is_complete and not all(isinstance(merged_map.data, dict) for merged_map in merged_maps):
            self.collector.add_error(
                "syntax", value, "`<<` takes a map or a list of maps.", "Point the alias at a map."
            )
        if context.depth > 1:
            return merged_maps
        return [self._assign_root_layers(merged_map) for merged_map in merged_maps]

    def _assign_root_layers(self, root_map: Value) -> Value:
        fields = {key: with_layer(value, self.get_layer(key)) for key, value in root_map.fields.items()}
        return root_map.with_data(fields)

    def _resolve_alias(self, event: Any, span: Span, key: str | None, context: YamlNodeContext) -> Value:
        """Return a copy of the anchored value. If the anchor is undefined, report it and return a null value."""
        self.alias_count += 1
        name = self._buffer.restore_anchor_name(event.anchor)
        anchored_value = self.find_anchor(event.anchor, key)
        if anchored_value is None:
            message = f"No anchor {quote_code('&' + name)} is defined before this alias in the same document."
            default_hint = "Define the anchor first, or quote the value if it is a string."
            hint = self.collector.suggest(name, self.anchors, default_hint)
            self.collector.add_error("unknown-alias", span, message, hint)
            return Value(None, Origin(context.layer, span, key))
        # Charging first rejects an exponential expansion without building its last and largest copy.
        value_count, character_count = anchored_value.measure_size()
        self.aliased_value_count += value_count
        self.collector.budget.consume(limits.ALIASED_VALUES, value_count)
        self.collector.budget.consume(limits.EFFECTIVE_TEXT, character_count)
        indirect_alias = Alias(name, span, is_direct=False)
        copy = _copy_aliased_value(anchored_value, context.layer, indirect_alias, context.depth)
        return copy._replace(origin=copy.origin._replace(key=key, alias=Alias(name, span, is_direct=True)))


def _copy_aliased_value(value: Value, layer: Layer, alias: Alias, depth: int) -> Value:
    """Return a deep copy of `value`, at the nesting level `depth`, with `layer` and `alias` in every origin."""
    limits.DEPTH.check(depth)
    data = value.data
    if isinstance(data, dict):
        data = {key: _copy_aliased_value(item, layer, alias, depth + 1) for key, item in data.items()}
    elif isinstance(data, list):
        data = [_copy_aliased_value(item, layer, alias, depth + 1) for item in data]
    origin = make_named_tuple(Origin, (layer, value.origin.span, value.origin.key, alias, ""))
    return make_named_tuple(Value, (data, origin, (), ()))


@lru_cache(maxsize=1024)
def _match_simple_key(text: str) -> str:
    """Return `text` if it matches `_SIMPLE_KEY`, otherwise an empty string.

    Hot path: runs once per key. The cache skips the match, and makes equal keys share one string object.
    """
    return text if _SIMPLE_KEY.fullmatch(text) else ""


def _get_line_number(event: Any) -> int:
    """Return the 1-based line on which `event` starts."""
    return int(event.start_mark.line) + 1


def with_layer(value: Value, layer: Layer) -> Value:
    """Return a deep copy of `value` with `layer` in the origin of every node."""
    data = value.data
    if isinstance(data, dict):
        data = {key: with_layer(item, layer) for key, item in data.items()}
    elif isinstance(data, list):
        data = [with_layer(item, layer) for item in data]
    return value._replace(data=data, origin=value.origin._replace(layer=layer))
