"""Disk space for the SQLite database: a reserve for deleting on a full disk, and allocation ahead of a checkpoint."""

import errno
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from .errors import DiskFullError

_MAX_RESERVE_BYTES = 1 << 20
#: The reserve takes at most this fraction of a very small filesystem.
_MAX_RESERVE_FRACTION = 1 / 8
#: Small, so that a file takes nearly all the space that is left if it cannot have all that it needs.
_WRITE_CHUNK_BYTES = 64 << 10
_NO_SPACE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DiskSpace:
    """The space of the database at `database_path`, which it creates. The caller serializes all writing methods.

    The reserve is a file of zeros beside the database. SQLite logs even a deletion before it applies it, so releasing
    the reserve is what lets a deletion run on a disk that any program has filled.
    """

    def __init__(self, database_path: Path) -> None:
        self._reserve_path = database_path.with_suffix(".reserve")
        total_bytes = shutil.disk_usage(database_path.parent).total
        self.reserve_bytes = min(_MAX_RESERVE_BYTES, int(total_bytes * _MAX_RESERVE_FRACTION))
        self._database_path = database_path
        self._database_file: BinaryIO | None = None
        if not database_path.exists():
            database_path.touch(mode=0o600)

    def close(self) -> None:
        """Close the database file. That releases this process's locks on it, so close all connections first."""
        if self._database_file:
            self._database_file.close()
            self._database_file = None

    def get_free_bytes(self) -> int:
        """Return the free space on the disk, less any part of the reserve that is not allocated."""
        return shutil.disk_usage(self._reserve_path.parent).free - self._get_missing_reserve_bytes()

    def _get_missing_reserve_bytes(self) -> int:
        try:
            return self.reserve_bytes - self._reserve_path.stat().st_size
        except FileNotFoundError:
            return self.reserve_bytes

    def release_reserve(self) -> None:
        """Return the reserve's space to the filesystem."""
        self._reserve_path.unlink(missing_ok=True)

    def restore_reserve(self) -> None:
        """Allocate as much of the reserve as fits."""
        if self._get_missing_reserve_bytes() > 0:
            with suppress(OSError, DiskFullError), self._reserve_path.open("ab", buffering=0) as reserve_file:
                _extend_file(reserve_file, self.reserve_bytes)

    def extend_database_file(self, byte_count: int) -> None:
        """Pad the database file to `byte_count` bytes, or raise `DiskFullError`. SQLite ignores the padding.

        A commit writes only to the write-ahead log. If its pages did not fit in the database file later, no checkpoint
        could empty the log, and every further write would fail.
        """
        if self._database_path.stat().st_size < byte_count:
            self._database_file = self._database_file or self._database_path.open("ab", buffering=0)
            _extend_file(self._database_file, byte_count)


def _extend_file(file: BinaryIO, byte_count: int) -> None:
    """Append zeros to the unbuffered `file` until it has `byte_count` bytes, or raise `DiskFullError`."""
    try:
        while (file_bytes := os.fstat(file.fileno()).st_size) < byte_count:
            chunk_bytes = min(byte_count - file_bytes, _WRITE_CHUNK_BYTES)
            if sys.platform == "linux":
                os.posix_fallocate(file.fileno(), file_bytes, chunk_bytes)
            else:
                file.write(bytes(chunk_bytes))
    except OSError as error:
        if error.errno not in _NO_SPACE_ERRNOS:
            raise
        raise DiskFullError(error.strerror) from None
