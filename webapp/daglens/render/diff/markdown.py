"""Formats a diff as a pull request comment.

User text appears only in code spans and code blocks, where GitHub renders no mentions, links, images or markup.
"""

from collections.abc import Iterable, Iterator

from daglens.resolver.explanation import format_count
from daglens.resolver.text_format import LAYER_NAMES

from ..markdown_text import format_code_block, format_inline_code, format_message
from . import messages
from .cards import CardEntry, DiffCard, DiffErrorEntry, DisplayLimits
from .value_diff import ValueDiff, count_listed_items, join_segments
from .view import DiffView

COMMENT_MARKER = "<!-- daglens-diff -->"
#: GitHub's limit is in characters. The byte count is an upper bound, however it counts them.
MAX_COMMENT_BYTES = 65_536

#: Tried in order until all the cards fit.
_DETAIL_LEVELS = (DisplayLimits(10, 10, 60, 5), DisplayLimits(3, 3, 10, 2), DisplayLimits(1, 0, 0, 1))
#: Reserved for the note that says what was omitted.
_RESERVED_BYTES = 500
_MAX_UNCHANGED_ERRORS = 5
_MAX_IDLE_LINES = 30
_MAX_INLINE_PAIR_LENGTH = 80
_MAX_MESSAGE_LENGTH = 1_000
_FULL_DIFF_HINT = "Run `daglens diff` to see all of it."


def format_diff_markdown(view: DiffView) -> str:
    """Return a comment of at most `MAX_COMMENT_BYTES`. To fit, omit detail first and then cards, and say so."""
    header = f"{COMMENT_MARKER}\n### {view.headline}\n"
    header += "".join(f"- {_format_error(error)}\n" for error in view.get_uncompared_entries(_MAX_UNCHANGED_ERRORS))
    footer = _format_unchanged_errors(view) + _format_idle_lines(view)
    available_bytes = MAX_COMMENT_BYTES - _RESERVED_BYTES - len((header + footer).encode())
    for limits in _DETAIL_LEVELS:
        cards = _take_within_size(map(_format_card, view.with_limits(limits).iter_cards()), available_bytes)
        omitted_count = sum(len(group.entries) for group in view.edit_groups[len(cards) :])
        if not omitted_count:
            break
    if omitted_count:
        cards.append(f"\n_{format_count(omitted_count, 'more edit')} did not fit in a comment._ {_FULL_DIFF_HINT}\n")
    elif limits is not _DETAIL_LEVELS[0]:
        cards.append(f"\n_Some detail was left out to fit in a comment._ {_FULL_DIFF_HINT}\n")
    return "".join([header, *cards, footer])


def iter_value_diff_blocks(key: str, value_diff: ValueDiff) -> Iterator[str]:
    """Yield the Markdown blocks that show `value_diff` under the label `key`."""
    label = format_inline_code(key)
    description = messages.describe_change(value_diff)
    suffix = f" ({description})" if description else ""
    old, new = join_segments(value_diff.old_segments), join_segments(value_diff.new_segments)
    if value_diff.lines:
        lines = [f"{messages.LINE_PREFIXES[line.tag]} {line.text}" for line in value_diff.lines]
        if value_diff.omitted_line_count:
            lines.append(f"⋯ {format_count(value_diff.omitted_line_count, 'more line')}")
        yield label + suffix
        yield format_code_block("\n".join(lines), "diff")
    elif value_diff.omitted_line_count:
        yield f"{label} ({description or 'changed'})"
    elif old and new and len(old + new) > _MAX_INLINE_PAIR_LENGTH:
        yield label + suffix
        yield format_code_block(f"- {old}\n+ {new}", "diff")
    else:
        values = " → ".join(format_inline_code(text) for text in (old, new) if text)
        yield f"{label}: {values}{suffix}"


def _take_within_size(texts: Iterable[str], max_bytes: int) -> list[str]:
    """Return the longest prefix of `texts` whose UTF-8 size is at most `max_bytes`."""
    prefix = []
    byte_count = 0
    for text in texts:
        byte_count += len(text.encode())
        if byte_count > max_bytes:
            break
        prefix.append(text)
    return prefix


def _format_unchanged_errors(view: DiffView) -> str:
    """Format a size-limited list of the errors present in both versions, or "" if there are none."""
    if not view.diff.unchanged_failures:
        return ""
    # Without causes, the headline already contains the note.
    heading = f"\n**{view.unchanged_errors_note}**\n" if view.diff.causes else ""
    items = [f"- {_format_error(error)}\n" for error in view.get_unchanged_errors(_MAX_UNCHANGED_ERRORS)]
    return f"{heading}\n{''.join(_take_within_size(items, MAX_COMMENT_BYTES // 8))}"


def _format_idle_lines(view: DiffView) -> str:
    """Format the changed lines that have no effect as a `<details>` block, or "" if `view` has no note."""
    if not view.no_effect_note:
        return ""
    idle_lines = view.iter_no_effect_lines(count_listed_items(len(view.diff.idle_lines), _MAX_IDLE_LINES))
    rows = [f"{messages.format_location(line.location)}  {line.text}" for line in idle_lines]
    rows = _take_within_size(rows, MAX_COMMENT_BYTES // 16)
    omitted_count = len(view.diff.idle_lines) - len(rows)
    if omitted_count:
        rows.append(f"and {omitted_count:,} more")
    code_block = format_code_block("\n".join(rows))
    return f"\n<details><summary>{view.no_effect_note}</summary>\n\n{code_block}\n\n</details>\n"


def _iter_entry_blocks(entry: CardEntry, *, with_location: bool) -> Iterator[str]:
    """Yield the line with the key of `entry`, then its code block if it has one."""
    if entry.value_diff:
        label, *code_blocks = iter_value_diff_blocks(entry.key, entry.value_diff)
        location = messages.format_locations(entry.locations) if with_location else ""
        yield " · ".join(filter(None, [label, format_message(entry.note), location and format_inline_code(location)]))
        yield from code_blocks


def _list_entry_blocks(entries: list[CardEntry]) -> list[str]:
    """Return the blocks of `entries`. Of several entries, those that fit on one line form a list."""
    block_lists = [list(_iter_entry_blocks(entry, with_location=len(entries) > 1)) for entry in entries]
    if len(entries) == 1:
        return block_lists[0]
    items = "\n".join(f"- {blocks[0]}" for blocks in block_lists if len(blocks) == 1)
    return [*filter(None, [items]), *(block for blocks in block_lists if len(blocks) > 1 for block in blocks)]


def _format_card(card: DiffCard) -> str:
    icon = "❌ " if card.is_breaking else ""
    location = f" {format_inline_code(messages.format_locations(card.locations))}" if card.locations else ""
    layers = ", ".join(LAYER_NAMES[layer] for layer in card.layers)
    blocks = [f"#### {icon}{layers.capitalize()}{location}", *_list_entry_blocks(card.entries)]
    if card.cause.description:
        blocks.append(format_message(card.cause.description))
    blocks.append(format_message(card.summary))
    items = [*map(format_message, messages.iter_card_details(card)), *map(_format_error, card.errors)]
    if card.omitted_error_count:
        items.append(f"and {format_count(card.omitted_error_count, 'more error')}")
    if items:
        blocks.append("\n".join(f"- {item}" for item in items))
    blocks += (f"> {format_message(sentence)}" for sentence in card.consequences)
    if card.example:
        blocks += iter_value_diff_blocks(messages.format_example_label(card, card.example), card.example.value_diff)
    return "".join(f"\n{block}\n" for block in blocks)


def _format_error(error: DiffErrorEntry) -> str:
    """Return all of `error` as inline code, because a message can contain user text outside backticks."""
    location = f"{error.location}: " if error.location else ""
    text = f"{location}{error.message} {error.hint}".replace("`", "'").rstrip()
    return format_inline_code(text[:_MAX_MESSAGE_LENGTH])
