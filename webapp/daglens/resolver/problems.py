"""Errors and warnings in the user's files as data, and helpers that format their messages."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from . import limits
from .spelling import find_intended_name
from .values import Span, Value

# Fuzzy matching is slow, so only the first problems get a suggestion, from a bounded set of truncated candidates.
_MAX_PROBLEMS_WITH_SUGGESTIONS = 100
_MAX_SUGGESTION_CANDIDATES = 1_000
_MAX_COMPARED_LENGTH = 60
_MIN_SIMILARITY = 0.7

_MAX_QUOTE_INPUT_LENGTH = 200
_MAX_QUOTE_LENGTH = 80


class Severity(StrEnum):
    """How serious a problem is. `ERROR` is reserved for files that the engine rejects at load time."""

    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


class Problem(NamedTuple):
    """One finding at `span`. `code` is its finding id.

    `message` describes it and `hint` says how to fix it. Both are plain text, with code between backticks.
    """

    code: str
    severity: Severity
    span: Span | None
    message: str
    hint: str = ""


class ProblemCollector:
    """Collects problems in the order of reporting, and carries the `Budget` of one call of `resolve_project`."""

    def __init__(self, budget: limits.Budget | None = None) -> None:
        self.budget = budget or limits.Budget()
        self.problems: list[Problem] = []

    def add_error(self, code: str, location: Value | Span | None, message: str, hint: str = "") -> None:
        """Call `add` with `Severity.ERROR`."""
        self.add(code, Severity.ERROR, location, message, hint)

    def add_warning(self, code: str, location: Value | Span | None, message: str, hint: str = "") -> None:
        """Call `add` with `Severity.WARNING`."""
        self.add(code, Severity.WARNING, location, message, hint)

    def add(self, code: str, severity: Severity, location: Value | Span | None, message: str, hint: str = "") -> None:
        """Record a problem and count it against `limits.PROBLEMS`. A `Value` is located by its `error_span`."""
        self.budget.consume(limits.PROBLEMS)
        span = location.error_span if isinstance(location, Value) else location
        self.problems.append(Problem(code, severity, span, message, hint))

    def extend(self, problems: list[Problem]) -> None:
        """Record again the `problems` of a value that many steps or files share.

        The repetitions count against `limits.EFFECTIVE_VALUES`, not `limits.PROBLEMS`.
        """
        if problems:
            self.budget.consume(limits.EFFECTIVE_VALUES, len(problems))
            self.problems += problems

    def create_isolated(self) -> "ProblemCollector":
        """Return an empty collector with the same budget, for problems that are stored separately or discarded."""
        return ProblemCollector(self.budget)

    def suggest(self, word: str, candidates: Iterable[str], fallback: str = "") -> str:
        """Return a "Did you mean" hint with the candidate most similar to `word`, ignoring case.

        Return `fallback` if no candidate is similar, or if too many problems have been reported already.
        """
        if not self._can_suggest:
            return fallback
        candidates_by_normal_form = {
            _normalize_word(candidate): candidate for candidate in islice(candidates, _MAX_SUGGESTION_CANDIDATES)
        }
        matches = get_close_matches(_normalize_word(word), candidates_by_normal_form, n=1, cutoff=_MIN_SIMILARITY)
        if not matches:
            return fallback
        return f"Did you mean {quote_code(candidates_by_normal_form[matches[0]])}?"

    def suggest_name(self, name: str, known_names: Iterable[str], fallback: str = "") -> str:
        """Like `suggest`, but stricter: for keys and actions, where a similar name usually means something else."""
        if not self._can_suggest:
            return fallback
        intended_name = find_intended_name(name, islice(known_names, _MAX_SUGGESTION_CANDIDATES))
        return f"Did you mean {quote_code(intended_name)}?" if intended_name else fallback

    @property
    def _can_suggest(self) -> bool:
        return limits.PROBLEMS.maximum - self.budget.get_remaining(limits.PROBLEMS) <= _MAX_PROBLEMS_WITH_SUGGESTIONS


def _normalize_word(word: str) -> str:
    return word[:_MAX_COMPARED_LENGTH].lower()


def deduplicate_problems(problems: Iterable[Problem]) -> list[Problem]:
    """Return the first occurrence of each problem, in order."""
    return list(dict.fromkeys(problems))


def filter_errors(problems: Iterable[Problem]) -> list[Problem]:
    """Return the problems with `Severity.ERROR`."""
    return [problem for problem in problems if problem.severity is Severity.ERROR]


def quote_code(text: object) -> str:
    """Return `str(text)` between backticks for use in a message: on one line, and truncated with "…" if long."""
    lines = str(text)[:_MAX_QUOTE_INPUT_LENGTH].replace("`", "'").splitlines()
    code = " ".join(lines)
    if not code:
        return '`""`'
    if len(code) > _MAX_QUOTE_LENGTH:
        return f"`{code[: _MAX_QUOTE_LENGTH - 1]}…`"
    return f"`{code}`"


def format_list(words: Collection[object], conjunction: str = "or") -> str:
    """Return `words` quoted and joined, such as "`a`, `b` or `c`". `words` must not be empty."""
    *leading_words, last_word = [quote_code(word) for word in words]
    if not leading_words:
        return last_word
    return f"{', '.join(leading_words)} {conjunction} {last_word}"
