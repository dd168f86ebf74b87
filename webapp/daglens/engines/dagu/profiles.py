"""The differences between Dagu releases, as data. Each profile is a copy of the previous one with its changes.

Other modules read a profile's fields, and never name or compare a particular profile.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .runtime_behavior import RUNTIME_2_5, RUNTIME_2_15, RUNTIME_2_32, RuntimeBehavior


def to_word_set(text: str) -> frozenset[str]:
    """Return the whitespace-separated words of `text`."""
    return frozenset(text.split())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Profile:
    """The keys and the behaviour of one Dagu release. `id` and `title` are those of its engine."""

    id: str
    title: str
    runtime: RuntimeBehavior
    #: The profile that loads a file with agent steps, if this release has removed them and was not requested.
    agent_fallback_profile: "Profile | None" = None

    # Accepted keys and values.
    root_keys: frozenset[str]
    step_keys: frozenset[str]
    #: The keys that `defaults` accepts.
    default_keys: frozenset[str]
    #: The keys of nested blocks that this release has and another lacks, as `block.key`. An action is `action.NAME`.
    versioned_keys: frozenset[str] = frozenset()
    executors: frozenset[str]
    workflow_types: frozenset[str]
    #: The type of a workflow that has no `type`.
    default_type: str
    reserved_step_names: frozenset[str] = frozenset()
    pull_policies: frozenset[str]
    llm_providers: frozenset[str]
    root_llm_providers: frozenset[str]
    harness_providers: frozenset[str]
    #: The root blocks from which a step without a type infers one. The first that is present applies.
    type_inference_blocks: tuple[str, ...]
    thinking_efforts: tuple[str, ...] = ("low", "medium", "high", "xhigh")
    #: The variables that Dagu sets for a run, if a secret cannot take their names.
    reserved_secret_names: frozenset[str] = frozenset()

    # Parsing and file layout.
    accepts_bom: bool = False
    skips_empty_documents: bool = False
    rewrites_env_maps: bool = False
    resolves_env_aliases: bool = False
    preserves_env_text: bool = False
    #: In `env`, `params` and labels, null is the empty string, floats have no exponent, and JSON stays JSON.
    has_plain_value_text: bool = False
    #: A key in another letter case counts as set, so that no default overwrites it.
    ignores_key_case: bool = False
    rejects_yaml_directives: bool = False
    keeps_carriage_returns: bool = False
    strips_subworkflow_final_newline: bool = False
    #: The first document also loses it, if the file has several.
    strips_main_final_newline: bool = False
    allows_cross_document_merge: bool = False
    can_subworkflow_share_main_name: bool = False
    has_workspaces: bool = False
    has_strict_validate_command: bool = False
    validate_command_ignores_base: bool = False

    # Root settings.
    checks_names: bool = False
    checks_retention: bool = False
    has_random_env_order: bool = False
    min_root_retry_limit: int
    merges_root_retry: bool = False
    duplicates_merged_lists: bool = False
    drops_root_llm_tools: bool = False
    has_schedule_descriptors: bool = False
    checks_queue_names: bool = False
    requires_finite_consts: bool = False
    #: Credentials can be written as `{secret: REF}`.
    has_secret_references: bool = False
    splits_ssh_shell: bool = True
    counts_evaluated_params: bool = False

    # Merging the base file.
    #: Keys whose built-in default is applied to the workflow first, and so overrides the base file's value.
    pre_merge_default_keys: tuple[str, ...] = ("shell", "max_active_runs", "overlap_policy")
    #: Keys for which an empty or false value overrides the base file's.
    clearable_root_keys: tuple[str, ...] = ()
    #: A `shell` in the workflow also replaces the arguments of the base file's shell.
    replaces_shell_args: bool = False
    merges_params_by_name: bool = False
    replaces_llm_tools: bool = False
    replaces_workspace_credentials: bool = False
    #: `worker_selector: local` and a selector map replace each other.
    replaces_worker_selector_form: bool = False
    #: Describes, for the user, the directory in which a step runs if no `working_dir` is set.
    default_working_dir: str

    # Steps.
    trims_command_first: bool = False
    has_lenient_preconditions: bool = False
    has_lenient_parallel: bool = False
    has_structured_outputs: bool = False
    has_scoped_references: bool = False
    has_harness_flags: bool = False
    applies_defaults_to_bodies: bool = False
    #: Step keys for which null is an error instead of absent.
    non_null_step_keys: tuple[str, ...] = ()
    rejects_cycles: bool = False
    infers_output_edges: bool = False
    #: A router adds a precondition and `continue_on.skipped` to each target, which it names once and never by id.
    routes_through_preconditions: bool = True
    #: Patterns may start with `num:`, and all are checked at load.
    checks_patterns: bool = False
    requires_repeat_criterion: bool = True
    clamps_policy_numbers: bool = False
    derives_outputs: bool = False
    checks_with_keys: bool = False
    checks_llm_tool_settings: bool = False
    keeps_jq_filter_as_command: bool = False
    #: A root `redis` gives its type only to a step whose `with` has a Redis command.
    infers_redis_from_settings: bool = False

    # Custom types.
    has_sprig: bool = False
    has_composed_schemas: bool = False
    allows_input_expressions: bool = False

    def supports_key(self, qualified_key: str) -> bool:
        """Return whether this release has `qualified_key`, which is written as in `versioned_keys`."""
        return qualified_key in self.versioned_keys or qualified_key not in _ALL_VERSIONED_KEYS


_COMMON_LLM_PROVIDERS = to_word_set("openai anthropic gemini openrouter local ollama vllm llama")
_KEYS_ADDED_IN_2_32 = to_word_set(
    """container.env_file harness.prompt_files human.task.artifacts human.task.push_back
    llm.ask_user llm.chat llm.connection llm.conversation llm.dags llm.files llm.max_file_chars llm.max_tools
    llm.mcp_servers llm.provider_order llm.skills llm.tool_result_max_bytes mail.command model.connection
    model.provider_order outputs.display parallel.separator params.title repeat_policy.on_limit schedule.business_days
    schedule.calendar schedule.params smtp.connection ssh.passphrase"""
) | {
    f"action.{name}"
    for name in """a2a.get_task a2a.send agent.run browser.extract browser.run clickhouse.query computer.extract
    computer.run data.filter decision decision.evaluate js.run mail.organize mail.search mcp.call nodes xlsx.append
    xlsx.convert xlsx.extract xlsx.info xlsx.list_sheets xlsx.read xlsx.sheet xlsx.update_rows xlsx.validate xlsx.write
    xlsx.write_cells""".split()
}

DAGU_2_5 = Profile(
    id="dagu-2.5",
    title="Dagu 2.5",
    runtime=RUNTIME_2_5,
    root_keys=to_word_set(
        """name group description type shell working_dir dotenv schedule skip_if_successful catchup_window
        overlap_policy log_dir artifacts log_output env handler_on step_types steps smtp mail_on error_mail info_mail
        wait_mail timeout_sec delay_sec restart_wait_sec hist_retention_days preconditions max_active_runs
        max_active_steps params max_clean_up_time_sec tags queue retry_policy max_output_size otel worker_selector
        container run_config registry_auths ssh s3 llm redis harnesses harness kubernetes secrets defaults"""
    ),
    step_keys=to_word_set(
        """name id description working_dir script call type command exec shell shell_packages config stdout stderr
        log_output output depends params parallel value routes timeout_sec mail_on_error signal_on_stop retry_policy
        repeat_policy continue_on preconditions env worker_selector container llm messages approval agent"""
    ),
    default_keys=to_word_set(
        "retry_policy repeat_policy continue_on timeout_sec mail_on_error signal_on_stop env preconditions agent"
    ),
    executors=to_word_set(
        """command shell ssh docker container k8s kubernetes http jq postgres sqlite redis harness template s3 archive
        dag subworkflow parallel chat agent mail sftp router gha github-action github_action"""
    ),
    workflow_types=to_word_set("graph chain"),
    default_type="chain",
    pull_policies=to_word_set("always never missing"),
    llm_providers=_COMMON_LLM_PROVIDERS | to_word_set("openai-codex google zai zhipu zhipuai glm"),
    root_llm_providers=_COMMON_LLM_PROVIDERS,
    harness_providers=to_word_set("claude codex copilot opencode pi"),
    type_inference_blocks=("container", "ssh", "redis", "harness"),
    keeps_carriage_returns=True,
    allows_cross_document_merge=True,
    can_subworkflow_share_main_name=True,
    validate_command_ignores_base=True,
    has_random_env_order=True,
    min_root_retry_limit=1,
    merges_root_retry=True,
    duplicates_merged_lists=True,
    drops_root_llm_tools=True,
    default_working_dir="the workflow file's directory",
    trims_command_first=True,
    has_lenient_preconditions=True,
    has_lenient_parallel=True,
)

DAGU_2_15 = replace(
    DAGU_2_5,
    id="dagu-2.15",
    title="Dagu 2.15",
    runtime=RUNTIME_2_15,
    agent_fallback_profile=DAGU_2_5,
    root_keys=DAGU_2_5.root_keys
    | to_word_set("actions consts labels tasks shell_args hist_retention_runs resources webhook tools"),
    step_keys=DAGU_2_5.step_keys - {"agent"}
    | to_word_set("run action with shell_args output_schema outputs inputs dependencies foreach"),
    default_keys=DAGU_2_5.default_keys - {"agent"},
    versioned_keys=to_word_set(
        """approval.rewind_to definition.output_schema harness.container schedule.profile secrets.ref smtp.oauth
        llm.max_context_tokens llm.observation_max_bytes llm.observation_keep_recent template.template_ref"""
    ),
    executors=DAGU_2_5.executors
    | to_word_set("action artifact data dag_enqueue file foreach git log noop outputs state wait"),
    workflow_types=to_word_set("graph chain build agent controller"),
    default_type="graph",
    reserved_step_names=to_word_set("ask_user __agent__"),
    pull_policies=DAGU_2_5.pull_policies | {"fallback"},
    llm_providers=DAGU_2_5.llm_providers | {"opencode"},
    root_llm_providers=DAGU_2_5.llm_providers | {"opencode"},
    harness_providers=DAGU_2_5.harness_providers
    | to_word_set("aider amp cline cursor deepseek droid gemini goose kiro qwen"),
    type_inference_blocks=("container", "ssh", "redis"),
    rewrites_env_maps=True,
    rejects_yaml_directives=True,
    keeps_carriage_returns=False,
    strips_subworkflow_final_newline=True,
    allows_cross_document_merge=False,
    can_subworkflow_share_main_name=False,
    has_workspaces=True,
    has_strict_validate_command=True,
    validate_command_ignores_base=False,
    checks_names=True,
    checks_retention=True,
    has_random_env_order=False,
    min_root_retry_limit=0,
    merges_root_retry=False,
    duplicates_merged_lists=False,
    drops_root_llm_tools=False,
    default_working_dir="a temporary directory created for each run",
    trims_command_first=False,
    has_lenient_preconditions=False,
    has_lenient_parallel=False,
    has_structured_outputs=True,
    has_scoped_references=True,
    has_harness_flags=True,
    has_sprig=True,
    has_composed_schemas=True,
    allows_input_expressions=True,
)

#: The variables that Dagu 2.32 sets for each run.
RUN_VARIABLES = to_word_set(
    """PWD DAG_NAME DAG_PARAMS_JSON DAG_WIKI_DIR DAG_DOCS_DIR DAG_WAITING_STEPS DAG_FAILED_STEPS DAG_PUSHBACK
    DAG_PUSHBACK_ITERATION DAG_PUSHBACK_PREVIOUS_STDOUT_FILE DAG_RUN_ID DAG_RUN_LOG_FILE DAG_RUN_STATUS DAG_RUN_WORK_DIR
    DAG_RUN_ARTIFACTS_DIR DAG_RUN_IDENTITY_TOKEN_FILE DAG_RUN_STEP_NAME DAG_RUN_STEP_STDOUT_FILE
    DAG_RUN_STEP_STDERR_FILE DAG_RUN_STEP_REPEAT_INDEX DAGU_OUTPUT_FILE DAGU_PARAMS_JSON DAGU_PARALLEL_ITEM
    DAGU_DAG_DEFINITION_ID DAGU_A2A_CONTEXT_ID DAGU_EXTERNAL_STEP_RETRY DAGU_QUEUE_DISPATCH_RETRY"""
)

DAGU_2_32 = replace(
    DAGU_2_15,
    id="dagu-2.32",
    title="Dagu 2.32",
    runtime=RUNTIME_2_32,
    root_keys=DAGU_2_15.root_keys
    | to_word_set(
        "calendar dates disabled identity mail_accounts node outputs restart_policy sandbox slot_retention_days watch"
    ),
    step_keys=DAGU_2_15.step_keys | to_word_set("agent_run fail_on identity nodes pass_env sandbox secrets stdin"),
    default_keys=DAGU_2_15.default_keys | {"max_concurrent"},
    versioned_keys=DAGU_2_15.versioned_keys | _KEYS_ADDED_IN_2_32,
    executors=DAGU_2_15.executors | to_word_set("a2a browser clickhouse computer decision js mcp nodes xlsx"),
    llm_providers=DAGU_2_15.llm_providers - {"openai-codex"},
    root_llm_providers=DAGU_2_15.root_llm_providers - {"openai-codex"},
    harness_providers=DAGU_2_15.harness_providers | {"kilo", "omp"},
    thinking_efforts=("none", "minimal", *DAGU_2_15.thinking_efforts, "max"),
    reserved_secret_names=RUN_VARIABLES - {"PWD"},
    accepts_bom=True,
    strips_main_final_newline=True,
    skips_empty_documents=True,
    resolves_env_aliases=True,
    preserves_env_text=True,
    has_plain_value_text=True,
    ignores_key_case=True,
    has_schedule_descriptors=True,
    checks_queue_names=True,
    requires_finite_consts=True,
    has_secret_references=True,
    splits_ssh_shell=False,
    counts_evaluated_params=True,
    pre_merge_default_keys=(),
    clearable_root_keys=("queue", "disabled", "skip_if_successful", "catchup_window"),
    replaces_shell_args=True,
    merges_params_by_name=True,
    replaces_llm_tools=True,
    replaces_workspace_credentials=True,
    non_null_step_keys=("outputs", "identity", "sandbox"),
    replaces_worker_selector_form=True,
    applies_defaults_to_bodies=True,
    rejects_cycles=True,
    infers_output_edges=True,
    routes_through_preconditions=False,
    checks_patterns=True,
    requires_repeat_criterion=False,
    clamps_policy_numbers=True,
    derives_outputs=True,
    checks_with_keys=True,
    checks_llm_tool_settings=True,
    keeps_jq_filter_as_command=True,
    infers_redis_from_settings=True,
)

#: By id, newest first. The first is the default.
PROFILES = {profile.id: profile for profile in (DAGU_2_32, DAGU_2_15, DAGU_2_5)}
_ALL_VERSIONED_KEYS = frozenset(key for profile in PROFILES.values() for key in profile.versioned_keys)
NEWEST_PROFILE = next(iter(PROFILES.values()))
NEWER_RELEASE_HINT = f"It may be newer than {NEWEST_PROFILE.title}."


def describe_availability(is_available: Callable[[Profile], object]) -> str:
    """Return a hint that names the profiles for which `is_available` is true, or an empty string if there is none."""
    titles = [profile.title for profile in reversed(PROFILES.values()) if is_available(profile)]
    if not titles:
        return ""
    *older_titles, newest_title = titles
    return f"{', '.join(older_titles)} and {newest_title} have it." if older_titles else f"{newest_title} has it."
