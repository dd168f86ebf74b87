"""Parsing and validation of the `DAGLENS_*` variables."""

import pytest

from daglens.env_parser import SettingsError
from daglens.settings import Settings

OIDC_CLIENT = {"OIDC_ISSUER": "https://id.example.com", "OIDC_CLIENT_ID": "id", "OIDC_CLIENT_SECRET": "hunter2"}
VALID_OIDC = {**OIDC_CLIENT, "OIDC_ALLOWED_DOMAINS": "example.com"}


def parse_settings(env, host="127.0.0.1"):
    """Return the settings for `env`, whose keys omit the `DAGLENS_` prefix."""
    return Settings.from_environ({f"DAGLENS_{name}": value for name, value in env.items()}, host)


@pytest.mark.parametrize(
    ("env", "expected_message"),
    [
        ({"DATABSE_URL": "hunter2"}, "DAGLENS_DATABSE_URL is not a setting. Did you mean DAGLENS_DATABASE_URL?"),
        ({"keep_days": "1"}, "Did you mean DAGLENS_KEEP_DAYS?"),
        ({**OIDC_CLIENT, "OIDC_ALLOWED_DOMAIN": "example.com"}, "Did you mean DAGLENS_OIDC_ALLOWED_DOMAINS?"),
        ({"DATABASE_URL": "mysql://me:hunter2@db/x"}, "DAGLENS_DATABASE_URL must look like"),
        ({"DATABASE_URL": "postgres://me:a@hunter2@db/x"}, "written as %40"),
        ({"KEEP_DAYS": "0"}, "DAGLENS_KEEP_DAYS must be an integer from 1 to 3650."),
        ({"MAX_STORED_BYTES": "lots"}, "DAGLENS_MAX_STORED_BYTES must be a size"),
        ({"ALLOW_ANONYMOUS": "never"}, "DAGLENS_ALLOW_ANONYMOUS must be 1 or 0."),
        ({"ALLOWED_HOSTS": "example.com:8000"}, "DAGLENS_ALLOWED_HOSTS must list host names"),
        ({"PUBLIC_URL": "example.com/lens"}, "DAGLENS_PUBLIC_URL must be a URL"),
        ({"PUBLIC_URL": "https://me:hunter2@example.com"}, "DAGLENS_PUBLIC_URL must be a URL"),
        ({"PUBLIC_URL": "https://example.com/a/../b"}, "DAGLENS_PUBLIC_URL must be a URL"),
        ({"PUBLIC_URL": "https://example.com"}, "Anyone who can reach example.com could upload"),
        ({"ALLOWED_HOSTS": "localhost, lens"}, "Anyone who can reach lens could upload"),
        ({"PROXIES": "1", "ALLOW_ANONYMOUS": "off"}, "Anyone who can reach the proxy could upload"),
        ({"OIDC_ALLOWED_GROUPS": "a"}, "Sign-in also requires DAGLENS_OIDC_ISSUER."),
        (OIDC_CLIENT, "Specify who may sign in"),
        ({**VALID_OIDC, "OIDC_ALLOW_ALL": "1"}, "Specify who may sign in"),
        ({**VALID_OIDC, "OIDC_ISSUER": "http://id.example.com"}, "must start with https://"),
        ({**VALID_OIDC, "ALLOW_ANONYMOUS": "1"}, "Unset DAGLENS_ALLOW_ANONYMOUS."),
    ],
)
def test_error_names_the_variable_and_omits_secrets(env, expected_message):
    with pytest.raises(SettingsError) as error_info:
        parse_settings(env)
    assert expected_message in str(error_info.value)
    assert "hunter2" not in str(error_info.value)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1"])
def test_non_loopback_host_requires_an_access_policy_and_enables_the_rate_limit(host):
    with pytest.raises(SettingsError, match="Anyone who can reach"):
        parse_settings({}, host)
    assert parse_settings(VALID_OIDC, host).rate_limit == 12_000
    assert parse_settings({"ALLOW_ANONYMOUS": "1"}, host).rate_limit == 12_000


def test_values_are_normalized_and_repr_omits_secrets():
    settings = parse_settings(
        {
            **VALID_OIDC,
            "PUBLIC_URL": "HTTPS://Example.com:443/Lens/",
            "MAX_STORED_BYTES": "5 GB",
            "KEEP_DAYS": "",
            "DATABASE_URL": "postgres://me:hunter2/+@[::1]:5432/x?sslmode=require",
        }
    )
    assert settings.public_url == "https://example.com/Lens"
    assert settings.max_stored_bytes == 5_000_000_000
    assert "hunter2" not in repr(settings)


def test_loopback_needs_no_settings_and_unknown_variables_only_warn():
    settings = parse_settings({"TOKEN": "x", "SERVER": "x", "REVIEW": "x", "SERVICE_HOST": "x"})
    assert settings.rate_limit == 0
    assert settings.warnings == ("DAGLENS_SERVICE_HOST is not a setting, so it is ignored.",)
