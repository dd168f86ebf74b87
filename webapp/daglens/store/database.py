"""Connections, transactions and outage handling, with one interface for SQLite and PostgreSQL."""

import logging
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import Connection, Delete, Executable, Row, Update, event, exc, literal, select

from daglens.resolver.limits import Limit
from daglens.settings import STORED_BYTES_LIMIT, Settings

from . import usage
from .errors import DatabaseUnavailableError, DiskFullError, StoreError, UnstorableValueError
from .schema import usage as usage_table
from .sqlite import SqliteBackend
from .upgrade import upgrade_schema

if TYPE_CHECKING:
    from .postgres import PostgresBackend

_T = TypeVar("_T")

_logger = logging.getLogger(__name__)

#: PostgreSQL rejects NUL in text, and both databases reject a lone surrogate.
_UNSTORABLE_CHARACTER_PATTERN = re.compile("[\0\ud800-\udfff]")
_PROBE_LOCK_TIMEOUT_SECONDS = 0.2
_DISK_FULL_LOG_INTERVAL_SECONDS = 60


class Database:
    """A connection pool. Call `prepare_schema` before the first query.

    Queries and transactions raise `DatabaseUnavailableError` during an outage, its subclass `DiskFullError` for a write
    that does not fit on the disk, and `UnstorableValueError` for a value that does not fit its column.
    """

    def __init__(self, settings: Settings) -> None:
        self._backend = _create_backend(settings)
        self._storage_limit = Limit(settings.max_stored_bytes, STORED_BYTES_LIMIT.unit)
        self._outage_reason: str | None = None
        self._probe_lock = Lock()
        self._next_disk_full_log_time = 0.0
        event.listen(self._backend.engine, "before_cursor_execute", _sanitize_parameters, retval=True)

    def prepare_schema(self) -> None:
        """Connect and apply pending migrations. On failure, close the database and raise `StoreError`."""
        try:
            self._migrate_schema()
        except (StoreError, exc.DBAPIError) as error:
            self.close()
            raise StoreError(f"{self._backend.name} cannot be used: {_summarize_error(error)}.") from None

    def _migrate_schema(self) -> None:
        """Apply pending migrations under a lock, so that several servers can start concurrently."""
        with self._backend.engine.connect() as connection:
            with self._backend.open_transaction(connection, is_long=True):
                self._backend.acquire_migration_lock(connection)
                upgrade_schema(connection)
            self._backend.prepare_storage(connection)

    def close(self) -> None:
        """Close the pooled connections."""
        self._backend.close()

    def fetch_all(self, statement: Executable, **parameters: object) -> Sequence[Row[*tuple[Any, ...]]]:
        """Return the rows of `statement`. It takes one round trip, and sees everything committed before it."""
        return self._run_in_autocommit(lambda connection: connection.execute(statement, parameters).all())

    def execute_non_durable(self, statement: Update) -> None:
        """Execute `statement` in one round trip, without waiting for a disk flush.

        A power failure may lose the write. `statement` must be idempotent, because a reconnect may repeat it.
        """
        self._run_in_autocommit(lambda connection: self._backend.execute_non_durable(connection, statement))

    @contextmanager
    def open_transaction(self, *, added_bytes: int = 0, is_essential: bool = False) -> Iterator[Connection]:
        """Yield a connection in a durable transaction that stores about `added_bytes` bytes.

        Roll back and raise `LimitError` if that exceeds the storage limit. On a full disk, a transaction can use the
        backend's reserve if it adds no bytes or `is_essential`.
        """
        content_bytes = 0 if is_essential else added_bytes
        with self._open_transaction_with_retry(is_long=False, added_bytes=content_bytes) as connection:
            yield connection
            if added_bytes > 0:
                usage.add_stored_bytes(connection, added_bytes, self._storage_limit)

    def delete_securely(self, *statements: Delete) -> None:
        """Execute `statements` in one transaction, and purge the deleted rows from the disk, even from a full one.

        Nothing is written if no row matches: on a full disk, another program could take the released reserve.
        """
        if any(self.fetch_all(_select_any_row(statement)) for statement in statements):
            self._run_in_autocommit(lambda connection: self._backend.delete_securely(connection, statements))

    def recalculate_usage(self) -> None:
        """Replace the running total of stored bytes with a full count. This never uses the backend's reserve."""
        with self._open_transaction_with_retry(is_long=True, added_bytes=1) as connection:
            usage.refresh_stored_bytes(connection)

    def check_health(self) -> None:
        """Raise `DatabaseUnavailableError` unless a table can be read, and `DiskFullError` if the disk is full."""
        self.fetch_all(select(usage_table))
        self._run_in_autocommit(self._backend.check_space)

    def _run_in_autocommit(self, operation: Callable[[Connection], _T]) -> _T:
        """Return the result of `operation`, called with a connection outside any transaction."""

        def run_operation() -> _T:
            with self._connect() as connection:
                return operation(connection)

        with self._translate_errors():
            return _retry_on_disconnect(run_operation)

    @contextmanager
    def _open_transaction_with_retry(self, *, is_long: bool, added_bytes: int = 0) -> Iterator[Connection]:
        """Yield a connection in a transaction. Only `BEGIN` is retried after a disconnect, never the caller's block."""

        @contextmanager
        def start_transaction() -> Iterator[Connection]:
            with (
                self._connect() as connection,
                self._backend.open_transaction(connection, is_long=is_long, added_bytes=added_bytes),
            ):
                yield connection

        with self._translate_errors(), ExitStack() as stack:
            yield _retry_on_disconnect(lambda: stack.enter_context(start_transaction()))

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Convert driver errors to `StoreError` subclasses, and record and log the start of an outage."""
        try:
            yield
        except (exc.DataError, OverflowError) as error:
            raise UnstorableValueError from error
        except (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError, DiskFullError) as error:
            reason = _summarize_error(error)
            if self._backend.is_disk_full_error(error):
                self._log_full_disk(reason)
                raise DiskFullError(reason) from None
            if not self._outage_reason:
                _logger.error("The database is unavailable: %s", reason)
            self._outage_reason = reason
            raise DatabaseUnavailableError(reason) from None

    def _log_full_disk(self, reason: str) -> None:
        """Log that the disk is full, at most once per `_DISK_FULL_LOG_INTERVAL_SECONDS`."""
        if time.monotonic() >= self._next_disk_full_log_time:
            self._next_disk_full_log_time = time.monotonic() + _DISK_FULL_LOG_INTERVAL_SECONDS
            _logger.error("The disk of %s is full: %s", self._backend.name, reason)

    def _connect(self) -> Connection:
        """Return a pooled connection. During an outage, first check that the database has recovered."""
        if self._outage_reason:
            self._check_recovery()
        return self._backend.engine.connect()

    def _check_recovery(self) -> None:
        """End the outage if a probe query succeeds, and raise otherwise.

        One thread at a time waits for the probe, so that the other requests fail fast.
        """
        if not self._probe_lock.acquire(timeout=_PROBE_LOCK_TIMEOUT_SECONDS):
            raise DatabaseUnavailableError(self._outage_reason)
        try:
            if self._outage_reason:
                with self._backend.engine.connect() as connection:
                    connection.execute(select(usage_table)).all()
                self._outage_reason = None
                _logger.info("The database is available again")
        finally:
            self._probe_lock.release()


def _retry_on_disconnect(operation: Callable[[], _T]) -> _T:
    """Call `operation`, and call it once more if its pooled connection was dead.

    Pinging each connection before use would double the round trips.
    """
    try:
        return operation()
    except exc.DBAPIError as error:
        if not error.connection_invalidated:
            raise
        return operation()


def _create_backend(settings: Settings) -> "SqliteBackend | PostgresBackend":
    """Return the PostgreSQL backend if `settings.database_url` is set, and the SQLite backend otherwise."""
    if not settings.database_url:
        return SqliteBackend(settings.data_dir)
    from .postgres import PostgresBackend  # psycopg is slow to import.

    try:
        return PostgresBackend(settings.database_url)
    except exc.ArgumentError:
        raise StoreError("The hosts and ports in DAGLENS_DATABASE_URL cannot be parsed.") from None


def _summarize_error(error: Exception) -> str:
    """Return the first line of the driver's message, which contains no query and no data."""
    driver_error = getattr(error, "orig", error)
    first_line = str(driver_error).partition("\n")[0]
    return " ".join(first_line.split()).rstrip(".")


def _sanitize_parameters(
    _connection: object, _cursor: object, statement: str, parameters: Any, _context: object, _is_executemany: bool
) -> tuple[str, Any]:
    """Handle SQLAlchemy's `before_cursor_execute` event: make the strings in `parameters` storable."""
    return statement, _replace_unstorable_characters(parameters)


def _replace_unstorable_characters(value: Any) -> Any:
    """Return `value` with each NUL and lone surrogate replaced by U+FFFD, recursing into dicts, lists and tuples."""
    match value:
        case str():
            return _UNSTORABLE_CHARACTER_PATTERN.sub("\N{REPLACEMENT CHARACTER}", value)
        case dict():
            return {name: _replace_unstorable_characters(item) for name, item in value.items()}
        case list() | tuple():
            return type(value)(map(_replace_unstorable_characters, value))
    return value


def _select_any_row(statement: Delete) -> Executable:
    """Return a query for at most one of the rows that `statement` deletes."""
    query = select(literal(1)).select_from(statement.table).limit(1)
    return query if statement.whereclause is None else query.where(statement.whereclause)
