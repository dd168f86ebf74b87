"""Serializes a diff as JSON data, masked but not truncated."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from daglens.analysis.diff import Cause, CauseKind, DiffSide, DiffStatus, StepPair, ValueChange, WorkflowPair
from daglens.analysis.diff.model import AffectedSteps, collect_affected_steps
from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import Edge, Step, Workflow
from daglens.resolver.problems import Problem
from daglens.resolver.values import Span, Value, get_host_location, get_host_path

from .view import DiffView

Json = dict[str, Any]


def build_diff_json(view: DiffView) -> Json:
    """Return the data that `daglens diff --format json` prints."""
    return _DiffSerializer(view).serialize_diff()


class _DiffSerializer:
    def __init__(self, view: DiffView) -> None:
        self._view, self._diff, self._masker = view, view.diff, view.masker
        self._mask_name = cache(view.masker.mask_message)
        self._change_cache: IdentityCache[Json] = IdentityCache()

    def serialize_diff(self) -> Json:
        view, diff = self._view, self._diff
        return {
            "changed": not diff.is_empty,
            "headline": view.headline,
            "steps": {status.value: view.step_counts[status] for status in DiffStatus if status is not DiffStatus.SAME},
            "causes": [self._serialize_cause(cause) for cause in diff.causes],
            "workflows": [self._serialize_workflow_pair(pair) for pair in view.changed_workflows],
            "broken_in_both": [
                {"file": get_host_path(failure.file), "errors": self._serialize_errors(failure.errors)}
                for failure in diff.unchanged_failures
            ],
            "not_compared": self._serialize_errors(diff.uncompared_problems),
            "idle_lines": [
                {"side": line.side, **_serialize_location(line.file, line.number)} for line in diff.idle_lines
            ],
        }

    def _serialize_cause(self, cause: Cause) -> Json:
        """Serialize `cause`, omitting the optional fields that are empty."""
        error_side = DiffSide.OLD if cause.kind is CauseKind.FIXES else DiffSide.NEW
        location = {"side": cause.side, **_serialize_span(cause.span)} if cause.span else {}
        optional_fields = {
            "key": self._mask_name(cause.key),
            "description": cause.description,
            "consequences": [
                {"text": self._mask_name(text), "workflows": [pair.workflow.id for pair in pairs]}
                for text, pairs in self._diff.get_consequences(cause).items()
            ],
            "custom_type": self._mask_name(cause.custom_type_name),
            "not_reached": self._serialize_step_keys(self._diff.find_overriding_steps(cause)),
            "callers": self._serialize_step_keys(collect_affected_steps(cause.callers)),
            "reached_through_calls": self._serialize_step_keys(self._diff.find_calling_steps(cause)),
            "files": [
                {"file": get_host_path(failure.file), "errors": self._serialize_errors(failure.errors, error_side)}
                for failure in cause.failures
            ],
        }
        return {
            "kind": cause.kind,
            "layer": cause.layer,
            **location,
            **{key: value for key, value in optional_fields.items() if value},
            **self._serialize_values(cause.old, cause.new),
            "reached": self._serialize_step_keys(cause.affected_steps),
        }

    def _serialize_step_keys(self, affected_steps: AffectedSteps) -> dict[str, list[str]]:
        """Map the ID of each workflow in `affected_steps` to the masked keys of its affected steps."""
        return {
            workflow_pair.workflow.id: [self._mask_name(pair.step.key) for pair in step_pairs]
            for workflow_pair, step_pairs in affected_steps.items()
        }

    def _serialize_values(self, old: Value | None, new: Value | None) -> Json:
        """Return `old` and `new`, if present, each with the secrets of both masked."""
        masker = self._masker
        values = {}
        if old:
            values["old"] = masker.to_masked_python(old, DiffSide.OLD, masker.collect_secrets(new, DiffSide.NEW))
        if new:
            values["new"] = masker.to_masked_python(new, DiffSide.NEW, masker.collect_secrets(old, DiffSide.OLD))
        return values

    def _serialize_workflow_pair(self, pair: WorkflowPair) -> Json:
        return {
            "status": pair.status,
            "renamed": pair.is_renamed,
            "old": self._serialize_workflow(pair.old),
            "new": self._serialize_workflow(pair.new),
            "errors": self._serialize_errors(pair.errors),
            "changes": self._serialize_changes(pair.changes),
            "steps": [self._serialize_step_pair(step) for step in pair.changed_steps],
            "edges_added": [self._serialize_edge(edge) for step in pair.steps for edge in step.edges_added],
            "edges_removed": [self._serialize_edge(edge) for step in pair.steps for edge in step.edges_removed],
        }

    def _serialize_workflow(self, workflow: Workflow | None) -> Json | None:
        if workflow is None:
            return None
        return {"id": workflow.id, "name": self._mask_name(workflow.name), "engine": workflow.engine.id}

    def _serialize_step_pair(self, pair: StepPair) -> Json:
        return {
            "status": pair.status,
            "renamed": pair.is_renamed,
            "old": self._mask_step_key(pair.old),
            "new": self._mask_step_key(pair.new),
            "changes": self._serialize_changes(pair.changes),
        }

    def _mask_step_key(self, step: Step | None) -> str | None:
        return self._mask_name(step.key) if step else None

    def _serialize_edge(self, edge: Edge) -> Json:
        return {"from": self._mask_step_key(edge.source), "to": self._mask_step_key(edge.target), "reason": edge.reason}

    def _serialize_changes(self, changes: Sequence[ValueChange]) -> list[Json]:
        """Return the JSON of `changes`. A change that many steps share is serialized once."""
        return [self._change_cache.get_or_compute(self._serialize_change, change) for change in changes]

    def _serialize_change(self, change: ValueChange) -> Json:
        data = {
            "field": self._mask_name(change.field),
            "path": self._mask_name(change.path),
            **self._serialize_values(change.old, change.new),
        }
        for key, value in (("old_origin", change.old), ("new_origin", change.new)):
            if value:
                data[key] = {"layer": value.origin.layer, **_serialize_span(value.origin.span)}
        return data

    def _serialize_errors(self, errors: Sequence[Problem], side: DiffSide = DiffSide.NEW) -> list[Json]:
        """Serialize `errors`, masking each message as one from `side` of the diff."""
        return [
            {
                "code": error.code,
                **_serialize_span(error.span),
                "message": self._masker.mask_message(error.message, side, error.span),
            }
            for error in errors
        ]


def _serialize_span(span: Span | None) -> Json:
    return _serialize_location(span.file, span.line) if span else {}


def _serialize_location(file: str, line: int) -> Json:
    host_file, host_line = get_host_location(file, line)
    return {"file": host_file, "line": host_line}
