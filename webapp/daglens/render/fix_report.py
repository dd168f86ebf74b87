"""The masked result of fixing a project, and its text format."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from daglens.resolver.explanation import format_count
from daglens.resolver.problems import Problem
from daglens.resolver.text_format import escape_controls
from daglens.resolver.values import Span

NO_CHANGE_TEXT = "No effective change."


class SkippedFix(NamedTuple):
    """A fix of the rule `rule_id` that is not applied. `span` refers to the fixed file, and `reason` is masked."""

    rule_id: str
    span: Span
    reason: str


class FileChange(NamedTuple):
    """One fixed file. `content` is unmasked. The masked texts have LF line endings, and are empty without a preview."""

    content: bytes
    #: The number of applied fixes, by rule id.
    fix_counts: Counter[str]
    old_masked_text: str = ""
    new_masked_text: str = ""


@dataclass
class FixReport:
    """The `changes` by path, base files first, and the `skipped` fixes."""

    changes: dict[str, FileChange] = field(default_factory=dict)
    skipped: list[SkippedFix] = field(default_factory=list)
    #: The styled, masked lines of the effective diff. Empty if there is no effective change.
    effective_diff_lines: list[str] = field(default_factory=list)
    #: An error for each file that was not read, and so not fixed, because it exceeds a limit.
    oversized_file_errors: list[Problem] = field(default_factory=list)

    @property
    def fix_counts(self) -> Counter[str]:
        """The number of applied fixes, by rule id."""
        return sum((change.fix_counts for change in self.changes.values()), Counter())

    def merge(self, other: "FixReport") -> None:
        """Add the result of another project. A base file that both have is listed once."""
        self.changes |= other.changes
        self.skipped = list(dict.fromkeys([*self.skipped, *other.skipped]))
        self.effective_diff_lines += other.effective_diff_lines
        self.oversized_file_errors += other.oversized_file_errors

    def group_skipped(self) -> dict[tuple[str, str], list[Span]]:
        """Return the sorted spans of the skipped fixes, by rule id and reason."""
        spans_by_cause = defaultdict(list)
        for skipped in sorted(self.skipped, key=lambda skipped: skipped.span):
            spans_by_cause[skipped.rule_id, skipped.reason].append(skipped.span)
        return spans_by_cause

    def format_totals(self) -> str:
        """Return a phrase such as "3 fixes in 2 files"."""
        fix_count = self.fix_counts.total()
        return f"{fix_count:,} {'fix' if fix_count == 1 else 'fixes'} in {format_count(len(self.changes), 'file')}"


def iter_report_lines(report: FixReport, *, is_written: bool) -> Iterator[str]:
    """Yield the fixed files, the skipped fixes by reason, the effective diff and a summary."""
    for path, change in report.changes.items():
        counts = ", ".join(f"{rule_id} ({count:,})" for rule_id, count in change.fix_counts.items())
        yield escape_controls(f"{path}: {counts or 'edited by a fix of another file'}")
    for (rule_id, reason), spans in report.group_skipped().items():
        yield escape_controls(f"Skipped {rule_id}: {reason}")
        lines_by_file = defaultdict(list)
        for span in spans:
            lines_by_file[span.file].append(str(span.line))
        yield from (escape_controls(f"  {file}:{', '.join(lines)}") for file, lines in lines_by_file.items())
    if report.effective_diff_lines:
        yield from ("", *report.effective_diff_lines, "")
    sentences = ["Nothing to fix." if not report.skipped else "No fix can be applied."]
    if report.changes:
        sentences = [f"{'Applied' if is_written else 'Would apply'} {report.format_totals()}."]
        if not report.effective_diff_lines:
            sentences.append(NO_CHANGE_TEXT)
    if report.skipped:
        sentences.append(f"{len(report.skipped):,} skipped.")
    yield " ".join(sentences)
