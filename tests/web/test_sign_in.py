"""Sign-in, sessions and API tokens, against a local OpenID Connect provider."""

import re
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from daglens.env_parser import SettingsError
from daglens.store.tokens import compute_fingerprint
from daglens.web.identity import ensure_visitor_id, get_current_user_name, get_visitor_id
from tests import harness
from tests.oidc import ANA_CLAIMS, BO_CLAIMS
from tests.samples import NIGHTLY_FILES
from tests.web.http_helpers import parse_html, select_texts, upload_files

ACCEPT_HTML = {"Accept": "text/html"}


def get_identity():
    """The test view at `/identity` and `/api/identity`."""
    return {"visitor_id": get_visitor_id(), "ensured_id": ensure_visitor_id(), "name": get_current_user_name()}


@pytest.fixture
def create_replica(make_app, oidc_provider):
    """A factory of apps that require sign-in and share one database. Keyword arguments override variables."""

    def create_app(**env):
        app = make_app(**(oidc_provider.env | env))
        for path in ("/identity", "/api/identity"):
            app.add_url_rule(path, path, get_identity)
        return app

    return create_app


@pytest.fixture
def create_signed_in_client(create_replica, oidc_provider):
    """A factory of clients that have attempted to sign in with `claims`, on `app` or on a new replica."""

    def create_client(claims, app=None):
        client = (app or create_replica()).test_client()
        oidc_provider.sign_in(client, claims)
        return client

    return create_client


@pytest.fixture
def ana_client(create_signed_in_client):
    return create_signed_in_client(ANA_CLAIMS)


def create_token(client, days="30"):
    """Create an API token on the account page, and return it."""
    page = parse_html(client.post("/account", data={"label": "<b>CI</b>", "days": days}))
    assert select_texts(page, ".item-list b")[0] == "<b>CI</b>"
    return select_texts(page, "#new-token")[0]


def build_bearer_header(token):
    return {"Authorization": f"Bearer {token}"}


def test_only_static_health_and_sign_in_routes_are_public(create_replica):
    app = create_replica()
    public_endpoints = set()
    for rule in app.url_map.iter_rules():
        path = re.sub("<.*?>", "1", rule.rule)
        if any(app.test_client().open(path, method=method).status_code != 401 for method in rule.methods):
            public_endpoints.add(rule.endpoint)
    sign_in_endpoints = {"sign_in.again", "sign_in.callback", "sign_in.sign_out", "sign_in.signed_out"}
    assert public_endpoints == {"static", "health.check", *sign_in_endpoints}
    assert app.test_client().get("/healthz").text == "ok\n"


def test_public_embeds_setting_exempts_only_embeds(create_replica):
    client = create_replica(DAGLENS_OIDC_PUBLIC_EMBEDS="1").test_client()
    expected_statuses = {"/embed/unknown/": 404, "/embed/unknown/graph.svg": 404, "/r/unknown": 401, "/": 401}
    assert {path: client.get(path).status_code for path in expected_statuses} == expected_statuses


@pytest.mark.parametrize(
    ("claims", "is_allowed"),
    [
        (ANA_CLAIMS, True),
        (ANA_CLAIMS | {"email": "Ana@EXAMPLE.com"}, True),
        (BO_CLAIMS, True),
        (BO_CLAIMS | {"groups": "data team", "email_verified": False}, True),
        (ANA_CLAIMS | {"email_verified": False}, False),
        (ANA_CLAIMS | {"email_verified": "false"}, False),
        (ANA_CLAIMS | {"email": "ana@notexample.com"}, False),
        (ANA_CLAIMS | {"email": "example.com"}, False),
        (ANA_CLAIMS | {"email": "ana@example.com@example.org"}, False),
        (BO_CLAIMS | {"groups": ["data"]}, False),
        (BO_CLAIMS | {"groups": "the data team"}, False),
        (None, False),
    ],
)
def test_only_allowed_domains_and_groups_can_sign_in(create_replica, oidc_provider, claims, is_allowed):
    client = create_replica().test_client()
    assert oidc_provider.sign_in(client, claims).status_code == (303 if is_allowed else 403)
    assert client.get("/identity").status_code == (200 if is_allowed else 401)


def test_allow_all_accepts_any_user_of_the_provider(create_replica, create_signed_in_client):
    app = create_replica(DAGLENS_OIDC_ALLOWED_DOMAINS="", DAGLENS_OIDC_ALLOWED_GROUPS="", DAGLENS_OIDC_ALLOW_ALL="1")
    client = create_signed_in_client({"sub": "nameless"}, app)
    assert client.get("/identity").json["name"] == "nameless"


@pytest.mark.parametrize(
    ("requested_path", "expected_return_path"),
    [
        ("/r/t0ken?step=a+b%7C%C3%A9&w=x", "/r/t0ken?step=a+b%7C%C3%A9&w=x"),
        ("/%2Fexample.org/t0ken", "/example.org/t0ken"),
        ("/%5Cexample.org%0A", "/%5Cexample.org%0A"),
        pytest.param(f"/r/t0ken?q={'x' * 5000}", "/r/t0ken", id="long-query"),
    ],
)
def test_sign_in_returns_to_the_requested_url_without_sending_it_to_the_provider(
    create_replica, oidc_provider, requested_path, expected_return_path
):
    client = create_replica().test_client()
    redirect = client.get(requested_path, headers=ACCEPT_HTML)
    client.get("/another-tab", headers=ACCEPT_HTML)
    assert {"state", "nonce", "code_challenge"} <= set(parse_qs(urlsplit(redirect.location).query))
    assert "t0ken" not in redirect.location
    assert redirect.headers["Referrer-Policy"] == "no-referrer"
    assert "Path=/sign-in/callback" in redirect.headers["Set-Cookie"]
    callback_url = oidc_provider.authorize(redirect.location, ANA_CLAIMS)
    assert client.get(callback_url).location == f"http://localhost{expected_return_path}"


def test_callback_works_once_and_only_in_the_browser_that_started_the_sign_in(create_replica, oidc_provider):
    app = create_replica()
    client = app.test_client()
    callback_url = oidc_provider.authorize(client.get("/", headers=ACCEPT_HTML).location, ANA_CLAIMS)
    assert app.test_client().get(callback_url).status_code == 400
    assert client.get(callback_url).status_code == 303
    assert client.get(callback_url).status_code == 400


@pytest.mark.parametrize("parameter", ["nonce", "code_challenge"])
def test_callback_for_a_different_authorization_request_is_rejected(create_replica, oidc_provider, parameter):
    client = create_replica().test_client()
    authorization_url = client.get("/", headers=ACCEPT_HTML).location
    altered_url = re.sub(f"{parameter}=[^&]*", f"{parameter}={'a' * 43}", authorization_url)
    assert client.get(oidc_provider.authorize(altered_url, ANA_CLAIMS)).status_code == 502
    assert client.get("/identity").status_code == 401


def test_requests_other_than_page_navigations_get_401_and_forms_keep_their_text(create_replica):
    client = create_replica().test_client()
    htmx_response = client.get("/", headers={**ACCEPT_HTML, "HX-Request": "true"})
    assert "You are not signed in" in select_texts(parse_html(htmx_response, 401), "#alert p")[0]
    assert client.get("/", headers={**ACCEPT_HTML, "Sec-Fetch-Dest": "iframe"}).status_code == 401
    assert "http://localhost/account" in client.get("/api/identity", headers=ACCEPT_HTML).json["error"]
    form_response = client.post("/x", data={"body": "A comment"}, headers=ACCEPT_HTML)
    assert select_texts(parse_html(form_response, 401), "textarea") == ["A comment"]


def test_visitor_id_follows_the_user_and_cannot_be_set_by_cookie(create_signed_in_client, ana_client, make_app):
    download_url = f"{upload_files(ana_client, NIGHTLY_FILES)}download"
    identity = ana_client.get("/identity").json
    assert identity["ensured_id"] == identity["visitor_id"]
    assert identity["name"] == "Ana"
    for client, expected_status in (
        (create_signed_in_client(ANA_CLAIMS | {"email": "new@example.com"}), 200),
        (create_signed_in_client(BO_CLAIMS), 403),
        (make_app().test_client(), 403),  # A replica without sign-in.
    ):
        client.set_cookie("daglens_browser", identity["visitor_id"])
        assert client.get(download_url).status_code == expected_status


def test_sign_out_ends_the_session_on_every_replica(create_replica, ana_client):
    replica_client = create_replica().test_client()
    replica_client.set_cookie("daglens_session", ana_client.get_cookie("daglens_session").value)
    assert replica_client.get("/identity").status_code == 200
    assert select_texts(parse_html(ana_client.post("/sign-out", follow_redirects=True)), "h1") == ["Signed out"]
    assert replica_client.get("/identity").status_code == 401


def test_api_accepts_tokens_but_not_sessions_and_neither_is_stored_in_plain_text(ana_client, tmp_path):
    token = create_token(ana_client)
    token_header = build_bearer_header(token)
    session_secret = ana_client.get_cookie("daglens_session").value
    api_client = ana_client.application.test_client()
    assert api_client.get("/api/identity", headers=token_header).json == ana_client.get("/identity").json
    assert ana_client.get("/api/identity").status_code == 401
    assert api_client.get("/api/identity", headers=build_bearer_header(session_secret)).status_code == 401
    assert api_client.post("/account", headers=token_header, data={"label": "x", "days": "7"}).status_code == 403
    stored_bytes = b"".join(path.read_bytes() for path in (tmp_path / "data").iterdir())
    assert session_secret.encode() not in stored_bytes
    assert token.encode() not in stored_bytes


def test_only_its_owner_can_revoke_a_token(create_signed_in_client, ana_client):
    token = create_token(ana_client)
    for client, expected_status in ((create_signed_in_client(BO_CLAIMS), 200), (ana_client, 401)):
        client.post("/account/revoke", data={"token": compute_fingerprint(token)})
        assert ana_client.get("/api/identity", headers=build_bearer_header(token)).status_code == expected_status


def test_users_at_one_ip_address_have_separate_rate_limits(create_replica, create_signed_in_client):
    app = create_replica(DAGLENS_RATE_LIMIT="4")
    clients = [create_signed_in_client(claims, app) for claims in (ANA_CLAIMS, BO_CLAIMS)]
    for client in clients:
        assert [client.get("/identity").status_code for _ in range(5)] == [200, 200, 200, 200, 429]


def test_sessions_and_tokens_expire(ana_client, monkeypatch):
    week_token = create_token(ana_client, days="7")
    month_token = create_token(ana_client, days="30")
    in_eight_days = time.time() + 8 * 86_400
    monkeypatch.setattr(time, "time", lambda: in_eight_days)
    assert ana_client.get("/identity").status_code == 401
    assert ana_client.get("/identity", headers=build_bearer_header(week_token)).status_code == 401
    assert ana_client.get("/identity", headers=build_bearer_header(month_token)).status_code == 200


def test_token_stops_working_when_its_user_is_no_longer_allowed(create_replica, create_signed_in_client, ana_client):
    token_header = build_bearer_header(create_token(ana_client))
    restricted_client = create_replica(DAGLENS_OIDC_ALLOWED_DOMAINS="example.net").test_client()
    assert restricted_client.get("/api/identity", headers=token_header).status_code == 401
    assert ana_client.get("/api/identity", headers=token_header).status_code == 200
    create_signed_in_client(ANA_CLAIMS | {"email": "ana@example.org"})
    assert ana_client.get("/api/identity", headers=token_header).status_code == 401


def test_unreachable_provider_gives_502(create_replica):
    client = create_replica(DAGLENS_OIDC_ISSUER=f"http://127.0.0.1:{harness.find_free_port()}").test_client()
    assert "it does not respond" in select_texts(parse_html(client.get("/", headers=ACCEPT_HTML), 502), ".lead")[0]


def test_wrong_issuer_url_fails_at_startup(create_replica, oidc_provider):
    with pytest.raises(SettingsError, match="DAGLENS_OIDC_ISSUER cannot be used: it responded with status 404"):
        create_replica(DAGLENS_OIDC_ISSUER=f"{oidc_provider.issuer}/typo")
