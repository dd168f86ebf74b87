"""Access to the service layer from a request."""

from typing import cast

from flask import current_app

from daglens.services.projects import ProjectService

EXTENSION_NAME = "daglens"


def get_services() -> ProjectService:
    """Return the service of the current app."""
    return cast(ProjectService, current_app.extensions[EXTENSION_NAME])
