"""Builds the panel sections and rows for a module, or for the pipeline's root settings."""

from daglens.resolver.explanation import Explanation, ExplanationRow, ExplanationSection, SettingState, format_duration
from daglens.resolver.model import Step, Workflow
from daglens.resolver.values import Fields, Value, get_value_at

from .placeholders import find_variable_references
from .summary import format_milliseconds, summarize_pipeline, summarize_step

_FAILURE_AND_TIME_KEYS = ("onError", "timeoutMs", "requestTimeoutMs", "retry", "success", "errorClassification")
_METADATA_KEYS = ("id", "name", "version", "description", "tags")
#: Blocks that get one row per field, because each field has a separate origin, summary or note.
_EXPANDED_BLOCK_KEYS = {"retry", "cache", "success"}
_CODE_KEYS = {"script", "query", "expression", "body", "success.expression", "retry.retryHintFromBody"}
#: The (row key, data) pairs in `defaults` that the engine treats as not set.
_UNSET_DEFAULTS: tuple[tuple[str, object], ...] = (("timeoutMs", 0), ("retry", {}), ("retry.retryableStatusCodes", []))

_DISABLED_NOTE = "This filter is disabled: records bypass it, and it is never built."
_DEFAULTS_NOTE = "The input, the output and top-level filters inherit these. Nested filters do not."
_RELATIVE_PATH_NOTE = "The path is relative to the working directory, not to this file."
_NOTES_BY_KEY = {
    "scriptFile": _RELATIVE_PATH_NOTE,
    "queryFile": _RELATIVE_PATH_NOTE,
    "bodyTemplateFile": _RELATIVE_PATH_NOTE,
    "errorClassification": "It only labels errors, and has no effect on retrying.",
}


def build_explanation(workflow: Workflow, step: Step | None) -> Explanation:
    """Return the explanation of `step`, or of the root settings if `step` is None. Empty sections are omitted."""
    if step is None:
        defaults = get_value_at(workflow.values, "defaults")
        sections = _build_pipeline_sections(workflow, defaults)
        summary_items = summarize_pipeline(defaults)
    else:
        sections = _build_step_sections(step)
        summary_items = summarize_step(workflow, step)
    return Explanation(summary_items, [section for section in sections if section.rows])


def _build_step_sections(step: Step) -> list[ExplanationSection]:
    values = step.values
    if "requestTimeoutMs" in values:
        # A webhook's `timeoutMs` is a copy of its `requestTimeoutMs`.
        values = _exclude_keys(values, "timeoutMs")
    behavior_rows = _build_rows(_exclude_keys(values, *_FAILURE_AND_TIME_KEYS, *_METADATA_KEYS))
    # An unused field such as `retry.retryHintFromBody` is also in `values`; list it only under "No effect".
    unused_paths = {setting.key for setting in step.unused if "." in setting.key}
    failure_rows = _build_rows(_select_keys(values, *_FAILURE_AND_TIME_KEYS))
    failure_rows = [row for row in failure_rows if row.key not in unused_paths]
    unused_rows = [_build_row(setting.key, setting.value, SettingState.UNUSED, setting.note) for setting in step.unused]
    disabled_note = _DISABLED_NOTE if step.is_disabled else ""
    return [
        ExplanationSection("Does", [_annotate_row(row, step) for row in behavior_rows], disabled_note),
        ExplanationSection("Failure and time", [_annotate_row(row, step) for row in failure_rows]),
        ExplanationSection("About", _build_rows(_select_keys(values, *_METADATA_KEYS))),
        ExplanationSection("No effect", unused_rows),
        _build_unknown_section(step.unknown),
    ]


def _build_pipeline_sections(workflow: Workflow, defaults: Value) -> list[ExplanationSection]:
    settings = _exclude_keys(workflow.values, "tags")
    # An empty or invalid `defaults` has no rows for its section, so it stays in "Pipeline".
    if defaults.fields:
        settings = _exclude_keys(settings, "defaults")
    default_rows = []
    unused_rows = []
    if "tags" in workflow.values:
        unused_rows.append(_build_row("tags", workflow.values["tags"], SettingState.UNUSED, "The engine ignores tags."))
    for row in _build_rows(defaults.fields):
        if (row.key, row.value.data) in _UNSET_DEFAULTS:
            unused_rows.append(row._replace(state=SettingState.UNUSED, note="The engine treats this as not set."))
        else:
            default_rows.append(row)
    return [
        ExplanationSection("Pipeline", _build_rows(settings)),
        ExplanationSection("Defaults", default_rows, _DEFAULTS_NOTE),
        ExplanationSection("No effect", unused_rows),
        _build_unknown_section(workflow.unknown),
    ]


def _build_unknown_section(unknown: Fields) -> ExplanationSection:
    rows = [ExplanationRow(key, value, SettingState.UNKNOWN) for key, value in unknown.items()]
    return ExplanationSection("Not understood", rows)


def _select_keys(values: Fields, *keys: str) -> Fields:
    """Return the entries of `values` for `keys`, in the order of `keys`."""
    return {key: values[key] for key in keys if key in values}


def _exclude_keys(values: Fields, *keys: str) -> Fields:
    return {key: value for key, value in values.items() if key not in keys}


def _build_rows(values: Fields) -> list[ExplanationRow]:
    """Return one row per setting, or one per field for a non-empty block in `_EXPANDED_BLOCK_KEYS`."""
    rows: list[ExplanationRow] = []
    for key, value in values.items():
        if key in _EXPANDED_BLOCK_KEYS and value.fields:
            rows.extend(_build_row(f"{key}.{field}", child) for field, child in value.fields.items())
        else:
            rows.append(_build_row(key, value))
    return rows


def _build_row(key: str, value: Value, state: SettingState = SettingState.APPLIES, note: str = "") -> ExplanationRow:
    """Build the row for `key`; an empty `note` defaults to the entry for `key` in `_NOTES_BY_KEY`."""
    return ExplanationRow(
        key,
        value,
        state,
        summary=_summarize_duration(key, value),
        note=note or _NOTES_BY_KEY.get(key, ""),
        find_references=find_variable_references,
        is_code=key in _CODE_KEYS,
    )


def _summarize_duration(key: str, value: Value) -> str:
    """Return a `…Ms` or `…Seconds` setting as a duration such as "30 min", and "" for any other setting."""
    if key.endswith("Ms"):
        duration = format_milliseconds(value)
        # A duration in milliseconds would only repeat the value.
        return "" if duration.endswith(" ms") else duration
    if key.endswith("Seconds") and type(value.data) is int and value.data > 0:
        return format_duration(value.data)
    return ""


def _annotate_row(row: ExplanationRow, step: Step) -> ExplanationRow:
    """Return `row`, with a note added if its value has a non-obvious effect on `step`."""
    if row.key == "retry.retryableStatusCodes" and row.value.data == []:
        return row._replace(note="An empty list retries 429 and every status from 500 up.")
    if row.key == "mappings" and any(entry.fields and "source" not in entry.fields for entry in row.value.items):
        return row._replace(note="An entry without `source` deletes its target.")
    if row.key in ("body", "bodyTemplateFile") and row.value.text and _is_batch_http_request(step):
        note = "In batch mode it is rendered from the first record only, yet the whole batch counts as sent."
        return row._replace(note=f"{row.note} {note}".lstrip())
    return row


def _is_batch_http_request(step: Step) -> bool:
    return step.kind == "httpRequest" and get_value_at(step.values, "requestMode").text == "batch"
