"""The output for scripts and CI: `explain --format json`, narrowed `resolve` reports, SARIF and annotations."""

import json
from collections import Counter

import pytest
from click.testing import CliRunner

from daglens.cli import main
from tests.samples import WAREHOUSE_FILES

FILES = {
    "base.yaml": "defaults: {timeout_sec: 5}\nhandler_on: {failure: {run: alert}}\n",
    "a.yaml": "env: {DB_PASSWORD: kq83Zx1Lm}\nsteps:\n  - id: one\n    run: x\n    timeout_sec: 9\n"
    "  - {id: two, run: y, depends: one, retry_policy: {limit: 2, interval_sec: 1}}\n",
    "b.yaml": "steps:\n  - id: one\n    run: x\n    bogus: 1\n",
}


def test_explain_json_has_values_origins_and_overrides(run_cli):
    report = json.loads(run_cli(FILES, "explain", "a.yaml", "one", "timeout_sec", "--format", "json").stdout)
    [setting] = report["settings"]
    assert (report["step"], setting["field"], setting["value"], setting["state"]) == (
        "one",
        "timeout_sec",
        9,
        "applies",
    )
    assert (setting["origin"]["line"], [override["value"] for override in setting["origin"]["overrides"]]) == (5, [5])
    report = json.loads(run_cli({}, "explain", "a.yaml", "two", "retry_policy.limit", "--format", "json").stdout)
    assert report["settings"][0]["origins"]["/limit"]["line"] == 6


def test_explain_json_masks_secrets_unless_requested(run_cli):
    arguments = ("explain", "a.yaml", "one", "--format", "json")
    assert "kq83Zx1Lm" not in run_cli(FILES, *arguments).stdout
    assert "kq83Zx1Lm" in run_cli(FILES, *arguments, "--show-secrets").stdout


def test_explain_json_has_the_settings_of_a_custom_type(run_cli):
    report = json.loads(run_cli(WAREHOUSE_FILES, "explain", "nightly.yaml", "load_orders", "--format", "json").stdout)
    assert {"timeout_sec", "input.table"} <= {setting["field"] for setting in report["settings"]}


@pytest.mark.parametrize(
    ("options", "expected_steps", "has_error"),
    [
        (["--workflow", "a"], {"a.yaml": ["one", "two", "on:failure"]}, False),
        (["--step", "one"], {"a.yaml": ["one"], "b.yaml": ["one"]}, True),
        (["--step", "two"], {"a.yaml": ["two"]}, False),
        (["--workflow", "b.yaml", "--step", "failure"], {"b.yaml": ["on:failure"]}, True),
    ],
)
def test_resolve_keeps_the_selected_steps(run_cli, options, expected_steps, has_error):
    report = json.loads(run_cli(FILES, "resolve", ".", *options).stdout)
    assert {
        workflow["id"]: [step["key"] for step in (*workflow["steps"], *workflow["handlers"].values())]
        for workflow in report["workflows"]
    } == expected_steps
    assert any(problem["code"] == "unknown-key" for problem in report["problems"]) == has_error


@pytest.mark.parametrize("options", [["--workflow", "c"], ["--step", "onee"], ["--workflow", "b", "--step", "two"]])
def test_resolve_rejects_an_unknown_name(run_cli, options):
    result = run_cli(FILES, "resolve", ".", *options)
    assert (result.exit_code, f"`{options[-1]}`" in result.stderr) == (2, True)


def run_sarif(run_cli, files):
    [sarif_run] = json.loads(run_cli(files, "check", ".", "--format", "sarif").stdout)["runs"]
    return sarif_run


@pytest.mark.parametrize("files", [FILES, {}, {"base.yaml": FILES["base.yaml"]}])
def test_sarif_has_the_fields_that_code_scanning_requires(run_cli, files):
    sarif_run = run_sarif(run_cli, files)
    assert sarif_run["results"]
    for rule in sarif_run["tool"]["driver"]["rules"]:
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    for result in sarif_run["results"]:
        location = result["locations"][0]["physicalLocation"]
        assert location["artifactLocation"]["uri"] and result["partialFingerprints"]["primaryLocationLineHash"]
        assert location["region"].keys() == {"startLine", "startColumn", "endLine", "endColumn"}


def test_sarif_fingerprints_are_distinct_and_survive_moved_lines(run_cli):
    def list_fingerprints(text):
        results = run_sarif(run_cli, {"a.yaml": text})["results"]
        return [result["partialFingerprints"]["primaryLocationLineHash"] for result in results]

    text = "steps:\n" + "  - run: x\n    bogus: 1\n" * 2
    assert list_fingerprints(text) == list_fingerprints(f"# Comment\n{text}")
    assert len(set(list_fingerprints(text))) == 2


def test_annotations_keep_the_most_severe_findings_and_count_the_rest(run_cli):
    files = {f"b{index:02}.yaml": f"steps:\n  - run: x\n    '##[key{index}]': 1\n" for index in range(14)}
    files |= {"a.yaml": "steps:\n  - command: x\n", "z.yaml": "steps: ["}
    lines = run_cli(files, "check", ".", "--format", "github").stdout.splitlines()
    levels = [line.split()[0] for line in lines]
    assert (levels[:10], Counter(levels)["::error"]) == (["::error"] * 10, 10)
    assert "file=z.yaml" in lines[1]
    assert "::notice title=DAG Lens::5 more findings did not fit in the annotations. See this step's log." in lines
    assert ["##[" in line for line in lines if line.startswith("error: ")] == [False] * 5


def list_stdin_errors(text, *arguments):
    result = CliRunner().invoke(main, ["check", *arguments, "--format", "json"], input=text, catch_exceptions=False)
    problems = json.loads(result.stdout)["problems"]
    errors = [(problem["code"], problem["file"], problem["line"]) for problem in problems if problem["fails"]]
    assert result.exit_code == bool(errors)
    return errors


@pytest.mark.parametrize("path", ["dags/job.yaml", "dags/new/unsaved.yaml"])
def test_stdin_is_checked_with_the_base_file_and_rules_of_its_path(run_cli, path):
    rule = '[[rules]]\nid = "short"\nfield = "timeout_sec"\nmax = 3\n'
    run_cli({"base.yaml": "defaults: {timeout_sec: 5}\n", "daglens.toml": rule, "dags/job.yaml": "steps: ["}, "--help")
    arguments = ("-", "--stdin-filename", path)
    assert list_stdin_errors("steps: [{run: x, timeout_sec: 1}]", *arguments) == []
    assert list_stdin_errors("steps: [{run: x}]", *arguments) == [("short", "base.yaml", 1)]


def test_stdin_has_a_default_name_and_can_be_a_page_or_a_base_file(run_cli):
    run_cli({"base.yaml": "defaults: {timeout_sec: 5}\n", "dags/job.yaml": "steps: [{run: x}]"}, "--help")
    text = FILES["b.yaml"]
    assert list_stdin_errors(text.encode("utf-8"), "-") == [("unknown-key", "stdin.yaml", 4)]
    assert list_stdin_errors(f"```yaml\n{text}```\n", "-", "--stdin-filename", "a.md") == [("unknown-key", "a.md", 5)]
    errors = list_stdin_errors("defaults: {bogus: 1}", "dags", "-", "--stdin-filename", "base.yaml")
    assert errors == [("unknown-key", "base.yaml", 1)]


def test_stdin_filename_needs_a_dash(run_cli):
    assert run_cli(FILES, "check", ".", "--stdin-filename", "a.yaml").exit_code == 2
