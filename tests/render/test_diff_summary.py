"""How the text and Markdown formats of a diff summarize repeated and related edits."""

import json

import pytest

from daglens.render.diff import DiffView
from tests.analysis.diff.diff_helpers import diff_versions, replace_text
from tests.render.test_diff_output import render_all_formats


def build_project(*, variable_count=0, queue_count=0, queue_template="batch", extra_step=""):
    """Return a base file and 51 workflows, of which the first `queue_count` have a `queue`."""
    variables = "".join(f"  - VAR_{index}: value{index}\n" for index in range(variable_count))
    files = {"base.yaml": f"env:\n  - REGION: eu\n{variables}handler_on:\n  failure:\n    run: ./alert.sh\n"}
    for index in range(51):
        queue = f"queue: {queue_template.format(index)}\n" if index < queue_count else ""
        files[f"job{index:02}.yaml"] = f"{queue}steps:\n  - id: main\n    run: ./job.sh {index}\n{extra_step}"
    return files


def list_text_lines(old, new):
    return render_all_formats(diff_versions(old, new))[0].splitlines()


def test_variables_added_to_a_base_are_one_card():
    text, markdown, json_text, _ = render_all_formats(diff_versions(build_project(), build_project(variable_count=23)))
    assert text.splitlines() == [
        "23 edits change 51 steps and 1 inherited handler in 51 workflows",
        "",
        "base.yaml:3-25  base",
        *(f"  env.VAR_{index}: value{index}  (added)  base.yaml:{index + 3}" for index in range(23)),
        "  51 steps and 1 inherited handler in all 51 workflows inherit them",
    ]
    assert (markdown.count("####"), len(markdown.splitlines()), "job00" in markdown) == (1, 30, False)
    assert [len(cause["reached"]) for cause in json.loads(json_text)["causes"]] == [51] * 23


def test_key_removed_from_many_files_is_one_entry():
    text, _, json_text, _ = render_all_formats(diff_versions(build_project(queue_count=38), build_project()))
    assert text.splitlines() == [
        "1 edit changes 38 workflows",
        "",
        "38 files  workflow",
        "  queue: batch  (removed)",
        "  A setting of 38 workflows",
        "    job00, job01, job02, job03, job04, job05 and 32 more workflows",
    ]
    assert len({cause["file"] for cause in json.loads(json_text)["causes"]}) == 38


@pytest.mark.parametrize("queue_template", ["batch", "queue{}"])
def test_twelve_variables_and_forty_deletions_fit_in_35_lines(queue_template):
    old = build_project(queue_count=40, queue_template=queue_template)
    text, markdown, *_ = render_all_formats(diff_versions(old, build_project(variable_count=12)))
    assert max(len(text.splitlines()), len(markdown.splitlines())) <= 35
    assert ("elsewhere it was queue1, queue2" in text) == (queue_template != "batch")


def test_different_new_values_are_separate_entries():
    new = build_project(queue_count=5, queue_template="queue{}")
    assert len(DiffView(diff_versions(build_project(), new)).edit_groups) == 5


def test_variable_that_a_workflow_overrides_has_its_own_card():
    old, new = build_project(), build_project(variable_count=3)
    for files in (old, new):
        files["job07.yaml"] += "env: {VAR_1: own}\n"
    cards = DiffView(diff_versions(old, new)).iter_cards()
    assert [([entry.key for entry in card.entries], card.overriding_steps.workflow_count) for card in cards] == [
        (["env.VAR_0", "env.VAR_2"], 0),
        (["env.VAR_1"], 1),
    ]


def test_same_step_added_to_every_workflow_is_one_entry():
    new = build_project(extra_step="  - id: notify\n    run: ./notify.sh\n")
    assert list_text_lines(build_project(), new)[2:4] == ["51 files  call site", "  notify added to all 51 workflows"]
    new["job00.yaml"] = replace_text(new["job00.yaml"], "notify.sh", "other.sh")
    assert len(DiffView(diff_versions(build_project(), new)).edit_groups) == 2


def test_deleted_secrets_are_masked_in_a_merged_entry():
    old = {f"{index}.yaml": f"env: {{DB_PASSWORD: kq83Zx{index}Lm}}\nsteps: [{{run: a}}]" for index in range(5)}
    old = replace_text(old, "env: {", "env: {A: b,\n  ")
    new = dict.fromkeys(old, "env: {A: b,\n  }\nsteps: [{run: a}]")
    text, *other_outputs = render_all_formats(diff_versions(old, new))
    assert "elsewhere it was" in text
    assert not any("kq83Zx" in output for output in (text, *other_outputs))


@pytest.mark.parametrize(
    ("command", "is_equivalent"),
    [
        ("GET https://example.com/a", True),
        ('GET "https://example.com/a"', True),
        ("POST https://example.com/a", False),
        ("GET https://example.com/b", False),
    ],
)
def test_http_step_equals_http_request_action(command, is_equivalent):
    legacy = f"steps:\n  - type: http\n    command: {command}\n    config: {{timeout: 5}}\n"
    current = "steps:\n  - action: http.request\n    with: {method: GET, url: 'https://example.com/a', timeout: 5}\n"
    assert diff_versions(legacy, current).is_empty == diff_versions(current, legacy).is_empty == is_equivalent


def test_added_and_removed_workflows_are_one_entry_each_unless_still_called():
    caller = {"main.yaml": "steps:\n  - {id: go, action: dag.run, with: {dag: old0}}\n"}
    old = {f"old{index}.yaml": f"steps: [{{id: a{index}, run: ./old {index}}}]" for index in range(9)}
    new = {f"new{index:02}.yaml": f"steps: [{{id: b{index}, run: ./new {index}}}]" for index in range(40)}
    text, _, json_text, _ = render_all_formats(diff_versions(caller | old, caller | new))
    assert text.splitlines()[2:] == [
        "✕ old0.yaml:1 (old)  workflow",
        "  Workflow old0 removed, with its 1 step",
        "    Still called, by 1 step that will fail, in main: go",
        "",
        "8 files  workflow",
        "  8 workflows removed, with their 8 steps",
        "    old1, old2, old3, old4, old5, old6 and 2 more workflows",
        "",
        "40 files  workflow",
        "  40 workflows added, with 40 steps",
        "    new00, new01, new02, new03, new04, new05 and 34 more workflows",
    ]
    assert len(json.loads(json_text)["causes"]) == 49
