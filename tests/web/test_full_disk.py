"""A server whose SQLite database reaches a file size limit, or fills a small filesystem."""

import os
import resource
import subprocess
from contextlib import closing, suppress
from typing import NamedTuple

import pytest
import requests

from daglens.settings import Settings
from daglens.store import connect_store
from daglens.store.disk_space import DiskSpace
from daglens.store.errors import DiskFullError
from tests import harness
from tests.web.http_helpers import parse_html, select_texts

DISK_BYTES = 6 << 20


class Client(NamedTuple):
    session: requests.Session
    url: str

    def post(self, path, **options):
        return self.session.post(self.url + path.lstrip("/"), allow_redirects=False, **options)

    def upload(self, marker, byte_count=400_000):
        """Upload a workflow of about `byte_count` bytes whose comment lines repeat `marker`."""
        line = f"# {marker} {'x' * 200}\n"
        return self.post("uploads", files={"files": ("dag.yaml", "steps: [a]\n" + line * (byte_count // len(line)))})

    def get_health(self):
        response = self.session.get(f"{self.url}healthz")
        return response.status_code, response.text


def get_project_path(response):
    assert response.status_code == 303, response.text
    return f"p/{response.headers['Location'].split('/')[2]}/"


def fill_filesystem(directory):
    """Write a file in `directory` until no byte is free, as another program would, and return its path."""
    path = directory / "filler"
    with suppress(OSError), path.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    return path


def read_data_directory(directory):
    return b"".join(path.read_bytes() for path in directory.glob("daglens.*"))


@pytest.fixture
def small_filesystem(tmp_path):
    """The root of an empty filesystem of `DISK_BYTES`."""
    command = ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", tmp_path]
    if os.geteuid() != 0 or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("Mounting a tmpfs is not permitted, so only a file size limit was tested.")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


@pytest.fixture
def session():
    with requests.Session() as http_session:
        yield http_session


@pytest.mark.parametrize("limit_kind", ["file size", "filesystem"])
def test_full_database_is_named_and_deleting_makes_space(request, tmp_path, session, limit_kind):
    if limit_kind == "filesystem":
        request.getfixturevalue("small_filesystem")
    with harness.run_server(tmp_path) as server:
        if limit_kind == "file size":
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (DISK_BYTES // 2, DISK_BYTES // 2))
        client = Client(session, server.url)
        project_paths = []
        while (response := client.upload(f"marker-{len(project_paths)}-")).status_code == 303:
            project_paths.append(get_project_path(response))
            assert len(project_paths) < 20
        assert "disk is full" in select_texts(parse_html(response, 507), "#alert p")[0]
        assert client.get_health() == (503, "the database's disk is full\n")
        assert session.get(f"{server.url}{project_paths[-1]}graph").status_code == 200

        for project_path in project_paths[:2]:
            assert client.post(f"{project_path}delete").status_code == 303
        assert client.get_health() == (200, "ok\n")
        assert client.upload("new").status_code == 303
    stored_bytes = read_data_directory(tmp_path)
    assert [b"marker-%d-" % index in stored_bytes for index in range(3)] == [False, False, True]


def test_review_is_readable_and_deletable_when_another_program_fills_the_disk(small_filesystem, session):
    with harness.run_server(small_filesystem) as server:
        client = Client(session, server.url)
        upload_path = get_project_path(client.upload("confidential", 1_000_000))
        review_path = get_project_path(client.post(f"{upload_path}review", data={"name": "Owner"}))
        fill_filesystem(small_filesystem)
        assert client.get_health()[0] == 503
    fill_filesystem(small_filesystem)
    with harness.run_server(small_filesystem) as server:
        client = Client(session, server.url)
        filler_path = fill_filesystem(small_filesystem)
        assert client.post(f"{review_path}poll").status_code == 200
        comment_response = client.post(f"{review_path}threads", data={"body": "Keep my text"})
        assert select_texts(parse_html(comment_response, 507), "textarea") == ["Keep my text"]
        assert client.post(f"{review_path}erase").status_code == 303
        assert client.get_health() == (200, "ok\n")

        fill_filesystem(small_filesystem)
        assert client.upload("rejected").status_code == 507
        filler_path.unlink()
        assert client.get_health() == (200, "ok\n")
    assert b"confidential" not in read_data_directory(small_filesystem)


def test_cleanup_without_expired_rows_keeps_the_reserve(small_filesystem, monkeypatch):
    with closing(connect_store(Settings(data_dir=small_filesystem))) as store:
        fill_filesystem(small_filesystem)
        monkeypatch.setattr(DiskSpace, "release_reserve", lambda self: pytest.fail("The reserve was released."))
        with suppress(DiskFullError):
            store.delete_expired()
        assert (small_filesystem / "daglens.reserve").stat().st_size == DISK_BYTES // 8
