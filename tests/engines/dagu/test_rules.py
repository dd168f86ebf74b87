"""Dagu rules and messages that the recorded engine cases do not cover."""

import pytest

from daglens.engines.loading import resolve_project
from tests.engines.dagu.resolve_helpers import (
    get_step_values,
    list_problem_codes,
    list_problem_messages,
    load_project,
    to_python_dict,
)

BASE_WITH_CUSTOM_TYPE = "step_types:\n  greet: {type: command, input_schema: {type: object}, template: {command: hi}}\n"

DAGU_1_WORKFLOW = """\
handlerOn:
  cancel: {command: cleanup}
steps:
  - name: build
    executor: {type: docker, config: {image: alpine}}
    dir: /src
    retryPolicy: {limit: 1, intervalSec: 5}
  - name: publish
    run: child
    params: A=1
    depends: build
"""


def test_anchor_on_steps_reports_validate_command_rejection():
    assert list_problem_messages(load_project("steps: &all\n  - run: a\n")) == [
        (
            "dag.yaml:1",
            "This runs, but `dagu validate` rejects an anchor on `steps`.",
            "Put the anchor on a step instead.",
        )
    ]


def test_base_file_custom_type_reports_one_validate_warning_in_dagu_2_5():
    project = load_project("steps:\n  - type: greet\n  - type: greet\n", BASE_WITH_CUSTOM_TYPE, "dagu-2.5")
    assert list_problem_codes(project) == [("warning", "validate-only", "dag.yaml:2")]


def test_workflow_file_name_is_validated_if_base_file_has_only_comments():
    project = resolve_project({"a b.yaml": b"name: fine\nsteps: [a]", "base.yaml": b"# Nothing yet"}, "base.yaml")
    assert list_problem_codes(project) == [("error", "bad-name", "a b.yaml:1")]


@pytest.mark.parametrize(
    ("step_yaml", "engine", "expected_unused"),
    [
        ("{command: a, repeat_policy: {repeat: true, expected: done}}", "dagu-2.15", {"expected": "done"}),
        ("{call: a, parallel: {items: [1], limit: 2}}", "dagu-2.5", {"limit": 2}),
    ],
)
def test_dropped_subkey_is_listed_as_unused(step_yaml, engine, expected_unused):
    [step] = load_project(f"steps: [{step_yaml}]", engine=engine).workflows[0].steps
    assert {setting.key: setting.value.to_python() for setting in step.unused} == expected_unused


@pytest.mark.parametrize(
    ("workflow_yaml", "engine", "expected_code"),
    [
        ("steps: [{command: a, agent: {}}]", "dagu-2.5", "unsupported-key"),
        ("params: [{name: a, type: string}, a=1]", "dagu-2.15", "duplicate-name"),
        ("env: {<<: {A: 1}}", "dagu-2.15", "unknown-alias"),
        ("{defaults: {timeout_sec: 1}, steps: [{run: a, Timeout_Sec: b}]}", "dagu-2.15", "wrong-type"),
        ("steps: [{exec: {}}]", "dagu-2.15", "missing-key"),
        ("steps: [{run: a, action: noop}]", "dagu-2.15", "conflict"),
        ("steps: [{run: a, foreach: {items: b, steps: [{run: c}]}}]", "dagu-2.15", "unsupported-key"),
    ],
)
def test_invalid_setting_reports_exactly_one_error(workflow_yaml, engine, expected_code):
    assert list_problem_codes(load_project(workflow_yaml, engine=engine)) == [("error", expected_code, "dag.yaml:1")]


def test_null_harness_removes_base_file_definition():
    workflow_yaml = "harnesses: {custom: null}\nsteps: [{action: harness.run, with: {provider: custom, prompt: go}}]"
    project = load_project(workflow_yaml, "harnesses: {custom: {binary: b}}")
    assert list_problem_codes(project) == [("error", "bad-value", "dag.yaml:2")]


def test_foreach_body_names_conflict_only_with_directly_enclosing_list():
    inner_loop = "{name: b, foreach: {items: i, steps: [{name: a, run: c}]}}"
    project = load_project(f"steps: [{{name: a, foreach: {{items: i, steps: [{inner_loop}]}}}}]")
    assert list_problem_codes(project) == []


def test_route_patterns_equal_after_trimming_merge_their_targets():
    router = "{name: r, type: router, value: v, routes: {' x': [a], x: [b]}}"
    project = load_project(f"steps: [{router}, {{name: a, run: a}}, {{name: b, run: b}}]")
    assert get_step_values(project)["r"]["routes"] == {"x": ["a", "b"]}


def test_duplicate_name_from_alias_is_reported_at_aliasing_step():
    project = load_project("steps:\n  - &job\n    name: a\n    run: a\n  - <<: *job\n")
    assert list_problem_codes(project) == [("error", "duplicate-name", "dag.yaml:5")]


def test_workflow_settings_apply_to_inherited_and_merged_handlers():
    base_yaml = "working_dir: /base\nhandler_on:\n  exit: {command: a}\n  failure: {command: b, shell: sh}\n"
    workflow_yaml = "working_dir: /workflow\nshell: zsh\nhandler_on: {failure: {command: c}}\n"
    [workflow] = load_project(workflow_yaml, base_yaml).workflows
    assert {event: to_python_dict(step.run_time) for event, step in workflow.handlers.items()} == {
        "failure": {"working_dir": "/workflow"},
        "exit": {"working_dir": "/workflow", "shell": "zsh"},
    }


def test_subworkflow_of_inherited_handler_is_resolved_per_workflow():
    files = {
        "a.yaml": b"steps: [a]\n---\nname: cleanup\nsteps: [b]",
        "b.yaml": b"steps: [c]",
        "base.yaml": b"handler_on: {exit: {call: cleanup}}",
    }
    project = resolve_project(files, "base.yaml")
    subworkflow_ids = {workflow.id: workflow.handlers["exit"].child.workflow for workflow in project.workflows}
    assert subworkflow_ids == {"a.yaml": "a.yaml#cleanup", "a.yaml#cleanup": "a.yaml#cleanup", "b.yaml": None}


def test_dagu_1_workflow_reports_each_renamed_key_and_keeps_its_edges():
    project = load_project(DAGU_1_WORKFLOW)
    assert [(problem.span.line, problem.hint) for problem in project.problems] == [
        (1, "Write `handler_on`."),
        (2, "Write `abort`."),
        (5, "Write `type: docker` and `config` on the step itself, or use `action` and `with`."),
        (6, "Write `working_dir`."),
        (7, "Write `retry_policy`."),
        (7, "Write `interval_sec`."),
        (10, "Write `call` in place of `run`."),
    ]
    [workflow] = project.workflows
    assert [(edge.source.name, edge.target.name) for edge in workflow.edges] == [("build", "publish")]
    assert [notice.text for notice in workflow.notices] == [
        "This is written for Dagu 1.x, which Dagu 2.15 rejects. Problems lists each new spelling."
    ]


def test_workflow_without_type_has_notice_about_version_dependent_order():
    assert load_project("steps: [a, b]").workflows[0].notices == [
        (
            "No `type` is set, so Dagu 2.15 runs these steps in parallel, while Dagu 2.5 runs them one after another.",
            "dagu-2.5",
            True,
        )
    ]


def test_agent_step_falls_back_to_dagu_2_5():
    project = load_project("steps: [{type: agent, messages: [{role: user, content: go}]}]", engine=None)
    assert project.workflows[0].engine.id == "dagu-2.5"
    assert list_problem_codes(project) == [("warning", "fallback", "dag.yaml:1")]
