"""Print the benchmark results as Markdown tables. Every run generates new workflows, so no result is cached."""

import argparse
import os
from pathlib import Path
from random import Random
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

from tests import harness

from . import exports, fixes, identity_caches, phases, release, review_load, suites, team_rules, timeline
from .browser_timings import BrowserBenchmark
from .context import BenchmarkContext

BENCHMARKS = {
    "paint": suites.measure_first_paint,
    "release": release.compare_with_release,
    "phases": phases.measure_phases,
    "interact": suites.measure_interactions,
    "whatif": suites.measure_scenario_changes,
    "scale": suites.measure_large_uploads,
    "interfaces": suites.measure_interfaces,
    "diff": suites.measure_diff,
    "rules": team_rules.measure_team_rules,
    "fix": fixes.measure_fixes,
    "limits": suites.measure_limit_errors,
    "review": review_load.measure_review_load,
    "uploads": review_load.measure_upload_load,
    "pages": suites.measure_pages,
    "timeline": timeline.measure_timeline,
    "exports": exports.measure_exports,
    "docs": suites.measure_docs,
    "caches": identity_caches.measure_identity_caches,
}
#: A `sitecustomize` module that makes every child process ignore the product's garbage collector settings.
_DEFAULT_GC_MODULE = "import gc\ngc.set_threshold = gc.freeze = gc.disable = lambda *arguments: None\n"


def parse_options():
    """Return the command-line options."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--sizes", nargs="+", type=int, default=[20, 200, 1_000], help="steps in the painted graphs")
    parser.add_argument("--runs", type=int, default=7, help="uploads of each graph; at most 3 from 1,000 steps")
    parser.add_argument("--seconds", type=int, default=40, help="duration of the review load")
    parser.add_argument("--seed", type=int, default=Random().getrandbits(32))
    parser.add_argument("--database-url", default="", help="a PostgreSQL database to use instead of SQLite")
    parser.add_argument("--default-gc", action="store_true", help="run with Python's garbage collector defaults")
    options = parser.parse_args()
    for part in options.parts:
        if part not in BENCHMARKS:
            parser.error(f"unknown part {part!r}")
    return options


def restore_default_gc(module_directory):
    """Make child processes ignore garbage collector settings, through a module in `module_directory`."""
    Path(module_directory, "sitecustomize.py").write_text(_DEFAULT_GC_MODULE)
    os.environ["PYTHONPATH"] = os.pathsep.join([module_directory, *filter(None, [os.environ.get("PYTHONPATH")])])


def main():
    options = parse_options()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed program has its bytecode.
    print(f"Seed {options.seed}")
    random = Random(options.seed)
    with TemporaryDirectory() as data_directory, TemporaryDirectory() as module_directory:
        if options.default_gc:
            restore_default_gc(module_directory)
        env = {"DAGLENS_DATABASE_URL": options.database_url}
        with (
            harness.run_server(data_directory, env=env, stderr=DEVNULL) as server,
            harness.launch_chromium() as chromium,
        ):
            browser = BrowserBenchmark(chromium, server.url, random)
            context = BenchmarkContext(browser, server.url, server.pid, random, options)
            for part in options.parts or BENCHMARKS:
                BENCHMARKS[part](context)


main()
