"""Locates the keys of a TOML document, which `tomllib` does not."""

import re
import tomllib
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

from daglens.resolver.values import Span

#: Table keys and array indexes, from the root of the document.
TomlPath = tuple[str | int, ...]

_TOKEN_PATTERN = re.compile(
    r"""
    \#[^\n]*
    | \"\"\"(?:\\.|[^\\])*?\"{3,5} | '''.*?'{3,5} | "(?:\\.|[^"\\])*" | '[^']*'
    | [\n\[\]{}=,] | [^\s\[\]{}=,"'\#]+
    """,
    re.VERBOSE | re.DOTALL,
)


def locate_toml_keys(file: str, text: str) -> dict[TomlPath, Span]:
    """Return the span of each table header, key and array item in `text`, which must be valid TOML."""
    return _TomlScanner(file, text).scan_document()


class _TomlScanner:
    def __init__(self, file: str, text: str) -> None:
        self._file = file
        self._text = text
        self._line_offsets = [0, *(match.end() for match in re.finditer("\n", text))]
        self._tokens: Iterator[re.Match[str]] = (
            token for token in _TOKEN_PATTERN.finditer(text + "\n") if not token[0].startswith("#")
        )
        self._spans: dict[TomlPath, Span] = {}

    def scan_document(self) -> dict[TomlPath, Span]:
        table_path: TomlPath = ()
        table_counts: Counter[TomlPath] = Counter()
        for token in self._tokens:
            if token[0] == "[":
                end = self._skip_to("\n")
                header = self._text[token.start() : end.start()].rstrip()
                table_path = ()
                keys = _parse_key_path(header)
                for index, key in enumerate(keys, 1):
                    table_path += (key,)
                    if header.startswith("[[") and index == len(keys):
                        table_counts[table_path] += 1
                    if table_path in table_counts:
                        table_path += (table_counts[table_path] - 1,)
                self._record(table_path, token.start(), token.start() + len(header))
            elif token[0] != "\n":
                self._scan_entry(table_path, token)
        return self._spans

    def _scan_entry(self, table_path: TomlPath, first_token: re.Match[str]) -> None:
        """Scan the `key = value` that starts with `first_token`."""
        keys = _parse_key_path(self._text[first_token.start() : self._skip_to("=").end()] + "0")
        path = (*table_path, *keys)
        self._record(path, first_token.start(), self._scan_value(path, next(self._tokens)))

    def _scan_value(self, path: TomlPath, first_token: re.Match[str]) -> int:
        """Scan the value that starts with `first_token`, and return its end offset."""
        if first_token[0] not in ("[", "{"):
            if re.fullmatch(r"\d{4}-\d\d-\d\d", first_token[0]) and re.match(r" \d", self._text[first_token.end() :]):
                return next(self._tokens).end()  # A space separates a date from its time.
            return first_token.end()
        item_count = 0
        while (token := next(self._tokens))[0] not in ("]", "}"):
            if token[0] in ("\n", ","):
                continue
            if first_token[0] == "{":
                self._scan_entry(path, token)
            else:
                item_path = (*path, item_count)
                self._record(item_path, token.start(), self._scan_value(item_path, token))
                item_count += 1
        return token.end()

    def _skip_to(self, text: str) -> re.Match[str]:
        return next(token for token in self._tokens if token[0] == text)

    def _record(self, path: TomlPath, start: int, end: int) -> None:
        """Record the span of `path`. It is also that of each ancestor that has none yet."""
        start_position = self._get_position(start)
        span = self._spans[path] = Span(self._file, *start_position, *start_position, *self._get_position(end))
        for length in range(1, len(path)):
            self._spans.setdefault(path[:length], span)

    def _get_position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_offsets, offset)
        return line, offset - self._line_offsets[line - 1] + 1


def _parse_key_path(statement: str) -> list[str]:
    """Return the keys of `statement`, a table header or an assignment of a scalar."""
    keys = []
    node = tomllib.loads(statement)
    while isinstance(node, dict) and node:
        [(key, node)] = node.items()
        keys.append(key)
    return keys
