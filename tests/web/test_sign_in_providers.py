"""The manual's Google, Entra ID and AD FS examples, against a local mock of each provider."""

import re
import shlex
from contextlib import ExitStack
from pathlib import Path

import pytest

from daglens.env_parser import SettingsError
from daglens.store import UserProfile
from daglens.web.app_services import EXTENSION_NAME
from tests.mock_provider import run_mock_provider
from tests.web.http_helpers import parse_html, select_texts

MANUAL = (Path(__file__).parents[2] / "docs/sign-in.md").read_text()
TENANT = "aaaabbbb-0000-cccc-1111-dddd2222eeee"
OTHER_TENANT = "99999999-0000-cccc-1111-dddd2222eeee"
ENTRA_ISSUER = "https://login.microsoftonline.com/{}/v2.0"
MULTI_TENANT_ENV = {"DAGLENS_OIDC_ISSUER": ENTRA_ISSUER.format("organizations")}
GOOGLE_CLAIMS = {"sub": "1", "name": "Ana", "email": "ana@example.com", "email_verified": True}
ENTRA_CLAIMS = {"sub": "1", "tid": TENANT, "email": "ana@example.com", "preferred_username": "ana@example.com"}
OVERAGE_CLAIMS = {"_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "https://example.com"}}}


def read_example(heading):
    """Return the variables in the first `sh` code block under `heading` in the manual."""
    script = re.search(rf"^### {heading}\n.*?```sh\n(.*?)```", MANUAL, re.S | re.M)[1]
    return dict(word.split("=", 1) for word in shlex.split(script) if word != "export")


@pytest.fixture
def start_example(make_app, monkeypatch):
    """A function that returns a client of an app with the example `heading` and `env`, and its mock provider."""
    with ExitStack() as stack:

        def start(heading, env=None, **provider_options):
            env = read_example(heading) | (env or {})
            provider = stack.enter_context(run_mock_provider(monkeypatch, env, **provider_options))
            return make_app(**env).test_client(), provider

        yield start


def assert_outcome(client, response, expected_denial):
    """Assert that `client` is signed in if `expected_denial` is None, and otherwise denied with that text."""
    assert client.get("/account").status_code == (401 if expected_denial else 200)
    if expected_denial:
        assert expected_denial in select_texts(parse_html(response, 403), ".lead")[0]


@pytest.mark.parametrize(
    ("claims", "expected_denial"),
    [
        ({"hd": "example.com"}, None),
        ({"hd": "example.com", "iss": "accounts.google.com"}, None),
        ({}, "personal Google account"),
        ({"iss": "accounts.google.com"}, "personal Google account"),
        ({"hd": "example.org"}, "not in a domain"),
        ({"hd": "example.com", "email_verified": False}, "no verified e-mail address"),
        ({"email": "ana@gmail.com"}, "not in a domain"),
    ],
)
def test_google_example_allows_only_the_hosted_domain(start_example, claims, expected_denial):
    client, provider = start_example("Google")
    assert_outcome(client, provider.sign_in(client, GOOGLE_CLAIMS | claims), expected_denial)


def test_google_session_from_before_the_hd_check_needs_a_new_sign_in(start_example):
    client, provider = start_example("Google")
    profile = UserProfile("1", provider.issuer, "Ana", "ana@example.com", groups=[])
    credentials = client.application.extensions[EXTENSION_NAME].store.credentials
    client.set_cookie("daglens_session", credentials.add_session(profile, 60))
    assert client.get("/account").status_code == 401


@pytest.mark.parametrize(
    ("env", "claims", "expected_denial"),
    [
        ({}, {}, None),
        ({}, OVERAGE_CLAIMS, None),
        ({}, {"idp": f"https://sts.windows.net/{TENANT}/"}, None),
        ({}, {"idp": f"https://sts.windows.net/{OTHER_TENANT}/"}, "is a guest"),
        ({}, {"idp": "live.com"}, "is a guest"),
        ({}, {"acct": 1}, "is a guest"),
        ({"DAGLENS_OIDC_ALLOWED_DOMAINS": "example.com"}, {"xms_edov": True}, None),
        ({"DAGLENS_OIDC_ALLOWED_DOMAINS": "example.com"}, {"xms_edov": False}, "xms_edov"),
        ({"DAGLENS_OIDC_ALLOWED_DOMAINS": "example.com", "DAGLENS_OIDC_ALLOWED_TENANTS": ""}, {}, "xms_edov"),
        ({"DAGLENS_OIDC_ALLOWED_GROUPS": "g1"}, {"groups": ["g1"]}, None),
        ({"DAGLENS_OIDC_ALLOWED_GROUPS": "g1"}, {"groups": ["g2"]}, "not in a domain or a group"),
        ({"DAGLENS_OIDC_ALLOWED_GROUPS": "g1"}, OVERAGE_CLAIMS, "groups assigned to the application"),
        ({"DAGLENS_OIDC_ALLOWED_GROUPS": "r", "DAGLENS_OIDC_GROUPS_CLAIM": "roles"}, {"roles": ["r"]}, None),
    ],
)
def test_entra_example_trusts_no_unverified_address(start_example, env, claims, expected_denial):
    client, provider = start_example("Entra ID", env)
    assert_outcome(client, provider.sign_in(client, ENTRA_CLAIMS | claims), expected_denial)


@pytest.mark.parametrize("env", [{}, {"DAGLENS_OIDC_ALLOWED_GROUPS": "g1"}, {"DAGLENS_OIDC_ALLOW_ALL": "1"}])
@pytest.mark.parametrize(("tenant", "expected_denial"), [(TENANT, None), (OTHER_TENANT, "not in a tenant")])
def test_multi_tenant_issuer_allows_only_listed_tenants(start_example, env, tenant, expected_denial):
    client, provider = start_example("Entra ID", MULTI_TENANT_ENV | env, issuer=ENTRA_ISSUER.format("{tenantid}"))
    claims = ENTRA_CLAIMS | {"tid": tenant, "iss": ENTRA_ISSUER.format(tenant), "groups": ["g1"]}
    assert_outcome(client, provider.sign_in(client, claims), expected_denial)


@pytest.mark.parametrize(("env", "issuer"), [({}, None), (MULTI_TENANT_ENV, ENTRA_ISSUER.format("{tenantid}"))])
def test_id_token_from_another_issuer_is_rejected(start_example, env, issuer):
    client, provider = start_example("Entra ID", env, issuer=issuer)
    assert provider.sign_in(client, ENTRA_CLAIMS | {"iss": ENTRA_ISSUER.format(OTHER_TENANT)}).status_code == 502
    assert client.get("/account").status_code == 401


@pytest.mark.parametrize(
    ("tenants", "expected_message"), [("", "it is multi-tenant"), ("example.com", "must list tenant ids")]
)
def test_multi_tenant_issuer_requires_tenant_ids(start_example, tenants, expected_message):
    env = MULTI_TENANT_ENV | {"DAGLENS_OIDC_ALLOWED_TENANTS": tenants, "DAGLENS_OIDC_ALLOWED_DOMAINS": "example.com"}
    with pytest.raises(SettingsError, match=expected_message):
        start_example("Entra ID", env, issuer=ENTRA_ISSUER.format("{tenantid}"))


@pytest.mark.parametrize(
    ("group", "expected_denial"),
    [("Data Engineers", None), (["Domain Users", "Data Engineers"], None), ("Domain Users", "ana@example.com")],
)
def test_adfs_example_signs_in_although_userinfo_returns_401(start_example, group, expected_denial):
    client, provider = start_example("AD FS", userinfo_status=401)
    response = provider.sign_in(client, {"sub": "1", "upn": "ana@example.com", "group": group})
    assert provider.scopes == ["openid", "allatclaims"]
    assert_outcome(client, response, expected_denial)


def test_userinfo_outage_fails_the_sign_in(start_example):
    client, provider = start_example("AD FS", userinfo_status=503)
    assert provider.sign_in(client, {"sub": "1", "group": "Data Engineers"}).status_code == 502
