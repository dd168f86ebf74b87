"""The cost of `daglens fix` on a project in which every file changes, against one resolve."""

import gc
import time
from statistics import median

from daglens.engines.loading import resolve_project
from daglens.inputs.bundle import Bundle
from daglens.resolver import limits
from daglens.services.fix import FixRequest, fix_bundle

from . import workflows
from .context import print_header, print_row

_FILE_COUNT = 1_000
_RUN_COUNT = 5
_LEGACY_KEYS = {" run:": " command:", " action:": " type:", " with:": " config:"}


def measure_fixes(context):
    """Time the default fixes of 1,000 legacy files, against one resolve."""
    print_header(f"{_FILE_COUNT:,} files of", "Fixes", "One resolve (ms)", "Fix (ms)", "Ratio")
    for label, files in (("five steps", _generate_legacy_project(context.random)), ("one step", _generate_jobs())):
        bundle = Bundle({path: text.encode() for path, text in files.items()}, "base.yaml")
        resolve_durations, fix_durations = [], []
        for _ in range(_RUN_COUNT):  # Alternately, so that a change in the machine's speed affects both.
            resolve_durations.append(_measure_cpu_time(resolve_project, bundle.files, bundle.base)[0])
            fix_duration, report = _measure_cpu_time(fix_bundle, bundle, FixRequest())
            fix_durations.append(fix_duration)
        resolve_milliseconds, fix_milliseconds = median(resolve_durations), median(fix_durations)
        ratio = f"{fix_milliseconds / resolve_milliseconds:.1f}x"
        print_row(label, report.fix_counts.total(), resolve_milliseconds, fix_milliseconds, ratio)


def _generate_legacy_project(random):
    files = workflows.generate_multi_workflow_project(_FILE_COUNT, random)
    for path in files.keys() - {"base.yaml"}:
        for key, legacy_key in _LEGACY_KEYS.items():
            files[path] = files[path].replace(key, legacy_key)
    return files


def _generate_jobs():
    """Return one-step workflows with a legacy key and a redundant override, over a base file with a legacy key."""
    template = 'schedule: "0 {} * * *"\nsteps:\n  - command: ./job.sh {}\n    timeout_sec: 60\n'
    files = {f"job{index}.yaml": template.format(index % 24, index) for index in range(_FILE_COUNT)}
    return files | {"base.yaml": "defaults:\n  timeout_sec: 60\nhandler_on:\n  failure:\n    command: ./alert.sh\n"}


def _measure_cpu_time(function, *arguments):
    """Return the CPU time of `function` in milliseconds, and its result. It runs in this process."""
    gc.collect()
    gc.disable()
    with limits.apply_soft_limit(1):
        start = time.process_time()
        result = function(*arguments)
        duration = (time.process_time() - start) * 1_000
    gc.enable()
    return duration, result
