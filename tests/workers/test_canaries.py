"""A project's content cannot make DAG Lens access the network, the environment or files outside the project."""

import json
import socket
import stat
import zipfile
from io import BytesIO

import pytest
from click.testing import CliRunner

from daglens.cli import main
from daglens.inputs.bundle import Bundle
from daglens.inputs.upload_bundle import build_bundle_from_uploads
from daglens.services.jobs import run_job
from daglens.services.json_report import render_json_report
from tests.fuzz.mutations import build_action_workflow
from tests.samples import write_files

#: Stored only outside the project, so any output that contains it shows a leak.
CANARY = "canary-7f3a"


@pytest.fixture
def canary_path(tmp_path):
    """A file outside the project that contains `CANARY`, and is valid both as a schema and as a workflow."""
    path = tmp_path / "elsewhere/outside.yaml"
    path.parent.mkdir()
    path.write_text(json.dumps({"description": CANARY, "required": [CANARY], "steps": [CANARY]}))
    return path


@pytest.fixture
def canary_url():
    """The URL of a local socket. The test fails if anything connects to it."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield f"http://127.0.0.1:{server.getsockname()[1]}/schema.json"
        with pytest.raises(BlockingIOError):
            server.accept()


def resolve_to_report(workflow_text):
    """Return the unmasked JSON report for `workflow_text`, after asserting that it does not contain `CANARY`."""
    report_text = render_json_report(Bundle({"dag.yaml": workflow_text.encode()}), show_secrets=True)
    assert CANARY not in report_text
    return json.loads(report_text)


def list_problem_codes(report):
    return [problem["code"] for problem in report["problems"]]


@pytest.mark.parametrize("keyword", ["$ref", "$dynamicRef", "$schema"])
def test_schema_references_are_not_fetched(keyword, canary_url, canary_path):
    for reference in (canary_url, canary_path.as_uri(), str(canary_path)):
        for schema in ({keyword: reference}, {"$id": reference, keyword: "./other.json"}):
            report = resolve_to_report(build_action_workflow({"type": "object", **schema}, "x"))
            assert "bad-schema" in list_problem_codes(report)


def test_paths_and_urls_in_a_workflow_are_not_opened(canary_url, canary_path):
    for reference in (canary_url, str(canary_path)):
        steps = [{"call": reference}, {"action": f"source:{reference}@v1"}, {"run": f"`cat {reference}`"}]
        report = resolve_to_report(json.dumps({"dotenv": reference, "params": {"schema": reference}, "steps": steps}))
        assert len(report["workflows"][0]["steps"]) == len(steps)
        assert resolve_to_report(f"steps: !include {reference}")["problems"]


@pytest.mark.parametrize("function_name", ["env", "expandenv", "getHostByName", "readFile", "include", "now", "call"])
def test_template_functions_that_access_the_host_are_rejected(function_name, monkeypatch):
    monkeypatch.setenv("CANARY", CANARY)
    report = resolve_to_report(build_action_workflow({"type": "object"}, f'{{{{ {function_name} "CANARY" }}}}'))
    assert "template" in list_problem_codes(report)


def test_zip_paths_and_symlinks_do_not_access_the_file_system(canary_path):
    original_bytes = canary_path.read_bytes()
    symlink_entry = zipfile.ZipInfo("link.yaml")
    symlink_entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    zip_buffer = BytesIO()
    with zipfile.ZipFile(zip_buffer, "w") as archive:
        archive.writestr(symlink_entry, str(canary_path))
        archive.writestr(f"../../../../../../../..{canary_path}", "steps: [a]")
        archive.writestr("daglens.toml", f"base = {json.dumps(str(canary_path))}")
    bundle = build_bundle_from_uploads([("project.zip", zip_buffer.getvalue())], run_job)
    assert CANARY not in render_json_report(bundle, show_secrets=True)
    assert not any(path.startswith(("/", "..")) for path in bundle.files)
    assert canary_path.read_bytes() == original_bytes


@pytest.mark.parametrize("link_name", ["link.yaml", "base.yaml", "linked", "workspaces/a/base.yaml"])
def test_symlink_out_of_the_project_directory_is_not_followed(link_name, tmp_path, canary_path):
    directory = write_files(tmp_path / "checkout/dags", {"dag.yaml": "labels: [workspace=a]\nsteps: [a]"})
    link_path = directory / link_name
    link_path.parent.mkdir(parents=True, exist_ok=True)
    link_path.symlink_to(canary_path if link_name.endswith(".yaml") else canary_path.parent)
    result = CliRunner().invoke(main, ["resolve", str(directory), "--show-secrets"])
    assert result.exit_code == 0
    assert CANARY not in result.output
