"""Parses strict JSON into values with spans. Recovers from syntax errors, so that an invalid file still has a graph."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from daglens.resolver import limits
from daglens.resolver.merge import override_value
from daglens.resolver.problems import ProblemCollector, quote_code
from daglens.resolver.sources import Source
from daglens.resolver.values import Fields, Layer, Origin, Span, Value, make_named_tuple

from .layers import WRAPPER_KEY, get_root_key_layer

_TOKEN_PATTERN = re.compile(
    r"""[ \t\n]*+(?:(?P<comment>(?://|\#)[^\n]*+|/\*(?s:.*?)(?:\*/|\Z))
    | (?P<string>"(?>[^"\\\n]++|\\.)*+"?)
    | (?P<other>[{}\[\]:,]|[^ \t\n{}\[\]:,"][^ \t\n{}\[\]:,"/]*+|\Z))""",
    re.VERBOSE,
)
_NUMBER_PATTERN = re.compile(r"-?(?:0|[1-9]\d*+)(?P<float_suffix>(?:\.\d++)?(?:[eE][-+]?\d++)?)", re.ASCII)
_LONE_SURROGATE_PATTERN = re.compile("[\ud800-\udfff]")
_LITERALS = {"true": True, "false": False, "null": None}
_CLOSING_BRACKETS = {"{": "}", "[": "]"}
#: The text of the token at the end of the input.
_EOF = ""
_CONTAINER_END_TOKENS = ("}", "]", _EOF)
#: A longer integer literal is parsed as a float.
_MAX_INTEGER_LENGTH = 18
#: Without this cap, the override history of a key that is repeated many times takes quadratic time.
_MAX_DUPLICATE_OVERRIDES = 20
_DUPLICATE_KEY_RULE = "When JSON repeats a key, the last value overrides the earlier ones."

#: The keys from the root to a value. None stands for a list entry.
_KeyPath = tuple[str | None, ...]


class _Token(NamedTuple):
    """A token, with its start and end as character offsets."""

    text: str
    start: int
    end: int


class JsonReader:
    """A recursive-descent parser for one JSON source. Reports syntax errors and duplicate keys to `collector`."""

    def __init__(self, source: Source, collector: ProblemCollector) -> None:
        self.source = source
        self.collector = collector
        #: False after any syntax error.
        self.is_complete = True
        self._suppresses_errors = False
        lines = source.split_lines()
        self._line_offsets = [0, *accumulate(len(line) + 1 for line in lines[:-1])]
        self._tokens = self._tokenize("\n".join(lines))
        self._previous = self._lookahead = _Token(_EOF, 0, 0)
        self._overridden_duplicates: list[Value] = []

    def read_root(self) -> Value | None:
        """Return the root value and add it to `source.documents`. Return None if the source has no tokens."""
        self._consume_token()
        if self._lookahead.text == _EOF:
            return None
        root = self._read_value(self._lookahead, (), Layer.WORKFLOW)
        if self._lookahead.text != _EOF:
            message = "There is unexpected content after the end of the JSON."
            self._report_structure_error(self._lookahead, message, "Remove it, or an extra bracket before it.")
        self.source.documents += [root, *self._overridden_duplicates]
        return root

    def _tokenize(self, text: str) -> Iterator[_Token]:
        """Yield the tokens of `text`, ending with `_EOF`. Report and skip comments."""
        for match in _TOKEN_PATTERN.finditer(text):
            group = match.lastgroup or 0
            token = make_named_tuple(_Token, (match[group], match.start(group), match.end()))
            if group == "comment":
                self._report_error(token, "JSON does not allow comments.", "Remove it, or write the pipeline as YAML.")
            else:
                yield token

    def _consume_token(self) -> _Token:
        """Return the lookahead token and advance. At the end of the input, the lookahead stays `_EOF`."""
        self._previous = self._lookahead
        self._lookahead = next(self._tokens, self._lookahead)
        return self._previous

    def _read_value(self, entry_token: _Token, path: _KeyPath, layer: Layer) -> Value:
        """Read the value at the lookahead. Its span starts at `entry_token`, which for a map entry is the key."""
        self.collector.budget.consume(limits.VALUES)
        first_token = self._lookahead
        data: Any
        if first_token.text in _CLOSING_BRACKETS:
            limits.DEPTH.check(len(path) + 1)
        if first_token.text == "{":
            data = self._read_map(path, layer)
        elif first_token.text == "[":
            data = [self._read_value(item_token, (*path, None), layer) for item_token in self._iter_entries()]
        else:
            data = self._read_scalar()
        start = self._get_position(entry_token.start)
        value_start = self._get_position(first_token.start)
        end = self._get_position(max(self._previous.end, first_token.start))
        span = make_named_tuple(Span, (self.source.path, *start, *value_start, *end))
        key = path[-1] if path else None
        origin = make_named_tuple(Origin, (layer, span, key, None, ""))
        return make_named_tuple(Value, (data, origin, (), ()))

    def _iter_entries(self) -> Iterator[_Token]:
        """Yield the first token of each entry of a map or list, for the caller to read. Consume brackets and commas."""
        opening_token = self._consume_token()
        closing_bracket = _CLOSING_BRACKETS[opening_token.text]
        while self._lookahead.text not in _CONTAINER_END_TOKENS:
            yield self._lookahead
            if self._lookahead.text == ",":
                comma = self._consume_token()
                if self._lookahead.text == closing_bracket:
                    self._report_error(comma, "JSON does not allow a comma after the last entry.", "Remove the comma.")
            elif self._lookahead.text not in _CONTAINER_END_TOKENS:
                message = "A comma is missing before this."
                self._report_structure_error(self._lookahead, message, "Add one after the previous entry.")
        if self._lookahead.text == closing_bracket:
            self._consume_token()
        else:
            self._report_unclosed_bracket(opening_token)

    def _read_map(self, path: _KeyPath, layer: Layer) -> Fields:
        """Read the fields of the object at `path`; at the pipeline root, each key's layer replaces `layer`."""
        fields: Fields = {}
        is_pipeline_root = path in ((), (WRAPPER_KEY,))
        for key_token in self._iter_entries():
            key = self._read_key()
            value_layer = get_root_key_layer(key) if is_pipeline_root else layer
            value = self._read_value(key_token, (*path, key), value_layer)
            if key in fields:
                value = self._override_duplicate(fields[key], value, path)
            fields[key] = value
        return fields

    def _read_key(self) -> str:
        """Read a map key and the colon after it."""
        token = self._consume_token()
        if token.text.startswith('"'):
            key = self._decode_string(token)
        else:
            self._report_structure_error(token, "Expected a key in double quotes.", 'Write `"key": value`.')
            key = token.text.strip("'")
        limits.NAME_LENGTH.check(len(key))
        if self._lookahead.text == ":":
            self._consume_token()
        else:
            self._report_structure_error(token, "This key has no `:` after it.", 'Write `"key": value`.')
        return key

    def _override_duplicate(self, earlier: Value, later: Value, map_path: _KeyPath) -> Value:
        """Return `later` with `earlier`, the previous value of the same key, recorded as overridden."""
        key = later.origin.key
        self.collector.budget.consume(limits.VALUES, len(earlier.overrides) // 4)
        if self.is_complete:
            message = f"{quote_code(key)} is a duplicate key in this map; only the last value is used."
            self.collector.add_warning("duplicate-key", later, message, "Remove one of them.")
        # `earlier` is no longer in the tree, but secret detection must see it under its key and its parent's key.
        parent_key = map_path[-1] if map_path else None
        parent = earlier.derive_child({key: earlier})
        self._overridden_duplicates.append(earlier.derive_child({parent_key or "": parent}))
        truncated = earlier._replace(overrides=earlier.overrides[:_MAX_DUPLICATE_OVERRIDES])
        return override_value(truncated, later, _DUPLICATE_KEY_RULE)

    def _read_scalar(self) -> Any:
        """Read a scalar. After reporting the error, return None for a missing one and a string for an invalid one."""
        if self._lookahead.text in (",", "}", "]", _EOF):
            self._report_structure_error(self._previous, "A value is missing after this.", "Add the value.")
            return None
        token = self._consume_token()
        if token.text.startswith('"'):
            return self._decode_string(token)
        if token.text in _LITERALS:
            return _LITERALS[token.text]
        if match := _NUMBER_PATTERN.fullmatch(token.text):
            is_float = match["float_suffix"] or len(token.text) > _MAX_INTEGER_LENGTH
            return float(token.text) if is_float else int(token.text)
        hint = "Put a string in double quotes. Otherwise write a number, `true`, `false` or `null`."
        self._report_structure_error(token, "This is not a JSON value.", hint)
        return token.text.strip("'")

    def _decode_string(self, token: _Token) -> str:
        """Decode a string token, replacing lone surrogates with U+FFFD. Report an invalid one and return it raw."""
        try:
            return _LONE_SURROGATE_PATTERN.sub("\ufffd", json.loads(token.text))
        except json.JSONDecodeError as error:
            if error.msg.startswith("Unterminated"):
                hint = "Add the closing quote. Write a line break as `\\n`."
                self._report_structure_error(token, "This string is not closed on its line.", hint)
            elif error.msg.startswith("Invalid control"):
                message = "A JSON string cannot contain a raw tab or control character."
                self._report_error(token, message, "Write a tab as `\\t`.")
            else:
                self._report_error(token, "This string has an invalid backslash escape.", "Double the backslash.")
            return token.text[1:].removesuffix('"')

    def _get_position(self, offset: int) -> tuple[int, int]:
        """Return the 1-based line and column of a character `offset`."""
        line = bisect_right(self._line_offsets, offset)
        return line, offset - self._line_offsets[line - 1] + 1

    def _report_unclosed_bracket(self, opening_token: _Token) -> None:
        """Report the error at the mismatched closing bracket, or at `opening_token` if the input has ended."""
        line, _ = self._get_position(opening_token.start)
        message = f"The {quote_code(opening_token.text)} on line {line + self.source.line_offset} is not closed."
        hint = f"Add {quote_code(_CLOSING_BRACKETS[opening_token.text])}."
        error_token = opening_token if self._lookahead.text == _EOF else self._lookahead
        self._report_structure_error(error_token, message, hint)

    def _report_error(self, token: _Token, message: str, hint: str) -> None:
        """Report a syntax error at `token`, unless a structure error has already been reported."""
        self.is_complete = False
        if not self._suppresses_errors:
            span = Span.from_position(self.source.path, *self._get_position(token.start))
            self.collector.add_error("syntax", span, message, hint)

    def _report_structure_error(self, token: _Token, message: str, hint: str) -> None:
        """Report a syntax error that makes the rest of the parse unreliable, and suppress all later ones."""
        self._report_error(token, message, hint)
        self._suppresses_errors = True
