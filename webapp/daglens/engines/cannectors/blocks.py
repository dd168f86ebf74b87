"""Schemas for blocks (maps with a fixed set of keys): allowed keys, required keys and built-in defaults."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from daglens.resolver.problems import ProblemCollector, format_list, quote_code
from daglens.resolver.validators import Validator, format_subject, report_missing_key, report_unknown_key
from daglens.resolver.values import Fields, Value, make_built_in_value

from .scalars import convert_timestamps_to_text
from .validators import validate_map

#: A check that involves several keys of one block.
BlockRule = Callable[[Value, ProblemCollector], None]


class KeySpec(NamedTuple):
    """The schema of one key.

    `default_factory` is called with the block when the key is omitted. It returns the default, or None for no default.
    """

    validator: Validator
    is_required: bool = False
    default_factory: Callable[[Value], Value | None] | None = None


def require_key(validator: Validator) -> KeySpec:
    """Return the spec of a required key."""
    return KeySpec(validator, is_required=True)


def with_default(validator: Validator, data: Any, when: tuple[str, Collection[str]] | None = None) -> KeySpec:
    """Return the spec of a key whose built-in default is `data`.

    With `when=(key, choices)`, the default applies only if the sibling `key` is one of `choices`.
    """
    default = make_built_in_value(data)

    def get_default(block: Value) -> Value | None:
        if when is None:
            return default
        sibling_key, choices = when
        return default if block.get(sibling_key).text in choices else None

    return KeySpec(validator, default_factory=get_default)


def with_default_from_key(validator: Validator, sibling_key: str) -> KeySpec:
    """Return the spec of a key that defaults to the value of `sibling_key`, if that is a string or an integer."""

    def build_default(block: Value) -> Value | None:
        data = block.get(sibling_key).data
        if type(data) not in (str, int):
            return None
        return make_built_in_value(data, f"The same as {quote_code(sibling_key)}.")

    return KeySpec(validator, default_factory=build_default)


class BlockSchema:
    """A `Validator` for a block. A bare validator in `keys` declares an optional key with no default.

    `title` names the block in messages, as a noun phrase such as "a transform". Without it, the block's key is used.
    """

    def __init__(self, keys: Mapping[str, KeySpec | Validator], *rules: BlockRule, title: str = "") -> None:
        self.keys = {key: spec if isinstance(spec, KeySpec) else KeySpec(spec) for key, spec in keys.items()}
        self.rules = rules
        self.title = title

    @classmethod
    def combine(cls, *schemas: BlockSchema, title: str) -> BlockSchema:
        """Return a schema with the keys and rules of all `schemas`. For a duplicate key, the last spec is used."""
        keys = {key: spec for schema in schemas for key, spec in schema.keys.items()}
        rules = [rule for schema in schemas for rule in schema.rules]
        return cls(keys, *rules, title=title)

    def __call__(self, value: Value, collector: ProblemCollector) -> Value:
        """Validate `value` and return it with unknown keys removed and defaults added. Rules see no defaults."""
        if not isinstance(value.data, dict):
            return validate_map(value, collector)
        fields: Fields = {}
        for key, child in value.data.items():
            if spec := self.keys.get(key):
                fields[key] = spec.validator(child, collector)
            else:
                report_unknown_key(key, child, collector, self.title or format_subject(value), self.keys)
        block = value.with_data(fields)
        for rule in self.rules:
            rule(block, collector)
        return value.with_data(fields | self._resolve_omitted_keys(block, collector))

    def _resolve_omitted_keys(self, block: Value, collector: ProblemCollector) -> Fields:
        """Return the defaults of the keys that `block` omits, and report each omitted key that is required."""
        defaults: Fields = {}
        for key, spec in self.keys.items():
            if key in block.data:
                continue
            if spec.is_required:
                report_missing_key(key, block, collector, self.title[:1].upper() + self.title[1:])
            elif spec.default_factory:
                default = spec.default_factory(block)
                if default is not None:
                    defaults[key] = default
        return defaults


def require_keys(*keys: str, when: tuple[str, str]) -> BlockRule:
    """Return a rule that requires all of `keys` if the block matches `when`, a (key, value) pair."""
    condition_key, condition_value = when

    def check_block(block: Value, collector: ProblemCollector) -> None:
        if block.get(condition_key).text != condition_value:
            return
        for key in keys:
            if key not in block.data:
                condition = f"{quote_code(condition_key)} is {quote_code(condition_value)}"
                message = f"{quote_code(key)} is required when {condition}."
                collector.add_error("missing-key", block, message, f"Add {quote_code(key)}.")

    return check_block


def require_at_least_one_key(*keys: str) -> BlockRule:
    """Return a rule that requires one or more of `keys`."""

    def check_block(block: Value, collector: ProblemCollector) -> None:
        if not any(key in block.data for key in keys):
            message = f"{format_subject(block)} needs {format_list(keys)}."
            collector.add_error("missing-key", block, message, "Add one of them.")

    return check_block


def require_exactly_one_key(*keys: str) -> BlockRule:
    """Return a rule that requires one of `keys`, and reports each one after the first as a conflict."""
    check_at_least_one = require_at_least_one_key(*keys)

    def check_block(block: Value, collector: ProblemCollector) -> None:
        check_at_least_one(block, collector)
        values = [value for key, value in block.data.items() if key in keys]
        for extra_value in values[1:]:
            message = f"{format_list(keys, 'and')} cannot be used together."
            collector.add_error("conflict", extra_value, message, "Remove one of them.")

    return check_block


def partition_settings(raw: Value, validated: Value, excluded_keys: Collection[str]) -> tuple[Fields, Fields]:
    """Return the settings of `validated`, and the unknown keys that validation removed from `raw`, by dotted path.

    Both results omit the top-level `excluded_keys` and hold timestamps as strings.
    """
    settings = {
        key: convert_timestamps_to_text(value) for key, value in validated.fields.items() if key not in excluded_keys
    }
    raw_settings = raw.with_data({key: value for key, value in raw.fields.items() if key not in excluded_keys})
    removed = _iter_removed_keys(raw_settings, validated, "")
    return settings, {path: convert_timestamps_to_text(value) for path, value in removed}


def _iter_removed_keys(raw: Value, validated: Value, prefix: str) -> Iterator[tuple[str, Value]]:
    """Yield the dotted path and the value of each key, at any depth, that is in `raw` but not in `validated`."""
    for index, (raw_item, validated_item) in enumerate(zip(raw.items, validated.items, strict=True)):
        if raw_item is not validated_item:
            yield from _iter_removed_keys(raw_item, validated_item, f"{prefix}{index}.")
    for key, raw_child in raw.fields.items():
        if key not in validated.data:
            yield prefix + key, raw_child
        elif raw_child is not validated.data[key]:
            yield from _iter_removed_keys(raw_child, validated.data[key], f"{prefix}{key}.")
