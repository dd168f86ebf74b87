"""Tests the lint rules about defaults, overrides and custom types."""

from tests.analysis.project_helpers import HTTP_CALL_TEMPLATE, build_pipeline_yaml, summarize_findings

REPEAT_FIELD_HINT = "Repeat it here, unless that is intended."
REMOVE_OVERRIDE_HINT = "Remove it, unless the value is pinned on purpose."
CUSTOM_TYPE_YAML = "{input_schema: {type: object}, template: {run: x}}"


def test_lost_field_reports_the_fields_that_a_replacing_block_drops():
    text = """
        defaults:
          retry_policy: {limit: 3, interval_sec: 5, exit_code: [75]}
          continue_on: {failure: true, mark_success: true}
        steps:
          - {run: x, retry_policy: {limit: 1, interval_sec: 30}}
          - {run: x, continue_on: skipped}
          - {run: x, retry_policy: {limit: 0, interval_sec: 0}, continue_on: {}}
          - {run: x, retry_policy: {limit: 1, interval_sec: 30, exit_code: [1]}}
        """
    assert summarize_findings("lost-field", text) == [
        (
            "warning",
            "flow.yaml:5",
            "This `retry_policy` replaces the entire inherited block, so `exit_code: [75]` is dropped: "
            "the step now retries on any failure.",
            REPEAT_FIELD_HINT,
        ),
        (
            "info",
            "flow.yaml:6",
            "This `continue_on` replaces the entire inherited block, "
            "so `failure: true` and `mark_success: true` are dropped.",
            "Repeat them here, unless that is intended.",
        ),
    ]


def test_lost_field_masks_secrets_and_skips_a_block_with_another_host():
    text = """
        ssh: {host: db, user: ops, password: hunter2}
        steps:
          - {type: ssh, command: x, with: {host: db, user: admin}}
          - {type: ssh, command: x, with: {host: web, user: admin}}
        """
    message = 'This `with` replaces the entire inherited block, so `password: "••••••••"` is dropped.'
    assert summarize_findings("lost-field", text) == [("info", "flow.yaml:3", message, REPEAT_FIELD_HINT)]


def build_redundancy_summary(line, name, layer_name):
    """Return the expected summary of a `redundant-override` finding."""
    message = f"`{name}` is the same as in {layer_name}, so a later change there will not apply here."
    return ("info", f"flow.yaml:{line}", message, REMOVE_OVERRIDE_HINT)


def test_redundant_override_reports_equal_values_without_anchors_or_references():
    text = """
        queue: etl
        defaults: {timeout_sec: 60, continue_on: &on failed, env: {A: one, B: $A}}
        steps:
          - {run: x, timeout_sec: 60}
          - {run: x, env: {A: one, B: $A}}
          - {run: x, timeout_sec: 5, continue_on: *on}
        """
    assert summarize_findings("redundant-override", text, base="queue: etl") == [
        build_redundancy_summary(1, "queue", "the base file"),
        build_redundancy_summary(4, "timeout_sec", "`defaults`"),
        build_redundancy_summary(5, "A", "`defaults`"),
    ]


def test_default_equal_to_a_base_handler_value_is_not_redundant():
    text = "defaults: {timeout_sec: 60}\nsteps: [{run: x}]\nhandler_on: {exit: {run: x}}"
    assert summarize_findings("redundant-override", text, base="handler_on: {exit: {run: y, timeout_sec: 60}}") == []


def test_redundant_override_compares_retry_by_field():
    text = build_pipeline_yaml(
        "{retry: {maxAttempts: 2, delayMs: 5}}",
        input_settings=", retry: {maxAttempts: 2}",
        output_settings=", retry: {maxAttempts: 2, delayMs: 0}",
    )
    assert summarize_findings("redundant-override", text) == [
        build_redundancy_summary(3, "retry", "`defaults`"),
        build_redundancy_summary(4, "retry.maxAttempts", "`defaults`"),
    ]


def test_unused_default_reports_a_default_that_every_step_overrides():
    text = "defaults: {timeout_sec: 60, env: {A: one}}\nsteps: [{run: x, timeout_sec: 5, mail_on_error: false}]"
    assert summarize_findings("unused-default", text, base="defaults: {mail_on_error: true}") == [
        (
            "info",
            "base.yaml:1",
            "No step in these files inherits the default `mail_on_error`: every step that it applies to overrides it.",
            "Remove it, unless other workflows use this base file.",
        ),
        (
            "info",
            "flow.yaml:1",
            "No step inherits the default `timeout_sec`: every step that it applies to overrides it.",
            "Remove it.",
        ),
    ]


def test_unused_default_reports_a_default_that_applies_to_no_step():
    text = "defaults: {timeout_sec: 60}\nsteps: [{id: ask, action: human.task, with: {prompt: Go}}]"
    message = "No step inherits the default `timeout_sec`: it applies to none of them."
    assert summarize_findings("unused-default", text) == [("info", "flow.yaml:1", message, "Remove it.")]


def test_base_definitions_are_not_reported_while_any_file_has_errors():
    options = {
        "base": f"actions: {{spare: {CUSTOM_TYPE_YAML}}}",
        "files": {"other.yaml": "steps: ["},
        "is_valid": False,
    }
    assert summarize_findings("unused-type", "steps: [{run: x}]", **options) == []


def test_unused_type_groups_uncalled_types_by_file():
    text = f"""
        actions:
          used: {CUSTOM_TYPE_YAML}
          inner: {CUSTOM_TYPE_YAML}
          outer: {{input_schema: {{type: object}}, template: {{action: inner}}}}
        steps: [{{action: used}}]
        """
    assert summarize_findings(
        "unused-type", text, base=f"actions:\n  one: {CUSTOM_TYPE_YAML}\n  two: {CUSTOM_TYPE_YAML}"
    ) == [
        (
            "info",
            "base.yaml:2 base.yaml:3",
            "No step in these files calls `one` or `two`.",
            "Remove the definitions, unless other workflows use this base file.",
        ),
        ("info", "flow.yaml:4", "No step calls `outer`.", "Remove the definition."),
    ]


def test_one_step_default_is_reported_unless_the_workflow_has_one_step():
    text = """
        defaults:
          timeout_sec: 60
          mail_on_error: true
        steps: [{id: fetch, run: x}, {id: load, run: x, timeout_sec: 5}]
        """
    message = "The default `timeout_sec` is inherited by only one step."
    assert summarize_findings("one-step-default", text) == [("info", "flow.yaml:2", message, "Move it to `fetch`.")]
    assert summarize_findings("one-step-default", "defaults: {timeout_sec: 60}\nsteps: [{run: x}]") == []


def test_ignored_value_reports_overridden_and_unused_settings():
    text = "timeout_sec: 0\nmax_active_runs: 1\nsteps:\n  - {run: x, Mail_On_Error: false}"
    assert summarize_findings(
        "ignored-value", text, base="shell: bash\ntimeout_sec: 60\ndefaults: {mail_on_error: true}", engine="dagu-2.15"
    ) == [
        (
            "warning",
            "base.yaml:1",
            "`shell` has no effect. Dagu applies its built-in default to the workflow "
            "before it merges the base file, so the base file's value is overridden.",
            "Set it in the workflow.",
        ),
        (
            "warning",
            "flow.yaml:1",
            "`timeout_sec` has no effect. An empty value, 0 or false cannot override the base file.",
            "Remove it from the base file, and set it in the workflows that need it.",
        ),
        (
            "info",
            "flow.yaml:4",
            "`mail_on_error` has no effect. Spelled like this, the key does not count as set, "
            "so the default for `mail_on_error` overwrites it.",
            "Correct it, or remove it.",
        ),
    ]


def test_ignored_value_skips_harmless_keys_and_explicitly_disabled_blocks():
    filters = [
        HTTP_CALL_TEMPLATE % ", cache: {ttlSeconds: 5}",
        HTTP_CALL_TEMPLATE % ", cache: {enabled: false, ttlSeconds: 5}",
    ]
    message = "`cache.ttlSeconds` has no effect. `cache` does nothing without its own `enabled: true`."
    assert summarize_findings(
        "ignored-value", build_pipeline_yaml(input_settings=", onError: fail", filters=filters)
    ) == [("info", "flow.yaml:6", message, "Correct it, or remove it.")]
