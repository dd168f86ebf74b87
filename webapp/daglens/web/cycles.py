"""Break Jinja's reference cycles at the end of a request, so that reference counting frees the project.

A template that defines a macro refers to itself through its context, which keeps the `PageContext` alive until the
garbage collector runs. After a long request the cycle is in the oldest generation, which is rarely collected, so
projects evicted from the cache would accumulate.
"""

from typing import Any

from flask import Flask, g
from jinja2.runtime import Context


class _TrackedContext(Context):
    """A Jinja context that registers itself for cleanup if it refers to a `PageContext`, named `view`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "view" in self.parent:
            g.setdefault("template_contexts", []).append(self)


def init_app(app: Flask) -> None:
    """Track the template contexts of each request to `app`, and clear them on teardown."""
    app.jinja_env.context_class = _TrackedContext
    app.teardown_request(_break_cycles)


def _break_cycles(error: BaseException | None) -> None:
    for context in g.pop("template_contexts", ()):
        context.vars.clear()
