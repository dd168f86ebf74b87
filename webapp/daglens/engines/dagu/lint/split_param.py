"""Finds a named parameter whose value Dagu splits at a space."""

from itertools import pairwise

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.problems import quote_code
from daglens.resolver.values import Value


def _check_workflows(context: LintContext) -> LintResults:
    return context.check_root_values(context.workflows, ["params"], _check_params)


def _check_params(key: str, params: Value) -> ValueResults:
    """Yield a warning for each named entry of `params` whose value is split into positional parameters."""
    for entry, next_entry in pairwise(params.items):
        name, _, value_text = entry.text.partition("=")
        is_next_positional = (next_entry.origin.key or "").isdecimal()
        if name.isdecimal() or not is_next_positional or entry.origin.span != next_entry.origin.span:
            continue
        # One string may mix named and positional parameters on purpose. A list item or an open quote means one value.
        has_open_quote = value_text.startswith("'") and not value_text.endswith("'")
        if _is_list_item(entry) or has_open_quote:
            text = f"{quote_code(name)} ends at the first space, and the rest becomes positional parameters."
            yield build_warning(text, "Put the value in double quotes: single quotes do not group words."), entry


def _is_list_item(entry: Value) -> bool:
    """Return True if `entry` is written without a key."""
    span = entry.origin.span
    return span is not None and (span.line, span.column) == (span.value_line, span.value_column)


RULE = LintRule("split-param", "A parameter that is split at a space", _check_workflows)
