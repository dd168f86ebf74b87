"""Effective values of modules: built-in defaults, inheritance, unused settings and labels."""

import pytest

from tests.engines.cannectors.pipeline_helpers import (
    MAPPING_FILTER,
    build_condition,
    build_http_call,
    build_http_request,
    build_loop,
    build_module,
    build_soap_call,
    build_sql_call,
    load_pipeline,
    to_python_dict,
)

DEFAULTS = "defaults: {onError: log, timeoutMs: 5000, retry: {maxAttempts: 2, delayMs: 500}}"
NESTED_FILTER_NOTE = "A nested filter inherits nothing, from `defaults` or from its parent."


def list_value_history(value):
    """Return (data, layer) for `value` and then for every value that it overrides."""
    versions = [value, *(override.value for override in value.overrides)]
    return [(version.to_python(), version.origin.layer) for version in versions]


def list_unused_settings(step):
    return [(setting.key, setting.value.to_python(), setting.note) for setting in step.unused]


def test_output_has_explicit_and_built_in_values():
    assert to_python_dict(load_pipeline(output=build_http_request("method: put, onError: SKIP")).steps[1].values) == {
        "type": "httpRequest",
        "endpoint": "e",
        "method": "PUT",
        "enabled": True,
        "requestMode": "batch",
        "success": {"statusCodes": [200, 201, 202, 203, 204]},
        "onError": "skip",
        "timeoutMs": 30000,
        "retry": {
            "maxAttempts": 3,
            "delayMs": 1000,
            "backoffMultiplier": 2,
            "maxDelayMs": 30000,
            "retryableStatusCodes": [429, 500, 502, 503, 504],
            "useRetryAfterHeader": False,
        },
    }


def test_root_values_exclude_modules():
    assert to_python_dict(load_pipeline(MAPPING_FILTER, root="defaults: {timeoutMs: 1e3}").values) == {
        "name": "sync",
        "id": "sync",
        "enabled": True,
        "dryRunOptions": {"showCredentials": False},
        "defaults": {"timeoutMs": 1000},
    }


def test_built_in_default_depends_on_sibling_key():
    webhook = load_pipeline(input=build_module("webhook", "path: /a, rateLimit: {requestsPerSecond: 7}")).steps[0]
    assert list_value_history(webhook.values["rateLimit"].get("burst")) == [(7, "built-in")]
    transforms = "mappings: [{target: t, source: s, transforms: [{op: split}, {op: trim}]}]"
    (entry,) = load_pipeline(build_module("mapping", transforms)).steps[1].values["mappings"].to_python()
    assert entry["transforms"] == [{"op": "split", "separator": ","}, {"op": "trim"}]


@pytest.mark.parametrize(
    ("connection", "driver"),
    [
        ("postgresql://u:p@h/d", "postgres"),
        ("file:a", "sqlite"),
        ("${DIR}/a.sqlite", "sqlite"),
        ("u@unix(/s)/d", "mysql"),
        ("u:p@h/d", "mysql"),
    ],
)
def test_driver_is_inferred_from_connection_string(connection, driver):
    step = load_pipeline(build_module("sql_call", f"query: q, connectionString: '{connection}'")).steps[1]
    assert list_value_history(step.values["driver"]) == [(driver, "built-in")]


def test_zero_replaced_by_built_in_is_recorded_as_overridden():
    root = "defaults: {timeoutMs: 0, retry: {maxAttempts: 0, delayMs: 500, retryableStatusCodes: []}}"
    values = load_pipeline(output=build_http_request("retry: {delayMs: 0}"), root=root).steps[1].values
    retry = values["retry"]
    assert list_value_history(values["timeoutMs"]) == [(30000, "built-in"), (0, "defaults")]
    assert list_value_history(retry.get("delayMs")) == [(1000, "built-in"), (0, "call-site"), (500, "defaults")]
    assert list_value_history(retry.get("retryableStatusCodes")) == [
        ([429, 500, 502, 503, 504], "built-in"),
        ([], "defaults"),
    ]
    assert list_value_history(retry.get("maxAttempts")) == [(0, "defaults")]


def test_defaults_ignored_by_module_type_are_unused():
    webhook, set_filter, _ = load_pipeline(
        build_module("set", "target: t, value: 1, onError: skip"),
        input=build_module("webhook", "path: /a"),
        root=DEFAULTS,
    ).steps
    assert list_unused_settings(webhook) == [
        ("onError", "log", "No input uses `onError`: a failed fetch always fails the run."),
        ("timeoutMs", 5000, "A webhook's only timeout is its own `requestTimeoutMs`."),
        ("retry", {"maxAttempts": 2, "delayMs": 500}, "Only HTTP and SOAP modules retry."),
    ]
    assert "onError" not in set_filter.values
    assert list_value_history(set_filter.unused[0].value) == [("skip", "call-site"), ("log", "defaults")]


def test_nested_filter_lists_uninherited_defaults_as_unused():
    steps = load_pipeline(
        build_condition(f"then: [{build_http_call('timeoutMs: 9, retry: {delayMs: 1}')}, {MAPPING_FILTER}]"),
        root=DEFAULTS,
    ).steps_by_key
    assert list_unused_settings(steps["filters.0.then.0"]) == [
        ("onError", "log", NESTED_FILTER_NOTE),
        ("retry", {"maxAttempts": 2}, NESTED_FILTER_NOTE),
    ]
    assert list_unused_settings(steps["filters.0.then.1"]) == [("onError", "log", NESTED_FILTER_NOTE)]


@pytest.mark.parametrize(
    ("module_yaml", "key", "reason"),
    [
        (build_http_call("resultKey: r"), "resultKey", "Only `mergeStrategy: append` uses `resultKey`."),
        (build_http_call("bodyTemplateFile: f"), "bodyTemplateFile", "`body` is sent instead of the file."),
        (
            build_http_call("cache: {ttlSeconds: 5}"),
            "cache.ttlSeconds",
            "`cache` does nothing without its own `enabled: true`.",
        ),
        (
            build_soap_call("retry: {retryHintFromBody: h}"),
            "retry.retryHintFromBody",
            "SOAP modules store `retryHintFromBody` but never evaluate it.",
        ),
    ],
)
def test_setting_is_unused_because_of_other_settings(module_yaml, key, reason):
    step = load_pipeline(module_yaml).steps[1]
    assert [(setting.key, setting.note) for setting in step.unused] == [(key, reason)]
    assert key not in step.values
    assert step.values["cache"].to_python() == {"enabled": False}


def test_state_persistence_blocks_are_enabled_separately():
    state = "statePersistence: {timestamp: {enabled: true, queryParam: since}, id: {field: id}}"
    step = load_pipeline(input=build_module("httpPolling", "endpoint: e", state)).steps[0]
    assert [setting.key for setting in step.unused] == ["statePersistence.id.field"]
    assert step.values["statePersistence"].to_python() == {
        "timestamp": {"enabled": True, "queryParam": "since"},
        "id": {"enabled": False},
        "storagePath": "./cannectors-data/state",
    }


def test_nested_filters_inherit_enabled_false_with_its_origin():
    workflow = load_pipeline(
        build_loop(build_condition(f"enabled: true, else: [{MAPPING_FILTER}]"), "enabled: false"), MAPPING_FILTER
    )
    assert [step.is_disabled for step in workflow.steps] == [False, True, True, True, False, False]
    outer, middle, inner = (step.values["enabled"] for step in workflow.steps[1:4])
    assert list_value_history(middle) == [(False, "call-site"), (True, "call-site")]
    assert (inner.data, inner.origin.span) == (False, outer.origin.span)


def test_label_is_name_id_or_generated_text_without_secrets():
    call_with_password = build_module("http_call", "endpoint: 'https://me:hunter2@h.example/a', body: b")
    workflow = load_pipeline(
        build_http_call("id: a, name: Look up"),
        build_http_call("id: a"),
        call_with_password,
        build_condition(),
        build_sql_call("query: q"),
    )
    assert [step.label for step in workflow.steps] == [
        "Poll in.example",
        "Look up",
        "a",
        "Call over HTTP",
        "If ok",
        "Query a database",
        "Send to out.example",
    ]


@pytest.mark.parametrize(("setting", "phrase"), [("", "still runs"), ("schedule: '* * * * *'", "does not start")])
def test_disabled_pipeline_notice_states_whether_it_runs(setting, phrase):
    workflow = load_pipeline(root="enabled: false", input=build_module("httpPolling", "endpoint: e", setting))
    (notice,) = workflow.notices
    assert phrase in notice.text
    assert workflow.problems == []


def test_workflow_lists_defaults_and_schedule():
    workflow = load_pipeline(root=DEFAULTS, input=build_module("httpPolling", "endpoint: e, schedule: '0 * * * *'"))
    assert [setting.key for setting in workflow.defaults] == ["onError", "timeoutMs", "retry"]
    assert workflow.schedule == ("0 * * * *",)
