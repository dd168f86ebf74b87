"""The choice between running a job in this process and in a worker.

A small job runs in the caller's process under a soft limit, which avoids pickling. A job that is larger, or that
exceeds the soft limit, runs in a worker, where it blocks no other request and is killed at a time or memory limit.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar, TypeVarTuple

from daglens.engines.registry import PRELOADED_MODULES
from daglens.resolver import limits
from daglens.workers import CPU_TIME_LIMIT, GRAPHVIZ_WORKER, JOB_WORKER

ResultT = TypeVar("ResultT")
ArgumentTs = TypeVarTuple("ArgumentTs")

EXPORT_TIME_LIMIT = limits.Limit(60, "seconds of CPU time for an export")

#: A job gets its `time_limit`, and as much again for each this many bytes of input.
_BYTES_PER_TIME_LIMIT = 2_000_000
_MAX_IN_PROCESS_BYTES = 400_000
#: An export renders a panel for every step, which costs more than resolving.
_MAX_IN_PROCESS_EXPORT_BYTES = 30_000
#: The fraction of each counted limit that a job may use in the caller's process.
_SOFT_LIMIT_FRACTION = 1 / 8


def run_job(
    files: Mapping[str, bytes],
    job: Callable[[*ArgumentTs], ResultT],
    *arguments: *ArgumentTs,
    time_limit: limits.Limit = CPU_TIME_LIMIT,
) -> ResultT:
    """Return `job(*arguments)`, whose input is `files`. Raise `LimitError` at a limit, or `WorkerBusyError`.

    `job` may be started twice, so it must have no side effects. It, its arguments and its result must be picklable.
    A job that returns finished output costs the caller far less than one that returns a project.
    """
    if limits.is_soft_limit_set():  # Called from inside another job.
        return job(*arguments)
    byte_count = _count_bytes(files)
    if byte_count <= _MAX_IN_PROCESS_BYTES:
        with suppress(limits.SoftLimitExceeded), limits.apply_soft_limit(_SOFT_LIMIT_FRACTION):
            return job(*arguments)
    seconds = round(time_limit.maximum * (1 + byte_count / _BYTES_PER_TIME_LIMIT))
    return JOB_WORKER.run(time_limit._replace(maximum=seconds), job, *arguments)


def run_export_job(
    files: Mapping[str, bytes],
    job: Callable[[*ArgumentTs], ResultT],
    *arguments: *ArgumentTs,
    force_worker: bool = False,
) -> ResultT:
    """Run `job` as `run_job` does, with the size threshold and the time limit of an export."""
    if force_worker or _count_bytes(files) > _MAX_IN_PROCESS_EXPORT_BYTES:
        return JOB_WORKER.run(EXPORT_TIME_LIMIT, job, *arguments)
    return run_job(files, job, *arguments)


def start_workers() -> None:
    """Start both workers with their slow imports done, so that a server's first large job does not wait for them."""
    JOB_WORKER.start(("pygraphviz", *PRELOADED_MODULES))
    GRAPHVIZ_WORKER.start(("pygraphviz",))


def _count_bytes(files: Mapping[str, bytes]) -> int:
    return sum(map(len, files.values()))
