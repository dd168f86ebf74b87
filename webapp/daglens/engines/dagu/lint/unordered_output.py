"""Finds a step that uses another step's output without depending on that step, directly or transitively."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from daglens.analysis.lint.context import LintContext, LintResults
from daglens.analysis.lint.finding import FindingLocation, LintMessage, build_warning
from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.topology import AdjacencyMap, build_child_map, build_parent_map
from daglens.resolver.values import ABSENT, Layer, Value

from ..env import get_assignment_name
from ..env_model import build_workflow_scope

#: Matches a reference to a step's result (groups `declared` and `id`) or to a variable (`braced` and `bare`).
_REFERENCE = compile_lazy_pattern(
    r"""(?<!\\)\$\{(?:steps\.(?P<declared>\w++)\.outputs|(?P<id>\w++)\.(?:stdout|stderr|exit_code|outputs?))\b
    |\$(?:\{(?:env\.)?(?P<braced>\w++)[.}]|(?P<bare>\w++))""",
    re.VERBOSE | re.ASCII,
)
#: Captures a shell variable that a script assigns. `NAME=${NAME}` only forwards a value, and does not match.
_ASSIGNMENT = compile_lazy_pattern(
    r"""\b(\w++)=(?!\\?["']?\$\{?(?:env\.)?\1\b)|\b(?:for|read(?> -\w++)*+) (\w++)""", re.ASCII
)
#: Keys in which Dagu never expands references.
_UNEXPANDED_KEYS = {"id", "depends", "inferred_depends", "description", "output_schema"}
#: A value that all steps inherit cannot depend on any one of them.
_SHARED_LAYERS = {Layer.BASE, Layer.DEFAULTS, Layer.WORKFLOW}


class _OutputReference(NamedTuple):
    """A reference to an output of `producers`, in the string `value` under `key` of `consumer`.

    `step` is the sibling of `producers` that contains the reference: `consumer` itself, or its enclosing `foreach`.
    `variable` is empty if the reference uses a step id.
    """

    step: Step
    consumer: Step
    key: str
    value: Value
    variable: str
    producers: list[Step]


class _AncestorIndex:
    """The transitive dependencies of each step, as one bit mask per step, computed in a single pass."""

    def __init__(self, workflow: Workflow) -> None:
        self._bit_indexes = {step: index for index, step in enumerate(workflow.walk())}
        self._group_masks: IdentityCache[int] = IdentityCache()
        self._ancestor_masks: dict[Step, int] = {}
        parents = build_parent_map(workflow.edges)
        for step in self._sort_topologically(parents, build_child_map(workflow.edges)):
            mask = 0
            for parent in parents.get(step, ()):
                mask |= self._ancestor_masks[parent] | 1 << self._bit_indexes[parent]
            self._ancestor_masks[step] = mask

    def can_run_after(self, step: Step, candidates: list[Step]) -> bool:
        """Return True if `step` is or depends on one of `candidates`, or if a cycle makes its order unknown."""
        if step not in self._ancestor_masks:
            return True
        step_mask = self._ancestor_masks[step] | 1 << self._bit_indexes[step]
        return bool(step_mask & self._group_masks.get_or_compute(self._build_mask, candidates))

    def _build_mask(self, steps: list[Step]) -> int:
        return sum(1 << self._bit_indexes[step] for step in steps)

    def _sort_topologically(self, parents: AdjacencyMap, children: AdjacencyMap) -> list[Step]:
        """Return the steps with parents first, omitting those in or downstream of a cycle."""
        pending_counts = {step: len(step_parents) for step, step_parents in parents.items()}
        sorted_steps = [step for step in self._bit_indexes if step not in pending_counts]
        for step in sorted_steps:  # The list is also the queue.
            for child in children.get(step, ()):
                pending_counts[child] -= 1
                if not pending_counts[child]:
                    sorted_steps.append(child)
        return sorted_steps


def _check_workflows(context: LintContext) -> LintResults:
    """Check the output references between sibling steps, skipping `agent` workflows."""
    for workflow in context.workflows:
        if workflow.values["type"].text == "agent":
            continue
        references: list[_OutputReference] = []
        for siblings in (workflow.steps, *(step.body for step in workflow.walk())):
            if len(siblings) > 1:
                references += _iter_output_references(siblings)
        if references:
            yield from _check_references(references, workflow)


def _check_references(references: list[_OutputReference], workflow: Workflow) -> LintResults:
    """Report the `references` that have no dependency on a producer, unless their variable has another definition."""
    ancestors = _AncestorIndex(workflow)
    unordered_references = [
        reference for reference in references if not ancestors.can_run_after(reference.step, reference.producers)
    ]
    if not unordered_references:
        return
    workflow_variables = build_workflow_scope(workflow).effective_values
    get_local_variables = cache(_find_local_variables)
    for reference in unordered_references:
        variable = reference.variable
        if variable and (variable in workflow_variables or variable in get_local_variables(reference.step)):
            continue
        location = FindingLocation(reference.value.error_span, workflow, reference.consumer, reference.key)
        yield _build_message(reference, workflow, ancestors), location


def _build_message(reference: _OutputReference, workflow: Workflow, ancestors: _AncestorIndex) -> LintMessage:
    """Return the warning for `reference`. Suggest `depends`, or reordering for a `chain` or a possible cycle."""
    producer = reference.producers[0]
    producer_name = quote_code(producer.name)
    subject = f"a result of {producer_name}"
    if reference.variable:
        subject = f"{quote_code(reference.variable)}, the output of {producer_name}"
    text = f"This uses {subject}, but does not wait for that step, so the value may not exist yet."
    if workflow.values["type"].text == "chain" or ancestors.can_run_after(producer, [reference.step]):
        return build_warning(text, f"Change the order so that {producer_name} runs first.")
    target = "`depends`"
    if reference.consumer is not reference.step:
        target = f"the `depends` of {quote_code(reference.step.name)}"
    return build_warning(text, f"Add {producer_name} to {target}: this reference adds no dependency.")


def _iter_output_references(siblings: list[Step]) -> Iterator[_OutputReference]:
    """Yield the references in `siblings`, and in their bodies, to the outputs of other `siblings`."""
    producers_by_id = {}
    producers_by_variable = defaultdict(list)
    for step in siblings:
        if step_id := step.values.get("id", ABSENT).text:
            producers_by_id[step_id] = [step]
        if output_name := step.values.get("output", ABSENT).text:
            producers_by_variable[output_name].append(step)
    if not producers_by_id and not producers_by_variable:
        return
    for step in siblings:
        for consumer, key, value in _iter_expanded_strings(step):
            if "$" not in value.text:
                continue
            for match in _REFERENCE.finditer(value.text):
                variable = match["braced"] or match["bare"] or ""
                if variable:
                    producers = producers_by_variable.get(variable)
                else:
                    producers = producers_by_id.get(match["declared"] or match["id"])
                if producers and producers[0] is not step:
                    yield _OutputReference(step, consumer, key, value, variable, producers)


def _iter_expanded_strings(step: Step) -> Iterator[tuple[Step, str, Value]]:
    """Yield each string that can hold a reference in `step` and its body, with its step and its top-level key."""
    for key, value in step.values.items():
        if key in _UNEXPANDED_KEYS or value.origin.layer in _SHARED_LAYERS:
            continue
        queue = [value]
        for node in queue:
            if type(node.data) is str:
                yield step, key, node
            else:
                children = node.items or node.fields.values()
                queue += [child for child in children if child.origin.layer not in _SHARED_LAYERS]
    for body_step in step.body:
        yield from _iter_expanded_strings(body_step)


def _find_local_variables(step: Step) -> set[str]:
    """Return the variables that `step` defines itself: in `env`, as an `output` or in a script."""
    names = {get_assignment_name(entry) for entry in step.values.get("env", ABSENT).items if "$" not in entry.text}
    for _, key, value in _iter_expanded_strings(step):
        if key == "output" and value.text:
            names.add(value.text)
        names.update(match[1] or match[2] for match in _ASSIGNMENT.finditer(value.text))
    return names


RULE = LintRule("unordered-output", "Use of an output without a dependency on its step", _check_workflows)
