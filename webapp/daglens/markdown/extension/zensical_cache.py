"""Keeps pages with graphs out of Zensical's cache, whose key omits the workflow files that they depend on."""

import atexit
from contextlib import suppress
from functools import cache
from pathlib import Path

_CACHE_DIRECTORY_NAME = ".cache"
_WIDGET_MARKER = b"<daglens-"


@cache
def evict_pages_at_exit(project_directory: Path) -> None:
    """Make the next build render each page with a graph again. Zensical has no interface for that."""
    atexit.register(_evict_pages, project_directory / _CACHE_DIRECTORY_NAME)


def _evict_pages(cache_directory: Path) -> None:
    """Delete the entries of `cache_directory` that contain a widget. An entry's name is a number."""
    for path in cache_directory.glob("[0-9]*"):
        with suppress(OSError):
            if path.name.isdigit() and _WIDGET_MARKER in path.read_bytes():
                path.unlink()
