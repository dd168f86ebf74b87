"""Merges the two versions of a workflow into one graph for drawing."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from daglens.resolver.model import Edge, Step, Workflow

from .model import DiffStatus, StepPair, WorkflowPair


class MergedGraph(NamedTuple):
    """A `workflow` of copied steps that is only for drawing, and the pair of each of its steps."""

    workflow: Workflow
    pairs: dict[Step, StepPair]

    @property
    def tags(self) -> dict[Step, str]:
        """The non-empty `StepPair.tag` of each step."""
        tags = {step: pair.tag for step, pair in self.pairs.items()}
        return {step: tag for step, tag in tags.items() if tag}


def build_merged_graph(pair: WorkflowPair) -> MergedGraph:
    """Return a graph with the steps and edges of both versions. A removed step gets a key prefixed `removed:`."""
    pair_by_copy = {replace(step_pair.step, body=[]): step_pair for step_pair in pair.steps}
    copy_by_step = {
        step: copy for copy, step_pair in pair_by_copy.items() for step in (step_pair.old, step_pair.new) if step
    }
    used_keys = set(pair.new.steps_by_key) if pair.new else set()
    for copy, step_pair in pair_by_copy.items():
        if not step_pair.new:
            copy.key = f"removed:{copy.key}"
            while copy.key in used_keys:
                copy.key += "~"
            used_keys.add(copy.key)
    workflow = replace(pair.workflow, steps=[], edges=_merge_edges(pair, copy_by_step), handlers={})
    _insert_copies(workflow, pair_by_copy, pair, copy_by_step)
    return MergedGraph(workflow, pair_by_copy)


def _insert_copies(
    merged: Workflow, copies: Iterable[Step], pair: WorkflowPair, copy_by_step: dict[Step, Step]
) -> None:
    """Add each of `copies` to `merged` as a handler, a loop body step or a top-level step, as its original is."""
    loop_by_copy: dict[Step, Step] = {}
    event_by_copy: dict[Step, str] = {}
    for version in (pair.old, pair.new):
        if version:
            loop_by_copy |= {copy_by_step[step]: copy_by_step[loop] for loop in version.walk() for step in loop.body}
            event_by_copy |= {copy_by_step[step]: event for event, step in version.handlers.items()}
    for copy in copies:
        merged.steps_by_key[copy.key] = copy
        if copy in event_by_copy:
            merged.handlers[event_by_copy[copy]] = copy
        elif copy in loop_by_copy:
            loop_by_copy[copy].body.append(copy)
        else:
            merged.steps.append(copy)


def _merge_edges(pair: WorkflowPair, copy_by_step: dict[Step, Step]) -> list[Edge]:
    """Return the new edges, then the removed ones, between copies. An edge of an `UNKNOWN` step has no status."""
    added_ids = {id(edge) for step_pair in pair.steps for edge in step_pair.edges_added}
    new_edges = pair.new.edges if pair.new else []
    edges = [(edge, "added" if id(edge) in added_ids else "") for edge in new_edges]
    edges += [(edge, "removed") for step_pair in pair.steps for edge in step_pair.edges_removed]
    unknown_steps = {copy_by_step[step_pair.step] for step_pair in pair.steps if step_pair.status is DiffStatus.UNKNOWN}
    merged_edges = []
    for edge, status in edges:
        source, target = copy_by_step[edge.source], copy_by_step[edge.target]
        is_unknown = source in unknown_steps or target in unknown_steps
        merged_edges.append(edge._replace(source=source, target=target, diff_status="" if is_unknown else status))
    return merged_edges
