"""Selects a workspace's base file, and merges it over the global base file as raw YAML."""

from daglens.resolver.merge import append_items, merge_by_field, override_value
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import report_wrong_type
from daglens.resolver.values import ABSENT, Fields, Value

from .labels import parse_labels
from .profiles import Profile
from .validators import as_list, remove_fields

_WORKSPACE_NAME = compile_lazy_pattern(r"(?!(?i:all|default|global)\Z)[A-Za-z0-9_-]+")
_SSH_LOGIN_PATHS = (("ssh",), ("ssh", "bastion"))


def find_workspace_label(document: Value, profile: Profile, collector: ProblemCollector) -> str | None:
    """Return the name in the `workspace=NAME` label of `document`, or None unless there is exactly one valid name."""
    names: set[str] = set()
    for key, value in document.fields.items():
        if key.lower() in ("labels", "tags") and value.data:
            # Invalid labels are reported when the document is built.
            labels = parse_labels(value, profile, collector.create_isolated())
            names.update(label.value for label in labels if label.key.lower() == "workspace")
    if len(names) != 1:
        return None
    name = names.pop()
    return name if _WORKSPACE_NAME.fullmatch(name) else None


def has_workspace_label(settings: Fields) -> bool:
    """Return whether the normalized root `settings` have a `workspace` label."""
    return any(label.text.startswith("workspace=") for label in settings.get("labels", ABSENT).items)


def merge_workspace_base(
    lower: Value, upper: Value, profile: Profile, collector: ProblemCollector, path: tuple[str, ...] = ()
) -> Value:
    """Merge the workspace's value `upper` over the global value `lower`, both found at the keys `path`.

    Maps are merged by field, an `env` at any depth is concatenated, and everything else is replaced.
    """

    def merge_field(key: str, lower_field: Value, upper_field: Value) -> Value:
        return merge_workspace_base(lower_field, upper_field, profile, collector, (*path, key))

    if path[-1:] == ("env",):
        return _join_env_lists(lower, upper, collector)
    is_merged = isinstance(lower.data, dict) and isinstance(upper.data, dict)
    if is_merged and profile.replaces_workspace_credentials:
        is_merged = not _is_credential(lower, upper, path)
        lower = _remove_superseded_credentials(lower, upper, path)
    if is_merged:
        return merge_by_field(lower, upper, merge_field)
    return override_value(lower, upper, "The workspace's base file replaces the global one's value.")


def _is_credential(lower: Value, upper: Value, path: tuple[str, ...]) -> bool:
    """Return whether the maps at `path` are one credential, which is replaced as a whole."""
    if path == ("smtp",):
        return "connection" in lower.fields or "connection" in upper.fields
    if path in _SSH_LOGIN_PATHS:
        return False
    return path == ("identity",) or path[:-1] in (("mail_accounts",), *_SSH_LOGIN_PATHS)


def _remove_superseded_credentials(lower: Value, upper: Value, path: tuple[str, ...]) -> Value:
    """Return `lower` without the fields that `upper` supersedes under another key."""
    if path in _SSH_LOGIN_PATHS and "key" in upper.fields and "passphrase" not in upper.fields:
        return remove_fields(lower, "passphrase")
    if path == ("mail_accounts",):
        addresses = {address.strip().lower() for address in upper.fields}
        respelled_keys = [key for key in lower.fields if key not in upper.fields and key.strip().lower() in addresses]
        return remove_fields(lower, *respelled_keys)
    return lower


def _join_env_lists(lower: Value, upper: Value, collector: ProblemCollector) -> Value:
    """Concatenate `lower` and `upper` as lists. If one is null, return the other; report a scalar."""
    if lower.data is None:
        return upper
    if upper.data is None:
        return lower
    for env in (lower, upper):
        if not isinstance(env.data, (list, dict)):
            hint = "Dagu joins every `env` key of the two base files as a list. Keep this key in only one of them."
            return report_wrong_type(env, collector, "a map or a list", hint)
    return append_items(as_list(lower), as_list(upper))
