"""Finds an output that inherits an `onError` intended for filters, and therefore loses records without failing."""

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import ABSENT, Layer


def _check_pipelines(context: LintContext) -> LintResults:
    """Report each output that inherits an `onError` other than `fail` from `defaults`."""
    for pipeline in context.workflows:
        output = pipeline.steps_by_key["output"]
        on_error = output.values.get("onError", ABSENT)
        if on_error.origin.layer is Layer.DEFAULTS and on_error.text != "fail":
            message = build_warning(
                f"The output inherits {context.format_setting('onError', on_error)}, "
                "so records that it fails to write are lost and the run still succeeds.",
                "Set `onError` on the output: `fail` to stop the run, or the same value to accept the loss.",
                context.format_snippet(pipeline, {"onError": "fail"}),
            )
            yield message, FindingLocation(output.origin.span, pipeline, output, "onError")


RULE = LintRule("silent-output-loss", "An output that inherits `onError: log` or `skip`", _check_pipelines)
