"""Builds a bundle from the entries of an upload, with the settings of its `daglens.toml`."""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import PurePath, PurePosixPath

from daglens.engines.registry import DEFAULT_ENGINE, get_engine
from daglens.resolver.config_file import ConfigFile

from .base_search import BaseSearch, MemoryTree, SearchScope
from .bundle import Bundle, JobRunner, find_base_by_name
from .config import ProjectConfig, parse_project_config
from .file_filter import (
    CONFIG_FILE_NAME,
    EXCLUDED_REASON,
    ContentReader,
    is_markdown_path,
    is_private_file,
)
from .page_images import attach_images
from .selection import BaseLookup, BundleBuilder
from .uploads import UploadedFiles, unpack_uploads

_MAX_LISTED_SKIPPED_FILES = 500


class UploadConfigs:
    """The `daglens.toml` files among `files`. The outermost one has the settings, and the nearest one the base file."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.paths = sorted(filter(is_config_path, files), key=lambda path: path.count("/"))
        self._paths_by_directory = {posixpath.dirname(path): path for path in self.paths}
        self._parse = cache(lambda path: parse_project_config(path, files[path]))
        #: The directory of the outermost file.
        self.directory = posixpath.dirname(self.paths[0]) if self.paths else ""
        self.settings: ProjectConfig = self._parse(self.paths[0]) if self.paths else ProjectConfig()

    def get_relative_path(self, path: str) -> str:
        """Return `path` as the patterns of `settings` see it."""
        return path.removeprefix(f"{self.directory}/")

    def find_base(self, directory: str) -> str | None:
        """Return the base file that is configured for `directory`, relative to the root of the upload."""
        while directory and directory not in self._paths_by_directory:
            directory = posixpath.dirname(directory)
        config_path = self._paths_by_directory.get(directory)
        base = self._parse(config_path).base if config_path else None
        return posixpath.normpath(posixpath.join(directory, base)) if base else None


def is_config_path(path: str) -> bool:
    """Return True if `path` is that of a `daglens.toml`."""
    return posixpath.basename(path).lower() == CONFIG_FILE_NAME


def build_upload_bundle(
    upload: UploadedFiles,
    run_job: JobRunner,
    default_engine: str = DEFAULT_ENGINE.id,
    known_bases: Mapping[str | None, str | None] | None = None,
) -> Bundle:
    """Return the bundle of `upload`. Raise `InputError` or `LimitError`.

    Unless the upload's `daglens.toml` says otherwise, the rules of `default_engine` apply, and `known_bases` replaces
    the search for a base file. It maps a directory, or None for all directories, to its base file or None.
    """
    configs = UploadConfigs(upload.files)
    settings = configs.settings
    builder = BundleBuilder(get_engine(settings.engine or default_engine))
    builder.skipped |= islice(upload.skipped.items(), _MAX_LISTED_SKIPPED_FILES)
    page_readers = {path: reader for path, reader in upload.deferred_readers.items() if is_markdown_path(path)}
    page_readers |= {path: data.__bytes__ for path, data in upload.files.items() if is_markdown_path(path)}
    for path in dict.fromkeys([*upload.files, *page_readers]):
        config_name = configs.get_relative_path(path)
        if is_config_path(path):
            continue
        if settings.is_excluded(config_name):
            builder.skipped[path] = EXCLUDED_REASON
            page_readers.pop(path, None)
        elif path in upload.files:
            is_forced = path in upload.forced_paths or settings.is_included(config_name)
            builder.add_file(path, upload.files[path], is_forced=is_forced)

    # Excluding a file keeps it from being checked as a workflow, but a page can still include it.
    readers = {**upload.deferred_readers, **{path: data.__bytes__ for path, data in upload.files.items()}}
    builder.find_references(partial(_read_referenced_file, readers))
    bundle = builder.build(_create_base_lookup(upload, configs, known_bases or {}), upload.files.get, run_job)
    bundle = replace(bundle, engine=settings.engine, suppressed_ids=settings.silence, time_zone=settings.timezone)
    bundle = replace(
        bundle,
        config=settings.file and _align_config(settings.file, upload, bundle.workflow_files or bundle.page_paths),
    )
    bundle = replace(bundle, is_whole_project=upload.is_whole_project).with_plain_pages(page_readers)
    return attach_images(bundle, readers)


def _read_referenced_file(readers: Mapping[str, ContentReader], path: str) -> bytes | None:
    data = readers[path]() if path in readers else None
    return None if data is None or is_private_file(path, data) else data


def _align_config(config: ConfigFile, upload: UploadedFiles, workflow_paths: list[str]) -> ConfigFile:
    """Return `config` such that its patterns see the files of `upload` where they were before any renaming."""
    original_paths = upload.original_paths
    if config.path not in original_paths:
        return config
    original = config._replace(project_directory=posixpath.dirname(original_paths[config.path]))
    paths = (path for path in workflow_paths if path in original_paths)
    return config.align_paths(paths, lambda path: original.get_pattern_path(original_paths[path]))


def _create_base_lookup(
    upload: UploadedFiles, configs: UploadConfigs, known_bases: Mapping[str | None, str | None]
) -> BaseLookup:
    """Return the function that finds the base file for a directory of `upload`."""
    root = PurePosixPath("/")
    contents: dict[PurePath, bytes] = {root / path: data for path, data in upload.files.items()}
    tree = MemoryTree(list(contents), lambda paths: {path: contents[path] for path in paths})
    base_search = BaseSearch(tree, SearchScope(root, root))

    def find_base(directory: str | None) -> str | None:
        if upload.base is not None:
            return upload.base or None
        if configured_base := configs.find_base(configs.directory if directory is None else directory):
            return configured_base
        for key in (directory, None):
            if key in known_bases:
                return known_bases[key]
        if directory is None:
            directory = posixpath.dirname(find_base_by_name(upload.files) or "")
        base = base_search.find_base(root / directory)
        return str(base.relative_to(root)) if base else None

    return find_base


def build_bundle_from_uploads(uploads: Iterable[tuple[str, bytes]], run_job: JobRunner) -> Bundle:
    """Return the bundle of a new project of `uploads`, which are pairs of file name and content."""
    return build_upload_bundle(force_single_file(unpack_uploads(uploads)), run_job)


def force_single_file(upload: UploadedFiles) -> UploadedFiles:
    """Return `upload` with its YAML or JSON file forced if it has nothing else, so that its errors are reported."""
    paths = [path for path in upload.files if not is_config_path(path)]
    if len(paths) != 1 or upload.skipped or is_markdown_path(paths[0]):
        return upload
    return replace(upload, forced_paths=frozenset(paths))
