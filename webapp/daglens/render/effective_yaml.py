"""Write a workflow's effective values as read-only YAML, with the origin of each inherited value in a comment."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

from daglens.resolver.identity_cache import ValueCache
from daglens.resolver.model import Step, Workflow
from daglens.resolver.secrets import Secrets
from daglens.resolver.text_format import escape_controls, format_scalar
from daglens.resolver.values import Fields, Layer, Origin, Value

#: A string that YAML 1.1 and 1.2 both parse as that same string without quotes.
_PLAIN_SCALAR = re.compile(
    r"(?!(?i:true|false|null|yes|no|on|off|y|n)\Z)(?:[^\W\d]|[/$•]|\.\.?/)"
    r"(?:[^\s:#]|:(?=\S)| (?![#:])|(?<=\S)#)*(?<!\s)"
)
#: A line that starts a root entry or one of its direct children.
_TOP_TWO_LEVELS = re.compile(r"(?:  )?\S")
#: A sentinel origin, compared with `is`, for a generated entry that gets no comment.
_UNCOMMENTED_ORIGIN = Origin(Layer.CALL_SITE)
_LIST_ITEM_PREFIX = "-"


def render_effective_yaml(workflow: Workflow, secrets: Secrets) -> list[str]:
    """Return the lines of the effective YAML of `workflow`, masked with `secrets`."""
    writer = _YamlWriter(workflow, secrets)
    entries = {"name": writer.format_entry("name", Value(workflow.name, _UNCOMMENTED_ORIGIN))}
    entries |= writer.format_fields(workflow.values)
    entries["steps"] = writer.format_steps(workflow.steps)
    if workflow.handlers:
        handler_lines = []
        for event, step in workflow.handlers.items():
            handler_lines += _indent_under(_format_key(event), writer.format_step(step))
        handlers_key = workflow.engine.handlers_key or "handlers"
        entries[handlers_key] = _indent_under(f"{handlers_key}:", handler_lines)
    bases = " and ".join(workflow.bases) or "no base file"
    return [
        _escape_comment(f"# Effective values after {workflow.engine.title} loads {workflow.file} with {bases}."),
        "# For reading only: this is not a runnable workflow file.",
        *chain.from_iterable(entries.values()),
    ]


def find_step_line_ranges(workflow: Workflow, lines: list[str]) -> dict[Step, tuple[int, int]]:
    """Return the first and last line number (1-based) of each top-level step and handler.

    `lines` is the result of `render_effective_yaml` for `workflow`.
    """
    if "steps:" not in lines:
        return {}
    first_index = lines.index("steps:") + 1
    entry_indexes = [index for index in range(first_index, len(lines)) if _TOP_TWO_LEVELS.match(lines[index])]
    line_ranges = []
    for start_index, end_index in pairwise([*entry_indexes, len(lines)]):
        if lines[start_index].startswith(" "):  # Skips root keys.
            line_ranges.append((start_index + 1, end_index))
    return dict(zip([*workflow.steps, *workflow.handlers.values()], line_ranges, strict=False))


class _YamlWriter:
    """Formats the entries of `workflow`. A value that many steps inherit is masked and formatted once."""

    def __init__(self, workflow: Workflow, secrets: Secrets) -> None:
        self._file = workflow.file
        self._root_origins = {value.origin for value in workflow.values.values()}
        self._secrets = secrets
        self._entry_cache: ValueCache[list[str]] = ValueCache()

    def format_steps(self, steps: Sequence[Step]) -> list[str]:
        """Return the lines of a `steps` entry."""
        if not steps:
            return ["steps: []"]
        lines = []
        for step in steps:
            lines += _indent_under(_LIST_ITEM_PREFIX, self.format_step(step))
        return _indent_under("steps:", lines)

    def format_step(self, step: Step) -> Iterable[str]:
        """Return the unindented, masked lines of the name, the values and the body of `step`."""
        name = Value(self._secrets.mask_message(step.name), step.name_origin or _UNCOMMENTED_ORIGIN)
        # The root settings in `run_time` are written once, at the root.
        own_settings = {key: value for key, value in step.run_time.items() if value.origin not in self._root_origins}
        entries = {"name": self.format_entry("name", name)} | self.format_fields(step.values | own_settings)
        if step.body:
            entries["steps"] = self.format_steps(step.body)
        return chain.from_iterable(entries.values())

    def format_fields(self, fields: Fields) -> dict[str, list[str]]:
        """Return the masked lines of each of `fields` that is not null."""
        return {key: self._format_masked_entry(key, value) for key, value in fields.items() if value.data is not None}

    def format_entry(self, key: str, value: Value) -> list[str]:
        """Return the lines of one map entry. Does not mask `value`."""
        return self._format_value(_format_key(key), value)

    def _format_masked_entry(self, key: str, value: Value) -> list[str]:
        """Return the lines of the entry `key` with the secrets in `value` masked; cache the result."""
        return self._entry_cache.get_for_value(lambda: self.format_entry(key, self._secrets.mask(value)), value, key)

    def _format_value(self, prefix: str, value: Value) -> list[str]:
        """Return the lines of `value` after `prefix`, which is a key with its colon or `_LIST_ITEM_PREFIX`."""
        if value.fields:
            entries = [self.format_entry(key, child) for key, child in value.fields.items()]
            return _indent_under(prefix, chain.from_iterable(entries))
        if value.items:
            entries = [self._format_value(_LIST_ITEM_PREFIX, item) for item in value.items]
            return _indent_under(prefix, chain.from_iterable(entries))
        comment = _format_origin_comment(value.origin, self._file)
        if _can_use_literal_block(value.text):
            indicator = "|" if value.text.endswith("\n") else "|-"
            return _indent_under(f"{prefix} {indicator}{comment}", value.text.removesuffix("\n").split("\n"))
        return [f"{prefix} {_format_leaf(value)}{comment}"]


def _indent_under(prefix: str, lines: Iterable[str]) -> list[str]:
    """Return `prefix`, then `lines` (at least one) indented. A list item starts on the line of its dash."""
    first_line, *other_lines = lines
    first_lines = [f"- {first_line}"] if prefix == _LIST_ITEM_PREFIX else [prefix, f"  {first_line}"]
    return first_lines + [f"  {line}" for line in other_lines]


def _format_key(key: str) -> str:
    return f"{_format_string(key)}:"


def _can_use_literal_block(text: str) -> bool:
    """Return whether `text` has several lines and a `|` or `|-` block reproduces it exactly."""
    if "\n" not in text.strip() or text[0].isspace() or text.endswith("\n\n"):
        return False
    return all(line.replace("\t", "").isprintable() for line in text.split("\n"))


def _format_leaf(value: Value) -> str:
    """Return a scalar or an empty collection on one line."""
    if isinstance(value.data, str):
        return _format_string(value.data)
    if value.data is None or isinstance(value.data, list | dict):
        return json.dumps(value.data)
    return format_scalar(value)


def _format_string(text: str) -> str:
    """Return `text` as a plain scalar if that is safe, otherwise double-quoted with unprintable characters escaped."""
    if text.isprintable() and _PLAIN_SCALAR.fullmatch(text):
        return text
    quoted_text = json.dumps(text, ensure_ascii=False)
    return "".join(character if character.isprintable() else f"\\U{ord(character):08x}" for character in quoted_text)


def _format_origin_comment(origin: Origin, workflow_file: str) -> str:
    """Return a trailing comment that names `origin`, or "" for a step's or workflow's own, unaliased value."""
    if origin is _UNCOMMENTED_ORIGIN:
        return ""
    if origin.span is None:
        return f"  # {origin.layer}"
    if origin.layer in (Layer.CALL_SITE, Layer.WORKFLOW) and origin.span.file == workflow_file and not origin.alias:
        return ""
    return _escape_comment(f"  # {origin.span}")


def _escape_comment(comment: str) -> str:
    """Return `comment` on one line, so that a file name cannot end it."""
    return " ".join(escape_controls(comment).splitlines())
