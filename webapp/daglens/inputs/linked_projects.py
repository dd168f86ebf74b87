"""Reads from disk the files that Markdown pages refer to, where those are not among a source's input paths."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from daglens.resolver import limits

from .base_search import SearchScope, is_foreign_base
from .bundle import Bundle, JobRunner
from .disk_tree import REPOSITORY_MARKER, find_base_files, is_file_in, read_bounded_bytes
from .file_filter import CONFIG_FILE_NAME, DOCS_DIRECTORY, WORKFLOW_DIRECTORY_NAMES, decode_source, is_private_file

if TYPE_CHECKING:
    from .filesystem import FileSystemSource
    from .page_references import PageReferences
    from .site_tree import SiteTree


class ReferenceReader:
    """Reads the files that the pages of `source` name. Nothing outside `boundary`, a resolved directory, is read."""

    def __init__(self, source: "FileSystemSource", boundary: Path) -> None:
        self._source = source
        self._boundary = boundary

    def read_file(self, name: str) -> bytes | None:
        """Return the content of the file that the bundle calls `name`, or None if a page may not refer to it."""
        path = self._resolve_name(name)
        if path is None or (data := _read_optional_file(path)) is None:
            return None
        return None if is_private_file(path.relative_to(self._boundary).as_posix(), data) else data

    def read_projects(self, references: "PageReferences", run_job: JobRunner) -> Iterator[Bundle]:
        """Yield the projects of the workflow files and directories in `references` that the source does not cover."""
        from .directory_cache import read_directory, read_with_named_files

        files_by_directory: defaultdict[Path, list[Path]] = defaultdict(list)
        for name in references.workflow_paths:
            path = self._source.root_directory.resolve() / name
            if not self._is_covered(path):
                files_by_directory[self._find_call_scope(path.parent.resolve())].append(path)
        for directory, paths in files_by_directory.items():
            # The boundary is often a whole repository, of which only the file's neighbours matter.
            excluded_directories = set(directory.iterdir()) if directory == self._boundary else ()
            source = self._create_source([directory], excluded_directories)
            try:
                yield read_with_named_files(source, paths, run_job)
            except limits.LimitError:
                yield replace(source, input_paths=paths).read(run_job)
        for name in dict.fromkeys(references.iter_directories(self._is_directory)):
            path = self._source.root_directory.resolve() / name
            if not self._is_covered(path):
                with suppress(limits.LimitError):  # The block is then reported as not read.
                    yield read_directory(self._create_source([path], ()), run_job)

    def create_site_tree(self, scope: SearchScope, on_read: Callable[[Path], object] | None = None) -> "SiteTree":
        """Return the tree of a site whose root is within `scope`. `on_read` is called with each path that it reads."""
        from .site_tree import SiteTree

        def read_file(path: Path) -> bytes | None:
            if on_read:
                on_read(path)
            return _read_optional_file(path) if Path(os.path.realpath(path)) == path else None

        root_directory = self._source.root_directory.resolve()
        return SiteTree(Path(scope.ancestor_root), root_directory, self._boundary, os.path.exists, cache(read_file))

    def _create_source(self, paths: list[Path], excluded_directories: set[Path] | tuple[()]) -> "FileSystemSource":
        return replace(self._source, input_paths=paths, excluded_directories=excluded_directories, reads_pages=False)

    def _resolve_name(self, name: str) -> Path | None:
        """Return the path of `name` with symlinks resolved, or None if that is outside the boundary."""
        path = Path(os.path.realpath(self._source.root_directory / name.replace("\0", "")))
        return path if path.is_relative_to(self._boundary) else None

    def _is_directory(self, name: str) -> bool:
        path = self._resolve_name(name)
        return path is not None and os.path.isdir(path)  # noqa: PTH112

    def _is_covered(self, path: Path) -> bool:
        """Return True if `path` is in an input directory, and not in a project that is nested there."""
        path = path.resolve()
        if any(path.is_relative_to(directory.resolve()) for directory in self._source.excluded_directories):
            return False
        input_directories = {directory.resolve() for directory in self._source.input_paths if directory.is_dir()}
        for ancestor in (path, *path.parents):
            if ancestor in input_directories or os.path.lexists(ancestor / CONFIG_FILE_NAME):
                return ancestor in input_directories
        return False

    def _find_call_scope(self, directory: Path) -> Path:
        """Return the directory with the workflows that one in `directory` can call."""
        for ancestor in (directory, *directory.parents):
            if ancestor.name in WORKFLOW_DIRECTORY_NAMES and ancestor.is_relative_to(self._boundary):
                return ancestor
        return directory


def _read_optional_file(path: Path) -> bytes | None:
    """Return the content of `path`, or None unless it is a readable regular file."""
    return read_bounded_bytes(path) if os.path.isfile(path) and os.access(path, os.R_OK) else None  # noqa: PTH113


def find_workflow_directory_base(directory: Path, scope: SearchScope) -> Path | None:
    """Return the base file in a directory for workflows that is in or beside `directory`, for pages without one.

    Outside a repository, only the siblings of a `docs` directory are known to belong to the same project.
    """
    is_repository = os.path.lexists(scope.ancestor_root / REPOSITORY_MARKER)
    roots = [directory]
    roots += [path.parent for path in (directory, *directory.parents) if is_repository or path.name == DOCS_DIRECTORY]
    for root in roots:
        for name in WORKFLOW_DIRECTORY_NAMES if root.is_relative_to(scope.ancestor_root) else ():
            for path in find_base_files(root / name):
                if is_file_in(path, root) and not is_foreign_base(decode_source(path.name, read_bounded_bytes(path))):
                    return path
    return None
