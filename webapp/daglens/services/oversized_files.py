"""Finds the files that exceed a limit by themselves, so that the rest of their project can still be read."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from daglens.inputs.bundle import Bundle
from daglens.inputs.errors import InputError
from daglens.inputs.file_filter import LIMIT_REASON_PREFIX
from daglens.inputs.selection import name_file_in_limit
from daglens.resolver import limits
from daglens.resolver.project import Project

from .jobs import run_job
from .resolution import list_oversized_file_errors, resolve_bundle

ResultT = TypeVar("ResultT")

#: Limits that a single file exceeds by itself, and that are cheap to reach again in order to find that file.
_PER_FILE_LIMITS = {limits.DEPTH, limits.NAME_LENGTH, limits.ALIASED_VALUES, limits.OVERRIDES, limits.PAGE_LENGTH}
#: Limits that grow with the size of the files. Only a file that is larger than all others together is tested.
_SIZE_LIMITS = {limits.LINES, limits.VALUES, limits.WORDS, limits.STEPS, limits.EDGES, limits.WORKFLOWS}


def find_oversized_files(bundle: Bundle, error: limits.LimitError) -> dict[str, limits.LimitError]:
    """Return the error of each file that exceeds a limit in isolation, by path. All of `bundle` fails with `error`."""
    limit = error.limit
    if limit in _PER_FILE_LIMITS and len(bundle.files) == 1:
        return dict.fromkeys(bundle.files, limits.LimitError(limit))
    files = {}
    if limit in _PER_FILE_LIMITS:
        files = dict(bundle.files)
    elif limit in _SIZE_LIMITS and len(bundle.workflow_files) > 1:
        byte_count = sum(map(len, bundle.files.values()))
        files = {path: content for path, content in bundle.files.items() if 2 * len(content) > byte_count}
    if not files:
        return _find_costly_file(bundle, error.path)
    candidates = Bundle(files, engine=bundle.engine, default_engine=bundle.default_engine)
    return run_job(files, _resolve_each_file, candidates)


def _find_costly_file(bundle: Bundle, path: str | None) -> dict[str, limits.LimitError]:
    """Return the error of the workflow file `path` or of its base file, by path, if it exceeds a limit in isolation.

    Templates and schemas take long to reach their limits, so only the file that was being built is tested.
    """
    if path not in bundle.workflow_files:
        return {}
    base = bundle.get_base(path)
    if base and (error := resolve_bundle(replace(bundle.exclude_paths(bundle.workflow_files), base=base)).limit_error):
        return {base: error}
    if len(bundle.workflow_files) == 1:
        return {}
    error = resolve_bundle(bundle.exclude_paths(set(bundle.workflow_files) - {path})).limit_error
    return {path: error} if error else {}


def _resolve_each_file(bundle: Bundle) -> dict[str, limits.LimitError]:
    """Resolve each file of `bundle` in isolation, and return the limit errors by path."""
    from daglens.markdown.preview.page_results import check_pages

    errors = {}
    for path, content in bundle.files.items():
        single_file = replace(bundle, files={path: content})
        if error := resolve_bundle(single_file).limit_error or check_pages(single_file).limit_error:
            errors[path] = error
    return errors


def run_on_readable_files(
    operation: Callable[[Bundle], ResultT], bundle: Bundle, required_paths: frozenset[str] = frozenset()
) -> tuple[ResultT, Bundle]:
    """Return `operation(bundle)` and `bundle`. If it raises `LimitError`, retry after `_skip_oversized_files`."""
    try:
        return operation(bundle), bundle
    except limits.LimitError as error:
        limit_error = error.with_traceback(None)  # The traceback would keep the partial result alive.
    bundle = _skip_oversized_files(bundle, limit_error, required_paths)
    try:
        return operation(bundle), bundle
    except InputError as error:  # It may say that a workflow does not exist, which is in a skipped file.
        messages = (problem.message for problem in list_oversized_file_errors(bundle))
        raise InputError(" ".join([str(error), *messages])) from None


def resolve_readable_workflows(bundle: Bundle, engine: str | None = None) -> tuple[Bundle, Project]:
    """Return `bundle` without the files that exceed a limit by themselves, and its project, which may exceed one."""
    project = resolve_bundle(bundle, engine)
    if not project.limit_error:
        return bundle, project
    try:
        bundle = _skip_oversized_files(bundle, project.limit_error)
    except limits.LimitError as error:
        return bundle, Project.from_limit_error(error)
    return bundle, resolve_bundle(bundle, engine)


def _skip_oversized_files(
    bundle: Bundle, error: limits.LimitError, required_paths: frozenset[str] = frozenset()
) -> Bundle:
    """Return `bundle`, which failed with `error`, with the files skipped that exceed a limit by themselves.

    Raise a copy of `error` if there are none. Raise a `LimitError` that names the file if it is a base file, one of
    `required_paths`, or all that there is to read.
    """
    errors = find_oversized_files(bundle, error)
    if not errors:
        raise type(error)(error.limit)
    reduced_bundle = bundle.exclude_paths(errors)
    is_empty = not (reduced_bundle.workflow_files or reduced_bundle.page_paths)
    required_paths |= {*bundle.global_bases, *bundle.workspace_bases}
    for path, file_error in errors.items():
        if is_empty or path in required_paths:
            raise limits.LimitError(name_file_in_limit(file_error.limit, path))
    reasons = {path: f"{LIMIT_REASON_PREFIX}{file_error.limit}" for path, file_error in errors.items()}
    return replace(reduced_bundle, skipped={**bundle.skipped, **reasons})
