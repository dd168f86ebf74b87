"""Tells the findings that a change introduces from those that it only moves."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import NamedTuple

from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import Problem
from daglens.resolver.values import Layer, Span


class FindingIdentity(NamedTuple):
    """What identifies a finding across versions. It has no line number.

    `subject` names the step that the finding is written in, if that has a stable name. `line_text` is its source line.
    """

    code: str
    file: str
    subject: str
    line_text: str
    text: str


def identify_finding(problem: Problem, subject: str, lines: Sequence[str]) -> FindingIdentity:
    """Return the identity of `problem`. `lines` are those of its file."""
    span = problem.span
    line_text = lines[span.line - 1].partition(" #")[0].strip(" \t-") if span and span.line <= len(lines) else ""
    return FindingIdentity(problem.code, span.file if span else "", subject, line_text, problem.message + problem.hint)


def describe_subject(span: Span | None, workflow: Workflow, step: Step | None) -> str:
    """Return the key of `step` if `span` is inside it, unless the engine derives that key from its position."""
    if not (span and step and step.origin.span and step.origin.span.contains(span)):
        return ""
    is_named = step.name_origin is not None and step.name_origin.layer is not Layer.ENGINE
    return f"{workflow.id.removeprefix(workflow.file)}/{step.key}" if is_named else ""


def find_new_indexes(
    old_findings: Sequence[FindingIdentity], new_findings: Sequence[FindingIdentity], moved_paths: Collection[str]
) -> set[int]:
    """Return the indexes of the `new_findings` that match none of `old_findings`. Each old one matches once.

    `moved_paths` are the files that only one version has. A finding can move between those.
    """
    key_builders: list[Callable[[FindingIdentity], Hashable]] = [
        lambda finding: finding,
        lambda finding: finding._replace(text=""),  # The message names a position or a count.
        lambda finding: finding._replace(line_text=""),  # The line was reformatted.
        lambda finding: finding._replace(file="") if finding.file in moved_paths else finding,
    ]
    old_indexes, new_indexes = set(range(len(old_findings))), set(range(len(new_findings)))
    for build_key in key_builders:
        old_indexes_by_key = defaultdict(list)
        for index in sorted(old_indexes):
            old_indexes_by_key[build_key(old_findings[index])].append(index)
        for index in sorted(new_indexes):
            if candidates := old_indexes_by_key.get(build_key(new_findings[index])):
                old_indexes.remove(candidates.pop())
                new_indexes.remove(index)
    return new_indexes
