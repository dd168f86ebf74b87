"""Runs a temporary PostgreSQL server on loopback for the tests."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from tests.harness import find_free_port

PASSWORD = "pg-pass-w0rd"
#: PostgreSQL does not run as root.
_SYSTEM_USER = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


def find_postgres_bin_directory():
    """Return the directory of the PostgreSQL server's executables, or None. Debian does not put them on the PATH."""
    initdb_path = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(initdb_path).resolve().parent if initdb_path else None


class PostgresServer:
    """A new cluster in a temporary directory. The constructor starts the server on a free `port`."""

    def __init__(self):
        self._directory = Path(tempfile.mkdtemp(prefix="daglens-postgres-"))
        self._database_count = 0
        self.port = find_free_port()
        if _SYSTEM_USER:
            shutil.chown(self._directory, _SYSTEM_USER)
        (self._directory / "password").write_text(PASSWORD)
        self._run_program(
            "initdb", "-U", "daglens", "-A", "password", "--pwfile=password", "-E", "UTF8", "--no-locale", "-N"
        )
        self.start()

    def _run_program(self, program, *arguments):
        command = [find_postgres_bin_directory() / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._directory, user=_SYSTEM_USER, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        """Start the server and wait until it accepts connections."""
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off"
        self._run_program("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self):
        """Disconnect all clients and wait until the server exits."""
        self._run_program("pg_ctl", "stop", "-w", "-m", "fast")

    def remove(self):
        """Stop the server and delete its data."""
        self.stop()
        shutil.rmtree(self._directory)

    @contextmanager
    def stop_temporarily(self):
        """Stop the server for the duration of the block."""
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def suspend_server(self):
        """Suspend the server's processes for the duration of the block: connections stay open but get no response."""
        postmaster_pid = int((self._directory / "data/postmaster.pid").read_text().split()[0])
        backend_rows = self.execute("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()")
        pids = [postmaster_pid, *(row[0] for row in backend_rows)]
        _send_signal(pids, signal.SIGSTOP)
        try:
            yield
        finally:
            _send_signal(pids, signal.SIGCONT)

    def build_url(self, database="postgres"):
        """Return the connection URL of `database`, including the password."""
        return f"postgresql://daglens:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        """Execute `statement` in the `postgres` database. Return its rows, or None if it has no result set."""
        with psycopg.connect(self.build_url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    @contextmanager
    def create_temporary_database(self, template="template0"):
        """Yield the URL of a new copy of the database `template`, and drop the copy afterwards."""
        self._database_count += 1
        name = f"test{self._database_count}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        yield self.build_url(name)
        self.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _send_signal(pids, signal_number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal_number)
