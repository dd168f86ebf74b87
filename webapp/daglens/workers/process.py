"""Starting worker processes and sending them jobs.

Workers are plain subprocesses. `multiprocessing` would run the host program's main module again, and would import from
the current directory, which may be the untrusted directory that is being checked.
"""

import atexit
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import BoundedSemaphore, Lock
from typing import TYPE_CHECKING, Any, TypeVar, cast

from daglens.resolver.limits import Limit, LimitError

from .resource_limits import infer_exceeded_limit

if TYPE_CHECKING:
    from subprocess import Popen

ResultT = TypeVar("ResultT")

#: The running and queued jobs of one worker. Each of them blocks a server thread.
CONCURRENT_JOB_LIMIT = Limit(6, "large jobs at a time")


class WorkerBusyError(LimitError):
    """The worker's queue is full. This does not depend on the input, so it must not be cached as a result."""

    def __str__(self) -> str:
        return f"DAG Lens is busy: it is at its limit of {self.limit}. Try again in a few seconds."


class WorkerProcess:
    """A subprocess that runs jobs one at a time. It is started on first use, and restarted if it exits. Thread-safe."""

    def __init__(self) -> None:
        self._queue_slots = BoundedSemaphore(CONCURRENT_JOB_LIMIT.maximum)
        self._process_lock = Lock()
        self._process: Popen[bytes] | None = None
        atexit.register(self._kill_process)

    def start(self, preloaded_modules: tuple[str, ...]) -> None:
        """Start the subprocess unless it is running, and have it import `preloaded_modules` before its first job."""
        with self._process_lock:
            self._ensure_process(preloaded_modules)

    def run(self, cpu_time_limit: Limit, job: Callable[..., ResultT], *arguments: object) -> ResultT:
        """Return `job(*arguments)`, run in the subprocess, or re-raise its exception.

        Raise `LimitError` if the job exceeds `cpu_time_limit` (in seconds) or the memory limit, and `WorkerBusyError`
        if the queue is full. `job`, `arguments` and the result must be picklable.
        """
        if not self._queue_slots.acquire(blocking=False):
            raise WorkerBusyError(CONCURRENT_JOB_LIMIT)
        try:
            with self._process_lock:
                result = self._send_job(cpu_time_limit, job, arguments)
        finally:
            self._queue_slots.release()
        if isinstance(result, Exception):
            raise result
        return cast(ResultT, result)

    def _send_job(self, cpu_time_limit: Limit, job: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
        """Send a job and wait for its result or exception. Return a `LimitError` if the subprocess exits instead."""
        process = self._ensure_process()
        assert process.stdin and process.stdout
        try:
            pickle.dump((cpu_time_limit.maximum, job, arguments), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self._kill_process()
            return LimitError(infer_exceeded_limit(process.returncode, cpu_time_limit))
        except BaseException:
            self._kill_process()  # Otherwise the unread part of this result would be read as the next job's result.
            raise

    def _ensure_process(self, preloaded_modules: tuple[str, ...] = ()) -> "Popen[bytes]":
        """Return the subprocess, starting one if none is running."""
        from subprocess import PIPE, Popen  # Imported lazily: most commands never start a worker.

        if self._process is None or self._process.poll() is not None:
            self._kill_process()
            # `-P` keeps the current directory out of `sys.path`.
            command = [sys.executable, "-P", "-m", "daglens.workers.worker", *preloaded_modules]
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            self._process = Popen(command, stdin=PIPE, stdout=PIPE, env=environment)
        return self._process

    def _kill_process(self) -> None:
        """Kill the subprocess, if any, close its pipes and wait for it to exit."""
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()


JOB_WORKER = WorkerProcess()
#: Graphviz has its own worker, so that a layout is never queued behind a long job.
GRAPHVIZ_WORKER = WorkerProcess()
