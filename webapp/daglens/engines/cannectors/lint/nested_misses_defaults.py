"""Finds a nested filter that behaves differently because it does not inherit the pipeline's `defaults`."""

from typing import NamedTuple

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, LintMessage
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import NamedValue, Step, Workflow
from daglens.resolver.problems import Severity
from daglens.resolver.values import ABSENT, Layer, Value

from .nesting import is_nested_filter


class _Difference(NamedTuple):
    """How a filter differs from a default. `missing_value` is the part of the default that it lacks."""

    severity: Severity
    description: str
    missing_value: Value


def _check_pipelines(context: LintContext) -> LintResults:
    """Report the pipeline defaults that each enabled nested filter does not inherit."""
    for pipeline in context.workflows:
        for module in pipeline.steps:
            if is_nested_filter(module) and not module.is_disabled:
                yield from _check_nested_filter(context, pipeline, module)


def _check_nested_filter(context: LintContext, pipeline: Workflow, module: Step) -> LintResults:
    """Report each default that `module` does not inherit and that differs from its effective value."""
    for default in module.unused:
        if default.value.origin.layer is not Layer.DEFAULTS:
            continue
        compare = _compare_retry if default.key == "retry" else _compare_scalar
        difference = compare(context, default, module.values.get(default.key, ABSENT))
        if difference is None:
            continue
        snippet = ""
        if not context.is_secret(difference.missing_value):
            snippet = context.format_snippet(pipeline, {default.key: difference.missing_value.to_python()})
        text = f"A nested filter inherits nothing from `defaults`, so this one {difference.description}."
        message = LintMessage(difference.severity, text, "Set it here.", snippet)
        yield message, FindingLocation(module.origin.span, pipeline, module, default.key)


def _compare_retry(context: LintContext, default: NamedValue, retry: Value) -> _Difference | None:
    """Return None if the filter's `retry` has all fields of `default`, or if neither of them enables retries."""
    missing_fields = {
        name: field for name, field in default.value.fields.items() if field.to_python() != retry.get(name).to_python()
    }
    if not missing_fields:
        return None
    missing_value = default.value.with_data(missing_fields)
    if retry.get("maxAttempts").data:
        description = f"lacks {context.format_setting(default.key, missing_value)}"
        return _Difference(Severity.INFO, description, missing_value)
    if missing_value.get("maxAttempts").data:
        return _Difference(Severity.WARNING, "does not retry", missing_value)
    return None


def _compare_scalar(context: LintContext, default: NamedValue, effective: Value) -> _Difference | None:
    """Return the difference between `default` and `effective`, or None if their data is equal."""
    if default.value.data == effective.data:
        return None
    # The enclosing filter does inherit `onError`, and handles the failure.
    severity = Severity.INFO if default.key == "onError" else Severity.WARNING
    effective_text = context.format_setting(default.key, effective)
    default_text = context.format_setting(default.key, default.value)
    return _Difference(severity, f"has {effective_text}, not {default_text}", default.value)


RULE = LintRule("nested-misses-defaults", "A nested filter that does not inherit `defaults`", _check_pipelines)
