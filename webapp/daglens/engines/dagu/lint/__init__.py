"""The lint rules for Dagu workflows."""

from daglens.analysis.lint.context import LintContext
from daglens.resolver.lint_rules import LintRule

from ..profiles import Profile
from . import (
    accidental_edge,
    base_params,
    base_trigger,
    blended_handler,
    bypassed_sandbox,
    call_cycle,
    date_without_schedule,
    daylight_saving,
    dead_handler,
    deprecated_spelling,
    dropped_base_setting,
    dropped_repeat,
    dropped_start,
    epoch_interval,
    ignored_at_run_time,
    literal_command,
    literal_path,
    lost_field,
    merge_overwrites,
    missing_param,
    missing_workflow,
    multiplied_retries,
    negative_limit,
    no_business_day,
    order_by_version,
    retyped_value,
    shared_rules,
    split_param,
    stdin_text,
    unchained_steps,
    undeclared_param,
    unescaped_output,
    unordered_output,
    unreachable_timeout,
    unreadable_calendar,
    unresolved_output,
    unscheduled_file,
    withheld_secret,
)

_RULES_FOR_ALL_PROFILES = (
    *shared_rules.RULES,
    blended_handler.RULE,
    call_cycle.RULE,
    dead_handler.RULE,
    daylight_saving.RULE,
    dropped_repeat.RULE,
    dropped_start.RULE,
    ignored_at_run_time.RULE,
    literal_command.RULE,
    literal_path.RULE,
    lost_field.RULE,
    merge_overwrites.RULE,
    missing_param.RULE,
    missing_workflow.RULE,
    multiplied_retries.RULE,
    order_by_version.RULE,
    retyped_value.RULE,
    split_param.RULE,
    unchained_steps.RULE,
    unordered_output.RULE,
    unreachable_timeout.RULE,
)


def list_lint_rules(profile: Profile) -> list[LintRule[LintContext]]:
    """Return the rules that apply to the release that `profile` describes."""
    conditions = {
        accidental_edge.RULE: profile.infers_output_edges,
        base_params.RULE: profile.merges_params_by_name,
        base_trigger.RULE: "watch" in profile.root_keys,
        bypassed_sandbox.RULE: "sandbox" in profile.root_keys,
        date_without_schedule.RULE: "dates" in profile.root_keys,
        deprecated_spelling.RULE: profile.supports_key("llm.dags"),
        dropped_base_setting.RULE: profile.replaces_shell_args,
        epoch_interval.RULE: profile.has_schedule_descriptors,
        negative_limit.RULE: profile.clamps_policy_numbers,
        no_business_day.RULE: "calendar" in profile.root_keys,
        stdin_text.RULE: "stdin" in profile.step_keys,
        undeclared_param.RULE: profile.runtime.rejects_undeclared_params,
        unescaped_output.RULE: profile.derives_outputs,
        unreadable_calendar.RULE: "calendar" in profile.root_keys,
        unresolved_output.RULE: profile.infers_output_edges,
        unscheduled_file.RULE: bool(profile.runtime.test_file_suffixes),
        withheld_secret.RULE: "secrets" in profile.step_keys,
    }
    return [*_RULES_FOR_ALL_PROFILES, *(rule for rule, applies in conditions.items() if applies)]
