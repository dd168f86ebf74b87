"""The interface that each workflow engine implements."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from .evidence import UNRELATED_SCORE, VALID_SCORE, ContentEvidence, PathEvidence
from .root_keys import get_root_keys
from .schedules import Schedule
from .secrets.key_rules import KeyRoles

if TYPE_CHECKING:
    from .diff_rules import DiffStrategy
    from .durations import RunDuration
    from .explanation import Explanation
    from .field_catalog import FieldCatalog
    from .fixes import FixRule
    from .lint_rules import LintRule
    from .model import NamedValue, Step, Workflow
    from .problems import ProblemCollector
    from .project import Project
    from .secrets import Secrets
    from .secrets.span_index import SecretSpanIndex
    from .simulation import Scenario, Simulation, StepInputs
    from .sources import Source
    from .values import Value


class BaseFileLayout(NamedTuple):
    """The file names and paths by which an engine finds its base files."""

    #: Matches a path that ends in a base file's name.
    name_pattern: re.Pattern[str]
    #: The directory that has one subdirectory per workspace.
    workspace_directory: str
    #: The name of the base file in a workspace's subdirectory.
    workspace_file_name: str
    #: Matches the path of a workspace's base file, and captures the workspace name.
    workspace_pattern: re.Pattern[str]
    #: The name of the default directory of workflows. The default base file is beside it.
    workflow_directory: str
    #: The directory beside `workflow_directory` whose subdirectories inherit only from their own base files.
    namespace_directory: str

    def parse_workspace_name(self, path: str) -> str | None:
        """Return the workspace whose base file is at `path`, or None if `path` is another file."""
        match = self.workspace_pattern.search(path)
        return match[1] if match else None

    def build_workspace_path(self, workspace_name: str) -> str:
        """Return the relative path of the base file of the workspace `workspace_name`."""
        return f"{self.workspace_directory}/{workspace_name}/{self.workspace_file_name}"


class StepSyntax(NamedTuple):
    """The keys by which the editor recognizes a step in text that does not parse."""

    #: Keys whose value is a list of steps.
    list_keys: tuple[str, ...] = ()
    #: Keys whose value is a single step.
    single_keys: tuple[str, ...] = ()
    #: Keys whose value is a map of steps.
    map_keys: tuple[str, ...] = ()
    #: Step keys whose value names a custom type.
    type_keys: tuple[str, ...] = ()
    #: Step keys whose value holds the inputs of a custom type.
    input_keys: tuple[str, ...] = ()


class EditorVocabulary(NamedTuple):
    """The names that the editor completes."""

    root_keys: Sequence[str] = ()
    step_keys: Sequence[str] = ()
    keys_by_root_block: Mapping[str, Sequence[str]] = {}
    #: The step key whose value can name a built-in action.
    action_key: str = ""
    inputs_by_action: Mapping[str, Sequence[str]] = {}


class BaseSources(NamedTuple):
    """The base files that workflows inherit from."""

    global_base: Source | None = None
    workspace_bases: Sequence[Source] = ()


class WorkflowLoader(Protocol):
    """Loads files against one set of base files. Problems go to the collector that the loader was created with."""

    def load(self, sources: list[Source]) -> list[Workflow]:
        """Return the workflows in `sources`, with the calls between them linked. Raise `LimitError` at a limit.

        If `sources` holds no workflow, report the problems of the global base file.
        """


class Engine(ABC):
    """One release of a workflow engine: its file detection, loading, explanation, diff rules and lint rules.

    Instances are singletons listed in `engines/registry.py`. Every command imports the registry, so an implementation
    imports its loader and rules on first use.
    """

    #: Stored in the database and accepted by `--engine`.
    id: str
    title: str
    #: Shared by all releases of one engine.
    family: str
    #: The root keys that every complete workflow has.
    required_keys: tuple[str, ...]
    #: The root keys under which a workflow's first step can be written. Used to pre-filter files without parsing them.
    entry_keys: tuple[str, ...]
    step_syntax = StepSyntax()
    secret_key_roles = KeyRoles()
    #: The keys of `Step.values` that the settings table compares across steps.
    compared_keys: tuple[str, ...] = ()
    #: The keys of `Workflow.values` whose entries are visible to every step, such as environment variables.
    scope_keys: tuple[str, ...] = ()
    #: The key of `Step.values` by which a step can be referred to besides its name.
    step_id_key: str = "id"
    #: The key under which a workflow or a custom type has its description.
    description_key: str = "description"
    #: The key of `Step.values` with a list of variables, in which an entry shadows earlier ones of the same name.
    variables_key: str | None = None
    #: For a default that is not itself a step key, the keys of `Step.values` inside which it applies.
    step_keys_by_default: Mapping[str, tuple[str, ...]] = MappingProxyType({})
    #: The root key under which handlers are written by event.
    handlers_key: str | None = None
    #: The key of a custom type's JSON Schema, and the step key under which a call passes its inputs.
    input_schema_key: str = "schema"
    inputs_key: str = "inputs"
    #: True if the engine implements `simulate`.
    can_simulate = False
    #: None if the engine has no base files.
    base_file_layout: BaseFileLayout | None = None
    #: Matches the path of a data file: a file that workflows refer to by name, such as a business calendar.
    data_path_pattern: re.Pattern[str] | None = None
    #: The root keys that a data file can have.
    data_file_keys: frozenset[str] = frozenset()
    #: A one-line description of each problem code that only this engine reports.
    problem_descriptions: Mapping[str, str] = MappingProxyType({})
    #: The ids of findings about a habit of a whole project. Those with equal messages are reported as one.
    project_wide_codes: frozenset[str] = frozenset()
    #: The ids of findings that do not fail a strict check, because the files behave as they read.
    non_failing_codes: frozenset[str] = frozenset()

    @property
    def has_base_files(self) -> bool:
        """True if workflows of this engine can inherit from a base file."""
        return self.base_file_layout is not None

    def claims_file(self, source: Source) -> bool:
        """Return True if `source` is written for this engine, so that the default engine must not load it."""
        return get_root_keys(source).issuperset(self.required_keys)

    def assess_content(self, source: Source) -> ContentEvidence:
        """Return the evidence that `source` is a workflow of this engine, even an invalid one."""
        return ContentEvidence(VALID_SCORE if self.claims_file(source) else UNRELATED_SCORE)

    def assess_path(self, path: str) -> PathEvidence:
        """Return the evidence that the file at `path` is a workflow of this engine."""
        return PathEvidence()

    def list_defined_types(self, source: Source) -> set[str]:
        """Return the names of the custom types that `source` defines, without loading it."""
        return set()

    def list_called_types(self, source: Source) -> set[str]:
        """Return the names of the step types that `source` uses and does not define, without loading it."""
        return set()

    @abstractmethod
    def create_loader(self, bases: BaseSources, collector: ProblemCollector, *, is_requested: bool) -> WorkflowLoader:
        """Return a loader that reports to `collector`. Unless `is_requested`, it may fall back to another release."""

    @abstractmethod
    def explain(self, workflow: Workflow, step: Step | None) -> Explanation:
        """Return the panel content of `step`, or of the workflow's own settings if `step` is None."""

    def create_explainer(self) -> Callable[[Workflow, Step | None], Explanation]:
        """Return a function like `explain` for many calls. If it returns a row object again, that is rendered once."""
        return self.explain

    def list_ignored_keys(self, workflow: Workflow, step: Step) -> Collection[str]:
        """Return the keys of `step.values` that have no effect at run time. By default, none."""
        return ()

    def get_vocabulary(self) -> EditorVocabulary:
        """Return the names that the editor completes. By default there are none."""
        return EditorVocabulary()

    def get_field_catalog(self) -> FieldCatalog:
        """Return the fields that team rules can judge. By default, the `compared_keys` of steps."""
        from .field_catalog import FieldCatalog

        return FieldCatalog(dict.fromkeys(self.compared_keys), {})

    def estimate_durations(self, workflows: Sequence[Workflow]) -> Mapping[Workflow, RunDuration]:
        """Return the worst case of those `workflows` that have one. It is called once, with all of its family's."""
        return {}

    def get_executor_name(self, step: Step) -> str:
        """Return the name of what runs `step`, once its custom types are expanded."""
        return step.kind

    def get_custom_type_name(self, step: Step) -> str:
        """Return the name of the outermost custom type of `step`, or an empty string if it has none."""
        return step.expansions[0].name if step.expansions else ""

    def list_declared_defaults(self, workflow: Workflow, sources: Mapping[str, Source]) -> list[NamedValue]:
        """Return the defaults of `workflow` as each of its files declares them, before any are merged.

        `sources` has the project's files by path.
        """
        return workflow.defaults

    def mark_secret_inputs(self, index: SecretSpanIndex, workflows: list[Workflow]) -> None:
        """Mark in `index` the inputs that custom types use as secrets. By default, mark nothing.

        It is called once per family, with the `workflows` of all its releases, because they can share base files.
        """
        return

    def get_schedule(self, workflow: Workflow, sources: Mapping[str, Source]) -> Schedule:
        """Return what starts `workflow`. `sources` has the project's files by path. By default, nothing does."""
        return Schedule()

    def simulate(self, project: Project, workflow: Workflow, scenario: Scenario, secrets: Secrets) -> Simulation:
        """Return how one run of `workflow` ends in `scenario`. Requires `can_simulate`. Raise `LimitError` at a limit.

        Neither the result nor its text may depend on a value that `secrets` masks.
        """
        raise NotImplementedError

    def get_step_inputs(self, workflow: Workflow, step: Step | None, secrets: Secrets) -> StepInputs:
        """Return the parts of a scenario that can change the result of `step`, or of the run if it is None."""
        raise NotImplementedError

    def list_params(self, workflow: Workflow) -> Mapping[str, Value]:
        """Return the parameters that a run of `workflow` can be given, each with its default. By default, none."""
        return {}

    def get_diff_strategy(self) -> DiffStrategy:
        """Return the rules by which two versions of a workflow are compared. By default every value counts."""
        from .diff_rules import DiffStrategy

        return DiffStrategy()

    def get_lint_rules(self) -> Sequence[LintRule[Any]]:
        """Return the lint rules that apply to this engine's workflows. Releases should return the same rule objects."""
        return ()

    def get_fix_rules(self) -> Sequence[FixRule]:
        """Return the rules of `daglens fix`, in the order in which they apply. By default there are none."""
        return ()
