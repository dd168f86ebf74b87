"""The fields of a step in which Dagu replaces references at run time, in the order in which it searches them."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from daglens.resolver.model import Step
from daglens.resolver.values import ABSENT, Value, get_value_at

from .patterns import NUMERIC_PREFIX
from .validators import sort_fields

#: Returns the parts of a step key's value that are searched.
_Selector = Callable[[Value], Iterable[Value]]


class EvaluatedText(NamedTuple):
    """A string of a step that contains a `$`. In a path, a backslash does not escape it."""

    value: Value
    is_path: bool


def _select_all(value: Value) -> Iterable[Value]:
    return (value,)


def _select_fields(keys: str) -> _Selector:
    """Return a selector of the whitespace-separated `keys` of a map."""
    return lambda block: map(block.get, keys.split())


def _select_condition(check: Value) -> Iterator[Value]:
    """Yield the parts of a precondition or a repeat policy that decide it. Only a numeric `expected` is evaluated."""
    yield from (check.get("condition"), check.get("eval"))
    if check.get("expected").text.startswith(NUMERIC_PREFIX):
        yield check.get("expected")


def _select_preconditions(preconditions: Value) -> Iterable[Value]:
    return (part for precondition in preconditions.items for part in _select_condition(precondition))


def _select_numeric_routes(routes: Value) -> Iterable[Value]:
    return (
        targets.with_data(pattern) for pattern, targets in sort_fields(routes) if pattern.startswith(NUMERIC_PREFIX)
    )


def _select_repeat_policy(policy: Value) -> Iterable[Value]:
    return *map(policy.get, ("limit", "interval_sec", "max_interval_sec")), *_select_condition(policy)


def _select_stream(stream: Value) -> Iterable[Value]:
    return (stream if stream.text else stream.get("artifact"),)


def _select_output_entries(entries: Value) -> Iterable[Value]:
    return (entry.get(key) for _, entry in sort_fields(entries) for key in ("value", "path"))


def _select_llm(llm: Value) -> Iterator[Value]:
    yield from (llm.get("system"), llm.get("provider"))
    if llm.get("model").text:
        yield llm.get("model")
    yield llm.get("base_url")
    yield from (model.get(key) for model in llm.get("model").items for key in ("provider", "name", "base_url"))
    yield from (entry.get("params") for entry in llm.get("dags").items)
    yield from (server.get(key) for server in llm.get("mcp_servers").items for key in ("url", "headers"))


def _select_messages(messages: Value) -> Iterable[Value]:
    return (message.get("content") for message in messages.items)


#: The selector of each step key. A `foreach` body is searched between the two tables.
_SELECTORS_BEFORE_BODY: dict[str, _Selector] = {
    **dict.fromkeys(("script", "command"), _select_all),
    "exec": _select_fields("command args"),
    **dict.fromkeys("shell shell_args with human_task human_task.artifacts working_dir env".split(), _select_all),
    "preconditions": _select_preconditions,
    "value": _select_all,
    "routes": _select_numeric_routes,
    "retry_policy": _select_fields("limit interval_sec"),
    "repeat_policy": _select_repeat_policy,
    **dict.fromkeys(("call", "params"), _select_all),
    **dict.fromkeys(("parallel", "foreach"), _select_fields("items")),
}
_STREAM_SELECTORS: dict[str, _Selector] = {"stdin": _select_all, "stdout": _select_stream, "stderr": _select_stream}
_SELECTORS_AFTER_STREAMS: dict[str, _Selector] = {
    "stdout": lambda stdout: _select_output_entries(stdout.get("outputs", "fields")),
    "output": _select_output_entries,
    "container": _select_fields("exec image name user working_dir network volumes ports env env_file command shell"),
    "sandbox": _select_fields("image name"),
    "llm": _select_llm,
    "messages": _select_messages,
    "agent_run": _select_fields("prompt stdin system args"),
}
#: The keys, as written, whose value is the path of a local file.
_PATH_KEYS = frozenset(
    "working_dir stdin stdout stderr artifact path source destination file input_file output_file script_file".split()
)
#: The executor types whose script is passed on as written.
_VERBATIM_SCRIPT_TYPES = ("template", "js")


def iter_evaluated_texts(step: Step, *, includes_body: bool, includes_verbatim: bool) -> Iterator[EvaluatedText]:
    """Yield the strings of `step` that can hold a reference.

    `includes_body` adds those of its `foreach` body, and `includes_verbatim` a script that is not evaluated.
    """
    values = step.values
    type_name = values.get("type", ABSENT).text
    skipped_key = None
    if type_name in _VERBATIM_SCRIPT_TYPES and not includes_verbatim:
        skipped_key = "script"
    elif type_name == "jq" and get_value_at(values, "with", "args") is not ABSENT:
        skipped_key = "command"
    for selectors in (_SELECTORS_BEFORE_BODY, _STREAM_SELECTORS, _SELECTORS_AFTER_STREAMS):
        for key, select in selectors.items():
            if key in values and key != skipped_key:
                has_paths = key not in ("env", "script", "command", "params", "agent_run", "container")
                for part in select(values[key]):
                    yield from _iter_texts(part, has_paths)
        if includes_body and selectors is _SELECTORS_BEFORE_BODY:
            for body_step in step.body:
                yield from iter_evaluated_texts(body_step, includes_body=True, includes_verbatim=includes_verbatim)


def _iter_texts(value: Value, has_paths: bool) -> Iterator[EvaluatedText]:
    """Yield the strings in `value` that contain a `$`, depth first with sorted keys."""
    data = value.data
    if isinstance(data, str):
        if "$" in data:
            yield EvaluatedText(value, has_paths and value.origin.key in _PATH_KEYS)
    elif isinstance(data, list):
        for item in data:
            yield from _iter_texts(item, has_paths)
    elif isinstance(data, dict):
        for _, field in sort_fields(value):
            yield from _iter_texts(field, has_paths)


def is_escaped(text: EvaluatedText, offset: int) -> bool:
    """Return whether the `$` at `offset` of `text` follows an odd number of backslashes, and so is literal."""
    start = offset
    while start and text.value.text[start - 1] == "\\":
        start -= 1
    return not text.is_path and (offset - start) % 2 == 1
