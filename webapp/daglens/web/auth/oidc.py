"""The OpenID Connect client: the authorization code flow, with PKCE and a nonce."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingIssuerError
from authlib.integrations.flask_client import FlaskIntegration, FlaskOAuth2App
from authlib.oidc.discovery import get_well_known_url

from daglens.resolver.text_format import escape_controls
from daglens.settings import OidcSettings
from daglens.store import UserProfile

from .claims import TENANT_PLACEHOLDER, Claims, build_profile, derive_issuer_template, match_issuer

_TIMEOUT_SECONDS = 5
_MAX_ERROR_LENGTH = 80
#: Replaces Authlib's comparison of `iss` with one fixed value. `match_issuer` checks it instead.
_ID_TOKEN_OPTIONS: dict[str, Any] = {"iss": {"essential": True, "values": None}}


class OidcError(Exception):
    """The provider rejected a request or sent an invalid response. The message contains no code, token or URL."""


class OidcUnreachableError(OidcError):
    """The provider does not respond, or responds with a server error."""


class SignInAttempt(NamedTuple):
    """The random values of one authorization request. The browser stores them until the callback."""

    state: str
    nonce: str
    code_verifier: str


class OidcClient:
    """A client of the provider in `settings`. Its methods raise `OidcError` if a request to the provider fails."""

    def __init__(self, settings: OidcSettings) -> None:
        self.settings = settings
        self._client = FlaskOAuth2App(
            FlaskIntegration("provider"),
            client_id=settings.client_id,
            client_secret=settings.client_secret,
            server_metadata_url=get_well_known_url(settings.issuer, external=True),
            issuer=derive_issuer_template(settings.issuer),
            client_kwargs={
                "scope": " ".join(dict.fromkeys(("openid", *settings.scopes))),
                "code_challenge_method": "S256",
                "default_timeout": _TIMEOUT_SECONDS,
            },
        )

    def load_metadata(self) -> None:
        """Fetch the provider's discovery document, unless it is already loaded, and check its issuer."""
        with _translate_errors():
            self._client.load_server_metadata()
        self._get_provider_issuer()

    def start_sign_in(self, callback_url: str, **parameters: str) -> tuple[str, SignInAttempt]:
        """Return the authorization URL, with `parameters` added, and the attempt that `complete_sign_in` needs."""
        with _translate_errors():
            authorization = self._client.create_authorization_url(callback_url, **parameters)
        attempt = SignInAttempt(authorization["state"], authorization["nonce"], authorization["code_verifier"])
        return authorization["url"], attempt

    def complete_sign_in(self, callback_url: str, code: str, attempt: SignInAttempt) -> UserProfile:
        """Exchange the authorization `code` for tokens, validate the ID token, and return the user's profile."""
        with _translate_errors():
            token = self._client.fetch_access_token(callback_url, code=code, code_verifier=attempt.code_verifier)
            id_claims = self._client.parse_id_token(token, attempt.nonce, _ID_TOKEN_OPTIONS)
            if not id_claims:
                raise OidcError("it sent no ID token")
            issuer = match_issuer(self._get_provider_issuer(), id_claims)
            if issuer is None:
                raise OidcError("its ID token is from another issuer")
            userinfo_claims = self._fetch_userinfo({**token, "userinfo": id_claims})
        return build_profile(self.settings, issuer, id_claims, userinfo_claims)

    def _get_provider_issuer(self) -> str:
        """Return the issuer in the loaded discovery document. Raise `OidcError` if it would admit any tenant.

        Anyone can create an Entra ID tenant, and choose the group and role names in its tokens.
        """
        issuer = str(self._client.server_metadata.get("issuer", self.settings.issuer))
        if TENANT_PLACEHOLDER in issuer and not self.settings.allowed_tenants:
            raise OidcError("it is multi-tenant, so DAGLENS_OIDC_ALLOWED_TENANTS must list the tenant ids")
        return issuer

    def _fetch_userinfo(self, token: Mapping[str, Any]) -> Claims:
        """Return the UserInfo claims, which some providers leave out of the ID token.

        Return none if the endpoint rejects the access token, as AD FS does with one issued for another resource.
        """
        if "userinfo_endpoint" not in self._client.server_metadata:
            return {}
        try:
            return dict(self._client.userinfo(token=token))
        except requests.HTTPError as error:
            if error.response.status_code not in (401, 403):
                raise
            return {}


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Raise `OidcError` for errors of Authlib and Requests, dropping their messages, which may contain secrets."""
    try:
        yield
    except MismatchingIssuerError:
        raise OidcError("its discovery document names another issuer") from None
    except AuthlibBaseError as error:
        raise OidcError(escape_controls(str(error.error))[:_MAX_ERROR_LENGTH]) from None
    except requests.exceptions.SSLError:
        raise OidcError("its certificate is not trusted") from None
    except requests.HTTPError as error:
        status = error.response.status_code
        error_type = OidcUnreachableError if status >= 500 else OidcError
        raise error_type(f"it responded with status {status}") from None
    except requests.JSONDecodeError:
        raise OidcError("its response is not JSON") from None
    except requests.RequestException:
        raise OidcUnreachableError("it does not respond") from None
