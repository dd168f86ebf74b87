"""Classify the route of the current request, for the hooks that treat some routes differently."""

from flask import request


def is_api_route() -> bool:
    """Return whether the request is for the HTTP API, which responds in JSON and ignores cookies."""
    return request.path.startswith("/api/")


def is_embed_route() -> bool:
    """Return whether the request is for an embedded graph, which other sites may frame."""
    return "embed" in (request.blueprint or "").split(".")


def is_infrastructure_route() -> bool:
    """Return whether the request is for a static file or the health check."""
    return request.endpoint in ("static", "health.check")


def is_poll_route() -> bool:
    """Return whether the request is an open page's periodic poll for changes."""
    return (request.endpoint or "").endswith((".poll", ".version"))


def is_public_route() -> bool:
    """Return whether the route is accessible without sign-in."""
    return is_infrastructure_route() or request.blueprint == "sign_in"
