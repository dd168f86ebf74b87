"""The benchmarks of pages, commands and the HTTP API. Each prints one or two tables."""

from subprocess import DEVNULL
from tempfile import TemporaryDirectory

from daglens.analysis.diff import diff_projects
from daglens.engines.loading import resolve_project
from tests import harness, samples

from . import workflows
from .client_timings import (
    create_temporary_project,
    measure_api_request,
    measure_best_milliseconds,
    measure_command,
    measure_docs_build,
    measure_page_loads,
    measure_rejected_upload,
    sample_memory_usage,
)
from .context import print_header, print_row
from .over_limit_inputs import build_over_limit_uploads

_PAGE_PATHS = {
    "Overview": "",
    "Table": "table",
    "CSV": "table.csv",
    "Search": "graph?q=load",
    "Shared settings": "shared",
    "Problems": "problems",
    "Source": "graph?file=base.yaml&line=2",
    "Effective YAML": "graph?effective=1",
}
#: How long the mouse button is down in a quick click.
_PRESS_MILLISECONDS = 50
_WORKER_STARTUP_MILLISECONDS = 2_000


def generate_inputs(random, step_counts=(20, 1_000, 10_000), file_counts=(200, 1_000)):
    """Yield the label and the files of a project for each of `step_counts`, then for each of `file_counts`."""
    for step_count in step_counts:
        yield f"{step_count:,} steps", workflows.generate_single_workflow_project("layered", step_count, random)
    for file_count in file_counts:
        yield f"{file_count:,} files", workflows.generate_multi_workflow_project(file_count, random)


def measure_first_paint(context):
    """Time from choosing a file to its painted graph, against Mermaid's rendering of the same graph."""
    print_header("Steps", "Shape", "Painted (ms)", "With Fit (ms)", "Mermaid (ms)", "Sooner by", "With Fit")
    for step_count in context.options.sizes:
        run_count = context.options.runs if step_count < 1_000 else min(context.options.runs, 3)
        for topology in workflows.TOPOLOGIES:
            painted, fitted, mermaid = context.browser.compare_with_mermaid(topology, step_count, run_count)
            ratios = f"{mermaid / painted:.1f}x", f"{mermaid / fitted:.1f}x"
            print_row(step_count, topology, painted, fitted, mermaid, *ratios)


def measure_interactions(context):
    """Time clicks and keystrokes, and weigh the page's scripts."""
    browser = context.browser
    print_header(
        "Steps", f"Click of {_PRESS_MILLISECONDS} ms to painted panel, p95 (ms)", "With no press, as by a key (ms)"
    )
    for step_count in (20, 1_000, 10_000):
        with_press = browser.measure_click_latency(step_count, _PRESS_MILLISECONDS)
        print_row(step_count, with_press, browser.measure_click_latency(step_count, 0))
    print_header("Measure", "Result")
    print_row("Keystroke to redrawn graph, 50 steps (ms)", browser.measure_keystroke_latency(50))
    print_row("Script on the graph page, uncompressed (KB)", browser.measure_script_kilobytes())


def measure_scenario_changes(context):
    """Time a change of the what-if scenario at 200 steps."""
    print_header("Shape of 200 steps", "Change of scenario to painted statuses, median (ms)", "p95 (ms)")
    for topology in workflows.TOPOLOGIES:
        print_row(topology, *context.browser.measure_scenario_latency(topology, 200))


def measure_large_uploads(context):
    """Measure the time and peak memory of one upload to a new server."""
    print_header("Input", "Upload to first page (ms)", "Server's peak memory (MB)", "Of that, above idle (MB)")
    for label, files in generate_inputs(context.random, (1_000, 10_000), (100, 1_000)):
        with (
            TemporaryDirectory() as data_directory,
            harness.run_server(data_directory, stderr=DEVNULL) as server,
            sample_memory_usage(server.pid) as memory_samples,
        ):
            page = context.browser.open_home_page(server.url)
            page.wait_for_timeout(_WORKER_STARTUP_MILLISECONDS)
            idle_memory = memory_samples[-1]
            duration = context.browser.measure_upload(files, page)
        print_row(label, duration, max(memory_samples), max(memory_samples) - idle_memory)


def measure_interfaces(context):
    """Time resolving through the HTTP API and the command line."""
    print_header("Input", "API (ms)", "`daglens resolve` (ms)", "`daglens check` (ms)")
    small_input = "3 steps, no custom type", workflows.MINIMAL_PROJECT
    for label, files in (small_input, *generate_inputs(context.random)):
        with create_temporary_project(files) as directory:
            command_durations = [measure_command(command, directory) for command in ("resolve", "check")]
        print_row(label, measure_api_request(context.server_url, "resolve", files=files), *command_durations)


def measure_diff(context):
    """Time the diff of an edit that reaches every step, against one resolve."""
    print_header("Input", "One resolve (ms)", "Two, and their diff (ms)", "Ratio", "`daglens diff` (ms)")
    for label, old_files in generate_inputs(context.random, file_counts=(1_000,)):
        new_files = workflows.edit_shared_settings(old_files)
        resolve_duration, diff_duration = _measure_diff_in_process(old_files, new_files)
        with create_temporary_project(old_files) as old_directory, create_temporary_project(new_files) as new_directory:
            command_duration = measure_command("diff", old_directory, new_directory)
        print_row(label, resolve_duration, diff_duration, f"{diff_duration / resolve_duration:.1f}x", command_duration)


def _measure_diff_in_process(old_files, new_files):
    """Return the best of three durations of one resolve, and of two resolves with their diff."""
    old_contents, new_contents = samples.encode_files(old_files), samples.encode_files(new_files)

    def resolve_old():
        return resolve_project(old_contents, "base.yaml")

    def diff_versions():
        return diff_projects(resolve_old(), resolve_project(new_contents, "base.yaml"))

    return measure_best_milliseconds(resolve_old), measure_best_milliseconds(diff_versions)


def measure_limit_errors(context):
    """Time the rejection of inputs that exceed a limit."""
    print_header("Input", "Upload (ms)", "`daglens check` (ms)")
    for label, files in build_over_limit_uploads(context.random).items():
        with create_temporary_project(files) as directory:
            command_duration = measure_command("check", *directory.iterdir(), should_fail=True)
        print_row(label, measure_rejected_upload(context.server_url, files), command_duration)


def measure_pages(context):
    """Time the first request for each page of an open project."""
    print_header("First view (ms)", *_PAGE_PATHS)
    for label, files in generate_inputs(context.random, file_counts=(1_000,)):
        print_row(label, *measure_page_loads(files, _PAGE_PATHS.values()))


def measure_docs(context):
    """Time a Markdown preview, and a MkDocs build with and without graphs."""
    print_header(
        "Pages", "Examples a page", "Steps each", "Upload to preview (ms)", "MkDocs as code (ms)", "As graphs (ms)"
    )
    for page_count, example_count, step_count in ((1, 1, 5), (50, 4, 5), (1, 300, 5), (1, 1, 1_000)):
        examples_by_page = [
            [workflows.generate_workflow("layered", step_count, context.random).yaml for _ in range(example_count)]
            for _ in range(page_count)
        ]
        files = {"base.yaml": workflows.BASE_YAML, **workflows.build_pages(examples_by_page, "yaml")}
        build_durations = [measure_docs_build(examples_by_page, language) for language in ("yaml", "daglens")]
        print_row(page_count, example_count, step_count, context.browser.measure_upload(files), *build_durations)
