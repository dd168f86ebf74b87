"""The lint rules about calls between workflows."""

import pytest

from daglens.analysis.lint import run_lint_rules
from tests.analysis.project_helpers import build_project, summarize_findings

STEPS = "steps: [{run: x}]"
GUARD = "preconditions: [{condition: ./is-due}]"
REQUIRING_CHILD = f"params: [{{name: day, required: true}}, {{name: zone, required: true, default: eu}}]\n{STEPS}"
SCHEMA_CHILD = f"params: {{type: object, properties: {{day: {{type: string}}}}, required: [day]}}\n{STEPS}"


def list_messages(rule_id, files, **options):
    return [(finding[0], finding[2]) for finding in summarize_findings(rule_id, files=files, **options)]


def list_missing_workflows(files, skipped_paths=(), *, is_whole=True, **options):
    project = build_project(files=files, **options)
    project.is_whole, project.skipped_paths = is_whole, skipped_paths
    findings = [finding.problem for finding in run_lint_rules(project) if finding.problem.code == "missing-workflow"]
    return [(str(problem.span), problem.message, problem.hint) for problem in findings]


def test_missing_workflow_is_reported_at_its_item_only_in_whole_project():
    text = "steps:\n  - call: ${ITEM}\n    parallel:\n      - report\n      - reprot\n      - ${OTHER}"
    files = {"a.yaml": text, "report.yaml": STEPS}
    assert list_missing_workflows(files) == [
        ("a.yaml:5", "This project has no workflow `reprot`, so the call fails.", "Did you mean `report`?")
    ]
    assert list_missing_workflows(files, is_whole=False) == []


def test_missing_workflow_explains_lookup_by_file_name():
    [(_, _, hint)] = list_missing_workflows({"a.yaml": "steps: [{call: sales}]", "b.yaml": f"name: sales\n{STEPS}"})
    assert hint == "`b.yaml` has this `name`, but Dagu finds a workflow by its file's path."


def test_skipped_or_unparsed_file_is_not_missing():
    caller = {"a.yaml": "steps: [{call: b}]"}
    assert list_missing_workflows(caller, ("old/b.yml",)) == []
    assert list_missing_workflows(caller | {"b.yaml": "steps: [{"}, is_valid=False) == []


@pytest.mark.parametrize("engine", ["dagu-2.32", "dagu-2.15"])
@pytest.mark.parametrize("child", [REQUIRING_CHILD, SCHEMA_CHILD])
@pytest.mark.parametrize(
    ("settings", "is_reported"),
    [
        ("", True),
        (", params: {zone: 'a day=1'}", True),
        (", params: {day: monday}", False),
        (", params: monday", False),
        (", params: '${ARGUMENTS}'", False),
        (", parallel: [monday]", False),
    ],
)
def test_missing_param_needs_certainty(engine, child, settings, is_reported):
    files = {"a.yaml": f"steps: [{{call: b{settings}}}]", "b.yaml": child}
    expected_messages = [("warning", "`b` requires `day`, which this call does not pass.")] if is_reported else []
    assert list_messages("missing-param", files, engine=engine) == expected_messages


@pytest.mark.parametrize(
    ("child", "base", "engine", "is_reported"),
    [
        (SCHEMA_CHILD, None, "dagu-2.32", True),
        (f"{STEPS}", None, "dagu-2.32", True),
        (SCHEMA_CHILD, None, "dagu-2.15", False),
        (SCHEMA_CHILD, "params: [zone: eu]", "dagu-2.32", False),
        (SCHEMA_CHILD.replace("required", "additionalProperties: true, required"), None, "dagu-2.32", False),
    ],
)
def test_undeclared_param_follows_declarations_of_each_child(child, base, engine, is_reported):
    files = {"a.yaml": "steps: [{call: '${ITEM}', parallel: [b], params: {zone: eu}}]", "b.yaml": child}
    expected_messages = (
        [("warning", "`b` does not declare `zone`, so Dagu refuses to start it.")] if is_reported else []
    )
    assert list_messages("undeclared-param", files, base=base, engine=engine) == expected_messages


def test_params_of_later_document_are_its_own():
    text = "steps: [{call: b}]\n---\nname: b\n" + SCHEMA_CHILD + "\n---\nname: c\n" + STEPS
    assert len(list_messages("missing-param", {"a.yaml": text})) == 1


def test_unconditional_cycle_is_one_warning_at_each_call():
    [finding] = summarize_findings("call-cycle", files={"a.yaml": "steps: [{call: b}]", "b.yaml": "steps: [{call: a}]"})
    message = "The calls `a` → `b` → `a` form a cycle with no condition, so only a failure ends the recursion."
    assert finding[:3] == ("warning", "a.yaml:1 b.yaml:1", message)


def test_cycle_behind_precondition_is_info():
    text = f"type: chain\nsteps: [{{run: x, {GUARD}}}, {{call: b}}]"
    files = {"a.yaml": text, "b.yaml": "steps: [{call: a}]"}
    assert list_messages("call-cycle", files) == [("info", "The calls `a` → `b` → `a` form a cycle.")]


def test_guarded_recursion_and_inherited_handler_are_no_cycle():
    files = {"a.yaml": f"steps: [{{call: a, {GUARD}}}]", "notify.yaml": STEPS}
    assert list_messages("call-cycle", files, base="handler_on: {exit: {call: notify}}") == []
