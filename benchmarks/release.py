"""The working tree against the last release, run alternately on the same inputs so that both meet the same load."""

import shutil
import subprocess
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from tests import harness

from . import workflows
from .client_timings import create_temporary_project, measure_api_request, measure_command
from .context import print_header, print_row

RELEASE_COMMIT = "5853747"

_REPOSITORY_ROOT = Path(__file__).parent.parent


def install_release():
    """Return the command of `RELEASE_COMMIT`, installed once into the user's cache with its locked dependencies."""
    directory = user_cache_path("daglens", ensure_exists=True) / f"release-{RELEASE_COMMIT}"
    directory.mkdir(exist_ok=True)
    if not (directory / "pyproject.toml").exists():
        archive = subprocess.check_output(["git", "archive", RELEASE_COMMIT], cwd=_REPOSITORY_ROOT)
        subprocess.run(["tar", "-x", "-C", directory], input=archive, check=True)
    uv = shutil.which("uv") or _REPOSITORY_ROOT / ".tools/bin/uv"
    subprocess.run([uv, "sync", "--quiet", "--frozen", "--no-dev", "--compile-bytecode"], cwd=directory, check=True)
    return [directory / ".venv/bin/daglens"]


def compare_with_release(context):
    """Time uploads, resolving and checking with the release and with the working tree."""
    release_command = install_release()
    commands = release_command, harness.DAGLENS_COMMAND
    random = context.random
    with (
        TemporaryDirectory() as data_directory,
        harness.run_server(data_directory, command=release_command, stderr=subprocess.DEVNULL) as release_server,
    ):
        server_urls = release_server.url, context.server_url
        compare = partial(_print_comparison, context.options.runs)
        print_header("Work", "Input", f"{RELEASE_COMMIT} (ms)", "Now (ms)", "Faster by")
        for step_count in context.options.sizes:
            generate = partial(workflows.generate_single_workflow_project, "layered", step_count, random)
            measure = partial(_measure_upload, context.browser)
            compare("Upload to painted graph", f"{step_count:,} steps", generate, measure, server_urls)
        for step_count in (1_000, 10_000):
            generate = partial(workflows.generate_single_workflow_project, "layered", step_count, random)
            label = f"{step_count:,} steps"
            compare("`POST /api/v1/resolve`", label, generate, _measure_resolve_request, server_urls)
            compare("`daglens resolve`", label, generate, partial(_measure_subcommand, "resolve"), commands)
    check_inputs = {
        "200 files": partial(workflows.generate_multi_workflow_project, 200, random),
        "20 steps, with a custom type": partial(workflows.generate_single_workflow_project, "layered", 20, random),
        "3 steps, no custom type": lambda: workflows.MINIMAL_PROJECT,
    }
    for label, generate in check_inputs.items():
        compare("`daglens check`", label, generate, partial(_measure_subcommand, "check"), commands)


def _print_comparison(run_count, work, label, generate_files, measure, versions):
    """Print the medians of `measure(files, version)` for the two `versions`, with new files for each run."""
    runs = []
    for _ in range(run_count):
        files = generate_files()
        runs.append([measure(files, version) for version in versions])
    release_duration, current_duration = map(median, zip(*runs, strict=True))
    print_row(work, label, release_duration, current_duration, f"{release_duration / current_duration:.2f}x")


def _measure_upload(browser, files, server_url):
    return browser.measure_upload(files, browser.open_home_page(server_url))


def _measure_resolve_request(files, server_url):
    return measure_api_request(server_url, "resolve", files=files)


def _measure_subcommand(name, files, command):
    with create_temporary_project(files) as directory:
        return measure_command(name, directory, program=command, run_count=1)
