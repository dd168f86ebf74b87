"""Reads a project as it is in a git commit, or as git sees the working tree.

Files are read from git's object database, so no hook or filter runs. They are copied to a temporary directory that
mirrors their absolute paths, where `FileSystemSource` finds the base file and `daglens.toml` as it does on disk.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from daglens.engines.detection import BASE_FILE_LAYOUT
from daglens.resolver.problems import quote_code

from .base_search import BaseSearch, MemoryTree, SearchScope
from .bundle import Bundle, JobRunner
from .config import parse_project_config
from .disk_tree import MAX_SEARCHED_BYTES, REPOSITORY_MARKER, read_bounded_bytes
from .errors import InputError
from .file_filter import (
    BASE_FILE_PATTERN,
    CONFIG_FILE_NAME,
    IGNORED_DIRECTORY_PATTERN,
    WORKFLOW_DIRECTORY_NAMES,
    is_markdown_path,
)
from .filesystem import FileSystemSource
from .git_listing import GitListing, remove_unfetched_files
from .git_repository import GitRepository

if TYPE_CHECKING:
    from .page_references import PageReferences

#: The limit of Linux on the symlinks in one path. It ends a cycle.
_MAX_SYMLINK_DEPTH = 40


class _Mirror(NamedTuple):
    """A directory that stands in for the file system's root. Its symlinks only point to files inside it."""

    root: Path

    def map_path(self, path: Path) -> Path:
        """Return the path in the mirror that corresponds to the absolute `path`."""
        return self.root / path.relative_to(path.anchor)

    def write_file(self, path: Path, data: bytes) -> None:
        with self._prepare_destination(path) as destination:
            destination.write_bytes(data)

    def create_symlink(self, path: Path, target: Path) -> None:
        with self._prepare_destination(path) as destination:
            if not os.path.lexists(destination):
                destination.symlink_to(self.map_path(target))

    @contextmanager
    def _prepare_destination(self, path: Path) -> Iterator[Path]:
        """Yield the mirrored `path` with its directory created. Convert an `OSError` to an `InputError`."""
        destination = self.map_path(path)
        try:
            destination.parent.mkdir(parents=True, exist_ok=True)
            yield destination
        except OSError as error:
            raise InputError(f"{quote_code(path.name)} of that revision cannot be copied: {error.strerror}.") from None


@dataclass(frozen=True)
class GitRevision:
    """The file or directory `path` in one commit or in the working tree. All paths are absolute."""

    path: Path
    repository_root: Path
    listing: GitListing

    @property
    def has_path(self) -> bool:
        """True if this version has a readable file at or under `path`."""
        return any(file_path.is_relative_to(self.path) for file_path in self.listing.files)

    def read(self, base: Path | None, engine: str | None, run_job: JobRunner) -> Bundle:
        """Return the bundle of `path`, with names relative to `repository_root`. It is empty unless `has_path`.

        `base` is ignored if it is in the repository but not in the commit. Raise `InputError` or `LimitError`.
        """
        self._check_submodules(self.path)
        if not self.has_path:
            return Bundle({})
        if base:
            base = _resolve_directories(base)
        with TemporaryDirectory(prefix="daglens-") as temporary_directory:
            mirror = _Mirror(Path(temporary_directory).resolve())
            mirror.write_file(self.repository_root / REPOSITORY_MARKER, b"")
            self._copy_files(mirror, self._list_required_paths(base))
            references = self._copy_referenced_files(mirror)
            for directory in self.repository_root.parents:
                _copy_from_disk(mirror, directory / CONFIG_FILE_NAME)
            for base_path in filter(None, [base, self._find_configured_base(mirror)]):
                self._copy_base(mirror, base_path)
            mirrored_base = mirror.map_path(base) if base and mirror.map_path(base).exists() else None
            mirrored_root = mirror.map_path(self.repository_root)
            bundle = FileSystemSource([mirror.map_path(self.path)], mirrored_root, mirrored_base, engine).read(run_job)
        return self._add_site_information(bundle, references) if references else bundle

    def _list_required_paths(self, base: Path | None) -> list[Path]:
        """Return the files under `path`, and the base and configuration files that `FileSystemSource` looks for."""
        ancestors = set(self.path.parents)
        paths = [path for path in self.listing.files if self._is_input_file(path)]
        if not base:
            paths += self._list_searched_paths({path.parent for path in paths})
        return paths + [path for path in self.listing.files if _is_context_file(path, ancestors)]

    def _copy_referenced_files(self, mirror: _Mirror) -> "PageReferences | None":
        """Copy the files that the pages in `mirror` include or name, unless they are outside the directory `path`.

        Return the references of the pages, or None if there is no page.
        """
        page_paths = [path for path in self.listing.files if is_markdown_path(path.name) and self._is_input_file(path)]
        if not page_paths:
            return None
        from .page_references import PageReferences

        boundary = self.repository_root if self.path in self.listing.files else self.path

        def read_file(name: str) -> bytes | None:
            path = Path(os.path.normpath(self.repository_root / name))
            if not path.is_relative_to(boundary):
                return None
            self.listing.add_other_file(path)
            if path in self.listing.files and not os.path.lexists(mirror.map_path(path)):
                self._copy_files(mirror, [path])
            is_copied = path in self.listing.files and mirror.map_path(path).is_file()
            return read_bounded_bytes(mirror.map_path(path)) if is_copied else None

        names = (path.relative_to(self.repository_root).as_posix() for path in page_paths)
        return PageReferences({name: read_file(name) or b"" for name in names}, read_file)

    def _add_site_information(self, bundle: Bundle, references: "PageReferences") -> Bundle:
        """Return `bundle` with the fields that depend on files outside `path`, which a mirror lacks."""
        from .site_tree import SiteTree

        root = self.repository_root
        tree = SiteTree(root, root, self.path, self._has_site_path, cache(self._read_file))
        absent_references = tree.find_absent_references(references)
        return replace(bundle, absent_references=absent_references, site_defaults=tree.find_site_defaults())

    def _has_site_path(self, path: Path) -> bool:
        """Return True if this version has the file or directory `path`, or if it is on disk and unknown to git."""
        if self.listing.has_path(path):
            return True
        is_outside = not path.is_relative_to(self.repository_root)
        return os.path.lexists(path) and (is_outside or GitRepository(self.repository_root).is_ignored(path))

    def _read_file(self, path: Path) -> bytes | None:
        self.listing.add_other_file(path)
        file = self.listing.files.get(path)
        return self.listing.read_files([path])[path] if file and not file.is_symlink else None

    def _list_searched_paths(self, directories: set[Path]) -> list[Path]:
        """Return the files that the search for the base files of `directories` reads."""
        searched_paths: list[Path] = []

        def read_files(paths: Sequence[PurePath]) -> dict[PurePath, bytes]:
            searched_paths.extend(map(Path, paths))
            contents = self.listing.read_files(list(map(Path, paths)))
            return {path: contents[Path(path)][:MAX_SEARCHED_BYTES] for path in paths}

        root_length = len(str(self.repository_root))
        visible_paths = [path for path in self.listing.files if not _is_ignored(path.parent.as_posix()[root_length:])]
        scope = SearchScope(self.repository_root, self.repository_root)
        base_search = BaseSearch(MemoryTree(visible_paths, read_files), scope)
        for directory in directories:
            base_search.find_base(directory)
        return searched_paths

    def _is_input_file(self, file_path: Path) -> bool:
        """Return True if `file_path` is at or under `path`, and not in an ignored directory."""
        if not file_path.is_relative_to(self.path):
            return False
        directory = "/".join(file_path.relative_to(self.path).parts[:-1])
        return not _is_ignored(directory)

    def _find_configured_base(self, mirror: _Mirror) -> Path | None:
        """Return the base file that the nearest `daglens.toml` in `mirror` names, as a path outside the mirror."""
        for directory in (self.path, *self.path.parents):
            config_path = mirror.map_path(directory / CONFIG_FILE_NAME)
            if config_path.is_file():
                base = parse_project_config(CONFIG_FILE_NAME, config_path.read_bytes()).base
                return Path(os.path.normpath(directory / base)) if base else None
        return None

    def _copy_base(self, mirror: _Mirror, path: Path) -> None:
        """Copy the base file `path`. One that is ignored or outside the repository is copied as it is on disk."""
        for target in self._copy_files(mirror, [path]):
            self._check_submodules(target)
            is_outside = not target.is_relative_to(self.repository_root)
            if is_outside or GitRepository(self.repository_root).is_ignored(target):
                _copy_from_disk(mirror, target)

    def _copy_files(self, mirror: _Mirror, paths: list[Path]) -> list[Path]:
        """Copy `paths` and the symlinks on the way to them to `mirror`. Return the targets that this version lacks."""
        files = self.listing.files
        symlinks = {path for path, file in files.items() if file.is_symlink}
        missing_paths = []
        for _ in range(_MAX_SYMLINK_DEPTH):
            symlink_by_path = {path: link for path in paths if (link := _find_first_symlink(path, symlinks))}
            direct_paths = [path for path in dict.fromkeys(paths) if path not in symlink_by_path]
            missing_paths += [path for path in direct_paths if path not in files]
            file_paths = [path for path in direct_paths if path in files]
            contents = self.listing.read_files([*file_paths, *set(symlink_by_path.values())])
            for path in file_paths:
                mirror.write_file(path, contents[path])
            paths = []
            for path, link in symlink_by_path.items():
                target = Path(os.path.normpath(link.parent / os.fsdecode(contents[link])))
                mirror.create_symlink(link, target)
                paths.append(target / path.relative_to(link))
            if not paths:
                break
        return missing_paths

    def _check_submodules(self, path: Path) -> None:
        """Raise `InputError` if a submodule above or below `path` lacks the commit of this version."""
        for submodule in self.listing.unfetched_submodules:
            if path.is_relative_to(submodule) or submodule.is_relative_to(path):
                name = quote_code(submodule.relative_to(self.repository_root))
                raise InputError(f"The submodule {name} lacks the commit of that revision. Run `git fetch` in it.")


def load_git_revision(revision: str, path: Path) -> GitRevision:
    """List `revision` of the repository that contains `path`, which need not exist. Raise `InputError` on failure."""
    path = _resolve_directories(path)
    repository = GitRepository.from_path(path)
    return _list_version(repository, repository.resolve_commit(revision), path)


def load_git_range(revision_range: str, path: Path, *, use_merge_base: bool = False) -> tuple[GitRevision, GitRevision]:
    """List the old and new versions of `path` for the arguments of `GitRepository.resolve_range`."""
    path = _resolve_directories(path)
    repository = GitRepository.from_path(path)
    commits = repository.resolve_range(revision_range, use_merge_base=use_merge_base)
    old, new = (_list_version(repository, commit_id, path) for commit_id in commits)
    if commits.new is None:
        remove_unfetched_files(repository, old.listing, new.listing)
    return old, new


def _list_version(repository: GitRepository, commit_id: str | None, path: Path) -> GitRevision:
    """List the commit `commit_id`, or the working tree if it is None."""
    listing = GitListing(path.name)
    if commit_id:
        listing.add_commit(repository, commit_id)
    else:
        listing.add_working_tree(repository)
    listing.add_ignored_settings(repository)
    return GitRevision(path, repository.root, listing)


def _find_first_symlink(path: Path, symlinks: set[Path]) -> Path | None:
    """Return the outermost of `symlinks` that is `path` or an ancestor of it."""
    if not symlinks:
        return None
    return next((prefix for prefix in (*reversed(path.parents), path) if prefix in symlinks), None)


def _copy_from_disk(mirror: _Mirror, path: Path) -> None:
    """Copy `path` if it is a file. A symlink stays one, so that the rules on its target apply as they do on disk."""
    if not path.is_file():
        return
    target = path.resolve()
    if not mirror.map_path(target).exists():
        mirror.write_file(target, read_bounded_bytes(target))
    mirror.create_symlink(path, target)


def _resolve_directories(path: Path) -> Path:
    """Return the absolute `path` with symlinks resolved, except for a last component that is not a directory."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _is_ignored(relative_directory: str) -> bool:
    return bool(re.search(IGNORED_DIRECTORY_PATTERN, relative_directory))


def _is_context_file(path: Path, ancestors: set[Path]) -> bool:
    """Return True if `path` is a base or configuration file in `ancestors`, their workflows or a workspace."""
    if not (path.name == CONFIG_FILE_NAME or BASE_FILE_PATTERN.match(path.name)):
        return False
    if path.parent.name in WORKFLOW_DIRECTORY_NAMES and path.parent.parent in ancestors:
        return True
    return path.parent in ancestors or path.parent.parent.name == BASE_FILE_LAYOUT.workspace_directory
