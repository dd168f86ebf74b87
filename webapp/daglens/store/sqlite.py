"""The SQLite backend: one database file, for one server."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import cast

from sqlalchemy import URL, Connection, Delete, Update, create_engine, exc

from .disk_space import DiskSpace
from .errors import DiskFullError

_BUSY_TIMEOUT_SECONDS = 4
_BUSY_RETRY_INTERVAL_SECONDS = 0.01
#: `secure_delete` overwrites deleted rows, because uploads may contain secrets.
_PRAGMAS = ("foreign_keys=ON", "secure_delete=ON")
#: SQLite reports `ENOSPC` as the first of these, and an exceeded quota or file size limit as the second.
_DISK_FULL_ERROR_NAMES = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
#: The space that a small transaction needs in the write-ahead log and the database file together.
_MIN_FREE_BYTES = 128 << 10
#: With less free space than this, a deletion also shrinks the database file.
_LOW_FREE_BYTES = 64 << 20
#: The pages that one step of shrinking moves. Its write-ahead log must fit in the reserve.
_SHRINK_STEP_PAGES = 32
_INCREMENTAL_AUTO_VACUUM = 2


class SqliteBackend:
    """The SQLAlchemy `engine` for `daglens.sqlite` in `directory`. Creates both with owner-only permissions."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._path = directory / "daglens.sqlite"
        self._disk = DiskSpace(self._path)
        if self._disk.get_free_bytes() < _MIN_FREE_BYTES:
            self._disk.release_reserve()  # The first connection creates the log's index file.
        #: The size of the latest write that did not fit. None once a later one fits, or rows are deleted.
        self._rejected_bytes: int | None = None
        self.name = str(self._path)
        self._write_lock = RLock()
        self.engine = create_engine(
            URL.create("sqlite", database=self.name),
            creator=self._open_connection,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            pool_size=0,  # No limit: the thread count bounds the pool.
            pool_use_lifo=True,
        )

    def _open_connection(self) -> sqlite3.Connection:
        """Open a connection that any thread can use, with write-ahead logging and `_PRAGMAS` applied."""
        connection = sqlite3.connect(self._path, timeout=_BUSY_TIMEOUT_SECONDS, check_same_thread=False)
        try:
            _enable_write_ahead_log(connection)
        except sqlite3.Error:
            connection.close()
            raise
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def close(self) -> None:
        """Close the pooled connections and the database file."""
        self.engine.dispose()
        self._disk.close()

    def prepare_storage(self, connection: Connection) -> None:
        """Allocate the reserve, and rebuild the database file once so that it can shrink.

        If the rebuild does not fit on the disk, or another server holds the file, the next start repeats it.
        """
        if _read_pragma(connection, "auto_vacuum") != _INCREMENTAL_AUTO_VACUUM:
            if self._disk.get_free_bytes() > 2 * _measure_database_bytes(connection):
                with suppress(exc.OperationalError):
                    connection.exec_driver_sql("PRAGMA auto_vacuum=INCREMENTAL")
                    connection.exec_driver_sql("VACUUM")
            _truncate_log(connection)
        self._disk.restore_reserve()

    def is_disk_full_error(self, error: BaseException) -> bool:
        """Return whether `error`, from SQLAlchemy or this backend, means that a write did not fit."""
        error_name = getattr(getattr(error, "orig", error), "sqlite_errorname", None)
        return isinstance(error, DiskFullError) or error_name in _DISK_FULL_ERROR_NAMES

    @contextmanager
    def open_transaction(self, connection: Connection, *, is_long: bool, added_bytes: int = 0) -> Iterator[None]:
        """Run the block in a durable write transaction. `is_long` is ignored: SQLite has no statement timeout.

        `added_bytes` is the size of the content that it stores. Only a transaction without any can use the reserve.
        """
        with self._acquire_write_lock(), self._manage_space(connection, added_bytes), connection.begin():
            connection.exec_driver_sql("PRAGMA synchronous=FULL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield
            self._disk.extend_database_file(_measure_database_bytes(connection))

    @contextmanager
    def _manage_space(self, connection: Connection, added_bytes: int) -> Iterator[None]:
        """Free space for a block that writes `added_bytes`, record whether it fits, and then restore the reserve."""
        uses_reserve = False
        try:
            if not self._has_space_for(added_bytes):
                _truncate_log(connection)
                if not added_bytes:
                    uses_reserve = True
                    self._disk.release_reserve()
                elif self._disk.get_free_bytes() < _MIN_FREE_BYTES:
                    raise DiskFullError("No space left on device")
            if not uses_reserve:
                self._disk.restore_reserve()
            yield
            if added_bytes:
                self._rejected_bytes = None
        except (exc.OperationalError, DiskFullError) as error:
            if self.is_disk_full_error(error):
                self._rejected_bytes = added_bytes
                _truncate_log(connection)
            raise
        finally:
            if uses_reserve:
                _truncate_log(connection)
                self._disk.restore_reserve()

    def _has_space_for(self, added_bytes: int) -> bool:
        """Return whether the disk can hold `added_bytes` in both the write-ahead log and the database file."""
        return self._disk.get_free_bytes() >= 2 * added_bytes + _MIN_FREE_BYTES

    def check_space(self, connection: Connection) -> None:
        """Raise if the disk is full, or if the latest write that was rejected for its size still does not fit."""
        rejected_bytes = self._rejected_bytes
        if not self._has_space_for(rejected_bytes or 0):
            raise DiskFullError("No space left on device")
        if rejected_bytes is not None:  # Free space does not reflect a quota or a file size limit.
            with self.open_transaction(connection, is_long=False, added_bytes=rejected_bytes or 1):
                connection.exec_driver_sql("CREATE TABLE space_probe AS SELECT zeroblob(?)", (rejected_bytes,))
                connection.exec_driver_sql("DROP TABLE space_probe")

    def execute_non_durable(self, connection: Connection, statement: Update) -> None:
        """Execute `statement` in autocommit mode, without flushing the write-ahead log."""
        with self._acquire_write_lock():
            connection.exec_driver_sql("PRAGMA synchronous=NORMAL")
            connection.execute(statement)

    @contextmanager
    def _acquire_write_lock(self) -> Iterator[None]:
        """Serialize this process's writers. SQLite waits for its own lock by sleeping and retrying, which is slower."""
        if not self._write_lock.acquire(timeout=_BUSY_TIMEOUT_SECONDS):
            raise exc.TimeoutError("another write has not finished")
        try:
            yield
        finally:
            self._write_lock.release()

    def acquire_migration_lock(self, connection: Connection) -> None:
        """Do nothing: every transaction already holds the database's write lock."""

    def delete_securely(self, connection: Connection, statements: Sequence[Delete]) -> None:
        """Execute `statements` in one transaction, and remove the deleted rows from the log and the database file."""
        with self._acquire_write_lock():
            try:
                row_count = self._execute_deletes(connection, statements)
            except (exc.OperationalError, DiskFullError) as error:
                if not self.is_disk_full_error(error):
                    raise
                row_count = self._delete_without_overwriting(connection, statements)
            if not row_count:
                return
            _truncate_log(connection)
            if self._rejected_bytes is not None or self._disk.get_free_bytes() < _LOW_FREE_BYTES:
                self._shrink_database_file(connection)

    def _execute_deletes(self, connection: Connection, statements: Sequence[Delete]) -> int:
        with self.open_transaction(connection, is_long=True):
            return sum(connection.execute(statement).rowcount for statement in statements)

    def _delete_without_overwriting(self, connection: Connection, statements: Sequence[Delete]) -> int:
        """Execute `statements` without zeroing the freed pages, which takes their size again in the log.

        The caller removes those pages with `_shrink_database_file`. Return the number of deleted rows.
        """
        driver_connection = _get_driver_connection(connection)
        self._disk.release_reserve()
        driver_connection.execute("PRAGMA secure_delete=FAST")
        try:
            return self._execute_deletes(connection, statements)
        finally:
            driver_connection.execute("PRAGMA secure_delete=ON")

    def _shrink_database_file(self, connection: Connection) -> None:
        """Return the free pages to the filesystem, in steps that fit in the reserve."""
        self._disk.release_reserve()
        with suppress(sqlite3.OperationalError):  # The rows are deleted already, and the next deletion continues.
            if _read_pragma(connection, "auto_vacuum") == _INCREMENTAL_AUTO_VACUUM:
                for _ in range(0, _read_pragma(connection, "freelist_count"), _SHRINK_STEP_PAGES):
                    # `execute` would stop after the first page.
                    _get_driver_connection(connection).executescript(f"PRAGMA incremental_vacuum({_SHRINK_STEP_PAGES})")
                    _truncate_log(connection)
        self._disk.restore_reserve()
        self._rejected_bytes = None


def _get_driver_connection(connection: Connection) -> sqlite3.Connection:
    """Return the `sqlite3` connection, on which a statement does not begin an SQLAlchemy transaction."""
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def _read_pragma(connection: Connection, name: str) -> int:
    return int(_get_driver_connection(connection).execute(f"PRAGMA {name}").fetchone()[0])


def _measure_database_bytes(connection: Connection) -> int:
    """Return the size that the database file has after a checkpoint, including the open transaction's pages."""
    return _read_pragma(connection, "page_count") * _read_pragma(connection, "page_size")


def _truncate_log(connection: Connection) -> None:
    """Checkpoint and truncate the write-ahead log, which holds disk space and a copy of deleted rows.

    If that fails, the log stays valid and the next call repeats it.
    """
    with suppress(sqlite3.OperationalError):
        _get_driver_connection(connection).executescript("PRAGMA synchronous=FULL; PRAGMA wal_checkpoint(TRUNCATE)")


def _enable_write_ahead_log(connection: sqlite3.Connection) -> None:
    """Switch to WAL mode, retrying on `SQLITE_BUSY`.

    If two servers switch a new file concurrently, SQLite fails one immediately and ignores its busy timeout.
    """
    deadline = time.monotonic() + _BUSY_TIMEOUT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(_BUSY_RETRY_INTERVAL_SECONDS)
