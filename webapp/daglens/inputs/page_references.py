"""Finds the files that Markdown pages refer to, so that they can be added to the pages' bundle."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache

from daglens.resolver import limits

from .file_filter import WORKFLOW_SUFFIXES, decode_source, is_private_file
from .markdown_includes import FileReader
from .markdown_pages import expand_includes, iter_reference_paths, parse_attributes
from .site_config import find_site_config

#: The options of a `daglens` code block. A line that only quotes such a block matches too, which is harmless.
_FENCE_OPTIONS = re.compile(r"(?:```|~~~)[ {.]*+daglens\b(.*)", re.IGNORECASE)


def is_readable_option_target(reference: str) -> bool:
    """Return False if the name alone rules out `reference` as the value of a `file` or a `base` option."""
    return reference.lower().endswith(WORKFLOW_SUFFIXES) and not is_private_file(posixpath.basename(reference), b"")


class PageReferences:
    """What `pages`, which are contents by path, refer to. `read_file` is the only access to other files."""

    def __init__(self, pages: Mapping[str, bytes], read_file: FileReader) -> None:
        self._read_file = read_file
        self._probe_file = cache(read_file)
        self._contents: dict[str, bytes | None] = {}
        self._byte_count = 0
        #: The paths that `file` options name.
        self.workflow_paths: dict[str, None] = {}
        #: These three hold the path of a page, and a name as it is written there.
        self.directories: list[tuple[str, str]] = []
        self.missing_files: set[tuple[str, str]] = set()
        self.missing_includes: set[tuple[str, str]] = set()
        budget = limits.Budget()
        for path, data in pages.items():
            with suppress(limits.LimitError):  # Checking the page reports it.
                source, origins = expand_includes(decode_source(path, data), self._read_once, budget)
                self.missing_includes.update((path, line.missing_target) for line in origins if line.missing_target)
                self._add_option_targets(path, source.text)
                if _FENCE_OPTIONS.search(source.text):
                    self._add_site_settings(path)

    @property
    def files(self) -> dict[str, bytes]:
        """The content of each file that is included or that an option names, and of the site's configuration."""
        return {path: data for path, data in self._contents.items() if data is not None}

    def iter_directories(self, is_directory: Callable[[str], bool]) -> Iterator[str]:
        """Yield the paths that `directory` options name."""
        for page_path, reference in self.directories:
            if path := next(filter(is_directory, iter_reference_paths(page_path, reference)), None):
                yield path

    def _add_option_targets(self, page_path: str, text: str) -> None:
        for match in _FENCE_OPTIONS.finditer(text):
            options = parse_attributes(match[1])
            if workflow_path := self._find_file(page_path, options.get("file", "")):
                self.workflow_paths[workflow_path] = None
            self._find_file(page_path, options.get("base", ""))
            if "view" in options:
                self.directories.append((page_path, options.get("directory") or "."))

    def _add_site_settings(self, page_path: str) -> None:
        """Read the configuration of the page's site and the base file that it names, if it affects an example."""
        config = find_site_config(page_path, self._probe_file)
        if config.base or config.engine:
            find_site_config(page_path, self._read_once)
        if config.base.lower().endswith(WORKFLOW_SUFFIXES):
            self._read_once(config.base)

    def _find_file(self, page_path: str, reference: str) -> str | None:
        is_yaml = reference.lower().endswith(WORKFLOW_SUFFIXES)
        path = self._read_first(iter_reference_paths(page_path, reference)) if is_yaml else None
        if reference and path is None:
            self.missing_files.add((page_path, reference))
        return path

    def _read_first(self, paths: Iterable[str]) -> str | None:
        """Read the first of `paths` that exists, and return its path."""
        return next((path for path in paths if self._read_once(path) is not None), None)

    def _read_once(self, path: str) -> bytes | None:
        """Return the content of `path`, or None if it is missing or would take all files past `limits.BYTES`."""
        if path not in self._contents:
            data = self._read_file(path)
            if data is not None and self._byte_count + len(data) > limits.BYTES.maximum:
                data = None
            self._byte_count += len(data or b"")
            self._contents[path] = data
        return self._contents[path]
