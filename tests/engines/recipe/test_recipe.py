"""A new engine gets every frontend from its own directory and one registry entry."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from bs4 import BeautifulSoup

from tests import harness, samples

REPOSITORY_ROOT = Path(__file__).parents[3]
#: The `daglens` command, with the registry entry added before any other module reads the registry.
COMMAND = [
    sys.executable,
    "-c",
    f"""
import sys
sys.path.append({str(REPOSITORY_ROOT)!r})
from daglens.engines.registry import ENGINES
from tests.engines.recipe.engine import ENGINE
ENGINES[ENGINE.id] = ENGINE
from daglens.cli import main
main()
""",
]
BREAD = """\
recipe: bread
shared:
  minutes: 10
stages:
  - title: mix
    method: by hand
  - title: rest
    after: [mix]
  - title: bake
    after: [rest]
    minutes: 45
"""
DAGU_WORKFLOW = "steps:\n  - run: ./order-flour.sh\n"


@pytest.fixture
def run_command(tmp_path):
    def run(files, *arguments):
        samples.write_files(tmp_path, files)
        return subprocess.run([*COMMAND, *arguments], cwd=tmp_path, capture_output=True, text=True)

    return run


def test_upload_gets_a_graph_and_a_panel(tmp_path):
    with harness.run_server(tmp_path, command=COMMAND) as server:
        graph_url = requests.post(f"{server.url}uploads", files={"files": ("bread.yaml", BREAD)}).url
        response = requests.get(graph_url.partition("?")[0], params={"step": "bake"})
    page = BeautifulSoup(response.text, "html.parser")
    assert [card["data-step"] for card in page.select("#canvas .card")] == ["mix", "rest", "bake"]
    assert len(page.select("#canvas .edge")) == 2
    assert [link.get_text() for link in page.select('#rows .setting:has(dt:-soup-contains("minutes")) .location')] == [
        "bread.yaml:11",
        "bread.yaml:3",
    ]


def test_each_file_is_loaded_by_its_own_engine(run_command):
    process = run_command({"bread.yaml": BREAD, "flour.yaml": DAGU_WORKFLOW}, "resolve", ".")
    bread, flour = json.loads(process.stdout)["workflows"]
    assert bread["engine"] == "recipe"
    assert flour["engine"].startswith("dagu-")
    assert [step["origins"]["/minutes"]["layer"] for step in bread["steps"]] == ["defaults", "defaults", "call-site"]


def test_check_reports_problems_and_lint_findings_in_files_and_pages(run_command):
    files = {
        "typo.yaml": BREAD.replace("method", "metod"),
        "slow.yaml": BREAD.replace("45", "450"),
        "flour.yaml": DAGU_WORKFLOW,
        "guide.md": f"# Bread\n\n```yaml\n{BREAD.replace('method', 'metod')}```\n",
    }
    process = run_command(files, "check", ".", "--format", "json")
    findings = [
        (problem["file"], problem["line"], problem["code"]) for problem in json.loads(process.stdout)["problems"]
    ]
    assert findings == [
        ("guide.md", 9, "unknown-key"),
        ("slow.yaml", 11, "slow-stage"),
        ("typo.yaml", 6, "unknown-key"),
    ]
    assert process.returncode == 1


def test_lint_rule_can_be_silenced_by_its_id(run_command):
    files = {"slow.yaml": BREAD.replace("45", "450")}
    assert run_command(files, "check", ".", "--strict").returncode == 1
    assert run_command(files, "check", ".", "--strict", "--silence", "slow-stage").returncode == 0


def test_diff_traces_a_changed_default_to_its_line(run_command):
    files = {"old/bread.yaml": BREAD, "new/bread.yaml": BREAD.replace("minutes: 10", "minutes: 20")}
    process = run_command(files, "diff", "old", "new")
    assert process.stdout.splitlines()[0] == "1 edit changes 2 steps in 1 workflow"
    assert "bread.yaml:3" in process.stdout
    assert "minutes: 10 → 20" in process.stdout
