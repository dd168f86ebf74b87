"""The Dagu engine. `profiles` holds the differences between its releases."""

from .engine import ENGINES, SLOW_MODULES

__all__ = ["ENGINES", "SLOW_MODULES"]
