"""Loads and judges the examples in Markdown pages. Every frontend gets an example's verdict from here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from daglens.analysis.findings import FindingSettings, ProjectFindings, collect_findings, describe_reach
from daglens.analysis.lint import WHOLE_PROJECT_RULE_IDS
from daglens.analysis.waivers import UNUSED_WAIVER_ID, read_waiver_reason
from daglens.inputs.bundle import Bundle
from daglens.inputs.finding_settings import build_finding_settings
from daglens.inputs.markdown_pages import BROKEN_DIRECTIVE, FenceRole, MarkdownPage
from daglens.render.check.findings import FindingReporter, ReportedFinding
from daglens.resolver import limits
from daglens.resolver.problems import Problem, filter_errors
from daglens.resolver.secrets import NO_MASKING

from . import block_problems
from .example import ExampleBases, ExampleSnippet, get_base_path
from .loading import load_examples
from .planning import ExampleContext, ExamplePlanner
from .span_mapping import SpanMapper

_BLOCK_PROBLEM_IDS = (block_problems.BAD_DIRECTIVE_ID, block_problems.BAD_OPTION_ID)
#: The load errors that another base could remove. It can define a custom type, a workspace or the order of steps.
_BASE_DEPENDENT_IDS = ("unknown-type", "no-base", "conflict")


class ExampleResult(NamedTuple):
    """The result of checking one code block. Its findings have spans in the page, or in an included file."""

    snippet: ExampleSnippet
    context: ExampleContext
    #: The masked lines of the block, or of the file that it names.
    lines: list[str]
    #: Sorted by span.
    findings: list[ReportedFinding]
    #: The errors that the example inherits. They are reported at the base, and are not in `findings`.
    base_errors: Sequence[ReportedFinding] = ()
    #: True if the engine could not run the example. A finding of a lint rule or a team rule does not decide that.
    has_load_error: bool = False
    #: The findings that a comment waives, each with its reason.
    waived: Sequence[tuple[ReportedFinding, str]] = ()
    #: The error of an option that names something which the workflow lacks, even if it is suppressed.
    selection_error: Problem | None = None

    @property
    def bases(self) -> ExampleBases:
        """The base files and base blocks that the example inherits from."""
        return self.context.bases

    @property
    def has_broken_base(self) -> bool:
        """True if the example inherits an error."""
        return bool(self.base_errors)

    @property
    def option_error(self) -> Problem | None:
        """The error in the block's options, which keeps it from being drawn."""
        problems = (finding.problem for finding in self.findings)
        return next(
            (problem for problem in problems if problem.code == block_problems.BAD_OPTION_ID), self.selection_error
        )

    @property
    def is_broken(self) -> bool:
        """True if the example does not load, or if its options are invalid."""
        return self.has_load_error or self.option_error is not None

    @property
    def is_expected_to_fail(self) -> bool:
        """True if the block has the `broken` directive, which does not excuse an invalid option or path."""
        is_valid_block = self.option_error is None and not self.snippet.has_absent_file
        return self.snippet.fence.directive == BROKEN_DIRECTIVE and is_valid_block

    @property
    def failures(self) -> list[ReportedFinding]:
        """The findings, inherited ones included, that fail both a check and a site build."""
        base_errors = () if self.is_expected_to_fail else self.base_errors
        return [finding for finding in [*base_errors, *self.reportable_findings] if finding.is_fatal]

    @property
    def reportable_findings(self) -> list[ReportedFinding]:
        """The `findings`, or with the `broken` directive only those about the directive and the options."""
        if self.snippet.fence.directive != BROKEN_DIRECTIVE or self.snippet.has_absent_file:
            return list(self.findings)
        return [finding for finding in self.findings if finding.problem.code in _BLOCK_PROBLEM_IDS]


def _attribute_to_missing_include(result: ExampleResult) -> ExampleResult:
    """Return `result` with `missing_file` instead of the failures that a base block in an unread include could fix."""
    missing_include = result.bases.missing_include
    if missing_include is None or result.snippet.fence.role is FenceRole.BASE:
        return result

    def depends_on_base(finding: ReportedFinding) -> bool:
        return finding in result.base_errors or bool(finding.places) or finding.problem.code in _BASE_DEPENDENT_IDS

    if not any(map(depends_on_base, result.failures)):
        return result
    errors = [finding for finding in result.failures if not depends_on_base(finding)]
    snippet = replace(result.snippet, missing_file=missing_include)
    return result._replace(snippet=snippet, findings=errors, base_errors=(), has_load_error=bool(errors))


class CheckOptions(NamedTuple):
    """`engine` overrides the bundle's. Unless `can_read_secrets`, team rules judge masked values."""

    engine: str | None = None
    show_secrets: bool = False
    can_read_secrets: bool = False


def check_examples(pages: Iterable[MarkdownPage], bundle: Bundle, options: CheckOptions) -> Iterator[ExampleResult]:
    """Yield the result of each workflow and base block in `pages`, in no particular order.

    All examples share one budget. Raise `LimitError` at a limit.
    """
    budget = limits.Budget()
    snippets_by_context = defaultdict(list)
    for snippet, context in ExamplePlanner(bundle, options.engine, budget).plan_pages(pages):
        snippets_by_context[context].append(snippet)
    for context, snippets in snippets_by_context.items():
        yield from map(ExampleGroup(context, snippets, bundle, options, budget).check_snippet, snippets)


class ExampleGroup:
    """The loaded `snippets` that have `context`, in pages of `bundle`. Creating it raises `LimitError` at a limit."""

    def __init__(
        self,
        context: ExampleContext,
        snippets: Sequence[ExampleSnippet],
        bundle: Bundle,
        options: CheckOptions,
        budget: limits.Budget,
    ) -> None:
        self.context = context
        self.loaded = load_examples(context, snippets, bundle, budget)
        self._options = options
        #: The project whose settings apply. An example never has all the workflows that inherit from its base.
        self.settings_bundle = context.get_project(bundle).with_suppressed_ids(WHOLE_PROJECT_RULE_IDS)
        self._suppressed_ids = {*bundle.suppressed_ids, *context.get_project(bundle).suppressed_ids}
        self._checked_files = {bundle.base, *bundle.workspace_bases, *map(bundle.get_base, bundle.workflow_files)}
        self._secrets = NO_MASKING if options.show_secrets else self.loaded.project.secrets
        self._reporter = FindingReporter(self.loaded.project, self._secrets)
        self._mapper = SpanMapper(self.loaded.snippets)

    @cached_property
    def settings(self) -> FindingSettings:
        """The team rules, severities and suppressed ids."""
        return build_finding_settings(self.settings_bundle, self.loaded.project)

    @cached_property
    def findings(self) -> ProjectFindings:
        """The findings of all snippets, with spans relative to the code blocks. Not masked."""
        return collect_findings(self.loaded.project, self.settings, can_read_secrets=self._options.can_read_secrets)

    def check_snippet(self, snippet: ExampleSnippet) -> ExampleResult:
        """Return the result of `snippet`, which is one of the group."""
        lines = [] if self.context.is_directory else self._reporter.get_source_lines(snippet.path)[1]
        result = ExampleResult(snippet, self.context, lines, [])
        usage_error = block_problems.find_usage_error(snippet)
        has_workflow = not self.context.is_directory and (snippet.has_text or self.context.path or not usage_error)
        if has_workflow and not snippet.missing_file:  # Findings are unreliable without that file.
            result = _attribute_to_missing_include(self._add_workflow_findings(result))
        if missing_file := result.snippet.missing_file:
            problems = [usage_error or block_problems.build_missing_file_problem(missing_file, snippet.span)]
        else:
            directive_warning = block_problems.find_directive_warning(snippet, is_broken=result.has_load_error)
            result = result._replace(selection_error=self._find_selection_error(result))
            problems = [*filter(None, [usage_error or result.selection_error, directive_warning])]
        block_findings = [
            ReportedFinding(self.settings.apply_severity(problem))
            for problem in problems
            if not (problem.code in self._suppressed_ids or self.settings.is_off(problem.code))
        ]
        findings = sorted([*result.findings, *block_findings], key=lambda finding: finding.problem.span or ())
        return result._replace(findings=findings)

    def find_option_error(self, snippet: ExampleSnippet) -> Problem | None:
        """Return the `option_error` that `check_snippet` would, without running lint rules. It is not masked."""
        workflows = self.loaded.workflows_by_path.get(snippet.path)
        if block_problems.BAD_OPTION_ID in self._suppressed_ids:
            return None
        if not workflows or filter_errors(self.loaded.problems_by_path[snippet.path]):
            return block_problems.find_usage_error(snippet)
        usage_error = block_problems.find_usage_error(snippet)
        return usage_error or block_problems.find_selection_error(snippet, self.loaded.project, workflows)

    def _add_workflow_findings(self, result: ExampleResult) -> ExampleResult:
        """Return `result` with the findings of its text, and with the errors that it inherits."""
        path = result.snippet.path
        problems = self.loaded.problems_by_path[path]
        inherited_problems = self._base_problems if result.snippet.fence.role is FenceRole.WORKFLOW else set()
        own_findings = self._report_load_problems(problem for problem in problems if problem not in inherited_problems)
        base_errors = self._report_load_problems(
            error for error in filter_errors(problems) if error in inherited_problems
        )
        findings = [*own_findings, *self._rule_findings_by_path.get(path, ())]
        return result._replace(
            findings=list(map(self._mapper.remap_finding, findings)),
            base_errors=list(map(self._mapper.remap_finding, base_errors)),
            has_load_error=any(finding.is_fatal for finding in [*own_findings, *base_errors]),
            waived=self._waived_by_path.get(path, ()),
        )

    def _report_load_problems(self, problems: Iterable[Problem]) -> list[ReportedFinding]:
        """Return `problems` with the project's severities, except those that are suppressed or waived."""
        return [
            self._reporter.build_finding(self.settings.apply_severity(problem))
            for problem in problems
            if problem.code not in self._suppressed_ids and not self.findings.is_omitted(problem, self.settings)
        ]

    def _find_selection_error(self, result: ExampleResult) -> Problem | None:
        """Return the masked error of an option. An unexpected load error can hide what the option names."""
        workflows = self.loaded.workflows_by_path.get(result.snippet.path)
        if not workflows or (result.has_load_error and not result.is_expected_to_fail):
            return None
        error = block_problems.find_selection_error(result.snippet, self.loaded.project, workflows)
        return error and error._replace(message=self._mapper.remap(self._secrets.mask_message(error.message)))

    @cached_property
    def _base_problems(self) -> set[Problem]:
        """The problems of the bases that are reported elsewhere: at a base block, or with the project's files."""
        bases = [
            base for base in self.context.bases.all_bases if not isinstance(base, str) or base in self._checked_files
        ]
        return {problem for base in bases for problem in self.loaded.problems_by_path[get_base_path(base)]}

    @cached_property
    def _rule_findings_by_path(self) -> dict[str, list[ReportedFinding]]:
        """The findings of lint rules, team rules and unused waivers. A rule's is at a block that it concerns."""
        findings_by_path = defaultdict(list)
        unused_waivers = (problem for problem in self.findings.policy_problems if problem.code == UNUSED_WAIVER_ID)
        lint_findings = self._reporter.iter_lint_findings(self.findings.lint_findings)
        for finding in [*lint_findings, *map(self._reporter.build_finding, unused_waivers)]:
            if finding.problem.span:
                findings_by_path[finding.problem.span.file].append(finding)
        for rule_finding in self.findings.rule_findings:
            finding = self._reporter.build_rule_finding(rule_finding, describe_reach(rule_finding))
            findings_by_path[rule_finding.locations[0].workflow.file].append(finding)
        return findings_by_path

    @cached_property
    def _waived_by_path(self) -> dict[str, list[tuple[ReportedFinding, str]]]:
        waived_by_path = defaultdict(list)
        for problem, waiver in self.findings.waived.items():
            _, masked_lines = self._reporter.get_source_lines(waiver.span.file)
            finding = self._mapper.remap_finding(self._reporter.build_finding(problem))
            waived_by_path[waiver.span.file].append((finding, read_waiver_reason(masked_lines[waiver.span.line - 1])))
        return waived_by_path
