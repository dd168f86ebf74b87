"""Builds the three summary items at the top of a panel: attempts, timeout, and the effect of an error."""

from typing import NamedTuple

from daglens.resolver.explanation import SummaryItem, format_duration
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import quote_code
from daglens.resolver.values import Value, get_value_at

from .catalog import MODULE_TYPES, ModuleRole, ModuleType, get_module_role
from .inheritance import explain_ignored_setting
from .retry_summary import ATTEMPTS_LABEL, describe_retries_before_error, summarize_attempts, summarize_max_attempts
from .schema import SQL_SCHEMA

_TIMEOUT_LABEL = "Timeout"
_ON_ERROR_LABEL = "On error"

_STOPS_RUN = "Stops the run"
_DROPS_RECORD = "Drops the record"
_KEEPS_RECORD = "Keeps the record"
_DROPS_ITEM = "Drops the item"

#: The values of `onError` with which the run continues after an error.
_CONTINUING_MODES = ("skip", "log")


class _ErrorOutcome(NamedTuple):
    """The effect of an error: a short `text`, and a lowercase `clause` that ends the detail sentence."""

    text: str
    clause: str


#: The outcome of an error in a filter, by its `onError`.
_DEFAULT_OUTCOMES = {
    "skip": _ErrorOutcome(_DROPS_RECORD, "the record is dropped, and the run continues"),
    "log": _ErrorOutcome(_KEEPS_RECORD, "the record and the run continue, with an entry added to its `_errors`"),
}
_CONDITION_OUTCOME = _ErrorOutcome(
    "Drops or keeps the record",
    "a record is dropped if the expression fails. If a nested filter fails, the record continues to the next one",
)
#: The exceptions to `_DEFAULT_OUTCOMES`, by the filter's type and `onError`.
_TYPE_SPECIFIC_OUTCOMES = {
    ("script", "log"): _ErrorOutcome(_KEEPS_RECORD, "the record and the run continue, with no entry in its `_errors`"),
    ("condition", "skip"): _CONDITION_OUTCOME,
    ("condition", "log"): _CONDITION_OUTCOME,
    ("loop", "skip"): _ErrorOutcome(
        _DROPS_RECORD, "an error in the loop or inside it drops the whole record, not just the item"
    ),
    ("loop", "log"): _ErrorOutcome(
        _KEEPS_RECORD, "the record continues. Its remaining items are not processed, and its list is not rewritten"
    ),
}
#: The outcome of an error that propagates from a nested filter, by the enclosing filter's type and `onError`.
_PROPAGATED_OUTCOMES = {
    ("condition", "skip"): _ErrorOutcome(_KEEPS_RECORD, "the record continues to the next filter"),
    ("condition", "log"): _ErrorOutcome(_KEEPS_RECORD, "the record continues to the next filter"),
    ("loop", "skip"): _ErrorOutcome(_DROPS_RECORD, "the whole record is dropped"),
    ("loop", "log"): _ErrorOutcome(_KEEPS_RECORD, "the record continues, and its remaining items are not processed"),
}


def summarize_step(workflow: Workflow, step: Step) -> list[SummaryItem]:
    """Return the attempts, timeout and on-error items for `step`. All are "Unknown" if its type is unknown."""
    module_type = MODULE_TYPES[get_module_role(step.name)].get(step.kind)
    if module_type is None:
        detail = "It depends on the module's type, which is not known."
        return [SummaryItem(label, "Unknown", detail) for label in (ATTEMPTS_LABEL, _TIMEOUT_LABEL, _ON_ERROR_LABEL)]
    module = Value(step.values, step.origin)
    on_error = _summarize_on_error(workflow, step, module_type)
    if retry_sentence := describe_retries_before_error(module_type, module):
        on_error = on_error._replace(detail=f"{on_error.detail} {retry_sentence}")
    return [summarize_attempts(module_type, module), _summarize_timeout(module_type, module), on_error]


def summarize_pipeline(defaults: Value) -> list[SummaryItem]:
    """Return the attempts, timeout and on-error items for a top-level module that overrides nothing in `defaults`."""
    return [
        _summarize_default_attempts(defaults.get("retry")),
        _summarize_default_timeout(defaults.get("timeoutMs")),
        _summarize_default_on_error(defaults.get("onError").text),
    ]


def format_milliseconds(value: Value) -> str:
    """Return `value`, in milliseconds, as a duration such as "30 s". Return "" unless it is a positive integer."""
    return format_duration(value.data / 1000) if type(value.data) is int and value.data > 0 else ""


def _summarize_default_attempts(retry: Value) -> SummaryItem:
    if not retry.data:
        detail = "HTTP and SOAP inputs and outputs try up to 4 times, and other modules once."
        return SummaryItem(ATTEMPTS_LABEL, "Depends on the module", detail)
    item = summarize_max_attempts(retry)
    return item._replace(detail=f"{item.detail} Top-level HTTP and SOAP modules inherit this.")


def _summarize_default_timeout(timeout: Value) -> SummaryItem:
    duration = format_milliseconds(timeout) or "30 s"
    detail = "For top-level HTTP, SOAP and SQL modules. The run has no timeout."
    return SummaryItem(_TIMEOUT_LABEL, f"{duration} per attempt", detail)


def _summarize_default_on_error(mode: str) -> SummaryItem:
    if mode in _CONTINUING_MODES:
        detail = f"Top-level filters and the output inherit {quote_code(mode)}, if their type uses it."
        return SummaryItem(_ON_ERROR_LABEL, "Continues", detail)
    return SummaryItem(_ON_ERROR_LABEL, _STOPS_RUN, "Unless the module sets `onError` to `skip` or `log`.")


def _summarize_timeout(module_type: ModuleType, module: Value) -> SummaryItem:
    if "timeoutMs" not in module.fields:
        return SummaryItem(_TIMEOUT_LABEL, "None", explain_ignored_setting(module_type, "timeoutMs"))
    duration = format_milliseconds(module.get("timeoutMs"))
    if not duration:
        return SummaryItem(_TIMEOUT_LABEL, "Unknown", "The timeout is not valid.")
    if module_type.name == "webhook":
        detail = "Set by `requestTimeoutMs`, which is never inherited."
        return SummaryItem(_TIMEOUT_LABEL, f"{duration} per request", detail)
    if SQL_SCHEMA in module_type.groups:
        detail = "Connecting has the same timeout. The run has none."
        return SummaryItem(_TIMEOUT_LABEL, f"{duration} per statement", detail)
    return SummaryItem(_TIMEOUT_LABEL, f"{duration} per attempt", "Applies to each request. The run has no timeout.")


def _summarize_on_error(workflow: Workflow, step: Step, module_type: ModuleType) -> SummaryItem:
    if module_type.role is ModuleRole.INPUT:
        return SummaryItem(_ON_ERROR_LABEL, _STOPS_RUN, explain_ignored_setting(module_type, "onError"))
    if not module_type.uses_on_error:
        reason = explain_ignored_setting(module_type, "onError").removesuffix(".")
        return _summarize_propagated_error(workflow, step, reason)
    mode = step.values["onError"].text
    if mode == "fail":
        return _summarize_propagated_error(workflow, step, "`onError` is `fail`")
    if mode not in _CONTINUING_MODES:
        return SummaryItem(_ON_ERROR_LABEL, "Unknown", "`onError` is not valid.")
    if module_type.role is ModuleRole.OUTPUT:
        outcome = _describe_output_loss(step)
    else:
        outcome = _TYPE_SPECIFIC_OUTCOMES.get((module_type.name, mode), _DEFAULT_OUTCOMES[mode])
    if outcome.text == _DROPS_RECORD and _contains_loop(_list_enclosing_filters(workflow, step)):
        outcome = _ErrorOutcome(_DROPS_ITEM, "only this item of the enclosing loop is dropped")
    return SummaryItem(_ON_ERROR_LABEL, outcome.text, f"With {quote_code(mode)}, {outcome.clause}.")


def _describe_output_loss(output: Step) -> _ErrorOutcome:
    """Return the outcome of a failed write in an `output` whose `onError` is `skip` or `log`."""
    consequence = "is lost, and the run still reports success"
    if output.kind == "database":
        clause = f"the record or batch {consequence}. Failing to connect always fails the run"
        return _ErrorOutcome("Loses the data", clause)
    if output.values["requestMode"].text == "single":
        return _ErrorOutcome("Loses the record", f"the record {consequence}")
    batch = "the whole batch" if "batchSize" in output.values else "the single batch, which contains every record,"
    return _ErrorOutcome("Loses the batch", f"{batch} {consequence}")


def _summarize_propagated_error(workflow: Workflow, step: Step, reason: str) -> SummaryItem:
    """Return the on-error item for a `step` that does not handle errors. `reason` is a clause that says why not.

    The innermost enclosing filter with `skip` or `log` handles the error. If there is none, the run stops.
    """
    enclosing_filters = _list_enclosing_filters(workflow, step)
    for index, enclosing in enumerate(enclosing_filters):
        mode = get_value_at(enclosing.values, "onError").text
        outcome = _PROPAGATED_OUTCOMES.get((enclosing.kind, mode))
        if outcome is None:
            continue
        if outcome.text == _DROPS_RECORD and _contains_loop(enclosing_filters[index + 1 :]):
            outcome = _ErrorOutcome(_DROPS_ITEM, "the current item of the outer loop is dropped")
        handler = f"the {enclosing.kind} at {quote_code(enclosing.name)} has {quote_code(mode)}"
        return SummaryItem(_ON_ERROR_LABEL, outcome.text, f"{reason}, but {handler}: {outcome.clause}.")
    return SummaryItem(_ON_ERROR_LABEL, _STOPS_RUN, f"{reason}, so an error ends the whole run.")


def _list_enclosing_filters(workflow: Workflow, step: Step) -> list[Step]:
    """Return the filters that enclose `step`, innermost first."""
    # Each nesting level adds a key and an index: `filters.0` encloses `filters.0.then.1`.
    segments = step.name.split(".")
    names = [".".join(segments[:length]) for length in range(len(segments) - 2, 1, -2)]
    return [workflow.steps_by_key[name] for name in names]


def _contains_loop(steps: list[Step]) -> bool:
    return any(step.kind == "loop" for step in steps)
