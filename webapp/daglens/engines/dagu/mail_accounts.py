"""Validates `mail_accounts`, the mailboxes that `mail` steps read and send from."""

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import (
    accept_any,
    compose_validators,
    report_bad_value,
    report_missing_key,
    require_map_of,
    validate_boolean,
    validate_text,
)
from daglens.resolver.values import Value

from .credentials import validate_optional_connection
from .validators import (
    assign_validator,
    build_block_validator,
    coerce_scalar_to_text,
    filter_non_empty,
    require_keyword,
    validate_any_map,
)

_ADDRESS_PATTERN = compile_lazy_pattern(r'[^\s@<>(),;:"]++@[^\s@<>(),;:"]++')
_CREDENTIAL_KEYS = ("password", "oauth", "connection")


def _validate_security(security: Value, collector: ProblemCollector) -> Value:
    return (
        security
        if "$" in security.text
        else require_keyword("tls", "starttls", blank_default="tls")(security, collector)
    )


_validate_server = build_block_validator(
    {
        "host": validate_text,
        "port": coerce_scalar_to_text,
        "security": _validate_security,
        "skip_tls_verify": validate_boolean,
        "tls_cert_sha256": accept_any,
    },
    case_sensitive=True,
)
_validate_account_fields = build_block_validator(
    {
        "provider": require_keyword("imap", "google", "microsoft", blank_default="imap"),
        **assign_validator("username password", validate_text),
        "oauth": validate_any_map,
        "connection": validate_optional_connection,
        **assign_validator("imap smtp", _validate_server),
    },
    case_sensitive=True,
)


def _check_account(account: Value, collector: ProblemCollector) -> Value:
    """Require exactly one credential, and a server unless the provider supplies one."""
    fields = filter_non_empty(account.fields)
    if sum(key in fields for key in _CREDENTIAL_KEYS) != 1:
        hint = "An account in the base file does not supply it."
        report_bad_value(account, collector, "needs exactly one of `password`, `oauth` and `connection`", hint)
    if account.get("provider").text in ("", "imap") and not account.get("imap", "host").data:
        report_missing_key("imap.host", account, collector, hint="Add it, or set `provider: google` or `microsoft`.")
    return account


def _normalize_addresses(accounts: Value, collector: ProblemCollector) -> Value:
    """Return `accounts` keyed by trimmed, lowercase addresses. Report a key that is not an address."""
    for address, account in accounts.fields.items():
        if not _ADDRESS_PATTERN.fullmatch(address.strip()):
            report_bad_value(account, collector, "must be an email address", "Write it as `ops@example.com`.")
    return accounts.with_data({address.strip().lower(): account for address, account in accounts.fields.items()})


validate_mail_accounts = compose_validators(
    require_map_of(compose_validators(_validate_account_fields, _check_account)), _normalize_addresses
)
