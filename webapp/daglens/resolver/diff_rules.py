"""The interface through which an engine tells the diff how to compare its workflows."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from .model import Step, Workflow
from .sources import Source
from .values import Fields, Layer, Value

if TYPE_CHECKING:
    from .project import Project

#: The field under which a change of `Step.name` or `Workflow.name` is reported.
NAME_FIELD = "name"


class ValueChange(NamedTuple):
    """One value that differs. `old` or `new` is None if that version lacks the value.

    `field` names the panel row and `path` the value inside it. `old_field` is the old version's row, if it differs.
    `parent_change` is the change of the enclosing map, if that whole map overrode the map of another layer.
    """

    field: str
    path: str
    old: Value | None
    new: Value | None
    parent_change: ValueChange | None = None
    old_field: str = ""


@dataclass(frozen=True, eq=False)
class DiffRules:
    """Which differences in one kind of settings have no effect. Any other difference is a change."""

    #: Keys that are compared separately, or only through their effect on steps.
    excluded_keys: frozenset[str] = frozenset()
    #: Keys inside which 0, false and an empty value equal an absent value.
    empty_as_absent_keys: frozenset[str] = frozenset()
    #: By path, the data that equals an absent value.
    built_in_defaults: Mapping[str, tuple[object, ...]] = field(default_factory=dict)
    #: Lists whose order has no effect.
    unordered_paths: frozenset[str] = frozenset()
    #: Maps whose fields are each a panel row.
    flattened_paths: frozenset[str] = frozenset()
    #: Strings whose trailing newlines have no effect.
    script_paths: frozenset[str] = frozenset()
    #: True if a null value differs from an absent key.
    is_null_significant: bool = False
    #: Files whose path contains this string override the other files of the same `Layer`.
    sublayer_path: str = ""

    @cached_property
    def normalized_keys(self) -> frozenset[str]:
        """The keys and paths under which different data may be equivalent."""
        paths = {*self.empty_as_absent_keys, *self.built_in_defaults, *self.unordered_paths, *self.script_paths}
        return frozenset(paths | {path.partition(".")[0] for path in paths})

    def get_layer_key(self, value: Value) -> tuple[Layer, bool]:
        """Return the layer of `value`, and whether its file matches `sublayer_path`."""
        span = value.origin.span
        return value.origin.layer, bool(self.sublayer_path and span and self.sublayer_path in span.file)


STRICT_RULES = DiffRules(is_null_significant=True)


class WorkflowVersion(NamedTuple):
    """One version of a workflow, with the files of its project by path."""

    workflow: Workflow
    sources: Mapping[str, Source]


class WorkflowChange(NamedTuple):
    """Two versions of one workflow, each with its project. `old_step_by_new` has the steps that both have."""

    old_project: Project
    old: Workflow
    new_project: Project
    new: Workflow
    old_step_by_new: Mapping[Step, Step]


class Consequence(NamedTuple):
    """A sentence on what a change does at run time, with names between backticks.

    It is shown with the edit that changes one of `fields`, preferably in one of `steps`, which are of either version.
    """

    text: str
    fields: Collection[str] = ()
    steps: Collection[Step] = ()


class VariableChanges(NamedTuple):
    """How the variables of one step differ between two versions."""

    #: The changes to variables that the step sets.
    own_changes: Sequence[ValueChange] = ()
    #: The fields of `WorkflowComparison.shared_changes` that do not affect the step, because it sets them.
    shadowed_fields: Collection[str] = ()
    #: The root changes that affect the step only because it refers to them.
    referenced_changes: Sequence[ValueChange] = ()


NO_VARIABLE_CHANGES = VariableChanges()


class WorkflowComparison:
    """The part of one workflow's diff that `DiffRules` cannot express. The base class adds and removes nothing."""

    #: The changes to root keys that `DiffStrategy.root_rules` excludes.
    root_changes: Sequence[ValueChange] = ()
    #: The changes to variables that every step inherits.
    shared_changes: Sequence[ValueChange] = ()

    def normalize_changes(self, old: Step, new: Step, changes: list[ValueChange]) -> list[ValueChange]:
        """Return the effective `changes` between the settings of `old` and `new`. `changes` is never empty."""
        return changes

    def diff_variables(self, old: Step, new: Step) -> VariableChanges:
        """Return how the variables of the matched steps `old` and `new` differ."""
        return NO_VARIABLE_CHANGES

    def get_behavior_changes(self, new: Step) -> Sequence[ValueChange]:
        """Return the changes to how the matched step `new` runs that its own values do not show."""
        return ()


class DiffStrategy:
    """How two versions of one engine's workflows are compared.

    By default, steps are matched by name and then by content, every value counts, and edges are compared. An empty
    key means that the engine has no such key. The strategy of the new version applies to both versions.
    """

    step_rules = DiffRules()
    root_rules = DiffRules()
    #: Root keys that the engine derives from other keys. They count only if one version writes them.
    derived_root_keys: frozenset[str] = frozenset()

    #: The step key that identifies a step besides its name. A change to it can be a rename.
    id_key = ""
    #: The step key that selects what kind of step it is. Also labels a change of `Step.kind`.
    type_key = "kind"
    #: The step key that enables or disables a step.
    enabled_key = ""
    #: Step keys that matching by content ignores.
    non_content_keys: frozenset[str] = frozenset({NAME_FIELD})
    #: The step keys that define what a step does. If empty, all the keys written on the step do.
    action_keys: tuple[str, ...] = ()
    #: The first of these keys that an added step has is shown as its example.
    example_keys: tuple[str, ...] = ()
    #: Values of `Step.key` that denote the same step in every version, whatever its content.
    fixed_step_keys: tuple[str, ...] = ()
    #: The fields whose edit can change the worst case of a run, or its schedule.
    duration_fields: Collection[str] = ()

    #: The field under which a change of a step's predecessors is reported. If it is a step key, exclude it in
    #: `step_rules`: its value is then shown for the change.
    order_field = "after"
    #: The root key that decides which implicit edges exist.
    root_order_key = ""
    #: The key of a router step that affects all of its targets.
    router_input_key = ""
    #: The key of a router step whose strings name its targets.
    router_targets_key = ""
    #: Values of `Step.kind` that end a path, so that the steps after them are not reached.
    sink_kinds: frozenset[str] = frozenset()

    #: The root and step keys that define the variables which `resolve_variables` returns.
    variable_keys: frozenset[str] = frozenset()

    def get_explicit_name(self, step: Step) -> str:
        """Return the name that the user gave `step`, or "" if the engine generated it."""
        is_generated = step.name_origin is not None and step.name_origin.span is None
        return "" if is_generated else step.name

    def get_match_context(self, step: Step) -> Hashable:
        """Return what must be equal, besides their content, for two steps to be an exact match."""
        return None

    def get_step_settings(self, step: Step) -> Fields:
        """Return the values of `step` to compare: its non-empty values override those it gets at run time."""
        if not step.run_time:
            return step.values
        own_values = {key: value for key, value in step.values.items() if value.data or key not in step.run_time}
        return step.run_time | own_values

    def create_comparison(
        self,
        old: WorkflowVersion,
        new: WorkflowVersion,
        old_step_by_new: Mapping[Step, Step],
        setting_changes: Sequence[ValueChange],
    ) -> WorkflowComparison:
        """Return the comparison of `old` and `new`. `setting_changes` are the changes found by `root_rules`."""
        return WorkflowComparison()

    def describe_engine_change(
        self, change: ValueChange, old: Workflow, new: Workflow, steps: tuple[Step, Step] | None
    ) -> str:
        """Return what the engines of `old` and `new` do differently to cause `change`, or "" if that is unknown.

        `steps` are both versions of the changed step. Changes with equal descriptions have one cause, so the
        description must not contain text from the files.
        """
        return ""

    def list_consequences(self, change: WorkflowChange) -> list[Consequence]:
        """Return what `change` does at run time. Both versions are of this engine's family. By default, nothing."""
        return []

    def resolve_variables(self, workflow: Workflow) -> Mapping[Step | None, Fields]:
        """Return the variables that each step sets, and under None the workflow's, with the values they override."""
        return {}
