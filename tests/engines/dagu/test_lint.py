"""Tests the Dagu lint rules about values and handlers, and their selection by profile."""

from dataclasses import replace

import pytest

from daglens.analysis.lint import run_lint_rules
from daglens.engines.dagu.engine import DaguEngine
from daglens.engines.dagu.profiles import NEWEST_PROFILE
from daglens.resolver.engine import BaseSources
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.sources import decode_source_bytes
from tests.analysis.project_helpers import build_project, summarize_findings

MERGED_HANDLER_PREFIX = "Dagu merges this handler with the base file's, field by field, so "
STEPS_YAML = "steps: [{run: x}]\n"


def test_retyped_value_reports_unquoted_scalars_that_dagu_reformats():
    text = """
        env:
          - VERSION: 1.10
          - BLANK:
          - PIN_PASSWORD: 0123
          - {QUOTED: "1.10", SAME: 1.5, FLAG: true}
          - TEXT=1.10
        params:
          - {name: ratio, type: number, default: 1.50}
          - {name: release, default: 2.0}
        steps:
          - {run: x, env: {MODE: 0755}}
          - {action: dag.run, with: {dag: child, params: {DEBUG: True}}}
        """
    assert [finding[1:] for finding in summarize_findings("retyped-value", text, engine="dagu-2.15")] == [
        ("flow.yaml:2", "`VERSION` is written as `1.10`, but Dagu passes `1.1`.", 'Write `"1.10"`.'),
        ("flow.yaml:3", "`BLANK` has no value, so Dagu passes the string `<nil>`.", 'Write `""` for an empty value.'),
        (
            "flow.yaml:4",
            "`PIN_PASSWORD` is parsed as a number, so Dagu passes a different string.",
            "Put it in quotes.",
        ),
        ("flow.yaml:9", "`release` is written as `2.0`, but Dagu passes `2`.", 'Write `"2.0"`.'),
        ("flow.yaml:11", "`MODE` is written as `0755`, but Dagu passes `493`.", 'Write `"0755"`.'),
        ("flow.yaml:12", "`DEBUG` is written as `True`, but Dagu passes `true`.", 'Write `"True"`.'),
    ]


def test_split_param_reports_an_unquoted_or_single_quoted_space():
    message = "`NOTE` ends at the first space, and the rest becomes positional parameters."
    message_and_hint = (message, "Put the value in double quotes: single quotes do not group words.")
    assert summarize_findings("split-param", STEPS_YAML + "params:\n  - NOTE=first run") == [
        ("warning", "flow.yaml:3", *message_and_hint)
    ]
    assert summarize_findings("split-param", STEPS_YAML + "params: NOTE='first run'") == [
        ("warning", "flow.yaml:2", *message_and_hint)
    ]
    assert summarize_findings("split-param", STEPS_YAML + "params: NOTE=first second") == []
    assert summarize_findings("split-param", STEPS_YAML + 'params:\n  - NOTE="first run"\n  - second') == []


def test_literal_path_is_reported_unless_the_workflow_defines_path():
    text = 'steps: [{run: x, env: {PATH: "${PATH}:/opt"}}, {run: x, env: {PATH: "${env.PATH}:/opt"}}]\n'
    message = "In a step's `env`, `${PATH}` is not expanded, so the step loses the host's `PATH`."
    assert summarize_findings("literal-path", text) == [("warning", "flow.yaml:1", message, "Write `${env.PATH}`.")]
    assert summarize_findings("literal-path", text + "env: {PATH: /bin}") == []


def test_literal_path_has_a_hint_for_a_release_without_scoped_references():
    project = build_project('steps: [{command: x, env: {PATH: "/x:${PATH}"}}]', engine="dagu-2.5")
    assert [finding.problem.hint for finding in run_lint_rules(project)] == ["Extend `PATH` in the workflow's `env`."]


@pytest.mark.parametrize("is_requested", [True, False])
def test_loader_uses_the_profile_of_its_engine(is_requested):
    engine = DaguEngine(replace(NEWEST_PROFILE, id="dagu-99.0", title="Dagu 99.0", default_type="chain"))
    collector = ProblemCollector()
    source = decode_source_bytes("flow.yaml", STEPS_YAML.encode(), collector)
    [workflow] = engine.create_loader(BaseSources(), collector, is_requested=is_requested).load([source])
    assert workflow.engine is engine
    assert workflow.values["type"].text == "chain"


def test_dropped_repeat_reports_a_dropped_policy_and_an_ignored_false():
    text = """
        steps:
          - {run: x, repeat_policy: {interval_sec: 60}}
          - {run: x, repeat_policy: {repeat: false, condition: ./busy.sh}}
          - {run: x, repeat_policy: {repeat: false, limit: 3}}
          - {run: x, repeat_policy: {repeat: true, limit: 3}}
          - {run: x, repeat_policy: {}}
        """
    assert summarize_findings("dropped-repeat", text) == [
        (
            "warning",
            "flow.yaml:2",
            "With no `repeat`, `condition` or `exit_code`, Dagu drops this `repeat_policy`, so the step runs once.",
            "Add `repeat: true` to repeat while the step succeeds, or a `condition`.",
        ),
        (
            "warning",
            "flow.yaml:3",
            "`repeat: false` counts as not set, "
            "so the `condition` or `exit_code` beside it still makes the step repeat.",
            "To run the step once, write `repeat_policy: {}`.",
        ),
    ]


def test_blended_handler_reports_inherited_execution_keys():
    base = """
        handler_on:
          init: {script: ./prepare.sh}
          success: {action: http.request, with: {method: POST, url: "https://a.example.com", body: done}}
          failure: {action: mail.send, with: {to: ops@example.com}}
          abort: {script: ./stop.sh}
          exit: {command: ./clean.sh}
        """
    text = """
        steps: [{run: x}]
        handler_on:
          init: {run: ./own.sh}
          success: {action: http.request, with: {method: GET, url: "https://b.example.com"}}
          failure: {run: ./own.sh}
          abort: {timeout_sec: 5}
          exit: {run: ./own.sh}
        """
    hint = "Write both handlers in the same form, so that this one sets its own `%s`."
    assert summarize_findings("blended-handler", text, base=base) == [
        (
            "warning",
            "flow.yaml:3",
            MERGED_HANDLER_PREFIX + "this command is run with the base handler's script as its argument.",
            hint % "script",
        ),
        (
            "warning",
            "flow.yaml:5",
            MERGED_HANDLER_PREFIX + "this handler is run by the base handler's executor.",
            hint % "type",
        ),
        (
            "info",
            "flow.yaml:4",
            MERGED_HANDLER_PREFIX + "its `with` also gets `body` from there.",
            "Override here each key that should not be inherited.",
        ),
    ]


def test_blended_handler_skips_a_type_inferred_from_the_base_container():
    assert (
        summarize_findings(
            "blended-handler", STEPS_YAML + "handler_on: {exit: {run: x}}", base="container: {image: alpine}"
        )
        == []
    )


def test_merge_overwrites_reports_a_different_value_above_the_merge_key():
    text = """
        steps:
          - &slow {run: x, timeout_sec: 600}
          - {timeout_sec: 30, <<: *slow}
          - {timeout_sec: 600, <<: *slow}
          - {<<: *slow, timeout_sec: 30}
        """
    message = "Dagu applies `<<` in written order, so it overwrites the `timeout_sec` above it."
    assert summarize_findings("merge-overwrites", text) == [
        ("warning", "flow.yaml:3", message, "Move `<<` to the top of the map.")
    ]
