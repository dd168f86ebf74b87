"""Dagu's implementation of the `Engine` interface."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, cast

from daglens.resolver.engine import BaseFileLayout, BaseSources, EditorVocabulary, Engine, StepSyntax, WorkflowLoader
from daglens.resolver.evidence import ContentEvidence, PathEvidence
from daglens.resolver.explanation import Explanation
from daglens.resolver.lint_rules import LintRule
from daglens.resolver.model import NamedValue, Step, Workflow
from daglens.resolver.problems import ProblemCollector
from daglens.resolver.schedules import Schedule
from daglens.resolver.secrets import Secrets
from daglens.resolver.secrets.key_rules import KeyRoles
from daglens.resolver.secrets.span_index import SecretSpanIndex
from daglens.resolver.sources import Source
from daglens.resolver.values import ABSENT, Layer, Value

from . import file_evidence
from .ignored_settings import find_ignored_step_keys
from .profiles import PROFILES, Profile

if TYPE_CHECKING:
    from daglens.resolver.diff_rules import DiffStrategy
    from daglens.resolver.durations import RunDuration
    from daglens.resolver.field_catalog import FieldCatalog
    from daglens.resolver.fixes import FixRule
    from daglens.resolver.project import Project
    from daglens.resolver.simulation import Scenario, Simulation, StepInputs

SLOW_MODULES = tuple(
    f"{__package__}.{name}" for name in ("loader", "secret_inputs", "lint", "json_schema", "gotemplate.parsing")
)
BASE_FILE_LAYOUT = BaseFileLayout(
    name_pattern=re.compile(r"(?:^|/)(?:dagu-)?base\.ya?ml\Z", re.IGNORECASE),
    workspace_directory="workspaces",
    workspace_file_name="base.yaml",
    workspace_pattern=re.compile(r"(?:^|/)workspaces/([^/]+)/base\.(?i:yaml)\Z"),
    workflow_directory="dags",
    namespace_directory="namespaces",
)
_PROBLEM_DESCRIPTIONS = {
    "bad-input": "An input that the custom type's schema rejects",
    "bad-name": "A workflow name, or a file name, that Dagu rejects",
    "bad-schema": "A JSON Schema that Dagu rejects",
    "fallback": "A file that only an older Dagu release can load",
    "ignored-text": "Text that Dagu never reads",
    "old-key": "A key in the spelling of Dagu 1.x",
    "recursive-type": "A custom type that calls itself",
    "template": "A custom type's template that cannot be rendered",
    "two-producers": "A file that two steps of a build produce",
    "validate-only": "A file that runs, but that `dagu validate` rejects",
}


class DaguEngine(Engine):
    """One Dagu release, as its `profile` describes it."""

    family = "dagu"
    required_keys = entry_keys = ("steps",)
    compared_keys = tuple(
        """timeout_sec retry_policy continue_on repeat_policy mail_on_error signal_on_stop env preconditions
        working_dir shell container fail_on stdin pass_env secrets identity sandbox nodes""".split()
    )
    step_syntax = StepSyntax(
        list_keys=("steps",),
        single_keys=("template",),
        map_keys=("handler_on",),
        type_keys=("action", "type"),
        input_keys=("with", "config"),
    )
    secret_key_roles = KeyRoles(
        user_named_maps=frozenset({"steps", "step_types", "actions", "routes"}),
        declaration_names=frozenset({"condition"}),
        declaration_values=frozenset({"expected"}),
        command_lists=frozenset({"steps"}),
        assignment_lists=frozenset({"params"}),
        variable_scopes=frozenset({"env", "params", "consts"}),
        referring_keys=frozenset({"key", "password", "passphrase", "auth"}),
        reference_keys=frozenset({"secret"}),
        reference_lists=frozenset({"secrets"}),
    )
    scope_keys = ("env", "params")
    variables_key = "env"
    step_keys_by_default = MappingProxyType({"max_concurrent": ("parallel", "foreach")})
    handlers_key = "handler_on"
    input_schema_key = "input_schema"
    inputs_key = "with"
    base_file_layout = BASE_FILE_LAYOUT
    can_simulate = True
    data_path_pattern = re.compile(r"(?:^|/)calendars/[A-Za-z0-9_-]+\.yaml\Z")
    data_file_keys = frozenset("description weekdays holidays extra_business_days include through".split())
    problem_descriptions = _PROBLEM_DESCRIPTIONS
    project_wide_codes = frozenset({"validate-only", "deprecated-spelling"})
    non_failing_codes = frozenset({"deprecated-spelling"})

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.id = profile.id
        self.title = profile.title

    def assess_content(self, source: Source) -> ContentEvidence:
        """Return the evidence of the root keys and step keys of `source`. The keys of every release count."""
        return file_evidence.assess_content(source)

    def assess_path(self, path: str) -> PathEvidence:
        """Return the evidence of the file name and the nearest directories in `path`."""
        return file_evidence.assess_path(path, self.profile)

    def list_defined_types(self, source: Source) -> set[str]:
        """Return the names under `step_types` and `actions` in `source`."""
        return file_evidence.list_defined_types(source)

    def list_called_types(self, source: Source) -> set[str]:
        """Return the values of `type` and `action` in `source` that it does not define."""
        return file_evidence.list_called_types(source)

    def create_loader(self, bases: BaseSources, collector: ProblemCollector, *, is_requested: bool) -> WorkflowLoader:
        """Return a `DaguLoader`. Unless `is_requested`, a file that only an older release loads falls back to it."""
        from .loader import DaguLoader

        return DaguLoader(self, bases, collector, allow_fallback=not is_requested)

    def explain(self, workflow: Workflow, step: Step | None) -> Explanation:
        """Return the panel content of `step`, or of the workflow's own settings if `step` is None."""
        return self.create_explainer()(workflow, step)

    def create_explainer(self) -> Callable[[Workflow, Step | None], Explanation]:
        """Return a function like `explain`, whose results share the rows of inherited values."""
        from .explain import Explainer

        return Explainer(self.profile).explain

    def list_ignored_keys(self, workflow: Workflow, step: Step) -> Collection[str]:
        """Return the keys of a handler that this release loads but does not apply."""
        return find_ignored_step_keys(self.profile, workflow, step)

    def get_vocabulary(self) -> EditorVocabulary:
        """Return the keys and the actions of this release."""
        from .vocabulary import build_vocabulary

        return build_vocabulary(self.profile)

    def get_field_catalog(self) -> "FieldCatalog":
        """Return the fields of this release."""
        from .field_catalog import build_field_catalog

        return build_field_catalog(self.profile)

    def estimate_durations(self, workflows: Sequence[Workflow]) -> Mapping[Workflow, "RunDuration"]:
        """Return the worst case of each of `workflows` that loads."""
        from .durations import estimate_durations

        return estimate_durations(workflows)

    def get_executor_name(self, step: Step) -> str:
        """Return the executor type of `step`. For a call of a custom type, that of its template."""
        if not step.expansions:
            return step.kind
        return step.values["type"].text if "type" in step.values else "local command"

    def get_custom_type_name(self, step: Step) -> str:
        """Return the `custom_type` of `step`. A handler can inherit it from the base handler without calling it."""
        return step.values.get("custom_type", ABSENT).text

    def list_declared_defaults(self, workflow: Workflow, sources: Mapping[str, Source]) -> list[NamedValue]:
        """Return the defaults of each base file, then those of `workflow` itself."""
        if len(workflow.bases) < 2:
            return workflow.defaults
        # `workflow.defaults` has the defaults of the global and the workspace base file already merged.
        defaults = []
        for path in workflow.bases:
            for root in sources[path].documents[:1]:
                defaults += [NamedValue(key.lower(), value) for key, value in root.get("defaults").fields.items()]
        return defaults + [default for default in workflow.defaults if default.value.origin.layer is not Layer.BASE]

    def mark_secret_inputs(self, index: SecretSpanIndex, workflows: list[Workflow]) -> None:
        """Mark in `index` the inputs that the Go templates of custom types use as secrets."""
        from .secret_inputs import mark_secret_inputs

        mark_secret_inputs(index, workflows)

    def get_schedule(self, workflow: Workflow, sources: Mapping[str, Source]) -> Schedule:
        """Return the start entries of `schedule`, and the `watch` or `restart_policy` of `workflow`."""
        from .start_entries import build_schedule

        return build_schedule(self.profile.runtime, workflow, sources)

    def simulate(self, project: "Project", workflow: Workflow, scenario: "Scenario", secrets: Secrets) -> "Simulation":
        """Return how one run of `workflow` ends in `scenario`, without whole-run retries."""
        from .simulation import simulate_run

        return simulate_run(project, workflow, scenario, secrets)

    def get_step_inputs(self, workflow: Workflow, step: Step | None, secrets: Secrets) -> "StepInputs":
        """Return the routes, the outputs and the conditions that a scenario can set."""
        from .simulation.inputs import get_run_inputs, get_step_inputs

        return get_step_inputs(step, secrets) if step else get_run_inputs(workflow)

    def list_params(self, workflow: Workflow) -> Mapping[str, Value]:
        """Return the `params` of `workflow`. A positional one is named by its 1-based position."""
        from .simulation.inputs import list_params

        return list_params(workflow)

    def get_diff_strategy(self) -> "DiffStrategy":
        """Return Dagu's diff rules."""
        from .diff import DIFF_STRATEGY

        return DIFF_STRATEGY

    def get_lint_rules(self) -> Sequence[LintRule[Any]]:
        """Return the lint rules that apply to this release."""
        from .lint import list_lint_rules

        return list_lint_rules(self.profile)

    def get_fix_rules(self) -> Sequence["FixRule"]:
        """Return Dagu's fix rules."""
        from .fixes import RULES

        return RULES


def get_profile(workflow: Workflow) -> Profile:
    """Return the profile that loaded the Dagu `workflow`."""
    return cast(DaguEngine, workflow.engine).profile


def group_by_profile(workflows: Iterable[Workflow]) -> dict[Profile, list[Workflow]]:
    """Return the Dagu `workflows` by the profile that loaded them."""
    groups: dict[Profile, list[Workflow]] = {}
    for workflow in workflows:
        groups.setdefault(get_profile(workflow), []).append(workflow)
    return groups


ENGINES_BY_PROFILE = {profile: DaguEngine(profile) for profile in PROFILES.values()}
ENGINES = tuple(ENGINES_BY_PROFILE.values())
