"""Builds the "Attempts" summary item: how many times a module retries, after what delays, and on which failures."""

from collections.abc import Iterator

from daglens.resolver.explanation import SummaryItem, format_count, format_duration
from daglens.resolver.values import ABSENT, Layer, Value

from .catalog import ModuleRole, ModuleType
from .inheritance import explain_ignored_setting
from .schema import HTTP_SCHEMA, MAX_BACKOFF_MULTIPLIER, MAX_RETRY_COUNT
from .validators import is_number

ATTEMPTS_LABEL = "Attempts"

_NO_RETRY_TEXT = "1, no retry"


def summarize_attempts(module_type: ModuleType, module: Value) -> SummaryItem:
    """Return the "Attempts" item for `module`, a map of effective settings."""
    if module_type.default_retry_count is None:
        return SummaryItem(ATTEMPTS_LABEL, _NO_RETRY_TEXT, explain_ignored_setting(module_type, "retry"))
    if "retry" not in module.fields:
        detail = "This type retries only if a retry block with `maxAttempts` applies to it."
        return SummaryItem(ATTEMPTS_LABEL, _NO_RETRY_TEXT, detail)
    retry = module.get("retry")
    item = summarize_max_attempts(retry)
    retry_count = _get_retry_count(retry)
    if not retry_count:
        return item
    sentences = [item.detail, *_describe_delays(retry, retry_count), *_describe_retry_conditions(module_type, module)]
    return item._replace(detail=" ".join(sentences))


def describe_retries_before_error(module_type: ModuleType, module: Value) -> str:
    """Return a sentence on the retries that precede the handling of an error, or "" if `module` has none."""
    retry_count = _get_retry_count(module.get("retry"))
    if module_type.default_retry_count is None or not retry_count:
        return ""
    subject = "record" if module_type.role is ModuleRole.FILTER else "request"
    retries = format_count(retry_count, "retry", "retries")
    return f"A retryable error gets that far only after {retries} for that {subject}."


def summarize_max_attempts(retry: Value) -> SummaryItem:
    """Return the "Attempts" item for the block `retry`, from its `maxAttempts` only."""
    retry_count = _get_retry_count(retry)
    if retry_count is None:
        return SummaryItem(ATTEMPTS_LABEL, "Unknown", "The retry block is not valid.")
    if retry_count > 0:
        detail = f"`maxAttempts` counts retries, so {retry_count} means up to {retry_count + 1} requests."
        return SummaryItem(ATTEMPTS_LABEL, f"Up to {retry_count + 1}", detail)
    if retry.get("maxAttempts").origin.layer is Layer.BUILT_IN:
        return SummaryItem(ATTEMPTS_LABEL, _NO_RETRY_TEXT, "A retry block without `maxAttempts` turns retrying off.")
    return SummaryItem(ATTEMPTS_LABEL, _NO_RETRY_TEXT, "`maxAttempts` counts retries, and it is 0.")


def _get_retry_count(retry: Value) -> int | None:
    """Return `maxAttempts`, which counts retries: 0 if it is omitted, and None if it or the block is invalid."""
    if not isinstance(retry.data, dict):
        return None
    if "maxAttempts" not in retry.data:
        return 0
    retry_count = retry.get("maxAttempts").data
    return retry_count if type(retry_count) is int and 0 <= retry_count <= MAX_RETRY_COUNT else None


def _describe_delays(retry: Value, retry_count: int) -> Iterator[str]:
    """Yield sentences about the delay before each retry. Yield nothing if a backoff setting is invalid."""
    for key in ("delayMs", "backoffMultiplier", "maxDelayMs"):
        setting = retry.get(key)
        if not is_number(setting) or setting.data <= 0:
            return
    initial_delay_ms = float(retry.get("delayMs").data)
    multiplier = min(float(retry.get("backoffMultiplier").data), MAX_BACKOFF_MULTIPLIER)
    max_delay_ms = float(retry.get("maxDelayMs").data)
    delays_ms = [int(min(initial_delay_ms * multiplier**index, max_delay_ms)) for index in range(retry_count)]
    durations = [format_duration(delay_ms / 1000) for delay_ms in delays_ms]
    if retry_count == 1:
        yield f"It waits {durations[0]} before the retry."
    elif len(set(delays_ms)) == 1:
        yield f"It waits {durations[0]} before each retry."
    else:
        yield f"It waits {_join_with_and(durations)} before the retries."
    if retry.get("useRetryAfterHeader").data is True:
        yield f"A `Retry-After` header overrides the delay, up to {format_duration(max_delay_ms / 1000)}."


def _describe_retry_conditions(module_type: ModuleType, module: Value) -> Iterator[str]:
    """Yield sentences about which failures `module` retries."""
    success = module.get("success") if module_type.name == "httpRequest" else ABSENT
    if success.fields.keys() == {"expression"}:
        yield "It retries network errors and timeouts, but no status, because `success` has only an `expression`."
        return
    success_codes = _list_error_status_codes(success.get("statusCodes"))
    statuses = _describe_retried_statuses(module.get("retry", "retryableStatusCodes"), success_codes)
    yield f"It retries {_join_with_and(['network errors', 'timeouts', *statuses])}."
    if module_type.name in ("httpPolling", "httpRequest") and module.get("authentication", "type").text == "oauth2":
        yield "With OAuth2, up to two of the retries may follow a 401."
    if HTTP_SCHEMA in module_type.groups and module.get("retry", "retryHintFromBody").text:
        yield "`retryHintFromBody` can prevent a retry after a failure, or force one after a success."


def _describe_retried_statuses(retryable_codes: Value, success_codes: list[int]) -> list[str]:
    """Return noun phrases for the statuses in `retryable_codes` that are not in `success_codes`."""
    if retryable_codes.data == []:
        exception = " (unless `success` lists it)" if success_codes else ""
        return ["status 429", f"every status from 500 up{exception}"]
    codes = [str(code) for code in _list_error_status_codes(retryable_codes) if code not in success_codes]
    if not codes:
        return []
    noun = "status" if len(codes) == 1 else "statuses"
    return [f"{noun} {', '.join(codes)}"]


def _list_error_status_codes(codes: Value) -> list[int]:
    """Return the distinct 4xx and 5xx entries of `codes`, sorted. No other status can cause a retry."""
    return sorted({code.data for code in codes.items if type(code.data) is int and 400 <= code.data <= 599})


def _join_with_and(phrases: list[str]) -> str:
    """Join two or more `phrases` as "a, b and c"."""
    return f"{', '.join(phrases[:-1])} and {phrases[-1]}"
