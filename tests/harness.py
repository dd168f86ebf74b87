"""Starts a real server and a real Chromium for the tests and the benchmarks."""

import fcntl
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import sync_playwright

DAGLENS_COMMAND = [sys.executable, "-m", "daglens"]
_CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")


@contextmanager
def run_server(data_dir, *arguments, command=DAGLENS_COMMAND, cwd=None, env=None, stderr=None):
    """Run `daglens serve` on a free port, and yield its process with the printed URL as `url`."""
    inherited_variables = {name: value for name, value in os.environ.items() if not name.startswith("DAGLENS_")}
    environment = {**inherited_variables, "DAGLENS_DATA_DIR": str(data_dir), **(env or {})}
    arguments = [*command, "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(
        arguments, env=environment, cwd=cwd, stdout=subprocess.PIPE, stderr=stderr, text=True
    ) as server:
        try:
            server.url = server.stdout.readline().split()[-1]
            yield server
        finally:
            server.terminate()


def require_dependency(is_available, reason):
    """Skip the test unless `is_available`. In CI, which installs every dependency, fail instead."""
    if not is_available:
        (pytest.fail if os.environ.get("DAGLENS_TEST_EVERYTHING") else pytest.skip)(reason)


def install_node_packages(directory):
    """Install the locked npm packages of `directory`, unless they are installed, and return its `node_modules`."""
    npm_path = shutil.which("npm")
    require_dependency(npm_path, f"Node.js is not installed, so nothing in {directory.name}/ was tested.")
    with (directory / "package.json").open() as lock_file:
        # `npm ci` first deletes `node_modules`, which a test in another process may be installing or using.
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        if not (directory / "node_modules/.package-lock.json").exists():
            subprocess.run([npm_path, "ci", "--ignore-scripts", "--no-audit"], cwd=directory, check=True)
    return directory / "node_modules"


def wait_until(condition, timeout_seconds=20):
    """Poll `condition` until it is true. Fail after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"Timed out after {timeout_seconds} s"
        time.sleep(0.02)


def is_listening(port):
    """Return True if a server accepts connections on the loopback `port`."""
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serve_static_directory(directory):
    """Serve the files in `directory` over HTTP, and yield the base URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)) as server:
        Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def find_free_port():
    """Return a loopback port that is unused at this moment."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _find_chromium():
    return next(filter(None, map(shutil.which, _CHROMIUM_NAMES)), None)


@cache
def _ensure_chromium():
    """Return the path of Chromium, installing it if needed. Return None for Playwright's own build."""
    if not _find_chromium():
        if shutil.which("apt-get") and os.geteuid() == 0:
            subprocess.run(["apt-get", "update", "-qq"], check=True)
            environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
            subprocess.run(
                ["apt-get", "install", "-y", "-qq", "chromium", "fonts-liberation"], env=environment, check=True
            )
        else:
            subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
    return _find_chromium()


@contextmanager
def launch_chromium():
    """Yield a headless Playwright browser."""
    path = _ensure_chromium()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()
