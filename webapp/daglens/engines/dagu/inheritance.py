"""The root settings that a step inherits, at load time and at run time."""

from daglens.resolver.limits import consume_value_size
from daglens.resolver.merge import overlay_fields, override_value
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.values import ABSENT, Fields, Value

from .base_merge import merge_kubernetes
from .executors import LLM_EXECUTOR_TYPES, LOCAL_EXECUTOR_TYPES
from .harness_actions import NON_FLAG_KEYS
from .llm import inherit_connection
from .placement import takes_identity, takes_sandbox
from .scope import DocumentScope

#: For each executor type, the root block that Dagu copies into the step at load time.
_ROOT_KEY_BY_EXECUTOR_TYPE = {
    "redis": "redis",
    "k8s": "kubernetes",
    "kubernetes": "kubernetes",
    "harness": "harness",
    **dict.fromkeys(LLM_EXECUTOR_TYPES, "llm"),
}
#: The keys that `_get_overriding_keys` can return.
_RUN_TIME_KEYS = frozenset("working_dir log_output shell shell_args container ssh s3 sandbox identity".split())
_SETTING_OVERRIDE_RULE = "The step's setting overrides the workflow's."
_BLOCK_OVERRIDE_RULE = "The step's block overrides the workflow's entire block: nothing is merged."


def inherit_root_blocks(values: Fields, scope: DocumentScope, collector: ProblemCollector) -> None:
    """Merge the root block for the step's executor type into `values`, as Dagu does at load time."""
    root_key = _ROOT_KEY_BY_EXECUTOR_TYPE.get(values.get("type", ABSENT).text)
    if root_key is None or "agent_run" in values:
        return
    root_block = scope.get_setting(root_key)
    if not root_block.fields:
        return
    consume_value_size(collector.budget, root_block.measure_size())
    step_key = "llm" if root_key == "llm" else "with"
    step_block = values.get(step_key, ABSENT)
    if root_key == "llm":
        is_unset = step_block.data is None
        if not is_unset and values["type"].text == "chat":
            step_block = inherit_connection(step_block, root_block)
        values[step_key] = root_block if is_unset else override_value(root_block, step_block, _BLOCK_OVERRIDE_RULE)
    elif root_key == "kubernetes":
        values[step_key] = merge_kubernetes(root_block, step_block) if step_block.data else root_block
    else:
        values[step_key] = _merge_flat_blocks(root_key, root_block, step_block, scope)


def _merge_flat_blocks(root_key: str, root_block: Value, step_block: Value, scope: DocumentScope) -> Value:
    """Overlay `step_block` on the root `redis` or `harness` block. Empty `redis` settings are not inherited."""
    root_fields = root_block.fields
    step_fields = step_block.fields
    provider = step_fields.get("provider", root_block.get("provider"))
    if root_key != "harness":
        root_fields = {key: value for key, value in root_fields.items() if value.data}
    elif _uses_flag_names(provider, scope):
        root_fields = _to_flag_names(root_fields, scope)
        step_fields = _to_flag_names(step_fields, scope)
    elif scope.get_setting("harnesses", provider.text, "protocol").text == "acp":
        # An ACP agent has no command line, so it inherits neither flags nor a model.
        root_fields = {key: value for key, value in root_fields.items() if key in NON_FLAG_KEYS and key != "model"}
    merged_fields = overlay_fields(root_fields, step_fields, _override_root_field)
    if step_block.data:
        return step_block.with_data(merged_fields)
    return root_block.derive_child(merged_fields)


def _override_root_field(_key: str, root_value: Value, step_value: Value) -> Value:
    return override_value(root_value, step_value, _SETTING_OVERRIDE_RULE)


def _uses_flag_names(provider: Value, scope: DocumentScope) -> bool:
    """Return whether Dagu normalizes the settings of the harness `provider` to command-line flag names."""
    return scope.profile.has_harness_flags and provider.text in scope.profile.harness_providers


def _to_flag_names(settings: Fields, scope: DocumentScope) -> Fields:
    """Return `settings` with `-` for `_` in each key that is a command-line flag."""
    kept_keys = NON_FLAG_KEYS if scope.profile.supports_key("harness.prompt_files") else ()
    return {key if key in kept_keys else key.replace("_", "-"): value for key, value in settings.items()}


class RunTimeSettings:
    """The root settings of one workflow that are written in a file and can reach its steps at run time."""

    def __init__(self, scope: DocumentScope, collector: ProblemCollector) -> None:
        self._scope = scope
        self._budget = collector.budget
        #: The result of `Value.measure_size` for each such setting.
        self._sizes = {
            key: value.measure_size()
            for key, value in scope.settings.items()
            if key in _RUN_TIME_KEYS and (value.origin.span or value.overrides)
        }

    def apply(self, values: Fields, *, is_in_body: bool) -> Fields:
        """Return the settings that apply to the step with `values`.

        A root setting that the step overrides is instead recorded as overridden on the step's entry in `values`.
        """
        if not self._sizes or "human_task" in values:
            return {}
        settings = {}
        for root_key, step_keys in _get_overriding_keys(values, self._scope, is_in_body).items():
            if root_key not in self._sizes:
                continue
            root_value = self._scope.settings[root_key]
            consume_value_size(self._budget, self._sizes[root_key])
            step_key = next((key for key in step_keys if _is_overriding(key, values)), None)
            # A step's relative `working_dir` is resolved against the workflow's, so both apply.
            if step_key is None or (step_key == "working_dir" and _is_relative_path(values[step_key].text)):
                settings[root_key] = root_value
            elif root_value.data:
                rule = _BLOCK_OVERRIDE_RULE if root_value.fields else _SETTING_OVERRIDE_RULE
                values[step_key] = override_value(root_value, values[step_key], rule)
        if "s3" in settings:
            step_settings = values.get("with", ABSENT).fields
            inherited_fields = {key: value for key, value in settings["s3"].fields.items() if key not in step_settings}
            settings["s3"] = settings["s3"].with_data(inherited_fields)
        return settings


def _get_overriding_keys(values: Fields, scope: DocumentScope, is_in_body: bool) -> dict[str, list[str]]:
    """Return each root key that can apply to the step at run time, with the step keys that override it."""
    type_name = values.get("type", ABSENT).text
    overriding_keys = {"working_dir": ["working_dir"], "log_output": ["log_output"]}
    if type_name in LOCAL_EXECUTOR_TYPES and "exec" not in values:
        overriding_keys |= {"shell": ["shell"], "shell_args": ["shell_args", "shell"]}
    elif type_name in ("container", "docker"):
        overriding_keys["container"] = ["container", "with"]
    elif type_name == "sftp" and scope.profile.runtime.sftp_inherits_connection and not _has_own_host(values):
        overriding_keys["ssh"] = []
    elif type_name in ("ssh", "sftp"):
        overriding_keys["ssh"] = ["with"]
    elif type_name == "s3":
        overriding_keys["s3"] = []
    if "sandbox" in scope.settings and takes_sandbox(values):
        overriding_keys["sandbox"] = ["sandbox"]
    if "identity" in scope.settings and takes_identity(values) and not is_in_body:
        overriding_keys["identity"] = ["identity"]
    return overriding_keys


def _has_own_host(values: Fields) -> bool:
    return not values.get("with", ABSENT).fields.keys().isdisjoint(("host", "ip"))


def _is_overriding(key: str, values: Fields) -> bool:
    """Return whether the step's value at `key` overrides a root setting. `false` opts out of one."""
    data = values.get(key, ABSENT).data
    return bool(data) or data is False


def _is_relative_path(path: str) -> bool:
    return not path.startswith(("/", "~", "$"))
