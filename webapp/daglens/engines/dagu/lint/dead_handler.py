"""Finds a handler whose event cannot occur, or whose precondition cannot be met."""

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.values import Fields, Value, get_value_at

from ..document import HANDLER_EVENTS
from ..edges import is_router
from ..failure_coverage import FailureCoverage
from ..patterns import NUMERIC_PREFIX, REGEX_PREFIX
from ..policy_numbers import get_timeout_seconds

#: A step with one of these keys can make the run wait for a person, itself or through a child run or a model.
_WAITING_KEYS = frozenset({"approval", "human_task", "call", "llm", "messages", "agent", "agent_run"})
#: Executors that run a command, and so never wait for a person.
_COMMAND_TYPES = frozenset({"", "command", "shell", "ssh", "docker", "container", "http", "router", "foreach", "log"})
_ORDERED_TYPES = ("graph", "chain")


def _check_workflows(context: LintContext) -> LintResults:
    for workflow in context.workflows:
        if not workflow.handlers or workflow.values["type"].text not in _ORDERED_TYPES:
            continue
        for event, handler in workflow.handlers.items():
            span = handler.origin.span
            # A handler in a base file is shared, so it is no mistake that one workflow never fires it.
            if span and span.file == workflow.file and (cause := _explain_dead_handler(workflow, event, handler)):
                message = build_warning(f"The `{event}` handler can never fire: {cause[0]}.", cause[1])
                yield message, FindingLocation(span, workflow, handler, "")


def _explain_dead_handler(workflow: Workflow, event: str, handler: Step) -> tuple[str, str] | None:
    """Return why `handler` cannot run and a hint, or None if it can."""
    if _has_impossible_precondition(handler.values):
        return "a precondition compares two different constants", "Write a variable as `${NAME}`."
    if event in ("init", "success", "failure") and workflow.steps and _has_impossible_precondition(workflow.values):
        return "a precondition of the workflow compares two different constants", "Write a variable as `${NAME}`."
    # A handler for every event is boilerplate, and shows no expectation that the run waits.
    if event == "wait" and len(workflow.handlers) < len(HANDLER_EVENTS) and not any(map(_can_wait, workflow.walk())):
        return "no step waits for a person", "Add an `approval` or a human task, or remove the handler."
    if event == "failure" and workflow.steps and not _can_fail(workflow):
        hint = "Remove `mark_success` from the steps whose failure matters, and their `continue_on.failure`."
        return "every step's failure counts as a success", hint
    endless_step = next(filter(_ends_only_by_failing, workflow.steps), None) if event == "success" else None
    if endless_step and not _can_be_skipped(workflow):
        cause = f"{quote_code(endless_step.title)} repeats until it fails, which fails the run"
        return cause, "Give its `repeat_policy` a `limit` or a `condition`."
    return None


def _has_impossible_precondition(values: Fields) -> bool:
    return any(map(_is_impossible, get_value_at(values, "preconditions").items))


def _is_impossible(precondition: Value) -> bool:
    """Return whether `precondition` compares literal text and is not met. Other rules report backticks in it."""
    condition, expected = precondition.get("condition").text, precondition.get("expected").text
    if not (condition and expected) or expected.startswith((REGEX_PREFIX, NUMERIC_PREFIX)):
        return False
    if any(character in condition + expected for character in "$`"):
        return False
    return (expected in condition.split("\n")) == (precondition.get("negate").data is True)


def _can_wait(step: Step) -> bool:
    return not _WAITING_KEYS.isdisjoint(step.values) or get_value_at(step.values, "type").text not in _COMMAND_TYPES


def _can_fail(workflow: Workflow) -> bool:
    """Return whether the steps of `workflow` can end as failed. `mark_success` does not apply to a timeout."""
    if get_timeout_seconds(workflow.values):
        return True
    for step in workflow.steps:
        coverage = FailureCoverage.from_step(step)
        if not (coverage.is_complete and coverage.marks_success) or get_timeout_seconds(step.values):
            return True
        if step.child or step.body or get_value_at(step.values, "retry_policy", "exit_code").items:
            return True
    return False


def _ends_only_by_failing(step: Step) -> bool:
    policy = get_value_at(step.values, "repeat_policy")
    has_end = any(policy.get(key).data for key in ("limit", "condition", "exit_code"))
    return policy.get("repeat").text == "while" and not has_end and not get_value_at(step.values, "continue_on").data


def _can_be_skipped(workflow: Workflow) -> bool:
    """Return whether any step of `workflow` can be skipped, and with it the steps downstream."""
    return any("preconditions" in step.values or step.child or is_router(step) for step in workflow.steps)


RULE = LintRule("dead-handler", "A handler that can never fire", _check_workflows)
