"""Shared fixtures: an empty SQLite or PostgreSQL database, and an OpenID Connect provider."""

import pytest

from daglens.settings import Settings
from daglens.store import connect_store
from tests import harness, oidc
from tests.postgres import PostgresServer, find_postgres_bin_directory

_NO_POSTGRES_MESSAGE = (
    "PostgreSQL is not installed, so the store was tested on SQLite only. Install it to test on both."
)


def pytest_collection_modifyitems(items):
    """Rerun a failed Chromium test once, since it depends on timing. The summary lists each rerun."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.flaky(reruns=1))


def pytest_terminal_summary(terminalreporter):
    """Warn at the end of the run if the PostgreSQL tests were skipped."""
    if not find_postgres_bin_directory():
        terminalreporter.write_line(_NO_POSTGRES_MESSAGE, yellow=True, bold=True)


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    """A PostgreSQL server. Simulate an outage with `stop_temporarily()` or `suspend_temporarily()`."""
    harness.require_dependency(find_postgres_bin_directory(), _NO_POSTGRES_MESSAGE)
    server = PostgresServer()
    try:
        # Opening a store runs the migrations. Each test's database is a copy of this one.
        server.execute("CREATE DATABASE migrated")
        connect_store(Settings(tmp_path_factory.getbasetemp(), database_url=server.build_url("migrated"))).close()
        yield server
    finally:
        server.remove()


@pytest.fixture
def postgres_url(postgres):
    """The URL of an empty, migrated PostgreSQL database."""
    with postgres.create_temporary_database(template="migrated") as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    """Settings with an empty database. The test runs once on SQLite and once on PostgreSQL."""
    database_url = request.getfixturevalue("postgres_url") if request.param == "postgres" else ""
    return Settings(tmp_path / "data", database_url=database_url)


@pytest.fixture(scope="session")
def oidc_provider():
    """A running `LocalOidcProvider`."""
    with oidc.run_provider() as provider:
        yield provider
