"""Bounds the time that a graph of steps takes, given the longest that each step can take."""

import heapq
import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from daglens.resolver.durations import RunPhase
from daglens.resolver.model import Edge, Step
from daglens.resolver.topology import AdjacencyMap, build_child_map, build_parent_map


class StartLimits(NamedTuple):
    """How many steps can run at once, and the least number of seconds between two starts."""

    slot_count: float = math.inf
    delay_seconds: float = 0
    #: The delay also follows the last start.
    has_final_delay: bool = False


class Makespan(NamedTuple):
    """An upper bound in `seconds`, and the `phases` and `critical_path` if every step takes its longest.

    The bound can exceed the last phase: with few slots, a step that ends early can change the order for the worse.
    """

    seconds: float
    phases: list[RunPhase]
    critical_path: list[Step]


def compute_makespan(durations: Mapping[Step, float], edges: Sequence[Edge], limits: StartLimits) -> Makespan:
    """Return the makespan of the steps in `durations`, which start in the order in which they become ready.

    `edges` connect only those steps. Steps on or after a cycle never start.
    """
    parents, children = build_parent_map(edges), build_child_map(edges)
    phases, blockers = _schedule_steps(durations, parents, children, limits)
    if not phases:
        return Makespan(0, [], [])
    last_phase = max(reversed(phases), key=lambda phase: phase.end)
    critical_path = [last_phase.step]
    while critical_path[-1] in blockers:
        critical_path.append(blockers[critical_path[-1]])
    final_delay = limits.delay_seconds if limits.has_final_delay else 0
    seconds = max(last_phase.end, phases[-1].start + final_delay)
    steps = [phase.step for phase in phases]
    # Independent steps, and a single chain, always start in the same order, so shorter steps never end later.
    is_limited = limits.slot_count < len(steps) or limits.delay_seconds
    if edges and is_limited and seconds < math.inf and _count_paths(steps, parents) > 1:
        stages = _split_into_stages(steps, parents)
        seconds = sum(_compute_stage_bound(stage, durations, parents, limits.slot_count) for stage in stages)
        seconds += limits.delay_seconds * (len(steps) - 1) + final_delay
    return Makespan(seconds, phases, critical_path[::-1])


def _schedule_steps(
    durations: Mapping[Step, float], parents: AdjacencyMap, children: AdjacencyMap, limits: StartLimits
) -> tuple[list[RunPhase], dict[Step, Step]]:
    """Return the phases in order of their start, and for each step the one whose end it last waited for."""
    pending_counts = {step: len(parents[step]) for step in durations}
    ready_steps = deque(step for step, count in pending_counts.items() if not count)
    running: list[tuple[float, int, Step]] = []
    phases: list[RunPhase] = []
    blockers: dict[Step, Step] = {}
    time = next_start = 0.0
    while ready_steps or running:
        if ready_steps and len(running) < limits.slot_count:
            step = ready_steps.popleft()
            start = max(time, next_start)
            next_start = start + limits.delay_seconds
            phases.append(RunPhase(step, start, start + durations[step]))
            heapq.heappush(running, (phases[-1].end, len(phases), step))
            continue
        time, _, ended_step = heapq.heappop(running)
        if ready_steps:  # It was waiting for this slot.
            blockers[ready_steps[0]] = ended_step
        for child in children[ended_step]:
            pending_counts[child] -= 1
            if not pending_counts[child]:
                ready_steps.append(child)
                blockers[child] = ended_step
    return phases, blockers


def _count_paths(steps: Sequence[Step], parents: AdjacencyMap) -> int:
    """Return a number of paths that cover `steps`, which are in topological order. No more can run at once."""
    path_ends: set[Step] = set()
    for step in steps:
        path_ends.difference_update([parent for parent in parents[step] if parent in path_ends][:1])
        path_ends.add(step)
    return len(path_ends)


def _split_into_stages(steps: Sequence[Step], parents: AdjacencyMap) -> Iterator[list[Step]]:
    """Split `steps`, which are in topological order, wherever all later steps wait for all earlier ones."""
    depths: dict[Step, int] = {}
    levels: dict[int, list[Step]] = {}
    for step in steps:
        depths[step] = 1 + max((depths[parent] for parent in parents[step]), default=0)
        levels.setdefault(depths[step], []).append(step)
    stage: list[Step] = []
    sinks: set[Step] = set()
    for level in levels.values():
        if stage and all(len(sinks) <= len(parents[step]) and sinks.issubset(parents[step]) for step in level):
            yield stage
            stage = []
        stage += level
        sinks.difference_update(parent for step in level for parent in parents[step])
        sinks.update(level)
    yield stage


def _compute_stage_bound(
    stage: list[Step], durations: Mapping[Step, float], parents: AdjacencyMap, slot_count: float
) -> float:
    """Return an upper bound on the time that `stage` takes, in whichever order its steps get their slots."""
    ends: dict[Step, float] = {}
    for step in stage:
        ends[step] = durations[step] + max((ends.get(parent, 0) for parent in parents[step]), default=0)
    longest_path = max(ends.values())
    if _count_paths(stage, parents) <= slot_count:
        return longest_path
    # Graham's bound: whenever the longest path waits, all slots are busy with other steps.
    bound = longest_path + (sum(durations[step] for step in stage) - longest_path) / slot_count
    if not any(parent in ends for step in stage for parent in parents[step]):
        bound = min(bound, math.ceil(len(stage) / slot_count) * longest_path)
    return bound
