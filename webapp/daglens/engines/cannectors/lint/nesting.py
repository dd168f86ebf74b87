"""Distinguishes nested filters from top-level modules."""

from daglens.resolver.model import Step


def is_nested_filter(module: Step) -> bool:
    """Return True if `module` is inside a `condition` or a `loop`. Its name is its path, as in `filters.0.then.0`."""
    return module.name.count(".") > 1
