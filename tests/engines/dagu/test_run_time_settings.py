"""The Dagu 2.32 settings and edges that recorded cases compare only by verdict, or not at all."""

import pytest

from tests.engines.dagu.resolve_helpers import list_problem_messages, load_project, to_python_dict


def load_workflow(text, base=None):
    project = load_project(text, base, "dagu-2.32")
    assert list_problem_messages(project) == []
    return project.workflows[0]


def test_inferred_edge_names_the_reference_and_its_line_in_a_script():
    workflow = load_workflow(
        "steps:\n- {id: build, run: make}\n- id: push\n  run: |\n    login\n    push ${steps.build.outputs.tag}\n"
    )
    [edge] = workflow.edges
    assert (edge.source.name, edge.target.name, edge.reason, edge.label) == ("build", "push", "output-reference", "tag")
    assert edge.description == "No `depends` is written. `push` reads `${steps.build.outputs.tag}` at dag.yaml:6."
    assert workflow.steps[1].values["inferred_depends"].items[0].origin.span.line == 6


def test_root_sandbox_and_identity_reach_the_steps_that_can_use_them():
    workflow = load_workflow(
        """
        sandbox: {image: alpine}
        identity: prod
        steps:
        - {id: inherits, run: x}
        - {id: opts_out, run: x, sandbox: false, identity: other}
        - {id: remote, run: x, nodes: role=web}
        - {id: request, action: http.request, with: {method: GET, url: u}}
        """
    )
    assert {step.name: to_python_dict(step.run_time) for step in workflow.steps} == {
        "inherits": {"sandbox": {"image": "alpine"}, "identity": "prod"},
        "opts_out": {"sandbox": False, "identity": "other"},
        "remote": {"nodes": "role=web"},
        "request": {},
    }
    assert [override.value.data for override in workflow.steps[1].run_time["identity"].overrides] == ["prod"]


def test_action_settings_outside_the_normal_form_are_kept():
    workflow = load_workflow(
        """
        llm: {connection: team, model: m}
        steps:
        - {id: fix, action: agent.run, with: {provider: claude, prompt: Fix it., ask_user: true}}
        - {id: ask, action: chat.completion, with: {prompt: Why?, dags: [{name: look, params: {A: b}}]}}
        - {id: sign, depends: fix, action: human.task, with: {prompt: OK?, push_back: {rewind_to: fix}}}
        """
    )
    assert [to_python_dict(step.run_time) for step in workflow.steps] == [
        {"ask_user": True, "agent_run": {"prompt": "Fix it."}},
        {"llm.dags.params": {"look": {"A": "b"}}},
        {"human_task.push_back": {"rewind_to": "fix"}},
    ]


@pytest.mark.parametrize(
    ("base", "settings", "key", "expected"),
    [
        ("disabled: true", "disabled: false", "disabled", False),
        ("overlap_policy: all", "", "overlap_policy", "all"),
        ("dates: {a: -1d}", "dates: {b: +1d}", "dates", {"b": "+1d"}),
        ("identity: [one]", "identity: [two]", "identity", ["two"]),
        ("worker_selector: local", "worker_selector: {gpu: a}", "worker_selector.local", None),
        (
            "watch: {path: a, pattern: '*.csv', interval: 1m}",
            "watch: {path: b, pattern: '*'}",
            "watch",
            {"path": "b", "pattern": "*.csv", "interval": "10s"},
        ),
        ("smtp: {host: a, username: u, connection: c}", "smtp: {host: b}", "smtp", {"host": "b"}),
        (
            "schedule: [{expression: '@daily', business_days: [1]}]",
            "calendar: weekdays",
            "schedule.options",
            [{"expression": "0 0 * * *", "business_days": [1]}],
        ),
    ],
)
def test_root_setting_is_merged_with_the_base_file(base, settings, key, expected):
    assert to_python_dict(load_workflow(f"{settings}\nsteps: [x]", base).values).get(key) == expected


def test_settings_that_a_service_drops_are_recorded_as_overridden():
    workflow = load_workflow("restart_policy: always\nrestart_wait_sec: 5\nsteps: [x]", "schedule: '@daily'")
    assert workflow.schedule == ()
    assert [str(override.value.origin.span) for override in workflow.values["restart_policy"].overrides] == [
        "base.yaml:1"
    ]


@pytest.mark.parametrize(
    ("scalar", "expected"),
    [
        (r'"\ud83d\ude00"', "\U0001f600"),
        (r"'\ud83d\ude00'", r"\ud83d\ude00"),
        (r'"\\ud83d\\ude00"', r"\ud83d\ude00"),
    ],
)
def test_surrogate_pair_is_decoded_only_in_double_quotes(scalar, expected):
    assert load_workflow(f"description: {scalar}\nsteps: [x]").values["description"].data == expected
