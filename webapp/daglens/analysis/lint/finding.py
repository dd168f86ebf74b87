"""The messages that lint rules yield, and the findings that they are grouped into."""

from typing import NamedTuple

from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import Problem, Severity
from daglens.resolver.values import Span


class FindingLocation(NamedTuple):
    """One occurrence of a finding.

    `key` is the affected key of `step.values`, or of `workflow.values` if `step` is None. It is empty if there is none.
    """

    span: Span | None
    workflow: Workflow
    step: Step | None
    key: str


class LintFinding(NamedTuple):
    """One message with all its `locations`. `problem.span` is the first. `snippet` is text to paste as a fix."""

    problem: Problem
    locations: list[FindingLocation]
    snippet: str = ""


class LintMessage(NamedTuple):
    """The text of a finding. It must not name a location, because equal messages are grouped into one finding."""

    severity: Severity
    message: str
    hint: str
    snippet: str = ""


def build_warning(message: str, hint: str, snippet: str = "") -> LintMessage:
    """Return a message about a setting that is likely to cause harm."""
    return LintMessage(Severity.WARNING, message, hint, snippet)


def build_info(message: str, hint: str, snippet: str = "") -> LintMessage:
    """Return a message about a setting that is harmless, but misleading or redundant."""
    return LintMessage(Severity.INFO, message, hint, snippet)
