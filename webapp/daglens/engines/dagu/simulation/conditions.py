"""Evaluates patterns, preconditions and routes."""

import math
import operator
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from daglens.resolver.model import Step
from daglens.resolver.problems import quote_code
from daglens.resolver.regex import compile_re2_search
from daglens.resolver.simulation import SIMULATED_TEXT, Reason
from daglens.resolver.values import ABSENT, Fields, Layer, Value

from ..patterns import COMPARISON_PATTERN, NUMBER_PATTERN, REGEX_PREFIX
from .state import Run, Text, quote_title
from .variables import VariableScope, has_command_substitution

_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
#: What matching one line costs of `SIMULATED_TEXT`, besides its length.
_LINE_COST = 50


class NotANumberError(Exception):
    """A `num:` pattern was applied to text that is not a number. The argument is a sentence that says so."""


class Verdict(NamedTuple):
    """Whether a condition is met, or None if only running it would tell. `text` describes the comparison."""

    is_met: bool | None
    text: str = ""


class UnmetPrecondition(NamedTuple):
    """Why a step does not start. `is_error` is true if a precondition could not be evaluated."""

    reason: Reason
    is_error: bool = False


def quote_text(text: str) -> str:
    """Return `text` between backticks, or words for an empty string."""
    return quote_code(text) if text.strip() else "an empty value"


def _match_lines(run: Run, pattern: str, text: str, *, is_whole_line: bool) -> bool:
    """Return whether a line of `text` has a match of a `re:` pattern, or equals or contains a literal one."""
    lines = [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]
    run.simulation.budget.consume(SIMULATED_TEXT, len(text) + _LINE_COST * len(lines))
    if pattern.startswith(REGEX_PREFIX):
        search = compile_re2_search(pattern.removeprefix(REGEX_PREFIX))
        # RE2 cannot encode a lone surrogate.
        return search is not None and any(search(line.encode(errors="replace").decode()) for line in lines)
    return pattern in lines if is_whole_line else any(pattern in line for line in lines)


def match_log(run: Run, patterns: Value, logs: Iterable[str]) -> bool:
    """Return whether one of the list `patterns` is found in one of `logs`."""
    return any(
        _match_lines(run, run.simulation.read_text(pattern).text, log, is_whole_line=False)
        for log in logs
        if log
        for pattern in patterns.items
    )


def match_value(scope: VariableScope, pattern: Text, value: Text) -> bool | None:
    """Return whether `value` matches `pattern`, or None if either is unknown. Raise `NotANumberError`."""
    comparison = COMPARISON_PATTERN.fullmatch(pattern.text) if scope.run.behavior.compares_numbers else None
    if comparison:
        pattern = scope.expand_text(pattern._replace(text=comparison["operand"]))
    scope.run.simulation.add_assumption(value.assumption)
    scope.run.simulation.add_assumption(pattern.assumption)
    if not (value.is_known and pattern.is_known):
        return None
    if comparison:
        return bool(_OPERATORS[comparison["operator"]](_parse_number(value.text), _parse_number(pattern.text)))
    return _match_lines(scope.run, pattern.text, value.text, is_whole_line=True)


def _parse_number(text: str) -> float:
    if not NUMBER_PATTERN.fullmatch(text.strip()) or not math.isfinite(float(text)):
        raise NotANumberError(f"`num:` needs a number, but gets {quote_text(text)}.")
    return float(text)


def evaluate_condition(scope: VariableScope, condition: Value) -> Verdict:
    """Evaluate a precondition, or the condition of a repeat policy. Raise `NotANumberError`."""
    simulation = scope.run.simulation
    subject = condition.fields.get("eval") or condition.get("condition")
    template = simulation.read_text(subject)
    if not condition.get("expected").text or ("eval" in condition.fields and has_command_substitution(template.text)):
        return Verdict(None)
    pattern = simulation.read_text(condition.get("expected"))
    value = scope.expand_text(template)
    is_match = match_value(scope, pattern, value)
    if is_match is None:
        return Verdict(None)
    subject_text = quote_text(value.text)
    if value.text != template.text:
        subject_text = f"{quote_code(template.text)} is {subject_text}, which"
    text = f"{subject_text} {'matches' if is_match else 'does not match'} {quote_text(pattern.text)}"
    if condition.get("negate").data is True:
        return Verdict(not is_match, f"{text}, and `negate` is set")
    return Verdict(is_match, text)


def list_written_preconditions(values: Fields) -> list[Value]:
    """Return the `preconditions` in `values`, without those that the loader adds for routes."""
    return [item for item in values.get("preconditions", ABSENT).items if item.origin.layer is not Layer.ENGINE]


def find_unmet_precondition(
    scope: VariableScope, values: Fields, *, is_command_met: bool, is_late: bool = False
) -> UnmetPrecondition | None:
    """Return an error in the preconditions in `values`, or else the first that is not met, or else None.

    `is_command_met` decides those that cannot be evaluated. If `is_late`, the timeout has passed and they are not met.
    """
    unmet_reasons = []
    for precondition in list_written_preconditions(values):
        try:
            verdict = evaluate_condition(scope, precondition)
        except NotANumberError as error:
            return UnmetPrecondition(Reason(str(error), scope.step, "preconditions", precondition), is_error=True)
        if verdict.is_met is False:
            text = f"A precondition is not met: {verdict.text}."
        elif verdict.is_met:
            continue
        elif is_late:
            text = "A precondition is not met: its command cannot run after the workflow's timeout."
        elif not is_command_met:
            text = "A precondition is not met in this scenario."
        else:
            scope.run.simulation.add_assumption(
                "Preconditions that depend on a command or on an unknown value are met."
            )
            continue
        unmet_reasons.append(Reason(text, scope.step, "preconditions", precondition))
    return UnmetPrecondition(unmet_reasons[0]) if unmet_reasons else None


def evaluate_router_value(scope: VariableScope, router: Step) -> Text:
    """Return the value of `router`: that of the scenario, or else its own with the references of `scope` replaced."""
    _, scenario = scope.run.get_step_scenario(router)
    if scenario.value is not None:
        return Text(scenario.value)
    template = scope.run.simulation.read_text(router.values.get("value", ABSENT))
    return scope.expand_text(template)


def iter_matching_patterns(scope: VariableScope, router: Step, value: Text, patterns: Iterable[str]) -> Iterator[str]:
    """Yield those of the `patterns` of `router` that match `value`. Raise `NotANumberError`.

    An unknown value is assumed to match only the router's first pattern.
    """
    simulation = scope.run.simulation
    first_pattern = next(iter(router.values.get("routes", ABSENT).fields), "")
    for pattern in patterns:
        is_match = match_value(scope, simulation.convert_masked_text(simulation.secrets.mask_text(pattern)), value)
        if is_match is None:
            simulation.add_assumption(f"The value of {quote_title(router)} is unknown, so its first route is taken.")
            is_match = pattern in (first_pattern, "re:.*")
        if is_match:
            yield pattern
