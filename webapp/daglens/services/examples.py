"""The bundled examples, each a directory under `examples/`."""

from functools import cache
from typing import NamedTuple

from daglens.assets import get_asset_directory
from daglens.inputs.bundle import Bundle
from daglens.inputs.filesystem import FileSystemSource

from .jobs import run_job


class BundledExample(NamedTuple):
    """An example's entry on the home page. Its link opens `endpoint` with `query_args`."""

    title: str
    description: str
    query_args: dict[str, str]
    endpoint: str = "pages.graph"


#: Keyed by directory name, in display order.
EXAMPLES = {
    "warehouse": BundledExample(
        "Nightly warehouse load",
        "Three workflows over a base file. One step takes values from every layer.",
        {"w": "nightly.yaml", "step": "load_orders"},
    ),
    "operations": BundledExample(
        "Scheduled jobs",
        "A shop's 21 workflows: what runs when, what calls what, and what a failure does.",
        {"range": "day"},
        "pages.schedule",
    ),
    "release": BundledExample(
        "Release with a router",
        "Routes, a loop over regions, an approval and a sub-workflow.",
        {"w": "release.yaml", "step": "deploy_production"},
    ),
    "order-sync": BundledExample(
        "Cannectors pipeline",
        "Branches and a loop, and the defaults that nested filters miss.",
        {"w": "order-sync.yaml", "step": "output"},
    ),
    "mistakes": BundledExample(
        "A file with mistakes",
        "Each problem at its line, with a fix, and the graph still drawn.",
        {"w": "backup.yaml", "file": "backup.yaml"},
    ),
    "guide": BundledExample(
        "Documentation",
        "Markdown whose examples are live graphs, with the broken one flagged.",
        {"path": "index.md"},
        "preview.page",
    ),
}


@cache
def load_example_bundle(name: str) -> Bundle:
    """Return the files of the example `name`, a key of `EXAMPLES`. They are read once per process."""
    directory = get_asset_directory("examples") / name
    return FileSystemSource([directory], directory).read(run_job)
