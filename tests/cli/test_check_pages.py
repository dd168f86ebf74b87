"""`daglens check` on the examples in Markdown pages."""

import json
import os
from pathlib import Path
from textwrap import indent

import pytest

UNKNOWN_KEY_WORKFLOW = "steps:\n  - id: a\n    run: x\n    nope: 1\n"
BASE_FILE = "actions:\n  greet:\n    input_schema: {type: object}\n    template: {run: ./greet.sh}\n"
CALLING_WORKFLOW = "steps:\n  - action: greet\n"
# Absolute, because `run_cli` changes the working directory.
RECORDED_CASES_PATH = Path(os.environ.get("DAGLENS_MORE_CASES", ""), "dagu-docs.jsonl").absolute()


def build_code_block(text, info_string="yaml", delimiter="```"):
    """Return `text`, which must be empty or end in a newline, as a Markdown code block."""
    return f"{delimiter}{info_string}\n{text}{delimiter}\n"


def check_page(run_cli, page, other_files=None):
    """Run `daglens check` on `page`, saved as `my page.md` beside `other_files`, and return the JSON problems."""
    files = {"my page.md": page, **(other_files or {})}
    return json.loads(run_cli(files, "check", "my page.md", "--format", "json").stdout)["problems"]


def list_findings(run_cli, page, other_files=None):
    """Return the `(line, id)` of each problem that `check_page` returns."""
    return [(problem.get("line"), problem["code"]) for problem in check_page(run_cli, page, other_files)]


@pytest.mark.parametrize(
    "page",
    [
        "# Title\n\nText.\n" + build_code_block(UNKNOWN_KEY_WORKFLOW),
        build_code_block(UNKNOWN_KEY_WORKFLOW, "YML", "~~~~"),
        build_code_block(UNKNOWN_KEY_WORKFLOW, "daglens"),
        build_code_block(UNKNOWN_KEY_WORKFLOW, "yaml{2,3}"),
        build_code_block(UNKNOWN_KEY_WORKFLOW, '{ .yaml .copy title="x.yaml" }'),
        "---\ntitle: x\n---\n" + build_code_block(UNKNOWN_KEY_WORKFLOW),
        "---\n\nText\n\n" + build_code_block(UNKNOWN_KEY_WORKFLOW) + "\n---\n",
        "1. First\n\n" + indent(build_code_block(UNKNOWN_KEY_WORKFLOW), "   "),
        "- " + indent(build_code_block(UNKNOWN_KEY_WORKFLOW), "  ").lstrip(),
        indent(build_code_block(UNKNOWN_KEY_WORKFLOW), "> "),
        "> - Item\n" + indent(build_code_block(UNKNOWN_KEY_WORKFLOW), ">   "),
        '!!! note "Title"\n\n' + indent(build_code_block(UNKNOWN_KEY_WORKFLOW), "    "),
        "???+ tip\n" + indent(build_code_block(UNKNOWN_KEY_WORKFLOW), "    "),
        'Text\n=== "One"\n\n    !!! note\n\n' + indent(build_code_block(UNKNOWN_KEY_WORKFLOW), " " * 8),
        "- Item\n\n    !!! note\n" + indent(build_code_block(UNKNOWN_KEY_WORKFLOW), " " * 8),
        "::: code-group\n" + build_code_block(UNKNOWN_KEY_WORKFLOW, "yaml [etl.yaml]") + ":::\n",
        "<details>\n" + build_code_block(UNKNOWN_KEY_WORKFLOW) + "</details>\n",
        "```yaml\n" + UNKNOWN_KEY_WORKFLOW,
    ],
)
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_problem_location_is_relative_to_page(run_cli, page, newline, encoding):
    lines = page.splitlines()
    [invalid_line] = [line for line in lines if "nope" in line]
    [problem] = check_page(run_cli, page.replace("\n", newline).encode(encoding))
    assert problem["file"] == "my page.md"
    assert problem["line"] == lines.index(invalid_line) + 1
    assert problem["column"] == invalid_line.index("nope") + 1
    assert problem["source"] == invalid_line


@pytest.mark.parametrize(
    "code_block",
    [
        build_code_block("jobs:\n  build:\n    steps: [{uses: x}]\n"),
        build_code_block("input: {type: x}\n"),
        build_code_block(UNKNOWN_KEY_WORKFLOW, "text"),
        build_code_block(build_code_block(UNKNOWN_KEY_WORKFLOW), "markdown", "````"),
        indent(build_code_block(UNKNOWN_KEY_WORKFLOW), "    "),
        f"<!--\n{build_code_block(UNKNOWN_KEY_WORKFLOW)}-->\n",
        "<!-- daglens: skip -->\n" + build_code_block(UNKNOWN_KEY_WORKFLOW),
        "{/* daglens: skip */}\n\n" + build_code_block(UNKNOWN_KEY_WORKFLOW),
        "<!-- daglens: broken -->\n" + build_code_block(UNKNOWN_KEY_WORKFLOW),
    ],
)
def test_non_workflow_code_blocks_and_blocks_with_directives_pass(run_cli, code_block):
    page = build_code_block("steps: [run: a]\n") + "\n" + code_block
    assert check_page(run_cli, page) == []


def test_outdated_and_misspelled_directives_are_reported(run_cli):
    page = "<!-- daglens: broken -->\n" + build_code_block("steps: [a]\n")
    page += "<!-- daglens: skipp -->\n" + build_code_block(UNKNOWN_KEY_WORKFLOW)
    assert list_findings(run_cli, page) == [(2, "bad-mark"), (6, "bad-mark"), (10, "unknown-key")]


@pytest.mark.parametrize(
    "base_block",
    [
        *(
            build_code_block(BASE_FILE, info_string)
            for info_string in [
                'yaml title="base.yaml"',
                "yaml title=base.yaml",
                "yaml linenums=\"1\" title='~/.config/dagu/base.yaml'",
                'yaml filename="Base.YML"',
                'yaml title="The base file (base.yaml)"',
                "yaml [base.yaml]",
                "yaml{1} [base.yaml]",
                "yaml:base.yaml",
                "yaml base.yaml",
                '{.yaml title="base.yaml"}',
            ]
        ),
        '=== "base.yaml"\n\n' + indent(build_code_block(BASE_FILE), "    "),
    ],
)
def test_base_code_block_applies_only_to_later_examples(run_cli, base_block):
    example = build_code_block(CALLING_WORKFLOW)
    assert list_findings(run_cli, example + base_block + example + example) == [(3, "unknown-type")]


def test_example_inherits_from_nearest_preceding_base_block_or_else_project_base_file(run_cli):
    example = build_code_block(CALLING_WORKFLOW)
    base_block = build_code_block("queue: q\n", "yaml [base.yaml]")
    non_base_block = build_code_block(BASE_FILE, "yaml [database.yaml]")
    page = example + base_block + example + non_base_block + example
    assert list_findings(run_cli, page, {"base.yaml": BASE_FILE}) == [(10, "unknown-type"), (20, "unknown-type")]


def test_workspace_base_block_applies_only_to_examples_in_that_workspace(run_cli):
    page = build_code_block(BASE_FILE, "yaml [workspaces/ops/base.yaml]")
    page += build_code_block("labels: [workspace=ops]\n" + CALLING_WORKFLOW)
    page += build_code_block(CALLING_WORKFLOW)
    assert list_findings(run_cli, page) == [(14, "unknown-type")]


def test_invalid_base_block_is_reported_once_whether_or_not_examples_inherit_from_it(run_cli):
    base_block = build_code_block("nope: 1\n", "yaml [base.yaml]")
    example = build_code_block("steps: [a]\n")
    page = base_block + example + example + base_block
    assert list_findings(run_cli, page) == [(2, "unknown-key"), (11, "unknown-key")]


def test_daglens_code_block_options_select_file_base_and_engine(run_cli):
    code_blocks = [
        build_code_block("", 'daglens file="../dags/a.yaml"'),
        build_code_block("", 'daglens file="dags/a.yaml" base=""'),
        build_code_block(CALLING_WORKFLOW, "daglens base=gone.yaml"),
        build_code_block("steps: [{run: x}]\n", "daglens engine=dagu-2.5"),
    ]
    files = {"docs/a.md": "".join(code_blocks), "dags/a.yaml": CALLING_WORKFLOW, "base.yaml": BASE_FILE}
    problems = json.loads(run_cli(files, "check", ".", "--format", "json").stdout)["problems"]
    assert [(problem["file"], problem["line"], problem["code"]) for problem in problems] == [
        ("dags/a.yaml", 2, "unknown-type"),
        ("docs/a.md", 5, "not-read"),
        ("docs/a.md", 10, "unknown-key"),
    ]


def test_action_defined_in_one_example_is_undefined_in_the_next(run_cli):
    page = build_code_block(BASE_FILE + CALLING_WORKFLOW) + build_code_block(CALLING_WORKFLOW)
    assert list_findings(run_cli, page) == [(11, "unknown-type")]


def test_pipeline_example_is_checked_by_cannectors_engine(run_cli):
    page = build_code_block("name: a\ninput: {type: nope}\noutput: {}\n")
    assert "unknown-type" in [problem["code"] for problem in check_page(run_cli, page)]


def test_locations_inside_messages_are_relative_to_page(run_cli):
    page = "\n" * 9
    page += build_code_block("steps:\n  - {name: a, run: x}\n  - {name: a, run: x}\n")
    page += build_code_block("steps: [a]\nsteps: [b]\n")
    assert [problem["message"] for problem in check_page(run_cli, page)] == [
        "Two steps are called `a`. The first is at my page.md:12.",
        "`steps` is written twice in this map, here and on line 16.",
    ]


def test_examples_of_one_page_share_alias_budget(run_cli):
    exponential_aliases = "".join(f"  - &a{level + 1} [*a{level}, *a{level}]\n" for level in range(13))
    section = build_code_block("queue: q\n", "yaml [base.yaml]")
    section += build_code_block(f"x:\n  - &a0 [1]\n{exponential_aliases}steps: [a]\n")
    assert run_cli({"a.md": section}, "check", ".").exit_code == 1
    result = run_cli({"a.md": section * 12}, "check", ".")
    assert result.exit_code == 2
    assert "values copied by aliases" in result.stderr


def build_recorded_page(cases):
    """Return a page with one example per case in `cases`, and the name of the case at each 1-based line number."""
    lines = []
    case_names_by_line = {}
    for case in cases:
        [workflow] = case["files"].values()
        for line in [f"## {case['name']}", "", "````yaml", *workflow.removesuffix("\n").split("\n"), "````", ""]:
            lines.append(line)
            case_names_by_line[len(lines)] = case["name"]
    return "\n".join(lines), case_names_by_line


@pytest.mark.skipif(
    not RECORDED_CASES_PATH.is_file(), reason="DAGLENS_MORE_CASES names no directory with dagu-docs.jsonl"
)
def test_examples_from_dagu_docs_get_recorded_verdicts(run_cli):
    cases = [json.loads(line) for line in RECORDED_CASES_PATH.read_text("utf-8").splitlines()]
    page, case_names_by_line = build_recorded_page(cases)
    result = run_cli({"page.md": page, "daglens.toml": 'engine = "dagu-2.15"'}, "check", "page.md", "--format", "json")
    report = json.loads(result.stdout)
    assert result.exit_code == 1
    assert report["examples"] == len({case["name"] for case in cases})
    failed_case_names = {case_names_by_line[problem["line"]] for problem in report["problems"] if problem["fails"]}
    assert failed_case_names == {case["name"] for case in cases if "refused" in case}
