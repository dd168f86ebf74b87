"""Finds a step whose retries run again a `foreach` body or a child workflow that has retries of its own."""

from collections.abc import Iterable
from functools import cache

from daglens.analysis.lint.context import LintContext, LintResults, is_set_on_step
from daglens.analysis.lint.finding import FindingLocation, LintMessage, build_info, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import Step
from daglens.resolver.values import get_value_at

from ..policy_numbers import parse_integer


def _check_workflows(context: LintContext) -> LintResults:
    workflows_by_id = context.project.workflows_by_id

    @cache
    def count_child_attempts(workflow_id: str) -> int:
        return _count_max_attempts(workflows_by_id[workflow_id].steps)

    for workflow in context.workflows:
        for step in workflow.walk():
            if step.body:
                inner_attempt_count = _count_max_attempts(step.body)
            elif step.child and step.values["type"].text != "dag_enqueue":
                child_ids = (child.workflow for child in step.children if child.workflow in workflows_by_id)
                inner_attempt_count = max(map(count_child_attempts, child_ids), default=1)
            else:
                continue
            if inner_attempt_count > 1 and _count_max_attempts([step]) > 1:
                location = FindingLocation(step.origin.span, workflow, step, "retry_policy")
                yield _build_message(step, inner_attempt_count), location


def _count_max_attempts(steps: Iterable[Step]) -> int:
    """Return the highest number of attempts that the `retry_policy` of one of `steps` allows."""
    limits = (parse_integer(get_value_at(step.values, "retry_policy", "limit")) or 0 for step in steps)
    return 1 + max([0, *limits])


def _build_message(step: Step, inner_attempt_count: int) -> LintMessage:
    """Return a warning if `step` inherits its retries, and otherwise an info, since they may be intended."""
    attempt_count = _count_max_attempts([step]) * inner_attempt_count
    if step.body:
        message = (
            f"A `foreach` step and its body both retry, so a failing body step runs up to {attempt_count:,} times."
        )
    else:
        message = (
            f"A step and the workflow that it calls both retry, so a failing step runs up to {attempt_count:,} times."
        )
    if is_set_on_step(step.values["retry_policy"]):
        return build_info(message, "Retry at one level only, unless that is intended.")
    return build_warning(message, "Write `retry_policy: {limit: 0, interval_sec: 0}` on this step, which inherits it.")


RULE = LintRule("multiplied-retries", "Retries that multiply through a loop or a child workflow", _check_workflows)
