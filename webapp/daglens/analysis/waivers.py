"""Waivers: `# daglens: ignore[ID] reason` comments, which waive the findings with that id on one line."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from daglens.resolver.problems import Problem
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.sources import Source
from daglens.resolver.values import Span

UNUSED_WAIVER_ID = "unused-waiver"

_MARKER = "daglens:"
_WAIVER_PATTERN = compile_lazy_pattern(r"(?<!\S)#[ \t]*daglens:[ \t]*ignore\b(?:[ \t]*\[([^\[\]#]*)\])?")
_MAX_WAIVERS_PER_LINE = 20


class Waiver(NamedTuple):
    """One id in the comment at `span`. `finding_id` is empty if the comment names none.

    `lines` are those that it can apply to, in order of preference.
    """

    finding_id: str
    span: Span
    lines: tuple[int, ...]


def match_waivers(waivers: Iterable[Waiver], problems: Iterable[Problem]) -> tuple[dict[Problem, Waiver], list[Waiver]]:
    """Return the waiver of each of `problems` that has one, and the `waivers` that waive nothing."""
    problems_by_line: defaultdict[tuple[str, str, int], list[Problem]] = defaultdict(list)
    for problem in problems:
        if problem.span:
            problems_by_line[problem.code, problem.span.file, problem.span.line].append(problem)
    waivers_by_key = {}
    unused_waivers = []
    for waiver in waivers:
        keys = ((waiver.finding_id, waiver.span.file, line) for line in waiver.lines)
        if key := next((key for key in keys if key in problems_by_line), None):
            waivers_by_key[key] = waiver
        else:
            unused_waivers.append(waiver)
    waived = {problem: waiver for key, waiver in waivers_by_key.items() for problem in problems_by_line[key]}
    return waived, unused_waivers


def iter_waivers(source: Source) -> Iterator[Waiver]:
    """Yield the waivers in `source`.

    A comment on its own line applies to the next line that is not a comment. One that follows content applies to its
    own line, or else to the next.
    """
    if _MARKER not in source.text:
        return
    lines = source.split_lines()
    string_spans = _index_string_spans(source)
    next_content_line = len(lines) + 1
    for number in range(len(lines), 0, -1):
        line = lines[number - 1]
        is_comment = line.lstrip().startswith("#")
        if _MARKER in line:
            target_lines = (next_content_line,) if is_comment else (number, next_content_line)
            for match in list(_WAIVER_PATTERN.finditer(line))[:_MAX_WAIVERS_PER_LINE]:
                span = Span(source.path, number, match.start() + 1, number, match.start() + 1, number, match.end() + 1)
                if not _is_in_string(match, span, string_spans.get(number, ())):
                    for finding_id in dict.fromkeys(re.findall(r"[^\s,]+", match[1] or "") or [""]):
                        yield Waiver(finding_id, span, target_lines)
        if not is_comment:
            next_content_line = number


def read_waiver_reason(masked_line: str) -> str:
    """Return the text that follows the last waiver in `masked_line`."""
    matches = list(_WAIVER_PATTERN.finditer(masked_line))
    return masked_line[matches[-1].end() :].strip(" \t:-") if matches else ""


def _index_string_spans(source: Source) -> dict[int, list[tuple[Span, frozenset[str]]]]:
    """Return, by line, the span of each string that contains the text of a waiver, with those texts."""
    spans_by_line = defaultdict(list)
    texts_by_span = {value.origin.span: value.text for value in source.iter_scalars() if _MARKER in value.text}
    for span, text in texts_by_span.items():
        if span:
            entry = span, frozenset(match[0] for match in _WAIVER_PATTERN.finditer(text))
            for line in range(span.value_line, span.end_line + 1):
                spans_by_line[line].append(entry)
    return spans_by_line


def _is_in_string(match: re.Match[str], span: Span, strings: Iterable[tuple[Span, frozenset[str]]]) -> bool:
    """Return True if `match`, at `span`, is the content of one of `strings`, such as a comment in a script."""
    return any(match[0] in texts and string_span.contains(span) for string_span, texts in strings)
