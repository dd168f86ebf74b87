"""The server as a process: startup, shutdown and logging."""

import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest
import requests

from daglens.store import connect_store
from tests import harness

WORKFLOW_TEXT = "steps: [{id: a, run: echo}]"

#: Runs the command line with an overview page that raises a `KeyError` whose message is the project key.
FAILING_SERVER_SCRIPT = """
import daglens.web.pages
from daglens.cli import main

daglens.web.pages.render_overview = lambda context: {}[context.project_ref.key]
main()
"""


def upload_workflow(server):
    """Paste `WORKFLOW_TEXT` and return the key of the new upload."""
    response = requests.post(f"{server.url}uploads", {"text": WORKFLOW_TEXT}, allow_redirects=False)
    return response.headers["Location"].split("/")[2]


def test_acknowledged_uploads_survive_a_kill(settings):
    keys = []

    def upload_until_disconnected(server):
        with suppress(requests.RequestException):
            while True:
                keys.append(upload_workflow(server))

    env = {"DAGLENS_DATABASE_URL": settings.database_url.replace("postgresql://", "postgres://")}
    with ThreadPoolExecutor() as pool, harness.run_server(settings.data_dir, env=env) as server:
        futures = [pool.submit(upload_until_disconnected, server) for _ in range(4)]
        harness.wait_until(lambda: len(keys) >= 20)
        server.kill()
    for future in futures:
        future.result()  # Re-raises an unexpected exception.
    with closing(connect_store(settings)) as store:
        assert {store.uploads.load_bundle(key).files["workflow.yaml"].decode() for key in keys} == {WORKFLOW_TEXT}


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_stop_signal_closes_the_port_and_finishes_the_request_in_flight(tmp_path, signal_number):
    body = f"text={WORKFLOW_TEXT}".encode()
    request_head = (
        "POST /uploads HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-www-form-urlencoded\r\n"
        f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    )
    with harness.run_server(tmp_path) as server, requests.Session() as idle_session:
        idle_session.get(server.url)  # Its keep-alive connection must not delay the exit.
        port = urlsplit(server.url).port
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(request_head.encode())
            assert connection.recv(100).startswith(b"HTTP/1.1 100")
            server.send_signal(signal_number)
            harness.wait_until(lambda: not harness.is_listening(port))
            connection.sendall(body)
            assert connection.recv(100).startswith(b"HTTP/1.1 303")
        assert server.wait(20) == 0


def test_log_has_route_patterns_and_omits_keys_polls_and_exception_messages(tmp_path):
    command = [sys.executable, "-c", FAILING_SERVER_SCRIPT]
    log_path = tmp_path / "log"
    with log_path.open("w") as log_file, harness.run_server(tmp_path, command=command, stderr=log_file) as server:
        key = upload_workflow(server)
        for path in (f"p/{key}/graph?step=a", f"p/{key}/version", "healthz", f"x/{key}", f"p/{key}/"):
            requests.get(server.url + path)
    log_text = log_path.read_text()
    info_messages = re.findall(r" INFO (.*)", log_text)
    assert [re.sub(r" \d+ ms$", "", message) for message in info_messages] == [
        "POST /uploads 303",
        "GET /p/<key>/graph 200",
        "- (no route) 404",
        "GET /p/<key>/ 500",
    ]
    assert "KeyError" in log_text.splitlines()
    assert key not in log_text


def test_database_error_at_startup_is_one_line_without_the_password(postgres):
    env = {**os.environ, "DAGLENS_DATABASE_URL": f"postgres://daglens:hunter2@127.0.0.1:{postgres.port}/x"}
    result = subprocess.run([*harness.DAGLENS_COMMAND, "serve", "--port", "0"], env=env, capture_output=True, text=True)
    [error_line] = result.stderr.splitlines()
    assert result.returncode == 2
    assert "password authentication failed" in error_line
    assert "hunter2" not in error_line
