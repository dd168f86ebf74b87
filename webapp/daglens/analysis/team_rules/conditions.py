"""Judges one effective value by the conditions of one rule."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from daglens.resolver.durations import format_worst_case
from daglens.resolver.field_catalog import FieldCatalog, FieldPath
from daglens.resolver.problems import format_list, quote_code
from daglens.resolver.regex import compile_re2_search
from daglens.resolver.secrets import MASK, Secrets
from daglens.resolver.text_format import format_inline, format_scalar
from daglens.resolver.values import ABSENT, Layer, Span, Value

from .model import Scalar, TeamRule

_NUMBER_PATTERN = re.compile(r"\s*[+-]?[0-9]{1,18}(?:\.[0-9]+)?\s*")
_MAX_LISTED_VALUES = 8


class Violation(NamedTuple):
    """A broken condition. `span` is the deciding line, or None if no file sets the field.

    `description` is a masked sentence, in which `SUBJECT` stands for the step or the workflow. `is_masked` is true if
    the judged value has a masked part.
    """

    span: Span | None
    description: str
    is_masked: bool = False


SUBJECT = "\0"


class _Match(NamedTuple):
    """A `node` at a rule's field. For a `NAME=value` entry, the field's own value starts at the offset `start`."""

    node: Value
    start: int = 0

    @property
    def value(self) -> Value:
        return self.node.with_data(self.node.text[self.start :]) if self.start else self.node


def find_violations(
    rule: TeamRule, catalog: FieldCatalog, values: Sequence[Value], secrets: Secrets
) -> list[Violation]:
    """Return how `values`, those of the first key of the rule's field, break `rule`. `secrets` masks descriptions."""
    matches = list(_iter_matches(_merge_lists(values), rule.field[1:]))
    set_matches = [match for match in matches if _is_set(catalog, rule.field, match)]
    if rule.is_required and not set_matches:
        return [_describe_absence(rule, matches)]
    if rule.is_forbidden and rule.pattern is None:
        description = f"{quote_code(rule.field_name)} must not be set."
        return [Violation(match.node.origin.span, description) for match in set_matches]
    violations = []
    for match in matches:
        for item in _list_items(match):
            if reason := _find_broken_condition(rule, item.value):
                text = format_inline(secrets.mask(item.node._replace(overrides=())), 200 + item.start)[item.start :]
                verb = "has" if isinstance(match.node.data, list) else "is"
                description = f"{quote_code(rule.field_name)} {verb} {quote_code(text)}, {reason}."
                violations.append(Violation(item.node.origin.span, description, MASK in item.node.text))
    return violations


def find_duration_violation(rule: TeamRule, seconds: float, span: Span | None) -> Violation | None:
    """Return how a worst case of `seconds`, which is decided at `span`, breaks `rule`, or None if it does not."""
    if seconds == math.inf and (rule.is_required or rule.maximum is not None):
        reason = "" if rule.maximum is None else f", and the maximum is {format_worst_case(rule.maximum)}"
    elif broken_condition := _find_broken_condition(rule, ABSENT.with_data(seconds)):
        reason = f", {broken_condition}"
    else:
        return None
    return Violation(span, f"The worst-case duration is {format_worst_case(seconds)}{reason}.")


def _merge_lists(values: Sequence[Value]) -> list[Value]:
    """Return `values`. Several lists become one, without the `NAME=value` entries that later ones shadow."""
    values = [value for value in values if value is not ABSENT]
    if len(values) < 2 or not all(isinstance(value.data, list) for value in values):
        return values
    items_by_name = {item.text.partition("=")[0]: item for value in values for item in value.items}
    return [values[-1].with_data(list(items_by_name.values()))]


def _iter_matches(values: Iterable[Value], keys: FieldPath) -> Iterator[_Match]:
    """Yield the nodes at `keys` below `values`, or the null that clears them. A key of a list applies to its items."""
    for value in values:
        if not keys or value.data is None:
            yield _Match(value)
        elif isinstance(value.data, list):
            name = ".".join(keys)
            entries = [item for item in value.items if item.text.partition("=")[0] == name]
            if entries:
                yield _Match(entries[-1], len(name) + 1 if "=" in entries[-1].text else 0)
            yield from _iter_matches((item for item in value.items if item.fields), keys)
        else:
            for length in range(1, len(keys) + 1):  # A key can contain dots.
                if child := value.fields.get(".".join(keys[:length])):
                    yield from _iter_matches([child], keys[length:])


def _is_set(catalog: FieldCatalog, field: FieldPath, match: _Match) -> bool:
    return match.node.origin.layer is not Layer.BUILT_IN and not catalog.is_absent(field, match.value)


def _describe_absence(rule: TeamRule, matches: list[_Match]) -> Violation:
    """Return the violation of `required`. It stands at the first of `matches` that a file sets to no effect."""
    field_name = quote_code(rule.field_name)
    for match in matches:
        is_built_in = match.node.origin.layer is Layer.BUILT_IN
        for node in [override.value for override in match.node.overrides[:1]] if is_built_in else [match.node]:
            if node.origin.span:
                return Violation(node.origin.span, f"{field_name} is required, and this value counts as not set.")
    return Violation(None, f"{SUBJECT} has no {field_name}.")


def _list_items(match: _Match) -> list[_Match]:
    """Return the values of `match` that conditions apply to: the items of a list, and nothing for a null."""
    items = [_Match(item) for item in match.node.items] if isinstance(match.node.data, list) else [match]
    return [item for item in items if item.node.data is not None]


def _find_broken_condition(rule: TeamRule, value: Value) -> str | None:
    """Return a clause that says which condition of `rule` the non-null `value` breaks, or None."""
    number = _parse_number(value)
    if number is not None and rule.maximum is not None and number > rule.maximum:
        return f"above the maximum of {rule.format_bound(rule.maximum)}"
    if number is not None and rule.minimum is not None and number < rule.minimum:
        return f"below the minimum of {rule.format_bound(rule.minimum)}"
    if not (rule.allowed_values or rule.forbidden_values or rule.pattern):
        return None
    text = format_inline(value, 10_000) if isinstance(value.data, list | dict) else format_scalar(value)
    if text in _format_scalars(rule.forbidden_values):
        return "which is forbidden"
    allowed_texts = _format_scalars(rule.allowed_values)
    if allowed_texts and text not in allowed_texts:
        is_short = len(allowed_texts) <= _MAX_LISTED_VALUES
        return f"but must be {format_list(allowed_texts) if is_short else 'one of the values that the rule lists'}"
    search = compile_re2_search(rule.pattern) if rule.pattern else None
    if search and bool(search(text.encode(errors="replace").decode())) == rule.is_forbidden:
        return f"which must {'not ' if rule.is_forbidden else ''}match {quote_code(rule.pattern)}"
    return None


def _parse_number(value: Value) -> float | None:
    """Return the number in `value`, or None if it has none, as when it is known only at run time."""
    if type(value.data) in (int, float):
        number: float = value.data
        return number
    return float(value.text) if _NUMBER_PATTERN.fullmatch(value.text) else None


def _format_scalars(scalars: Iterable[Scalar]) -> list[str]:
    return [format_scalar(ABSENT.with_data(scalar)) for scalar in scalars]
