"""Parsing of YAML and JSON pipelines: scalar types, encodings, spans and syntax errors."""

import json

import pytest

from daglens.render.json_report import build_json_report
from daglens.resolver import limits
from daglens.resolver.values import Span
from tests.engines.cannectors.pipeline_helpers import (
    MAPPING_FILTER,
    build_http_call,
    build_http_request,
    build_module,
    build_pipeline_yaml,
    list_problem_codes,
    list_problem_messages,
    load_pipeline,
    resolve_pipeline_file,
    to_python_dict,
)

PIPELINE = {
    "name": "café",
    "defaults": {"timeoutMs": 5000},
    "input": {"type": "webhook", "path": "/in"},
    "output": {"type": "httpRequest", "endpoint": "e"},
}
PIPELINE_JSON = json.dumps(PIPELINE, indent="\t", ensure_ascii=False)


def describe_steps(project):
    """Return the name, span (without the file) and effective values of each step."""
    return [(step.name, step.origin.span[1:], to_python_dict(step.values)) for step in project.workflows[0].steps]


@pytest.mark.parametrize(
    ("scalar_yaml", "expected"),
    [
        *[(text, text) for text in ("yes", "off", "n", "tRue", "1:30", "1.0.0", "0x", "1e999", "+", "2024-02-30")],
        ("2024-01-31T10:00:00", "2024-01-31T10:00:00"),
        ("TRUE", True),
        ("~", None),
        ("1_000", 1000),
        ("-0x1F", -31),
        ("0b11", 3),
        ("017", 15),
        ("0o17", 15),
        ("08", 8.0),
        (".5", 0.5),
        ("1e3", 1000.0),
        ("'12'", "12"),
        ("!!str 12", "12"),
        ("!!int '12'", 12),
        ("2024-1-5", "2024-01-05T00:00:00Z"),
        ("2024-01-31 10:00:00", "2024-01-31T10:00:00Z"),
        ("2024-01-31t10:00:00.250+02:00", "2024-01-31T10:00:00.25+02:00"),
    ],
)
def test_scalar_types_match_engine(scalar_yaml, expected):
    workflow = load_pipeline(build_module("set", f"target: t, value: [{scalar_yaml} ]"))
    (value,) = workflow.steps[1].values["value"].to_python()
    assert (value, type(value), workflow.problems) == (expected, type(expected), [])


@pytest.mark.parametrize("scalar_yaml", ["2024-01-31", ".inf", "[.nan]", "{a: -.inf}", "{404: x}", "{~: x}", "!!int x"])
def test_invalid_set_value_is_error(scalar_yaml):
    workflow = load_pipeline(build_module("set", f"target: t, value: {scalar_yaml}"))
    assert [(problem.severity, problem.span.line) for problem in workflow.steps[1].problems] == [("error", 6)]


def test_rejected_date_keeps_source_text():
    project = resolve_pipeline_file(
        build_pipeline_yaml(output=build_http_request("headers: {Since: 2024-1-5}, since: 2024-1-6"))
    )
    output = project.workflows[0].steps[1]
    assert list_problem_messages(output)[0] == "`Since` must be a string, but it is a date."
    assert output.values["headers"].to_python() == {"Since": "2024-1-5"}
    assert to_python_dict(output.unknown) == {"since": "2024-1-6"}
    assert {type(value.data) for value in project.sources["p.yaml"].iter_scalars()} == {str}


def test_syntax_error_after_first_document_is_ignored():
    assert resolve_pipeline_file(build_pipeline_yaml() + "---\n[: {{\n").problems == []


@pytest.mark.parametrize("content", ["", "# nothing\n", "null", "[]", "words"])
@pytest.mark.parametrize("path", ["p.yaml", "p.json"])
def test_file_without_root_map_has_no_workflow(content, path):
    project = resolve_pipeline_file(content, path)
    assert project.workflows == []
    assert [(problem.severity, problem.span.line) for problem in project.problems] == [("error", 1)]


@pytest.mark.parametrize(
    ("path", "is_json"), [("p.JSON", True), ("p.txt", True), ("p", True), ("p.YML", False), ("p.yaml", False)]
)
def test_format_is_detected_by_extension_then_first_character(path, is_json):
    assert bool(resolve_pipeline_file("\n " + json.dumps(PIPELINE)[:-1] + ",}", path).problems) is is_json


@pytest.mark.parametrize(
    ("path", "encoding", "is_rejected"),
    [
        *[("p.yaml", encoding, False) for encoding in ("utf-8", "utf-8-sig", "utf-16")],
        *[("p.yaml", encoding, True) for encoding in ("utf-16-le", "utf-32")],
        ("p.json", "utf-8", False),
        *[("p.json", encoding, True) for encoding in ("utf-8-sig", "utf-16")],
    ],
)
def test_crlf_file_parses_in_every_encoding_and_unsupported_ones_are_errors(path, encoding, is_rejected):
    content = PIPELINE_JSON if path == "p.json" else build_pipeline_yaml(MAPPING_FILTER, root="description: café")
    project = resolve_pipeline_file(content.replace("\n", "\r\n").encode(encoding), path)
    assert describe_steps(project) == describe_steps(resolve_pipeline_file(content, path))
    assert list_problem_codes(project.workflows[0]) == ([("error", "encoding", 1)] if is_rejected else [])


def test_cp1252_file_has_encoding_error():
    project = resolve_pipeline_file(build_pipeline_yaml(root="description: café").encode("cp1252"))
    assert list_problem_codes(project.workflows[0]) == [("error", "encoding", 2)]


@pytest.mark.parametrize("path", ["p.yaml", "p.json"])
def test_connector_wrapper_preserves_layers(path):
    (workflow,) = resolve_pipeline_file(json.dumps({"connector": PIPELINE}), path).workflows
    output = workflow.steps[1].values
    layers = [value.origin.layer for value in (workflow.values["name"], output["timeoutMs"], output["endpoint"])]
    assert layers == ["workflow", "defaults", "call-site"]


def test_connector_wrapper_with_sibling_key_is_error_and_keeps_steps():
    (workflow,) = resolve_pipeline_file(json.dumps({"version": "1", "connector": PIPELINE})).workflows
    assert list_problem_messages(workflow) == ["`connector` can wrap a pipeline only if it is the only root key."]
    assert list(workflow.steps_by_key) == ["input", "output"]


def test_json_spans_are_exact():
    defaults = resolve_pipeline_file(PIPELINE_JSON, "p.json").workflows[0].values["defaults"]
    assert defaults.origin.span == Span("p.json", 3, 2, 3, 14, 5, 3)
    assert defaults.get("timeoutMs").origin.span == Span("p.json", 4, 3, 4, 16, 4, 20)


def test_json_joins_surrogate_pairs_and_replaces_lone_ones():
    project = resolve_pipeline_file(PIPELINE_JSON.replace("café", r"\ud83d\ude00 \ud83d \/"), "p.json")
    assert (project.workflows[0].name, project.problems) == ("😀 \ufffd /", [])


def test_last_duplicate_json_key_overrides_earlier_one():
    content = PIPELINE_JSON.replace('"timeoutMs"', '"timeoutMs": "x",\n"timeoutMs"')
    (workflow,) = resolve_pipeline_file(content, "p.json").workflows
    timeout = workflow.steps[1].values["timeoutMs"]
    (overridden,) = [override.value for override in timeout.overrides]
    assert (overridden.data, overridden.origin.layer, overridden.origin.span.line) == ("x", "defaults", 4)
    assert (timeout.data, list_problem_codes(workflow)) == (5000, [("warning", "duplicate-key", 5)])


def test_secret_overridden_by_duplicate_key_is_masked():
    authentication = '"authentication": {"type": "api-key", "credentials": {"key": "first-one", "key": "second-one"}},'
    project = resolve_pipeline_file(PIPELINE_JSON.replace('"endpoint"', authentication + '"endpoint"'), "p.json")
    assert "-one" not in json.dumps(
        [build_json_report(project), project.secrets.mask_source_lines(project.sources["p.json"])]
    )


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("5000", "5000,", 4, "JSON does not allow a comma after the last entry."),
        ("5000", "5000 // ms", 4, "JSON does not allow comments."),
        ("5000", "NaN", 4, "This is not a JSON value."),
        ("5000", "05", 4, "This is not a JSON value."),
        ("5000", "", 4, "A value is missing after this."),
        ('"webhook",', '"webhook"', 8, "A comma is missing before this."),
        ('"path"', "path", 8, "Expected a key in double quotes."),
        ('"path":', '"path"', 8, "This key has no `:` after it."),
        ('"/in"', '"/in', 8, "This string is not closed on its line."),
        ('"/in"', '"\\in"', 8, "This string has an invalid backslash escape."),
        ('"/in"', '"\tin"', 8, "A JSON string cannot contain a raw tab or control character."),
        ("\n}", "", 1, "The `{` on line 1 is not closed."),
        ("\n}", "\n}}", 14, "There is unexpected content after the end of the JSON."),
    ],
)
def test_invalid_json_reports_only_syntax_error_and_keeps_steps(old, new, line, message):
    (workflow,) = resolve_pipeline_file(PIPELINE_JSON.replace(old, new), "p.json").workflows
    assert (list_problem_codes(workflow), list_problem_messages(workflow)) == ([("error", "syntax", line)], [message])
    assert list(workflow.steps_by_key) == ["input", "output"]


def test_yaml_syntax_error_suppresses_validation_errors():
    (workflow,) = resolve_pipeline_file("name: a\ninput:\n  type: webhook\n path: /in\n").workflows
    assert (list_problem_codes(workflow), list(workflow.steps_by_key)) == ([("error", "syntax", 4)], ["input"])


def test_unknown_alias_is_reported_once():
    assert list_problem_codes(load_pipeline(build_http_call("retry: *gentle"))) == [("error", "unknown-alias", 6)]


def test_deeply_nested_json_exceeds_depth_limit():
    assert resolve_pipeline_file('{"input": ' + "[" * 5000, "p.json").limit_error.limit == limits.DEPTH
