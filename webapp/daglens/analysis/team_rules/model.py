"""A team rule, and the settings of `daglens.toml` that decide which findings a project has."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple

from daglens.resolver.durations import format_worst_case
from daglens.resolver.field_catalog import FieldPath
from daglens.resolver.problems import Problem, Severity, quote_code
from daglens.resolver.text_format import format_scalar
from daglens.resolver.values import ABSENT, Span

#: The finding id of a mistake in a rule or in a severity.
BAD_RULE_ID = "bad-rule"
#: The field that holds the worst-case duration of a step or a workflow, in seconds.
DURATION_FIELD = "worst_case_duration"

Scalar = str | int | float | bool


class RuleTarget(StrEnum):
    """What a rule judges."""

    STEPS = "steps"
    HANDLERS = "handlers"
    WORKFLOWS = "workflows"


class TeamRule(NamedTuple):
    """One valid entry of `[[rules]]`, which is written at `span`.

    With `is_forbidden`, a `pattern` describes the forbidden values. Each of `paths`, `labels` and `step_types` that is
    not empty must have a match.
    """

    id: str
    span: Span
    field: FieldPath
    targets: tuple[RuleTarget, ...] = (RuleTarget.STEPS,)
    is_required: bool = False
    is_forbidden: bool = False
    forbidden_values: tuple[Scalar, ...] = ()
    allowed_values: tuple[Scalar, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    pattern: str | None = None
    paths: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    step_types: tuple[str, ...] = ()
    message: str = ""
    severity: Severity = Severity.ERROR

    @property
    def field_name(self) -> str:
        """The field, with dots between its keys."""
        return ".".join(self.field)

    @property
    def description(self) -> str:
        """A sentence about the rule as a whole: its `message`, or else one that lists its conditions."""
        is_applicable_by_clause = {
            "be set": self.is_required,
            "not be set": self.is_forbidden and self.pattern is None,
            f"be at least {self.format_bound(self.minimum or 0)}": self.minimum is not None,
            f"be at most {self.format_bound(self.maximum or 0)}": self.maximum is not None,
            "have an allowed value": bool(self.allowed_values or self.forbidden_values),
            f"{'not ' if self.is_forbidden else ''}match {quote_code(self.pattern)}": self.pattern is not None,
        }
        clauses = " and ".join(clause for clause, is_applicable in is_applicable_by_clause.items() if is_applicable)
        return self.message or f"On {' and '.join(self.targets)}, {quote_code(self.field_name)} must {clauses}."

    def format_bound(self, bound: float) -> str:
        """Return `bound`, the rule's minimum or maximum, for display."""
        return format_worst_case(bound) if self.field == (DURATION_FIELD,) else format_scalar(ABSENT.with_data(bound))


class TeamPolicy(NamedTuple):
    """The valid `rules`, the severities by finding id, and the `problems` of the entries that are not valid.

    A severity of None turns its id off. `rule_ids` includes the ids of invalid rules.
    """

    rules: Sequence[TeamRule] = ()
    severities: Mapping[str, Severity | None] = MappingProxyType({})
    problems: Sequence[Problem] = ()
    rule_ids: frozenset[str] = frozenset()
