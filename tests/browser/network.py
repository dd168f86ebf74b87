"""Makes a page's requests fail or wait, as they do behind a faulty proxy."""

import re
from contextlib import contextmanager

from tests import harness

#: Not a glob pattern, whose `*` does not match the `/` of a file path in the query.
GRAPH_URL_PATTERN = re.compile(r"/graph\?")


def return_proxy_error(route):
    """Respond as a proxy does when it cannot reach the server."""
    route.fulfill(status=502, content_type="text/html", body="<html><body><h1>502 Bad Gateway</h1></body></html>")


def drop_response(route):
    """Let the server handle the request, then fail it in the browser."""
    route.fetch()
    route.abort()


def wait_in_page(page, condition):
    """Poll `condition` until it is true, while Playwright runs the route handlers of `page`."""
    harness.wait_until(lambda: page.evaluate("true") and condition())


class HeldRequests(list):
    """The routes of the requests of `page` that have not been sent to the server."""

    def __init__(self, page):
        self._page = page

    def wait(self):
        """Wait until a request is held."""
        wait_in_page(self._page, lambda: self)


@contextmanager
def hold_requests(page, url_pattern):
    """Yield the `HeldRequests` that match `url_pattern`, and send them on exit."""
    held_requests = HeldRequests(page)
    is_deferring = True
    page.route(url_pattern, lambda route: held_requests.append(route) if is_deferring else route.fallback())
    yield held_requests
    is_deferring = False
    for route in held_requests:
        route.continue_()
