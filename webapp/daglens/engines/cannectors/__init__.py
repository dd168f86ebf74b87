"""The Cannectors engine: a pipeline is an input, a tree of filters and an output, in YAML or JSON."""

from .engine import ENGINES

__all__ = ["ENGINES"]
