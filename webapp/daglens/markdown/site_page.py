"""A page that a site generator is building. Its `daglens` code blocks get the verdicts of `daglens check`.

page = SitePage.read(path, text, SiteSettings(root), run_job)
html = page.render_fence(line)
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from daglens.analysis.diff.sequences import find_gaps
from daglens.inputs.bundle import Bundle, JobRunner
from daglens.inputs.errors import InputError
from daglens.inputs.file_filter import CONFIG_FILE_NAME, WORKFLOW_SUFFIXES, decode_source
from daglens.inputs.filesystem import FileSystemSource
from daglens.inputs.linked_projects import ReferenceReader
from daglens.inputs.markdown_includes import SourceLine, number_lines
from daglens.inputs.markdown_pages import (
    BROKEN_DIRECTIVE,
    SKIP_DIRECTIVE,
    MarkdownFence,
    MarkdownPage,
    expand_includes,
    parse_page,
)
from daglens.render.templating import format_message_html
from daglens.resolver import limits
from daglens.resolver.problems import Problem, quote_code
from daglens.resolver.sources import Source

from .block_problems import build_missing_file_problem
from .checking import CheckOptions, ExampleGroup, ExampleResult
from .example import BaseSource
from .options import parse_example_options
from .planning import Example, ExamplePlanner
from .widgets import ExampleView, WidgetStyle

_MAX_REPORTED_ERRORS = 20
#: What messages call a page that has no file.
_UNNAMED_PAGE = "<page>"


class SiteSettings(NamedTuple):
    """No file outside the resolved directory `root` is read. The others are defaults for options, or ""."""

    root: Path
    #: Relative to `root`.
    base: str = ""
    engine: str = ""
    direction: str = ""


@dataclass(frozen=True)
class SitePage:
    """A parsed `page`, the `bundle` of the files that it refers to, and its `examples` by line. Use `read`."""

    page: MarkdownPage
    bundle: Bundle
    examples: dict[int, Example]
    settings: SiteSettings
    run_job: JobRunner

    @classmethod
    def read(
        cls,
        path: Path | None,
        text: str,
        settings: SiteSettings,
        run_job: JobRunner,
        fences: Sequence[MarkdownFence] = (),
    ) -> "SitePage":
        """Read the page `path`, which may have no file. Raise `InputError` or `LimitError`.

        `text` is what the generator renders, after its includes and plugins. `fences` are the `daglens` blocks that it
        finds in `text`, which take precedence over CommonMark's reading of the same lines.
        """
        _validate_settings(settings)
        source = _create_source(path, text, settings)
        bundle = _read_bundle(source, run_job, has_file=path is not None)
        [bundle_name] = bundle.page_paths
        name = bundle_name if path else _UNNAMED_PAGE
        text_source = Source(name, text)
        origins = _find_origins(text_source, path, source) if path else []
        # The generator has read every include that exists.
        missing_targets = {origin.missing_target for origin in origins if origin.missing_target}
        absent_names = frozenset(missing_targets.union(bundle.absent_references.get(bundle_name, ())))
        bundle = replace(bundle, absent_references={name: absent_names})
        page = parse_page(text_source, limits.Budget(), origins=origins)
        page_fences = page.fences | {fence.line: _add_directive(fence, page) for fence in fences}
        page = replace(page, fences=dict(sorted(page_fences.items())))
        examples = ExamplePlanner(bundle, None, limits.Budget(), reads_site_config=False).plan_page(page)
        return cls(page, bundle, {example.snippet.fence.line: example for example in examples}, settings, run_job)

    def format_location(self, line: int) -> str:
        """Return the file and line that the 1-based `line` of the rendered text comes from."""
        origin = self.page.get_origin(line)
        return f"{origin.file}:{origin.line}"

    def list_dependencies(self) -> list[Path]:
        """Return the files, other than pages, whose content can change a widget of this page."""
        projects = (self.bundle, *self.bundle.linked_projects)
        names = {name for project in projects for name in (*project.files, *project.attachments)}
        paths = {self.settings.root / name for name in names - set(self.bundle.page_paths)}
        directories = {directory for name in names for directory in (self.settings.root / name).parents}
        paths |= {directory / CONFIG_FILE_NAME for directory in directories}
        return sorted(filter(Path.is_file, paths))

    def render_fence(self, line: int) -> str:
        """Return the widget of the `daglens` block that opens at `line`. Raise `InputError` or `LimitError`.

        The message of an `InputError` has the location of each error in the workflow, but not that of the block.
        """
        example = self.examples[line]
        missing_file = example.snippet.missing_file
        if missing_file and not missing_file.is_absent:
            raise InputError(
                f"{quote_code(missing_file.name)} is outside the docs project, whose directory is the `root` setting, "
                "or is too large to read."
            )
        for base in example.context.bases.all_bases:
            if isinstance(base, str) and not (self.settings.root / base).resolve().is_relative_to(self.settings.root):
                raise InputError(
                    f"The base file {quote_code(Path(base).name if Path(base).is_absolute() else base)} is outside the "
                    "docs project. Set the `base` option to another file, or the `root` setting to a directory that "
                    "contains it."
                )
        files = example.context.get_project(self.bundle).files
        if (path := example.context.path) and path in files:  # Other files are loaded only if this one calls them.
            files = {path: files[path]}
        return self.run_job(files, _render_example, example, self.bundle, self.settings.direction == "across")


def _render_example(example: Example, bundle: Bundle, is_horizontal: bool) -> str:
    """Return the widget of `example`, or its problems if it cannot be drawn. Raise `InputError` if it fails a check."""
    snippet, context = _use_readable_paths(example)
    group = ExampleGroup(context, [snippet], bundle, CheckOptions(), limits.Budget())
    # As in a check, rules judge unmasked values. Their results must not reach the widget, which is published.
    checking_group = group
    if group.settings.policy.rules:
        checking_group = ExampleGroup(context, [snippet], bundle, CheckOptions(can_read_secrets=True), limits.Budget())
    result = checking_group.check_snippet(snippet)
    if result.failures:
        raise InputError(_describe_failures(result))
    if missing_file := result.snippet.missing_file:
        return _render_problems([build_missing_file_problem(missing_file, snippet.span)])
    if option_error := result.option_error:
        return _render_problems([option_error])
    if not group.loaded.workflows_by_path.get(snippet.path):
        return _render_problems(finding.problem for finding in [*result.base_errors, *result.findings])
    style = WidgetStyle(show_errors=result.is_expected_to_fail, is_packed=True, is_horizontal=is_horizontal)
    return str(ExampleView.from_group_unmapped(group, snippet).render_widget(style))


def _render_problems(problems: Iterable[Problem]) -> str:
    """Return the HTML that replaces a block which has no graph, although the project accepts its `problems`."""
    lines = ["This `daglens` code block has no graph.", *map(_format_problem, islice(problems, _MAX_REPORTED_ERRORS))]
    return str(Markup('<p class="daglens-problems">{}</p>').format(format_message_html(" ".join(lines))))


def _use_readable_paths(example: Example) -> Example:
    """Return `example` with each inline text at `./` and its file name. A site's reader does not see page lines."""

    def rename_base(base: BaseSource) -> BaseSource:
        return base if isinstance(base, str) else base.with_directory(".")

    snippet, context = example
    base, workspace_bases, _ = context.bases
    bases = context.bases._replace(
        base=base and rename_base(base), workspace_bases=tuple(map(rename_base, workspace_bases))
    )
    return Example(snippet.with_directory(".") if snippet.is_inline else snippet, context._replace(bases=bases))


def _describe_failures(result: ExampleResult) -> str:
    """Return the problem of the block itself if it has one, and otherwise a line for each failure of its workflow."""
    problems = [finding.problem for finding in result.failures]
    if block_problem := next((problem for problem in problems if problem.span == result.snippet.span), None):
        return f"{_format_problem(block_problem)} [{block_problem.code}]"
    lines = [f"The workflow in this `daglens` code block {'is not valid' if result.is_broken else 'fails a check'}."]
    for problem in problems[:_MAX_REPORTED_ERRORS]:
        span = problem.span
        location = f"{span.file}:{span.line}:{span.column}: " if span else ""
        lines.append(f"{location}{_format_problem(problem)} [{problem.code}]")
    return "\n  ".join(lines)


def _format_problem(problem: Problem) -> str:
    return f"{problem.message} {problem.hint}".rstrip()


def _validate_settings(settings: SiteSettings) -> None:
    defaults = {"engine": settings.engine, "direction": settings.direction}
    if error := parse_example_options(" ".join(f'{name}="{value}"' for name, value in defaults.items() if value)).error:
        raise InputError(" ".join(error).rstrip())
    if settings.base:
        _validate_file(settings.base, [settings.root], settings.root)


def _create_source(path: Path | None, text: str, settings: SiteSettings) -> FileSystemSource:
    """Return the source whose only input is the page, with `text` as its content."""
    path = path or settings.root / f"{_UNNAMED_PAGE}.md"
    base = settings.root / settings.base.lstrip("/") if settings.base else None
    overrides = {path.resolve(): text.encode(errors="replace")}
    return FileSystemSource([path], settings.root, base, settings.engine or None, content_overrides=overrides)


def _read_bundle(source: FileSystemSource, run_job: JobRunner, *, has_file: bool) -> Bundle:
    """Return the bundle of the page. As in a check of the whole site, it falls back on the base of the workflows."""
    bundle = source.read(run_job)
    if not (has_file or source.base):
        return replace(bundle.exclude_paths(bundle.global_bases), attachments={**bundle.files, **bundle.attachments})
    page_base = bundle.get_base(bundle.page_paths[0])
    if bundle.base is None and page_base and page_base.startswith(("../", "/")):
        return bundle.exclude_paths([page_base])  # The workflows beside the site are not part of it.
    if page_base is None and (base := source.find_subdirectory_base()):
        base_bundle = replace(source, base=base).read(run_job)
        return replace(base_bundle, linked_projects=bundle.linked_projects)
    return bundle


def _find_origins(text_source: Source, path: Path, source: FileSystemSource) -> list[SourceLine]:
    """Return where each line of `text_source` comes from, by aligning it with the expanded file `path`.

    The `missing_target` of a line that the generator dropped moves to the next line.
    """
    file_source = decode_source(text_source.path, path.read_bytes())
    read_file = ReferenceReader(source, source.root_directory).read_file
    file_lines = expand_includes(file_source, read_file, limits.Budget())[1] or number_lines(file_source)
    texts = text_source.split_lines()
    if not file_lines:
        return []
    origins: list[SourceLine] = []
    dropped_targets: dict[int, str] = {}
    file_index = 0
    for file_range, text_range in find_gaps([line.text for line in file_lines], texts):
        origins += file_lines[file_index : file_range.start]
        if not text_range:  # By default, `pymdownx.snippets` drops an include that it cannot find.
            targets = (file_lines[index].missing_target for index in file_range)
            dropped_targets[len(origins)] = next(filter(None, targets), "")
        # A line that a plugin changed or added is attributed to the nearest line of the file.
        last_index = min(max(file_range.stop - 1, file_range.start), len(file_lines) - 1)
        for offset, text_index in enumerate(text_range):
            nearest_line = file_lines[min(file_range.start + offset, last_index)]
            origins.append(SourceLine(texts[text_index], nearest_line.file, nearest_line.line))
        file_index = file_range.stop
    origins += file_lines[file_index:]
    for index, target in dropped_targets.items():
        if target and index < len(origins):
            origins[index] = origins[index]._replace(missing_target=target)
    return origins


def _add_directive(fence: MarkdownFence, page: MarkdownPage) -> MarkdownFence:
    """Return `fence` with the directive that `page` has for it. A generator draws a skipped block as it is."""
    directive = page.fences[fence.line].directive if fence.line in page.fences else ""
    return replace(fence, directive=BROKEN_DIRECTIVE if directive == SKIP_DIRECTIVE else directive)


def _validate_file(name: str, directories: list[Path], root: Path) -> None:
    """Raise `InputError` unless `name` is a YAML or JSON file in `root`, relative to one of `directories`."""
    relative_name = name.lstrip("/").replace("\0", "")
    candidates = [Path(os.path.realpath(directory / relative_name)) for directory in directories]
    allowed_paths = [path for path in candidates if path.is_relative_to(root)]
    if not allowed_paths:
        raise InputError(f"{quote_code(name)} is outside the docs project, whose directory is the `root` setting.")
    path = next(filter(os.path.isfile, allowed_paths), None)
    if path is None:
        raise InputError(f"There is no file {quote_code(name)} in this page's directory or in the docs project's.")
    if path.suffix.lower() not in WORKFLOW_SUFFIXES:
        raise InputError(f"{quote_code(name)} is not a YAML or JSON file.")
