"""Source files: their decoded text and the documents parsed from it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from .problems import ProblemCollector
from .values import Span, Value


@dataclass(eq=False)
class Source:
    """One file. `encoding` is the detected encoding. Readers append each root value they parse to `documents`."""

    path: str
    text: str
    encoding: str = "utf-8"
    documents: list[Value] = field(default_factory=list)
    #: The cached result of `root_keys.get_root_keys`.
    root_keys: set[str] | None = None
    #: The number of lines above `text` if it is embedded in another file. Readers add it to a line number that they
    #: write in a message. Spans stay relative to `text`.
    line_offset: int = 0

    @property
    def start_span(self) -> Span:
        """The empty span at line 1, column 1."""
        return Span.from_position(self.path)

    def split_lines(self) -> list[str]:
        """Return the lines of `text`, without line terminators."""
        return _split_lines(self.text)

    def iter_scalars(self) -> Iterator[Value]:
        """Yield every value in `documents` that is not a list or a map."""
        for document in self.documents:
            for value in document.walk():
                if not isinstance(value.data, (list, dict)):
                    yield value


def _split_lines(text: str) -> list[str]:
    """Split at CRLF, CR and LF only. `str.splitlines` also splits at characters that the engines read as content."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def decode_source_bytes(path: str, data: bytes, collector: ProblemCollector) -> Source:
    """Decode `data` as UTF-8, UTF-16 or UTF-32.

    Report the first invalid byte as an error, and replace invalid bytes so that the rest of the file can be shown.
    """
    encoding = json.detect_encoding(data)
    try:
        return Source(path, data.decode(encoding), encoding)
    except UnicodeDecodeError as error:
        valid_lines = _split_lines(error.object[: error.start].decode(encoding, "replace"))
        span = Span.from_position(path, len(valid_lines), len(valid_lines[-1]) + 1)
        message = f"The file is not valid {encoding.removesuffix('-sig').upper()}: it may be in a Windows code page."
        collector.add_error("encoding", span, message, "Save it as UTF-8.")
        return Source(path, data.decode(encoding, "replace"), encoding)
