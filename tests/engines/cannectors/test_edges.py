"""Edges between modules: sequences, branches, loops and drops."""

from tests.engines.cannectors.pipeline_helpers import (
    DROP_FILTER,
    MAPPING_FILTER,
    build_condition,
    build_loop,
    build_module,
    load_pipeline,
)

DISABLED_FILTER = build_module("mapping", "mappings: [], enabled: false")


def describe_edges(*filters):
    """Return "source > target reason label" for each edge of a pipeline with `filters`. Names omit `filters.`."""
    workflow = load_pipeline(*filters)
    lines = [f"{edge.source.name} > {edge.target.name} {edge.reason} {edge.label}" for edge in workflow.edges]
    return [line.replace("filters.", "").strip() for line in lines]


def test_edges_bypass_disabled_filters():
    assert describe_edges(
        build_condition(f"enabled: false, then: [{MAPPING_FILTER}]"), MAPPING_FILTER, DISABLED_FILTER
    ) == [
        "input > 1 pipeline",
        "1 > output pipeline",
    ]


def test_branches_rejoin_at_next_module():
    assert describe_edges(build_condition(f"else: [{MAPPING_FILTER}], then: [{MAPPING_FILTER}, {MAPPING_FILTER}]")) == [
        "input > 0 pipeline",
        "0 > 0.then.0 branch then",
        "0.then.0 > 0.then.1 pipeline",
        "0 > 0.else.0 branch else",
        "0.then.1 > output pipeline",
        "0.else.0 > output pipeline",
    ]


def test_missing_or_disabled_branch_connects_to_next_module():
    assert describe_edges(build_condition(f"then: [{DISABLED_FILTER}]"))[1:] == [
        "0 > output branch then",
        "0 > output branch else",
    ]


def test_condition_with_drop_in_both_branches_has_no_exit_edge():
    assert describe_edges(build_condition(f"then: [{DROP_FILTER}], else: [{DROP_FILTER}]"))[1:] == [
        "0 > 0.then.0 branch then",
        "0 > 0.else.0 branch else",
    ]


def test_loop_has_entry_back_and_exit_edges():
    assert describe_edges(build_loop(f"{MAPPING_FILTER}, {MAPPING_FILTER}"))[1:] == [
        "0 > 0.0 loop each item",
        "0.0 > 0.1 pipeline",
        "0.1 > 0 loop-back",
        "0 > output pipeline",
    ]


def test_drop_inside_loop_keeps_exit_edge():
    assert describe_edges(build_loop(build_condition(f"then: [{DROP_FILTER}]")))[1:] == [
        "0 > 0.0 loop each item",
        "0.0 > 0.0.then.0 branch then",
        "0.0 > 0 loop-back else",
        "0 > output pipeline",
    ]


def test_loop_without_enabled_filters_has_no_self_edge():
    assert describe_edges(build_loop(DISABLED_FILTER)) == ["input > 0 pipeline", "0 > output pipeline"]


def test_every_edge_has_description():
    assert [edge.description for edge in load_pipeline(build_condition(f"then: [{MAPPING_FILTER}]")).edges] == [
        "Modules run in the order in which they are written.",
        "Records for which the expression is true take `then`.",
        "Both branches rejoin at the module after the condition.",
        "Records for which the expression is false pass through, because no filter runs under `else`.",
    ]
