"""What a panel says about run time, for each profile."""

import pytest

from daglens.analysis.table import build_settings_table
from daglens.render.effective_yaml import render_effective_yaml
from daglens.resolver.secrets import NO_MASKING

from .resolve_helpers import load_project

OLD_ENGINES = ["dagu-2.5", "dagu-2.15"]
ENGINES = [*OLD_ENGINES, "dagu-2.32"]
RETRY = "retry_policy: {limit: 3, interval_sec: 5}"
HANDLERS = f"""
handler_on:
  init: {{command: echo $NAME}}
  failure: {{command: echo $NAME, env: [NAME: own], {RETRY}, continue_on: failed}}
steps:
  - {{name: fetch, command: date, output: NAME}}
"""


def explain_step(text, step_key, engine, base=None):
    project = load_project(text, base, engine)
    assert not [problem for problem in project.problems if problem.severity == "error"]
    workflow = project.workflows[-1]
    return workflow.explain(workflow.steps_by_key[step_key] if step_key else None)


def get_summary(explanation):
    return {item.label: f"{item.text} | {item.detail}".removesuffix(" | ") for item in explanation.summary_items}


def find_rows(explanation, key):
    return [row for section in explanation.sections for row in section.rows if row.key == key]


def list_variable_states(explanation, name):
    return [(row.summary, row.state) for row in find_rows(explanation, name)]


def list_substitutions(explanation, key):
    [row] = find_rows(explanation, key)
    texts = [node.text for node in row.value.walk()]
    return [text[reference.start : reference.end] for text in texts for reference in row.find_references(text)]


@pytest.mark.parametrize("engine", OLD_ENGINES)
def test_handler_runs_once_on_old_releases(engine):
    explanation = explain_step(HANDLERS, "on:failure", engine)
    assert get_summary(explanation)["Attempts"].startswith("1, no retry | Dagu 2.")
    assert [row.state for row in find_rows(explanation, "retry_policy")] == ["unused"]


def test_handler_is_retried_on_the_newest_release():
    explanation = explain_step(HANDLERS, "on:failure", "dagu-2.32")
    assert get_summary(explanation)["Attempts"] == "Up to 4 | 3 retries, 5 s apart, on any failure."
    assert [row.state for row in find_rows(explanation, "continue_on")] == ["unused"]


@pytest.mark.parametrize("engine", ENGINES)
def test_output_overrides_the_env_of_a_handler_and_does_not_reach_init(engine):
    own_state = ("ignored in a handler", "unused") if engine == "dagu-2.5" else ("", "shadowed")
    expected_states = [own_state, ("output of fetch", "applies")]
    assert list_variable_states(explain_step(HANDLERS, "on:failure", engine), "NAME") == expected_states
    assert list_variable_states(explain_step(HANDLERS, "on:init", engine), "NAME") == []


@pytest.mark.parametrize(
    ("engine", "expected_states"),
    [("dagu-2.15", []), ("dagu-2.32", [("output of fetch", "shadowed"), ("from the loop", "applies")])],
)
def test_body_gets_earlier_outputs_and_the_env_of_its_loop_on_the_newest_release(engine, expected_states):
    text = """
steps:
  - {name: fetch, run: date, output: NAME}
  - name: loop
    depends: fetch
    env: [NAME: loop]
    foreach: {items: [a], steps: [{name: use, run: echo $NAME}]}
"""
    assert list_variable_states(explain_step(text, "loop/use", engine), "NAME") == expected_states


@pytest.mark.parametrize("engine", ENGINES)
def test_default_dotenv_file_overrides_the_root_env(engine):
    explanation = explain_step("env: [A: b]\nsteps: [{name: go, command: date}]", "go", engine)
    [section] = [section for section in explanation.sections if section.title == "Environment"]
    assert [row.value.text for row in section.rows] == ["b", ".env"]
    assert "any .env file overrides the workflow's" in section.note


@pytest.mark.parametrize("engine", ENGINES)
def test_only_the_scheduler_retries_a_run(engine):
    text = f"{RETRY}\nsteps: [{{name: go, command: date}}]\n"
    note = "Only the scheduler retries a run, and never a child run."
    assert (
        get_summary(explain_step(text, "", engine))["Attempts"]
        == f"Up to 4 | 3 retries of the whole run, 5 s apart. {note}"
    )
    assert get_summary(explain_step(text, "go", engine))["Whole workflow"] == f"Up to 4 attempts, no timeout | {note}"
    assert get_summary(explain_step(f"{text}---\nname: child\n{text}", "", engine))["Attempts"] == "1, no retry"


@pytest.mark.parametrize("engine", ENGINES)
def test_summary_without_a_base_names_the_one_that_dagu_writes(engine):
    text = "type: graph\nsteps: [echo a, echo b]"
    summary = get_summary(explain_step(text, "", engine))
    assert summary["Steps at once"].endswith("on its first start sets `max_active_steps: 10`.")
    assert summary["Attempts"].endswith("sets 3 retries of the whole run." if engine == "dagu-2.5" else "1, no retry")
    expected_summary = {"Attempts": "1, no retry", "Timeout": "None", "Steps at once": "No limit"}
    assert get_summary(explain_step(text, "", engine, base="log_output: merged")) == expected_summary


def test_backticks_in_a_compared_condition_are_text_on_dagu_2_5():
    text = "steps:\n  - {name: go, command: x, preconditions: [{condition: '`date` $A', expected: '01'}]}"
    assert list_substitutions(explain_step(text, "go", "dagu-2.5"), "preconditions") == ["$A"]


@pytest.mark.parametrize("engine", ["dagu-2.15", "dagu-2.32"])
def test_backticks_are_not_substituted_in_a_compared_condition_or_in_env(engine):
    text = """
steps:
  - name: go
    description: Uses $HOME
    run: echo `id`
    env: [DAY: "`date` $HOME"]
    preconditions:
      - {condition: "`date +%d` $A", expected: "01"}
      - {eval: "`date +%m`", expected: "01"}
      - test -f $(pwd)
"""
    explanation = explain_step(text, "go", engine)
    assert list_substitutions(explanation, "preconditions") == ["$A", "`date +%m`", "$(pwd)"]
    assert list_substitutions(explanation, "DAY") == ["$HOME"]
    assert list_substitutions(explanation, "run") == ["`id`"]
    assert list_substitutions(explanation, "description") == []


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("count", "expected_state"), [(1, "applies"), (4, "unused")])
def test_max_active_runs_is_ignored(engine, count, expected_state):
    explanation = explain_step(f"max_active_runs: {count}\nsteps: [date]", "", engine)
    assert [row.state for row in find_rows(explanation, "max_active_runs")] == [expected_state]


def test_step_gets_only_the_secrets_that_it_lists():
    text = """
secrets: [{name: A, provider: env, key: HOST_A}, {name: B, provider: env, key: HOST_B}]
steps: [{name: first, run: x, secrets: [A]}, {name: second, run: x}]
"""
    states = [
        find_rows(explain_step(text, key, "dagu-2.32"), name)[0].state for key in ("first", "second") for name in "AB"
    ]
    assert states == ["applies", "unused", "unused", "unused"]


def test_sftp_step_without_a_host_uses_the_root_connection():
    text = "ssh: {host: a.example.com}\nsteps: [{name: go, action: sftp.upload, with: {source: a, destination: b}}]"
    [row] = find_rows(explain_step(text, "go", "dagu-2.32"), "ssh")
    assert row.value.get("host").text == "a.example.com"


def test_settings_outside_the_normal_form_have_sections_columns_and_an_export():
    text = """
calendar: weekdays
dates: {previous: -1bd}
watch: {path: /inbox}
sandbox: true
steps:
  - {name: go, run: x, sandbox: false, identity: deploy, stdin: a.sql, fail_on: {output: error}}
  - {name: fleet, run: x, nodes: role=web}
"""
    project = load_project(text, engine="dagu-2.32")
    [workflow] = project.workflows
    titles = {
        row.field: section.title
        for step in (None, *workflow.steps)
        for section in workflow.explain(step).sections
        for row in section.rows
        if row.value.origin.span and row.note
    }
    assert titles == {
        "calendar": "Order and schedule",
        "watch": "Order and schedule",
        "dates": "Definitions",
        "fail_on": "Failure and time",
        "identity": "Credentials",
        "sandbox": "Where it runs",
        "nodes": "Where it runs",
        "stdin": "Reads and writes",
    }
    assert build_settings_table(project, NO_MASKING).columns == [
        "timeout_sec",
        "retry_policy",
        "fail_on",
        "stdin",
        "identity",
        "sandbox",
        "nodes",
    ]
    lines = {line.strip() for line in render_effective_yaml(workflow, NO_MASKING)}
    assert {"sandbox: false", "identity: deploy", "nodes: role=web"} <= lines


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("{repeat: true}", "No limit | While it succeeds."),
        ("{repeat: while, exit_code: [1], limit: 3}", "Up to 3 executions | While `exit_code` lists its exit code."),
        (
            "{condition: $A, expected: b, limit: 2}",
            "Up to 2 executions | Until its `condition` is met. At the limit it keeps its last result.",
        ),
    ],
)
def test_summary_describes_repetitions(policy, expected):
    text = f"steps: [{{name: go, run: date, timeout_sec: 9, repeat_policy: {policy}}}]"
    summary = get_summary(explain_step(text, "go", "dagu-2.32"))
    assert (summary["Repeats"], summary["Timeout"]) == (expected, "9 s per attempt")
