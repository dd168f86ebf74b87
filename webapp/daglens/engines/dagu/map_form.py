"""Key spelling in map-form steps (`steps` as a map), where Dagu rejects snake_case and accepts camelCase."""

from collections.abc import Iterable

from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.values import Value

from .keys import normalize_key
from .scope import DocumentScope

#: The nested blocks that follow the same rule, with their space-separated snake_case keys.
_SNAKE_CASE_KEYS_BY_BLOCK = {
    "retry_policy": "interval_sec exit_code max_interval_sec",
    "repeat_policy": "interval_sec exit_code max_interval_sec",
    "approval": "rewind_to",
    "llm": "top_p max_tokens base_url api_key_name max_tool_iterations web_search",
    "thinking": "budget_tokens include_in_output",
    "web_search": "max_uses allowed_domains blocked_domains user_location",
    "agent": "max_iterations safe_mode web_search",
}


def normalize_map_step_keys(raw_step: Value, scope: DocumentScope, collector: ProblemCollector) -> Value:
    """Return `raw_step` with the snake_case keys of a list-form step, and report the spellings that Dagu rejects.

    In a step with `run`, `action` or a custom type, Dagu rejects both spellings of a multi-word key.
    """
    has_action = "run" in raw_step.fields or "action" in raw_step.fields
    is_rewritten = has_action or raw_step.get("type").text.strip() in scope.definitions
    return _normalize_block_keys(raw_step, scope.profile.step_keys, collector, accepts_camel_case=not is_rewritten)


def _normalize_block_keys(
    block: Value, known_keys: Iterable[str], collector: ProblemCollector, *, accepts_camel_case: bool
) -> Value:
    """Return `block` with each multi-word key spelled as in `known_keys`, and recurse into nested blocks."""
    snake_case_keys = {normalize_key(key): key for key in known_keys if "_" in key}
    fields = {}
    for raw_key, value in block.fields.items():
        key = snake_case_keys.get(normalize_key(raw_key), raw_key)
        if key in snake_case_keys.values() and ("_" in raw_key or not accepts_camel_case):
            message = f"Dagu rejects {quote_code(raw_key)} in a step that is written as a map entry."
            collector.add_error("unknown-key", value, message, f"Write the steps as a list, with {quote_code(key)}.")
        if key in _SNAKE_CASE_KEYS_BY_BLOCK and isinstance(value.data, dict):
            nested_keys = _SNAKE_CASE_KEYS_BY_BLOCK[key].split()
            value = _normalize_block_keys(value, nested_keys, collector, accepts_camel_case=accepts_camel_case)
        fields[key] = value
    return block.with_data(fields)
