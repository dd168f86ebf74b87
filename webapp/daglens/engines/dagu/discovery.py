"""The workflow files that a Dagu server does not list or schedule, because of their paths."""

from .runtime_behavior import RuntimeBehavior

_WORKFLOW_DIRECTORY = "dags"


def is_test_file(path: str, runtime: RuntimeBehavior) -> bool:
    """Return True if a release with `runtime` takes the file at `path` for a test."""
    return path.lower().endswith(runtime.test_file_suffixes)


def find_reserved_directory(path: str, runtime: RuntimeBehavior) -> str | None:
    """Return the reserved directory that has `path`, at the top of the project or of its `dags` directory."""
    directories = path.split("/")[:-1]
    if _WORKFLOW_DIRECTORY in directories:
        directories = directories[directories.index(_WORKFLOW_DIRECTORY) + 1 :]
    return directories[0] if directories and directories[0] in runtime.reserved_directories else None
