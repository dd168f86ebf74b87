"""Finds a step that extends `PATH` with a reference that Dagu does not expand in a step's `env`."""

from functools import partial

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import ABSENT, Value

from ..engine import group_by_profile

_PATH_REFERENCE = compile_lazy_pattern(r"\$\{PATH\}|\$PATH\b")
_TEXT = "In a step's `env`, `${PATH}` is not expanded, so the step loses the host's `PATH`."


def _check_workflows(context: LintContext) -> LintResults:
    # If the workflow defines `PATH` itself, a step's reference expands to that value.
    workflows = [workflow for workflow in context.workflows if not _find_path_entry(workflow.values.get("env", ABSENT))]
    for profile, profile_workflows in group_by_profile(workflows).items():
        hint = "Write `${env.PATH}`." if profile.has_scoped_references else "Extend `PATH` in the workflow's `env`."
        yield from context.check_step_values(profile_workflows, ["env"], partial(_check_env, hint))


def _check_env(hint: str, key: str, env: Value) -> ValueResults:
    """Yield a finding if the `PATH` entry of `env` references `PATH`."""
    entry = _find_path_entry(env)
    if entry and _PATH_REFERENCE.search(entry.text):
        yield build_warning(_TEXT, hint), entry


def _find_path_entry(env: Value) -> Value | None:
    """Return the first entry of `env` that sets `PATH`."""
    return next((entry for entry in env.items if entry.origin.key == "PATH"), None)


RULE = LintRule("literal-path", "`${PATH}` in a step's `env`", _check_workflows)
