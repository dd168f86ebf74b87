"""Tests the Dagu lint rules about what a run ignores, and about the traps of Dagu 2.32."""

import pytest

import daglens
from daglens.render.check.text import format_check_text
from tests.analysis.project_helpers import run_lint_rule, summarize_findings

STEPS = "steps: [run: x]\n"
RETRY = "retry_policy: {limit: 3, interval_sec: 5}"
PRODUCER = "steps:\n  - {id: build, name: compile, run: x, output: {tag: v1}}\n"
TAG = "${steps.build.outputs.tag}"


def list_locations(rule_id, text=None, **options):
    """Return the severity and the locations of each finding of `rule_id`."""
    return [f"{finding[0]} {finding[1]}" for finding in summarize_findings(rule_id, text, **options)]


def test_ignored_at_run_time_reports_written_keys_by_release():
    text = f"""
        max_active_runs: 4
        defaults: {{continue_on: failed}}
        handler_on:
          exit:
            command: x
            {RETRY}
            env: [A: b]
        steps: [x]
        """
    root_finding, retry_finding, env_finding = "info flow.yaml:1", "warning flow.yaml:6", "warning flow.yaml:7"
    assert list_locations("ignored-at-run-time", text) == [root_finding]
    assert list_locations("ignored-at-run-time", text, engine="dagu-2.15") == [retry_finding, root_finding]
    assert list_locations("ignored-at-run-time", text, engine="dagu-2.5") == [retry_finding, env_finding, root_finding]


def test_literal_command_reports_a_compared_condition_and_env():
    text = """
        env: [DAY: "$(date)", NOTE: "Run `make` first"]
        steps:
          - command: x
            preconditions:
              - {condition: "`date +%d`", expected: "01"}
              - {condition: "$(which make)"}
        """
    assert list_locations("literal-command", text) == ["warning flow.yaml:1", "warning flow.yaml:5"]
    assert list_locations("literal-command", text, engine="dagu-2.5") == ["warning flow.yaml:5"]


def test_deprecated_spellings_are_one_finding_that_does_not_fail_a_strict_check():
    files = {
        "base.yaml": "handler_on: {exit: {script: x}}\n",
        "a.yaml": "type: chain\nsteps: [x, command: y]\n",
        "b.yaml": "steps: [foreach: {items: [a], steps: [command: y]}]\n",
        "c.yaml": STEPS,
    }
    result = daglens.check_project(files)
    assert [finding.problem.message for finding in result.findings] == [
        "`dagu validate` warns about 4 deprecated spellings: `command` (2), `script` (1), a step as a string (1)."
    ]
    assert result.is_ok(strict=True)
    text = format_check_text(result, strict=True)
    assert "In 3 files: a.yaml, b.yaml, base.yaml." in text
    assert text.count("fails") == 0


def test_unresolved_output_reports_a_name_a_handler_and_a_root_setting():
    text = f"""{PRODUCER}  - run: x {TAG}
  - run: x ${{steps.compile.outputs.tag}}
  - run: x \\${{steps.other.outputs.tag}}
handler_on: {{exit: {{run: "x {TAG}"}}}}
env: [A: "{TAG}"]
"""
    findings = summarize_findings("unresolved-output", text)
    assert [finding[1] for finding in findings] == ["flow.yaml:4", "flow.yaml:6", "flow.yaml:7"]
    assert findings[0][3] == "A `name` does not count: add `id: compile` to that step."


def test_unordered_output_is_retired_where_an_edge_is_inferred():
    text = f"{PRODUCER}  - run: x {TAG}\n  - run: x ${{build.outputs.tag}}\n"
    assert list_locations("unordered-output", text) == ["warning flow.yaml:4"]
    assert list_locations("unordered-output", text, engine="dagu-2.15") == ["warning flow.yaml:3 flow.yaml:4"]


def test_ignored_value_is_retired_for_an_inherited_shell():
    assert list_locations("ignored-value", STEPS, base="shell: bash") == []
    assert list_locations("ignored-value", STEPS, base="shell: bash", engine="dagu-2.15") == ["warning base.yaml:1"]


def test_repeated_value_suggests_no_default_that_a_body_step_would_inherit():
    text = "steps: [{run: x, timeout_sec: 5}, {timeout_sec: 5, foreach: {items: [a], steps: [{name: b, run: x}]}}]"
    assert run_lint_rule("repeated-value", text) == []
    assert len(run_lint_rule("repeated-value", text, engine="dagu-2.15")) == 1


def test_accidental_edge_reports_a_comment_and_a_default():
    text = f"{PRODUCER}  - run: |\n      x\n      # {TAG}\n  - run: |\n      # {TAG}\n      x {TAG}\n"
    assert list_locations("accidental-edge", text) == ["warning flow.yaml:5"]
    text = f"{PRODUCER}  - run: x\ndefaults: {{env: [A: '{TAG}']}}\n"
    assert list_locations("accidental-edge", text) == ["warning flow.yaml:4"]


def test_unescaped_output_reports_free_text_in_shell_code():
    text = """
        steps:
          - id: ask
            action: harness.run
            with: {provider: claude, prompt: Review}
            output_schema: {type: object, properties: {ok: {type: boolean}, text: {type: string}}}
          - run: echo ${steps.ask.outputs.text}
          - run: echo ${steps.ask.outputs.ok}
          - {run: echo "$TEXT", env: [TEXT: "${steps.ask.outputs.text}"]}
        """
    assert list_locations("unescaped-output", text) == ["warning flow.yaml:6"]


def test_multiplied_retries_counts_the_attempts():
    text = f"defaults: {{{RETRY}}}\nsteps: [{{%s foreach: {{items: [a], steps: [run: x]}}}}]"
    [finding] = summarize_findings("multiplied-retries", text % "")
    assert finding[2].endswith("a failing body step runs up to 16 times.")
    assert list_locations("multiplied-retries", text % "retry_policy: {limit: 0, interval_sec: 0},") == []


def test_undeclared_param_names_the_parameter():
    text = """
        steps:
          - {action: dag.run, with: {dag: child, params: {A: "x C=1", B: y, tier: z}}}
        ---
        name: child
        params: [A: a, tier]
        steps: [run: x]
        """
    [finding] = summarize_findings("undeclared-param", text)
    assert finding[2] == "`child` does not declare `B`, so Dagu refuses to start it."


def test_withheld_secret_is_reported_only_beside_a_list():
    text = "secrets:\n  - {name: A, provider: env, key: X}\n  - {name: B, provider: env, key: Y}\nsteps: [{run: x%s}]"
    assert list_locations("withheld-secret", text % ", secrets: [A]") == ["warning flow.yaml:3"]
    assert list_locations("withheld-secret", text % "") == []


def test_unscheduled_file_reports_scheduled_workflows_only():
    scheduled = f"schedule: '0 2 * * *'\n{STEPS}"
    files = {
        "a.test.yaml": scheduled,
        "dags/a2a/b.yaml": scheduled,
        "skills/c.yaml": STEPS,
        "x/skills/d.yaml": scheduled,
    }
    assert list_locations("unscheduled-file", files=files) == ["warning a.test.yaml:1", "warning dags/a2a/b.yaml:1"]


@pytest.mark.parametrize(
    ("rule_id", "template", "harmful", "harmless"),
    [
        ("negative-limit", "steps: [{run: x, retry_policy: {limit: %s, interval_sec: 1}}]", "-1", "0"),
        ("stdin-text", "steps: [{run: x, stdin: %s}]", '"a\\nb"', "dump.sql"),
        ("bypassed-sandbox", f"sandbox: true\n%s\n{STEPS}", "ssh: {host: a.example.com}", ""),
        ("epoch-interval", f"schedule: '@every %s'\n{STEPS}", "7h", "90m"),
        ("no-business-day", f"calendar: weekdays\nschedule: '0 2 * * %s'\n{STEPS}", "sat,0", "fri,sat"),
        (
            "no-business-day",
            f"schedule: [{{expression: '0 2 * * 6', calendar: %s}}]\n{STEPS}",
            "weekdays",
            "none",
        ),
        ("date-without-schedule", f"dates: {{days: {{each: 1d}}}}\n%s\n{STEPS}", "", "schedule: '@daily'"),
    ],
)
def test_rule_reports_only_the_harmful_form(rule_id, template, harmful, harmless):
    assert len(run_lint_rule(rule_id, template % harmful)) == 1
    assert run_lint_rule(rule_id, template % harmless) == []


@pytest.mark.parametrize(
    ("rule_id", "base", "text", "expected"),
    [
        ("base-trigger", "disabled: true", "", ["warning base.yaml:1"]),
        ("base-trigger", "watch: {path: /in}", "", ["warning base.yaml:1"]),
        ("base-trigger", "watch: {path: /in}", "watch: {path: /own}", []),
        ("base-trigger", "disabled: true", "disabled: false", []),
        ("base-params", "params: [eu]", "params: [orders]", ["warning flow.yaml:1", "info base.yaml:1"]),
        ("base-params", "params: [A: a]", "params: [A: b]", ["info base.yaml:1"]),
        ("dropped-base-setting", "shell: bash -e", "shell: zsh", ["info flow.yaml:1"]),
        ("dropped-base-setting", "shell: bash -e", "shell: zsh -x", ["info flow.yaml:1"]),
        ("dropped-base-setting", "shell: bash -e", "shell: zsh -e", []),
        ("dropped-base-setting", RETRY, "restart_policy: always\nrestart_wait_sec: 1", ["info flow.yaml:1"]),
    ],
)
def test_rule_about_the_base_file(rule_id, base, text, expected):
    assert list_locations(rule_id, f"{text}\n{STEPS}", base=base) == expected
