"""A check's result for CI systems: GitHub Actions annotations and SARIF."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from daglens.engines.finding_ids import get_finding_descriptions
from daglens.resolver.explanation import format_count
from daglens.resolver.problems import Severity
from daglens.resolver.text_format import escape_controls
from daglens.resolver.values import Span

from .findings import ReportedFinding
from .result import CheckResult
from .text import format_check_summary

#: Maps a file name in a finding to its path relative to the root of its repository.
RepositoryPathMapper = Callable[[str], str]

_GITHUB_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_GITHUB_PROPERTY_ESCAPES = _GITHUB_MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})
#: GitHub shows this many annotations of each level for one step, and drops the others without notice.
_MAX_ANNOTATIONS_PER_LEVEL = 10
#: GitHub's code scanning rejects a run with more results.
_MAX_SARIF_RESULTS = 25_000
_MAX_SARIF_DESCRIPTION_LENGTH = 1_024
_RANK_BY_SEVERITY = {Severity.ERROR: 0, Severity.WARNING: 1, Severity.INFO: 2}
_SARIF_SCHEMA_URL = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def format_github_annotations(result: CheckResult, map_path: RepositoryPathMapper, *, strict: bool) -> str:
    """Return a workflow command for each finding that GitHub can show, most severe first, then the summary line.

    The other findings are plain log lines, which one annotation counts.
    """
    commands = [
        f"::error title=DAG Lens::{escape_controls(str(failure)).translate(_GITHUB_MESSAGE_ESCAPES)}"
        for failure in result.limit_failures
    ]
    counts = Counter({Severity.ERROR: len(commands)})
    log_lines = []
    for finding in _sort_by_severity(result.findings):
        severity = finding.display_severity
        counts[severity] += 1
        # The annotation that counts the log lines is a notice too.
        if counts[severity] + (severity is Severity.INFO) <= _MAX_ANNOTATIONS_PER_LEVEL:
            commands.append(_format_annotation(finding, map_path))
        else:
            log_lines.append(_format_log_line(finding, map_path))
    if log_lines:
        omitted = format_count(len(log_lines), "more finding")
        commands.append(f"::notice title=DAG Lens::{omitted} did not fit in the annotations. See this step's log.")
    return "\n".join([*commands, *log_lines, format_check_summary(result, strict=strict)])


def format_sarif(result: CheckResult, map_path: RepositoryPathMapper) -> str:
    """Return `result` as a SARIF 2.1.0 log."""
    from importlib.metadata import version

    rule_ids = sorted({finding.problem.code for finding in result.findings})
    descriptions = get_finding_descriptions() | result.rule_descriptions
    rules = [_build_sarif_rule(rule_id, descriptions[rule_id]) for rule_id in rule_ids]
    notifications = [{"level": "error", "message": {"text": str(failure)}} for failure in result.limit_failures]
    if (omitted_count := len(result.findings) - _MAX_SARIF_RESULTS) > 0:
        message = f"{format_count(omitted_count, 'more finding')} did not fit in the log."
        notifications.append({"level": "warning", "message": {"text": message}})
    run = {
        "tool": {"driver": {"name": "DAG Lens", "version": version("daglens"), "rules": rules}},
        "invocations": [
            {"executionSuccessful": not result.limit_failures, "toolExecutionNotifications": notifications}
        ],
        "columnKind": "unicodeCodePoints",
        "results": list(_iter_sarif_results(result, rule_ids, map_path)),
    }
    return json.dumps({"$schema": _SARIF_SCHEMA_URL, "version": "2.1.0", "runs": [run]}, indent=2)


def _sort_by_severity(findings: list[ReportedFinding]) -> list[ReportedFinding]:
    """Return `findings` by descending severity. Within one, team rules come last, and so do repeats of an id."""
    counts: Counter[str] = Counter()
    ranks = []
    for finding in findings:
        is_repeat = counts[finding.problem.code] > 0
        ranks.append((_RANK_BY_SEVERITY[finding.display_severity], bool(finding.places), is_repeat))
        counts[finding.problem.code] += 1
    return [findings[index] for index in sorted(range(len(findings)), key=ranks.__getitem__)]


def _format_log_line(finding: ReportedFinding, map_path: RepositoryPathMapper) -> str:
    """Format `finding` as one line that is not a workflow command. A runner also accepts `##[name]` within a line."""
    problem = finding.problem
    location = f"{map_path(problem.span.file)}:{problem.span.line}: " if problem.span else ""
    text = f"{_get_level(finding, info_level='notice')}: {location}{problem.message} [{problem.code}]"
    return " ".join(escape_controls(text).splitlines()).replace("##[", "## [")


def _format_annotation(finding: ReportedFinding, map_path: RepositoryPathMapper) -> str:
    """Format `finding` as a GitHub Actions workflow command, with its location if it has a span."""
    span = finding.problem.span
    properties = {"file": map_path(span.file), **_build_annotation_range(span)} if span else {}
    properties["title"] = f"DAG Lens: {finding.problem.code}"
    property_list = ",".join(
        f"{name}={escape_controls(str(value)).translate(_GITHUB_PROPERTY_ESCAPES)}"
        for name, value in properties.items()
    )
    message = _format_message(finding).translate(_GITHUB_MESSAGE_ESCAPES)
    return f"::{_get_level(finding, info_level='notice')} {property_list}::{message}"


def _build_sarif_rule(rule_id: str, description: str) -> dict[str, Any]:
    sentence = f"{description}."[:_MAX_SARIF_DESCRIPTION_LENGTH]
    instruction = f"To waive a finding, write `# daglens: ignore[{rule_id}] reason` on its line or the line above."
    return {
        "id": rule_id,
        "shortDescription": {"text": sentence},
        "fullDescription": {"text": sentence},
        "help": {"text": f"{sentence} {instruction}"},
    }


def _iter_sarif_results(
    result: CheckResult, rule_ids: list[str], map_path: RepositoryPathMapper
) -> Iterator[dict[str, Any]]:
    """Yield the SARIF results. Each has a location, and a fingerprint that does not depend on its line number."""
    findings = result.findings
    if len(findings) > _MAX_SARIF_RESULTS:
        findings = _sort_by_severity(findings)[:_MAX_SARIF_RESULTS]
    default_span = Span.from_position(next(iter([*result.base_files, *result.skipped]), "."))
    counts: Counter[str] = Counter()
    for finding in findings:
        span = finding.problem.span or default_span
        source_line = finding.excerpt.text.strip() if finding.excerpt else ""
        identity = json.dumps([finding.problem.code, map_path(span.file), source_line])
        digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
        counts[digest] += 1
        fingerprints = {"primaryLocationLineHash": f"{digest}:{counts[digest]}"}
        yield {**_build_sarif_result(finding, span, rule_ids, map_path), "partialFingerprints": fingerprints}


def _build_sarif_result(
    finding: ReportedFinding, primary_span: Span, rule_ids: list[str], map_path: RepositoryPathMapper
) -> dict[str, Any]:
    problem = finding.problem
    return {
        "ruleId": problem.code,
        "ruleIndex": rule_ids.index(problem.code),
        "level": _get_level(finding, info_level="note"),
        # Square brackets are link syntax in a SARIF message.
        "message": {"text": _format_message(finding).replace("[", "\\[").replace("]", "\\]")},
        "locations": [_build_sarif_location(primary_span, map_path)],
        "relatedLocations": [
            {"id": number, **_build_sarif_location(span, map_path)}
            for number, span in enumerate(finding.related_spans, 1)
        ],
    }


def _build_sarif_location(span: Span, map_path: RepositoryPathMapper) -> dict[str, Any]:
    artifact = {"uri": quote(map_path(span.file)), "uriBaseId": "%SRCROOT%"}
    end_line, end_column = max((span.end_line, span.end_column), (span.line, span.column + 1))
    region = {"startLine": span.line, "startColumn": span.column, "endLine": end_line, "endColumn": end_column}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def _build_annotation_range(span: Span) -> dict[str, Any]:
    """Return the start of `span`, and its end column if it is a non-empty range on one line."""
    properties = {"line": span.line, "col": span.column}
    if span.end_line == span.line and span.end_column > span.column:
        properties["endColumn"] = span.end_column
    return properties


def _format_message(finding: ReportedFinding) -> str:
    reach = f"{finding.reach}." if finding.reach else ""
    parts = finding.problem.message, reach, finding.problem.hint, finding.snippet.rstrip()
    return escape_controls("\n".join(part for part in parts if part))


def _get_level(finding: ReportedFinding, info_level: str) -> str:
    return info_level if finding.display_severity is Severity.INFO else finding.display_severity
