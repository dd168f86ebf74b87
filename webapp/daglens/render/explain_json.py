"""Builds the JSON that `daglens explain --format json` prints."""

from daglens.resolver.explanation import ExplanationRow
from daglens.resolver.model import Step, Workflow
from daglens.resolver.secrets import Secrets
from daglens.resolver.text_format import escape_controls

from .json_report import Json, serialize_span, serialize_value
from .masked import MaskedProblem
from .panel import Panel, PanelGroup


def build_explain_json(panel: Panel, workflow: Workflow, step: Step | None, secrets: Secrets) -> Json:
    """Return the settings that `panel` shows for `step`, or for `workflow` if it is None, with untruncated values."""
    rows_by_title: dict[str, list[ExplanationRow]] = {}
    for section in workflow.explain(step).sections:
        rows_by_title.setdefault(section.title, []).extend(section.rows)
    problems = [*panel.problems]
    settings = []
    for group in panel.groups:
        problems += [problem for setting in group.settings for problem in setting.problems]
        rows = _select_rows(rows_by_title.pop(group.title, []), group, secrets)
        settings += [{"group": group.title, **_serialize_row(row, secrets)} for row in rows]
    return {
        "workflow": workflow.id,
        "engine": workflow.engine.id,
        "step": step.key if step else None,
        "summary": [item._asdict() for item in panel.summary_items],
        "settings": settings,
        "problems": [_serialize_problem(problem) for problem in dict.fromkeys(problems)],
    }


def _select_rows(rows: list[ExplanationRow], group: PanelGroup, secrets: Secrets) -> list[ExplanationRow]:
    """Return the `rows` that `group` shows, or all if it is truncated."""
    if group.is_truncated:
        return rows
    fields = {setting.field for setting in group.settings}
    return [row for row in rows if escape_controls(secrets.mask_message(row.field or row.key)) in fields]


def _serialize_row(row: ExplanationRow, secrets: Secrets) -> Json:
    """Return `row` with its own `origin`, and the `origins` of the nested values by JSON Pointer into `value`."""
    origins: Json = {}
    data = serialize_value(secrets.mask(row.value), "", "", origins)
    return {
        "field": secrets.mask_message(row.field or row.key),
        "key": secrets.mask_message(row.key),
        "state": row.state.name.lower(),
        "note": secrets.mask_message(row.note),
        "value": data,
        "origin": origins.pop("/"),
        "origins": {pointer.removeprefix("/"): origin for pointer, origin in origins.items()},
    }


def _serialize_problem(problem: MaskedProblem) -> Json:
    return {
        "severity": problem.severity,
        "code": problem.code,
        "message": problem.masked_message,
        "hint": problem.masked_hint,
        **serialize_span(problem.span),
    }
