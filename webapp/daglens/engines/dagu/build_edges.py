"""The edges of a `build` workflow, which follow from the paths that its steps read and write."""

import posixpath
from collections.abc import Iterator

from daglens.resolver import limits
from daglens.resolver.model import Edge, EdgeReason, Step
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.values import ABSENT, Value

from .edges import StepProblemScope


def infer_build_edges(steps: list[Step], working_dir: str, collector: ProblemCollector) -> list[Edge]:
    """Return the edges of a `build` workflow: from each step that outputs a path to each step that inputs it."""
    producers_by_path = _index_producers(steps, working_dir, collector)
    edges_by_endpoints = {}
    for step in steps:
        for normalized_path, path in _iter_declared_paths(step, "inputs", working_dir):
            producers = producers_by_path.get(normalized_path, [])
            collector.budget.consume(limits.EDGES, len(producers))
            for producer in producers:
                explanation = (
                    f"{quote_code(step.name)} reads {quote_code(path.text)}, "
                    f"which {quote_code(producer.name)} produces."
                )
                edge = Edge(producer, step, EdgeReason.BUILD, explanation, path.error_span, path.text)
                edges_by_endpoints[producer, step] = edge
    return list(edges_by_endpoints.values())


def _index_producers(steps: list[Step], working_dir: str, collector: ProblemCollector) -> dict[str, list[Step]]:
    """Return the steps that output each normalized path. Warn if a path has more than one."""
    producers_by_path: dict[str, list[Step]] = {}
    for step in steps:
        for normalized_path, path in _iter_declared_paths(step, "outputs", working_dir):
            producers = producers_by_path.setdefault(normalized_path, [])
            if producers:
                message = (
                    f"{quote_code(producers[0].name)} also produces this path. "
                    "Dagu loads the file, but every run fails."
                )
                with StepProblemScope(step, collector):
                    collector.add_warning("two-producers", path, message, "Declare it as an output of one step only.")
            producers.append(step)
    return producers_by_path


def _iter_declared_paths(step: Step, key: str, working_dir: str) -> Iterator[tuple[str, Value]]:
    """Yield each `path` in the step's list at `key`: normalized against `working_dir`, and as declared."""
    for entry in step.values.get(key, ABSENT).items:
        path = entry.get("path")
        if path.text:
            yield posixpath.normpath(posixpath.join(working_dir, path.text)), path
