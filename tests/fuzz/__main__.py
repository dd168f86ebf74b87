"""`python -m tests.fuzz`: load mutated files for a fixed time, and print each distinct failure and slow input."""

import re
import time
import traceback
from random import Random

import click

from .targets import TARGETS, resolve_and_render

SLOW_THRESHOLD_SECONDS = 1.5

_REPETITION_PATTERN = re.compile(r"(.{1,40}?)\1{200,}")


def _abbreviate_repetition(match):
    return f"«{match[1]} × {len(match[0]) // len(match[1])}»"


@click.command()
@click.argument("targets", nargs=-1, type=click.Choice(list(TARGETS)))
@click.option("--seconds", default=60, show_default=True, help="How long to fuzz each target.")
def main(targets, seconds):
    """Fuzz the named targets, or all of them."""
    known_failures = set()
    for target in targets or TARGETS:
        deadline = time.monotonic() + seconds
        input_count = 0
        random = Random()
        while time.monotonic() < deadline:
            files = TARGETS[target](random)
            input_count += 1
            report = _run_input(files, known_failures)
            if report:
                click.echo(f"{report}\n{_REPETITION_PATTERN.sub(_abbreviate_repetition, ascii(files))}\n")
        click.echo(f"{target}: {input_count:,} inputs")
    raise SystemExit(bool(known_failures))


def _run_input(files, known_failures):
    """Return a report if `files` is slow or fails in a new way. Add the failure to `known_failures`."""
    start_time = time.process_time()
    try:
        resolve_and_render(files)
    except Exception as error:
        last_frame = traceback.extract_tb(error.__traceback__)[-1]
        failure = type(error), last_frame.filename, last_frame.lineno
        if failure in known_failures:
            return None
        known_failures.add(failure)
        return traceback.format_exc(-4)
    duration = time.process_time() - start_time
    return f"Slow: {duration:.1f} s" if duration > SLOW_THRESHOLD_SECONDS else None


main()
