"""Finds a root setting that silently drops a different key of the base file."""

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import FindingLocation, build_info
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.problems import format_list
from daglens.resolver.values import ABSENT, Value

_SERVICE_HINT = "A service is started again whenever it ends. If that is not intended, remove `restart_policy`."


def _check_workflows(context: LintContext) -> LintResults:
    yield from context.check_root_values(context.workflows, ["restart_policy"], _check_service)
    for workflow in context.workflows:
        shell = workflow.values.get("shell", ABSENT)
        own_args = {argument.text for argument in workflow.values.get("shell_args", ABSENT).items}
        for holder in (shell, workflow.values.get("shell_args", ABSENT)):
            base_args = [argument.text for override in holder.overrides for argument in override.value.items]
            if dropped_args := [argument for argument in base_args if argument not in own_args]:
                text = f"This `shell` replaces the base file's with its arguments: {format_list(dropped_args, 'and')}."
                location = FindingLocation(shell.error_span, workflow, None, "shell")
                yield build_info(text, "Repeat here those that the steps need."), location


def _check_service(key: str, policy: Value) -> ValueResults:
    dropped_keys = {override.value.origin.key for override in policy.overrides if override.value.data}
    if names := sorted(name for name in dropped_keys if name and name != key):
        yield (
            build_info(f"A service does not inherit the base file's {format_list(names, 'and')}.", _SERVICE_HINT),
            policy,
        )


RULE = LintRule(
    "dropped-base-setting", "A service or a `shell` that drops other settings of the base file", _check_workflows
)
