"""Fixtures that open stores on the test's database."""

from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from daglens.store import connect_store


@pytest.fixture
def open_store(settings):
    """A function that opens another `Store` on the same database. Its keyword arguments override `settings`."""
    with ExitStack() as stack:
        yield lambda **overrides: stack.enter_context(closing(connect_store(replace(settings, **overrides))))


@pytest.fixture
def store(open_store):
    return open_store()
