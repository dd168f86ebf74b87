"""The server's settings, read from `DAGLENS_*` variables and validated at startup."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

from daglens.env_parser import EnvParser, SettingsError, get_hostname, is_loopback
from daglens.resolver.limits import Limit

STORED_BYTES_LIMIT = Limit(10_000_000_000, "bytes stored on this server")
REQUEST_RATE_LIMIT = Limit(12_000, "requests a minute from one user or IP address")

#: Rejects a second `@`: the rest of the password would be parsed as the host, which error messages include.
_POSTGRES_URL_PATTERN = re.compile(
    r"postgres(ql)?(\+psycopg)?://([^@/:]*(:[^@]*)?@)?([\w.-]*|\[[\w:]+\])(:\d+)?([/?][^@]*)?"
)
_TENANT_ID_PATTERN = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_REQUIRED_OIDC_VARIABLES = ("DAGLENS_OIDC_ISSUER", "DAGLENS_OIDC_CLIENT_ID", "DAGLENS_OIDC_CLIENT_SECRET")


@dataclass(frozen=True)
class OidcSettings:
    """An OpenID Connect provider, and which of its users may sign in."""

    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    allowed_domains: tuple[str, ...] = ()
    allowed_groups: tuple[str, ...] = ()
    allowed_tenants: tuple[str, ...] = ()
    allows_all: bool = False
    groups_claim: str = "groups"
    scopes: tuple[str, ...] = ("profile", "email")
    session_hours: int = 24
    has_public_embeds: bool = False


@dataclass(frozen=True)
class Settings:
    """The server's configuration.

    An empty `database_url` selects SQLite in `data_dir`. `rate_limit` is in requests per minute, and 0 disables it.
    `oidc` is None without sign-in. `warnings` has one message for each ignored variable.
    """

    data_dir: Path
    retention_days: int = 7
    allowed_hosts: tuple[str, ...] = ()
    allow_anonymous: bool = False
    database_url: str = field(default="", repr=False)
    max_stored_bytes: int = STORED_BYTES_LIMIT.maximum
    public_url: str = ""
    proxy_count: int = 0
    rate_limit: int = 0
    oidc: OidcSettings | None = None
    warnings: tuple[str, ...] = ()

    @classmethod
    def from_environ(cls, environ: Mapping[str, str], host: str = "127.0.0.1") -> "Settings":
        """Return the settings in `environ` for a server that listens on `host`.

        Raise `SettingsError` if a variable is invalid, or if other machines can reach the server and neither sign-in
        nor anonymous access is configured.
        """
        parser = EnvParser(environ)
        public_url = parser.get_url("DAGLENS_PUBLIC_URL").rstrip("/")
        allowed_hosts = parser.get_hostnames("DAGLENS_ALLOWED_HOSTS")
        proxy_count = parser.get_int("DAGLENS_PROXIES", 0, minimum=0, maximum=10)
        public_endpoint = _describe_public_endpoint(host, allowed_hosts, public_url, proxy_count)
        default_rate_limit = REQUEST_RATE_LIMIT.maximum if public_endpoint else 0
        data_dir = parser.get_string("DAGLENS_DATA_DIR") or user_data_path("daglens", appauthor=False)
        settings = cls(
            data_dir=Path(data_dir).expanduser(),
            retention_days=parser.get_int("DAGLENS_KEEP_DAYS", cls.retention_days, minimum=1, maximum=3650),
            allowed_hosts=allowed_hosts,
            allow_anonymous=parser.get_bool("DAGLENS_ALLOW_ANONYMOUS"),
            database_url=_read_database_url(parser),
            max_stored_bytes=parser.get_byte_size("DAGLENS_MAX_STORED_BYTES", cls.max_stored_bytes),
            public_url=public_url,
            proxy_count=proxy_count,
            rate_limit=parser.get_int("DAGLENS_RATE_LIMIT", default_rate_limit, minimum=0, maximum=10_000_000),
            oidc=_read_oidc_settings(parser),
            warnings=parser.check_unknown_variables(),  # Must run after every variable has been read.
        )
        settings._check_access_policy(public_endpoint)
        return settings

    def _check_access_policy(self, public_endpoint: str | None) -> None:
        """Raise `SettingsError` if sign-in and anonymous access are both on, or both off with a `public_endpoint`."""
        if self.oidc and self.allow_anonymous:
            raise SettingsError("Anonymous access cannot be combined with sign-in. Unset DAGLENS_ALLOW_ANONYMOUS.")
        if public_endpoint and not (self.oidc or self.allow_anonymous):
            raise SettingsError(
                f"Anyone who can reach {public_endpoint} could upload files. Set up sign-in with DAGLENS_OIDC_ISSUER, "
                "or to allow that, set DAGLENS_ALLOW_ANONYMOUS=1."
            )


def _describe_public_endpoint(
    listen_host: str, allowed_hosts: tuple[str, ...], public_url: str, proxy_count: int
) -> str | None:
    """Name the host or proxy through which other machines reach the server, or return None if they cannot.

    A proxy exposes the server even if it listens on loopback.
    """
    hosts = [listen_host, *allowed_hosts]
    if public_url:
        hosts.append(get_hostname(public_url))
    for host in hosts:
        if not is_loopback(host):
            return host or "this machine"
    return "the proxy" if proxy_count else None


def _read_database_url(parser: EnvParser) -> str:
    """Return the validated PostgreSQL URL, or "" for SQLite."""
    url = parser.get_string("DAGLENS_DATABASE_URL")
    if url and not _POSTGRES_URL_PATTERN.fullmatch(url):
        raise SettingsError(
            "DAGLENS_DATABASE_URL must look like postgresql://user:password@host:5432/database, with any `@` "
            "in the password written as %40. Leave it unset for SQLite."
        )
    return url


def _read_oidc_settings(parser: EnvParser) -> OidcSettings | None:
    """Return the validated sign-in settings, or None if every `DAGLENS_OIDC_*` variable has its default."""
    oidc = OidcSettings(
        issuer=parser.get_url("DAGLENS_OIDC_ISSUER"),
        client_id=parser.get_string("DAGLENS_OIDC_CLIENT_ID"),
        client_secret=parser.get_string("DAGLENS_OIDC_CLIENT_SECRET"),
        allowed_domains=parser.get_hostnames("DAGLENS_OIDC_ALLOWED_DOMAINS"),
        allowed_groups=parser.get_comma_list("DAGLENS_OIDC_ALLOWED_GROUPS"),
        allowed_tenants=tuple(map(str.lower, parser.get_word_list("DAGLENS_OIDC_ALLOWED_TENANTS"))),
        allows_all=parser.get_bool("DAGLENS_OIDC_ALLOW_ALL"),
        groups_claim=parser.get_string("DAGLENS_OIDC_GROUPS_CLAIM") or OidcSettings.groups_claim,
        scopes=parser.get_word_list("DAGLENS_OIDC_SCOPES") or OidcSettings.scopes,
        session_hours=parser.get_int("DAGLENS_OIDC_SESSION_HOURS", OidcSettings.session_hours, minimum=1, maximum=720),
        has_public_embeds=parser.get_bool("DAGLENS_OIDC_PUBLIC_EMBEDS"),
    )
    if oidc == OidcSettings(issuer="", client_id="", client_secret=""):
        return None
    parser.check_unknown_variables()  # Report a misspelled variable first: it explains a missing one.
    _check_oidc_settings(oidc, parser)
    return oidc


def _check_oidc_settings(oidc: OidcSettings, parser: EnvParser) -> None:
    """Raise `SettingsError` unless `oidc` is complete, has a secure issuer and says in one way who may sign in."""
    for name in _REQUIRED_OIDC_VARIABLES:
        if not parser.get_string(name):
            raise SettingsError(f"Sign-in also requires {name}.")
    if oidc.issuer.startswith("http:") and not is_loopback(get_hostname(oidc.issuer)):
        raise SettingsError("DAGLENS_OIDC_ISSUER must start with https://, unless the provider is on loopback.")
    has_allowlist = bool(oidc.allowed_domains or oidc.allowed_groups)
    if not all(map(_TENANT_ID_PATTERN.fullmatch, oidc.allowed_tenants)):
        raise SettingsError("DAGLENS_OIDC_ALLOWED_TENANTS must list tenant ids, which are GUIDs, and not domain names.")
    has_only_tenants = bool(oidc.allowed_tenants) and not oidc.allows_all
    if oidc.allows_all == has_allowlist and not has_only_tenants:
        raise SettingsError(
            "Specify who may sign in: either with DAGLENS_OIDC_ALLOWED_DOMAINS and DAGLENS_OIDC_ALLOWED_GROUPS, "
            "or with DAGLENS_OIDC_ALLOW_ALL=1 for every user of the provider."
        )
