"""Randomly mutated pipelines never raise, and large pipelines load or hit a limit."""

import copy
import datetime
import json
import math

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from daglens.render.json_report import build_json_report
from daglens.resolver import limits
from tests.engines.cannectors.pipeline_helpers import (
    DROP_FILTER,
    MAPPING_FILTER,
    build_condition,
    build_http_call,
    build_loop,
    build_module,
    build_pipeline_yaml,
    build_soap_call,
    build_sql_call,
    load_pipeline,
    resolve_pipeline_file,
)

AUTHENTICATION = "authentication: {type: bearer, credentials: {token: t}}"
PIPELINE = yaml.safe_load(
    build_pipeline_yaml(
        build_condition(
            f"then: [{build_http_call(AUTHENTICATION, 'retry: {delayMs: 0}, cache: {key: k}')}], else: [{DROP_FILTER}]"
        ),
        build_loop(
            f"{build_soap_call('mtom: {attachments: []}')}, {build_sql_call('query: $1, parameters: [a]')}",
            "enabled: true, onError: skip",
        ),
        build_module("mapping", "mappings: [{target: t, defaultValue: 1, transforms: [{op: replace, pattern: a}]}]"),
        input=build_module("httpPolling", "endpoint: e, schedule: '* * * * *', statePersistence: {id: {field: f}}"),
        output=build_module("httpRequest", "endpoint: e, requestMode: single, success: {statusCodes: [200]}"),
        root="tags: [a]\ndefaults: {onError: log, timeoutMs: 1, retry: {maxAttempts: 2, backoffMultiplier: 2}}",
    )
)
EDGE_CASE_VALUES = [
    None,
    True,
    False,
    0,
    -1,
    1e308,
    10**400,
    math.nan,
    "",
    " ",
    "{{",
    "loop",
    "webhook",
    [],
    {},
    [[]],
    {1: {}},
]
EDGE_CASE_VALUES += [datetime.date(2024, 1, 31), [{"type": "condition"}], {"type": "database"}]
DETERMINISTIC_SETTINGS = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def iter_entries(node):
    """Yield (container, key or index) for every entry of the tree `node`."""
    if not isinstance(node, (dict, list)):
        return
    keys = list(node) if isinstance(node, dict) else range(len(node))
    for key in keys:
        yield node, key
        yield from iter_entries(node[key])


def assert_resolves_and_explains(content, path):
    """Assert that `content` has a valid JSON report, a span and hint on each problem, and a panel for each step."""
    project = resolve_pipeline_file(content, path)
    json.dumps(build_json_report(project), ensure_ascii=False, allow_nan=False).encode()
    assert all(problem.span and problem.hint for problem in project.problems)
    for workflow in project.workflows:
        assert set(workflow.problems) == set(project.problems)
        for step in (None, *workflow.steps):
            explanation = workflow.explain(step)
            assert [item.label for item in explanation.summary_items] == ["Attempts", "Timeout", "On error"]
            rows = [row for section in explanation.sections for row in section.rows]
            data_types = {type(value.data) for row in rows for value in row.value.walk()}
            assert data_types <= {type(None), bool, int, float, str, list, dict}


@DETERMINISTIC_SETTINGS
@given(st.randoms(use_true_random=True))
def test_mutated_tree_never_raises(random):
    pipeline = copy.deepcopy(PIPELINE)
    for _ in range(random.randint(1, 5)):
        node, key = random.choice(list(iter_entries(pipeline)) or [(pipeline, "name")])
        node[key] = copy.deepcopy(random.choice(EDGE_CASE_VALUES))
        if random.random() < 0.2:
            del node[key]
    assert_resolves_and_explains(yaml.safe_dump(pipeline, sort_keys=False), "p.yaml")
    assert_resolves_and_explains(json.dumps(pipeline, default=str), "p.json")


@DETERMINISTIC_SETTINGS
@given(st.randoms(use_true_random=True))
def test_mutated_text_never_raises(random):
    for path, content in (("p.yaml", yaml.safe_dump(PIPELINE)), ("p.json", json.dumps(PIPELINE, indent=1))):
        for _ in range(random.randint(1, 3)):
            offset = random.randrange(len(content))
            inserted = random.choice([*"{}[]:,\"'\\\n\t*&#/-", "", "\\ud800", "<<: ", "---\n"])
            content = content[:offset] + inserted + content[offset + random.randint(0, 9) :]
        assert_resolves_and_explains(content, path)


def test_ten_thousand_filters_load():
    workflow = load_pipeline(*[MAPPING_FILTER] * 10_000)
    assert (len(workflow.steps), len(workflow.edges), workflow.problems) == (10_002, 10_001, [])


def test_nesting_at_depth_limit_loads():
    nested = MAPPING_FILTER
    for _ in range(48):
        nested = build_condition(f"then: [{nested}]")
    workflow = load_pipeline(nested)
    assert (len(workflow.steps), len(workflow.edges), workflow.problems) == (51, 98, [])


def test_too_many_modules_exceed_step_limit():
    project = resolve_pipeline_file(build_pipeline_yaml(*[DROP_FILTER] * limits.STEPS.maximum))
    assert project.limit_error.limit == limits.STEPS


def test_defaults_size_counts_toward_limit_once_per_module():
    root = f"defaults: {{retry: {{retryableStatusCodes: {[500] * 5000}}}}}"
    project = resolve_pipeline_file(build_pipeline_yaml(*[MAPPING_FILTER] * 500, root=root))
    assert project.limit_error.limit == limits.EFFECTIVE_VALUES
