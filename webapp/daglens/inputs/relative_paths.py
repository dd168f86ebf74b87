"""Bundles for published output, whose file names reveal neither absolute paths nor the working directory."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from daglens.engines.detection import BASE_FILE_LAYOUT

from .bundle import Bundle, JobRunner
from .filesystem import FileSystemSource


class RelativePathBundle(NamedTuple):
    """A bundle without Markdown pages. `disk_paths` maps each of its file names to the path that was read."""

    bundle: Bundle
    disk_paths: dict[str, Path]

    @classmethod
    def read(cls, path: Path, base: Path | None, engine: str | None, run_job: JobRunner) -> "RelativePathBundle":
        """Read `path`, naming files relative to it or to its directory. Raise `InputError` or `LimitError`."""
        root_directory = _find_root_directory(path)
        bundle = FileSystemSource([path], root_directory, base, engine).read(run_job).exclude_pages()
        disk_paths = {_shorten_absolute_name(name): root_directory / name for name in bundle.files}
        return cls(bundle.rename_paths(_shorten_absolute_name), disk_paths)

    def exclude_paths(self, names: Collection[str | None]) -> "RelativePathBundle":
        """Return a copy without the files that the bundle calls `names`."""
        bundle = self.bundle.exclude_paths(names)
        return RelativePathBundle(bundle, {name: self.disk_paths[name] for name in bundle.files})


def _find_root_directory(path: Path) -> Path:
    """Return the directory of `path`, or for a workspace the parent of the workspace directory.

    A workspace base file is recognized only if its name includes the workspace directory.
    """
    directory = path.resolve() if path.is_dir() else path.parent.resolve()
    for candidate in (directory, directory.parent):
        if candidate.name == BASE_FILE_LAYOUT.workspace_directory:
            return candidate.parent
    return directory


def _shorten_absolute_name(name: str) -> str:
    """Replace the directories of an absolute `name` with "…", except those that identify a workspace."""
    path = Path(name)
    if not path.is_absolute():
        return name
    is_in_workspace = path.parent.parent.name == BASE_FILE_LAYOUT.workspace_directory
    kept_parts = path.parts[-3:] if is_in_workspace else path.parts[-1:]
    return "/".join(["…", *kept_parts])
