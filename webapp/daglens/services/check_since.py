"""`daglens check --since`: the findings that a git revision does not have."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from daglens.analysis.new_findings import FindingIdentity, find_new_indexes, identify_finding
from daglens.analysis.team_rules.model import BAD_RULE_ID
from daglens.inputs.discovery import DiscoveredProject
from daglens.inputs.file_filter import decode_source
from daglens.inputs.filesystem import FileSystemSource
from daglens.inputs.git import load_git_revision
from daglens.render.check.findings import ReportedFinding
from daglens.render.check.result import CheckResult
from daglens.resolver.values import Span

from .jobs import run_job


def read_old_project(project: DiscoveredProject, revision: str, source: FileSystemSource) -> DiscoveredProject:
    """Return `project` with its files as of `revision` and its present rules. Raise `InputError` or `LimitError`.

    The present rules apply, so the commit that adds a rule does not fail on the files that it leaves alone.
    """
    git_revision = load_git_revision(revision, Path(project.name))
    root = source.root_directory.resolve()
    names_by_path = {os.path.normpath(root / name): name for name in project.bundle.files}

    def rename(name: str) -> str:
        path = os.path.normpath(git_revision.repository_root / name)
        return names_by_path.get(path) or Path(os.path.relpath(path, root)).as_posix()

    old_bundle = git_revision.read(source.base, source.engine, run_job).rename_paths(rename)
    if not project.is_complete:
        old_bundle = old_bundle.exclude_paths({*old_bundle.workflow_files} - project.bundle.files.keys())
    return project._replace(
        bundle=replace(old_bundle, config=project.bundle.config, suppressed_ids=project.bundle.suppressed_ids)
    )


def remove_old_findings(
    result: CheckResult,
    projects: Sequence[DiscoveredProject],
    old_result: CheckResult,
    old_projects: Sequence[DiscoveredProject],
) -> None:
    """Remove from `result` the findings that `old_result` has too, and count them. A mistake in a rule stays."""
    files, old_files = _merge_files(projects), _merge_files(old_projects)
    old_identities = [identity for _, _, identity in _iter_occurrences(old_result.findings, old_files)]
    occurrences = list(_iter_occurrences(result.findings, files))
    identities = [identity for _, _, identity in occurrences]
    new_indexes = find_new_indexes(old_identities, identities, files.keys() ^ old_files.keys())
    new_spans_by_finding: dict[ReportedFinding, list[Span | None]] = {}
    for index, (finding, span, _) in enumerate(occurrences):
        if index in new_indexes or span is None or finding.problem.code == BAD_RULE_ID:
            new_spans_by_finding.setdefault(finding, []).append(span)
    result.old_finding_count = len(result.findings) - len(new_spans_by_finding)
    result.findings = [_restrict_finding(finding, spans) for finding, spans in new_spans_by_finding.items()]


def _merge_files(projects: Sequence[DiscoveredProject]) -> dict[str, bytes]:
    return {path: data for project in projects for path, data in project.bundle.files.items()}


def _iter_occurrences(
    findings: Sequence[ReportedFinding], files: dict[str, bytes]
) -> Iterator[tuple[ReportedFinding, Span | None, FindingIdentity]]:
    """Yield each location of each of `findings`, with its identity."""
    get_lines = cache(lambda path: decode_source(path, files.get(path, b"")).split_lines())
    for finding in findings:
        for span in (finding.problem.span, *finding.related_spans):
            lines = get_lines(span.file) if span else []
            yield finding, span, identify_finding(finding.problem._replace(span=span), finding.subject, lines)


def _restrict_finding(finding: ReportedFinding, spans: list[Span | None]) -> ReportedFinding:
    """Return `finding` with only the locations `spans`."""
    first_span, *other_spans = spans
    if len(other_spans) == len(finding.related_spans):
        return finding
    return finding._replace(
        problem=finding.problem._replace(span=first_span),
        excerpt=finding.excerpt if first_span == finding.problem.span else None,
        related_spans=tuple(filter(None, other_spans)),
        reach="",
    )
