"""Each change is attributed to the edit that caused it."""

import pytest

from daglens.analysis.diff import diff_projects
from daglens.resolver import limits
from tests.analysis.diff.diff_helpers import (
    diff_versions,
    format_step_keys,
    get_headline,
    replace_text,
    resolve_version,
    summarize_causes,
)
from tests.analysis.project_helpers import build_pipeline_yaml
from tests.samples import WAREHOUSE_FILES

NIGHTLY_STEP_KEYS = "fetch_users fetch_orders load_users build_report publish on:failure on:exit"
STEP_RETRY_POLICY = "    retry_policy:\n      limit: 1\n      interval_sec: 30\n"
BUILD_DEPENDENCY = "depends: build_report"


@pytest.mark.parametrize(
    ("old_text", "new_text", "cause", "overriding_keys"),
    [
        ("limit: 3", "limit: 0", ("new nightly.yaml:9", "retry_policy.limit", NIGHTLY_STEP_KEYS), "load_orders"),
        (
            "LOG_LEVEL: info",
            "LOG_LEVEL: warn",
            ("new base.yaml:3", "env.LOG_LEVEL", f"prune {NIGHTLY_STEP_KEYS} query render archive"),
            "load_orders",
        ),
        ("default: 500", "default: 5", ("new base.yaml:23", "batch", "load_orders"), "load_users"),
        ("batch: 2000", "batch: 1", ("new nightly.yaml:33", "batch", "load_users"), ""),
        ("      batch: 2000\n", "", ("old nightly.yaml:33", "batch", "load_users"), ""),
        ("table: orders", "table: orders\n      batch: 1", ("new nightly.yaml:40", "batch", "load_orders"), ""),
        ("./load.sh", "./fill.sh", ("new base.yaml:25", "command", "load_users load_orders"), ""),
        ("timeout_sec: 900", "timeout_sec: 9", ("new base.yaml:26", "timeout_sec", "load_users"), "load_orders"),
        ("    timeout_sec: 1800\n", "", ("old nightly.yaml:40", "timeout_sec", "load_orders"), ""),
        (STEP_RETRY_POLICY, "", ("old nightly.yaml:41", "retry_policy", "load_orders"), ""),
        (
            BUILD_DEPENDENCY,
            f"{BUILD_DEPENDENCY}\n{STEP_RETRY_POLICY}".rstrip(),
            ("new nightly.yaml:59", "retry_policy", "publish"),
            "",
        ),
        ("      - LOG_LEVEL: debug\n", "", ("old nightly.yaml:45", "env.LOG_LEVEL", "load_orders"), ""),
        (BUILD_DEPENDENCY, "depends: load_users", ("new nightly.yaml:58", "depends", "publish"), ""),
        ("type: chain\n", "", ("old report.yaml:2", "type", "render archive"), ""),
        ("gzip --keep", "gzip", ("new report.yaml:14", "script", "render"), ""),
        ("      gzip --keep report.html\n", "", ("old report.yaml:14", "script", "render"), ""),
        ("0 2 * * *", "0 3 * * *", ("new nightly.yaml:2", "schedule", ""), ""),
    ],
)
def test_one_edit_yields_one_cause(old_text, new_text, cause, overriding_keys):
    diff = diff_versions(WAREHOUSE_FILES, replace_text(WAREHOUSE_FILES, old_text, new_text))
    assert summarize_causes(diff) == [("value", *cause)]
    assert format_step_keys(diff.find_overriding_steps(diff.causes[0])) == overriding_keys
    assert diff.idle_lines == []


def test_added_default_is_one_cause_for_all_lists_it_extends():
    old = "steps:\n- {id: a, run: a}\n- {id: b, run: b, preconditions: [own]}\n"
    diff = diff_versions(old, f"{old}defaults:\n  preconditions:\n    - shared\n")
    assert (summarize_causes(diff), diff.idle_lines) == ([("value", "new flow.yaml:5", "preconditions", "a b")], [])


def test_anchor_edit_is_the_cause_for_all_aliases():
    old = "steps:\n- {id: a, run: a, timeout_sec: &t 5}\n- {id: b, run: b, timeout_sec: *t}\n"
    assert summarize_causes(diff_versions(old, replace_text(old, "5", "6"))) == [
        ("value", "new flow.yaml:2", "timeout_sec", "a b")
    ]


def test_changed_custom_type_is_attributed_to_the_call_site():
    base = "actions:\n" + "".join(
        f"  {name}:\n    input_schema: {{type: object}}\n    template: {{run: {name}, timeout_sec: {timeout}}}\n"
        for timeout, name in enumerate(["one", "two"], 1)
    )
    old = {"base.yaml": base, "flow.yaml": "steps:\n- id: a\n  action: one\n"}
    diff = diff_versions(old, replace_text(old, "action: one", "action: two"))
    assert summarize_causes(diff) == [("value", "new flow.yaml:3", "type", "a")]


def test_router_edit_affects_its_targets():
    old = "steps:\n- {id: a, run: x}\n- id: r\n  action: router.route\n  with:\n    value: v\n    routes: {x: [a]}\n"
    assert summarize_causes(diff_versions(old, replace_text(old, "{x:", "{y:")))[0][:2] == ("value", "new flow.yaml:7")
    [(_, location, key, steps)] = summarize_causes(diff_versions(old, replace_text(old, "value: v", "value: w")))
    assert (location, key, set(steps.split())) == ("new flow.yaml:6", "value", {"a", "r"})


def test_pipeline_default_is_traced_per_field():
    old = build_pipeline_yaml("{retry: {maxAttempts: 2}}", output_settings=", retry: {maxAttempts: 9}")
    diff = diff_versions(old, replace_text(old, "maxAttempts: 2", "maxAttempts: 4"))
    assert summarize_causes(diff) == [("value", "new flow.yaml:2", "retry.maxAttempts", "input")]
    assert format_step_keys(diff.find_overriding_steps(diff.causes[0])) == "output"


def test_edits_without_effect_are_idle_lines():
    new = replace_text(replace_text(WAREHOUSE_FILES, "# Shared", "# Used"), "The table to load", "A table")
    diff = diff_versions(WAREHOUSE_FILES, replace_text(new, "limit: 3", "limit: 4"))
    assert diff.idle_lines == [("new", "base.yaml", 1), ("new", "base.yaml", 20)]


def test_renamed_base_action_is_one_breaking_cause():
    old = WAREHOUSE_FILES | {"second.yaml": "steps: [{action: warehouse.load, with: {table: t}}]"}
    diff = diff_versions(old, replace_text(old, "  warehouse.load:", "  warehouse.fill:"), is_valid=False)
    [cause] = diff.causes
    assert (cause.kind, str(cause.span)) == ("breaks", "base.yaml:11")
    assert [failure.file for failure in cause.failures] == ["nightly.yaml", "second.yaml"]
    assert (get_headline(diff), diff.idle_lines) == ("2 workflows newly fail to load", [])


VALID_WORKFLOW = "steps: [{id: a, run: a}]\n"


@pytest.mark.parametrize(
    ("old", "new", "expected_headline"),
    [
        (VALID_WORKFLOW, "steps: [{id: a, run: a}\n", "1 workflow newly fails to load"),
        (VALID_WORKFLOW, "", "1 workflow newly fails to load"),
        (VALID_WORKFLOW, b"\xff\x00\x01", "1 workflow newly fails to load"),
        ("", VALID_WORKFLOW, "1 workflow now loads"),
        ("- a\n", "- b\n", "1 workflow still fails to load"),
        (f"{VALID_WORKFLOW}x: 1\n", f"{VALID_WORKFLOW}x: 1\n# note\n", "1 workflow still fails to load"),
        (
            f"{VALID_WORKFLOW}x: 1\n",
            f"{VALID_WORKFLOW}x: 1\n",
            "1 workflow fails to load in both versions; nothing else differs",
        ),
    ],
)
def test_load_failure_is_always_in_the_headline(old, new, expected_headline):
    diff = diff_versions(old, new, is_valid=False)
    assert (get_headline(diff), diff.is_empty) == (expected_headline, old == new)


def test_diff_with_limit_error_is_not_empty():
    oversized_project = resolve_version({f"{n}.yaml": "" for n in range(limits.FILES.maximum + 1)})
    diff = diff_projects(resolve_version(VALID_WORKFLOW), oversized_project)
    assert (diff.is_empty, get_headline(diff)) == (
        False,
        f"The new version was not read. {oversized_project.limit_error}",
    )


@pytest.mark.parametrize("renamed_files", [{}, {"sales.yaml": WAREHOUSE_FILES["report.yaml"]}])
def test_missing_workflow_lists_its_callers(renamed_files):
    diff = diff_versions(
        WAREHOUSE_FILES, {name: text for name, text in WAREHOUSE_FILES.items() if name != "report.yaml"} | renamed_files
    )
    [cause] = diff.causes
    assert cause.kind == ("workflow-renamed" if renamed_files else "workflow-removed")
    assert [step.step.key for effect in cause.callers for step in effect.steps] == ["build_report"]


def test_line_that_overrides_different_values_has_no_old_value():
    old = {"base.yaml": "defaults: {timeout_sec: 1}"}
    old["base.yaml"] += "\nactions:\n  t:\n    input_schema: {type: object}\n    template:\n      run: x\n"
    old |= {"flow.yaml": "steps: [{action: t}]", "own.yaml": "defaults: {timeout_sec: 2}\nsteps: [{action: t}]"}
    [cause] = diff_versions(old, replace_text(old, "run: x\n", "run: x\n      timeout_sec: 3\n")).causes
    assert (cause.old, cause.new.data, format_step_keys(cause.affected_steps)) == (None, 3, "t_1 t_1")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("step_index", [0, 700, 1_497])
def test_edit_in_long_file_has_correct_line_number(step_index, newline):
    lines = ["steps:", *(f"  - {{id: s{number}, run: ./job.sh}}" for number in range(1_500))]
    changed = [
        *lines[: step_index + 1],
        lines[step_index + 1].replace("job", "other"),
        lines[step_index + 2],
        "# Why",
        *lines[step_index + 3 :],
    ]
    diff = diff_versions(*(newline.join(version).encode() for version in (lines, changed)))
    assert summarize_causes(diff) == [("value", f"new flow.yaml:{step_index + 2}", "command", f"s{step_index}")]
    assert diff.idle_lines == [("new", "flow.yaml", step_index + 4)]


def test_splitting_long_file_is_a_workflow_rename():
    first = "steps:\n" + "".join(f"  - run: ./job.sh {number}\n" for number in range(1_500))
    second = "name: second\nsteps:\n  - run: a"
    diff = diff_versions({"a.yaml": f"{first}---\n{second}"}, {"a.yaml": first, "b.yaml": second})
    assert [cause.kind for cause in diff.causes] == ["workflow-renamed"]
