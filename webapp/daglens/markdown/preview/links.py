"""Resolves the links, images and anchors of a page to URLs of the preview. Nothing outside the project is loaded."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import SplitResult, quote, unquote, urlsplit
from zlib import crc32

from daglens.inputs.markdown_pages import iter_reference_paths

_ALLOWED_URL_SCHEMES = ("http", "https", "mailto")
#: The suffixes that a site generator appends to a link's path to find the page.
_PAGE_SUFFIXES = ("", ".md", ".mdx", ".markdown", "/index.md", "/README.md")
#: The directories that site generators copy to the root of a site.
_STATIC_DIRECTORIES = ("public", "static")
_MAX_URL_LENGTH = 2_000
#: Prevents an anchor from colliding with the ids of the app's own elements.
_ANCHOR_PREFIX = "h-"


class PreviewUrls(NamedTuple):
    """The URLs that a rendered page links to."""

    #: The URL of each page and workflow file, by path.
    file_urls: Mapping[str, str]
    #: Appending a code block's line number gives the URL of its graph.
    example_url_prefix: str
    #: The URL of the images, with a query string.
    image_url: str
    #: Returns a token that changes with the image at a path, or None if there is no such image.
    find_image_version: Callable[[str], str | None]


def build_line_anchor(page_path: str, file: str, line: int) -> str:
    """Return the id, in the page `page_path`, of an example's `line` in `file`, which the page may include."""
    return f"L{line}" if file == page_path else f"L{line}-{crc32(file.encode(errors='replace')):x}"


def build_anchor(name: str) -> str:
    """Return the id for the fragment `name`. Site generators differ in case and in runs of `-`, so neither counts."""
    return _ANCHOR_PREFIX + re.sub(r"[-_]+", "-", name.lower()).strip("-")


class HeadingAnchors:
    """Allocates the ids of the headings of one page."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def allocate_id(self, text: str, explicit_id: str) -> str:
        """Return the id of the next heading, from `explicit_id` or else `text`. Repetitions get a numeric suffix."""
        anchor = build_anchor(explicit_id or re.sub(r"[^\w -]", "", text).replace(" ", "-"))
        previous_count = self._counts[anchor]
        self._counts[anchor] += 1
        return f"{anchor}-{previous_count}" if previous_count else anchor


class LinkResolver(NamedTuple):
    """Resolves references in the page at `page_path`."""

    page_path: str
    urls: PreviewUrls

    def resolve_link(self, href: str) -> str | None:
        """Return the URL to link to. Return None if `href` is invalid, unsafe or a file outside the project."""
        url = _split_url(href)
        if url is None:
            return None
        if url.scheme or url.netloc:
            return href if url.scheme in _ALLOWED_URL_SCHEMES else None
        fragment = f"#{build_anchor(unquote(url.fragment))}" if url.fragment else ""
        if not url.path:
            return fragment or None
        for path in iter_reference_paths(self.page_path, unquote(url.path).removesuffix(".html")):
            for suffix in _PAGE_SUFFIXES:
                if file_url := self.urls.file_urls.get(f"{path}{suffix}".removeprefix("./")):
                    return file_url + fragment
        return self.resolve_image(href)

    def resolve_image(self, source: str) -> str | None:
        """Return the URL of the image `source`, or None unless it is a file of the project."""
        url = _split_url(source)
        if url is None or url.scheme or url.netloc:
            return None
        reference = unquote(url.path)
        references = [reference]
        if reference.startswith("/"):
            references += [f"/{directory}{reference}" for directory in _STATIC_DIRECTORIES]
        for candidate in references:
            for path in iter_reference_paths(self.page_path, candidate):
                if version := self.urls.find_image_version(path):
                    return f"{self.urls.image_url}{quote(path)}&v={version}"
        return None


def _split_url(text: str) -> SplitResult | None:
    if len(text) > _MAX_URL_LENGTH:
        return None
    try:
        return urlsplit(text)
    except ValueError:
        return None
