"""Immutable value trees in which every node records its origin and the values that it overrode."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Any, NamedTuple

#: `make_named_tuple(Span, (...))` builds a named tuple in half the time of `Span(...)`. It applies no defaults and
#: checks nothing, so pass every field. Use it only on hot paths that run once per node, as in the readers and masker.
make_named_tuple = tuple.__new__


class Layer(StrEnum):
    """The kind of source that a value comes from.

    `BUILT_IN` to `CALL_SITE` are in ascending order of precedence. `WORKFLOW` (a root setting that reaches a step)
    and `ENGINE` (a value that the engine adds) are outside that order.
    """

    BUILT_IN = "built-in"
    BASE = "base"
    DEFAULTS = "defaults"
    TEMPLATE = "template"
    CALL_SITE = "call-site"
    WORKFLOW = "workflow"
    ENGINE = "engine"


class EmbeddedPath(str):
    """The path of a source whose text is inside other files."""

    #: The file and line that precede the text, then those of each of its lines.
    host_locations: tuple[tuple[str, int], ...]


def get_host_location(path: str, line: int) -> tuple[str, int]:
    """Return the file and the line that have `line` of the source `path`."""
    if not isinstance(path, EmbeddedPath):
        return path, line
    return path.host_locations[min(line, len(path.host_locations) - 1)]


def get_host_path(path: str) -> str:
    """Return the file in which the text of the source `path` starts."""
    return get_host_location(path, 1)[0]


class Span(NamedTuple):
    """The source range of a map entry or a list item. Lines and columns are 1-based, and the end is exclusive.

    `line` and `column` locate the key, if there is one. `value_line` and `value_column` locate the value.
    """

    file: str
    line: int
    column: int
    value_line: int
    value_column: int
    end_line: int
    end_column: int

    @classmethod
    def from_position(cls, file: str, line: int = 1, column: int = 1) -> Span:
        """Return an empty span at `line` and `column`."""
        return cls(file, line, column, line, column, line, column)

    def contains(self, other: Span) -> bool:
        """Return whether `other` starts inside this span or exactly at its end."""
        start = (other.line, other.column)
        return self.file == other.file and (self.line, self.column) <= start <= (self.end_line, self.end_column)

    def __str__(self) -> str:
        file, line = get_host_location(self.file, self.line)
        return f"{file}:{line}"


class Alias(NamedTuple):
    """The YAML alias `*name` that copied a value. `is_direct` is false for descendants of the aliased node."""

    name: str
    span: Span
    is_direct: bool


class Origin(NamedTuple):
    """Where a value is defined. `key` is the spelling in the file, and `note` explains what `span` does not show."""

    layer: Layer
    span: Span | None = None
    key: str | None = None
    alias: Alias | None = None
    note: str = ""


class Override(NamedTuple):
    """An overridden value. `rule` describes, for the user, the precedence rule that applied."""

    value: Value
    rule: str


class TextFragment(NamedTuple):
    """A substring of an assembled string, and the `inputs` that it was computed from. A literal has no inputs."""

    text: str
    inputs: tuple[Value, ...] = ()


class Value(NamedTuple):
    """A node of a value tree, with its origin.

    `data` is None, a bool, a number, a string, a list of values or a dict of values, and is never mutated.
    `overrides` lists the values that this one overrode, nearest first. `fragments` partitions a string that was
    assembled from inputs. `text`, `items` and `fields` are empty for data of another type, so rules can run on a
    value that failed validation.
    """

    data: Any
    origin: Origin
    overrides: tuple[Override, ...] = ()
    fragments: tuple[TextFragment, ...] = ()

    @property
    def text(self) -> str:
        """`data` if it is a string, otherwise an empty string."""
        return self.data if isinstance(self.data, str) else ""

    @property
    def items(self) -> list[Value]:
        """`data` if it is a list, otherwise an empty list."""
        return self.data if isinstance(self.data, list) else []

    @property
    def fields(self) -> dict[str, Value]:
        """`data` if it is a map, otherwise an empty dict."""
        return self.data if isinstance(self.data, dict) else {}

    @property
    def is_leaf(self) -> bool:
        """True for a scalar, an empty list and an empty map."""
        return not (self.data and isinstance(self.data, (list, dict)))

    @property
    def error_span(self) -> Span | None:
        """The span at which to report a problem: that of the direct alias, if any, otherwise that of the origin."""
        alias = self.origin.alias
        return alias.span if alias and alias.is_direct else self.origin.span

    def get(self, *path: str) -> Value:
        """Return the descendant at the map keys `path`, or `ABSENT` if there is none."""
        value = self
        for key in path:
            value = value.data.get(key, ABSENT) if isinstance(value.data, dict) else ABSENT
        return value

    def with_data(self, data: Any) -> Value:
        """Return a copy with `data` replaced. Keeps `origin` and `overrides`; drops `fragments`."""
        return make_named_tuple(Value, (data, self.origin, self.overrides, ()))

    def derive_child(self, data: Any) -> Value:
        """Return a value for `data`, as an entry of the list or map that this value is normalized to.

        Keeps `origin` and drops `overrides`. Keeps `fragments` only if `data` is this value's own data.
        """
        fragments = self.fragments if data is self.data else ()
        return make_named_tuple(Value, (data, self.origin, (), fragments))

    def with_note(self, note: str) -> Value:
        """Return a copy with `origin.note` replaced."""
        return self._replace(origin=self.origin._replace(note=note))

    def slice_text(self, start: int, end: int) -> Value:
        """Return a copy with `text[start:end]` as its data, and `fragments` clipped to that range."""
        fragments = []
        offset = 0
        for fragment in self.fragments:
            clipped_text = fragment.text[max(start - offset, 0) : max(end - offset, 0)]
            if clipped_text:
                fragments.append(TextFragment(clipped_text, fragment.inputs))
            offset += len(fragment.text)
        return Value(self.text[start:end], self.origin, self.overrides, tuple(fragments))

    def with_derived_text(self, text: str) -> Value:
        """Return a copy with `text` as its data, as one fragment that depends on all of this value's inputs."""
        inputs = tuple(input_value for fragment in self.fragments for input_value in fragment.inputs)
        fragments = (TextFragment(text, inputs),) if inputs else ()
        return Value(text, self.origin, self.overrides, fragments)

    def strip_text(self) -> Value:
        """Return a copy without leading and trailing whitespace, or this value if there is none to remove."""
        text = self.data
        if not isinstance(text, str) or text.strip() == text:
            return self
        start = len(text) - len(text.lstrip())
        return self.slice_text(start, start + len(text.strip()))

    def to_python(self) -> Any:
        """Return the data as plain Python objects, without origins."""
        data = self.data
        if isinstance(data, dict):
            return {key: value.to_python() for key, value in data.items()}
        if isinstance(data, list):
            return [item.to_python() for item in data]
        return data

    def measure_size(self) -> tuple[int, int]:
        """Return the numbers of nodes and of characters in this tree, including keys and overridden values."""
        nodes = [self]
        character_count = 0
        for data, origin, overrides, _ in nodes:  # The loop appends to the list that it iterates over.
            character_count += len(origin.key or "")
            if isinstance(data, str):
                character_count += len(data)
            elif isinstance(data, (list, dict)):
                nodes += data.values() if isinstance(data, dict) else data
            if overrides:
                nodes += [override.value for override in overrides]
        return len(nodes), character_count

    def walk(self) -> Iterator[Value]:
        """Yield this value and its descendants in pre-order. Overridden values are not included."""
        stack = [self]
        while stack:
            value = stack.pop()
            yield value
            if isinstance(value.data, dict):
                stack.extend(reversed(value.data.values()))
            elif isinstance(value.data, list):
                stack.extend(reversed(value.data))


Fields = dict[str, Value]

#: The result of looking up a missing key. Compare with `is` to tell it from an explicit null.
ABSENT = Value(None, Origin(Layer.BUILT_IN))


def get_value_at(fields: Fields, key: str, *path: str) -> Value:
    """Return the descendant of `fields[key]` at the map keys `path`, or `ABSENT` if there is none."""
    value = fields.get(key, ABSENT)
    return value.get(*path) if path else value


def from_python(data: Any, origin: Origin) -> Value:
    """Convert plain Python `data` to a value tree in which every node has `origin`."""
    if isinstance(data, dict):
        return Value({key: from_python(item, origin) for key, item in data.items()}, origin)
    if isinstance(data, list):
        return Value([from_python(item, origin) for item in data], origin)
    return Value(data, origin)


def make_built_in_value(data: Any, note: str = "") -> Value:
    """Return `data` as a built-in default: the value that applies if no file sets the key."""
    return from_python(data, Origin(Layer.BUILT_IN, note=note))


def make_engine_value(data: Any, note: str = "") -> Value:
    """Return `data` as a value that the engine adds itself."""
    return from_python(data, Origin(Layer.ENGINE, note=note))


def join_fragments(fragments: Iterable[TextFragment], origin: Origin) -> Value:
    """Concatenate `fragments` into a string value. It keeps the non-empty ones only if any of them has inputs."""
    non_empty_fragments = [fragment for fragment in fragments if fragment.text]
    texts, inputs = zip(*non_empty_fragments, strict=True) if non_empty_fragments else ((), ())
    return Value("".join(texts), origin, (), tuple(non_empty_fragments) if any(inputs) else ())
