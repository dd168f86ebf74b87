"""Matches uploaded paths to those of an existing project.

A browser sends a picked file without its directory, and a directory or a zip with one more directory than the project
has. Where the match is a guess, the user is asked.
"""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from daglens.engines.classification import assess_file
from daglens.engines.detection import BASE_FILE_LAYOUT
from daglens.engines.registry import DEFAULT_ENGINE

from .bundle import Bundle, find_root_prefix
from .file_filter import decode_source
from .uploads import UploadedFiles

#: Bounds the work for a name that many files share, and the choices that a question offers.
_MAX_NAMESAKES = 20


class AlignedUpload(NamedTuple):
    """An upload with the project's paths. `candidates` has, for each ambiguous path, the files that it may replace."""

    upload: UploadedFiles
    candidates: Mapping[str, list[str]]


class _PathShift(NamedTuple):
    """Replaces the leading directories `old_parts` of an uploaded path with `new_parts`."""

    old_parts: tuple[str, ...] = ()
    new_parts: tuple[str, ...] = ()

    @classmethod
    def from_paths(cls, uploaded_path: str, project_path: str) -> "_PathShift":
        """Return the shortest shift that maps `uploaded_path` to `project_path`."""
        old_parts, new_parts = uploaded_path.split("/"), project_path.split("/")
        while old_parts and new_parts and old_parts[-1] == new_parts[-1]:
            del old_parts[-1], new_parts[-1]
        return cls(tuple(old_parts), tuple(new_parts))

    def apply(self, path: str) -> str:
        """Return `path` shifted. Outside `old_parts`, it only loses the directories that it shares with them."""
        *directories, name = path.split("/")
        shared_count = len(posixpath.commonprefix([directories, list(self.old_parts)]))
        new_parts = self.new_parts if shared_count == len(self.old_parts) else ()
        return "/".join([*new_parts, *directories[shared_count:], name])


def align_upload(project: Bundle, upload: UploadedFiles, *, is_complete: bool) -> AlignedUpload:
    """Return `upload` with its paths as `project` names them. If `is_complete`, it is the whole project."""
    paths_by_name = defaultdict(list)
    for path in project.files:
        paths_by_name[posixpath.basename(path)].append(path)
    namesakes = {
        path: paths_by_name[posixpath.basename(path)][:_MAX_NAMESAKES]
        for path in (*upload.files, *upload.deferred_readers)
    }
    if not any("/" in path for path in namesakes):
        return _align_picked_files(project, upload, namesakes)

    matches = _group_matches_by_shift(project, namesakes, is_complete=is_complete)
    identical_counts = Counter(
        shift
        for shift, paths in matches.items()
        for path in paths
        if upload.files.get(path) == project.files[shift.apply(path)]
    )
    ranks = {shift: (len(paths), identical_counts[shift], shift == _PathShift()) for shift, paths in matches.items()}
    best_rank = max(ranks.values(), default=None)
    best_shifts = [shift for shift, rank in ranks.items() if rank == best_rank]
    if not best_shifts:
        prefix = find_root_prefix(upload.files) if is_complete else ""
        return AlignedUpload(upload.rename_paths(lambda path: path.removeprefix(prefix)), {})
    shift = best_shifts[0]
    if is_complete or (len(best_shifts) == 1 and _is_certain(shift, project, bool(identical_counts[shift]))):
        return AlignedUpload(upload.rename_paths(shift.apply), {})
    return AlignedUpload(upload, {path: namesakes[path] for shift in best_shifts for path in matches[shift]})


def _group_matches_by_shift(
    project: Bundle, namesakes: Mapping[str, list[str]], *, is_complete: bool
) -> dict[_PathShift, list[str]]:
    """Return the uploaded paths that each shift maps to a file of `project`."""
    matches = defaultdict(list)
    for path, project_paths in namesakes.items():
        # An exact match may be beyond the `_MAX_NAMESAKES` that are listed.
        exact_paths = [candidate for candidate in (path, path.partition("/")[2]) if candidate in project.files]
        for project_path in dict.fromkeys([*exact_paths, *project_paths]):
            shift = _PathShift.from_paths(path, project_path)
            is_move = is_complete and shift.old_parts and shift.new_parts
            if not is_move and _get_workspace(path) in (None, _get_workspace(project_path)):
                matches[shift].append(path)
    return matches


def _is_certain(shift: _PathShift, project: Bundle, has_identical_file: bool) -> bool:
    """Return True if `shift` only adds directories, or removes one that wraps a copy of the files of `project`."""
    if not shift.old_parts:
        return True
    is_project_directory = any(path.startswith(f"{shift.old_parts[0]}/") for path in project.files)
    return has_identical_file and not (shift.new_parts or is_project_directory)


def _get_workspace(path: str) -> str | None:
    return BASE_FILE_LAYOUT.parse_workspace_name(path)


def _align_picked_files(project: Bundle, upload: UploadedFiles, namesakes: Mapping[str, list[str]]) -> AlignedUpload:
    """Match files that have no directory by name. A new workflow goes to the directory that contains the others."""
    workflow_directory = posixpath.commonpath([posixpath.dirname(path) for path in project.workflow_files] or [""])
    targets, candidates = {}, {}
    for name, paths in namesakes.items():
        identical_paths = [path for path in paths if project.files[path] == upload.files.get(name)]
        if name == upload.base and project.base in paths:
            targets[name] = project.base
        elif len(paths) == 1 or len(identical_paths) == 1:
            targets[name] = (identical_paths or paths)[0]
        elif paths:
            candidates[name] = paths
        elif len(attachment_paths := [path for path in project.attachments if path.endswith(f"/{name}")]) == 1:
            targets[name] = attachment_paths[0]
        elif name != upload.base and _resembles_workflow(name, upload.files.get(name, b"")):
            targets[name] = posixpath.join(workflow_directory, name)
    return AlignedUpload(upload.rename_paths(lambda path: targets.get(path) or path), candidates)


def _resembles_workflow(name: str, data: bytes) -> bool:
    return assess_file(decode_source(name, data), DEFAULT_ENGINE).content.score >= -1
