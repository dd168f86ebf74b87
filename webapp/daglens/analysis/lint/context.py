"""The input of a lint rule: the workflows to check, and helpers whose results all rules share."""

from collections.abc import Callable, Collection, Iterable, Iterator
from copy import copy
from functools import cache, partial
from typing import Self

from daglens.resolver.engine import Engine
from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import filter_errors, quote_code
from daglens.resolver.project import Project
from daglens.resolver.values import Fields, Layer, Span, Value

from ..usage import DefinitionUsage, collect_usages
from .finding import FindingLocation, LintMessage
from .snippets import format_block_snippet, format_flow_yaml

#: What a rule's `check` returns.
LintResults = Iterator[tuple[LintMessage, FindingLocation]]
#: Messages about one value, each with the node at which to report it.
ValueResults = Iterator[tuple[LintMessage, Value]]
#: Checks one value, given its key.
ValueCheck = Callable[[str, Value], ValueResults]


class LintContext:
    """A project, restricted to the engines that list the running rule.

    `workflows` excludes files with errors, because their effective values after a fix are unknown.
    """

    def __init__(self, project: Project) -> None:
        problems_by_file = {workflow.file: workflow.problems for workflow in project.workflows}
        invalid_files = {file for file, problems in problems_by_file.items() if filter_errors(problems)}
        self.project = project
        self.workflows = [workflow for workflow in project.workflows if workflow.file not in invalid_files]
        self._engines = {workflow.engine for workflow in project.workflows}
        self._step_keys = set().union(*(step.values for workflow in self.workflows for step in workflow.walk()))
        self._get_all_usages = cache(partial(_collect_complete_usages, project, invalid_files))
        self._lines_by_file: dict[str, list[str]] = {}
        self._aliased_spans_by_file: dict[str, set[Span | None]] = {}
        self._formatted_values: IdentityCache[str] = IdentityCache()

    def filter_by_engines(self, engines: Collection[Engine]) -> Self:
        """Return a context with only the workflows and usages of `engines`. It shares this context's caches."""
        context = copy(self)
        context.workflows = [workflow for workflow in self.workflows if workflow.engine in engines]
        context._engines = set(engines)
        return context

    @property
    def usages(self) -> list[DefinitionUsage]:
        """The defaults and custom types whose users are all known. Users are counted across the whole project."""
        return [usage for usage in self._get_all_usages() if usage.workflow.engine in self._engines]

    def check_step_values(self, workflows: list[Workflow], keys: Iterable[str], check: ValueCheck) -> LintResults:
        """Run `check` on the values at `keys` of each enabled step of `workflows`."""
        used_keys = [key for key in keys if key in self._step_keys]
        return _check_values(_iter_enabled_steps(workflows), used_keys, check) if used_keys else iter(())

    def check_root_values(self, workflows: list[Workflow], keys: Iterable[str], check: ValueCheck) -> LintResults:
        """Run `check` on the root settings at `keys` of `workflows`."""
        return _check_values(((workflow, None, workflow.values) for workflow in workflows), keys, check)

    def is_secret(self, value: Value) -> bool:
        """Return True if any node of `value` is masked."""
        return any(self.project.secrets.find_secret_ranges(node) for node in value.walk())

    def format_setting(self, key: str, value: Value) -> str:
        """Return `key: value`, masked and between backticks, for use in a message."""
        text = self._formatted_values.get_or_compute(self._format_masked_value, value)
        return quote_code(f"{key}: {text}")

    def _format_masked_value(self, value: Value) -> str:
        masked_value = self.project.secrets.mask(value._replace(overrides=()))
        return format_flow_yaml(masked_value.to_python())

    def format_snippet(self, workflow: Workflow, data: dict[str, object]) -> str:
        """Return `data` as map entries to paste into the file of `workflow`, as YAML or JSON like that file."""
        is_json = self.project.sources[workflow.file].text.lstrip().startswith("{")
        return format_block_snippet(data, as_json=is_json)

    def get_source_text(self, span: Span) -> str:
        """Return the unmasked source text of the value at `span`, up to the end of its first line."""
        if span.file not in self._lines_by_file:
            self._lines_by_file[span.file] = self.project.sources[span.file].split_lines()
        lines = self._lines_by_file[span.file]
        if span.value_line > len(lines):
            return ""
        end_index = span.end_column - 1 if span.end_line == span.value_line else None
        return lines[span.value_line - 1][span.value_column - 1 : end_index]

    def is_anchored(self, value: Value) -> bool:
        """Return True if an alias repeats any node of `value`, so that it cannot be moved or removed on its own."""
        span = value.origin.span
        if not span:
            return False
        if span.file not in self._aliased_spans_by_file:
            self._aliased_spans_by_file[span.file] = self._find_aliased_spans(span.file)
        aliased_spans = self._aliased_spans_by_file[span.file]
        return bool(aliased_spans) and any(node.origin.span in aliased_spans for node in value.walk())

    def _find_aliased_spans(self, file: str) -> set[Span | None]:
        """Return the spans of the nodes in `file` that are referenced through a YAML alias."""
        source = self.project.sources[file]
        if "&" not in source.text or "*" not in source.text:
            return set()
        return {node.origin.span for document in source.documents for node in document.walk() if node.origin.alias}


def _collect_complete_usages(project: Project, invalid_files: set[str]) -> list[DefinitionUsage]:
    """Return the usages that no error can have made incomplete. Any file with errors may use a base definition."""
    is_project_valid = not filter_errors(project.problems)
    usages = []
    for usage in collect_usages(project):
        is_complete = is_project_valid if is_defined_in_base(usage) else usage.workflow.file not in invalid_files
        if is_complete:
            usages.append(usage)
    return usages


def _iter_enabled_steps(workflows: list[Workflow]) -> Iterator[tuple[Workflow, Step, Fields]]:
    """Yield `(workflow, step, step.values)` for each enabled step of `workflows`, including nested steps."""
    for workflow in workflows:
        for step in workflow.walk():
            if not step.is_disabled:
                yield workflow, step, step.values


def _check_values(
    owners: Iterable[tuple[Workflow, Step | None, Fields]], keys: Iterable[str], check: ValueCheck
) -> LintResults:
    """Run `check` on the values at `keys` of `owners`. An inherited value is one object, and is checked once."""

    def run_check(key: str, value: Value) -> tuple[tuple[LintMessage, Value], ...]:
        return tuple(check(key, value))

    results: IdentityCache[tuple[tuple[LintMessage, Value], ...]] = IdentityCache()
    checked_keys = dict.fromkeys(keys)
    for workflow, step, values in owners:
        for key in checked_keys:
            if key not in values:
                continue
            for message, node in results.get_or_compute(run_check, key, values[key]):
                yield message, FindingLocation(node.error_span, workflow, step, key)


def is_defined_in_base(usage: DefinitionUsage) -> bool:
    """Return True if the default or custom type of `usage` is defined in a base file."""
    span = usage.value.error_span
    return span is not None and span.file in usage.workflow.bases


def is_set_on_step(value: Value) -> bool:
    """Return True if `value` is written on the step itself, and is not an input that a template passed through."""
    return value.origin.layer is Layer.CALL_SITE and not value.origin.note
