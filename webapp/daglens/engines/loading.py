"""Loading files into a `Project`, each with its engine. Files and Markdown examples both load through here."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from daglens.resolver import limits
from daglens.resolver.engine import BaseSources, Engine, WorkflowLoader
from daglens.resolver.model import Workflow
from daglens.resolver.problems import Problem, ProblemCollector, deduplicate_problems, quote_code
from daglens.resolver.project import Project
from daglens.resolver.secrets import DEFAULT_MASK_POLICY, MaskPolicy, Secrets
from daglens.resolver.sources import Source, decode_source_bytes
from daglens.resolver.text_format import build_natural_sort_key

from .detection import BASE_FILE_LAYOUT, detect_engine, is_claimed_elsewhere, is_data_file
from .registry import DEFAULT_ENGINE, SECRET_KEY_ROLES, get_engine


class EngineSelection(NamedTuple):
    """The rule that gives each file its engine.

    `engine_id` loads every file that no other family claims, so a release of one engine can be chosen for a project
    that also has another's files. If `is_forced`, it loads all files. Without `engine_id`, `default_engine_id`
    takes its role, but may fall back to an older release.
    """

    engine_id: str | None = None
    is_forced: bool = False
    default_engine_id: str = DEFAULT_ENGINE.id

    @property
    def fallback_engine(self) -> Engine:
        """The engine of the files that no other family claims."""
        return get_engine(self.engine_id or self.default_engine_id)

    def select_engine(self, source: Source) -> Engine:
        """Return the engine that loads `source`."""
        return self.fallback_engine if self.is_forced else detect_engine(source, self.fallback_engine)


class ProjectLoader:
    """Loads sources against one set of base files. Each engine builds the base files once."""

    def __init__(self, bases: BaseSources, selection: EngineSelection, collector: ProblemCollector) -> None:
        self._bases = bases
        self._selection = selection
        self._collector = collector
        self._loaders: dict[Engine, WorkflowLoader] = {}

    def load(self, sources: Sequence[Source]) -> list[Workflow]:
        """Return the workflows in `sources`. Raise `LimitError` at a limit."""
        sources_by_engine: dict[Engine, list[Source]] = {}
        for source in sources:
            sources_by_engine.setdefault(self._selection.select_engine(source), []).append(source)
        workflows = []
        for engine, engine_sources in sources_by_engine.items():
            workflows += self._get_loader(engine).load(engine_sources)
        return workflows

    def check_base(self) -> None:
        """Report the problems of the global base file, which loading a workflow that inherits from it also does."""
        engine = self._selection.fallback_engine
        self._get_loader(engine if engine.has_base_files else get_engine(self._selection.default_engine_id)).load([])

    def _get_loader(self, engine: Engine) -> WorkflowLoader:
        """Return the cached loader of `engine`, creating it on first use."""
        if engine not in self._loaders:
            is_requested = engine.id == self._selection.engine_id
            self._loaders[engine] = engine.create_loader(self._bases, self._collector, is_requested=is_requested)
        return self._loaders[engine]


def resolve_project(
    files: Mapping[str, bytes],
    base: str | None = None,
    engine: str | None = None,
    can_force: bool = True,
    default_engine: str = DEFAULT_ENGINE.id,
    bases_by_file: Mapping[str, str | None] | None = None,
    mask_policy: MaskPolicy = DEFAULT_MASK_POLICY,
) -> Project:
    """Resolve `files`, a map from relative path to content, in this process and without any I/O.

    `base` is the path of the base file among them. `engine` is the id of the engine for the files that no other family
    claims. If that leaves it no file and `can_force` is set, it loads all of them: the request can mean nothing else.
    Without `engine`, detection starts from the release `default_engine`. `bases_by_file` has the base file, or None,
    of each file that does not inherit from `base`. `mask_policy` adds to the secrets that the files reveal.
    Mistakes in the files are in `Project.problems`, and an exceeded limit is in `Project.limit_error`.
    """
    try:
        collector = ProblemCollector()
        sources = _decode_files(files, collector)
        selection = EngineSelection(engine, default_engine_id=default_engine)
        return _load_project(sources, base, bases_by_file or {}, selection, can_force, collector, mask_policy)
    except limits.LimitError as error:
        return Project.from_limit_error(error)


def build_project(
    sources: dict[str, Source],
    bases: BaseSources,
    workflows: list[Workflow],
    problems: list[Problem],
    mask_policy: MaskPolicy,
) -> Project:
    """Return the project of loaded `workflows`, with its secrets detected."""
    return Project(
        sources,
        workflows,
        problems,
        base=bases.global_base.path if bases.global_base else None,
        workspace_bases=tuple(source.path for source in bases.workspace_bases),
        secrets=Secrets(sources.values(), workflows, SECRET_KEY_ROLES, mask_policy),
    )


def _decode_files(files: Mapping[str, bytes], collector: ProblemCollector) -> dict[str, Source]:
    """Enforce the file, byte and line limits, then decode `files` in path order."""
    limits.FILES.check(len(files))
    limits.BYTES.check(sum(map(len, files.values())))
    line_count = sum(max(content.count(b"\n"), content.count(b"\r")) for content in files.values())
    collector.budget.consume(limits.LINES, line_count)
    return {path: decode_source_bytes(path, files[path], collector) for path in sorted(files)}


def _load_project(
    sources: dict[str, Source],
    base: str | None,
    bases_by_file: Mapping[str, str | None],
    selection: EngineSelection,
    can_force: bool,
    collector: ProblemCollector,
    mask_policy: MaskPolicy,
) -> Project:
    """Load the non-base `sources` as workflows; `can_force` allows `selection` to override detection."""
    encoding_problems = {problem.span.file: problem for problem in collector.problems if problem.span}
    bases = _find_base_sources(sources, base, collector)
    base_sources = {bases.global_base, *bases.workspace_bases, *_list_other_bases(sources, bases_by_file)}
    workflow_sources = [
        source for source in sources.values() if source not in base_sources and not is_data_file(source)
    ]
    if not workflow_sources:
        _report_no_workflow(collector, has_base=bool(sources))

    if can_force and selection.engine_id and is_claimed_elsewhere(workflow_sources, selection.fallback_engine):
        selection = selection._replace(is_forced=True)
    sources_by_base: dict[str | None, list[Source]] = {base: []}
    for source in workflow_sources:
        sources_by_base.setdefault(bases_by_file.get(source.path, base), []).append(source)
    workflows = []
    for base_path, inheriting_sources in sources_by_base.items():
        group_bases = bases._replace(global_base=sources.get(base_path or ""))
        workflows += _load_with_bases(inheriting_sources, group_bases, selection, collector)
    if encoding_problems:
        _attach_encoding_problems(workflows, encoding_problems)

    workflows.sort(key=lambda workflow: _build_sort_key(workflow.file))
    problems = sorted(deduplicate_problems(collector.problems), key=lambda problem: problem.span or ())
    return build_project(sources, bases, workflows, problems, mask_policy)


def _list_other_bases(sources: dict[str, Source], bases_by_file: Mapping[str, str | None]) -> list[Source]:
    return [sources[path] for path in set(bases_by_file.values()) if path in sources]


def _load_with_bases(
    sources: list[Source], bases: BaseSources, selection: EngineSelection, collector: ProblemCollector
) -> list[Workflow]:
    """Return the workflows in `sources`. Check the global base file even if none of them inherits from it."""
    loader = ProjectLoader(bases, selection, collector)
    workflows = loader.load(sources)
    if not any(workflow.engine.has_base_files for workflow in workflows):
        loader.check_base()
    return workflows


def _find_base_sources(sources: dict[str, Source], base: str | None, collector: ProblemCollector) -> BaseSources:
    """Return the global and workspace base sources; report an error if `base` is not in `sources`."""
    if base is not None and base not in sources:
        message = f"The base file {quote_code(base)} is not among the files."
        collector.add_error("no-base", None, message, collector.suggest(base, sources))
    workspace_bases = [
        source for path, source in sources.items() if path != base and BASE_FILE_LAYOUT.parse_workspace_name(path)
    ]
    return BaseSources(None if base is None else sources.get(base), workspace_bases)


def _report_no_workflow(collector: ProblemCollector, *, has_base: bool) -> None:
    if has_base:
        hint = "A base file only holds settings that workflows inherit. Add a workflow."
    else:
        hint = "Add a YAML or JSON file. Examples in Markdown pages are only previewed and checked."
    collector.add_error("no-workflow", None, "There is no workflow among these files.", hint)


def _attach_encoding_problems(workflows: list[Workflow], problems_by_path: Mapping[str, Problem]) -> None:
    """Prepend to the problems of each workflow the `problems_by_path` entries of its bases and file."""
    for workflow in workflows:
        paths = (*workflow.bases, workflow.file)
        workflow.problems = [problems_by_path[path] for path in paths if path in problems_by_path] + workflow.problems


def _build_sort_key(path: str) -> tuple[str, str, str]:
    """Order by directory and then by name, with `job2` before `job10`."""
    directory, _, name = build_natural_sort_key(path).rpartition("/")
    return directory, name, path
