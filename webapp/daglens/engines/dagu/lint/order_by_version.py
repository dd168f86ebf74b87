"""Finds steps that run in sequence on one Dagu release and in parallel on another."""

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, LintMessage
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.problems import Severity
from daglens.resolver.values import Span

_HINT = "Add `type: chain` to run them in order on both, or `type: graph` to run them in parallel."


def _check_workflows(context: LintContext) -> LintResults:
    """Yield a finding for each notice about step order: an info for a `chain`, otherwise a warning."""
    for workflow in context.workflows:
        span = workflow.origin.span
        for notice in workflow.notices:
            if notice.is_about_order and span:
                # A chain is harmless until the engine is upgraded.
                severity = Severity.INFO if workflow.values["type"].text == "chain" else Severity.WARNING
                snippet = context.format_snippet(workflow, {"type": "chain"})
                start_span = Span.from_position(span.file, span.line, span.column)
                location = FindingLocation(start_span, workflow, None, "type")
                yield LintMessage(severity, notice.text, _HINT, snippet), location


RULE = LintRule(
    "order-by-version", "Steps that run in sequence on one Dagu release and in parallel on another", _check_workflows
)
