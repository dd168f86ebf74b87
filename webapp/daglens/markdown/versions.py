"""Loads the examples that can differ between two versions of a project, so that they are compared like files.

The two versions of a code block get one path, `PAGE:LINE/NAME` with the line of the newer one. Their spans stay
relative to the block, so that editing the text around it changes nothing.
"""

import posixpath
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from daglens.analysis.diff.sequences import find_gaps, iter_matches
from daglens.inputs.bundle import Bundle
from daglens.inputs.file_filter import decode_source, may_have_examples
from daglens.inputs.markdown_pages import BROKEN_DIRECTIVE, parse_pages
from daglens.resolver import limits
from daglens.resolver.problems import Problem, deduplicate_problems, quote_code
from daglens.resolver.project import Project
from daglens.resolver.sources import Source
from daglens.resolver.values import Span

from .block_problems import NOT_READ_ID, build_missing_file_problem
from .checking import CheckOptions, ExampleGroup
from .example import DEFAULT_FILE_NAME, ExampleSnippet
from .planning import Example, ExamplePlanner

#: Bounds the comparisons that match the edited examples between two unedited ones.
_MAX_COMPARED_PAIRS = 2_500
#: Tells a removed block from a new one at the same line.
_OLD_SUFFIX = " (old)"


class PageVersion(NamedTuple):
    """One version of a project. `engine` overrides the engine of `bundle`."""

    bundle: Bundle
    engine: str | None = None


def load_changed_examples(old: PageVersion, new: PageVersion) -> tuple[list[Project], list[Project]]:
    """Return the old and the new examples of each page whose examples can differ. Raise `LimitError` at a limit.

    An example that is broken on purpose is left out of both versions. So is one that needs a file which may exist but
    was not read: it is in `Project.unread_example_warnings` instead.
    """
    old_pages, new_pages = _plan_pages(old), _plan_pages(new)
    old_examples: list[Example] = []
    new_examples: list[Example] = []
    unchanged_examples: list[Example] = []
    for path in dict.fromkeys([*new_pages, *old_pages]):
        old_page, new_page = old_pages.get(path, []), new_pages.get(path, [])
        if _list_inputs(old_page, old.bundle) != _list_inputs(new_page, new.bundle):
            old_examples += (_check_missing_include(example, old.bundle) for example in old_page)
            new_examples += (_check_missing_include(example, new.bundle) for example in new_page)
        else:
            unchanged_examples += new_page
    old_by_new = _match_examples(old_examples, new_examples)
    labels = {example.snippet: f"{example.snippet.span}{_OLD_SUFFIX}" for example in old_examples}
    labels |= {example.snippet: str(example.snippet.span) for example in new_examples}
    labels |= {old_snippet: labels[snippet] for snippet, old_snippet in old_by_new.items()}
    omitted_labels = {labels[snippet] for snippet, _ in new_examples if snippet.fence.directive == BROKEN_DIRECTIVE}
    omitted_labels |= {labels[snippet] for snippet, _ in [*old_examples, *new_examples] if _is_unread(snippet)}
    omitted_labels -= {labels[snippet] for snippet, _ in new_examples if snippet.has_absent_file}
    old_projects = list(_load_version(old_examples, old.bundle, labels, omitted_labels))
    new_projects = list(_load_version(new_examples, new.bundle, labels, omitted_labels))
    # A file that was not read can differ even if its page does not.
    unread_snippets = [snippet for snippet, _ in [*new_examples, *unchanged_examples] if _is_unread(snippet)]
    unread_snippets += [old for new, old in old_by_new.items() if _is_unread(old) and not new.missing_file]
    if unread_snippets and NOT_READ_ID not in new.bundle.suppressed_ids:
        new_projects.append(Project(unread_example_warnings=tuple(_iter_unread_warnings(unread_snippets))))
    return old_projects, new_projects


def _is_unread(snippet: ExampleSnippet) -> bool:
    """Return True if `snippet` needs a file that is not among the project's, but may exist."""
    return snippet.missing_file is not None and not snippet.has_absent_file


def _iter_unread_warnings(snippets: list[ExampleSnippet]) -> Iterator[Problem]:
    for snippet in snippets:
        assert snippet.missing_file
        warning = build_missing_file_problem(snippet.missing_file, snippet.span)
        yield warning._replace(message=f"{quote_code(snippet.missing_file.name)} is not among these files.")


def _check_missing_include(example: Example, bundle: Bundle) -> Example:
    """Return `example`, with `missing_file` set if it fails without an include above it."""
    snippet, context = example
    if context.bases.missing_include is None:
        return example
    group = ExampleGroup(context, [snippet], bundle, CheckOptions(), limits.Budget())
    return Example(group.check_snippet(snippet).snippet, context)


def _plan_pages(version: PageVersion) -> dict[str, list[Example]]:
    """Return the examples by page. One that several pages have, through an include, is listed once."""
    bundle = version.bundle
    paths = [path for path in bundle.page_paths if may_have_examples(path, bundle.files[path])]
    examples_by_span: dict[Span, Example] = {}
    for example in ExamplePlanner(bundle, version.engine, limits.Budget()).plan_pages(parse_pages(bundle, paths)):
        examples_by_span.setdefault(example.snippet.span, example)
    examples_by_page = defaultdict(list)
    for example in examples_by_span.values():
        examples_by_page[example.snippet.page_path].append(example)
    return examples_by_page


def _list_inputs(examples: list[Example], bundle: Bundle) -> list[Hashable]:
    """Return everything that the values and the verdicts of `examples` depend on."""
    return [
        (
            _get_content(snippet),
            snippet.fence.directive,
            snippet.missing_file,
            context.bases.missing_include,
            context.selection,
            context.path and bundle.read_file(context.path),
            *(bundle.read_file(base) if isinstance(base, str) else base.fence.text for base in context.bases.all_bases),
        )
        for snippet, context in examples
    ]


def _get_content(snippet: ExampleSnippet) -> str:
    return f"{snippet.fence.file_name} {snippet.fence.raw_options}\n{snippet.fence.text}"


def _match_examples(old: list[Example], new: list[Example]) -> dict[ExampleSnippet, ExampleSnippet]:
    """Return the old version of each of `new` that has one: by content in its page or elsewhere, then by similarity."""
    old_pages, new_pages = _group_by_page(old), _group_by_page(new)
    old_by_new: dict[ExampleSnippet, ExampleSnippet] = {}
    gaps = []
    for key, new_snippets in new_pages.items():
        old_snippets = old_pages[key]
        contents = list(map(_get_content, old_snippets)), list(map(_get_content, new_snippets))
        old_by_new |= {
            new_snippets[new_index]: old_snippets[old_index] for old_index, new_index in iter_matches(*contents)
        }
        for old_range, new_range in find_gaps(*contents):
            gaps.append(
                (old_snippets[old_range.start : old_range.stop], new_snippets[new_range.start : new_range.stop])
            )
    matched = set(old_by_new.values())
    unmatched_by_content = {_get_content(snippet): snippet for snippet, _ in old if snippet not in matched}
    for snippet, _ in new:
        if snippet not in old_by_new and _get_content(snippet) in unmatched_by_content:
            old_by_new[snippet] = unmatched_by_content.pop(_get_content(snippet))
    matched = set(old_by_new.values())
    for old_snippets, new_snippets in gaps:
        old_by_new |= _match_edited(
            [snippet for snippet in old_snippets if snippet not in matched],
            [snippet for snippet in new_snippets if snippet not in old_by_new],
        )
    return old_by_new


def _group_by_page(examples: list[Example]) -> defaultdict[Hashable, list[ExampleSnippet]]:
    """Group the blocks that can be versions of one another: those of one page, role and named file."""
    snippets_by_key: defaultdict[Hashable, list[ExampleSnippet]] = defaultdict(list)
    for snippet, _ in examples:
        snippets_by_key[snippet.page_path, snippet.fence.role, snippet.is_inline or snippet.path].append(snippet)
    return snippets_by_key


def _match_edited(old: list[ExampleSnippet], new: list[ExampleSnippet]) -> dict[ExampleSnippet, ExampleSnippet]:
    """Match the examples at one position by order if their number is unchanged, and otherwise by common lines."""
    if len(old) == len(new) or len(old) * len(new) > _MAX_COMPARED_PAIRS:
        return dict(zip(new, old, strict=False))
    lines = {snippet: set(_get_content(snippet).split("\n")) for snippet in [*old, *new]}
    pairs = [(new_snippet, old_snippet) for new_snippet in new for old_snippet in old]
    old_by_new: dict[ExampleSnippet, ExampleSnippet] = {}
    for new_snippet, old_snippet in sorted(pairs, key=lambda pair: -len(lines[pair[0]] & lines[pair[1]])):
        if new_snippet not in old_by_new and old_snippet not in old_by_new.values():
            old_by_new[new_snippet] = old_snippet
    return old_by_new


def _load_version(
    examples: list[Example], bundle: Bundle, labels: dict[ExampleSnippet, str], omitted_labels: set[str]
) -> Iterator[Project]:
    """Yield a project for each group of `examples`, whose paths start with their `labels`."""
    budget = limits.Budget()
    renamed = {snippet: _embed_snippet(snippet, labels[snippet], bundle) for snippet, _ in examples}
    snippets_by_context = defaultdict(list)
    for snippet, context in examples:
        is_removed_mistake = snippet.fence.directive == BROKEN_DIRECTIVE and labels[snippet].endswith(_OLD_SUFFIX)
        if labels[snippet] in omitted_labels or is_removed_mistake:
            continue
        if snippet.missing_file:
            project = Project()
            if NOT_READ_ID not in bundle.suppressed_ids:
                _add_block_error(
                    project,
                    renamed[snippet],
                    labels[snippet],
                    build_missing_file_problem(snippet.missing_file, snippet.span),
                )
            yield project
            continue
        context = context._replace(bases=context.bases.replace_snippets(renamed))
        if renamed[snippet].is_inline:
            context = context._replace(path=None)
        snippets_by_context[context].append((renamed[snippet], labels[snippet]))
    for context, entries in snippets_by_context.items():
        group = ExampleGroup(context, [snippet for snippet, _ in entries], bundle, CheckOptions(), budget)
        # The project's own diff has the workflows of a file or a directory.
        project = Project() if context.path else group.loaded.project
        for snippet, label in entries:
            _add_example(project, group, snippet, label)
        project.problems = deduplicate_problems(project.problems)
        yield project


def _embed_snippet(snippet: ExampleSnippet, label: str, bundle: Bundle) -> ExampleSnippet:
    """Return `snippet` with a path under `label`. A file that the project does not load this way becomes inline."""
    options = snippet.options
    if snippet.is_inline:
        return snippet.with_directory(label)
    is_project_file = snippet.path in bundle.files and options.base is None and not options.engine
    if options.is_project_view or is_project_file or options.whatif is not None:
        return snippet
    return snippet.with_file_text(decode_source(snippet.path, bundle.read_file(snippet.path) or b"")).with_directory(
        label
    )


def _add_block_error(project: Project, snippet: ExampleSnippet, label: str, error: Problem) -> Problem:
    """Add `error` to `project` at the opening delimiter of `snippet`, and return it with that span."""
    path = snippet.path if snippet.is_inline else snippet.with_directory(label).path
    error = error._replace(span=Span.from_position(path, 0))
    project.sources.setdefault(path, Source(path, ""))
    project.problems.append(error)
    return error


def _add_example(project: Project, group: ExampleGroup, snippet: ExampleSnippet, label: str) -> None:
    """Name the workflows of `snippet` after `label`, and add its problems and its option error to `project`."""
    workflows = group.loaded.workflows_by_path.get(snippet.path, []) if snippet.is_inline else []
    if snippet.is_inline:
        project.problems += group.loaded.problems_by_path[snippet.path]
    if error := group.find_option_error(snippet):
        error = _add_block_error(project, snippet, label, error)
        for workflow in workflows:
            workflow.problems = [error, *workflow.problems]
    location = posixpath.basename(label.removesuffix(_OLD_SUFFIX))
    for workflow in workflows:
        is_unnamed = workflow.name == posixpath.splitext(DEFAULT_FILE_NAME)[0]
        workflow.name = location if is_unnamed else f"{workflow.name} ({location})"
