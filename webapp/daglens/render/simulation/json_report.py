"""The JSON of `daglens simulate` and `POST /api/v1/simulate`."""

import math

from ..json_report import Json, serialize_origin
from .view import ReasonView, RunOutcome, SimulationView, StepOutcome


def build_simulation_json(view: SimulationView) -> Json:
    """Return `view` as JSON data."""
    return _serialize_run(view.run) | {
        "engine": view.engine,
        "assumptions": view.assumptions,
        "warnings": view.warnings,
    }


def _serialize_run(run: RunOutcome) -> Json:
    return {
        "workflow": run.workflow_id,
        "status": run.status,
        "reasons": list(map(_serialize_reason, run.reasons)),
        "elapsed_sec": run.elapsed_sec if math.isfinite(run.elapsed_sec) else None,
        "steps": {step.key: _serialize_step(step) for step in run.steps.values() if not step.event},
        "handlers": {step.event: _serialize_step(step) for step in run.steps.values() if step.event},
    }


def _serialize_step(step: StepOutcome) -> Json:
    step_json: Json = {
        "status": step.status,
        "attempts": step.attempt_count,
        "exit_code": step.exit_code,
        "reasons": list(map(_serialize_reason, step.reasons)),
    }
    if step.child_runs:
        step_json["child_runs"] = list(map(_serialize_run, step.child_runs))
    return step_json


def _serialize_reason(reason: ReasonView) -> Json:
    reason_json: Json = {"text": reason.text}
    if reason.step_key:
        reason_json["step"] = reason.step_key
    if setting := reason.setting:
        reason_json |= {"key": setting.key, "value": setting.value_text, "origin": serialize_origin(setting.origin)}
    return reason_json
