"""A project's `daglens.toml` as it is kept with the project's files, and the path patterns that it can have."""

import posixpath
from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple
from unicodedata import normalize


class ConfigFile(NamedTuple):
    """The `text` of a valid `daglens.toml`, which messages call `path`.

    Its patterns are relative to its own directory, and a project's file names are not. The directory that the project
    calls `project_directory` is `pattern_directory` in a pattern.
    """

    path: str
    text: str
    project_directory: str = ""
    pattern_directory: str = ""

    def get_pattern_path(self, path: str) -> str:
        """Return the project's file `path` as patterns see it."""
        if posixpath.isabs(path) and not posixpath.isabs(self.project_directory):
            return posixpath.normpath(path).removeprefix(f"{posixpath.dirname(self.path)}/")
        relative_path = path.removeprefix(f"{self.project_directory}/")
        return posixpath.normpath(posixpath.join(self.pattern_directory, relative_path))

    def align_paths(self, paths: Iterable[str], get_pattern_path: Callable[[str], str]) -> "ConfigFile":
        """Return a copy whose `get_pattern_path` is the given one for the project's `paths`."""
        sample_path = min(paths, key=lambda path: (posixpath.isabs(path), path.count("../")), default=None)
        if sample_path is None:
            return self
        project_parts, pattern_parts = sample_path.split("/")[:-1], get_pattern_path(sample_path).split("/")[:-1]
        while project_parts and pattern_parts and project_parts[-1] == pattern_parts[-1]:
            del project_parts[-1], pattern_parts[-1]
        return self._replace(project_directory="/".join(project_parts), pattern_directory="/".join(pattern_parts))

    def rename_paths(self, paths: Iterable[str], rename: Callable[[str], str]) -> "ConfigFile":
        """Return a copy for the project in which `rename` has been applied to its `paths`."""
        old_paths = {rename(path): path for path in paths}
        renamed = self._replace(path=rename(self.path))
        return renamed.align_paths(old_paths, lambda path: self.get_pattern_path(old_paths[path]))


def matches_any_pattern(path: str, patterns: Collection[str]) -> bool:
    """Return True if one of `patterns` matches `path` or one of its parent directories.

    A pattern without a `/` matches a name at any depth.
    """
    if not patterns:
        return False
    names = normalize("NFC", path).split("/")
    prefixes = ["/".join(names[:length]) for length in range(1, len(names) + 1)]
    for pattern in map(posixpath.normpath, patterns):
        candidates = prefixes if "/" in pattern else names
        if any(fnmatchcase(candidate, normalize("NFC", pattern)) for candidate in candidates):
            return True
    return False
