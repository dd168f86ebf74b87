"""A local OpenID Connect provider for tests: the certified oidc-provider package, on Node.js."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin

import requests

from tests import harness

_PROVIDER_DIRECTORY = Path(__file__).parent / "provider"

#: With `LocalOidcProvider.env`, Ana is allowed by her e-mail domain and Bo by his group.
ANA_CLAIMS = {"sub": "1", "name": "Ana", "email": "ana@example.com", "email_verified": True}
BO_CLAIMS = {"sub": "2", "name": "Bo", "email": "bo@example.org", "email_verified": True, "groups": ["data team"]}


class LocalOidcProvider:
    """A client of the provider at the URL `issuer`. `env` has the variables that configure DAG Lens to use it."""

    def __init__(self, issuer):
        self.issuer = issuer
        self.env = {
            "DAGLENS_OIDC_ISSUER": issuer,
            "DAGLENS_OIDC_CLIENT_ID": "daglens",
            "DAGLENS_OIDC_CLIENT_SECRET": "client-s3cret",
            "DAGLENS_OIDC_ALLOWED_DOMAINS": "example.com",
            "DAGLENS_OIDC_ALLOWED_GROUPS": "data team",
        }

    def get_request_log(self):
        """Return the URL and headers of every request that the provider has received, as one string."""
        return requests.get(f"{self.issuer}/heard").text

    def authorize(self, authorization_url, claims):
        """Log in at `authorization_url` with `claims`, and return the callback URL. `None` denies the request."""
        with requests.Session() as session:
            login_url = session.get(authorization_url).url
            response = session.post(login_url, {"claims": json.dumps(claims)}, allow_redirects=False)
            resume_url = urljoin(authorization_url, response.headers["Location"])
            return session.get(resume_url, allow_redirects=False).headers["Location"]

    def sign_in(self, client, claims, path="/"):
        """Sign in the Flask test client `client`, starting at `path`, and return the callback's response."""
        authorization_url = client.get(path, headers={"Accept": "text/html"}).location
        return client.get(self.authorize(authorization_url, claims))


def submit_login_form(page, claims):
    """Submit `claims` in the provider's login form, which the Playwright `page` shows."""
    page.locator("[name=claims]").fill(json.dumps(claims))
    page.get_by_role("button", name="Continue").click()


@contextmanager
def run_provider():
    """Install the provider's packages if needed, run it for the duration of the block, and yield its client."""
    harness.install_node_packages(_PROVIDER_DIRECTORY)
    command = ["node", "provider.js"]
    with subprocess.Popen(command, cwd=_PROVIDER_DIRECTORY, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield LocalOidcProvider(process.stdout.readline().strip())
        finally:
            process.terminate()
