"""`POST /api/v1/resolve`: response content, request validation and limits."""

import json

import pytest

from daglens.resolver import limits
from tests.samples import NIGHTLY_FILES, PASSWORD
from tests.web.http_helpers import build_multipart_files

SURROGATE_ERROR_YAML = """
actions:
  broken: {input_schema: {type: object}, template: {run: '{{ fail (printf "%c" 55296) }}'}}
steps: [{action: broken}]
"""
RESOLVE_URL = "/api/v1/resolve"
WORKFLOW_YAML = "defaults:\n  timeout_sec: 600\nsteps:\n  - id: load\n    run: ./load.sh\n    timeout_sec: 60\n"


def test_value_has_origin_and_overridden_values(client):
    response = client.post(RESOLVE_URL, json={"files": {"dag.yaml": WORKFLOW_YAML}})
    step = response.json["workflows"][0]["steps"][0]
    shared_fields = {"file": "dag.yaml", "key": "timeout_sec"}
    rule = "The nearest layer wins: call site, template, defaults, then base."
    assert step["values"] == {"id": "load", "command": ["./load.sh"], "timeout_sec": 60}
    assert step["origins"]["/timeout_sec"] == {
        "layer": "call-site",
        "line": 6,
        "column": 5,
        **shared_fields,
        "overrides": [{"layer": "defaults", "line": 2, "column": 3, **shared_fields, "value": 600, "rule": rule}],
    }
    assert response.json["base"] is None
    assert "Set-Cookie" not in response.headers


def test_multipart_and_json_requests_return_same_result(client):
    files = {"dag.yaml": NIGHTLY_FILES["nightly.yaml"], "shared.yml": NIGHTLY_FILES["base.yaml"]}
    expected = client.post(RESOLVE_URL, json={"files": files, "base": "shared.yml"}).json
    workflow_part, base_part = build_multipart_files(files)
    assert client.post(RESOLVE_URL, data={"file": workflow_part, "base": base_part}).json == expected
    assert client.post(RESOLVE_URL, data={"files": build_multipart_files(files), "base": "shared.yml"}).json == expected


def test_base_yaml_is_default_base_unless_base_is_null(client):
    assert client.post(RESOLVE_URL, json={"files": NIGHTLY_FILES}).json["base"] == "base.yaml"
    assert client.post(RESOLVE_URL, json={"files": NIGHTLY_FILES, "base": None}).json["base"] is None


def test_secrets_are_masked_unless_show_secrets_is_set(client):
    assert PASSWORD not in client.post(RESOLVE_URL, json={"files": NIGHTLY_FILES}).text
    assert PASSWORD in client.post(RESOLVE_URL, json={"files": NIGHTLY_FILES, "show_secrets": True}).text


@pytest.mark.parametrize(
    ("body", "expected_code"),
    [
        ({"files": {}}, "no-workflow"),
        ({"files": {"a.yaml": "\ud800"}}, "encoding"),
        ({"files": {"a.yaml": WORKFLOW_YAML}, "base": "b"}, "no-base"),
        ({"files": {"a.yaml": WORKFLOW_YAML}, "base": "\ud800"}, "no-base"),
        ({"files": {"a\udcff.yaml": "steps: ["}}, "syntax"),
        ({"files": {"a.yaml": SURROGATE_ERROR_YAML}}, "template"),
    ],
)
def test_invalid_files_return_200_with_problem(client, body, expected_code):
    response = client.post(RESOLVE_URL, data=json.dumps(body))
    assert (response.status_code, response.json["problems"][0]["code"]) == (200, expected_code)


@pytest.mark.parametrize(
    ("body", "expected_prefix"),
    [
        ("steps: []", "The body is not JSON."),
        ("[" * 100_000, "The body is not JSON."),
        ("[]", "`files` is missing."),
        ('{"files": {"a": 1}}', "Each value in `files` must be a string."),
        ('{"files": {}, "base": 1}', "`base` has the wrong type."),
        ('{"files": {}, "engin": ""}', "`engin` is not an option."),
        ('{"files": {}, "engine": "dagu"}', "`engine` must be `dagu-2.32`, `dagu-2.15`, `dagu-2.5` or `cannectors`."),
    ],
    ids=lambda parameter: parameter[:20],
)
def test_invalid_request_returns_400_with_reason(client, body, expected_prefix):
    response = client.post(RESOLVE_URL, data=body)
    assert response.status_code == 400
    assert response.json["error"].startswith(expected_prefix)


@pytest.mark.parametrize("route", [RESOLVE_URL, "/api/v1/render"])
def test_markdown_exceeding_line_limit_returns_413_naming_limit(client, route):
    files = {"dag.yaml": WORKFLOW_YAML, "a.md": f"```yaml\n{WORKFLOW_YAML}```" + "\n" * 200_000}
    json_response = client.post(route, json={"files": files})
    multipart_response = client.post(route, data={"files": build_multipart_files(files)})
    for response in (json_response, multipart_response):
        assert response.status_code == 413
        assert response.json == {"error": "This exceeds DAG Lens's limit of 200,000 lines of Markdown."}


@pytest.mark.parametrize("name", ["dag.yaml", "page.md"])
@pytest.mark.parametrize("size", [limits.BYTES.maximum + 1, 4 * limits.BYTES.maximum])
def test_input_exceeding_byte_limit_returns_413_naming_limit(client, size, name):
    response = client.post(RESOLVE_URL, json={"files": {name: "#" * size}})
    assert response.status_code == 413
    assert "limit of 10,000,000 bytes in all files" in response.json["error"]


def test_workflow_that_exceeds_a_limit_is_named_and_the_rest_is_resolved(client):
    files = {"good.yaml": "steps: [a]", "deep.yaml": "steps: [a]\nenv: " + "[" * 200}
    report = client.post("/api/v1/resolve", json={"files": files}).json
    assert [workflow["id"] for workflow in report["workflows"]] == ["good.yaml"]
    assert report["skipped"] == {"deep.yaml": "Exceeds the limit of 100 levels of nesting"}
    assert (report["problems"][0]["code"], report["problems"][0]["severity"]) == ("limit", "error")
