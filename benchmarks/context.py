"""What every benchmark receives, and how it prints its results."""

import argparse
from random import Random
from typing import NamedTuple

from .browser_timings import BrowserBenchmark


class BenchmarkContext(NamedTuple):
    """The running browser and server, the seeded random generator, and the command-line options."""

    browser: BrowserBenchmark
    server_url: str
    server_pid: int
    random: Random
    options: argparse.Namespace


def print_header(*column_titles):
    """Start a Markdown table."""
    print(f"\n| {' | '.join(column_titles)} |\n|{'---|' * len(column_titles)}")


def print_row(*cells):
    """Print one table row, with numbers rounded to integers."""
    texts = [cell if isinstance(cell, str) else f"{cell:,.0f}" for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)
