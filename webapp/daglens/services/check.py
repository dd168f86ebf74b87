"""Checking projects and Markdown examples, for `daglens check` and the Python API."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from daglens.analysis.findings import FindingSettings, ProjectFindings, collect_findings, describe_reach
from daglens.analysis.lint import WHOLE_PROJECT_RULE_IDS
from daglens.analysis.waivers import read_waiver_reason
from daglens.engines.registry import list_newest_releases
from daglens.inputs.config import parse_project_config, validate_finding_ids
from daglens.inputs.discovery import DiscoveredProject, discover_projects
from daglens.inputs.filesystem import FileSystemSource
from daglens.inputs.finding_settings import build_finding_settings
from daglens.inputs.selection import OVERSIZED_WORKFLOW_REASON
from daglens.render.check.findings import FindingReporter, ReportedFinding
from daglens.render.check.result import CheckResult, LimitFailure
from daglens.resolver import limits
from daglens.resolver.problems import Problem, Severity, format_list, quote_code
from daglens.resolver.project import LIMIT_CODE, Project
from daglens.resolver.sources import Source

from .jobs import run_job
from .oversized_files import find_oversized_files
from .resolution import resolve_bundle

#: Called before each project with its name, the number of files already checked, and the number of all files.
ProgressCallback = Callable[[str, int, int], None]

_MAX_LISTED_SKIPPED_FILES = 3


def check_paths(
    source: FileSystemSource,
    suppressed_ids: Collection[str] = (),
    on_progress: ProgressCallback | None = None,
    since_revision: str | None = None,
) -> CheckResult:
    """Check every project under the paths of `source`. Omit the findings that the git `since_revision` has too.

    Raise `InputError` or `LimitError` if the files cannot be read, or if one of `suppressed_ids` is unknown.
    """
    projects = [
        project._replace(bundle=project.bundle.with_suppressed_ids(suppressed_ids))
        for project in discover_projects(source, run_job)
    ]
    if suppressed_ids:
        configs = filter(None, (project.bundle.config for project in projects))
        rule_ids = [
            name for config in configs for name in parse_project_config(config.path, config.text.encode()).rule_ids
        ]
        validate_finding_ids(suppressed_ids, "--silence", rule_ids)
    if since_revision is None:
        return check_projects(projects, on_progress)
    from .check_since import read_old_project, remove_old_findings

    old_projects = [read_old_project(project, since_revision, source) for project in projects]
    result = check_projects(projects, on_progress)
    remove_old_findings(result, projects, check_projects(old_projects), old_projects)
    return result


def check_projects(projects: Sequence[DiscoveredProject], on_progress: ProgressCallback | None = None) -> CheckResult:
    """Return the combined result of `projects`. It has a `no-workflow` error if none has anything to check."""
    result = CheckResult()
    total_file_count = sum(len(project.bundle.files) for project in projects)
    checked_file_count = 0
    for project in projects:
        if on_progress:
            on_progress(project.name, checked_file_count, total_file_count)
        result.merge(_run_check_job(project))
        checked_file_count += len(project.bundle.files)
    # Projects may share a base file, whose findings are then reported once.
    result.findings = sorted(dict.fromkeys(result.findings), key=lambda finding: finding.problem.span or ())
    allows_empty = any("no-workflow" in project.bundle.suppressed_ids for project in projects)
    if not (result.workflow_file_count or result.example_count or result.limit_failures or allows_empty):
        result.findings.append(ReportedFinding(_build_no_workflow_problem(result)))
    return result


def _run_check_job(project: DiscoveredProject) -> CheckResult:
    """Check `project` through `run_job`; return a `LimitError` as a limit failure in the result."""
    try:
        return run_job(project.bundle.files, _check_files_within_limits, project)
    except limits.LimitError as error:
        return CheckResult(limit_failures=[LimitFailure(project.name, error)])


def _check_files_within_limits(project: DiscoveredProject) -> CheckResult:
    """Check `project` without the files that exceed a limit by themselves. If a base file does, check nothing."""
    bundle = project.bundle
    result = _check_bundle(project)
    errors_by_path: dict[str, limits.LimitError] = {}
    for error in {failure.error.limit: failure.error for failure in result.limit_failures}.values():
        errors_by_path |= find_oversized_files(bundle, error)
    file_failures = [LimitFailure(path, error) for path, error in sorted(errors_by_path.items())]
    oversized_paths = {failure.name for failure in file_failures}
    if oversized_paths & {*bundle.global_bases, *bundle.workspace_bases}:
        result = CheckResult()
    elif oversized_paths:
        remaining_files = replace(bundle.exclude_paths(oversized_paths), is_whole_project=False)
        result = _check_bundle(project._replace(bundle=remaining_files, is_complete=False))
    result.limit_failures[:0] = file_failures
    return result


def _check_bundle(discovered: DiscoveredProject) -> CheckResult:
    """Check the workflows and Markdown pages of `discovered`, recording exceeded limits in the result."""
    bundle = discovered.bundle
    result = CheckResult(
        workflow_file_count=len(bundle.workflow_files),
        base_files=bundle.global_bases,
        skipped=dict(bundle.skipped),
        detection_notes=dict(bundle.detection_notes),
        limit_failures=[
            LimitFailure(path, limits.LimitError(limits.BYTES))
            for path, reason in bundle.skipped.items()
            if reason == OVERSIZED_WORKFLOW_REASON
        ],
    )
    project = resolve_bundle(bundle)
    settings = build_finding_settings(bundle, project)
    if project.limit_error:
        result.limit_failures.append(LimitFailure(discovered.name, project.limit_error))
    else:
        _add_file_findings(discovered, project, settings, result)
    if bundle.page_paths:
        _add_page_results(discovered, result)
    result.findings = list(_apply_severities(result.findings, settings))
    return result


def _apply_severities(findings: list[ReportedFinding], settings: FindingSettings) -> Iterator[ReportedFinding]:
    """Yield `findings` with the severities of `settings`, except those that it turns off."""
    for finding in findings:
        problem = finding.problem
        if problem.code in settings.policy.severities:
            finding = finding._replace(problem=settings.apply_severity(problem), can_fail=True, has_set_severity=True)
        if not settings.is_off(problem.code):
            yield finding


def _add_file_findings(
    discovered: DiscoveredProject, project: Project, settings: FindingSettings, result: CheckResult
) -> None:
    """Add to `result` the findings of `project`, which is `discovered` resolved, and those that are waived."""
    # The caller has supplied the files, so a rule's result can reveal nothing to them.
    findings = collect_findings(project, settings, can_read_secrets=True, is_complete=discovered.is_complete)
    config = settings.config
    reporter = FindingReporter(project, project.secrets, Source(config.path, config.text) if config else None)
    result.findings += _iter_findings(project, findings, reporter, is_complete=discovered.is_complete)
    for problem, waiver in findings.waived.items():
        _, masked_lines = reporter.get_source_lines(waiver.span.file)
        result.waived[reporter.build_finding(problem)] = read_waiver_reason(masked_lines[waiver.span.line - 1])
    for rule in settings.policy.rules:
        result.rule_descriptions[rule.id] = project.secrets.mask_message(rule.description).removesuffix(".")


def _iter_findings(
    project: Project, findings: ProjectFindings, reporter: FindingReporter, *, is_complete: bool
) -> Iterator[ReportedFinding]:
    """Yield all `findings` as reported. Unless `is_complete`, other workflows may inherit from the base files."""
    # Whether there is no workflow at all is known only after all projects are checked. Limits are in `limit_failures`.
    omitted_codes = ("no-workflow", LIMIT_CODE)
    problems = [problem for problem in findings.load_problems if problem.code not in omitted_codes or problem.span]
    yield from reporter.iter_load_findings(problems)
    yield from map(reporter.build_finding, findings.policy_problems)
    for rule_finding in findings.rule_findings:
        yield reporter.build_rule_finding(rule_finding, describe_reach(rule_finding))
    base_paths = {project.base, *project.workspace_bases}
    for finding in reporter.iter_lint_findings(findings.lint_findings):
        problem = finding.problem
        needs_all_workflows = (
            problem.code in WHOLE_PROJECT_RULE_IDS and problem.span and problem.span.file in base_paths
        )
        if is_complete or not needs_all_workflows:
            yield finding


def _add_page_results(discovered: DiscoveredProject, result: CheckResult) -> None:
    """Check the pages of `discovered`; add their findings, example count and limit failure to `result`."""
    from daglens.markdown.preview.page_results import check_pages

    markdown_result = check_pages(discovered.bundle, can_read_secrets=True)
    if markdown_result.limit_error:
        result.limit_failures.append(LimitFailure(discovered.name, markdown_result.limit_error))
    pages = markdown_result.pages.values()
    # An example in a page that another includes is in both.
    result.example_count += len({example.snippet.span for page in pages for example in page.checked_examples})
    for page in pages:
        result.findings += page.findings
        result.waived.update(entry for example in page.results for entry in example.waived)


def _build_no_workflow_problem(result: CheckResult) -> Problem:
    if result.base_files:
        hint = "A base file only holds settings that workflows inherit. Pass their directory too."
    elif result.skipped:
        skipped_files = islice(result.skipped.items(), _MAX_LISTED_SKIPPED_FILES)
        hint = " ".join(f"{quote_code(path)}: {reason}." for path, reason in skipped_files)
    else:
        key_lists = (format_list(engine.required_keys, "and") for engine in list_newest_releases())
        hint = f"A workflow has {', or '.join(key_lists)}."
    return Problem("no-workflow", Severity.ERROR, None, "There is no workflow to check here.", hint)
