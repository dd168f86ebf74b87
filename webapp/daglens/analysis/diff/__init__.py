"""Computes the effective differences between two versions of a project, and the edits that caused them."""

from daglens.resolver.diff_rules import ValueChange

from .merged_graph import MergedGraph, build_merged_graph
from .model import (
    Cause,
    CauseKind,
    DiffEffect,
    DiffSide,
    DiffStatus,
    LoadFailure,
    StepPair,
    VersionedLine,
    WorkflowPair,
)
from .project_diff import ProjectDiff, diff_projects

__all__ = [
    "Cause",
    "CauseKind",
    "DiffEffect",
    "DiffSide",
    "DiffStatus",
    "LoadFailure",
    "MergedGraph",
    "ProjectDiff",
    "StepPair",
    "ValueChange",
    "VersionedLine",
    "WorkflowPair",
    "build_merged_graph",
    "diff_projects",
]
