"""Validates and normalizes the root settings of one document, before the base file is merged."""

import math
import posixpath
import re
from functools import cache, partial
from typing import NamedTuple

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.validators import (
    Validator,
    accept_any,
    compose_validators,
    report_bad_value,
    report_missing_key,
    report_wrong_type,
    require_list_of,
    require_one_of,
    require_pattern,
    require_predicate,
    require_range,
    validate_boolean,
    validate_non_blank,
    validate_text,
)
from daglens.resolver.values import ABSENT, Fields, Value

from . import (
    connections,
    credentials,
    dates,
    env,
    identity,
    labels,
    llm,
    mail_accounts,
    policies,
    preconditions,
    root_params,
    sandbox,
    schedule,
    triggers,
    validators,
    workflow_outputs,
)
from .built_ins import ROOT_BUILT_INS
from .keys import TIME_ZONE_HINTS, KeyMatcher, build_availability_hints
from .profiles import Profile
from .validators import (
    assign_validator,
    build_block_validator,
    check_exclusive_keys,
    dispatch_by_type,
    validate_any_map,
    validate_integer,
    validate_trimmed_text,
)

#: Root keys that are not settings: the name, the steps, and the definitions that steps are built from.
_NON_SETTING_KEYS = ("name", "steps", "handler_on", "defaults", "step_types", "actions")
_NON_NULL_KEYS = ("identity", "sandbox")
#: The `harness` settings that only a step can have, in a profile that has `with.prompt_files`.
_STEP_ONLY_HARNESS_KEYS = ("skills", "chat", "ask_user", "conversation", "session_config")


class DocumentRoot(NamedTuple):
    """The root map of a document. `raw_fields` has every known key unvalidated, and `settings` is in normal form."""

    document: Value
    raw_fields: Fields
    settings: Fields
    unknown_fields: Fields


def read_root(document: Value, profile: Profile, collector: ProblemCollector) -> DocumentRoot:
    """Validate the root keys of `document` and normalize its settings. Most null settings count as absent."""
    raw_fields, unknown_fields = _get_key_matcher(profile).partition_fields(document, collector, "a workflow", profile)
    fields = {key: value for key, value in raw_fields.items() if value.data is not None or key in _NON_NULL_KEYS}
    check_exclusive_keys(fields, "labels", ["tags"], collector, "`tags` is the old name: keep `labels`.")
    check_exclusive_keys(fields, "hist_retention_days", ["hist_retention_runs"], collector)
    setting_validators = _get_setting_validators(profile)
    settings = {
        key: setting_validators[key](value, collector) for key, value in fields.items() if key not in _NON_SETTING_KEYS
    }
    _normalize_setting_keys(settings, raw_fields.get("params", ABSENT), profile)
    return DocumentRoot(document, raw_fields, settings, unknown_fields)


def _normalize_setting_keys(settings: Fields, raw_params: Value, profile: Profile) -> None:
    """Rename and split `settings` in place, so that each key corresponds to one value that Dagu stores and merges."""
    shell = settings.get("shell")
    validators.split_shell_args(settings)
    if shell and profile.replaces_shell_args:  # An empty `shell` selects the machine's over the base file's.
        settings.setdefault("shell", shell.with_data(None))
    params_without_default = root_params.find_params_without_default(raw_params, settings.get("params", ABSENT))
    if params_without_default:
        settings["params.declared"] = raw_params.derive_child(params_without_default)
    if "tags" in settings:
        settings.setdefault("labels", settings.pop("tags"))
    for event, entries in settings.pop("schedule", ABSENT).fields.items():
        key = "schedule" if event == "start" else f"schedule.{event}"
        settings[key] = entries
    if settings.get("worker_selector", ABSENT).text:
        settings["worker_selector.local"] = settings.pop("worker_selector")


def _build_workflow_type_validator(profile: Profile) -> Validator:
    """Return the validator for `type`. It accepts a blank string, and normalizes `controller` to `agent`."""

    def validate_workflow_type(value: Value, collector: ProblemCollector) -> Value:
        """Check a non-empty `value` against the workflow types of `profile`. Normalize `controller` to `agent`."""
        if value.data:
            require_one_of(sorted(profile.workflow_types))(value, collector)
        return value.with_data("agent") if value.data == "controller" else value

    return compose_validators(validate_trimmed_text, validate_workflow_type)


def _normalize_working_dir(value: Value, collector: ProblemCollector) -> Value:
    """Normalize a relative path to start with `./` or `..`. A path that starts with `/`, `~` or `$` is unchanged."""
    if not value.text or value.text.startswith(("/", "~", "$")):
        return value
    path = posixpath.normpath(value.text)
    if path == ".":
        return value.with_data("./")
    if path.split("/")[0] == "..":
        return value.with_data(path)
    return value.with_data(f"./{path}")


def _normalize_worker_selector_map(selector: Value, collector: ProblemCollector) -> Value:
    """Convert the values to strings, and trim the keys and values."""
    return selector.with_data(
        {key.strip(): validators.as_text(value).strip_text() for key, value in selector.fields.items()}
    )


def _normalize_recipients(recipients: Value, collector: ProblemCollector) -> Value:
    """Trim each recipient, and remove the blank ones."""
    return recipients.with_data([item.strip_text() for item in recipients.items if item.text.strip()])


def _validate_consts(profile: Profile, consts: Value, collector: ProblemCollector) -> Value:
    """Normalize a list of single-key maps to one map. Require unique identifiers as keys, and scalar values."""
    if not isinstance(consts.data, list):
        return report_wrong_type(consts, collector, "a list of `name: value` entries", "Put `- ` before each name.")
    entries: list[tuple[str, Value]] = []
    for item in consts.items:
        if len(item.fields) != 1:
            report_bad_value(item, collector, "must be one `name: value` pair")
        entries.extend(item.fields.items())
    for name, value in entries:
        validators.validate_identifier(value.with_data(name), collector)
        if not validators.is_scalar(value):
            report_wrong_type(value, collector, "a string, a number or a boolean")
        elif profile.requires_finite_consts and isinstance(value.data, float) and not math.isfinite(value.data):
            report_bad_value(value, collector, "must be a finite number")
    validators.check_unique_names("consts", [value.with_data(name) for name, value in entries], collector)
    return consts.with_data(dict(entries))


def _validate_harness(profile: Profile, harness: Value, collector: ProblemCollector) -> Value:
    """Report a non-empty `harness` whose `provider` is missing or empty, and the settings that are for steps only."""
    if profile.supports_key("harness.prompt_files"):
        for key in _STEP_ONLY_HARNESS_KEYS:
            if key in harness.fields:
                report_bad_value(harness.get(key), collector, "is not valid at the root", "Set it on each step.")
    if harness.fields and not harness.get("provider").data:
        hint = "Add `provider`. A block in the base file does not supply it."
        report_missing_key("provider", harness, collector, hint=hint)
    return harness


_validate_mail = build_block_validator(
    {
        **assign_validator("from prefix", validate_trimmed_text),
        "attach_logs": validate_boolean,
        "to": compose_validators(
            dispatch_by_type("a string or a list", str=validators.as_list, list=require_list_of(validators.as_text)),
            _normalize_recipients,
        ),
    }
)
_validate_duration = compose_validators(
    validate_trimmed_text,
    require_pattern(
        r"(?>[0-9]++(?:\.[0-9]++)?(?:ns|us|µs|ms|s|m|h|d))*+", "must be a duration", "Write `90m` or `2d12h`."
    ),
    require_predicate(lambda value: not value.text or re.search("[1-9]", value.text), "must be longer than zero"),
)
_validate_task = build_block_validator(
    assign_validator("name description", validate_non_blank), required=["name", "description"]
)

#: The validators of the settings that all profiles read in the same way.
_COMMON_SETTING_VALIDATORS: dict[str, Validator] = {
    **assign_validator("group description queue log_dir", validate_trimmed_text),
    **assign_validator("timeout_sec delay_sec restart_wait_sec max_active_runs max_active_steps", validate_integer),
    **assign_validator("max_clean_up_time_sec max_output_size", validate_integer),
    **assign_validator("error_mail info_mail wait_mail", _validate_mail),
    **assign_validator("artifacts run_config s3 redis kubernetes harnesses webhook otel", validate_any_map),
    "tools": accept_any,
    "dotenv": validators.require_item_or_list(validators.coerce_scalar_to_text),
    **assign_validator("skip_if_successful disabled", validate_boolean),
    "overlap_policy": validators.require_keyword(
        "skip", "all", "latest", blank_default=ROOT_BUILT_INS["overlap_policy"].text
    ),
    "catchup_window": _validate_duration,
    **assign_validator(
        "hist_retention_runs slot_retention_days", compose_validators(validate_integer, require_range(1))
    ),
    "shell": validators.validate_shell,
    "shell_args": validators.validate_string_list,
    "working_dir": compose_validators(validate_text, _normalize_working_dir),
    "log_output": validators.validate_log_output,
    "worker_selector": dispatch_by_type(
        "a map or `local`", str=validators.require_keyword("local"), dict=_normalize_worker_selector_map
    ),
    "calendar": schedule.validate_calendar_name,
    "dates": dates.validate_dates,
    "identity": identity.validate_root_identity,
    "mail_accounts": mail_accounts.validate_mail_accounts,
    "node": compose_validators(validate_trimmed_text, require_pattern("(?:required)?", "can only be `required`")),
    "outputs": workflow_outputs.validate_workflow_outputs,
    "restart_policy": triggers.validate_restart_policy,
    "sandbox": sandbox.validate_root_sandbox,
    "watch": triggers.validate_watch,
    "mail_on": build_block_validator(assign_validator("failure success wait", validate_boolean)),
    "resources": build_block_validator(
        {"limits": build_block_validator(assign_validator("cpu memory", validate_text))}
    ),
    "tasks": compose_validators(require_list_of(_validate_task), validators.require_unique_names("tasks")),
}


@cache
def _get_setting_validators(profile: Profile) -> dict[str, Validator]:
    """Return the validator of each root setting under `profile`."""
    validate_env = compose_validators(env.build_env_validator(profile), env.build_env_name_validator(profile))
    if profile.has_random_env_order:
        validate_env = compose_validators(validate_env, env.deduplicate_env)
    validate_retention_days: Validator = validate_integer
    if profile.checks_retention:
        validate_retention_days = compose_validators(validate_integer, require_range(0))
    return {
        **_COMMON_SETTING_VALIDATORS,
        "type": _build_workflow_type_validator(profile),
        "env": validate_env,
        "params": root_params.build_root_params_validator(profile),
        "secrets": credentials.build_secrets_validator(profile),
        "registry_auths": credentials.build_registry_auths_validator(profile),
        **assign_validator("labels tags", partial(labels.validate_labels, profile)),
        "consts": partial(_validate_consts, profile),
        "ssh": connections.build_ssh_validator(profile),
        "harness": compose_validators(validate_any_map, partial(_validate_harness, profile)),
        "schedule": schedule.build_schedule_validator(profile),
        "hist_retention_days": validate_retention_days,
        "preconditions": preconditions.build_preconditions_validator(profile),
        "retry_policy": policies.build_root_retry_validator(profile),
        "container": connections.build_container_validator(profile),
        "llm": llm.build_root_llm_validator(profile),
        "smtp": credentials.build_smtp_validator(profile),
    }


@cache
def _get_key_matcher(profile: Profile) -> KeyMatcher:
    return KeyMatcher(profile.root_keys, get_hints=_build_key_hints)


def _build_key_hints() -> dict[str, str]:
    return TIME_ZONE_HINTS | build_availability_hints(lambda profile: profile.root_keys)
