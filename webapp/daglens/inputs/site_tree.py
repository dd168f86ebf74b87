"""What Markdown pages need to know about the part of their site that is outside the input files."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from .bundle import Bundle
from .markdown_pages import iter_reference_paths
from .page_references import PageReferences, is_readable_option_target
from .site_config import SiteConfig, find_site_config, list_ancestors


class SiteTree(NamedTuple):
    """The files that a site generator could read. It opens only a site's configuration and the base file in that.

    All paths are absolute.
    """

    #: The outermost directory that can be the root of a site.
    top_directory: Path
    #: The directory that the names in a bundle are relative to.
    root_directory: Path
    #: The workflows of every directory in this one were read.
    input_directory: Path
    has_path: Callable[[Path], bool]
    #: Returns None for a file that is missing, or that a symlink leads to.
    read_file: Callable[[Path], bytes | None]

    def find_site_defaults(self) -> Bundle | None:
        """Return `Bundle.site_defaults`, from the nearest configuration in or above `input_directory`."""
        config = self._find_config(self._to_name(os.fspath(self.input_directory / "index.md")))
        if not (config.base or config.engine):
            return None
        path = self._to_path(config.base)
        # Without this check, a committed configuration could make a report quote any file on the machine.
        is_allowed = is_readable_option_target(config.base) and path.is_relative_to(self._to_path(config.directory))
        data = self.read_file(path) if is_allowed else None
        if data is None:
            return Bundle({}, engine=config.engine)
        name = Path(os.path.relpath(path, self.root_directory)).as_posix()
        return Bundle({name: data}, name, engine=config.engine)

    def find_absent_references(self, references: PageReferences) -> dict[str, frozenset[str]]:
        """Return `Bundle.absent_references` for the pages of `references`."""
        read_paths = {Path(os.path.normpath(self.root_directory / name)) for name in references.files}
        absent_references = defaultdict(set)

        def has_unread_path(paths: Iterator[Path]) -> bool:
            return any(path not in read_paths and self.has_path(path) for path in paths)

        for page_path, reference in references.missing_files:
            if not (is_readable_option_target(reference) and has_unread_path(self._iter_paths(page_path, reference))):
                absent_references[page_path].add(reference)
        for page_path, target in references.missing_includes:
            if "://" not in target and not has_unread_path(self._iter_include_paths(page_path, target)):
                absent_references[page_path].add(target)
        for page_path, reference in references.directories:
            paths = self._iter_paths(page_path, reference)
            outer_paths = (path for path in paths if not path.is_relative_to(self.input_directory))
            if reference == "." or not has_unread_path(outer_paths):
                absent_references[page_path].add(reference)
        return {page_path: frozenset(names) for page_path, names in absent_references.items()}

    def _iter_paths(self, page_path: str, reference: str) -> Iterator[Path]:
        """Yield the paths that the value `reference` of an option can mean, whatever the site's root is."""
        return map(self._to_path, iter_reference_paths(self._to_name(page_path), reference))

    def _iter_include_paths(self, page_path: str, target: str) -> Iterator[Path]:
        """Yield the paths that an include of `target` can mean. A tag can set `base_path` to any ancestor."""
        page_name = self._to_name(page_path)
        config = self._find_config(page_name)
        config = SiteConfig((*config.include_directories, *list_ancestors(page_name)), is_known=False)
        # The target of a VitePress include is a name in the bundle.
        return map(self._to_path, [*config.list_include_paths(target.partition(":")[0].strip()), self._to_name(target)])

    def _find_config(self, page_name: str) -> SiteConfig:
        return find_site_config(page_name, lambda name: self.read_file(self._to_path(name)))

    def _to_name(self, bundle_name: str) -> str:
        return Path(os.path.relpath(self.root_directory / bundle_name, self.top_directory)).as_posix()

    def _to_path(self, name: str) -> Path:
        return Path(os.path.normpath(self.top_directory / name.replace("\0", "")))
