"""Step and workflow matching, sequence alignment, and the merged graph."""

from random import Random

import pytest

from daglens.analysis.diff import build_merged_graph
from daglens.analysis.diff.sequences import find_gaps, iter_matches
from daglens.render.diff import DiffView
from tests.analysis.diff.diff_helpers import diff_versions, format_step_keys, replace_text, summarize_changed_steps
from tests.analysis.project_helpers import build_pipeline_yaml
from tests.samples import WAREHOUSE_FILES


def build_chain_yaml(*commands):
    return "type: chain\nsteps:\n" + "".join(f"  - run: {command}\n" for command in commands)


def build_set_filters(*targets):
    return [f"{{type: set, target: {target}, value: 1}}" for target in targets]


def build_condition_filter(then_filters, else_filters):
    return f"{{type: condition, expression: ok, then: [{', '.join(then_filters)}], else: [{', '.join(else_filters)}]}}"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("abc", "xabc", {"cmd_1": "added"}),
        ("abc", "axybc", {"cmd_2": "added", "cmd_3": "added"}),
        ("abc", "ac", {"cmd_2": "removed"}),
        ("abc", "axc", {"cmd_2": ["command"]}),
        ("aaa", "axaa", {"cmd_2": "added"}),
        (["a", "load one two", "c"], ["a", "x", "load one three", "c"], {"cmd_2": "added", "cmd_3": ["command"]}),
    ],
)
def test_unnamed_steps_are_matched_by_content(old, new, expected):
    assert summarize_changed_steps(diff_versions(build_chain_yaml(*old), build_chain_yaml(*new))) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (build_set_filters("a", "b"), build_set_filters("x", "a", "b"), {"filters.0": "added"}),
        (build_set_filters("a", "b"), build_set_filters("a", "x"), {"filters.1": ["target"]}),
        (
            [build_condition_filter(build_set_filters("a"), [])],
            [build_condition_filter(build_set_filters("x", "a"), [])],
            {"filters.0.then.0": "added"},
        ),
        (
            [build_condition_filter(build_set_filters("a"), [])],
            [build_condition_filter(build_set_filters("a"), build_set_filters("x"))],
            {"filters.0.else.0": "added"},
        ),
        (
            [build_condition_filter(build_set_filters("a"), [])],
            [*build_set_filters("x"), build_condition_filter(build_set_filters("a"), [])],
            {"filters.0": "added"},
        ),
        (
            [build_condition_filter(build_set_filters("a"), [])],
            [build_condition_filter([], build_set_filters("a"))],
            {"filters.0.else.0": ["after"], "output": ["after"]},
        ),
        (build_set_filters("a"), ["{type: set, target: a, value: 1, enabled: false}"], {"filters.0": ["enabled"]}),
    ],
)
def test_modules_are_matched_by_content(old, new, expected):
    assert (
        summarize_changed_steps(diff_versions(build_pipeline_yaml(filters=old), build_pipeline_yaml(filters=new)))
        == expected
    )


DROP_FILTER = "{type: drop, name: d}"
ELSE_PREFIX = "filters.0.else."


@pytest.mark.parametrize(
    ("with_item", "without_item", "affected_keys"),
    [
        (
            [build_condition_filter(build_set_filters("a"), [DROP_FILTER])],
            [build_condition_filter(build_set_filters("a"), [])],
            f"{ELSE_PREFIX}0 output",
        ),
        (
            [build_condition_filter(build_set_filters("a"), build_set_filters("x", "y"))],
            [build_condition_filter(build_set_filters("a"), [])],
            f"{ELSE_PREFIX}0 {ELSE_PREFIX}1",
        ),
        (
            [build_condition_filter(build_set_filters("a"), [*build_set_filters("x"), DROP_FILTER])],
            [build_condition_filter(build_set_filters("a"), [])],
            f"{ELSE_PREFIX}0 {ELSE_PREFIX}1 output",
        ),
        (
            [build_condition_filter(build_set_filters("a"), build_set_filters("x"))],
            [],
            f"filters.0 filters.0.then.0 {ELSE_PREFIX}0",
        ),
        (
            [build_condition_filter([*build_set_filters("a"), DROP_FILTER], [])],
            [build_condition_filter(build_set_filters("a"), [])],
            "filters.0.then.1 output",
        ),
    ],
)
def test_added_or_removed_block_is_one_cause(with_item, without_item, affected_keys):
    with_item, without_item = build_pipeline_yaml(filters=with_item), build_pipeline_yaml(filters=without_item)
    for diff, kind in (
        (diff_versions(with_item, without_item), "step-removed"),
        (diff_versions(without_item, with_item), "step-added"),
    ):
        assert [(cause.kind, format_step_keys(cause.affected_steps)) for cause in diff.causes] == [
            (kind, affected_keys)
        ]
        assert diff.idle_lines == []


@pytest.mark.parametrize("replacement", ["{type: drop, name: d, enabled: false}", "{type: remove, name: d, target: x}"])
def test_disabled_or_retyped_drop_is_not_an_order_change(replacement):
    diff = diff_versions(
        *(
            build_pipeline_yaml(filters=[build_condition_filter(build_set_filters("a"), [module])])
            for module in (DROP_FILTER, replacement)
        )
    )
    assert ({cause.kind for cause in diff.causes}, format_step_keys(diff.causes[0].affected_steps)) == (
        {"value"},
        f"{ELSE_PREFIX}0 output",
    )


@pytest.mark.parametrize(
    ("with_item", "without_item"),
    [
        ("steps: [a, b]", "steps: [a]"),
        ("steps:\n  - {run: a, timeout_sec: 5}", "steps:\n  - {run: a}"),
        ("env: [{A: 1}, {B: 2}]\nsteps: [a]", "env: [{A: 1}]\nsteps: [a]"),
    ],
)
def test_flow_collection_line_with_changed_entry_is_not_idle(with_item, without_item):
    diffs = diff_versions(with_item, without_item), diff_versions(without_item, with_item)
    assert [(len(diff.causes), diff.idle_lines) for diff in diffs] == [(1, [])] * 2


def test_removed_loop_includes_its_body_but_not_the_next_step():
    loop = "  - {id: each, foreach: {items: [1], steps: [{id: x, run: x}, {id: y, run: y}]}}\n"
    diff = diff_versions(f"steps:\n{loop}  - {{id: b, run: b}}\n  - run: c\n", "steps:\n  - run: c\n")
    summaries = [card.summary for card in DiffView(diff).iter_cards()]
    assert summaries == ["`each` removed from `flow`, with 2 more steps", "`b` removed from `flow`"]


def test_rename_does_not_change_dependent_steps():
    diff = diff_versions(WAREHOUSE_FILES, replace_text(WAREHOUSE_FILES, "fetch_users", "get_users"))
    pair = diff.get_step_pair(diff.old.workflows_by_id["nightly.yaml"].steps_by_key["fetch_users"])
    assert (pair.new.key, pair.tag, summarize_changed_steps(diff)) == ("get_users", "renamed", {"get_users": ["id"]})
    assert [cause.kind for cause in diff.causes] == ["step-renamed"]
    assert diff.idle_lines == []


def test_dissimilar_step_at_same_index_is_not_a_rename():
    diff = diff_versions("steps: [{id: a, run: ./load.sh users}]", "steps: [{id: b, run: ./mail.sh boss}]")
    assert summarize_changed_steps(diff) == {"a": "removed", "b": "added"}


def test_handlers_and_loop_bodies_are_compared():
    text = """
    steps: [{id: each, foreach: {items: [1], steps: [%s{run: a}, {run: b}]}}]
    handler_on: {exit: {run: %s}}
    """
    diff = diff_versions(text % ("", "x"), text % ("{run: new}, ", "y"))
    assert summarize_changed_steps(diff) == {"each/cmd_1": "added", "on:exit": ["command"]}


@pytest.mark.parametrize("path", ["jobs/cleanup.yaml", "sweep.yaml"])
def test_moved_file_matches_its_workflow(path):
    moved = {
        path if name == "cleanup.yaml" else name: text.replace("[3]", "[4]") for name, text in WAREHOUSE_FILES.items()
    }
    diff = diff_versions(WAREHOUSE_FILES, moved)
    pair = diff.get_workflow_pair(diff.old.workflows_by_id["cleanup.yaml"])
    assert (pair.new.id, pair.is_renamed, summarize_changed_steps(diff)) == (
        path,
        True,
        {"prune": ["continue_on.exit_code"]},
    )


def test_merged_graph_contains_both_versions_without_mutating_them():
    diff = diff_versions(
        build_chain_yaml("a", "b", "c") + "handler_on: {exit: {run: x}}", build_chain_yaml("a", "c", "d")
    )
    graph = build_merged_graph(diff.workflows[0])
    assert {step.key: tag for step, tag in graph.tags.items()} == {
        "removed:cmd_2": "removed",
        "cmd_3": "added",
        "removed:on:exit": "removed",
    }
    assert [(edge.source.key, edge.target.key, edge.diff_status) for edge in graph.workflow.edges] == [
        ("cmd_1", "cmd_2", "added"),
        ("cmd_2", "cmd_3", "added"),
        ("cmd_1", "removed:cmd_2", "removed"),
        ("removed:cmd_2", "cmd_2", "removed"),
    ]
    assert list(graph.workflow.handlers) == ["exit"]
    assert [step.key for step in diff.old.workflows[0].walk()] == ["cmd_1", "cmd_2", "cmd_3", "on:exit"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("abcde", "xbyze", [("a", "x"), ("cd", "yz")]),
        ("abcd", "xabc", [("", "x"), ("d", "")]),
        ("aaba", "aaxa", [("b", "x")]),
    ],
)
def test_gaps_are_replacements_unless_items_shifted(old, new, expected):
    assert [
        (old[old_range.start : old_range.stop], new[new_range.start : new_range.stop])
        for old_range, new_range in find_gaps(old, new)
    ] == expected


@pytest.mark.parametrize("seed", range(20))
def test_few_edits_yield_small_gaps(seed):
    random = Random(seed)
    old = random.choices(range(random.choice([3, 30, 3000])), k=600)
    new = list(old)
    for _ in range(5):
        index = random.randrange(len(new))
        new[index : index + random.randrange(3)] = [-1] * random.randrange(3)
    assert all(old[old_index] == new[new_index] for old_index, new_index in iter_matches(old, new))
    assert sum(len(old_range) + len(new_range) for old_range, new_range in find_gaps(old, new)) <= 60
