"""Split a masked value, and the values that it overrode, into the lines of one panel setting."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from daglens.resolver.explanation import ReferenceFinder, RuntimeReference, find_no_references
from daglens.resolver.secrets import MASK
from daglens.resolver.secrets.key_rules import get_scalar_text
from daglens.resolver.text_format import escape_controls, format_scalar
from daglens.resolver.values import Layer, Origin, Override, Span, Value, make_named_tuple

from .location_ids import compute_location_id

#: A longer `Origin.note` is shown below the value instead of beside it.
_MAX_ANNOTATION_NOTE_LENGTH = 18
_MAX_REFERENCES_PER_STRING = 500
_MAX_INLINE_LIST_LENGTH = 60
_LIST_ITEM_LABEL = "- "


class PanelSegment(NamedTuple):
    """A substring of a value.

    `input_origin` is set if a template took it from an input, and `reference` if it is substituted at run time.
    """

    text: str
    input_origin: Origin | None = None
    reference: RuntimeReference | None = None


class PanelLine(NamedTuple):
    """One line of a setting, indented by `depth`. `label` is a key with its colon, a list item's dash, both, or "".

    `origin` is None if the line has no value of its own, or the line above shows the same layer and file.
    `annotation` is a few words beside the value. `origin_note` says how the value was inherited, and `rule` why it is
    overridden; each is set only on the last of the consecutive lines that it applies to.
    """

    depth: int
    label: str
    segments: tuple[PanelSegment, ...]
    origin: Origin | None
    annotation: str = ""
    origin_note: str = ""
    is_overridden: bool = False
    is_code: bool = False
    rule: str = ""
    #: The span of the text, number or inline list on this line, if it has one from a file.
    value_span: Span | None = None

    @property
    def value_id(self) -> str:
        """The id by which the owner masks or unmasks the value, or "" if the line has no `value_span`."""
        return compute_location_id(self.value_span) if self.value_span else ""

    @property
    def whole_value_action(self) -> str:
        """The action of one click: "unmask" for an entirely masked value, "mask" for one visible word, else none."""
        text = self.value_text
        if text == MASK:
            return "unmask"
        return "mask" if MASK not in text and len(text.split()) == 1 else ""

    @property
    def is_partly_hidden(self) -> bool:
        """True if the value contains a mask."""
        return MASK in self.value_text

    @property
    def value_text(self) -> str:
        """The text of all segments, without the label."""
        segments = self.segments
        return segments[0].text if len(segments) == 1 else "".join([segment.text for segment in segments])

    @property
    def text(self) -> str:
        """The label and the value."""
        return self.label + self.value_text

    @property
    def origin_sentence(self) -> str:
        """`origin_note` with a capital and a full stop, or "" if there is none."""
        if not self.origin_note:
            return ""
        return f"{self.origin_note[0].upper()}{self.origin_note[1:]}."


def build_panel_lines(value: Value, find_references: ReferenceFinder, *, is_code: bool) -> list[PanelLine]:
    """Return the lines of the masked `value`. With `is_code`, its scalars are code blocks."""
    line_builder = _LineBuilder(find_references, is_code)
    line_builder.add_value(value, "", 0)
    lines = line_builder.lines
    if len(lines) > 1:
        _remove_repeated_origins(lines)
    return lines


def collect_references(find_references: ReferenceFinder, text: str) -> list[RuntimeReference]:
    """Return the run-time references in `text`, up to a limit."""
    if find_references is find_no_references:
        return []
    return list(islice(find_references(text), _MAX_REFERENCES_PER_STRING))


def join_notes(*notes: str) -> str:
    """Return the non-empty `notes`, separated by middle dots."""
    return " · ".join(filter(None, notes))


class _LineBuilder:
    """Collects the `lines` of one setting, each with its origin."""

    def __init__(self, find_references: ReferenceFinder, is_code: bool) -> None:
        self._find_references = find_references
        self._is_code = is_code
        self.lines: list[PanelLine] = []

    def add_value(self, value: Value, label: str, depth: int) -> None:
        """Add the lines of `value`, then those of each value that it overrode."""
        self._add_data(value, label, depth)
        if value.overrides:
            self._add_overrides(value.overrides, label, depth)

    def _add_overrides(self, overrides: tuple[Override, ...], label: str, depth: int) -> None:
        lines = self.lines
        for index, override in enumerate(overrides):
            start_index = len(lines)
            self._add_data(override.value, label, depth)
            lines[start_index:] = [line._replace(is_overridden=True) for line in lines[start_index:]]
            is_last_with_rule = index + 1 == len(overrides) or overrides[index + 1].rule != override.rule
            if is_last_with_rule:
                lines[-1] = lines[-1]._replace(rule=override.rule)

    def _add_data(self, value: Value, label: str, depth: int) -> None:
        """Add the lines of `value.data`, in a layout similar to YAML's."""
        lines = self.lines
        if value.is_leaf:
            lines.append(self._build_leaf_line(value, label, depth))
        elif not label:  # The root of the setting. Its list items need a dash only to separate maps.
            has_map_items = any(item.fields for item in value.items)
            self._add_entries(value, depth, _LIST_ITEM_LABEL if has_map_items else "")
        elif inline_text := _format_inline_list(value.items):
            inline_value = value.derive_child(inline_text)._replace(origin=value.items[0].origin)
            lines.append(self._build_leaf_line(inline_value, label, depth)._replace(value_span=value.origin.span))
        elif label == _LIST_ITEM_LABEL and value.fields:  # A map in a list starts on the line of its dash.
            index = len(lines)
            self._add_entries(value, depth + 1, _LIST_ITEM_LABEL)
            lines[index] = lines[index]._replace(depth=depth, label=_LIST_ITEM_LABEL + lines[index].label)
        else:
            lines.append(PanelLine(depth, label, segments=(), origin=None))
            self._add_entries(value, depth + 1, _LIST_ITEM_LABEL)

    def _add_entries(self, value: Value, depth: int, item_label: str) -> None:
        """Add the lines of each entry of the non-empty map or list `value`."""
        if isinstance(value.data, list):
            for item in value.data:
                self.add_value(item, item_label, depth)
            return
        lines, index = self.lines, len(self.lines)
        for key, child in value.fields.items():
            self.add_value(child, f"{escape_controls(key)}: ", depth)
        if value.origin.key and _has_same_layer_and_file(lines[index].origin, value.origin):
            lines[index] = lines[index]._replace(origin=value.origin)  # A map is cited by the line of its own key.

    def _build_leaf_line(self, value: Value, label: str, depth: int) -> PanelLine:
        """Return the line of a scalar or an empty collection."""
        data, origin, _, fragments = value
        text = data if type(data) is str else _format_leaf(value)
        value_span = origin.span if get_scalar_text(value) else None
        references = collect_references(self._find_references, data) if isinstance(data, str) else []
        needs_markup = references or origin.note or origin.alias or fragments or MASK in text or "\n" in text
        if text and not needs_markup:  # Hot path: most values are plain text, hence `make_named_tuple`.
            segment = make_named_tuple(PanelSegment, (escape_controls(text), None, None))
            fields = depth, label, (segment,), origin, "", "", False, self._is_code, "", value_span
            return make_named_tuple(PanelLine, fields)
        return PanelLine(
            depth,
            label,
            tuple(_split_into_segments(text, value, references)),
            origin,
            annotation=_build_annotation(text, origin, has_references=bool(references)),
            origin_note=_build_origin_note(origin),
            is_code=self._is_code or "\n" in text.rstrip("\n"),
            value_span=value_span,
        )


def _format_leaf(value: Value) -> str:
    if value.data == []:
        return "[]"
    if value.data == {}:
        return "{}"
    return format_scalar(value)


def _build_annotation(text: str, origin: Origin, *, has_references: bool) -> str:
    """Return the `PanelLine.annotation` of a leaf that is displayed as `text`."""
    notes = []
    if origin.note and len(origin.note) <= _MAX_ANNOTATION_NOTE_LENGTH:
        notes.append(origin.note)
    if MASK in text:
        notes.append("masked")
    if has_references:
        notes.append("at run time")
    if not notes and not text:
        return "empty"
    return join_notes(*notes)


def _build_origin_note(origin: Origin) -> str:
    """Join the note of `origin`, if too long for an annotation, and the location of its alias, if any."""
    notes = []
    if len(origin.note) > _MAX_ANNOTATION_NOTE_LENGTH:
        notes.append(origin.note)
    if origin.alias:
        notes.append(f"through `*{origin.alias.name}` at {origin.alias.span}")
    return join_notes(*notes)


def _get_layer_and_file(origin: Origin) -> tuple[Layer, str | None]:
    return origin.layer, (origin.span.file if origin.span else None)


def _has_same_layer_and_file(origin: Origin | None, other_origin: Origin) -> bool:
    return origin is not None and _get_layer_and_file(origin) == _get_layer_and_file(other_origin)


def _format_inline_list(items: list[Value]) -> str:
    """Return `items` as `[1, 2]` if they are a few plain scalars from one source line, otherwise ""."""
    if not items or len(items) > _MAX_INLINE_LIST_LENGTH:
        return ""
    source_lines = set()
    for item in items:
        if item.items or item.fields or item.overrides or item.fragments:
            return ""
        line_number = item.origin.span.line if item.origin.span else None
        source_lines.add((_get_layer_and_file(item.origin), line_number))
    if len(source_lines) > 1:
        return ""
    text = f"[{', '.join(map(format_scalar, items))}]"
    return text if len(text) <= _MAX_INLINE_LIST_LENGTH and "\n" not in text else ""


def _remove_repeated_origins(lines: list[PanelLine]) -> None:
    """Clear the redundant `origin` and `origin_note` fields of `lines`, in place.

    Of consecutive map entries from one layer and file, only the first keeps its origin; list items and code blocks
    always keep theirs. Of consecutive lines with the same origin note, only the last keeps it.
    """
    previous_provenance = None
    for index, line in enumerate(lines):
        if line.origin is None:
            continue
        if not (line.label or line.origin_note):  # An item of a plain list.
            previous_provenance = None
            continue
        provenance = (_get_layer_and_file(line.origin), line.is_overridden, line.origin_note)
        is_map_entry = bool(line.label) and not line.label.startswith(_LIST_ITEM_LABEL)
        if is_map_entry and not line.is_code and provenance == previous_provenance:
            line = line._replace(origin=None)
        if line.origin_note and index + 1 < len(lines) and line.origin_note == lines[index + 1].origin_note:
            line = line._replace(origin_note="")
        previous_provenance = provenance if line.label and not line.rule else None
        lines[index] = line


def _split_into_segments(text: str, value: Value, references: list[RuntimeReference]) -> Iterator[PanelSegment]:
    """Split `text` wherever a fragment of `value` or a reference starts or ends. Drops one trailing newline."""
    input_origins_by_offset: dict[int, Origin | None] = {0: None}
    fragment_start = 0
    for fragment in value.fragments:
        input_origins_by_offset[fragment_start] = fragment.inputs[0].origin if fragment.inputs else None
        fragment_start += len(fragment.text)
    # If one reference starts where another ends, the start takes precedence.
    references_by_offset: dict[int, RuntimeReference | None] = {reference.end: None for reference in references}
    references_by_offset |= {reference.start: reference for reference in references}

    text_end = len(text.removesuffix("\n"))
    offsets = {*input_origins_by_offset, *references_by_offset, text_end}
    current_input_origin = None
    current_reference = None
    for start, end in pairwise(sorted(offset for offset in offsets if offset <= text_end)):
        current_input_origin = input_origins_by_offset.get(start, current_input_origin)
        current_reference = references_by_offset.get(start, current_reference)
        yield PanelSegment(escape_controls(text[start:end]), current_input_origin, current_reference)
