"""Loads examples that have the same context, each in isolation from the others."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unicodedata import normalize

from daglens.engines.loading import EngineSelection, ProjectLoader, build_project, resolve_project
from daglens.inputs.bundle import Bundle
from daglens.inputs.markdown_pages import FenceRole
from daglens.resolver import limits
from daglens.resolver.engine import BaseSources
from daglens.resolver.model import Workflow
from daglens.resolver.problems import Problem, ProblemCollector, deduplicate_problems
from daglens.resolver.project import Project
from daglens.resolver.sources import Source, decode_source_bytes

from .example import BaseSource, ExampleSnippet, get_base_path
from .planning import ExampleContext, is_in_directory


class LoadedExamples(NamedTuple):
    """Examples and their base files as one `project`. Its spans are relative to the code blocks."""

    project: Project
    #: The problems reported while each example or base file was loaded.
    problems_by_path: dict[str, list[Problem]]
    #: The workflows of each example. `project` also has those that a file calls.
    workflows_by_path: dict[str, list[Workflow]]
    #: The inline snippets, including base blocks, by path.
    snippets: dict[str, ExampleSnippet]


def load_examples(
    context: ExampleContext, snippets: Sequence[ExampleSnippet], bundle: Bundle, budget: limits.Budget
) -> LoadedExamples:
    """Load `snippets`, which are in pages of `bundle` and have `context`. Raise `LimitError` at a limit."""
    if context.path and context.is_directory:
        return _load_directory(context, context.path, bundle, budget)
    collector = ProblemCollector(budget)
    bases = context.bases
    inputs = {get_base_path(item): item for item in [*bases.all_bases, *snippets]}
    sources = {path: _read_source(item, bundle, collector) for path, item in inputs.items()}
    base_sources = BaseSources(
        sources[get_base_path(bases.base)] if bases.base else None,
        [sources[get_base_path(base)] for base in bases.workspace_bases],
    )

    loader = ProjectLoader(base_sources, context.selection, collector)
    problems_by_path, workflows_by_path = {}, {}
    for path in dict.fromkeys(snippet.path for snippet in snippets if snippet.fence.role is FenceRole.WORKFLOW):
        previous_count = len(collector.problems)
        workflows_by_path[path] = loader.load([sources[path]])
        problems_by_path[path] = deduplicate_problems(collector.problems[previous_count:])
    workflows = [workflow for file_workflows in workflows_by_path.values() for workflow in file_workflows]
    if context.path and (called_paths := list(_iter_called_files(workflows, loader, context, bundle, collector))):
        # Calls are linked within one load. The first load's sources already have parsed documents.
        sources |= {path: _read_source(path, bundle, collector) for path in [context.path, *called_paths]}
        workflows = loader.load([sources[path] for path in [context.path, *called_paths]])
        workflows_by_path[context.path] = [workflow for workflow in workflows if workflow.file == context.path]

    # Each base is also checked on its own, so that its problems are reported once instead of at every example.
    engine_ids = (workflow.engine.id for workflow in workflows if workflow.engine.has_base_files)
    selection = context.selection._replace(engine_id=next(engine_ids, context.selection.engine_id), is_forced=False)
    for path in map(get_base_path, bases.all_bases):
        problems_by_path[path] = _check_base(sources[path], selection, collector.create_isolated())

    problems = [problem for problem in deduplicate_problems(collector.problems) if _has_source(problem, sources)]
    project = build_project(sources, base_sources, workflows, problems, bundle.mask_policy)
    project.time_zone = context.get_project(bundle).time_zone
    inline_snippets = {path: item for path, item in inputs.items() if not isinstance(item, str) and item.is_inline}
    return LoadedExamples(project, problems_by_path, workflows_by_path, inline_snippets)


def _has_source(problem: Problem, sources: dict[str, Source]) -> bool:
    return problem.span is None or problem.span.file in sources


def _load_directory(context: ExampleContext, directory: str, bundle: Bundle, budget: limits.Budget) -> LoadedExamples:
    """Load the workflow files in `directory`. Their problems are the project's, so none is the example's."""
    project_bundle = context.get_project(bundle)
    paths = [path for path in project_bundle.workflow_files if is_in_directory(path, directory)]
    bases_by_file = {path: project_bundle.get_base(path) for path in paths}
    if context.overrides_base:
        bases_by_file = dict.fromkeys(paths, get_base_path(context.bases.base) if context.bases.base else None)
    # Workspace base files and data files, such as calendars.
    other_paths = project_bundle.exclude_pages().files.keys() - {
        *project_bundle.workflow_files,
        *project_bundle.global_bases,
    }
    contents = {path: bundle.read_file(path) for path in [*paths, *other_paths, *filter(None, bases_by_file.values())]}
    files = {path: data for path, data in contents.items() if data is not None}
    budget.consume(limits.EFFECTIVE_TEXT, sum(map(len, files.values())))
    engine_id, _, default_engine_id = context.selection
    base = bases_by_file[paths[0]]
    project = resolve_project(files, base, engine_id, False, default_engine_id, bases_by_file, bundle.mask_policy)
    project.raise_for_limit()
    project.time_zone = project_bundle.time_zone
    return LoadedExamples(project, {directory: []}, {directory: project.workflows}, {})


def _iter_called_files(
    workflows: list[Workflow],
    loader: ProjectLoader,
    context: ExampleContext,
    bundle: Bundle,
    collector: ProblemCollector,
) -> Iterator[str]:
    """Yield the project's files that `workflows` may call, directly or not: those that have a called name."""
    names = _list_called_names(workflows)
    if not (names and context.path):
        return
    project_bundle = context.get_project(bundle)
    paths_by_name = defaultdict(list)
    for path in project_bundle.workflow_files:
        if path != context.path and project_bundle.get_base(path) == project_bundle.get_base(context.path):
            paths_by_name[_get_file_stem(path)].append(path)
    while names:
        for path in paths_by_name.pop(names.pop(), ()):
            yield path
            names += _list_called_names(loader.load([_read_source(path, bundle, collector)]))


def _list_called_names(workflows: list[Workflow]) -> list[str]:
    """Return the file stem of each call in `workflows` that is not linked to a workflow."""
    steps = (step for workflow in workflows for step in workflow.walk())
    return [_get_file_stem(child.name) for step in steps for child in step.children if child.workflow is None]


def _get_file_stem(path: str) -> str:
    """Return the name in `path` up to its first dot, which is the same whether or not a call has the extension."""
    return normalize("NFC", posixpath.basename(path).partition(".")[0])


def _check_base(source: Source, selection: EngineSelection, collector: ProblemCollector) -> list[Problem]:
    """Return the problems of the base file `source`. `collector` must be empty."""
    ProjectLoader(BaseSources(source), selection, collector).check_base()
    return deduplicate_problems(collector.problems)


def _read_source(item: BaseSource, bundle: Bundle, collector: ProblemCollector) -> Source:
    """Return the text of an inline snippet, or of the project file that `item` refers to."""
    if isinstance(item, ExampleSnippet) and item.is_inline:
        source = item.to_source()
    else:
        path = get_base_path(item)
        source = decode_source_bytes(path, bundle.read_file(path) or b"", collector.create_isolated())
    # A base file is parsed again for each combination of bases that includes it.
    collector.budget.consume(limits.EFFECTIVE_TEXT, len(source.text))
    return source
