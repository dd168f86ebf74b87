"""Settings of a workflow that displace other keys of its base file, before the two are merged key by key."""

from collections.abc import Collection

from daglens.resolver.merge import override_value
from daglens.resolver.values import ABSENT, Fields, Value

from .connections import SSH_CREDENTIAL_KEYS
from .profiles import Profile
from .triggers import SERVICE_EXCLUDED_KEYS, is_service

_MODEL_SOURCE_KEYS = ("provider", "model", "base_url", "api_key_name", "provider_order")
_TOOL_LIST_KEYS = ("tools", "dags")
_SELECTOR_KEYS = ("worker_selector", "worker_selector.local")


class _FieldPair:
    """Mutable copies of the fields of one map in the base file and in the workflow."""

    def __init__(self, base: Fields, workflow: Fields) -> None:
        self.base = dict(base)
        self.workflow = dict(workflow)

    def displace_keys(self, key: str, displaced_keys: Collection[str], rule: str) -> None:
        """Remove `displaced_keys` from the base. Record each on its namesake in the workflow, or else on `key`."""
        for displaced_key in displaced_keys:
            if displaced_key in self.base:
                winning_key = displaced_key if displaced_key in self.workflow else key
                self.workflow[winning_key] = override_value(
                    self.base.pop(displaced_key), self.workflow[winning_key], rule
                )

    def is_set(self, key: str) -> bool:
        """Return whether the workflow has a non-empty value at `key`."""
        return bool(self.workflow.get(key, ABSENT).data)

    def open_block(self, key: str) -> "_FieldPair | None":
        """Return the pair of the maps at `key`, if both sides have one. Changes to it apply to this pair."""
        if not (self.base.get(key, ABSENT).fields and self.workflow.get(key, ABSENT).fields):
            return None
        block = _FieldPair(self.base[key].fields, self.workflow[key].fields)
        self.base[key] = self.base[key].with_data(block.base)
        self.workflow[key] = self.workflow[key].with_data(block.workflow)
        return block


def remove_displaced_settings(base: Fields, workflow: Fields, profile: Profile) -> tuple[Fields, Fields]:
    """Return `base` without the settings that `workflow` displaces, and `workflow` with those as overridden values."""
    root = _FieldPair(base, workflow)
    if profile.replaces_shell_args and "shell" in workflow and base.get("shell", ABSENT).data:
        root.displace_keys(
            "shell", ["shell_args"], "The workflow's `shell` replaces the base file's, with its arguments."
        )
    if profile.replaces_worker_selector_form:
        for key, other_key in (_SELECTOR_KEYS, reversed(_SELECTOR_KEYS)):
            if root.is_set(key):
                root.displace_keys(key, [other_key], "`local` and a selector map replace each other.")
    if is_service(workflow):
        rule = "A service inherits neither a schedule nor a `retry_policy`."
        root.displace_keys("restart_policy", SERVICE_EXCLUDED_KEYS, rule)
    if profile.has_secret_references and (ssh := root.open_block("ssh")):
        _displace_ssh_credentials(ssh)
    if llm := root.open_block("llm"):
        _displace_llm_settings(llm, profile)
    return root.base, root.workflow


def _displace_ssh_credentials(login: _FieldPair) -> None:
    """Let each credential displace the base file's in either form. A key also displaces the passphrase."""
    for name in SSH_CREDENTIAL_KEYS:
        displaced_names = (name, "passphrase") if name == "key" else (name,)
        displaced_keys = [key for displaced in displaced_names for key in (displaced, f"{displaced}_secret")]
        for key in filter(login.is_set, (name, f"{name}_secret")):
            login.displace_keys(key, displaced_keys, "The workflow's credential replaces the base file's.")
    if bastion := login.open_block("bastion"):
        _displace_ssh_credentials(bastion)


def _displace_llm_settings(llm: _FieldPair, profile: Profile) -> None:
    """Let a connection and a provider displace each other, with the model, and a list of tools displace another."""
    if llm.is_set("connection"):
        llm.displace_keys(
            "connection", _MODEL_SOURCE_KEYS, "A `connection` replaces the base file's provider and model."
        )
    elif llm.base.get("connection", ABSENT).data and (llm.is_set("provider") or _is_list(llm.workflow.get("model"))):
        key = "provider" if llm.is_set("provider") else "model"
        llm.displace_keys(key, ["connection", "model"], "A provider replaces the base file's `connection` and model.")
    if profile.replaces_llm_tools:
        for key in filter(llm.is_set, _TOOL_LIST_KEYS):
            llm.displace_keys(key, _TOOL_LIST_KEYS, "The workflow's tools replace the base file's.")


def _is_list(value: Value | None) -> bool:
    return bool(value and value.items)
