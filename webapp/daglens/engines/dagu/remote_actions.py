"""The syntax of references to remote actions, which Dagu fetches when a run starts."""

import re

from daglens.resolver.regex import compile_lazy_pattern

_OFFICIAL_ACTION = r"(?![.-])[\w.-]+"
_OWNER_AND_REPOSITORY = r"[A-Za-z0-9](?:[A-Za-z0-9-]{0,37}[A-Za-z0-9])?/(?!\.\.?\Z)[\w.-]+"
_TARGET_PATTERN = compile_lazy_pattern(
    rf"source:\s*\S.*|(?:{_OFFICIAL_ACTION}|{_OWNER_AND_REPOSITORY})(?<!\.git)", re.ASCII | re.DOTALL
)
_INVALID_VERSION_PATTERN = compile_lazy_pattern(r"\A-|[\s\\~^:?*\[\]]|\.\.|\.\Z")


def is_remote_reference(reference: str) -> bool:
    """Return whether `reference` is a valid `name@version`, `owner/repo@version` or `source:target@version`."""
    target, _, version = reference.rpartition("@")
    return _TARGET_PATTERN.fullmatch(target) is not None and _is_valid_version(version)


def _is_valid_version(version: str) -> bool:
    """Return whether `version` passes Dagu's checks for a Git ref name."""
    for component in version.split("/"):
        if not component or component.startswith(".") or component.endswith(".lock"):
            return False
    return _INVALID_VERSION_PATTERN.search(version) is None
