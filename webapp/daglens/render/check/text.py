"""A check's result as text for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from click import style

from daglens.inputs.file_filter import EXCLUDED_REASON, SKIP_RULES, is_markdown_path
from daglens.inputs.selection import FORCED_FILE_NOTE
from daglens.resolver.explanation import format_count
from daglens.resolver.text_format import escape_controls
from daglens.resolver.values import Span

from .findings import ReportedFinding, SourceExcerpt
from .result import CheckResult

_SEVERITY_COLORS = {"error": "red", "warning": "yellow", "info": "cyan"}
#: The noun by which the summary counts each kind of finding, in order.
_SUMMARY_NOUNS = {"error": "error", "cycle": "cycle", "warning": "warning", "info": "note"}
_UNLISTED_SKIP_REASONS = {EXCLUDED_REASON, *(rule.reason for rule in SKIP_RULES)}
_MAX_EXCERPT_LENGTH = 120
_MAX_LISTED_NAMES = 8


def format_check_text(result: CheckResult, *, strict: bool) -> str:
    """Return each finding and a summary, with ANSI colours, which `click.echo` removes outside a terminal."""
    blocks = ["\n".join(_format_finding_lines(finding)) for finding in result.findings]
    if any(_is_broken_example(finding) for finding in result.findings):
        blocks.append(style("To leave a code block unchecked, put `<!-- daglens: skip -->` above it.", dim=True))
    if detection_lines := list(_format_detection_lines(result)):
        blocks.append(style("\n".join(detection_lines), dim=True))
    color = "green" if result.is_ok(strict=strict) else "red"
    return "\n\n".join([*blocks, style(format_check_summary(result, strict=strict), fg=color, bold=True)])


def format_check_summary(result: CheckResult, *, strict: bool) -> str:
    """Return one line with the scope of the check and the number of findings of each kind."""
    counts = Counter(
        "cycle" if finding.problem.code == "cycle" and finding.is_fatal else finding.problem.severity
        for finding in result.findings
    )
    totals = ", ".join(format_count(counts[kind], noun) for kind, noun in _SUMMARY_NOUNS.items() if counts[kind])
    if result.limit_failures:
        return f"Not all files could be checked. Found {totals}." if totals else "Not all files could be checked."
    no_problems = "no new problems" if result.old_finding_count else "no problems"
    summary = f"Checked {_describe_scope(result)}: {totals or no_problems}."
    if result.has_failures(strict=True) and not result.has_failures(strict=False):
        summary += " That fails with --strict." if strict else " Only --strict fails on these."
    omitted_counts = {"waived finding": len(result.waived), "older finding": result.old_finding_count}
    if omitted := [format_count(count, noun) for noun, count in omitted_counts.items() if count]:
        summary += f" Not shown: {' and '.join(omitted)}."
    return summary


def _format_detection_lines(result: CheckResult) -> Iterator[str]:
    """Yield what was decided about the files that only their content could tell from a workflow."""
    paths_by_reason = defaultdict(list)
    for path, reason in result.skipped.items():
        if reason not in _UNLISTED_SKIP_REASONS:
            paths_by_reason[reason].append(_escape_line(path))
    for reason, paths in islice(paths_by_reason.items(), _MAX_LISTED_NAMES):
        yield f"Skipped {_format_names(paths)}: {reason}."
    if len(paths_by_reason) > _MAX_LISTED_NAMES:
        yield "`--format json` lists the other skipped files."
    paths_with_findings = {finding.problem.span.file for finding in result.findings if finding.problem.span}
    for path, note in result.detection_notes.items():
        if path in paths_with_findings and note != FORCED_FILE_NOTE:
            yield f"Checked {_escape_line(path)} as a workflow. {note}. To skip it, use `exclude` in daglens.toml."


def _is_broken_example(finding: ReportedFinding) -> bool:
    span = finding.problem.span
    return finding.is_fatal and span is not None and is_markdown_path(span.file)


def _describe_scope(result: CheckResult) -> str:
    """Describe what `result` covers: the workflow file and example counts, and the base files."""
    counts = {"workflow file": result.workflow_file_count, "example": result.example_count}
    scope = " and ".join(format_count(count, noun) for noun, count in counts.items() if count) or "no workflow"
    if not result.base_files:
        return scope
    if len(result.base_files) == 1:
        bases = f"the base file {_escape_line(result.base_files[0])}"
    else:
        bases = format_count(len(result.base_files), "base file")
    return f"{scope}, some with {bases}" if result.has_project_without_base else f"{scope} with {bases}"


def _format_finding_lines(finding: ReportedFinding) -> Iterator[str]:
    """Yield the heading of `finding`, its underlined excerpt, its notes and its snippet."""
    problem = finding.problem
    color = _SEVERITY_COLORS[finding.display_severity]
    location = f"{style(_format_location(problem.span), bold=True)}: " if problem.span else ""
    code = style(f"[{problem.code}]", dim=True)
    yield f"{location}{style(problem.severity, fg=color, bold=True)}: {_escape_line(problem.message)} {code}"
    line_number = f"{problem.span.line if problem.span else '':>4}"
    gutter = " " * len(line_number)
    if finding.excerpt:
        prefix, underlined, suffix = _split_excerpt(finding.excerpt)
        underline = " " * _measure_width(prefix) + style("^" * max(_measure_width(underlined), 1), fg=color)
        yield f"{style(f'{line_number} |', dim=True)} {prefix}{underlined}{suffix}"
        yield f"{style(f'{gutter} |', dim=True)} {underline}"
    for note in (_describe_other_locations(finding), _escape_line(problem.hint)):
        if note:
            yield f"{style(f'{gutter} =', dim=True)} {note}"
    for line in finding.snippet.splitlines():
        yield f"{gutter}     {style(escape_controls(line), fg='green')}"


def _format_location(span: Span) -> str:
    return f"{_escape_line(span.file)}:{span.line}:{span.column}"


def _describe_other_locations(finding: ReportedFinding) -> str:
    """Return the reach of `finding` with its files if it has several, or with its other lines. It may be empty."""
    spans = [span for span in (finding.problem.span, *finding.related_spans) if span]
    files = list(dict.fromkeys(_escape_line(span.file) for span in spans))
    if len(files) > 1:
        return f"{finding.reach}: {_format_names(files)}."
    sentences = [f"{_escape_line(finding.reach)}."] if finding.reach else []
    if line_numbers := list(dict.fromkeys(str(span.line) for span in finding.related_spans)):
        sentences.append(f"Also on {'line' if len(line_numbers) == 1 else 'lines'} {_format_names(line_numbers)}.")
    return " ".join(sentences)


def _format_names(names: list[str]) -> str:
    """Return the first few of `names`, and the number of the others."""
    listing = ", ".join(names[:_MAX_LISTED_NAMES])
    omitted_count = len(names) - _MAX_LISTED_NAMES
    return f"{listing} and {omitted_count:,} more" if omitted_count > 0 else listing


def _split_excerpt(excerpt: SourceExcerpt) -> tuple[str, str, str]:
    """Return the text before, inside and after the underlined range. A long line is cut to a window around it."""
    text, start, end = excerpt
    window_start = max(start - _MAX_EXCERPT_LENGTH // 3, 0) if end > _MAX_EXCERPT_LENGTH else 0
    window_end = window_start + _MAX_EXCERPT_LENGTH
    prefix = _escape_line(text[window_start:start])
    suffix = _escape_line(text[end:window_end])
    if window_start > 0:
        prefix = "…" + prefix
    if window_end < len(text):
        suffix += "…"
    return prefix, _escape_line(text[start : min(end, window_end)]), suffix


def _escape_line(text: str) -> str:
    return escape_controls(text).replace("\n", "␊").replace("\t", " ")


def _measure_width(text: str) -> int:
    """Return the number of terminal cells that `text` occupies."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
