"""The view model that every frontend renders a diff from. Each part is built on first use."""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from daglens.analysis.diff import CauseKind, DiffSide, DiffStatus, ProjectDiff, StepPair, ValueChange, WorkflowPair
from daglens.analysis.diff.grouping import EditEntry, EditGroup, group_entries, merge_identical_causes
from daglens.resolver.explanation import format_count
from daglens.resolver.text_format import truncate_line
from daglens.resolver.values import Layer, get_host_location

from .cards import DiffCard, DiffCardBuilder, DiffErrorEntry, DiffLocation, DisplayLimits, build_diff_location
from .masking import DiffMasker
from .summaries import format_step_count
from .value_diff import ValueDiff, build_value_diff

_MAX_LINE_LENGTH = 200
_LOAD_CAUSE_KINDS = (CauseKind.BREAKS, CauseKind.STILL_BROKEN, CauseKind.FIXES)


class FieldChange(NamedTuple):
    """One change of a step or workflow. `layer` and `location` are those of the new value, or else of the old."""

    field: str
    path: str
    value_diff: ValueDiff
    layer: Layer
    location: DiffLocation | None


class NoEffectLine(NamedTuple):
    """An edited line that has no effect, with its masked text."""

    location: DiffLocation
    text: str


class DiffView:
    """The presentation of `diff`. All text is masked unless `show_secrets`, and is safe to print on a terminal."""

    def __init__(self, diff: ProjectDiff, *, show_secrets: bool = False, limits: DisplayLimits | None = None) -> None:
        self.diff = diff
        self.masker = DiffMasker(diff, show_secrets=show_secrets)
        self.limits = limits or DisplayLimits()
        self._card_builder = DiffCardBuilder(diff, self.masker, self.limits)

    def with_limits(self, limits: DisplayLimits) -> "DiffView":
        """Return a copy that uses `limits` and shares the masker."""
        view = copy(self)
        view.limits = limits
        view._card_builder = self._card_builder._replace(limits=limits)
        return view

    @cached_property
    def edit_entries(self) -> list[EditEntry]:
        """The distinct edits of the diff. They cost less than `edit_groups`, which compares their steps."""
        return merge_identical_causes(self.diff.causes)

    @cached_property
    def edit_groups(self) -> list[EditGroup]:
        """`edit_entries`, grouped into one element per card."""
        return group_entries(self.diff, self.edit_entries)

    @cached_property
    def changed_workflows(self) -> list[WorkflowPair]:
        """The workflows whose status is not `SAME`."""
        return [pair for pair in self.diff.workflows if pair.status is not DiffStatus.SAME]

    @cached_property
    def step_counts(self) -> Counter[DiffStatus]:
        """The number of steps with each status other than `SAME`."""
        return Counter(step.status for pair in self.changed_workflows for step in pair.changed_steps)

    @cached_property
    def headline(self) -> str:
        """A one-line summary of the whole diff."""
        diff = self.diff
        if diff.limit_error:
            return f"The {'new' if diff.new.limit_error else 'old'} version was not read. {diff.limit_error}"
        counts = {"file": len(diff.oversized_file_errors), "example": len(diff.new.unread_example_warnings)}
        notes = [
            f"{format_count(count, f'{noun} was', f'{noun}s were')} not compared."
            for noun, count in counts.items()
            if count
        ]
        return " ".join([*notes, self._summarize_causes()])

    def _summarize_causes(self) -> str:
        """Return the headline for the files that were compared."""
        diff = self.diff
        if not diff.causes and diff.unchanged_failures:
            return f"{self.unchanged_errors_note}; nothing else differs"
        if not diff.causes:
            return "Nothing else differs" if diff.uncompared_problems else "No effective change"
        failure_counts: Counter[CauseKind] = Counter()
        for cause in diff.causes:
            failure_counts[cause.kind] += len(cause.failures)
        clauses = [
            _format_workflow_clause(failure_counts[CauseKind.BREAKS], "newly fails to load", "newly fail to load"),
            _format_workflow_clause(
                failure_counts[CauseKind.STILL_BROKEN], "still fails to load", "still fail to load"
            ),
            self._summarize_edits(),
            _format_workflow_clause(failure_counts[CauseKind.FIXES], "now loads", "now load"),
        ]
        return "; ".join(clause for clause in clauses if clause)

    def _summarize_edits(self) -> str:
        """Return the headline clause for the causes that are not about loading, or "" if there are none."""
        merged_causes = (entry.merged_cause for entry in self.edit_entries)
        causes = [cause for cause in merged_causes if cause.kind not in _LOAD_CAUSE_KINDS]
        if not causes:
            return ""
        workflows = {effect.workflow for cause in causes for effect in cause.effects}
        changed_steps = {
            pair: [step for step in pair.changed_steps if step.status is not DiffStatus.UNKNOWN] for pair in workflows
        }
        scope = format_count(len(workflows), "workflow")
        if steps_phrase := format_step_count(changed_steps):
            scope = f"{steps_phrase} in {scope}"
        engine_titles = {pair.workflow.engine.title for pair in workflows}
        if all(cause.kind is CauseKind.ENGINE for cause in causes) and len(engine_titles) == 1:
            return f"{engine_titles.pop()} changes {scope}"
        return f"{format_count(len(causes), 'edit')} {'changes' if len(causes) == 1 else 'change'} {scope}"

    @property
    def unchanged_errors_note(self) -> str:
        """A sentence that counts the files that fail with the same errors in both versions, or ""."""
        failure_count = len(self.diff.unchanged_failures)
        return _format_workflow_clause(failure_count, "fails to load in both versions", "fail to load in both versions")

    def get_unchanged_errors(self, max_count: int | None = None) -> list[DiffErrorEntry]:
        """Return the distinct first errors of the files that fail in both versions, at most `max_count`."""
        errors = dict.fromkeys(failure.errors[0] for failure in self.diff.unchanged_failures)
        return [self._card_builder.build_error_entry(error) for error in islice(errors, max_count)]

    def get_uncompared_entries(self, max_count: int | None = None) -> list[DiffErrorEntry]:
        """Return the entries of the first `max_count` files and examples that were not compared."""
        return [self._card_builder.build_error_entry(error) for error in self.diff.uncompared_problems[:max_count]]

    @property
    def no_effect_note(self) -> str:
        """A sentence that counts the edited lines that have no effect, or ""."""
        line_count = len(self.diff.idle_lines)
        if not line_count:
            return ""
        subject = format_count(line_count, "other edited line" if self.diff.causes else "edited line")
        return f"{subject} {'has' if line_count == 1 else 'have'} no effect on any step"

    def iter_no_effect_lines(self, max_count: int | None = None) -> Iterator[NoEffectLine]:
        """Yield the first `max_count` edited lines that have no effect."""
        lines_by_file: dict[tuple[DiffSide, str], list[str]] = {}
        for line in self.diff.idle_lines[:max_count]:
            file_key = line.side, line.file
            if file_key not in lines_by_file:
                lines_by_file[file_key] = self.masker.get_source_lines(line.side, line.file)
            text = self.masker.mask_line(lines_by_file[file_key][line.number - 1])
            location = DiffLocation(line.side, *get_host_location(line.file, line.number))
            yield NoEffectLine(location, truncate_line(text, _MAX_LINE_LENGTH))

    def iter_cards(self, start: int = 0, stop: int | None = None) -> Iterator[DiffCard]:
        """Yield the card of each of `edit_groups[start:stop]`."""
        return map(self._card_builder.build_card, self.edit_groups[start:stop])

    def get_field_changes(self, pair: StepPair | WorkflowPair, max_count: int | None = None) -> list[FieldChange]:
        """Return the first `max_count` changes of a step, or of the root settings of a workflow."""
        return [self._build_field_change(change) for change in pair.changes[:max_count]]

    def _build_field_change(self, change: ValueChange) -> FieldChange:
        """Build the view of `change`, with the origin of the new value, or of the old one if it was removed."""
        value = change.new or change.old
        assert value
        return FieldChange(
            self.format_name(change.field),
            self.format_name(change.path),
            build_value_diff(change.old, change.new, self.masker, self.limits.max_lines),
            value.origin.layer,
            build_diff_location(DiffSide.NEW if change.new else DiffSide.OLD, value.origin.span),
        )

    def format_name(self, name: str) -> str:
        """Return `name`, a step title or other short text from either version, masked and truncated."""
        return self._card_builder.format_name(name)

    def get_load_errors(self, pair: WorkflowPair) -> list[DiffErrorEntry]:
        """Return the first `limits.max_errors` errors of the new version of `pair`."""
        return [self._card_builder.build_error_entry(error) for error in pair.errors[: self.limits.max_errors]]


def _format_workflow_clause(workflow_count: int, singular_predicate: str, plural_predicate: str) -> str:
    """Return a clause such as "2 workflows now load", or "" if `workflow_count` is 0."""
    if not workflow_count:
        return ""
    predicate = singular_predicate if workflow_count == 1 else plural_predicate
    return f"{format_count(workflow_count, 'workflow')} {predicate}"
