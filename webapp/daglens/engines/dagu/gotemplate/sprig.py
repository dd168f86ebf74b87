"""The function table of Dagu 2.15: the built-in functions, most of slim-sprig, and Dagu's replacements for some."""

from collections.abc import Callable, Sequence
from typing import Any

from ..go_format import to_go_text
from . import builtin_functions, functions, regexes
from . import sprig_overrides as overrides
from .costs import (
    OPERATION_COST,
    SLOW_CHARACTER_COST,
    CostFunction,
    build_growth_cost_function,
    estimate_constant_cost,
    estimate_deep_cost,
    estimate_shallow_cost,
    estimate_slow_cost,
    estimate_string_cost,
    scale_cost_function,
)
from .formatting import to_text
from .functions import ArgumentValidator, TemplateFunction
from .go_types import NIL_LIST, Int64, IntSlice, NestedSlice, StringMap, StringSlice, get_go_type
from .gotpl_adapter import get_sprig_function

# Parameter types.
_ANY = functions.accept_any_argument
_BOOL = functions.validate_bool_argument
_FLOAT = functions.validate_float_argument
_INT = functions.validate_int_argument
_COERCED_INT = overrides.coerce_integer_argument
_STRING = functions.validate_string_argument
_LIST = functions.validate_list_argument
_OPTIONAL_LIST = functions.validate_optional_list_argument
_MAP = functions.validate_map_argument
_WRITABLE_MAP = functions.validate_writable_map_argument


def _wrap_functions(
    names: str,
    *parameters: ArgumentValidator,
    variadic: ArgumentValidator | None = None,
    cost: CostFunction = estimate_deep_cost,
    convert_result: Callable[[Any], Any] | None = None,
) -> dict[str, TemplateFunction]:
    """Return table entries for gotpl's Sprig functions in the space-separated `names`, which share one signature.

    `convert_result` gives the result its Go type. The other parameters are as in `TemplateFunction`.
    """

    def build_call(name: str) -> Callable[..., Any]:
        """Return the Sprig function `name`, with `convert_result`, if any, applied to its result."""
        function = get_sprig_function(name)
        if convert_result is None:
            return function
        return lambda *arguments: convert_result(function(*arguments))

    return {name: TemplateFunction(build_call(name), parameters, variadic, cost) for name in names.split()}


def _build_regex_function(call: Callable[..., Any], *extra_parameters: ArgumentValidator) -> TemplateFunction:
    """Return a metered function whose parameters are a pattern, a string, and `extra_parameters`."""
    return TemplateFunction(call, (_STRING, _STRING, *extra_parameters), cost=_estimate_regex_cost, is_metered=True)


def _estimate_regex_cost(arguments: Sequence[Any]) -> int:
    pattern, *other_arguments = arguments
    return estimate_slow_cost([pattern]) + estimate_deep_cost(other_arguments)


def _estimate_range_growth(start: int, stop: int, step: int) -> int:
    return (stop - start) // step * OPERATION_COST if step else 0


def _estimate_seq_growth(*arguments: int) -> int:
    """Return the estimated cost of the output of `seq`, or 0 unless there are one to three `arguments`."""
    match arguments:
        case (stop,):
            return abs(stop) * OPERATION_COST
        case (start, stop):
            return abs(stop - start) * OPERATION_COST
        case (start, step, stop):
            return _estimate_range_growth(start, stop, step)
    return 0


def _estimate_split_growth(separator: str, *other_arguments: Any) -> int:
    text: str = other_arguments[-1]
    return text.count(separator) * OPERATION_COST // 2


_TRIM_COST = build_growth_cost_function(lambda text: (len(text) - len(text.strip())) * SLOW_CHARACTER_COST)
_TRIM_ALL_COST = build_growth_cost_function(lambda cutset, text: len(cutset) * len(text) // 100)
_REPEAT_COST = build_growth_cost_function(lambda count, text: count * len(text))
_INDENT_COST = build_growth_cost_function(lambda width, text: width * (text.count("\n") + 1))
_REPLACE_COST = build_growth_cost_function(lambda old, new, text: text.count(old) * len(new))
_SPLIT_COST = build_growth_cost_function(_estimate_split_growth)
_JOIN_COST = build_growth_cost_function(lambda separator, items: len(separator) * len(items))
_UNTIL_COST = build_growth_cost_function(lambda stop: abs(stop) * OPERATION_COST)
_UNTIL_STEP_COST = build_growth_cost_function(_estimate_range_growth)

_STRING_FUNCTIONS = {
    **_wrap_functions("hello"),
    **_wrap_functions("b64enc sha1sum sha256sum adler32sum base ext isAbs", _STRING),
    **_wrap_functions("title b64dec b32enc b32dec dir clean urlParse regexQuoteMeta", _STRING, cost=estimate_slow_cost),
    **_wrap_functions("trim", _STRING, cost=_TRIM_COST),
    **_wrap_functions("trimSuffix trimPrefix contains hasPrefix hasSuffix", _STRING, _STRING),
    **_wrap_functions("trimAll", _STRING, _STRING, cost=_TRIM_ALL_COST),
    **_wrap_functions("repeat", _INT, _STRING, cost=_REPEAT_COST),
    **_wrap_functions("indent nindent", _INT, _STRING, cost=_INDENT_COST),
    **_wrap_functions("replace", _STRING, _STRING, _STRING, cost=_REPLACE_COST),
    **_wrap_functions("plural", _STRING, _STRING, _INT),
    **_wrap_functions("squote cat", variadic=_ANY),
    **_wrap_functions(
        "toStrings sortAlpha", _ANY, cost=scale_cost_function(estimate_deep_cost, 2), convert_result=StringSlice
    ),
    **_wrap_functions("splitList", _STRING, _STRING, cost=_SPLIT_COST, convert_result=StringSlice),
    **_wrap_functions("splitn", _STRING, _INT, _STRING, cost=_SPLIT_COST, convert_result=StringMap),
    **_wrap_functions("urlJoin", _MAP, cost=estimate_slow_cost),
    "trunc": TemplateFunction(overrides.truncate_text, (_INT, _STRING)),
    "substr": TemplateFunction(overrides.get_substring, (_INT, _INT, _STRING)),
    "upper": overrides.build_case_function("upper", str.upper),
    "lower": overrides.build_case_function("lower", str.lower),
    "quote": TemplateFunction(
        overrides.quote_values,
        variadic=_ANY,
        cost=lambda arguments: estimate_slow_cost(arguments) + 3 * OPERATION_COST * len(arguments),
    ),
    "toString": TemplateFunction(to_text, (_ANY,)),
    "join": TemplateFunction(
        lambda separator, items: separator.join(map(to_go_text, items)), (_STRING, _OPTIONAL_LIST), cost=_JOIN_COST
    ),
}

_NUMBER_FUNCTIONS = {
    **_wrap_functions("atoi", _STRING, cost=estimate_slow_cost),
    **_wrap_functions("int", _COERCED_INT),
    **_wrap_functions("add", _INT, _INT),
    **_wrap_functions("int64 add1", _COERCED_INT, convert_result=Int64),
    **_wrap_functions("sub div mod", _COERCED_INT, _COERCED_INT, convert_result=Int64),
    **_wrap_functions("mul max min", _COERCED_INT, variadic=_COERCED_INT, convert_result=Int64),
    **_wrap_functions("toDecimal", _ANY, cost=estimate_slow_cost, convert_result=Int64),
    **_wrap_functions("float64 ceil floor", _ANY, cost=estimate_slow_cost),
    **_wrap_functions("maxf minf", _ANY, variadic=_ANY, cost=estimate_slow_cost),
    **_wrap_functions(
        "round", _ANY, _INT, variadic=_FLOAT, cost=lambda arguments: estimate_slow_cost(arguments) + 5 * OPERATION_COST
    ),
    **_wrap_functions("seq", variadic=_INT, cost=build_growth_cost_function(_estimate_seq_growth)),
    **_wrap_functions("until", _INT, cost=_UNTIL_COST, convert_result=IntSlice),
    **_wrap_functions("untilStep", _INT, _INT, _INT, cost=_UNTIL_STEP_COST, convert_result=IntSlice),
}

_LOGIC_FUNCTIONS = {
    **_wrap_functions("empty", _ANY, cost=estimate_constant_cost),
    **_wrap_functions("default", _ANY, _ANY, cost=estimate_constant_cost),
    **_wrap_functions("coalesce all any", variadic=_ANY, cost=estimate_constant_cost),
    **_wrap_functions("ternary", _ANY, _ANY, _BOOL, cost=estimate_constant_cost),
    "count": TemplateFunction(
        lambda data: 0 if data is None else builtin_functions.get_length(data), (_ANY,), cost=estimate_string_cost
    ),
    "fail": TemplateFunction(overrides.raise_template_error, (_STRING,), cost=estimate_constant_cost),
    "typeOf": TemplateFunction(get_go_type, (_ANY,), cost=estimate_constant_cost),
    "typeIs": TemplateFunction(
        lambda name, data: name == get_go_type(data), (_STRING, _ANY), cost=estimate_constant_cost
    ),
    "kindOf": TemplateFunction(overrides.get_go_kind, (_ANY,), cost=estimate_constant_cost),
    "kindIs": TemplateFunction(
        lambda name, data: name == overrides.get_go_kind(data), (_STRING, _ANY), cost=estimate_constant_cost
    ),
    "deepEqual": TemplateFunction(
        lambda left, right: overrides.build_equality_key(left) == overrides.build_equality_key(right), (_ANY, _ANY)
    ),
}

_JSON_FUNCTIONS = {
    **_wrap_functions("fromJson mustFromJson", _STRING, cost=estimate_slow_cost),
    "toJson": overrides.with_empty_fallback(builtin_functions.FUNCTIONS["json"]),
    "toPrettyJson": overrides.with_empty_fallback(overrides.build_json_function("toPrettyJson")),
    "mustToJson": builtin_functions.FUNCTIONS["json"],
    "mustToPrettyJson": overrides.build_json_function("toPrettyJson"),
    "toRawJson": overrides.build_json_function("toRawJson"),
}

_MAP_FUNCTIONS = {
    # `dict` converts its keys, which are the even-indexed arguments, to strings. It does not read the values.
    **_wrap_functions("dict", variadic=_ANY, cost=lambda arguments: estimate_deep_cost(arguments[::2])),
    **_wrap_functions("get hasKey", _MAP, _STRING, cost=estimate_constant_cost),
    **_wrap_functions("pluck", _STRING, variadic=_MAP, cost=estimate_constant_cost),
    **_wrap_functions("pick omit", _MAP, variadic=_STRING, cost=estimate_shallow_cost),
    **_wrap_functions("dig", _ANY, _ANY, _ANY, variadic=_ANY, cost=estimate_constant_cost),
    **_wrap_functions(
        "keys", variadic=_MAP, cost=estimate_shallow_cost, convert_result=lambda keys: StringSlice(sorted(keys))
    ),
    "values": TemplateFunction(
        lambda entries: [entries[key] for key in sorted(entries)], (_MAP,), cost=estimate_shallow_cost
    ),
    "set": TemplateFunction(overrides.set_map_key, (_WRITABLE_MAP, _STRING, _ANY), cost=estimate_constant_cost),
    "unset": TemplateFunction(overrides.delete_map_key, (_MAP, _STRING), cost=estimate_constant_cost),
}

_LIST_FUNCTIONS = {
    **_wrap_functions("list", variadic=_ANY, cost=estimate_constant_cost),
    **_wrap_functions("append prepend", _LIST, _ANY, cost=estimate_shallow_cost),
    **_wrap_functions("first last reverse", _LIST, cost=estimate_shallow_cost),
    **_wrap_functions("compact", _LIST, cost=scale_cost_function(estimate_shallow_cost, 4)),
    **_wrap_functions(
        "concat", variadic=_LIST, cost=estimate_shallow_cost, convert_result=lambda items: items or NIL_LIST
    ),
    **_wrap_functions(
        "chunk", _INT, _LIST, cost=scale_cost_function(estimate_shallow_cost, 4), convert_result=NestedSlice
    ),
    "rest": TemplateFunction(lambda items: items[1:] if items else NIL_LIST, (_LIST,), cost=estimate_shallow_cost),
    "initial": TemplateFunction(lambda items: items[:-1] if items else NIL_LIST, (_LIST,), cost=estimate_shallow_cost),
    "uniq": TemplateFunction(overrides.deduplicate_values, (_LIST,)),
    "without": TemplateFunction(overrides.exclude_values, (_LIST,), variadic=_ANY),
    "has": TemplateFunction(overrides.contains_value, (_ANY, _OPTIONAL_LIST)),
    "slice": TemplateFunction(overrides.slice_list, (_LIST,), variadic=_COERCED_INT, cost=estimate_shallow_cost),
}

_REGEX_FUNCTIONS = {
    "regexMatch": _build_regex_function(regexes.has_match),
    "mustRegexMatch": _build_regex_function(regexes.has_match_strict),
    "regexFind": _build_regex_function(regexes.find_first_match),
    "regexFindAll": _build_regex_function(regexes.find_all_matches, _INT),
    "regexSplit": _build_regex_function(regexes.split_by_pattern, _INT),
    "regexReplaceAll": _build_regex_function(regexes.replace_all, _STRING),
    "regexReplaceAllLiteral": _build_regex_function(regexes.replace_all_literal, _STRING),
}

#: Alias -> the function that it names.
_ALIASES = {
    "split": "splitList",
    "trimall": "trimAll",
    "biggest": "max",
    "typeIsLike": "typeIs",
    "tuple": "list",
    "push": "append",
    "mustPush": "append",
    "osBase": "base",
    "osDir": "dir",
    "osClean": "clean",
    "osExt": "ext",
    "osIsAbs": "isAbs",
}

#: Functions whose `must` variant, such as `mustAppend`, differs only in the wording of its errors.
_NAMES_WITH_MUST_VARIANT = """append prepend first rest last initial reverse uniq without has compact slice chunk
toRawJson regexFind regexFindAll regexSplit regexReplaceAll regexReplaceAllLiteral""".split()

FUNCTIONS = {
    **builtin_functions.FUNCTIONS,
    **_STRING_FUNCTIONS,
    **_NUMBER_FUNCTIONS,
    **_LOGIC_FUNCTIONS,
    **_JSON_FUNCTIONS,
    **_MAP_FUNCTIONS,
    **_LIST_FUNCTIONS,
    **_REGEX_FUNCTIONS,
}
FUNCTIONS |= {alias: FUNCTIONS[name] for alias, name in _ALIASES.items()}
FUNCTIONS |= {f"must{name[0].upper()}{name[1:]}": FUNCTIONS[name] for name in _NAMES_WITH_MUST_VARIANT}
