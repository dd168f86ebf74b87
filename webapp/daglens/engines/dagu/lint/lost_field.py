"""Finds a block that replaces an inherited block entirely, and thereby drops one of its fields."""

from functools import partial

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import LintMessage, build_info, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import Fields, Value

#: The step blocks that are replaced instead of merged, each with the fields that identify its purpose. A block that
#: changes one of those fields is an intentional replacement.
_IDENTITY_FIELDS_BY_STEP_KEY = {
    "retry_policy": (),
    "repeat_policy": ("repeat", "condition"),
    "continue_on": (),
    "llm": ("provider", "model"),
    "container": ("image", "exec"),
    "with": ("host", "image", "container_name"),
}
_ROOT_KEYS = ("retry_policy", "mail_on")

#: By block and field: the consequence of dropping the field, where it is likely to be harmful.
_HARMFUL_CONSEQUENCES = {
    ("retry_policy", "exit_code"): "the step now retries on any failure",
    ("repeat_policy", "limit"): "the step now repeats without a limit",
    ("with", "host"): "the step has no host to connect to",
    ("mail_on", "failure"): "a failed run sends no mail",
}


def _check_workflows(context: LintContext) -> LintResults:
    check = partial(_check_block, context)
    yield from context.check_step_values(context.workflows, _IDENTITY_FIELDS_BY_STEP_KEY, check)
    yield from context.check_root_values(context.workflows, _ROOT_KEYS, check)


def _check_block(context: LintContext, key: str, block: Value) -> ValueResults:
    """Yield a finding if `block` drops written, non-empty inherited fields, unless that looks intentional."""
    if not block.overrides or not block.origin.span:
        return
    inherited_fields = block.overrides[0].value.fields
    if _is_intentional_replacement(key, block, inherited_fields):
        return
    dropped_fields = {
        name: field
        for name, field in inherited_fields.items()
        if name not in block.fields and field.data and field.origin.span
    }
    if dropped_fields:
        yield _build_message(context, key, dropped_fields), block


def _is_intentional_replacement(key: str, block: Value, inherited_fields: Fields) -> bool:
    """Return True if `block` changes an identity field, or disables the inherited block."""
    for name in _IDENTITY_FIELDS_BY_STEP_KEY.get(key, ()):
        if name not in block.fields:
            continue
        if name not in inherited_fields or block.fields[name].to_python() != inherited_fields[name].to_python():
            return True
    if key == "retry_policy" and not block.get("limit").data:
        return True
    return not any(field.data for field in block.fields.values())


def _build_message(context: LintContext, key: str, dropped_fields: Fields) -> LintMessage:
    """Return a warning if one of the `dropped_fields` of `key` has a harmful consequence, otherwise an info."""
    settings = [context.format_setting(name, field) for name, field in dropped_fields.items()]
    if len(settings) > 1:
        subject, pronoun = f"{', '.join(settings[:-1])} and {settings[-1]} are", "them"
    else:
        subject, pronoun = f"{settings[0]} is", "it"
    text = f"This `{key}` replaces the entire inherited block, so {subject} dropped"
    hint = f"Repeat {pronoun} here, unless that is intended."
    for name in dropped_fields:
        if (key, name) in _HARMFUL_CONSEQUENCES:
            return build_warning(f"{text}: {_HARMFUL_CONSEQUENCES[key, name]}.", hint)
    return build_info(f"{text}.", hint)


RULE = LintRule("lost-field", "A block that replaces an inherited one and drops a field", _check_workflows)
