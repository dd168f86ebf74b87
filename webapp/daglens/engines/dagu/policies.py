"""Validators for `retry_policy`, `repeat_policy`, `continue_on`, `fail_on` and `signal_on_stop`.

The retry and repeat policies are validated in two stages, structure and then rules, because Dagu checks only the
structure of a default that no step uses.
"""

from daglens.resolver.merge import override_value
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.regex import compile_lazy_pattern
from daglens.resolver.validators import (
    Validator,
    accept_any,
    compose_validators,
    report_bad_value,
    report_missing_key,
    report_non_number,
    report_wrong_type,
    require_list_of,
    require_one_of,
    require_predicate,
    require_range,
    validate_boolean,
    validate_text,
)
from daglens.resolver.values import ABSENT, Value, make_engine_value

from .patterns import validate_log_pattern, validate_value_pattern
from .profiles import Profile
from .validators import (
    assign_validator,
    build_block_validator,
    build_versioned_block_validator,
    coerce_digits_to_integer,
    dispatch_by_type,
    fill_defaults,
    normalize_lowercase_text,
    remove_fields,
    rename_field,
    require_item_or_list,
    validate_integer,
    with_fields,
)

#: Matches text that is an integer, or that has a reference or a command which may evaluate to one.
_RUN_TIME_NUMBER_PATTERN = compile_lazy_pattern(r"[$`]|\A\s*[+-]?[0-9]*\s*\Z")
_SIGNAL_SUFFIXES = """ABRT ALRM BUS CHLD CONT FPE HUP ILL INT IO KILL PIPE PROF QUIT SEGV STOP SYS TERM TRAP TSTP TTIN
TTOU URG USR1 USR2 VTALRM WINCH XCPU XFSZ""".split()
validate_signal = require_one_of([f"SIG{suffix}" for suffix in _SIGNAL_SUFFIXES])


def _clamp_numbers(policy: Value, collector: ProblemCollector) -> Value:
    """Return `policy` with each negative count or interval replaced by 0. Report a negative `backoff`."""
    backoff = policy.get("backoff")
    if type(backoff.data) in (int, float) and backoff.data < 0:
        report_bad_value(backoff, collector, "must be greater than 1")
    clamped_fields = {}
    for key in ("limit", "interval_sec", "max_interval_sec"):
        number = coerce_digits_to_integer(policy.get(key))
        if type(number.data) is int and number.data < 0:
            clamped_fields[key] = override_value(number, number.derive_child(0), "A negative number counts as 0.")
    return with_fields(policy, clamped_fields) if clamped_fields else policy


# retry_policy


def _validate_backoff(value: Value, collector: ProblemCollector) -> Value:
    """Validate a backoff multiplier. `true` becomes 2.0, and `false` becomes 0.0, which disables backoff."""
    if isinstance(value.data, bool):
        return value.with_data(2.0 if value.data else 0.0)
    if type(value.data) not in (int, float):
        return report_wrong_type(value, collector, "a boolean or a number")
    if 0 < value.data <= 1:
        return report_bad_value(value, collector, "must be greater than 1")
    return value


def _validate_retry_backoff(value: Value, collector: ProblemCollector) -> Value:
    """Validate `retry_policy.backoff`, for which Dagu rejects an integer."""
    if type(value.data) is int:
        return report_wrong_type(value, collector, "a boolean or a decimal number", f"Write `{value.data}.0`.")
    return _validate_backoff(value, collector)


def _validate_retry_number(value: Value, collector: ProblemCollector) -> Value:
    """Accept an integer, or a string, which Dagu evaluates at run time. Warn if the string cannot give a number."""
    if isinstance(value.data, str) and not _RUN_TIME_NUMBER_PATTERN.search(value.data):
        message = f"{quote_code(value.origin.key or 'This')} is not a number, so Dagu loads it but cannot use it."
        collector.add_warning("bad-value", value, message, "Write an integer, or a reference such as `${RETRIES}`.")
    if type(value.data) in (int, str):
        return value
    hint = "A number from a schema default is a decimal: render it with `{{ }}` instead." if value.origin.note else ""
    return report_wrong_type(value, collector, "an integer", hint)


_REQUIRED_RETRY_KEY_HINTS = {
    "limit": "Add the number of retries.",
    "interval_sec": "Add `interval_sec: 0` for no wait. Dagu needs it even with `limit: 0`.",
}
_RETRY_RULE_VALIDATORS: dict[str, Validator] = {
    **assign_validator("limit interval_sec", _validate_retry_number),
    "backoff": _validate_retry_backoff,
}
validate_retry_structure = build_block_validator(
    {
        **assign_validator("limit interval_sec backoff", accept_any),
        "exit_code": require_list_of(validate_integer),
        "max_interval_sec": validate_integer,
    }
)


def validate_retry_rules(profile: Profile, policy: Value, collector: ProblemCollector) -> Value:
    """Validate the required keys and the numbers of a step's `retry_policy`, after `validate_retry_structure`."""
    for key, hint in _REQUIRED_RETRY_KEY_HINTS.items():
        if key not in policy.fields:
            report_missing_key(key, policy, collector, hint=hint)
    policy = policy.with_data(
        {key: _RETRY_RULE_VALIDATORS.get(key, accept_any)(field, collector) for key, field in policy.fields.items()}
    )
    return _clamp_numbers(policy, collector) if profile.clamps_policy_numbers else policy


def _validate_root_retry_number(value: Value, collector: ProblemCollector) -> Value:
    """Accept an integer, or a string of digits, which is converted."""
    value = coerce_digits_to_integer(value)
    return value if type(value.data) is int else report_non_number(value, collector)


def build_root_retry_validator(profile: Profile) -> Validator:
    """Return the validator for a workflow's `retry_policy`, which retries the entire run."""
    validate_interval = compose_validators(_validate_root_retry_number, require_range(1))
    field_validators = {
        "limit": compose_validators(_validate_root_retry_number, require_range(profile.min_root_retry_limit)),
        **assign_validator("interval_sec max_interval_sec", validate_interval),
        "backoff": _validate_retry_backoff,
    }
    return compose_validators(
        build_block_validator(field_validators, required=["limit"]),
        fill_defaults(interval_sec=60, max_interval_sec=3600),
    )


# repeat_policy


def _validate_repeat_number(value: Value, collector: ProblemCollector) -> Value:
    """Accept an integer, a string of digits, or a string with a variable or a command substitution."""
    value = coerce_digits_to_integer(value)
    if type(value.data) is int or value.text.startswith("$") or "${" in value.text or "`" in value.text:
        return value
    return report_wrong_type(value, collector, "an integer or a variable")


_REPEAT_FIELD_VALIDATORS = {
    "repeat": dispatch_by_type("`while`, `until` or true", bool=accept_any, str=require_one_of(["while", "until"])),
    **assign_validator("condition expected", validate_text),
    "exit_code": require_list_of(validate_integer),
    **assign_validator("interval_sec limit max_interval_sec", _validate_repeat_number),
    "backoff": _validate_backoff,
    "on_limit": validate_text,
}


def build_repeat_structure_validator(profile: Profile) -> Validator:
    """Return the validator for the keys and types of a `repeat_policy`."""
    return build_versioned_block_validator(profile, "repeat_policy", _REPEAT_FIELD_VALIDATORS)


def validate_repeat_rules(profile: Profile, policy: Value, collector: ProblemCollector) -> Value:
    """Return a step's `repeat_policy` with `repeat` normalized to `while` or `until`, or null if Dagu drops it.

    `policy` must have a valid structure. `expected` is removed unless there is a `condition`.
    """
    on_limit = policy.get("on_limit")
    if on_limit.data:
        require_one_of(["succeed", "fail"])(on_limit, collector)
    if profile.clamps_policy_numbers:
        policy = _clamp_numbers(policy, collector)
    if on_limit is not ABSENT and on_limit.data != "fail":
        policy = remove_fields(policy, "on_limit")
    policy = _normalize_repeat_mode(policy, profile, collector)
    if profile.checks_patterns:
        validate_value_pattern(policy.get("expected"), collector)
    is_bounded_until = (
        policy.get("repeat").data == "until" and policy.get("condition").data and policy.get("limit").data
    )
    if on_limit.data == "fail" and not is_bounded_until:
        rule = "can be `fail` only with `repeat: until`, a `condition` and a `limit`"
        report_bad_value(on_limit, collector, rule, "A `condition` without `expected` implies `repeat: while`.")
    return policy


def _normalize_repeat_mode(policy: Value, profile: Profile, collector: ProblemCollector) -> Value:
    """Return `policy` with `repeat` as a word, or null if it has nothing to repeat by."""
    mode = policy.get("repeat")
    has_criterion = bool(policy.get("condition").data or policy.get("exit_code").data)
    if not policy.get("condition").data:
        policy = remove_fields(policy, "expected")
    if mode.data is True:
        return with_fields(policy, {"repeat": mode.with_data("while")})
    if mode.data and not has_criterion and profile.requires_repeat_criterion:
        hint = "Add `condition` or `exit_code`, or write `repeat: true`."
        report_missing_key("condition", policy, collector, hint=hint)
    if mode.data or not policy.data:
        return policy
    if not has_criterion:
        rule = "With no `repeat`, `condition` or `exit_code`, Dagu drops the whole policy."
        return override_value(policy, policy.derive_child(None), rule)
    return _infer_repeat_mode(policy)


def _infer_repeat_mode(policy: Value) -> Value:
    """Return `policy` with its absent or false `repeat` set to `until` if it has `expected`, and else to `while`."""
    mode = make_engine_value("until" if policy.get("expected").data else "while", "inferred from the other keys")
    raw_mode = policy.get("repeat")
    if raw_mode.data is False:
        mode = override_value(raw_mode, mode, "`repeat: false` counts as absent, so the step still repeats.")
    return policy.with_data({"repeat": mode} | remove_fields(policy, "repeat").fields)


# continue_on and fail_on

_CONTINUE_ON_SHORTHAND_KEYS = {"failed": "failure", "skipped": "skipped"}


def _validate_exit_code(value: Value, collector: ProblemCollector) -> Value:
    return validate_integer(coerce_digits_to_integer(value), collector)


def _expand_continue_on_shorthand(value: Value, collector: ProblemCollector) -> Value:
    """Expand `failed` to `{failure: true}` and `skipped` to `{skipped: true}`. Report any other string."""
    key = _CONTINUE_ON_SHORTHAND_KEYS.get(value.text)
    if key is None:
        return require_one_of(list(_CONTINUE_ON_SHORTHAND_KEYS))(value, collector)
    return value.with_data({key: Value(True, value.origin._replace(key=None))})


def _rename_failed_to_failure(policy: Value, collector: ProblemCollector) -> Value:
    return rename_field(policy, "failed", "failure")


_CONTINUE_ON_VALIDATORS = {
    **assign_validator("failure failed skipped mark_success", validate_boolean),
    "exit_code": require_item_or_list(_validate_exit_code),
    "output": require_item_or_list(validate_text),
}
validate_continue_on = dispatch_by_type(
    "`failed`, `skipped` or a map",
    str=compose_validators(normalize_lowercase_text, _expand_continue_on_shorthand),
    dict=compose_validators(
        build_block_validator(_CONTINUE_ON_VALIDATORS, case_sensitive=True), _rename_failed_to_failure
    ),
)


def check_output_patterns(policy: Value, collector: ProblemCollector) -> Value:
    """Check the `output` patterns of a normalized `continue_on` or `fail_on`."""
    for pattern in policy.get("output").items:
        validate_log_pattern(pattern, collector)
    return policy


_require_zero_exit_code = require_predicate(
    lambda code: code.data == 0, "can only be 0", "Any other exit code fails the step anyway."
)
_FAIL_ON_VALIDATORS = {
    "exit_code": require_item_or_list(compose_validators(_validate_exit_code, _require_zero_exit_code)),
    "output": _CONTINUE_ON_VALIDATORS["output"],
}
validate_fail_on = compose_validators(
    build_block_validator(_FAIL_ON_VALIDATORS, case_sensitive=True), check_output_patterns
)
