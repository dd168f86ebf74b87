"""View models of team rules: the findings of each rule, those that a change introduces, and a suggested rule."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from daglens.analysis.findings import collect_findings, describe_reach
from daglens.analysis.lint import FindingLocation, LintFinding
from daglens.analysis.new_findings import FindingIdentity, describe_subject, find_new_indexes, identify_finding
from daglens.analysis.team_rules.evaluation import RuleRunner
from daglens.analysis.team_rules.model import TeamRule
from daglens.analysis.waivers import read_waiver_reason
from daglens.resolver.config_file import ConfigFile
from daglens.resolver.model import Workflow
from daglens.resolver.problems import Problem, Severity
from daglens.resolver.project import Project
from daglens.resolver.secrets import Secrets
from daglens.resolver.sources import Source
from daglens.resolver.values import ABSENT, Span

from .masked import MaskedProblem, mask_problem
from .project_view import ProjectView

_MAX_LISTED_FINDINGS = 50
_DEFAULT_RETRY_LIMIT = 3


class RuleOccurrence(NamedTuple):
    """A masked finding of a rule. `location` is the first step that it reaches, and `reach` counts them all."""

    description: str
    location: FindingLocation
    reach: str


class RuleGroup(NamedTuple):
    """A broken rule as a masked `problem`, and the first `occurrences` of its `finding_count` findings."""

    problem: MaskedProblem
    occurrences: list[RuleOccurrence]
    finding_count: int


class AnnotatedProblem(NamedTuple):
    """A masked problem with masked `text`: its line in `daglens.toml`, or the reason of its waiver."""

    problem: MaskedProblem
    text: str


class RuleReport(NamedTuple):
    """What the Problems page shows about rules and waivers. `passed_ids` are the rules without a finding."""

    groups: list[RuleGroup]
    passed_ids: list[str]
    policy_problems: list[AnnotatedProblem]
    waived: list[AnnotatedProblem]


class RuleSuggestion(NamedTuple):
    """The TOML `text` of the rule `rule_id` for a column, and the number of steps that would break it."""

    rule_id: str
    text: str
    broken_step_count: int


def build_rule_report(view: ProjectView, secrets: Secrets, workflow: Workflow | None) -> RuleReport:
    """Return the report of the project, or only of `workflow`."""
    findings, settings, config = view.project_findings, view.finding_settings, view.bundle.config
    sources = {**view.project.sources, **({config.path: Source(config.path, config.text)} if config else {})}
    get_lines = cache(lambda path: secrets.mask_source_lines(sources[path]))

    def is_listed(problem: Problem) -> bool:
        file = problem.span.file if problem.span else ""
        return workflow is None or file in workflow.files or file not in view.project.sources

    def get_config_line(span: Span | None) -> str:
        return get_lines(span.file)[span.line - 1] if span and span.file not in view.project.sources else ""

    rule_findings = [
        finding
        for finding in findings.rule_findings
        if workflow is None or any(location.workflow is workflow for location in finding.locations)
    ]
    broken_ids = {finding.problem.code for finding in rule_findings}
    waived = [(problem, waiver.span) for problem, waiver in findings.waived.items() if is_listed(problem)]
    return RuleReport(
        _group_by_rule(view, rule_findings, secrets),
        [rule.id for rule in settings.policy.rules if not (rule.id in broken_ids or settings.is_off(rule.id))],
        [
            AnnotatedProblem(mask_problem(problem, secrets), get_config_line(problem.span))
            for problem in list(filter(is_listed, findings.policy_problems))[:_MAX_LISTED_FINDINGS]
        ],
        [
            AnnotatedProblem(mask_problem(problem, secrets), read_waiver_reason(get_lines(span.file)[span.line - 1]))
            for problem, span in waived[:_MAX_LISTED_FINDINGS]
        ],
    )


def list_newly_broken_rules(old_view: ProjectView, view: ProjectView, secrets: Secrets) -> list[RuleGroup]:
    """Return the findings of the rules of `view` that `old_view` does not have when the same rules judge it."""
    findings, old_project = view.project_findings.rule_findings, old_view.project
    if findings and old_project not in view.new_rule_findings:
        old_findings = collect_findings(old_project, view.finding_settings, can_read_secrets=False).rule_findings
        new_indexes = find_new_indexes(
            _identify_findings(old_project, old_findings),
            _identify_findings(view.project, findings),
            old_project.sources.keys() ^ view.project.sources.keys(),
        )
        view.new_rule_findings[old_project] = [findings[index] for index in sorted(new_indexes)]
    return _group_by_rule(view, view.new_rule_findings.get(old_project, ()), secrets)


def _identify_findings(project: Project, findings: Iterable[LintFinding]) -> list[FindingIdentity]:
    # Masked lines, so that whether a finding is new does not tell whether a secret has changed.
    get_lines = cache(lambda path: project.secrets.mask_source_lines(project.sources[path]))
    identities = []
    for finding in findings:
        span, workflow, step, _ = finding.locations[0]
        lines = get_lines(span.file) if span else []
        identities.append(identify_finding(finding.problem, describe_subject(span, workflow, step), lines))
    return identities


def _group_by_rule(view: ProjectView, findings: Iterable[LintFinding], secrets: Secrets) -> list[RuleGroup]:
    """Return a group for each rule that has `findings`, the most severe first."""
    rules_by_id = {rule.id: rule for rule in view.finding_settings.policy.rules}
    findings_by_id: dict[str, list[LintFinding]] = {}
    for finding in findings:
        findings_by_id.setdefault(finding.problem.code, []).append(finding)
    groups = []
    for rule_id, rule_findings in findings_by_id.items():
        rule = rules_by_id[rule_id]
        occurrences = []
        for finding in rule_findings[:_MAX_LISTED_FINDINGS]:
            masked = mask_problem(finding.problem, secrets)
            description = masked.masked_hint if rule.message else f"{masked.masked_message} {masked.masked_hint}"
            reach = secrets.mask_message(describe_reach(finding))
            occurrences.append(RuleOccurrence(description.strip(), finding.locations[0], reach))
        heading = Problem(rule_id, rule_findings[0].problem.severity, None, rule.description)
        groups.append(RuleGroup(mask_problem(heading, secrets), occurrences, len(rule_findings)))
    return sorted(groups, key=lambda group: list(Severity).index(group.problem.severity))


def suggest_rule(project: Project, key: str) -> RuleSuggestion | None:
    """Return a rule for the table's column `key`, or None if no engine compares that key.

    It limits retries to the most common count, and requires any other setting.
    """
    workflows = [workflow for workflow in project.workflows if key in workflow.engine.compared_keys]
    if not workflows:
        return None
    catalog = workflows[0].engine.get_field_catalog()
    rule_id = "needs-timeout" if key == catalog.timeout_key else f"needs-{key.replace('_', '-')}"
    rule, condition = TeamRule(rule_id, Span.from_position(""), (key,), is_required=True), "required = true"
    if (key,) == catalog.retry_count_path[:1]:
        policies = (step.values.get(key, ABSENT) for workflow in workflows for step in workflow.walk())
        counts = [project.secrets.mask(policy.get(*catalog.retry_count_path[1:])).data for policy in policies]
        frequencies = Counter(count for count in counts if type(count) is int and count > 0)
        maximum = max(frequencies, key=frequencies.__getitem__, default=_DEFAULT_RETRY_LIMIT)
        rule, condition = (
            TeamRule("few-retries", rule.span, catalog.retry_count_path, maximum=maximum),
            f"max = {maximum}",
        )
    findings = RuleRunner(project, workflows, ConfigFile("", ""), can_read_secrets=False).run(rule)
    text = f'[[rules]]\nid = "{rule.id}"\nfield = "{rule.field_name}"\n{condition}\n'
    return RuleSuggestion(rule.id, text, sum(len(finding.locations) for finding in findings))
