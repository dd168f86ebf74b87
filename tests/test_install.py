"""The built wheel, installed and run outside the checkout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen
from zipfile import ZipFile

import pytest

from daglens.render.export import FORMATS
from tests import docs_site, harness, samples

REPOSITORY_ROOT = Path(__file__).parent.parent
UV_EXECUTABLE = os.environ.get("UV", "uv")
#: Runs the command line, after asserting that it was imported from `install_directory`.
LAUNCH_SCRIPT = "import daglens.cli as cli; assert 'installed' in cli.__file__; cli.main()"
INSTALLED_COMMAND = [sys.executable, "-P", "-c", LAUNCH_SCRIPT]


@pytest.fixture(scope="module")
def wheel_path(tmp_path_factory):
    """Build the wheel and return its path."""
    output_directory = tmp_path_factory.mktemp("dist")
    command = [UV_EXECUTABLE, "build", "--quiet", "--wheel", "--out-dir", output_directory, REPOSITORY_ROOT]
    subprocess.run(command, check=True)
    [path] = output_directory.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def install_directory(tmp_path_factory, wheel_path):
    """Install the wheel without its dependencies, and return the target directory. Its name contains "installed"."""
    directory = tmp_path_factory.mktemp("installed")
    options = ["--quiet", "--no-deps", "--python", sys.executable, "--target", directory]
    subprocess.run([UV_EXECUTABLE, "pip", "install", *options, wheel_path], check=True)
    return directory


@pytest.fixture(scope="module")
def wheel_environment(install_directory):
    """Return environment variables with which the installed wheel precedes the checkout on `sys.path`."""
    return {**os.environ, "PYTHONPATH": str(install_directory)}


@pytest.fixture
def run_in_webapp_project(tmp_path, install_directory):
    """Return a function that runs a command in a project with its own `webapp` package, and returns its stdout."""
    files = {
        "webapp/__init__.py": "raise RuntimeError('DAG Lens imported the webapp package of the project')\n",
        "job.yaml": "steps:\n  - {id: extract, run: ./extract.sh}\n",
        "page.md": "```daglens file=job.yaml\n```\n",
    }
    samples.write_files(tmp_path, files)
    # Unlike `python -m`, a console script does not add the working directory to `sys.path`.
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), str(install_directory)])}

    def run_command(*command):
        process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    return run_command


def test_wheel_contains_only_typed_daglens_package(wheel_path):
    with ZipFile(wheel_path) as wheel:
        paths = wheel.namelist()
    top_level_names = {path.partition("/")[0] for path in paths}
    assert {name for name in top_level_names if not name.endswith(".dist-info")} == {"daglens"}
    assert "daglens/__init__.py" in paths
    assert "daglens/py.typed" in paths


def test_markdown_extension_runs_in_project_with_webapp_package(run_in_webapp_project):
    html = run_in_webapp_project(sys.executable, "-m", "markdown", "-x", "daglens", "page.md")
    assert html.count("<daglens-graph ") == 1
    assert "extract" in html


def test_console_script_runs_in_project_with_webapp_package(run_in_webapp_project, install_directory):
    output = run_in_webapp_project(install_directory / "bin/daglens", "check", "job.yaml")
    assert output == "Checked 1 workflow file: no problems.\n"


def test_wheel_serves_pages_assets_and_api_outside_checkout(wheel_environment, tmp_path):
    with harness.run_server(
        tmp_path / "data", command=INSTALLED_COMMAND, cwd=tmp_path, env=wheel_environment
    ) as server:
        html = urlopen(f"{server.url}p/example-warehouse/graph?w=nightly.yaml").read().decode()
        assert html.count('class="card') == 8
        asset_paths = re.findall(r'(?:href|src)="/(static/[^"]+)"', html)
        assert asset_paths
        assert {urlopen(server.url + path).status for path in asset_paths} == {200}
        assert "/api/v1/render" in json.load(urlopen(f"{server.url}api/v1/openapi.json"))["paths"]
        request_body = json.dumps({"files": samples.NIGHTLY_FILES, "format": "png"}).encode()
        assert urlopen(Request(f"{server.url}api/v1/render", request_body)).read().startswith(b"\x89PNG")
    assert server.returncode == 0


@pytest.mark.parametrize("format_name", FORMATS)
def test_wheel_export_equals_checkout_export(wheel_environment, tmp_path, format_name):
    arguments = ["export", samples.EXAMPLES_DIRECTORY / "warehouse/nightly.yaml", "--format", format_name]
    wheel_output = subprocess.check_output([*INSTALLED_COMMAND, *arguments], cwd=tmp_path, env=wheel_environment)
    checkout_output = subprocess.check_output([*harness.DAGLENS_COMMAND, *arguments], cwd=REPOSITORY_ROOT)
    assert wheel_output == checkout_output


def test_wheel_builds_mkdocs_site(wheel_environment, tmp_path):
    hook_source = "import sys\ndef on_post_build(config): assert 'installed' in sys.modules['daglens'].__file__\n"
    config = docs_site.build_mkdocs_config() + "hooks: [hook.py]\n"
    docs_site.MkDocs().write_site(tmp_path, **{"mkdocs.yml": config, "hook.py": hook_source})
    process = docs_site.MkDocs().build_site(tmp_path, env=wheel_environment)
    assert process.returncode == 0, process.stderr
    assert (tmp_path / "site/jobs/index.html").read_text().count("<daglens-graph ") == 2
