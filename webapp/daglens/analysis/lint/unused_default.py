"""Finds a default that no step inherits."""

from collections.abc import Callable
from functools import partial

from daglens.resolver.lint_rules import LintRule
from daglens.resolver.problems import quote_code

from ..usage import USAGE_KIND_DEFAULT, DefinitionUsage
from .context import LintContext, LintResults, is_defined_in_base
from .finding import FindingLocation, LintMessage, build_info

RULE_ID = "unused-default"

UsagePredicate = Callable[[DefinitionUsage], bool]


def build_rule(is_exempt: UsagePredicate = lambda usage: False) -> LintRule[LintContext]:
    """Return the rule for an engine. It does not report the defaults that `is_exempt` accepts."""
    return LintRule(RULE_ID, "A default that no step inherits", partial(_check_defaults, is_exempt))


def _check_defaults(is_exempt: UsagePredicate, context: LintContext) -> LintResults:
    """Report each non-empty default that no step inherits, unless `is_exempt` accepts it."""
    for usage in context.usages:
        if usage.kind != USAGE_KIND_DEFAULT or usage.inherited_by:
            continue
        # An empty default has an effect without being inherited: it cancels the base file's.
        if usage.value.data and not is_exempt(usage):
            yield _build_message(usage), FindingLocation(usage.value.error_span, usage.workflow, None, "")


def _build_message(usage: DefinitionUsage) -> LintMessage:
    reason = "every step that it applies to overrides it" if usage.overridden_by else "it applies to none of them"
    predicate = f"inherits the default {quote_code(usage.name)}: {reason}."
    if is_defined_in_base(usage):
        hint = "Remove it, unless other workflows use this base file."
        return build_info(f"No step in these files {predicate}", hint)
    return build_info(f"No step {predicate}", "Remove it.")
