"""`daglens explain`, waivers and team rules on the examples in Markdown pages."""

import json

import pytest

BASE_BLOCK = '```yaml title="base.yaml"\ndefaults:\n  timeout_sec: 60\n```\n'
PAGE = (
    "```yaml\nsteps:\n  - {id: first, run: a}\n  - {id: load, run: a}\n```\n"
    f"{BASE_BLOCK}```yaml\nsteps:\n  - {{id: last, run: a}}\n  - {{id: load, run: b}}\n```\n"
)
NEEDS_TIMEOUT = '[[rules]]\nid = "needs-timeout"\nfield = "timeout_sec"\nrequired = true\n'


@pytest.mark.parametrize("arguments", [["last"], ["load", "--line", "12"]])
def test_explain_gives_the_page_line_of_an_inherited_value(run_cli, arguments):
    result = run_cli({"a.md": PAGE}, "explain", "a.md", *arguments, "--format", "json")
    [timeout] = [setting for setting in json.loads(result.stdout)["settings"] if setting["field"] == "timeout_sec"]
    assert (timeout["value"], timeout["origin"]["file"], timeout["origin"]["line"]) == (60, "a.md", 8)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["load"], "Several examples in `a.md` have `load`. Add `--line 1` or `--line 10`."),
        (["frist"], "`a.md` has no step `frist`. Did you mean `first`?"),
        (["load", "--line", "7"], "`a.md` has no workflow example at line 7."),
    ],
)
def test_explain_needs_exactly_one_example(run_cli, arguments, expected_message):
    result = run_cli({"a.md": PAGE}, "explain", "a.md", *arguments)
    assert (result.exit_code, expected_message in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize("path", [".", "docs", "docs/a.md"])
def test_page_inherits_from_the_base_file_of_the_workflow_directory_through_any_path(run_cli, path):
    base = "actions:\n  greet:\n    input_schema: {type: object}\n    template: {run: ./greet.sh}\n"
    files = {
        "docs/a.md": "```yaml\nsteps:\n  - action: greet\n```\n",
        "dags/base.yaml": base,
        "dags/a.yaml": "steps: [a]",
    }
    assert run_cli(files, "check", path).exit_code == 0


def check_page(run_cli, page, config=""):
    report = json.loads(run_cli({"docs/a.md": page, "daglens.toml": config}, "check", ".", "--format", "json").stdout)
    return [(problem["line"], problem["code"]) for problem in report["problems"]], report


def test_team_rule_judges_the_effective_values_of_each_example(run_cli):
    assert check_page(run_cli, PAGE, NEEDS_TIMEOUT)[0] == [(3, "needs-timeout"), (4, "needs-timeout")]


@pytest.mark.parametrize(("pattern", "expected_count"), [("docs/*.md", 2), ("dags", 0)])
def test_paths_of_a_team_rule_match_the_page(run_cli, pattern, expected_count):
    assert len(check_page(run_cli, PAGE, f'{NEEDS_TIMEOUT}paths = ["{pattern}"]\n')[0]) == expected_count


def test_waivers_apply_in_examples_and_unused_ones_are_reported(run_cli):
    page = (
        "Text\n\n```yaml\nsteps:\n"
        "  - id: a  # daglens: ignore[needs-timeout] it is instant\n    run: a\n"
        "  - id: b  # daglens: ignore[needs-timeout]\n    run: b\n    timeout_sec: 5\n```\n"
        "```yaml\nsteps:\n  - {id: c, run: c, timeout_sec: 5, newer: 1}  # daglens: ignore[unknown-key]\n```\n"
    )
    findings, report = check_page(run_cli, page, NEEDS_TIMEOUT)
    assert findings == [(7, "unused-waiver")]
    assert sorted((entry["file"], entry["line"], entry["code"]) for entry in report["waived"]) == [
        ("docs/a.md", 5, "needs-timeout"),
        ("docs/a.md", 13, "unknown-key"),
    ]


def test_unused_waiver_in_a_base_block_is_reported(run_cli):
    page = PAGE.replace("timeout_sec: 60", "timeout_sec: 60  # daglens: ignore[unknown-key]")
    assert check_page(run_cli, page)[0] == [(8, "unused-waiver")]
