"""Errors and warnings from the schema, the build rules and the warning rules."""

import pytest

from tests.engines.cannectors.pipeline_helpers import (
    DROP_FILTER,
    MAPPING_FILTER,
    build_condition,
    build_http_call,
    build_http_request,
    build_loop,
    build_module,
    build_pipeline_yaml,
    build_soap_call,
    build_sql_call,
    list_problem_codes,
    list_problem_messages,
    load_pipeline,
    resolve_pipeline_file,
    to_python_dict,
)


def build_http_polling(*settings):
    return build_module("httpPolling", "endpoint: e", *settings)


def build_mapping(entry):
    return build_module("mapping", f"mappings: [{{{entry}}}]")


SCHEMA_ERRORS = [
    ("~", "This entry must be a map, but it is null."),
    ("{id: a}", "This filter needs `type`."),
    (build_module("httpRequest"), "`httpRequest` is not a type of filter."),
    (build_module("mapping", 'mappings: [], id: "a\\n"'), "`id` is not a valid id."),
    (build_http_call("onError: ' log'"), "`onError` cannot be ` log`."),
    (build_http_call(f"name: {'é' * 129}"), "`name` must be at most 128 characters long."),
    (build_condition("retry: {}"), "`retry` is not a key of the `condition` filter."),
    (build_module("set", "target: t"), "The `set` filter needs `value`."),
    (build_module("remove", "target: []"), "`target` must not be empty."),
    (build_module("script"), "This entry needs `script` or `scriptFile`."),
    (build_module("script", "script: transform, scriptFile: f"), "`script` and `scriptFile` cannot be used together."),
    (build_condition("then: ~"), "`then` must be a list, but it is null."),
    (
        build_loop("", item_name="meta"),
        "`itemName` cannot be `record`, `_metadata`, `loop`, `meta`, `state` or `pagination`.",
    ),
    (build_mapping("target: t, onMissing: useDefault"), "`defaultValue` is required when `onMissing` is `useDefault`."),
    (build_mapping("target: t, transforms: [{op: replace}]"), "`pattern` is required when `op` is `replace`."),
    (build_http_call("timeoutMs: 1.5"), "`timeoutMs` must be an integer, but it is a decimal number."),
    (build_http_call("timeoutMs: true"), "`timeoutMs` must be an integer, but it is a boolean."),
    (build_http_call("method: '${VERB}'"), "`method` is not an HTTP method."),
    (build_http_call("headers: {A: 5}"), "`A` must be a string, but it is an integer."),
    (build_http_call("mergeStrategy: append"), "`resultKey` is required when `mergeStrategy` is `append`."),
    (build_http_call("errorClassification: {}"), "`errorClassification` needs `functional` or `technical`."),
    (build_http_call("retry: {retryableStatusCodes: [600]}"), "This entry must be from 100 to 599."),
    (build_http_call("authentication: {type: basic, credentials: {username: u}}"), "`credentials` needs `password`."),
    (
        build_http_call("authentication: {type: bearer, credentials: {token: t, key: k}}"),
        "`key` is not a key of `credentials`.",
    ),
    (
        build_module("http_call", "endpoint: e, keys: []"),
        "An `http_call` filter needs at least one entry in `keys`, or else a body.",
    ),
    (build_soap_call("soapVersion: 1.2"), "`soapVersion` must be a string, but it is a decimal number."),
    (build_soap_call("soapVersion: '1.2', httpHeaders: {soapaction: a}"), "SOAP 1.2 has no `SOAPAction` header."),
    (
        build_module("sql_call", "query: q, connectionStringRef: 'postgres://u:hunter2@h/${DB}'"),
        "`connectionStringRef` must be one variable and nothing else.",
    ),
]
BUILD_ERRORS = [
    (build_module("condition", "expression: ' '"), "`expression` must not be blank."),
    (build_loop("", item_name="' '"), "`itemName` must not be blank."),
    (build_module("script", "script: ' '"), "`script` must not be blank."),
    (build_module("script", "script: 'return 1'"), "`script` has no `transform` function."),
    (build_module("script", f"script: transform{'é' * 51_200}"), "`script` exceeds the limit of 100 KiB."),
    (build_module("script", "scriptFile: a/../b.js"), "`scriptFile` cannot have `..` in its path."),
    (build_mapping("target: '_errors[0]'"), "`target` cannot write to `_errors`, which is reserved for the engine."),
    (
        build_http_call("resultKey: _errors.a"),
        "`resultKey` cannot write to `_errors`, which is reserved for the engine.",
    ),
    (
        build_mapping("target: t, source: s, transforms: [{op: replace, pattern: '(?=a)'}]"),
        "`pattern` is not a valid regular expression.",
    ),
    (build_module("http_call", "endpoint: e, body: ''"), "`body` must not be empty on a call without `keys`."),
    (build_module("http_call", "endpoint: e, body: '{{ a }'"), "This template has a `{{` that is never closed."),
    (build_module("http_call", "endpoint: e, body: '{% if a %}'"), "This template has no `endif` for its `if`."),
    (build_http_call("authentication: {type: api-key, credentials: {key: ''}}"), "`key` must not be empty."),
    (build_soap_call("httpHeaders: {'A B': c}"), "This is not a valid name for an HTTP header."),
    (build_sql_call("query: 'select {{ a }}'"), "`query` cannot contain `{{ … }}`."),
    (build_sql_call("query: 'select $1, $2', parameters: [a]"), "`query` uses `$2`, but `parameters` has 1 entry."),
    (
        build_sql_call("query: \"select '$1' -- $1\", parameters: [a]"),
        "This parameter is `$1`, which `query` never uses.",
    ),
    (
        build_module("sql_call", "query: q, connectionString: 'host=h password=hunter2'"),
        "The database driver cannot be inferred from `connectionString`.",
    ),
]


def truncate_case_id(parameter):
    return parameter[:60]


def wrap_in_disabled_condition(module_yaml):
    return build_condition(f"enabled: false, then: [{module_yaml}]")


@pytest.mark.parametrize(("module_yaml", "message"), SCHEMA_ERRORS + BUILD_ERRORS, ids=truncate_case_id)
def test_invalid_filter_has_one_error_with_hint_on_its_step(module_yaml, message):
    workflow = load_pipeline(MAPPING_FILTER, module_yaml)
    (problem,) = workflow.problems
    assert (problem.severity, problem.span.line, problem.message) == ("error", 7, message)
    assert problem.hint
    assert [step.problems for step in workflow.steps] == [[], [], [problem], []]


@pytest.mark.parametrize(("module_yaml", "message"), SCHEMA_ERRORS, ids=truncate_case_id)
def test_disabled_filter_is_validated_against_schema(module_yaml, message):
    assert list_problem_messages(load_pipeline(wrap_in_disabled_condition(module_yaml))) == [message]


@pytest.mark.parametrize("module_yaml", [module_yaml for module_yaml, _ in BUILD_ERRORS], ids=truncate_case_id)
def test_disabled_filter_skips_build_rules(module_yaml):
    workflow = load_pipeline(wrap_in_disabled_condition(module_yaml))
    assert [problem for problem in workflow.problems if problem.severity == "error"] == []


@pytest.mark.parametrize(
    "module_yaml",
    [
        build_module("remove", "target: _errors"),
        build_module("set", "target: _errors_seen, value: ~"),
        build_module("script", "scriptFile: a..b/c.js"),
        build_module("script", "script: '${SCRIPT}'"),
        build_module("http_call", "endpoint: e, keys: [], bodyTemplateFile: f"),
        build_http_call("tags: [a, a], retry: {retryableStatusCodes: [500, 500]}"),
        build_http_call("headers: {A: '{% raw %}{{ {% endraw %}{# {{ #}{{ state.other }}'}"),
        build_soap_call("httpHeaders: {SOAPAction: a}"),
        build_sql_call("query: 'select /* $3 */ $2 {% if a %}, $1{% endif %}', parameters: [a, b]"),
        build_sql_call("queryFile: q.sql, parameters: [a]"),
        build_module("sql_call", "query: q, connectionString: '${URL}'"),
    ],
)
def test_valid_edge_cases_have_no_problems(module_yaml):
    assert load_pipeline(module_yaml).problems == []


@pytest.mark.parametrize(
    ("part", "part_yaml", "message"),
    [
        ("root", "tags: [a, a]", "This entry is already in `tags`."),
        ("root", "$schema: s", "`$schema` is not a key of a pipeline."),
        ("root", "filters:", "`filters` must be a list, but it is null."),
        ("input", build_module("webhook", "path: ''"), "`path` must not be empty."),
        (
            "input",
            build_http_polling("enabled: false"),
            "The input cannot be disabled: a pipeline does not run without it.",
        ),
        (
            "input",
            build_http_polling("queryParams: {a: '{{ state.last }}'}"),
            "`a` reads a field that `state` does not have.",
        ),
        (
            "input",
            build_http_polling("pagination: {type: offset, param: p, totalField: t}"),
            "`limitParam` is required when `type` is `offset`.",
        ),
        (
            "input",
            build_http_polling("pagination: {type: page, param: p, totalPagesField: ''}"),
            "`totalPagesField` must not be empty.",
        ),
        (
            "input",
            build_module("database", "connectionString: a.db, query: q, pagination: {type: cursor, cursorField: id}"),
            "Cursor pagination needs an entry in `parameters` that uses `pagination`.",
        ),
        ("output", build_http_request("success: {}"), "`success` needs `expression` or `statusCodes`."),
        (
            "output",
            build_http_request("success: {statusCodes: [200, 200.0]}"),
            "This entry is already in `statusCodes`.",
        ),
        ("output", f"[{build_http_request()}]", "`output` must be a map, but it is a list."),
    ],
)
def test_invalid_root_input_or_output_has_one_error_with_hint(part, part_yaml, message):
    (problem,) = load_pipeline(**{part: part_yaml}).problems
    assert (problem.severity, problem.message) == ("error", message)
    assert problem.hint


@pytest.mark.parametrize(
    ("filters", "parts", "warning"),
    [
        ([], {"input": build_http_polling("schedule: every hour")}, ("bad-schedule", 3)),
        ([], {"root": "description: 'uses {{ braces'"}, ("bad-template", 2)),
        ([build_http_call("headers: {A: '${TENANT:-main}'}")], {}, ("literal-variable", 6)),
        ([build_loop(build_loop(""))], {}, ("item-name", 6)),
        ([DROP_FILTER, MAPPING_FILTER], {}, ("unreachable", 7)),
    ],
)
def test_problem_that_does_not_prevent_loading_is_warning(filters, parts, warning):
    assert list_problem_codes(load_pipeline(*filters, **parts)) == [("warning", *warning)]


def test_unknown_keys_are_kept_by_path_with_suggestion():
    workflow = load_pipeline(build_http_call("timeoutMS: 5, retry: {maxAttemps: 2}"), root="defaults: {onerror: log}")
    assert [problem.hint for problem in workflow.problems] == [
        "Did you mean `onError`?",
        "Did you mean `timeoutMs`?",
        "Did you mean `maxAttempts`?",
    ]
    assert to_python_dict(workflow.unknown) == {"defaults.onerror": "log"}
    assert to_python_dict(workflow.steps[1].unknown) == {"timeoutMS": 5, "retry.maxAttemps": 2}


def test_misspelled_condition_keeps_nested_filters():
    workflow = load_pipeline(build_module("conditon", f"expression: ok, then: [{MAPPING_FILTER}]"))
    assert [problem.hint for problem in workflow.problems] == ["Did you mean `condition`?"]
    assert list(workflow.steps_by_key) == ["input", "filters.0", "filters.0.then.0", "output"]
    assert to_python_dict(workflow.steps[1].unknown) == {"expression": "ok"}


def test_duplicate_key_is_reported_on_innermost_step():
    workflow = load_pipeline(build_condition(f"then: [{build_module('drop', 'id: a, id: b')}]"))
    assert [step.name for step in workflow.steps if step.problems] == ["filters.0.then.0"]


def test_empty_map_reports_every_required_root_key():
    assert list_problem_messages(resolve_pipeline_file("{}")) == [
        f"A pipeline needs `{key}`." for key in ("name", "input", "output")
    ]


def test_id_defaulted_from_name_does_not_duplicate_warning():
    project = resolve_pipeline_file(build_pipeline_yaml().replace("sync", "'{{'"))
    assert list_problem_codes(project) == [("warning", "bad-template", 1)]
