"""Which differences count as an effective change."""

import pytest

from daglens.analysis.diff import diff_projects
from tests.analysis.diff.diff_helpers import diff_versions, get_headline, resolve_version, summarize_changed_steps
from tests.analysis.project_helpers import build_pipeline_yaml
from tests.samples import WAREHOUSE_FILES


def build_workflow_yaml(*settings, root=""):
    return f"{root}\nsteps:\n" + "".join(
        f"  - {{id: s{index}, run: x, {setting}}}\n" for index, setting in enumerate(settings)
    )


def build_http_yaml(value):
    return f"steps: [{{id: a, action: http.request, with: {{method: GET, url: u, json: {value}}}}}]"


RETRY_POLICY = "retry_policy: {limit: 1, interval_sec: 2}"
CUSTOM_TYPE = """
actions:
  greet:
    description: Greets
    input_schema: {type: object, properties: {who: {type: string, default: you}, unused: {type: string}}}
    template: {run: 'echo {{ .input.who }}', timeout_sec: 5}
"""
ROUTER_TEMPLATE = "steps:\n- {id: r, action: router.route, with: {value: v, routes: {x: [%s]}}}\n- {id: %s, run: x}"
PARAM_TEMPLATE = "params: [{name: N, type: integer, default: 1, %s}]"

EQUIVALENT_VERSIONS = {
    "into defaults": (
        build_workflow_yaml(RETRY_POLICY, RETRY_POLICY),
        build_workflow_yaml("", "", root=f"defaults: {{{RETRY_POLICY}}}"),
    ),
    "into the base": (
        build_workflow_yaml(RETRY_POLICY),
        {"flow.yaml": build_workflow_yaml(""), "base.yaml": f"defaults: {{{RETRY_POLICY}}}"},
    ),
    "env into defaults": (
        build_workflow_yaml("env: [B=2, A=1]"),
        build_workflow_yaml("env: {B: 2}", root="defaults: {env: {A: 1}}"),
    ),
    "env into the base": (
        build_workflow_yaml("", root="env: [A=1, B=2]"),
        {"flow.yaml": build_workflow_yaml("", root="env: [A=1]"), "base.yaml": "env: [B=2]"},
    ),
    "into a type": ("steps: [{id: a, run: echo you, timeout_sec: 5}]", CUSTOM_TYPE + "steps: [{id: a, action: greet}]"),
    "an unused input": tuple(CUSTOM_TYPE + f"steps: [{{action: greet, with: {{unused: {x}}}}}]" for x in "ab"),
    "anchors": (
        build_workflow_yaml(RETRY_POLICY, RETRY_POLICY),
        build_workflow_yaml(RETRY_POLICY.replace("{", "&r {"), "retry_policy: *r"),
    ),
    "keys": (build_workflow_yaml(RETRY_POLICY), build_workflow_yaml("retry_policy: {interval_sec: 2, limit: 1}")),
    "steps": ("steps: [{run: a}, {run: b}, {id: c, run: c}]", "steps: [{id: c, run: c}, {run: b}, {run: a}]"),
    "command to run": ("steps: [{name: a, command: x}]", "steps: [{id: a, run: x}]"),
    "script to run": ("steps:\n- name: a\n  script: |\n    x\n    y\n", "steps:\n- name: a\n  run: |\n    x\n    y\n"),
    "built-ins": (
        build_workflow_yaml(""),
        build_workflow_yaml(
            "timeout_sec: 0, continue_on: {failure: false}, log_output: separate, mail_on_error: false",
            root="type: graph\noverlap_policy: skip\ndotenv: .env",
        ),
    ),
    "a default that every step overrides": tuple(
        build_workflow_yaml("timeout_sec: 1", root=f"defaults: {{timeout_sec: {n}}}") for n in "23"
    ),
    "chain to depends": (build_workflow_yaml("", "", root="type: chain"), build_workflow_yaml("", "depends: s0")),
    "order of depends": (
        build_workflow_yaml("", "", "depends: [s0, s1]"),
        build_workflow_yaml("", "", "depends: [s1, s0]"),
    ),
    "order of exit codes": (
        build_workflow_yaml("continue_on: {exit_code: [1, 2]}"),
        build_workflow_yaml("continue_on: {exit_code: [2, 1]}"),
    ),
    "a short form": (build_workflow_yaml("continue_on: failed"), build_workflow_yaml("continue_on: {failure: true}")),
    "a module's defaults": (
        build_pipeline_yaml(input_settings=", onError: log", output_settings=", onError: log"),
        build_pipeline_yaml("{onError: log}"),
    ),
    "a module's built-in": (build_pipeline_yaml(), build_pipeline_yaml(input_settings=", method: GET, enabled: true")),
    "how a parameter is written": (
        build_workflow_yaml("", root="params: N=1"),
        build_workflow_yaml("", root="params: [{N: 1}]"),
    ),
}
DIFFERENT_VERSIONS = {
    "1 and '1'": (build_http_yaml("1"), build_http_yaml("'1'")),
    "1 and true": (build_http_yaml("1"), build_http_yaml("true")),
    "0 and false": (build_http_yaml("[0]"), build_http_yaml("[false]")),
    "null and absent": (build_http_yaml("{a: 1, b: null}"), build_http_yaml("{a: 1}")),
    "empty and absent": (build_http_yaml("{a: ''}"), build_http_yaml("{}")),
    "list and map": (build_http_yaml("[]"), build_http_yaml("{}")),
    "order of a list": (build_http_yaml("[a, b]"), build_http_yaml("[b, a]")),
    "order of commands": ("steps: [{id: a, command: [x, y]}]", "steps: [{id: a, command: [y, x]}]"),
    "exit code 0": (
        build_workflow_yaml("continue_on: {exit_code: [0]}"),
        build_workflow_yaml("continue_on: {exit_code: []}"),
    ),
    "env that reads env": (build_workflow_yaml("env: [A=1, B=$A]"), build_workflow_yaml("env: [B=$A, A=1]")),
    "a shadowed entry that is read": (
        build_workflow_yaml("env: [A=1, A=$A:x]"),
        build_workflow_yaml("env: [A=2, A=$A:x]"),
    ),
    "env before a command": (build_workflow_yaml("env: [A=1, 'B=`x`']"), build_workflow_yaml("env: ['B=`x`', A=1]")),
    "an empty variable": (build_workflow_yaml("env: [A=]"), build_workflow_yaml("")),
    "order of parameters": (
        build_workflow_yaml("", root="params: [A=1, B=2]"),
        build_workflow_yaml("", root="params: [B=2, A=1]"),
    ),
    "a parameter's bounds": (
        build_workflow_yaml("", root=PARAM_TEMPLATE % "maximum: 5"),
        build_workflow_yaml("", root=PARAM_TEMPLATE % "maximum: 6"),
    ),
    "no dotenv": (build_workflow_yaml(""), build_workflow_yaml("", root="dotenv: []")),
    "schedule": (
        build_workflow_yaml("", root="schedule: '1 * * * *'"),
        build_workflow_yaml("", root="schedule: '2 * * * *'"),
    ),
    "queue": (build_workflow_yaml(""), build_workflow_yaml("", root="queue: q")),
    "secrets": tuple(
        build_workflow_yaml("", root=f"secrets: [{{name: A, provider: env, key: {key}}}]") for key in "BC"
    ),
    "order in a chain": ("type: chain\nsteps: [{run: a}, {run: b}]", "type: chain\nsteps: [{run: b}, {run: a}]"),
    "chain to graph": (build_workflow_yaml("", "", root="type: chain"), build_workflow_yaml("", "")),
    "a referenced id": (
        "steps: [{name: a, run: 'x ${a.stdout}'}]",
        "steps: [{name: a, id: a, run: 'x ${a.stdout}'}]",
    ),
    "a relative working_dir": tuple(build_workflow_yaml("working_dir: b", root=f"working_dir: /{x}") for x in "xy"),
    "the name": (build_workflow_yaml("", root="name: a"), build_workflow_yaml("", root="name: b")),
}


@pytest.mark.parametrize("name", EQUIVALENT_VERSIONS)
def test_refactoring_is_not_a_change(name):
    old, new = EQUIVALENT_VERSIONS[name]
    assert [get_headline(diff_versions(old, new)), get_headline(diff_versions(new, old))] == ["No effective change"] * 2


@pytest.mark.parametrize("name", DIFFERENT_VERSIONS)
def test_subtle_change_is_detected(name):
    old, new = DIFFERENT_VERSIONS[name]
    assert [diff_versions(old, new).is_empty, diff_versions(new, old).is_empty] == [False, False]


def test_newline_style_is_not_an_edit():
    diff = diff_versions(
        WAREHOUSE_FILES, {path: text.replace("\n", "\r\n").encode() for path, text in WAREHOUSE_FILES.items()}
    )
    assert (diff.is_empty, diff.idle_lines) == (True, [])


def test_dagu_bom_is_not_a_change():
    text = build_workflow_yaml(RETRY_POLICY)
    assert diff_versions(text, text.lstrip().encode("utf-8-sig")).is_empty


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
def test_dagu_rejects_other_encoding_but_steps_are_unchanged(encoding):
    diff = diff_versions(
        build_workflow_yaml(RETRY_POLICY), build_workflow_yaml(RETRY_POLICY).lstrip().encode(encoding), is_valid=False
    )
    assert (summarize_changed_steps(diff), [error.code for error in diff.workflows[0].errors]) == ({}, ["encoding"])
    assert get_headline(diff) == "1 workflow newly fails to load"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_cannectors_encoding_change_is_not_a_change(encoding):
    assert diff_versions(build_pipeline_yaml(), build_pipeline_yaml().encode(encoding)).is_empty


def test_unknown_key_is_compared_strictly():
    diff = diff_versions(build_workflow_yaml("colour: 1"), build_workflow_yaml("colour: '1'"), is_valid=False)
    assert summarize_changed_steps(diff) == {"s0": ["colour"]}


def test_changed_fields_match_panel_rows():
    old = (
        CUSTOM_TYPE
        + f"steps:\n- {{id: a, action: greet, env: [A=1], {RETRY_POLICY}}}\n"
        + "- "
        + build_http_yaml("{a: 1}")[8:-1].replace("id: a", "id: b")
    )
    new = old.replace("A=1", "A=2").replace("limit: 1", "limit: 2").replace("a: 1", "a: 2").replace("you", "me")
    [pair] = diff_versions(old, new).workflows
    sections = [section for step in pair.new.walk() for section in pair.new.explain(step).sections]
    row_fields = {row.field or row.key for section in sections for row in section.rows}
    changes = {(change.field, change.path) for step_pair in pair.steps for change in step_pair.changes}
    assert {field for field, _ in changes} <= row_fields
    assert changes == {
        ("command", "command"),
        ("env.A", "env.A"),
        ("input.who", "input.who"),
        ("retry_policy", "retry_policy.limit"),
        ("with.json", "with.json.a"),
    }


@pytest.mark.parametrize(
    ("root", "step_settings", "is_affected"),
    [
        ("env: [A=%s]", "", True),
        ("params: [A=%s]", "", True),
        ("env: [A=%s]", "env: [A=own]", False),
        ("params: [A=%s]", "env: [A=own]", False),
        ("env: [A=%s]", "env: [A=$A:own]", True),
        ("env: [A=%s, B=$A]", "env: [A=own]", True),
        ("params: [A=%s]", "env: [A=own], stdout: '${params.A}'", True),
        ("consts: [A: %s]", "stdout: '${consts.A}'", True),
        ("consts: [A: %s]", "", False),
    ],
)
def test_workflow_variable_affects_step_unless_shadowed(root, step_settings, is_affected):
    diff = diff_versions(
        build_workflow_yaml(step_settings, root=root % "x"), build_workflow_yaml(step_settings, root=root % "y")
    )
    assert (len(diff.causes), bool(summarize_changed_steps(diff))) == (1, is_affected)


def test_router_target_rename_does_not_change_the_router():
    assert summarize_changed_steps(diff_versions(ROUTER_TEMPLATE % ("a", "a"), ROUTER_TEMPLATE % ("b", "b"))) == {
        "b": ["id"]
    }


def test_engine_difference_is_an_engine_cause():
    text = "steps: [{name: a, command: a}, {name: b, command: b}]"
    diff = diff_projects(resolve_version(text, "dagu-2.5"), resolve_version(text, "dagu-2.15"))
    [cause] = diff.causes
    assert (cause.kind, cause.key, cause.old.data, cause.new.data) == ("engine", "type", "chain", "graph")
    assert get_headline(diff) == "Dagu 2.15 changes 1 step in 1 workflow"
