"""A workflow that exceeds a limit by itself is named by every command, which still reads the rest."""

import json
from pathlib import Path

import pytest

import daglens
from daglens.resolver import limits

WORKFLOW = "schedule: '0 6 * * *'\nsteps:\n  - {id: load, command: ./load.sh}\n"
DEEP_WORKFLOW = "steps: [a]\nenv: " + "[" * 200
DEPTH_MESSAGE = "was not read. Exceeds the limit of 100 levels of nesting."


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["resolve", "."], "./load.sh"),
        (["schedule", "."], "06:00"),
        (["schedule", ".", "--format", "json"], '"skipped": {"deep.yaml"'),
        (["export", ".", "--format", "markdown", "--workflow", "good", "-o", "-"], "./load.sh"),
        (["fix", ".", "--diff"], "run: ./load.sh"),
        (["diff", "--old-engine", "dagu-2.15", "."], "1 file was not compared"),
    ],
)
def test_command_prints_the_other_workflows_and_exits_with_2(run_cli, arguments, expected_text):
    result = run_cli({"good.yaml": WORKFLOW, "deep.yaml": DEEP_WORKFLOW}, *arguments)
    assert expected_text in result.stdout
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (2, f"Error: `deep.yaml` {DEPTH_MESSAGE}")


@pytest.mark.parametrize(
    "text",
    [DEEP_WORKFLOW, WORKFLOW + "\n" * limits.LINES.maximum, WORKFLOW + "#" * limits.BYTES.maximum],
    ids=["depth", "lines", "bytes"],
)
@pytest.mark.parametrize("directories", [("small", "large"), ("large", "small")])
def test_diff_does_not_report_an_oversized_workflow_as_added_or_removed(run_cli, text, directories):
    files = {"small/a.yaml": WORKFLOW, "small/b.yaml": "steps: [b]", "large/b.yaml": text}
    files["large/a.yaml"] = WORKFLOW + "timeout_sec: 5\n"
    result = run_cli(files, "diff", *directories, "--format", "json", "--exit-code")
    diff = json.loads(result.stdout)
    assert diff["headline"] == "1 file was not compared. 1 edit changes 1 workflow"
    assert [error["message"].partition(". ")[0] for error in diff["not_compared"]] == ["`b.yaml` was not read"]
    assert ([cause["kind"] for cause in diff["causes"]], diff["idle_lines"], result.exit_code) == (["value"], [], 2)


def test_selection_of_an_oversized_workflow_names_the_limit(run_cli):
    result = run_cli({"good.yaml": WORKFLOW, "deep.yaml": DEEP_WORKFLOW}, "resolve", ".", "--workflow", "deep")
    assert (result.exit_code, result.stderr.rstrip().endswith(DEPTH_MESSAGE)) == (2, True)


def test_oversized_base_file_is_named_and_nothing_is_resolved(run_cli):
    result = run_cli({"a.yaml": WORKFLOW, "base.yaml": "env: " + "[" * 200}, "resolve", ".")
    assert (result.exit_code, result.stdout, "as `base.yaml` alone does" in result.stderr) == (2, "", True)


def test_fix_keeps_the_base_file_that_an_unread_workflow_may_inherit_from(run_cli):
    base = "handler_on:\n  failure: {command: ./alert.sh}\n"
    run_cli({"a.yaml": WORKFLOW, "deep.yaml": DEEP_WORKFLOW, "base.yaml": base}, "fix", ".")
    assert (Path("base.yaml").read_text(), "run: ./load.sh" in Path("a.yaml").read_text()) == (base, True)


def test_python_api_reads_the_other_workflows():
    files = {"good.yaml": WORKFLOW, "deep.yaml": DEEP_WORKFLOW}
    project = daglens.resolve_project(files)
    assert [workflow.id for workflow in project.workflows] == ["good.yaml"]
    assert [error.message for error in project.oversized_file_errors] == [f"`deep.yaml` {DEPTH_MESSAGE}"]
    diff = daglens.diff_projects({**files, "deep.yaml": "steps: [a]"}, files)
    assert (diff.headline, diff.is_empty) == ("1 file was not compared. Nothing else differs", False)
    with pytest.raises(daglens.InputError, match="pass two paths or two file maps"):
        daglens.diff_projects(project, project)


@pytest.mark.parametrize("command_name", ["check", "resolve"])
def test_workflow_whose_template_exceeds_a_limit_does_not_hide_the_rest(run_cli, command_name):
    template = """{run: 'echo {{ repeat (int .input.count) "x" }}'}"""
    files = {
        "base.yaml": f"actions:\n  pad:\n    input_schema: {{type: object}}\n    template: {template}\n",
        "costly.yaml": "steps:\n  - {action: pad, with: {count: 99000000}}\n",
        "typo.yaml": "steps:\n  - {action: pad, with: {count: 1}, retry_polcy: {}}\n",
    }
    result = run_cli(files, command_name, ".")
    assert "retry_polcy" in result.stdout
    assert "costly.yaml" in result.stderr
    assert result.exit_code == 2


@pytest.mark.parametrize("workflow_count", [1, 2])
@pytest.mark.parametrize("command_name", ["check", "resolve"])
def test_base_file_whose_schema_exceeds_a_limit_is_named_instead_of_a_workflow(run_cli, command_name, workflow_count):
    schema = "{type: object, properties: {a: {$ref: '#/properties/a', default: 1}}}"
    files = {f"workflow{index}.yaml": WORKFLOW for index in range(workflow_count)}
    files["base.yaml"] = f"actions:\n  pad:\n    input_schema: {schema}\n    template: {{run: x}}\n"
    result = run_cli(files, command_name, ".")
    assert "base.yaml" in result.stderr
    assert "workflow0.yaml" not in result.stderr
    assert result.exit_code == 2
