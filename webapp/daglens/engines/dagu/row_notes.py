"""The sentences that a panel shows below a setting whose effect its value does not make obvious."""

from daglens.resolver.model import Step
from daglens.resolver.values import ABSENT, Fields

from .profiles import Profile
from .triggers import is_service

_ROOT_NOTES = {
    "overlap_policy": "Applies only to the times missed within `catchup_window`. "
    "Any other scheduled start is dropped while a run is active.",
    "delay_sec": "The least time between the starts of two steps.",
    "max_clean_up_time_sec": "How long the commands of a stopped run get before they are killed.",
    "disabled": "No new run starts.",
    "calendar": "A cron start that is not on a business day of this calendar is dropped, not moved.",
    "schedule.options": "The starts that have their own calendar, business days or parameters.",
    "watch": "Each file that arrives in `path` starts a run.",
    "node": "Runs only on an inventory node that its caller chooses.",
    "dates": "Steps read each as `${dates.NAME}`. A shift counts from the scheduled time unless `from` is set.",
    "outputs": "The results of a run, each taken from an output of a step.",
    "identity": "Cloud credentials for the steps, but not for a `foreach` body.",
    "sandbox": "Local commands and coding agents run apart from the host.",
    "mail_accounts": "The mailboxes that `mail` actions can use.",
    "slot_retention_days": "How long the record of each scheduled time is kept.",
}
_STEP_NOTES = {
    "inferred_depends": "The step waits for these as for `depends`, and is skipped if one of them is.",
    "fail_on": "Fails an attempt that exits with 0 if this matches.",
    "stdin": "The file that the command reads as its standard input.",
    "pass_env": "The variables that the child run gets from this one.",
    "secrets": "The step gets only these of the workflow's secrets.",
    "identity": "The step's cloud credentials.",
    "sandbox": "Runs apart from the host.",
    "nodes": "Runs once on each inventory node that matches.",
    "chat": "The step talks with a person.",
    "ask_user": "The step can ask a person a question.",
    "conversation": "Steps that name the same conversation continue it.",
    "prompt_files": "The prompt is read from these files when the step runs.",
    "human_task.push_back": "The person can send the run back to the step in `rewind_to`.",
}
#: The notes for a step that opts out of a root setting with `false`.
_OPT_OUT_NOTES = {"sandbox": "Runs outside any sandbox.", "identity": "The step gets no cloud credentials."}


def build_root_notes(settings: Fields) -> dict[str, str]:
    """Return the note of each key of the root `settings` that has one."""
    notes = _select_notes(_ROOT_NOTES, settings)
    if is_service(settings):
        notes["restart_policy"] = "A service: it is started again whenever it ends, after `restart_wait_sec`."
    if any(entry.text.startswith("@every") for entry in settings.get("schedule", ABSENT).items):
        notes["schedule"] = "`@every` counts from 1970-01-01 00:00 UTC, not from the last run."
    if "calendar" in notes and settings["calendar"].text == "none":
        notes["calendar"] = "No calendar applies."
    return notes


def build_step_notes(profile: Profile, step: Step) -> dict[str, str]:
    """Return the note of each key of `step` that has one."""
    values = step.run_time | step.values
    notes = _select_notes(_STEP_NOTES, values)
    notes |= {key: note for key, note in _OPT_OUT_NOTES.items() if values.get(key, ABSENT).data is False}
    if "working_dir" in step.run_time and "working_dir" in step.values:
        span = step.run_time["working_dir"].error_span
        notes["working_dir"] = f"A relative path, so it is under the workflow's working directory, set at {span}."
    if profile.runtime.skips_route_dependants:
        notes["routes"] = "A target that is not chosen is skipped, and so are the steps that only it leads to."
    else:
        notes["routes"] = "A target that is not chosen is skipped, but the steps that depend on it still run."
    return notes


def _select_notes(notes: dict[str, str], values: Fields) -> dict[str, str]:
    """Return the `notes` whose key has a written, non-empty value."""
    return {key: notes[key] for key, value in values.items() if key in notes and value.data and value.origin.span}
