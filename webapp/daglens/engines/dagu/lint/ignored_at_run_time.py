"""Finds a setting that Dagu loads, but ignores when the workflow runs."""

from collections.abc import Iterator

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, LintMessage, build_info, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import Step
from daglens.resolver.values import Layer, Value

from ..engine import get_profile
from ..ignored_settings import find_ignored_root_keys, find_ignored_step_keys


def _check_workflows(context: LintContext) -> LintResults:
    """Report the ignored keys that are written where they are ignored, and not those that are only inherited."""
    for workflow in context.workflows:
        for key, reason in find_ignored_root_keys(workflow).items():
            value = workflow.values[key]
            if key == "max_active_runs" or value.origin.layer is not Layer.BASE:
                yield build_info(reason, "Remove it."), FindingLocation(value.error_span, workflow, None, key)
        for handler in workflow.handlers.values():
            for key, reason in find_ignored_step_keys(get_profile(workflow), workflow, handler).items():
                for value in _iter_own_values(handler, key):
                    yield _build_handler_message(key, reason), FindingLocation(value.error_span, workflow, handler, key)


def _iter_own_values(handler: Step, key: str) -> Iterator[Value]:
    """Yield the value at `key`, or each item of it, that is written on `handler`, in the workflow or a base file."""
    span = handler.origin.span
    for value in handler.values[key].items or [handler.values[key]]:
        if span and value.origin.span and span.contains(value.origin.span):
            yield value


def _build_handler_message(key: str, reason: str) -> LintMessage:
    if key == "continue_on":
        return build_info(reason, "Remove it.")
    return build_warning(reason, "Do this inside the handler's command instead.")


RULE = LintRule("ignored-at-run-time", "A setting that loads, but that a run ignores", _check_workflows)
