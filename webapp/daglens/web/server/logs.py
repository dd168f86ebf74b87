"""Logging. URLs contain project keys and link tokens, so a request is logged by its route pattern."""

import logging
import time
import traceback
from typing import Any

from flask import Flask, Response, g, request

from ..route_types import is_infrastructure_route, is_poll_route

_logger = logging.getLogger("daglens.requests")

_MAX_CHAINED_EXCEPTIONS = 5


def init_app(app: Flask) -> None:
    """Log the method, route pattern, status and duration of the requests to `app`."""
    app.before_request(_record_start_time)
    app.after_request(_log_request)


def configure_logging() -> None:
    """Send this process's logs to stderr, without exception messages or request paths."""
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("daglens").setLevel(logging.INFO)
    logging.getLogger("waitress").addFilter(_strip_request_path)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)


def _record_start_time() -> None:
    g.started_at = time.perf_counter()


def _log_request(response: Response) -> Response:
    """Log the request, unless it is a health check, or a poll or static file request that succeeded."""
    is_routine = (is_poll_route() or is_infrastructure_route()) and response.status_code < 400
    if is_routine or request.endpoint == "health.check":
        return response
    now = time.perf_counter()
    duration_ms = 1_000 * (now - g.get("started_at", now))
    request_label = f"{request.method} {request.url_rule.rule}" if request.url_rule else "- (no route)"
    _logger.info("%s %d %.0f ms", request_label, response.status_code, duration_ms)
    return response


def _strip_request_path(record: logging.LogRecord) -> bool:
    """Remove " while serving PATH" from a Waitress log record. Return True, so that the record is kept."""
    record.msg = record.getMessage().partition(" while serving ")[0]
    record.args = ()
    return True


class _RedactingFormatter(logging.Formatter):
    """Omits exception messages, which may quote a user's file or a project key."""

    def formatException(self, exc_info: Any) -> str:
        """Return the traceback and the type of the exception, then those of its causes."""
        _, error, _ = exc_info
        sections: list[str] = []
        while error and len(sections) < _MAX_CHAINED_EXCEPTIONS:
            sections.append("".join(traceback.format_tb(error.__traceback__)) + type(error).__qualname__)
            error = error.__cause__ or error.__context__
        return "\ncaused by\n".join(sections)
