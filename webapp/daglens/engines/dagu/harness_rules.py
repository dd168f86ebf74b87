"""The providers, models and constraints of steps that prompt a coding agent."""

from collections.abc import Iterator

from daglens.resolver.problems import quote_code
from daglens.resolver.validators import report_bad_value, report_missing_key, require_one_of
from daglens.resolver.values import Value

from .harness_actions import FULL_PROVIDER_KEYS, MODEL_KEYS
from .scope import DocumentScope
from .step_context import StepCheckContext
from .validators import build_block_validator, remove_fields, validate_string_list, validate_trimmed_text, with_fields

#: The built-in providers for which `agent.run` has no system prompt and no tools.
_PLAIN_PROVIDERS = ("aider", "amp", "cursor", "kiro", "omp")
_PLAIN_PROVIDERS_WITH_MODEL = ("aider",)
_SCHEMA_MAP_KEYS = ("properties", "patternProperties", "$defs", "definitions")
_SUBSCHEMA_KEYS = ("items", "prefixItems", "allOf", "anyOf", "oneOf")

_validate_effort = require_one_of(["low", "medium", "high", "xhigh", "max"])
_validate_fallback = build_block_validator(
    {**dict.fromkeys(("provider", *MODEL_KEYS), validate_trimmed_text), "args": validate_string_list},
    required=["provider"],
)


def check_harness_step(context: StepCheckContext) -> None:
    """Require a prompt and known providers, and reject `script` together with `container`."""
    if "agent_run" in context.values:
        return
    if not context.get("command").data and "prompt_files" not in context.values:
        context.report_missing_key("command")
    settings = context.values.get("with", context.raw_step)
    if not context.get("with", "provider").data:
        report_missing_key("provider", settings, context.collector, "`harness`")
    for entry in (context.get("with"), *context.get("with", "fallback").items):
        if "${" not in entry.get("provider").text:
            _check_provider(entry.get("provider"), context)
    if context.scope.profile.supports_key("harness.prompt_files") and context.get("with", "connection").data:
        _find_model(settings, context.get("with", "connection"), context)
    if context.get("container").data and context.get("script").data:
        message = "A harness step in a container cannot have a script."
        context.collector.add_error("conflict", context.get("script"), message, "Remove one.")


def _check_provider(provider: Value, context: StepCheckContext) -> None:
    """Report `provider` unless it is empty, is defined in `harnesses` or is built in."""
    if provider.data and context.scope.get_setting("harnesses", provider.text).data is None:
        require_one_of(sorted(context.scope.profile.harness_providers))(provider, context.collector)


def _find_model(settings: Value, connection: Value, context: StepCheckContext) -> Value:
    """Return the `model` in `settings`, or else the root's if `connection` is the root's. Report a missing one."""
    root_llm = context.scope.get_setting("llm")
    model = settings.get("model")
    if not model.data and connection.data == root_llm.get("connection").data and root_llm.get("model").text:
        return root_llm.get("model")
    if not model.data:
        hint = "Add `model`, or set it in the workflow's `llm` beside the same `connection`."
        report_missing_key("model", settings, context.collector, "A coding agent with a connection", hint)
    return model


def is_full_provider(provider: str, scope: DocumentScope) -> bool:
    """Return whether `agent.run` can give `provider` a system prompt and tools."""
    return provider in scope.profile.harness_providers and provider not in _PLAIN_PROVIDERS


def resolve_agent_run(context: StepCheckContext) -> None:
    """Check an `agent.run` step, and complete its `with` and each fallback from the workflow's `llm`."""
    settings = context.get("with")
    if not settings.get("provider").text:
        return
    if not is_full_provider(settings.get("provider").text, context.scope):
        _reject_keys(context.get("agent_run"), FULL_PROVIDER_KEYS, settings.get("provider"), context)
    settings = _resolve_model(settings, context)
    if fallbacks := settings.get("fallback").items:
        entries = [_resolve_model(_validate_fallback(entry, context.collector), context) for entry in fallbacks]
        if any("args" in entry.fields for entry in entries):
            context.values["agent_run"] = with_fields(context.get("agent_run"), {"fallback": settings.get("fallback")})
        entries = [remove_fields(entry, "args") for entry in entries]
        settings = with_fields(settings, {"fallback": settings.get("fallback").with_data(entries)})
    context.values["with"] = settings
    for container in (context.get("container"), context.scope.get_setting("container")):
        if container.data:
            message = f"`agent.run` cannot run in the container that is set at {container.error_span}."
            context.collector.add_error("conflict", context.get("type"), message, "Use `harness.run` instead.")
    for schema in _iter_subschemas(context.get("output_schema")):
        if schema.get("type").data == "object" and schema.get("additionalProperties").data is not False:
            rule = "needs `additionalProperties: false`, as every object schema of `agent.run` does"
            report_bad_value(schema, context.collector, rule)


def _resolve_model(settings: Value, context: StepCheckContext) -> Value:
    """Return `settings` with the `connection` and the `model` of its provider, if that takes a model."""
    provider = settings.get("provider")
    _check_provider(provider, context)
    if not is_full_provider(provider.text, context.scope) and provider.text not in _PLAIN_PROVIDERS_WITH_MODEL:
        _reject_keys(settings, MODEL_KEYS, provider, context)
        return settings
    if settings.get("effort").data:
        _validate_effort(settings.get("effort"), context.collector)
    connection = settings.get("connection")
    if not connection.data:
        connection = context.scope.get_setting("llm", "connection")
    if not connection.data:
        hint = "Add `connection`, or set it in the workflow's `llm`."
        report_missing_key("connection", settings, context.collector, quote_code(provider.text), hint)
        return settings
    return with_fields(settings, {"connection": connection, "model": _find_model(settings, connection, context)})


def _reject_keys(settings: Value, keys: tuple[str, ...], provider: Value, context: StepCheckContext) -> None:
    for key in keys:
        if settings.get(key).data:
            rule = f"does not work with the provider {quote_code(provider.text)}"
            report_bad_value(settings.get(key), context.collector, rule)


def _iter_subschemas(schema: Value) -> Iterator[Value]:
    """Yield `schema` and the schemas nested in it."""
    yield schema
    subschemas = [subschema for key in _SCHEMA_MAP_KEYS for subschema in schema.get(key).fields.values()]
    for key in _SUBSCHEMA_KEYS:
        subschemas += [schema.get(key)] if schema.get(key).fields else schema.get(key).items
    for subschema in subschemas:
        yield from _iter_subschemas(subschema)
