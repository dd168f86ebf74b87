"""Responses while PostgreSQL is stopped, restarted or unresponsive."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from daglens.services.projects import ProjectService
from daglens.web.app_services import get_services
from tests.postgres import PASSWORD
from tests.samples import NIGHTLY_FILES
from tests.web.http_helpers import parse_html, select_texts, upload_files

OUTAGE_MESSAGE = "DAG Lens cannot reach its database just now. Try again in a moment."


@pytest.fixture
def client(make_app, postgres_url):
    """A client of an app on PostgreSQL, which has an API route `/api/read` that runs a query."""
    app = make_app(DAGLENS_DATABASE_URL=postgres_url)
    app.add_url_rule("/api/read", "read", lambda: {"upload": get_services().store.uploads.find("key")})
    return app.test_client()


def test_outage_gives_503_in_every_format_and_is_logged_once(client, postgres, caplog):
    upload_url = upload_files(client, NIGHTLY_FILES)
    with postgres.stop_temporarily():
        assert select_texts(parse_html(client.get(upload_url), 503), ".lead") == [OUTAGE_MESSAGE]
        htmx_response = client.get(upload_url, headers={"HX-Request": "true"})
        assert select_texts(parse_html(htmx_response, 503), "#alert p") == [OUTAGE_MESSAGE]
        assert client.get("/api/read").json == {"error": OUTAGE_MESSAGE}
        assert client.get("/healthz").status_code == 503
    assert client.get(upload_url).status_code == 200
    assert client.get("/healthz").status_code == 200
    assert caplog.text.count("The database is unavailable") == 1
    assert PASSWORD not in caplog.text


def test_outage_page_keeps_the_submitted_form(client, postgres):
    upload_url = upload_files(client, NIGHTLY_FILES)
    with postgres.stop_temporarily():
        page = parse_html(client.post("/uploads", data={"text": "steps: []"}), 503)
        assert select_texts(page, "textarea") == ["steps: []"]
        page = parse_html(client.post(f"{upload_url}base", data={"body": "</textarea> A comment", "thread": "7"}), 503)
        assert select_texts(page, "form textarea") == ["</textarea> A comment"]
        assert page.select_one("[name=thread]")["value"] == "7"


def test_outage_page_does_not_look_up_the_review(client, postgres, monkeypatch):
    """A lookup would wait for the database a second time."""
    upload_url = upload_files(client, NIGHTLY_FILES)
    monkeypatch.setattr(ProjectService, "find_member", lambda *_: pytest.fail("The error page queried the database"))
    with postgres.stop_temporarily():
        assert client.get(upload_url).status_code == 503


def test_other_error_pages_keep_their_status_during_an_outage(client, postgres):
    upload_url = upload_files(client, NIGHTLY_FILES)
    with postgres.stop_temporarily():
        assert client.post(f"{upload_url}base", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403


def test_restart_between_requests_causes_no_error(client, postgres):
    upload_url = upload_files(client, NIGHTLY_FILES)
    postgres.stop()
    postgres.start()
    assert client.get(upload_url).status_code == 200


def test_unresponsive_database_times_out_with_503(client, postgres):
    def get_status(path):
        return client.application.test_client().get(path).status_code

    upload_url = upload_files(client, NIGHTLY_FILES)
    with postgres.suspend_server(), ThreadPoolExecutor() as pool:
        assert list(pool.map(get_status, [upload_url, "/healthz"])) == [503, 503]
    assert client.get(upload_url).status_code == 200


@pytest.mark.parametrize("path", ["/p/%00/", "/p/%ED%A0%80/graph"])
def test_key_that_postgres_cannot_encode_gives_404(client, path):
    assert client.get(path).status_code == 404
