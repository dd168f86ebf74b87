"""All findings of a project, after its team rules, severities and waivers are applied. Every frontend reports these."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from daglens.resolver import limits
from daglens.resolver.config_file import ConfigFile
from daglens.resolver.explanation import format_count
from daglens.resolver.model import Workflow
from daglens.resolver.problems import Problem, ProblemCollector, Severity, filter_errors, quote_code
from daglens.resolver.project import Project

from .lint import LintFinding, run_lint_rules
from .team_rules.model import TeamPolicy
from .waivers import UNUSED_WAIVER_ID, Waiver, iter_waivers, match_waivers

_MAX_LISTED_STEPS = 5


class FindingSettings(NamedTuple):
    """What decides the findings of a project besides its files. `policy` is parsed from `config`."""

    #: Returns the built-in finding ids, which is slow the first time.
    list_known_ids: Callable[[], Collection[str]]
    suppressed_ids: Collection[str] = ()
    config: ConfigFile | None = None
    policy: TeamPolicy = TeamPolicy()

    def is_off(self, finding_id: str) -> bool:
        """Return True if findings with `finding_id` are not reported."""
        return finding_id in self.suppressed_ids or self.policy.severities.get(finding_id, True) is None

    def apply_severity(self, problem: Problem) -> Problem:
        """Return `problem` with the severity that is set for its id, if there is one."""
        severity = self.policy.severities.get(problem.code)
        return problem._replace(severity=severity) if severity else problem


@dataclass
class ProjectFindings:
    """The findings of a project, with the severities that it sets. Not masked, except for the values that they quote.

    Whether a file loads is decided by `Project.problems` alone, which this does not change.
    """

    #: For each of `Project.problems` that is not waived, the problem as it is reported.
    load_problems: dict[Problem, Problem] = field(default_factory=dict)
    lint_findings: list[LintFinding] = field(default_factory=list)
    #: One for each deciding line. Its locations are the steps or the workflows that the line reaches.
    rule_findings: list[LintFinding] = field(default_factory=list)
    #: The mistakes in rules and severities, and the unused waivers.
    policy_problems: list[Problem] = field(default_factory=list)
    waived: dict[Problem, Waiver] = field(default_factory=dict)

    def is_omitted(self, problem: Problem, settings: FindingSettings) -> bool:
        """Return True if the load `problem` is waived, or its severity is off in `settings`."""
        return problem in self.waived or settings.policy.severities.get(problem.code, True) is None


def collect_findings(
    project: Project,
    settings: FindingSettings,
    *,
    can_read_secrets: bool,
    is_complete: bool = True,
) -> ProjectFindings:
    """Return the findings of `project`.

    Unless `can_read_secrets`, team rules judge masked values. Unless `is_complete`, workflows outside `project` may
    inherit from its base files, so the waivers in those are never unused.
    """
    all_waivers = (waiver for source in project.sources.values() for waiver in iter_waivers(source))
    waivers = list(islice(all_waivers, limits.PROBLEMS.maximum))
    waived = match_waivers(waivers, project.problems)[0] if waivers else {}
    findings = ProjectFindings(policy_problems=list(settings.policy.problems), waived=waived)
    findings.load_problems = {
        problem: settings.apply_severity(problem)
        for problem in project.problems
        if not findings.is_omitted(problem, settings)
    }
    off_ids = {*settings.suppressed_ids, *filter(settings.is_off, settings.policy.severities)}
    findings.lint_findings = run_lint_rules(project, off_ids)
    judged_workflows = _list_judged_workflows(project, findings, settings) if settings.policy.rules else []
    _run_team_rules(project, judged_workflows, settings, findings, can_read_secrets)
    if waivers:
        problems = [*project.problems, *_iter_located_problems([*findings.lint_findings, *findings.rule_findings])]
        findings.waived, unused_waivers = match_waivers(waivers, problems)
        reporter = _UnusedWaiverReporter(project, settings, judged_workflows, is_complete)
        findings.policy_problems += reporter.report(unused_waivers, waivers)
    if waivers or settings.policy.severities:
        findings.lint_findings = list(_apply_settings(findings.lint_findings, findings.waived, settings))
        findings.rule_findings = list(_apply_settings(findings.rule_findings, findings.waived, settings))
    reported_problems = (problem for problem in findings.policy_problems if not settings.is_off(problem.code))
    findings.policy_problems = [settings.apply_severity(problem) for problem in reported_problems]
    return findings


def _list_judged_workflows(project: Project, findings: ProjectFindings, settings: FindingSettings) -> list[Workflow]:
    """Return the workflows without a load error that fails a check. Waiving an error does not exempt from rules."""
    failures = {
        problem
        for problem in filter_errors(findings.load_problems)
        if findings.load_problems[problem].severity is Severity.ERROR and not settings.is_off(problem.code)
    }
    problems_by_file = {workflow.file: workflow.problems for workflow in project.workflows}
    valid_files = {file for file, problems in problems_by_file.items() if failures.isdisjoint(problems)}
    return [workflow for workflow in project.workflows if workflow.file in valid_files]


def _run_team_rules(
    project: Project,
    workflows: Sequence[Workflow],
    settings: FindingSettings,
    findings: ProjectFindings,
    can_read_secrets: bool,
) -> None:
    """Add to `findings` those of the rules in `settings` on `workflows`."""
    if not (settings.config and workflows):
        return
    from .team_rules.evaluation import RuleRunner

    runner = RuleRunner(project, workflows, settings.config, can_read_secrets=can_read_secrets)
    for rule in settings.policy.rules:
        for finding in [] if settings.is_off(rule.id) else runner.run(rule):
            if finding.locations:
                findings.rule_findings.append(finding)
            else:
                findings.policy_problems.append(finding.problem)


def _iter_located_problems(findings: list[LintFinding]) -> Iterator[Problem]:
    for finding in findings:
        for span in dict.fromkeys(location.span for location in finding.locations):
            yield finding.problem._replace(span=span)


def _apply_settings(
    findings: list[LintFinding], waived: Collection[Problem], settings: FindingSettings
) -> Iterator[LintFinding]:
    """Yield `findings` with the severities of `settings`, and without the locations of `waived` problems."""
    for problem, locations, snippet in findings:
        locations = [location for location in locations if problem._replace(span=location.span) not in waived]
        if locations:
            yield LintFinding(settings.apply_severity(problem._replace(span=locations[0].span)), locations, snippet)


def describe_reach(finding: LintFinding) -> str:
    """Return how many steps or workflows the rule finding `finding` concerns, or "" if it is in the only one."""
    locations = finding.locations
    workflow_count = format_count(len({location.workflow for location in locations}), "workflow")
    step, span = locations[0].step, finding.problem.span
    if step is None:
        return f"Reaches {workflow_count}" if len(locations) > 1 else ""
    if len(locations) == 1 and span and step.origin.span and step.origin.span.contains(span):
        return ""
    reach = f"Reaches {format_count(len(locations), 'step')}"
    if locations[0].workflow is not locations[-1].workflow:
        return f"{reach} in {workflow_count}"
    titles = [location.step.title for location in locations[:_MAX_LISTED_STEPS] if location.step]
    names = ", ".join(map(quote_code, titles))
    return f"{reach}: {names}" if len(titles) == len(locations) else f"{reach}: {names} and others"


class _UnusedWaiverReporter:
    """Reports a waiver only if the check that it names has run on everything that its file reaches."""

    def __init__(
        self,
        project: Project,
        settings: FindingSettings,
        judged_workflows: Sequence[Workflow],
        is_complete: bool,
    ) -> None:
        self._settings = settings
        self._known_ids = [*settings.policy.rule_ids, *settings.list_known_ids()]
        self._invalid_rule_ids = settings.policy.rule_ids - {rule.id for rule in settings.policy.rules}
        self._collector = ProblemCollector()
        self._invalid_files = {problem.span.file for problem in filter_errors(project.problems) if problem.span}
        self._unjudged_files: set[str] = set()
        judged = set(judged_workflows)
        for workflow in project.workflows:
            if filter_errors(workflow.problems):
                self._invalid_files.update(workflow.files)
                if workflow not in judged:
                    self._unjudged_files.update(workflow.files)
            if not is_complete:
                self._unjudged_files.update(workflow.bases)
        loaded_files = {file for workflow in project.workflows for file in workflow.files}
        self._unjudged_files |= project.sources.keys() - loaded_files

    def report(self, unused_waivers: list[Waiver], waivers: list[Waiver]) -> list[Problem]:
        """Return the problems of `unused_waivers`, except those that one of `waivers` waives in turn."""
        for waiver in sorted(unused_waivers, key=lambda waiver: waiver.span):
            self._check_waiver(waiver)
        waived_comments = {waiver.span for waiver in waivers if waiver.finding_id == UNUSED_WAIVER_ID}
        waived = match_waivers(waivers, self._collector.problems)[0]
        return [
            problem
            for problem in self._collector.problems
            if problem not in waived and problem.span not in waived_comments
        ]

    def _check_waiver(self, waiver: Waiver) -> None:
        finding_id, name = waiver.finding_id, quote_code(waiver.finding_id)
        if not finding_id:
            message, hint = "This waiver names no finding.", "Write `# daglens: ignore[ID] reason`."
        elif finding_id not in self._known_ids:
            message = f"This waiver is unused: {name} is not the id of a rule or a finding."
            hint = self._collector.suggest(finding_id, self._known_ids, "Remove it.")
        elif self._is_undecided(waiver):
            return
        else:
            message = f"This waiver is unused: there is no {name} finding on this line or the next."
            hint = "Remove it, or move it to the line that the finding names."
        self._collector.add_warning(UNUSED_WAIVER_ID, waiver.span, message, hint)

    def _is_undecided(self, waiver: Waiver) -> bool:
        finding_id, file = waiver.finding_id, waiver.span.file
        is_lint_skipped = finding_id not in self._settings.policy.rule_ids and file in self._invalid_files
        is_not_run = finding_id in self._invalid_rule_ids or self._settings.is_off(finding_id)
        return is_lint_skipped or is_not_run or file in self._unjudged_files
