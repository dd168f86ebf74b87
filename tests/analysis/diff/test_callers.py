"""A change to a called workflow names its callers."""

import pytest

from daglens.render.diff import DiffView
from daglens.render.diff.json_diff import build_diff_json
from daglens.render.diff.markdown import format_diff_markdown
from daglens.render.diff.text import iter_diff_text_lines
from tests.analysis.diff.diff_helpers import diff_versions

FILES = {
    "base.yaml": "handler_on: {failure: {call: notify}}",
    "month.yaml": "steps: [{name: close, call: day}]",
    "day.yaml": "steps: [{name: load, call: 'etl_${ITEM}', parallel: [eu, us]}]",
    "etl_eu.yaml": "steps: [{name: copy, command: eu}, {name: again, call: day}]",
    "etl_us.yaml": "steps: [{name: copy, command: us}]",
    "notify.yaml": "steps: [{name: send, command: send}]",
}
CHANGED_FILES = FILES | {"etl_us.yaml": "steps: [{name: copy, command: usa}]"}
INDIRECT_CALLERS = {"etl_eu.yaml": ["again"], "month.yaml": ["close"]}


def serialize_first_cause(new_files, *, is_valid=True):
    return build_diff_json(DiffView(diff_versions(FILES, new_files, is_valid=is_valid)))["causes"][0]


@pytest.mark.parametrize("new_text", [CHANGED_FILES["etl_us.yaml"], "steps: [{name: copy, comand: us}]", "steps: [{"])
def test_changed_or_broken_child_lists_direct_callers_before_indirect_ones(new_text):
    new_files = FILES | {"etl_us.yaml": new_text}
    calling_steps = serialize_first_cause(new_files, is_valid=new_files == CHANGED_FILES)["reached_through_calls"]
    assert calling_steps == {"day.yaml": ["load"], **INDIRECT_CALLERS}
    assert next(iter(calling_steps)) == "day.yaml"


def test_removed_child_of_parallel_item_lists_failing_and_indirect_callers():
    cause = serialize_first_cause({path: text for path, text in FILES.items() if path != "etl_us.yaml"})
    assert (cause["callers"], cause["reached_through_calls"]) == ({"day.yaml": ["load"]}, INDIRECT_CALLERS)


def test_workflow_that_inherited_handler_calls_reaches_only_those_handlers():
    cause = serialize_first_cause(FILES | {"notify.yaml": "steps: [{name: send, command: mail}]"})
    expected_ids = ["day.yaml", "etl_eu.yaml", "etl_us.yaml", "month.yaml"]
    assert cause["reached_through_calls"] == {workflow_id: ["on:failure"] for workflow_id in expected_ids}


def test_edit_that_affects_every_workflow_lists_no_callers():
    cause = serialize_first_cause(FILES | {"base.yaml": FILES["base.yaml"] + "\nenv: {A: b}"})
    assert "reached_through_calls" not in cause


def test_text_and_markdown_name_callers():
    view = DiffView(diff_versions(FILES, CHANGED_FILES))
    assert "Reached through calls: day: load · etl_eu: again" in "\n".join(iter_diff_text_lines(view))
    assert "Reached through calls: `day`: `load` · `etl_eu`: `again`" in format_diff_markdown(view)
