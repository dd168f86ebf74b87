"""Finds a variable or parameter that YAML parses as a number, a boolean or null, and Dagu formats differently."""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from daglens.analysis.lint.context import LintContext, LintResults, ValueResults
from daglens.analysis.lint.finding import LintMessage, build_warning
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.problems import quote_code
from daglens.resolver.project import Project
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.values import Span, Value

_CHECKED_KEYS = ("env", "params", "container")
#: Matches `NAME=value` and captures the value, if it is Go's format of a number, a boolean or nil.
_FORMATTED_ASSIGNMENT = compile_lazy_pattern(r"[^=]*+=(-?\d[\d.e+-]*+|true|false|<nil>|[+-]Inf|NaN)")
#: Matches a plain YAML scalar that may not be a string, and captures it without its anchor.
_PLAIN_SCALAR = compile_lazy_pattern(r"(?:&\S++ *+)?([-+.\d][\w.+-]*+|(?i:true|false|null)|~|)")
_NON_STRING_TYPES = ("integer", "number", "boolean")


class _Conversion(NamedTuple):
    """A scalar as it is written in the file, and as Dagu passes it to the step."""

    source_text: str
    passed_text: str


def _check_workflows(context: LintContext) -> LintResults:
    get_typed_default_spans = cache(partial(_find_typed_default_spans, context.project))

    @cache  # Many steps inherit the same entry.
    def find_conversion(assignment: str, span: Span) -> _Conversion | None:
        """Return the conversion of `assignment`, or `None` if there is none or `span` is a typed default."""
        conversion = _find_conversion(context, assignment, span)
        if conversion and span not in get_typed_default_spans(span.file):
            return conversion
        return None

    def check_value(key: str, value: Value) -> ValueResults:
        """Yield a finding for each converted entry of `value` whose origin has a span and no note."""
        for assignment, entry in _iter_assignments(key, value):
            if not entry.origin.span or entry.origin.note:
                continue
            if conversion := find_conversion(assignment, entry.origin.span):
                yield _build_message(context, entry, conversion), entry

    yield from context.check_root_values(context.workflows, _CHECKED_KEYS, check_value)
    yield from context.check_step_values(context.workflows, _CHECKED_KEYS, check_value)


def _iter_assignments(key: str, value: Value) -> Iterator[tuple[str, Value]]:
    """Yield each `NAME=value` string in `value`, with the node that it was written as. `NAME` may be empty."""
    if value.fragments:
        for fragment in value.fragments:
            for input_value in fragment.inputs:
                if input_value.origin.key:
                    yield f"={input_value.text}", input_value
        return
    entries = value.get("env") if key == "container" else value
    for entry in entries.items:
        yield entry.data, entry


def _find_conversion(context: LintContext, assignment: str, span: Span) -> _Conversion | None:
    """Return the conversion if the value in `assignment` differs from the plain scalar at `span`."""
    passed_match = _FORMATTED_ASSIGNMENT.fullmatch(assignment)
    if not passed_match:
        return None
    source_match = _PLAIN_SCALAR.fullmatch(context.get_source_text(span))
    if not source_match or source_match[1] == passed_match[1]:
        return None
    return _Conversion(source_match[1], passed_match[1])


def _find_typed_default_spans(project: Project, file: str) -> set[Span | None]:
    """Return the spans of the parameter defaults in `file` whose declared type makes the conversion intentional."""
    spans = set()
    for document in project.sources[file].documents:
        for node in document.get("params").walk():
            if node.get("type").text in _NON_STRING_TYPES:
                spans.add(node.get("default").origin.span)
    return spans


def _build_message(context: LintContext, entry: Value, conversion: _Conversion) -> LintMessage:
    """Return the warning for the `conversion` of `entry`, omitting the value of a secret."""
    name = quote_code(entry.origin.key)
    if conversion.passed_text == "<nil>":
        return build_warning(
            f"{name} has no value, so Dagu passes the string `<nil>`.", 'Write `""` for an empty value.'
        )
    if context.is_secret(entry):
        text = f"{name} is parsed as a number, so Dagu passes a different string."
        return build_warning(text, "Put it in quotes.")
    source_code = quote_code(conversion.source_text)
    passed_code = quote_code(conversion.passed_text)
    fixed_code = quote_code(f'"{conversion.source_text}"')
    return build_warning(f"{name} is written as {source_code}, but Dagu passes {passed_code}.", f"Write {fixed_code}.")


RULE = LintRule("retyped-value", "An unquoted variable whose value changes, such as `1.10`", _check_workflows)
