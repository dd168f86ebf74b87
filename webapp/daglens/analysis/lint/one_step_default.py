"""Finds a default that only one step inherits, and that would be clearer on that step."""

from collections.abc import Callable
from functools import partial

from daglens.resolver.lint_rules import LintRule
from daglens.resolver.problems import quote_code
from daglens.resolver.values import Layer

from ..usage import USAGE_KIND_DEFAULT, DefinitionUsage, UsageSite
from .context import LintContext, LintResults
from .finding import FindingLocation, build_info

#: Given a step and the key of a default, returns True if the default can be moved to that step.
MovePredicate = Callable[[UsageSite, str], bool]


def build_rule(can_move_default: MovePredicate) -> LintRule[LintContext]:
    """Return the rule for an engine. It reports only the defaults that `can_move_default` accepts."""
    description = "A default that only one step inherits"
    return LintRule("one-step-default", description, partial(_check_defaults, can_move_default))


def _check_defaults(can_move_default: MovePredicate, context: LintContext) -> LintResults:
    """Report each unanchored default that only one step inherits, if `can_move_default` accepts it."""
    for usage in context.usages:
        if not _is_one_step_default(usage):
            continue
        site = usage.inherited_by[0]
        if can_move_default(site, usage.name) and not context.is_anchored(usage.value):
            message = build_info(
                f"The default {quote_code(usage.name)} is inherited by only one step.",
                f"Move it to {quote_code(site.step.name)}.",
            )
            yield message, FindingLocation(usage.value.error_span, site.workflow, site.step, usage.name)


def _is_one_step_default(usage: DefinitionUsage) -> bool:
    """Return True for a workflow's own non-empty default that exactly one of its several steps inherits in full."""
    if usage.kind != USAGE_KIND_DEFAULT or usage.value.origin.layer is not Layer.DEFAULTS:
        return False
    if len(usage.inherited_by) != 1 or not usage.value.data:
        return False
    site = usage.inherited_by[0]
    if len(site.workflow.steps_by_key) == 1 or site in usage.overridden_by:
        return False
    # If a base file has the same default, removing this one would expose it to the other steps.
    definition_count = sum(default.key == usage.name for default in site.workflow.defaults)
    return definition_count <= 1
