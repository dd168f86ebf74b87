"""The runtime values of a template: Python data tagged with its Go type, paired with the inputs it derives from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from daglens.resolver.limits import DEPTH, Budget
from daglens.resolver.problems import quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import format_data_type
from daglens.resolver.values import ABSENT, Value

from . import costs

#: The input values that a runtime value derives from.
TracedInputs = tuple[Value, ...]


class GoTemplateError(Exception):
    """Dagu would reject the template string.

    `reason` completes the sentence "... cannot be rendered: " and never quotes an input value, which may be a secret.
    `position` is a byte offset in the string.
    """

    def __init__(self, reason: str, hint: str = "", position: int | None = None) -> None:
        self.reason = reason
        self.hint = hint
        self.position = position


class SizedInteger(int):
    """An integer whose Go type is not `int`. Go prints and compares it like an `int`, but never converts it to one."""

    go_type: str

    def __go_format_value__(self, kind: str, mode: str, *, nested: bool) -> str:
        """Return the Go type name or the default text. This is a formatting hook that gotpl calls."""
        return self.go_type if kind == "type" else str(self)


class Int64(SizedInteger):
    """A negative integer input, or the result of most Sprig arithmetic."""

    go_type = "int64"


class Uint64(SizedInteger):
    """A non-negative integer input."""

    go_type = "uint64"


class Uint8(SizedInteger):
    """One byte of a string, as `index` returns it."""

    go_type = "uint8"


class StringSlice(list[Any]):
    """A list of strings, as `splitList` and `keys` return it."""

    go_type = "[]string"


class IntSlice(list[Any]):
    """A list of integers, as `until` returns it."""

    go_type = "[]int"


class NestedSlice(list[Any]):
    """A list of lists, as `chunk` returns it."""

    go_type = "[][]interface {}"


class StringMap(dict[str, Any]):
    """A map of strings, as `splitn` returns it."""

    go_type = "map[string]string"


class InputList(list[Any]):
    """A list converted from the input `source`."""

    source: Value


class InputMap(dict[str, Any]):
    """A map converted from the input `source`. `source` becomes None when the template mutates the map."""

    source: Value | None


class TemplateRootMap(InputMap):
    """The initial value of `.` and `$`: a map with the single key `input`."""


class TracedValue(NamedTuple):
    """Runtime `data`, with the `inputs` that it derives from."""

    data: Any
    inputs: TracedInputs = ()


TRACED_NULL = TracedValue(None)

#: Go's nil slices. They behave as empty lists, except that JSON encodes them as `null`. Compare them by identity.
NIL_LIST: list[Any] = []
NIL_STRINGS = StringSlice()

_SURROGATE_PATTERN = compile_lazy_pattern("[\ud800-\udfff]")

_GO_TYPE_NAMES: dict[type, str] = {
    type(None): "<nil>",
    bool: "bool",
    int: "int",
    float: "float64",
    complex: "complex128",
    str: "string",
    list: "[]interface {}",
    dict: "map[string]interface {}",
}


def get_builtin_type(data: Any) -> type:
    """Return the built-in type that `data` is an instance of, such as `int` for an `Int64`."""
    data_type = type(data)
    # The last class in a method resolution order is `object`, and the built-in base precedes it.
    return data_type if data_type in _GO_TYPE_NAMES else data_type.__mro__[-2]


def get_go_type(data: Any) -> str:
    """Return the name of the Go type of `data`, as `%T` prints it."""
    return getattr(data, "go_type", None) or _GO_TYPE_NAMES[get_builtin_type(data)]


def describe_type(data: Any) -> str:
    """Return the type of `data` as messages name it, such as "a list"."""
    if isinstance(data, complex):
        return "a complex number"
    zero_value = get_builtin_type(data)()
    return format_data_type(ABSENT.with_data(zero_value))


def decode_utf8(encoded: bytes) -> str:
    """Decode `encoded`, replacing each byte of an invalid sequence with U+FFFD as Go does."""
    return replace_surrogates(encoded.decode(errors="surrogateescape"))


def replace_surrogates(text: str) -> str:
    """Replace each surrogate in `text` with U+FFFD. `fromJson` and `%c` can produce them, and UTF-8 rejects them."""
    return text if text.isascii() else _SURROGATE_PATTERN.sub("\ufffd", text)


def format_missing_input_hint(name: str) -> str:
    """Return the hint for a template that reads the missing input `name`."""
    return f"Pass {quote_code(name)} in the calling step, or add a `default` for it to the schema."


def merge_inputs(groups: Iterable[TracedInputs]) -> TracedInputs:
    """Return the inputs of all `groups` in order of first occurrence, deduplicated by identity."""
    non_empty_groups = [group for group in groups if group]
    if len(non_empty_groups) == 1:
        return non_empty_groups[0]
    inputs_by_id = {id(value): value for group in non_empty_groups for value in group}
    return tuple(inputs_by_id.values())


def build_template_data(inputs: Value, budget: Budget) -> TracedValue:
    """Return the initial value of `.`, which holds a mutable copy of `inputs` under the key `input`."""
    root = TemplateRootMap(input=_convert_input(inputs, budget, 0))
    root.source = inputs.with_data({"input": inputs})
    return TracedValue(root, (inputs,))


def _convert_input(value: Value, budget: Budget, depth: int) -> Any:
    """Return `value` as runtime data, with the integer types that Dagu's YAML decoder assigns."""
    data = value.data
    if type(data) is int:
        return Int64(data) if data < 0 else Uint64(data)
    if not isinstance(data, (list, dict)):
        return data
    DEPTH.check(depth)
    budget.consume(costs.WORK_LIMIT, costs.OPERATION_COST + len(data) * costs.OPERATION_COST // 2)
    container: InputList | InputMap
    if isinstance(data, list):
        container = InputList([_convert_input(item, budget, depth + 1) for item in data])
    else:
        container = InputMap({key: _convert_input(item, budget, depth + 1) for key, item in data.items()})
    container.source = value
    return container
