"""Finds a value that is repeated on several steps, where a default would leave every effective value unchanged."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import Step, Workflow
from daglens.resolver.values import ABSENT, Layer, Value

from .context import LintContext, LintResults, is_set_on_step
from .finding import FindingLocation, LintMessage, build_info

RULE_ID = "repeated-value"


class HoistStrategy(ABC):
    """How an engine applies defaults, which determines the values that can be hoisted into them."""

    #: The root key under which defaults are written.
    defaults_key: str
    #: The keys that can have a default.
    keys: tuple[str, ...]
    #: Those of `keys` for which a step's entries are appended to the default's.
    appended_keys: tuple[str, ...] = ()
    #: Those of `keys` that are merged by field. For all others, a step's value replaces the default.
    field_merged_keys: tuple[str, ...] = ()

    @abstractmethod
    def can_inherit_default(self, step: Step, key: str) -> bool:
        """Return True if `step` would inherit a default for `key`, provided that it did not set `key` itself."""

    def list_inheriting_steps(self, workflow: Workflow) -> list[Step]:
        """Return the steps of `workflow` that its defaults can reach. By default, nested steps are not among them."""
        return [*workflow.steps, *workflow.handlers.values()]

    def is_hoistable(self, value: Value) -> bool:
        """Return False if a step's `value` would behave differently as a default."""
        return True

    def to_source_data(self, value: Value) -> Any:
        """Return `value` as plain data that can be written in a file, without the fields that the engine fills in."""
        if not value.fields:
            return value.to_python()
        return {name: field.to_python() for name, field in value.fields.items() if is_set_on_step(field)}

    def to_source_entry(self, key: str, entry: Value) -> Any:
        """Return one `entry` of the appended list `key` as plain data that can be written in a file."""
        return entry.to_python()


class Hoist(NamedTuple):
    """A proposed edit: `data` becomes the default, and each value in `occurrences` is removed from its step."""

    data: Any
    occurrences: list[tuple[Step, Value]]


def build_rule(strategy: HoistStrategy) -> LintRule[LintContext]:
    """Return the rule for an engine that applies defaults as `strategy` describes."""
    description = "The same value on several steps, which could be a default"
    return LintRule(RULE_ID, description, partial(_check_workflows, strategy))


def _check_workflows(strategy: HoistStrategy, context: LintContext) -> LintResults:
    """Report repeated step values that can move to the workflow's defaults, for keys not yet set there."""
    for workflow in context.workflows:
        for key, hoist in iter_hoists(strategy, workflow):
            if _can_move_occurrences(hoist, context):
                snippet = context.format_snippet(workflow, {strategy.defaults_key: {key: hoist.data}})
                message = _build_message(strategy, key, snippet)
                for step, value in hoist.occurrences:
                    yield message, FindingLocation(value.error_span, workflow, step, key)


def iter_hoists(strategy: HoistStrategy, workflow: Workflow) -> Iterator[tuple[str, Hoist]]:
    """Yield each key that the defaults of `workflow` do not set yet and could, with its edit."""
    defined_keys = {default.key for default in workflow.defaults if default.value.origin.layer is Layer.DEFAULTS}
    for key in strategy.keys:
        if key not in defined_keys and (hoist := _find_hoist(strategy, workflow, key)):
            yield key, hoist


def _build_message(strategy: HoistStrategy, key: str, snippet: str) -> LintMessage:
    subject = f"`{key}` entries are" if key in strategy.appended_keys else f"`{key}` is"
    return build_info(
        f"The same {subject} written on several steps, so a change has to be made in each.",
        f"Add this to `{strategy.defaults_key}` and remove it from those steps. No step's settings change.",
        snippet,
    )


def _can_move_occurrences(hoist: Hoist, context: LintContext) -> bool:
    # The occurrences are equal, but secrecy also depends on where a value is written, so each one is tested.
    return not any(context.is_anchored(value) or context.is_secret(value) for _, value in hoist.occurrences)


def _find_hoist(strategy: HoistStrategy, workflow: Workflow, key: str) -> Hoist | None:
    """Return the edit that hoists `key`, or None if a default would change a step or replace fewer than two values."""
    steps = []
    for step in strategy.list_inheriting_steps(workflow):
        if strategy.can_inherit_default(step, key):
            if not _has_explicit_value(step, key):
                return None
            steps.append(step)
    if len(steps) < 2:
        return None
    if key in strategy.appended_keys:
        return _hoist_common_prefix(strategy, steps, key)
    return _hoist_most_common_value(strategy, steps, key)


def _has_explicit_value(step: Step, key: str) -> bool:
    """Return True if `step` or its template sets `key` in that exact case. A default may override another spelling."""
    origin = step.values.get(key, ABSENT).origin
    return origin.layer in (Layer.CALL_SITE, Layer.TEMPLATE) and origin.key == key


def _hoist_most_common_value(strategy: HoistStrategy, steps: list[Step], key: str) -> Hoist | None:
    """Return the most common hoistable `key` value, or None if it is unique or would change other `steps`."""
    data_by_step = {step: strategy.to_source_data(step.values[key]) for step in steps}
    steps_by_fingerprint: defaultdict[str, list[Step]] = defaultdict(list)
    for step, data in data_by_step.items():
        if data and _is_replaceable_by_default(step.values[key]) and strategy.is_hoistable(step.values[key]):
            fingerprint = repr(sorted(data.items()) if isinstance(data, dict) else data)
            steps_by_fingerprint[fingerprint].append(step)
    largest_group = max(steps_by_fingerprint.values(), key=len, default=[])
    if len(largest_group) < 2:
        return None
    hoisted_data = data_by_step[largest_group[0]]
    if key in strategy.field_merged_keys and not _can_hoist_fields(hoisted_data, list(data_by_step.values())):
        return None
    return Hoist(hoisted_data, [(step, step.values[key]) for step in largest_group])


def _can_hoist_fields(hoisted_fields: dict[str, Any], step_blocks: list[dict[str, Any]]) -> bool:
    """Return True if a default that is merged by field would leave all `step_blocks` unchanged."""
    if [] in hoisted_fields.values():
        return False  # In a default, an empty list counts as not set.
    return all(hoisted_fields.keys() <= block.keys() for block in step_blocks)


def _is_replaceable_by_default(value: Value) -> bool:
    """Return True if `value` comes entirely from the step, and overrides nothing that would override a new default."""
    if not is_set_on_step(value) or any(field.origin.layer is Layer.BASE for field in value.fields.values()):
        return False
    return all(
        override.value.origin.layer is Layer.BASE and override.value.to_python() != value.to_python()
        for override in value.overrides
    )


def _hoist_common_prefix(strategy: HoistStrategy, steps: list[Step], key: str) -> Hoist | None:
    """Hoist the leading entries that all `steps` share. Hoisting later ones would reorder the list."""
    entry_lists = [
        [entry for entry in step.values[key].items if entry.origin.layer is not Layer.BASE] for step in steps
    ]
    common_positions = list(takewhile(_is_same_step_entry, zip(*entry_lists, strict=False)))
    if not common_positions:
        return None
    hoist = Hoist([], [])
    for entries in common_positions:
        hoist.data.append(strategy.to_source_entry(key, entries[0]))
        hoist.occurrences.extend(zip(steps, entries, strict=True))
    return hoist


def _is_same_step_entry(entries: tuple[Value, ...]) -> bool:
    """Return True if all `entries` are equal, and each is written on its step."""
    first_data = entries[0].to_python()
    return all(is_set_on_step(entry) and entry.to_python() == first_data for entry in entries)
