"""Tests the Dagu lint rules about the order of steps."""

import pytest

from tests.analysis.project_helpers import summarize_findings

UNTYPED_WORKFLOW = "steps: [{command: a}, {command: b}]"
SET_TYPE_HINT = "Add `type: chain` to run them in order on both, or `type: graph` to run them in parallel."
PRODUCER_YAML = "steps:\n  - {id: build, run: x, output: TAG}\n"
UNORDERED_TAG_MESSAGE = (
    "This uses `TAG`, the output of `build`, but does not wait for that step, so the value may not exist yet."
)
ADD_DEPENDS_HINT = "Add `build` to `depends`: this reference adds no dependency."


def test_order_by_version_reports_untyped_steps_that_both_releases_load():
    message = "No `type` is set, so Dagu 2.32 runs these steps in parallel, while Dagu 2.5 runs them one after another."
    assert summarize_findings("order-by-version", UNTYPED_WORKFLOW) == [
        ("warning", "flow.yaml:1", message, SET_TYPE_HINT, "type: chain")
    ]
    assert [finding[0] for finding in summarize_findings("order-by-version", UNTYPED_WORKFLOW, engine="dagu-2.5")] == [
        "info"
    ]
    assert summarize_findings("order-by-version", UNTYPED_WORKFLOW, base="type: graph") == []
    assert summarize_findings("order-by-version", "steps: [{run: a}, {run: b}]") == []


def test_unchained_steps_reports_a_chain_written_as_a_map():
    assert summarize_findings(
        "unchained-steps", "type: chain\nsteps:\n  second: {command: a}\n  first: {command: b}"
    ) == [
        (
            "warning",
            "flow.yaml:3",
            "The workflow is a `chain`, but steps written as a map are never chained: they run in parallel.",
            "Write `steps` as a list, in the order in which they should run.",
        )
    ]
    assert summarize_findings("unchained-steps", "type: chain\n" + UNTYPED_WORKFLOW) == []


def test_unordered_output_reports_references_without_a_dependency():
    steps = """
  - {id: variable, run: "deploy $TAG"}
  - {id: result, run: "cat ${build.stdout} ${steps.build.outputs.tag}"}
  - {id: loop, foreach: {items: [1], steps: [{run: "deploy ${TAG}"}]}}"""
    result_message = "This uses a result of `build`, but does not wait for that step, so the value may not exist yet."
    assert summarize_findings("unordered-output", PRODUCER_YAML.rstrip() + steps, engine="dagu-2.15") == [
        ("warning", "flow.yaml:3", UNORDERED_TAG_MESSAGE, ADD_DEPENDS_HINT),
        ("warning", "flow.yaml:4", result_message, ADD_DEPENDS_HINT),
        (
            "warning",
            "flow.yaml:5",
            UNORDERED_TAG_MESSAGE,
            ADD_DEPENDS_HINT.replace("`depends`", "the `depends` of `loop`"),
        ),
    ]


def test_unordered_output_suggests_reordering_if_the_producer_runs_later():
    text = 'steps:\n  - {id: deploy, run: "deploy $TAG"}\n  - {id: build, run: x, output: TAG, depends: deploy}'
    hint = "Change the order so that `build` runs first."
    assert summarize_findings("unordered-output", text) == [("warning", "flow.yaml:2", UNORDERED_TAG_MESSAGE, hint)]


@pytest.mark.parametrize(
    "consumer_yaml",
    [
        "  - {id: test, run: x, depends: build}\n  - {run: echo $TAG, depends: test}",
        "  - {id: other, run: x, output: TAG}\n  - {run: echo $TAG, depends: other}",
        "  - {run: echo $TAG}\ntype: chain",
        "  - {run: echo $TAG}\nenv: {TAG: latest}",
        "  - {run: echo $TAG, env: {TAG: latest}}",
        "  - {run: TAG=1; echo $TAG}",
        "  - {run: echo $TAGS, description: Not $TAG}",
        "  - {run: x}\nhandler_on: {exit: {run: echo $TAG}}",
        "  - {id: a, run: echo $TAG, depends: b}\n  - {id: b, run: x, depends: a}",
    ],
)
def test_unordered_output_skips_references_that_may_be_valid(consumer_yaml):
    assert summarize_findings("unordered-output", PRODUCER_YAML + consumer_yaml, engine="dagu-2.15") == []
