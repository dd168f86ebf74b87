"""Tests the lint rules that are specific to Cannectors."""

from tests.analysis.project_helpers import (
    HTTP_CALL_TEMPLATE,
    build_pipeline_yaml,
    summarize_findings,
    wrap_in_condition,
)

NESTED_FILTER_PREFIX = "A nested filter inherits nothing from `defaults`, so this one "


def test_retry_without_attempts_is_reported_unless_the_count_is_inherited():
    assert summarize_findings(
        "retry-without-attempts",
        build_pipeline_yaml("{retry: {delayMs: 500}}", output_settings=", retry: {maxAttempts: 0}"),
    ) == [
        (
            "warning",
            "flow.yaml:2",
            "This `retry` has no `maxAttempts`, which disables retries: a failed request is not retried.",
            "Add `maxAttempts: 3`, or `maxAttempts: 0` if that is intended.",
        )
    ]
    assert (
        summarize_findings(
            "retry-without-attempts",
            build_pipeline_yaml("{retry: {maxAttempts: 2}}", output_settings=", retry: {delayMs: 5}"),
        )
        == []
    )


def test_empty_status_list_is_reported_only_if_retries_are_enabled():
    retry_template = ", retry: {maxAttempts: %d, retryableStatusCodes: []}"
    text = build_pipeline_yaml(input_settings=retry_template % 0, output_settings=retry_template % 2)
    assert summarize_findings("empty-status-list", text) == [
        (
            "warning",
            "flow.yaml:4",
            "An empty `retryableStatusCodes` does not stop retries: "
            "the module retries 429 and every status from 500 up.",
            "List the statuses to retry, or write `maxAttempts: 0` for no retries.",
        )
    ]


def test_nested_filter_is_reported_for_each_default_that_it_does_not_inherit():
    overrides_template = ", onError: fail, timeoutMs: 9, retry: {maxAttempts: %d}"
    filter_settings = ("", overrides_template % 1, overrides_template % 0, ", enabled: false")
    filters = [wrap_in_condition(HTTP_CALL_TEMPLATE % settings) for settings in filter_settings]
    text = build_pipeline_yaml("{onError: log, timeoutMs: 5000, retry: {maxAttempts: 2, delayMs: 50}}", filters=filters)
    timeout_message = NESTED_FILTER_PREFIX + "has `timeoutMs: 30000`, not `timeoutMs: 5000`."
    assert summarize_findings("nested-misses-defaults", text) == [
        ("warning", "flow.yaml:6", timeout_message, "Set it here.", "timeoutMs: 5000"),
        (
            "warning",
            "flow.yaml:6",
            NESTED_FILTER_PREFIX + "does not retry.",
            "Set it here.",
            "retry:\n  maxAttempts: 2\n  delayMs: 50",
        ),
        (
            "info",
            "flow.yaml:6",
            NESTED_FILTER_PREFIX + "has `onError: fail`, not `onError: log`.",
            "Set it here.",
            "onError: log",
        ),
        (
            "info",
            "flow.yaml:7",
            NESTED_FILTER_PREFIX + "lacks `retry: {delayMs: 50}`.",
            "Set it here.",
            "retry:\n  delayMs: 50",
        ),
    ]


def test_nested_filter_is_not_reported_if_defaults_equal_the_built_in_values():
    text = build_pipeline_yaml(
        "{onError: fail, timeoutMs: 30000}", filters=[wrap_in_condition(HTTP_CALL_TEMPLATE % "")]
    )
    assert summarize_findings("nested-misses-defaults", text) == []


def test_silent_output_loss_is_reported_only_for_an_inherited_on_error():
    assert summarize_findings("silent-output-loss", build_pipeline_yaml("{onError: log}")) == [
        (
            "warning",
            "flow.yaml:4",
            "The output inherits `onError: log`, so records that it fails to write are lost "
            "and the run still succeeds.",
            "Set `onError` on the output: `fail` to stop the run, or the same value to accept the loss.",
            "onError: fail",
        )
    ]
    assert (
        summarize_findings(
            "silent-output-loss", build_pipeline_yaml("{onError: log}", output_settings=", onError: log")
        )
        == []
    )


def test_first_record_body_is_reported_only_in_batch_mode():
    body = ", body: 'id={{ record.id }}'"
    assert summarize_findings("first-record-body", build_pipeline_yaml(output_settings=body)) == [
        (
            "warning",
            "flow.yaml:4",
            "In batch mode `body` is rendered from the first record only, yet the whole batch counts as sent.",
            "Write `requestMode: single` to send one request for each record.",
        )
    ]
    assert (
        summarize_findings("first-record-body", build_pipeline_yaml(output_settings=body + ", requestMode: single"))
        == []
    )
