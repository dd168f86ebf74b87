"""Resolving a bundle under the time and memory limits. Every frontend resolves through here."""

from daglens.engines.loading import resolve_project
from daglens.inputs.bundle import Bundle
from daglens.resolver.limits import LimitError
from daglens.resolver.problems import Problem, Severity, quote_code
from daglens.resolver.project import LIMIT_CODE, Project
from daglens.workers import WorkerBusyError

from .jobs import run_job


def resolve_bundle(bundle: Bundle, engine: str | None = None) -> Project:
    """Return the project of the workflow files in `bundle`, without its Markdown pages.

    `engine` overrides the bundle's engine. An exceeded limit is in `Project.limit_error`. Raise `WorkerBusyError` if
    too many jobs are queued: that says nothing about the files, so it must not be cached as their result.
    """
    files = dict(bundle.exclude_pages().files)
    try:
        options = (bundle.base, engine or bundle.engine, bundle.can_force_engine(engine), bundle.default_engine)
        project = run_job(files, resolve_project, files, *options, dict(bundle.bases_by_file), bundle.mask_policy)
    except WorkerBusyError:
        raise
    except LimitError as error:
        return Project.from_limit_error(error)
    project.time_zone = bundle.time_zone
    project.is_whole = bundle.is_whole_project
    project.skipped_paths = tuple(bundle.skipped)
    project.problems[:0] = list_oversized_file_errors(bundle)
    return project


def resolve_or_raise(bundle: Bundle, engine: str | None = None) -> Project:
    """Return `resolve_bundle(bundle, engine)`. Raise `LimitError` if the files exceed a limit."""
    project = resolve_bundle(bundle, engine)
    project.raise_for_limit()
    return project


def list_oversized_file_errors(bundle: Bundle) -> list[Problem]:
    """Return an error that names each of `bundle.oversized_files`."""
    return [
        Problem(LIMIT_CODE, Severity.ERROR, None, f"{quote_code(path)} was not read. {reason}.")
        for path, reason in bundle.oversized_files.items()
    ]
