"""A minimal OpenID Connect provider on loopback, which stands in for a provider at any issuer URL."""

import time
from contextlib import contextmanager
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

from flask import Flask, abort, request
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey
from requests.adapters import HTTPAdapter
from werkzeug.serving import make_server

_SIGNING_KEY = RSAKey.generate_key(2048, {"kid": "1"})


class MockProvider:
    """The provider for the `DAGLENS_OIDC_*` variables in `env`. `issuer` overrides its discovery document's issuer."""

    def __init__(self, env, issuer=None, userinfo_status=200):
        self._base_url = env["DAGLENS_OIDC_ISSUER"]
        self._client_id, self._client_secret = env["DAGLENS_OIDC_CLIENT_ID"], env["DAGLENS_OIDC_CLIENT_SECRET"]
        self._userinfo_status = userinfo_status
        self._id_claims = {}
        self.issuer = issuer or self._base_url
        self.scopes = []
        self.app = Flask(__name__)
        base_path = urlsplit(self._base_url).path
        self.app.get(f"{base_path}/.well-known/openid-configuration")(self._get_metadata)
        self.app.get(f"{base_path}/keys")(self._get_keys)
        self.app.post(f"{base_path}/token")(self._issue_tokens)
        self.app.get(f"{base_path}/userinfo")(self._get_userinfo)

    def sign_in(self, client, claims):
        """Sign in the Flask test client `client` with `claims` in the ID token, and return the callback's response."""
        parameters = dict(parse_qsl(urlsplit(client.get("/", headers={"Accept": "text/html"}).location).query))
        self.scopes = parameters["scope"].split()
        now = int(time.time())
        protocol_claims = {"iss": self.issuer, "aud": self._client_id, "iat": now, "exp": now + 60}
        self._id_claims = {**protocol_claims, "nonce": parameters["nonce"], **claims}
        return client.get(parameters["redirect_uri"], query_string={"code": "code", "state": parameters["state"]})

    def _get_metadata(self):
        return {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self._base_url}/authorize",
            "token_endpoint": f"{self._base_url}/token",
            "userinfo_endpoint": f"{self._base_url}/userinfo",
            "jwks_uri": f"{self._base_url}/keys",
            "id_token_signing_alg_values_supported": ["RS256"],
        }

    def _get_keys(self):
        return KeySet([_SIGNING_KEY]).as_dict(private=False)

    def _issue_tokens(self):
        if (request.authorization.username, request.authorization.password) != (self._client_id, self._client_secret):
            abort(401)
        id_token = jwt.encode({"alg": "RS256", "kid": "1"}, self._id_claims, _SIGNING_KEY)
        return {"access_token": "access", "token_type": "Bearer", "id_token": id_token}

    def _get_userinfo(self):
        claims = {name: self._id_claims[name] for name in ("sub", "name", "email") if name in self._id_claims}
        return claims, self._userinfo_status


@contextmanager
def run_mock_provider(monkeypatch, env, **options):
    """Serve and yield a `MockProvider`. Every request through Requests goes to it, so no other host is contacted."""
    provider = MockProvider(env, **options)
    server = make_server("127.0.0.1", 0, provider.app)
    send_request = HTTPAdapter.send

    def send_to_mock(adapter, prepared_request, **send_options):
        prepared_request.url = f"http://127.0.0.1:{server.port}{prepared_request.path_url}"
        return send_request(adapter, prepared_request, **send_options | {"proxies": {}})

    monkeypatch.setattr(HTTPAdapter, "send", send_to_mock)
    Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
    try:
        yield provider
    finally:
        server.shutdown()
        server.server_close()
