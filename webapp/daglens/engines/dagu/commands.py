"""Validation and normalization of a step's `command`, `script` and `exec`."""

from daglens.resolver.merge import override_value
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.validators import (
    compose_validators,
    report_bad_value,
    report_wrong_type,
    require_list_of,
    validate_non_blank,
)
from daglens.resolver.values import ABSENT, Fields, TextFragment, Value

from . import validators
from .profiles import Profile

_COMMAND_TYPES = "a string or a list"
_MULTILINE_COMMAND_RULE = "A command that contains a newline becomes the script, and overrides the existing `script`."


def _validate_command_item(item: Value, collector: ProblemCollector) -> Value:
    """Return one item of a `command` list as a trimmed string."""
    if validators.is_scalar(item):
        return validators.as_text(item).strip_text()
    if len(item.fields) == 1:
        [(key, value)] = item.fields.items()
        if validators.is_scalar(value):
            return _join_map_entry(item, key, value)
    return report_wrong_type(item, collector, "a command", "Put it in quotes.")


def _join_map_entry(item: Value, key: str, value: Value) -> Value:
    """Return `item` as the string `key: value`. YAML parses `- echo a: b` as a map, and Dagu rejoins it."""
    prefix = f"{key}: "
    suffix = validators.as_text(value)
    fragments = (TextFragment(prefix), *suffix.fragments) if suffix.fragments else ()
    return Value(prefix + suffix.text, item.origin, fragments=fragments).strip_text()


def _remove_blank_commands(commands: Value, collector: ProblemCollector) -> Value:
    """Return `commands` without its blank items. Report an error if none remains."""
    non_blank_items = [item for item in commands.items if item.data]
    if not non_blank_items:
        return report_bad_value(commands, collector, "must contain a command")
    return commands.with_data(non_blank_items)


def _reject_unquoted_scalar(value: Value, collector: ProblemCollector) -> Value:
    return report_wrong_type(value, collector, _COMMAND_TYPES, "Put it in quotes.")


validate_command = validators.dispatch_by_type(
    _COMMAND_TYPES,
    str=validate_non_blank,
    list=compose_validators(require_list_of(_validate_command_item), _remove_blank_commands),
    **validators.assign_validator("bool int float", _reject_unquoted_scalar),
)
validate_exec = validators.build_block_validator(
    {
        "command": compose_validators(validate_non_blank, validators.validate_trimmed_text),
        "args": require_list_of(validators.coerce_scalar_to_text),
    },
    required=["command"],
)


def normalize_command(values: Fields, profile: Profile) -> None:
    """Convert a string `command` in `values` to a one-item list, or to `script` if it contains a newline.

    The prompt of a harness step never becomes a script, and in some profiles neither does a jq filter.
    """
    command = values.get("command", ABSENT)
    if not isinstance(command.data, str):
        return
    type_name = values["type"].data if "type" in values else ""
    is_filter = type_name == "jq" and profile.keeps_jq_filter_as_command
    is_verbatim = is_filter and "args" in values.get("with", ABSENT).fields
    if profile.trims_command_first or ("\n" not in command.data and not is_verbatim):
        command = command.strip_text()
    if type_name == "harness" or is_filter or "\n" not in command.data:
        values["command"] = validators.as_list(command)
        return
    del values["command"]
    if "script" in values:
        command = override_value(values["script"], command, _MULTILINE_COMMAND_RULE)
    values["script"] = command


def convert_direct_shell_to_exec(values: Fields, collector: ProblemCollector) -> None:
    """Replace `shell: direct` and a single `command` in `values` with the equivalent `exec`."""
    if "shell" not in values or values["shell"].data != "direct":
        return
    commands = values.get("command", ABSENT)
    if len(commands.items) != 1:
        return
    if words := validators.split_shell_words(commands.items[0], collector):
        del values["command"], values["shell"]
        values["exec"] = commands.with_data({"command": words[0], "args": commands.derive_child(words[1:])})
