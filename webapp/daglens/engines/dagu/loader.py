"""Loads Dagu files, with their base files, into workflows."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from daglens.resolver.engine import BaseSources
from daglens.resolver.limits import STEPS, WORKFLOWS, LimitError
from daglens.resolver.model import NamedValue, Notice, Workflow
from daglens.resolver.problems import Problem, ProblemCollector, deduplicate_problems, filter_errors
from daglens.resolver.sources import Source
from daglens.resolver.validators import format_data_type
from daglens.resolver.values import ABSENT, Value
from daglens.resolver.yaml_reader import YamlDocument

from . import validate_command_warnings
from .detached_settings import detach_settings
from .document import BuiltDocument, build_base, build_workflow
from .engine import BASE_FILE_LAYOUT, ENGINES_BY_PROFILE, DaguEngine
from .profiles import Profile
from .subworkflows import link_subworkflows
from .version_detection import LoadResult, apply_fallback, compare_profiles
from .workflow_names import resolve_main_name, resolve_subworkflow_name, validate_base_name
from .workspaces import find_workspace_label, merge_workspace_base
from .yaml_reader import DaguReader

#: Each comparison with another profile loads the file again, so a file longer than this is not compared.
_MAX_COMPARED_LENGTH = 200_000
#: The number of characters that a value copied by an alias adds to that length.
_ALIASED_VALUE_LENGTH = 20


class _ParsedFile(NamedTuple):
    """A workflow file after YAML parsing. `collector` holds the problems of this file only."""

    reader: DaguReader
    documents: list[YamlDocument]
    collector: ProblemCollector

    @property
    def raw_step_count(self) -> int:
        """The number of top-level entries under `steps`, in all documents."""
        step_blocks = [document.root.get("steps") for document in self.documents if document.root]
        return sum(len(steps.items or steps.fields) for steps in step_blocks)


class _ParsedBaseFile(NamedTuple):
    """One base file after YAML parsing. `is_complete` is false if error recovery skipped part of its text."""

    root: Value | None
    problems: list[Problem]
    is_complete: bool


class _MergedBase(NamedTuple):
    """The global base file with a workspace's merged over it. `document` is None if they are absent or empty."""

    sources: list[Source]
    document: BuiltDocument | None
    problems: list[Problem]
    is_complete: bool

    @property
    def paths(self) -> tuple[str, ...]:
        """The paths of `sources`."""
        return tuple(source.path for source in self.sources)


class _BaseCache:
    """Parses each base file, and builds each combination of base files, once per profile."""

    def __init__(self, bases: BaseSources) -> None:
        self._global_base = bases.global_base
        self._sources_by_workspace = {
            BASE_FILE_LAYOUT.parse_workspace_name(source.path): source for source in bases.workspace_bases
        }
        self._parsed_files: dict[tuple[Profile, Source], _ParsedBaseFile] = {}
        self._merged_bases: dict[tuple[Profile, Source | None], _MergedBase] = {}

    def get_base(self, profile: Profile, workspace_name: str | None, collector: ProblemCollector) -> _MergedBase:
        """Return the base of the workspace `workspace_name`. Use only the budget of `collector`."""
        workspace_source = self._sources_by_workspace.get(workspace_name)
        key = (profile, workspace_source)
        if key not in self._merged_bases:
            sources = [source for source in (self._global_base, workspace_source) if source]
            self._merged_bases[key] = self._merge_files(sources, profile, collector.create_isolated())
        return self._merged_bases[key]

    def _merge_files(self, sources: list[Source], profile: Profile, collector: ProblemCollector) -> _MergedBase:
        """Merge and build the base files `sources`. Keep merge and build problems only if all parsed completely."""
        files = [self._get_parsed_file(source, profile, collector) for source in sources]
        roots = [file.root for file in files if file.root]
        document = None
        if roots:
            merged_root = merge_workspace_base(roots[0], roots[1], profile, collector) if len(roots) > 1 else roots[0]
            document = build_base(merged_root, sources, profile, collector)
            validate_base_name(document, collector)
        is_complete = all(file.is_complete for file in files)
        problems = [problem for file in files for problem in file.problems]
        if is_complete:
            problems += collector.problems
        return _MergedBase(sources, document, problems, is_complete)

    def _get_parsed_file(self, source: Source, profile: Profile, parent_collector: ProblemCollector) -> _ParsedBaseFile:
        """Return the first document of the base file `source` with its problems, cached per `profile`."""
        if (profile, source) not in self._parsed_files:
            collector = parent_collector.create_isolated()
            reader = DaguReader(source, collector, profile, is_base=True)
            roots = _extract_map_roots(reader.read()[:1], collector)
            root = roots[0] if roots else None
            self._parsed_files[profile, source] = _ParsedBaseFile(root, collector.problems, reader.is_complete)
        return self._parsed_files[profile, source]


class DaguLoader:
    """Loads workflows with the profile of `engine`, against one set of base files.

    If `allow_fallback`, a file that is written for an older release is loaded with that release's profile.
    """

    def __init__(
        self, engine: DaguEngine, bases: BaseSources, collector: ProblemCollector, *, allow_fallback: bool
    ) -> None:
        self._engine = engine
        self._global_base = bases.global_base
        self._base_cache = _BaseCache(bases)
        self._collector = collector
        self._allow_fallback = allow_fallback
        # Loads that only compare profiles have a separate budget, so that they cannot cause a limit error.
        self._comparison_collector = ProblemCollector()

    def load(self, sources: list[Source]) -> list[Workflow]:
        """Implement `WorkflowLoader.load`."""
        profile = self._engine.profile
        # Parsing is the fast phase, so parsing all files first detects an exceeded step limit sooner.
        parsed_files = {source: _parse_file(source, profile, self._collector) for source in sources}
        self._collector.budget.check_capacity(STEPS, sum(file.raw_step_count for file in parsed_files.values()))
        workflows = []
        for source in sources:
            try:
                workflows += self._load_file(source, parsed_files.pop(source))
            except LimitError as error:
                error.path = source.path
                raise
        if not workflows and self._global_base:
            self._collector.extend(self._base_cache.get_base(profile, None, self._collector).problems)
        link_subworkflows(workflows, self._collector.budget)
        return workflows

    def _load_file(self, source: Source, parsed_file: _ParsedFile) -> list[Workflow]:
        """Return the workflows of `source` after any version fallback and comparison, and record the problems."""
        result = self._build_file(source, parsed_file, self._engine.profile)
        if self._allow_fallback:
            result = apply_fallback(source, self._global_base, result, partial(self._reload, source, self._collector))
        if len(source.text) + parsed_file.reader.aliased_value_count * _ALIASED_VALUE_LENGTH <= _MAX_COMPARED_LENGTH:
            # A copy, so that the documents of a comparison are not searched for secrets and findings too.
            source_copy = replace(source, documents=[])
            with suppress(LimitError):
                compare_profiles(source, result, partial(self._reload, source_copy, self._comparison_collector))
        self._collector.problems += result.problems
        return result.workflows

    def _reload(self, source: Source, parent_collector: ProblemCollector, profile: Profile) -> LoadResult:
        """Parse and build `source` with another `profile`, using the budget of `parent_collector`."""
        return self._build_file(source, _parse_file(source, profile, parent_collector), profile)

    def _build_file(self, source: Source, parsed_file: _ParsedFile, profile: Profile) -> LoadResult:
        """Build the workflows of `source` for `profile`. After an incomplete parse, discard their build problems."""
        collector = parsed_file.collector
        parse_problems = list(collector.problems)
        roots = _extract_map_roots(parsed_file.documents, collector)
        bases = self._select_bases(roots, profile, collector)
        engine = self._engine if profile is self._engine.profile else ENGINES_BY_PROFILE[profile]
        workflows = _build_workflows(source, roots, bases, engine, collector)
        if not parsed_file.reader.is_complete or not all(base.is_complete for base in bases):
            # Error recovery skipped some text, so any other problem may only be a consequence of that.
            collector.problems = parse_problems
            _clear_step_problems(workflows)
        for base in {base.paths: base for base in bases}.values():
            collector.extend(base.problems)
        if not filter_errors(collector.problems):
            _add_validate_command_warnings(source, parsed_file, workflows, profile)
        return _build_load_result(profile, workflows, deduplicate_problems(collector.problems))

    def _select_bases(self, roots: list[Value], profile: Profile, collector: ProblemCollector) -> list[_MergedBase]:
        """Return the base of each of `roots`. A document without a workspace label uses that of the first document."""
        names = [find_workspace_label(root, profile, collector) if profile.has_workspaces else None for root in roots]
        return [self._base_cache.get_base(profile, name or names[0], collector) for name in names]


def _parse_file(source: Source, profile: Profile, parent_collector: ProblemCollector) -> _ParsedFile:
    """Parse the workflow file `source`, keeping its problems in a collector isolated from `parent_collector`."""
    collector = parent_collector.create_isolated()
    reader = DaguReader(source, collector, profile, is_base=False)
    return _ParsedFile(reader, reader.read(), collector)


def _extract_map_roots(documents: list[YamlDocument], collector: ProblemCollector) -> list[Value]:
    """Return the roots of `documents` that are non-empty maps. Report those of any other type but null."""
    roots = []
    for document in documents:
        root = document.root
        if root is None or root.data in (None, {}):
            continue
        if isinstance(root.data, dict):
            roots.append(root)
        else:
            message = f"A workflow must be a map of keys, but this is {format_data_type(root)}."
            hint = "Put the list under `steps:`." if root.items else "Start with a key such as `steps:`."
            collector.add_error("wrong-type", root, message, hint)
    return roots


def _build_workflows(
    source: Source, roots: list[Value], bases: list[_MergedBase], engine: DaguEngine, collector: ProblemCollector
) -> list[Workflow]:
    """Build each of `roots` over the base at the same index. The first is the main workflow."""
    collector.budget.consume(WORKFLOWS, len(roots))
    workflows: list[Workflow] = []
    used_names: set[str] = set()
    for root, base in zip(roots, bases, strict=True):
        is_main = not workflows
        has_base = bool(base.paths)
        document = build_workflow(root, [source, *base.sources], base.document, engine.profile, collector)
        if is_main:
            name = resolve_main_name(source, document, base.document, collector, has_base=has_base)
        else:
            name = resolve_subworkflow_name(document, base.document, used_names, collector)
        if not (is_main and engine.profile.can_subworkflow_share_main_name):
            used_names.add(name)
        workflows.append(_create_workflow(source, name, document, base, engine, is_main=is_main))
    if not workflows and not filter_errors(collector.problems):
        collector.add_error("no-workflow", source.start_span, "There is no workflow in this file.", "Add `steps`.")
    return workflows


def _create_workflow(
    source: Source, name: str, document: BuiltDocument, base: _MergedBase, engine: DaguEngine, *, is_main: bool
) -> Workflow:
    """Return the `Workflow` for `document`. Its id is the path of `source`, plus `#name` unless `is_main`."""
    settings = dict(document.scope.settings)
    detach_settings(settings, settings)
    handler_edges = [edge for handler in document.handlers.values() for edge in handler.edges]
    return Workflow(
        id=source.path if is_main else f"{source.path}#{name}",
        file=source.path,
        name=name,
        engine=engine,
        origin=document.root.document.origin,
        values=settings,
        steps=document.graph.steps,
        edges=[*document.graph.edges, *handler_edges],
        handlers={event: handler.steps[0] for event, handler in document.handlers.items()},
        unknown=document.root.unknown_fields,
        defaults=[*_list_defaults(base.document), *_list_defaults(document)],
        custom_types=[definition.custom_type for definition in document.scope.definitions.values()],
        schedule=tuple(entry.text for entry in settings.get("schedule", ABSENT).items),
        bases=base.paths,
    )


def _list_defaults(document: BuiltDocument | None) -> list[NamedValue]:
    """Return the raw entries of the `defaults` of `document`, with their keys in lower case."""
    if document is None:
        return []
    defaults = document.root.raw_fields.get("defaults", ABSENT)
    return [NamedValue(key.lower(), value) for key, value in defaults.fields.items()]


def _clear_step_problems(workflows: list[Workflow]) -> None:
    for workflow in workflows:
        for step in workflow.walk():
            step.problems = []


def _add_validate_command_warnings(
    source: Source, parsed_file: _ParsedFile, workflows: list[Workflow], profile: Profile
) -> None:
    """Warn about what runs under `profile`, but is rejected by its `dagu validate`."""
    if profile.has_strict_validate_command:
        anchored_indexes = parsed_file.reader.anchored_steps_document_indexes
        validate_command_warnings.check_document_layout(
            source.path, parsed_file.documents, anchored_indexes, parsed_file.collector
        )
    if profile.validate_command_ignores_base:
        validate_command_warnings.check_base_type_calls(workflows, parsed_file.collector)


def _build_load_result(profile: Profile, workflows: list[Workflow], problems: list[Problem]) -> LoadResult:
    """Return the result for a file. All its `workflows` share the list `problems`."""
    result = LoadResult(profile, workflows, problems)
    for workflow in workflows:
        workflow.problems = problems
    if result.has_v1_syntax:
        message = f"This is written for Dagu 1.x, which {profile.title} rejects. Problems lists each new spelling."
        result.add_notice(Notice(message))
    return result
