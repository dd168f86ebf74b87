"""Formats a diff for a terminal. `click.echo` strips the colours from any other output."""

from collections.abc import Iterable, Iterator
from textwrap import indent

from click import style, unstyle

from daglens.resolver.problems import Severity
from daglens.resolver.text_format import LAYER_NAMES, SEVERITY_ICONS
from daglens.resolver.values import Layer

from . import messages
from .cards import CardEntry, DiffCard, DiffErrorEntry
from .value_diff import DiffSegment, ValueDiff, count_listed_items, join_segments
from .view import DiffView

_LAYER_COLORS = {Layer.BASE: "cyan", Layer.DEFAULTS: "blue", Layer.TEMPLATE: "magenta", Layer.CALL_SITE: "yellow"}
_TAG_COLORS = {"removed": "red", "added": "green"}
_MAX_INLINE_PAIR_LENGTH = 80
_MAX_IDLE_LINES = 10


def iter_diff_text_lines(view: DiffView) -> Iterator[str]:
    """Yield the styled lines of the headline, the cards, the unchanged load errors and the idle lines."""
    yield style(view.headline, bold=True)
    for error in view.get_uncompared_entries(view.limits.max_errors):
        yield indent(_format_error(error), "  ")
    for card in view.iter_cards():
        yield ""
        yield _format_heading(card)
        for line in _iter_card_body(card):
            yield indent(line, "  ")
    # Without causes, the headline already contains the note.
    if view.diff.unchanged_failures and view.diff.causes:
        yield ""
        yield style(view.unchanged_errors_note, fg="red")
    for error in view.get_unchanged_errors(view.limits.max_errors):
        yield indent(_format_error(error), "  ")
    if view.no_effect_note:
        yield from _iter_idle_lines(view)


def format_plain_diff(view: DiffView) -> str:
    """Return the lines of `iter_diff_text_lines` as one text without colours."""
    return unstyle("\n".join(iter_diff_text_lines(view)))


def _iter_idle_lines(view: DiffView) -> Iterator[str]:
    """Yield a blank line, the no-effect note and the first lines that have no effect."""
    yield ""
    yield view.no_effect_note
    listed_count = count_listed_items(len(view.diff.idle_lines), _MAX_IDLE_LINES)
    for line in view.iter_no_effect_lines(listed_count):
        yield style(f"  {messages.format_location(line.location)}  {line.text}", dim=True)
    omitted_count = len(view.diff.idle_lines) - listed_count
    if omitted_count > 0:
        yield style(f"  and {omitted_count:,} more", dim=True)


def _format_heading(card: DiffCard) -> str:
    icon = style(f"{SEVERITY_ICONS['error']} ", fg="red", bold=True) if card.is_breaking else ""
    location = style(f"{messages.format_locations(card.locations)}  ", bold=True) if card.locations else ""
    return icon + location + ", ".join(style(LAYER_NAMES[layer], fg=_LAYER_COLORS.get(layer)) for layer in card.layers)


def _iter_entry_lines(entry: CardEntry, *, with_location: bool) -> Iterator[str]:
    if entry.value_diff:
        first_line, *other_lines = _iter_value_diff_lines(entry.key, entry.value_diff)
        location = messages.format_locations(entry.locations) if with_location else ""
        yield first_line + (style(f"  {location}", dim=True) if location else "")
        yield from other_lines
    if entry.note:
        yield style("  " + entry.note.replace("`", ""), dim=True)


def _iter_card_body(card: DiffCard) -> Iterator[str]:
    for entry in card.entries:
        yield from _iter_entry_lines(entry, with_location=len(card.entries) > 1)
    if card.cause.description:
        yield card.cause.description.replace("`", "")
    summary = card.summary.replace("`", "")
    yield style(summary, fg="red") if card.is_breaking else summary
    for detail in messages.iter_card_details(card):
        yield "  " + detail.replace("`", "")
    for sentence in card.consequences:
        yield style(sentence.replace("`", ""), bold=True)
    if card.example:
        yield from _iter_value_diff_lines(messages.format_example_label(card, card.example), card.example.value_diff)
    yield from map(_format_error, card.errors)
    if card.omitted_error_count:
        yield f"and {card.omitted_error_count:,} more"


def _format_error(error: DiffErrorEntry) -> str:
    location = f"{error.location}: " if error.location else ""
    severity = style(error.severity, fg="red" if error.severity is Severity.ERROR else "yellow")
    return f"{location}{severity}: {error.message} {error.hint}".rstrip()


def _iter_value_diff_lines(key: str, value_diff: ValueDiff) -> Iterator[str]:
    """Yield `value_diff` as a line diff, as separate old and new lines if long, or else on one line."""
    description = messages.describe_change(value_diff)
    suffix = style(f"  ({description})", dim=True) if description else ""
    old, new = value_diff.old_segments, value_diff.new_segments
    if value_diff.lines:
        yield f"{key}:{suffix}"
        for line in value_diff.lines:
            yield f"  {_format_line(line.tag, line.segments)}"
        if value_diff.omitted_line_count:
            yield style(f"  and {value_diff.omitted_line_count:,} more lines", dim=True)
    elif old and new and len(join_segments(old + new)) > _MAX_INLINE_PAIR_LENGTH:
        yield f"{key}:{suffix}"
        yield f"  {_format_line('removed', old)}"
        yield f"  {_format_line('added', new)}"
    else:
        values = " → ".join(_format_inline_segments(segments) for segments in (old, new) if segments)
        yield f"{key}: {values}{suffix}"


def _format_inline_segments(segments: Iterable[DiffSegment]) -> str:
    return "".join(
        style(segment.text, fg=_TAG_COLORS[segment.tag]) if segment.tag else segment.text for segment in segments
    )


def _format_line(tag: str, segments: Iterable[DiffSegment]) -> str:
    """Return a prefixed line in the colour of `tag`, with the changed segments in reverse video."""
    color = _TAG_COLORS.get(tag)
    prefixed_segments = [DiffSegment(f"{messages.LINE_PREFIXES[tag]} "), *segments]
    return "".join(
        style(segment.text, fg=color, dim=color is None, reverse=bool(segment.tag)) for segment in prefixed_segments
    )
