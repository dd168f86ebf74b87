"""A network that delivers the writes of several tabs one at a time, and loses or delays some of them."""

from contextlib import suppress
from dataclasses import dataclass

from playwright.sync_api import APIResponse, Error, Page, Route

from tests.browser.network import return_proxy_error

WEIGHT_BY_FAULT = {"none": 8, "proxy error": 1, "offline": 1, "lost response": 2, "slow request": 1, "slow response": 1}


@dataclass
class Write:
    """A POST of `page`. `is_awaited` is false once the document that sent it is gone."""

    page: Page
    route: Route
    response: APIResponse | None = None
    is_awaited: bool = True


class FaultyNetwork:
    """Queues the requests of a browser `context` that match `url_pattern`, until the test processes them.

    `deliver` sends a `Write` to the server and returns the response. `rng` chooses the faults.
    """

    def __init__(self, context, url_pattern, deliver, rng):
        self.queued_writes = []
        self.delayed_writes = []
        self._deliver = deliver
        self._rng = rng
        context.route(url_pattern, self._enqueue)

    def _enqueue(self, route):
        if route.request.method == "POST":
            self.queued_writes.append(Write(route.request.frame.page, route))
        else:
            route.fallback()

    def has_write_for(self, page):
        """Return whether any write is queued, or `page` is waiting for a delayed request or response."""
        return bool(self.queued_writes) or any(write.page is page and write.is_awaited for write in self.delayed_writes)

    def record_page_unload(self, page):
        """Record that the document of `page` is gone. Its requests can still reach the server."""
        for write in self.queued_writes + self.delayed_writes:
            write.is_awaited &= write.page is not page

    def process_queue(self, is_faulty=True):
        """Deliver, fail or delay each queued write."""
        while self.queued_writes:
            [fault] = self._rng.choices(list(WEIGHT_BY_FAULT), WEIGHT_BY_FAULT.values()) if is_faulty else ["none"]
            print(f"  fault: {fault}")
            self._apply_fault(self.queued_writes.pop(0), fault)

    def release_delayed_writes(self):
        """Complete the delayed writes, in random order."""
        self._rng.shuffle(self.delayed_writes)
        while self.delayed_writes:
            self._apply_fault(self.delayed_writes.pop(), "none")

    def _apply_fault(self, write, fault):
        if fault in ("none", "lost response", "slow response") and write.response is None:
            write.response = self._deliver(write)
        with suppress(Error):  # The document that sent the request may be gone.
            if fault == "none":
                write.route.fulfill(response=write.response)
            elif fault == "proxy error":
                return_proxy_error(write.route)
            elif fault in ("offline", "lost response"):
                write.route.abort()
            else:
                self.delayed_writes.append(write)
