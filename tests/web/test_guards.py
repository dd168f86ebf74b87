"""Proxy handling, the rate and storage limits, and the framing and caching headers."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from flask import Blueprint, request, url_for

from daglens.web.identity import ensure_visitor_id, get_visitor_id
from tests.samples import NIGHTLY_FILES
from tests.web.http_helpers import build_multipart_files, parse_html, select_texts, upload_files

ANONYMOUS_ENV = {"DAGLENS_ALLOW_ANONYMOUS": "1"}
FORWARDED_HEADERS = {
    "X-Forwarded-For": "192.0.2.1, 192.0.2.2",
    "X-Forwarded-Host": "x.example",
    "X-Forwarded-Proto": "https",
}


def request_echo(app, path="/echo", **request_options):
    """Add a view at `/echo` that returns the home page's URL and the client's IP address, and request `path`."""
    app.add_url_rule("/echo", "echo", lambda: [url_for("front.home", _external=True), request.remote_addr])
    return app.test_client().get(path, **request_options)


@pytest.mark.parametrize(("path", "host"), [("/lens/echo", "example.com"), ("/echo", "127.0.0.1:8000")])
def test_public_url_applies_whether_or_not_the_proxy_rewrites_host_and_prefix(make_app, path, host):
    app = make_app(DAGLENS_PUBLIC_URL="https://example.com/lens", DAGLENS_PROXIES="1", **ANONYMOUS_ENV)
    response = request_echo(app, path, headers={**FORWARDED_HEADERS, "Host": host})
    assert response.json == ["https://example.com/lens/", "192.0.2.2"]
    unknown_host = {"Host": "x.example"}
    assert app.test_client().get("/lens/", headers=unknown_host).status_code == 400
    assert app.test_client().get("/healthz", headers=unknown_host).status_code == 200
    response = app.test_client().post("/lens/uploads", data={"files": build_multipart_files(NIGHTLY_FILES)})
    assert {"Secure", "Path=/lens"} <= set(response.headers["Set-Cookie"].split("; "))


def test_forwarded_headers_are_ignored_without_a_configured_proxy(make_app):
    response = request_echo(make_app(**ANONYMOUS_ENV), headers=FORWARDED_HEADERS)
    assert response.json == ["http://localhost/", "127.0.0.1"]


def test_loopback_server_rejects_requests_forwarded_from_another_host(make_app):
    page = parse_html(request_echo(make_app(), headers=FORWARDED_HEADERS), 403)
    assert "DAGLENS_ALLOW_ANONYMOUS" in select_texts(page, ".lead")[0]


def test_api_neither_reads_nor_sets_cookies(app, client):
    app.add_url_rule("/api/identity", "identity", lambda: [get_visitor_id(), bool(ensure_visitor_id())])
    upload_files(client, NIGHTLY_FILES)
    response = client.get("/api/identity")
    assert response.json == [None, True]
    assert "Set-Cookie" not in response.headers


def test_rate_limit_applies_per_ipv4_address_or_ipv6_network(make_app):
    client = make_app(DAGLENS_RATE_LIMIT="2", DAGLENS_PROXIES="1", **ANONYMOUS_ENV).test_client()
    for ip_address in ("2001:db8::1", "2001:db8::2", "192.0.2.1", "2001:db8:1::1"):
        assert client.get("/", headers={"X-Forwarded-For": ip_address}).status_code == 200
    response = client.get("/", headers={"X-Forwarded-For": "2001:db8::3"})
    message = select_texts(parse_html(response, 429), ".lead")[0]
    assert "limit of 2 requests a minute from one user or IP address" in message
    assert 0 < int(response.headers["Retry-After"]) <= 60
    assert client.get("/healthz", headers={"X-Forwarded-For": "2001:db8::1"}).status_code == 200


def test_rate_limit_counts_concurrent_requests(make_app):
    app = make_app(DAGLENS_RATE_LIMIT="3")
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda _: app.test_client().get("/api/nothing").status_code, range(100))
        assert sorted(statuses) == [404] * 3 + [429] * 97


def test_storage_limit_error_keeps_the_pasted_text(make_app):
    response = make_app(DAGLENS_MAX_STORED_BYTES="10").test_client().post("/uploads", data={"text": "steps: []"})
    assert select_texts(parse_html(response, 413), "#text, #alert p") == [
        "steps: []",
        "This exceeds DAG Lens's limit of 10 bytes stored on this server. Delete uploads or reviews to free storage.",
    ]


def test_error_page_does_not_offer_to_resubmit_a_cross_site_form(client):
    response = client.post("/uploads", data={"body": "Theirs"}, headers={"Sec-Fetch-Site": "cross-site"})
    assert parse_html(response, 403).select("form") == []


@pytest.mark.parametrize(
    ("blueprint_name", "expected_content_policy", "expected_resource_policy"),
    [("embed", "img-src data:", "cross-origin"), ("other", "img-src data:; frame-ancestors 'none'", "same-origin")],
)
def test_view_can_override_headers_but_only_embeds_can_be_framed(
    app, client, blueprint_name, expected_content_policy, expected_resource_policy
):
    view_headers = {"Content-Security-Policy": "img-src data:; frame-ancestors *", "Cache-Control": "no-cache"}
    inner_blueprint = Blueprint(blueprint_name, __name__)
    inner_blueprint.add_url_rule("/custom", "custom", lambda: ("", view_headers))
    outer_blueprint = Blueprint("outer", __name__)
    outer_blueprint.register_blueprint(inner_blueprint)
    app.register_blueprint(outer_blueprint)
    headers = client.get("/custom").headers
    assert headers["Content-Security-Policy"] == expected_content_policy
    assert headers["Cache-Control"] == "no-cache"
    assert headers["Cross-Origin-Resource-Policy"] == expected_resource_policy


def test_static_files_are_cached_for_a_year_and_downloads_are_not_cached(client):
    download_url = f"{upload_files(client, NIGHTLY_FILES)}download"
    assert client.get(download_url).headers["Cache-Control"] == "no-store"
    static_url = parse_html(client.get("/")).select_one("link")["href"]
    with client.get(static_url) as response:
        assert response.headers["Cache-Control"] == "public, max-age=31536000"


def test_stylesheets_are_served_as_one_cached_file(client):
    [link] = parse_html(client.get("/")).select("link[rel=stylesheet]")
    with client.get(link["href"]) as response:
        assert (response.mimetype, response.headers["Cache-Control"]) == ("text/css", "public, max-age=31536000")
        assert response.text.index(":root") < response.text.index("#app-header {") < response.text.index(".timeline {")
