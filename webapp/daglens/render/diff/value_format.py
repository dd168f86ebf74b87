"""Formats a value as YAML-like text for diffing, with a placeholder for each secret."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from daglens.analysis.diff import DiffSide
from daglens.resolver.text_format import escape_controls, format_scalar
from daglens.resolver.values import Value

from .masking import DiffMasker

#: A secret's index between two NULs. Text cannot contain a NUL after `escape_controls`.
SECRET_PLACEHOLDER = re.compile(r"\0\d+\0")
_MAX_FLOW_LENGTH = 80
#: Matches a string that would read as another type, is empty, or has whitespace at either end.
_AMBIGUOUS_STRING = re.compile(r"(?i)true|false|none|null|[-+]?[\d.]+(?:e[-+]?\d+)?|\[.*\]|\{\}|\s.*|.*\s|")
_MAX_INSPECTED_LENGTH = 999


class MaskedValueFormatter(NamedTuple):
    """Formats the values of the version `side`. `other_secrets` are the secrets of the value's other version.

    Both versions share `secret_indexes`, so that equal secrets get equal placeholders.
    """

    masker: DiffMasker
    side: DiffSide
    other_secrets: frozenset[str]
    secret_indexes: dict[str, int]

    def format_value(self, value: Value | None) -> str:
        """Return `value` in flow style if it is short, or else in block style with a final newline. None is ""."""
        if value is None:
            return ""
        if len(value.items) == 1 and value.items[0].text and value.items[0].origin == value.origin:
            # The user wrote a single string, which the normal form wraps in a list.
            value = value.items[0]
        if not (value.items or value.fields):
            return self._format_leaf(value)
        lines = list(self._iter_block_lines(value, ""))
        if sum(len(line.strip()) for line in lines) <= _MAX_FLOW_LENGTH:
            flow_text = self._format_flow(value)
            if "\n" not in flow_text:
                return flow_text
        return "\n".join(lines) + "\n"

    def _format_leaf(self, value: Value) -> str:
        """Return the text of a scalar, or of an empty list or map."""
        if isinstance(value.data, list | dict):
            return str(value.data)
        text = format_scalar(value)
        parts = []
        offset = 0
        for start, end in self.masker.find_secret_ranges(value, self.side, self.other_secrets):
            index = self.secret_indexes.setdefault(text[start:end], len(self.secret_indexes))
            parts += [escape_controls(text[offset:start]), f"\0{index}\0"]
            offset = end
        masked_text = "".join([*parts, escape_controls(text[offset:])])
        is_one_line_string = isinstance(value.data, str) and "\n" not in masked_text
        if is_one_line_string and _AMBIGUOUS_STRING.fullmatch(masked_text[:_MAX_INSPECTED_LENGTH]):
            return f'"{masked_text}"'
        return masked_text

    def _format_key(self, key: str) -> str:
        return escape_controls(self.masker.mask_message(key))

    def _format_flow(self, value: Value) -> str:
        """Format `value` in YAML flow style."""
        if value.fields:
            entries = [f"{self._format_key(key)}: {self._format_flow(child)}" for key, child in value.fields.items()]
            return "{" + ", ".join(entries) + "}"
        if value.items:
            return "[" + ", ".join(map(self._format_flow, value.items)) + "]"
        return self._format_leaf(value)

    def _iter_block_lines(self, value: Value, indent: str) -> Iterator[str]:
        """Yield the fields and items of `value` in YAML block style, prefixed with `indent`."""
        children = [(f"{self._format_key(key)}:", child) for key, child in value.fields.items()]
        children += [("-", item) for item in value.items]
        child_indent = indent + "  "
        for label, child in children:
            if not (child.items or child.fields):
                text = self._format_leaf(child).removesuffix("\n").replace("\n", f"\n{child_indent}")
                yield f"{indent}{label} {text}"
            elif label == "-":
                first_line, *other_lines = self._iter_block_lines(child, child_indent)
                yield f"{indent}- {first_line.lstrip()}"
                yield from other_lines
            else:
                yield indent + label
                yield from self._iter_block_lines(child, child_indent)
