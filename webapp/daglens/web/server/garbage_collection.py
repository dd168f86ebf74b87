"""When the server collects reference cycles.

A collection stops every thread. A young one is short, but a full one scans each cached project, which takes seconds.
Projects have no cycles, so reference counting frees them, and a full collection finds only the few cycles of requests
that outlived two young ones. It therefore runs when memory has grown beyond what the caches explain, and not, as by
default, after a number of allocations. Young objects are collected at an interval too, so that a request seldom
scans the project that it is still building.
"""

import gc
import sys
from threading import Event

#: Allocated blocks, of about 70 bytes each. A full project cache and the projects in use stay below this.
_MIN_BLOCK_THRESHOLD = 8_000_000
#: The growth since the previous full collection that starts the next one.
_GROWTH_FACTOR = 1.25
#: The new objects that start a young collection before the interval ends. It pauses for some tens of milliseconds.
_MAX_YOUNG_OBJECTS = 200_000
_UNREACHABLE_THRESHOLD = 2**31 - 1


def disable_automatic_full_collections() -> None:
    """Leave full collections to `run_collection_loop`, and exclude all existing objects from every collection."""
    gc.set_threshold(_MAX_YOUNG_OBJECTS, 1, _UNREACHABLE_THRESHOLD)
    gc.freeze()


def run_collection_loop(stop_event: Event, interval_seconds: float) -> None:
    """Collect young objects every `interval_seconds` until `stop_event` is set, and all if the memory has grown."""
    block_threshold = float(_MIN_BLOCK_THRESHOLD)
    while not stop_event.wait(interval_seconds):
        gc.collect(generation=1)
        if sys.getallocatedblocks() > block_threshold:
            gc.collect()
            block_threshold = max(_MIN_BLOCK_THRESHOLD, _GROWTH_FACTOR * sys.getallocatedblocks())
