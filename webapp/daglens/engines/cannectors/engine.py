"""Cannectors' implementation of the `Engine` interface."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from daglens.resolver.engine import BaseSources, EditorVocabulary, Engine, StepSyntax, WorkflowLoader
from daglens.resolver.evidence import ContentEvidence
from daglens.resolver.explanation import Explanation
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import Step, Workflow
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.root_keys import get_root_keys
from daglens.resolver.schedules import Schedule
from daglens.resolver.secrets.key_rules import KeyRoles
from daglens.resolver.sources import Source

from . import file_evidence
from .layers import INHERITED_KEYS, MODULE_KEYS, WRAPPER_KEY

if TYPE_CHECKING:
    from daglens.resolver.diff_rules import DiffStrategy
    from daglens.resolver.field_catalog import FieldCatalog

_PROBLEM_DESCRIPTIONS = {
    "bad-schedule": "A Cannectors schedule that cannot be parsed",
    "bad-template": "A Cannectors template with an incomplete tag",
    "item-name": "A loop whose item has the name of an outer loop's",
    "literal-variable": "A `${...}` that Cannectors does not substitute",
    "unreachable": "A module that no record can reach",
}


class CannectorsEngine(Engine):
    """Cannectors, which has one supported release and no base files."""

    id = family = "cannectors"
    title = "Cannectors"
    required_keys = ("input", "output")
    entry_keys = ("input", WRAPPER_KEY)
    step_syntax = StepSyntax(list_keys=("filters", "then", "else"), single_keys=("input", "output"))
    secret_key_roles = KeyRoles(
        credential_maps=frozenset({"queryParams"}),
        declaration_names=frozenset({"target"}),
        declaration_values=frozenset({"defaultValue"}),
    )
    compared_keys = INHERITED_KEYS
    problem_descriptions = _PROBLEM_DESCRIPTIONS

    def claims_file(self, source: Source) -> bool:
        """Return True if `source` has `input` and `output`, or has any pipeline key and no `steps`."""
        keys = get_root_keys(source)
        has_pipeline_key = not keys.isdisjoint((*MODULE_KEYS, WRAPPER_KEY))
        return super().claims_file(source) or (has_pipeline_key and "steps" not in keys)

    def assess_content(self, source: Source) -> ContentEvidence:
        """Return the evidence of the root keys and the modules of `source`."""
        return file_evidence.assess_content(source)

    def create_loader(self, bases: BaseSources, collector: ProblemCollector, *, is_requested: bool) -> WorkflowLoader:
        """Return a loader that reads each file as one pipeline."""
        return _PipelineLoader(self, collector)

    def get_vocabulary(self) -> EditorVocabulary:
        """Return the keys of a module."""
        from .catalog import STEP_KEYS

        return EditorVocabulary(step_keys=STEP_KEYS)

    def get_field_catalog(self) -> "FieldCatalog":
        """Return the fields of modules and pipelines."""
        from .field_catalog import FIELD_CATALOG

        return FIELD_CATALOG

    def explain(self, workflow: Workflow, step: Step | None) -> Explanation:
        """Return the panel content of the module `step`, or of the pipeline's own settings if `step` is None."""
        from .explain import build_explanation

        return build_explanation(workflow, step)

    def get_schedule(self, workflow: Workflow, sources: Mapping[str, Source]) -> Schedule:
        """Return the `schedule` of the pipeline's input, or its webhook."""
        from .schedule import build_schedule

        return build_schedule(workflow)

    def get_diff_strategy(self) -> "DiffStrategy":
        """Return Cannectors' diff rules."""
        from .diff import DIFF_STRATEGY

        return DIFF_STRATEGY

    def get_lint_rules(self) -> Sequence[LintRule[Any]]:
        """Return Cannectors' lint rules."""
        from .lint import LINT_RULES

        return LINT_RULES


class _PipelineLoader(NamedTuple):
    engine: Engine
    collector: ProblemCollector

    def load(self, sources: list[Source]) -> list[Workflow]:
        from .pipeline import load_pipeline

        pipelines = (load_pipeline(source, self.engine, self.collector) for source in sources)
        return [pipeline for pipeline in pipelines if pipeline]


ENGINES = (CannectorsEngine(),)
