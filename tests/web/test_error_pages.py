"""The error page of a request that a guard rejects does not look up the review."""

import pytest
from flask import abort

from daglens.web.app_services import EXTENSION_NAME


@pytest.fixture(autouse=True)
def forbid_review_lookup(app, monkeypatch):
    """Fail the test if the app queries a review membership."""
    monkeypatch.setattr(app.extensions[EXTENSION_NAME], "find_member", lambda *args: pytest.fail("Queried the review."))


@pytest.mark.parametrize(
    ("headers", "expected_status"), [({"Sec-Fetch-Site": "cross-site"}, 403), ({"Host": "unknown.example"}, 400)]
)
def test_cross_site_or_unknown_host_request_does_not_query_the_review(client, headers, expected_status):
    assert client.post("/p/key/threads", headers=headers).status_code == expected_status


def test_rate_limited_request_does_not_query_the_review(app, client):
    app.before_request(lambda: abort(429))
    assert client.get("/p/key/threads").status_code == 429
