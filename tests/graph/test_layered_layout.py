"""Tests for the layout of graphs with too many edges for Graphviz at full quality."""

from itertools import combinations, pairwise
from random import Random

import pytest

from benchmarks.workflows import TOPOLOGIES
from daglens.graph.layout import LayoutTimeoutError, compute_layout
from tests.graph.geometry import Rectangle


def list_tree_parents(node, node_count, random):
    return [random.randrange(node)]


def list_comb_parents(node, node_count, random):
    return list({0, node - 1})


def list_cycle_parents(node, node_count, random):
    return [0, node_count - 1] if node == 1 else [node - 1]


def list_long_edge_parents(node, node_count, random):
    return list({node - 1, node // 2})


ALL_TOPOLOGIES = TOPOLOGIES | {"tree": list_tree_parents, "comb": list_comb_parents, "cycle": list_cycle_parents}


def lay_out_graph(list_parents, node_count=170, is_horizontal=False):
    """Return the layout of a generated graph, the rectangle of each node, and the edges as index pairs."""
    random = Random(1)
    sizes = [(random.randint(168, 264), random.choice([70, 88, 300])) for _ in range(node_count)]
    edges = [(parent, node) for node in range(1, node_count) for parent in list_parents(node, node_count, random)]
    layout_edges = [(source, target, False) for source, target in edges]
    layout = compute_layout(sizes, layout_edges, is_horizontal=is_horizontal, rank_gap=50)
    rectangles = [
        Rectangle(x, y, x + width, y + height)
        for (x, y), (width, height) in zip(layout.node_positions, sizes, strict=True)
    ]
    return layout, rectangles, edges


def has_crossing(first_curve, second_curve):
    """Return whether two downward curves share a range of y, and start and end in opposite horizontal order."""
    (first_start_x, first_top), (first_end_x, first_bottom) = first_curve[0], first_curve[-1]
    (second_start_x, second_top), (second_end_x, second_bottom) = second_curve[0], second_curve[-1]
    shares_y_range = first_top < second_bottom and second_top < first_bottom
    return shares_y_range and (first_start_x - second_start_x) * (first_end_x - second_end_x) < 0


@pytest.mark.parametrize("is_horizontal", [False, True])
@pytest.mark.parametrize("topology", ALL_TOPOLOGIES)
def test_nodes_are_inside_the_layout_and_do_not_overlap(topology, is_horizontal):
    layout, rectangles, _ = lay_out_graph(ALL_TOPOLOGIES[topology], is_horizontal=is_horizontal)
    assert all(rectangle.is_inside(*layout.size) for rectangle in rectangles)
    assert not any(first.has_overlap(second, tolerance=1) for first, second in combinations(rectangles, 2))


def test_edge_descends_from_source_to_target_without_crossing_a_node():
    layout, rectangles, edges = lay_out_graph(TOPOLOGIES["tangled"])
    for source, target in edges:
        curve = layout.get_edge_curve(source, target)
        assert curve[0] == pytest.approx((rectangles[source].center_x, rectangles[source].bottom))
        assert curve[-1] == pytest.approx((rectangles[target].center_x, rectangles[target].top))
        for (start_x, start_y), (end_x, end_y) in pairwise(curve[::3]):
            assert start_y <= end_y
            segment_bounds = Rectangle(min(start_x, end_x), start_y, max(start_x, end_x), end_y)
            assert not any(segment_bounds.has_overlap(rectangle, tolerance=1) for rectangle in rectangles)


def test_chain_nodes_are_vertically_aligned():
    _, rectangles, _ = lay_out_graph(TOPOLOGIES["chain"])
    assert len({round(rectangle.left + rectangle.right) for rectangle in rectangles}) == 1


def test_tree_edges_do_not_cross():
    layout, _, edges = lay_out_graph(list_tree_parents)
    curves = [layout.get_edge_curve(source, target) for source, target in edges]
    assert not any(has_crossing(first, second) for first, second in combinations(curves, 2))


def test_too_many_long_edges_raise_layout_timeout():
    with pytest.raises(LayoutTimeoutError):
        lay_out_graph(list_long_edge_parents, node_count=900)
