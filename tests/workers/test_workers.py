"""Large jobs run in a worker process, give the same results, and are stopped at the time and memory limits."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from daglens import workers
from daglens.engines.loading import resolve_project
from daglens.engines.registry import ENGINES
from daglens.inputs.bundle import Bundle
from daglens.render.json_report import build_json_report
from daglens.resolver import limits
from daglens.services.jobs import run_job
from daglens.services.json_report import render_json_report
from daglens.services.resolution import resolve_bundle
from daglens.workers.process import CONCURRENT_JOB_LIMIT
from daglens.workers.resource_limits import MEMORY_LIMIT
from tests.samples import EXAMPLES_DIRECTORY

REPOSITORY_ROOT = Path(__file__).parents[2]
#: Large enough that `run_job` always uses a worker.
LARGE_FILES = {"padding.yaml": b"#" * 500_000}

requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="Uses signals")


def resolve_and_get_pid(workflow_bytes):
    """A job that resolves a workflow and returns the id of the process that it ran in."""
    resolve_project({"dag.yaml": workflow_bytes})
    return os.getpid()


def wait_for_file(path):
    """A job that prints its process id to stderr, then blocks until `path` exists."""
    print(os.getpid(), file=sys.stderr, flush=True)
    while not Path(path).exists():
        time.sleep(0.01)


def start_host_script(directory, code):
    """Run `code` as a script with no `__main__` guard, in a working directory that contains a `pickle.py`."""
    (directory / "pickle.py").write_text("raise SystemExit('imported a module from the working directory')")
    (directory / "host").mkdir()
    (directory / "host/script.py").write_text(f"from daglens import workers\nprint('started', flush=True)\n{code}")
    return subprocess.Popen(
        [sys.executable, "host/script.py"],
        cwd=directory,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(REPOSITORY_ROOT), str(REPOSITORY_ROOT / "webapp")])},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.mark.parametrize(("step_count", "is_in_process"), [(1_200, True), (3_000, False)])
def test_small_input_uses_a_worker_only_if_it_exceeds_the_soft_limit(step_count, is_in_process):
    workflow_bytes = b"steps:\n" + b"- a\n" * step_count
    job_pid = run_job({"dag.yaml": workflow_bytes}, resolve_and_get_pid, workflow_bytes)
    assert (job_pid == os.getpid()) is is_in_process


def test_project_from_a_worker_is_equivalent_and_still_masks_secrets():
    files = LARGE_FILES | {path.name: path.read_bytes() for path in EXAMPLES_DIRECTORY.glob("*/*.yaml")}
    files["secret.yaml"] = b"""
actions:
  call: {input_schema: {type: object}, template: {run: "x {{ .input.token | b64enc }}"}}
steps: [{action: call, with: {token: hunter2hunter2}}]
"""
    worker_project = resolve_bundle(Bundle(files, "base.yaml"))
    worker_report = build_json_report(worker_project)
    assert worker_report == build_json_report(resolve_project(files, "base.yaml"))
    assert "aHVudGVy" not in str(worker_report)  # "hunter" in Base64.
    assert all(workflow.engine is ENGINES[workflow.engine.id] for workflow in worker_project.workflows)


def test_values_at_the_maximum_depth_can_be_pickled():
    definition = "  t%d: {input_schema: {type: object}, template: {action: t%d, with: {x: '{{ .input.x }}.'}}}\n"
    definitions = "".join(definition % (index, index + 1) for index in range(98))
    text = f"otel: {'[' * 98}{']' * 98}\nactions:\n{definitions}steps: [{{action: t0, with: {{x: a}}}}]"
    [workflow] = resolve_bundle(Bundle(LARGE_FILES | {"dag.yaml": text.encode()})).workflows
    assert len(workflow.steps[0].expansions) == 98


def test_limit_error_from_a_worker_names_the_limit():
    project = resolve_bundle(Bundle({"dag.yaml": b"steps:\n" + b"- a\n" * 20_001}))
    assert str(project.limit_error) == "This exceeds DAG Lens's limit of 20,000 steps."
    with pytest.raises(limits.LimitError, match="limit of 20,000 steps"):
        run_job(LARGE_FILES, limits.STEPS.check, 20_001)


def test_timeout_stops_a_job_in_c_code_and_the_next_job_runs():
    with pytest.raises(limits.LimitError, match=r"limit of 0\.1 seconds"):
        workers.JOB_WORKER.run(limits.Limit(0.1, "seconds"), sum, range(10**15))
    assert run_job(LARGE_FILES, sum, range(4)) == 6


@pytest.mark.skipif(sys.platform != "linux", reason="The memory limit applies only on Linux")
def test_job_that_exceeds_the_memory_limit_raises_a_limit_error():
    with pytest.raises(limits.LimitError, match=str(MEMORY_LIMIT)):
        run_job(LARGE_FILES, bytearray, 2_000_000_000)


def test_full_queue_rejects_jobs_and_does_not_block_layouts(tmp_path):
    job_count = CONCURRENT_JOB_LIMIT.maximum + 1
    release_path = tmp_path / "release"
    with ThreadPoolExecutor(job_count) as pool:
        futures = [pool.submit(run_job, LARGE_FILES, wait_for_file, release_path) for _ in range(job_count)]
        try:
            [rejected_future] = wait(futures, return_when=FIRST_COMPLETED).done
            with pytest.raises(workers.WorkerBusyError, match="busy"):
                resolve_bundle(Bundle(LARGE_FILES))
            assert workers.GRAPHVIZ_WORKER.run(workers.CPU_TIME_LIMIT, abs, -1) == 1
        finally:
            release_path.touch()
    assert [future for future in futures if future.exception()] == [rejected_future]
    assert resolve_bundle(Bundle(LARGE_FILES)).limit_error is None


def test_worker_imports_neither_the_main_module_nor_the_working_directory(tmp_path):
    with start_host_script(tmp_path, "print(workers.JOB_WORKER.run(workers.CPU_TIME_LIMIT, abs, -1))") as host:
        assert host.communicate(timeout=60) == ("started\n1\n", "")


@requires_posix
def test_worker_exits_when_its_parent_is_killed(tmp_path):
    code = (
        f"from {__name__} import wait_for_file\n"
        "workers.JOB_WORKER.run(workers.CPU_TIME_LIMIT, wait_for_file, 'nonexistent')"
    )
    with start_host_script(tmp_path, code) as host:
        assert host.stderr.readline().strip().isdigit()
        host.kill()
        # The worker inherits this pipe, so it closes only after both processes have exited.
        _, remaining_stderr = host.communicate(timeout=30)
        assert remaining_stderr == ""


@requires_posix
def test_worker_that_is_killed_while_idle_is_restarted():
    worker_pid = run_job(LARGE_FILES, os.getpid)
    os.kill(worker_pid, signal.SIGKILL)
    os.waitpid(worker_pid, 0)
    assert run_job(LARGE_FILES, os.getpid) != worker_pid


def test_report_rendered_in_a_worker_equals_the_in_process_report():
    bundle = Bundle(LARGE_FILES | {"dag.yaml": b"steps: [a]"})
    assert json.loads(render_json_report(bundle)) == build_json_report(resolve_project(bundle.files), bundle)


def test_report_rendered_in_a_worker_raises_limit_errors():
    with pytest.raises(limits.LimitError, match=str(limits.DEPTH)):
        render_json_report(Bundle(LARGE_FILES | {"dag.yaml": b"steps: " + b"[" * 200}))
