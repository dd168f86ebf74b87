"""Finds a custom type that no step calls."""

from collections import defaultdict
from collections.abc import Collection
from functools import partial

from daglens.resolver.lint_rules import LintRule
from daglens.resolver.problems import format_list
from daglens.resolver.sources import Source

from ..usage import USAGE_KIND_TYPE, DefinitionUsage
from .context import LintContext, LintResults, is_defined_in_base
from .finding import FindingLocation, LintMessage, build_info

RULE_ID = "unused-type"

_MAX_LISTED_NAMES = 5


def build_rule(calling_keys: Collection[str]) -> LintRule[LintContext]:
    """Return the rule for an engine whose steps name a custom type under one of `calling_keys`."""
    return LintRule(RULE_ID, "A custom type that no step calls", partial(_check_custom_types, calling_keys))


def _check_custom_types(calling_keys: Collection[str], context: LintContext) -> LintResults:
    """Report the uncalled, unanchored custom types that their file does not reference under `calling_keys`."""
    for file, uncalled_types in _group_uncalled_types_by_file(context.usages).items():
        # A type that only an uncalled template or a replaced base step refers to must still be defined.
        referenced_names = _find_referenced_names(context.project.sources[file], calling_keys)
        unused_types = [
            usage
            for usage in uncalled_types
            if usage.name not in referenced_names and not context.is_anchored(usage.value)
        ]
        if unused_types:
            message = _build_message(unused_types)
            for usage in unused_types:
                yield message, FindingLocation(usage.value.error_span, usage.workflow, None, "")


def _group_uncalled_types_by_file(usages: list[DefinitionUsage]) -> dict[str, list[DefinitionUsage]]:
    usages_by_file: defaultdict[str, list[DefinitionUsage]] = defaultdict(list)
    for usage in usages:
        span = usage.value.error_span
        if usage.kind == USAGE_KIND_TYPE and not usage.inherited_by and span:
            usages_by_file[span.file].append(usage)
    return usages_by_file


def _find_referenced_names(source: Source, calling_keys: Collection[str]) -> set[str]:
    return {value.text.strip() for value in source.iter_scalars() if value.origin.key in calling_keys}


def _build_message(unused_types: list[DefinitionUsage]) -> LintMessage:
    """Return one message for `unused_types`, which are all defined in the same file."""
    names = list(dict.fromkeys(usage.name for usage in unused_types))
    subject = f"{len(names)} of the custom types defined here" if len(names) > _MAX_LISTED_NAMES else format_list(names)
    fix = "Remove the definitions" if len(names) > 1 else "Remove the definition"
    if is_defined_in_base(unused_types[0]):
        hint = f"{fix}, unless other workflows use this base file."
        return build_info(f"No step in these files calls {subject}.", hint)
    return build_info(f"No step calls {subject}.", f"{fix}.")
