"""The base `DiffStrategy`, which an engine gets if it overrides nothing."""

import pytest

from daglens.analysis.diff import diff_projects
from daglens.resolver.diff_rules import DiffStrategy
from tests.analysis.diff.diff_helpers import resolve_version, summarize_causes, summarize_changed_steps

WORKFLOW = "steps:\n- name: a\n  command: load users\n- name: b\n  command: send mail\n"


def diff_with_default_strategy(monkeypatch, new_text):
    """Return the diff from `WORKFLOW` to `new_text`, with steps that have only the required `Step` fields."""
    projects = resolve_version(WORKFLOW), resolve_version(new_text)
    for project in projects:
        [workflow] = project.workflows
        monkeypatch.setattr(type(workflow.engine), "get_diff_strategy", lambda _: DiffStrategy())
        for step in workflow.walk():
            step.name_origin = None
            step.values = {"command": step.values["command"]}
    return diff_projects(*projects)


@pytest.mark.parametrize(
    ("new_text", "expected_steps", "expected_kinds"),
    [
        (WORKFLOW, {}, []),
        (WORKFLOW.replace("users", "orders"), {"a": ["command"]}, ["value"]),
        (WORKFLOW.replace("name: a", "name: c"), {"c": ["name"]}, ["step-renamed"]),
        (WORKFLOW + "- name: c\n  command: clean\n", {"c": "added"}, ["step-added"]),
        (WORKFLOW + "  depends: a\n", {"b": ["after"]}, ["order"]),
    ],
)
def test_names_values_and_edges_are_compared(monkeypatch, new_text, expected_steps, expected_kinds):
    diff = diff_with_default_strategy(monkeypatch, new_text)
    assert summarize_changed_steps(diff) == expected_steps
    assert [kind for kind, *_ in summarize_causes(diff)] == expected_kinds
    assert diff.idle_lines == []
