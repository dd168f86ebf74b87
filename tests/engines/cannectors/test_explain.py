"""Panel contents for modules and root settings: summary items, sections and rows."""

import pytest

from daglens.resolver.explanation import RuntimeReference, SummaryItem
from tests.engines.cannectors.pipeline_helpers import (
    MAPPING_FILTER,
    build_condition,
    build_http_call,
    build_http_request,
    build_loop,
    build_module,
    build_sql_call,
    load_pipeline,
)

DEFAULTS = "defaults: {onError: log, timeoutMs: 15000, retry: {maxAttempts: 2, delayMs: 500}}"


def get_summary_items(workflow, step_key):
    return workflow.explain(workflow.steps_by_key[step_key]).summary_items


def get_row_keys_by_section(explanation):
    return {section.title: [row.key for row in section.rows] for section in explanation.sections}


def test_output_summary_reflects_inherited_defaults():
    assert get_summary_items(load_pipeline(root=DEFAULTS), "output") == [
        SummaryItem(
            "Attempts",
            "Up to 3",
            "`maxAttempts` counts retries, so 2 means up to 3 requests. It waits 500 ms and 1 s before the retries. "
            "It retries network errors, timeouts and statuses 429, 500, 502, 503, 504.",
        ),
        SummaryItem("Timeout", "15 s per attempt", "Applies to each request. The run has no timeout."),
        SummaryItem(
            "On error",
            "Loses the batch",
            "With `log`, the single batch, which contains every record, is lost, and the run still reports success. "
            "A retryable error gets that far only after 2 retries for that request.",
        ),
    ]


@pytest.mark.parametrize(
    ("module_yaml", "expected_texts"),
    [
        (build_http_call(), ["1, no retry", "30 s per attempt", "Stops the run"]),
        (build_http_call("onError: log, retry: {maxAttempts: 3}"), ["Up to 4", "30 s per attempt", "Keeps the record"]),
        (
            build_sql_call("query: q, timeoutMs: 90000, onError: skip"),
            ["1, no retry", "1 min 30 s per statement", "Drops the record"],
        ),
        (build_module("set", "target: t, value: 1, onError: log"), ["1, no retry", "None", "Stops the run"]),
        (build_http_call("onError: x, timeoutMs: x, retry: x"), ["Unknown"] * 3),
        (build_module("nonsense"), ["Unknown"] * 3),
    ],
)
def test_filter_summary_reflects_type_and_settings(module_yaml, expected_texts):
    assert [item.text for item in get_summary_items(load_pipeline(module_yaml), "filters.0")] == expected_texts


@pytest.mark.parametrize(
    ("setting", "expected_phrase"),
    [
        ("retry: {}", "A retry block without `maxAttempts` turns retrying off."),
        ("retry: {maxAttempts: 3, delayMs: 333, backoffMultiplier: 1.5, maxDelayMs: 700}", "333 ms, 499 ms and 700 ms"),
        ("retry: {maxAttempts: 1, retryableStatusCodes: []}", "status 429 and every status from 500 up."),
        ("retry: {maxAttempts: 1, retryableStatusCodes: [302]}", "It retries network errors and timeouts."),
        ("success: {statusCodes: [200, 429]}", "statuses 500, 502, 503, 504."),
        ("success: {expression: ok}", "but no status, because `success` has only an `expression`."),
    ],
)
def test_attempts_detail_lists_delays_and_retried_statuses(setting, expected_phrase):
    assert expected_phrase in get_summary_items(load_pipeline(output=build_http_request(setting)), "output")[0].detail


def test_enclosing_filter_handles_propagated_error():
    workflow = load_pipeline(build_loop(build_condition(f"then: [{MAPPING_FILTER}]")), root="defaults: {onError: skip}")
    assert get_summary_items(workflow, "filters.0.filters.0.then.0")[2] == SummaryItem(
        "On error",
        "Drops the record",
        "`onError` is `fail`, but the loop at `filters.0` has `skip`: the whole record is dropped.",
    )


def test_skip_inside_loop_drops_only_item():
    workflow = load_pipeline(build_loop(build_http_call("onError: skip")))
    assert get_summary_items(workflow, "filters.0.filters.0")[2].text == "Drops the item"


def test_module_settings_are_grouped_into_sections():
    workflow = load_pipeline(input=build_module("webhook", "id: hook, path: /a, colour: red"), root=DEFAULTS)
    assert get_row_keys_by_section(workflow.explain(workflow.steps[0])) == {
        "Does": ["type", "path", "enabled", "listenAddress", "maxConcurrent"],
        "Failure and time": ["requestTimeoutMs"],
        "About": ["id"],
        "No effect": ["onError", "timeoutMs", "retry"],
        "Not understood": ["colour"],
    }


def test_rows_have_duration_summary_code_flag_and_references():
    workflow = load_pipeline(build_sql_call("query: 'select ${A} ${b} $C'"))
    rows = {row.key: row for section in workflow.explain(workflow.steps[1]).sections for row in section.rows}
    assert (rows["timeoutMs"].summary, rows["connMaxLifetimeSeconds"].summary) == ("30 s", "30 min")
    query = rows["query"]
    assert (query.is_code, list(query.find_references(query.value.text))) == (True, [RuntimeReference(7, 11)])


def test_root_settings_are_summarized_and_grouped_into_sections():
    explanation = load_pipeline(root="tags: [a]\ndefaults: {timeoutMs: 0, retry: {delayMs: 5}}").explain()
    assert [item.text for item in explanation.summary_items] == ["1, no retry", "30 s per attempt", "Stops the run"]
    assert get_row_keys_by_section(explanation) == {
        "Pipeline": ["name", "id", "enabled", "dryRunOptions"],
        "Defaults": ["retry.delayMs"],
        "No effect": ["tags", "timeoutMs"],
    }
