"""Maps between steps and source lines: the lines that define a step, and the steps that a line affects."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import Step, Workflow
from daglens.resolver.project import Project
from daglens.resolver.values import Layer, Span, Value


def get_last_line(span: Span) -> int:
    """Return the last line that `span` covers. The span of a block ends at column 1 of the following line."""
    last_line = span.end_line - 1 if span.end_column == 1 else span.end_line
    return last_line if last_line > span.line else span.line


class LineRange(NamedTuple):
    """The lines of `file` from `first_line` to `last_line` inclusive, and the layer of the value written there."""

    file: str
    first_line: int
    last_line: int
    layer: Layer

    @classmethod
    def from_span(cls, span: Span, layer: Layer) -> "LineRange":
        """Return the lines that `span` covers."""
        return cls(span.file, span.line, get_last_line(span), layer)

    def overlaps_range(self, other: "LineRange") -> bool:
        """Return True if this range and `other` have a line in common."""
        return self.file == other.file and self.first_line <= other.last_line and other.first_line <= self.last_line


class LineImpact(NamedTuple):
    """A step that a line affects, or the workflow's own settings if `step` is None.

    `is_overridden` is true if the line supplies only values that the step overrides.
    """

    workflow: Workflow
    step: Step | None
    is_overridden: bool = False


def find_source_ranges(workflow: Workflow, step: Step | None) -> list[LineRange]:
    """Return the lines that define `step` and each of its values, or the workflow's settings if `step` is None."""
    line_ranges = []
    if step and step.origin.span:
        line_ranges.append(LineRange.from_span(step.origin.span, step.origin.layer))
    for value in _get_values(workflow, step):
        line_ranges.extend(_iter_line_ranges(value))
    return list(dict.fromkeys(line_ranges))


def find_line_impacts(project: Project, file: str, line: int) -> list[LineImpact]:
    """Return the steps and workflows affected by the entry of `file` that starts at or contains `line`."""
    entry_range = _find_entry_range(project, file, line)
    if entry_range is None:
        return []
    finder = _ImpactFinder(entry_range)
    impacts = []
    for workflow in project.workflows:
        if file not in workflow.files:
            continue
        for step in (None, *workflow.walk()):
            if impact := finder.find_impact(workflow, step):
                impacts.append(impact)
    return impacts


def _get_values(workflow: Workflow, step: Step | None) -> Iterable[Value]:
    return step.get_all_values() if step else workflow.values.values()


def _iter_line_ranges(value: Value) -> Iterator[LineRange]:
    """Yield the lines of each node of `value`, and of each alias that copied one."""
    for node in value.walk():
        origin = node.origin
        span = origin.span
        if span:
            starts_on_later_line = origin.key is None and span.value_line > span.line
            if isinstance(node.data, (list, dict)) or starts_on_later_line:
                # A block may be merged from several sources, so only the line of its key is certain to contribute.
                yield LineRange(span.file, span.line, span.line, origin.layer)
            else:
                yield LineRange.from_span(span, origin.layer)
        if origin.alias:
            yield LineRange.from_span(origin.alias.span, origin.layer)


def _find_entry_range(project: Project, file: str, line: int) -> LineRange | None:
    """Return the lines of the outermost entry that starts at `line`, or else of the leaf that contains `line`."""
    if file not in project.sources:
        return None
    stack = list(project.sources[file].documents)
    root_ids = {id(root) for root in stack}
    while stack:
        value = stack.pop()
        if value.error_span is None:
            continue
        line_range = LineRange.from_span(value.error_span, value.origin.layer)
        if not line_range.first_line <= line <= line_range.last_line:
            continue
        children = [*value.items, *value.fields.values()]
        if id(value) not in root_ids and (line_range.first_line == line or not children):
            return line_range
        stack += children
    return None


class _Contribution(NamedTuple):
    """Whether a source entry supplies part of an effective value, and part of a value that it overrode."""

    is_effective: bool
    is_overridden: bool


class _ImpactFinder:
    """Tests steps against the source entry at `entry_range`."""

    def __init__(self, entry_range: LineRange) -> None:
        self._entry_range = entry_range
        self._contributions: IdentityCache[_Contribution] = IdentityCache()

    def find_impact(self, workflow: Workflow, step: Step | None) -> LineImpact | None:
        """Return the impact of the entry on `step`, or on the workflow's settings. Return None if it has none."""
        values = list(_get_values(workflow, step))
        if step:
            values += [workflow.values[key] for key in workflow.engine.scope_keys if key in workflow.values]
        contributions = [self._contributions.get_or_compute(self._compute_contribution, value) for value in values]
        if any(contribution.is_effective for contribution in contributions):
            return LineImpact(workflow, step)
        if any(contribution.is_overridden for contribution in contributions):
            return LineImpact(workflow, step, is_overridden=True)
        if step and self._is_in_definition(step):
            return LineImpact(workflow, step)
        return None

    def _compute_contribution(self, value: Value) -> _Contribution:
        overridden_values = (override.value for node in value.walk() for override in node.overrides)
        return _Contribution(self._is_source_of(value), any(map(self._is_source_of, overridden_values)))

    def _is_source_of(self, value: Value) -> bool:
        return any(map(self._entry_range.overlaps_range, _iter_line_ranges(value)))

    def _is_in_definition(self, step: Step) -> bool:
        """Return True if the entry overlaps the definition of `step`, or of a custom type that it calls."""
        for origin in (step.origin, *(expansion.definition for expansion in step.expansions)):
            if origin.span and self._entry_range.overlaps_range(LineRange.from_span(origin.span, origin.layer)):
                return True
        return False
