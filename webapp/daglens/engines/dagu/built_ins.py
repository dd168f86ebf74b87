"""Dagu's built-in defaults: the values that apply when no file sets a key."""

from daglens.resolver.values import Fields, make_built_in_value

from .profiles import Profile

ROOT_BUILT_INS: Fields = {
    "shell": make_built_in_value(None, "the machine's default shell"),
    "max_active_runs": make_built_in_value(1),
    "overlap_policy": make_built_in_value("skip"),
    "dotenv": make_built_in_value([".env"]),
    "log_output": make_built_in_value("separate"),
}
#: The defaults of the keys of a parameter declaration.
PARAM_BUILT_INS: Fields = {"type": make_built_in_value("string"), "required": make_built_in_value(False)}


def build_step_built_ins(profile: Profile) -> Fields:
    """Return the defaults of a step's keys in `profile`. `shell` applies only to a step that runs in a local shell."""
    return {
        "timeout_sec": make_built_in_value(0, "no limit"),
        "retry_policy": make_built_in_value(None, "no retry"),
        "repeat_policy": make_built_in_value(None, "runs once"),
        "continue_on": make_built_in_value(None, "a failure or a skip stops the steps after it"),
        "mail_on_error": make_built_in_value(False),
        "signal_on_stop": make_built_in_value(None, "the signal that the run received"),
        "working_dir": make_built_in_value(None, profile.default_working_dir),
        "log_output": ROOT_BUILT_INS["log_output"],
        "shell": ROOT_BUILT_INS["shell"],
    }
