"""Merges a workflow's root settings and handlers with those of its base file.

Both sides are in normal form, built-in defaults included. Each merge function takes the base file's value first.
"""

from collections.abc import Mapping
from functools import cache

from daglens.resolver.merge import MergeFunction, append_items, merge_by_field, overlay_fields, override_value
from daglens.resolver.values import ABSENT, Fields, Value

from .built_ins import ROOT_BUILT_INS
from .displacement import remove_displaced_settings
from .env import get_assignment_name
from .profiles import Profile

_VALUE_REPLACED_RULE = "The workflow's value replaces the base file's."
_BLOCK_REPLACED_RULE = "The workflow's block replaces the base file's entire block."
_EMPTY_VALUE_RULE = "An empty value, 0 or false cannot override the base file."
_BUILT_IN_DEFAULT_RULE = (
    "Dagu applies its built-in default to the workflow before it merges the base file, "
    "so the base file's value is overridden."
)


def _replace_value(base: Value, workflow: Value) -> Value:
    """Override `base` with `workflow`, even if `workflow` is empty or is a built-in default, which has no span."""
    rule = _VALUE_REPLACED_RULE if workflow.origin.span else _BUILT_IN_DEFAULT_RULE
    return override_value(base, workflow, rule)


def _replace_unless_empty(base: Value, workflow: Value) -> Value:
    """Override `base` with `workflow`, unless only `workflow` is empty, 0 or false."""
    if workflow.data:
        return _replace_value(base, workflow)
    if base.data:
        return override_value(workflow, base, _EMPTY_VALUE_RULE)
    return workflow


def _replace_block(base: Value, workflow: Value) -> Value:
    """Override `base` with `workflow`, inheriting none of its fields."""
    return override_value(base, workflow, _BLOCK_REPLACED_RULE)


def _merge_fields_with(base: Value, workflow: Value, merge: MergeFunction) -> Value:
    """Merge two maps, applying `merge` to each key that both have."""
    return merge_by_field(base, workflow, lambda _, base_field, workflow_field: merge(base_field, workflow_field))


def _merge_generic(base: Value, workflow: Value) -> Value:
    """Apply the default rule: merge maps by field, concatenate lists of strings, and otherwise replace unless empty."""
    if isinstance(base.data, dict) and isinstance(workflow.data, dict):
        return _merge_fields_with(base, workflow, _merge_generic)
    if _is_string_list(base) and _is_string_list(workflow):
        return append_items(base, workflow)
    return _replace_unless_empty(base, workflow)


def _is_string_list(value: Value) -> bool:
    """Return whether `value` is a list whose first item is a string."""
    return bool(value.items) and isinstance(value.items[0].data, str)


def _build_block_merger(**field_rules: MergeFunction) -> MergeFunction:
    """Return a merge function that applies `field_rules` by key, and the default rule to all other fields."""

    def merge_field(key: str, base: Value, workflow: Value) -> Value:
        return field_rules.get(key, _merge_generic)(base, workflow)

    def merge_block(base: Value, workflow: Value) -> Value:
        """Merge `base` and `workflow` by field if both are maps; otherwise replace `base` unless empty."""
        if isinstance(base.data, dict) and isinstance(workflow.data, dict):
            return merge_by_field(base, workflow, merge_field)
        return _replace_unless_empty(base, workflow)

    return merge_block


def _merge_free_form(base: Value, workflow: Value) -> Value:
    """Merge maps recursively. Any other `workflow` value overrides `base`, even an empty one."""
    if isinstance(base.data, dict) and isinstance(workflow.data, dict):
        return _merge_fields_with(base, workflow, _merge_free_form)
    return _replace_value(base, workflow)


def merge_kubernetes(lower: Value, upper: Value) -> Value:
    """Merge non-empty maps recursively; any other `upper` value overrides `lower`.

    Used for a workflow's `kubernetes` block over the base file's, and for a step's `with` over the workflow's block.
    """
    if lower.fields and upper.fields:
        return _merge_fields_with(lower, upper, merge_kubernetes)
    return override_value(lower, upper, "Kubernetes settings merge map by map; any other value, or `{}`, replaces.")


def _merge_pull_policy(base: Value, workflow: Value) -> Value:
    """Override `base`, unless `workflow` is `always`, which Dagu treats as unset."""
    if workflow.data == "always" and base.data != "always":
        rule = "Dagu stores `always` as an empty value, which cannot override the base file."
        return override_value(workflow, base, rule)
    return _replace_value(base, workflow)


def _merge_llm_model(base: Value, workflow: Value) -> Value:
    """Prefer a list of models to a single model; otherwise replace unless empty."""
    if base.items and not workflow.items:
        return override_value(workflow, base, "A list of models overrides a single model, in either file.")
    return _replace_unless_empty(base, workflow)


def _merge_smtp(base: Value, workflow: Value) -> Value:
    """Replace the entire block if either side has `oauth` or `connection`; otherwise apply the default rule."""
    if any(key in block.fields for key in ("oauth", "connection") for block in (base, workflow)):
        return _replace_block(base, workflow)
    return _merge_generic(base, workflow)


def _merge_harness(base: Value, workflow: Value) -> Value:
    """Merge `harness` as free-form data, except that an empty `fallback` does not override."""

    def merge_field(key: str, base_field: Value, workflow_field: Value) -> Value:
        merge = _replace_unless_empty if key == "fallback" else _merge_free_form
        return merge(base_field, workflow_field)

    return merge_by_field(base, workflow, merge_field)


def _merge_by_name(base: Value, workflow: Value) -> Value:
    """Merge two maps of named blocks. A block in `workflow` replaces the entire block of the same name."""
    if base.fields and workflow.fields:
        return _merge_fields_with(base, workflow, _replace_block)
    return _replace_unless_empty(base, workflow)


def _merge_params_by_name(base: Value, workflow: Value) -> Value:
    """Put each parameter of `workflow` in the position of its namesake in `base`, and append the others."""
    base_params, workflow_params = (
        {get_assignment_name(param): param for param in params.items} for params in (base, workflow)
    )
    params = overlay_fields(base_params, workflow_params, lambda _, lower, upper: _replace_value(lower, upper))
    return append_items(base, workflow).with_data(list(params.values()))


def _merge_watch_pattern(base: Value, workflow: Value) -> Value:
    """Override `base`, unless `workflow` is `*`, which Dagu treats as unset."""
    if workflow.data == "*":
        return override_value(workflow, base, "`*` counts as no pattern, so it cannot override the base file.")
    return _replace_unless_empty(base, workflow)


def _build_duplicating_merger(merge: MergeFunction) -> MergeFunction:
    """Return a variant of `merge` that merges the workflow's string lists twice, so their items appear twice."""

    def merge_twice(base: Value, workflow: Value) -> Value:
        merged = merge(base, workflow)
        string_lists = {key: field for key, field in workflow.fields.items() if field.items and field.items[0].text}
        return merge(merged, Value(string_lists, workflow.origin)) if string_lists else merged

    return merge_twice


_merge_container = _build_block_merger(pull_policy=_merge_pull_policy)
_merge_llm = _build_block_merger(model=_merge_llm_model)


@cache
def _get_root_merge_rules(profile: Profile) -> Mapping[str, MergeFunction]:
    """Return the merge function of each root setting that does not follow the default rule."""
    rules: dict[str, MergeFunction] = {
        **dict.fromkeys(("labels", "schedule", "schedule.stop", "schedule.restart"), _replace_unless_empty),
        **dict.fromkeys(("worker_selector", "consts", "registry_auths", "outputs"), _merge_free_form),
        **dict.fromkeys(("dates", "identity"), _replace_unless_empty),
        **dict.fromkeys(profile.clearable_root_keys, _replace_value),
        "watch": _build_block_merger(pattern=_merge_watch_pattern),
        "mail_accounts": _merge_by_name,
        **dict.fromkeys(("mail_on", "webhook", "params.declared"), _replace_block),
        "retry_policy": _merge_generic if profile.merges_root_retry else _replace_block,
        "shell": _replace_value,
        "container": _merge_container,
        "llm": _merge_llm,
        "smtp": _merge_smtp,
        "kubernetes": merge_kubernetes,
        "harness": _merge_harness,
        "harnesses": _merge_by_name,
    }
    if profile.merges_params_by_name:
        rules |= {"params": _merge_params_by_name, "params.declared": _merge_by_name}
    if profile.duplicates_merged_lists:
        for key in ("container", "ssh", "redis", "error_mail", "info_mail", "wait_mail"):
            rules[key] = _build_duplicating_merger(rules.get(key, _merge_generic))
    return rules


_DEFAULT_DOTENV = ROOT_BUILT_INS["dotenv"]


def merge_settings(base_settings: Fields, workflow_settings: Fields, profile: Profile) -> Fields:
    """Return the effective root settings. `type` has a separate rule, which the caller applies."""
    defaults = {key: ROOT_BUILT_INS[key] for key in profile.pre_merge_default_keys if key in base_settings}
    workflow_settings = defaults | workflow_settings
    if "dotenv" in base_settings or "dotenv" in workflow_settings:
        base_settings = {"dotenv": _DEFAULT_DOTENV} | base_settings
        workflow_settings = {"dotenv": _DEFAULT_DOTENV} | workflow_settings
    base_settings, workflow_settings = remove_displaced_settings(base_settings, workflow_settings, profile)
    return _overlay_with_rules(base_settings, workflow_settings, _get_root_merge_rules(profile))


_HANDLER_MERGE_RULES: dict[str, MergeFunction] = {
    **dict.fromkeys(("command", "exec"), _replace_unless_empty),
    **dict.fromkeys(("with", "worker_selector", "output_schema", "routes"), _merge_free_form),
    "output": _merge_by_name,
    "container": _merge_container,
    "llm": _merge_llm,
    "parallel": _build_block_merger(items=_replace_unless_empty),
    "foreach": _build_block_merger(items=_replace_unless_empty),
}


def merge_handlers(base_handler: Fields, workflow_handler: Fields) -> Fields:
    """Return the values of two handlers for one event, merged. Dagu merges the built steps field by field."""
    base, workflow = dict(base_handler), dict(workflow_handler)
    if "exec" in base and "command" in workflow:
        # `exec` is a command with the shell `direct`. The command is overridden, but that shell is inherited.
        base["shell"] = base["exec"].derive_child("direct")
        base["command"] = base.pop("exec")
    if "exec" in workflow:
        for key in ("command", "shell"):
            if base.get(key, ABSENT).data:
                workflow["exec"] = _replace_value(base.pop(key), workflow["exec"])
    return _overlay_with_rules(base, workflow, _HANDLER_MERGE_RULES)


def _overlay_with_rules(base: Fields, workflow: Fields, rules: Mapping[str, MergeFunction]) -> Fields:
    """Return the fields of both sides. A key that both have is merged by its entry in `rules`, or by default."""

    def merge_field(key: str, base_field: Value, workflow_field: Value) -> Value:
        return rules.get(key, _merge_generic)(base_field, workflow_field)

    return overlay_fields(base, workflow, merge_field)
