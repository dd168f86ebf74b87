"""The PostgreSQL backend, which any number of servers can share."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import psycopg
from psycopg.abc import PQGen
from sqlalchemy import Connection, Delete, Update, create_engine, event, func, make_url, select

_T = TypeVar("_T")

_CONNECT_TIMEOUT_SECONDS = 2
_STATEMENT_TIMEOUT_SECONDS = 4
_LONG_STATEMENT_TIMEOUT_SECONDS = 600
_MIGRATION_LOCK_ID = int.from_bytes(b"daglens")
#: An autocommit statement does not wait for a disk flush; `_BEGIN_SQL` restores the wait for transactions.
#: The idle timeout releases the locks of an app replica that hangs in a transaction.
_SESSION_SETUP_SQL = f"""
    SET synchronous_commit = off;
    SET statement_timeout = '{_STATEMENT_TIMEOUT_SECONDS}s';
    SET idle_in_transaction_session_timeout = '30s'
"""
_BEGIN_SQL = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit TO DEFAULT"


class _TimeoutConnection(psycopg.Connection[Any]):
    """A connection with a client-side I/O timeout. libpq alone waits indefinitely for an unresponsive server."""

    timeout_seconds = _STATEMENT_TIMEOUT_SECONDS + 1

    def wait(self, gen: PQGen[_T], *args: Any, **options: Any) -> _T:
        """Run psycopg's I/O generator `gen` with the timeout applied."""
        return super().wait(self._enforce_timeout(gen), *args, **options)

    def _enforce_timeout(self, generator: PQGen[_T]) -> PQGen[_T]:
        """Delegate to `generator`. Close the connection and raise if the socket is not ready for `timeout_seconds`."""
        last_ready_time = time.monotonic()
        try:
            wait_state = next(generator)
            while True:
                ready_state = yield wait_state
                if ready_state:
                    last_ready_time = time.monotonic()
                elif time.monotonic() - last_ready_time > self.timeout_seconds:
                    self.pgconn.finish()
                    raise psycopg.OperationalError("the server does not respond")
                wait_state = generator.send(ready_state)
        except StopIteration as stop:
            return cast(_T, stop.value)


class PostgresBackend:
    """The SQLAlchemy `engine` for `database_url`. `name` identifies the database in messages, without the password."""

    def __init__(self, database_url: str) -> None:
        url = make_url(database_url).set(drivername="postgresql+psycopg")
        self.name = f"PostgreSQL database {url.database or url.username or 'postgres'}"
        self.engine = create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            pool_size=0,  # No limit: the thread count bounds the pool.
            pool_use_lifo=True,
            use_native_hstore=False,
        )
        event.listen(self.engine, "do_connect", _open_connection)

    def close(self) -> None:
        """Close the pooled connections."""
        self.engine.dispose()

    def prepare_storage(self, connection: Connection) -> None:
        """Do nothing: the PostgreSQL server manages its files."""

    def check_space(self, connection: Connection) -> None:
        """Do nothing: a client cannot see the PostgreSQL server's free space."""

    def is_disk_full_error(self, error: BaseException) -> bool:
        """Return whether the SQLAlchemy `error` means that a write did not fit."""
        return isinstance(getattr(error, "orig", None), psycopg.errors.DiskFull)

    @contextmanager
    def open_transaction(self, connection: Connection, *, is_long: bool, added_bytes: int = 0) -> Iterator[None]:
        """Run the block in a durable transaction. `is_long` extends both timeouts, and `added_bytes` is ignored."""
        driver_connection = cast(_TimeoutConnection, connection.connection.driver_connection)
        try:
            with connection.begin():
                connection.exec_driver_sql(_BEGIN_SQL)
                if is_long:
                    connection.exec_driver_sql(f"SET LOCAL statement_timeout = '{_LONG_STATEMENT_TIMEOUT_SECONDS}s'")
                    driver_connection.timeout_seconds = _LONG_STATEMENT_TIMEOUT_SECONDS
                yield
        finally:
            driver_connection.timeout_seconds = _TimeoutConnection.timeout_seconds

    def execute_non_durable(self, connection: Connection, statement: Update) -> None:
        """Execute `statement` in autocommit mode, where `synchronous_commit` is off."""
        connection.execute(statement)

    def acquire_migration_lock(self, connection: Connection) -> None:
        """Block until no other server is migrating. The lock is released when the transaction ends."""
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK_ID)))

    def delete_securely(self, connection: Connection, statements: Sequence[Delete]) -> None:
        """Execute `statements` in one transaction. Autovacuum removes the deleted rows from the disk."""
        with self.open_transaction(connection, is_long=True):
            for statement in statements:
                connection.execute(statement)


def _open_connection(
    _dialect: object, _record: object, arguments: list[Any], url_options: dict[str, Any]
) -> _TimeoutConnection:
    """Handle SQLAlchemy's `do_connect` event. `url_options` override the defaults, but not the encoding."""
    options: dict[str, Any] = {
        "connect_timeout": _CONNECT_TIMEOUT_SECONDS,
        "application_name": "daglens",
        **url_options,
        "client_encoding": "utf8",
    }
    connection = _TimeoutConnection.connect(*arguments, **options, autocommit=True)
    connection.execute(_SESSION_SETUP_SQL)
    return connection
