"""Signatures of template functions. Like Go, a call checks the count and types of arguments, without conversion."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple

from daglens.resolver.problems import quote_code

from . import costs
from .go_types import GoTemplateError, SizedInteger, StringMap, describe_type


class ArgumentSyntax(Enum):
    """How an argument is written, which affects Go's type check."""

    #: A number or character literal. It is untyped, so it adapts to the parameter type.
    CONSTANT = auto()
    #: A field access. Its value is still wrapped in an `interface{}`.
    FIELD = auto()
    OTHER = auto()


class ArgumentTypeError(Exception):
    """An argument has the wrong type. `expected` completes the phrase "must be ..."."""

    def __init__(self, expected: str, hint: str = "") -> None:
        self.expected = expected
        self.hint = hint


#: Returns the value to pass to the function for one argument, or raises `ArgumentTypeError`.
ArgumentValidator = Callable[[Any, ArgumentSyntax], Any]


class TemplateFunction(NamedTuple):
    """A function that templates can call.

    `parameters` has one validator per required argument, and `variadic` validates any further arguments. `cost` is
    charged before the call. If `is_metered`, `call` receives the `Budget` as its first argument and charges it too.
    """

    call: Callable[..., Any]
    parameters: tuple[ArgumentValidator, ...] = ()
    variadic: ArgumentValidator | None = None
    cost: costs.CostFunction = costs.estimate_deep_cost
    is_metered: bool = False

    def validate_arguments(self, name: str, arguments: list[Any], syntaxes: list[ArgumentSyntax]) -> list[Any]:
        """Return the values to pass to `call`. Raise `GoTemplateError` for a wrong argument count or type.

        `name` is the function name for messages, and `syntaxes` has one entry per argument.
        """
        validators = self.parameters
        if self.variadic and len(arguments) > len(validators):
            validators += (self.variadic,) * (len(arguments) - len(validators))
        if len(arguments) != len(validators):
            raise self._build_count_error(name, len(arguments))
        validated: list[Any] = []
        try:
            for validator, argument, syntax in zip(validators, arguments, syntaxes, strict=True):
                validated.append(validator(argument, syntax))
        except ArgumentTypeError as error:
            index = len(validated)
            raise _build_type_error(name, index, arguments[index], error) from None
        return validated

    def _build_count_error(self, name: str, argument_count: int) -> GoTemplateError:
        expected = "1 argument" if len(self.parameters) == 1 else f"{len(self.parameters)} arguments"
        if self.variadic:
            expected = f"at least {expected}"
        hint = "A piped value counts as the last argument. Put parentheses around a nested call."
        return GoTemplateError(f"{quote_code(name)} takes {expected}, but receives {argument_count}", hint)


def _build_type_error(name: str, index: int, argument: Any, error: ArgumentTypeError) -> GoTemplateError:
    """Return the error for the wrong type of `argument` at the zero-based `index` of the function `name`."""
    actual = describe_type(argument)
    if isinstance(argument, SizedInteger):
        actual = f"{actual} of type {quote_code(argument.go_type)}"
    reason = f"argument {index + 1} of {quote_code(name)} must be {error.expected}, but it is {actual}"
    return GoTemplateError(reason, error.hint)


def accept_any_argument(data: Any, syntax: ArgumentSyntax) -> Any:
    """Return `data` unchanged, for an `interface{}` parameter."""
    return data


def validate_string_argument(data: Any, syntax: ArgumentSyntax) -> str:
    """Accept only a string."""
    if isinstance(data, str):
        return data
    hint = 'Pipe it through `default ""` first.' if data is None else "Pipe it through `toString` first."
    raise ArgumentTypeError("a string", hint)


def validate_bool_argument(data: Any, syntax: ArgumentSyntax) -> bool:
    """Accept only a boolean."""
    if isinstance(data, bool):
        return data
    raise ArgumentTypeError("a boolean", "Test it first, with `eq` or `empty`.")


def validate_int_argument(data: Any, syntax: ArgumentSyntax) -> int:
    """Accept a Go `int` or an integral constant such as `2.0`. Reject a `SizedInteger`."""
    if type(data) is int:
        return data
    if syntax is ArgumentSyntax.CONSTANT and isinstance(data, float) and data.is_integer() and abs(data) < 2**63:
        return int(data)
    hint = "Pass it through `int` first, as in `(int .input.n)`: inputs and computed numbers are not converted."
    raise ArgumentTypeError("an `int`", hint if isinstance(data, SizedInteger | float | str) else "")


def validate_float_argument(data: Any, syntax: ArgumentSyntax) -> float:
    """Accept a float or an integer constant."""
    if isinstance(data, float) or (syntax is ArgumentSyntax.CONSTANT and type(data) is int):
        return float(data)
    raise ArgumentTypeError("a `float64`", "Pass it through `float64` first.")


def validate_list_argument(data: Any, syntax: ArgumentSyntax) -> list[Any]:
    """Accept only a list."""
    if isinstance(data, list):
        return data
    raise ArgumentTypeError("a list")


def validate_optional_list_argument(data: Any, syntax: ArgumentSyntax) -> list[Any]:
    """Accept a list, or null as an empty list."""
    return [] if data is None else validate_list_argument(data, syntax)


def validate_writable_map_argument(data: Any, syntax: ArgumentSyntax) -> dict[str, Any]:
    """Accept only a `map[string]interface{}`: neither null nor a `StringMap`."""
    if isinstance(data, StringMap):
        hint = "Read the result of `splitn` with `._0` or `index`."
        raise ArgumentTypeError("a map from an input or from `dict`", hint)
    if isinstance(data, dict):
        return data
    raise ArgumentTypeError("a map")


def validate_map_argument(data: Any, syntax: ArgumentSyntax) -> dict[str, Any]:
    """Accept a `map[string]interface{}`, or null as an empty map unless the null is read directly from a field."""
    if data is None and syntax is not ArgumentSyntax.FIELD:
        return {}
    return validate_writable_map_argument(data, syntax)
