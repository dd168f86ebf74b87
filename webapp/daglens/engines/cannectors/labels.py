"""Builds the label of a module's node in the graph."""

import re
from typing import NamedTuple

from daglens.resolver.secrets.detectors import find_secrets
from daglens.resolver.values import Value

from .catalog import ModuleRole

_MAX_DETAIL_LENGTH = 40
#: Captures the host of a URL. Does not match a URL that contains `@`, which may have credentials.
_URL_HOST_PATTERN = re.compile(r"https?://([\w.-]++)(?::\d++)?(?:[/?#][^@]*+)?")


class _LabelFormat(NamedTuple):
    """`template` is filled in from the setting `detail_key`. `fallback` is used when that gives no text."""

    fallback: str
    template: str = ""
    detail_key: str = ""


_LABEL_FORMATS = {
    "httpPolling": _LabelFormat("Poll over HTTP", "Poll {}", "endpoint"),
    "soapPolling": _LabelFormat("Poll over SOAP", "Poll {}", "operation"),
    "webhook": _LabelFormat("Receive a webhook"),
    "mapping": _LabelFormat("Map fields"),
    "condition": _LabelFormat("Branch", "If {}", "expression"),
    "loop": _LabelFormat("Loop", "For each in {}", "field"),
    "set": _LabelFormat("Set a field", "Set {}", "target"),
    "remove": _LabelFormat("Remove fields", "Remove {}", "target"),
    "drop": _LabelFormat("Drop"),
    "script": _LabelFormat("Run a script", "Run {}", "scriptFile"),
    "http_call": _LabelFormat("Call over HTTP", "Call {}", "endpoint"),
    "soap_call": _LabelFormat("Call over SOAP", "Call {}", "operation"),
    "sql_call": _LabelFormat("Query a database"),
    "httpRequest": _LabelFormat("Send over HTTP", "Send to {}", "endpoint"),
    "soapRequest": _LabelFormat("Send over SOAP", "Send {}", "operation"),
}
_DATABASE_LABELS = {ModuleRole.INPUT: "Read a database", ModuleRole.OUTPUT: "Write to a database"}


def build_module_label(module: Value, role: ModuleRole) -> str:
    """Return the `name` of `module`, or else its `id`, or else a label generated from its type and settings."""
    explicit_label = module.get("name").text.strip() or module.get("id").text.strip()
    if explicit_label:
        return explicit_label
    type_name = module.get("type").text
    if type_name == "database" and role in _DATABASE_LABELS:
        return _DATABASE_LABELS[role]
    label_format = _LABEL_FORMATS.get(type_name)
    if label_format is None:
        return f"Unknown {role}"
    detail = _format_detail(module, label_format.detail_key) if label_format.detail_key else ""
    return label_format.template.format(detail) if detail else label_format.fallback


def _format_detail(module: Value, key: str) -> str:
    """Return the setting `key` as one truncated line.

    Labels are not masked, so a URL is reduced to its host, and a value that contains a secret gives "".
    """
    text = module.get(key).text
    if key == "endpoint":
        match = _URL_HOST_PATTERN.fullmatch(text)
        text = match[1] if match else ""
    if find_secrets(text):
        return ""
    detail = " ".join(text.split())
    return detail if len(detail) <= _MAX_DETAIL_LENGTH else detail[: _MAX_DETAIL_LENGTH - 1] + "…"
