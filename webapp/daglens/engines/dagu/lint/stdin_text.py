"""Finds a step's `stdin` that looks like the input itself, although Dagu takes it for a path."""

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import Value

_TEXT_PATTERN = compile_lazy_pattern(r"\A[{\[]|\n")
_MESSAGE = build_warning(
    "A step's `stdin` is the path of a file, but this looks like its content.",
    "Write the text to a file, or pipe it in the command.",
)


def _check_workflows(context: LintContext) -> LintResults:
    return context.check_step_values(context.workflows, ["stdin"], _check_stdin)


def _check_stdin(key: str, stdin: Value) -> ValueResults:
    if _TEXT_PATTERN.search(stdin.text):
        yield _MESSAGE, stdin


RULE = LintRule("stdin-text", "Text in a `stdin`, which takes a path", _check_workflows)
