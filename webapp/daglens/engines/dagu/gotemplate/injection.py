"""Replaces `{$input: a.b.0}` with the input at that path, preserving its type."""

from __future__ import annotations

from typing import NamedTuple

from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import format_data_type
from daglens.resolver.values import Value

from ..json_schema.nodes import DEFAULT_NOTE
from . import costs
from .go_types import format_missing_input_hint

#: A non-negative integer as Go parses it, so `+1`, `01` and `-0` are valid. The group is absent for `-0`.
_INDEX_PATTERN = compile_lazy_pattern(r"(?:\+?0*([0-9]{1,18})|-0+)")


class InputInjection(NamedTuple):
    """One `{$input: path}` map. `raw` is the map itself, and `key` is its key in the parent, or None in a list."""

    raw: Value
    key: str | None
    path: str
    segments: list[str]

    @classmethod
    def parse(cls, value: Value, key: str | None) -> InputInjection | None:
        """Return the injection for `value`, or None unless it is a map whose only entry is a string `$input`."""
        path = value.get("$input").data
        if len(value.fields) != 1 or not isinstance(path, str):
            return None
        path = path.strip()
        return cls(value, key, path, path.split("."))

    def apply(self, inputs: Value, collector: ProblemCollector) -> Value:
        """Return the value at `path` in `inputs`, with the path noted in its origin.

        If the path does not exist, report an error and return `raw`.
        """
        collector.budget.consume(costs.WORK_LIMIT, costs.OPERATION_COST + len(self.path))
        value = inputs
        for index, segment in enumerate(self.segments):
            child = _get_child(value, segment)
            if child is None:
                reason, hint = self._describe_missing_segment(value, index, collector)
                message = f"`$input` cannot read {quote_code(self.path)}: {reason}."
                collector.add_error("template", self.raw, message, hint)
                return self.raw
            value = child
        note_prefix = f"{DEFAULT_NOTE} of" if value.origin.note == DEFAULT_NOTE else "input"
        key = value.origin.key if self.key is None else self.key
        return value._replace(origin=value.origin._replace(key=key, note=f"{note_prefix} {quote_code(self.path)}"))

    def _describe_missing_segment(self, parent: Value, index: int, collector: ProblemCollector) -> tuple[str, str]:
        """Return the reason and the hint for `segments[index]` not existing in `parent`."""
        segment = self.segments[index]
        parent_path = quote_code(".".join(self.segments[:index]))
        if not segment:
            return "the path has an empty segment", "Separate keys and list indexes with a single dot."
        if isinstance(parent.data, dict):
            reason = f"{parent_path} has no key {quote_code(segment)}" if index else "the step passes no such input"
            return reason, collector.suggest(segment, parent.data, format_missing_input_hint(segment))
        if isinstance(parent.data, list):
            return f"the list {parent_path} has no index {quote_code(segment)}", "Indexes are integers and start at 0."
        return f"{parent_path} is {format_data_type(parent)}, not a list or a map", f"End the path at {parent_path}."


def _get_child(parent: Value, segment: str) -> Value | None:
    """Return the map entry or list item of `parent` that `segment` names, or None."""
    if not isinstance(parent.data, list):
        return parent.fields.get(segment) if segment else None
    match = _INDEX_PATTERN.fullmatch(segment)
    if match is None:
        return None
    index = int(match[1] or 0)
    return parent.items[index] if index < len(parent.items) else None
