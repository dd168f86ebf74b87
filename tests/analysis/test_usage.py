"""Tests which steps inherit, override or ignore each default and custom type."""

from daglens.analysis.usage import collect_usages
from tests.analysis.project_helpers import HTTP_CALL_TEMPLATE, build_pipeline_yaml, build_project, wrap_in_condition


def summarize_usages(text=None, **options):
    """Return, by name and location, the keys of the steps that inherit, override and ignore each definition."""
    summaries = {}
    for usage in collect_usages(build_project(text, **options)):
        site_lists = (usage.inherited_by, usage.overridden_by, usage.ignored_by)
        step_keys = tuple(" ".join(site.step.key for site in sites) for sites in site_lists)
        summaries[f"{usage.name} {usage.value.error_span}"] = step_keys
    return summaries


def test_default_is_inherited_by_steps_and_handlers_and_by_foreach_bodies_since_2_32():
    text = """
        defaults:
          timeout_sec: &limit 60
        steps:
          - {id: takes, run: a}
          - {id: sets, run: a, timeout_sec: 5}
          - {id: blanks, run: a, timeout_sec: null}
          - {id: aliases, run: a, timeout_sec: *limit}
          - {id: asks, action: human.task, with: {prompt: Go on}}
          - {id: loops, foreach: {items: [1], steps: [{id: inner, run: a}]}}
        handler_on:
          exit: {run: a}
        """
    assert summarize_usages(text) == {
        "timeout_sec flow.yaml:2": ("takes loops loops/inner on:exit", "sets blanks aliases", "asks")
    }
    assert summarize_usages(text, engine="dagu-2.15") == {
        "timeout_sec flow.yaml:2": ("takes loops on:exit", "sets blanks aliases", "asks loops/inner")
    }


def test_default_concurrency_is_inherited_inside_parallel_and_foreach():
    text = """
        defaults:
          max_concurrent: 2
        steps:
          - {id: plain, run: a}
          - {id: takes, action: dag.run, with: {dag: a}, parallel: [1]}
          - {id: sets, foreach: {items: [1], max_concurrent: 3, steps: [{run: a}]}}
        """
    assert summarize_usages(text) == {"max_concurrent flow.yaml:2": ("takes", "sets", "")}


def test_base_default_is_listed_once_for_all_workflows():
    files = {
        "a.yaml": "steps: [{id: a, run: x}]",
        "b.yaml": "defaults: {timeout_sec: 5}\nsteps: [{id: b, run: x}, {id: c, run: x, timeout_sec: 1}]",
    }
    assert list(summarize_usages(base="defaults: {timeout_sec: 60}", files=files).items()) == [
        ("timeout_sec b.yaml:1", ("b", "c", "")),
        ("timeout_sec base.yaml:1", ("a", "b c", "")),
    ]


def test_workspace_and_global_defaults_are_counted_separately():
    files = {"workspaces/ops/base.yaml": "defaults: {timeout_sec: 5, retry_policy: {limit: 1}}"}
    base = "defaults: {timeout_sec: 60, retry_policy: {limit: 3, interval_sec: 5}}"
    assert summarize_usages("labels: [workspace=ops]\nsteps: [{id: a, run: x}]", base=base, files=files) == {
        "timeout_sec base.yaml:1": ("", "a", ""),
        "retry_policy base.yaml:1": ("a", "a", ""),
        "timeout_sec workspaces/ops/base.yaml:1": ("a", "", ""),
        "retry_policy workspaces/ops/base.yaml:1": ("a", "", ""),
    }


def test_variable_with_the_same_name_overrides_one_entry_of_the_default_env():
    text = """
        defaults: {env: {A: one, B: two}}
        steps:
          - {id: adds, run: x, env: {C: three}}
          - {id: some, run: x, env: {A: other}}
          - {id: all, run: x, env: {A: other, B: other}}
        """
    assert summarize_usages(text) == {"env flow.yaml:1": ("adds some", "some all", "")}


def test_default_that_the_engine_drops_is_ignored():
    text = "defaults: {repeat_policy: {limit: 3}}\nsteps: [{id: a, run: x}]"
    assert summarize_usages(text) == {"repeat_policy flow.yaml:1": ("", "", "a")}


def test_custom_type_lists_its_callers_and_the_steps_that_override_its_template():
    text = """
        actions:
          inner:
            input_schema: {type: object, properties: {limit: {type: integer}}}
            template: {run: x, timeout_sec: {$input: limit}}
          outer:
            input_schema: {type: object}
            template: {action: inner, with: {limit: 5}, env: {A: one}}
          spare:
            input_schema: {type: object}
            template: {run: x}
        steps:
          - {id: plain, action: outer}
          - {id: hides, action: outer, env: {A: two}}
          - {id: sets, action: inner, with: {limit: 5}, timeout_sec: 9}
          - {id: loops, foreach: {items: [1], steps: [{id: body, action: outer}]}}
        """
    assert summarize_usages(text) == {
        "inner flow.yaml:2": ("plain hides sets loops/body", "sets", ""),
        "outer flow.yaml:5": ("plain hides loops/body", "hides", ""),
        "spare flow.yaml:8": ("", "", ""),
    }
    inner_usage = collect_usages(build_project(text))[0]
    assert (inner_usage.kind, list(inner_usage.inputs)) == ("type", ["limit"])


def test_cannectors_defaults_are_ignored_by_some_modules():
    filters = [HTTP_CALL_TEMPLATE % ", enabled: false", wrap_in_condition(HTTP_CALL_TEMPLATE % "")]
    text = build_pipeline_yaml(
        "{onError: log, retry: {maxAttempts: 2, delayMs: 5}}", filters=filters, output_settings=", retry: {delayMs: 9}"
    )
    assert summarize_usages(text) == {
        "onError flow.yaml:2": ("filters.1 output", "", "input filters.0 filters.1.then.0"),
        "retry flow.yaml:2": ("input output", "output", "filters.0 filters.1 filters.1.then.0"),
    }
