"""Decides what each code block of a page loads: its text or files, its base files and its engine."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

from daglens.engines.loading import EngineSelection
from daglens.engines.registry import ENGINES
from daglens.inputs.bundle import Bundle
from daglens.inputs.file_filter import WORKFLOW_SUFFIXES
from daglens.inputs.markdown_includes import SourceLine
from daglens.inputs.markdown_pages import FenceRole, MarkdownPage, iter_reference_paths, resolve_file_reference
from daglens.inputs.site_config import find_site_config
from daglens.resolver import limits

from .example import ExampleBases, ExampleSnippet, MissingFile, MissingKind

EXAMPLE_LIMIT = limits.Limit(5_000, "examples in Markdown pages")


class ExampleContext(NamedTuple):
    """What an example is loaded with. Inline examples with equal contexts are loaded together."""

    bases: ExampleBases
    selection: EngineSelection
    #: The file or directory that the example names, or None if it is inline.
    path: str | None = None
    #: The project that has `path`: 0 for the page's own, or a 1-based index into its `Bundle.linked_projects`.
    project_index: int = 0
    is_directory: bool = False
    #: True if the `base` option replaces the base file of each workflow in the directory.
    overrides_base: bool = False

    def get_project(self, bundle: Bundle) -> Bundle:
        """Return the project whose files and settings apply. `bundle` is the page's."""
        return bundle.linked_projects[self.project_index - 1] if self.project_index else bundle


class Example(NamedTuple):
    """A workflow block or a base block. The `context` of a base block has the block itself among its bases."""

    snippet: ExampleSnippet
    context: ExampleContext


def is_in_directory(path: str, directory: str) -> bool:
    """Return True if the file `path` is at any depth in `directory`, which is "." for a project's root."""
    return not path.startswith(("../", "/")) if directory == "." else path.startswith(f"{directory}/")


class ExamplePlanner:
    """Plans the examples in pages of `bundle`. `engine` overrides the engine of `bundle`.

    A site generator has already applied its settings to `bundle`, and clears `reads_site_config`.
    """

    def __init__(
        self, bundle: Bundle, engine: str | None, budget: limits.Budget, *, reads_site_config: bool = True
    ) -> None:
        self._reads_site_config = reads_site_config
        self._bundle = bundle
        self._projects = (bundle, *bundle.linked_projects)
        self._engine = engine
        self._budget = budget
        self._indexes = count()
        #: For each file that a page includes, the bases that are in effect where it is first included.
        self._bases_by_included_file: dict[str, ExampleBases] = {}

    def plan_pages(self, pages: Iterable[MarkdownPage]) -> Iterator[Example]:
        """Yield the examples of `pages`. A page that another includes starts with the bases of that position."""
        pages = list(pages)
        included_paths = {origin.file for page in pages for origin in page.origins if origin.file != page.path}
        for page in sorted(pages, key=lambda page: page.path in included_paths):
            yield from self.plan_page(page)

    def plan_page(self, page: MarkdownPage) -> Iterator[Example]:
        """Yield the examples of `page` in order. Raise `LimitError` at a limit."""
        page_bases = ExampleBases.from_bundle(self._bundle, page.path)
        bases = self._bases_by_included_file.get(page.path, page_bases)
        prose_index = 0
        for fence in page.fences.values():
            prose_lines = page.origins[prose_index : fence.line]
            prose_index = fence.line + fence.text.count("\n") + 1
            if missing_include := self._find_missing_include(page.path, prose_lines, MissingKind.PRECEDING_INCLUDE):
                bases = bases._replace(missing_include=missing_include)
            if fence.role is FenceRole.CODE:
                continue
            self._budget.consume(EXAMPLE_LIMIT)
            snippet = ExampleSnippet.from_fence(page, fence, next(self._indexes))
            block_lines = page.origins[fence.line : prose_index]
            if missing_include := self._find_missing_include(page.path, block_lines, MissingKind.INCLUDE):
                snippet = replace(snippet, has_text=True, missing_file=missing_include)
            self._bases_by_included_file.setdefault(snippet.span.file, bases)
            if fence.role is FenceRole.BASE:
                yield Example(snippet, ExampleContext(bases.with_base(snippet), self._select_engine(self._bundle)))
            else:
                yield self._plan_workflow(snippet, bases if snippet.options.uses_base_blocks else page_bases)
            bases = bases.advance_past(snippet)

    def _find_missing_include(
        self, page_path: str, lines: Iterable[SourceLine], kind: MissingKind
    ) -> MissingFile | None:
        target = next((line.missing_target for line in lines if line.missing_target), None)
        return self._build_missing_file(page_path, target, kind) if target else None

    def _build_missing_file(self, page_path: str, name: str, kind: MissingKind) -> MissingFile:
        return MissingFile(name, kind, is_absent=name in self._bundle.absent_references.get(page_path, ()))

    def _plan_workflow(self, snippet: ExampleSnippet, bases: ExampleBases) -> Example:
        """Return the example of `snippet` with its `file`, `directory`, `base` and `engine` options applied."""
        options = snippet.options
        context = ExampleContext(bases, self._select_engine(self._bundle))
        missing_file = snippet.missing_file or bases.missing_file
        if options.is_project_view or options.file:
            reference = (options.directory or ".") if options.is_project_view else options.file or ""
            find_context = self._find_directory if options.is_project_view else self._find_workflow_file
            context = find_context(snippet.page_path, reference) or context
            kind = MissingKind.DIRECTORY if options.is_project_view else MissingKind.FILE
            missing_file = None if context.path else self._build_missing_file(snippet.page_path, reference, kind)
        if self._reads_site_config and snippet.fence.language == "daglens":
            context = self._apply_site_config(context, snippet.page_path)
        if options.base is not None:
            base = resolve_file_reference(snippet.page_path, options.base, self._yaml_paths) if options.base else None
            context = context._replace(bases=context.bases._replace(base=base), overrides_base=context.is_directory)
            if options.base and not (base or missing_file):
                missing_file = self._build_missing_file(snippet.page_path, options.base, MissingKind.FILE)
        if options.engine:
            context = context._replace(selection=EngineSelection(options.engine, is_forced=not context.is_directory))
        return Example(replace(snippet, path=context.path or snippet.path, missing_file=missing_file), context)

    def _apply_site_config(self, context: ExampleContext, page_path: str) -> ExampleContext:
        """Return `context` with the `base` and `engine` settings of the page's site. A base block takes precedence."""
        config = find_site_config(page_path, self._bundle.read_file)
        base = config.base if config.base in self._yaml_paths else None
        engine = config.engine
        if not config.is_known and (defaults := self._bundle.site_defaults):
            base, engine = defaults.base, defaults.engine or ""
        if base and not isinstance(context.bases.base, ExampleSnippet):
            bases = context.bases._replace(base=base)
            context = context._replace(bases=bases, overrides_base=context.is_directory)
        if engine in ENGINES and not self._engine:
            context = context._replace(selection=context.selection._replace(engine_id=engine))
        return context

    def _find_workflow_file(self, page_path: str, reference: str) -> ExampleContext | None:
        path = resolve_file_reference(page_path, reference, self._yaml_paths)
        if path is None:
            return None
        # A linked project has the file's own `daglens.toml`, so it takes precedence.
        index = max((index for index, project in enumerate(self._projects) if path in project.files), default=0)
        project = self._projects[index]
        return ExampleContext(ExampleBases.from_bundle(project, path), self._select_engine(project), path, index)

    def _find_directory(self, page_path: str, reference: str) -> ExampleContext | None:
        """Return the context of the directory `reference`, in the project that has most of its workflows."""
        for directory in iter_reference_paths(page_path, reference):
            if file_counts := self._file_counts_by_directory.get(directory):
                index = max(reversed(file_counts), key=file_counts.__getitem__)
                selection = self._select_engine(self._projects[index])
                return ExampleContext(ExampleBases(None), selection, directory, index, is_directory=True)
            if reference == ".":
                break
        return None

    def _select_engine(self, project: Bundle) -> EngineSelection:
        return EngineSelection(self._engine or project.engine, default_engine_id=project.default_engine)

    @cached_property
    def _yaml_paths(self) -> set[str]:
        paths = [*self._bundle.attachments, *(path for project in self._projects for path in project.files)]
        return {path for path in paths if path.lower().endswith(WORKFLOW_SUFFIXES)}

    @cached_property
    def _file_counts_by_directory(self) -> dict[str, dict[int, int]]:
        """The number of workflow files at any depth in each directory, by project index."""
        counts: dict[str, dict[int, int]] = {}
        for index, project in enumerate(self._projects):
            for path in project.workflow_files:
                directory = path
                while directory not in (".", "/") and posixpath.basename(directory) != "..":
                    directory = posixpath.dirname(directory) or "."
                    counts_by_project = counts.setdefault(directory, {})
                    counts_by_project[index] = counts_by_project.get(index, 0) + 1
        return counts
