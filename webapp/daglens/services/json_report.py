"""The JSON report of a bundle, for `daglens resolve` and the HTTP API."""

import json

from daglens.inputs.bundle import Bundle
from daglens.render.json_report import build_json_report

from .jobs import run_job
from .report_selection import ReportSelection, narrow_report
from .resolution import resolve_or_raise


def render_json_report(
    bundle: Bundle,
    engine: str | None = None,
    *,
    show_secrets: bool = False,
    indent: int | None = None,
    selection: ReportSelection | None = None,
) -> str:
    """Resolve `bundle` and return its report as JSON text. Raise `LimitError`, or `InputError` for `selection`."""
    return run_job(bundle.files, _resolve_and_serialize, bundle, engine, show_secrets, indent, selection)


def _resolve_and_serialize(
    bundle: Bundle, engine: str | None, show_secrets: bool, indent: int | None, selection: ReportSelection | None
) -> str:
    """Resolve `bundle` and return its JSON report; raise `LimitError` if it exceeds a limit."""
    project = resolve_or_raise(bundle, engine)
    report = build_json_report(project, bundle, show_secrets=show_secrets)
    if selection:
        report = narrow_report(report, project, selection)
    # orjson and RapidJSON are faster, but reject a lone surrogate, which a path or a template error can contain.
    return json.dumps(report, indent=indent, check_circular=False)
