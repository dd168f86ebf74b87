"""Counts the deprecated spellings of a whole project, as one finding."""

from collections import Counter
from collections.abc import Iterator

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, build_info
from daglens.resolver.explanation import format_count
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.values import Value

from ..harness_actions import NON_FLAG_KEYS

_LEGACY_STEP_KEYS = frozenset(
    "call command config exec llm messages params routes script shell shell_args shell_packages type value".split()
)
_MAX_NAMED_SPELLINGS = 4
_HINT = "They still load. `daglens fix` migrates most of them to `run`, `action` and `with`."

#: A spelling as a message names it, and where it is written.
_Occurrence = tuple[str, Value]


def _check_workflows(context: LintContext) -> LintResults:
    """Yield one message for all files. It counts the spellings, so equal projects get equal text."""
    workflows_by_file = {file: workflow for workflow in reversed(context.workflows) for file in workflow.files}
    spellings_by_location = {
        FindingLocation(value.error_span, workflow, None, ""): spelling
        for file, workflow in workflows_by_file.items()
        for root in context.project.sources[file].documents
        for spelling, value in _iter_root_occurrences(root)
    }
    if not spellings_by_location:
        return
    counts = Counter(sorted(spellings_by_location.values()))
    names = [f"{spelling} ({count:,})" for spelling, count in counts.most_common(_MAX_NAMED_SPELLINGS)]
    listing = ", ".join(names) + (", and others" if len(counts) > len(names) else "")
    total = format_count(counts.total(), "deprecated spelling")
    message = build_info(f"`dagu validate` warns about {total}: {listing}.", _HINT)
    yield from ((message, location) for location in spellings_by_location)


def _iter_root_occurrences(root: Value) -> Iterator[_Occurrence]:
    if root.get("step_types").data:
        yield "`step_types`", root.get("step_types")
    if root.get("type").text == "controller":
        yield "`type: controller`", root.get("type")
    yield from iter_setting_occurrences(root)
    yield from _iter_step_occurrences(root.get("steps"))
    yield from _iter_step_occurrences(root.get("handler_on"))


def iter_setting_occurrences(root: Value) -> Iterator[_Occurrence]:
    """Yield the deprecated keys inside the blocks `llm` and `harness` of `root`."""
    if root.get("llm", "tools").items:
        yield "`llm.tools`", root.get("llm", "tools")
    for key, value in root.get("harness").fields.items():
        if key not in (*NON_FLAG_KEYS, "container"):
            yield "a flag as a `harness` key", value


def _iter_step_occurrences(steps: Value) -> Iterator[_Occurrence]:
    """Yield the deprecated spellings in a list or a map of `steps`, with its groups and `foreach` bodies."""
    for step in steps.items or steps.fields.values():
        fields = step.fields
        if step.text:
            yield "a step as a string", step
        elif not fields:
            yield from _iter_step_occurrences(step)
        for key in fields:
            if key in _LEGACY_STEP_KEYS:
                yield f"`{key}`", fields[key]
        if "action" in fields and fields["action"].data == "chat.completion" and step.get("with", "tools").items:
            yield "`llm.tools`", step.get("with", "tools")
        if "foreach" in fields:
            yield from _iter_step_occurrences(step.get("foreach", "steps"))


RULE = LintRule("deprecated-spelling", "Spellings that `dagu validate` reports as deprecated", _check_workflows)
