"""Finds a model's output that is substituted into shell code."""

import re

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import Step, Workflow
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import ABSENT

from ..references import SHELL_EXECUTOR_TYPES

_MODEL_EXECUTOR_TYPES = ("chat", "harness")
#: Captures the step id and any field of `${ID.output.NAME}` or `${steps.ID.outputs.NAME}`.
_REFERENCE = compile_lazy_pattern(r"(?<!\\)\$\{(?:steps\.)?(\w++)\.outputs?\b(?:\.(\w++))?", re.ASCII)
_SAFE_TYPES = ("boolean", "integer", "number")
_MESSAGE = build_warning(
    "What a model writes is substituted into this shell code unescaped, so it can run there as a command.",
    'Put the reference in the step\'s `env`, and read the variable as `"$NAME"`.',
)


def _check_workflows(context: LintContext) -> LintResults:
    for workflow in context.workflows:
        model_steps = {
            step.values["id"].text: step
            for step in workflow.walk()
            if "id" in step.values and step.values.get("type", ABSENT).text in _MODEL_EXECUTOR_TYPES
        }
        if model_steps:
            yield from _check_steps(workflow, model_steps)


def _check_steps(workflow: Workflow, model_steps: dict[str, Step]) -> LintResults:
    """Report the shell code in `workflow` that has free text from one of `model_steps`, which are keyed by id."""
    for step in workflow.walk():
        if step.values.get("type", ABSENT).text not in SHELL_EXECUTOR_TYPES:
            continue
        for key in ("command", "script"):
            for code in step.values.get(key, ABSENT).walk():
                references = _REFERENCE.findall(code.text)
                if any(
                    _is_free_text(model_steps[step_id], name) for step_id, name in references if step_id in model_steps
                ):
                    yield _MESSAGE, FindingLocation(code.error_span, workflow, step, key)


def _is_free_text(producer: Step, output_name: str) -> bool:
    """Return False if the `output_schema` of `producer` limits that output to a number, a boolean or fixed values."""
    schema = producer.values.get("output_schema", ABSENT).get("properties", output_name)
    return schema.get("type").text not in _SAFE_TYPES and "enum" not in schema.fields


RULE = LintRule("unescaped-output", "A model's output inside shell code", _check_workflows)
