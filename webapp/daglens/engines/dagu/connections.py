"""Validators for `container` and `ssh`, the settings that select where a step runs."""

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.validators import (
    Validator,
    compose_validators,
    report_bad_value,
    report_missing_key,
    require_one_of,
    validate_boolean,
    validate_text,
)
from daglens.resolver.values import Value

from . import validators
from .credentials import build_credential_validator
from .env import build_env_name_validator, build_env_validator
from .profiles import Profile
from .validators import (
    assign_validator,
    build_versioned_block_validator,
    check_exclusive_keys,
    dispatch_by_type,
    fill_defaults,
    normalize_lowercase_text,
    require_item_or_list,
    validate_any_map,
    validate_trimmed_text,
)

SSH_CREDENTIAL_KEYS = ("key", "password", "passphrase")

#: The `container` keys that apply to starting a container, and so conflict with `exec`.
_IMAGE_ONLY_KEYS = """image name pull_policy volumes platform ports network keep_container startup command wait_for
log_pattern restart_policy healthcheck""".split()
_BOOLEAN_STRINGS = {"1": True, "t": True, "true": True, "0": False, "f": False, "false": False, "": False}
_PULL_POLICY_ALIASES = {"true": "always", "false": "never", "": "missing"}


def _coerce_to_string(value: Value, collector: ProblemCollector) -> Value:
    """Convert a scalar to a string. In a `container` block, a boolean becomes "1" or "0"."""
    if isinstance(value.data, bool):
        return value.with_data("1" if value.data else "0")
    return validators.coerce_scalar_to_text(value, collector)


def _coerce_to_boolean(value: Value, collector: ProblemCollector) -> Value:
    """Convert a number, or one of `_BOOLEAN_STRINGS` in any case, to a boolean."""
    if type(value.data) in (int, float):
        return value.with_data(bool(value.data))
    if isinstance(value.data, str) and value.text.lower() in _BOOLEAN_STRINGS:
        return value.with_data(_BOOLEAN_STRINGS[value.text.lower()])
    return validate_boolean(value, collector)


def _normalize_pull_policy(value: Value, collector: ProblemCollector) -> Value:
    text = validators.as_text(value).text
    return value.with_data(_PULL_POLICY_ALIASES.get(text, text))


def _expand_container_name(value: Value, collector: ProblemCollector) -> Value:
    """Expand the shorthand `container: NAME` to `{exec: NAME}`."""
    if not value.text.strip():
        return report_bad_value(value, collector, "must not be blank", "Name a running container, or remove the key.")
    return value.with_data({"exec": value.derive_child(value.data).strip_text()})


def _validate_image_or_exec(container: Value, collector: ProblemCollector) -> Value:
    """Require either `exec` without the image-only keys, or `image`, for which `pull_policy` gets its default."""
    non_empty_fields = {key: field for key, field in container.fields.items() if field.data}
    if "exec" in non_empty_fields:
        hint = "With `exec`, the container is already running."
        check_exclusive_keys(non_empty_fields, "exec", _IMAGE_ONLY_KEYS, collector, hint)
        return container
    if "image" not in non_empty_fields:
        hint = "Add `image` or `exec`. A block in the base file does not supply it."
        report_missing_key("image", container, collector, hint=hint)
    return fill_defaults(pull_policy="missing")(container, collector)


def build_container_validator(profile: Profile) -> Validator:
    """Return the validator for `container`, which normalizes a container name or a block to a map."""
    field_validators = {
        **assign_validator("image user working_dir platform network log_pattern", _coerce_to_string),
        **assign_validator("exec name restart_policy", compose_validators(_coerce_to_string, validate_trimmed_text)),
        **assign_validator("startup wait_for", compose_validators(_coerce_to_string, normalize_lowercase_text)),
        **assign_validator("volumes ports command shell env_file", require_item_or_list(_coerce_to_string)),
        "pull_policy": compose_validators(_normalize_pull_policy, require_one_of(sorted(profile.pull_policies))),
        "keep_container": _coerce_to_boolean,
        "healthcheck": validate_any_map,
        "env": compose_validators(build_env_validator(profile), build_env_name_validator(profile)),
    }
    return dispatch_by_type(
        "a container name or a map",
        str=_expand_container_name,
        dict=compose_validators(
            build_versioned_block_validator(profile, "container", field_validators), _validate_image_or_exec
        ),
    )


def _split_ssh_shell(ssh: Value, collector: ProblemCollector) -> Value:
    """Split the block's `shell` into the program and `shell_args`."""
    fields = dict(ssh.fields)
    validators.split_shell_args(fields)
    return ssh.with_data(fields)


def _flatten_ssh_credentials(login: Value, collector: ProblemCollector) -> Value:
    """Replace `NAME: {secret: REF}` with `NAME_secret: REF`, and `key: {file: PATH}` with `key: PATH`."""
    fields = {}
    for key, value in login.fields.items():
        if key in SSH_CREDENTIAL_KEYS and value.fields:
            [(source_key, source)] = value.fields.items()
            fields[f"{key}_secret" if source_key == "secret" else key] = source._replace(overrides=value.overrides)
        else:
            fields[key] = value
    return login.with_data(fields)


_validate_ssh_port = dispatch_by_type(
    "a number or a string",
    str=validators.as_text,
    int=validators.as_text,
    float=compose_validators(validators.validate_integer, validators.as_text),
)
_validate_unsplit_shell = dispatch_by_type(
    "a string or a list", str=validate_trimmed_text, list=validators.validate_shell
)


def build_ssh_validator(profile: Profile) -> Validator:
    """Return the validator for the root `ssh`."""

    def build_login_validator(**extra_validators: Validator) -> Validator:
        field_validators = {
            **assign_validator("user host", validate_text),
            "key": build_credential_validator(profile, allows_file=True),
            **assign_validator("password passphrase", build_credential_validator(profile)),
            "port": _validate_ssh_port,
            **extra_validators,
        }
        validate_fields = build_versioned_block_validator(profile, "ssh", field_validators)
        return compose_validators(validate_fields, _flatten_ssh_credentials, fill_defaults(port="22"))

    validate_login = build_login_validator(
        **assign_validator("known_host_file timeout", validate_text),
        strict_host_key=validate_boolean,
        shell=validators.validate_shell if profile.splits_ssh_shell else _validate_unsplit_shell,
        bastion=build_login_validator(),
    )
    return compose_validators(validate_login, fill_defaults(strict_host_key=True), _split_ssh_shell)
