"""Validates `env` at any level, and normalizes it to an ordered list of `NAME=value`. Also `pass_env`."""

import re
from collections.abc import Iterator

from daglens.resolver.merge import override_value
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import (
    Validator,
    accept_any,
    compose_validators,
    report_bad_value,
    report_wrong_type,
    require_list_of,
)
from daglens.resolver.values import TextFragment, Value

from .profiles import RUN_VARIABLES, Profile
from .validators import as_value_text, dispatch_by_type, sort_fields, validate_trimmed_text

ENV_NAME_PATTERN = compile_lazy_pattern(r"[A-Za-z_][A-Za-z0-9_]*")


def build_assignment(name: str, value: Value) -> Value:
    """Return the string `name=value`, with the origin, overrides and fragments of `value`."""
    fragments = (TextFragment(f"{name}="), *value.fragments) if value.fragments else ()
    origin = value.origin if value.origin.key == name else value.origin._replace(key=name)
    return Value(f"{name}={value.text}", origin, value.overrides, fragments)


def get_assignment_name(assignment: Value) -> str:
    """Return the text before the first `=`, or the entire text if it has none."""
    return assignment.text.partition("=")[0]


def get_assignment_value(assignment: Value) -> Value:
    """Return the part after the first `=`, or `assignment` itself if it has none."""
    if "=" not in assignment.text:
        return assignment
    return assignment.slice_text(len(get_assignment_name(assignment)) + 1, len(assignment.text))


def build_env_validator(profile: Profile) -> Validator:
    """Return a validator that normalizes a map, or a list of maps and `NAME=value` strings, to assignments."""

    def validate_env(env: Value, collector: ProblemCollector) -> Value:
        """Normalize the map or list `env` to a list of assignments. Report any other type."""
        if not isinstance(env.data, (list, dict)):
            return report_wrong_type(env, collector, "a map or a list", "Write a list of `NAME: value` entries.")
        items = env.items if isinstance(env.data, list) else [env]
        assignments: list[Value] = []
        for item in items:
            assignments.extend(_read_assignments(item, profile, collector))
        return env.with_data(assignments)

    return validate_env


def _read_assignments(item: Value, profile: Profile, collector: ProblemCollector) -> Iterator[Value]:
    """Yield the assignments of one `env` item. An invalid item is reported and yielded unchanged."""
    if isinstance(item.data, dict):
        # Dagu does not preserve the source order of this map. If its order is random, show the source order.
        fields = item.fields.items() if profile.has_random_env_order else sort_fields(item)
        for name, value in fields:
            yield build_assignment(name, as_value_text(_simulate_yaml_round_trip(value, profile, collector), profile))
    elif "=" in item.text:
        value = get_assignment_value(_simulate_yaml_round_trip(item, profile, collector))
        yield build_assignment(get_assignment_name(item), value)
    elif isinstance(item.data, str):
        yield report_bad_value(item, collector, "has no `=`", "Write `NAME=value` or `NAME: value`.")
    else:
        yield report_wrong_type(item, collector, "`NAME: value` or `NAME=value`")


def _simulate_yaml_round_trip(value: Value, profile: Profile, collector: ProblemCollector) -> Value:
    """Return `value` as it is after Dagu serializes `env` to YAML and parses it again, which alters some strings."""
    if profile.preserves_env_text:
        return value
    text = value.text
    if text.startswith("? "):
        hint = "Remove the leading `? `."
        return report_bad_value(value, collector, "starts with `? `, which Dagu cannot parse in `env`", hint)
    if "\t" in text and "\n" not in text:
        text_without_tabs = text.replace("\t", "")
        result = value.with_derived_text(text_without_tabs) if text_without_tabs else value.derive_child(None)
        return override_value(value, result, "Dagu drops tabs from a one-line `env` value.")
    if indent_match := re.match(r"\n+( +)", text):
        indent_width = len(indent_match[1])
        result = value.with_derived_text(re.sub(rf"(?m)^ {{1,{indent_width}}}", "", text))
        return override_value(value, result, "Dagu drops the indentation after a leading newline in `env`.")
    return value


def build_env_name_validator(profile: Profile) -> Validator:
    """Return a validator that reports invalid variable names in a normalized `env`, if `profile` checks names."""

    def validate_names(env: Value, collector: ProblemCollector) -> Value:
        """Report each invalid variable name in `env` if `profile` checks names. Return `env` unchanged."""
        if not profile.checks_names:
            return env
        for assignment in env.items:
            name = get_assignment_name(assignment)
            if not ENV_NAME_PATTERN.fullmatch(name):
                message = f"{quote_code(name)} is not a valid name for an environment variable."
                hint = "Use letters, digits and `_`, and do not start with a digit."
                collector.add_error("bad-value", assignment, message, hint)
        return env

    return validate_names


def deduplicate_env(env: Value, collector: ProblemCollector) -> Value:
    """Keep only the last assignment of each name, in its position, and record the earlier ones as overridden."""
    assignments_by_name: dict[str, Value] = {}
    for assignment in env.items:
        name = get_assignment_name(assignment)
        previous = assignments_by_name.pop(name, None)
        if previous is not None:
            assignment = override_value(previous, assignment, "Only the last entry of a name is kept.")
        assignments_by_name[name] = assignment
    return env.with_data(list(assignments_by_name.values()))


def _validate_passed_name(name: Value, collector: ProblemCollector) -> Value:
    """Return a trimmed name of `pass_env`. Report one that is malformed, or that Dagu sets itself."""
    name = validate_trimmed_text(name, collector)
    if not ENV_NAME_PATTERN.fullmatch(name.text):
        report_bad_value(name, collector, "must be the name of an environment variable")
    elif name.text.upper() in RUN_VARIABLES or name.text.upper().startswith("_DAGU_"):
        report_bad_value(name, collector, "is a variable that Dagu sets for each run, so it cannot be passed")
    return name


def _remove_repeated_names(names: Value, collector: ProblemCollector) -> Value:
    first_names: dict[str, Value] = {}
    for name in names.items:
        first_names.setdefault(name.text, name)
    return names.with_data(list(first_names.values()))


validate_pass_env = dispatch_by_type(
    "`true` or a list of variable names",
    bool=accept_any,
    list=compose_validators(require_list_of(_validate_passed_name), _remove_repeated_names),
)
