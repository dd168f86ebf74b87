"""How a change to a workflow alters which steps a failure stops."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from daglens.resolver.diff_rules import Consequence, WorkflowChange
from daglens.resolver.limits import Budget
from daglens.resolver.model import Step, Workflow
from daglens.resolver.topology import AncestorIndex

from .failure_coverage import FailureCoverage, describe_failure_kind, format_step_names, get_dependants

_COVERAGE_FIELDS = frozenset({"continue_on"})
_ORDER_FIELDS = frozenset({"depends", "type"})
#: The failures of more steps than this are summarized in one sentence.
_MAX_SENTENCES = 3


class _LostStop(NamedTuple):
    """A failure of `source` that stops `targets`, or fails the run if there are none, in only one of two versions.

    `kind` is a phrase that narrows the failure, or "". `fields` are those whose edit can explain it.
    """

    source: Step
    kind: str
    targets: list[Step]
    fields: frozenset[str]


def iter_failure_consequences(change: WorkflowChange) -> Iterator[Consequence]:
    """Yield what a failure no longer stops, and then what it now stops."""
    new_step_by_old = {old: new for new, old in change.old_step_by_new.items()}
    yield from _describe_stops(list(_iter_lost_stops(change.old, change.new, new_step_by_old, True)), "no longer")
    yield from _describe_stops(list(_iter_lost_stops(change.new, change.old, change.old_step_by_new, False)), "now")


def _iter_lost_stops(
    workflow: Workflow, other: Workflow, counterparts: Mapping[Step, Step], names_counterparts: bool
) -> Iterator[_LostStop]:
    """Yield the failures that stop a direct dependant in `workflow`, but not its counterpart in `other`.

    If `names_counterparts`, the results have the steps of `other`, so that they always have their new names.
    """
    other_ancestors = AncestorIndex(other.edges, Budget())
    for source in workflow.steps:
        coverage = FailureCoverage.from_step(source)
        if source not in counterparts or coverage.is_complete:
            continue
        counterpart = counterparts[source]
        other_coverage = FailureCoverage.from_step(counterpart)
        dependants = get_dependants(workflow, source)
        other_dependants = set(get_dependants(other, counterpart))
        kept: list[Step] = []
        detached: list[Step] = []
        for target in filter(counterparts.__contains__, dependants):
            other_target = counterparts[target]
            is_kept = other_target in other_dependants or other_ancestors.is_ancestor(counterpart, other_target)
            (kept if is_kept else detached).append(other_target if names_counterparts else target)
        named_source = counterpart if names_counterparts else source
        if detached:
            yield _LostStop(named_source, "", detached, _ORDER_FIELDS)
        kind = _describe_added_coverage(coverage, other_coverage)
        can_spare_run = not dependants and (len(other.steps) > 1 or other_coverage.marks_success)
        if kind is not None and (kept or can_spare_run):
            yield _LostStop(named_source, kind, kept, _COVERAGE_FIELDS)


def _describe_added_coverage(coverage: FailureCoverage, other: FailureCoverage) -> str | None:
    """Return a phrase for the failures that only `other` covers, which is "" for all. Return None if there are none."""
    if other.is_complete:
        kind = describe_failure_kind(coverage.exit_codes, has_output_patterns=coverage.has_output_patterns)
        return kind and f"other than one {kind}"
    has_new_patterns = other.has_output_patterns and not coverage.has_output_patterns
    return describe_failure_kind(other.exit_codes - coverage.exit_codes, has_output_patterns=has_new_patterns) or None


def _describe_stops(stops: list[_LostStop], adverb: str) -> Iterator[Consequence]:
    groups: dict[tuple[str, frozenset[str]], list[_LostStop]] = {}
    for stop in stops:
        groups.setdefault((stop.kind, stop.fields), []).append(stop)
    for (kind, fields), group in groups.items():
        predicate = f"{kind} {adverb}".lstrip()
        if len(group) > _MAX_SENTENCES:
            sources = [stop.source for stop in group]
            effect = "stops the steps after it" if any(stop.targets for stop in group) else "fails the run"
            if fields is _ORDER_FIELDS:
                effect = "stops some of the other steps"
            yield Consequence(f"A failure of {format_step_names(sources, 'or')} {predicate} {effect}.", fields, sources)
            continue
        for stop in group:
            effect = f"stops {format_step_names(stop.targets)}" if stop.targets else "fails the run"
            text = f"A failure of {format_step_names([stop.source])} {predicate} {effect}."
            yield Consequence(text, fields, stop.targets if fields is _ORDER_FIELDS else [stop.source])
