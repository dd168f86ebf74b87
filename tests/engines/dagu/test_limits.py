"""Small input that is expensive to resolve is rejected with an error that names the exceeded limit."""

import pytest

from daglens.engines.dagu.custom_types import CUSTOM_TYPE_LIMIT
from daglens.engines.dagu.step_lists import LOOP_DEPTH_LIMIT
from daglens.engines.loading import resolve_project
from daglens.resolver import limits
from tests.engines.dagu.resolve_helpers import load_project


def format_lines(template, count):
    """Return `count` lines of `template`, with `{index}` and `{next_index}` substituted in each."""
    return "".join(template.format(index=index, next_index=index + 1) + "\n" for index in range(count))


#: By test id: the expected limit, the workflow text and the base file text.
OVER_LIMIT_CASES = {
    "aliases": (
        limits.ALIASED_VALUES,
        "otel:\n- &a0 x\n" + format_lines("- &a{next_index} [*a{index}, *a{index}, *a{index}]", 20),
        None,
    ),
    "nesting": (limits.DEPTH, "otel: " + "[" * 1_000 + "]" * 1_000, None),
    "nested JSON": (limits.DEPTH, f"params: '{'[' * 5_000}{']' * 5_000}'", None),
    "merges": (limits.OVERRIDES, "otel: {a: &a {x: 1}, <<: [" + "*a, " * 1_002 + "]}", None),
    "groups": (limits.EDGES, "type: chain\nsteps:\n" + format_lines("- [" + "a, " * 500 + "]", 2), None),
    "labels": (limits.WORDS, "labels: " + "a," * 200_000, None),
    "cron": (limits.WORDS, "schedule: " + "1," * 200_000 + "1 * * * *", None),
    "lines": (limits.LINES, "steps: [a]" + "\r" * 500_001, None),
    "key": (limits.NAME_LENGTH, "otel: {? " + "k" * 1_025 + ": 1}", None),
    "name": (limits.NAME_LENGTH, "steps: [{run: a, name: " + "n" * 1_025 + "}]", None),
    "aliased keys": (limits.EFFECTIVE_TEXT, "otel: [&a {" + "k" * 1_000 + ": 1}" + ", *a" * 50_001 + "]", None),
    "workflows": (limits.WORKFLOWS, format_lines("name: d{index}\n---", 5_001), None),
    "custom types": (CUSTOM_TYPE_LIMIT, "actions:\n" + format_lines("  a{index}: {{}}", 5_001), None),
    "recursive body": (
        LOOP_DEPTH_LIMIT,
        "actions: {a: {input_schema: 1, template: {action: noop, foreach: {items: [a], steps: [{action: a}]}}}}\n"
        "steps: [{action: a}]",
        None,
    ),
    "defaults": (
        limits.EFFECTIVE_VALUES,
        "steps:\n" + format_lines("- a", 1_001),
        "defaults:\n env:\n" + format_lines(" - A=1", 2_000),
    ),
    "documents": (
        limits.EFFECTIVE_VALUES,
        format_lines("name: d{index}\n---", 1_001),
        "env:\n" + format_lines("- A=1", 2_000),
    ),
}


@pytest.mark.parametrize(("limit", "text", "base"), OVER_LIMIT_CASES.values(), ids=list(OVER_LIMIT_CASES))
def test_input_over_a_limit_is_rejected(limit, text, base):
    assert load_project(text, base).limit_error.limit == limit


def test_load_with_comparison_profile_does_not_consume_the_budget(monkeypatch):
    monkeypatch.setattr(limits, "STEPS", limits.Limit(4, "steps"))
    project = resolve_project({"a.yaml": b"steps: [a, b]", "b.yaml": b"steps: [a, b]"})
    assert project.limit_error is None
    assert [len(workflow.notices) for workflow in project.workflows] == [1, 1]
