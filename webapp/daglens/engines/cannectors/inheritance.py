"""Resolves a module's effective `onError`, `timeoutMs` and `retry` from the module, `defaults` and built-in values."""

from collections.abc import Callable

from daglens.resolver import limits
from daglens.resolver.merge import merge_by_field, override_value
from daglens.resolver.model import NamedValue
from daglens.resolver.problems import quote_code
from daglens.resolver.values import Fields, Value, make_built_in_value

from .catalog import ModuleRole, ModuleType

_MODULE_OVERRIDE_RULE = "A module's own value overrides the one in `defaults`."
_RETRY_OVERRIDE_RULE = "A module's `retry` overrides `defaults.retry` field by field."
_ZERO_IS_UNSET_RULE = "The engine treats 0 here as not set, and uses its built-in value."
_EMPTY_IS_UNSET_RULE = "The engine treats an empty list in `defaults` as not set."
_NESTED_FILTER_NOTE = "A nested filter inherits nothing, from `defaults` or from its parent."

_BUILT_IN_ON_ERROR = make_built_in_value("fail")
_BUILT_IN_TIMEOUT = make_built_in_value(30_000)
_BUILT_IN_RETRY_FIELDS = make_built_in_value(
    {
        "delayMs": 1000,
        "backoffMultiplier": 2,
        "maxDelayMs": 30_000,
        "retryableStatusCodes": [429, 500, 502, 503, 504],
        "useRetryAfterHeader": False,
    }
).fields
_OMITTED_MAX_ATTEMPTS = make_built_in_value(0, "A retry block without `maxAttempts` means no retries.")

# In this module, `explicit` is the value set on the module and `default` the one in `defaults`. None means not set.


def _is_zero(value: Value) -> bool:
    return type(value.data) is int and value.data == 0


def _override_default(explicit: Value | None, default: Value | None) -> Value | None:
    """Return `explicit` with `default` recorded as overridden, or whichever of the two is set."""
    if explicit is None:
        return default
    if default is None:
        return explicit
    return override_value(default, explicit, _MODULE_OVERRIDE_RULE)


def _resolve_on_error(module_type: ModuleType, explicit: Value | None, default: Value | None) -> Value:
    return _override_default(explicit, default) or _BUILT_IN_ON_ERROR


def _resolve_timeout(module_type: ModuleType, explicit: Value | None, default: Value | None) -> Value:
    """Return `explicit`, else `default`, else the built-in timeout; a `default` of zero counts as unset."""
    timeout = _override_default(explicit, default) or _BUILT_IN_TIMEOUT
    if explicit is None and _is_zero(timeout):
        return override_value(timeout, _BUILT_IN_TIMEOUT, _ZERO_IS_UNSET_RULE)
    return timeout


def _resolve_retry(module_type: ModuleType, explicit: Value | None, default: Value | None) -> Value | None:
    """Return the effective retry block with every field filled in, or None if the module has none."""
    if explicit is not None and not isinstance(explicit.data, dict):
        return explicit
    retry = _merge_retry_blocks(explicit, default)
    if retry is None:
        return _build_built_in_retry(module_type)
    explicit_fields = {} if explicit is None else explicit.fields
    fields = {
        key: _resolve_retry_field(key, value, is_explicit=key in explicit_fields) for key, value in retry.fields.items()
    }
    return retry.with_data({"maxAttempts": _OMITTED_MAX_ATTEMPTS, **_BUILT_IN_RETRY_FIELDS, **fields})


def _merge_retry_blocks(explicit: Value | None, default: Value | None) -> Value | None:
    """Merge `explicit` over `default` field by field. An empty or invalid `default` is ignored."""
    if default is None or not default.fields:
        return explicit
    if explicit is None:
        return default
    return merge_by_field(default, explicit, lambda _, lower, upper: override_value(lower, upper, _RETRY_OVERRIDE_RULE))


def _build_built_in_retry(module_type: ModuleType) -> Value | None:
    """Return the retry block that applies when none is set, or None if `module_type` does not retry by default."""
    if not module_type.default_retry_count:
        return None
    max_attempts = make_built_in_value(module_type.default_retry_count)
    return make_built_in_value({}).with_data({"maxAttempts": max_attempts, **_BUILT_IN_RETRY_FIELDS})


def _resolve_retry_field(key: str, value: Value, *, is_explicit: bool) -> Value:
    """Return the built-in value of the retry field `key` if the engine treats `value` as not set, else `value`.

    The zero values of the other fields need no replacement: they equal the values that would replace them.
    """
    if key in ("delayMs", "maxDelayMs") and _is_zero(value):
        return override_value(value, _BUILT_IN_RETRY_FIELDS[key], _ZERO_IS_UNSET_RULE)
    if key == "retryableStatusCodes" and value.data == [] and not is_explicit:
        return override_value(value, _BUILT_IN_RETRY_FIELDS[key], _EMPTY_IS_UNSET_RULE)
    return value


_RESOLVERS_BY_KEY: dict[str, Callable[[ModuleType, Value | None, Value | None], Value | None]] = {
    "onError": _resolve_on_error,
    "timeoutMs": _resolve_timeout,
    "retry": _resolve_retry,
}


class PipelineDefaults:
    """The `defaults` block of one pipeline."""

    def __init__(self, block: Value, budget: limits.Budget) -> None:
        self._fields = block.fields
        self._budget = budget
        self._size = block.measure_size()

    def apply(self, module_type: ModuleType, settings: Fields, *, is_nested: bool) -> tuple[Fields, list[NamedValue]]:
        """Return the effective settings of a module with the validated `settings`, and the unused ones.

        Unused are the `INHERITED_KEYS` that `module_type` ignores, and the defaults that a nested filter does not
        inherit. Each call charges the size of `defaults` to the budget.
        """
        limits.consume_value_size(self._budget, self._size)
        effective = {key: value for key, value in settings.items() if key not in _RESOLVERS_BY_KEY}
        unused = []
        for key, resolve_setting in _RESOLVERS_BY_KEY.items():
            explicit = settings.get(key)
            default = self._fields.get(key)
            inherited = None if is_nested else default
            if not module_type.uses_setting(key):
                if ignored := _override_default(explicit, _discard_if_unset(inherited)):
                    unused.append(NamedValue(key, ignored, explain_ignored_setting(module_type, key)))
                continue
            if value := resolve_setting(module_type, explicit, inherited):
                effective[key] = value
            if is_nested:
                uninherited = _find_uninherited_default(explicit, default)
                if uninherited is not None:
                    unused.append(NamedValue(key, uninherited, _NESTED_FILTER_NOTE))
        if "requestTimeoutMs" in effective:
            effective["timeoutMs"] = effective["requestTimeoutMs"]
        return effective, unused


def _discard_if_unset(default: Value | None) -> Value | None:
    """Return `default`, or None if its data is zero or empty, which the engine treats as not set."""
    return default if default is not None and default.data else None


def _find_uninherited_default(explicit: Value | None, default: Value | None) -> Value | None:
    """Return the part of `default` that a nested filter would inherit if it were top-level, or None."""
    if default is not None and explicit is not None:
        fields = {key: value for key, value in default.fields.items() if value.data and key not in explicit.fields}
        default = default.with_data(fields)
    return _discard_if_unset(default)


def explain_ignored_setting(module_type: ModuleType, key: str) -> str:
    """Return a sentence that says why `module_type` ignores `key`, one of `INHERITED_KEYS`."""
    if key == "retry":
        return "Only HTTP and SOAP modules retry."
    if key == "timeoutMs" and module_type.name == "webhook":
        return "A webhook's only timeout is its own `requestTimeoutMs`."
    if key == "timeoutMs":
        return f"A {quote_code(module_type.name)} filter has no timeout."
    if module_type.role is ModuleRole.INPUT:
        return "No input uses `onError`: a failed fetch always fails the run."
    return f"A {quote_code(module_type.name)} filter does not use `onError`."
