"""The request rate limit. Each replica counts separately, in memory."""

import math
from ipaddress import IPv6Address, IPv6Network

from flask import Flask, Response, request
from throttled import MemoryStore, Throttled, per_min

from daglens.resolver.limits import LimitError
from daglens.settings import REQUEST_RATE_LIMIT

from ..errors import build_error_response
from ..identity import get_current_user
from ..route_types import is_infrastructure_route

_MAX_TRACKED_CLIENTS = 100_000
#: A host usually controls a whole /64 network, so its addresses share one quota.
_IPV6_PREFIX_LENGTH = 64


def init_app(app: Flask, requests_per_minute: int) -> None:
    """Respond with 429 to a client that exceeds `requests_per_minute`. Static files and health checks are exempt.

    The whole quota may be used in one burst, after which it refills at a constant rate.
    """
    counter_store = MemoryStore(options={"MAX_SIZE": _MAX_TRACKED_CLIENTS})
    limiter = Throttled(using="gcra", quota=per_min(requests_per_minute), store=counter_store)
    limit_error = LimitError(REQUEST_RATE_LIMIT._replace(maximum=requests_per_minute))

    @app.before_request
    def enforce_rate_limit() -> Response | None:
        """Return a 429 response if the client exceeds the rate limit; infrastructure routes are exempt."""
        if is_infrastructure_route():
            return None
        result = limiter.limit(_get_client_id())
        if not result.limited:
            return None
        retry_seconds = max(1, math.ceil(result.state.retry_after))
        response = build_error_response(429, f"{limit_error} Try again in {retry_seconds} s.")
        response.headers["Retry-After"] = str(retry_seconds)
        return response


def _get_client_id() -> str:
    """Return the key of the request's quota: the user id, or else the IPv4 address or the IPv6 network."""
    if user := get_current_user():
        return user.id
    try:
        ip_address = IPv6Address(request.remote_addr)
    except ValueError:
        return str(request.remote_addr)
    if ip_address.ipv4_mapped:
        return str(ip_address.ipv4_mapped)
    return str(IPv6Network((int(ip_address), _IPV6_PREFIX_LENGTH), strict=False))
