"""Builds the panel sections of a Dagu step or workflow."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial

from daglens.resolver.explanation import (
    Explanation,
    ExplanationRow,
    ExplanationSection,
    ReferenceFinder,
    SettingState,
    find_no_references,
    format_duration,
)
from daglens.resolver.model import Step, Workflow
from daglens.resolver.values import ABSENT, Fields, Value

from .built_ins import build_step_built_ins
from .environment import ScopeBuilder
from .executors import LOCAL_EXECUTOR_TYPES
from .ignored_settings import find_ignored_root_keys, find_ignored_step_keys
from .profiles import Profile
from .references import LITERAL_KEYS, can_run_commands, iter_compared_conditions, may_contain_references
from .row_notes import build_root_notes, build_step_notes
from .runtime_scope import RuntimeScope
from .summary import StepSummarizer, summarize_workflow

_RowsByKey = dict[str, list[ExplanationRow]]
#: Returns the reference finder for the value at a key.
_FinderFactory = Callable[[str], ReferenceFinder]

#: Section titles and their keys, in display order. Sections without keys are built separately.
_STEP_SECTIONS = {
    "Runs": """command script exec agent_run prompt_files call params pass_env parallel foreach value routes human_task
        human_task.artifacts human_task.push_back messages llm llm.dags.params llm.skills mcp_servers chat ask_user
        conversation agent with""",
    "Inputs": "",
    "Failure and time": "timeout_sec retry_policy repeat_policy fail_on continue_on mail_on_error signal_on_stop",
    "Starts when": "depends inferred_depends preconditions approval",
    "Environment": "",
    "Credentials": "secrets identity",
    "Where it runs": """type shell shell_args shell_packages working_dir container container.healthcheck ssh s3
        sandbox nodes worker_selector""",
    "Reads and writes": "stdin inputs dependencies output outputs output_schema stdout stderr log_output",
    "About": "name id description",
}
_WORKFLOW_SECTIONS = {
    "Order and schedule": """disabled type tasks schedule schedule.options schedule.stop schedule.restart calendar watch
        restart_policy restart_wait_sec preconditions queue overlap_policy catchup_window skip_if_successful
        max_active_runs max_active_steps""",
    "Failure and time": "timeout_sec retry_policy delay_sec max_clean_up_time_sec",
    "Environment": "",
    "Definitions": "consts dates outputs",
    "Credentials": "secrets identity mail_accounts",
    "Where steps run": """shell shell_args working_dir container container.healthcheck sandbox node ssh kubernetes
        redis s3 llm llm.dags.params llm.skills harness harnesses worker_selector worker_selector.local resources
        registry_auths tools""",
    "Notifications": "mail_on error_mail info_mail wait_mail smtp webhook otel",
    "Logs and history": """log_output log_dir max_output_size hist_retention_days hist_retention_runs
        slot_retention_days artifacts""",
    "About": "description group labels run_config",
}
#: Keys that the Environment and Inputs sections show, and that the Other section therefore omits.
_SEPARATELY_SHOWN_KEYS = frozenset({"env", "params", "params.declared", "dotenv", "custom_type"})
_CODE_KEYS = ("command", "script")
_MIN_FORMATTED_SECONDS = 60


class _SectionLayout:
    """Arranges rows in sections. `keys_by_title` has the space-separated keys of each section, in display order."""

    def __init__(self, keys_by_title: dict[str, str]) -> None:
        self._titles = [*keys_by_title, "Other"]
        titled_keys = [(title, key) for title, keys in keys_by_title.items() for key in keys.split()]
        self._positions = {key: (index, title) for index, (title, key) in enumerate(titled_keys)}
        self._other_position = len(titled_keys), "Other"
        # Most steps have one of a few sets of keys.
        self._get_arrangement = lru_cache(maxsize=256)(self._arrange_keys)

    def build_sections(
        self, rows: _RowsByKey, prebuilt_sections: dict[str, list[ExplanationSection]]
    ) -> list[ExplanationSection]:
        """Return the non-empty sections. The last, Other, has the rows whose keys the layout does not list."""
        sections = []
        for title, keys in self._get_arrangement(tuple(rows), tuple(prebuilt_sections)):
            if title in prebuilt_sections:
                sections += [section for section in prebuilt_sections[title] if section.rows]
                continue
            section_rows = []
            for key in keys:
                section_rows += rows[key]
            if section_rows:
                sections.append(ExplanationSection(title, section_rows))
        return sections

    def _arrange_keys(self, keys: tuple[str, ...], prebuilt_titles: tuple[str, ...]) -> list[tuple[str, list[str]]]:
        """Return the title and the keys of each section that is prebuilt or has any of `keys`, in display order."""
        keys_by_title: dict[str, list[str]] = {title: [] for title in self._titles}
        for key in sorted(keys, key=self._get_position):
            if key in self._positions or key not in _SEPARATELY_SHOWN_KEYS:
                _, title = self._get_position(key)
                keys_by_title[title].append(key)
        return [(title, keys) for title, keys in keys_by_title.items() if keys or title in prebuilt_titles]

    def _get_position(self, key: str) -> tuple[int, str]:
        return self._positions.get(key, self._other_position)


_STEP_LAYOUT = _SectionLayout(_STEP_SECTIONS)
_WORKFLOW_LAYOUT = _SectionLayout(_WORKFLOW_SECTIONS)


class Explainer:
    """Builds the panel content of steps and workflows. Those that inherit one value get the same row object."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._scope_builder = ScopeBuilder(profile)
        self._summarizer = StepSummarizer(profile)
        #: The rows that are the same in any scope, by their key and the `id()` of their value, which is kept alive.
        self._constant_rows: dict[tuple[str, int], tuple[list[ExplanationRow], Value]] = {}

    def explain(self, workflow: Workflow, step: Step | None) -> Explanation:
        """Return the panel content of `step`, or of the root settings of `workflow` if `step` is None."""
        profile = self._profile
        scope = self._scope_builder.build(workflow, step)
        prebuilt_sections = {"Environment": [_build_environment_section(profile, workflow, scope, step)]}
        create_finder = partial(_create_reference_finder, scope, step.values if step else workflow.values)
        if step is None:
            rows = self._get_rows(workflow.values, create_finder)
            _annotate_rows(rows, build_root_notes(workflow.values), find_ignored_root_keys(workflow))
            sections = _build_unknown_sections(workflow.unknown)
            sections += _WORKFLOW_LAYOUT.build_sections(rows, prebuilt_sections)
            return Explanation(summarize_workflow(profile, workflow), sections)

        if step.expansions:
            prebuilt_sections["Inputs"] = list(_iter_input_sections(step, create_finder("with")))
        rows = self._get_step_rows(step, create_finder)
        _annotate_rows(rows, build_step_notes(profile, step), find_ignored_step_keys(profile, workflow, step))
        sections = _build_unknown_sections(step.unknown) + _STEP_LAYOUT.build_sections(rows, prebuilt_sections)
        return Explanation(self._summarizer.summarize(workflow, step), sections + _build_unused_sections(step))

    def _get_step_rows(self, step: Step, create_finder: _FinderFactory) -> _RowsByKey:
        """Return the rows of the step's values, over those it gets at run time, over the built-in defaults."""
        step_type = step.values.get("type", ABSENT).text
        has_shell = step_type in LOCAL_EXECUTOR_TYPES and step.values.keys().isdisjoint({"exec", "human_task"})
        rows = dict(_build_built_in_rows(self._profile, has_shell))
        for key, run_time_rows in self._get_rows(step.run_time, create_finder).items():
            rows[key] = [row._replace(key=key) if row.field == key != row.key else row for row in run_time_rows]
        rows |= self._get_rows(step.values, create_finder)

        if step_type == "action":
            note = "A remote action is fetched when the run starts, so what it does cannot be shown."
            rows["with"] = [row._replace(note=note) if row.key == "ref" else row for row in rows.get("with", [])]
        if step.name_origin and (step.name_origin.span is None or step.name_origin.layer is not step.origin.layer):
            rows["name"] = [ExplanationRow("name", Value(step.name, step.name_origin))]
        return rows

    def _get_rows(self, values: Fields, create_finder: _FinderFactory) -> _RowsByKey:
        """Return the rows of each key of `values`. The caller must not mutate the lists."""
        rows = {}
        for key, value in values.items():
            if key == "env":  # The scope has a row for each entry.
                continue
            if cached_entry := self._constant_rows.get((key, id(value))):
                rows[key] = cached_entry[0]
            elif key not in LITERAL_KEYS and may_contain_references(value):
                rows[key] = _build_rows(key, value, create_finder(key))
            else:
                rows[key] = _build_rows(key, value, find_no_references)
                self._constant_rows[key, id(value)] = rows[key], value
        return rows


def _create_reference_finder(scope: RuntimeScope, values: Fields, key: str) -> ReferenceFinder:
    """Return the finder of what is substituted at run time under `key` of the step or root `values`."""
    if key in LITERAL_KEYS:
        return find_no_references
    if not can_run_commands(key, values):
        return scope.build_reference_finder(runs_commands=False)
    compared_texts = {condition.text for condition in iter_compared_conditions(values.get(key, ABSENT))}
    return scope.build_reference_finder(runs_commands=True, compared_texts=compared_texts)


def _annotate_rows(rows: _RowsByKey, notes: dict[str, str], ignored_reasons: dict[str, str]) -> None:
    """Add to `rows` the `notes` by key, and mark as unused the keys of `ignored_reasons`."""
    for key, note in (notes | ignored_reasons).items():
        if key in rows:
            state = SettingState.UNUSED if key in ignored_reasons else SettingState.APPLIES
            rows[key] = [row._replace(state=state, note=note) for row in rows[key]]


def _build_environment_section(
    profile: Profile, workflow: Workflow, scope: RuntimeScope, step: Step | None
) -> ExplanationSection:
    """Return the section of the rows of `scope`, plus a shadowed row per `env` that `step` overrides."""
    rows = scope.rows
    # The default entries of the base file, if the workflow cleared them.
    if step and (overrides := step.values.get("env", ABSENT).overrides):
        rows = rows + [ExplanationRow("env", value, SettingState.SHADOWED, note=rule) for value, rule in overrides]
    note = "in order, the last entry of a name wins"
    if profile.has_random_env_order:
        note += "; within one map the order is random"
    if "dotenv" not in workflow.values and ("env" in workflow.values or "params" in workflow.values):
        note += "; any .env file overrides the workflow's"
    return ExplanationSection("Environment", rows, note)


def _iter_input_sections(step: Step, find_references: ReferenceFinder) -> Iterator[ExplanationSection]:
    """Yield one section for each custom type that `step` expands."""
    for expansion in step.expansions:
        rows = [
            ExplanationRow(
                name,
                value,
                summary="" if value.origin.note else "given",
                find_references=find_references,
                field=f"input.{name}",
            )
            for name, value in expansion.inputs.fields.items()
        ]
        yield ExplanationSection("Inputs", rows, f"of {expansion.name}")


def _build_unknown_sections(unknown: Fields) -> list[ExplanationSection]:
    if not unknown:
        return []
    rows = [ExplanationRow(key, value, SettingState.UNKNOWN) for key, value in unknown.items()]
    return [ExplanationSection("Not understood", rows, "shown as written")]


def _build_unused_sections(step: Step) -> list[ExplanationSection]:
    """Return one "No effect" section for the unused settings of `step`, or `[]` if it has none."""
    if not step.unused:
        return []
    rows = [
        ExplanationRow(unused.value.origin.key or unused.key, unused.value, SettingState.UNUSED, note=unused.note)
        for unused in step.unused
    ]
    return [ExplanationSection("No effect", rows)]


@cache
def _build_built_in_rows(profile: Profile, has_shell: bool) -> _RowsByKey:
    """Return the rows for the built-in step values of `profile`, omitting `shell` unless `has_shell`."""
    values = build_step_built_ins(profile)
    if not has_shell:
        del values["shell"]
    return {key: _build_rows(key, value, find_no_references) for key, value in values.items()}


def _build_rows(key: str, value: Value, find_references: ReferenceFinder) -> list[ExplanationRow]:
    """Return the row of `value`, or one per field of a `with` or `agent_run` that overrides nothing."""
    if key in ("with", "agent_run") and value.fields and not value.overrides:
        return _build_field_rows(key, value, find_references)
    return [_build_row(key, value, find_references)]


def _build_field_rows(key: str, block: Value, find_references: ReferenceFinder) -> list[ExplanationRow]:
    return [
        ExplanationRow(name, value, find_references=find_references, is_code="\n" in value.text, field=f"{key}.{name}")
        for name, value in block.fields.items()
    ]


def _build_row(key: str, value: Value, find_references: ReferenceFinder) -> ExplanationRow:
    """Return the row of `value`, labelled with the key that the user wrote unless that is `action`."""
    written_key = key if "." in key else value.origin.key or key
    # A `command` that comes from `action` is the name of an operation, not shell code.
    is_operation = key == "command" and written_key == "action"
    is_long_duration = type(value.data) is int and key.endswith("_sec") and value.data >= _MIN_FORMATTED_SECONDS
    return ExplanationRow(
        key if written_key == "action" else written_key,
        value,
        summary=format_duration(value.data) if is_long_duration else "",
        find_references=find_references,
        is_code=key in _CODE_KEYS and not is_operation,
        field=key,
    )
