"""The two spellings of an HTTP request: `command: GET URL`, and `method` and `url` under `with`."""

import re

from daglens.resolver.diff_rules import ValueChange
from daglens.resolver.model import Step
from daglens.resolver.values import ABSENT

_REQUEST_FIELDS = ("command", "with.method", "with.url")
_REQUEST_COMMAND = re.compile(r"""\s*(?P<method>\S+)\s+(?P<quote>["']?)(?P<url>[^\s"']+)(?P=quote)\s*""")


def remove_request_spelling_changes(old: Step, new: Step, changes: list[ValueChange]) -> list[ValueChange]:
    """Return `changes` without those to the request's fields, if `old` and `new` have the same method and URL."""
    request = _parse_request(old)
    if request is None or request != _parse_request(new):
        return changes
    return [change for change in changes if change.field not in _REQUEST_FIELDS]


def _parse_request(step: Step) -> tuple[str, str] | None:
    """Return the method and URL of an `http` step that uses exactly one spelling, or else None."""
    if step.values.get("type", ABSENT).text != "http":
        return None
    settings = step.values.get("with", ABSENT).fields
    method, url = settings.get("method", ABSENT).text, settings.get("url", ABSENT).text
    commands = step.values.get("command", ABSENT).items
    if not commands:
        return (method, url) if method and url else None
    return None if len(commands) > 1 or method or url else parse_request_command(commands[0].text)


def parse_request_command(command: str) -> tuple[str, str] | None:
    """Return the method and the URL in `command`, or None if it has another form."""
    match = _REQUEST_COMMAND.fullmatch(command)
    return (match["method"], match["url"]) if match else None
