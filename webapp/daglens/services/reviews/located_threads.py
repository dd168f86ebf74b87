"""A review's threads, with their anchors mapped to one revision."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from daglens.store.reviews.records import ReviewThread, ThreadAnchor

from .anchor_mapping import AnchorMapping

#: Maps an anchor from the first revision number to the second.
AnchorMapper = Callable[[ThreadAnchor, int, int], AnchorMapping]


class LocatedThread(NamedTuple):
    """A thread with its anchor mapped to the displayed revision. A thread on the whole review has no mapping."""

    thread: ReviewThread
    anchor_mapping: AnchorMapping | None

    def describe_state(self, revision: int) -> str:
        """Return the thread's status label in `revision`, such as "outdated", or "" if it needs none."""
        thread, mapping = self.thread, self.anchor_mapping
        if mapping is None or thread.anchor is None:
            return ""
        if thread.revision > revision:
            return f"from revision {thread.revision}"
        if mapping.is_unreadable:
            return "file cannot be read"
        if mapping.anchor is None:
            return "step is gone" if thread.anchor.step else "workflow is gone"
        return "outdated" if mapping.has_changed else ""


def count_open_threads(threads: list[LocatedThread]) -> int:
    """Return how many of `threads` are not resolved."""
    return sum(not located.thread.resolver for located in threads)


class ThreadIndex(NamedTuple):
    """All `threads`, oldest first, and those whose anchor exists in the revision, by workflow id and step key."""

    threads: list[LocatedThread]
    threads_by_step: dict[tuple[str, str], list[LocatedThread]]


def build_thread_index(threads: Iterable[ReviewThread], revision: int, map_anchor: AnchorMapper) -> ThreadIndex:
    """Return the index of `threads` in `revision`."""
    located_threads = [_locate_thread(thread, revision, map_anchor) for thread in threads]
    threads_by_step = defaultdict(list)
    for located in located_threads:
        mapping = located.anchor_mapping
        if mapping and mapping.anchor:
            threads_by_step[mapping.anchor.workflow, mapping.anchor.step].append(located)
    return ThreadIndex(located_threads, dict(threads_by_step))


def _locate_thread(thread: ReviewThread, revision: int, map_anchor: AnchorMapper) -> LocatedThread:
    """Pair `thread` with its anchor mapped to `revision`, or with None if it has no anchor."""
    if thread.anchor is None:
        return LocatedThread(thread, None)
    mapping = map_anchor(thread.anchor, thread.revision, revision)
    if mapping.anchor is None or mapping.anchor.field != thread.anchor.field:
        # Pages then show the stored anchor, which may contain text that has since been masked.
        stored = map_anchor(thread.anchor, thread.revision, thread.revision)
        thread = thread._replace(anchor=stored.anchor or thread.anchor)
    return LocatedThread(thread, mapping)
