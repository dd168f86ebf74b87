"""Fixing files on disk: which of them may be edited, and replacing them atomically."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from daglens.inputs.discovery import DiscoveredProject, discover_projects
from daglens.inputs.errors import InputError
from daglens.inputs.filesystem import FileSystemSource
from daglens.render.fix_report import FixReport
from daglens.render.patch import format_patch
from daglens.resolver.problems import quote_code

from .fix import FixRequest, fix_bundle
from .jobs import run_job
from .text_edits import decode_editable_file

_OUTSIDE_REASON = "The file is outside the given paths."
_PARTIAL_BASE_REASON = "Other workflows may inherit from this base file. Pass their whole directory."
_READ_ONLY_REASON = "The file is read-only."
_SHARED_REASON = "The file is a link or a base file that several projects or names share, and their fixes differ."


class DiskFixes(NamedTuple):
    """The fixes of files under `root_directory`. `old_contents` has the content that each file was read with."""

    report: FixReport
    root_directory: Path
    old_contents: dict[str, bytes]

    def format_patch(self, *, show_secrets: bool) -> str:
        """Return the unified diff of all changes. Unless `show_secrets`, the request must have had `has_preview`."""
        patches = []
        for path, change in self.report.changes.items():
            contents = [self.old_contents[path], change.content]
            if not show_secrets:
                texts = (change.old_masked_text, change.new_masked_text)
                contents = [
                    decode_editable_file(data).encode_text(text) for data, text in zip(contents, texts, strict=True)
                ]
            files = map(decode_editable_file, contents)
            patches.append(format_patch(path, *("\ufeff" * file.has_bom + file.content for file in files)))
        return "".join(patches)

    def write(self) -> None:
        """Replace each changed file, or the target of its symlink, by a rename. Raise `InputError`.

        All temporary files are complete before the first rename, so a full disk changes no file.
        """
        names_by_target = {(self.root_directory / name).resolve(): name for name in self.report.changes}
        temporary_paths: dict[Path, Path] = {}
        name = ""
        try:
            for target, name in names_by_target.items():
                descriptor, temporary_name = tempfile.mkstemp(prefix=".daglens-", suffix=".tmp", dir=target.parent)
                temporary_paths[target] = Path(temporary_name)
                with os.fdopen(descriptor, "wb") as file:
                    file.write(self.report.changes[name].content)
                _copy_permissions(target, temporary_paths[target])
            for target, name in names_by_target.items():
                if target.read_bytes() != self.old_contents[name]:
                    raise InputError(f"{quote_code(name)} changed while it was being fixed, so nothing was written.")
            for target, name in names_by_target.items():  # noqa: B007
                temporary_paths[target].replace(target)
        except OSError as error:
            raise InputError(f"{quote_code(name)} cannot be written: {error.strerror}.") from None
        finally:
            for path in temporary_paths.values():
                path.unlink(missing_ok=True)


def _copy_permissions(source: Path, destination: Path) -> None:
    """Copy the mode of `source`, and its owner and group if this process may."""
    status = source.stat()
    with suppress(PermissionError, AttributeError):  # Windows has no `chown`.
        os.chown(destination, status.st_uid, status.st_gid)
    shutil.copymode(source, destination)


def compute_disk_fixes(source: FileSystemSource, request: FixRequest) -> DiskFixes:
    """Return the fixes of every project under the paths of `source`. Raise `InputError` or `LimitError`."""
    request.validate()
    projects = [project for project in discover_projects(source, run_job) if project.bundle.workflow_files]
    if not projects:
        raise InputError("There is no workflow to fix here. To fix a base file, pass the directory of its workflows.")
    targets = {name: (source.root_directory / name).resolve() for project in projects for name in project.bundle.files}
    lock_reasons = _find_lock_reasons(source, projects, targets)
    while True:
        reports = [fix_bundle(project.bundle, request._replace(lock_reasons=lock_reasons)) for project in projects]
        disputed_names = _find_disputed_names(projects, reports, targets)
        if not disputed_names:
            break
        lock_reasons |= dict.fromkeys(disputed_names, _SHARED_REASON)
    report = FixReport()
    for project_report in reports:
        report.merge(project_report)
    old_contents = {name: content for project in projects for name, content in project.bundle.files.items()}
    return DiskFixes(report, source.root_directory, old_contents)


def _find_lock_reasons(
    source: FileSystemSource, projects: Sequence[DiscoveredProject], targets: dict[str, Path]
) -> dict[str, str]:
    """Return why each file that must not be edited is locked. `targets` has the real path of each file."""
    input_paths = {path.resolve() for path in source.input_paths}
    lock_reasons: dict[str, str] = {}
    for project in projects:
        if not project.is_complete:
            base_paths = (*project.bundle.global_bases, *project.bundle.workspace_bases)
            lock_reasons |= dict.fromkeys(base_paths, _PARTIAL_BASE_REASON)
    is_input_directory = {
        directory: not input_paths.isdisjoint((directory, *directory.parents))
        for directory in {target.parent for target in targets.values()}
    }
    for name, target in targets.items():
        if not (is_input_directory[target.parent] or target in input_paths):
            lock_reasons[name] = _OUTSIDE_REASON
        elif not os.access(target, os.W_OK):
            lock_reasons[name] = _READ_ONLY_REASON
    return lock_reasons


def _find_disputed_names(
    projects: Sequence[DiscoveredProject], reports: Sequence[FixReport], targets: dict[str, Path]
) -> list[str]:
    """Return the names of the files on disk for which two projects, or two of their names, have different results."""
    results_by_target: dict[Path, set[bytes | None]] = {}
    for project, report in zip(projects, reports, strict=True):
        for name in project.bundle.files:
            change = report.changes.get(name)
            results_by_target.setdefault(targets[name], set()).add(change.content if change else None)
    return [name for name, target in targets.items() if len(results_by_target[target]) > 1]
