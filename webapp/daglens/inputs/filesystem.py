"""Reads a project from files and directories on the local file system."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path

from daglens.engines.detection import BASE_FILE_LAYOUT
from daglens.engines.registry import DEFAULT_ENGINE, get_engine
from daglens.resolver import limits
from daglens.resolver.problems import quote_code

from .base_search import BaseSearch, SearchScope
from .bundle import Bundle, JobRunner
from .config import ProjectConfig, parse_project_config
from .disk_tree import REPOSITORY_MARKER, DiskTree, find_base_files, find_search_scope, is_file_in, read_bounded_bytes
from .errors import InputError
from .file_filter import (
    CONFIG_FILE_NAME,
    EXCLUDED_REASON,
    IGNORED_DIRECTORY_PATTERN,
    OTHER_FORMAT_RULE,
    PLAIN_PAGE_RULE,
    WORKFLOW_DIRECTORY_NAMES,
    ContentReader,
    find_skip_reason,
    is_markdown_path,
)
from .linked_projects import ReferenceReader, find_workflow_directory_base
from .page_images import attach_images
from .selection import BundleBuilder


@dataclass(frozen=True)
class FileSystemSource:
    """The paths of one project. In the bundle, each file is named by its path relative to `root_directory`."""

    input_paths: Sequence[Path]
    root_directory: Path
    #: Overrides both `base` in `daglens.toml` and base file detection.
    base: Path | None = None
    #: Overrides `engine` in `daglens.toml`.
    engine: str | None = None
    #: Subdirectories that are separate projects.
    excluded_directories: Collection[Path] = ()
    #: The content to use for input files, which need not exist on disk, by resolved path.
    content_overrides: Mapping[Path, bytes] = field(default_factory=dict)
    #: False to ignore Markdown pages.
    reads_pages: bool = True
    #: True to keep every page, and False to keep those without examples only if the files are a manual.
    keeps_all_pages: bool = False
    #: The directory that the user passed, if the input paths are one of several projects in it.
    enclosing_directory: Path | None = None

    @classmethod
    def from_path(cls, path: Path, base: Path | None, engine: str | None) -> "FileSystemSource":
        """Return the source of one `path`. The root directory is `path`, or its parent if it is a file."""
        return cls([path], path if path.is_dir() else path.parent, base, engine)

    def read(self, run_job: JobRunner) -> Bundle:
        """Return the bundle of the input paths and their base files. Raise `InputError` or `LimitError`."""
        try:
            return self._read_bundle(run_job)
        except OSError as error:
            raise InputError(f"{quote_code(error.filename)} cannot be read: {error.strerror}.") from None

    def attach_images(self, bundle: Bundle) -> Bundle:
        """Return `bundle`, which `read` returned, with the images of its pages, for sending it elsewhere."""
        paths = [name for name, reason in bundle.skipped.items() if reason == OTHER_FORMAT_RULE.reason]
        return attach_images(bundle, {name: partial(self._read_file, self._resolved_root / name) for name in paths})

    def compute_fingerprint(self) -> int:
        """Return a hash that changes when any file that `read` depends on is added, modified or removed."""
        directory = self._find_common_directory()
        paths = [*self._iter_input_files(), *self._list_referenced_paths(), *_find_workspace_bases(directory)]
        paths += filter(None, [_find_config_path(directory), self.base, self._initial_base_path])
        with suppress(OSError):
            if any(is_markdown_path(path.name) for path in paths):
                reader = ReferenceReader(self, self._find_reference_boundary())
                reader.create_site_tree(self._search_scope, on_read=paths.append).find_site_defaults()
            paths += filter(None, [find_workflow_directory_base(directory, self._search_scope)])
        for ancestor in (directory, *directory.parents):
            if ancestor.is_relative_to(self._search_scope.ancestor_root):
                paths += find_base_files(ancestor)
        if not self.base:
            with suppress(InputError):
                paths += filter(None, [self._find_configured_base(directory)])
        return hash(tuple((path, _get_mtime_and_size(path)) for path in paths))

    def find_base_path(self) -> Path | None:
        """Return the base file for the workflows in the directory that contains the input paths."""
        return self._find_base(self._find_common_directory(), self._create_base_search())

    def find_subdirectory_base(self) -> Path | None:
        """Return a base file in a direct subdirectory of `root_directory`, or None."""
        base_search = self._create_base_search()
        for directory in sorted(self._resolved_root.iterdir()):
            for path in [] if directory.name.startswith(".") else find_base_files(directory):
                if base_search.find_base(directory) == path:
                    return path
        return None

    def is_excluded(self, path: Path) -> bool:
        """Return True if `exclude` in the project's `daglens.toml` matches `path`."""
        config_path = _find_config_path(self._find_common_directory())
        if config_path is None:
            return False
        return self._read_config(config_path).is_excluded(_get_relative_path(path, config_path.parent))

    def _list_referenced_paths(self) -> list[Path]:
        """Return the files that the input paths refer to, if they are pages. A directory has those of its pages."""
        page_paths = [path for path in self.input_paths if is_markdown_path(path.name) and path.is_file()]
        if not page_paths:
            return []
        from .page_references import PageReferences

        pages = {self._get_bundle_name(path): self._read_file(path) for path in page_paths}
        references = PageReferences(pages, ReferenceReader(self, self._find_reference_boundary()).read_file)
        return [self._resolved_root / name for name in references.files]

    @cached_property
    def _search_scope(self) -> SearchScope:
        return find_search_scope(self._find_common_directory())

    @cached_property
    def _initial_base_path(self) -> Path | None:
        """The first result of `find_base_path`, which may read too many files to be called for every fingerprint."""
        with suppress(InputError, limits.LimitError, OSError):
            return self.find_base_path()
        return None

    def _read_bundle(self, run_job: JobRunner) -> Bundle:
        """Read the input files and their base files into a bundle, recording the reason for each skipped file."""
        directory = self._find_common_directory()
        config_path = _find_config_path(directory)
        config = self._read_config(config_path)
        engine = self.engine or config.engine
        builder = BundleBuilder(get_engine(engine or DEFAULT_ENGINE.id), self._resolved_root.as_posix())
        page_readers = self._add_input_files(builder, directory, config)
        base_search = self._create_base_search()
        base_paths_by_name: dict[str, Path] = {}

        def find_base_name(directory_name: str | None, *, is_page: bool = False) -> str | None:
            workflow_directory = directory if directory_name is None else self._resolved_root / directory_name
            path = self._find_base(workflow_directory.resolve(), base_search)
            if path is None and is_page:
                path = find_workflow_directory_base(directory, self._search_scope)
            if path is None:
                return None
            name = self._get_bundle_name(path)
            base_paths_by_name[name] = path
            return name

        reference_reader = ReferenceReader(self, self._find_reference_boundary())
        references = builder.find_references(reference_reader.read_file)
        bundle = builder.build(
            find_base_name,
            lambda name: self._read_file(base_paths_by_name[name]),
            run_job,
            partial(find_base_name, is_page=True),
        )
        if references:
            site_tree = reference_reader.create_site_tree(self._search_scope)
            bundle = replace(
                bundle,
                linked_projects=tuple(reference_reader.read_projects(references, run_job)),
                absent_references=site_tree.find_absent_references(references),
                site_defaults=site_tree.find_site_defaults(),
            )
        bundle = replace(bundle, engine=engine, suppressed_ids=config.silence, time_zone=config.timezone)
        if config_path and config.file:
            file, config_directory = config.file, config_path.parent

            def get_pattern_path(name: str) -> str:
                return posixpath.join(
                    file.pattern_directory, _get_relative_path(self._resolved_root / name, config_directory)
                )

            bundle = replace(
                bundle, config=file.align_paths(bundle.workflow_files or bundle.page_paths, get_pattern_path)
            )
        bundle = replace(bundle, is_engine_requested=self.engine is not None, is_whole_project=self._is_whole_project())
        return bundle.with_plain_pages(page_readers, is_forced=self.keeps_all_pages)

    def _find_reference_boundary(self) -> Path:
        """Return the directory whose files pages can refer to: the input, or `root_directory` for pages in it."""
        if self.enclosing_directory:
            return self.enclosing_directory.resolve()
        directory = self._find_common_directory()
        if directory.is_relative_to(self._resolved_root) and not any(path.is_dir() for path in self.input_paths):
            return self._resolved_root
        return directory

    def _is_whole_project(self) -> bool:
        """Return True if the input is one entire directory, other than a subdirectory of a workflow directory."""
        if len(self.input_paths) != 1 or not self.input_paths[0].is_dir() or self.excluded_directories:
            return False
        return not any(
            parent.name in WORKFLOW_DIRECTORY_NAMES and parent.is_relative_to(self._search_scope.ancestor_root)
            for parent in self._find_common_directory().parents
        )

    def _add_input_files(
        self, builder: BundleBuilder, directory: Path, config: ProjectConfig
    ) -> dict[str, ContentReader]:
        """Add the input files under `directory` and the workspace base files. Return the readers of all pages."""
        config_path = _find_config_path(directory)
        has_patterns = config_path is not None and bool(config.exclude or config.include)
        explicit_paths = set(self.input_paths)
        paths_by_name = {self._get_bundle_name(path): path for path in _find_workspace_bases(directory)}
        get_directory_name = cache(lambda parent: posixpath.dirname(self._get_bundle_name(parent / "_")))
        for path in self._iter_input_files():
            name = posixpath.join(get_directory_name(path.parent), _replace_undecodable_bytes(path.name))
            if paths_by_name.get(name) not in explicit_paths:
                paths_by_name[name] = path
        page_readers: dict[str, ContentReader] = {}
        for name, path in paths_by_name.items():
            config_name = _get_relative_path(path, config_path.parent) if config_path and has_patterns else name
            is_forced = path in explicit_paths
            skip_reason = EXCLUDED_REASON if config.is_excluded(config_name) else None
            if not (skip_reason or is_forced):
                skip_reason = _find_file_skip_reason(path, directory)
            if skip_reason:
                builder.skipped[name] = skip_reason
            else:
                _reject_zip(path, name)
                data = self._read_file(path)
                builder.add_file(name, data, is_forced=is_forced or config.is_included(config_name))
            if is_markdown_path(name) and builder.skipped.get(name) in (None, PLAIN_PAGE_RULE.reason):
                page_readers[name] = partial(self._read_file, path)
        return page_readers

    def _read_file(self, path: Path) -> bytes:
        if self.content_overrides and path.resolve() in self.content_overrides:
            return self.content_overrides[path.resolve()]
        return read_bounded_bytes(path)

    @cached_property
    def _resolved_root(self) -> Path:
        return self.root_directory.resolve()

    def _find_common_directory(self) -> Path:
        """Return the deepest directory that contains all input paths, with symlinks resolved."""
        directories = [path.resolve() if path.is_dir() else path.parent.resolve() for path in self.input_paths]
        return Path(os.path.commonpath(directories))

    def _read_config(self, config_path: Path | None) -> ProjectConfig:
        """Parse the file at `config_path`, or return the default configuration if it is None."""
        if config_path is None:
            return ProjectConfig()
        return parse_project_config(self._get_bundle_name(config_path), read_bounded_bytes(config_path))

    def _create_base_search(self) -> BaseSearch:
        """Return a search that follows a symlink only within the repository, or else within the input's parent."""
        scope = self._search_scope
        is_repository = os.path.lexists(scope.ancestor_root / REPOSITORY_MARKER)
        symlink_root = scope.ancestor_root if is_repository else self._find_common_directory().parent
        return BaseSearch(DiskTree(symlink_root), scope)

    def _find_base(self, directory: Path, base_search: BaseSearch) -> Path | None:
        """Return `self.base`, else the base file that is configured for `directory`, else the one that is found."""
        base = self.base or self._find_configured_base(directory) or base_search.find_base(directory)
        return Path(base) if base else None

    def _find_configured_base(self, directory: Path) -> Path | None:
        """Return the `base` of the `daglens.toml` that is nearest to `directory`."""
        config_path = _find_config_path(directory)
        configured_base = self._read_config(config_path).base
        if not (config_path and configured_base):
            return None
        base = config_path.parent / configured_base
        # Without this check, a committed `daglens.toml` could make a report quote any file on the machine.
        target = base.resolve()
        if not target.is_relative_to(config_path.parent.parent) or not _has_yaml_name(target):
            config_name = quote_code(self._get_bundle_name(config_path))
            raise InputError(f"`base` in {config_name} must be a YAML file in or just above its directory.")
        return base

    def _get_bundle_name(self, path: Path) -> str:
        """Return `path` relative to `root_directory`, or absolute if it is more than one level above that."""
        relative_path = Path(_get_relative_path(path, self._resolved_root))
        is_distant = relative_path.parts[:2] == ("..", "..")
        name = (path.parent.resolve() / path.name).as_posix() if is_distant else relative_path.as_posix()
        return _replace_undecodable_bytes(name)

    def _iter_input_files(self) -> Iterator[Path]:
        """Yield each input file, and the files in each input directory except `daglens.toml`."""
        for input_path in self.input_paths:
            if not input_path.is_dir():
                yield input_path
            for directory, subdirectories, names in walk_directory(input_path):
                subdirectories[:] = [
                    name for name in subdirectories if Path(directory, name) not in self.excluded_directories
                ]
                for name in sorted(names):
                    if name != CONFIG_FILE_NAME and (self.reads_pages or not is_markdown_path(name)):
                        yield Path(directory, name)


def walk_directory(top_directory: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """Like `os.walk`, but visit subdirectories in sorted order and omit `IGNORED_DIRECTORY_PATTERN`."""
    for directory, subdirectories, names in os.walk(top_directory):
        subdirectories[:] = sorted(name for name in subdirectories if not re.search(IGNORED_DIRECTORY_PATTERN, name))
        yield directory, subdirectories, names


def _find_config_path(directory: Path) -> Path | None:
    """Return the nearest `daglens.toml` in `directory` or its ancestors."""
    for ancestor in (directory, *directory.parents):
        config_path = ancestor / CONFIG_FILE_NAME
        if config_path.is_file():
            return config_path
    return None


def _find_workspace_bases(directory: Path) -> list[Path]:
    """Return the base files of the workspaces in `directory`, and in any workspace directory that contains it."""
    workspace_directory = BASE_FILE_LAYOUT.workspace_directory
    roots = [directory]
    roots += [ancestor.parent for ancestor in (directory, *directory.parents) if ancestor.name == workspace_directory]
    base_paths = []
    for root in roots:
        for workspace in sorted(root.glob(f"{workspace_directory}/*")):
            base_paths += [path for path in find_base_files(workspace) if is_file_in(path, root)]
    return base_paths


def _get_relative_path(path: Path, directory: Path) -> str:
    """Return `path` relative to `directory`. Symlinks are resolved, except in the last component of `path`."""
    return Path(os.path.relpath(path.parent.resolve() / path.name, directory)).as_posix()


def _replace_undecodable_bytes(name: str) -> str:
    """Return `name` without the lone surrogates that stand for undecodable bytes in a file name."""
    return name.encode(errors="replace").decode()


def _has_yaml_name(path: Path) -> bool:
    """Return True if no skip rule matches the name of `path`, whatever the file contains."""
    return find_skip_reason(path.name, lambda: b"") is None


def _find_file_skip_reason(path: Path, project_directory: Path) -> str | None:
    """Like `find_skip_reason`, but also skip special files and disallowed symlinks."""
    if not path.is_file():
        return "Not a regular file"
    if path.is_symlink() and not _is_allowed_symlink(path, project_directory):
        return "A link to something that is not part of the project"
    try:
        return find_skip_reason(path.name, partial(read_bounded_bytes, path))
    except PermissionError:  # Only a file that is skipped unless its content says otherwise is read here.
        return "Not readable"


def _is_allowed_symlink(path: Path, project_directory: Path) -> bool:
    """Return True if the target is in the project, and is YAML or is Markdown like the symlink itself."""
    if not is_file_in(path, project_directory):
        return False
    target = path.resolve()
    return _has_yaml_name(target) or (is_markdown_path(path.name) and is_markdown_path(target.name))


def _reject_zip(path: Path, name: str) -> None:
    """Raise `InputError` if `path` is a zip. `name` identifies the file in the message."""
    if path.suffix.lower() == ".zip":
        raise InputError(f"{quote_code(name)} is a zip. Extract it and pass the directory, or upload it in a browser.")


def _get_mtime_and_size(path: Path) -> tuple[int, int] | None:
    """Return the modification time in nanoseconds and the size in bytes of `path`, or None on `OSError`."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
