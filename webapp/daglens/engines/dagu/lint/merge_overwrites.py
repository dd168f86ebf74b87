"""Finds a key written above `<<`, which Dagu overwrites with the value from the merged map."""

from collections.abc import Iterator

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.values import Value

from ..yaml_reader import MERGE_KEY_RULE


def _check_workflows(context: LintContext) -> LintResults:
    """Check the root and step values of each workflow that has `<<` in one of its files."""
    files_with_merge_key = {path for path, source in context.project.sources.items() if "<<" in source.text}
    for workflow in context.workflows:
        if not files_with_merge_key.isdisjoint(workflow.files):
            for step in (None, *workflow.walk()):
                yield from _check_values(workflow, step)


def _check_values(workflow: Workflow, step: Step | None) -> LintResults:
    """Check the values of `step`, or the root settings of `workflow` if `step` is None."""
    values = step.values if step else workflow.values
    for key, value in values.items():
        for overwritten in _iter_overwritten_values(value):
            overwritten_key = quote_code(overwritten.origin.key)
            message = build_warning(
                f"Dagu applies `<<` in written order, so it overwrites the {overwritten_key} above it.",
                "Move `<<` to the top of the map.",
            )
            yield message, FindingLocation(overwritten.error_span, workflow, step, key)


def _iter_overwritten_values(value: Value) -> Iterator[Value]:
    """Yield the explicit values that `<<` replaced with different ones, at any depth of `value`."""
    for node in value.walk():
        for override in node.overrides:
            if override.rule != MERGE_KEY_RULE or override.value.origin.alias:
                continue
            # Compared as strings, because normalization may have converted the effective value's type.
            if str(override.value.to_python()) != str(node.to_python()):
                yield override.value


RULE = LintRule("merge-overwrites", "A key that `<<` overwrites", _check_workflows)
