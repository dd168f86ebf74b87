"""Groups the changes of a diff by the edit that caused them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from daglens.resolver.diff_rules import NAME_FIELD, DiffStrategy, ValueChange
from daglens.resolver.model import EdgeReason, Step, Workflow
from daglens.resolver.values import ABSENT, Layer, Span, Value, make_named_tuple

from .cause_index import CauseIndex
from .edit_tracing import EditTracer, ValueEdit
from .line_diff import LineDiff
from .model import Cause, CauseKind, DiffEffect, DiffSide, DiffStatus, StepPair, WorkflowPair
from .routing_diff import RoutingChange, RoutingDiff
from .value_diff import has_written_value, is_equal_value, to_optional_value


class CauseCollector:
    """Collects the causes of one diff in `index`, and marks their lines as effective in `line_diff`.

    `load_causes` has the cause of each workflow that fails to load in either version.
    """

    def __init__(
        self, line_diff: LineDiff, step_pairs: Mapping[Step, StepPair], load_causes: Mapping[WorkflowPair, Cause]
    ) -> None:
        self.line_diff, self.step_pairs, self.load_causes = line_diff, step_pairs, load_causes
        self.index = CauseIndex()
        self._tracers: dict[DiffStrategy, EditTracer] = {}

    def add_workflow(self, pair: WorkflowPair) -> None:
        """Attribute every difference in `pair` to a cause."""
        if not (pair.old and pair.new):
            self._add_one_sided_workflow(pair)
            return
        if pair.is_renamed:
            self._add_workflow_rename(pair, pair.old, pair.new)
        strategy = pair.strategy
        if strategy not in self._tracers:
            self._tracers[strategy] = EditTracer(self.line_diff, strategy)
        _CauseAssigner(self, pair, self._tracers[strategy]).assign_causes()
        if any(step.is_renamed for step in pair.steps):
            self._mark_renamed_references(DiffSide.OLD, pair.old)
            self._mark_renamed_references(DiffSide.NEW, pair.new)

    def _mark_renamed_references(self, side: DiffSide, workflow: Workflow) -> None:
        """Mark the written edges from renamed steps as effective: updating them is part of the rename."""
        for edge in workflow.edges:
            if edge.span and self.step_pairs[edge.source].is_renamed:
                self.line_diff.mark_span_effective(side, edge.span)

    def _add_one_sided_workflow(self, pair: WorkflowPair) -> None:
        """Record `pair` as an added or removed workflow, or as an effect of its load cause if it is CHANGED."""
        effect = DiffEffect(pair, pair.steps)
        if pair.status is DiffStatus.CHANGED:
            self.load_causes[pair].effects.append(effect)
            return
        kind = CauseKind.WORKFLOW_ADDED if pair.new else CauseKind.WORKFLOW_REMOVED
        side = DiffSide.NEW if pair.new else DiffSide.OLD
        workflow = pair.workflow
        span = workflow.origin.span
        self.index.causes_by_key[pair] = Cause(kind, Layer.WORKFLOW, side, span, effects=[effect])
        if workflow.id == workflow.file:
            self.line_diff.mark_file_effective(side, workflow.file)
        if span:
            # Include the `---` line before the document.
            self.line_diff.mark_span_effective(side, span._replace(line=span.line - 1))
        for step in workflow.walk():
            _mark_custom_types_effective(self.line_diff, side, step)

    def _add_workflow_rename(self, pair: WorkflowPair, old: Workflow, new: Workflow) -> None:
        """Record a rename cause for `pair`, and mark the name key of `old` and `new` as effective."""
        cause = Cause(CauseKind.WORKFLOW_RENAMED, Layer.WORKFLOW, DiffSide.NEW, new.origin.span)
        if old.file == new.file:
            cause.key, old_name, new_name = NAME_FIELD, old.name, new.name
        else:
            cause.key, old_name, new_name = "file", old.id, new.id
        cause.old, cause.new = Value(old_name, ABSENT.origin), Value(new_name, ABSENT.origin)
        cause.effects.append(DiffEffect(pair))
        self.index.causes_by_key[pair] = cause
        self.line_diff.mark_key_effective(DiffSide.OLD, old.origin.span, NAME_FIELD)
        self.line_diff.mark_key_effective(DiffSide.NEW, new.origin.span, NAME_FIELD)


class _CauseAssigner:
    """Assigns a cause to each change of one `workflow` that both versions have."""

    def __init__(self, collector: CauseCollector, workflow: WorkflowPair, tracer: EditTracer) -> None:
        assert workflow.old and workflow.new
        self._workflow, self._old, self._new = workflow, workflow.old, workflow.new
        self._strategy = workflow.strategy
        self._index, self._line_diff, self._tracer = collector.index, collector.line_diff, tracer
        self._load_cause = collector.load_causes.get(workflow)
        self._routing = RoutingDiff(workflow, tracer, collector.step_pairs)
        self._cause_by_one_sided_step: dict[StepPair, Cause] = {}

    def assign_causes(self) -> None:
        """Add an effect to a cause for each changed root setting and each added, removed or changed step."""
        workflow = self._workflow
        for change in workflow.changes:
            for cause in self._find_causes(change, None):
                cause.effects.append(DiffEffect(workflow, (), change))
        matched_steps = [pair for pair in workflow.steps if pair.old and pair.new]
        if len(matched_steps) < len(workflow.steps):
            self._assign_one_sided_steps()
        # Steps that inherit a value share its `ValueChange` object.
        groups: dict[int, tuple[ValueChange, list[StepPair]]] = {}
        for pair in matched_steps:
            for change in pair.own_changes:
                groups.setdefault(id(change), (change, []))[1].append(pair)
        for change, steps in groups.values():
            self._assign_own_change(change, steps)
        if matched_steps and matched_steps[0].shared_changes:
            self._assign_shared_changes(matched_steps[0].shared_changes, matched_steps)

    def _assign_own_change(self, change: ValueChange, steps: list[StepPair]) -> None:
        """Attribute `change` once for all `steps` if an edited line explains it, and otherwise step by step."""
        has_common_cause = len(steps) == 1 or self._tracer.find_edits(change, steps[0])
        groups = [steps] if has_common_cause else [[step] for step in steps]
        for group in groups:
            for cause in self._find_causes(change, group[0]):
                cause.effects.append(make_named_tuple(DiffEffect, (self._workflow, group, change, ())))

    def _assign_shared_changes(self, changes: Sequence[ValueChange], steps: list[StepPair]) -> None:
        """Add to each cause of `changes` an effect on `steps`, noting the steps that shadow the changed field."""
        shadowing_steps = defaultdict(set)
        for pair in steps:
            for field in pair.shadowed_fields:
                shadowing_steps[field].add(pair)
        for change in changes:
            for cause in self._find_causes(change, None):
                cause.effects.append(DiffEffect(self._workflow, steps, change, shadowing_steps.get(change.field, ())))

    def _assign_one_sided_steps(self) -> None:
        """Attribute the added and removed steps. A loop, condition or branch is one edit with the steps inside it."""
        last_blocks: dict[DiffSide, tuple[Span | None, Cause]] = {}
        for pair in self._workflow.steps:
            if pair.old and pair.new:
                continue
            side = DiffSide.NEW if pair.new else DiffSide.OLD
            span = pair.step.origin.span
            block_span, cause = last_blocks.get(side, (None, None))
            if self._load_cause and (
                pair.status is DiffStatus.UNKNOWN or not self._line_diff.find_first_edited_line(side, span)
            ):
                cause = self._load_cause
            elif not (cause and block_span and span and block_span.contains(span)):
                kind = CauseKind.STEP_ADDED if pair.new else CauseKind.STEP_REMOVED
                # Keyed by span, so that a step of a base file is one cause for all the workflows that inherit it.
                cause = self._index.get_or_create((kind, span or pair), kind, pair.step.origin.layer, side, span)
                last_blocks[side] = self._find_block_span(side, pair), cause
            cause.effects.append(DiffEffect(self._workflow, [pair]))
            self._cause_by_one_sided_step[pair] = cause
            self._mark_step_effective(side, pair.step)

    def _find_block_span(self, side: DiffSide, pair: StepPair) -> Span | None:
        """Return the span of the step's branch if the branch key was added or removed too, or else the step's."""
        span = pair.step.origin.span
        for edge in (*pair.edges_added, *pair.edges_removed):
            if edge.reason is not EdgeReason.BRANCH or not (span and edge.span and edge.span.contains(span)):
                continue
            if self._line_diff.find_first_edited_line(side, edge.span) == edge.span.line:
                return edge.span
        return span

    def _mark_step_effective(self, side: DiffSide, step: Step) -> None:
        self._line_diff.mark_span_effective(side, step.origin.span)
        _mark_custom_types_effective(self._line_diff, side, step)

    def _find_causes(self, change: ValueChange, pair: StepPair | None) -> Sequence[Cause]:
        """Return at least one cause of `change`. `pair` is None for a root setting or a shared variable."""
        # Trace first, even for a rename: tracing marks the edited lines as effective.
        edits = self._tracer.find_edits(change, pair)
        if pair and change.field in pair.rename_fields:
            kind, origin = CauseKind.STEP_RENAMED, pair.step.origin
            return [self._index.get_or_create((kind, origin.span), kind, origin.layer, DiffSide.NEW, origin.span)]
        if edits:
            return list(map(self._index.add_edit, edits))
        if self._load_cause:
            return [self._load_cause]
        indirect_causes = self._find_indirect_causes(change, pair) if pair else []
        return indirect_causes or [self._find_fallback_cause(change, pair)]

    def _find_indirect_causes(self, change: ValueChange, pair: StepPair) -> list[Cause]:
        """Return the causes of a change whose own lines were not edited: routing, the step's type or its inputs."""
        is_order_change = change.field == self._strategy.order_field
        if is_order_change:
            order_causes = self._get_routing_causes(self._routing.iter_sink_changes(pair))
            changed_edges = (*pair.edges_added, *pair.edges_removed)
            order_causes += map(self._index.add_edit, self._iter_reference_edits(pair))
            if order_causes or not any(edge.reason is EdgeReason.ROUTER for edge in changed_edges):
                return list(dict.fromkeys(order_causes))
        if is_order_change or not has_written_value(change):
            router_causes = self._get_routing_causes(self._routing.iter_router_changes(pair))
            if router_causes:
                return router_causes
        tracer = self._tracer
        edits = self._find_kind_edits(pair) or tracer.find_input_edits(pair) or tracer.find_type_or_enabled_edits(pair)
        return list(map(self._index.add_edit, edits))

    def _iter_reference_edits(self, pair: StepPair) -> Iterator[ValueEdit]:
        """Yield the edits to the values of `pair` that gained or lost a reference from which an edge is inferred."""
        edges = (*pair.edges_added, *pair.edges_removed)
        spans = [edge.span for edge in edges if edge.reason is EdgeReason.OUTPUT and edge.span]
        for change in pair.own_changes:
            value_spans = [value.origin.span for value in (change.old, change.new) if value and value.origin.span]
            if any(value_span.contains(span) for value_span in value_spans for span in spans):
                yield from self._tracer.find_edits(change, pair)

    def _get_routing_causes(self, changes: Iterable[RoutingChange]) -> list[Cause]:
        """Return the cause of each of `changes`, adding those that are edits to the cause index."""
        return [
            self._cause_by_one_sided_step[change] if isinstance(change, StepPair) else self._index.add_edit(change)
            for change in changes
        ]

    def _find_kind_edits(self, pair: StepPair) -> list[ValueEdit]:
        """Return an edit at the first edited line of the step if its `kind` changed."""
        old, new = pair.old, pair.new
        assert old and new
        span = new.origin.span
        line = self._line_diff.find_first_edited_line(DiffSide.NEW, span)
        if old.kind == new.kind or not (span and line):
            return []
        self._mark_step_effective(DiffSide.OLD, old)
        self._mark_step_effective(DiffSide.NEW, new)
        old_kind, new_kind = Value(old.kind, old.origin), Value(new.kind, new.origin)
        edit_span = Span.from_position(span.file, line)
        return [ValueEdit(DiffSide.NEW, new.origin.layer, edit_span, self._strategy.type_key, old_kind, new_kind)]

    def _find_fallback_cause(self, change: ValueChange, pair: StepPair | None) -> Cause:
        """Return the cause of a change that no line of the step explains: the root order key, the engine or a move."""
        order_key = self._strategy.root_order_key
        old_order, new_order = self._old.values.get(order_key, ABSENT), self._new.values.get(order_key, ABSENT)
        if change.field == self._strategy.order_field and not is_equal_value(old_order, new_order):
            change = ValueChange(order_key, order_key, to_optional_value(old_order), to_optional_value(new_order))
            edits = self._tracer.find_edits(change)
            if edits:
                return self._index.add_edit(edits[0])
        if self._old.engine is not self._new.engine:
            return self._get_engine_cause(change, pair)
        if change.field == self._strategy.order_field and pair:
            return self._get_order_cause(pair)
        cause = self._get_unexplained_cause(change)
        if not cause.key:
            cause.key, cause.old, cause.new = change.path, change.old, change.new
        return cause

    def _get_engine_cause(self, change: ValueChange, pair: StepPair | None) -> Cause:
        """Return the one cause for a difference between the engines. It has values only if all its changes agree."""
        steps = (pair.old, pair.new) if pair and pair.old and pair.new else None
        description = self._strategy.describe_engine_change(change, self._old, self._new, steps)
        key = (self._old.engine.id, self._new.engine.id, description or change.path)
        cause = self._index.get_or_create(key, CauseKind.ENGINE, Layer.ENGINE, DiffSide.NEW, None)
        if not cause.key:
            cause.key, cause.old, cause.new, cause.description = change.path, change.old, change.new, description
        elif description and not (cause.key == change.path and _has_equal_values(cause, change)):
            cause.old = cause.new = None
        return cause

    def _get_order_cause(self, pair: StepPair) -> Cause:
        """Return the one cause for all the steps of the workflow that moved."""
        for side, step in ((DiffSide.OLD, pair.old), (DiffSide.NEW, pair.new)):
            if step:
                self._line_diff.mark_span_effective(side, step.origin.span)
        key = (CauseKind.ORDER, self._workflow)
        return self._index.get_or_create(key, CauseKind.ORDER, Layer.WORKFLOW, DiffSide.NEW, pair.step.origin.span)

    def _get_unexplained_cause(self, change: ValueChange) -> Cause:
        """Return a cause at the changed value. Any edit to the workflow's files may be the real one, so mark all."""
        for side, workflow in ((DiffSide.OLD, self._old), (DiffSide.NEW, self._new)):
            for file in workflow.files:
                self._line_diff.mark_file_effective(side, file)
        if change.new and (change.new.origin.span or not change.old):
            side, origin = DiffSide.NEW, change.new.origin
        else:
            side, origin = DiffSide.OLD, (change.old or ABSENT).origin
        key = (side, origin.span, change.path)
        return self._index.get_or_create(key, CauseKind.VALUE, origin.layer, side, origin.span)


def _has_equal_values(cause: Cause, change: ValueChange) -> bool:
    sides = ((cause.old, change.old), (cause.new, change.new))
    return all(is_equal_value(first or ABSENT, second or ABSENT) for first, second in sides)


def _mark_custom_types_effective(line_diff: LineDiff, side: DiffSide, step: Step) -> None:
    for expansion in step.expansions:
        line_diff.mark_span_effective(side, expansion.definition.span)
