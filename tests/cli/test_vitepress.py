"""`daglens vitepress`, and the plugin's failures. `tests/browser/test_docs_site.py` builds a site with it."""

import json
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from daglens.cli import main
from tests import harness, samples

PAGE = "---\ntitle: Jobs\n---\n\n```daglens file=dags/nightly.yaml step=nope\n```\n"
#: Sends one page to the plugin, through a stub of markdown-it.
PLUGIN_DRIVER = """
import daglens from "./.vitepress/daglens.mjs";
const state = { tokens: [{ type: "fence", info: "daglens", map: [0], content: "" }], src: "", env: { includes: [] } };
const md = { render() {}, core: { ruler: { after: (before, name, rule) => rule(state) } } };
try { daglens(md, { command: process.argv[2] }); } catch (error) { console.log(error.message); }
"""


@pytest.fixture
def send_page(tmp_path):
    """Return a function that sends the request for `PAGE` with some fields replaced, and returns the response."""
    workflows = {f"dags/{name}": text for name, text in samples.NIGHTLY_FILES.items()}
    samples.write_files(tmp_path, {"docs/jobs.md": PAGE, "daglens.toml": "", **workflows})

    def send_request(info="daglens file=dags/nightly.yaml step=nope", version=1, **settings):
        request = {
            "version": version,
            "method": "page",
            "path": str(tmp_path / "docs/jobs.md"),
            "text": f"\n```{info}\n```\n",
            "fences": [{"line": 2, "info": info, "text": ""}],
            "settings": {"root": str(tmp_path), **settings},
        }
        return json.loads(CliRunner().invoke(main, ["vitepress", "--stdio"], input=json.dumps(request)).stdout)

    return send_request


def test_error_has_the_line_in_the_file_with_its_front_matter(send_page):
    assert send_page()["error"].startswith("docs/jobs.md:5: Invalid option `step`")


def test_dependencies_are_the_workflow_its_base_and_the_configuration(send_page, tmp_path):
    dependencies = send_page("daglens file=dags/nightly.yaml")["dependencies"]
    expected_paths = ["daglens.toml", "dags/base.yaml", "dags/nightly.yaml"]
    assert dependencies == [(tmp_path / path).as_posix() for path in expected_paths]


def test_unknown_setting_is_named(send_page):
    assert send_page(directon="across")["error"].startswith("Invalid plugin option `directon`")


@pytest.mark.parametrize("settings", [{"base": "dags/base.yaml"}, {"engine": "dagu-2.15"}])
def test_setting_that_changes_values_is_rejected(send_page, settings):
    assert send_page(**settings)["error"].endswith("Set `base` and `engine` in `daglens.toml`.")


def test_base_and_engine_come_from_the_project_configuration(send_page, tmp_path):
    config = 'base = "shared/x.yaml"\nengine = "dagu-2.15"\n'
    samples.write_files(tmp_path, {"daglens.toml": config, "shared/x.yaml": "defaults: {timeout_sec: 4321}\n"})
    samples.write_files(tmp_path, {"dags/a.yaml": "steps: [{id: a, run: a}]\n"})
    [widget] = send_page("daglens file=dags/a.yaml")["widgets"]
    assert ">4321&lt;" in widget
    samples.write_files(tmp_path, {"dags/a.yaml": "steps: [{id: a, run: a, stdin: in.txt}]\n"})
    assert "is not a key of a step in Dagu 2.15" in send_page("daglens file=dags/a.yaml")["error"]


def test_outdated_plugin_is_refused(send_page):
    assert send_page(version=0)["error"].endswith("Run `daglens vitepress` again.")


def test_directory_without_a_site_is_refused(tmp_path):
    result = CliRunner().invoke(main, ["vitepress", str(tmp_path)])
    assert result.exit_code == 2
    assert "Pass the directory that contains `.vitepress`." in result.stderr


@pytest.mark.parametrize("command", ["no-such-daglens", "false", ""])
def test_plugin_reports_a_command_that_does_not_run(tmp_path, command):
    harness.require_dependency(shutil.which("node"), "Node.js is not installed, so the plugin was not tested.")
    samples.write_files(tmp_path, {".vitepress/config.mjs": "", "driver.mjs": PLUGIN_DRIVER})
    CliRunner().invoke(main, ["vitepress", str(tmp_path)])
    output = subprocess.check_output(["node", "driver.mjs", command], cwd=tmp_path, text=True, timeout=60)
    assert output.startswith(f"Cannot run `{command}`.")
