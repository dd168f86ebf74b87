"""What each Dagu release does with a loaded workflow at run time, as data. Each profile holds one of these."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RuntimeBehavior:
    """The run-time behaviour of one Dagu release, where releases differ."""

    # Handlers.
    retries_handlers: bool
    applies_handler_env: bool
    #: The `failure` handler does not run while the root `retry_policy` has retries left.
    defers_failure_handler: bool
    #: A handler that starts after the workflow's timeout runs without that limit. Otherwise it fails at once.
    runs_handlers_after_timeout: bool
    #: `exit` also runs if the workflow's timeout has failed the handler before it.
    runs_exit_after_handler_timeout: bool = False

    # Steps.
    #: The steps that depend only on a route target that was not chosen are skipped with it.
    skips_route_dependants: bool
    #: A `foreach` body sees the `output` variables of the steps before the loop, and the loop's `env`.
    passes_variables_to_bodies: bool
    #: A pattern that starts with `num:` compares numbers. Otherwise it is plain text.
    compares_numbers: bool
    #: Backticks and `$(...)` are run in `env`.
    runs_env_commands: bool
    #: A step's `repeat_policy` still applies after an attempt that timed out.
    repeats_after_timeout: bool
    #: `delay_sec` also follows the last start of a step, before the handlers.
    delays_after_last_start: bool = True
    #: A step without `working_dir` runs in a new directory for each run, instead of in that of its file.
    uses_temporary_working_dir: bool
    #: An `sftp` step whose `with` names no host connects through the root `ssh`.
    sftp_inherits_connection: bool

    # Failures.
    #: The workflow's timeout aborts a step that waits for an interval, or that has preconditions still to test.
    aborts_waiting_steps: bool = False
    #: `mark_success` also applies to a failure whose code `retry_policy.exit_code` does not list.
    marks_success_with_retries_left: bool = False
    #: A run holds one error, so a repetition that withdraws its own also erases those of earlier steps.
    keeps_only_latest_error: bool = True
    #: A run with an aborted step does not succeed, even partially.
    counts_aborted_steps: bool = False
    #: A step whose child run does not meet its preconditions is skipped. Otherwise it fails.
    skips_caller_of_cancelled_child: bool = False

    # The server.
    #: A run does not start if it is given a parameter that the workflow does not declare.
    rejects_undeclared_params: bool
    #: Files whose names end in one of these, ignoring case, are tests and are never scheduled.
    test_file_suffixes: tuple[str, ...]
    #: The top-level directories that recursive discovery skips, besides that of the workspaces.
    reserved_directories: tuple[str, ...]
    #: `max_active_steps` and the root `retry_policy.limit` in the base file that Dagu writes on its first start.
    initial_max_active_steps: int = 10
    initial_retry_limit: int


RUNTIME_2_5 = RuntimeBehavior(
    retries_handlers=False,
    applies_handler_env=False,
    defers_failure_handler=False,
    runs_handlers_after_timeout=False,
    skips_route_dependants=False,
    passes_variables_to_bodies=False,
    compares_numbers=False,
    runs_env_commands=True,
    repeats_after_timeout=True,
    uses_temporary_working_dir=False,
    sftp_inherits_connection=False,
    rejects_undeclared_params=False,
    test_file_suffixes=(),
    reserved_directories=(),
    initial_retry_limit=3,
)
RUNTIME_2_15 = replace(
    RUNTIME_2_5,
    applies_handler_env=True,
    defers_failure_handler=True,
    runs_handlers_after_timeout=True,
    runs_env_commands=False,
    uses_temporary_working_dir=True,
    initial_retry_limit=0,
)
RUNTIME_2_32 = replace(
    RUNTIME_2_15,
    aborts_waiting_steps=True,
    marks_success_with_retries_left=True,
    keeps_only_latest_error=False,
    counts_aborted_steps=True,
    skips_caller_of_cancelled_child=True,
    retries_handlers=True,
    skips_route_dependants=True,
    passes_variables_to_bodies=True,
    compares_numbers=True,
    sftp_inherits_connection=True,
    repeats_after_timeout=False,
    delays_after_last_start=False,
    runs_exit_after_handler_timeout=True,
    rejects_undeclared_params=True,
    test_file_suffixes=(".test.yaml", ".test.yml"),
    reserved_directories=("skills", "a2a"),
)
