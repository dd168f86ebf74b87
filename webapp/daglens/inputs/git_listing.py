"""Lists the files of a commit or of the working tree that can be part of a project, including those of submodules."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from daglens.resolver.problems import quote_code

from .disk_tree import REPOSITORY_MARKER, read_bounded_bytes
from .errors import InputError
from .file_filter import BASE_FILE_PATTERN, CONFIG_FILE_NAME, WORKFLOW_SUFFIXES, is_markdown_path
from .git_repository import GitRepository

_SYMLINK_MODE = "120000"
_SUBMODULE_MODE = "160000"
#: The tag of `git ls-files -t` for a file that a sparse checkout omits.
_SKIP_WORKTREE_TAG = "S"


class GitFile(NamedTuple):
    """A file whose content is the object `object_id` of `repository`, or is on disk if `object_id` is empty."""

    repository: GitRepository
    object_id: str
    is_symlink: bool


@dataclass
class GitListing:
    """The symlinks, workflow files, pages, configuration files and files named `input_name` of one version."""

    input_name: str
    #: By absolute path.
    files: dict[Path, GitFile] = field(default_factory=dict)
    #: The submodules that lack the commit which this version refers to.
    unfetched_submodules: list[Path] = field(default_factory=list)
    #: The repository and the object id of the files of other types, by absolute path. A page may include one.
    _other_files: dict[str, tuple[GitRepository, str]] = field(default_factory=dict)

    def add_other_file(self, path: Path) -> None:
        """Add the file `path` if this version has it, whatever its type."""
        if entry := self._other_files.pop(path.as_posix(), None):
            repository, object_id = entry
            if object_id:
                self.files[path] = GitFile(repository, object_id, is_symlink=False)
            else:
                self._add_disk_file(repository, path)

    def has_path(self, path: Path) -> bool:
        """Return True if this version has the file or directory `path`, or a symlink that may lead to it."""
        if any(prefix in self.files for prefix in (path, *path.parents)):
            return True
        name = path.as_posix()
        if entry := self._other_files.get(name):
            return bool(entry[1]) or os.path.lexists(path)  # The index also lists a file that was deleted from disk.
        return path in self._directories

    @cached_property
    def _directories(self) -> set[Path]:
        return {
            ancestor
            for directory in {path.parent for path in self.files}
            for ancestor in (directory, *directory.parents)
        }

    def add_commit(self, repository: GitRepository, commit_id: str) -> None:
        """Add the files of `commit_id`. A submodule that is not checked out has none."""
        for record in repository.list_records("ls-tree", "-r", "--full-tree", commit_id):
            metadata, _, name = record.partition("\t")
            mode, _, object_id = metadata.split()
            if not (self._is_relevant(name, mode) and _is_inside_repository(name)):
                self._other_files[f"{repository.root.as_posix()}/{name}"] = repository, object_id
                continue
            path = repository.root / name
            if mode != _SUBMODULE_MODE:
                self.files[path] = GitFile(repository, object_id, mode == _SYMLINK_MODE)
            elif submodule := _find_submodule(path):
                if submodule.find_commit(object_id):
                    self.add_commit(submodule, object_id)
                else:
                    self.unfetched_submodules.append(path)

    def add_working_tree(self, repository: GitRepository) -> None:
        """Add the files on disk that git does not ignore, and from the index those that a sparse checkout omits."""
        for record in repository.list_records("ls-files", "--stage", "-t"):
            metadata, _, name = record.partition("\t")
            tag, mode, object_id, _ = metadata.split()
            if not (self._is_relevant(name, mode) and _is_inside_repository(name)):
                self._other_files[f"{repository.root.as_posix()}/{name}"] = repository, ""
                continue
            path = repository.root / name
            if mode == _SUBMODULE_MODE:
                if submodule := _find_submodule(path):
                    self.add_working_tree(submodule)
            elif tag == _SKIP_WORKTREE_TAG and not os.path.lexists(path):
                self.files[path] = GitFile(repository, object_id, mode == _SYMLINK_MODE)
            else:
                self._add_disk_file(repository, path)
        for name in repository.list_records("ls-files", "--others", "--exclude-standard"):
            path = repository.root / name
            if self._is_relevant(name) or path.is_symlink():
                self._add_disk_file(repository, path)
            else:
                self._other_files[path.as_posix()] = repository, ""

    def add_ignored_settings(self, repository: GitRepository) -> None:
        """Add the ignored base files, configuration files and symlinks to directories, as they are on disk."""
        for name in repository.list_records("ls-files", "--others", "--ignored", "--exclude-standard", "--directory"):
            path = repository.root / name
            is_setting = path.name == CONFIG_FILE_NAME or BASE_FILE_PATTERN.match(path.name)
            if (is_setting or (path.is_symlink() and path.is_dir())) and path not in self.files:
                self._add_disk_file(repository, path)

    def read_files(self, paths: Sequence[Path]) -> dict[Path, bytes]:
        """Return the content of each of `paths`. That of a symlink is its target."""
        contents = {}
        paths_by_repository = defaultdict(list)
        for path in paths:
            file = self.files[path]
            if file.object_id:
                paths_by_repository[file.repository].append(path)
                continue
            try:
                contents[path] = os.fsencode(path.readlink()) if file.is_symlink else read_bounded_bytes(path)
            except OSError as error:
                raise InputError(f"{quote_code(path)} cannot be read: {error.strerror}.") from None
        for repository, object_paths in paths_by_repository.items():
            objects = repository.read_objects([self.files[path].object_id for path in object_paths])
            contents.update(zip(object_paths, objects, strict=True))
        return contents

    def _is_relevant(self, name: str, mode: str = "") -> bool:
        file_name = name.rpartition("/")[2]
        is_input = file_name.lower().endswith(WORKFLOW_SUFFIXES) or file_name in (CONFIG_FILE_NAME, self.input_name)
        return is_input or is_markdown_path(name) or mode in (_SYMLINK_MODE, _SUBMODULE_MODE)

    def _add_disk_file(self, repository: GitRepository, path: Path) -> None:
        is_symlink = path.is_symlink()
        if is_symlink or path.is_file():
            self.files[path] = GitFile(repository, "", is_symlink)


def remove_unfetched_files(repository: GitRepository, old: GitListing, new: GitListing) -> None:
    """Remove from both listings the files that they share and that a partial clone has not fetched."""
    shared_paths = [path for path, file in new.files.items() if file.object_id and old.files.get(path) == file]
    if not shared_paths:
        return
    output = repository.read_output("rev-list", "--objects", "--missing=print", "--no-walk", "HEAD", "--")
    missing_ids = {line[1:].decode() for line in output.splitlines() if line.startswith(b"?")}
    for path in shared_paths:
        if new.files[path].object_id in missing_ids:
            del old.files[path], new.files[path]


def _is_inside_repository(name: str) -> bool:
    return {"", ".."}.isdisjoint(re.split(r"[/\\]", name)) and not Path(name).drive


def _find_submodule(path: Path) -> GitRepository | None:
    """Return the repository that is checked out at `path`, unless a symlink leads there."""
    return GitRepository(path) if (path / REPOSITORY_MARKER).exists() and path.resolve() == path else None
