"""Sprig functions implemented here because gotpl's have a single integer type, differ from Go, or are quadratic."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from daglens.resolver.problems import quote_code

from .costs import estimate_deep_cost, estimate_slow_cost, scale_cost_function
from .formatting import format_printf, to_json_data, to_text
from .functions import ArgumentSyntax, TemplateFunction, accept_any_argument, validate_string_argument
from .go_types import GoTemplateError, InputMap, decode_utf8, get_builtin_type, get_go_type
from .gotpl_adapter import get_sprig_function

_sprig_int = get_sprig_function("int")
_sprig_slice = get_sprig_function("slice")

_DECIMAL_INTEGER_PATTERN = re.compile(r"(?P<sign>[+-]?)0*(?P<digits>[0-9]{1,19})")
#: The types whose `reflect.Kind` name differs from their Go type name.
_GO_KIND_NAMES: dict[type, str] = {type(None): "invalid", list: "slice", dict: "map"}


def coerce_integer_argument(data: Any, syntax: ArgumentSyntax) -> int:
    """Convert any value to an integer. A non-decimal string is 0; gotpl would accept Python syntax such as `1_0`."""
    if isinstance(data, str):
        match = _DECIMAL_INTEGER_PATTERN.fullmatch(data) if len(data) < 100 else None
        data = match["sign"] + match["digits"] if match else 0
    return int(_sprig_int(data))


def build_case_function(name: str, convert_ascii: Callable[[str], str]) -> TemplateFunction:
    """Return the Sprig function `name` (`upper` or `lower`), with `convert_ascii` as a fast path for ASCII strings.

    Go maps each character independently. Python's methods do that only for ASCII.
    """
    convert_unicode = get_sprig_function(name)

    def convert_case(text: str) -> Any:
        return convert_ascii(text) if text.isascii() else convert_unicode(text)

    def estimate_cost(arguments: Sequence[Any]) -> int:
        return estimate_deep_cost(arguments) if arguments[0].isascii() else estimate_slow_cost(arguments)

    return TemplateFunction(convert_case, (validate_string_argument,), cost=estimate_cost)


def truncate_text(byte_count: int, text: str) -> str:
    """Implement `trunc`: return the first `byte_count` bytes of `text`, or the last ones if it is negative."""
    encoded = text.encode()
    return decode_utf8(encoded[byte_count:] if byte_count < 0 else encoded[:byte_count])


def get_substring(start: int, end: int, text: str) -> str:
    """Implement `substr` on byte offsets. Raise `IndexError` where Go would panic.

    A negative `start` means 0. Otherwise, an `end` that is out of range means the end of `text`.
    """
    encoded = text.encode()
    if start < 0:
        start = 0
    elif not 0 <= end <= len(encoded):
        end = len(encoded)
    if not start <= end <= len(encoded):
        raise IndexError
    return decode_utf8(encoded[start:end])


def quote_values(*values: Any) -> str:
    """Implement `quote`: return the non-null `values` as Go string literals, separated by spaces."""
    return " ".join(format_printf("%q", to_text(value)) for value in values if value is not None)


def get_go_kind(data: Any) -> str:
    """Implement `kindOf`: return the name of the `reflect.Kind` of `data`."""
    return _GO_KIND_NAMES.get(get_builtin_type(data)) or get_go_type(data)


def build_equality_key(data: Any) -> Hashable:
    """Return a key that is equal for values that `reflect.DeepEqual` finds equal: all nested Go types must match."""
    go_type = get_go_type(data)
    if isinstance(data, dict):
        return go_type, frozenset((key, build_equality_key(item)) for key, item in data.items())
    if isinstance(data, list):
        return go_type, tuple(map(build_equality_key, data))
    # Use a string: the hashes of numbers are predictable, so a crafted list could force collisions.
    return go_type, str(data)


def deduplicate_values(items: list[Any]) -> list[Any]:
    """Implement `uniq`: return `items` without duplicates, in order of first occurrence."""
    return list({build_equality_key(item): item for item in items}.values())


def contains_value(value: Any, items: list[Any]) -> bool:
    """Implement `has`: return whether any of `items` is deeply equal to `value`."""
    return build_equality_key(value) in map(build_equality_key, items)


def exclude_values(items: list[Any], *excluded_values: Any) -> list[Any]:
    """Implement `without`: return the `items` that are not deeply equal to any of `excluded_values`."""
    excluded_keys = set(map(build_equality_key, excluded_values))
    return [item for item in items if build_equality_key(item) not in excluded_keys]


def slice_list(items: list[Any], *bounds: int) -> Any:
    """Implement Sprig's `slice`: keep the Go type of `items`, ignore a third bound, and return null for no items."""
    if not items:
        return None
    return type(items)(_sprig_slice(items, *bounds[:2]))


def set_map_key(entries: dict[str, Any], key: str, data: Any) -> dict[str, Any]:
    """Implement `set`: store `data` under `key` in place, and return `entries`."""
    _detach_source(entries)
    entries[key] = data
    return entries


def delete_map_key(entries: dict[str, Any], key: str) -> dict[str, Any]:
    """Implement `unset`: remove `key` in place if it exists, and return `entries`."""
    _detach_source(entries)
    entries.pop(key, None)
    return entries


def _detach_source(entries: dict[str, Any]) -> None:
    """Record that `entries` no longer equals the input it was converted from."""
    if isinstance(entries, InputMap):
        entries.source = None


def raise_template_error(message: str) -> None:
    """Implement `fail`. The error quotes `message`, so the caller must ensure that it derives from no input."""
    raise GoTemplateError(
        f"the template calls `fail` with {quote_code(message)}", "Change the inputs so that `fail` is not called."
    )


def build_json_function(name: str) -> TemplateFunction:
    """Return the Sprig JSON encoder `name`, with Go's handling of nil slices and non-finite numbers."""
    encode_json = get_sprig_function(name)
    return TemplateFunction(
        lambda data: encode_json(to_json_data(data)),
        (accept_any_argument,),
        cost=scale_cost_function(estimate_deep_cost, 4),
    )


def with_empty_fallback(function: TemplateFunction) -> TemplateFunction:
    """Return a variant of `function` that returns an empty string instead of raising `GoTemplateError`."""

    def call_function(*arguments: Any) -> Any:
        """Call `function` with `arguments`; return an empty string if it raises `GoTemplateError`."""
        try:
            return function.call(*arguments)
        except GoTemplateError:
            return ""

    return function._replace(call=call_function)
