"""Builds the card of a group of edits: their locations, the changed values and the affected steps."""

from itertools import islice
from typing import NamedTuple

from daglens.analysis.diff import Cause, CauseKind, DiffSide, ProjectDiff, StepPair, WorkflowPair
from daglens.analysis.diff.grouping import EditEntry, EditGroup, find_entry_overriding_steps
from daglens.analysis.diff.model import INPUT_PREFIX, AffectedSteps, collect_affected_steps
from daglens.resolver.explanation import format_count
from daglens.resolver.problems import Problem, Severity, quote_code
from daglens.resolver.text_format import escape_controls, truncate_line
from daglens.resolver.values import Layer, Span, Value, get_host_location

from .masking import DiffMasker
from .summaries import CauseSummarizer, describe_fallback, summarize_causes
from .value_diff import ValueDiff, build_value_diff, count_listed_items, join_segments

_KINDS_WITH_STEP_LIST = {
    CauseKind.VALUE,
    CauseKind.ENGINE,
    CauseKind.ORDER,
    CauseKind.STEP_ADDED,
    CauseKind.STEP_REMOVED,
}
_MAX_NAME_LENGTH = 120
_MAX_PATH_LENGTH = 300
#: Fewer workflows are named instead of being called "all".
_MIN_COUNT_FOR_ALL = 3


class DisplayLimits(NamedTuple):
    """The maximum counts that a card lists: workflows, steps per workflow, lines of a value, and errors."""

    max_workflows: int = 6
    max_steps: int = 6
    max_lines: int = 40
    max_errors: int = 5


def format_path(path: str) -> str:
    """Return `path` truncated to one line."""
    return truncate_line(path, _MAX_PATH_LENGTH)


class DiffLocation(NamedTuple):
    """A line of `file` in the version `side`."""

    side: DiffSide
    file: str
    line: int

    def __str__(self) -> str:
        return f"{format_path(self.file)}:{self.line}"


class AffectedWorkflow(NamedTuple):
    """A workflow and the first of its `step_count` affected steps, with their titles. 0 means a root setting."""

    name: str
    pair: WorkflowPair
    steps: list[tuple[str, StepPair]]
    step_count: int

    @property
    def omitted_step_count(self) -> int:
        """The number of affected steps that `steps` omits."""
        return self.step_count - len(self.steps)


class AffectedWorkflowList(NamedTuple):
    """The first of `workflow_count` affected workflows. `step_count` includes the omitted ones. False if empty."""

    entries: list[AffectedWorkflow]
    workflow_count: int
    step_count: int

    @property
    def omitted_workflow_count(self) -> int:
        """The number of affected workflows that `entries` omits."""
        return self.workflow_count - len(self.entries)

    def __bool__(self) -> bool:
        return bool(self.workflow_count)


class DiffErrorEntry(NamedTuple):
    """A masked load error, or a warning about an example that was not compared."""

    location: DiffLocation | None
    message: str
    hint: str
    severity: Severity


class DiffExample(NamedTuple):
    """One value of one step: what an edited input renders to, or what an added step runs."""

    step_title: str
    path: str
    value_diff: ValueDiff


class CardEntry(NamedTuple):
    """The masked presentation of one edit, which was made at each of `locations`."""

    layer: Layer
    locations: list[DiffLocation]
    #: `key` and `value_diff` describe the edit, if it changed a value.
    key: str
    value_diff: ValueDiff | None
    #: What the card's summary omits about this edit, with values between backticks, or "".
    note: str


class DiffCard(NamedTuple):
    """The masked presentation of the edits that affect the same steps. `cause` is that of the first entry."""

    group: EditGroup
    cause: Cause
    entries: list[CardEntry]
    #: One sentence, with names between backticks.
    summary: str
    affected_steps: AffectedWorkflowList
    #: False if `summary` already names everything in `affected_steps`.
    has_affected_list: bool
    overriding_steps: AffectedWorkflowList
    #: The steps that still call the removed or renamed workflow.
    callers: AffectedWorkflowList
    #: The other steps that call an affected workflow, directly or through others.
    calling_steps: AffectedWorkflowList
    example: DiffExample | None
    errors: list[DiffErrorEntry]
    omitted_error_count: int
    #: Sentences on what the edit does at run time, with names between backticks.
    consequences: list[str]

    @property
    def layers(self) -> list[Layer]:
        """The distinct layers of `entries`."""
        return list(dict.fromkeys(entry.layer for entry in self.entries))

    @property
    def locations(self) -> list[DiffLocation]:
        """The locations of all `entries`."""
        return [location for entry in self.entries for location in entry.locations]

    @property
    def is_breaking(self) -> bool:
        """True if a workflow fails to load, or a step calls a workflow that no longer exists."""
        return self.cause.kind in (CauseKind.BREAKS, CauseKind.STILL_BROKEN) or bool(self.callers)


def build_diff_location(side: DiffSide, span: Span | None) -> DiffLocation | None:
    """Return the location of the first line of `span`, or None without a span."""
    return DiffLocation(side, *get_host_location(span.file, span.line)) if span else None


def _needs_affected_list(cause: Cause, affected: AffectedWorkflowList, *, has_all_workflows: bool) -> bool:
    """Return False if the summary of `cause` says enough about the steps in `affected`."""
    if has_all_workflows:
        is_partial = any(0 < len(steps) < len(pair.steps) for pair, steps in cause.affected_steps.items())
        return is_partial and not affected.omitted_workflow_count
    return affected.workflow_count > 1 or (affected.step_count > 1 and cause.kind in _KINDS_WITH_STEP_LIST)


class DiffCardBuilder(NamedTuple):
    """Builds the cards of `diff`, masked by `masker` and truncated to `limits`."""

    diff: ProjectDiff
    masker: DiffMasker
    limits: DisplayLimits

    def build_card(self, group: EditGroup) -> DiffCard:
        """Return the card of `group`."""
        causes = [entry.merged_cause for entry in group.entries]
        cause = causes[0]
        affected = self._build_workflow_list(cause.affected_steps)
        has_all_workflows = self._has_all_workflows(cause)
        errors = []
        if cause.kind is not CauseKind.FIXES:
            errors = list(dict.fromkeys(error for failure in cause.failures for error in failure.errors))
        summary = summarize_causes([CauseSummarizer(other, self.format_name, has_all_workflows) for other in causes])
        listed_error_count = count_listed_items(len(errors), self.limits.max_errors)
        return DiffCard(
            group=group,
            cause=cause,
            entries=[self._build_entry(entry, is_alone=len(causes) == 1) for entry in group.entries],
            summary=summary,
            affected_steps=affected,
            has_affected_list=_needs_affected_list(cause, affected, has_all_workflows=has_all_workflows),
            overriding_steps=self._build_workflow_list(find_entry_overriding_steps(self.diff, group.entries[0])),
            callers=self._build_workflow_list(collect_affected_steps(cause.callers)),
            calling_steps=self._build_workflow_list(self.diff.find_calling_steps(cause)),
            example=next(filter(None, map(self._build_example, causes)), None),
            errors=[self.build_error_entry(error) for error in errors[:listed_error_count]],
            omitted_error_count=len(errors) - listed_error_count,
            consequences=self._list_consequences(group),
        )

    def _has_all_workflows(self, cause: Cause) -> bool:
        """Return True if `cause` affects every workflow of the new version and no other."""
        pairs = cause.affected_steps
        if cause.kind is CauseKind.WORKFLOW_ADDED:
            return False  # The card must list the names of new workflows.
        return len(pairs) == len(self.diff.new.workflows) >= _MIN_COUNT_FOR_ALL and all(pair.new for pair in pairs)

    def _build_entry(self, entry: EditEntry, *, is_alone: bool) -> CardEntry:
        """Return the presentation of `entry`, which `is_alone` if its card has no other."""
        cause = entry.merged_cause
        has_value = cause.kind is not CauseKind.WORKFLOW_RENAMED and bool(cause.old or cause.new)
        locations = (build_diff_location(other.side, other.span) for other in entry.causes)
        fallback = "" if is_alone else describe_fallback(cause)
        notes = [fallback and f"now from {fallback}", self._describe_other_old_values(entry)]
        return CardEntry(
            layer=cause.layer,
            locations=sorted(filter(None, locations)),
            key=self.format_name(f"{cause.custom_type_name} · {cause.key}" if cause.custom_type_name else cause.key),
            value_diff=self._diff_values(cause.old, cause.new) if has_value else None,
            note="; ".join(filter(None, notes)),
        )

    def _describe_other_old_values(self, entry: EditEntry) -> str:
        """Return a phrase with the first short values that `entry` deleted elsewhere, and a count of the others."""
        values = entry.list_other_old_values()
        if not values:
            return ""
        listed_values = values[: count_listed_items(len(values), self.limits.max_steps)]
        value_diffs = [self._diff_values(value, entry.merged_cause.new) for value in listed_values]
        texts = [quote_code(join_segments(diff.old_segments)) for diff in value_diffs if diff.segments]
        if not texts:
            return f"elsewhere it had {format_count(len(values), 'other value')}"
        omitted_count = len(values) - len(texts)
        return f"elsewhere it was {', '.join(texts)}" + (f" and {omitted_count:,} more" if omitted_count else "")

    def format_name(self, name: str) -> str:
        """Return `name` masked and truncated to one short line."""
        return truncate_line(self.masker.mask_message(name), _MAX_NAME_LENGTH)

    def build_error_entry(self, error: Problem) -> DiffErrorEntry:
        """Return the masked entry of `error`, which is in the new version."""
        message = self.masker.mask_message(error.message, DiffSide.NEW, error.span)
        hint = self.masker.mask_message(error.hint, DiffSide.NEW, error.span)
        location = build_diff_location(DiffSide.NEW, error.span)
        return DiffErrorEntry(location, escape_controls(message), escape_controls(hint), error.severity)

    def _build_workflow_list(self, affected_steps: AffectedSteps) -> AffectedWorkflowList:
        """List `affected_steps` truncated to the workflow and step limits, with the untruncated counts."""
        entries = []
        workflow_count = count_listed_items(len(affected_steps), max(self.limits.max_workflows, 1))
        for pair, steps in islice(affected_steps.items(), workflow_count):
            listed_steps = steps[: count_listed_items(len(steps), self.limits.max_steps)]
            titled_steps = [(self.format_name(step.step.title), step) for step in listed_steps]
            entries.append(AffectedWorkflow(self.format_name(pair.workflow.name), pair, titled_steps, len(steps)))
        return AffectedWorkflowList(entries, len(affected_steps), sum(map(len, affected_steps.values())))

    def _list_consequences(self, group: EditGroup) -> list[str]:
        """Return the first consequences of `group`. If it affects several workflows, each names its own."""
        consequences: dict[str, dict[WorkflowPair, None]] = {}
        for cause in group.causes:
            for text, pairs in self.diff.get_consequences(cause).items():
                consequences.setdefault(text, {}).update(dict.fromkeys(pairs))
        sentences = []
        for text in islice(consequences, count_listed_items(len(consequences), max(self.limits.max_workflows, 1))):
            pairs = list(consequences[text])
            sentence = escape_controls(self.masker.mask_message(text))
            if len(group.affected_steps) > 1 or pairs[0] not in group.affected_steps or len(pairs) > 1:
                scope = quote_code(self.format_name(pairs[0].workflow.name))
                if len(pairs) > 1:
                    scope += f" and {format_count(len(pairs) - 1, 'other workflow')}"
                sentence = f"In {scope}: {sentence[0].lower()}{sentence[1:]}"
            sentences.append(sentence)
        if omitted_count := len(consequences) - len(sentences):
            sentences.append(f"And {format_count(omitted_count, 'more consequence')}.")
        return sentences

    def _diff_values(self, old: Value | None, new: Value | None) -> ValueDiff:
        return build_value_diff(old, new, self.masker, self.limits.max_lines)

    def _build_example(self, cause: Cause) -> DiffExample | None:
        """Return what an added step runs, or the first value that an edited input renders to."""
        if cause.kind is CauseKind.STEP_ADDED:
            step = cause.effects[0].steps[0].step
            for key in cause.effects[0].workflow.strategy.example_keys:
                if key in step.values:
                    return DiffExample(self.format_name(step.title), key, self._diff_values(None, step.values[key]))
        elif cause.custom_type_name:
            for effect in cause.effects:
                change = effect.change
                if effect.steps and change and not change.field.startswith(INPUT_PREFIX):
                    title, path = self.format_name(effect.steps[0].step.title), self.format_name(change.path)
                    return DiffExample(title, path, self._diff_values(change.old, change.new))
        return None
