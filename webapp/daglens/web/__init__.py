"""The Flask app. A view function parses the request, calls a service and renders the result.

This package uses Werkzeug's `cached_property`. The one in Python 3.11's `functools` has a single lock for all
instances, which would serialize concurrent requests.
"""

from .app import create_app

__all__ = ["create_app"]
