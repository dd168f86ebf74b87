"""Formats schema violations as user messages. An input's value is never quoted, because it may be a secret."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from daglens.resolver.problems import ProblemCollector, format_list, quote_code
from daglens.resolver.secrets.names import is_secret_name
from daglens.resolver.validators import format_data_type
from daglens.resolver.values import Span, Value

from ..go_format import to_go_json, to_go_text
from .expressions import contains_expression
from .nodes import DEFAULT_NOTE, FALSE_SCHEMA_KEYWORD

if TYPE_CHECKING:
    from jsonschema import ValidationError

#: The keys and indexes that lead from the validated value to a nested one.
_Path = Sequence[str | int]

#: The maximum number of missing properties, or of allowed values, that is listed for one violation.
_MAX_LISTED_ITEMS = 8
_MAX_EXPLAINED_BRANCHES = 3

_TYPE_DESCRIPTIONS = {
    "string": "a string",
    "integer": "an integer",
    "number": "a number",
    "boolean": "a boolean",
    "array": "a list",
    "object": "a map",
    "null": "null",
}

#: Keyword -> the predicate of its message, where `{}` is the keyword's value.
_CONSTRAINT_PREDICATES = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be greater than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have a length of at least {}",
    "maxLength": "must have a length of at most {}",
    "minItems": "must have {} or more items",
    "maxItems": "must have {} or fewer items",
    "minProperties": "must have {} or more keys",
    "maxProperties": "must have {} or fewer keys",
    "pattern": "must match the pattern {}",
    "uniqueItems": "must not contain duplicate items",
    "contains": "must contain an item that matches the schema's `contains`",
    "minContains": "must contain {} or more items that match the schema's `contains`",
    "maxContains": "must contain {} or fewer items that match the schema's `contains`",
    "propertyNames": "has a name that the schema's `propertyNames` does not allow",
    "not": "is rejected by the schema's `not`",
}


class _Explanation(NamedTuple):
    """One error in the value at `path`. `predicate` completes a sentence whose subject is that value."""

    path: _Path
    predicate: str
    hint: str = ""


def describe_input_violations(
    violations: list[ValidationError], inputs: Value, collector: ProblemCollector, owner_name: str
) -> list[tuple[Span | None, str, str]]:
    """Return the span, message and hint of each distinct problem in the `inputs` of `owner_name`.

    A problem in a value that comes from the schema's defaults is located at `inputs`, not in the schema.
    """
    problems = []
    for violation in violations:
        value = _get_value_at(inputs, violation.absolute_path)
        is_default = value is not inputs and value.origin.note == DEFAULT_NOTE
        span = value.error_span
        if is_default or span is None:
            span = inputs.error_span
        for explanation in _explain_violation(violation, inputs, collector):
            subject = f"The input {_format_path(explanation.path)}" if explanation.path else "The input"
            hint = explanation.hint
            if is_default:
                hint += f" The step omits {_format_path(violation.absolute_path)}, so the schema's defaults supply it."
            problems.append((span, f"{subject} of {owner_name} {explanation.predicate}.", hint.strip()))
    return list(dict.fromkeys(problems))


def describe_default_violation(
    violation: ValidationError, default: Value, collector: ProblemCollector, subject: str
) -> tuple[str, str]:
    """Return the message and hint for a `default` that violates its own schema. The message starts with `subject`."""
    explanation = next(_explain_violation(violation, default, collector))
    if explanation.path:
        subject = f"{subject} does not match its schema: {_format_path(explanation.path)}"
    hint = explanation.hint or "Dagu validates every default, even one that is never used."
    return f"{subject} {explanation.predicate}.", hint


def _get_value_at(value: Value, path: _Path) -> Value:
    for key in path:
        value = value.data[key]
    return value


def _format_path(path: _Path) -> str:
    return quote_code(".".join(map(str, path)))


def _explain_violation(violation: Any, root: Value, collector: ProblemCollector) -> Iterator[_Explanation]:
    """Yield at least one explanation of `violation`, which was found by validating `root`.

    jsonschema stores the violated keyword in `violation.validator`, and the keyword's value in `validator_value`.
    """
    path = list(violation.absolute_path)
    value = _get_value_at(root, path)
    if violation.validator in ("required", "dependentRequired"):
        yield from islice(_explain_missing_properties(violation, value, collector), _MAX_LISTED_ITEMS)
        return
    explain = _EXPLAINERS.get(violation.validator, _explain_constraint)
    predicate, hint = explain(violation, value, root, collector)
    yield _Explanation(path, predicate, hint)


def _explain_missing_properties(violation: Any, value: Value, collector: ProblemCollector) -> Iterator[_Explanation]:
    """Yield one explanation per property that `required` or `dependentRequired` demands and the map `value` lacks."""
    properties = violation.schema.get("properties", {})
    # `required` is unconditional, so it has no triggering property.
    names_by_trigger = (
        {None: violation.validator_value} if violation.validator == "required" else violation.validator_value
    )
    for trigger, names in names_by_trigger.items():
        if trigger is not None and trigger not in value.data:
            continue
        for name in names:
            if name in value.data:
                continue
            hint = "Add it."
            if trigger is None and "default" in properties.get(name, ()):
                hint = "Add it, or remove it from `required`: the default of a required property is never applied."
            elif collector.suggest(name, (key for key in value.data if key not in properties)):
                hint = "Add it. One of the passed keys looks like a misspelling of it."
            predicate = "is missing" if trigger is None else f"is missing, and {quote_code(trigger)} requires it"
            yield _Explanation([*violation.absolute_path, name], predicate, hint)


def _explain_constraint(violation: Any, value: Value, root: Value, collector: ProblemCollector) -> tuple[str, str]:
    """Explain a violation of one of the keywords in `_CONSTRAINT_PREDICATES`."""
    predicate = _CONSTRAINT_PREDICATES[violation.validator]
    if "{}" in predicate:
        constraint = violation.validator_value
        predicate = predicate.format(quote_code(constraint) if isinstance(constraint, str) else to_go_json(constraint))
    is_placeholder = bool(value.text) and violation.instance != value.text
    if violation.validator in ("pattern", "multipleOf") and is_placeholder:
        return predicate, f"Dagu validates a run-time expression as if it were {quote_code(violation.instance)}."
    return predicate, ""


def _explain_type(violation: Any, value: Value, root: Value, collector: ProblemCollector) -> tuple[str, str]:
    """Explain a violation of `type`. If none of the type names is valid, the error is in the schema."""
    type_names = violation.validator_value
    descriptions = [_TYPE_DESCRIPTIONS[name] for name in dict.fromkeys(type_names) if name in _TYPE_DESCRIPTIONS]
    if not descriptions:
        fallback_hint = f"In the schema, use {format_list(_TYPE_DESCRIPTIONS)}; the last one needs quotes."
        hint = collector.suggest(type_names[0] if type_names else "", _TYPE_DESCRIPTIONS, fallback_hint)
        return "accepts no value: its `type` is not a JSON Schema type", hint
    predicate = f"must be {' or '.join(descriptions)}, but it is {format_data_type(value)}"
    return predicate, _choose_type_hint(type_names, value)


def _choose_type_hint(expected_types: list[str], value: Value) -> str:
    """Return a hint for the most likely reason why `value` has none of `expected_types`, or an empty string."""
    if value.origin.key == "env" and isinstance(value.data, list) and "object" in expected_types:
        return "Dagu 2.15 converts every map under a key named `env` to a list. Rename the input."
    if contains_expression(value.text):
        return "Only Dagu 2.15 accepts a run-time expression as an input, and only as an entire scalar value."
    if "string" in expected_types and type(value.data) in (int, float, bool):
        return "Put it in quotes."
    if value.fragments and "string" not in expected_types:
        return "A rendered template is always a string. Use `{$input: name}` to keep the type."
    if isinstance(value.data, str) and not {"integer", "number", "boolean"}.isdisjoint(expected_types):
        return "Dagu does not convert types: write it without quotes."
    if value.data is None:
        return "Set a value, or remove the key. The default does not apply to a null value."
    return "Put square brackets around it." if "array" in expected_types else ""


def _explain_enum(violation: Any, value: Value, root: Value, collector: ProblemCollector) -> tuple[str, str]:
    """Explain a violation of `enum` or `const`. The allowed values of a secret input are not revealed."""
    choices = violation.validator_value.values
    choice_types = violation.validator_value.types
    predicate = f"is not allowed by the schema's {quote_code(violation.validator)}"
    if any(is_secret_name(str(key)) for key in violation.absolute_path):
        return predicate, ""
    if 0 < len(choices) <= _MAX_LISTED_ITEMS and choice_types.isdisjoint(("array", "object")):
        predicate = f"must be {format_list(['null' if choice is None else to_go_text(choice) for choice in choices])}"
    if contains_expression(value.text):
        return predicate, _choose_type_hint([], value)
    if not isinstance(value.data, str):
        return predicate, _choose_type_hint(list(choice_types), value)
    return predicate, collector.suggest(value.data, (choice for choice in choices if isinstance(choice, str)))


def _explain_false_schema(violation: Any, value: Value, root: Value, collector: ProblemCollector) -> tuple[str, str]:
    """Explain a value that meets the schema `false`, usually through `additionalProperties: false`."""
    key = violation.absolute_path[-1] if violation.absolute_path else None
    properties = violation.schema.parent.get("properties", {})
    if not isinstance(key, str) or key in properties:
        return "is not allowed by the schema", "Remove it."
    return "is not declared in the schema", collector.suggest(key, properties, "Remove it, or declare it.")


def _explain_alternatives(violation: Any, value: Value, root: Value, collector: ProblemCollector) -> tuple[str, str]:
    """Explain a violation of `anyOf` or `oneOf`. `violation.context` holds the first violation of each branch."""
    keyword = quote_code(violation.validator)
    if not violation.context and violation.validator_value:
        return f"matches more than one alternative of the schema's {keyword}", "It must match exactly one."
    reasons = []
    for branch_violation in violation.context[:_MAX_EXPLAINED_BRANCHES]:
        if branch_violation.validator in ("anyOf", "oneOf"):
            continue
        explanation = next(_explain_violation(branch_violation, root, collector))
        is_nested = len(explanation.path) > len(violation.absolute_path)
        subject = _format_path(explanation.path) if is_nested else "it"
        reasons.append(f"{subject} {explanation.predicate}")
    hint = f"Make it match one of them: {'; or '.join(dict.fromkeys(reasons))}." if reasons else ""
    return f"matches no alternative of the schema's {keyword}", hint


#: Keyword -> a function of the violation, the violating value, the validated root value and the collector, which
#: returns the predicate and the hint.
_EXPLAINERS: dict[str, Callable[[Any, Value, Value, ProblemCollector], tuple[str, str]]] = {
    "type": _explain_type,
    "enum": _explain_enum,
    "const": _explain_enum,
    FALSE_SCHEMA_KEYWORD: _explain_false_schema,
    "anyOf": _explain_alternatives,
    "oneOf": _explain_alternatives,
}
