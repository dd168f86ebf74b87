"""Build the JSON report of `daglens resolve` and `POST /api/v1/resolve`."""

import math
from typing import Any

from daglens.analysis.findings import collect_findings
from daglens.analysis.lint import LintFinding
from daglens.inputs.bundle import Bundle
from daglens.inputs.finding_settings import build_finding_settings
from daglens.resolver.identity_cache import IdentityCache
from daglens.resolver.model import Edge, Expansion, Step, SubworkflowRef, Workflow
from daglens.resolver.problems import Problem, filter_errors
from daglens.resolver.project import Project
from daglens.resolver.secrets import NO_MASKING, Secrets
from daglens.resolver.values import Fields, Layer, Origin, Override, Span, TextFragment, Value

from .masked import mask_problem, mask_step

Json = dict[str, Any]

#: Below this magnitude, a float represents every integer exactly.
_MAX_EXACT_INTEGER = 2**53
#: An enum member is slow to look up.
_CALL_SITE = Layer.CALL_SITE


def build_json_report(project: Project, bundle: Bundle | None = None, *, show_secrets: bool = False) -> Json:
    """Return the workflows, problems and lint findings of `project`, masked unless `show_secrets`.

    `bundle` is the input that `project` was resolved from. It supplies the skipped files and the team rules.
    """
    bundle = bundle or Bundle({})
    # The caller has supplied the files, so a rule's result can reveal nothing to them.
    findings = collect_findings(project, build_finding_settings(bundle, project), can_read_secrets=True)
    serializer = _ReportSerializer(NO_MASKING if show_secrets else project.secrets)
    report = {
        "base": project.base,
        "workflows": [serializer.serialize_workflow(workflow) for workflow in project.workflows],
        "problems": [
            *map(serializer.serialize_problem, findings.load_problems.values()),
            *map(serializer.serialize_problem, findings.policy_problems),
            *map(serializer.serialize_finding, findings.rule_findings),
            *map(serializer.serialize_finding, findings.lint_findings),
        ],
        "skipped": dict(bundle.skipped),
    }
    if findings.waived:
        report["waived"] = [serializer.serialize_problem(problem) for problem in findings.waived]
    rejections = [error for error in filter_errors(project.problems) if findings.load_problems.get(error) != error]
    if rejections:
        report["tolerated_errors"] = [serializer.serialize_problem(error) for error in rejections]
    return report


class _ReportSerializer:
    """Converts model objects to JSON data, masked with `secrets`."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._inherited_settings: IdentityCache[tuple[Any, Json]] = IdentityCache()

    def serialize_workflow(self, workflow: Workflow) -> Json:
        workflow_json: Json = {
            "id": workflow.id,
            "file": workflow.file,
            "name": workflow.name,
            "engine": workflow.engine.id,
            "bases": list(workflow.bases),
            "notices": [notice.text for notice in workflow.notices],
            **self._serialize_fields(workflow.values),
        }
        if workflow.unknown:
            workflow_json["unknown"] = self._serialize_fields(workflow.unknown)
        workflow_json["steps"] = [self._serialize_step(step) for step in workflow.steps]
        workflow_json["handlers"] = {event: self._serialize_step(step) for event, step in workflow.handlers.items()}
        workflow_json["edges"] = [self._serialize_edge(edge) for edge in workflow.edges]
        return workflow_json

    def serialize_problem(self, problem: Problem) -> Json:
        masked_problem = mask_problem(problem, self._secrets)
        return {
            "severity": problem.severity,
            "code": problem.code,
            "message": masked_problem.masked_message,
            "hint": masked_problem.masked_hint,
            **serialize_span(problem.span),
        }

    def serialize_finding(self, finding: LintFinding) -> Json:
        """Return `finding` as a problem with two more keys: its locations (`places`) and its `snippet`."""
        locations = []
        for location in finding.locations:
            step_key = location.step.key if location.step else None
            locations.append({"workflow": location.workflow.id, "step": step_key, **serialize_span(location.span)})
        return {**self.serialize_problem(finding.problem), "places": locations, "snippet": finding.snippet}

    def _serialize_step(self, step: Step) -> Json:
        """Return `step` as JSON data. The keys after `values` and `origins` are omitted if they are empty."""
        masked_step = mask_step(step, self._secrets)
        step_json: Json = {
            "name": masked_step.name,
            "key": step.key,
            "kind": masked_step.kind,
            **serialize_span(step.origin.span),
            **self._serialize_fields(step.values),
        }
        if step.body:
            step_json["steps"] = [self._serialize_step(body_step) for body_step in step.body]
        if step.expansions:
            step_json["expansions"] = [self._serialize_expansion(expansion) for expansion in step.expansions]
        if step.run_time:
            step_json["run_time"] = self._serialize_fields(step.run_time)
        if step.unknown:
            step_json["unknown"] = self._serialize_fields(step.unknown)
        if step.unused:
            step_json["unused"] = [
                {"reason": setting.note, **self._serialize_fields({setting.key: setting.value})}
                for setting in step.unused
            ]
        if masked_step.call:
            step_json["child"] = _serialize_call(masked_step.call)
        if masked_step.calls:
            step_json["children"] = [_serialize_call(call) for call in masked_step.calls]
        return step_json

    def _serialize_expansion(self, expansion: Expansion) -> Json:
        return {
            "name": expansion.name,
            "definition": serialize_origin(expansion.definition),
            "inputs": self._serialize_fields(expansion.inputs.fields),
        }

    def _serialize_edge(self, edge: Edge) -> Json:
        edge_json: Json = {"from": edge.source.key, "to": edge.target.key, "reason": edge.reason}
        if edge.label:
            edge_json["label"] = self._secrets.mask_message(edge.label)
        return edge_json | serialize_span(edge.span)

    def _serialize_fields(self, fields: Fields) -> Json:
        """Return the `values` of `fields`, and the `origins` of all their nodes by JSON Pointer."""
        values: Json = {}
        origins: Json = {}
        for key, value in fields.items():
            masked_key = self._secrets.mask_text(key)
            if value.origin.layer is _CALL_SITE:  # Belongs to one step, so caching it saves nothing.
                values[masked_key] = serialize_value(self._secrets.mask(value), "", masked_key, origins)
            else:
                setting = self._inherited_settings.get_or_compute(self._serialize_setting, masked_key, value)
                values[masked_key], setting_origins = setting
                origins |= setting_origins
        return {"values": values, "origins": origins}

    def _serialize_setting(self, masked_key: str, value: Value) -> tuple[Any, Json]:
        """Return the masked data of `value`, and its origins by JSON Pointer."""
        origins: Json = {}
        return serialize_value(self._secrets.mask(value), "", masked_key, origins), origins


def serialize_value(value: Value, parent_pointer: str, key: str, origins: Json) -> Any:
    """Return the data of `value`, and add the origins of it and its descendants to `origins`, by JSON Pointer."""
    if "~" in key or "/" in key:
        key = key.replace("~", "~0").replace("/", "~1")
    pointer = f"{parent_pointer}/{key}"
    data, origin, overrides, fragments = value
    origin_json = origins[pointer] = serialize_origin(origin)
    if overrides:
        origin_json["overrides"] = [_serialize_override(override) for override in overrides]
    if fragments:
        origin_json["pieces"] = [_serialize_fragment(fragment) for fragment in fragments]
    if type(data) is str:  # The most common case. A class pattern is slower.
        return data
    match data:
        case dict():
            return {name: serialize_value(child, pointer, name, origins) for name, child in data.items()}
        case list():
            return [serialize_value(item, pointer, str(index), origins) for index, item in enumerate(data)]
        case float() if not math.isfinite(data):
            return str(data)  # JSON has no infinity and no NaN.
        case float() if data.is_integer() and abs(data) < _MAX_EXACT_INTEGER:
            return int(data)
    return data


def _serialize_call(call: SubworkflowRef) -> Json:
    return {"name": call.name, "workflow": call.workflow, "note": call.note}


def _serialize_override(override: Override) -> Json:
    """Return the origin, the data and the rule of `override`. The origins of its descendants are omitted."""
    data = serialize_value(override.value, "", "", {})
    return {**serialize_origin(override.value.origin), "value": data, "rule": override.rule}


def _serialize_fragment(fragment: TextFragment) -> Json:
    return {"text": fragment.text, "from": [serialize_origin(value.origin) for value in fragment.inputs]}


def serialize_origin(origin: Origin) -> Json:
    """Return `origin`, which is masked, as JSON data."""
    layer, span, key, alias, note = origin
    origin_json: Json
    if span:  # Inlines `serialize_span`, because this runs once per node.
        origin_json = {"layer": layer, "file": span.file, "line": span.line, "column": span.column}
    else:
        origin_json = {"layer": layer}
    if key is not None:
        origin_json["key"] = key
    if alias:
        origin_json["alias"] = {"name": alias.name, **serialize_span(alias.span)}
    if note:
        origin_json["note"] = note
    return origin_json


def serialize_span(span: Span | None) -> Json:
    """Return the `file`, `line` and `column` at which `span` starts, or no keys for None."""
    return {"file": span.file, "line": span.line, "column": span.column} if span else {}
