"""Finds an output reference that Dagu leaves as text, so that it neither has a value nor adds an edge."""

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import FindingLocation, LintMessage, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import Layer, Value

from ..inferred_edges import iter_output_references

_ROOT_REFERENCE = compile_lazy_pattern(r"(?<!\\)\$\{steps\.\w+\.outputs\.\w+\}")
_OUTSIDE_STEPS_TEXT = "An output reference is resolved only in a step, so here it stays as text."
_IN_HANDLER_MESSAGE = build_warning(_OUTSIDE_STEPS_TEXT, "Capture the value with `output: NAME`, and read `${NAME}`.")
_AT_ROOT_MESSAGE = build_warning(_OUTSIDE_STEPS_TEXT, "Move it to the step that needs the value.")
_ROOT_KEYS = ("env", "working_dir", "preconditions")


def _check_workflows(context: LintContext) -> LintResults:
    yield from context.check_root_values(context.workflows, _ROOT_KEYS, _check_root_value)
    for workflow in context.workflows:
        if any(".outputs." in context.project.sources[file].text for file in workflow.files):
            yield from _check_steps(workflow)


def _check_root_value(key: str, value: Value) -> ValueResults:
    return ((_AT_ROOT_MESSAGE, node) for node in value.walk() if _ROOT_REFERENCE.search(node.text))


def _check_steps(workflow: Workflow) -> LintResults:
    """Report each reference in a handler, and each in a step that names no step's `id`."""
    step_ids = {step.values["id"].text for step in workflow.walk() if "id" in step.values}
    step_names = {step.name for step in workflow.steps}
    for step in workflow.steps:
        for reference, value in iter_output_references(step):
            if reference["id"] not in step_ids:
                message = _build_message(reference["id"], is_step_name=reference["id"] in step_names)
                yield message, FindingLocation(value.error_span, workflow, step, "")
    for handler in workflow.handlers.values():
        for _, value in iter_output_references(handler):
            if not handler.body and value.origin.layer is not Layer.DEFAULTS:
                yield _IN_HANDLER_MESSAGE, FindingLocation(value.error_span, workflow, handler, "")


def _build_message(step_id: str, *, is_step_name: bool) -> LintMessage:
    text = f"No step has the `id` {quote_code(step_id)}, so this reference stays as text and adds no dependency."
    if is_step_name:
        return build_warning(text, f"A `name` does not count: add {quote_code(f'id: {step_id}')} to that step.")
    return build_warning(text, "Write the `id` of the step that has the output.")


RULE = LintRule("unresolved-output", "An output reference that stays as text", _check_workflows)
