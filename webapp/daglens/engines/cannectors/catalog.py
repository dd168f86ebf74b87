"""The module types: the schema of each, and which of `onError`, `timeoutMs` and `retry` it uses."""

from enum import StrEnum
from typing import NamedTuple

from daglens.resolver.problems import ProblemCollector, format_list, quote_code
from daglens.resolver.validators import compose_validators, report_wrong_type, require_predicate, validate_boolean
from daglens.resolver.values import Value

from .blocks import BlockSchema, require_exactly_one_key, require_key, with_default, with_default_from_key
from .scalars import Timestamp
from .schema import (
    CALL_SCHEMA,
    COMMON_SCHEMA,
    ERROR_CLASSIFICATION_SCHEMA,
    HTTP_SCHEMA,
    MAPPING_ENTRY_SCHEMA,
    POLLING_SCHEMA,
    SEND_SCHEMA,
    SOAP_SCHEMA,
    SQL_PAGINATION_SCHEMA,
    SQL_SCHEMA,
    validate_filter_list,
    validate_http_method,
    validate_request_keys,
    validate_schedule,
    with_enabled_flag,
)
from .validators import (
    normalize_free_form,
    require_list_of,
    require_one_of,
    validate_non_empty,
    validate_non_empty_string,
    validate_positive_integer,
    validate_string,
)

#: The keys that hold nested filters, in the order in which their steps are listed.
NESTING_KEYS = ("then", "else", "filters")


class ModuleRole(StrEnum):
    """The part of a pipeline that a module belongs to."""

    INPUT = "input"
    FILTER = "filter"
    OUTPUT = "output"


class ModuleType(NamedTuple):
    """One value of a module's `type` key, in one role.

    `schema` combines `COMMON_SCHEMA` with `groups`, the schemas of related keys (HTTP, SQL and so on).
    `default_retry_count` applies when no retry block does. It is None for a type that cannot retry.
    """

    role: ModuleRole
    name: str
    schema: BlockSchema
    groups: tuple[BlockSchema, ...]
    uses_on_error: bool
    default_retry_count: int | None

    def uses_setting(self, key: str) -> bool:
        """Return whether `key` has an effect on this type. Every schema accepts `onError`, but some types ignore it."""
        return self.uses_on_error if key == "onError" else key in self.schema.keys

    @property
    def nesting_keys(self) -> tuple[str, ...]:
        """The `NESTING_KEYS` that this type accepts."""
        return tuple(key for key in NESTING_KEYS if key in self.schema.keys)


_RESERVED_ITEM_NAMES = ("record", "_metadata", "loop", "meta", "state", "pagination")
_validate_item_name = compose_validators(
    validate_non_empty_string,
    require_predicate(
        lambda value: value.data not in _RESERVED_ITEM_NAMES,
        f"cannot be {format_list(_RESERVED_ITEM_NAMES)}",
        "Choose another name, such as `item`.",
    ),
)
_validate_target_list = compose_validators(require_list_of(validate_non_empty_string), validate_non_empty)


def _validate_remove_target(value: Value, collector: ProblemCollector) -> Value:
    """Validate the `target` of a `remove` filter: one field name, or a list of them."""
    if isinstance(value.data, list):
        return _validate_target_list(value, collector)
    return validate_non_empty_string(value, collector)


def _validate_set_value(value: Value, collector: ProblemCollector) -> Value:
    """Validate the `value` of a `set` filter. An unquoted date is accepted only inside a list or map."""
    if isinstance(value.data, Timestamp):
        expected = "a string, a number, a boolean, null, a list or a map"
        return report_wrong_type(value, collector, expected, "Put it in quotes.")
    return normalize_free_form(value, collector)


def _check_keys_or_body_present(module: Value, collector: ProblemCollector) -> None:
    """Report an `http_call` filter that has no entry in `keys`, no `body` and no `bodyTemplateFile`."""
    keys = module.fields.get("keys")
    has_keys = keys is not None and keys.data != []
    has_body = "body" in module.fields or "bodyTemplateFile" in module.fields
    if not has_keys and not has_body:
        message = "An `http_call` filter needs at least one entry in `keys`, or else a body."
        hint = "Add an entry to `keys`, or add `body` or `bodyTemplateFile`."
        collector.add_error("missing-key", keys or module, message, hint)


_SIGNATURE_SCHEMA = BlockSchema(
    {
        "type": require_key(require_one_of(("hmac-sha256",))),
        "secret": require_key(validate_non_empty_string),
        "header": with_default(validate_non_empty_string, "X-Hub-Signature-256"),
    }
)
_RATE_LIMIT_SCHEMA = BlockSchema(
    {
        "requestsPerSecond": require_key(validate_positive_integer),
        "burst": with_default_from_key(validate_positive_integer, "requestsPerSecond"),
    }
)
_WEBHOOK_SCHEMA = BlockSchema(
    {
        "path": require_key(validate_string),
        "listenAddress": with_default(validate_string, "0.0.0.0:8080"),
        "requestTimeoutMs": with_default(validate_positive_integer, 15_000),
        "dataField": validate_string,
        "queueSize": validate_positive_integer,
        "maxConcurrent": with_default(validate_positive_integer, 1),
        "signature": _SIGNATURE_SCHEMA,
        "rateLimit": _RATE_LIMIT_SCHEMA,
    }
)
_DATABASE_INPUT_SCHEMA = BlockSchema(
    {
        "schedule": validate_schedule,
        "pagination": SQL_PAGINATION_SCHEMA,
        "incremental": with_enabled_flag(BlockSchema({"timestampField": validate_string, "idField": validate_string})),
    }
)
_MAPPING_SCHEMA = BlockSchema({"mappings": require_key(require_list_of(MAPPING_ENTRY_SCHEMA))})
_CONDITION_SCHEMA = BlockSchema(
    {"expression": require_key(validate_non_empty_string), "then": validate_filter_list, "else": validate_filter_list}
)
_LOOP_SCHEMA = BlockSchema(
    {
        "field": require_key(validate_non_empty_string),
        "itemName": require_key(_validate_item_name),
        "filters": require_key(validate_filter_list),
    }
)
_SET_SCHEMA = BlockSchema({"target": require_key(validate_non_empty_string), "value": require_key(_validate_set_value)})
_REMOVE_SCHEMA = BlockSchema({"target": require_key(_validate_remove_target)})
_SCRIPT_SCHEMA = BlockSchema(
    {"script": validate_non_empty_string, "scriptFile": validate_non_empty_string},
    require_exactly_one_key("script", "scriptFile"),
)
_HTTP_CALL_SCHEMA = BlockSchema(
    {"keys": validate_request_keys, "dataField": validate_string, "errorClassification": ERROR_CLASSIFICATION_SCHEMA},
    _check_keys_or_body_present,
)
_SOAP_CALL_SCHEMA = BlockSchema({"keys": validate_request_keys, "dataField": validate_string})
_HTTP_REQUEST_SCHEMA = BlockSchema(
    {"keys": validate_request_keys, "method": with_default(validate_http_method, "POST")}
)
_DATABASE_OUTPUT_SCHEMA = BlockSchema({"transaction": with_default(validate_boolean, False)})


def _define_type(
    role: ModuleRole, name: str, *groups: BlockSchema, uses_on_error: bool = True, retry_count: int | None = None
) -> ModuleType:
    schema = BlockSchema.combine(COMMON_SCHEMA, *groups, title=f"the {quote_code(name)} {role}")
    return ModuleType(role, name, schema, groups, uses_on_error, default_retry_count=retry_count)


_ALL_TYPES = (
    _define_type(ModuleRole.INPUT, "httpPolling", HTTP_SCHEMA, POLLING_SCHEMA, uses_on_error=False, retry_count=3),
    _define_type(ModuleRole.INPUT, "soapPolling", SOAP_SCHEMA, POLLING_SCHEMA, uses_on_error=False, retry_count=3),
    _define_type(ModuleRole.INPUT, "webhook", _WEBHOOK_SCHEMA, uses_on_error=False),
    _define_type(ModuleRole.INPUT, "database", SQL_SCHEMA, _DATABASE_INPUT_SCHEMA, uses_on_error=False),
    _define_type(ModuleRole.FILTER, "mapping", _MAPPING_SCHEMA),
    _define_type(ModuleRole.FILTER, "condition", _CONDITION_SCHEMA),
    _define_type(ModuleRole.FILTER, "loop", _LOOP_SCHEMA),
    _define_type(ModuleRole.FILTER, "set", _SET_SCHEMA, uses_on_error=False),
    _define_type(ModuleRole.FILTER, "remove", _REMOVE_SCHEMA, uses_on_error=False),
    _define_type(ModuleRole.FILTER, "drop", uses_on_error=False),
    _define_type(ModuleRole.FILTER, "script", _SCRIPT_SCHEMA),
    _define_type(ModuleRole.FILTER, "http_call", HTTP_SCHEMA, CALL_SCHEMA, _HTTP_CALL_SCHEMA, retry_count=0),
    _define_type(ModuleRole.FILTER, "soap_call", SOAP_SCHEMA, CALL_SCHEMA, _SOAP_CALL_SCHEMA, retry_count=0),
    _define_type(ModuleRole.FILTER, "sql_call", SQL_SCHEMA, CALL_SCHEMA),
    _define_type(ModuleRole.OUTPUT, "httpRequest", HTTP_SCHEMA, SEND_SCHEMA, _HTTP_REQUEST_SCHEMA, retry_count=3),
    _define_type(ModuleRole.OUTPUT, "soapRequest", SOAP_SCHEMA, SEND_SCHEMA, retry_count=3),
    _define_type(ModuleRole.OUTPUT, "database", SQL_SCHEMA, _DATABASE_OUTPUT_SCHEMA),
)
#: The module types by role, then by name. `database` is both an input and an output.
MODULE_TYPES = {
    role: {module_type.name: module_type for module_type in _ALL_TYPES if module_type.role is role}
    for role in ModuleRole
}
#: Every key that at least one module type accepts.
STEP_KEYS = tuple(sorted({key for module_type in _ALL_TYPES for key in module_type.schema.keys}))


def get_module_role(step_name: str) -> ModuleRole:
    """Return the role for `step_name`, which is `input`, `output` or a path such as `filters.0.then.1`."""
    return ModuleRole.FILTER if step_name.startswith("filters") else ModuleRole(step_name)


def resolve_module_type(module: Value, role: ModuleRole, collector: ProblemCollector) -> ModuleType | None:
    """Return the type of the map `module`. Report an error and return None if `type` is missing or invalid."""
    types_by_name = MODULE_TYPES[role]
    type_value = module.fields.get("type")
    if type_value is not None and type_value.text in types_by_name:
        return types_by_name[type_value.text]
    hint = f"Use {format_list(types_by_name)}."
    if type_value is None:
        collector.add_error("missing-key", module, f"This {role} needs `type`.", hint)
    elif not isinstance(type_value.data, str):
        report_wrong_type(type_value, collector, "a string", hint)
    else:
        message = f"{quote_code(type_value.text)} is not a type of {role}."
        suggestion = collector.suggest(type_value.text, types_by_name, hint)
        collector.add_error("unknown-type", type_value, message, suggestion)
    return None
