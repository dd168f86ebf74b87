"""Checks all Markdown pages of a project, and groups the results by page."""

from typing import NamedTuple

from daglens.inputs.bundle import Bundle
from daglens.inputs.file_filter import may_have_examples
from daglens.inputs.markdown_pages import FenceRole, parse_pages
from daglens.render.check.findings import ReportedFinding
from daglens.resolver.limits import LimitError

from ..checking import CheckOptions, ExampleResult, check_examples
from .links import build_line_anchor


class PageResult(NamedTuple):
    """The `results` of the workflow and base blocks of the page at `path`, in page order."""

    path: str
    results: list[ExampleResult]

    @property
    def examples(self) -> list[ExampleResult]:
        """The results of the workflow blocks, except maps, schedules and those that name a missing file."""
        return [
            result
            for result in self.checked_examples
            if not (result.snippet.missing_file or result.snippet.options.is_project_view)
        ]

    @property
    def checked_examples(self) -> list[ExampleResult]:
        """The results of the workflow blocks, maps and schedules, except those that need a file which was not read."""
        return [
            result
            for result in self.results
            if result.snippet.fence.role is FenceRole.WORKFLOW
            and (result.snippet.missing_file is None or result.snippet.has_absent_file)
        ]

    @property
    def broken_results(self) -> list[ExampleResult]:
        """The results that fail a check."""
        return [result for result in self.results if result.failures]

    @property
    def findings(self) -> list[ReportedFinding]:
        """The reportable findings of all results."""
        return [finding for result in self.results for finding in result.reportable_findings]

    def build_line_anchors(self) -> dict[tuple[str, int], str]:
        """Return the id of each line of an example in the rendered page, by the file and line that it comes from."""
        locations = ((origin.file, origin.line) for result in self.results for origin in result.snippet.origins[:-1])
        return {location: build_line_anchor(self.path, *location) for location in locations}


class MarkdownCheckResult(NamedTuple):
    """The result of each page, by path in reading order. If `limit_error` is set, every page's result is empty."""

    pages: dict[str, PageResult]
    limit_error: LimitError | None = None

    def raise_for_limit(self) -> None:
        """Raise `LimitError` if the pages exceed a limit."""
        if self.limit_error:
            raise LimitError(self.limit_error.limit)


def check_pages(
    bundle: Bundle, engine: str | None = None, show_secrets: bool = False, can_read_secrets: bool = False
) -> MarkdownCheckResult:
    """Check the examples in the pages of `bundle`. The other arguments are those of `CheckOptions`."""
    pages = {path: PageResult(path, []) for path in sorted(bundle.page_paths, key=_build_sort_key)}
    paths = [path for path in pages if may_have_examples(path, bundle.files[path])]
    options = CheckOptions(engine, show_secrets, can_read_secrets)
    try:
        results = list(check_examples(parse_pages(bundle, paths), bundle, options))
    except LimitError as error:
        # A new exception has no traceback, which would keep the loaded examples in memory.
        return MarkdownCheckResult(pages, LimitError(error.limit))
    for result in sorted(results, key=lambda result: result.snippet.fence.line):
        pages[result.snippet.page_path].results.append(result)
    return MarkdownCheckResult(pages)


def _build_sort_key(path: str) -> tuple[list[str], bool, str]:
    """Order by directory and then by name, with a directory's index page or README first."""
    *directories, name = path.lower().split("/")
    is_index_page = name.startswith(("index.", "readme."))
    return directories, not is_index_page, name
