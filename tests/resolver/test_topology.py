"""`AncestorIndex` agrees with a plain search."""

import random

import pytest

from daglens.resolver.limits import Budget
from daglens.resolver.model import Edge, EdgeReason, Step
from daglens.resolver.topology import AncestorIndex, build_parent_map, find_ancestors
from daglens.resolver.values import ABSENT


@pytest.mark.parametrize("seed", range(20))
def test_ancestors_stay_correct_while_edges_are_added(seed):
    generator = random.Random(seed)
    steps = [Step(str(index), ABSENT.origin, "", {}) for index in range(12)]
    pairs = [sorted(generator.sample(range(len(steps)), 2)) for _ in range(20)]
    edges = [Edge(steps[source], steps[target], EdgeReason.DEPENDS, "") for source, target in pairs]
    index = AncestorIndex(edges[:5], Budget())
    for edge_count, edge in enumerate(edges[5:], 6):
        index.add_edge(edge.source, edge.target)
        step = generator.choice(steps)
        expected = find_ancestors(step, build_parent_map(edges[:edge_count])).keys()
        assert {other for other in steps if index.is_ancestor(other, step)} == expected
