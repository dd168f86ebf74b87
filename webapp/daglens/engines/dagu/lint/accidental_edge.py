"""Finds an edge that Dagu infers from a reference in a shell comment, or from one in `defaults`."""

import re

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, LintMessage, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import EdgeReason, Step
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import Layer, Value

from ..inferred_edges import iter_output_references

_COMMENT_MESSAGE = build_warning(
    "Dagu infers a dependency from this reference although it is in a comment, so the step waits for the other one, "
    "and is skipped with it.",
    "Remove the reference, or write `\\$` for its `$`.",
)
_DEFAULT_MESSAGE = build_warning(
    "This default refers to a step's output, so every step that inherits it waits for that step.",
    "Move it to the steps that need the value.",
)
_COMMENT_LINE = compile_lazy_pattern(r"^[ \t]*#.*", re.MULTILINE)


def _check_workflows(context: LintContext) -> LintResults:
    for workflow in context.workflows:
        for edge in workflow.edges:
            if edge.reason is EdgeReason.OUTPUT and (message := _check_edge(edge.source, edge.target)):
                yield message, FindingLocation(edge.span, workflow, edge.target, "inferred_depends")


def _check_edge(producer: Step, consumer: Step) -> LintMessage | None:
    """Return a message if each reference of `consumer` to `producer` is in a comment or in a default."""
    message = None
    for reference, value in iter_output_references(consumer):
        if reference["id"] != producer.values["id"].text:
            continue
        if value.origin.layer in (Layer.DEFAULTS, Layer.BASE):
            message = _DEFAULT_MESSAGE
        elif _is_code(value) and reference[0] not in _COMMENT_LINE.sub("", value.text):
            message = _COMMENT_MESSAGE
        else:
            return None
    return message


def _is_code(value: Value) -> bool:
    return value.origin.key in ("run", "script", "command")


RULE = LintRule("accidental-edge", "A dependency inferred from a comment or from `defaults`", _check_workflows)
