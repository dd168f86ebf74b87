"""The one rule that finds a workflow's base file. It depends only on the workflow's directory and the files near it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple, Protocol

from daglens.engines.classification import assess_file
from daglens.engines.detection import BASE_FILE_LAYOUT
from daglens.engines.registry import DEFAULT_ENGINE
from daglens.resolver.evidence import ACCEPTED_SCORE
from daglens.resolver.root_keys import get_root_keys
from daglens.resolver.sources import Source

from .file_filter import decode_source, find_skip_reason, is_global_base_path

#: A base file that is not above the workflow is at most this many directories below a directory that is.
_MAX_SEARCH_DEPTH = 2
#: The search reads at most this many files below one directory.
_MAX_READ_FILES = 500
#: A search for any workflow reads this many files first, since one of them usually is one.
_FIRST_BATCH_SIZE = 8


class DirectoryListing(NamedTuple):
    """The sorted names of the YAML files and of the subdirectories in one directory."""

    file_names: Sequence[str] = ()
    directory_names: Sequence[str] = ()


class FileTree(Protocol):
    """Read access to a file system, an upload or a commit. Paths are absolute."""

    def list_directory(self, directory: PurePath) -> DirectoryListing:
        """Return the entries of `directory`, or none if it cannot be read."""

    def read_files(self, paths: Sequence[PurePath]) -> Mapping[PurePath, bytes]:
        """Return the content of those of `paths` that can be read."""


class SearchScope(NamedTuple):
    """The outermost directories of a search. Only up to `subtree_root` are an ancestor's subdirectories searched."""

    ancestor_root: PurePath
    subtree_root: PurePath


class MemoryTree:
    """A `FileTree` of `paths`, whose content `read_files` returns."""

    def __init__(
        self, paths: Sequence[PurePath], read_files: Callable[[Sequence[PurePath]], Mapping[PurePath, bytes]]
    ) -> None:
        self._read_files = read_files
        self._file_names: dict[PurePath, list[str]] = {}
        self._directory_names: dict[PurePath, set[str]] = {}
        for path in filter(lambda path: has_yaml_suffix(path.name), paths):
            self._file_names.setdefault(path.parent, []).append(path.name)
        for directory in self._file_names:
            for child in (directory, *directory.parents)[:-1]:
                self._directory_names.setdefault(child.parent, set()).add(child.name)

    def list_directory(self, directory: PurePath) -> DirectoryListing:
        """Implement `FileTree.list_directory`."""
        file_names, directory_names = self._file_names.get(directory, ()), self._directory_names.get(directory, ())
        return DirectoryListing(sorted(file_names), sorted(directory_names))

    def read_files(self, paths: Sequence[PurePath]) -> Mapping[PurePath, bytes]:
        """Implement `FileTree.read_files`."""
        return self._read_files(paths)


def has_yaml_suffix(name: str) -> bool:
    """Return True if the file name `name` ends in `.yaml` or `.yml`, in any case."""
    return name.lower().endswith((".yaml", ".yml"))


def is_foreign_base(source: Source) -> bool:
    """Return True if `source`, which has a base file's name, has so few of the engine's keys that it is another's."""
    root_keys = get_root_keys(source)
    foreign_count = len(root_keys.intersection(DEFAULT_ENGINE.assess_content(source).foreign_keys))
    return foreign_count > 1 and foreign_count > 2 * (len(root_keys) - foreign_count)


@dataclass
class BaseSearch:
    """Finds base files in `tree`, within `scope`. Results are cached by directory."""

    tree: FileTree
    scope: SearchScope
    _listings: dict[PurePath, DirectoryListing] = field(default_factory=dict)
    _sources: dict[PurePath, Source | None] = field(default_factory=dict)
    _results: dict[tuple[Callable[[PurePath], PurePath | None], PurePath], PurePath | None] = field(
        default_factory=dict
    )

    def find_base(self, directory: PurePath) -> PurePath | None:
        """Return the base file of the workflows in `directory`, or None.

        It is the nearest file with a base file's name in `directory` or above it, else the nearest such file in a
        directory without workflows, else the nearest settings file that defines a custom type that a workflow calls.
        """
        ancestors = _list_ancestors(directory, self.scope.ancestor_root)
        for ancestor in ancestors:
            base = self._find_cached(self._find_own_base, ancestor)
            if ancestor.name == BASE_FILE_LAYOUT.workflow_directory and ancestor != ancestors[-1]:
                base = self._find_cached(self._find_own_base, ancestor.parent) or base
            if base or _is_namespace(ancestor):
                return base
        for find in (self._find_base_in_subdirectory, self._find_base_by_types):
            for ancestor in _list_ancestors(directory, self.scope.subtree_root):
                if base := self._find_cached(find, ancestor):
                    return base
        return None

    def _find_cached(self, find: Callable[[PurePath], PurePath | None], directory: PurePath) -> PurePath | None:
        if (find, directory) not in self._results:
            self._results[find, directory] = find(directory)
        return self._results[find, directory]

    def _find_own_base(self, directory: PurePath) -> PurePath | None:
        """Return the file in `directory` that has a base file's name and is not another tool's."""
        sources = self._read_sources([path for path in self._list_files(directory, 0) if _has_base_name(path)])
        return next((path for path, source in sources.items() if not is_foreign_base(source)), None)

    def _find_base_in_subdirectory(self, directory: PurePath) -> PurePath | None:
        """Return the outermost base file below `directory` that is clearly one, and has no workflows of its own."""
        paths = [path for path in self._list_files(directory, _MAX_SEARCH_DEPTH) if _has_base_name(path)]
        for path, source in self._read_sources(paths).items():
            evidence = DEFAULT_ENGINE.assess_content(source)
            is_base = evidence.is_base_candidate or evidence.score >= ACCEPTED_SCORE
            if is_base and not _is_namespace(path.parent) and not any(self._iter_workflows(path.parent)):
                return path
        return None

    def _find_base_by_types(self, directory: PurePath) -> PurePath | None:
        """Return the outermost settings file in or just below `directory` whose custom types a workflow calls."""
        for path, source in self._read_sources(self._list_files(directory, 1)).items():
            defined_types = DEFAULT_ENGINE.list_defined_types(source)
            if not defined_types or BASE_FILE_LAYOUT.parse_workspace_name(path.as_posix()) or _has_base_name(path):
                continue
            if DEFAULT_ENGINE.assess_content(source).is_base_candidate:
                called_types = map(DEFAULT_ENGINE.list_called_types, self._iter_workflows(directory))
                if any(defined_types & names for names in called_types):
                    return path
        return None

    def _iter_workflows(self, directory: PurePath) -> Iterator[Source]:
        """Yield the files in and near below `directory` that are certainly workflows."""
        paths = self._list_files(directory, _MAX_SEARCH_DEPTH)[:_MAX_READ_FILES]
        for batch in (paths[:_FIRST_BATCH_SIZE], paths[_FIRST_BATCH_SIZE:]):
            for path, source in self._read_sources(batch).items():
                if not _has_base_name(path) and assess_file(source, DEFAULT_ENGINE).is_certain_workflow:
                    yield source

    def _list_directory(self, directory: PurePath) -> DirectoryListing:
        if directory not in self._listings:
            self._listings[directory] = self.tree.list_directory(directory)
        return self._listings[directory]

    def _list_files(self, directory: PurePath, max_depth: int) -> list[PurePath]:
        """Return the YAML files at most `max_depth` directories below `directory`, outermost first."""
        paths = []
        directories = [directory]
        for depth in range(max_depth + 1):
            listings = {parent: self._list_directory(parent) for parent in directories}
            paths += [parent / name for parent, listing in listings.items() for name in listing.file_names]
            if depth < max_depth:
                directories = [parent / name for parent in listings for name in listings[parent].directory_names]
        return paths

    def _read_sources(self, paths: list[PurePath]) -> dict[PurePath, Source]:
        """Return the first `_MAX_READ_FILES` of `paths`, decoded, except those that are unreadable or private."""
        paths = paths[:_MAX_READ_FILES]
        new_paths = [path for path in paths if path not in self._sources]
        self._sources |= dict.fromkeys(new_paths)
        if new_paths:
            for path, data in self.tree.read_files(new_paths).items():
                if not find_skip_reason(path.name, data.__bytes__):
                    self._sources[path] = decode_source(path.name, data)
        return {path: source for path in paths if (source := self._sources[path])}


def _is_namespace(directory: PurePath) -> bool:
    """Return True if `directory` is a namespace, which inherits nothing from outside."""
    is_among_workflows = directory.parent.parent.name == BASE_FILE_LAYOUT.workflow_directory
    return directory.parent.name == BASE_FILE_LAYOUT.namespace_directory and not is_among_workflows


def _has_base_name(path: PurePath) -> bool:
    return is_global_base_path(path.as_posix())


def _list_ancestors(directory: PurePath, root: PurePath) -> list[PurePath]:
    """Return `directory` and its ancestors up to `root`, nearest first. Return only `directory` if it is outside."""
    return [directory, *(ancestor for ancestor in directory.parents if ancestor.is_relative_to(root))]
