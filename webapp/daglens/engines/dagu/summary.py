"""Summarizes the attempts, repetitions and time limits of a step or a workflow for display."""

from daglens.resolver.explanation import SummaryItem, format_count, format_duration
from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import Step, Workflow
from daglens.resolver.values import ABSENT, Fields, Value

from .failure_summary import summarize_failure
from .ignored_settings import find_ignored_step_keys, is_subworkflow
from .policy_numbers import get_timeout_seconds, is_set_at_run_time, parse_integer
from .profiles import Profile

_ATTEMPTS_LABEL = "Attempts"
_TIMEOUT_LABEL = "Timeout"
_CONCURRENCY_LABEL = "Steps at once"
_SCHEDULER_NOTE = "Only the scheduler retries a run, and never a child run."
_INITIAL_BASE_PREFIX = "None is loaded. The base file that Dagu writes on its first start"


def _get_retry_limit(policy: Value) -> int:
    """Return the `limit` of a retry policy, or 0 if it is not a positive integer."""
    return max(parse_integer(policy.get("limit")) or 0, 0)


def _describe_retry_interval(policy: Value) -> str:
    """Return a phrase for the interval and the backoff of a retry policy, or "" if it has no interval."""
    interval = policy.get("interval_sec")
    seconds = parse_integer(interval)
    if seconds is None:
        return "after a wait that is set at run time" if interval.data else ""
    if seconds <= 0:
        return "with no wait"
    backoff = policy.get("backoff").data
    has_backoff = type(backoff) is float and backoff > 1
    if not has_backoff:
        return f"{format_duration(seconds)} apart"
    description = f"after {format_duration(seconds)}, then {backoff:g} times longer each"
    if max_seconds := parse_integer(policy.get("max_interval_sec")):
        description += f" up to {format_duration(max_seconds)}"
    return description


class StepSummarizer:
    """Summarizes steps. An item that depends only on inherited values is computed once for all steps."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._attempt_items: IdentityCache[SummaryItem] = IdentityCache()
        self._timeout_items: IdentityCache[SummaryItem] = IdentityCache()
        self._workflow_items: IdentityCache[SummaryItem] = IdentityCache()

    def summarize(self, workflow: Workflow, step: Step) -> list[SummaryItem]:
        """Return the attempts, repetitions and timeout of `step`, the whole run's limits, and its failure's effect."""
        profile, values = self._profile, step.values
        ignored_keys = find_ignored_step_keys(profile, workflow, step)
        retry_policy = ABSENT if "retry_policy" in ignored_keys else values.get("retry_policy", ABSENT)
        repeat_policy = ABSENT if "repeat_policy" in ignored_keys else values.get("repeat_policy", ABSENT)
        is_repeated = bool(repeat_policy.fields)
        is_call = values.get("type", ABSENT).text == "dag"
        attempts = self._attempt_items.get_or_compute(_summarize_step_attempts, retry_policy, is_repeated, is_call)
        if "retry_policy" in ignored_keys and _has_retries(values["retry_policy"]):
            attempts = attempts._replace(detail=ignored_keys["retry_policy"])
        has_items = "parallel" in values or "foreach" in values
        is_deferred = profile.runtime.defers_failure_handler and "failure" in workflow.handlers
        return [
            attempts,
            *([_summarize_repetitions(repeat_policy)] if is_repeated else []),
            self._timeout_items.get_or_compute(
                _summarize_step_timeout, values.get("timeout_sec", ABSENT), retry_policy, is_repeated, has_items
            ),
            self._workflow_items.get_or_compute(_summarize_workflow_limits, profile, workflow),
            summarize_failure(
                workflow, step, is_failure_handler_deferred=is_deferred and _get_run_retry_limit(workflow) > 0
            ),
        ]


def summarize_workflow(profile: Profile, workflow: Workflow) -> list[SummaryItem]:
    """Return the attempts, the timeout and, if it has several steps, the concurrency of a run of `workflow`."""
    items = [_summarize_run_attempts(profile, workflow), _summarize_run_timeout(profile, workflow.values)]
    if len(workflow.steps) > 1 and workflow.values["type"].text != "chain":
        items.append(_summarize_concurrency(profile, workflow))
    return items


def _has_retries(policy: Value) -> bool:
    return is_set_at_run_time(policy.get("limit")) or _get_retry_limit(policy) > 0


def _summarize_step_attempts(policy: Value, is_repeated: bool, is_call: bool) -> SummaryItem:
    """Return the maximum attempt count of a step with the retry `policy`, and when it is retried."""
    if not _has_retries(policy):
        return SummaryItem(_ATTEMPTS_LABEL, "1, no retry")
    notes = []
    if is_repeated:
        notes.append("All repetitions share these retries.")
    if is_call:
        notes.append("A retry resumes the child run.")
    if is_set_at_run_time(policy.get("limit")):
        return SummaryItem(_ATTEMPTS_LABEL, "Set at run time", " ".join(["One more than `limit`.", *notes]))
    retry_limit = _get_retry_limit(policy)
    phrases = [format_count(retry_limit, "retry", "retries")]
    if interval := _describe_retry_interval(policy):
        phrases.append(interval)
    exit_codes = [str(item.data) for item in policy.get("exit_code").items]
    phrases.append(f"only on exit code {', '.join(exit_codes)}" if exit_codes else "on any failure")
    return SummaryItem(_ATTEMPTS_LABEL, f"Up to {retry_limit + 1:,}", " ".join([f"{', '.join(phrases)}.", *notes]))


def _summarize_repetitions(policy: Value) -> SummaryItem:
    """Return how often a step with the repeat `policy` is executed, and what ends the loop."""
    limit = parse_integer(policy.get("limit")) or 0
    if is_set_at_run_time(policy.get("limit")):
        text = "Set at run time"
    else:
        text = f"Up to {format_count(limit, 'execution')}" if limit > 0 else "No limit"
    if policy.get("condition").text:
        criterion = "its `condition` is met"
    else:
        criterion = "`exit_code` lists its exit code" if policy.get("exit_code").items else "it succeeds"
    is_until = policy.get("repeat").text == "until"
    detail = f"{'Until' if is_until else 'While'} {criterion}."
    if policy.get("on_limit").text == "fail":
        detail += " It fails if the limit comes first."
    elif is_until and limit > 0:
        detail += " At the limit it keeps its last result."
    return SummaryItem("Repeats", text, detail)


def _summarize_step_timeout(timeout: Value, retry_policy: Value, is_repeated: bool, has_items: bool) -> SummaryItem:
    """Return the `timeout` of a step, which applies to each attempt."""
    seconds = get_timeout_seconds({"timeout_sec": timeout})
    if not seconds:
        return SummaryItem(_TIMEOUT_LABEL, "None")
    text = format_duration(seconds)
    notes = []
    if has_items:
        notes.append("For all items together.")
    if _has_retries(retry_policy):
        notes.append("An attempt that times out is not retried.")
    if _has_retries(retry_policy) or is_repeated:
        text += " per attempt"
    return SummaryItem(_TIMEOUT_LABEL, text, " ".join(notes))


def _get_run_retry_limit(workflow: Workflow) -> int:
    """Return how often the scheduler retries a failed run of `workflow`."""
    return 0 if is_subworkflow(workflow) else _get_retry_limit(workflow.values.get("retry_policy", ABSENT))


def _describe_initial_retries(profile: Profile, workflow: Workflow) -> str:
    """Return a sentence if `workflow` has no base file and would inherit retries from Dagu's own, otherwise ""."""
    retry_limit = profile.runtime.initial_retry_limit
    if not retry_limit or workflow.bases or is_subworkflow(workflow) or "retry_policy" in workflow.values:
        return ""
    return f"{_INITIAL_BASE_PREFIX} sets {format_count(retry_limit, 'retry', 'retries')} of the whole run."


def _summarize_run_attempts(profile: Profile, workflow: Workflow) -> SummaryItem:
    """Return the maximum attempt count of a run of `workflow`."""
    if initial_retries := _describe_initial_retries(profile, workflow):
        return SummaryItem(_ATTEMPTS_LABEL, "Set by the base file", initial_retries)
    retry_limit = _get_run_retry_limit(workflow)
    if not retry_limit:
        return SummaryItem(_ATTEMPTS_LABEL, "1, no retry")
    detail = f"{format_count(retry_limit, 'retry', 'retries')} of the whole run"
    if interval := _describe_retry_interval(workflow.values["retry_policy"]):
        detail += f", {interval}"
    detail += f". {_SCHEDULER_NOTE}"
    if profile.runtime.defers_failure_handler and "failure" in workflow.handlers:
        detail += " The `failure` handler waits for the last attempt."
    return SummaryItem(_ATTEMPTS_LABEL, f"Up to {retry_limit + 1:,}", detail)


def _summarize_run_timeout(profile: Profile, settings: Fields) -> SummaryItem:
    """Return the timeout of a workflow run with the root `settings`."""
    seconds = get_timeout_seconds(settings)
    if not seconds:
        return SummaryItem(_TIMEOUT_LABEL, "None")
    if profile.runtime.runs_handlers_after_timeout:
        detail = "For the whole run. If it ends the steps, the handlers still run."
    else:
        detail = "For the whole run. After it, handlers fail without running."
    return SummaryItem(_TIMEOUT_LABEL, format_duration(seconds), detail)


def _summarize_concurrency(profile: Profile, workflow: Workflow) -> SummaryItem:
    """Return how many steps of `workflow` can run at the same time."""
    limit = parse_integer(workflow.values.get("max_active_steps", ABSENT)) or 0
    if limit > 0:
        return SummaryItem(_CONCURRENCY_LABEL, f"Up to {limit:,}")
    if workflow.bases:
        return SummaryItem(_CONCURRENCY_LABEL, "No limit")
    detail = f"{_INITIAL_BASE_PREFIX} sets `max_active_steps: {profile.runtime.initial_max_active_steps}`."
    return SummaryItem(_CONCURRENCY_LABEL, "Set by the base file", detail)


def _summarize_workflow_limits(profile: Profile, workflow: Workflow) -> SummaryItem:
    """Return the run's attempt count and timeout as one item, because users mistake them for step defaults."""
    seconds = get_timeout_seconds(workflow.values)
    timeout = f"{format_duration(seconds)} timeout" if seconds else "no timeout"
    if retry_limit := _get_run_retry_limit(workflow):
        attempts, detail = f"Up to {format_count(retry_limit + 1, 'attempt')}", _SCHEDULER_NOTE
    elif detail := _describe_initial_retries(profile, workflow):
        attempts = "Retries set by the base file"
    else:
        attempts = "No retry"
    return SummaryItem("Whole workflow", f"{attempts}, {timeout}", detail)
