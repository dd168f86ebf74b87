"""Validators for the ways in which a workflow names credentials: connections, secret references and secrets."""

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.validators import (
    Validator,
    accept_any,
    compose_validators,
    report_bad_value,
    report_missing_key,
    require_list_of,
    require_pattern,
    require_predicate,
    validate_text,
)
from daglens.resolver.values import Value

from .env import ENV_NAME_PATTERN
from .profiles import Profile
from .validators import (
    assign_validator,
    build_block_validator,
    build_versioned_block_validator,
    check_exclusive_keys,
    coerce_scalar_to_text,
    dispatch_by_type,
    filter_non_empty,
    require_unique_names,
    validate_any_map,
    validate_trimmed_text,
)

_IDENTITY_SECRET_PROVIDERS = ("aws", "gcp", "azure", "vault")

validate_connection_name = require_pattern(
    r"[a-z0-9][a-z0-9-]{0,62}",
    "must be the name of a connection",
    "Write at most 63 lowercase letters, digits and `-`, without a variable.",
)
#: For a `connection` key, where the empty string means none.
validate_optional_connection = compose_validators(
    validate_trimmed_text,
    lambda value, collector: validate_connection_name(value, collector) if value.text else value,
)
_validate_secret_path = require_pattern(
    r"[a-z0-9][a-z0-9-]*+(?>/[a-z0-9][a-z0-9-]*+)*+",
    "must be the path of a secret",
    "Write lowercase letters, digits and `-`, with `/` between the parts.",
)


def build_credential_validator(profile: Profile, *, allows_file: bool = False) -> Validator:
    """Return the validator for a string, or `{secret: REF}` if `profile` has it. `allows_file` adds `{file: PATH}`."""
    if not profile.has_secret_references:
        return validate_text
    source_validators = {"secret": _validate_secret_path, **({"file": validate_text} if allows_file else {})}
    validate_source = compose_validators(
        build_block_validator(source_validators, case_sensitive=True),
        require_predicate(lambda source: len(source.fields) == 1, "must have exactly one key"),
    )
    return dispatch_by_type("a string or `{secret: REF}`", str=accept_any, dict=validate_source)


def build_registry_auths_validator(profile: Profile) -> Validator:
    """Return the validator for `registry_auths`, which checks only the credentials of its entries."""
    validate_credential = build_credential_validator(profile)

    def validate_registry_auths(auths: Value, collector: ProblemCollector) -> Value:
        for entry in auths.fields.values():
            for key in ("password", "auth"):
                if entry.get(key).data is not None:
                    validate_credential(entry.get(key), collector)
        return auths

    return validate_registry_auths if profile.has_secret_references else accept_any


def _check_smtp_connection(smtp: Value, collector: ProblemCollector) -> Value:
    """Require `host` and `username` beside `connection`, and no other credential."""
    fields = filter_non_empty(smtp.fields)
    if "connection" in fields:
        check_exclusive_keys(fields, "connection", ["password", "oauth"], collector)
        for key in ("host", "username"):
            if key not in fields:
                report_missing_key(key, smtp, collector, "`smtp` with `connection`")
    return smtp


def build_smtp_validator(profile: Profile) -> Validator:
    """Return the validator for `smtp`."""
    field_validators = {
        **assign_validator("host username password", validate_text),
        "port": coerce_scalar_to_text,
        "oauth": validate_any_map,
        "connection": validate_optional_connection,
    }
    validate_fields = build_versioned_block_validator(profile, "smtp", field_validators)
    return compose_validators(validate_fields, _check_smtp_connection)


def build_secrets_validator(profile: Profile) -> Validator:
    """Return the validator for the root `secrets`. Each needs a unique `name`, and `ref` or `provider` and `key`."""

    def validate_secret(secret: Value, collector: ProblemCollector) -> Value:
        fields = filter_non_empty(secret.fields)
        check_exclusive_keys(fields, "ref", ["provider", "key"], collector)
        for key in ["name"] if "ref" in fields else ["name", "provider", "key"]:
            if key not in fields:
                report_missing_key(key, secret, collector, "A secret")
        if profile.checks_names and "name" in fields:
            _check_secret_name(fields["name"], profile, collector)
        if profile.has_secret_references:
            _check_secret_connections(secret, collector)
        return secret

    field_validators = {**assign_validator("name provider key ref", validate_text), "options": validate_any_map}
    validate_structure = build_versioned_block_validator(profile, "secrets", field_validators)
    return compose_validators(
        require_list_of(compose_validators(validate_structure, validate_secret)), require_unique_names("secrets")
    )


def _check_secret_name(name: Value, profile: Profile, collector: ProblemCollector) -> None:
    if not ENV_NAME_PATTERN.fullmatch(name.text) or name.text.startswith("DAGU_"):
        report_bad_value(name, collector, "must be the name of an environment variable, not starting with `DAGU_`")
    elif name.text in profile.reserved_secret_names:
        report_bad_value(name, collector, "is a variable that Dagu sets for each run", "Choose another name.")


def _check_secret_connections(secret: Value, collector: ProblemCollector) -> None:
    """Check the connection that `secret` is read from, or with."""
    provider = secret.get("provider").text
    if provider == "connection" and secret.get("key").data:
        validate_connection_name(secret.get("key"), collector)
    identity = secret.get("options", "identity")
    if identity.data and provider in _IDENTITY_SECRET_PROVIDERS:
        validate_connection_name(identity, collector)
    elif identity.data:
        report_bad_value(identity, collector, "works only with the providers `aws`, `gcp`, `azure` and `vault`")
