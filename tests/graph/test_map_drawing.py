"""The geometry of the project map."""

import math
import random
from itertools import combinations
from xml.etree import ElementTree

import pytest

from daglens.graph.boxes import EdgeArrow
from daglens.graph.cards import StepCard, build_summary_card
from daglens.graph.map_drawing import ProjectMap, draw_map
from daglens.graph.svg_file import build_svg_image


def build_random_map(card_count, arrow_count):
    generator = random.Random(card_count)
    keys = [f"w{index}" for index in range(card_count)]
    pairs = dict.fromkeys(tuple(generator.sample(keys[: card_count * 2 // 3], 2)) for _ in range(arrow_count))
    cards = {key: build_summary_card(key, key, "No schedule", None, "") for key in keys}
    return ProjectMap(cards, [EdgeArrow(source, target, "", "") for source, target in pairs])


def iter_positioned_items(box, x=0, y=0):
    """Yield each card and arrow in `box` with its absolute offset."""
    yield from ((arrow, x, y) for arrow in box.arrows)
    for (offset_x, offset_y), item in box.children:
        if isinstance(item, StepCard):
            yield item, x + offset_x, y + offset_y
        else:
            yield from iter_positioned_items(item, x + offset_x, y + offset_y)


def measure_distance_to_card(point, card, left, top):
    x, y = point
    return math.hypot(max(left - x, 0, x - left - card.width), max(top - y, 0, y - top - card.height))


@pytest.mark.parametrize(("card_count", "arrow_count"), [(1, 0), (40, 0), (60, 25), (180, 220)])
def test_cards_do_not_overlap_and_arrows_join_their_cards(card_count, arrow_count):
    project_map = build_random_map(card_count, arrow_count)
    drawing = draw_map(project_map)
    items = list(iter_positioned_items(drawing.root_box))
    cards = {item.key: (item, x, y) for item, x, y in items if isinstance(item, StepCard)}
    arrows = [(item, x, y) for item, x, y in items if isinstance(item, EdgeArrow)]
    assert (cards.keys(), len(arrows), drawing.note) == (project_map.cards.keys(), len(project_map.arrows), "")
    for (card, x, y), (_, other_x, other_y) in combinations(cards.values(), 2):
        assert abs(x - other_x) >= card.width or abs(y - other_y) >= card.height
    for arrow, x, y in arrows:
        for (point_x, point_y), key in ((arrow.curve[0], arrow.source_key), (arrow.curve[-1], arrow.target_key)):
            assert measure_distance_to_card((x + point_x, y + point_y), *cards[key]) < 3


def test_map_can_be_written_as_svg_file():
    image = build_svg_image(draw_map(build_random_map(6, 2)), "Map", "")
    assert {f"w{index}" for index in range(6)} <= set(ElementTree.fromstring(image.svg).itertext())
