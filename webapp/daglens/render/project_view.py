"""Pair a resolved project with the data that pages derive from it, computed on demand and cached."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from daglens.analysis.findings import FindingSettings, ProjectFindings, collect_findings
from daglens.analysis.lint import LintFinding
from daglens.analysis.shared_problems import SharedProblem, find_shared_problems, is_repeated
from daglens.analysis.usage import DefinitionUsage, collect_usages
from daglens.graph.cards import ProblemBadge
from daglens.graph.subgraph import GraphIndex
from daglens.inputs.bundle import Bundle
from daglens.inputs.finding_settings import build_finding_settings
from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import Problem, Severity, deduplicate_problems, quote_code
from daglens.resolver.project import Project
from daglens.resolver.secrets import Secrets

from .cached_property import cached_property

ResultT = TypeVar("ResultT")


class ProjectView:
    """A `project`, the `bundle` that it was resolved from, and cached derived data.

    It can be discarded at any time: only the files are stored, and everything else is recomputed from them.
    """

    def __init__(self, bundle: Bundle, project: Project) -> None:
        self.bundle = bundle
        self.project = project
        self._computed_results: dict[tuple[object, Secrets], Any] = {}
        self._graph_indexes: dict[Workflow, GraphIndex] = {}
        #: For an earlier version of the project, the rule findings that it does not have.
        self.new_rule_findings: WeakKeyDictionary[Project, list[LintFinding]] = WeakKeyDictionary()

    @property
    def estimated_bytes(self) -> int:
        """A rough estimate of the memory that this object retains."""
        file_bytes = sum(map(len, self.bundle.files.values()))
        step_count = sum(len(workflow.steps_by_key) for workflow in self.project.workflows)
        return 60 * file_bytes + 4_000 * step_count + 100_000

    def get_or_compute(self, compute: Callable[[Project, Secrets], ResultT], secrets: Secrets) -> ResultT:
        """Return `compute(project, secrets)`. Masked and unmasked results are cached separately."""
        cache_key = (compute, secrets)
        if cache_key not in self._computed_results:
            self._computed_results[cache_key] = compute(self.project, secrets)
        return cast(ResultT, self._computed_results[cache_key])

    def get_graph_index(self, workflow: Workflow) -> GraphIndex:
        """Return the cached index of all steps of `workflow`."""
        if workflow not in self._graph_indexes:
            self._graph_indexes[workflow] = GraphIndex(workflow, set(workflow.walk()))
        return self._graph_indexes[workflow]

    @cached_property
    def finding_settings(self) -> FindingSettings:
        """The team rules, severities and suppressed ids of the bundle."""
        return build_finding_settings(self.bundle, self.project)

    @cached_property
    def project_findings(self) -> ProjectFindings:
        """All findings. Rules judge masked values, because the reader of a page may not know the secrets."""
        return collect_findings(self.project, self.finding_settings, can_read_secrets=False)

    @cached_property
    def findings(self) -> list[LintFinding]:
        """The findings of the lint rules, except those that are suppressed or waived."""
        return self.project_findings.lint_findings

    def adjust_problems(self, problems: Iterable[Problem]) -> list[Problem]:
        """Return the load `problems` with severities and waivers applied. An error stays: the file does not load."""
        settings = self.finding_settings
        return [
            problem if problem.severity is Severity.ERROR else settings.apply_severity(problem)
            for problem in problems
            if problem.severity is Severity.ERROR or not self.project_findings.is_omitted(problem, settings)
        ]

    def get_broken_rules(self, step: Step, keys: Collection[str]) -> dict[str, dict[str, Severity]]:
        """Return the severity of each rule that `step` breaks, by id, under its field if that is in `keys`, or ""."""
        severities_by_key: dict[str, dict[str, Severity]] = {}
        for problem, key in self._lint_problems_by_owner.get(step, {}).items():
            if problem.code in self.finding_settings.policy.rule_ids:
                severities_by_key.setdefault(key if key in keys else "", {})[problem.code] = problem.severity
        return severities_by_key

    @cached_property
    def has_schedules(self) -> bool:
        """True if some workflow has a schedule or another trigger."""
        return any(self.project.get_schedule(workflow).entries for workflow in self.project.workflows)

    @cached_property
    def usage(self) -> list[DefinitionUsage]:
        """The project's shared definitions, each with the steps that use it. Not masked."""
        return collect_usages(self.project)

    @cached_property
    def _lint_problems_by_owner(self) -> dict[Step | Workflow, dict[Problem, str]]:
        """The rule and lint problems of each step and workflow, each mapped to the key that it is about."""
        problems_by_owner: dict[Step | Workflow, dict[Problem, str]] = defaultdict(dict)
        rule_findings = [
            finding._replace(problem=finding.problem._replace(hint=_append_rule_id(finding.problem)))
            for finding in self.project_findings.rule_findings
        ]
        for finding in (*rule_findings, *self.findings):
            for location in finding.locations:
                problem = finding.problem._replace(span=location.span)
                problems_by_owner[location.step or location.workflow][problem] = location.key
        return problems_by_owner

    @cached_property
    def problems(self) -> list[Problem]:
        """The project's problems, then one problem for each location of each finding. Not masked."""
        problems = self.adjust_problems(self.project.problems) + self.project_findings.policy_problems
        problems += [finding.problem for finding in self.project_findings.rule_findings]
        for finding in self.findings:
            problems += [finding.problem._replace(span=location.span) for location in finding.locations]
        return deduplicate_problems(problems)

    @cached_property
    def shared_problems(self) -> dict[Problem, SharedProblem]:
        """The group of each of `problems` that concerns many workflows. Not masked."""
        return find_shared_problems(self.project, self.findings)

    def list_shared_warnings(self, workflows: Iterable[Workflow]) -> list[SharedProblem]:
        """Return the shared warnings in the files of `workflows`, which their `badges` do not count. Not masked."""
        files = {file for workflow in workflows for file in workflow.files}
        groups = {
            group.occurrences[0]: group
            for problem, group in self.shared_problems.items()
            if problem.span and problem.span.file in files
            if [adjusted.severity for adjusted in self.adjust_problems([problem])] == [Severity.WARNING]
        }
        return list(groups.values())

    def _build_workflow_badge(self, problems: list[Problem]) -> ProblemBadge | None:
        """Return the badge of `problems` without the shared warnings. A shared error counts: the workflow fails."""
        shared_problems = self.shared_problems
        return build_badge(
            problem
            for problem in self.adjust_problems(problems)
            if problem.severity is Severity.ERROR or problem not in shared_problems
        )

    def get_problems(self, workflow: Workflow, step: Step | None) -> dict[Problem, str]:
        """Return the unmasked problems of `step`, or if it is None those of `workflow` that belong to no step.

        A lint problem maps to the key that it is about, and any other problem to "".
        """
        if step:
            load_problems = step.problems
        else:
            step_problems = {problem for workflow_step in workflow.walk() for problem in workflow_step.problems}
            load_problems = [problem for problem in workflow.problems if problem not in step_problems]
        return dict.fromkeys(self.adjust_problems(load_problems), "") | self._lint_problems_by_owner.get(
            step or workflow, {}
        )

    @cached_property
    def badges(self) -> dict[Step | Workflow, ProblemBadge]:
        """The badge of each step and workflow that has errors or warnings. A workflow's includes its steps."""
        lint_problems_by_owner = self._lint_problems_by_owner
        badges: dict[Step | Workflow, ProblemBadge | None] = {}
        # The workflows of one file share one list of problems. A file with errors has no lint problems.
        file_badges: IdentityCache[ProblemBadge | None] = IdentityCache()
        for workflow in self.project.workflows:
            lint_problems = list(lint_problems_by_owner.get(workflow, ()))
            for step in workflow.walk():
                if step.problems or step in lint_problems_by_owner:
                    lint_problems += lint_problems_by_owner.get(step, ())
                    badges[step] = build_badge(self.get_problems(workflow, step))
            if lint_problems:
                badges[workflow] = self._build_workflow_badge(
                    deduplicate_problems([*workflow.problems, *lint_problems])
                )
            else:
                badges[workflow] = file_badges.get_or_compute(self._build_workflow_badge, workflow.problems)
        return {owner: badge for owner, badge in badges.items() if badge}

    def get_initial_step(self, workflow: Workflow) -> Step | None:
        """Return the step to select by default: the first with an error, or else the first, or None without steps."""
        badges = self.badges
        for step in workflow.walk():
            if step in badges and badges[step].severity == Severity.ERROR:
                return step
        return next(workflow.walk(), None)

    @cached_property
    def badge(self) -> ProblemBadge | None:
        """The badge of the whole project. Unlike `badges`, it includes the severity `INFO`."""
        problems = (problem for problem in self.problems if not is_repeated(problem, self.shared_problems))
        return build_badge(problems, min_severity=Severity.INFO)

    @cached_property
    def callers(self) -> dict[str, dict[Workflow, None]]:
        """The ordered set of workflows that call each workflow, by the id of the called workflow."""
        callers: dict[str, dict[Workflow, None]] = defaultdict(dict)
        for workflow in self.project.workflows:
            for step in workflow.walk():
                for child in step.children:
                    if child.workflow:
                        callers[child.workflow][workflow] = None
        return dict(callers)


def _append_rule_id(problem: Problem) -> str:
    """Return the hint of `problem` with its rule's id, which tells it from an error of the engine."""
    return f"{problem.hint} Team rule {quote_code(problem.code)}.".lstrip()


def build_badge(problems: Iterable[Problem], min_severity: Severity = Severity.WARNING) -> ProblemBadge | None:
    """Return the highest severity among `problems` with its count, or None if none reaches `min_severity`."""
    counts = Counter(problem.severity for problem in problems)
    for severity in Severity:  # From the highest to the lowest.
        if counts[severity]:
            return ProblemBadge(severity, counts[severity])
        if severity is min_severity:
            break
    return None
