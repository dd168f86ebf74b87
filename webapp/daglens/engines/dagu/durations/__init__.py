"""The worst-case duration of Dagu steps and runs."""

from .runs import estimate_durations

__all__ = ["estimate_durations"]
