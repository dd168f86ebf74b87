"""Runs lint rules on workflows that load without errors. The UI calls the findings "advice".

An engine lists its rules in `Engine.get_lint_rules`. The rule modules in this package are engine-neutral: an engine
adopts one by calling its `build_rule` with its own keys.
"""

from collections import defaultdict
from collections.abc import Collection

from daglens.resolver.engine import Engine
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.problems import Problem, Severity
from daglens.resolver.project import Project

from . import unused_default, unused_type
from .context import LintContext
from .finding import FindingLocation, LintFinding, LintMessage

__all__ = ["WHOLE_PROJECT_RULE_IDS", "FindingLocation", "LintFinding", "run_lint_rules"]

#: Rules whose findings about a base file hold only if every workflow that inherits from it was loaded.
WHOLE_PROJECT_RULE_IDS = (unused_default.RULE_ID, unused_type.RULE_ID)


def run_lint_rules(project: Project, suppressed_ids: Collection[str] = ()) -> list[LintFinding]:
    """Run each engine's rules on its workflows, except the rules in `suppressed_ids`.

    Occurrences with the same rule id and message are one finding, across files and engines. The findings are sorted
    with warnings first, then by span, then by rule id.
    """
    context = LintContext(project)
    engines_by_rule = _group_engines_by_rule(project)
    # The inner dict is an ordered set.
    occurrences: defaultdict[tuple[str, LintMessage], dict[FindingLocation, None]] = defaultdict(dict)
    for rule, engines in engines_by_rule.items():
        if rule.id not in suppressed_ids:
            for message, location in rule.check(context.filter_by_engines(engines)):
                occurrences[rule.id, message][location] = None
    findings = [_build_finding(rule_id, message, locations) for (rule_id, message), locations in occurrences.items()]
    return sorted(findings, key=_build_sort_key)


def _group_engines_by_rule(project: Project) -> dict[LintRule[LintContext], list[Engine]]:
    """Return the engines of `project` that list each rule. A rule that several releases share runs once for all."""
    engines_by_rule: dict[LintRule[LintContext], list[Engine]] = {}
    for engine in dict.fromkeys(workflow.engine for workflow in project.workflows):
        for rule in engine.get_lint_rules():
            engines_by_rule.setdefault(rule, []).append(engine)
    return engines_by_rule


def _build_finding(rule_id: str, message: LintMessage, locations: Collection[FindingLocation]) -> LintFinding:
    """Build a finding with `locations` sorted by span; its problem has the span of the first."""
    sorted_locations = sorted(locations, key=lambda location: location.span or ())
    problem = Problem(rule_id, message.severity, sorted_locations[0].span, message.message, message.hint)
    return LintFinding(problem, sorted_locations, message.snippet)


def _build_sort_key(finding: LintFinding) -> tuple[bool, tuple[object, ...], str]:
    problem = finding.problem
    return problem.severity is not Severity.WARNING, problem.span or (), problem.code
