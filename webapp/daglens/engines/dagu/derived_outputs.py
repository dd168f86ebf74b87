"""The entries that Dagu appends to a step's `outputs`, for the values that the step captures."""

from collections.abc import Iterator

from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import ABSENT, Fields, Value, from_python, get_value_at

from .validators import IDENTIFIER_PATTERN, sort_fields

#: The name of an output, its type or an empty string, and the setting that declares it.
_DerivedOutput = tuple[str, str, Value]

_NAME_PATTERN = compile_lazy_pattern(IDENTIFIER_PATTERN)
#: By executor type and operation: the string outputs, then the JSON outputs, that the action always has.
_FIXED_OUTPUTS = {
    ("git", "worktree.add"): ("path branch commit", "worktree_created branch_created"),
    ("git", "worktree.remove"): ("path branch", "worktree_removed branch_deleted"),
    ("mail", "search"): ("", "messages count truncated"),
    ("mail", "organize"): ("", "changed missing"),
}
_XLSX_EXTRACT_OUTPUT_TYPES = {"cells": "json", "sheet": "string", "source": "string", "warnings": "json"}
#: A step without one of these keys has no derived output.
OUTPUT_SOURCE_KEYS = frozenset({"stdout", "output", "output_schema", "type"})


def append_derived_outputs(values: Fields, *, has_tool_calls: bool) -> None:
    """Append to `values["outputs"]` each valid name that the step captures and does not declare."""
    executor_type = values.get("type", ABSENT)
    commands = values.get("command", ABSENT).items
    operation = (executor_type.text, commands[0].text if commands else "")
    string_names, json_names = _FIXED_OUTPUTS.get(operation, ("", "tool_calls" if has_tool_calls else ""))
    derived_outputs = [
        *_iter_captured_outputs(values, operation),
        *((name, "string", executor_type) for name in string_names.split()),
        *((name, "json", executor_type) for name in json_names.split()),
    ]
    declared_outputs = values.get("outputs", ABSENT)
    entries = {entry.get("name").text: entry for entry in declared_outputs.items}
    for name, type_name, source in derived_outputs:
        if name not in entries and _NAME_PATTERN.fullmatch(name):
            fields = {"name": name, **({"type": type_name} if type_name else {}), "source": "capture"}
            entries[name] = from_python(fields, source.origin._replace(key=None, note="captured by the step"))
    if len(entries) > len(declared_outputs.items):
        items = list(entries.values())
        values["outputs"] = (declared_outputs if declared_outputs.data else items[0]).with_data(items)


def _iter_captured_outputs(values: Fields, operation: tuple[str, str]) -> Iterator[_DerivedOutput]:
    """Yield the outputs of the first way in which the step captures any."""
    executor_type = values.get("type", ABSENT)
    settings = values.get("with", ABSENT)
    if (stdout_outputs := get_value_at(values, "stdout", "outputs")).data:
        yield from _iter_map_outputs(stdout_outputs.get("fields"))
        is_text = stdout_outputs.get("decode").data in (None, "text")
        yield stdout_outputs.get("field").text, "string" if is_text else "", stdout_outputs.get("field")
    elif values.get("output", ABSENT).fields:
        yield from _iter_map_outputs(values["output"])
    elif values.get("output_schema", ABSENT).data is not None:
        yield from _iter_schema_outputs(values["output_schema"])
    elif executor_type.text == "outputs":
        yield from _iter_map_outputs(settings.get("values"))
    elif executor_type.text in ("browser", "computer"):
        if executor_type.text == "browser":
            yield "downloads", "json", executor_type
        for item in settings.get("do").items:
            yield item.get("outline").text, "string", item.get("outline")
            yield from _iter_schema_outputs(item.get("extract", "schema"))
    elif operation == ("xlsx", "extract"):
        yield from _iter_schema_outputs(settings.get("schema"))
        yield from ((name, type_name, executor_type) for name, type_name in _XLSX_EXTRACT_OUTPUT_TYPES.items())


def _iter_map_outputs(block: Value) -> Iterator[_DerivedOutput]:
    return ((name, "", value) for name, value in sort_fields(block))


def _iter_schema_outputs(schema: Value) -> Iterator[_DerivedOutput]:
    for name, property_schema in sort_fields(schema.get("properties")):
        yield name, "string" if property_schema.get("type").data == "string" else "json", property_schema
