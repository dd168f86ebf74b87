"""The health check for load balancers."""

from flask import Blueprint, Response

from daglens.store import DatabaseUnavailableError, DiskFullError

from ..app_services import get_services

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz", endpoint="check")
def check_health() -> Response:
    """Return 200 if the database responds and has space for writes, otherwise 503 with the cause."""
    try:
        get_services().store.database.check_health()
    except DiskFullError:
        return Response("the database's disk is full\n", 503, mimetype="text/plain")
    except DatabaseUnavailableError:
        return Response("the database is unavailable\n", 503, mimetype="text/plain")
    return Response("ok\n", mimetype="text/plain")
