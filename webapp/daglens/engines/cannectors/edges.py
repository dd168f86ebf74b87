"""Builds the edges of a pipeline's graph: the paths that records take between modules."""

from typing import NamedTuple

from daglens.resolver import limits
from daglens.resolver.model import Edge, EdgeReason, Step
from daglens.resolver.problems import Problem, Severity
from daglens.resolver.values import Span

from .modules import PipelineModule

_SEQUENCE_DESCRIPTION = "Modules run in the order in which they are written."
_REJOIN_DESCRIPTION = "Both branches rejoin at the module after the condition."
_LOOP_ENTRY_DESCRIPTION = "The loop runs its filters once for each item of the list."
_LOOP_BACK_DESCRIPTION = "The item is written back to the list, and the loop continues with the next item."
_LOOP_EXIT_DESCRIPTION = "After its last item, the loop passes the whole record to the next module."

#: The result of a condition's expression that selects each branch.
_RESULT_BY_BRANCH_KEY = {"then": "true", "else": "false"}


class _PendingEdge(NamedTuple):
    """An edge whose target is not known yet. If `span` is None, the edge gets the span of its target."""

    source: Step
    reason: EdgeReason
    description: str
    span: Span | None = None
    label: str = ""


def build_edges(top_level_modules: list[PipelineModule], budget: limits.Budget) -> list[Edge]:
    """Return the edges between enabled modules. Add a warning to each step that a `drop` makes unreachable."""
    builder = _EdgeBuilder(budget)
    builder.connect_sequence(top_level_modules, None)
    return builder.edges


class _EdgeBuilder:
    """Walks the module tree in execution order and collects `edges`."""

    def __init__(self, budget: limits.Budget) -> None:
        self.edges: list[Edge] = []
        self._budget = budget

    def connect_sequence(
        self, modules: list[PipelineModule], incoming: list[_PendingEdge] | None
    ) -> list[_PendingEdge]:
        """Connect `incoming` to the enabled `modules` in order, and return the edges that leave the last one.

        `incoming` is None at the start of the pipeline. An empty list means that no record gets this far.
        """
        pending = incoming
        for module in modules:
            if module.step.is_disabled:
                continue
            if pending:
                self._add_edges(pending, module.step)
            elif pending is not None:
                self._warn_unreachable(module)
            pending = self._connect_module(module)
        return pending or []

    def _add_edges(self, pending: list[_PendingEdge], target: Step) -> None:
        """Add an edge to `target` for each of `pending`, counting them against the edge limit."""
        self._budget.consume(limits.EDGES, len(pending))
        for edge in pending:
            span = edge.span or target.origin.span
            self.edges.append(Edge(edge.source, target, edge.reason, edge.description, span, edge.label))

    def _connect_module(self, module: PipelineModule) -> list[_PendingEdge]:
        """Connect the filters nested in `module`, and return the edges that leave it."""
        if "then" in module.nested_filters or "else" in module.nested_filters:
            return self._connect_branch(module, "then") + self._connect_branch(module, "else")
        if "filters" in module.nested_filters:
            return self._connect_loop(module)
        if module.step.kind == "drop":
            return []
        return [_PendingEdge(module.step, EdgeReason.PIPELINE, _SEQUENCE_DESCRIPTION)]

    def _connect_branch(self, condition: PipelineModule, branch_key: str) -> list[_PendingEdge]:
        """Connect the `then` or `else` branch of `condition`, and return the edges that leave the branch."""
        filters = condition.nested_filters.get(branch_key, [])
        subject = f"Records for which the expression is {_RESULT_BY_BRANCH_KEY[branch_key]}"
        span = condition.raw.get(branch_key).error_span or condition.raw.error_span
        if not _has_enabled_module(filters):
            description = f"{subject} pass through, because no filter runs under `{branch_key}`."
            return [_PendingEdge(condition.step, EdgeReason.BRANCH, description, span, branch_key)]
        entry = _PendingEdge(condition.step, EdgeReason.BRANCH, f"{subject} take `{branch_key}`.", span, branch_key)
        return [
            edge._replace(description=_REJOIN_DESCRIPTION) if edge.description == _SEQUENCE_DESCRIPTION else edge
            for edge in self.connect_sequence(filters, [entry])
        ]

    def _connect_loop(self, loop: PipelineModule) -> list[_PendingEdge]:
        """Connect the body of `loop` as a cycle, and return the edge that leaves the loop."""
        filters = loop.nested_filters["filters"]
        if _has_enabled_module(filters):
            span = loop.raw.get("filters").error_span
            entry = _PendingEdge(loop.step, EdgeReason.LOOP, _LOOP_ENTRY_DESCRIPTION, span, "each item")
            back_edges = [
                edge._replace(reason=EdgeReason.LOOP_BACK, description=_LOOP_BACK_DESCRIPTION)
                for edge in self.connect_sequence(filters, [entry])
            ]
            self._add_edges(back_edges, loop.step)
        return [_PendingEdge(loop.step, EdgeReason.PIPELINE, _LOOP_EXIT_DESCRIPTION)]

    def _warn_unreachable(self, module: PipelineModule) -> None:
        self._budget.consume(limits.PROBLEMS)
        message = "This module is unreachable, because every path to it ends in a `drop`."
        hint = "Put the `drop` in one branch of a `condition`, so that other records pass."
        module.step.problems.append(Problem("unreachable", Severity.WARNING, module.raw.error_span, message, hint))


def _has_enabled_module(modules: list[PipelineModule]) -> bool:
    return any(not module.step.is_disabled for module in modules)
