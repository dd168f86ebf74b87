"""The part of a diff that applies only if the two versions are loaded by different releases."""

from collections.abc import Callable, Iterator, Mapping
from operator import attrgetter
from typing import NamedTuple

from daglens.resolver.diff_rules import ValueChange
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import filter_errors
from daglens.resolver.values import ABSENT, Layer, Value, make_engine_value

from .behavior_differences import BEHAVIOR_DIFFERENCES
from .engine import get_profile
from .profiles import Profile
from .validators import remove_fields, with_fields

#: The keys through which some releases represent a route on its target.
ROUTE_KEYS = ("preconditions", "continue_on")


class _LoadDifference(NamedTuple):
    """One way in which releases load a file differently, with a predicate for each kind of release.

    `explains` gets a change, and its step as a release with `is_enabled` loads it, or None for a root setting.
    """

    is_enabled: Callable[[Profile], bool]
    explains: Callable[[ValueChange, Step | None], object]
    enabled_predicate: str
    disabled_predicate: str


def _is_body_default(change: ValueChange, step: Step | None) -> bool:
    layers = {node.origin.layer for value in (change.old, change.new) if value for node in value.walk()}
    return bool(step and step.depth and not layers.isdisjoint((Layer.DEFAULTS, Layer.BASE))) and not _is_shell(change)


def _is_shell(change: ValueChange) -> bool:
    return change.field in ("shell", "shell_args")


def _is_null_text(change: ValueChange, _step: Step | None) -> bool:
    return {value.text for value in (change.old, change.new) if value} == {"<nil>", ""}


_LOAD_DIFFERENCES = (
    _LoadDifference(
        attrgetter("infers_output_edges"),
        lambda change, step: change.field == "depends" and step and "inferred_depends" in step.values,
        "makes a step wait for each step whose output it reads as `${steps.ID.outputs.NAME}`",
        "orders steps by `depends` alone",
    ),
    _LoadDifference(
        attrgetter("applies_defaults_to_bodies"),
        _is_body_default,
        "applies `defaults` to a `foreach` step and again to its body",
        "applies no `defaults` to a `foreach` body",
    ),
    _LoadDifference(
        attrgetter("replaces_shell_args"),
        lambda change, _step: _is_shell(change),
        "inherits the base file's `shell`, and replaces it together with its arguments",
        "drops the base file's `shell` and keeps its arguments",
    ),
    _LoadDifference(
        attrgetter("has_plain_value_text"),
        _is_null_text,
        "passes a blank value as an empty string",
        "passes a blank value as `<nil>`",
    ),
    _LoadDifference(
        attrgetter("replaces_worker_selector_form"),
        lambda change, step: step is None and change.field in ("queue", "worker_selector"),
        'lets `queue: ""` and `worker_selector: local` override the base file',
        "keeps the base file's queue and workers",
    ),
    _LoadDifference(
        attrgetter("keeps_jq_filter_as_command"),
        lambda change, step: (
            change.field in ("command", "script") and step and step.values.get("type", ABSENT).text == "jq"
        ),
        "applies a multi-line jq filter to its `data`",
        "replaces the `data` of a jq step with its multi-line filter",
    ),
)


def iter_behavior_changes(
    old: Workflow, new: Workflow, old_step_by_new: Mapping[Step, Step]
) -> Iterator[tuple[Step | None, ValueChange]]:
    """Yield each change of run-time behaviour, with the step of `new` that it affects, or None for the workflow."""
    if filter_errors([*old.problems, *new.problems]):
        return
    old_runtime, new_runtime = get_profile(old).runtime, get_profile(new).runtime
    new_step_by_old = {old_step: new_step for new_step, old_step in old_step_by_new.items()}
    for subject, difference in BEHAVIOR_DIFFERENCES.items():
        old_behavior, new_behavior = difference.get_behavior(old_runtime), difference.get_behavior(new_runtime)
        if old_behavior is new_behavior:
            continue
        old_state, new_state = make_engine_value(old_behavior.state), make_engine_value(new_behavior.state)
        change = ValueChange(difference.field, subject, old_state, new_state)
        for step in difference.find_affected(new if new_behavior is difference.enabled else old):
            if step is None or step in old_step_by_new:
                yield step, change
            elif step in new_step_by_old:
                yield new_step_by_old[step], change


def describe_change(change: ValueChange, old: Workflow, new: Workflow, steps: tuple[Step, Step] | None) -> str:
    """Return what the releases of `old` and `new` do differently to cause `change`, or "" if no rule says.

    `steps` are the old and the new version of the changed step, or None for a root setting.
    """
    old_profile, new_profile = get_profile(old), get_profile(new)
    predicates = _find_predicates(change, old_profile, new_profile, steps)
    return f"{new_profile.title} {predicates[1]}. {old_profile.title} {predicates[0]}." if predicates else ""


def _find_predicates(
    change: ValueChange, old: Profile, new: Profile, steps: tuple[Step, Step] | None
) -> tuple[str, str] | None:
    """Return the predicates of `old` and `new` for the difference that explains `change`."""
    if behavior_difference := BEHAVIOR_DIFFERENCES.get(change.path):
        return behavior_difference.get_behavior(old.runtime)[1], behavior_difference.get_behavior(new.runtime)[1]
    old_step, new_step = steps or (None, None)
    for difference in _LOAD_DIFFERENCES:
        is_enabled_in_new = difference.is_enabled(new)
        step = new_step if is_enabled_in_new else old_step
        if is_enabled_in_new != difference.is_enabled(old) and difference.explains(change, step):
            predicates = difference.disabled_predicate, difference.enabled_predicate
            return predicates if is_enabled_in_new else (predicates[1], predicates[0])
    return None


def remove_route_entries(value: Value) -> Value:
    """Return a step's `value` at one of `ROUTE_KEYS` as it was before a router changed it."""
    if value.items:
        return value.with_data([item for item in value.items if item.origin.layer is not Layer.ENGINE])
    skipped = value.get("skipped")
    if skipped.origin.layer is not Layer.ENGINE:
        return value
    if skipped.overrides:
        return with_fields(value, {"skipped": skipped.overrides[0].value})
    return remove_fields(value, "skipped")
