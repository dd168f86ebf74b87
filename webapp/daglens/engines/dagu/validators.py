"""Validators and conversions that reproduce how Dagu decodes values. They extend `resolver.validators`."""

import math
import re
from collections.abc import Collection, Mapping

from daglens.resolver import limits, validators
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import (
    Validator,
    compose_validators,
    format_subject,
    report_missing_key,
    report_wrong_type,
    require_list_of,
    validate_text,
)
from daglens.resolver.values import Fields, Value, make_built_in_value

from .built_ins import ROOT_BUILT_INS
from .go_format import to_go_text, to_plain_text
from .keys import KeyMatcher
from .profiles import Profile, describe_availability

IDENTIFIER_PATTERN = r"[A-Za-z][A-Za-z0-9_]*"
IDENTIFIER_REQUIREMENT = "must start with a letter and contain only letters, digits and `_`"
#: A run-time reference with a namespace, such as `${params.name}`.
SCOPED_REFERENCE_PATTERN = compile_lazy_pattern(
    r"\$\{(?:params|consts|env|steps|context|foreach|inputs|outputs)\.[^{}\s]{1,200}\}"
)
#: Any reference to a variable: `${...}`, `$NAME` or `$1`.
REFERENCE_PATTERN = compile_lazy_pattern(r"\$(?:\{[^{}]++\}|\w++)", re.ASCII)

_SHELL_WORD_PATTERN = compile_lazy_pattern(r"""(?>[^\s"'`]++|"(?>\\.|[^"\\])*+"?|'[^']*+'?|`[^`]*+`?)++""", re.DOTALL)
_QUOTED_WORD_PATTERN = compile_lazy_pattern(r""""((?>\\.|[^"\\])*+)"|'([^']*+)'""", re.DOTALL)
_INTEGER_PATTERN = compile_lazy_pattern(r"[-+]?[0-9]{1,18}")


def build_block_validator(
    field_validators: Mapping[str, Validator],
    *,
    required: Collection[str] = (),
    case_sensitive: bool = False,
    hints: Mapping[str, str] | None = None,
) -> Validator:
    """Return a validator for a map whose valid keys are those of `field_validators`.

    A null field is treated as absent. An unknown field is reported and kept unchanged, and it suppresses the errors
    for missing `required` keys, because it may be a misspelling of one. `hints` are for particular unknown keys.
    """
    key_matcher = KeyMatcher(field_validators, case_sensitive=case_sensitive, get_hints=lambda: hints or {})

    def validate_block(block: Value, collector: ProblemCollector) -> Value:
        """Validate the known fields of `block`, dropping nulls. Check `required` only if no key is unknown."""
        if not isinstance(block.data, dict):
            return report_wrong_type(block, collector, "a map")
        block_name = format_subject(block).replace("This", "this")
        known_fields, unknown_fields = key_matcher.partition_fields(block, collector, block_name)
        fields = {
            key: field_validators[key](field, collector)
            for key, field in known_fields.items()
            if field.data is not None
        }
        if not unknown_fields:
            for key in required:
                if key not in fields:
                    report_missing_key(key, block, collector)
        return block.with_data(fields | unknown_fields)

    return validate_block


def partition_supported_keys(
    profile: Profile, block_name: str, keys: Collection[str]
) -> tuple[list[str], dict[str, str]]:
    """Return the `keys` of the block `block_name` that `profile` has, and for each other key a hint on who has it."""

    def describe_key(key: str) -> str:
        return describe_availability(lambda other: other.supports_key(f"{block_name}.{key}"))

    hints = {key: describe_key(key) for key in keys if not profile.supports_key(f"{block_name}.{key}")}
    return [key for key in keys if key not in hints], hints


def build_versioned_block_validator(
    profile: Profile,
    block_name: str,
    field_validators: Mapping[str, Validator],
    *,
    required: Collection[str] = (),
    case_sensitive: bool = False,
    hints: Mapping[str, str] | None = None,
) -> Validator:
    """Like `build_block_validator`, with only the keys of the block `block_name` that `profile` has."""
    keys, availability_hints = partition_supported_keys(profile, block_name, field_validators)
    return build_block_validator(
        {key: field_validators[key] for key in keys},
        required=required,
        case_sensitive=case_sensitive,
        hints={**(hints or {}), **availability_hints},
    )


def assign_validator(keys: str, validator: Validator) -> dict[str, Validator]:
    """Return a dict that maps each of the whitespace-separated `keys` to `validator`."""
    return dict.fromkeys(keys.split(), validator)


def fill_defaults(**defaults: object) -> Validator:
    """Return a validator that sets each absent, null or empty-string field of a block to its built-in default."""

    def apply_defaults(block: Value, collector: ProblemCollector) -> Value:
        """Return `block` with `defaults` applied to the keys that are missing, null or an empty string."""
        default_fields = {
            key: make_built_in_value(data) for key, data in defaults.items() if block.get(key).data in (None, "")
        }
        return with_fields(block, default_fields)

    return apply_defaults


def with_fields(block: Value, fields: Fields) -> Value:
    """Return a copy of `block` with `fields` added or replaced."""
    return block.with_data(block.fields | fields)


def rename_field(block: Value, old_key: str, new_key: str) -> Value:
    """Return `block` with `old_key` renamed to `new_key`, preserving the field order."""
    return block.with_data({new_key if key == old_key else key: field for key, field in block.fields.items()})


def remove_fields(block: Value, *keys: str) -> Value:
    """Return a copy of `block` without `keys`."""
    return block.with_data({key: field for key, field in block.fields.items() if key not in keys})


def dispatch_by_type(expected: str, **validators_by_type: Validator) -> Validator:
    """Return a validator that delegates by the name of the data's Python type, such as `str` or `dict`.

    For any other type, it reports that the value must be `expected`, a phrase such as "a string or a map".
    """

    def validate_by_type(value: Value, collector: ProblemCollector) -> Value:
        validator = validators_by_type.get(type(value.data).__name__)
        return validator(value, collector) if validator else report_wrong_type(value, collector, expected)

    return validate_by_type


def reject_value(rule: str, hint: str = "") -> Validator:
    """Return a validator that reports any value as violating `rule`."""
    return validators.require_predicate(lambda value: False, rule, hint)


def filter_non_empty(fields: Fields) -> Fields:
    """Return the `fields` whose data is truthy."""
    return {key: value for key, value in fields.items() if value.data}


def is_scalar(value: Value) -> bool:
    """Return whether `value` is a string, a number or a boolean. Null is not a scalar."""
    return isinstance(value.data, str | int | float)


def validate_integer(value: Value, collector: ProblemCollector) -> Value:
    """Accept an integer, or a finite float, which Dagu truncates."""
    if type(value.data) is int:
        return value
    if type(value.data) is float and math.isfinite(value.data):
        return value.with_data(int(value.data))
    return validators.report_non_number(value, collector)


def validate_strict_integer(value: Value, collector: ProblemCollector) -> Value:
    """Accept only an integer: no boolean, float or numeric string."""
    return value if type(value.data) is int else validators.report_non_number(value, collector)


def validate_number(value: Value, collector: ProblemCollector) -> Value:
    """Accept an integer or a float, but not a boolean."""
    return value if type(value.data) in (int, float) else validators.report_non_number(value, collector, "a number")


def coerce_digits_to_integer(value: Value) -> Value:
    """Convert a string of up to 18 digits, optionally signed, to an integer. Return any other value unchanged."""
    return value.with_data(int(value.text)) if _INTEGER_PATTERN.fullmatch(value.text.strip()) else value


def validate_trimmed_text(value: Value, collector: ProblemCollector) -> Value:
    """Require a string, and return it without leading and trailing whitespace."""
    return value.strip_text() if isinstance(value.data, str) else validate_text(value, collector)


def normalize_lowercase_text(value: Value, collector: ProblemCollector) -> Value:
    """Require a string, and return it trimmed and in lowercase."""
    value = validate_trimmed_text(value, collector)
    lowercase_text = value.text.lower()
    return value if value.text == lowercase_text else value.with_data(lowercase_text)


def require_keyword(*choices: str, blank_default: str | None = None) -> Validator:
    """Return a validator that accepts one of `choices` in any case. A blank string becomes `blank_default`, if set."""

    def apply_blank_default(value: Value, collector: ProblemCollector) -> Value:
        return value.with_data(blank_default) if blank_default and not value.data else value

    return compose_validators(normalize_lowercase_text, apply_blank_default, validators.require_one_of(choices))


def as_text(value: Value, collector: ProblemCollector | None = None) -> Value:
    """Convert any `value` to a string in Go's format. `collector` is unused: it makes this a `Validator`."""
    return value if isinstance(value.data, str) else value.with_data(to_go_text(value.to_python()))


def as_value_text(value: Value, profile: Profile) -> Value:
    """Convert `value` to the string that `profile` holds for it in `env`, `params` and labels."""
    if profile.has_plain_value_text and (value.data is None or type(value.data) is float):
        return value.with_data(to_plain_text(value.data))
    return as_text(value)


def coerce_scalar_to_text(value: Value, collector: ProblemCollector) -> Value:
    """Convert a scalar to a string. Report null, a list or a map."""
    return as_text(value) if is_scalar(value) else report_wrong_type(value, collector, "a string or a number")


def as_list(value: Value, collector: ProblemCollector | None = None) -> Value:
    """Wrap `value` in a list unless it is one. `collector` is unused: it makes this a `Validator`."""
    return value if isinstance(value.data, list) else value.with_data([value.derive_child(value.data)])


def require_item_or_list(item_validator: Validator) -> Validator:
    """Return a validator that normalizes a single item to a list, and applies `item_validator` to each item."""
    return compose_validators(as_list, require_list_of(item_validator))


def sort_fields(block: Value) -> list[tuple[str, Value]]:
    """Return the fields of `block` sorted by key in Go's order, which is bytewise."""
    return sorted(block.fields.items(), key=lambda entry: entry[0])


def extract_token(value: Value, offsets: tuple[int, int], collector: ProblemCollector, *, is_quoted: bool) -> Value:
    """Return the substring of `value` between `offsets`, without overrides, and charge it to the budget.

    If `is_quoted`, exclude the first and the last character.
    """
    collector.budget.consume(limits.WORDS)
    collector.budget.consume(limits.EFFECTIVE_VALUES, len(value.fragments))
    start, end = offsets
    if is_quoted:
        start, end = start + 1, end - 1
    return value.slice_text(start, end)._replace(overrides=())


def split_shell_words(value: Value, collector: ProblemCollector) -> list[Value]:
    """Split a string at whitespace outside quotes. Only quotes that enclose an entire word are removed."""
    return [
        extract_token(value, match.span(), collector, is_quoted=bool(_QUOTED_WORD_PATTERN.fullmatch(match[0])))
        for match in _SHELL_WORD_PATTERN.finditer(value.text)
    ]


def check_unique_names(plural_noun: str, names: list[Value], collector: ProblemCollector) -> None:
    """Report each repeated non-empty string in `names`. `plural_noun` is what they name, such as "secrets"."""
    first_occurrences: dict[str, Value] = {}
    for name in names:
        if not name.text:
            continue
        first = first_occurrences.setdefault(name.text, name)
        if first is name:
            continue
        message = f"Two {plural_noun} are called {quote_code(name.text)}."
        if first.error_span and first.error_span != name.error_span:
            message += f" It is first used at {first.error_span}."
        collector.add_error("duplicate-name", name, message, "Rename one.")


def require_unique_names(plural_noun: str) -> Validator:
    """Return a validator that applies `check_unique_names` to the `name` fields of a list of blocks."""

    def validate_names(blocks: Value, collector: ProblemCollector) -> Value:
        check_unique_names(plural_noun, [block.get("name") for block in blocks.items], collector)
        return blocks

    return validate_names


def check_identifier_keys(block: Value, collector: ProblemCollector) -> Value:
    """Report each key of the map `block` that is not an identifier."""
    for key, value in block.fields.items():
        validate_identifier(value.with_data(key), collector)
    return block


def check_exclusive_keys(
    fields: Fields, key: str, conflicting_keys: Collection[str], collector: ProblemCollector, hint: str = ""
) -> None:
    """If `fields` has `key`, report each of `conflicting_keys` that it also has."""
    if key not in fields:
        return
    for conflicting_key in conflicting_keys:
        if conflicting_key in fields:
            field = fields[conflicting_key]
            message = f"{format_subject(field)} cannot be used together with {format_subject(fields[key])}."
            collector.add_error("conflict", field, message, hint or "Remove one of them.")


def _validate_nullable_string(value: Value, collector: ProblemCollector) -> Value:
    """Require a string, converting null to the empty string."""
    return value.with_data("") if value.data is None else validate_text(value, collector)


def _split_command_line(value: Value, collector: ProblemCollector) -> Value:
    return value.with_data(split_shell_words(value, collector))


validate_string_list = require_list_of(_validate_nullable_string)
validate_any_map = validators.require_map_of(validators.accept_any)
validate_identifier = validators.require_pattern(IDENTIFIER_PATTERN, IDENTIFIER_REQUIREMENT)
validate_concurrency = compose_validators(validate_strict_integer, validators.require_range(1, 1000))
#: Normalizes `shell` to one list: the program, then its arguments.
validate_shell = dispatch_by_type("a string or a list", str=_split_command_line, list=require_list_of(as_text))
validate_log_output = require_keyword("separate", "merged", blank_default=ROOT_BUILT_INS["log_output"].text)


def split_shell_args(fields: Fields) -> None:
    """Reduce the list `fields["shell"]` to its program in place, and prepend its arguments to `shell_args`."""
    if "shell" not in fields or not isinstance(fields["shell"].data, list):
        return
    shell = fields.pop("shell")
    program = shell.items[0] if shell.items else shell.with_data(None)
    if program.data or shell.overrides:
        origin = program.origin._replace(key=shell.origin.key)
        fields["shell"] = Value(program.data, origin, shell.overrides, program.fragments)
    if arguments := shell.items[1:]:
        shell_args = fields.get("shell_args", Value([], shell.origin._replace(key=None)))
        fields["shell_args"] = shell_args.with_data(arguments + shell_args.items)
