"""The lint rules for Cannectors pipelines."""

from . import (
    empty_status_list,
    first_record_body,
    nested_misses_defaults,
    retry_without_attempts,
    shared_rules,
    silent_output_loss,
)

LINT_RULES = (
    *shared_rules.RULES,
    empty_status_list.RULE,
    first_record_body.RULE,
    nested_misses_defaults.RULE,
    retry_without_attempts.RULE,
    silent_output_loss.RULE,
)
