"""Reading two versions of a project and comparing them, for `daglens diff` and the Python API."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from daglens.analysis.diff import diff_projects
from daglens.inputs.bundle import Bundle
from daglens.inputs.errors import InputError
from daglens.inputs.filesystem import FileSystemSource
from daglens.render.diff import DiffView
from daglens.resolver.problems import quote_code
from daglens.resolver.project import Project

from .jobs import run_job
from .oversized_files import resolve_readable_workflows
from .resolution import resolve_bundle


class BundlePair(NamedTuple):
    """Two versions. If `is_single_file`, each is one file of the same workflow, whatever its name."""

    old: Bundle
    new: Bundle
    is_single_file: bool = False


def read_versions(old_path: Path, new_path: Path, base: Path | None = None, engine: str | None = None) -> BundlePair:
    """Read two files or two directories. Each names its files relative to itself, so that the names correspond."""
    for path in (old_path, new_path):
        if not path.exists():
            raise InputError(f"{quote_code(path)} does not exist.")
    if old_path.is_dir() != new_path.is_dir():
        raise InputError("Compare a file with a file, or a directory with a directory.")
    old = FileSystemSource.from_path(old_path, base, engine).read(run_job)
    new = old if new_path == old_path else FileSystemSource.from_path(new_path, base, engine).read(run_job)
    return BundlePair(old, new, is_single_file=not old_path.is_dir())


def read_for_engines(path: Path, base: Path | None, old_engine: str, new_engine: str | None) -> BundlePair:
    """Read `path` as two versions with the same files: those that either engine takes for workflows."""
    old, new = (read_versions(path, path, base, engine).new for engine in (old_engine, new_engine))
    if len(old.files) > len(new.files):
        new = replace(old, engine=new.engine, is_engine_requested=new.is_engine_requested)
    return BundlePair(new, new, is_single_file=not path.is_dir())


def read_git_versions(
    revision_range: str, path: Path, base: Path | None, engine: str | None, *, use_merge_base: bool = False
) -> BundlePair:
    """Read `path` in the two versions that `GitRepository.resolve_range` names. It may be missing from one of them."""
    from daglens.inputs.git import load_git_range

    old, new = load_git_range(revision_range, path, use_merge_base=use_merge_base)
    versions = BundlePair(old.read(base, engine, run_job), new.read(base, engine, run_job))
    if not (old.has_path or new.has_path):
        reason = "has no workflow file that git does not ignore" if path.exists() else "does not exist"
        raise InputError(f"{quote_code(path)} {reason}, in either version of {quote_code(revision_range)}.")
    return versions


def diff_bundles(versions: BundlePair, old_engine: str | None = None, *, show_secrets: bool = False) -> DiffView:
    """Resolve and compare `versions`, the old one with `old_engine` if given.

    Raise `InputError` if neither has a workflow, so that a wrong path is not reported as unchanged. A limit that
    the workflows exceed is in `ProjectDiff.limit_error`. Raise `LimitError` if the Markdown examples exceed one.
    """
    has_pages = bool(versions.old.page_paths or versions.new.page_paths)
    if not (versions.old.workflow_files or versions.new.workflow_files or has_pages):
        raise InputError("There is no workflow in either version. To compare a base file, pass its directory.")
    versions, old, new = resolve_versions(versions, old_engine)
    if has_pages:
        from daglens.markdown.versions import PageVersion

        from .example_diff import add_changed_examples

        old_bundle = versions.old
        if versions.is_single_file and old_bundle.page_paths and versions.new.page_paths:
            new_paths = {old_bundle.page_paths[0]: versions.new.page_paths[0]}
            old_bundle = old_bundle.rename_paths(lambda path: new_paths.get(path, path))
        old, new = add_changed_examples(old, new, PageVersion(old_bundle, old_engine), PageVersion(versions.new))
    diff = diff_projects(old, new, is_single_file=versions.is_single_file)
    return DiffView(diff, show_secrets=show_secrets)


def resolve_versions(versions: BundlePair, old_engine: str | None = None) -> tuple[BundlePair, Project, Project]:
    """Return `versions` without the files that exceed a limit in either, and the old and the new project of those."""
    # A workflow that is broken beyond recognition in one version has not been added or removed.
    old_bundle, old = resolve_readable_workflows(versions.old.restore_files(versions.new.workflow_files), old_engine)
    new_bundle, new = resolve_readable_workflows(versions.new.restore_files(versions.old.workflow_files))
    # Nor has one that only one version can read.
    reasons = old_bundle.oversized_files | new_bundle.oversized_files
    if old_reasons := {path: reason for path, reason in reasons.items() if path in old_bundle.files}:
        old_bundle = old_bundle.skip_files(old_reasons)
        old = resolve_bundle(old_bundle, old_engine)
    if new_reasons := {path: reason for path, reason in reasons.items() if path in new_bundle.files}:
        new_bundle = new_bundle.skip_files(new_reasons)
        new = resolve_bundle(new_bundle)
    return versions._replace(old=old_bundle, new=new_bundle), old, new
