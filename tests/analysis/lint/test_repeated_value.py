"""Tests the `repeated-value` rule, and that applying its snippet preserves every effective value."""

import json
from random import Random

import pytest
import yaml

from tests.analysis.project_helpers import (
    HTTP_CALL_TEMPLATE,
    build_pipeline_yaml,
    build_project,
    run_lint_rule,
    summarize_findings,
)

HOIST_HINT = "Add this to `defaults` and remove it from those steps. No step's settings change."
TWO_STEPS_TEMPLATE = "steps:\n  - {run: a, %(settings)s}\n  - {run: b, %(settings)s}\n"
TWO_STEPS_WITH_TIMEOUT = TWO_STEPS_TEMPLATE % {"settings": "timeout_sec: 5"}


def test_repeated_block_and_env_entries_get_a_defaults_snippet():
    text = TWO_STEPS_TEMPLATE % {"settings": "retry_policy: {limit: 3, interval_sec: 5}, env: [{A: '1e3'}]"}
    message_suffix = " written on several steps, so a change has to be made in each."
    retry_snippet = "defaults:\n  retry_policy:\n    limit: 3\n    interval_sec: 5"
    assert summarize_findings("repeated-value", text) == [
        ("info", "flow.yaml:2 flow.yaml:3", "The same `retry_policy` is" + message_suffix, HOIST_HINT, retry_snippet),
        (
            "info",
            "flow.yaml:2 flow.yaml:3",
            "The same `env` entries are" + message_suffix,
            HOIST_HINT,
            'defaults:\n  env:\n    - A: "1e3"',
        ),
    ]


def test_json_pipeline_gets_a_json_snippet():
    text = json.dumps(
        yaml.safe_load(build_pipeline_yaml(input_settings=", timeoutMs: 5", output_settings=", timeoutMs: 5"))
    )
    [finding] = run_lint_rule("repeated-value", files={"flow.json": text})
    assert finding.snippet == '"defaults": {\n  "timeoutMs": 5\n}'


@pytest.mark.parametrize(
    "text",
    [
        TWO_STEPS_WITH_TIMEOUT + "  - {run: c}",
        TWO_STEPS_WITH_TIMEOUT + "  - {run: c, Timeout_Sec: 9}",
        TWO_STEPS_WITH_TIMEOUT + "handler_on: {exit: {run: c}}",
        "steps: [{run: a, timeout_sec: &t 5}, {run: b, timeout_sec: 5}]\ntimeout_sec: *t",
        "steps: [{run: a, env: {A: one, B: $A}}, {run: b, env: {A: two, B: $A}}]",
        "steps: [{timeout_sec: 5, foreach: {items: [1], steps: [{run: a, timeout_sec: 5}, {run: b}]}}]",
        TWO_STEPS_TEMPLATE % {"settings": "env: {DB_PASSWORD: hunter2}"},
        build_pipeline_yaml(
            input_settings=", retry: {maxAttempts: 1}",
            filters=[HTTP_CALL_TEMPLATE % ""],
            output_settings=", retry: {maxAttempts: 1}",
        ),
    ],
)
def test_value_is_not_hoisted_if_that_changes_a_step_or_reveals_a_secret(text):
    assert summarize_findings("repeated-value", text) == []


BASE_YAML = """
defaults: {env: [{SHARED: base}], timeout_sec: 9}
handler_on:
  exit: {run: base, timeout_sec: 7, retry_policy: {limit: 9, interval_sec: 9, exit_code: [9]}, env: [{A: base}]}
actions:
  plain: {input_schema: {type: object}, template: {run: x}}
  tuned: {input_schema: {type: object}, template: {run: x, timeout_sec: 3, continue_on: skipped, env: [{A: tuned}]}}
"""
STEP_KINDS = [*["run: x"] * 5, "action: plain", "action: tuned", "foreach: {items: [1], steps: [{run: x}]}"]
STEP_SETTINGS = {
    "timeout_sec": ["5", "0", "9", "3"],
    "retry_policy": ["{limit: 1, interval_sec: '2', backoff: true}", "{limit: 2, interval_sec: 1}", "null"],
    "repeat_policy": ["{condition: 'test -f \"a: b\"', expected: '0o17'}", "{limit: 2}", "{repeat: true}"],
    "continue_on": ["failed", "{failure: true, skipped: true}", "{}"],
    "env": ["\n      - A: one\n      - B: '1.0e3'", "\n      - A: one", "\n      - B: $A\n      - A: one"],
    "preconditions": ["\n      - test -f a\n      - {condition: $A, expected: 'no'}", "\n      - test -f a"],
}
MODULE_SETTINGS = {
    "onError": ["log", "SKIP", "fail"],
    "timeoutMs": ["5", "30000"],
    "retry": [
        "{maxAttempts: 2, delayMs: 5}",
        "{maxAttempts: 2}",
        "{maxAttempts: 2, delayMs: 0}",
        "{maxAttempts: 0, retryableStatusCodes: []}",
        "{}",
    ],
}


def choose_typical_settings(random, choices_by_key):
    """Return one value for each key, which most steps of the generated file will use."""
    return {key: random.choice(choices) for key, choices in choices_by_key.items()}


def generate_settings(random, choices_by_key, typical_settings):
    """Return the settings of one step as YAML, each key on its own lines and usually with its typical value."""
    settings = {
        key: typical_value if random.random() < 0.7 else random.choice(choices_by_key[key])
        for key, typical_value in typical_settings.items()
    }
    return "".join(f"\n    {key}: {value}" for key, value in settings.items() if random.random() < 0.9)


def generate_workflow(random):
    """Return a Dagu workflow with two or three steps, and sometimes a router and a handler."""
    typical_settings = choose_typical_settings(random, STEP_SETTINGS)
    steps = [f"  - id: s{index}\n    {random.choice(STEP_KINDS)}" for index in range(random.randint(2, 3))]
    router = "  - action: router.route\n    with: {value: $A, routes: {one: [s0]}}"
    handler = f"handler_on:\n  {random.choice(['exit', 'failure'])}:\n    run: x"
    steps += [step for step in (router, handler) if random.random() < 0.4]
    blocks = [step + generate_settings(random, STEP_SETTINGS, typical_settings) + "\n" for step in steps]
    return "steps:\n" + "".join(blocks)


def generate_pipeline(random):
    """Return a Cannectors pipeline with three HTTP modules, and sometimes a nested filter."""
    typical_settings = choose_typical_settings(random, MODULE_SETTINGS)
    endpoint = "\n    endpoint: https://example.com"
    modules = [
        "input:\n    type: httpPolling" + endpoint,
        "output:\n    type: httpRequest" + endpoint,
        "filters:\n  - type: http_call\n    body: x" + endpoint,
    ]
    blocks = [module + generate_settings(random, MODULE_SETTINGS, typical_settings) for module in modules]
    condition = f"\n  - type: condition\n    expression: ok\n    then: [{HTTP_CALL_TEMPLATE % ''}]"
    return "name: flow\n" + "\n".join(blocks) + random.choice(["", condition]) + "\n"


def apply_snippet(text, finding):
    """Return `text` with the snippet of `finding` prepended, and the lines of its locations removed."""
    removed_numbers = set()
    for location in finding.locations:
        removed_numbers.update(range(location.span.line, location.span.end_line + 1))
    lines = [line for number, line in enumerate(text.splitlines(keepends=True), 1) if number not in removed_numbers]
    return finding.snippet + "\n" + "".join(lines)


def resolve_step_values(text, base):
    """Return the non-null effective values of each step, by step key."""
    [workflow] = build_project(text, base=base).workflows
    return {
        step.key: {key: value.to_python() for key, value in step.values.items() if value.data is not None}
        for step in workflow.walk()
    }


@pytest.mark.parametrize(
    ("generate_text", "base", "expected_keys"),
    [(generate_workflow, BASE_YAML, set(STEP_SETTINGS)), (generate_pipeline, None, set(MODULE_SETTINGS))],
    ids=["dagu", "cannectors"],
)
def test_applying_a_snippet_changes_no_effective_value(generate_text, base, expected_keys):
    random = Random(0)
    hoisted_keys = set()
    for _ in range(300):
        text = generate_text(random)
        for finding in run_lint_rule("repeated-value", text, base=base):
            fixed_text = apply_snippet(text, finding)
            assert resolve_step_values(fixed_text, base) == resolve_step_values(text, base), (text, finding.snippet)
            hoisted_keys.add(finding.locations[0].key)
    assert hoisted_keys == expected_keys
