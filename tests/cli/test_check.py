"""`daglens check` on workflow files: exit codes, project discovery, limits and output formats."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.samples import NIGHTLY_FILES, PASSWORD, write_files

REPOSITORY_ROOT = Path(__file__).parents[2]
VALID_WORKFLOW = "steps:\n  - id: a\n    run: ./a.sh\n"
UNKNOWN_KEY_WORKFLOW = VALID_WORKFLOW + "    retry_polcy: 3\n"
CYCLIC_WORKFLOW = "steps:\n  - {id: a, run: x, depends: b}\n  - {id: b, run: x, depends: a}\n"
LINT_FINDING_WORKFLOW = "steps: [a, b]\n"
DEEPLY_NESTED_WORKFLOW = "steps: " + "[" * 200
EXPONENTIAL_ALIAS_WORKFLOW = "steps: []\na0: &a0 [x, x]\n" + "".join(
    f"a{level + 1}: &a{level + 1} [*a{level}, *a{level}]\n" for level in range(30)
)


def build_base_file(action_name):
    """Return the text of a base file that defines the action `action_name`."""
    return (
        f"actions:\n  {action_name}:\n    input_schema: {{type: object}}\n    template: {{run: ./{action_name}.sh}}\n"
    )


def build_calling_workflow(action_name):
    """Return the text of a workflow whose only step calls the action `action_name`."""
    return f"steps:\n  - id: a\n    action: {action_name}\n"


def run_check(run_cli, files, *arguments):
    """Run `daglens check`. Return its exit code and the `(file, line, id)` of each finding."""
    result = run_cli(files, "check", "--format", "json", *arguments)
    problems = json.loads(result.stdout)["problems"]
    return result.exit_code, [(problem.get("file"), problem.get("line"), problem["code"]) for problem in problems]


def list_finding_ids(run_cli, files, *arguments):
    """Run `daglens check` and return the id of each finding."""
    _, findings = run_check(run_cli, files, *arguments)
    return [finding_id for _, _, finding_id in findings]


def test_finding_shows_location_source_line_caret_and_hint(run_cli):
    result = run_cli({"dags/a.yaml": UNKNOWN_KEY_WORKFLOW, "dags/b.yaml": VALID_WORKFLOW}, "check", "dags")
    assert result.exit_code == 1
    assert result.stderr == ""
    assert result.stdout == (
        "dags/a.yaml:4:5: error: `retry_polcy` is not a key of a step in Dagu 2.32. [unknown-key]\n"
        "   4 |     retry_polcy: 3\n"
        "     |     ^^^^^^^^^^^^^^\n"
        "     = Did you mean `retry_policy`?\n"
        "\n"
        "Checked 2 workflow files: 1 error.\n"
    )


@pytest.mark.parametrize(
    ("workflow", "default_exit_code", "strict_exit_code"),
    [
        (VALID_WORKFLOW, 0, 0),
        (LINT_FINDING_WORKFLOW, 0, 1),
        (CYCLIC_WORKFLOW, 1, 1),
        (UNKNOWN_KEY_WORKFLOW, 1, 1),
        ("steps: [a", 1, 1),
    ],
)
def test_errors_and_cycles_always_fail_and_other_findings_fail_only_with_strict(
    run_cli, workflow, default_exit_code, strict_exit_code
):
    files = {"a.yaml": workflow}
    assert run_cli(files, "check", ".").exit_code == default_exit_code
    assert run_cli(files, "check", ".", "--strict").exit_code == strict_exit_code


def test_skipped_yaml_file_is_listed(run_cli):
    output = run_cli({"a.yaml": VALID_WORKFLOW, "b.yaml": "services: {}"}, "check", ".").stdout
    assert output == "Skipped b.yaml: YAML that is not a workflow.\n\nChecked 1 workflow file: no problems.\n"


def test_invalid_file_does_not_suppress_findings_of_other_files(run_cli):
    files = {
        "a.yaml": "steps: [a",
        "b.yaml": b"steps: [caf\xe9]",
        "c.yaml": CYCLIC_WORKFLOW,
        "d.yaml": LINT_FINDING_WORKFLOW,
    }
    assert list_finding_ids(run_cli, files, ".") == [
        "syntax",
        "encoding",
        "cycle",
        "order-by-version",
        "deprecated-spelling",
    ]


@pytest.mark.parametrize("files", [{"d/notes.txt": ""}, {"d/base.yaml": "queue: q"}, {"d/README.md": "# Hello"}])
def test_directory_without_workflows_fails(run_cli, files):
    assert run_check(run_cli, files, "d") == (1, [(None, None, "no-workflow")])


@pytest.mark.parametrize(
    "workflow",
    [
        UNKNOWN_KEY_WORKFLOW,
        "brand_new: {a: 1}\n" + VALID_WORKFLOW,
        "defaults: {brand_new: 1}\n" + VALID_WORKFLOW,
        VALID_WORKFLOW + "    retry_policy: {limit: 1, interval_sec: 1, brand_new: 2}\n",
        VALID_WORKFLOW + "handler_on:\n  failure: {run: x, brand_new: 1}\n",
    ],
)
def test_workflow_with_unknown_keys_passes_when_unknown_key_is_silenced(run_cli, workflow):
    exit_code, _ = run_check(run_cli, {"a.yaml": workflow}, ".")
    assert exit_code == 1
    assert run_check(run_cli, {}, ".", "--silence", "cycle,unknown-key", "--strict") == (0, [])
    assert run_check(run_cli, {"daglens.toml": 'silence = ["unknown-key"]'}, ".") == (0, [])


def test_silencing_one_id_keeps_other_findings(run_cli):
    files = {"a.yaml": "brand_new: 1\n" + CYCLIC_WORKFLOW}
    assert list_finding_ids(run_cli, files, ".", "--silence", "unknown-key") == ["cycle"]


@pytest.mark.parametrize(
    ("files", "arguments", "setting_source"),
    [
        ({}, ["--silence", "unknown_keys"], "--silence"),
        ({"daglens.toml": 'silence = ["unknown_keys"]'}, [], "`daglens.toml`"),
    ],
)
def test_silencing_unknown_id_is_usage_error(run_cli, files, arguments, setting_source):
    result = run_cli({"a.yaml": VALID_WORKFLOW, **files}, "check", ".", *arguments)
    assert result.exit_code == 2
    assert result.stderr == (
        f"Error: `unknown_keys` in {setting_source} is not the id of a finding. Did you mean `unknown-key`?\n"
    )


@pytest.mark.parametrize(
    "paths", [["."], ["a", "b", "c"], ["a/x.yaml", "b/x.yaml", "c/x.yaml"], [".", "a", "b/x.yaml"]]
)
def test_base_file_and_config_apply_per_directory(run_cli, paths):
    files = {
        "a/base.yaml": build_base_file("one"),
        "a/x.yaml": build_calling_workflow("one"),
        "b/base.yaml": build_base_file("two"),
        "b/x.yaml": build_calling_workflow("two") + "  - {id: b, action: one, depends: a}\n",
        "c/daglens.toml": 'base = "all.yaml"\nsilence = ["unknown-key"]',
        "c/all.yaml": build_base_file("three"),
        "c/x.yaml": "brand_new: 1\n" + build_calling_workflow("three"),
    }
    assert run_check(run_cli, files, *paths) == (1, [("b/x.yaml", 4, "unknown-type")])
    assert run_cli({}, "check", *paths).stdout.endswith("Checked 3 workflow files with 3 base files: 1 error.\n")


def test_single_base_file_in_separate_directory_applies_to_all_workflows(run_cli):
    files = {"config/base.yaml": build_base_file("one"), "dags/x.yaml": build_calling_workflow("one")}
    assert run_check(run_cli, files, ".") == (0, [])


def test_excluded_directory_is_skipped_even_if_it_has_config_file(run_cli):
    files = {
        "daglens.toml": 'exclude = ["old"]',
        "a.yaml": VALID_WORKFLOW,
        "old/daglens.toml": "",
        "old/b.yaml": UNKNOWN_KEY_WORKFLOW,
    }
    assert run_check(run_cli, files, ".") == (0, [])


def test_unused_type_is_reported_only_when_whole_directory_is_checked(run_cli):
    files = {"base.yaml": build_base_file("one"), "a.yaml": VALID_WORKFLOW}
    assert run_check(run_cli, files, "a.yaml") == (0, [])
    assert run_check(run_cli, files, ".") == (0, [("base.yaml", 2, "unused-type")])


def test_project_exceeding_limit_is_rejected_and_other_projects_are_checked(run_cli):
    long_workflow = VALID_WORKFLOW + "\n" * 250_000
    files = {"a/x.yaml": long_workflow, "a/y.yaml": long_workflow, "b/x.yaml": UNKNOWN_KEY_WORKFLOW}
    result = run_cli(files, "check", "a", "b")
    assert result.exit_code == 2
    assert "b/x.yaml:4:5" in result.stdout
    assert result.stderr == "Error: a: This exceeds DAG Lens's limit of 500,000 lines.\n"


#: Maps a file name to the file's text and the limit that it exceeds.
LIMIT_CASES = {
    "deep.yaml": (DEEPLY_NESTED_WORKFLOW, "100 levels of nesting"),
    "long.yaml": (VALID_WORKFLOW + f"    name: {'n' * 2000}\n", "1,024 characters in a key or a step's name"),
    "aliases.yaml": (EXPONENTIAL_ALIAS_WORKFLOW, "200,000 values copied by aliases"),
    "deep.md": (f"```daglens\n{DEEPLY_NESTED_WORKFLOW}\n```\n", "100 levels of nesting"),
    "long.md": (f"```yaml\n{VALID_WORKFLOW}```\n{'x' * 2_000_000}", "2,000,000 characters in a Markdown page"),
}


@pytest.mark.parametrize("file_name", LIMIT_CASES)
def test_file_exceeding_limit_is_named_and_other_files_are_checked(run_cli, file_name):
    text, limit = LIMIT_CASES[file_name]
    files = {
        "base.yaml": build_base_file("one"),
        "a.yaml": UNKNOWN_KEY_WORKFLOW,
        "a.md": f"```yaml\n{UNKNOWN_KEY_WORKFLOW}```\n",
        file_name: text,
    }
    assert run_check(run_cli, files, ".") == (2, [("a.md", 5, "unknown-key"), ("a.yaml", 4, "unknown-key")])
    assert run_cli({}, "check", ".").stderr == f"Error: {file_name}: This exceeds DAG Lens's limit of {limit}.\n"


def test_workflow_exceeding_total_size_limit_is_named_and_other_files_are_checked(run_cli):
    files = {"a.yaml": UNKNOWN_KEY_WORKFLOW, "dump.yaml": VALID_WORKFLOW + "#" * 10_000_001}
    result = run_cli(files, "check", ".")
    assert (result.exit_code, "a.yaml:4:5" in result.stdout) == (2, True)
    assert result.stderr == "Error: dump.yaml: This exceeds DAG Lens's limit of 10,000,000 bytes in all files.\n"


def test_oversized_file_that_is_not_a_workflow_is_skipped(run_cli):
    result = run_cli({"a.yaml": VALID_WORKFLOW, "dump.yaml": "#" * 10_000_001}, "check", ".")
    assert result.exit_code == 0
    assert result.stdout.startswith("Skipped dump.yaml: Larger than the limit of 10,000,000 bytes.")


def test_file_with_base_file_name_as_prefix_is_not_base_file(run_cli):
    assert run_check(run_cli, {"base.yaml.html": "<p>: [", "a.yaml": VALID_WORKFLOW}, "a.yaml") == (0, [])


def test_no_workflow_is_checked_when_base_file_exceeds_limit(run_cli):
    files = {"base.yaml": "env: " + "[" * 200, "a.yaml": build_calling_workflow("one")}
    assert run_check(run_cli, files, ".") == (2, [])
    result = run_cli({}, "check", ".")
    assert result.stderr == "Error: base.yaml: This exceeds DAG Lens's limit of 100 levels of nesting.\n"


@pytest.mark.parametrize("output_format", ["text", "json", "github", "sarif"])
def test_output_contains_no_secret_escape_sequence_or_injected_annotation(run_cli, output_format):
    step_line = f'  - {{run: x, env: {{DB_PASSWORD: {PASSWORD}}}, "odd\\e[31m\\n::error::x": "\x1b[2J"}}\n'
    files = {"a.yaml": f"steps:\n{step_line}", "b.md": f"```yaml\nsteps:\n{step_line}```\n"}
    output = run_cli(files, "check", ".", "--format", output_format).stdout
    assert "unknown-key" in output
    assert PASSWORD not in output
    assert "\x1b" not in output
    assert "\n::error::x" not in output


def test_caret_position_accounts_for_masking_and_wide_characters(run_cli):
    output = run_cli({"a.yaml": "steps:\n  - {run: 日本, env: {TOKEN: abc123}, nope: 1}\n"}, "check", ".").stdout
    assert output.splitlines()[1:3] == [
        "   2 |   - {run: 日本, env: {TOKEN: ••••••••}, nope: 1}",
        "     |                                         ^^^^^^^",
    ]


def test_github_annotations_are_escaped_and_use_repository_relative_paths(run_cli, monkeypatch):
    write_files(Path(), {".git/HEAD": "", "dags/a,b/c.yaml": VALID_WORKFLOW + "    100%: 3\n"})
    monkeypatch.chdir("dags")
    assert run_cli({}, "check", ".", "--format", "github").stdout.splitlines()[0] == (
        "::error file=dags/a%2Cb/c.yaml,line=4,col=5,endColumn=12,title=DAG Lens%3A unknown-key"
        "::`100%25` is not a key of a step in Dagu 2.32.%0ACheck the spelling. It may be newer than Dagu 2.32."
    )


def test_sarif_output_has_rules_levels_and_regions(run_cli):
    files = {"my dags/a.yaml": UNKNOWN_KEY_WORKFLOW, "b.yaml": CYCLIC_WORKFLOW}
    [sarif_run] = json.loads(run_cli(files, "check", ".", "--format", "sarif").stdout)["runs"]
    rule_ids = [rule["id"] for rule in sarif_run["tool"]["driver"]["rules"]]
    assert [(rule_ids[result["ruleIndex"]], result["level"]) for result in sarif_run["results"]] == [
        ("cycle", "error"),
        ("unknown-key", "error"),
    ]
    assert sarif_run["results"][1]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20dags/a.yaml", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": 4, "startColumn": 5, "endLine": 4, "endColumn": 19},
    }


def test_pre_commit_hook_reports_workflow_invalidated_by_base_file_edit(run_cli):
    [hook] = yaml.safe_load((REPOSITORY_ROOT / ".pre-commit-hooks.yaml").read_text())
    _, *entry_arguments = hook["entry"].split()
    arguments = [*entry_arguments, *hook["args"]]
    assert hook["pass_filenames"] is False
    assert run_cli(NIGHTLY_FILES, *arguments).exit_code == 0

    edited_base = NIGHTLY_FILES["base.yaml"].replace("warehouse.load", "warehouse.fill")
    result = run_cli({"base.yaml": edited_base}, *arguments)
    assert result.exit_code == 1
    assert not result.stdout.startswith("base.yaml")
    assert "`warehouse.load` is not an action" in result.stdout


CUSTOM_TYPE_WORKFLOW = """\
actions:
  greet:
    input_schema: {type: object, required: [name], properties: {name: {type: string}}}
    template: {run: "echo {{ json .input.name }}"}
steps:
  - {action: greet, with: {name: Ana}}
"""


@pytest.mark.parametrize("workflow", [VALID_WORKFLOW, CUSTOM_TYPE_WORKFLOW])
@pytest.mark.parametrize("command_name", ["check", "resolve"])
def test_simple_workflow_imports_no_slow_library(tmp_path, workflow, command_name):
    slow_libraries = {"flask", "gotpl", "jinja2", "jsonschema", "markdown_it", "rich", "sqlalchemy", "werkzeug"}
    write_files(tmp_path, {"a.yaml": workflow, "README.md": "# Ours\n"})
    command = [sys.executable, "-X", "importtime", "-m", "daglens", command_name, "."]
    environment = {**os.environ, "PYTHONPATH": str(REPOSITORY_ROOT / "webapp")}
    process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    imported_modules = set(re.findall(r"\| +(\w+)$", process.stderr, re.MULTILINE))
    assert process.returncode == 0
    assert "click" in imported_modules
    assert not imported_modules & slow_libraries
