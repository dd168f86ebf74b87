"""The OpenAPI document is valid and matches the API's routes and responses."""

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from daglens.engines.registry import ENGINES
from daglens.render.export import FORMATS
from tests import samples


@pytest.fixture
def openapi_spec(client):
    """Return the parsed OpenAPI document that the app serves."""
    return client.get("/api/v1/openapi.json").json


def test_spec_is_valid_openapi(openapi_spec):
    validate(openapi_spec)


def test_spec_lists_exactly_the_api_routes(app, openapi_spec):
    rules = (rule for rule in app.url_map.iter_rules() if rule.rule.startswith("/api/"))
    served_operations = {(rule.rule, method.lower()) for rule in rules for method in rule.methods - {"HEAD", "OPTIONS"}}
    assert {
        (path, method) for path, methods in openapi_spec["paths"].items() for method in methods
    } == served_operations


def test_spec_enums_match_engines_and_formats(openapi_spec):
    schemas = openapi_spec["components"]["schemas"]
    assert schemas["Engine"]["enum"] == list(ENGINES)
    assert schemas["RenderOptions"]["properties"]["format"]["enum"] == list(FORMATS)
    render_content = openapi_spec["paths"]["/api/v1/render"]["post"]["responses"]["200"]["content"]
    assert list(render_content) == [
        *(export_format.media_type for export_format in FORMATS.values()),
        "application/zip",
    ]


def matches_schema(openapi_spec, schema_name, response_body):
    """Return whether `response_body` is valid against the component schema `schema_name`."""
    return Draft202012Validator({**openapi_spec, "$ref": f"#/components/schemas/{schema_name}"}).is_valid(response_body)


@pytest.mark.parametrize(
    "path", ["/api/v1/resolve", "/api/v1/render", "/api/v1/schedule", "/api/v1/simulate", "/api/v1/reviews"]
)
def test_spec_request_examples_succeed(client, openapi_spec, path):
    example = openapi_spec["paths"][path]["post"]["requestBody"]["content"]["application/json"]["example"]
    assert client.post(path, json=example).status_code in (200, 201)


def test_responses_match_spec_schemas(client, openapi_spec):
    files = {path.name: path.read_text() for path in samples.EXAMPLES_DIRECTORY.glob("*/*.yaml")}
    resolve_body = client.post("/api/v1/resolve", json={"files": files}).json
    assert len(resolve_body["workflows"]) > 5
    assert matches_schema(openapi_spec, "Project", resolve_body)
    assert matches_schema(openapi_spec, "Schedules", client.post("/api/v1/schedule", json={"files": files}).json)
    create_body = client.post("/api/v1/reviews", json={"files": samples.NIGHTLY_FILES}).json
    assert matches_schema(openapi_spec, "StartedReview", create_body)
    push_body = client.post(
        "/api/v1/reviews/revisions", json={"files": files, "link": create_body["links"]["owner"]}
    ).json
    assert matches_schema(openapi_spec, "PushedRevision", push_body)


def test_simulation_matches_spec_schema(client, openapi_spec):
    files = {"dag.yaml": "steps: [{call: child}]\n---\nname: child\nsteps: [{name: load, run: job}]"}
    scenario = {"steps": {"child#load": {"exit_codes": [1]}}}
    assert matches_schema(openapi_spec, "Scenario", scenario)
    body = client.post("/api/v1/simulate", json={"files": files, "scenario": scenario}).json
    assert matches_schema(openapi_spec, "Simulation", body)


def test_server_url_includes_path_prefix(client):
    assert client.get("/api/v1/openapi.json", base_url="http://localhost/lens").json["servers"] == [{"url": "/lens"}]
