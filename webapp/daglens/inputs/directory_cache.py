"""Reads a directory of workflows once for all the pages that refer to it, until one of its files changes."""

import os
from dataclasses import replace
from pathlib import Path
from threading import Lock

from cachetools import LRUCache, cached

from .bundle import Bundle, JobRunner
from .file_filter import is_markdown_path
from .filesystem import FileSystemSource

_MAX_CACHED_DIRECTORIES = 8


def read_with_named_files(source: FileSystemSource, paths: list[Path], run_job: JobRunner) -> Bundle:
    """Return the bundle of the directory of `source`, in which each of `paths` is a workflow whatever it looks like."""
    bundle = read_directory(source, run_job)
    root_directory = source.root_directory.resolve()
    if {Path(os.path.relpath(path, root_directory)).as_posix() for path in paths} <= set(bundle.workflow_files):
        return replace(bundle, is_whole_project=False)
    return replace(source, input_paths=[*paths, *source.input_paths]).read(run_job)


def _build_cache_key(source: FileSystemSource, run_job: JobRunner) -> object:
    """Return a key that changes with anything that the bundle of `source` depends on."""
    overrides = tuple(item for item in source.content_overrides.items() if not is_markdown_path(item[0].name))
    settings = source.root_directory.resolve(), source.base, source.engine, frozenset(source.excluded_directories)
    return *source.input_paths, settings, overrides, source.compute_fingerprint()


@cached(LRUCache(_MAX_CACHED_DIRECTORIES), key=_build_cache_key, lock=Lock())
def read_directory(source: FileSystemSource, run_job: JobRunner) -> Bundle:
    """Return `source.read(run_job)`. It is cached, because a site generator reads its pages one at a time."""
    return source.read(run_job)
