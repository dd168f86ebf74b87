"""Validators for the patterns that Dagu matches values and log lines with: text, `re:` and `num:`."""

import math
import re

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.regex import compile_lazy_pattern, compile_re2_search
from daglens.resolver.validators import report_bad_value
from daglens.resolver.values import Value

REGEX_PREFIX = "re:"
NUMERIC_PREFIX = "num:"

COMPARISON_PATTERN = compile_lazy_pattern(r"num:\s*+(?P<operator>[<>]=?+)(?P<operand>.*)", re.DOTALL)
NUMBER_PATTERN = compile_lazy_pattern(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_WHOLE_REFERENCE_PATTERN = compile_lazy_pattern(r"\$(?:\w++|\{[\w.]++\})", re.ASCII)


def validate_regex_pattern(pattern: Value, collector: ProblemCollector) -> Value:
    """Report a `pattern` that starts with `re:` and is not valid RE2."""
    if pattern.text.startswith(REGEX_PREFIX) and not compile_re2_search(pattern.text.removeprefix(REGEX_PREFIX)):
        hint = "Close every bracket, and use no look-around."
        return report_bad_value(pattern, collector, "is not a regular expression that Go accepts", hint)
    return pattern


def validate_value_pattern(pattern: Value, collector: ProblemCollector) -> Value:
    """Check a `pattern` for a precondition, a repeat condition or a route."""
    if pattern.text.rstrip() == REGEX_PREFIX:
        return report_bad_value(pattern, collector, "has no expression after `re:`", "Write `re:.*` to match anything.")
    if pattern.text.startswith(NUMERIC_PREFIX) and not _is_valid_comparison(pattern.text):
        hint = "Write `>`, `>=`, `<` or `<=`, then a number or one variable. For equality, write only the value."
        return report_bad_value(pattern, collector, "is not a numeric comparison", hint)
    return validate_regex_pattern(pattern, collector)


def validate_log_pattern(pattern: Value, collector: ProblemCollector) -> Value:
    """Check a `pattern` that is searched for in a step's output."""
    if pattern.text.startswith(NUMERIC_PREFIX):
        hint = "Compare numbers in a precondition or a route, or match the text with `re:`."
        return report_bad_value(pattern, collector, "cannot be a numeric comparison", hint)
    return validate_value_pattern(pattern, collector)


def _is_valid_comparison(text: str) -> bool:
    match = COMPARISON_PATTERN.fullmatch(text)
    operand = match["operand"].strip() if match else ""
    if NUMBER_PATTERN.fullmatch(operand):
        return math.isfinite(float(operand))
    return bool(_WHOLE_REFERENCE_PATTERN.fullmatch(operand))
