"""The settings that Dagu loads, but ignores at run time."""

from daglens.resolver.model import Step, Workflow
from daglens.resolver.values import ABSENT

from .profiles import Profile


def is_handler(step: Step, workflow: Workflow) -> bool:
    """Return True if `step` is a handler of `workflow`. A step in a handler's `foreach` body is not."""
    return step in workflow.handlers.values()


def find_ignored_step_keys(profile: Profile, workflow: Workflow, step: Step) -> dict[str, str]:
    """Return the reason for each non-empty key of `step.values` that has no effect at run time."""
    if not is_handler(step, workflow):
        return {}
    reasons = {
        "continue_on": "No step waits for a handler, so Dagu ignores its `continue_on`.",
        "repeat_policy": "Dagu never repeats a handler.",
    }
    if not profile.runtime.retries_handlers:
        reasons["retry_policy"] = f"{profile.title} runs a handler once, whatever its `retry_policy`."
    if not profile.runtime.applies_handler_env:
        reasons["env"] = f"{profile.title} ignores a handler's `env`."
    return {key: reason for key, reason in reasons.items() if step.values.get(key, ABSENT).data}


def find_ignored_root_keys(workflow: Workflow) -> dict[str, str]:
    """Return the reason for each key of `workflow.values` that has no effect at run time."""
    reasons = {}
    if workflow.values.get("max_active_runs", ABSENT).data not in (None, 0, 1):
        reasons["max_active_runs"] = (
            "Dagu ignores `max_active_runs`: a scheduled start is dropped while another run is active or queued."
        )
    if is_subworkflow(workflow) and workflow.values.get("retry_policy", ABSENT).get("limit").data:
        reasons["retry_policy"] = "Only the scheduler retries a run, and never a child run."
    if is_subworkflow(workflow) and workflow.values.get("disabled", ABSENT).data:
        reasons["disabled"] = "Only the first document of a file can be disabled."
    return reasons


def is_subworkflow(workflow: Workflow) -> bool:
    """Return True if `workflow` is a later document of its file, which can run only as a child."""
    return workflow.id != workflow.file
