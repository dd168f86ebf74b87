"""Arrange cards and boxes in graphs, grids, columns and frames. Knows neither steps nor workflows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from daglens.resolver.text_format import truncate_line

from .cards import DETAIL_FONT_SIZE, StepCard
from .layered_layout import ARROWHEAD_LENGTH, NodePair, Point
from .layout import GraphLayout, compute_layout
from .text_metrics import estimate_text_width, truncate_to_width

# Sizes are in pixels.
ITEM_GAP = 24
SECTION_GAP = 2 * ITEM_GAP
FRAME_PADDING = 16
_FRAME_TITLE_HEIGHT = 36
_FRAME_TITLE_FONT_SIZE = 13
#: A longer title does not widen its frame further.
_MAX_TITLE_WIDTH = 360
_MIN_RANK_GAP = 50
#: The most that edge labels add to the rank gap in a top-down layout, where only their height matters.
_EDGE_LABEL_HEIGHT = 26


class EdgeArrow(NamedTuple):
    """An arrow between the cards with two keys. `label` and `description`, its tooltip, are masked.

    An arrow that `is_implied` is dashed, and one that `is_back_edge` does not constrain the ranks. `curve` is a start
    point followed by three points for each cubic Bézier segment; `connect_items` sets it.
    """

    source_key: str
    target_key: str
    label: str
    description: str
    is_implied: bool = False
    is_back_edge: bool = False
    css_class: str = ""
    curve: Sequence[Point] = ()


class DrawingBox(NamedTuple):
    """A rectangle that contains cards, boxes and arrows, in coordinates relative to its top left corner.

    `children` pairs each item with its offset. A frame is drawn unless `frame_title` is None; the title may be empty.
    """

    width: float
    height: float
    children: Sequence[PositionedItem] = ()
    arrows: Sequence[EdgeArrow] = ()
    frame_title: str | None = None


DrawingItem = StepCard | DrawingBox
PositionedItem = tuple[Point, DrawingItem]

EMPTY_BOX = DrawingBox(0, 0)


def connect_items(
    items: Sequence[DrawingItem],
    arrows: Mapping[NodePair, EdgeArrow],
    invisible_edges: Sequence[NodePair] = (),
    *,
    is_horizontal: bool,
    extra_rank_gap: float = 0,
) -> DrawingBox:
    """Return `items` laid out in ranks. `arrows` is not empty, and is keyed by the indexes of two items.

    Raise `LayoutTimeoutError` if the graph is too complex to lay out.
    """
    rank_gap = _compute_rank_gap({arrow.label for arrow in arrows.values()}, is_horizontal) + extra_rank_gap
    layout_edges = [(source, target, arrow.is_back_edge) for (source, target), arrow in arrows.items()]
    layout_edges += [(source, target, False) for source, target in invisible_edges]
    sizes = [(item.width, item.height) for item in items]
    layout = compute_layout(sizes, layout_edges, is_horizontal=is_horizontal, rank_gap=rank_gap)
    children = list(zip(layout.node_positions, items, strict=True))
    routed_arrows = []
    for (source, target), arrow in arrows.items():
        curve = []
        if (target, source) not in arrows:  # The S-curves of two opposite edges could overlap.
            curve = _build_s_curve(children[source], children[target], rank_gap, is_horizontal)
        # `curve` is the last field. `_replace` is three times slower, and a graph can have thousands of arrows.
        routed_arrows.append(EdgeArrow._make((*arrow[:-1], curve or _get_routed_curve(layout, source, target))))
    width, height = layout.size
    return DrawingBox(width, height, children, routed_arrows)


def _compute_rank_gap(labels: set[str], is_horizontal: bool) -> float:
    """Return a gap between ranks that leaves space for each of the edge `labels`."""
    max_label_width = max(estimate_text_width(label, DETAIL_FONT_SIZE) for label in labels)
    return _MIN_RANK_GAP + (max_label_width if is_horizontal else min(max_label_width, _EDGE_LABEL_HEIGHT))


def _build_s_curve(source: PositionedItem, target: PositionedItem, rank_gap: float, is_horizontal: bool) -> list[Point]:
    """Return a curve that is perpendicular to both items, or [] unless they are in adjacent ranks.

    It is easier to follow than Graphviz's diagonal. The main axis runs along the flow, the cross axis across it.
    """
    (source_x, source_y), source_item = source
    (target_x, target_y), target_item = target
    if is_horizontal:
        start_main, start_cross = source_x + source_item.width, source_y + source_item.height / 2
        end_main, end_cross = target_x, target_y + target_item.height / 2
    else:
        start_main, start_cross = source_y + source_item.height, source_x + source_item.width / 2
        end_main, end_cross = target_y, target_x + target_item.width / 2
    if not 0 < end_main - start_main < rank_gap + ITEM_GAP:
        return []
    middle_main = (start_main + end_main - ARROWHEAD_LENGTH) / 2
    arrowhead_base = (end_main - ARROWHEAD_LENGTH, end_cross)
    curve = [(start_main, start_cross), (middle_main, start_cross), (middle_main, end_cross), arrowhead_base]
    curve += [arrowhead_base, arrowhead_base, (end_main, end_cross)]  # A straight segment under the arrowhead.
    return curve if is_horizontal else [(cross, main) for main, cross in curve]


def _get_routed_curve(layout: GraphLayout, source: int, target: int) -> list[Point]:
    """Return the layout's curve for an edge, or a straight line if Graphviz failed to route it, which can happen."""
    curve = layout.get_edge_curve(source, target)
    if curve:
        return curve
    start, end = layout.node_positions[source], layout.node_positions[target]
    return [start, start, end, end]


def build_grid(items: list[DrawingItem], column_count: int) -> DrawingBox:
    """Return the non-empty list `items` in rows of `column_count`, with each card stretched to its column's width."""
    column_count = min(column_count, len(items))
    column_widths = [max(item.width for item in items[column::column_count]) for column in range(column_count)]
    children: list[PositionedItem] = []
    y = 0.0
    for row_start in range(0, len(items), column_count):
        row = items[row_start : row_start + column_count]
        x = 0.0
        for item, column_width in zip(row, column_widths, strict=False):
            stretched_item = item._replace(width=column_width) if isinstance(item, StepCard) else item
            children.append(((x, y), stretched_item))
            x += column_width + ITEM_GAP
        y += max(item.height for item in row) + ITEM_GAP
    return DrawingBox(sum(column_widths) + ITEM_GAP * (column_count - 1), y - ITEM_GAP, children)


def build_column(items: Sequence[DrawingItem], gap: float) -> DrawingBox:
    """Return the non-empty `items` stacked vertically, centred and `gap` apart."""
    visible_items = [item for item in items if item.width]
    width = max((item.width for item in visible_items), default=0)
    children = []
    y = 0.0
    for item in visible_items:
        children.append((((width - item.width) / 2, y), item))
        y += item.height + gap
    return DrawingBox(width, max(y - gap, 0), children)


def align_beside_frame(box: DrawingBox, framed_box: DrawingBox) -> DrawingBox:
    """Return `box` to the left of `framed_box`, level with the content below the frame's title."""
    frame_x = box.width + SECTION_GAP
    height = max(box.height + _FRAME_TITLE_HEIGHT, framed_box.height)
    return DrawingBox(frame_x + framed_box.width, height, [((0, _FRAME_TITLE_HEIGHT), box), ((frame_x, 0), framed_box)])


def add_frame(box: DrawingBox, title: str) -> DrawingBox:
    """Return `box` centred inside a padded frame that is wide enough for `title`, which may be empty."""
    top_padding = _FRAME_TITLE_HEIGHT if title else FRAME_PADDING
    title = truncate_to_width(truncate_line(title, 200), _FRAME_TITLE_FONT_SIZE, max(box.width, _MAX_TITLE_WIDTH))
    width = max(box.width, estimate_text_width(title, _FRAME_TITLE_FONT_SIZE)) + 2 * FRAME_PADDING
    height = box.height + top_padding + FRAME_PADDING
    return DrawingBox(width, height, [(((width - box.width) / 2, top_padding), box)], frame_title=title)


def build_note_frame(note: str) -> DrawingBox:
    """Return a frame that has only `note`, as its title."""
    return add_frame(EMPTY_BOX, note)._replace(height=_FRAME_TITLE_HEIGHT, children=())
