"""Write a drawing as inline SVG: plain shapes and text, styled by the classes in `graph.css`."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from html import escape

from daglens.resolver.text_format import LAYER_NAMES, SEVERITY_ICONS, escape_controls

from .boxes import DrawingBox, DrawingItem, EdgeArrow
from .cards import DETAIL_FONT_SIZE, LINE_HEIGHT, PADDING, CardStatus, LayerCounts, StepCard
from .layered_layout import ARROWHEAD_LENGTH, Point
from .text_metrics import estimate_text_width

_ARROWHEAD_HALF_WIDTH = 4
_EDGE_LABEL_PADDING = 6
_LAYER_BAR_GAP = 2
_STATUS_PADDING = 9
#: Each segment of a layer bar gets this fraction (1/n) of the total count added, so that it is never too short to see.
_LAYER_BAR_BIAS_DIVISOR = 16
_MAX_BADGE_COUNT = 99
#: The variation selector that makes the preceding icon text rather than an emoji.
_TEXT_PRESENTATION = "\ufe0e"


def to_svg(root_box: DrawingBox, title: str, build_card_url: Callable[[StepCard], str]) -> str:
    """Return an `<svg>` element for `root_box`, with `title` as its accessible name and each card as a link."""
    return SvgWriter(build_card_url).render_svg(root_box, title)


class SvgWriter:
    """Renders drawings. A subclass can override how edges, labels and the content of cards are rendered."""

    def __init__(self, build_card_url: Callable[[StepCard], str]) -> None:
        self._build_card_url = build_card_url

    def render_svg(self, root_box: DrawingBox, title: str) -> str:
        """Return an `<svg>` element for `root_box`, with `title` as its accessible name."""
        return (
            '<svg class="graph" xmlns="http://www.w3.org/2000/svg" role="group" '
            f'aria-label="{escape(escape_controls(title))}" {_format_size_attributes(root_box)}>'
            f'<g class="scene">{"".join(self._render_box(root_box, 0, 0))}</g></svg>'
        )

    def _render_box(self, box: DrawingBox, x: float, y: float) -> Iterator[str]:
        """Yield the elements of `box`, whose top left corner is at `x` and `y`, from back to front."""
        if box.frame_title is not None:
            css_class = "frame" if box.frame_title else "frame solid"
            yield f'<rect class="{css_class}" x="{x:.0f}" y="{y:.0f}" {_format_size_attributes(box)} rx="10"/>'
            yield f'<text class="heading" x="{x + 16:.0f}" y="{y + 23:.0f}">{escape(box.frame_title)}</text>'
        for arrow in box.arrows:
            yield self.render_edge(arrow, _round_curve(arrow.curve, x, y))
        if box.arrows:
            # One path for all distinct arrowheads, because browsers are slow to draw a marker on each edge.
            arrowheads = dict.fromkeys(_format_arrowhead_path(arrow.curve, x, y) for arrow in box.arrows)
            yield f'<path class="arrowheads" d="{"".join(arrowheads)}"/>'
        for (offset_x, offset_y), child in box.children:
            if isinstance(child, StepCard):
                yield self._render_card(child, x + offset_x, y + offset_y)
            else:
                yield from self._render_box(child, x + offset_x, y + offset_y)
        for arrow in box.arrows:
            if arrow.label:
                label_x, label_y = _find_label_position(arrow.curve)
                yield self.render_label(arrow, round(x + label_x), round(y + label_y))

    def render_edge(self, arrow: EdgeArrow, coordinates: tuple[int, ...]) -> str:
        """Return the line of `arrow` through `coordinates`, which alternate between x and y.

        An implied edge also gets an invisible, wider path that triggers its tooltip.
        """
        path = ("M%d %dC%d" + " %d" * (len(coordinates) - 3)) % coordinates
        endpoints = f'data-from="{escape(arrow.source_key)}" data-to="{escape(arrow.target_key)}"'
        tooltip = f"<title>{escape(arrow.description)}</title>"
        status_class = f" {arrow.css_class}" if arrow.css_class else ""
        if not arrow.is_implied:
            return f'<path class="edge{status_class}" {endpoints} d="{path}">{tooltip}</path>'
        content = f'{tooltip}<path class="hit-area" d="{path}"/><path d="{path}"/>'
        return f'<g class="edge implied{status_class}" {endpoints}>{content}</g>'

    def render_label(self, arrow: EdgeArrow, x: int, y: int) -> str:
        """Return the label of `arrow`, centred at `x` and `y`."""
        width = estimate_text_width(arrow.label, DETAIL_FONT_SIZE) + 2 * _EDGE_LABEL_PADDING
        return (
            f'<g class="label" transform="translate({x} {y})"><title>{escape(arrow.description)}</title>'
            f'<rect class="pill" x="{-width / 2:.0f}" y="-10" width="{width:.0f}" height="20" rx="10"/>'
            f'<text y="4">{escape(arrow.label)}</text></g>'
        )

    def _render_card(self, card: StepCard, x: float, y: float) -> str:
        """Return `card` as a link whose top left corner is at `x` and `y`."""
        # XML requires a value for each attribute.
        attributes = 'data-expand-group=""' if card.variant == "collapsed" else f'data-step="{escape(card.key)}"'
        status_class = ""
        if card.status:
            status_class = f" status-{card.status.name}"
            attributes += f' data-status="{card.status.name}"'
        left, top = round(x), round(y)
        return (
            f'<a class="card {card.variant} {card.tag}{status_class}" href="{escape(self._build_card_url(card))}" '
            f'{attributes} tabindex="-1" transform="translate({left} {top})" '
            f'data-center="{round(x + card.width / 2)} {round(y + card.height / 2)}">'
            f"{self.render_card_content(card, left, top)}</a>"
        )

    def render_card_content(self, card: StepCard, left: int, top: int) -> str:
        """Return the children of the element of `card`, in coordinates relative to its corner at `left` and `top`."""
        geometry = f'{_format_size_attributes(card)} rx="8"'
        box_class = "box disabled" if card.variant in ("disabled", "ghost") else "box"
        background = f'<rect class="{box_class}" {geometry}/>'
        if card.variant == "collapsed":
            background = f'<rect class="box" x="5" y="5" {geometry}/>{background}'  # Looks like a stack of cards.
        description = f"\n{card.status.label}" if card.status else _describe_layer_counts(card.layer_counts)
        return f"<title>{escape(card.name)}{description}</title>{background}{''.join(_render_card_foreground(card))}"


def _format_size_attributes(item: DrawingItem) -> str:
    return f'width="{round(item.width)}" height="{round(item.height)}"'


def _round_curve(curve: Sequence[Point], box_x: float, box_y: float) -> tuple[int, ...]:
    """Return the x and y of each point of `curve`, offset by `box_x` and `box_y` and rounded to pixels."""
    # `trunc` is twice as fast as `round`.
    offset_x, offset_y = box_x + 0.5, box_y + 0.5
    return tuple(map(math.trunc, [coordinate for x, y in curve for coordinate in (x + offset_x, y + offset_y)]))


def _format_arrowhead_path(curve: Sequence[Point], box_x: float, box_y: float) -> str:
    """Return the path data of an arrowhead whose tip is at the end of `curve`."""
    tip_x, tip_y = curve[-1]
    return f"M{round(box_x + tip_x)} {round(box_y + tip_y)}{_format_arrowhead_outline(_find_backward_direction(curve))}"


def _find_backward_direction(curve: Sequence[Point]) -> complex:
    """Return the unit vector, as x + yj, from the end of `curve` towards its last point more than 1 pixel away."""
    tip_x, tip_y = curve[-1]
    for x, y in reversed(curve):
        offset = complex(x - tip_x, y - tip_y)
        if abs(offset) > 1:
            return offset / abs(offset)
    return -1j  # Up, so the arrowhead points down.


@lru_cache(maxsize=64)
def _format_arrowhead_outline(backward_direction: complex) -> str:
    """Return the path data of a triangle relative to its tip. Cached, because nearly all point the same way."""
    side = backward_direction * complex(ARROWHEAD_LENGTH, -_ARROWHEAD_HALF_WIDTH)
    base = backward_direction * complex(0, 2 * _ARROWHEAD_HALF_WIDTH)
    return f"l{side.real:.1f} {side.imag:.1f} {base.real:.1f} {base.imag:.1f}z"


def _find_label_position(curve: Sequence[Point]) -> Point:
    """Return the midpoint (t = 0.5) of the longest Bézier segment of `curve`."""
    segments = [curve[index : index + 4] for index in range(0, len(curve) - 3, 3)]
    (x0, y0), (x1, y1), (x2, y2), (x3, y3) = max(segments, key=lambda segment: math.dist(segment[0], segment[3]))
    return (x0 + 3 * x1 + 3 * x2 + x3) / 8, (y0 + 3 * y1 + 3 * y2 + y3) / 8


def _render_card_foreground(card: StepCard) -> Iterator[str]:
    """Yield the badge or tag, the title, the detail line, the setting or the layer bar, and the toggle."""
    baseline = PADDING + 13
    if card.badge:
        severity = card.badge.severity
        text = f"{SEVERITY_ICONS[severity]}{_TEXT_PRESENTATION} {min(card.badge.problem_count, _MAX_BADGE_COUNT)}"
        yield f'<text class="badge {severity}" x="{card.width - 10:.0f}" y="{baseline}">{text}</text>'
    elif card.tag:
        yield f'<text class="badge" x="{card.width - 10:.0f}" y="{baseline}">{card.tag}</text>'
    for line in card.title_lines:
        yield f'<text class="name" x="{PADDING}" y="{baseline}">{escape(line)}</text>'
        baseline += LINE_HEIGHT
    yield f'<text x="{PADDING}" y="{baseline}">{escape(card.detail)}</text>'
    if card.setting:
        position = f'x="{PADDING}" y="{baseline + LINE_HEIGHT}"'
        yield f'<text class="setting {card.setting.layer}" {position}>{escape(card.setting.text)}</text>'
    elif card.status:
        yield _render_status_label(card.status, baseline + 5)
    else:
        yield _render_layer_bar(card.layer_counts, card.width, baseline + 11)
    if card.toggle:
        yield (
            f'<g class="call-toggle" transform="translate({card.width - 22:.0f} {card.height + 2:.0f})">'
            f"<title>{'Expand' if card.toggle == '+' else 'Collapse'} the call (Enter)</title>"
            f'<circle r="18"/><circle class="box" r="10"/><text y="5">{card.toggle}</text></g>'
        )


@lru_cache(maxsize=64)
def _render_status_label(status: CardStatus, y: int) -> str:
    width = round(estimate_text_width(status.label, DETAIL_FONT_SIZE)) + 2 * _STATUS_PADDING
    return (
        f'<g class="status-label" transform="translate({PADDING - 2} {y})"><rect width="{width}" height="18" rx="9"/>'
        f'<text x="{width / 2}" y="13">{status.label}</text></g>'
    )


@lru_cache(maxsize=256)
def _describe_layer_counts(layer_counts: LayerCounts) -> str:
    """Return the second line of a card's tooltip with its leading newline, or "" if there are no counts."""
    if not layer_counts:
        return ""
    return "\nValues: " + ", ".join(f"{count} {LAYER_NAMES[layer]}" for layer, count in layer_counts)


@lru_cache(maxsize=2048)
def _render_layer_bar(layer_counts: LayerCounts, card_width: float, y: int) -> str:
    """Return a bar with one segment for each layer, whose width shows that layer's share of the values."""
    if not layer_counts:
        return ""
    bias = sum(count for _, count in layer_counts) / _LAYER_BAR_BIAS_DIVISOR
    biased_total = bias * (_LAYER_BAR_BIAS_DIVISOR + len(layer_counts))
    available_width = card_width - 2 * PADDING - _LAYER_BAR_GAP * (len(layer_counts) - 1)
    width_per_value = available_width / biased_total
    segments = []
    x = float(PADDING)
    for layer, count in layer_counts:
        width = (count + bias) * width_per_value
        segments.append(
            f'<rect class="layer-bar {layer}" x="{x:.1f}" y="{y}" width="{width:.1f}" height="5" rx="2.5"/>'
        )
        x += width + _LAYER_BAR_GAP
    return "".join(segments)
