"""Checks that the engine runs when it builds a module, after schema validation. A disabled filter is never built."""

import re
from collections.abc import Callable, Iterator

from daglens.resolver.problems import ProblemCollector
from daglens.resolver.regex import compile_re2_search
from daglens.resolver.validators import report_bad_value
from daglens.resolver.values import Value

from . import sql
from .blocks import BlockRule, BlockSchema
from .catalog import ModuleRole, ModuleType
from .placeholders import VARIABLE_PATTERN, find_template_error, iter_jinja_tags
from .schema import (
    CALL_SCHEMA,
    CREDENTIAL_SCHEMAS,
    HTTP_SCHEMA,
    PAGINATION_REQUIRED_KEYS,
    POLLING_SCHEMA,
    SEND_SCHEMA,
    SOAP_SCHEMA,
    SQL_SCHEMA,
)
from .validators import HTTP_TOKEN_PATTERN

_MAX_SCRIPT_BYTES = 100 * 1024
_ERRORS_FIELD_PATTERN = re.compile(r"_errors(?:\Z|[.\[])")
_STATE_FIELD_PATTERN = re.compile(r"(?<![\w.])state\.(\w+)")
_STATE_FIELDS = {"lastTimestamp", "lastId"}


def _iter_path_values(root: Value, *paths: str) -> Iterator[Value]:
    """Yield the values at dotted `paths`. `*` matches every entry of a list or map; a missing key yields `ABSENT`."""
    for path in paths:
        key, _, remaining_path = path.partition(".")
        children = [*root.items, *root.fields.values()] if key == "*" else [root.get(key)]
        for child in children:
            if remaining_path:
                yield from _iter_path_values(child, remaining_path)
            else:
                yield child


def _reject_strings(*paths: str, is_invalid: Callable[[str], object], reason: str, hint: str) -> BlockRule:
    """Return a rule that reports each string at `paths` that `is_invalid`. `reason` follows the key in the message."""

    def check_module(module: Value, collector: ProblemCollector) -> None:
        for value in _iter_path_values(module, *paths):
            if isinstance(value.data, str) and is_invalid(value.data):
                report_bad_value(value, collector, reason, hint)

    return check_module


def _reject_empty(*paths: str) -> BlockRule:
    return _reject_strings(*paths, is_invalid=lambda text: not text, reason="must not be empty", hint="Add a value.")


def _reject_blank(*paths: str) -> BlockRule:
    """Return a rule that reports whitespace-only strings. The schema reports empty ones."""
    return _reject_strings(*paths, is_invalid=str.isspace, reason="must not be blank", hint="Add a value.")


def _reject_errors_field(*paths: str) -> BlockRule:
    """Return a rule that reports a target field that is `_errors` or is inside it."""
    return _reject_strings(
        *paths,
        is_invalid=_ERRORS_FIELD_PATTERN.match,
        reason="cannot write to `_errors`, which is reserved for the engine",
        hint="Choose another field.",
    )


def _reject_parent_directory(*paths: str) -> BlockRule:
    """Return a rule that reports a file path with a `..` segment."""
    return _reject_strings(
        *paths,
        is_invalid=lambda file_path: ".." in file_path.split("/"),
        reason="cannot have `..` in its path",
        hint="Use an absolute path, or a relative path inside the working directory.",
    )


def _require_valid_templates(*paths: str) -> BlockRule:
    """Return a rule that reports Jinja syntax errors in the strings at `paths`."""

    def check_module(module: Value, collector: ProblemCollector) -> None:
        for value in _iter_path_values(module, *paths):
            if error := find_template_error(value.text):
                message = f"This template has {error}."
                collector.add_error("bad-template", value, message, "Complete the tag, or remove it.")

    return check_module


def _check_credentials_not_empty(module: Value, collector: ProblemCollector) -> None:
    """Reject empty values for the credentials that the authentication type of `module` requires."""
    schema = CREDENTIAL_SCHEMAS.get(module.get("authentication", "type").text)
    if schema is None:
        return
    paths = [f"authentication.credentials.{key}" for key, spec in schema.keys.items() if spec.is_required]
    _reject_empty(*paths)(module, collector)


def _check_pagination_keys_not_empty(module: Value, collector: ProblemCollector) -> None:
    """Reject empty values for the keys that the pagination type of `module` requires, except `limitParam`."""
    required_keys = PAGINATION_REQUIRED_KEYS.get(module.get("pagination", "type").text, ())
    # The schema already rejects an empty `limitParam`.
    paths = [f"pagination.{key}" for key in required_keys if key != "limitParam"]
    _reject_empty(*paths)(module, collector)


def _check_batch_size_allowed(module: Value, collector: ProblemCollector) -> None:
    """Report a conflict if `module` sets `batchSize` together with `requestMode: single`."""
    if "batchSize" in module.fields and module.get("requestMode").text == "single":
        message = "`batchSize` cannot be used with `requestMode: single`."
        collector.add_error("conflict", module.get("batchSize"), message, "Remove it, or use `requestMode: batch`.")


def _check_call_body_not_empty(module: Value, collector: ProblemCollector) -> None:
    """Report an empty `body` on an `http_call` that has neither `keys` nor `bodyTemplateFile`."""
    body = module.get("body")
    if body.data == "" and not module.get("keys").data and "bodyTemplateFile" not in module.fields:
        hint = "Add a value, or add `keys` or `bodyTemplateFile`."
        report_bad_value(body, collector, "must not be empty on a call without `keys`", hint)


def _check_http_header_names(module: Value, collector: ProblemCollector) -> None:
    for name, header in module.get("httpHeaders").fields.items():
        if not re.fullmatch(HTTP_TOKEN_PATTERN, name):
            hint = "Use letters, digits and `-`, without spaces."
            collector.add_error("bad-value", header, "This is not a valid name for an HTTP header.", hint)


def _check_replace_patterns(module: Value, collector: ProblemCollector) -> None:
    """Report each `replace` transform whose `pattern` is not valid RE2. A pattern with a `${VAR}` is not checked."""
    for transform in _iter_path_values(module, "mappings.*.transforms.*"):
        pattern = transform.get("pattern")
        if transform.get("op").text != "replace" or VARIABLE_PATTERN.search(pattern.text):
            continue
        if not compile_re2_search(pattern.text):
            hint = "Check its brackets and escapes. Go has no lookaround and no backreferences."
            report_bad_value(pattern, collector, "is not a valid regular expression", hint)


def _has_unknown_state_field(template: str) -> bool:
    """Return whether a `{{ }}` tag in `template` reads a field of `state` that does not exist."""
    for tag in iter_jinja_tags(template):
        if tag.opening_delimiter != "{{" or not tag.content:
            continue
        if not _STATE_FIELDS.issuperset(_STATE_FIELD_PATTERN.findall(tag.content)):
            return True
    return False


def _is_script_too_large(script: str) -> bool:
    return len(script.encode()) > _MAX_SCRIPT_BYTES


def _is_transform_missing(script: str) -> bool:
    """Return whether a non-blank `script` never mentions `transform` and has no `${VAR}` that could supply it."""
    return bool(script.strip()) and "transform" not in script and not VARIABLE_PATTERN.search(script)


_RULES_BY_GROUP: dict[BlockSchema, tuple[BlockRule, ...]] = {
    HTTP_SCHEMA: (_check_credentials_not_empty, _require_valid_templates("endpoint", "body", "headers.*")),
    SOAP_SCHEMA: (
        _check_credentials_not_empty,
        _reject_blank("endpoint", "operation", "body"),
        _check_http_header_names,
        _require_valid_templates("endpoint", "body"),
    ),
    SQL_SCHEMA: (
        _reject_parent_directory("queryFile"),
        _require_valid_templates("query"),
        sql.check_query_interpolation,
        sql.check_query_parameters,
        sql.check_cursor_parameter,
        sql.check_driver_known,
    ),
    POLLING_SCHEMA: (_check_pagination_keys_not_empty,),
    CALL_SCHEMA: (_reject_errors_field("resultKey"),),
    SEND_SCHEMA: (_check_batch_size_allowed,),
}
_RULES_BY_TYPE_NAME: dict[str, tuple[BlockRule, ...]] = {
    "httpPolling": (
        _reject_strings(
            "endpoint",
            "body",
            "headers.*",
            "queryParams.*",
            is_invalid=_has_unknown_state_field,
            reason="reads a field that `state` does not have",
            hint="Use `state.lastTimestamp` or `state.lastId`.",
        ),
    ),
    "webhook": (_reject_empty("path"),),
    "mapping": (_reject_errors_field("mappings.*.target"), _check_replace_patterns),
    "condition": (_reject_blank("expression"),),
    "loop": (_reject_blank("field", "itemName"),),
    "set": (_reject_errors_field("target"),),
    "script": (
        _reject_blank("script"),
        _reject_parent_directory("scriptFile"),
        _reject_strings(
            "script",
            is_invalid=_is_script_too_large,
            reason="exceeds the limit of 100 KiB",
            hint="Split it into two `script` filters.",
        ),
        _reject_strings(
            "script",
            is_invalid=_is_transform_missing,
            reason="has no `transform` function",
            hint="Define `function transform(record)`.",
        ),
    ),
    "http_call": (_check_call_body_not_empty,),
}


def check_build_rules(module_type: ModuleType, module: Value, collector: ProblemCollector) -> None:
    """Report each error that would stop the engine from building `module`, whose schema is already validated."""
    if module_type.role is not ModuleRole.FILTER and module.get("enabled").data is False:
        message = f"The {module_type.role} cannot be disabled: a pipeline does not run without it."
        hint = "Remove `enabled`. To pause scheduled runs, put `enabled: false` at the root."
        collector.add_error("bad-value", module.get("enabled"), message, hint)
    for group in module_type.groups:
        for rule in _RULES_BY_GROUP.get(group, ()):
            rule(module, collector)
    for rule in _RULES_BY_TYPE_NAME.get(module_type.name, ()):
        rule(module, collector)
