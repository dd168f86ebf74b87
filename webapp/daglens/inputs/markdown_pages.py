"""Parses Markdown pages and classifies their fenced code blocks as workflows, base files or other code."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from daglens.engines.classification import assess_file
from daglens.engines.detection import is_complete_workflow, list_entry_keys
from daglens.engines.registry import DEFAULT_ENGINE
from daglens.resolver import limits
from daglens.resolver.evidence import KeyVocabulary
from daglens.resolver.sources import Source

from .bundle import Bundle, JobRunner
from .file_filter import BASE_FILE_PATTERN, decode_source
from .markdown_includes import INCLUDE_MARKER, FileReader, IncludeExpander, SourceLine
from .site_config import find_site_config, list_ancestors
from .vitepress_includes import VITEPRESS_INCLUDE_MARKER

if TYPE_CHECKING:
    from markdown_it.token import Token

MARKDOWN_LINE_LIMIT = limits.Limit(200_000, "lines of Markdown")
MARKDOWN_TOKEN_LIMIT = limits.Limit(200_000, "tokens of Markdown")

#: The directives in a comment `<!-- daglens: ... -->` above a code block.
SKIP_DIRECTIVE = "skip"
BROKEN_DIRECTIVE = "broken"

_LANGUAGE = re.compile(r"[{\s.]*([\w+-]*)")
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)=(?:"([^"]*+)"|'([^']*+)'|([^\s}]++))""")
#: The attributes that give a code block its title, in order of precedence.
_TITLE_ATTRIBUTES = ("title", "filename", "name", "file")
#: A title without `title=`: `yaml [a.yaml]`, `yaml:a.yaml`, `yaml a.yaml` and `yaml "a.yaml"`.
_BARE_TITLE = re.compile(r"""(?<=\[)[^\[\]]*[a-z][^\[\]]*(?=\])|(?<=[\s:"'])[\w~$./-]+\.ya?ml\b""", re.IGNORECASE)
_YAML_PATH = re.compile(r"(?<![\w~$./-])[\w~$./-]+\.ya?ml\b(?!\.\w)", re.IGNORECASE)
_DIRECTIVE_COMMENT = re.compile(r"daglens:\s*(.*)", re.IGNORECASE | re.DOTALL)
_ENTRY_KEYS = "|".join(list_entry_keys())
#: An entry key at the root of a YAML workflow, or at the start of a line of a JSON workflow.
_ROOT_ENTRY_KEY = re.compile(rf"""^["']?(?:{_ENTRY_KEYS})["']?:|^[ \t{{]*"(?:{_ENTRY_KEYS})":""", re.MULTILINE)
_ENTRY_KEY_VOCABULARY = KeyVocabulary(list_entry_keys())
_FIRST_YAML_BLOCK = re.compile(r"(```|~~~)[ {.]*+(?:daglens|ya?ml)", re.IGNORECASE)
_FIRST_WORD = re.compile(r"^[ \t]*+(\w++)", re.MULTILINE)
_FIRST_CONTENT = re.compile(r"^[ \t]*+(?!#|---)(\S)", re.MULTILINE)
_MAX_INFO_STRING_LENGTH = 2_000


class FenceRole(Enum):
    """What a code block contains. `CODE` is neither resolved nor checked."""

    CODE = auto()
    WORKFLOW = auto()
    BASE = auto()


@dataclass(frozen=True, eq=False)
class MarkdownFence:
    """A fenced code block. `line` is the 1-based line of its opening delimiter in `MarkdownPage.lines`."""

    line: int
    text: str
    language: str
    title: str
    #: The info string after the language. Empty unless the language is `daglens`.
    raw_options: str
    #: The lowercase text after `daglens:` in a comment directly above the block, or an empty string.
    directive: str

    @property
    def options(self) -> dict[str, str]:
        """The unvalidated attributes in `raw_options`, by lowercase name."""
        return parse_attributes(self.raw_options)

    @property
    def file_name(self) -> str:
        """The path of a YAML file in `title`, or an empty string."""
        match = _YAML_PATH.search(self.title)
        return match[0] if match else ""

    @cached_property
    def role(self) -> FenceRole:
        """The block's role, determined by its language, directive, title and root keys."""
        if self.language not in ("yaml", "yml", "daglens") or self.directive == SKIP_DIRECTIVE:
            return FenceRole.CODE
        if BASE_FILE_PATTERN.search(self.file_name) and "file" not in self.options:
            return FenceRole.BASE
        if self.language == "daglens" or _is_workflow_text(self.text):
            return FenceRole.WORKFLOW
        return FenceRole.CODE


def _is_workflow_text(text: str) -> bool:
    """Return True if `text` is a workflow, even one whose entry key is misspelled, misindented or lacks its colon.

    A list, or a text without anything like an entry key, is a fragment of a workflow.
    """
    source = Source("", text)
    if is_complete_workflow(source):
        return True
    first_content = _FIRST_CONTENT.search(text)
    if first_content is None or first_content[1] == "-":
        return False
    if not any(map(_ENTRY_KEY_VOCABULARY.find_intended_key, set(_FIRST_WORD.findall(text)))):
        return False
    assessment = assess_file(source, DEFAULT_ENGINE)
    return assessment.content.has_steps and assessment.is_certain_workflow


@dataclass(frozen=True, eq=False)
class MarkdownPage:
    """A parsed page. Create it with `parse_page`."""

    path: str
    #: The lines with includes expanded.
    lines: list[str]
    #: Where each of `lines` comes from. Empty if they are those of the page's file.
    origins: Sequence[SourceLine]
    #: The block-level tokens.
    tokens: list["Token"]
    #: The markdown-it environment with the page's link definitions, for parsing inline content.
    references: dict[str, Any]
    #: By `MarkdownFence.line`, in page order.
    fences: dict[int, MarkdownFence]

    @property
    def has_examples(self) -> bool:
        """True if a code block is a workflow or a base file."""
        return any(fence.role is not FenceRole.CODE for fence in self.fences.values())

    def get_origin(self, line: int) -> SourceLine:
        """Return where the 1-based `line` of `lines` comes from. A line past the end continues the last one's file."""
        if not self.origins:
            return SourceLine(self.lines[line - 1] if line <= len(self.lines) else "", self.path, line)
        if line <= len(self.origins):
            return self.origins[line - 1]
        return SourceLine("", self.origins[-1].file, self.origins[-1].line + line - len(self.origins))


def expand_includes(source: Source, read_file: FileReader, budget: limits.Budget) -> tuple[Source, list[SourceLine]]:
    """Return the page `source` with its includes expanded, and its `MarkdownPage.origins`. Raise `LimitError`."""
    if INCLUDE_MARKER not in source.text and VITEPRESS_INCLUDE_MARKER not in source.text:
        return source, []
    limits.PAGE_LENGTH.check(len(source.text))
    expander = IncludeExpander(find_site_config(source.path, read_file), read_file, budget)
    origins = list(expander.expand_source(source))
    return Source(source.path, "\n".join(origin.text for origin in origins)), origins


def parse_page(
    source: Source, budget: limits.Budget, read_file: FileReader | None = None, origins: Sequence[SourceLine] = ()
) -> MarkdownPage:
    """Parse `source`, counting its lines and tokens against `budget`. Raise `LimitError` at a limit.

    Pass either `read_file`, with which includes are expanded, or the `origins` of a text that is expanded already.
    """
    from .markdown import parse_blocks

    if read_file:
        source, origins = expand_includes(source, read_file, budget)
    limits.PAGE_LENGTH.check(len(source.text))
    lines = source.split_lines()
    budget.consume(MARKDOWN_LINE_LIMIT, len(lines))
    count_tokens = partial(budget.consume, MARKDOWN_TOKEN_LIMIT)
    tokens, references = parse_blocks(source.text, count_tokens, is_mdx=source.path.lower().endswith(".mdx"))
    fences = {fence.line: fence for fence in _iter_fences(tokens)}
    return MarkdownPage(source.path, lines, origins, tokens, references, fences)


def has_examples(source: Source, budget: limits.Budget, read_file: FileReader) -> bool:
    """Return True if the page `source` has a workflow or a base block. Raise `LimitError` at a limit.

    Usually the first YAML block is one, so that the rest of the page need not be parsed.
    """
    first_block = _FIRST_YAML_BLOCK.search(source.text)
    closing_index = source.text.find(first_block[1], first_block.end()) if first_block else -1
    if (
        closing_index > 0
        and parse_page(Source(source.path, source.text[:closing_index]), budget, read_file).has_examples
    ):
        return True
    return parse_page(source, budget, read_file).has_examples


def parse_pages(bundle: Bundle, paths: Iterable[str]) -> Iterator[MarkdownPage]:
    """Yield the parsed page at each of `paths` in `bundle`, with its includes. All pages share one budget."""
    budget = limits.Budget()
    for path in paths:
        yield parse_page(decode_source(path, bundle.files[path]), budget, bundle.read_file)


def iter_reference_paths(page_path: str, reference: str) -> Iterator[str]:
    """Yield the paths that `reference` in the page at `page_path` can mean, in order of precedence.

    The site's root is unknown, so the page's directory is tried and then each ancestor, or in reverse after a `/`.
    """
    directories = list_ancestors(page_path)
    for directory in directories if reference.startswith("/") else reversed(directories):
        yield posixpath.normpath(posixpath.join(directory, reference.lstrip("/")))


def resolve_file_reference(page_path: str, reference: str, paths: Collection[str]) -> str | None:
    """Return the one of `paths` that `reference` in the page at `page_path` refers to, or None."""
    return next((path for path in iter_reference_paths(page_path, reference) if path in paths), None)


def split_info_string(info: str) -> tuple[list[tuple[str, str]], str]:
    """Return the name and value of each `name=value` attribute in `info`, and the text without those attributes."""
    attributes = [(name, "".join(value_groups)) for name, *value_groups in _ATTRIBUTE.findall(info)]
    return attributes, _ATTRIBUTE.sub("", info)


def parse_attributes(info: str) -> dict[str, str]:
    """Return the value of each `name=value` attribute in `info`, by lowercase name."""
    attributes, _ = split_info_string(info)
    return {name.lower(): value for name, value in attributes}


def _iter_fences(tokens: Iterable["Token"]) -> Iterator[MarkdownFence]:
    """Yield each code block, with the directive above it and the title of a tab that starts with it."""
    directive = ""
    tab_title = ""
    for token in tokens:
        if token.type == "fence" and token.map:
            yield build_fence(token.map[0] + 1, token.info, token.content, tab_title, directive)
        if token.type == "comment":
            match = _DIRECTIVE_COMMENT.fullmatch(token.content)
            directive = match[1].lower() if match else ""
        else:
            directive = ""
            tab_title = token.meta["title"] if token.meta.get("kind") == "tab" else ""


def build_fence(line: int, info: str, text: str, tab_title: str = "", directive: str = "") -> MarkdownFence:
    """Build a fence with the language and title from `info`; only a `daglens` fence keeps its options."""
    info = info[:_MAX_INFO_STRING_LENGTH]
    match = _LANGUAGE.match(info)
    assert match  # The pattern also matches an empty string.
    language = match[1].lower()
    raw_options = info[match.end() :] if language == "daglens" else ""
    return MarkdownFence(line, text, language, _find_title(info, tab_title), raw_options, directive)


def _find_title(info: str, tab_title: str) -> str:
    """Return the title in the info string `info`, or else `tab_title` if that names a YAML file."""
    attributes = parse_attributes(info)
    title = next((attributes[name] for name in _TITLE_ATTRIBUTES if name in attributes), "")
    if title:
        return title
    _, remaining_text = split_info_string(info)
    if match := _BARE_TITLE.search(remaining_text):
        return match[0]
    return tab_title if _YAML_PATH.search(tab_title) else ""


def is_markdown(text: str, run_job: JobRunner) -> bool:
    """Return True if the pasted `text` is a Markdown page rather than a workflow.

    A workflow can contain code blocks too, but then one of its entry keys is outside them.
    """
    first_delimiter = re.search("```|~~~", text)
    if not first_delimiter or _ROOT_ENTRY_KEY.search(text, 0, first_delimiter.start()):
        return False
    return run_job({"": text.encode()}, _has_only_fenced_entry_keys, text[: limits.PAGE_LENGTH.maximum])


def _has_only_fenced_entry_keys(text: str) -> bool:
    """Return True if `text` has code blocks, and no entry key outside them."""
    page = parse_page(Source("", text), limits.Budget())
    if not page.fences:
        return False
    fenced_lines: set[int] = set()
    for fence in page.fences.values():
        fenced_lines.update(range(fence.line, fence.line + fence.text.count("\n") + 1))
    unfenced_lines = (line for number, line in enumerate(page.lines, 1) if number not in fenced_lines)
    return not any(_ROOT_ENTRY_KEY.match(line) for line in unfenced_lines)
