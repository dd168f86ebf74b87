"""Validators for language model settings: `llm`, `messages`, and the `agent` block of an agent step."""

from collections.abc import Collection, Mapping

from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.validators import (
    Validator,
    accept_any,
    compose_validators,
    report_bad_value,
    report_missing_key,
    require_list_of,
    require_one_of,
    require_range,
    validate_boolean,
    validate_non_empty,
    validate_text,
)
from daglens.resolver.values import Value

from .credentials import validate_optional_connection
from .profiles import Profile
from .validators import (
    SCOPED_REFERENCE_PATTERN,
    assign_validator,
    build_block_validator,
    build_versioned_block_validator,
    check_exclusive_keys,
    dispatch_by_type,
    filter_non_empty,
    remove_fields,
    require_item_or_list,
    validate_any_map,
    validate_integer,
    validate_number,
    validate_string_list,
    with_fields,
)

#: The `llm` keys that configure tool calls.
_TOOL_KEYS = ("tools", "max_tool_iterations", "web_search")
#: The `llm` keys that apply only to an agent workflow.
AGENT_ONLY_KEYS = ("max_context_tokens", "observation_max_bytes", "observation_keep_recent")
_STEP_ONLY_KEYS = ("files", "max_file_chars", "mcp_servers", "chat", "ask_user", "conversation")
#: The keys that a `connection` replaces.
_ENDPOINT_KEYS = ("provider", "base_url", "api_key_name")

#: The keys that are valid both in `llm` and in each entry of its `model` list.
_MODEL_FIELD_VALIDATORS = {
    **assign_validator("provider base_url api_key_name", validate_text),
    **assign_validator("temperature top_p", validate_number),
    "max_tokens": validate_integer,
    "connection": validate_optional_connection,
    "provider_order": validate_string_list,
}
_RANGE_VALIDATORS = {"temperature": require_range(0, 2), "top_p": require_range(0, 1), "max_tokens": require_range(1)}

_TOOL_RANGE_VALIDATORS = {
    **assign_validator("max_tool_iterations max_tools max_file_chars", require_range(1)),
    "tool_result_max_bytes": require_range(0),
}

_validate_web_search = build_block_validator(
    {
        "enabled": validate_boolean,
        "max_uses": validate_integer,
        **assign_validator("allowed_domains blocked_domains", validate_string_list),
        "user_location": validate_any_map,
    }
)


def _check_model_source(model: Value, collector: ProblemCollector) -> Value:
    """Require either `provider` or `connection` in an entry of a `model` list."""
    check_exclusive_keys(filter_non_empty(model.fields), "connection", _ENDPOINT_KEYS, collector)
    if "provider" not in model.fields and not model.get("connection").data:
        report_missing_key("provider", model, collector)
    return model


def _expand_server_name(name: Value, collector: ProblemCollector) -> Value:
    return name.with_data({"connection": validate_optional_connection(name.derive_child(name.data), collector)})


def _lowercase_header_names(headers: Value, collector: ProblemCollector) -> Value:
    return headers.with_data({name.lower(): value for name, value in headers.fields.items()})


_MCP_SERVER_VALIDATORS = {
    "connection": validate_optional_connection,
    **assign_validator("name url", validate_text),
    "headers": compose_validators(validate_any_map, _lowercase_header_names),
    **assign_validator("tools unattended", accept_any),
}
_validate_mcp_server = dispatch_by_type(
    "a connection name or a map", str=_expand_server_name, dict=build_block_validator(_MCP_SERVER_VALIDATORS)
)
_validate_tool_workflow = build_block_validator({"name": validate_text, "params": accept_any}, required=["name"])

_LLM_FIELD_VALIDATORS = {
    **_MODEL_FIELD_VALIDATORS,
    "system": validate_text,
    "stream": validate_boolean,
    "thinking": build_block_validator(
        {
            **assign_validator("enabled include_in_output", validate_boolean),
            "effort": validate_text,
            "budget_tokens": validate_integer,
        }
    ),
    "tools": validate_string_list,
    "web_search": _validate_web_search,
    **dict.fromkeys(_TOOL_RANGE_VALIDATORS, validate_integer),
    "dags": require_list_of(_validate_tool_workflow),
    "mcp_servers": require_list_of(_validate_mcp_server),
    "files": require_item_or_list(validate_text),
    "skills": accept_any,
    **assign_validator("chat ask_user", validate_boolean),
    "conversation": validate_text,
    **dict.fromkeys(AGENT_ONLY_KEYS, validate_integer),
}

validate_messages = require_list_of(
    build_block_validator(
        {
            "role": require_one_of(["system", "user", "assistant", "tool"]),
            "content": compose_validators(validate_text, validate_non_empty),
        },
        required=["role", "content"],
    )
)

#: The keys of `defaults.agent`. A step's `agent` block also accepts `web_search`.
AGENT_DEFAULT_VALIDATORS = {
    **assign_validator("model soul prompt", validate_text),
    **assign_validator("tools memory", validate_any_map),
    "skills": validate_string_list,
    "max_iterations": validate_integer,
    "safe_mode": validate_boolean,
}
validate_agent = build_block_validator({**AGENT_DEFAULT_VALIDATORS, "web_search": _validate_web_search})


def build_llm_validator(profile: Profile) -> Validator:
    """Return a validator for the keys and types of an `llm` block. It does not check ranges or provider names."""
    model_validators = {**_MODEL_FIELD_VALIDATORS, "name": validate_text}
    validate_model = compose_validators(
        build_versioned_block_validator(profile, "model", model_validators, required=["name"]), _check_model_source
    )
    validate_models = dispatch_by_type(
        "a model name or a list of models",
        str=accept_any,
        list=compose_validators(validate_non_empty, require_list_of(validate_model)),
    )
    return build_versioned_block_validator(profile, "llm", {**_LLM_FIELD_VALIDATORS, "model": validate_models})


def build_root_llm_validator(profile: Profile) -> Validator:
    """Return the validator for a workflow's `llm`. It also checks values, and removes keys that `profile` drops."""

    def validate_root_llm(llm: Value, collector: ProblemCollector) -> Value:
        """Check the values of `llm`. If `profile` drops the root tool keys, remove them with a warning."""
        _check_llm_values(llm, profile.root_llm_providers, profile, collector)
        for key in _STEP_ONLY_KEYS:
            if key in llm.fields:
                report_bad_value(llm.get(key), collector, "is not valid at the root", "Set it on each chat step.")
        dropped_keys = [key for key in _TOOL_KEYS if key in llm.fields] if profile.drops_root_llm_tools else []
        for key in dropped_keys:
            message = f"{profile.title} drops {quote_code(key)} from the workflow's `llm`, so no step inherits it."
            collector.add_warning("no-effect", llm.get(key), message, "Set it in the `llm` of each chat step.")
        return remove_fields(llm, *dropped_keys)

    return compose_validators(build_llm_validator(profile), validate_root_llm)


def inherit_connection(llm: Value, root_llm: Value) -> Value:
    """Return a chat step's own `llm` with the `connection` and the `model` that it takes from `root_llm`."""
    root_connection = root_llm.get("connection")
    inherited_fields = {}
    if root_connection.data and not (llm.get("provider").data or llm.get("connection").data or llm.get("model").items):
        inherited_fields["connection"] = root_connection
    connection = inherited_fields.get("connection", llm.get("connection"))
    has_root_connection = connection.data and connection.data == root_connection.data
    if has_root_connection and root_llm.get("model").text and not llm.get("model").data:
        inherited_fields["model"] = root_llm.get("model")
    return with_fields(llm, inherited_fields) if inherited_fields else llm


def reject_chat_only_keys(llm: Value, collector: ProblemCollector) -> None:
    """Report the keys in the own `llm` of a step that is not a chat step, which only such a step can have."""
    for key in ("connection", "mcp_servers"):
        if llm.get(key).data:
            report_bad_value(llm.get(key), collector, "works only on a chat step")


def check_step_llm(llm: Value, profile: Profile, collector: ProblemCollector, *, is_chat: bool) -> None:
    """Report invalid values and a missing `model` or `provider` in a step's `llm`, inherited or not."""
    _check_llm_values(llm, profile.llm_providers, profile, collector)
    has_connection = is_chat and llm.get("connection").data
    if has_connection:
        conflicting_keys = [*_ENDPOINT_KEYS, "model"] if llm.get("model").items else _ENDPOINT_KEYS
        hint = "The connection decides where the request goes."
        check_exclusive_keys(filter_non_empty(llm.fields), "connection", conflicting_keys, collector, hint)
    subject = "A chat step's `llm`" if is_chat else "The `llm` of this step"
    hint = "A step's own `llm` settings replace the workflow's, so add it here."
    if not is_chat and llm.get("connection").data:
        hint = "Only a chat step can use a `connection`. Give this step its own `llm`."
    if not llm.get("model").data:
        report_missing_key("model", llm, collector, subject, hint)
    elif llm.get("model").text and not llm.get("provider").data and not has_connection:
        report_missing_key("provider", llm, collector, subject, hint)


def _check_llm_values(llm: Value, providers: Collection[str], profile: Profile, collector: ProblemCollector) -> None:
    """Check ranges, providers and `thinking.effort`. `providers` applies to `llm` itself, not to its `model` list."""
    _check_model_values(llm, providers, profile, collector)
    for model in llm.get("model").items:
        _check_model_values(model, profile.llm_providers, profile, collector)
    effort = llm.get("thinking", "effort")
    if effort.text:
        require_one_of(profile.thinking_efforts)(effort, collector)
    if profile.checks_llm_tool_settings:
        _check_ranges(llm, _TOOL_RANGE_VALIDATORS, collector)
        check_exclusive_keys(filter_non_empty(llm.fields), "dags", ["tools"], collector, "`dags` supersedes `tools`.")


def _check_ranges(block: Value, range_validators: Mapping[str, Validator], collector: ProblemCollector) -> None:
    for key, validate_range in range_validators.items():
        if type(block.get(key).data) in (int, float):
            validate_range(block.get(key), collector)


def _check_model_values(
    model: Value, providers: Collection[str], profile: Profile, collector: ProblemCollector
) -> None:
    """Report numbers out of range, and a `provider` that is neither in `providers` nor a run-time reference."""
    _check_ranges(model, _RANGE_VALIDATORS, collector)
    provider = model.get("provider")
    is_reference = profile.has_scoped_references and SCOPED_REFERENCE_PATTERN.search(provider.text)
    if provider.text and not is_reference:
        require_one_of(sorted(providers))(provider, collector)
        if model.get("provider_order").data and provider.text != "openrouter":
            report_bad_value(model.get("provider_order"), collector, "works only with the provider `openrouter`")
