"""Traces a changed value to the edited lines that caused the change."""

from collections import Counter, defaultdict
from typing import NamedTuple

from daglens.resolver.diff_rules import DiffStrategy, ValueChange
from daglens.resolver.values import Layer, Span, Value, make_named_tuple

from .line_diff import LineDiff
from .model import INPUT_PREFIX, DiffSide, StepPair
from .value_diff import is_equal_value, is_override_of, is_override_pair, to_comparison_key

# Enum member lookup is slow in a hot loop.
_OLD, _NEW = DiffSide.OLD, DiffSide.NEW


class ValueEdit(NamedTuple):
    """An edit that changed `key` from `old` to `new`. `span` is in the version `side`."""

    side: DiffSide
    layer: Layer
    span: Span
    key: str
    old: Value | None
    new: Value | None
    custom_type_name: str = ""


class _Composition(NamedTuple):
    """The parts of an interpolated value: its inputs by name, and its literal text."""

    inputs: dict[str, Value]
    literals: list[str]


class EditTracer:
    """Finds the edits behind changes, and marks their lines as effective in `line_diff`."""

    def __init__(self, line_diff: LineDiff, strategy: DiffStrategy) -> None:
        self._line_diff = line_diff
        self._rules = strategy.step_rules
        self._type_and_enabled_keys = (strategy.type_key, strategy.enabled_key)

    def find_edits(self, change: ValueChange, step: StepPair | None = None) -> list[ValueEdit]:
        """Return the edits that caused `change`, if any, preferring the direct edits of its `parent_change`."""
        if change.parent_change:
            edits = self._find_direct_edits(change.parent_change)
            if edits:
                return edits
        old, new = change.old, change.new
        if step and change.field.startswith(INPUT_PREFIX):
            name, path = change.field.removeprefix(INPUT_PREFIX), change.path.removeprefix(INPUT_PREFIX)
            return self._find_edits_of_input(name, path, old, new, step)
        if old and new:
            new_parts = _split_into_parts(new)
            if new_parts.inputs:
                old_parts = _split_into_parts(old)
                if old_parts.inputs and not is_override_pair(old, new, self._rules):
                    is_rendered = step and step.step.expansions and new.origin.layer is Layer.TEMPLATE
                    return self._trace_interpolation(change, old_parts, new_parts, step if is_rendered else None)
        if (old and len(old.items) > 1) or (new and len(new.items) > 1):
            return [edit for part in self._split_by_layer(change) for edit in self._find_direct_edits(part)]
        return self._find_direct_edits(change)

    def find_type_or_enabled_edits(self, step: StepPair) -> list[ValueEdit]:
        """Return the edits that changed the type of `step`, or enabled or disabled it."""
        for change in step.own_changes:
            if change.field in self._type_and_enabled_keys:
                edits = self.find_edits(change, step)
                if edits:
                    return edits
        return []

    def find_input_edits(self, step: StepPair) -> list[ValueEdit]:
        """Return the edits to the inputs of the custom types that `step` calls."""
        input_changes = [change for change in step.own_changes if change.field.startswith(INPUT_PREFIX)]
        return [edit for change in input_changes for edit in self.find_edits(change, step)]

    def _trace_interpolation(
        self, change: ValueChange, old_parts: _Composition, new_parts: _Composition, step: StepPair | None
    ) -> list[ValueEdit]:
        """Return the edits to the template of an interpolated value and to its inputs."""
        changed_inputs = []
        for name in new_parts.inputs | old_parts.inputs:
            old, new = old_parts.inputs.get(name), new_parts.inputs.get(name)
            if not (old and new) or not is_equal_value(old, new):
                changed_inputs.append((name, old, new))
        has_same_parts = old_parts.literals == new_parts.literals and old_parts.inputs.keys() == new_parts.inputs.keys()
        # If the parts differ but the template's line was not edited, an input selected another branch.
        template_edits = [] if has_same_parts and changed_inputs else self._find_direct_edits(change)
        edits = list(template_edits)
        for name, old, new in changed_inputs:
            if not template_edits or (old and new):
                edits += self._find_edits_of_input(name, name, old, new, step)
        return edits

    def _find_edits_of_input(
        self, name: str, path: str, old: Value | None, new: Value | None, step: StepPair | None
    ) -> list[ValueEdit]:
        """Return the edits to the input `name`, each labelled with the custom type that declares it."""
        custom_type_name = _find_custom_type_name(name, step) if step else ""
        edits = self.find_edits(ValueChange(path, path, old, new))
        return [edit._replace(custom_type_name=custom_type_name) for edit in edits]

    def _find_direct_edits(self, change: ValueChange) -> list[ValueEdit]:
        """Return the edit to the lines of the new value, or else of the old value, as a list of at most one."""
        old, new = change.old, change.new
        candidates = [(_NEW, new, old), (_OLD, old, new)]
        if is_override_of(old, new, self._rules):
            # The override was deleted. The value that now applies was not itself edited.
            candidates.reverse()
        for side, value, other in candidates:
            if value is None:
                continue
            span = self._find_edited_span(side, value, other)
            if span:
                self._mark_value_effective(_OLD, old)
                self._mark_value_effective(_NEW, new)
                return [make_named_tuple(ValueEdit, (side, value.origin.layer, span, change.path, old, new, ""))]
        return []

    def _find_edited_span(self, side: DiffSide, value: Value, other: Value | None) -> Span | None:
        """Return the edited span of `value` or of its alias. A changed string's starts at its first edited line."""
        span, alias = value.origin.span, value.origin.alias
        line = self._line_diff.find_first_edited_line(side, span)
        if span and line:
            return span._replace(line=line) if line != span.line and other and value.text else span
        if alias and self._line_diff.find_first_edited_line(side, alias.span):
            return alias.span
        return None

    def _mark_value_effective(self, side: DiffSide, value: Value | None) -> None:
        """Mark the span of `value`, and that of its alias if any, as effective on `side`."""
        if value:
            self._line_diff.mark_span_effective(side, value.origin.span)
            if value.origin.alias:
                self._line_diff.mark_span_effective(side, value.origin.alias.span)

    def _split_by_layer(self, change: ValueChange) -> list[ValueChange]:
        """Split the change of a list that several layers append to into one change per layer whose items differ."""
        if is_override_pair(change.old, change.new, self._rules):
            return [change]
        old_items, new_items = self._group_items_by_layer(change.old), self._group_items_by_layer(change.new)
        layers = list(old_items | new_items)
        if len(layers) == 1:
            return [change]
        layer_changes = [
            change._replace(old=_build_list_value(old_items[layer]), new=_build_list_value(new_items[layer]))
            for layer in layers
            if Counter(map(to_comparison_key, old_items[layer])) != Counter(map(to_comparison_key, new_items[layer]))
        ]
        return layer_changes or [change]

    def _group_items_by_layer(self, value: Value | None) -> defaultdict[object, list[Value]]:
        items_by_layer: defaultdict[object, list[Value]] = defaultdict(list)
        if value:
            for item in value.items:
                items_by_layer[self._rules.get_layer_key(item)].append(item)
        return items_by_layer


def _find_custom_type_name(input_name: str, pair: StepPair) -> str:
    """Return the custom type of the step that has the input `input_name`, or else its first one, or else ""."""
    expansions = pair.step.expansions
    for expansion in expansions:
        if input_name in expansion.inputs.fields:
            return expansion.name
    return expansions[0].name if expansions else ""


def _split_into_parts(value: Value) -> _Composition:
    """Split `value`, or its items, into interpolation inputs by key and literal texts."""
    inputs, literals = {}, []
    for item in value.items or (value,):
        if not item.fragments:
            literals.append(item.text)
        for fragment in item.fragments:
            if not fragment.inputs:
                literals.append(fragment.text)
            for input_value in fragment.inputs:
                inputs[input_value.origin.key or ""] = input_value
    return make_named_tuple(_Composition, (inputs, literals))


def _build_list_value(items: list[Value]) -> Value | None:
    """Return a list value whose span covers `items`, or None if there are none."""
    if not items:
        return None
    span, last_span = items[0].origin.span, items[-1].origin.span
    if span and last_span:
        span = span._replace(end_line=last_span.end_line, end_column=last_span.end_column)
    return Value(items, items[0].origin._replace(span=span))
