"""The local file system as the base file search sees it, and the directories at which that search stops."""

import os
import re
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePath

from daglens.engines.detection import BASE_FILE_LAYOUT
from daglens.resolver import limits

from .base_search import DirectoryListing, SearchScope, has_yaml_suffix
from .file_filter import BASE_FILE_PATTERN, IGNORED_DIRECTORY_PATTERN

#: The entry that marks the root of a repository. It is a file in a worktree or a submodule.
REPOSITORY_MARKER = ".git"
#: The search reads this much of a file, which is enough to tell what it is.
MAX_SEARCHED_BYTES = 300_000


class DiskTree:
    """A `FileTree` of the file system. It omits symlinks to directories, and to anything but YAML under `root`."""

    def __init__(self, root: PurePath) -> None:
        self._root = root

    def list_directory(self, directory: PurePath) -> DirectoryListing:
        """Implement `FileTree.list_directory`."""
        file_names, directory_names = [], []
        with suppress(OSError), os.scandir(directory) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if not re.search(IGNORED_DIRECTORY_PATTERN, entry.name):
                        directory_names.append(entry.name)
                elif has_yaml_suffix(entry.name) and self._is_allowed_file(entry):
                    file_names.append(entry.name)
        return DirectoryListing(sorted(file_names), sorted(directory_names))

    def read_files(self, paths: Sequence[PurePath]) -> Mapping[PurePath, bytes]:
        """Implement `FileTree.read_files`."""
        contents = {}
        for path in paths:
            with suppress(OSError):
                contents[path] = read_bounded_bytes(Path(path), MAX_SEARCHED_BYTES)
        return contents

    def _is_allowed_file(self, entry: os.DirEntry[str]) -> bool:
        if not entry.is_symlink():
            return entry.is_file()
        target = Path(os.path.realpath(entry.path))
        return target.is_relative_to(self._root) and has_yaml_suffix(target.name) and target.is_file()


def read_bounded_bytes(path: Path, max_bytes: int = limits.BYTES.maximum + 1) -> bytes:
    """Return the content of `path`, truncated to `max_bytes`: by default one more than `limits.BYTES` allows."""
    with path.open("rb") as file:
        is_small = 0 < os.fstat(file.fileno()).st_size < max_bytes
        return file.read() if is_small else file.read(max_bytes)


def find_search_scope(directory: Path) -> SearchScope:
    """Return how far from the resolved `directory` a base file is searched for.

    In a repository, that is its root. Elsewhere, the search stops at the home directory and below a directory that all
    users share. Unrelated projects may be side by side there, so it enters only `directory` and the siblings of the
    default workflow directory.
    """
    ancestors = [directory, *directory.parents]
    for ancestor in ancestors:
        if os.path.lexists(ancestor / REPOSITORY_MARKER):
            return SearchScope(ancestor, ancestor)
    home_directory = Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 `Path.home` can raise.
    ancestor_root = subtree_root = directory
    for child, parent in zip(ancestors, directory.parents, strict=False):
        is_shared = _is_shared_directory(parent)
        if child == home_directory or (is_shared and child != directory):
            break
        ancestor_root = parent
        if child.name == BASE_FILE_LAYOUT.workflow_directory and not is_shared and parent != home_directory:
            subtree_root = parent
    return SearchScope(ancestor_root, subtree_root)


def _is_shared_directory(directory: Path) -> bool:
    """Return True for the root of the file system, and for a directory such as `/tmp`."""
    with suppress(OSError):
        return directory == directory.parent or bool(directory.stat().st_mode & stat.S_ISVTX)
    return True


def find_base_files(directory: Path) -> list[Path]:
    """Return the sorted entries of `directory` that have a base file's name."""
    with suppress(OSError):
        return [directory / name for name in sorted(os.listdir(directory)) if BASE_FILE_PATTERN.match(name)]  # noqa: PTH208
    return []


def is_file_in(path: Path, directory: Path) -> bool:
    """Return True if `path` resolves to a regular file under `directory`."""
    return path.is_file() and path.resolve().is_relative_to(directory)
