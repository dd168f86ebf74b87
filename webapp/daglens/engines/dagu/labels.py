"""Parses `labels` and `tags`, and normalizes them to a list of `key` or `key=value` strings."""

from collections.abc import Iterator
from typing import NamedTuple

from daglens.resolver import limits
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import report_wrong_type
from daglens.resolver.values import Value

from .profiles import Profile
from .validators import as_value_text, sort_fields

_KEY_PATTERN = compile_lazy_pattern(r"[a-zA-Z0-9][a-zA-Z0-9_.-]{0,62}")
_VALUE_PATTERN = compile_lazy_pattern(r"(?:[a-zA-Z0-9][a-zA-Z0-9_./-]{0,254})?")
_INVALID_LABEL_HINT = (
    "Use letters, digits, `_`, `.` and `-`: at most 63 in a key, and 255 in a value, which may also contain `/`."
)


class ParsedLabel(NamedTuple):
    """A label's `key` and `value`, trimmed and in their original case, and the YAML `node` that defines it."""

    key: str
    value: str
    node: Value


def parse_labels(labels: Value, profile: Profile, collector: ProblemCollector) -> Iterator[ParsedLabel]:
    """Yield the labels of a string, a map, or a list of strings and maps. Report any other type."""
    if isinstance(labels.data, str):
        yield from _parse_label_string(labels, collector)
    elif isinstance(labels.data, dict):
        yield from _parse_label_map(labels, profile)
    elif isinstance(labels.data, list):
        yield from _parse_label_list(labels, profile, collector)
    else:
        report_wrong_type(labels, collector, "a string, a map or a list")


def _parse_label_string(labels: Value, collector: ProblemCollector) -> Iterator[ParsedLabel]:
    """Split at commas, or at whitespace if the string has a `=` and a space but no comma."""
    text = labels.text
    is_space_separated = "=" in text and " " in text and "," not in text
    parts = text.split() if is_space_separated else text.split(",")
    collector.budget.consume(limits.WORDS, len(parts))
    for part in parts:
        if part.strip():
            yield _split_label(labels.derive_child(part))


def _parse_label_map(labels: Value, profile: Profile) -> Iterator[ParsedLabel]:
    for key, node in sort_fields(labels):
        yield ParsedLabel(key.strip(), as_value_text(node, profile).text.strip(), node)


def _parse_label_list(labels: Value, profile: Profile, collector: ProblemCollector) -> Iterator[ParsedLabel]:
    """Yield the labels of the maps and non-blank strings in `labels`. Report items of any other type."""
    for item in labels.items:
        if isinstance(item.data, dict):
            yield from _parse_label_map(item, profile)
        elif not isinstance(item.data, str):
            report_wrong_type(item, collector, "a string or a map", "Put it in quotes.")
        elif item.text.strip():
            yield _split_label(item)


def _split_label(node: Value) -> ParsedLabel:
    key, _, value = node.text.partition("=")
    return ParsedLabel(key.strip(), value.strip(), node)


def validate_labels(profile: Profile, labels: Value, collector: ProblemCollector) -> Value:
    """Return `labels` as a list of lowercase strings. An invalid label is reported and kept."""
    items = []
    for label in parse_labels(labels, profile, collector):
        text = f"{label.key}={label.value}" if label.value else label.key
        if not (_KEY_PATTERN.fullmatch(label.key) and _VALUE_PATTERN.fullmatch(label.value)):
            message = f"{quote_code(text)} is not a valid label."
            collector.add_error("bad-value", label.node, message, _INVALID_LABEL_HINT)
        items.append(label.node.with_data(text.lower()))
    return labels.with_data(items)
