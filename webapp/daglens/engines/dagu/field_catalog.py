"""The fields of Dagu's steps and workflows, as team rules see them."""

from functools import cache

from daglens.resolver.field_catalog import FieldCatalog, FieldPath, FieldTree, build_scalar_fields
from daglens.resolver.model import Step, Workflow
from daglens.resolver.values import ABSENT, Layer, Value

from .built_in_actions import list_built_in_actions
from .built_ins import ROOT_BUILT_INS, build_step_built_ins
from .document import HANDLER_EVENTS
from .executors import EXECUTORS, LOCAL_EXECUTOR_TYPES
from .human_task import FORBIDDEN_KEYS
from .ignored_settings import find_ignored_step_keys
from .profiles import Profile

_RETRY_FIELDS = build_scalar_fields("limit interval_sec backoff max_interval_sec exit_code")
_SHARED_FIELDS: FieldTree = {
    **build_scalar_fields("name description timeout_sec working_dir shell shell_args log_output type"),
    "retry_policy": _RETRY_FIELDS,
}
_STEP_FIELDS: FieldTree = {
    **_SHARED_FIELDS,
    **build_scalar_fields("id action run command script call depends mail_on_error signal_on_stop"),
    "repeat_policy": {**_RETRY_FIELDS, **build_scalar_fields("repeat condition expected on_limit")},
    "continue_on": build_scalar_fields("failure skipped mark_success exit_code output"),
    "fail_on": build_scalar_fields("exit_code output"),
}
_ROOT_FIELDS: FieldTree = {
    **_SHARED_FIELDS,
    **build_scalar_fields("queue group schedule overlap_policy max_active_runs max_active_steps hist_retention_days"),
    "handler_on": dict.fromkeys(HANDLER_EVENTS),
}
#: Root keys that define steps, and are judged through those.
_DEFINITION_KEYS = frozenset({"steps", "defaults", "step_types", "actions"})
#: For a key that the normal form does not keep, the keys that hold its value.
_NORMAL_KEYS = {"run": ("command", "script"), "config": ("with",), "tags": ("labels",)}
#: The fields for which 0 or false is the same as no value.
_ZERO_IS_ABSENT_PATHS = frozenset(
    tuple(field.split("."))
    for field in """timeout_sec delay_sec restart_wait_sec max_active_steps max_output_size max_clean_up_time_sec
    mail_on_error skip_if_successful disabled retry_policy.limit retry_policy.backoff repeat_policy.limit
    repeat_policy.backoff continue_on.failure continue_on.skipped continue_on.mark_success mail_on.failure
    mail_on.success""".split()
)
_LOCAL_TYPE_NAMES = frozenset({"run", "command", "shell"})


class DaguFieldCatalog(FieldCatalog):
    """The fields of one Dagu release."""

    labels_key = "labels"
    timeout_key = "timeout_sec"
    retry_count_path = ("retry_policy", "limit")

    def __init__(self, profile: Profile) -> None:
        super().__init__(
            {key: _STEP_FIELDS.get(key) for key in sorted(profile.step_keys)},
            {key: _ROOT_FIELDS.get(key) for key in sorted(profile.root_keys - _DEFINITION_KEYS)},
            {*list_built_in_actions(profile), *filter(None, EXECUTORS), *_LOCAL_TYPE_NAMES},
        )
        self._profile = profile
        # The built-in timeout of 0 means no limit, and is not a number to compare.
        self._step_built_ins = build_step_built_ins(profile) | {"timeout_sec": ABSENT}

    def list_values(self, workflow: Workflow, step: Step | None, key: str) -> tuple[Value, ...] | None:
        """Return the effective values of `key`. A step has the `env` of its workflow, followed by its own."""
        if step is None:
            return (_get_root_value(workflow, key),)
        if "human_task" in step.values and key in FORBIDDEN_KEYS:
            return None
        if key in find_ignored_step_keys(self._profile, workflow, step):
            return None
        if key == "env":
            return workflow.values.get(key, ABSENT), step.values.get(key, ABSENT)
        if key == "name":
            is_written = step.name_origin is not None and step.name_origin.layer is not Layer.ENGINE
            return (Value(step.name, step.name_origin or step.origin, (), step.name_fragments),) if is_written else ()
        if key == "action":
            return (Value(step.kind, step.origin),)
        values = (step.get_effective_value(normal_key) for normal_key in _NORMAL_KEYS.get(key, (key,)))
        return tuple(filter(None, values)) or (self._step_built_ins.get(key, ABSENT),)

    def is_absent(self, path: FieldPath, value: Value) -> bool:
        """Also return True for a 0 or false that Dagu reads as not set, and for a policy that allows nothing."""
        if path == ("retry_policy",):
            return not value.get("limit").data
        if path in (("continue_on",), ("mail_on",)):
            return not any(field.data for field in value.fields.values())
        return super().is_absent(path, value) or (path in _ZERO_IS_ABSENT_PATHS and not value.data)

    def list_step_types(self, step: Step) -> set[str]:
        """Return the action of `step`, its custom types and its executor type. A local command has three names."""
        executor_type = step.values.get("type", ABSENT).text
        is_local = executor_type in LOCAL_EXECUTOR_TYPES
        return super().list_step_types(step) | (_LOCAL_TYPE_NAMES if is_local else {executor_type})


def _get_root_value(workflow: Workflow, key: str) -> Value:
    """Return the effective root setting `key` of `workflow`, or `ABSENT`."""
    if key == "name":
        return Value(workflow.name, workflow.origin)
    if key == "handler_on":
        handlers = {event: Value(handler.values, handler.origin) for event, handler in workflow.handlers.items()}
        return Value(handlers, next(iter(handlers.values())).origin) if handlers else ABSENT
    [normal_key] = _NORMAL_KEYS.get(key, (key,))
    return workflow.values.get(normal_key) or ROOT_BUILT_INS.get(key, ABSENT)


@cache
def build_field_catalog(profile: Profile) -> FieldCatalog:
    """Return the catalog of `profile`."""
    return DaguFieldCatalog(profile)
