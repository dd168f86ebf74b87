"""The result of checking one or more projects."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from daglens.resolver.limits import LimitError
from daglens.resolver.values import Span

from .findings import ReportedFinding


class LimitFailure(NamedTuple):
    """A file or project that was not checked because it exceeds a limit."""

    name: str
    error: LimitError

    def __str__(self) -> str:
        return f"{self.name}: {self.error}"


@dataclass
class CheckResult:
    """The masked findings of a check, and its scope. `skipped` gives the reason for each file that was not read."""

    findings: list[ReportedFinding] = field(default_factory=list)
    workflow_file_count: int = 0
    example_count: int = 0
    base_files: list[str] = field(default_factory=list)
    has_project_without_base: bool = False
    skipped: dict[str, str] = field(default_factory=dict)
    #: Why each file that could be another tool's was checked as a workflow, by path.
    detection_notes: dict[str, str] = field(default_factory=dict)
    limit_failures: list[LimitFailure] = field(default_factory=list)
    #: The masked reason of each finding that a comment waives.
    waived: dict[ReportedFinding, str] = field(default_factory=dict)
    #: The number of findings that are omitted because an earlier revision has them too.
    old_finding_count: int = 0
    #: What each team rule asks for, by id.
    rule_descriptions: dict[str, str] = field(default_factory=dict)

    def has_failures(self, *, strict: bool = False) -> bool:
        """Return True if a finding is fatal, or with `strict` if any finding can fail."""
        return any(finding.is_failure(strict=strict) for finding in self.findings)

    def is_ok(self, *, strict: bool = False) -> bool:
        """Return True if everything was checked and nothing fails, which is when `daglens check` exits with 0."""
        return not (self.limit_failures or self.has_failures(strict=strict))

    def merge(self, other: "CheckResult") -> None:
        """Add `other`, the result of one project, to this result."""
        self.findings += other.findings
        self.workflow_file_count += other.workflow_file_count
        self.example_count += other.example_count
        self.base_files += [path for path in other.base_files if path not in self.base_files]
        if (other.workflow_file_count or other.example_count) and not other.base_files:
            self.has_project_without_base = True
        self.skipped |= other.skipped
        self.detection_notes |= other.detection_notes
        self.limit_failures += other.limit_failures
        self.waived |= other.waived
        self.rule_descriptions |= other.rule_descriptions

    def to_json(self, *, strict: bool = False) -> dict[str, Any]:
        """Return the data that `daglens check --format json` prints. The keys after `skipped` are never empty."""
        waived = [
            {**_serialize_finding(finding, strict), "fails": False, "reason": reason}
            for finding, reason in self.waived.items()
        ]
        optional_entries = {"waived": waived, "preexisting": self.old_finding_count}
        return {
            "ok": self.is_ok(strict=strict),
            "files": self.workflow_file_count,
            "examples": self.example_count,
            "bases": self.base_files,
            "problems": [_serialize_finding(finding, strict) for finding in self.findings],
            "refusals": [str(failure) for failure in self.limit_failures],
            "skipped": self.skipped,
            **{key: value for key, value in optional_entries.items() if value},
        }


def _serialize_finding(finding: ReportedFinding, strict: bool) -> dict[str, Any]:
    """Serialize `finding` for a check that is `strict` or not."""
    problem = finding.problem
    places = [{"workflow": workflow_id, "step": step_key} for workflow_id, step_key in finding.places]
    return {
        "severity": problem.severity,
        "code": problem.code,
        "message": problem.message,
        "hint": problem.hint,
        **(_serialize_span(problem.span) if problem.span else {}),
        "fails": finding.is_failure(strict=strict),
        "source": finding.excerpt.text if finding.excerpt else None,
        "also": [_serialize_span(span) for span in finding.related_spans],
        "snippet": finding.snippet,
        **({"places": places} if places else {}),
    }


def _serialize_span(span: Span) -> dict[str, Any]:
    return {"file": span.file, "line": span.line, "column": span.column}
