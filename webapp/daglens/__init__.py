"""DAG Lens: the effective values of each workflow step, and the line that set each one.

The names in `__all__` are the public Python API. They are imported on first use, so that the command starts quickly.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import (
        CheckResult,
        DiffResult,
        Edge,
        ExportError,
        FixResult,
        InputError,
        Layer,
        LimitError,
        Origin,
        Problem,
        Project,
        Severity,
        Span,
        Step,
        Value,
        Workflow,
        check_project,
        diff_projects,
        export_project,
        fix_project,
        list_schedules,
        load_project,
        resolve_project,
        simulate_run,
    )

__all__ = [
    "CheckResult",
    "DiffResult",
    "Edge",
    "ExportError",
    "FixResult",
    "InputError",
    "Layer",
    "LimitError",
    "Origin",
    "Problem",
    "Project",
    "Severity",
    "Span",
    "Step",
    "Value",
    "Workflow",
    "check_project",
    "diff_projects",
    "export_project",
    "fix_project",
    "list_schedules",
    "load_project",
    "resolve_project",
    "simulate_run",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import api

        return getattr(api, name)

    def __dir__():
        return sorted({*globals(), *__all__})
