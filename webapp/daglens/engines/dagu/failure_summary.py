"""The summary item that says what the failure of a step does to the other steps, the run and its handlers."""

from daglens.resolver.explanation import SummaryItem
from daglens.resolver.model import HANDLER_KEY_PREFIX, Step, Workflow
from daglens.resolver.problems import format_list

from .failure_coverage import FailureCoverage, describe_failure_kind, format_step_names, get_dependants

_LABEL = "If it fails"
_FAILS_RUN = "Fails the run"
_CONTINUES = "The run continues"


def summarize_failure(workflow: Workflow, step: Step, *, is_failure_handler_deferred: bool) -> SummaryItem:
    """Return what happens once `step` has failed, after any retries, if no other step fails.

    If `is_failure_handler_deferred`, that handler waits for the retries of the whole run.
    """
    event = step.key.removeprefix(HANDLER_KEY_PREFIX)
    if workflow.handlers.get(event) is step:
        return _summarize_handler_failure(workflow, event)
    coverage = FailureCoverage.from_step(step)
    dependants = get_dependants(workflow, step)
    if step.depth:
        if coverage.is_complete:
            return SummaryItem(_LABEL, "The item continues", "`continue_on` lets the rest of the loop's body run.")
        return SummaryItem(_LABEL, "Fails its item", "Unless `continue_on` applies, the item of the loop fails.")
    failed_run = f"the run fails{_describe_handlers(workflow, 'failure', is_deferred=is_failure_handler_deferred)}"
    stopped_run = f"{_describe_aborted_steps(workflow, dependants)}{failed_run}"
    failure_kind = describe_failure_kind(coverage.exit_codes, has_output_patterns=coverage.has_output_patterns)
    if not (coverage.is_complete or failure_kind):
        return SummaryItem(_LABEL, _FAILS_RUN, _finish_sentence(stopped_run))
    if len(workflow.steps) == 1 and not coverage.marks_success:
        return SummaryItem(_LABEL, _FAILS_RUN, f"No other step can succeed, so despite `continue_on` {failed_run}.")
    continued_run = "it counts as a success" if coverage.marks_success else "the run partially succeeds"
    if dependants:
        verb = "runs" if len(dependants) == 1 else "run"
        continued_run = f"{format_step_names(dependants)} still {verb} and {continued_run}"
    if not coverage.is_complete:
        detail = f"{failure_kind}, {continued_run}; otherwise {stopped_run}"
        return SummaryItem(_LABEL, "Depends on the failure", _finish_sentence(detail))
    if coverage.marks_success:
        return SummaryItem(_LABEL, "Counts as a success", _finish_sentence(f"unless it times out, {continued_run}"))
    condition = "" if dependants else "if another step succeeds, "
    detail = f"{condition}{continued_run}{_describe_handlers(workflow, 'success')}"
    return SummaryItem(_LABEL, _CONTINUES, _finish_sentence(detail))


def _finish_sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _describe_aborted_steps(workflow: Workflow, dependants: list[Step]) -> str:
    """Return a clause on what becomes of `dependants`, which ends in a conjunction."""
    if not dependants:
        has_other_steps = len(workflow.steps) > 1
        return (
            "no step depends on it, so the others finish, but " if has_other_steps else "no `continue_on` applies, so "
        )
    subject = format_step_names(dependants)
    if any(get_dependants(workflow, dependant) for dependant in dependants):
        return f"{subject}, with all steps downstream, {'is' if len(dependants) == 1 else 'are'} aborted and "
    return f"{subject} {'is' if len(dependants) == 1 else 'are'} aborted and "


def _describe_handlers(workflow: Workflow, event: str, *, is_deferred: bool = False) -> str:
    """Return a clause on those of the handlers of `event` and of `exit` that `workflow` has, or ""."""
    if is_deferred and event in workflow.handlers:
        return f", which fires `{event}` once the retries of the whole run are used"
    events = [name for name in dict.fromkeys((event, "exit")) if name in workflow.handlers]
    if not events:
        return ""
    return f", which fires the {format_list(events, 'and')} {'handler' if len(events) == 1 else 'handlers'}"


def _summarize_handler_failure(workflow: Workflow, event: str) -> SummaryItem:
    if event == "init":
        detail = f"No step starts and the run is aborted{_describe_handlers(workflow, 'abort')}."
        return SummaryItem(_LABEL, "Aborts the run", detail)
    exit_clause = ", and `exit` still runs" if event != "exit" and "exit" in workflow.handlers else ""
    if event in ("success", "exit"):
        detail = f"A run that had fully succeeded ends as failed, without firing `failure`{exit_clause}."
        return SummaryItem(_LABEL, _FAILS_RUN, detail)
    return SummaryItem(_LABEL, "Changes nothing", f"The run keeps its status{exit_clause}.")
