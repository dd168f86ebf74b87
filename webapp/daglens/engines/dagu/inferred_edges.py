"""The edges that Dagu infers from references to the outputs of other steps."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from daglens.resolver import limits
from daglens.resolver.model import Edge, EdgeReason, Step
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.sources import Source
from daglens.resolver.topology import AncestorIndex
from daglens.resolver.values import Span, Value

from .edges import StepProblemScope
from .evaluated_text import is_escaped, iter_evaluated_texts

_EXPRESSION_PATTERN = compile_lazy_pattern(r"\$\{([^}]++)(\})?")
_OUTPUT_REFERENCE_PATTERN = compile_lazy_pattern(
    r"steps\.(?P<id>[A-Za-z]\w*)\.outputs\.(?P<name>[A-Za-z_]\w*)", re.ASCII
)


def iter_output_references(step: Step) -> Iterator[tuple[re.Match[str], Value]]:
    """Yield each `${steps.ID.outputs.NAME}` in `step` and its body, as a match with `id` and `name`, and its string."""
    if not (step.body or _mentions_outputs(step)):
        return
    for text in iter_evaluated_texts(step, includes_body=True, includes_verbatim=False):
        if ".outputs." in text.value.text:
            for expression in _EXPRESSION_PATTERN.finditer(text.value.text):
                reference = _OUTPUT_REFERENCE_PATTERN.fullmatch(expression[1].strip())
                if reference and expression[2] and not is_escaped(text, expression.start()):
                    yield reference, text.value


def _mentions_outputs(step: Step) -> bool:
    """Return whether a string of `step` may have `.outputs.`. Most steps have none, and need no search."""
    values = list(step.values.values())
    # Hot path, so it avoids `Value.walk`: the loop appends each collection's entries to the list that it iterates over.
    for value in values:
        data = value.data
        data_type = type(data)
        if data_type is list:
            values += data
        elif data_type is dict:
            values += data.values()
        elif data_type is str and ".outputs." in data:
            return True
    return "routes" in step.values  # Its patterns are map keys.


def infer_output_edges(
    steps: list[Step], ancestors: AncestorIndex, sources: Sequence[Source], collector: ProblemCollector
) -> list[Edge]:
    """Return an edge for each reference to a step that is not yet an ancestor, and add it to `ancestors`.

    Also set the `inferred_depends` of `steps`, and report a reference that would close a cycle.
    """
    steps_by_id = {step.values["id"].text: step for step in reversed(steps) if "id" in step.values}
    if not steps_by_id:
        return []
    locator = _ReferenceLocator({source.path: source for source in sources})
    edges = []
    for step in steps:
        entries = {}
        for reference, value in iter_output_references(step):
            producer = steps_by_id.get(reference["id"], step)
            if producer is step or ancestors.is_ancestor(producer, step):
                continue
            span = locator.locate_reference(reference[0], value)
            quoted_reference = quote_code(f"${{{reference[0]}}}")
            if ancestors.is_ancestor(step, producer):
                _report_cycle(step, producer, quoted_reference, span, collector)
                continue
            collector.budget.consume(limits.EDGES)
            ancestors.add_edge(producer, step)
            description = f"No `depends` is written. {quote_code(step.name)} reads {quoted_reference} at {span}."
            edges.append(Edge(producer, step, EdgeReason.OUTPUT, description, span, reference["name"]))
            origin = value.origin._replace(span=span, key=None, alias=None, note=f"implied by {quoted_reference}")
            entries[producer.name] = Value(producer.name, origin)
        if entries:
            items = [entries[name] for name in sorted(entries)]
            step.values["inferred_depends"] = Value(items, items[0].origin._replace(note=""))
    return edges


def _report_cycle(step: Step, producer: Step, reference: str, span: Span | None, collector: ProblemCollector) -> None:
    message = (
        f"{reference} makes {quote_code(step.name)} wait for {quote_code(producer.name)}, "
        f"which itself runs after {quote_code(step.name)}."
    )
    with StepProblemScope(step, collector):
        collector.add_error("cycle", span, message, "Reorder the steps, or remove the reference.")


class _ReferenceLocator:
    """Finds the line of a reference in a string that spans several lines of its file."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._get_lines = cache(lambda path: sources[path].split_lines() if path in sources else [])

    def locate_reference(self, reference: str, value: Value) -> Span | None:
        """Return the position of the first line of `value` that has `reference`, or else the span of `value`."""
        span = value.origin.span
        if span is None or span.end_line == span.line:
            return span
        lines = self._get_lines(span.file)
        for line_index in range(span.value_line - 1, min(span.end_line, len(lines))):
            if reference in lines[line_index]:
                return Span.from_position(span.file, line_index + 1, lines[line_index].index(reference) + 1)
        return span
