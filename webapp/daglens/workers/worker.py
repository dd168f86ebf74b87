"""The worker's main module: reads pickled jobs from stdin and writes each result or exception to stdout."""

import gc
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from queue import SimpleQueue
from threading import Thread
from typing import Any, BinaryIO

from daglens.resolver import limits

from . import resource_limits

#: The CPU timeout in seconds, the function and its arguments.
_Job = tuple[float, Callable[..., Any], tuple[object, ...]]

#: Pickling uses several stack frames per nesting level of a value, and more for each input it was derived from.
_PICKLE_RECURSION_LIMIT = 5_000
_STDOUT_DESCRIPTOR = 1
_STDERR_DESCRIPTOR = 2


def main() -> None:
    """Import the modules named in `sys.argv`, then run jobs until stdin closes or a limit is exceeded."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    resource_limits.apply_resource_limits()
    for module_name in sys.argv[1:]:
        import_module(module_name)
    job_queue: SimpleQueue[_Job] = SimpleQueue()
    Thread(target=_read_jobs, args=[job_queue], daemon=True).start()
    # Results go to a duplicate of stdout, and anything that a library prints goes to stderr.
    result_stream = os.fdopen(os.dup(_STDOUT_DESCRIPTOR), "wb")
    os.dup2(_STDERR_DESCRIPTOR, _STDOUT_DESCRIPTOR)
    # Resolving allocates many small objects and almost no reference cycles, so collecting between jobs is enough.
    gc.disable()
    with _exit_on_exception(MemoryError, BrokenPipeError):
        while True:
            _process_job(job_queue.get(), result_stream)
            gc.collect()


def _read_jobs(job_queue: SimpleQueue[_Job]) -> None:
    """Read jobs from stdin into `job_queue`, and exit the process when stdin closes.

    That happens however the parent exits. Reading in a separate thread lets the worker exit during a job too.
    """
    with _exit_on_exception(EOFError, pickle.UnpicklingError):
        while True:
            job_queue.put(pickle.load(sys.stdin.buffer))


@contextmanager
def _exit_on_exception(*expected_types: type[Exception]) -> Iterator[None]:
    """Exit the process when the block ends, from any thread. Print the traceback unless it is of `expected_types`."""
    try:
        with suppress(*expected_types):
            yield
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(2)


def _process_job(job: _Job, result_stream: BinaryIO) -> None:
    """Run `job` and write its pickled result to `result_stream`. The timeout covers the pickling too."""
    timeout_seconds, function, arguments = job
    resource_limits.set_cpu_timeout(timeout_seconds)
    result = _call_function(function, arguments)
    previous_recursion_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(_PICKLE_RECURSION_LIMIT)
    pickle.dump(result, result_stream, pickle.HIGHEST_PROTOCOL)
    resource_limits.set_cpu_timeout(0)
    result_stream.flush()
    sys.setrecursionlimit(previous_recursion_limit)


def _call_function(function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
    """Return `function(*arguments)`, or its exception with the traceback as a note. `MemoryError` propagates."""
    try:
        # A soft limit equal to the hard limit makes a nested `run_job` run in this process.
        with limits.apply_soft_limit(1):
            return function(*arguments)
    except MemoryError:
        raise
    except Exception as error:
        error.add_note(f"In a worker:\n{''.join(traceback.format_tb(error.__traceback__))}")
        return error


if __name__ == "__main__":
    main()
