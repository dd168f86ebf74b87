"""What a failure does, as the panel, the diff and the rule `dead-handler` state it."""

import pytest

from daglens.render.diff import DiffView
from daglens.render.diff.json_diff import build_diff_json
from daglens.render.diff.markdown import format_diff_markdown
from daglens.render.diff.text import iter_diff_text_lines
from tests.analysis.diff.diff_helpers import diff_versions
from tests.analysis.project_helpers import summarize_findings
from tests.engines.dagu.resolve_helpers import load_project

HANDLERS = "handler_on: {init: {run: x}, success: {run: x}, failure: {run: x}, exit: {run: x}}\n"
MARK_SUCCESS = "continue_on: {failure: true, mark_success: true}"


def format_workflow(load="", publish="depends: load"):
    return f"steps:\n- {{id: load, run: a, {load}}}\n- {{id: publish, run: b, {publish}}}\n"


def get_failure_summary(text, key="load"):
    [workflow] = load_project(text, engine="dagu-2.32").workflows
    item = workflow.explain(workflow.steps_by_key[key]).summary_items[-1]
    assert item.label == "If it fails"
    return f"{item.text}. {item.detail}"


def list_consequences(old, new):
    return [sentence for card in DiffView(diff_versions(old, new)).iter_cards() for sentence in card.consequences]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (format_workflow(), "Fails the run. `publish` is aborted and the run fails."),
        (
            HANDLERS + format_workflow("continue_on: failed"),
            "The run continues. `publish` still runs and the run partially succeeds, which fires the `success` and "
            "`exit` handlers.",
        ),
        (
            format_workflow("continue_on: {exit_code: [2, 3]}"),
            "Depends on the failure. With code 2 or 3, `publish` still runs and the run partially succeeds; otherwise "
            "`publish` is aborted and the run fails.",
        ),
        (
            format_workflow(MARK_SUCCESS),
            "Counts as a success. Unless it times out, `publish` still runs and it counts as a success.",
        ),
        (
            "steps: [{id: load, run: a, continue_on: failed}]",
            "Fails the run. No other step can succeed, so despite `continue_on` the run fails.",
        ),
        (
            f"retry_policy: {{limit: 2}}\n{HANDLERS}steps: [{{id: load, run: a}}]",
            "Fails the run. No `continue_on` applies, so the run fails, which fires `failure` "
            "once the retries of the whole run are used.",
        ),
    ],
)
def test_panel_says_what_a_failure_does(text, expected):
    assert get_failure_summary(text) == expected


def test_panel_says_what_a_handler_failure_does():
    text = HANDLERS + format_workflow()
    assert [get_failure_summary(text, f"on:{event}") for event in ("init", "success", "failure")] == [
        "Aborts the run. No step starts and the run is aborted, which fires the `exit` handler.",
        "Fails the run. A run that had fully succeeded ends as failed, without firing `failure`, "
        "and `exit` still runs.",
        "Changes nothing. The run keeps its status, and `exit` still runs.",
    ]


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (format_workflow("continue_on: failed"), "A failure of `load` %s stops `publish`."),
        (format_workflow(publish=""), "A failure of `load` %s stops `publish`."),
        (format_workflow("continue_on: {exit_code: 3}"), "A failure of `load` with code 3 %s stops `publish`."),
        (format_workflow(publish="depends: load, continue_on: failed"), "A failure of `publish` %s fails the run."),
    ],
)
def test_diff_says_what_a_failure_stops_in_both_directions(new, expected):
    assert list_consequences(format_workflow(), new) == [expected % "no longer"]
    assert list_consequences(new, format_workflow()) == [expected % "now"]


def test_diff_is_silent_if_a_failure_stops_the_same_steps():
    inserted = format_workflow(publish="depends: check") + "- {id: check, run: c, depends: load}\n"
    assert list_consequences(format_workflow(), inserted) == []
    assert list_consequences(format_workflow(), format_workflow("continue_on: skipped")) == []


def test_consequence_is_on_the_card_of_its_edit_in_every_format():
    view = DiffView(diff_versions(format_workflow(), format_workflow("timeout_sec: 5, continue_on: failed")))
    sentence = "A failure of `load` no longer stops `publish`."
    assert [cause.key for cause in view.diff.causes if sentence in view.diff.get_consequences(cause)] == ["continue_on"]
    assert sentence in format_diff_markdown(view)
    assert sentence.replace("`", "") in "".join(iter_diff_text_lines(view))
    assert sentence in str(build_diff_json(view)["causes"])


def test_consequence_of_a_base_edit_is_stated_once():
    chain = "type: chain\nsteps: [" + ", ".join(f"{{id: s{index}, run: x}}" for index in range(9)) + "]"
    files = {f"{name}.yaml": chain for name in "abc"}
    old, new = (files | {"base.yaml": f"defaults: {{continue_on: {mode}}}"} for mode in ("skipped", "failed"))
    assert list_consequences(old, new) == [
        "In `a` and 2 other workflows: a failure of `s0`, `s1` or 7 other steps no longer stops the steps after it."
    ]


@pytest.mark.parametrize(
    ("handler", "step", "expected_cause"),
    [
        ("failure: {run: x}", MARK_SUCCESS, "every step's failure counts as a success"),
        ("failure: {run: x}", f"{MARK_SUCCESS}, timeout_sec: 9", None),
        ("failure: {run: x}", "continue_on: failed", None),
        ("wait: {run: x}", "", "no step waits for a person"),
        ("wait: {run: x}", "approval: {prompt: ok}", None),
        ("success: {run: x}", "repeat_policy: {repeat: true}", "`load` repeats until it fails, which fails the run"),
        ("success: {run: x}", "repeat_policy: {repeat: true, limit: 3}", None),
        (
            "exit: {run: x, preconditions: [{condition: MODE, expected: full}]}",
            "",
            "a precondition compares two different constants",
        ),
        ("exit: {run: x, preconditions: [{condition: $MODE, expected: full}]}", "", None),
    ],
)
def test_dead_handler(handler, step, expected_cause):
    findings = summarize_findings("dead-handler", f"handler_on: {{{handler}}}\nsteps: [{{id: load, run: a, {step}}}]")
    expected = (
        [f"The `{handler.partition(':')[0]}` handler can never fire: {expected_cause}."] if expected_cause else []
    )
    assert [finding[2] for finding in findings] == expected


def test_dead_handler_ignores_a_base_handler():
    assert summarize_findings("dead-handler", "steps: [{run: a}]", base="handler_on: {wait: {run: x}}") == []
