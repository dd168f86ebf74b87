"""Finds the settings that have no effect because of other settings of the same module."""

from collections.abc import Callable
from typing import NamedTuple

from daglens.resolver.model import NamedValue
from daglens.resolver.problems import quote_code
from daglens.resolver.values import Fields, Layer, Value

from .catalog import ModuleType
from .schema import SOAP_SCHEMA


class _UnusedRule(NamedTuple):
    """`is_unused` takes the module and returns whether a key has no effect on it. `reason` says why."""

    is_unused: Callable[[Value], bool]
    reason: str


_UNUSED_RULES_BY_KEY = {
    "resultKey": _UnusedRule(
        lambda module: module.get("mergeStrategy").text in ("merge", "replace"),
        "Only `mergeStrategy: append` uses `resultKey`.",
    ),
    "bodyTemplateFile": _UnusedRule(
        lambda module: bool(module.get("body").text), "`body` is sent instead of the file."
    ),
    "maxConcurrent": _UnusedRule(
        lambda module: "queueSize" not in module.fields, "`maxConcurrent` has no effect without `queueSize`."
    ),
}
#: The paths of the blocks whose settings apply only with `enabled: true` in the same block.
_FEATURE_BLOCK_PATHS = (
    ("cache",),
    ("mtom",),
    ("incremental",),
    ("statePersistence", "timestamp"),
    ("statePersistence", "id"),
)
_SOAP_RETRY_HINT_REASON = "SOAP modules store `retryHintFromBody` but never evaluate it."


def partition_unused_settings(module_type: ModuleType, module: Value) -> tuple[Fields, list[NamedValue]]:
    """Return the settings of `module` that have an effect, and the explicit ones that have none, with the reason."""
    unused = _find_unused_keys(module)
    unused_keys = {setting.key for setting in unused}
    module = module.with_data({key: value for key, value in module.fields.items() if key not in unused_keys})
    for path in _FEATURE_BLOCK_PATHS:
        block = module.get(*path)
        enabled = block.get("enabled")
        if enabled.data is False and _is_explicit(block):
            unused += _list_disabled_block_settings(".".join(path), block)
            module = _replace_at_path(module, path, block.with_data({"enabled": enabled}))
    if SOAP_SCHEMA in module_type.groups:
        retry_hint = module.get("retry", "retryHintFromBody")
        # The engine stores the hint, so it also stays in the effective settings.
        if retry_hint.text:
            unused.append(NamedValue("retry.retryHintFromBody", retry_hint, _SOAP_RETRY_HINT_REASON))
    return module.fields, unused


def _is_explicit(value: Value) -> bool:
    """Return whether `value` is set in the file, as opposed to built in."""
    return value.origin.layer is not Layer.BUILT_IN


def _find_unused_keys(module: Value) -> list[NamedValue]:
    """Return the explicit settings of `module` that `_UNUSED_RULES_BY_KEY` marks as unused."""
    unused = []
    for key, rule in _UNUSED_RULES_BY_KEY.items():
        value = module.fields.get(key)
        if value is not None and _is_explicit(value) and rule.is_unused(module):
            unused.append(NamedValue(key, value, rule.reason))
    return unused


def _list_disabled_block_settings(block_path: str, block: Value) -> list[NamedValue]:
    """Return the explicit settings of the disabled `block`, except `enabled`, named by dotted path."""
    reason = f"{quote_code(block_path)} does nothing without its own `enabled: true`."
    return [
        NamedValue(f"{block_path}.{key}", value, reason)
        for key, value in block.fields.items()
        if key != "enabled" and _is_explicit(value)
    ]


def _replace_at_path(block: Value, path: tuple[str, ...], replacement: Value) -> Value:
    """Return a copy of `block` with `replacement` at `path`."""
    if not path:
        return replacement
    key = path[0]
    return block.with_data({**block.fields, key: _replace_at_path(block.get(key), path[1:], replacement)})
