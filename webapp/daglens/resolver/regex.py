"""Regular expressions: lazy compilation for DAG Lens's patterns, and RE2 (Go's syntax) for users' patterns."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

_MAX_RE2_MEMORY_BYTES = 1 << 20


class _LazyPattern:
    """A proxy for `re.Pattern` that compiles on the first access to an attribute, and then caches the attribute."""

    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self.flags = flags

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(re.compile(self.pattern, self.flags), name)
        setattr(self, name, attribute)
        return attribute


def compile_lazy_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return the equivalent of `re.compile(pattern, flags)`, compiled on first use.

    Compiling all patterns at import takes longer than resolving a typical file, which needs few.
    """
    return cast(re.Pattern[str], _LazyPattern(pattern, flags))


@lru_cache(maxsize=256)
def compile_re2_search(pattern: str) -> Callable[[str], object] | None:
    """Return a function that searches a string for `pattern`, or None if Go would reject `pattern`.

    RE2 does not backtrack, so a user's pattern cannot stall the search.
    """
    import re2

    options = re2.Options()
    options.log_errors = False
    options.max_mem = _MAX_RE2_MEMORY_BYTES
    try:
        search: Callable[[str], object] = re2.compile(pattern, options).search
    except re2.error:
        return None
    return search
