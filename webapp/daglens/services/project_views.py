"""Resolving a bundle into the view model that pages, panels and exports render."""

from daglens.inputs.bundle import Bundle
from daglens.render.project_view import ProjectView

from .resolution import resolve_or_raise


def load_project_view(bundle: Bundle, engine: str | None = None) -> ProjectView:
    """Return the view of the resolved `bundle`. Raise `LimitError` if it exceeds a limit."""
    project = resolve_or_raise(bundle, engine)
    return ProjectView(bundle, project)
