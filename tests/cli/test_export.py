"""`daglens export`: formats, output paths, reproducibility and overwrite protection."""

import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from click.testing import CliRunner

from daglens.cli import main
from daglens.render.export import FORMATS
from tests import samples

MULTI_DOCUMENT_FILE = "steps: [{id: first, run: a}]\n---\nname: child\nsteps: [{id: second, run: b}]\n"
#: Runs `daglens` once per format, with the name of the format appended to the arguments.
EXPORT_ALL_FORMATS_SCRIPT = f"""
import sys, daglens.cli
for name in {list(FORMATS)}:
    daglens.cli.main([*sys.argv[1:], name], standalone_mode=False)
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """Run each test in `tmp_path`, with the warehouse example in `dags/`."""
    samples.write_files(tmp_path / "dags", samples.WAREHOUSE_FILES)
    monkeypatch.chdir(tmp_path)


def run_export(command_line):
    """Run `daglens export` with the space-separated arguments in `command_line`, and return Click's result."""
    return CliRunner().invoke(main, ["export", *command_line.split()])


def read_directory(directory):
    """Return the bytes of each file in `directory`, keyed and sorted by file name."""
    return {path.name: path.read_bytes() for path in sorted(Path(directory).iterdir())}


def export_in_subprocess(root, relative_cwd, hash_seed):
    """Write a project under `root`, export it in every format, and return the exported files by name.

    The name of the workflow directory is that of `root`, and the base file is outside that directory. The subprocess
    runs in `root / relative_cwd` with `PYTHONHASHSEED` set to `hash_seed`.
    """
    samples.write_files(root, samples.build_project_files())
    samples.write_files(root, {"far/away/base.yaml": samples.WAREHOUSE_FILES["base.yaml"]})
    workflow_directory = (root / "dags").rename(root / "pipelines" / root.name)
    cwd = root / relative_cwd
    source_root = samples.EXAMPLES_DIRECTORY.parent / "webapp"
    environment = {**os.environ, "PYTHONHASHSEED": hash_seed, "PYTHONPATH": str(source_root)}
    arguments = ["export", os.path.relpath(workflow_directory, cwd), "--base", root / "far/away/base.yaml"]
    arguments += ["-o", root / "out", "--format"]
    subprocess.run([sys.executable, "-c", EXPORT_ALL_FORMATS_SCRIPT, *arguments], cwd=cwd, env=environment, check=True)
    return read_directory(root / "out")


def test_format_option_lists_every_format():
    parameters = main.get_command(None, "export").params
    [format_option] = [parameter for parameter in parameters if "--format" in parameter.opts]
    assert list(format_option.type.choices) == list(FORMATS)


@pytest.mark.parametrize(("format_name", "export_format"), FORMATS.items())
def test_output_file_equals_stdout(format_name, export_format):
    output_path = f"new/out{export_format.suffix}"
    assert run_export(f"dags/nightly.yaml -o {output_path}").stderr == f"Wrote {output_path}\n"
    assert Path(output_path).read_bytes() == run_export(f"dags/nightly.yaml --format {format_name}").stdout_bytes


@pytest.mark.parametrize(
    ("options", "expected_path"),
    [("-o plain", "plain"), ("-o x.txt --format html", "x.txt"), ("-o v1.2/", "v1.2/index.html")],
)
def test_output_path_does_not_require_format_extension(options, expected_path):
    run_export(f"dags/nightly.yaml {options}")
    assert Path(expected_path).read_text().startswith("<!doctype html>")


def test_directory_exports_repeatedly_to_directory_and_to_zip():
    for output_path in ("site", "site", "site.zip"):
        assert run_export(f"dags -o {output_path}").exit_code == 0
    exported_files = read_directory("site")
    assert list(exported_files) == [
        f"{stem}.html" for stem in ("cleanup", "index", "map", "nightly", "report", "schedule")
    ]
    with ZipFile("site.zip") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == exported_files


@pytest.mark.parametrize("format_name", ["markdown", "yaml"])
def test_previous_export_inside_input_directory_is_not_read_as_input(format_name):
    command_line = f"dags --format {format_name} -o dags/reference"
    assert run_export(command_line).exit_code == 0
    first_export = read_directory("dags/reference")
    assert run_export(command_line).exit_code == 0
    assert read_directory("dags/reference") == first_export


def test_output_is_independent_of_hash_seed_project_path_and_working_directory(tmp_path):
    first_export = export_in_subprocess(tmp_path / "one", relative_cwd=".", hash_seed="1")
    second_export = export_in_subprocess(tmp_path / "another", relative_cwd="far", hash_seed="2")
    assert first_export == second_export
    assert "…/base.yaml:" in first_export["nightly.md"].decode()


def test_multi_document_file_exports_all_workflows_to_html_and_one_to_dot():
    Path("two.yaml").write_text(MULTI_DOCUMENT_FILE)
    assert run_export("two.yaml").stdout.count("<daglens-graph ") == 2
    result = run_export("two.yaml --format dot")
    assert "first" in result.stdout
    assert "second" not in result.stdout
    assert result.stderr == "The file has 2 workflows. This is the first; --workflow selects another.\n"
    assert "second" in run_export("two.yaml --format dot --workflow child").stdout


def test_secrets_are_masked_without_show_secrets():
    assert samples.PASSWORD not in run_export("dags --format yaml").stdout
    assert samples.PASSWORD in run_export("dags --format yaml --show-secrets").stdout


def test_invalid_workflow_is_exported_and_its_errors_are_reported():
    Path("bad.yaml").write_text("steps:\n  - run: a\n    retry_polcy: {}\n")
    result = run_export("bad.yaml --format svg")
    assert result.exit_code == 0
    assert result.stderr.startswith("bad.yaml:3:5: `retry_polcy` is not a key of a step")


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("dags/nightly.yaml --format yaml -o dags/nightly.yaml", "is one of the files to export"),
        ("dags/nightly.yaml --format yaml -o dags/base.yaml", "is one of the files to export"),
        ("dags/nightly.yaml --format yaml -o linked.yaml", "is one of the files to export"),
        ("dags/nightly.yaml --format yaml -o absent/../dags/nightly.yaml", "is one of the files to export"),
        ("dags --format yaml -o dags", "is one of the files to export"),
        ("dags --format markdown -o dags", "`dags/index.md` is not an earlier export"),
        ("dags -o all.svg", "One SVG file can contain only one workflow, but there are 3. Pass a directory to -o"),
        (
            "dags/nightly.yaml -o dags/x.PDF",
            "No format has the extension `.pdf`. Use `.html`, `.svg`, `.png`, `.mmd`, `.dot`",
        ),
        ("dags -o dags/v1.2", "or end a directory's name with `/`."),
        ("dags --workflow nope", "There is no workflow `nope`. Choose from `cleanup`, `nightly`, `report`."),
        ("dags -o dags/index.md/site", "cannot be written"),
    ],
)
def test_rejected_export_leaves_input_directory_unchanged(command_line, expected_message):
    Path("dags/index.md").write_text("# Mine\n")
    os.link("dags/nightly.yaml", "linked.yaml")
    original_files = read_directory("dags")
    result = run_export(command_line)
    assert result.exit_code == 2
    assert read_directory("dags") == original_files
    assert expected_message in result.stderr


def test_page_of_a_deleted_workflow_is_named_and_kept():
    run_export("dags --format markdown -o site")
    Path("site/notes.md").write_text("My notes")
    Path("dags/cleanup.yaml").unlink()
    result = run_export("dags --format markdown -o site")
    assert "site also has files from an earlier export: `cleanup.md`, `cleanup.svg`. Delete" in result.stderr
    assert Path("site/cleanup.md").exists()
    for other_export in ("dags --format html -o site", "dags --workflow report --format markdown -o site"):
        assert "earlier export" not in run_export(other_export).stderr


@pytest.mark.parametrize("format_name", ["html", "markdown"])
def test_other_documents_of_a_file_are_exported_or_named(format_name):
    Path("both.yaml").write_text(MULTI_DOCUMENT_FILE)
    assert "second" in run_export(f"both.yaml --format {format_name}").stdout
    result = run_export(f"both.yaml --workflow both --format {format_name}")
    assert "`both.yaml` also defines `child`, which this export does not include." in result.stderr
    assert "which this export does not include" in result.stdout


@pytest.mark.parametrize(
    ("format_name", "expected_message"),
    [
        ("mermaid", "has 501 edges, but Mermaid draws at most 500. Raise its `maxEdges`, or export SVG."),
        ("markdown", "is too large for Mermaid"),
    ],
)
def test_graph_beyond_the_limit_of_mermaid_is_reported(format_name, expected_message):
    Path("long.yaml").write_text("type: chain\nsteps:\n" + "- run: a\n" * 502)
    result = run_export(f"long.yaml --format {format_name}")
    assert expected_message in result.stderr
    assert expected_message in result.stdout


def test_png_with_a_character_that_no_font_has_is_refused():
    Path("a.yaml").write_text('steps: [{name: "Загрузка \\u0379", run: a}]', encoding="utf-8")
    result = run_export("a.yaml -o a.png")
    assert result.exit_code == 2
    assert "no installed font has `\u0379`. Install one that does, such as Noto, or export SVG." in result.stderr
    assert not Path("a.png").exists()


def test_markdown_runbook_explains_a_scenario():
    page = run_export("dags --workflow nightly --whatif load_orders=fail --format markdown").stdout
    assert "- **If:** `load_orders` fails\n- **The run:** failed after 30 s" in page
    assert "| [`load_orders`](#step.load_orders) | failed, 2 attempts | Exits with code 1." in page
    assert "(`retry_policy.limit: 1`, call site `nightly.yaml:42`)" in page


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("dags --whatif load_orders=fail", "A scenario needs one workflow. Choose from `cleanup`, `nightly`"),
        ("dags/nightly.yaml --whatif load_order=fail", "Did you mean `load_orders`?"),
        ("dags/nightly.yaml --whatif load_orders=fail --format svg", "SVG cannot show a scenario."),
    ],
)
def test_unusable_scenario_is_refused(command_line, expected_message):
    result = run_export(command_line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert expected_message in result.stderr
