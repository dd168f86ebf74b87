"""Worker subprocesses with limits on CPU time and memory. `services/jobs.py` decides which jobs run in one."""

from .process import GRAPHVIZ_WORKER, JOB_WORKER, WorkerBusyError
from .resource_limits import CPU_TIME_LIMIT

__all__ = ["CPU_TIME_LIMIT", "GRAPHVIZ_WORKER", "JOB_WORKER", "WorkerBusyError"]
