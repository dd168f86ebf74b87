"""The public Python API, and its page in the manual."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import daglens
from daglens.cli import main
from tests import samples

MANUAL_PAGE = (Path(__file__).parents[1] / "docs/python-api.md").read_text("utf-8")


@pytest.fixture(autouse=True)
def examples_directory(monkeypatch):
    monkeypatch.chdir(samples.EXAMPLES_DIRECTORY)


def run_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments))).stdout


def test_manual_examples_run():
    examples = re.findall(r"```python\n(.*?)```", MANUAL_PAGE, re.DOTALL)
    assert len(examples) == 4
    exec("\n".join(examples), {})


@pytest.mark.parametrize("name", daglens.__all__)
def test_public_name_is_importable_and_documented(name):
    assert getattr(daglens, name).__name__ == name
    assert re.search(rf"`{name}[`(]", MANUAL_PAGE)


def test_import_loads_no_submodule():
    script = "import daglens, sys; print([name for name in sys.modules if name.startswith('daglens')])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "['daglens']\n"


def test_base_file_is_found_by_name_unless_disabled():
    files = {"base.yaml": "defaults: {timeout_sec: 7}", "dag.yaml": "steps: [a]"}
    assert daglens.resolve_project(files).workflows[0].steps[0].values["timeout_sec"].data == 7
    assert daglens.resolve_project(files, base="").base is None


def test_check_result_equals_the_command_output():
    assert daglens.check_project(".").to_json() == json.loads(run_command("check", ".", "--format", "json"))


def test_check_of_a_file_map_covers_markdown_examples():
    result = daglens.check_project({"guide.md": "```yaml\nsteps:\n  - run: a\n    timout_sec: 1\n```\n"})
    assert [(str(finding.problem.span), finding.problem.code) for finding in result.findings] == [
        ("guide.md:4", "unknown-key")
    ]


def test_diff_result_equals_the_command_output(tmp_path):
    new_files = {name: text.replace("limit: 3", "limit: 4") for name, text in samples.WAREHOUSE_FILES.items()}
    samples.write_files(tmp_path, new_files)
    diff = daglens.diff_projects("warehouse", tmp_path)
    assert not diff.is_empty
    assert diff.to_json() == json.loads(run_command("diff", "warehouse", tmp_path, "--format", "json"))
    assert diff.to_markdown() == run_command("diff", "warehouse", tmp_path, "--format", "markdown")
    assert diff.to_text() + "\n" == run_command("diff", "warehouse", tmp_path)
    assert daglens.diff_projects(daglens.load_project("warehouse"), new_files).to_json() == diff.to_json()


def test_export_equals_the_command_output(tmp_path):
    run_command("export", "warehouse", "--format", "markdown", "-o", tmp_path)
    assert daglens.export_project("warehouse", "markdown") == {
        path.name: path.read_bytes() for path in tmp_path.iterdir()
    }


@pytest.mark.parametrize("show_secrets", [False, True])
def test_diff_and_export_mask_secrets_by_default(show_secrets):
    old, new = ({"a.yaml": f"steps: [{{run: x, env: {{API_TOKEN: {token}}}}}]"} for token in ("old-t0ken", "new-t0ken"))
    diff_text = daglens.diff_projects(old, new, show_secrets=show_secrets).to_text()
    [exported] = daglens.export_project(new, "yaml", show_secrets=show_secrets).values()
    assert ("t0ken" in diff_text, b"t0ken" in exported) == (show_secrets, show_secrets)


@pytest.mark.parametrize(
    ("call", "error_type", "message"),
    [
        (lambda: daglens.load_project("missing"), daglens.InputError, "`missing` does not exist"),
        (lambda: daglens.check_project("warehouse", base="x.yaml"), daglens.InputError, "`x.yaml` does not exist"),
        (lambda: daglens.diff_projects("warehouse", "missing"), daglens.InputError, "`missing` does not exist"),
        (lambda: daglens.resolve_project({}, engine="dagu"), ValueError, "Unknown engine 'dagu'; expected one of"),
        (lambda: daglens.export_project("warehouse", "pdf"), ValueError, "Unknown format 'pdf'; expected one of"),
        (lambda: daglens.export_project("warehouse", workflow="x"), daglens.ExportError, "no workflow `x`"),
        (lambda: daglens.resolve_project({"a.yaml": "steps: " + "[" * 200}), daglens.LimitError, "levels of nesting"),
    ],
)
def test_invalid_argument_raises_a_specific_error(call, error_type, message):
    with pytest.raises(error_type, match=message):
        call()


def test_fix_project_writes_only_on_request(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_text("steps: [{dir: a, command: b}]")
    result = daglens.fix_project(tmp_path, also=["old-key"])
    assert (result.files, result.changes_behavior) == ({"a.yaml": b"steps: [{working_dir: a, run: b}]"}, True)
    assert path.read_text() == "steps: [{dir: a, command: b}]"
    assert "Applied 1 fix in 1 file." in daglens.fix_project(path, only="old-key", write=True).to_text()
    assert path.read_text() == "steps: [{working_dir: a, command: b}]"
