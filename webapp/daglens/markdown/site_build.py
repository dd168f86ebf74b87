"""What each site generator calls for a page, with every failure raised as the error that ends its build."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from threading import Lock

import click
from cachetools import LRUCache, cached

from daglens.inputs.bundle import JobRunner
from daglens.inputs.errors import InputError
from daglens.inputs.markdown_pages import MarkdownFence
from daglens.resolver.limits import LimitError
from daglens.resolver.text_format import escape_controls

from .site_page import SitePage, SiteSettings

_MAX_CACHED_CHARACTERS = 100_000_000


class SiteBuildError(click.ClickException):
    """An invalid code block or setting. MkDocs uses Click, so it prints the message without a traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(escape_controls(message))


def read_site_page(
    path: Path | None, text: str, fences: Sequence[MarkdownFence], settings: SiteSettings, run_job: JobRunner
) -> SitePage:
    """Return the page as `SitePage.read` does. Raise `SiteBuildError` if its files cannot be read."""
    with _report_errors_at(str(path or "<page>")):
        return SitePage.read(path, text, settings, run_job, fences)


def render_site_fence(page: SitePage, line: int, *, is_closed: bool = True) -> str:
    """Return the widget of the block that opens at `line`. Raise `SiteBuildError`, prefixed with its location."""
    with _report_errors_at(page.format_location(line)):
        if not is_closed:
            raise InputError("This `daglens` code block is not closed.")
        return _render_cached_fence(page, line)


def _build_cache_key(page: SitePage, line: int) -> bytes:
    return sha256(pickle.dumps((page.examples[line], page.bundle, page.settings))).digest()


@cached(LRUCache(_MAX_CACHED_CHARACTERS, getsizeof=len), key=_build_cache_key, lock=Lock())
def _render_cached_fence(page: SitePage, line: int) -> str:
    """Return `page.render_fence(line)`. It is cached, because a dev server builds every page again after each save."""
    return page.render_fence(line)


@contextmanager
def _report_errors_at(location: str) -> Iterator[None]:
    try:
        yield
    except (InputError, LimitError) as error:
        raise SiteBuildError(f"{location}: {error}") from None
