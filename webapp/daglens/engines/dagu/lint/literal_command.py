"""Finds backticks or `$(...)` where Dagu keeps them as text."""

from functools import partial

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import LintMessage, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import Value

from ..engine import get_profile
from ..profiles import Profile
from ..references import iter_command_substitutions

_CONDITION_TEXT = "Beside `expected`, a `condition` is compared as text: this command is never run."
_ENV_TEXT = "Dagu does not run commands in `env`, so the variable holds this text."
_CAPTURE_HINT = "Run the command in a step, and capture it with `output`."


def _check_workflows(context: LintContext) -> LintResults:
    for profile in dict.fromkeys(map(get_profile, context.workflows)):
        workflows = [workflow for workflow in context.workflows if get_profile(workflow) is profile]
        messages_by_key = _build_messages(profile)
        check_value = partial(_check_value, messages_by_key)
        yield from context.check_root_values(workflows, messages_by_key, check_value)
        yield from context.check_step_values(workflows, messages_by_key, check_value)


def _build_messages(profile: Profile) -> dict[str, LintMessage]:
    """Return the message for each key under which `profile` keeps a command substitution as text."""
    has_eval_key = not profile.has_lenient_preconditions
    precondition_hint = "Write `eval` instead of `condition`." if has_eval_key else _CAPTURE_HINT
    messages_by_key = {
        "preconditions": build_warning(_CONDITION_TEXT, precondition_hint),
        "repeat_policy": build_warning(_CONDITION_TEXT, "Capture the step's `output`, and compare that variable."),
    }
    if not profile.runtime.runs_env_commands:
        messages_by_key["env"] = build_warning(_ENV_TEXT, _CAPTURE_HINT)
    return messages_by_key


def _check_value(messages_by_key: dict[str, LintMessage], key: str, value: Value) -> ValueResults:
    return ((messages_by_key[key], text) for text in iter_command_substitutions(key, value) if text.origin.span)


RULE = LintRule("literal-command", "A command substitution that Dagu keeps as text", _check_workflows)
