"""Compute what the legend of a drawing has to explain."""

from typing import NamedTuple

from daglens.resolver.values import Layer

from .boxes import DrawingBox
from .cards import StepCard


class GraphLegend(NamedTuple):
    """The `layers` whose colours appear on cards, in `Layer` order, and whether any arrow is drawn as implied."""

    layers: list[Layer]
    has_implied_edges: bool


def build_legend(root_box: DrawingBox) -> GraphLegend:
    """Return the legend for the cards and arrows in `root_box` and its nested boxes."""
    used_layers: set[Layer] = set()
    has_implied_edges = False
    pending_boxes = [root_box]
    while pending_boxes:
        box = pending_boxes.pop()
        if any(arrow.is_implied for arrow in box.arrows):
            has_implied_edges = True
        for _, child in box.children:
            if isinstance(child, StepCard):
                used_layers.update(_list_card_layers(child))
            else:
                pending_boxes.append(child)
    return GraphLegend([layer for layer in Layer if layer in used_layers], has_implied_edges)


def _list_card_layers(card: StepCard) -> list[Layer]:
    """Return the layers whose colours `card` shows: that of its setting if it has one, or else those of its bar."""
    if card.setting:
        return [card.setting.layer]
    return [layer for layer, _ in card.layer_counts]
