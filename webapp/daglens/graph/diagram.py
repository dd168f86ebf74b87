"""Describe a whole workflow as nodes, groups and edges, for output languages that do their own layout.

Node and group ids are generated, so user text appears only in labels, which are masked.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from daglens.resolver.model import Edge, Step, Workflow
from daglens.resolver.secrets import Secrets
from daglens.resolver.text_format import truncate_line

from .cards import StepCardFactory
from .drawing import EXPLICIT_EDGE_REASONS


class DiagramNode(NamedTuple):
    """One step. `name` and `detail` are the two lines of its label."""

    id: str
    name: str
    detail: str
    is_disabled: bool


class DiagramGroup(NamedTuple):
    """A frame around `members`. A group with an empty `title` contains a loop step and the group of its body."""

    id: str
    title: str
    members: list["DiagramNode | DiagramGroup"]


DiagramMember = DiagramNode | DiagramGroup


class DiagramEdge(NamedTuple):
    """All edges between two nodes. `is_implied` is true if the file does not declare the first of them."""

    source_id: str
    target_id: str
    label: str
    is_implied: bool


class Diagram(NamedTuple):
    """A workflow's top-level nodes and groups, and all of its edges."""

    title: str
    members: list[DiagramMember]
    edges: list[DiagramEdge]


def build_diagram(workflow: Workflow, secrets: Secrets) -> Diagram:
    """Return the diagram of all steps and handlers of `workflow`, masked with `secrets`."""
    card_factory = StepCardFactory(secrets, {})
    node_ids = {step: f"s{number}" for number, step in enumerate(workflow.walk(), 1)}
    members = _build_members(workflow.steps, node_ids, card_factory)
    if workflow.handlers:
        handlers = _build_members(workflow.handlers.values(), node_ids, card_factory)
        members.append(DiagramGroup("handlers", "Handlers", handlers))
    return Diagram(truncate_line(workflow.name, 300), members, _build_edges(workflow.edges, node_ids, card_factory))


def _build_members(
    steps: Iterable[Step], node_ids: dict[Step, str], card_factory: StepCardFactory
) -> list[DiagramMember]:
    """Return a node for each of `steps`, or a group for a step that has a body."""
    members: list[DiagramMember] = []
    for step in steps:
        card = card_factory.build_card(step)
        node = DiagramNode(node_ids[step], card.name, card.detail, step.is_disabled)
        if step.body:
            body = DiagramGroup(f"{node.id}_body", "For each item", _build_members(step.body, node_ids, card_factory))
            members.append(DiagramGroup(f"{node.id}_loop", "", [node, body]))
        else:
            members.append(node)
    return members


def _build_edges(edges: list[Edge], node_ids: dict[Step, str], card_factory: StepCardFactory) -> list[DiagramEdge]:
    """Return one diagram edge for each pair of steps that `edges` connect."""
    edges_by_endpoints: defaultdict[tuple[str, str], list[Edge]] = defaultdict(list)
    for edge in edges:
        edges_by_endpoints[node_ids[edge.source], node_ids[edge.target]].append(edge)
    diagram_edges = []
    for (source_id, target_id), parallel_edges in edges_by_endpoints.items():
        label = card_factory.build_edge_label(parallel_edges)
        is_implied = parallel_edges[0].reason not in EXPLICIT_EDGE_REASONS
        diagram_edges.append(DiagramEdge(source_id, target_id, label, is_implied))
    return diagram_edges
