"""Builds the steps of a `steps` list or map and of `foreach` bodies, and generates and checks their names."""

from typing import NamedTuple

from daglens.resolver import limits
from daglens.resolver.model import Edge, Step
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import report_wrong_type
from daglens.resolver.values import ABSENT, Layer, Origin, Value

from . import edges, validators
from .map_form import normalize_map_step_keys
from .scope import DocumentScope
from .steps import StepRole, build_step

LOOP_DEPTH_LIMIT = limits.Limit(30, "levels of nested loops")

_RESERVED_IDS = {"env", "params", "args", "stdout", "stderr", "output", "outputs"}
_ID_PATTERN = compile_lazy_pattern(validators.IDENTIFIER_PATTERN)
_MAX_ID_LENGTH = 40
_MAX_NAME_BYTES = 255


class StepList(NamedTuple):
    """The steps built from one `steps` value."""

    steps: list[Step]
    #: The same steps, with one group per item of the list; a nested list is one group. Empty if `steps` is a map.
    groups: list[list[Step]]


def build_steps(raw_steps: Value, scope: DocumentScope, collector: ProblemCollector) -> StepList:
    """Build a workflow's top-level steps from a list, or from a map in key order. Every step gets a name."""
    collector.budget.check_capacity(limits.STEPS, len(raw_steps.items or raw_steps.fields))
    if isinstance(raw_steps.data, dict):
        entries = validators.sort_fields(raw_steps)
        return StepList([_build_map_step(name, raw_step, scope, collector) for name, raw_step in entries], [])
    if raw_steps.data is not None and not isinstance(raw_steps.data, list):
        report_wrong_type(raw_steps, collector, "a list or a map of steps")
    return _build_step_list(raw_steps, StepRole.STEP, scope, collector)


def _build_map_step(name: str, raw_step: Value, scope: DocumentScope, collector: ProblemCollector) -> Step:
    """Build the step at key `name` of a `steps` map. A value that is not a map is reported and shown as `command`."""
    first_problem_index = len(collector.problems)
    if raw_step.data is not None and not isinstance(raw_step.data, dict):
        hint = "Dagu reads a map called `env` as a list: rename the step." if name == "env" else ""
        report_wrong_type(raw_step, collector, "a step written as a map", hint)
        raw_step = raw_step.with_data({"command": raw_step})
    step = build_step(normalize_map_step_keys(raw_step, scope, collector), StepRole.STEP, scope, collector)
    step.name = name.strip() or name
    step.name_origin = raw_step.origin
    step.problems = collector.problems[first_problem_index:]
    return step


def _build_step_list(raw_steps: Value, role: StepRole, scope: DocumentScope, collector: ProblemCollector) -> StepList:
    """Build the steps of a list, whose items are steps, command strings, or nested lists of those."""
    groups = []
    name_generator = _StepNameGenerator()
    for position, entry in enumerate(raw_steps.items, 1):
        group = []
        raw_group = entry.items if isinstance(entry.data, list) else [entry]
        for raw_step in raw_group:
            if isinstance(raw_step.data, str):
                raw_step = raw_step.with_data({"command": raw_step})
            if isinstance(raw_step.data, dict):
                step = build_step(raw_step, role, scope, collector)
                name_generator.assign_name(step, position)
                group.append(step)
            else:
                hint = "Write a map with `command` or `run`. Groups cannot be nested."
                report_wrong_type(raw_step, collector, "a step", hint)
        groups.append(group)
    return StepList([step for group in groups for step in group], groups)


class _StepNameGenerator:
    """Generates names such as `cmd_2` for the unnamed steps of one list."""

    def __init__(self) -> None:
        self._used_names: set[str] = set()
        self._next_number_by_prefix: dict[str, int] = {}

    def assign_name(self, step: Step, position: int) -> None:
        """Name `step` if it has no name, and reserve the name. `position` is its 1-based index in the list."""
        if not step.name:
            step.name = self._generate_name(_get_name_prefix(step), position)
            step.name_origin = Origin(Layer.ENGINE, note="generated from the step's kind and position")
        self._used_names.add(step.name)

    def _generate_name(self, prefix: str, position: int) -> str:
        """Return the first `prefix_N`, with N at least `position`, that no earlier step uses."""
        number = max(position, self._next_number_by_prefix.get(prefix, 0))
        while f"{prefix}_{number}" in self._used_names:
            number += 1
        self._next_number_by_prefix[prefix] = number + 1
        return f"{prefix}_{number}"


def _get_name_prefix(step: Step) -> str:
    """Return the prefix of a generated name for `step`: its type, or else `script`, `cmd` or `step`."""
    values = step.values
    type_name = values.get("custom_type", ABSENT).text or values.get("type", ABSENT).text
    if type_name:
        return type_name
    if values.get("script", ABSENT).data:
        return "script"
    return "cmd" if "command" in values or "exec" in values else "step"


def build_foreach_bodies(
    steps: list[Step], scope: DocumentScope, collector: ProblemCollector, depth: int = 0
) -> list[Edge]:
    """Build `foreach.steps` into the `body` of each loop in `steps`, recursively. Return the edges in the bodies."""
    LOOP_DEPTH_LIMIT.check(depth)  # A custom type can call itself from a body.
    loop_steps = [step for step in steps if "foreach" in step.values and "steps" in step.values["foreach"].fields]
    if not loop_steps:
        return []
    outer_references = frozenset(reference for step in steps for reference in _get_name_and_id(step))
    body_edges = []
    for step in loop_steps:
        foreach = step.values["foreach"]
        step.values["foreach"] = validators.remove_fields(foreach, "steps")
        step.body = _build_step_list(foreach.get("steps"), StepRole.BODY, scope, collector).steps
        check_step_names(step.body, scope, collector, outer_references)
        loop_edges = edges.resolve_dependencies(step.body, collector, parent_step=step)
        edges.check_graph(step.body, loop_edges, scope.profile, collector)
        body_edges += loop_edges
        body_edges += build_foreach_bodies(step.body, scope, collector, depth + 1)
    return body_edges


def _get_name_and_id(step: Step) -> set[str]:
    return {step.name, step.values.get("id", ABSENT).text} - {""}


def check_step_names(
    steps: list[Step], scope: DocumentScope, collector: ProblemCollector, outer_references: frozenset[str] = frozenset()
) -> None:
    """Report the duplicate, reserved and malformed names and ids in `steps`.

    For a `foreach` body, `outer_references` holds the names and ids of the directly enclosing list.
    """
    steps_by_name: dict[str, Step] = {}
    for step in steps:
        with edges.StepProblemScope(step, collector):
            _check_name(step, steps_by_name.setdefault(step.name, step), outer_references, scope, collector)
    steps_by_id: dict[str, Step] = {}
    for step in steps:
        if step_id := step.values.get("id", ABSENT).text:
            with edges.StepProblemScope(step, collector):
                _check_id(step, steps_by_id.setdefault(step_id, step), steps_by_name.get(step_id, step), collector)


def _locate_name(step: Step) -> Value:
    """Return a placeholder value located at the step's name, or at the step if the name is written outside it.

    A name from a template or an alias is shared with other steps, so its span does not identify this one.
    """
    name_origin = step.name_origin
    step_span = step.origin.span
    if name_origin and name_origin.span and step_span and step_span.contains(name_origin.span):
        return Value(None, name_origin)
    return Value(None, step.origin)


def _check_name(
    step: Step,
    first_with_name: Step,
    outer_references: frozenset[str],
    scope: DocumentScope,
    collector: ProblemCollector,
) -> None:
    """Report a name that is repeated, too long or reserved, and a name or id that is in `outer_references`."""
    if first_with_name is not step:
        message = f"Two steps are called {quote_code(step.name)}. The first is at {first_with_name.origin.span}."
        collector.add_error("duplicate-name", _locate_name(step), message, "Give each step a unique name.")
    if len(step.name.encode()) > _MAX_NAME_BYTES:
        limits.NAME_LENGTH.check(len(step.name))
        message = f"A step's name can be at most {_MAX_NAME_BYTES} bytes long."
        collector.add_error("bad-value", _locate_name(step), message, "Shorten it.")
    if step.name in scope.profile.reserved_step_names:
        message = f"{quote_code(step.name)} is reserved for agent workflows."
        collector.add_error("bad-value", _locate_name(step), message, "Rename the step.")
    if outer_references:
        for reference in sorted(_get_name_and_id(step) & outer_references):
            message = f"{quote_code(reference)} is also the name or id of a step outside this `foreach`."
            collector.add_error("duplicate-name", _locate_name(step), message, "Give the step a unique name.")


def _check_id(step: Step, first_with_id: Step, first_with_name: Step, collector: ProblemCollector) -> None:
    """Report the step's `id` if it is malformed, too long, reserved or already in use.

    `first_with_id` and `first_with_name` are the first steps whose id or name equals it; each defaults to `step`.
    """
    id_value = step.values["id"]
    step_id = id_value.text
    other_step = first_with_id if first_with_id is not step else first_with_name
    if not _ID_PATTERN.fullmatch(step_id):
        hint = f"Write {quote_code(step_id.replace('-', '_'))}." if "-" in step_id else "Use `name` for free text."
        collector.add_error("bad-value", id_value, f"An `id` {validators.IDENTIFIER_REQUIREMENT}.", hint)
    elif len(step_id) > _MAX_ID_LENGTH:
        message = f"An `id` can be at most {_MAX_ID_LENGTH} characters long."
        collector.add_error("bad-value", id_value, message, "Shorten it.")
    elif step_id.lower() in _RESERVED_IDS:
        message = f"{quote_code(step_id)} is reserved, and cannot be an `id`."
        collector.add_error("bad-value", id_value, message, "Choose another.")
    elif other_step is not step and step.name != step_id:
        # A step whose name equals its id is covered by the duplicate-name check.
        message = f"The id {quote_code(step_id)} is already the name or id of the step at {other_step.origin.span}."
        collector.add_error("duplicate-name", id_value, message, "Choose another.")
