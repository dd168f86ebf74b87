"""Renders the `template` of a custom step type: Go template strings, and `{$input: path}` injections."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.validators import format_subject
from daglens.resolver.values import Span, Value, join_fragments

from . import costs
from .go_types import GoTemplateError, TracedValue, build_template_data
from .injection import InputInjection
from .substitution import InputSubstitution

if TYPE_CHECKING:
    from .parsing import ParsedTemplate

_Renderer = Callable[["_RenderContext"], Value]


class Template:
    """The `template` map of one custom type. `has_sprig` enables the functions that Dagu 2.15 added."""

    def __init__(self, template: Value, *, has_sprig: bool) -> None:
        self._template = template
        self._has_sprig = has_sprig
        self._strings_by_text: dict[str, _TemplateString] = {}
        self._renderer = self._build_renderer(template, None)

    def render(self, inputs: Value, collector: ProblemCollector) -> Value:
        """Return the template rendered with `inputs`, and report errors to `collector`.

        A subtree that has nothing to render, or that fails to render, is returned as the same object. Up to
        `costs.FREE_WORK_PER_CALL` units of work are refunded to the budget.
        """
        if self._renderer is None:
            return self._template
        budget = collector.budget
        remaining_before = budget.get_remaining(costs.WORK_LIMIT)
        rendered = self._renderer(_RenderContext(inputs, collector))
        consumed = remaining_before - budget.get_remaining(costs.WORK_LIMIT)
        budget.consume(costs.WORK_LIMIT, -min(consumed, costs.FREE_WORK_PER_CALL))
        return rendered

    def _build_renderer(self, value: Value, key: str | None) -> _Renderer | None:
        """Return a function that renders `value`, or None if `value` is constant. `key` is its key in the parent."""
        if "{{" in value.text:
            string = self._strings_by_text.get(value.text) or _TemplateString(value.text, self._has_sprig)
            self._strings_by_text[value.text] = string
            return lambda context: string.render(value, context)
        if injection := InputInjection.parse(value, key):
            return lambda context: injection.apply(context.inputs, context.collector)
        return self._build_container_renderer(value)

    def _build_container_renderer(self, container: Value) -> _Renderer | None:
        """Return a function that renders the entries of a list or map, or None if no entry needs rendering."""
        entries = container.data.items() if isinstance(container.data, dict) else enumerate(container.items)
        renderers = {}
        for key, entry in entries:
            if renderer := self._build_renderer(entry, key if isinstance(key, str) else None):
                renderers[key] = renderer

        def render_entries(context: _RenderContext) -> Value:
            """Return a copy of `container` in which each entry that has a renderer is rendered with `context`."""
            rendered = container.data.copy()
            for key, renderer in renderers.items():
                rendered[key] = renderer(context)
            return container.with_data(rendered)

        return render_entries if renderers else None


class _RenderContext:
    """The state that all strings share during one `Template.render` call."""

    def __init__(self, inputs: Value, collector: ProblemCollector) -> None:
        self.inputs = inputs
        self.collector = collector
        self._shared_data: TracedValue | None = None

    def get_template_data(self, *, is_mutated: bool) -> TracedValue:
        """Return the initial value of `.`: a private copy if `is_mutated`, since Dagu renders strings in any order."""
        if is_mutated:
            return build_template_data(self.inputs, self.collector.budget)
        if self._shared_data is None:
            self._shared_data = build_template_data(self.inputs, self.collector.budget)
        return self._shared_data


class _TemplateString:
    """One template string. It is parsed when a render first needs that; the syntax tree or the error is cached."""

    def __init__(self, text: str, has_sprig: bool) -> None:
        self._text = text
        self._has_sprig = has_sprig
        self._substitution = InputSubstitution.parse(text)
        self._parse_result: ParsedTemplate | GoTemplateError | None = None

    @cached_property
    def _encoded_text(self) -> bytes:
        return self._text.encode(errors="replace")

    def render(self, value: Value, context: _RenderContext) -> Value:
        """Return the rendered string with the origin of `value`. On an error, report it and return `value`."""
        collector = context.collector
        if self._substitution and (fragments := self._substitution.apply(context.inputs, collector.budget)):
            return join_fragments(fragments, value.origin)
        if self._parse_result is None:
            self._parse_result = self._parse_text(collector)
        if isinstance(self._parse_result, GoTemplateError):
            self._report_error(value, self._parse_result, collector)
            return value
        try:
            data = context.get_template_data(is_mutated=self._parse_result.has_map_mutation)
            return join_fragments(self._parse_result.execute(data, collector), value.origin)
        except GoTemplateError as error:
            self._report_error(value, error, collector)
            return value

    def _parse_text(self, collector: ProblemCollector) -> ParsedTemplate | GoTemplateError:
        """Return the parsed template, or return the `GoTemplateError` instead of raising it."""
        # `parsing` imports gotpl, which takes longer than resolving a small file.
        from .parsing import parse_template_string

        try:
            return parse_template_string(self._text, collector, has_sprig=self._has_sprig)
        except GoTemplateError as error:
            return error.with_traceback(None)

    def _report_error(self, value: Value, error: GoTemplateError, collector: ProblemCollector) -> None:
        """Consume budget and report `error` on its line of `value`, or on `value` if the line is unknown."""
        scan_cost = len(self._text) // costs.SCANNED_CHARACTERS_PER_UNIT
        collector.budget.consume(costs.WORK_LIMIT, costs.OPERATION_COST + scan_cost)
        span = value.error_span
        if error.position is not None and error.position < len(self._encoded_text):
            span = _find_line_span(value, self._encoded_text.count(b"\n", 0, error.position))
        message = f"{format_subject(value)} cannot be rendered: {error.reason}."
        collector.add_error("template", span, message, error.hint)


def _find_line_span(value: Value, line_index: int) -> Span | None:
    """Return the span of the 0-based line `line_index` if `value` is a block scalar, and else its `error_span`."""
    span = value.error_span
    if span is None or span is not value.origin.span:
        return span
    # A span does not record the scalar style. A block scalar ends at the start of a later line or, at the end of the
    # file, on its own last line.
    line_count = value.text.count("\n") + 1
    ends_on_last_line = line_count > 1 and span.end_line - span.value_line == line_count
    if span.end_column == 1 or ends_on_last_line:
        return Span.from_position(span.file, span.value_line + 1 + line_index, span.column)
    return span
