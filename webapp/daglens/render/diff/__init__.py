"""The masked view model of a diff, and its text, Markdown and JSON formats."""

from .cards import DiffCard, DisplayLimits
from .value_diff import ValueDiff
from .view import DiffView

__all__ = ["DiffCard", "DiffView", "DisplayLimits", "ValueDiff"]
