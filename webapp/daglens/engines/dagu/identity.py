"""Validates `identity`, which gives steps short-lived cloud credentials."""

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.validators import (
    Validator,
    compose_validators,
    require_list_of,
    require_one_of,
    require_predicate,
    validate_non_blank,
    validate_non_empty,
    validate_text,
)
from daglens.resolver.values import Value

from .credentials import validate_connection_name
from .validators import (
    REFERENCE_PATTERN,
    as_list,
    assign_validator,
    build_block_validator,
    check_unique_names,
    dispatch_by_type,
)

_EXPECTED_FORMS = "a connection name, a map from provider to settings, or a list of these"

_reject_reference = require_predicate(
    lambda value: not REFERENCE_PATTERN.search(value.text), "must be literal, without a variable"
)
_validate_required_setting = compose_validators(validate_non_blank, _reject_reference)


def _build_provider_validator(required_keys: str, optional_keys: str = "", *, has_shorthand: bool = False) -> Validator:
    """Return the validator for one provider's settings. With `has_shorthand`, a string is its required setting."""
    validate_settings = build_block_validator(
        {
            **assign_validator(f"audience {optional_keys}", compose_validators(validate_text, _reject_reference)),
            **assign_validator(required_keys, _validate_required_setting),
            "scope": require_one_of(["dag", "namespace", "server"]),
        },
        required=required_keys.split(),
        case_sensitive=True,
    )
    if not has_shorthand:
        return validate_settings
    return dispatch_by_type("a string or a map", str=_validate_required_setting, dict=validate_settings)


_PROVIDER_VALIDATORS = {
    "aws": _build_provider_validator("role_arn", "region", has_shorthand=True),
    "gcp": _build_provider_validator("pool_provider", "service_account project", has_shorthand=True),
    "azure": _build_provider_validator("tenant_id client_id", "authority_host"),
    "vault": _build_provider_validator("address role audience", "mount vault_namespace ca_cert"),
    "oidc": _build_provider_validator("audience", has_shorthand=True),
}
_validate_providers = compose_validators(
    build_block_validator(_PROVIDER_VALIDATORS, case_sensitive=True), validate_non_empty
)
_validate_entry = dispatch_by_type(_EXPECTED_FORMS, str=validate_connection_name, dict=_validate_providers)


def _check_unique_entries(identity: Value, collector: ProblemCollector) -> Value:
    """Report a provider or a connection that the list `identity` has twice."""
    entries = as_list(identity).items
    providers = [value.with_data(name) for entry in entries for name, value in entry.fields.items()]
    check_unique_names("providers", providers, collector)
    check_unique_names("connections", entries, collector)
    return identity


validate_root_identity = dispatch_by_type(
    _EXPECTED_FORMS,
    str=_validate_entry,
    dict=_validate_entry,
    list=compose_validators(validate_non_empty, require_list_of(_validate_entry), _check_unique_entries),
)


def validate_step_identity(identity: Value, collector: ProblemCollector) -> Value:
    """Accept the forms of the root `identity`, and `false`, which opts out of it."""
    return identity if identity.data is False else validate_root_identity(identity, collector)
