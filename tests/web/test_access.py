"""Access control for uploads: ownership, cross-site requests, allowed hosts, headers and expiry."""

import time

import pytest

from tests.samples import NIGHTLY_FILES, PASSWORD
from tests.web.http_helpers import build_multipart_files, parse_html, select_texts, upload_files


def list_owner_routes(app):
    """Return the path relative to `/p/<key>/` and the HTTP method of each route in the `edits` blueprint."""
    rules = [rule for rule in app.url_map.iter_rules() if rule.endpoint.startswith(("edits.", "files."))]
    assert rules
    routes = []
    for rule in rules:
        method = "POST" if "POST" in rule.methods else "GET"
        routes.append((rule.rule.removeprefix("/p/<key>/"), method))
    return routes


def test_viewer_cannot_edit_copy_or_download(app, client):
    project_url = upload_files(client, NIGHTLY_FILES)
    viewer = app.test_client()
    upload_files(viewer, NIGHTLY_FILES)
    for route, method in list_owner_routes(app):
        response = viewer.open(f"{project_url}{route}?file=base.yaml", method=method, data={"text": "", "base": ""})
        assert response.status_code == 403, route
    assert PASSWORD not in viewer.get(f"{project_url}graph?file=base.yaml&edit=1&secrets=shown").text
    assert client.get(f"{project_url}download?file=base.yaml").text == NIGHTLY_FILES["base.yaml"]


def test_example_can_be_copied_but_not_edited(app, client):
    statuses = {
        route: client.open(f"/p/example-release/{route}", method=method).status_code
        for route, method in list_owner_routes(app)
    }
    assert {route: status for route, status in statuses.items() if status != 403} == {"copy": 303, "download": 200}


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({}, 303),
        ({"Sec-Fetch-Site": "same-origin"}, 303),
        ({"Origin": "http://localhost"}, 303),
        ({"Sec-Fetch-Site": "same-site", "Origin": "http://localhost:9"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_cross_site_write_is_rejected(client, headers, expected_status):
    response = client.post("/uploads", data={"files": build_multipart_files(NIGHTLY_FILES)}, headers=headers)
    assert response.status_code == expected_status


@pytest.mark.parametrize(
    ("host", "expected_status"),
    [
        ("127.0.0.1:8000", 200),
        ("[::1]:8000", 200),
        ("lens.example.com", 200),
        ("localhost.example.com", 400),
        ("[", 400),
    ],
)
def test_only_allowed_hosts_are_served(client, host, expected_status):
    assert client.get("/", environ_overrides={"HTTP_HOST": host}).status_code == expected_status


def test_response_has_security_headers_and_http_only_cookie(client):
    headers = client.post("/uploads", data={"files": build_multipart_files(NIGHTLY_FILES)}).headers
    assert headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self'; style-src 'self';")
    assert headers["Referrer-Policy"] == "same-origin"
    assert headers["Cache-Control"] == "no-store"
    assert {"HttpOnly", "SameSite=Lax"} <= set(headers["Set-Cookie"].split("; "))


def test_cached_upload_expires_after_retention_period(client, monkeypatch):
    project_url = upload_files(client, NIGHTLY_FILES)
    assert "stored on this server for 7 days" in select_texts(parse_html(client.get("/")), ".help-text")[0]
    time_after_expiry = time.time() + 7 * 86_400 + 1
    monkeypatch.setattr(time, "time", lambda: time_after_expiry)
    assert client.get(project_url).status_code == 404
    assert select_texts(parse_html(client.get("/")), ".item-list a") == []


def test_exception_is_logged_without_upload_url(app, client, monkeypatch, caplog):
    project_url = upload_files(client, NIGHTLY_FILES)
    app.testing = False
    monkeypatch.setattr("daglens.web.pages.render_overview", lambda view: 1 / 0)
    assert "This is a bug in DAG Lens" in select_texts(parse_html(client.get(project_url), 500), ".lead")[0]
    assert caplog.messages == ["Exception in pages.overview"]
