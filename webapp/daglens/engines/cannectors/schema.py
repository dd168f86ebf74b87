"""The engine's schema for the pipeline root, and the key groups and blocks that `catalog` combines into types."""

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.validators import accept_any, compose_validators, require_predicate, validate_boolean
from daglens.resolver.values import Value

from .blocks import (
    BlockSchema,
    KeySpec,
    require_at_least_one_key,
    require_exactly_one_key,
    require_key,
    require_keys,
    with_default,
    with_default_from_key,
)
from .placeholders import VARIABLE_PATTERN
from .sql import infer_driver
from .validators import (
    HTTP_TOKEN_PATTERN,
    normalize_free_form,
    require_integer_in_range,
    require_list_of,
    require_max_length,
    require_number_in_range,
    require_one_of,
    require_pattern,
    validate_non_empty,
    validate_non_empty_string,
    validate_positive_integer,
    validate_status_code,
    validate_string,
    validate_string_map,
    validate_unique_items,
)

MAX_RETRY_COUNT = 10
MAX_BACKOFF_MULTIPLIER = 10

_validate_id = require_pattern(
    r"[a-z][a-z0-9_-]*",
    "is not a valid id",
    "Use only the letters a to z, digits, `_` and `-`, and start with a letter.",
)
_validate_on_error = compose_validators(
    validate_string, lambda value, _: value.with_data(value.data.lower()), require_one_of(("fail", "skip", "log"))
)
_FALSE_BY_DEFAULT = with_default(validate_boolean, False)
_validate_status_codes = compose_validators(require_list_of(validate_status_code), validate_non_empty)

#: Checks only that the value is a list. `ModuleReader` validates each entry when it builds its step.
validate_filter_list = require_list_of(accept_any)
validate_http_method = compose_validators(
    require_pattern(HTTP_TOKEN_PATTERN, "is not an HTTP method", "Write one word, such as `GET` or `POST`."),
    lambda value, _: value.with_data(value.data.upper()),
)
validate_schedule = compose_validators(
    validate_string,
    require_predicate(
        lambda value: len(value.data) >= 9,
        "must be at least 9 characters long",
        "Use cron fields, such as `0 0 * * *` for `@daily`.",
    ),
)


def with_enabled_flag(schema: BlockSchema) -> KeySpec:
    """Return the spec of a block with the keys of `schema` and an `enabled` key that defaults to false."""
    return with_default(BlockSchema({"enabled": _FALSE_BY_DEFAULT, **schema.keys}), {"enabled": False})


_RETRY_SCHEMA = BlockSchema(
    {
        "maxAttempts": require_integer_in_range(0, MAX_RETRY_COUNT),
        "delayMs": require_integer_in_range(0),
        "backoffMultiplier": require_number_in_range(1, MAX_BACKOFF_MULTIPLIER),
        "maxDelayMs": require_integer_in_range(0),
        "retryableStatusCodes": require_list_of(validate_status_code),
        "useRetryAfterHeader": validate_boolean,
        "retryHintFromBody": validate_string,
    }
)

ROOT_SCHEMA = BlockSchema(
    {
        "name": require_key(compose_validators(require_max_length(128), validate_non_empty)),
        "id": with_default_from_key(_validate_id, "name"),
        "version": validate_non_empty_string,
        "description": require_max_length(1024),
        "tags": compose_validators(require_list_of(validate_string), validate_unique_items),
        "enabled": with_default(validate_boolean, True),
        "dryRunOptions": with_default(BlockSchema({"showCredentials": _FALSE_BY_DEFAULT}), {"showCredentials": False}),
        "defaults": BlockSchema(
            {"onError": _validate_on_error, "timeoutMs": require_integer_in_range(0), "retry": _RETRY_SCHEMA}
        ),
        "input": require_key(accept_any),
        "filters": validate_filter_list,
        "output": require_key(accept_any),
    },
    title="a pipeline",
)

#: The keys that every module type accepts. `resolve_module_type` validates `type`.
COMMON_SCHEMA = BlockSchema(
    {
        "type": accept_any,
        "id": _validate_id,
        "name": require_max_length(128),
        "description": require_max_length(1024),
        "tags": require_list_of(validate_string),
        "enabled": with_default(validate_boolean, True),
        "onError": _validate_on_error,
    }
)

#: The schema of `authentication.credentials`, by `authentication.type`.
CREDENTIAL_SCHEMAS = {
    "api-key": BlockSchema(
        {
            "key": require_key(validate_string),
            "location": with_default(require_one_of(("header", "query")), "header"),
            "headerName": with_default(validate_string, "X-API-Key", when=("location", ("header", ""))),
            "paramName": with_default(validate_string, "api_key", when=("location", ("query",))),
        }
    ),
    "bearer": BlockSchema({"token": require_key(validate_string)}),
    "basic": BlockSchema({"username": require_key(validate_string), "password": require_key(validate_string)}),
    "oauth2": BlockSchema(
        {
            "tokenUrl": require_key(validate_string),
            "clientId": require_key(validate_string),
            "clientSecret": require_key(validate_string),
            "scope": validate_string,
        }
    ),
}


def _validate_authentication(value: Value, collector: ProblemCollector) -> Value:
    """Validate an `authentication` block, whose `type` selects the schema of its `credentials`."""
    validate_credentials = CREDENTIAL_SCHEMAS.get(value.get("type").text, validate_string_map)
    schema = BlockSchema(
        {"type": require_key(require_one_of(CREDENTIAL_SCHEMAS)), "credentials": require_key(validate_credentials)}
    )
    return schema(value, collector)


def _check_soap_action_header(module: Value, collector: ProblemCollector) -> None:
    """Report a `SOAPAction` entry in the `httpHeaders` of a SOAP 1.2 module."""
    if module.get("soapVersion").text != "1.2":
        return
    for name, header in module.get("httpHeaders").fields.items():
        if name.lower() == "soapaction":
            collector.add_error("conflict", header, "SOAP 1.2 has no `SOAPAction` header.", "Use `soapAction` instead.")


HTTP_SCHEMA = BlockSchema(
    {
        "endpoint": require_key(validate_non_empty_string),
        "method": with_default(validate_http_method, "GET"),
        "headers": validate_string_map,
        "queryParams": validate_string_map,
        "body": validate_string,
        "bodyTemplateFile": validate_non_empty_string,
        "authentication": _validate_authentication,
        "timeoutMs": validate_positive_integer,
        "retry": _RETRY_SCHEMA,
    }
)

_WS_SECURITY_SCHEMA = BlockSchema(
    {
        "username": require_key(validate_non_empty_string),
        "password": require_key(validate_non_empty_string),
        "passwordType": with_default(require_one_of(("PasswordText", "PasswordDigest")), "PasswordText"),
        "tokenId": validate_non_empty_string,
        "mustUnderstand": _FALSE_BY_DEFAULT,
    }
)
_ATTACHMENT_SCHEMA = BlockSchema(
    {
        **dict.fromkeys(("contentId", "contentType", "sourceField"), require_key(validate_non_empty_string)),
        "encoding": with_default(require_one_of(("binary", "base64")), "binary"),
    },
    title="an attachment",
)
SOAP_SCHEMA = BlockSchema(
    {
        **dict.fromkeys(("endpoint", "operation", "body"), require_key(validate_non_empty_string)),
        "soapVersion": with_default(require_one_of(("1.1", "1.2")), "1.1"),
        "soapAction": validate_string,
        "headers": require_list_of(BlockSchema({"xml": require_key(validate_non_empty_string)}, title="a SOAP header")),
        "httpHeaders": validate_string_map,
        "authentication": _validate_authentication,
        "wsSecurity": _WS_SECURITY_SCHEMA,
        "mtom": with_enabled_flag(BlockSchema({"attachments": require_list_of(_ATTACHMENT_SCHEMA)})),
        "timeoutMs": validate_positive_integer,
        "retry": _RETRY_SCHEMA,
    },
    _check_soap_action_header,
)

SQL_SCHEMA = BlockSchema(
    {
        "connectionString": validate_non_empty_string,
        "connectionStringRef": require_pattern(
            VARIABLE_PATTERN.pattern,
            "must be one variable and nothing else",
            "Write `${NAME}`, with the name in uppercase.",
        ),
        "query": validate_non_empty_string,
        "queryFile": validate_non_empty_string,
        "parameters": require_list_of(validate_non_empty_string),
        "driver": KeySpec(require_one_of(("postgres", "mysql", "sqlite")), default_factory=infer_driver),
        "maxOpenConns": with_default(validate_positive_integer, 10),
        "maxIdleConns": with_default(validate_positive_integer, 5),
        "connMaxLifetimeSeconds": with_default(validate_positive_integer, 1800),
        "connMaxIdleTimeSeconds": with_default(validate_positive_integer, 300),
        "timeoutMs": validate_positive_integer,
    },
    require_exactly_one_key("connectionString", "connectionStringRef"),
    require_exactly_one_key("query", "queryFile"),
)

_CACHE_SCHEMA = BlockSchema(
    {
        "maxSize": with_default(validate_positive_integer, 1000),
        "ttlSeconds": with_default(validate_positive_integer, 300),
        "key": validate_non_empty_string,
    }
)
#: The keys shared by the `http_call`, `soap_call` and `sql_call` filters.
CALL_SCHEMA = BlockSchema(
    {
        "mergeStrategy": with_default(require_one_of(("merge", "replace", "append")), "merge"),
        "resultKey": validate_non_empty_string,
        "cache": with_enabled_flag(_CACHE_SCHEMA),
    },
    require_keys("resultKey", when=("mergeStrategy", "append")),
)

_SUCCESS_SCHEMA = BlockSchema(
    {
        "expression": validate_non_empty_string,
        "statusCodes": compose_validators(_validate_status_codes, validate_unique_items),
    },
    require_at_least_one_key("expression", "statusCodes"),
)
#: The keys shared by the `httpRequest` and `soapRequest` outputs.
SEND_SCHEMA = BlockSchema(
    {
        "requestMode": with_default(require_one_of(("batch", "single")), "batch"),
        "batchSize": validate_positive_integer,
        "success": with_default(_SUCCESS_SCHEMA, {"statusCodes": [200, 201, 202, 203, 204]}),
    }
)

#: The required keys of an HTTP or SOAP `pagination` block, by its `type`.
PAGINATION_REQUIRED_KEYS = {
    "cursor": ("nextCursorField",),
    "page": ("totalPagesField",),
    "offset": ("limitParam", "totalField"),
}
_PAGINATION_SCHEMA = BlockSchema(
    {
        "type": require_key(require_one_of(PAGINATION_REQUIRED_KEYS)),
        "param": require_key(validate_non_empty_string),
        "limitParam": validate_non_empty_string,
        "limit": with_default(validate_positive_integer, 100, when=("type", ("offset",))),
        **dict.fromkeys(("nextCursorField", "totalPagesField", "totalField"), validate_string),
    },
    *(require_keys(*keys, when=("type", type_name)) for type_name, keys in PAGINATION_REQUIRED_KEYS.items()),
)
_STATE_PERSISTENCE_SCHEMA = BlockSchema(
    {
        "timestamp": with_enabled_flag(BlockSchema({"queryParam": validate_string})),
        "id": with_enabled_flag(BlockSchema({"field": validate_string, "queryParam": validate_string})),
        "storagePath": with_default(validate_string, "./cannectors-data/state"),
    }
)
#: The keys shared by the `httpPolling` and `soapPolling` inputs.
POLLING_SCHEMA = BlockSchema(
    {
        "schedule": validate_schedule,
        "dataField": validate_string,
        "pagination": _PAGINATION_SCHEMA,
        "statePersistence": _STATE_PERSISTENCE_SCHEMA,
    }
)

SQL_PAGINATION_SCHEMA = BlockSchema(
    {
        "type": require_key(require_one_of(("limit-offset", "cursor"))),
        "limit": with_default(validate_positive_integer, 1000),
        "cursorField": validate_non_empty_string,
    },
    require_keys("cursorField", when=("type", "cursor")),
)

#: Validates `keys`, the record fields that are sent as request parameters.
validate_request_keys = require_list_of(
    BlockSchema(
        {
            "field": require_key(validate_non_empty_string),
            "paramType": require_key(require_one_of(("query", "path", "header"))),
            "paramName": require_key(validate_non_empty_string),
        },
        title="an entry of `keys`",
    )
)

ERROR_CLASSIFICATION_SCHEMA = BlockSchema(
    {"functional": _validate_status_codes, "technical": _validate_status_codes},
    require_at_least_one_key("functional", "technical"),
)

_TRANSFORM_OPERATIONS = (
    "trim lowercase uppercase dateFormat replace split join toString toInt toFloat toBool toArray toObject"
).split()
_TRANSFORM_SCHEMA = BlockSchema(
    {
        "op": require_key(require_one_of(_TRANSFORM_OPERATIONS)),
        "format": with_default(validate_string, "YYYY-MM-DDTHH:mm:ss", when=("op", ("dateFormat",))),
        "pattern": validate_non_empty_string,
        "replacement": validate_string,
        "separator": with_default(validate_string, ",", when=("op", ("split", "join"))),
    },
    require_keys("pattern", when=("op", "replace")),
    title="a transform",
)
MAPPING_ENTRY_SCHEMA = BlockSchema(
    {
        "target": require_key(validate_non_empty_string),
        "source": validate_non_empty_string,
        "onMissing": with_default(require_one_of(("setNull", "skipField", "useDefault", "fail")), "setNull"),
        "defaultValue": normalize_free_form,
        "transforms": require_list_of(_TRANSFORM_SCHEMA),
    },
    require_keys("defaultValue", when=("onMissing", "useDefault")),
    title="a mapping entry",
)
