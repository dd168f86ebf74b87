"""The stateless routes of the HTTP API. They store nothing and ignore cookies."""

import json
from functools import cache, partial
from pathlib import Path
from typing import Any

import yaml
from flask import Blueprint, Response, request

from daglens.engines.registry import ENGINES
from daglens.inputs.bundle import Bundle
from daglens.inputs.scenario_json import parse_scenario_json
from daglens.markdown.preview.page_results import check_pages
from daglens.render.export import FORMATS
from daglens.render.simulation.json_report import build_simulation_json
from daglens.services.export import ExportRequest
from daglens.services.jobs import run_job
from daglens.services.json_report import render_json_report
from daglens.services.oversized_files import run_on_readable_files
from daglens.services.schedule import get_schedule_json, parse_schedule_request
from daglens.services.simulation import SimulationRequest, simulate_bundle

from .api_input import parse_bundle_request
from .exports import build_export_response

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")


@blueprint.post("/resolve", endpoint="resolve")
def resolve_files() -> Response:
    """Return the effective values and origins of the request's files as JSON."""
    bundle, options = parse_bundle_request(show_secrets=bool)
    render = partial(render_json_report, engine=options.get("engine"), show_secrets=options.get("show_secrets", False))
    report_json, _ = run_on_readable_files(render, _skip_oversized_pages(bundle))
    return Response(report_json, mimetype="application/json")


@blueprint.post("/render", endpoint="render")
def render_files() -> Response:
    """Return the request's files exported in the requested `format`, as an attachment."""
    bundle, options = parse_bundle_request(
        format=tuple(FORMATS), workflow=str, whatif=str, direction=("down", "across"), show_secrets=bool
    )
    export_request = ExportRequest(
        format=options.get("format", "html"),
        engine=options.get("engine"),
        workflow=options.get("workflow"),
        is_horizontal=options.get("direction") == "across",
        whatif=options.get("whatif"),
        show_secrets=options.get("show_secrets", False),
    )
    return build_export_response(_skip_oversized_pages(bundle), export_request)


@blueprint.post("/simulate", endpoint="simulate")
def simulate_run() -> Response:
    """Return how one run of the request's `workflow` ends in its `scenario`, as JSON."""
    bundle, options = parse_bundle_request(workflow=str, scenario=dict, show_secrets=bool)
    simulation_request = SimulationRequest(
        parse_scenario_json(options.get("scenario", {})),
        workflow=options.get("workflow"),
        engine=options.get("engine"),
        show_secrets=options.get("show_secrets", False),
    )
    view = simulate_bundle(_skip_oversized_pages(bundle), simulation_request)
    return Response(json.dumps(build_simulation_json(view)), mimetype="application/json")


@blueprint.post("/schedule", endpoint="schedule")
def list_next_runs() -> Response:
    """Return the next runs and the worst-case duration of each workflow in the request's files as JSON."""
    bundle, options = parse_bundle_request(after=str, count=int, timezone=str)
    schedule_request = parse_schedule_request(
        options.get("after"), options.get("count"), options.get("timezone"), options.get("engine")
    )
    build_json = partial(get_schedule_json, request=schedule_request)
    data, _ = run_on_readable_files(build_json, _skip_oversized_pages(bundle))
    return Response(json.dumps(data), mimetype="application/json")


def _skip_oversized_pages(bundle: Bundle) -> Bundle:
    """Return `bundle` without the Markdown pages that exceed a limit by themselves, as an upload would store it."""
    _, bundle = run_on_readable_files(_enforce_markdown_limits, bundle)
    return bundle


def _enforce_markdown_limits(bundle: Bundle) -> None:
    """Raise `LimitError` if the Markdown pages in `bundle` exceed a limit.

    API responses omit Markdown pages, but the API must reject the same input as an upload.
    """
    if bundle.page_paths:
        run_job(bundle.files, check_pages, bundle).raise_for_limit()


@blueprint.get("/openapi.json", endpoint="openapi")
def get_openapi_document() -> Response:
    """Return the OpenAPI document, with the app's URL prefix as its server URL."""
    document = _load_openapi_document() | {"servers": [{"url": request.script_root or "/"}]}
    return Response(json.dumps(document), mimetype="application/json")


@cache
def _load_openapi_document() -> dict[str, Any]:
    text = Path(__file__).with_name("openapi.yaml").read_text(encoding="utf-8")
    document = dict(yaml.safe_load(text))
    document["components"]["schemas"]["Engine"]["enum"] = list(ENGINES)
    return document
