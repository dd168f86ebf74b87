"""Lists the masked values of a project, and splits a panel value into the parts that its owner can mask or unmask.

Every id here is computed from a location, so none says anything about a value.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from daglens.resolver.model import Step, Workflow
from daglens.resolver.secrets import MASK, Secrets
from daglens.resolver.secrets.key_rules import get_scalar_text
from daglens.resolver.secrets.policy import normalize_secret
from daglens.resolver.secrets.ranges import TextRange, mask_ranges
from daglens.resolver.sources import Source
from daglens.resolver.text_format import escape_controls
from daglens.resolver.values import Span, Value

from .location_ids import compute_location_id

#: The number of characters that an excerpt keeps before and after a secret.
_EXCERPT_MARGIN = 48
_MAX_PARTS = 5_000
#: A word without its quotes, a leading `name=`, and the punctuation of code around it.
_WORD = re.compile(r"""(?:[\w.-]{1,100}+=(?=[^\s=]))?["'`(\[{]{0,4}+((?>[^\s"'`,;)\]}]|[,;)\]}](?=\w))++)""")


class SecretOccurrence(NamedTuple):
    """A masked range at `span`. `excerpt` is its masked line. `text` is the unmasked range: never show it."""

    id: str
    span: Span
    excerpt: str
    text: str


class ValuePart(NamedTuple):
    """A part of a value. `id` is empty for the text between words. `text` is unmasked: show `label` instead."""

    id: str
    label: str
    is_masked: bool
    text: str


def list_occurrences(source: Source, ranges: list[TextRange]) -> Iterator[SecretOccurrence]:
    """Yield the occurrence of each of the sorted, disjoint `ranges` in the lines of `source`, joined by line feeds."""
    lines = source.split_lines()
    text = "\n".join(lines)
    line_offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    for start, end in ranges:
        line_number = bisect_right(line_offsets, start)
        line_start, line_end = line_offsets[line_number - 1], line_offsets[line_number] - 1
        window = (max(line_start, start - _EXCERPT_MARGIN), min(line_end, end + _EXCERPT_MARGIN))
        excerpt = mask_ranges(text, ranges, window).strip()
        excerpt = ("…" if window[0] > line_start else "") + excerpt + ("…" if window[1] < line_end else "")
        span = Span.from_position(source.path, line_number, start - line_start + 1)
        yield SecretOccurrence(compute_location_id(span), span, escape_controls(excerpt), text[start:end])


def get_occurrence_values(occurrence: SecretOccurrence, source: Source | None, secrets: Secrets) -> set[str]:
    """Return the values to store a choice about `occurrence` for. Escapes make them differ from its text."""
    parsed_values = set()
    for value in source.iter_scalars() if source else ():
        if value.origin.span and value.origin.span.contains(occurrence.span):
            text = get_scalar_text(value)
            parsed_values |= {normalize_secret(text[start:end]) for start, end in secrets.find_secret_ranges(value)}
    source_value = normalize_secret(occurrence.text)
    return parsed_values if parsed_values and source_value not in parsed_values else {source_value}


def find_panel_scalars(workflow: Workflow, step: Step | None, value_id: str) -> list[Value]:
    """Return the distinct scalars on the line `value_id` of the panel of `step`, or of `workflow` if it is None."""
    rows = (row for section in workflow.explain(step).sections for row in section.rows)
    scalars: dict[str, Value] = {}
    for node in _walk_with_overrides(row.value for row in rows):
        if not node.fields and compute_location_id(node.origin.span) == value_id:
            scalars |= {get_scalar_text(scalar): scalar for scalar in node.items or [node]}
    scalars.pop("", None)
    return list(scalars.values())


def _walk_with_overrides(values: Iterable[Value]) -> Iterator[Value]:
    for value in values:
        for node in value.walk():
            yield node
            yield from _walk_with_overrides(override.value for override in node.overrides)


def split_value(scalar: Value, index: int, secrets: Secrets, *, show_secrets: bool) -> list[ValuePart]:
    """Partition `scalar`, the result of `find_panel_scalars` at `index`, into secrets, words and the text between."""
    text = get_scalar_text(scalar)
    parts = []
    position = 0
    for start, end, is_masked in islice(_iter_selectable_ranges(text, secrets.find_secret_ranges(scalar)), _MAX_PARTS):
        parts.append(ValuePart("", escape_controls(text[position:start]), False, ""))
        label = MASK if is_masked and not show_secrets else escape_controls(text[start:end])
        parts.append(ValuePart(f"{index}-{start}", label, is_masked, text[start:end]))
        position = end
    is_truncated = len(parts) == 2 * _MAX_PARTS
    return [*parts, ValuePart("", "…" if is_truncated else escape_controls(text[position:].rstrip()), False, "")]


def _iter_selectable_ranges(text: str, secret_ranges: list[TextRange]) -> Iterator[tuple[int, int, bool]]:
    """Yield the start and end of each secret and each other word in `text`, in order, and whether it is a secret."""
    position = 0
    for start, end in [*secret_ranges, (len(text), len(text))]:
        for word in _WORD.finditer(text, position, start):
            if any(map(str.isalnum, word[1])):
                yield *word.span(1), False
        if start < end:
            yield start, end, True
        position = end
