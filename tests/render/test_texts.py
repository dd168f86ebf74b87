"""Tests for the effective YAML, the CSV table and syntax highlighting."""

import csv

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from daglens.analysis.table import build_settings_table
from daglens.engines.loading import resolve_project
from daglens.render.csv_table import to_csv
from daglens.render.effective_yaml import render_effective_yaml
from daglens.render.highlight import highlight_lines
from daglens.resolver.secrets import NO_MASKING
from daglens.resolver.text_format import escape_controls
from tests.recorded_cases import CASES_DIRECTORY, load_cases, resolve_case

SAMPLED_VALID_CASES = [case for case in load_cases(CASES_DIRECTORY)[::7] if "refused" not in case]


def test_effective_yaml_comments_name_the_origin_of_inherited_values():
    files = {"dag.yaml": b"defaults:\n  timeout_sec: 5\nsteps:\n  - run: a\n", "base.yaml": b"queue: slow\n"}
    [workflow] = resolve_project(files, "base.yaml").workflows
    assert render_effective_yaml(workflow, NO_MASKING) == [
        "# Effective values after Dagu 2.32 loads dag.yaml with base.yaml.",
        "# For reading only: this is not a runnable workflow file.",
        "name: dag",
        "queue: slow  # base.yaml:1",
        "type: graph  # built-in",
        "log_output: separate  # built-in",
        "steps:",
        "  - name: cmd_1  # engine",
        "    command:",
        "      - a",
        "    timeout_sec: 5  # dag.yaml:2",
    ]


@pytest.mark.parametrize("case", SAMPLED_VALID_CASES, ids=lambda case: case["name"])
def test_effective_yaml_parses_to_the_effective_values(case):
    for workflow in resolve_case(case).workflows:
        document = yaml.safe_load("\n".join(render_effective_yaml(workflow, NO_MASKING)) + "\n")
        for parsed_step, step in zip(document["steps"], workflow.steps, strict=True):
            expected = {key: value.to_python() for key, value in step.values.items() if value.data is not None}
            assert {key: parsed_step[key] for key in expected} == expected


def test_csv_escapes_cells_that_start_like_a_formula():
    project = resolve_project({"dag.yaml": "steps:\n  - {name: '=1+1', run: x, working_dir: '@日本'}".encode()})
    csv_text = to_csv(build_settings_table(project, NO_MASKING)).decode("utf-8-sig")
    assert list(csv.DictReader(csv_text.splitlines())) == [
        {"workflow": "dag.yaml", "step": "'=1+1", "kind": "run"}
        | dict.fromkeys(["timeout_sec", "timeout_sec from", "retry_policy", "retry_policy from"], "")
        | {"working_dir": "'@日本", "working_dir from": "call site dag.yaml:2"}
    ]


def test_keys_are_highlighted_except_in_block_scalars():
    token_lines = highlight_lines(["- run: |  # note", "    a: 1", "  limit: 3"], 1, 3)
    assert [[(kind, text) for kind, text in tokens if kind] for tokens in token_lines] == [
        [("key", "run"), ("comment", "# note")],
        [],
        [("key", "limit"), ("literal", " 3")],
    ]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text(" -:#|>'\"[]{},&*a1\\\t\x1b"), max_size=5))
def test_highlighting_preserves_the_text(lines):
    joined_lines = ["".join(text for _, text in tokens) for tokens in highlight_lines(lines, 1, 5)]
    assert joined_lines == [escape_controls(line) for line in lines]
