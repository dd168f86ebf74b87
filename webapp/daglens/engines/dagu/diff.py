"""How two versions of a Dagu workflow are compared."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from daglens.analysis.diff.value_diff import diff_values, is_equal_value
from daglens.resolver.diff_rules import (
    Consequence,
    DiffRules,
    DiffStrategy,
    ValueChange,
    VariableChanges,
    WorkflowChange,
    WorkflowComparison,
    WorkflowVersion,
)
from daglens.resolver.model import Step, Workflow
from daglens.resolver.values import ABSENT, Fields, Layer, TextFragment, Value, join_fragments

from . import release_diff
from .built_ins import ROOT_BUILT_INS
from .engine import DaguEngine
from .env_diff import WORKSPACE_PATH, EnvDiff
from .env_model import SOURCES_BY_ROOT_KEY, resolve_variables
from .executors import LOCAL_EXECUTOR_TYPES
from .failure_diff import iter_failure_consequences
from .http_diff import remove_request_spelling_changes
from .param_diff import diff_param_declarations
from .profiles import to_word_set
from .route_outcomes import list_route_conditions

_CODE_FIELDS = frozenset({"command", "script"})
#: The fields in which a difference may have no effect.
_AMBIGUOUS_FIELDS = frozenset({"description", "id", "routes", "approval"})
_STEP_ID_REFERENCE = re.compile(r"\$\{?(?:steps\.)?([\w-]+)\.")
_LOG_OUTPUT_DEFAULTS = (ROOT_BUILT_INS["log_output"].to_python(), "")

_STEP_RULES = DiffRules(
    excluded_keys=to_word_set("env depends inferred_depends custom_type"),
    empty_as_absent_keys=to_word_set(
        """timeout_sec retry_policy repeat_policy continue_on mail_on_error signal_on_stop preconditions description
        working_dir shell shell_args shell_packages script stdout stderr params id inputs dependencies stdin pass_env
        chat ask_user"""
    ),
    built_in_defaults={"log_output": _LOG_OUTPUT_DEFAULTS, "type": LOCAL_EXECUTOR_TYPES, "with": ({},)},
    unordered_paths=to_word_set(
        """retry_policy.exit_code repeat_policy.exit_code continue_on.exit_code continue_on.output dependencies
        fail_on.output pass_env secrets"""
    ),
    flattened_paths=frozenset({"with", "agent_run"}),
    script_paths=frozenset({"script"}),
    sublayer_path=WORKSPACE_PATH,
)
_ROOT_RULES = DiffRules(
    excluded_keys=frozenset(source.value for sources in SOURCES_BY_ROOT_KEY.values() for source in sources),
    empty_as_absent_keys=to_word_set(
        """description group queue labels schedule schedule.stop schedule.restart preconditions skip_if_successful
        catchup_window timeout_sec delay_sec restart_wait_sec max_active_steps shell shell_args working_dir log_dir
        disabled calendar node"""
    ),
    built_in_defaults={
        # These two types differ only in their edges, which are compared separately.
        "type": ("graph", "chain"),
        "log_output": _LOG_OUTPUT_DEFAULTS,
        "overlap_policy": (ROOT_BUILT_INS["overlap_policy"].to_python(),),
        "max_active_runs": (ROOT_BUILT_INS["max_active_runs"].to_python(), 0),
        "restart_policy": ("no",),
        "dotenv": (ROOT_BUILT_INS["dotenv"].to_python(),),
    },
    unordered_paths=to_word_set(
        "labels schedule schedule.stop schedule.restart error_mail.to info_mail.to wait_mail.to"
    ),
    sublayer_path=WORKSPACE_PATH,
)


class DaguDiffStrategy(DiffStrategy):
    """Dagu's diff rules, for all profiles."""

    step_rules = _STEP_RULES
    root_rules = _ROOT_RULES

    id_key = "id"
    type_key = "type"
    non_content_keys = frozenset({"id", "name", "depends", "custom_type"})
    example_keys = ("command", "script", "exec", "call", "with")
    action_keys = (*example_keys, "routes", "foreach", "human_task", "messages")

    duration_fields = to_word_set(
        """timeout_sec retry_policy repeat_policy parallel foreach call depends type approval max_active_steps delay_sec
        schedule"""
    )
    order_field = "depends"
    root_order_key = "type"
    router_input_key = "value"
    router_targets_key = "routes"

    variable_keys = frozenset(SOURCES_BY_ROOT_KEY)

    def get_step_settings(self, step: Step) -> Fields:
        """Return the settings of `step` without derived outputs, and a relative `working_dir` joined to the root's."""
        if not step.run_time and "outputs" not in step.values:
            return step.values
        settings = dict(super().get_step_settings(step))
        outputs = settings.pop("outputs", ABSENT)
        if written_outputs := [entry for entry in outputs.items if "source" not in entry.fields]:
            settings["outputs"] = outputs.with_data(written_outputs)
        if "working_dir" in step.run_time and step.values.get("working_dir", ABSENT).data:
            settings["working_dir"] = _join_directories(step.run_time["working_dir"], step.values["working_dir"])
        return settings

    def create_comparison(
        self,
        old: WorkflowVersion,
        new: WorkflowVersion,
        old_step_by_new: Mapping[Step, Step],
        setting_changes: Sequence[ValueChange],
    ) -> WorkflowComparison:
        """Return a comparison that adds variables and parameter declarations, and ignores equivalent spellings."""
        return _DaguComparison(old, new, old_step_by_new, setting_changes)

    def describe_engine_change(
        self, change: ValueChange, old: Workflow, new: Workflow, steps: tuple[Step, Step] | None
    ) -> str:
        """Return what two Dagu releases do differently to cause `change`."""
        return release_diff.describe_change(change, old, new, steps) if _is_release_change(old, new) else ""

    def list_consequences(self, change: WorkflowChange) -> list[Consequence]:
        """Return how `change` alters what a failure stops."""
        return [*iter_failure_consequences(change)]

    def resolve_variables(self, workflow: Workflow) -> Mapping[Step | None, Fields]:
        """Return the `env` variables of each step that has any, and under None the workflow's variables."""
        return resolve_variables(workflow)


def _is_release_change(old: Workflow, new: Workflow) -> bool:
    return old.engine is not new.engine and old.engine.family == new.engine.family


def _has_route_preconditions(workflow: Workflow) -> bool:
    return isinstance(workflow.engine, DaguEngine) and workflow.engine.profile.routes_through_preconditions


class _DaguComparison(WorkflowComparison):
    def __init__(
        self,
        old: WorkflowVersion,
        new: WorkflowVersion,
        old_step_by_new: Mapping[Step, Step],
        setting_changes: Sequence[ValueChange],
    ) -> None:
        self._old, self._new = old.workflow, new.workflow
        self._old_step_by_new = old_step_by_new
        self._env_diff = EnvDiff(old.workflow, new.workflow, setting_changes)
        variable_changes = self._env_diff.root_changes
        declaration_changes = diff_param_declarations(old, new, [*setting_changes, *variable_changes])
        self._behavior_changes: dict[Step | None, list[ValueChange]] = {}
        self._has_different_routing = _has_route_preconditions(self._old) != _has_route_preconditions(self._new)
        if _is_release_change(self._old, self._new):
            for step, change in release_diff.iter_behavior_changes(self._old, self._new, old_step_by_new):
                self._behavior_changes.setdefault(step, []).append(change)
        if not _has_route_preconditions(self._old) or not _has_route_preconditions(self._new):
            self._add_route_changes()
        self.root_changes = [*variable_changes, *declaration_changes, *self._behavior_changes.get(None, ())]
        self.shared_changes = self._env_diff.shared_changes

    def _add_route_changes(self) -> None:
        """Record a change for each step that is a route target in both versions, under different conditions."""
        old_conditions, new_conditions = list_route_conditions(self._old), list_route_conditions(self._new)
        if not (old_conditions and new_conditions):
            return
        for new, old in self._old_step_by_new.items():
            old_value, new_value = old_conditions.get(old.name), new_conditions.get(new.name)
            if old_value and new_value and not is_equal_value(old_value, new_value):
                self._behavior_changes.setdefault(new, []).append(ValueChange("routes", "routes", old_value, new_value))

    def normalize_changes(self, old: Step, new: Step, changes: list[ValueChange]) -> list[ValueChange]:
        changes = [
            change for change in changes if change.field not in _AMBIGUOUS_FIELDS or self._has_effect(change, old, new)
        ]
        changes = remove_request_spelling_changes(old, new, changes)
        if self._has_different_routing:
            changes = _remove_route_changes(old, new, changes)
        if len(changes) > 1 and old.values.keys() != new.values.keys():
            return _merge_code_changes(changes)
        return changes

    def diff_variables(self, old: Step, new: Step) -> VariableChanges:
        return self._env_diff.diff_step_variables(old, new)

    def get_behavior_changes(self, new: Step) -> Sequence[ValueChange]:
        return self._behavior_changes.get(new, ())

    def _has_effect(self, change: ValueChange, old: Step, new: Step) -> bool:
        """Return False for a custom type's `description`, an unused `id` equal to the name, or a renamed target."""
        values = [value for value in (change.old, change.new) if value]
        if change.field == "description":
            return old.kind == new.kind or any(value.origin.layer is not Layer.TEMPLATE for value in values)
        if change.field == "id":
            repeats_name = len(values) == 1 and values[0].text == old.name == new.name
            return not repeats_name or new.name in self._referenced_ids
        if (change.field == "routes" or change.path == "approval.rewind_to") and change.old and change.new:
            renamed_targets = [self._new_name_by_old.get(name, name) for name in _list_strings(change.old)]
            return sorted(renamed_targets) != sorted(_list_strings(change.new))
        return True

    @cached_property
    def _referenced_ids(self) -> set[str]:
        """The step ids that the new version refers to, as in `${id.stdout}`."""
        step_ids: set[str] = set()
        for step in self._new.walk():
            for value in step.values.values():
                for text in _list_strings(value):
                    if "$" in text:
                        step_ids.update(_STEP_ID_REFERENCE.findall(text))
        return step_ids

    @cached_property
    def _new_name_by_old(self) -> dict[str, str]:
        new_step_by_old = {old: new for new, old in self._old_step_by_new.items()}
        return {step.name: new_step_by_old.get(step, step).name for step in self._old.walk()}


def _remove_route_changes(old: Step, new: Step, changes: list[ValueChange]) -> list[ValueChange]:
    """Return `changes` without those that only reflect how each release represents a route."""
    changed_keys = [key for key in release_diff.ROUTE_KEYS if any(change.field == key for change in changes)]
    changes = [change for change in changes if change.field not in changed_keys]
    for key in changed_keys:
        old_value, new_value = (release_diff.remove_route_entries(step.values.get(key, ABSENT)) for step in (old, new))
        changes += diff_values(key, old_value, new_value, _STEP_RULES)
    return changes


def _join_directories(parent: Value, child: Value) -> Value:
    """Return the path `parent/child` without the leading `./` of `child`, or `child` if `parent` is empty."""
    if not parent.text:
        return child
    fragments = [TextFragment(f"{parent.text.rstrip('/')}/", (parent,)), TextFragment(child.text.removeprefix("./"))]
    return join_fragments(fragments, child.origin)


def _merge_code_changes(changes: list[ValueChange]) -> list[ValueChange]:
    """Merge a removed `command` and an added `script`, or the reverse, into one change."""
    code_changes = [change for change in changes if change.field in _CODE_FIELDS]
    removals = [change for change in code_changes if not change.new]
    additions = [change for change in code_changes if not change.old]
    if len(removals) != 1 or len(additions) != 1:
        return changes
    removal, addition = removals[0], additions[0]
    merged = addition._replace(old=removal.old, old_field=removal.field)
    return [merged if change is addition else change for change in changes if change is not removal]


def _list_strings(value: Value) -> list[str]:
    """Return the non-empty strings in the tree of `value`."""
    return [node.text for node in value.walk() if node.text]


DIFF_STRATEGY = DaguDiffStrategy()
