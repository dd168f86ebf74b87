"""Moves the settings that are not part of Dagu's normal form out of `values`, once a workflow is built and checked."""

from daglens.resolver.values import ABSENT, Fields

from .validators import remove_fields, with_fields

#: Step keys, and what actions derive from `with`. A workflow keeps those that it has in its `values`.
_DETACHED_KEYS = frozenset(
    """nodes sandbox identity chat ask_user conversation prompt_files mcp_servers agent_run human_task.artifacts
    human_task.push_back""".split()
)
#: By block, each subkey that moves and the key that it gets.
_DETACHED_SUBKEYS = {
    "container": {"healthcheck": "container.healthcheck"},
    "llm": {"skills": "llm.skills", "chat": "chat", "ask_user": "ask_user", "conversation": "conversation"},
}
_AFFECTED_KEYS = _DETACHED_KEYS.union(_DETACHED_SUBKEYS)


def detach_settings(values: Fields, target: Fields) -> None:
    """Move the detached settings from `values` to `target`, which may be the same dict."""
    if _AFFECTED_KEYS.isdisjoint(values):
        return
    target.update({key: values.pop(key) for key in list(values) if key in _DETACHED_KEYS})
    for key, target_keys in _DETACHED_SUBKEYS.items():
        block = values.get(key, ABSENT)
        if block.data and not target_keys.keys().isdisjoint(block.fields):
            target.update({target_keys[name]: value for name, value in block.fields.items() if name in target_keys})
            values[key] = remove_fields(block, *target_keys)
    if "llm" in values:
        _detach_tool_params(values, target)


def _detach_tool_params(values: Fields, target: Fields) -> None:
    """Move the `params` of each entry of `llm.dags` to `llm.dags.params`, a map by workflow name."""
    entries = values["llm"].get("dags")
    params = {entry.get("name").text: entry.get("params") for entry in entries.items if "params" in entry.fields}
    if params:
        target["llm.dags.params"] = entries.derive_child(params)
        names = entries.with_data([remove_fields(entry, "params") for entry in entries.items])
        values["llm"] = with_fields(values["llm"], {"dags": names})
