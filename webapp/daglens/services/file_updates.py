"""The one operation that updates the files of an upload or of a review."""

import posixpath
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from daglens.inputs.bundle import Bundle
from daglens.inputs.errors import InputError
from daglens.inputs.file_filter import EXCLUDED_REASON, OVERSIZED_REASON
from daglens.inputs.selection import name_file_in_limit
from daglens.inputs.upload_bundle import build_upload_bundle, is_config_path
from daglens.inputs.uploads import UploadedFiles
from daglens.resolver import limits
from daglens.resolver.config_file import ConfigFile

from .file_roles import SKIPPED_BY_USER_REASON
from .jobs import run_job


class FileUpdate(NamedTuple):
    """The change from the files `before` to the files `after`. `uploaded_paths` include those that were skipped."""

    before: Bundle
    after: Bundle
    uploaded_paths: frozenset[str] = frozenset()

    @property
    def added(self) -> list[str]:
        """The sorted paths of the new files."""
        return sorted(_get_used_files(self.after).keys() - _get_used_files(self.before).keys())

    @property
    def replaced(self) -> list[str]:
        """The sorted paths of the files whose content changes."""
        old_files = _get_used_files(self.before)
        return sorted(path for path, data in _get_used_files(self.after).items() if old_files.get(path, data) != data)

    @property
    def removed(self) -> list[str]:
        """The sorted paths of the files that are no longer read."""
        return sorted(_get_used_files(self.before).keys() - _get_used_files(self.after).keys())

    @property
    def skipped(self) -> dict[str, str]:
        """The reason why each uploaded file that is not read was skipped, by path."""
        return {path: reason for path, reason in self.after.skipped.items() if path in self.uploaded_paths}

    @property
    def unchanged_count(self) -> int:
        """The number of files that stay as they are."""
        return len(_get_used_files(self.after)) - len(self.added) - len(self.replaced)

    @property
    def has_changes(self) -> bool:
        """True if a file or a setting changes."""
        return replace(self.after, skipped={}) != replace(self.before, skipped={})


def _get_used_files(bundle: Bundle) -> dict[str, bytes]:
    """Return the files of `bundle`, and the attachments that are not listed as skipped."""
    return {path: data for path, data in bundle.attachments.items() if path not in bundle.skipped} | dict(bundle.files)


def apply_update(
    project: Bundle, upload: UploadedFiles, *, is_complete: bool = False, removed_paths: Collection[str] = ()
) -> Bundle:
    """Return `project` with the files of `upload`, whose paths must be as `project` names them.

    If `is_complete`, the files that `upload` lacks are removed, as `removed_paths` always are. A file that `project`
    has stays in it whatever it now contains. The base file, the engine, the time zone, the team rules and the
    suppressed finding ids stay unless `upload` sets them. Raise `InputError` if no file is left, or `LimitError`.
    """
    merged = _merge_files(project, upload, is_complete, removed_paths)
    bundle = build_upload_bundle(merged, run_job, project.effective_engine)
    if not _adopts_found_bases(project, bundle, merged) and _list_bases(bundle) != _list_bases(project, bundle):
        bundle = build_upload_bundle(merged, run_job, project.effective_engine, _get_bases_by_directory(project))
    has_config = any(map(is_config_path, upload.files))
    lasting_reasons = {SKIPPED_BY_USER_REASON} if has_config else {SKIPPED_BY_USER_REASON, EXCLUDED_REASON}
    reasons = {path: project.skipped.get(path, "") for path in bundle.workflow_files if path not in upload.forced_paths}
    bundle = bundle.skip_files({path: reason for path, reason in reasons.items() if reason in lasting_reasons})
    if removed_paths and not bundle.files:
        raise InputError("The last file of a project cannot be removed. Delete the project instead.")
    notes = {path: note for path, note in bundle.detection_notes.items() if path not in project.files}
    notes |= {path: note for path, note in project.detection_notes.items() if path in bundle.detection_notes}
    settings = bundle if has_config else project
    return replace(
        project,
        files=bundle.files,
        base=bundle.base,
        bases_by_file=bundle.bases_by_file,
        skipped=bundle.skipped,
        skipped_contents=bundle.skipped_contents,
        attachments=bundle.attachments,
        detection_notes=notes,
        engine=settings.engine,
        suppressed_ids=settings.suppressed_ids,
        time_zone=settings.time_zone,
        config=_choose_config(project, upload, settings.config),
        is_whole_project=upload.is_whole_project if is_complete else project.is_whole_project,
    )


def _choose_config(project: Bundle, upload: UploadedFiles, config: ConfigFile | None) -> ConfigFile | None:
    """Return `config`. If it was uploaded alone, its patterns start where those of the file that it replaces did."""
    if config and project.config and all(map(is_config_path, upload.files)):
        return project.config._replace(text=config.text)
    return config


def _merge_files(
    project: Bundle, upload: UploadedFiles, is_complete: bool, removed_paths: Collection[str]
) -> UploadedFiles:
    """Return the files of `upload` over those of `project` that stay, with every file that it reads now forced."""
    for path, reason in upload.skipped.items():
        if reason == OVERSIZED_REASON and path in project.files:
            raise limits.LimitError(name_file_in_limit(limits.BYTES, path))
    kept_files = {} if is_complete else {**project.skipped_contents, **project.files}
    restored_files = {
        path: read_content()
        for path, read_content in upload.deferred_readers.items()
        if path in project.files or path in upload.forced_paths
    }
    files = {**kept_files, **upload.files, **restored_files}
    skipped = upload.skipped if is_complete else {**project.skipped, **upload.skipped}
    kept_readers = {} if is_complete else {path: data.__bytes__ for path, data in project.attachments.items()}
    return replace(
        upload,
        files=files,
        deferred_readers={**kept_readers, **upload.deferred_readers},
        skipped={path: reason for path, reason in skipped.items() if path not in files},
        forced_paths=upload.forced_paths | {*project.workflow_files, *project.page_paths},
    ).exclude_paths(removed_paths)


def _adopts_found_bases(project: Bundle, found: Bundle, merged: UploadedFiles) -> bool:
    """Return True if the base files of `found` apply: one of `project` is gone, or a new one displaces none."""
    if any(path not in merged.files for path in project.global_bases):
        return True
    has_new_base = any(path not in project.files and path not in project.skipped for path in found.global_bases)
    return has_new_base and set(project.global_bases) <= set(found.global_bases)


def _list_bases(bundle: Bundle, workflows_of: Bundle | None = None) -> list[str | None]:
    """Return the main base file of `bundle`, and the one that it gives to each workflow file of `workflows_of`."""
    paths = (workflows_of or bundle).workflow_files
    return [bundle.base, *(bundle.bases_by_file.get(path, bundle.base) for path in paths)]


def _get_bases_by_directory(project: Bundle) -> Mapping[str | None, str | None]:
    """Return the base file of each directory of `project`. If all share one, its only key is None."""
    if not project.bases_by_file:
        return {None: project.base}
    return {posixpath.dirname(path): project.bases_by_file.get(path, project.base) for path in project.workflow_files}
