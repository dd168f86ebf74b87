"""Waitress with a graceful shutdown. Its own shutdown drops the requests in flight."""

import logging
import signal
import time
from typing import Any

from flask import Flask
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import BaseWSGIServer, create_server

from ..app import MAX_REQUEST_BYTES

_logger = logging.getLogger(__name__)

#: At any time, most threads are blocked on the database or a worker process.
_THREAD_COUNT = 24
#: A browser keeps up to six connections open. This stays below the usual limit of 1,024 file descriptors.
_MAX_CONNECTIONS = 800
_DRAIN_TIMEOUT_SECONDS = 25
#: How long an idle connection stays open during shutdown, in case a request is already in transit on it.
_IDLE_GRACE_SECONDS = 0.1


class WaitressServer:
    """An HTTP server for `app`. Creating it binds the port and installs handlers for SIGINT and SIGTERM.

    The `port` attribute is the bound port, which the system chooses if the `port` argument is 0.
    """

    def __init__(self, app: Flask, host: str, port: int) -> None:
        self._socket_map: dict[int, Any] = {}
        self._is_stopping = False
        create_server(
            app,
            self._socket_map,
            host=host,
            port=port,
            ident="",
            threads=_THREAD_COUNT,
            connection_limit=_MAX_CONNECTIONS,
            asyncore_use_poll=True,
            recv_bytes=256 * 1024,
            # The app rejects a large body with a message that names the limit. This only stops far larger ones.
            max_request_body_size=8 * MAX_REQUEST_BYTES,
            clear_untrusted_proxy_headers=False,  # The app decides which proxy headers to trust.
        )
        self._listeners = self._list_dispatchers(BaseWSGIServer)
        self.port = self._listeners[0].effective_port
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, self._handle_stop_signal)

    def serve(self) -> None:
        """Serve until a stop signal, then finish the requests in flight. A second signal exits immediately."""
        while not self._is_stopping:
            self._poll_sockets(timeout_seconds=1)
        self._drain_connections()

    def _handle_stop_signal(self, *_: object) -> None:
        """Request a graceful shutdown on the first signal; exit with status 1 if already stopping."""
        if self._is_stopping:
            raise SystemExit(1)
        self._is_stopping = True
        self._listeners[0].pull_trigger()  # Wakes the poll in `serve`.

    def _drain_connections(self) -> None:
        """Stop listening, and serve the open connections until they are idle or `_DRAIN_TIMEOUT_SECONDS` elapse."""
        self._poll_sockets(timeout_seconds=0)
        for listener in self._listeners:
            # `listener.close()` would also close the trigger that request threads use to wake this loop.
            wasyncore.dispatcher.close(listener)
        start_time = time.monotonic()
        while channels := self._list_dispatchers(HTTPChannel):
            elapsed_seconds = time.monotonic() - start_time
            if elapsed_seconds >= _DRAIN_TIMEOUT_SECONDS:
                _logger.warning("Stopped with %d requests unfinished", len(channels))
                return
            if elapsed_seconds > _IDLE_GRACE_SECONDS:
                _close_idle_channels(channels)
            self._poll_sockets(timeout_seconds=0.05)

    def _poll_sockets(self, timeout_seconds: float) -> None:
        """Run one iteration of the event loop."""
        wasyncore.loop(timeout_seconds, use_poll=True, map=self._socket_map, count=1)

    def _list_dispatchers(self, dispatcher_type: type) -> list[Any]:
        dispatchers = list(self._socket_map.values())  # Copied first: other threads modify the map.
        return [dispatcher for dispatcher in dispatchers if isinstance(dispatcher, dispatcher_type)]


def _close_idle_channels(channels: list[Any]) -> None:
    """Schedule the closing of each channel that has no partial request, queued request or unsent output."""
    for channel in channels:
        if not (channel.request or channel.requests or channel.total_outbufs_len):
            channel.will_close = True
