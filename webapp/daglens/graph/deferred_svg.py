"""Write a large drawing so that the browser parses only the shapes that it shows. `static/js/culling.js` reads it."""

from collections.abc import Callable

from .boxes import DrawingBox, EdgeArrow
from .cards import StepCard
from .svg import SvgWriter, to_svg

#: With more cards than this, a page defers its shapes.
MAX_EAGER_CARDS = 100

#: All text in the markup is escaped, so it contains neither this separator nor a single quote.
_RECORD_END = "<>"


def to_page_svg(root_box: DrawingBox, title: str, build_card_url: Callable[[StepCard], str], card_count: int) -> str:
    """Return `to_deferred_svg` if `card_count` exceeds `MAX_EAGER_CARDS`, and otherwise `to_svg`."""
    render = to_deferred_svg if card_count > MAX_EAGER_CARDS else to_svg
    return render(root_box, title, build_card_url)


def to_deferred_svg(root_box: DrawingBox, title: str, build_card_url: Callable[[StepCard], str]) -> str:
    """Return the element of `to_svg` with empty cards and no edges or labels, and a `<template>` per kind of shape.

    Its `data-records` has `left top right bottom markup<>` for each shape. The markup of a card is its children, and
    the cards are in document order. A JSON data block takes more than twice as long to write and to parse.
    """
    writer = _DeferringSvgWriter(build_card_url)
    parts = [writer.render_svg(root_box, title)]
    for kind, records in writer.records_by_kind.items():
        parts += [f"<template data-deferred='{kind}' data-records='", *records, "'></template>"]
    return "".join(parts)


class _DeferringSvgWriter(SvgWriter):
    """Collects edges, labels and the content of cards in `records_by_kind`, and leaves them out of the SVG."""

    def __init__(self, build_card_url: Callable[[StepCard], str]) -> None:
        super().__init__(build_card_url)
        self.records_by_kind: dict[str, list[str]] = {"edge": [], "card": [], "label": []}

    def render_edge(self, arrow: EdgeArrow, coordinates: tuple[int, ...]) -> str:
        """Defer the edge, with the bounds of its control points."""
        xs, ys = sorted(coordinates[::2]), sorted(coordinates[1::2])
        return self._defer_shape("edge", f"{xs[0]} {ys[0]} {xs[-1]} {ys[-1]}", super().render_edge(arrow, coordinates))

    def render_label(self, arrow: EdgeArrow, x: int, y: int) -> str:
        """Defer the label, with its centre as its bounds."""
        return self._defer_shape("label", f"{x} {y} {x} {y}", super().render_label(arrow, x, y))

    def render_card_content(self, card: StepCard, left: int, top: int) -> str:
        """Defer the content, with the bounds of the card."""
        bounds = f"{left} {top} {left + round(card.width)} {top + round(card.height)}"
        return self._defer_shape("card", bounds, super().render_card_content(card, left, top))

    def _defer_shape(self, kind: str, bounds: str, markup: str) -> str:
        """Record a shape, and return the empty markup that replaces it."""
        self.records_by_kind[kind].append(f"{bounds} {markup.replace('&', '&amp;')}{_RECORD_END}")
        return ""
