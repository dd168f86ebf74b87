"""The one rule that decides whether a file is a workflow: the evidence of its content, its path and its neighbours."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from daglens.resolver.engine import Engine
from daglens.resolver.evidence import ACCEPTED_SCORE, VALID_SCORE, ContentEvidence, PathEvidence
from daglens.resolver.problems import format_list
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.sources import Source

from .registry import list_newest_releases

UNRELATED_YAML_REASON = "YAML that is not a workflow"
UNRELATED_JSON_REASON = "JSON that is not a workflow"
EMPTY_FILE_REASON = "An empty file"
BASE_CANDIDATE_REASON = "Settings with no steps, not used as a base file"

#: A skipped file that scores at least this is similar enough to a workflow for the user to overrule the decision.
_MIN_PLAUSIBLE_SCORE = -3
_MAX_NAMED_KEYS = 3
#: A reason names only keys that are plain words, because the content of a skipped file is never masked.
_PLAIN_KEY_PATTERN = compile_lazy_pattern(r"[A-Za-z][a-z_-]{0,20}(?:[A-Z][a-z]{1,12}){0,3}")
_CONTENT_PATTERN = compile_lazy_pattern(r"^[ \t]*+(?!#|---|\.\.\.)\S", re.MULTILINE)


class FileAssessment(NamedTuple):
    """The evidence of one file by itself, for the engine that it most resembles."""

    content: ContentEvidence
    path: PathEvidence
    is_empty: bool

    @property
    def score(self) -> int:
        """The score of the content and the path together."""
        return self.content.score + self.path.score

    @property
    def is_certain_workflow(self) -> bool:
        """True if the file is a workflow whatever its neighbours are."""
        return min(self.content.score, self.score) > ACCEPTED_SCORE

    @property
    def is_plausible(self) -> bool:
        """True if the user may well mean the file as a workflow or a base file, even if it is skipped."""
        return self.is_empty or self.content.is_base_candidate or self.content.score >= _MIN_PLAUSIBLE_SCORE


class FileVerdict(NamedTuple):
    """Whether a file is a workflow. `reason` says why not, or why an ambiguous file is one. Otherwise it is empty."""

    is_workflow: bool
    reason: str = ""


def assess_file(source: Source, engine: Engine) -> FileAssessment:
    """Return the assessment of `source`, whose path should include its directories. `engine` is the chosen release."""
    best_engine, best_evidence = engine, engine.assess_content(source)
    is_base_candidate = best_evidence.is_base_candidate
    for other_engine in list_newest_releases():
        if other_engine.family != engine.family and best_evidence.score < VALID_SCORE:
            evidence = other_engine.assess_content(source)
            is_base_candidate |= evidence.is_base_candidate
            if evidence.score > best_evidence.score:
                best_engine, best_evidence = other_engine, evidence
    return FileAssessment(
        best_evidence._replace(is_base_candidate=is_base_candidate),
        best_engine.assess_path(source.path),
        is_empty=not _CONTENT_PATTERN.search(source.text),
    )


def classify_files(assessments: Mapping[str, FileAssessment]) -> dict[str, FileVerdict]:
    """Return the verdict on each of `assessments`, by path. The files in one directory are each other's neighbours."""
    workflow_directories = {
        posixpath.dirname(path) for path, assessment in assessments.items() if assessment.is_certain_workflow
    }
    foreign_counts = Counter(
        posixpath.dirname(path) for path, assessment in assessments.items() if _has_foreign_steps(assessment)
    )
    verdicts = {}
    for path, assessment in assessments.items():
        directory = posixpath.dirname(path)
        neighbour_score = 0
        if directory in workflow_directories:
            neighbour_score = 1
        elif foreign_counts[directory]:
            neighbour_score = -1
        if assessment.score + neighbour_score >= ACCEPTED_SCORE:
            verdicts[path] = FileVerdict(True, _explain_acceptance(assessment, neighbour_score))
        else:
            verdicts[path] = FileVerdict(False, _explain_rejection(path, assessment))
    return verdicts


def _has_foreign_steps(assessment: FileAssessment) -> bool:
    return assessment.content.has_steps and assessment.score < 0


def _explain_acceptance(assessment: FileAssessment, neighbour_score: int) -> str:
    if assessment.is_certain_workflow:
        return ""
    if neighbour_score > 0:
        return "It could be another tool's file, but it is beside other workflows"
    if assessment.path.score > 0:
        return "It could be another tool's file, but it is in a directory for workflows"
    return "It could be another tool's file, but most of its keys are a workflow's"


def _explain_rejection(path: str, assessment: FileAssessment) -> str:
    content = assessment.content
    if assessment.path.reason:
        return assessment.path.reason
    if assessment.is_empty:
        return EMPTY_FILE_REASON
    if path.lower().endswith(".json"):
        return UNRELATED_JSON_REASON
    if content.is_base_candidate:
        return BASE_CANDIDATE_REASON
    named_keys = [key for key in content.foreign_keys if _PLAIN_KEY_PATTERN.fullmatch(key)][:_MAX_NAMED_KEYS]
    if content.has_steps and named_keys:
        return f"Another tool's steps, with {format_list(named_keys, 'and')}"
    return UNRELATED_YAML_REASON
