"""A missing child is reported for a directory or a zip, and never for single files."""

from pathlib import Path

import pytest

import daglens
from tests.samples import CALLING_FILES, write_files
from tests.web.http_helpers import build_multipart_files, upload_files

MESSAGE = "This project has no workflow"
DIRECTORY_FILES = {f"dags/{path}": text for path, text in CALLING_FILES.items()}


@pytest.mark.parametrize(("files", "is_reported"), [(DIRECTORY_FILES, True), (CALLING_FILES, False)])
def test_stored_upload_remembers_whether_it_is_whole(make_app, files, is_reported):
    project_url = upload_files(make_app().test_client(), files)
    assert (MESSAGE in make_app().test_client().get(f"{project_url}problems").text) == is_reported


@pytest.mark.parametrize(("fields", "is_reported"), [({}, True), ({"partial": "true"}, False)])
def test_review_of_partial_upload_reports_no_missing_workflow(client, fields, is_reported):
    response = client.post("/api/v1/reviews", data={"files": build_multipart_files(DIRECTORY_FILES), **fields})
    review_key = client.get(response.json["links"]["owner"]).location.split("/")[2]
    assert (MESSAGE in client.get(f"/p/{review_key}/problems").text) == is_reported


@pytest.mark.parametrize(("path", "is_reported"), [("dags", True), ("dags/team", False), ("dags/team/a.yaml", False)])
def test_only_whole_directory_on_disk_reports_missing_workflow(tmp_path, path, is_reported):
    write_files(tmp_path, {"dags/team/a.yaml": "steps: [{call: gone}]"})
    codes = [finding.problem.code for finding in daglens.check_project(Path(tmp_path, path)).findings]
    assert ("missing-workflow" in codes) == is_reported
