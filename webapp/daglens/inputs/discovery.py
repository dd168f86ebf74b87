"""Splits command-line paths into projects, each with its own base file and `daglens.toml`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from daglens.engines.detection import BASE_FILE_LAYOUT

from .bundle import Bundle, JobRunner
from .file_filter import BASE_FILE_PATTERN, CONFIG_FILE_NAME
from .filesystem import FileSystemSource, walk_directory


class DiscoveredProject(NamedTuple):
    """The files of one project. Unless `is_complete`, workflows outside `bundle` may also inherit from its base."""

    bundle: Bundle
    is_complete: bool
    #: The path that identifies the project in messages.
    name: str


def discover_projects(source: FileSystemSource, run_job: JobRunner) -> Iterator[DiscoveredProject]:
    """Yield the projects in the input directories, then one per directory for the input files not yet included.

    Raise `InputError` or `LimitError`.
    """
    included_names: list[str] = []
    directories = {path.resolve(): path for path in source.input_paths if path.is_dir()}
    for resolved_directory, directory in directories.items():
        is_nested = any(parent in directories for parent in resolved_directory.parents)
        if is_nested:
            continue
        for project in _split_directory(
            replace(source, input_paths=[directory], enclosing_directory=directory), run_job
        ):
            included_names += project.bundle.files
            yield project

    for paths in _group_remaining_files(source, included_names):
        name = paths[0].parent if len(paths) > 1 else paths[0]
        yield DiscoveredProject(replace(source, input_paths=paths).read(run_job), is_complete=False, name=str(name))


def _group_remaining_files(source: FileSystemSource, included_names: list[str]) -> list[list[Path]]:
    """Return the input files of `source` that are not among `included_names`, grouped by directory."""
    file_paths = [path for path in source.input_paths if not path.is_dir()]
    if not file_paths:
        return []
    included_paths = {(source.root_directory / name).resolve() for name in included_names}
    paths_by_directory: defaultdict[Path, list[Path]] = defaultdict(list)
    for path in file_paths:
        if path.resolve() not in included_paths:
            paths_by_directory[path.parent.resolve()].append(path)
    return list(paths_by_directory.values())


def _split_directory(source: FileSystemSource, run_job: JobRunner) -> Iterator[DiscoveredProject]:
    """Yield the projects nested in the one input directory of `source`, deepest first, and then the remainder.

    A subdirectory is a project if it has a `daglens.toml`, or has workflows next to one of several base files.
    """
    [directory] = source.input_paths
    resolved_directory = directory.resolve()
    config_directories, base_paths = _find_project_markers(resolved_directory)
    candidates = set(config_directories)
    if _has_several_bases(source, base_paths) or config_directories:
        for path in base_paths:
            if replace(source, input_paths=[path]).find_base_path() == path:
                candidates.add(path.parent)
    candidates.discard(resolved_directory)

    project_directories: list[Path] = []
    for candidate in sorted(candidates, reverse=True):
        subdirectory = directory / candidate.relative_to(resolved_directory)
        if source.is_excluded(subdirectory):
            continue
        nested_source = replace(source, input_paths=[subdirectory], excluded_directories=tuple(project_directories))
        bundle = nested_source.read(run_job)
        if bundle.workflow_files or bundle.page_paths or candidate in config_directories:
            project_directories.append(subdirectory)
            yield DiscoveredProject(bundle, is_complete=True, name=str(subdirectory))
    remainder = replace(source, excluded_directories=project_directories).read(run_job)
    yield DiscoveredProject(remainder, is_complete=True, name=str(directory))


def _has_several_bases(source: FileSystemSource, base_paths: list[Path]) -> bool:
    """Return True if `base_paths` and the base file of `source` are more than one file."""
    if len(base_paths) != 1:  # The search for the base file can read every file.
        return len(base_paths) > 1
    return source.find_base_path() not in (None, *base_paths)


def _find_project_markers(top_directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the subdirectories that have a `daglens.toml`, and the global base files at any depth."""
    config_directories = []
    base_paths = []
    for directory, _, names in walk_directory(top_directory):
        if CONFIG_FILE_NAME in names and Path(directory) != top_directory:
            config_directories.append(Path(directory))
        for name in filter(BASE_FILE_PATTERN.match, names):
            path = Path(directory, name)
            if not BASE_FILE_LAYOUT.parse_workspace_name(path.as_posix()):
                base_paths.append(path)
    return config_directories, base_paths
