"""Timings of HTTP requests and commands, as a client sees them."""

import gc
import json
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event, Thread
from urllib.request import Request, urlopen

import psutil
import requests

from tests import docs_site, harness, samples

from . import workflows

_MEMORY_SAMPLE_SECONDS = 0.05


def measure_milliseconds(action):
    """Return the wall-clock duration of `action()`."""
    start_time = time.perf_counter()
    action()
    return (time.perf_counter() - start_time) * 1000


@contextmanager
def create_temporary_project(files):
    """Write `files` to a temporary directory, and yield its path. Its parent is temporary too."""
    with TemporaryDirectory() as parent_directory:
        yield samples.write_files(Path(parent_directory, "dags"), files)


@contextmanager
def sample_memory_usage(pid):
    """Yield a growing list of the resident megabytes of the process `pid` and its workers together."""
    server = psutil.Process(pid)
    stop_event = Event()
    memory_samples = []

    def record_samples():
        while not stop_event.wait(_MEMORY_SAMPLE_SECONDS):
            with suppress(psutil.NoSuchProcess):
                memory_samples.append(sum(process.memory_info().rss for process in (server, *server.children())) / 1e6)

    Thread(target=record_samples).start()
    try:
        yield memory_samples
    finally:
        stop_event.set()


def measure_api_request(server_url, route, **body):
    """Return the milliseconds of one POST of `body` to the API's `route`."""
    request = Request(f"{server_url}api/v1/{route}", json.dumps(body).encode())
    return measure_milliseconds(lambda: urlopen(request).read())


def measure_rejected_upload(server_url, files):
    """Return the milliseconds until an upload of `files` is rejected for exceeding a limit."""
    response = requests.post(f"{server_url}uploads", files=[("files", file) for file in files.items()])
    assert response.status_code == 413
    assert "limit of" in response.text
    return response.elapsed.total_seconds() * 1000


def measure_page_loads(files, paths):
    """Return the milliseconds of the first request for each of `paths`, in a served directory that is already open."""
    with (
        create_temporary_project(files) as directory,
        harness.run_server(directory.parent, directory, stderr=subprocess.DEVNULL) as server,
    ):
        urlopen(f"{server.url}graph").read()
        return [measure_milliseconds(lambda path=path: urlopen(server.url + path).read()) for path in paths]


def measure_best_milliseconds(action):
    """Return the shortest of three durations of `action`, without garbage collection."""
    durations = []
    for _ in range(3):
        gc.collect()
        gc.disable()  # A worker, where large inputs are resolved, does not collect during a job either.
        durations.append(measure_milliseconds(action))
        gc.enable()
    return min(durations)


def measure_command(*arguments, program=harness.DAGLENS_COMMAND, run_count=3, should_fail=False):
    """Return the median milliseconds of `run_count` whole processes."""

    def run_process():
        process = subprocess.run([*program, *map(str, arguments)], capture_output=True)
        assert bool(process.returncode) == should_fail, process.stderr

    return median(measure_milliseconds(run_process) for _ in range(run_count))


def measure_docs_build(examples_by_page, language):
    """Return the milliseconds of a MkDocs build whose code blocks are tagged `language`."""
    files = {
        "mkdocs.yml": docs_site.build_mkdocs_config(),
        "base.yaml": workflows.BASE_YAML,
    }
    for name, text in workflows.build_pages(examples_by_page, language).items():
        files[f"docs/{name}"] = text
    with create_temporary_project(files) as site_directory:
        mkdocs = [sys.executable, "-m", "mkdocs"]
        return measure_command("build", "-f", site_directory / "mkdocs.yml", program=mkdocs, run_count=1)
