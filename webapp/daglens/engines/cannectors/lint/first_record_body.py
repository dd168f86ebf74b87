"""Finds an output in batch mode whose `body` template refers to a single record."""

import re

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import Step
from daglens.resolver.values import get_value_at

_RECORD_REFERENCE = re.compile(r"\{\{[^{}]{0,200}?\brecord[.\[]")
_MESSAGE = build_warning(
    "In batch mode `body` is rendered from the first record only, yet the whole batch counts as sent.",
    "Write `requestMode: single` to send one request for each record.",
)


def _check_pipelines(context: LintContext) -> LintResults:
    """Report each output that sends a batch request whose `body` references a record."""
    for pipeline in context.workflows:
        output = pipeline.steps_by_key["output"]
        body = get_value_at(output.values, "body")
        if _is_batch_request(output) and _RECORD_REFERENCE.search(body.text):
            yield _MESSAGE, FindingLocation(body.error_span, pipeline, output, "body")


def _is_batch_request(output: Step) -> bool:
    """Return True if `output` sends one HTTP request for several records."""
    request_mode = get_value_at(output.values, "requestMode").text
    batch_size = get_value_at(output.values, "batchSize").data
    return output.kind == "httpRequest" and request_mode != "single" and batch_size != 1


RULE = LintRule("first-record-body", "A batch whose `body` is rendered from one record", _check_pipelines)
