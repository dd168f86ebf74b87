"""Timings of DAG Lens through each of its interfaces. Run `python -m benchmarks --help`."""
