"""An example in a page and the base files that it inherits from, for every frontend."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from daglens.engines.detection import BASE_FILE_LAYOUT
from daglens.inputs.bundle import Bundle
from daglens.inputs.markdown_includes import SourceLine, number_lines
from daglens.inputs.markdown_pages import BROKEN_DIRECTIVE, FenceRole, MarkdownFence, MarkdownPage
from daglens.resolver.sources import Source
from daglens.resolver.values import EmbeddedPath, Span

from .options import ExampleOptions, ParsedOptions, parse_example_options

#: The file name of an inline workflow whose title has none.
DEFAULT_FILE_NAME = "example.yaml"
#: Starts the path of an inline snippet. The Markdown parser replaces this character, so no page's text contains it.
INLINE_PATH_PREFIX = "\0"


class MissingKind(Enum):
    """How a page refers to a `MissingFile`."""

    #: By the option `file` or `base`.
    FILE = auto()
    DIRECTORY = auto()
    #: By an include inside a code block.
    INCLUDE = auto()
    #: By an include above the example, where it may add a base block.
    PRECEDING_INCLUDE = auto()


class MissingFile(NamedTuple):
    """A `name` in a page that matches none of the project's files. Unless `is_absent`, it may exist outside them."""

    name: str
    kind: MissingKind
    is_absent: bool


@dataclass(frozen=True, eq=False)
class ExampleSnippet:
    """A code block that is resolved as a file at `path`."""

    #: A unique synthetic path, or the path of the project file or directory that an option names.
    path: str
    page_path: str
    fence: MarkdownFence
    #: Where the opening delimiter comes from, then each line of the block, then the closing delimiter.
    origins: tuple[SourceLine, ...]
    parsed_options: ParsedOptions
    #: True if the block is not blank in the page.
    has_text: bool
    #: The first file that the example needs and that was not read.
    missing_file: MissingFile | None = None

    @classmethod
    def from_fence(cls, page: MarkdownPage, fence: MarkdownFence, index: int) -> "ExampleSnippet":
        """Return the inline snippet of `fence`. `index` must be unique among the snippets that are loaded together."""
        origins = tuple(map(page.get_origin, range(fence.line, fence.line + fence.text.count("\n") + 2)))
        path = _build_path(f"{INLINE_PATH_PREFIX}{index}", fence.file_name, origins)
        options = parse_example_options(fence.raw_options)
        return cls(path, page.path, fence, origins, options, bool(fence.text.strip()))

    @property
    def is_inline(self) -> bool:
        """True if the text to resolve is in the code block rather than in a file."""
        return isinstance(self.path, EmbeddedPath)

    @property
    def has_absent_file(self) -> bool:
        """True if the example needs a file that is known not to exist."""
        return self.missing_file is not None and self.missing_file.is_absent

    @property
    def options(self) -> ExampleOptions:
        """The block's options, without any that are invalid."""
        return self.parsed_options.options

    @property
    def file_name(self) -> str:
        """The name of the text for a reader who does not see the page's source."""
        return (self.fence.file_name or DEFAULT_FILE_NAME) if self.is_inline else self.path

    @property
    def span(self) -> Span:
        """The location of the opening delimiter, which is in the page or in a file that it includes."""
        return Span.from_position(self.origins[0].file, self.origins[0].line)

    def with_directory(self, directory: str) -> "ExampleSnippet":
        """Return an inline copy whose path is in `directory`, which must be unique."""
        return replace(self, path=_build_path(directory, self.fence.file_name, self.origins))

    def with_file_text(self, source: Source) -> "ExampleSnippet":
        """Return a copy whose block contains `source`, the file that it names."""
        fence = replace(self.fence, text=source.text, title=posixpath.basename(source.path))
        return replace(self, fence=fence, origins=(self.origins[0], *number_lines(source), self.origins[-1]))

    def to_source(self) -> Source:
        """Return the block's text as a source whose messages mention line numbers of the page."""
        return Source(self.path, self.fence.text, line_offset=self.origins[1].line - 1)

    def get_origin(self, line: int) -> SourceLine:
        """Return where the block's 1-based `line` comes from."""
        return self.origins[min(line, len(self.origins) - 1)]

    def get_column_offset(self, line: int) -> int:
        """Return how much further right the block's 1-based `line` is in its file, after indentation and `>`."""
        block_line = self._lines[line - 1] if line <= len(self._lines) else ""
        origin = self.get_origin(line)
        return max(len(origin.text) - len(block_line), 0) - origin.indent if block_line else 0

    def to_page_span(self, span: Span) -> Span:
        """Convert `span` from the block's coordinates to those of the file that its first line comes from."""
        file = self.get_origin(span.line).file
        position = self._to_page_position(span.line, span.column)
        positions = list(position)
        for line, column in ((span.value_line, span.value_column), (span.end_line, span.end_column)):
            if self.get_origin(line).file == file:
                position = max(position, self._to_page_position(line, column))
            positions += position
        return Span(file, *positions)

    def _to_page_position(self, line: int, column: int) -> tuple[int, int]:
        return self.get_origin(line).line, max(column + self.get_column_offset(line), 1)

    @cached_property
    def _lines(self) -> list[str]:
        return self.fence.text.split("\n")


def _build_path(directory: str, file_name: str, origins: tuple[SourceLine, ...]) -> EmbeddedPath:
    path = EmbeddedPath(f"{directory}/{file_name or DEFAULT_FILE_NAME}")
    path.host_locations = tuple((origin.file, origin.line) for origin in origins)
    return path


#: A code block titled as a base file, or the path of a project file.
BaseSource = ExampleSnippet | str


def get_base_path(base: BaseSource) -> str:
    """Return the path under which `base` is loaded."""
    return base if isinstance(base, str) else base.path


class ExampleBases(NamedTuple):
    """The global base file and the workspace base files that an example inherits from."""

    base: BaseSource | None
    workspace_bases: tuple[BaseSource, ...] = ()
    #: An include after `base` that was not read, and that may have a base block which replaces it.
    missing_include: MissingFile | None = None

    @classmethod
    def from_bundle(cls, bundle: Bundle, path: str) -> "ExampleBases":
        """Return the base files of the workflow file `path`, or those in effect at the start of the page `path`."""
        base = bundle.get_base(path)
        return cls(base if base in bundle.files else None, bundle.workspace_bases)

    @property
    def all_bases(self) -> list[BaseSource]:
        """The global base, if any, followed by the workspace bases."""
        if self.base is None:
            return list(self.workspace_bases)
        return [self.base, *self.workspace_bases]

    @property
    def missing_file(self) -> MissingFile | None:
        """A file that one of the base blocks includes and that was not read."""
        return next(
            (base.missing_file for base in self.all_bases if not isinstance(base, str) and base.missing_file), None
        )

    def with_base(self, snippet: ExampleSnippet) -> "ExampleBases":
        """Return a copy in which `snippet` replaces the global base, or the base of the workspace in its title."""
        workspace_name = BASE_FILE_LAYOUT.parse_workspace_name(snippet.path)
        if not workspace_name:
            return self._replace(base=snippet, missing_include=None)
        other_bases = [
            base
            for base in self.workspace_bases
            if BASE_FILE_LAYOUT.parse_workspace_name(get_base_path(base)) != workspace_name
        ]
        return self._replace(workspace_bases=(*other_bases, snippet))

    def replace_snippets(self, replacements: Mapping[ExampleSnippet, ExampleSnippet]) -> "ExampleBases":
        """Return a copy in which each base block that is a key of `replacements` is replaced with its value."""

        def get_replacement(base: BaseSource) -> BaseSource:
            return base if isinstance(base, str) else replacements.get(base, base)

        workspace_bases = tuple(map(get_replacement, self.workspace_bases))
        return self._replace(base=self.base and get_replacement(self.base), workspace_bases=workspace_bases)

    def advance_past(self, snippet: ExampleSnippet) -> "ExampleBases":
        """Return the bases in effect after `snippet`. Only a base block without the `broken` directive changes them."""
        if snippet.fence.role is FenceRole.BASE and snippet.fence.directive != BROKEN_DIRECTIVE:
            return self.with_base(snippet)
        return self
