"""Problems and lint findings as they are reported: masked, and with an excerpt of their source line."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from daglens.analysis.new_findings import describe_subject
from daglens.analysis.shared_problems import find_shared_problems, is_repeated
from daglens.resolver.problems import Problem, Severity
from daglens.resolver.project import Project
from daglens.resolver.secrets import MASK, Secrets
from daglens.resolver.sources import Source
from daglens.resolver.values import Span

from ..masked import mask_problem

if TYPE_CHECKING:
    from daglens.analysis.lint import LintFinding


class SourceExcerpt(NamedTuple):
    """A masked source line, and the range `start:end` of it to underline."""

    text: str
    start: int
    end: int


class ReportedFinding(NamedTuple):
    """A masked problem. `related_spans` are its other locations, and `snippet` is a fix to paste.

    `reach` counts the workflows or files of a finding that many share. Unless `can_fail`, it never fails a check.
    """

    problem: Problem
    excerpt: SourceExcerpt | None = None
    related_spans: tuple[Span, ...] = ()
    snippet: str = ""
    reach: str = ""
    can_fail: bool = True
    #: The workflow id and the step key, or None, of everything that a finding of a team rule concerns.
    places: tuple[tuple[str, str | None], ...] = ()
    #: Tells equal findings in one file apart, as `describe_subject` returns it.
    subject: str = ""
    #: True if the project sets the severity of its id, which then alone decides whether it fails a check.
    has_set_severity: bool = False

    def is_failure(self, *, strict: bool) -> bool:
        """Return True if the finding fails a check, which is `strict` or not."""
        return self.is_fatal or (strict and self.can_fail)

    @property
    def is_fatal(self) -> bool:
        """True for an error, and for a cycle, which an engine may load and reject only when a run starts."""
        is_cycle = self.problem.code == "cycle" and not self.has_set_severity
        return self.problem.severity is Severity.ERROR or is_cycle

    @property
    def display_severity(self) -> Severity:
        """The problem's severity, raised to an error if it is fatal."""
        return Severity.ERROR if self.is_fatal else self.problem.severity


class FindingReporter:
    """Builds the reported findings of one project, masked by `secrets`. `config_source` is its `daglens.toml`."""

    def __init__(self, project: Project, secrets: Secrets, config_source: Source | None = None) -> None:
        self._config_source = config_source
        self._project = project
        self._secrets = secrets
        self._lines_by_path: dict[str, tuple[list[str], list[str]]] = {}

    def get_source_lines(self, path: str) -> tuple[list[str], list[str]]:
        """Return the raw lines and the masked lines of the file `path`."""
        if path not in self._lines_by_path:
            config = self._config_source
            source = config if config and config.path == path else self._project.sources[path]
            self._lines_by_path[path] = source.split_lines(), self._secrets.mask_source_lines(source)
        return self._lines_by_path[path]

    def build_finding(self, problem: Problem) -> ReportedFinding:
        """Return `problem` masked, with the excerpt of its span."""
        masked = mask_problem(problem, self._secrets)
        excerpt = self._build_excerpt(problem.span) if problem.span else None
        return ReportedFinding(problem._replace(message=masked.masked_message, hint=masked.masked_hint), excerpt)

    def iter_load_findings(self, problems: Sequence[Problem]) -> Iterator[ReportedFinding]:
        """Yield the findings of the project's `problems`. A shared one is yielded once, with its other locations."""
        shared_problems = find_shared_problems(self._project, (), set(problems))
        for problem in problems:
            if problem not in shared_problems:
                yield self.build_finding(problem)
            elif not is_repeated(problem, shared_problems):
                occurrences, reach = shared_problems[problem]
                related_spans = tuple(occurrence.span for occurrence in occurrences[1:] if occurrence.span)
                yield self.build_finding(problem)._replace(related_spans=related_spans, reach=reach)

    def build_rule_finding(self, finding: "LintFinding", reach: str) -> ReportedFinding:
        """Return `finding` of a team rule, with the steps or the workflows that it reaches."""
        span, workflow, step, _ = finding.locations[0]
        return self.build_finding(finding.problem)._replace(
            reach=self._secrets.mask_message(reach),
            places=tuple((place.workflow.id, place.step.key if place.step else None) for place in finding.locations),
            subject=describe_subject(span, workflow, step),
        )

    def iter_lint_findings(self, lint_findings: Sequence["LintFinding"]) -> Iterator[ReportedFinding]:
        """Yield each of `lint_findings` once for each file that has it, or once if it is project-wide."""
        shared_problems = find_shared_problems(self._project, lint_findings)
        for lint_finding in lint_findings:
            code, engine = lint_finding.problem.code, lint_finding.locations[0].workflow.engine
            spans_by_file: defaultdict[str, dict[Span, None]] = defaultdict(dict)
            for location in lint_finding.locations:
                span = location.span or Span.from_position(location.workflow.file)
                spans_by_file["" if code in engine.project_wide_codes else span.file][span] = None
            for first_span, *other_spans in spans_by_file.values():
                problem = lint_finding.problem._replace(span=first_span)
                yield self.build_finding(problem)._replace(
                    related_spans=tuple(other_spans),
                    snippet=lint_finding.snippet,
                    reach=shared_problems[problem].reach if problem in shared_problems else "",
                    can_fail=code not in engine.non_failing_codes,
                )

    def _build_excerpt(self, span: Span) -> SourceExcerpt | None:
        """Return the excerpt of the first line of `span`, or None if that line is blank or past the end of the file."""
        raw_lines, masked_lines = self.get_source_lines(span.file)
        if span.line > len(masked_lines) or not masked_lines[span.line - 1].strip():
            return None
        raw_line, masked_line = raw_lines[span.line - 1].rstrip(), masked_lines[span.line - 1].rstrip()
        raw_end = span.end_column - 1 if span.end_line == span.line else len(raw_line)
        start = _map_to_masked_column(span.column - 1, raw_line, masked_line)
        end = _map_to_masked_column(raw_end, raw_line, masked_line)
        return SourceExcerpt(masked_line, start, max(end, start + 1))


def _map_to_masked_column(column: int, raw_line: str, masked_line: str) -> int:
    """Return the index in `masked_line` of `column` of `raw_line`. A column between two secrets maps to the first."""
    if masked_line.startswith(raw_line[:column]):
        return column
    if masked_line.endswith(raw_line[column:]):
        return len(masked_line) - len(raw_line[column:])
    return masked_line.find(MASK)
