"""Finds a handler that looks like a replacement for the base file's handler, but is merged with it."""

from collections.abc import Iterator

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, LintMessage, build_info, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import format_list, quote_code
from daglens.resolver.values import ABSENT, Layer, Value

#: The keys that determine what a handler executes, each with the consequence of inheriting it from the base handler.
_CONSEQUENCES_BY_KEY = {
    "type": "this handler is run by the base handler's executor",
    "script": "this command is run with the base handler's script as its argument",
    "command": "this script is passed to the base handler's command",
    "exec": "this script is passed to the base handler's command",
    "call": "this handler still calls the base handler's workflow",
}
_MESSAGE_PREFIX = "Dagu merges this handler with the base file's, field by field, so"


def _check_workflows(context: LintContext) -> LintResults:
    """Check each handler that a workflow defines itself, skipping workflows without a base file."""
    for workflow in context.workflows:
        if not workflow.bases:
            continue
        for handler in workflow.handlers.values():
            if handler.origin.layer is Layer.CALL_SITE:
                for message, key in _check_handler(handler, workflow):
                    yield message, FindingLocation(handler.origin.span, workflow, handler, key)


def _check_handler(handler: Step, workflow: Workflow) -> Iterator[tuple[LintMessage, str]]:
    """Yield at most one message about `handler`, with the key that it concerns."""
    execution_keys = _list_execution_keys(handler, workflow)
    inherited_keys = [key for key in execution_keys if _is_inherited(handler.values[key], handler)]
    if inherited_keys == execution_keys:
        return  # The handler only adjusts the settings of the base handler.
    if inherited_keys:
        key = inherited_keys[0]
        has_explicit_type = "type" in execution_keys and "type" not in inherited_keys
        consequence = (
            f"the base handler's {quote_code(key)} is kept" if has_explicit_type else _CONSEQUENCES_BY_KEY[key]
        )
        hint = f"Write both handlers in the same form, so that this one sets its own {quote_code(key)}."
        yield build_warning(f"{_MESSAGE_PREFIX} {consequence}.", hint), key
        return
    with_fields = handler.values.get("with", ABSENT).fields
    inherited_names = [name for name, field in with_fields.items() if _is_inherited(field, handler)]
    if inherited_names:
        text = f"{_MESSAGE_PREFIX} its `with` also gets {format_list(inherited_names, 'and')} from there."
        yield build_info(text, "Override here each key that should not be inherited."), "with"


def _list_execution_keys(handler: Step, workflow: Workflow) -> list[str]:
    """Return the keys of `_CONSEQUENCES_BY_KEY` for which `handler` has a value."""
    keys = [key for key in _CONSEQUENCES_BY_KEY if handler.values.get(key, ABSENT).data]
    # A root `container` or `ssh` gives both handlers their type, so that type does not result from the merge.
    if "type" in keys and handler.values["type"].text in workflow.values:
        keys.remove("type")
    return keys


def _is_inherited(value: Value, handler: Step) -> bool:
    """Return True if `value` comes from the base handler, or from a template that only the base handler calls."""
    if value.origin.layer is Layer.TEMPLATE:
        return not handler.expansions
    return value.origin.layer is Layer.BASE


RULE = LintRule("blended-handler", "A handler merged with the base file's", _check_workflows)
