"""A worker's CPU time and memory limits. They are enforced outside the interpreter, so they also apply in C code."""

import os
import signal
import sys

from daglens.resolver.limits import Limit

CPU_TIME_LIMIT = Limit(10, "seconds of CPU time")
MEMORY_LIMIT = Limit(1_000, "MB of memory")

_NICE_INCREMENT = 5

if sys.platform == "win32":
    import faulthandler

    _TIMEOUT_RETURN_CODE = 1

    def set_cpu_timeout(seconds: float) -> None:
        """Terminate this process after `seconds` of wall-clock time (Windows has no CPU timer). 0 cancels."""
        faulthandler.cancel_dump_traceback_later()
        if seconds:
            faulthandler.dump_traceback_later(seconds, exit=True)

else:
    _TIMEOUT_RETURN_CODE = -signal.SIGPROF

    def set_cpu_timeout(seconds: float) -> None:
        """Terminate this process after `seconds` of CPU time, which system load does not affect. 0 cancels."""
        signal.setitimer(signal.ITIMER_PROF, seconds)


def apply_resource_limits() -> None:
    """Lower this process's priority (except on Windows) and limit its address space (on Linux only)."""
    if sys.platform != "win32":
        os.nice(_NICE_INCREMENT)
    if sys.platform == "linux":
        import resource

        # An inherited limit that is lower stays in force. "Unlimited" is a negative number.
        inherited_limits = [limit for limit in resource.getrlimit(resource.RLIMIT_AS) if limit > 0]
        max_bytes = min([MEMORY_LIMIT.maximum * 2**20, *inherited_limits])
        resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))


def infer_exceeded_limit(return_code: int, cpu_time_limit: Limit) -> Limit:
    """Return the limit that made a worker exit with `return_code`.

    Any exit other than a timeout counts as out of memory, which can appear as an exception, an abort or a kill.
    """
    return cpu_time_limit if return_code == _TIMEOUT_RETURN_CODE else MEMORY_LIMIT
