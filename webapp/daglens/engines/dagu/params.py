"""Parses `params` written as a string, a map or a list, for a workflow or for a step that calls a sub-workflow."""

import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from daglens.resolver import limits
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import report_wrong_type
from daglens.resolver.values import TextFragment, Value, join_fragments

from .go_format import JsonNumber, to_go_json, to_go_text
from .profiles import Profile
from .validators import as_value_text, extract_token, sort_fields

#: One parameter: an optional `name=`, then a double-quoted, backtick-quoted or unquoted value.
_PARAM_PATTERN = compile_lazy_pattern(
    r"""(?:(?P<name>[^\s=]{1,256}+)=)?(?P<value>"(?>\\.|[^"\\])*+"|"(?:\\"|[^"])*"|`[^`]*+`|[^"\s]++)""", re.DOTALL
)
#: One parameter as `_format_param` writes it.
_PASSED_PARAM_PATTERN = compile_lazy_pattern(
    r"""(?:(?P<name>[^\s="]++)=(?="))?(?:"(?>\\.|[^"\\])*+"|[^"\s]++)""", re.DOTALL
)
_UNQUOTED_VALUE_PATTERN = compile_lazy_pattern(r'[^\s"]+')
_SURROGATE_PATTERN = compile_lazy_pattern(r"[\ud800-\udfff]")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}
_ESCAPE_TABLE = str.maketrans(_ESCAPES)
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}


class Param(NamedTuple):
    """One parameter. `name` is None if it is positional, and `value` holds a string."""

    name: str | None
    value: Value


ParamIterator = Iterator[Param]


def read_map_params(params: Value, profile: Profile, collector: ProblemCollector) -> ParamIterator:
    """Yield the fields of the map `params`, sorted by name, with each value converted to a string."""
    return (Param(name, as_value_text(value, profile)) for name, value in sort_fields(params))


def read_params(
    params: Value,
    profile: Profile,
    collector: ProblemCollector,
    read_map_item: Callable[[Value, Profile, ProblemCollector], ParamIterator] = read_map_params,
) -> ParamIterator:
    """Yield the parameters of a string (JSON or `name=value` tokens), a map or a list. Report any other type.

    `read_map_item` reads each list item that is a map.
    """
    if isinstance(params.data, str):
        json_data = _parse_json(params.text, JsonNumber if profile.has_plain_value_text else float)
        if json_data is None:
            yield from _read_string_params(params, collector)
        else:
            yield from _read_json_params(params, json_data, profile, collector)
    elif isinstance(params.data, dict):
        yield from read_map_params(params, profile, collector)
    elif not isinstance(params.data, list):
        report_wrong_type(params, collector, "a string, a map or a list")
    for item in params.items:
        if isinstance(item.data, dict):
            yield from read_map_item(item, profile, collector)
        elif isinstance(item.data, str):
            yield from _read_string_params(item, collector)
        else:
            report_wrong_type(item, collector, "a string or a map", "Put it in quotes.")


def _read_string_params(params: Value, collector: ProblemCollector) -> ParamIterator:
    """Yield each `value` or `name=value` token. A double-quoted value is unquoted and unescaped."""
    for match in _PARAM_PATTERN.finditer(params.text):
        is_quoted = match["value"].startswith('"')
        value = extract_token(params, match.span("value"), collector, is_quoted=is_quoted)
        if is_quoted and "\\" in value.text:
            value = value.with_derived_text(_unescape_text(value.text))
        yield Param(match["name"], value)


def _unescape_text(text: str) -> str:
    """Replace the escape sequences in `_UNESCAPES`, and leave all others unchanged."""
    return re.sub(r"\\.", lambda match: _UNESCAPES.get(match[0], match[0]), text)


def _parse_json(text: str, parse_number: Callable[[str], object]) -> object:
    """Return the JSON object or array in `text`, or None if there is none. Raise `LimitError` if it nests too deep.

    As in Go, `NaN` and `Infinity` are invalid.
    """

    def reject_constant(name: str) -> None:
        raise ValueError(name)

    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        data = json.loads(text, parse_int=parse_number, parse_float=parse_number, parse_constant=reject_constant)
        limits.DEPTH.check(_measure_depth(data))
    except ValueError:
        return None
    except RecursionError:
        raise limits.LimitError(limits.DEPTH) from None
    return data


def _measure_depth(data: object) -> int:
    """Return the nesting depth of JSON `data`, which is 0 for a scalar."""
    if isinstance(data, dict):
        return 1 + max(map(_measure_depth, data.values()), default=0)
    if isinstance(data, list):
        return 1 + max(map(_measure_depth, data), default=0)
    return 0


def _read_json_params(params: Value, json_data: object, profile: Profile, collector: ProblemCollector) -> ParamIterator:
    """Yield the parameters in `json_data`, which was parsed from `params`, with that string's origin and inputs.

    As in Go, a lone surrogate becomes U+FFFD.
    """
    collector.budget.consume(limits.WORDS, params.text.count(","))
    for item in json_data if isinstance(json_data, list) else [json_data]:
        entries = [(name, item[name]) for name in sorted(item)] if isinstance(item, dict) else [(None, item)]
        for name, data in entries:
            collector.budget.consume(limits.EFFECTIVE_VALUES, len(params.fragments))
            is_kept_as_json = profile.has_plain_value_text and type(data) is not str
            text = to_go_json(data, escapes_html=False) if is_kept_as_json else to_go_text(data)
            value = params.with_derived_text(_SURROGATE_PATTERN.sub("\ufffd", text))._replace(overrides=())
            yield Param(name and _SURROGATE_PATTERN.sub("\ufffd", name), value)


def is_schema_with_values(params: Value) -> bool:
    """Return whether `params` is a map that has `schema`, optionally `values`, and no other key."""
    return "schema" in params.fields and params.fields.keys() <= {"schema", "values"}


def normalize_subworkflow_params(profile: Profile, raw_params: Value, collector: ProblemCollector) -> Value:
    """Return a step's `params` as the single string that Dagu passes to the sub-workflow."""
    params = raw_params
    if is_schema_with_values(raw_params) and "values" in raw_params.fields:
        params = raw_params.get("values")
    fragments: list[TextFragment] = []
    if params.data is not None:
        for param in read_params(params, profile, collector):
            separator = " " if fragments else ""
            fragments += _format_param(param, separator, allows_unquoted=isinstance(raw_params.data, str))
    return join_fragments(fragments, raw_params.origin)._replace(overrides=raw_params.overrides)


def list_passed_param_names(params: Value) -> list[str | None]:
    """Return the name of each parameter in the result of `normalize_subworkflow_params`; None for a positional one."""
    return [match["name"] for match in _PASSED_PARAM_PATTERN.finditer(params.text)]


def _format_param(param: Param, separator: str, *, allows_unquoted: bool) -> list[TextFragment]:
    """Return the fragments of `name="value"`, after `separator`.

    With `allows_unquoted`, a positional value that has no whitespace or quote is written without quotes.
    """
    text = param.value.text
    if allows_unquoted and param.name is None and _UNQUOTED_VALUE_PATTERN.fullmatch(text):
        quote = ""
    else:
        quote = '"'
        text = text.translate(_ESCAPE_TABLE)
    name_prefix = f"{param.name}=" if param.name else ""
    source = param.value._replace(origin=param.value.origin._replace(key=param.name))
    return [TextFragment(separator + name_prefix + quote), TextFragment(text, (source,)), TextFragment(quote)]
