"""Writes the one-sentence summary of a cause."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from daglens.analysis.diff import Cause, CauseKind, DiffSide, StepPair
from daglens.analysis.diff.model import AffectedSteps
from daglens.analysis.inherited_handlers import get_inherited_span
from daglens.resolver.explanation import format_count
from daglens.resolver.model import EdgeReason
from daglens.resolver.problems import quote_code
from daglens.resolver.values import Layer, get_host_location

_INHERITED_LAYERS = {Layer.BASE, Layer.DEFAULTS, Layer.WORKFLOW}
_LAYER_DESCRIPTIONS = {
    Layer.BASE: "the base file",
    Layer.DEFAULTS: "the defaults",
    Layer.TEMPLATE: "the template",
    Layer.WORKFLOW: "the workflow",
}
_MAX_NAMED_PARENTS = 2


def format_step_count(affected_steps: AffectedSteps) -> str:
    """Return the number of `affected_steps` as a phrase. A handler that several workflows inherit counts once."""
    step_count = sum(map(len, affected_steps.values()))
    inherited_counts = Counter(
        span
        for pair, steps in affected_steps.items()
        if pair.workflow.handlers
        for step in steps
        if (span := get_inherited_span(step.step, pair.workflow))
    )
    shared_counts = [count for count in inherited_counts.values() if count > 1]
    counts = {"step": step_count - sum(shared_counts), "inherited handler": len(shared_counts)}
    return " and ".join(format_count(count, noun) for noun, count in counts.items() if count)


def describe_fallback(cause: Cause) -> str:
    """Return the layer whose value applies since `cause` deleted an override, such as "the base file", or ""."""
    if cause.side is DiffSide.OLD and cause.new and cause.new.origin.layer is not cause.layer:
        return _LAYER_DESCRIPTIONS.get(cause.new.origin.layer, "the engine")
    return ""


def summarize_causes(summarizers: Sequence["CauseSummarizer"]) -> str:
    """Return one sentence for causes that affect the same steps. If there are several, all are value edits."""
    first = summarizers[0]
    if len(summarizers) == 1:
        return first.summarize()
    subject, is_singular = first.describe_steps()
    if not subject:
        return f"Settings of {first.describe_workflows()}"
    if all(other.is_inherited and other.cause.new and not describe_fallback(other.cause) for other in summarizers):
        return f"{subject} {'inherits' if is_singular else 'inherit'} them"
    return f"Changes {subject}"


class CauseSummarizer(NamedTuple):
    """Summarizes `cause`. Each name is masked by `format_name` and written between backticks."""

    cause: Cause
    format_name: Callable[[str], str]
    has_all_workflows: bool

    def summarize(self) -> str:
        """Return the summary, without a final period."""
        cause = self.cause
        if cause.failures:
            return self._summarize_load_change()
        pair, steps = cause.effects[0].workflow, cause.effects[0].steps
        workflows = self.describe_workflows()
        step_count = sum(map(len, cause.affected_steps.values()))
        match cause.kind:
            case CauseKind.WORKFLOW_ADDED | CauseKind.WORKFLOW_REMOVED if len(cause.affected_steps) > 1:
                verb = "added, with" if cause.kind is CauseKind.WORKFLOW_ADDED else "removed, with their"
                steps_phrase = format_step_count(cause.affected_steps) or "0 steps"
                return f"{len(cause.affected_steps):,} workflows {verb} {steps_phrase}"
            case CauseKind.WORKFLOW_ADDED:
                return f"Workflow {workflows} added, with {format_count(step_count, 'step')}"
            case CauseKind.WORKFLOW_REMOVED:
                return f"Workflow {workflows} removed, with its {format_count(step_count, 'step')}"
            case CauseKind.WORKFLOW_RENAMED if cause.old and cause.new:
                verb = "moved" if pair.old and pair.old.name == pair.workflow.name else "renamed"
                return f"Workflow {self._quote(cause.old.text)} {verb} to {self._quote(cause.new.text)}"
            case CauseKind.STEP_ADDED:
                parents = self._describe_parents(steps[0]) if len(cause.affected_steps) == 1 else ""
                details = parents + self._describe_nested_steps()
                return f"{self._quote(steps[0].step.title)} added to {workflows}{details}"
            case CauseKind.STEP_REMOVED:
                return f"{self._quote(steps[0].step.title)} removed from {workflows}{self._describe_nested_steps()}"
            case CauseKind.STEP_RENAMED if steps[0].old:
                return f"{self._quote(steps[0].old.title)} renamed to {self._quote(steps[0].step.title)} in {workflows}"
        return self._summarize_value_change(workflows)

    def describe_workflows(self) -> str:
        """Return the name of the only affected workflow, or else a count such as "all 51 workflows"."""
        pairs = self.cause.affected_steps
        if len(pairs) == 1:
            return self._quote(next(iter(pairs)).workflow.name)
        return self._format_workflow_count(len(pairs))

    def describe_steps(self) -> tuple[str, bool]:
        """Return a phrase for the affected steps, or "" if there are none, and whether it is singular."""
        affected_steps = self.cause.affected_steps
        step_count = sum(map(len, affected_steps.values()))
        if not step_count:
            return "", False
        if step_count == 1:
            only_pair = next(steps[0] for steps in affected_steps.values() if steps)
            return f"{self._quote(only_pair.step.title)} in {self.describe_workflows()}", True
        steps_phrase = format_step_count(affected_steps)
        return f"{steps_phrase} in {self.describe_workflows()}", steps_phrase == format_count(1, "inherited handler")

    @property
    def is_inherited(self) -> bool:
        """True if the cause edits a setting that steps inherit."""
        cause = self.cause
        strategy = cause.effects[0].workflow.strategy
        is_setting = cause.key not in (strategy.type_key, strategy.root_order_key)
        return cause.kind is CauseKind.VALUE and cause.layer in _INHERITED_LAYERS and is_setting

    def _format_workflow_count(self, count: int) -> str:
        is_all = self.has_all_workflows and count == len(self.cause.affected_steps)
        return f"all {count:,} workflows" if is_all else format_count(count, "workflow")

    def _quote(self, name: str) -> str:
        return quote_code(self.format_name(name))

    def _summarize_value_change(self, workflows: str) -> str:
        """Summarize the effect of the cause on its steps; `workflows` is a formatted phrase."""
        cause = self.cause
        subject, is_singular = self.describe_steps()
        if not subject:
            return f"Changes {workflows}" if cause.description else f"A setting of {workflows}"
        if cause.kind is CauseKind.ORDER:
            return f"{subject} now {'follows' if is_singular else 'follow'} other steps"
        if source := describe_fallback(cause):
            return f"Removed, so {subject} now {'takes' if is_singular else 'take'} it from {source}"
        if not self.is_inherited:
            return f"Changes {subject}"
        if not cause.new:
            return f"{subject} inherited it"
        return f"{subject} {'inherits' if is_singular else 'inherit'} it"

    def _describe_parents(self, pair: StepPair) -> str:
        """Return an ", after ..." clause for the added edges of `pair`, except loop-back edges, or ""."""
        parents = dict.fromkeys(edge.source for edge in pair.edges_added if edge.reason is not EdgeReason.LOOP_BACK)
        if not parents:
            return ""
        if len(parents) > _MAX_NAMED_PARENTS:
            return f", after {len(parents):,} steps"
        return ", after " + " and ".join(self._quote(parent.title) for parent in parents)

    def _describe_nested_steps(self) -> str:
        """Return a clause that counts the other steps of an added or removed block, or ""."""
        first, *others = self.cause.effects
        nested_count = sum(effect.workflow is first.workflow and not effect.change for effect in others)
        return f", with {format_count(nested_count, 'more step')}" if nested_count else ""

    def _summarize_load_change(self) -> str:
        """Summarize which workflows now load, fail to load, or fail to load in both versions."""
        failures = self.cause.failures
        if len(failures) == 1:
            pair = failures[0].workflow
            subject = self._quote(pair.workflow.name if pair else failures[0].file or "The project")
            if failures[0].is_example:
                subject = f"An example in {self._quote(get_host_location(failures[0].file, 0)[0])}"
            load_verb, fail_verb = "loads", "fails"
        else:
            phrase = self._format_workflow_count(len(failures))
            subject = phrase[0].upper() + phrase[1:]
            load_verb, fail_verb = "load", "fail"
        if self.cause.kind is CauseKind.FIXES:
            return f"{subject} now {load_verb}"
        if self.cause.kind is CauseKind.STILL_BROKEN:
            return f"{subject} {fail_verb} to load in both versions, so the effect is not certain"
        if all(failure.has_old_version for failure in failures):
            return f"{subject} no longer {load_verb}"
        return f"{subject} {fail_verb} to load"
