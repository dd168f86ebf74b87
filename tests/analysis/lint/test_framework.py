"""Tests how lint rules are declared, documented, selected by engine, grouped and sorted."""

import re
from pathlib import Path

import pytest

from daglens.analysis.lint import FindingLocation, run_lint_rules
from daglens.analysis.lint.finding import build_info
from daglens.analysis.usage import collect_usages
from daglens.engines.finding_ids import get_lint_rule_descriptions, get_problem_descriptions
from daglens.engines.registry import ENGINES
from daglens.resolver.lint_rules import LintRule
from tests.analysis.project_helpers import build_pipeline_yaml, build_project, run_lint_rule
from tests.recorded_cases import CASES_DIRECTORY, load_cases, resolve_case

MANUAL_PAGE = (Path(__file__).parents[3] / "docs" / "advice.md").read_text("utf-8")
MANUAL_SECTIONS_BY_ID = dict(re.findall(r"^### (\S+)\n(.*?)(?=^##|\Z)", MANUAL_PAGE, re.MULTILINE | re.DOTALL))

WORKFLOW_WITH_TWO_FINDINGS = """
    defaults: {timeout_sec: 5}
    env: {VERSION: 1.10}
    steps: [{run: x, timeout_sec: 9}]
    """
#: Only Dagu 2.5 has agent steps, so this file falls back to it.
AGENT_WORKFLOW = "steps: [{name: ask, type: agent, messages: [{role: user, content: Go}]}]"


def list_finding_ids(project, suppressed_ids=()):
    return [finding.problem.code for finding in run_lint_rules(project, suppressed_ids)]


def test_manual_lists_every_rule_with_its_description():
    descriptions = {rule_id: section.split("**")[1] for rule_id, section in MANUAL_SECTIONS_BY_ID.items()}
    assert descriptions == get_lint_rule_descriptions()


@pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)
def test_rule_id_matches_its_module_name(engine):
    for rule in engine.get_lint_rules():
        check = getattr(rule.check, "func", rule.check)  # A parameterised check is a `partial`.
        assert check.__module__.rpartition(".")[2].replace("_", "-") == rule.id


def test_rule_ids_differ_from_problem_codes():
    assert get_lint_rule_descriptions().keys().isdisjoint(get_problem_descriptions())


@pytest.mark.parametrize("rule_id", MANUAL_SECTIONS_BY_ID)
def test_manual_example_triggers_its_rule(rule_id):
    code_blocks = re.findall(r"```yaml\n(.*?)```", MANUAL_SECTIONS_BY_ID[rule_id], re.DOTALL)
    files = {match[1]: block for block in code_blocks if (match := re.match(r"# (\S+/\S+\.yaml)\n", block))}
    base = code_blocks[0] if len(code_blocks) > 1 and code_blocks[0] not in files.values() else None
    path_comment = re.match(r"# (\S+\.yaml)\n", code_blocks[-1])
    files[path_comment[1] if path_comment else "flow.yaml"] = code_blocks[-1]
    project = build_project(base=base, files=files)
    project.is_whole = True
    assert rule_id in list_finding_ids(project)


def test_warnings_are_sorted_first():
    assert list_finding_ids(build_project(WORKFLOW_WITH_TWO_FINDINGS)) == ["retyped-value", "unused-default"]


def test_suppressed_rule_has_no_findings():
    assert list_finding_ids(build_project(WORKFLOW_WITH_TWO_FINDINGS), ["retyped-value"]) == ["unused-default"]


def test_equal_messages_in_several_files_are_one_finding():
    text = "steps:\n  - {id: poll, run: x, repeat_policy: {limit: 3}}"
    [finding] = run_lint_rules(build_project(files={"b.yaml": text, "a.yaml": text}))
    assert [
        (str(location.span), location.workflow.id, location.step.key, location.key) for location in finding.locations
    ] == [("a.yaml:2", "a.yaml", "poll", "repeat_policy"), ("b.yaml:2", "b.yaml", "poll", "repeat_policy")]
    assert finding.problem.span == finding.locations[0].span


def test_rule_receives_only_the_workflows_and_usages_of_its_engine(monkeypatch):
    def check_pipelines(context):
        assert [usage.name for usage in context.usages] == ["timeoutMs"]
        for workflow in context.workflows:
            yield build_info("Message.", "Hint."), FindingLocation(workflow.origin.span, workflow, None, "")

    rules = [LintRule("test-rule", "A test rule", check_pipelines)]
    monkeypatch.setattr(type(ENGINES["cannectors"]), "get_lint_rules", lambda self: rules)
    files = {"dag.yaml": WORKFLOW_WITH_TWO_FINDINGS, "pipeline.yaml": build_pipeline_yaml("{timeoutMs: 5}")}
    [finding] = run_lint_rules(build_project(files=files), ["retyped-value", "unused-default"])
    assert [location.workflow.id for location in finding.locations] == ["pipeline.yaml"]


def test_base_default_usage_is_counted_across_releases():
    base = "defaults: {timeout_sec: 60}"
    files = {"new.yaml": "steps: [{run: x, timeout_sec: 5}]", "old.yaml": AGENT_WORKFLOW}
    project = build_project(base=base, files=files)
    assert len({workflow.engine for workflow in project.workflows}) == 2
    assert "unused-default" not in list_finding_ids(project)
    assert len(run_lint_rule("unused-default", files["new.yaml"], base=base)) == 1


def test_base_file_finding_is_shared_by_releases():
    files = {"a.yaml": "steps: [{run: x}]", "b.yaml": AGENT_WORKFLOW, "c.yaml": "steps: [{run: x}]"}
    [finding] = run_lint_rule("dropped-repeat", base="defaults: {repeat_policy: {limit: 3}}", files=files)
    assert [location.workflow.id for location in finding.locations] == list(files)


def test_file_with_errors_has_no_findings():
    assert run_lint_rules(build_project(WORKFLOW_WITH_TWO_FINDINGS + "nonsense: 1", is_valid=False)) == []


def test_every_usage_and_finding_in_the_recorded_cases_has_a_span():
    for case in load_cases(CASES_DIRECTORY):
        project = resolve_case(case)
        assert all(usage.value.error_span for usage in collect_usages(project))
        assert all(location.span for finding in run_lint_rules(project) for location in finding.locations)
